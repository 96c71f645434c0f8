//! Seeded property tests: the same cases on every run.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;

const YAML_PIECES: &[&str] = &[
    "\n",
    "\r",
    "\t",
    " ",
    "- ",
    ": ",
    "? ",
    "[",
    "]",
    "{",
    "}",
    ",",
    "&a ",
    "*a",
    "!",
    "!!str ",
    "<<: ",
    "|",
    ">",
    "\"",
    "'",
    "#",
    "---\n",
    "%",
    "\\",
    "é",
    "\u{feff}",
    "1e999",
    "autoMerge:",
    "mode: ",
    "version: 1\n",
    "triggers: ",
    "rerunJobs: ",
];
const REF_PIECES: &[&str] =
    &["a", "B", ".", "-", "/", ".lock", "é", "修", "@", "{", "+", " ", "~", "long-long-long"];

fn joined(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    vec(select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

fn naive_match(pattern: &[char], name: &[char]) -> bool {
    let rest_matches = |rest, skipped: usize| naive_match(rest, &name[skipped..]);
    let mut skips = 0..=name.len();
    match pattern {
        [] => name.is_empty(),
        ['*', '*', '/', rest @ ..] => skips.any(|n| (n == 0 || name[n - 1] == '/') && rest_matches(rest, n)),
        ['*', '*', rest @ ..] => skips.any(|n| rest_matches(rest, n)),
        ['*', rest @ ..] => skips.any(|n| !name[..n].contains(&'/') && rest_matches(rest, n)),
        ['?', rest @ ..] => name.first().is_some_and(|&c| c != '/') && rest_matches(rest, 1),
        [c, rest @ ..] => name.first() == Some(c) && rest_matches(rest, 1),
    }
}

/// The rules of git-check-ref-format(1), with `--branch`.
fn git_accepts(name: &str) -> bool {
    name.split('/').all(|part| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock"))
        && !name.contains(|c: char| c.is_ascii_control() || " ~^:?*[\\".contains(c))
        && !name.contains("..")
        && !name.contains("@{")
        && !name.starts_with('-')
        && !name.ends_with('.')
}

fn assert_answers(bytes: &[u8]) {
    match parse(bytes) {
        Ok(parsed) => {
            assert!(!parsed.policy.allowed_branches.patterns().is_empty());
            assert!(!parsed.policy.allowed_file_globs.patterns().is_empty());
            assert!(parsed.policy.repairs_trigger(Some("push")));
        }
        Err(error) => assert_eq!(error.to_string().split('\n').count(), error.problems.len().min(10)),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_input_gets_an_answer(bytes in vec(any::<u8>(), 0..100), text in joined(YAML_PIECES, 20)) {
        assert_answers(&bytes);
        assert_answers(text.as_bytes());
    }

    #[test]
    fn a_mutated_file_gets_an_answer(edits in vec((any::<Index>(), 0..4usize, select(YAML_PIECES)), 1..5)) {
        let mut bytes = MINIMAL.as_bytes().to_vec();
        for (at, removed, piece) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + removed), piece.bytes());
        }
        assert_answers(&bytes);
    }

    #[test]
    fn globs_agree_with_a_naive_matcher(
        pattern in joined(&["a", "é", "/", "*", "**", "**/", "?"], 6),
        names in vec(joined(&["a", "é", "/", "\n"], 7), 10),
    ) {
        let characters = |text: &str| text.chars().collect::<Vec<_>>();
        for name in names {
            let expected = naive_match(&characters(&pattern), &characters(&name));
            prop_assert_eq!(Globs::new(vec![pattern.clone()]).matches(name.as_bytes()), expected);
        }
    }

    #[test]
    fn git_accepts_every_fix_branch(
        prefix in joined(REF_PIECES, 4),
        branch in prop_oneof![joined(REF_PIECES, 5), joined(REF_PIECES, 200)],
    ) {
        let policy = parse(with(&format!("fixBranchPrefix: '{prefix}'"))).map_or_else(|_| policy(""), |p| p.policy);
        let name = policy.fix_branch(&branch, "0123456789abcdef");
        prop_assert!(git_accepts(&name) && name.len() <= 244 && policy.is_fix_branch(&name), "{}", name);
    }
}
