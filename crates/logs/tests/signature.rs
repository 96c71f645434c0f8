//! Whether a failure in the sandbox is the one that CI showed.

use pitcrew_logs::{Difference, FailureSignature, Redactor};

fn compare(ci: &str, here: &str) -> Result<(), Difference> {
    let redactor = Redactor::new([]);
    FailureSignature::of(&redactor.redact(ci)).compare(&redactor.redact(here))
}

fn pytest(root: &str, failures: &[(&str, &str)]) -> String {
    let mut output = format!("rootdir: {root}\ncollected 9 items\n\n");
    for (test, error) in failures {
        output += &format!("______ {test} ______\n\n    def {test}():\n>       check()\nE       {error}\n\n");
    }
    for (test, error) in failures {
        output += &format!("FAILED tests/test_cart.py::{test} - {error}\n");
    }
    output + &format!("==== {} failed, 7 passed in 0.{}s ====\n", failures.len(), root.len())
}

#[test]
fn the_same_test_with_the_same_error_is_the_same_failure_on_any_machine() {
    let failures = [("test_total", "assert 3 == 5")];
    let ci = pytest("/home/runner/work/shop/shop", &failures);
    assert_eq!(compare(&ci, &pytest("/workspace/repo", &failures)), Ok(()));
}

#[test]
fn another_test_or_another_error_is_another_failure() {
    let ci = pytest("/ci", &[("test_total", "assert 3 == 5")]);
    let (total, tax) =
        ("tests/test_cart.py::test_total".to_owned(), "tests/test_cart.py::test_tax".to_owned());
    let with = |failures| compare(&ci, &pytest("/here", failures));
    assert_eq!(with(&[("test_tax", "assert 3 == 5")]), Err(Difference::MissingTest(total)));
    assert_eq!(with(&[("test_total", "OSError: no display")]), Err(Difference::OtherMessage));
    assert_eq!(
        with(&[("test_total", "assert 3 == 5"), ("test_tax", "OSError: no display")]),
        Err(Difference::ExtraTest(tax))
    );
}

#[test]
fn a_diagnostic_is_known_in_each_of_its_formats() {
    let ci = "##[error]src/cart.py:1:8: F401 `os` imported but unused\n##[error]Process completed with exit code 1.";
    for here in [
        "::error title=Ruff (F401),file=/workspace/repo/src/cart.py,line=1::src/cart.py:1:8: F401 `os` imported but unused",
        "src/cart.py:1:8: F401 [*] `os` imported but unused\nFound 1 error.",
        "F401 [*] `os` imported but unused\n --> src/cart.py:1:8\n  |\n1 | import os\n",
    ] {
        assert_eq!(compare(ci, here), Ok(()), "{here}");
    }
    for here in ["src/tax.py:1:8: F401 `os` imported but unused", "FAIL: total 2 3 is -1", ""] {
        assert_eq!(compare(ci, here), Err(Difference::OtherMessage), "{here}");
    }
}

#[test]
fn a_formatter_that_names_other_files_shows_another_failure() {
    let prettier = |file| {
        format!(
            "> shop@1.0.0 lint\n> prettier -c .\nChecking formatting...\n[warn] {file}\n[warn] Code style issues found."
        )
    };
    assert_eq!(compare(&prettier("src/a.ts"), &prettier("src/a.ts")), Ok(()));
    assert_eq!(compare(&prettier("src/a.ts"), &prettier("src/b.ts")), Err(Difference::OtherMessage));
}

#[test]
fn what_any_failure_prints_makes_no_two_alike() {
    let cargo = |error| {
        format!(
            "{error}\nerror: could not compile `shop` due to 1 previous error\nmake: *** [test] Error 101"
        )
    };
    let (ci, here) = (cargo("error[E0308]: mismatched types"), cargo("error: linker `cc` not found"));
    assert_eq!(compare(&ci, &ci), Ok(()));
    assert_eq!(compare(&ci, &here), Err(Difference::OtherMessage));
}

#[test]
fn each_runner_names_its_failed_tests() {
    for line in [
        "FAIL: NAME (tests.Cart.NAME)",
        "--- FAIL: NAME (0.00s)",
        "test cart::NAME ... FAILED",
        "  ● cart › NAME",
        " FAIL  test/cart.test.ts > cart > NAME",
        "not ok 3 - NAME",
        "[  FAILED  ] Cart.NAME",
        "rspec ./spec/cart_spec.rb:4 # NAME",
    ] {
        let (ci, here) = (line.replace("NAME", "adds"), line.replace("NAME", "taxes"));
        assert_eq!(compare(&ci, &ci), Ok(()), "{line}");
        assert!(matches!(compare(&ci, &here), Err(Difference::MissingTest(_))), "{line}");
    }
}

#[test]
fn a_silent_failure_is_unlike_one_with_a_cause() {
    let ci = "##[error]Process completed with exit code 1.";
    assert!(FailureSignature::of(&Redactor::new([]).redact(ci)).is_silent());
    assert_eq!(compare(ci, ""), Ok(()));
    assert_eq!(compare(ci, "error: no space left"), Err(Difference::OtherMessage));
}

#[test]
fn a_failure_is_like_itself_where_steadying_changes_its_words() {
    for output in ["error: a___b", "error: a---b.py is wrong"] {
        assert_eq!(compare(output, output), Ok(()), "{output}");
    }
}

#[test]
fn a_failure_with_only_a_long_error_is_not_silent() {
    let long = |word: &str| format!("error: {}", word.repeat(80));
    assert_eq!(compare(&long("one "), &long("one ")), Ok(()));
    assert_eq!(compare(&long("one "), &long("two ")), Err(Difference::OtherMessage));
    assert_eq!(compare(&long("one "), ""), Err(Difference::OtherMessage));
}
