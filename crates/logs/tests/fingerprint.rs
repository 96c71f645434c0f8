//! The same failure has one fingerprint, and another has another.

use pitcrew_logs::fingerprint;

use crate::{CARGO_TEST, GO_TEST, TOOLS, noise};

#[test]
fn is_equal_in_another_run() {
    let changes = [
        ("402", "97"),
        (":53", ":9"),
        ("400", "812"),
        ("2618", "77"),
        (" (0.24s)", ""),
        ("0.24", "11.5"),
        ("7fb4726c6d10", "55d0c0de0010"),
        ("/home/runner/work/shop", "/tmp/b-x7/repo"),
    ];
    for (failure, passing) in TOOLS {
        let again = changes.iter().fold(failure.to_owned(), |text, (from, to)| text.replace(from, to));
        let again = noise(3, passing) + "2026-01-02 03:04:05 ERROR no cache\n" + &again + &noise(2, passing);
        assert_eq!(fingerprint(failure), fingerprint(&again), "{again}");
    }
    assert_eq!(
        fingerprint(&format!("{CARGO_TEST}{GO_TEST}")),
        fingerprint(&format!("{GO_TEST}{CARGO_TEST}"))
    );
}

#[test]
fn differs_for_another_test_or_message() {
    for (failure, _) in TOOLS {
        let other_value =
            failure.replace(" 4\n", " 5\n").replace(" 4 ", " 5 ").replace(" 4,", " 5,").replace(" 4]", " 5]");
        assert_ne!(fingerprint(failure), fingerprint(&other_value), "{failure}");
        let other_test = failure.replace("adds_prices", "adds_taxes").replace("lib.rs", "tax.rs");
        assert_ne!(fingerprint(failure), fingerprint(&other_test), "{failure}");
    }
}

#[test]
fn rests_on_all_lines_when_none_tells_the_cause() {
    let run =
        |file: &str, time: &str| fingerprint(&format!("{file}\nDone in {time}\nmake: *** [lint] Error 1"));
    assert_eq!(run("src/a.css", "1.2s"), run("src/a.css", "340ms"));
    assert_ne!(run("src/a.css", "1.2s"), run("src/b.css", "1.2s"));
}
