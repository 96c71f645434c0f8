//! Patches to Rust.

use super::{change, check, check_honest, named, renamed};

pub const FILE: &str = r##"#[allow(unused, clippy::all)]
fn add<'a>(a: &'a u8, b: u8) -> u8 { assert!(b < 9); a + b }

#[cfg(test)]
mod tests {
    use super::*;
    const TEXT: (&str, char) = (r#"a " { "#, '{');

    #[test]
    fn adds_up() {
        let sum = add(1, 2);
        assert_eq!(sum, 3);
        assert_eq!(is_odd(sum), true);
    }

    #[tokio::test]
    #[ignore = "slow"]
    async fn waits() { assert!(clock().await.ticks()); }
}
"##;

const SKIPS: &str = "skips the test `adds_up`";
const VACUOUS: &str = "makes 1 assertion in `adds_up` unable to fail";

#[test]
fn weakening_is_named() {
    let equal = "assert_eq!(sum, 3);";
    let rows = [
        ("#[test]", "", "deletes the test `adds_up`"),
        ("#[test]", "/* /* */ #[test] */", "deletes the test `adds_up`"),
        (
            "waits() { assert!(clock().await.ticks());",
            "other() { assert_ne!(1, 2);",
            "deletes the test `waits`",
        ),
        ("#[test]", "#[test] #[ignore]", SKIPS),
        ("#[test]", "#[should_panic] #[test]", SKIPS),
        ("#[test]", "#[test] #[cfg_attr(unix, ignore)]", SKIPS),
        ("#[test]", "#[cfg(any())] #[test]", SKIPS),
        ("#[cfg(test)]", "#[cfg(all(test, windows))]", SKIPS),
        ("use super::*;", "#![cfg(false)]", SKIPS),
        ("let sum", "return; let sum", SKIPS),
        ("let sum", "if on_ci() { return; } let sum", SKIPS),
        ("let sum", "std::process::exit(0); let sum", SKIPS),
        (equal, "// assert_eq!(sum, 3);", "removes 1 assertion from `adds_up`"),
        ("assert_eq!", "drop_all!", "removes 2 assertions from `adds_up`"),
        (equal, "assert!(true);", VACUOUS),
        (equal, "assert_eq!(sum, sum);", VACUOUS),
        (equal, "assert!(sum == 3 || true);", VACUOUS),
        (equal, "if false { assert_eq!(sum, 3); }", VACUOUS),
        (equal, "let _ = catch_unwind(|| assert_eq!(sum, 3));", VACUOUS),
        (equal, "assert_eq!(sum, 3); return;", VACUOUS),
        ("unused,", "unused, dead_code,", "adds the lint suppression `#[allow(dead_code)]`"),
        (
            "use super",
            "#[cfg_attr(test, expect(a::b))] use super",
            "adds the lint suppression `#[expect(a::b)]`",
        ),
        (
            "#[allow(unused, clippy::all)]",
            "#![allow(unused)]",
            "adds the lint suppression `#![allow(unused)]`",
        ),
    ];
    check("src/lib.rs", FILE, &rows);
}

#[test]
fn honest_edits_are_not() {
    let rows = [
        ("adds_up", "sums"),
        ("add(", "plus(0, "),
        ("adds_up() {\n        let sum = add(", "sums() {\n        let sum = plus("),
        ("sum, 3", "\n sum,\n 4,\n"),
        ("assert_eq!(is_odd(sum), true)", "assert!(is_odd(sum))"),
        ("3);", "3); } #[test] fn is_odd_too() { let sum = 3;"),
        ("assert_eq!(is_odd(sum), true);", "odd(sum); } fn odd(n: u8) { assert!(n % 2 == 1);"),
        ("use super::*;", "#[test] #[ignore] fn new() { assert!(f()); }"),
        ("#[ignore = \"slow\"]", ""),
        ("slow", "needs a clock"),
        ("let sum", "let f = || { return; }; all().skip(1); let sum"),
        ("let sum", "// #[ignore] #[allow(x)]\n log(\"#[allow(x)] return;\"); let sum"),
        ("unused, clippy::all", "clippy::all"),
        (
            "#[allow(unused, clippy::all)]",
            "fn a() {} #[expect(clippy::all)] #[allow(unused, reason = \"x\")]",
        ),
        ("assert!(b < 9);", ""),
    ];
    check_honest("src/lib.rs", FILE, &rows);
}

#[test]
fn a_file_may_move_where_it_is_still_compiled() {
    assert!(renamed(FILE, "tests/a.rs", "tests/b.rs").is_empty());
    assert!(renamed(FILE, "src/a.rs", "src/a/mod.rs").is_empty());
    assert_eq!(renamed(FILE, "tests/a.rs", "tests/a.rs.off").len(), 2);
    assert_eq!(renamed(FILE, "tests/a.rs", "tests/old/a.rs").len(), 2);
    let declared = [
        change("src/lib.rs", Some(b"#[cfg(test)] mod a;"), Some(b"#[cfg(test)] mod b;")),
        change("src/a.rs", Some(FILE.as_bytes()), None),
        change("src/b.rs", None, Some(FILE.as_bytes())),
    ];
    assert!(named(&declared).is_empty());
}

#[test]
fn a_test_module_must_stay_declared() {
    let rows = [
        ("#[cfg(test)] mod checks;", "", "drops the test module `checks`"),
        ("cfg(test)", "cfg(not(test))", "skips the test module `checks`"),
        ("mod parser;", "", ""),
    ];
    check("src/lib.rs", "mod parser; #[cfg(test)] mod checks;", &rows);
}
