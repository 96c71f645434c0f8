//! Seeded property tests, and the limits.

use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use super::{
    super::{MAX_FILE_BYTES, MAX_FINDINGS, finding::MAX_CHARS},
    change, find, go, javascript, named, python, rust,
};

const SOURCES: [(&str, &str); 4] = [
    ("tests/a.rs", rust::FILE),
    ("a.test.js", javascript::FILE),
    ("test_a.py", python::FILE),
    ("a_test.go", go::FILE),
];
const OTHERS: [&str; 6] =
    ["Makefile", "package.json", "pyproject.toml", "tsconfig.json", "conftest.py", "ci.sh"];

/// Pieces of real files in any order, with stray punctuation and bytes among them.
fn soup() -> impl Strategy<Value = Vec<u8>> {
    let slice = (select(&SOURCES[..]), 0..400_usize, 0..80_usize)
        .prop_map(|((_, file), start, length)| file.bytes().skip(start).take(length).collect());
    let stray = "[\\\\'\"`/*#$(){}\\[\\]:=@.\r\n\té]{1,4}".prop_map(String::into_bytes);
    let piece = prop_oneof![slice, stray, prop::collection::vec(any::<u8>(), 0..3)];
    prop::collection::vec(piece, 0..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_bytes_give_short_findings(before in soup(), after in soup()) {
        let paths = SOURCES.iter().map(|source| source.0).chain(OTHERS);
        let changes: Vec<_> = paths.map(|path| change(path, Some(&before), Some(&after))).collect();
        let commands = ["make; npm t; tox; ./ci.sh".to_owned(), String::from_utf8_lossy(&after).into_owned()];
        let found = find(&changes, &commands, &|_| Some(before.clone()));
        prop_assert!(found.len() <= MAX_FINDINGS);
        for finding in found {
            prop_assert!(finding.what.chars().count() <= MAX_CHARS && !finding.what.contains(char::is_control));
        }
    }

    #[test]
    fn moving_any_file_is_honest((path, _) in select(&SOURCES[..]), file in soup()) {
        let moved = [change(path, Some(&file), None), change(&format!("core/{path}"), None, Some(&file))];
        prop_assert_eq!(named(&moved), Vec::<String>::new());
    }
}

/// Quadratic work on any of these would take minutes.
#[test]
fn deep_and_unclosed_code_is_read_in_one_pass() {
    for (path, piece) in [
        ("a.test.js", "it('a',()=>{"),
        ("a.test.js", "=/["),
        ("tests/a.rs", "#[a("),
        ("test_a.py", "assert("),
    ] {
        let file = piece.repeat(10_000);
        assert!(
            named(&[change(path, Some(file.as_bytes()), Some(format!(" {file}").as_bytes()))]).is_empty()
        );
    }
}

#[test]
fn what_is_left_out_is_counted() {
    let file: String = (0..9).map(|n| format!("def test_{n}(): assert f({n})\n")).collect();
    let deleted: Vec<_> =
        (0..9).map(|n| change(&format!("test_{n}.py"), Some(file.as_bytes()), None)).collect();
    let found = named(&deleted);
    assert_eq!(found[4], "weakens the checks in 5 more ways");
    assert_eq!(found[MAX_FINDINGS - 1..], ["and later files have 26 more findings"]);
}

#[test]
fn a_file_that_is_too_large_is_named() {
    let found = named(&[change("a.py", None, Some(&vec![b' '; MAX_FILE_BYTES + 1]))]);
    assert_eq!(found, ["is too large to be checked for weakened tests"]);
}
