//! Globs, protected paths and fix branch names.

use super::PathVerdict::{Allowed, Protected, Unlisted};
use super::*;

const SHA: &str = "0123456789abcdef0123456789abcdef01234567";

fn matches(pattern: &str, name: impl AsRef<[u8]>) -> bool {
    Globs::new(vec![pattern.into()]).matches(name.as_ref())
}

fn allowing_everything(more: &str) -> Policy {
    parse(with(more).replace("src/**", "'**'")).unwrap().policy
}

#[test]
fn globs_are_anchored_and_only_stars_and_question_marks_are_special() {
    for (pattern, hit, miss) in [
        ("main", "main", "Main"),
        ("main", "main", "main\n"),
        ("*.rs", ".a.rs", "src/a.rs"),
        ("src/**", "src/a/b\nc", "src"),
        ("**/x", "x", "ax"),
        ("a/**/x", "a/x", "a/bx"),
        ("src/**.rs", "src/a/b.rs", "src/a/b.rst"),
        ("a?c", "aéc", "a/c"),
        ("{a,b}", "{a,b}", "a"),
        ("[ab]", "[ab]", "a"),
        ("!a", "!a", "b"),
        ("a\\*", "a\\b", "a*"),
    ] {
        assert!(matches(pattern, hit) && !matches(pattern, miss), "{pattern}");
    }
    assert!(matches("a?", b"a\xFF") && !matches("a\u{fffd}", b"a\xFF"));
    assert!(!matches(&format!("{}b", "**a*a".repeat(100)), "a".repeat(2000)));
    assert!(policy("").allows_branch("main") && !policy("").allows_branch("main2"));
}

#[test]
fn some_paths_are_always_protected() {
    let mut policy = allowing_everything("");
    policy_files(Some("ci/policy.yaml")).protect(&mut policy);
    let protected = ".pitcrew.yaml .Other.YAML ci/policy.yaml .git a/.GIT/config .github .github/workflows .gitlab-ci.yml \
        .GitHub/Workflows/ci.yml .github/actions/a/b CODEOWNERS docs/codeowners a/../b ./a /a a//b";
    for path in protected.split(' ') {
        assert_eq!(policy.judge_path(path.as_bytes()), Protected, "{path}");
    }
    for path in [".gitignore", ".github/dependabot.yml", ".github/workflows.md", "a.git/b", "CODEOWNERS.md"] {
        assert_eq!(policy.judge_path(path.as_bytes()), Allowed, "{path}");
    }
    assert_eq!(super::policy("").judge_path(b"README.md"), Unlisted);
}

#[test]
fn a_protected_folder_is_protected_however_it_is_written() {
    for pattern in ["a/b", "a/b/", "./a/b", "/a/b/", "a/b/**", "a/b/*", "A/B", "a/?"] {
        let policy = allowing_everything(&format!("protectedPaths: ['{pattern}']"));
        let verdicts = ["a", "a/b", "a/b/c/d", "a/bc"].map(|path| policy.judge_path(path.as_bytes()));
        assert_eq!(verdicts, [Protected, Protected, Protected, Allowed], "{pattern}");
    }
}

#[test]
fn a_path_protected_later_is_literal() {
    let mut policy = allowing_everything("");
    policy.protect("./ci/*.yaml");
    assert_eq!(policy.judge_path(b"ci/*.yaml"), Protected);
    assert_eq!(policy.judge_path(b"ci/a.yaml"), Allowed);
}

#[test]
fn a_fix_branch_has_the_prefix_the_flattened_branch_and_the_commit() {
    let policy = policy("");
    for (branch, name) in
        [("main", "main"), ("release/1.2_x", "release-1.2_x"), ("a+#b", "a-b"), ("-.a..b.lock-.lock", "a.b")]
    {
        assert_eq!(policy.fix_branch(branch, SHA), format!("pitcrew/fix/{name}/0123456789ab"));
    }
    assert!(policy.is_fix_branch("pitcrew/fix/main/0123456789ab"));
    assert!(!policy.is_fix_branch("pitcrew/fixes") && !policy.is_fix_branch("pitcrew/fix"));
}

#[test]
fn names_that_do_not_fit_stay_apart() {
    let name = |branch: &str| policy("").fix_branch(branch, SHA);
    assert!(name("修正").starts_with("pitcrew/fix/branch-"));
    assert_ne!(name("修正"), name("機能"));
    assert_eq!(name(&"a".repeat(250)).len(), 244);
    assert_ne!(name(&"a".repeat(250)), name(&"a".repeat(249)));
}
