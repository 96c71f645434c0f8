//! Searching a log.

use pitcrew_logs::{Redactor, Search};

use crate::noise;

fn search(log: &str, pattern: &str, context_lines: usize, budget: usize) -> String {
    let mut search =
        Search::new(pattern, context_lines, budget, &Redactor::new(["hunter2 hunter2"])).unwrap();
    log.as_bytes().chunks(4099).for_each(|chunk| search.push(chunk));
    search.finish().into()
}

#[test]
fn shows_numbered_matches_with_their_context() {
    let log = "a\nb\n2026-07-08T08:48:20Z \x1b[31mhit\x1b[0m one\nc\nd\ne\nhit two\nhit three\nf\ng";
    assert_eq!(search(log, "^hit", 1, 500), "2-b\n3:hit one\n4-c\n--\n6-e\n7:hit two\n8:hit three\n9-f");
    assert_eq!(search(log, "miss", 1, 500), "No match in 10 lines.");
}

#[test]
fn counts_the_matches_that_do_not_fit() {
    let found = search(&noise(30_000, |word| format!("hit {word}\nand more")), "hit", 0, 300);
    let shown = found.lines().count() - 1;
    assert!(shown > 5 && found.len() <= 300, "{found}");
    assert!(found.contains(&format!("left out: {}.", 30_000 - shown)), "{found}");
}

#[test]
fn finds_a_match_anywhere_in_a_long_line() {
    for before in [499_997, 1_200_000] {
        let log = format!("{}needle{}", "x".repeat(before), "y".repeat(9000));
        assert!(search(&log, "needle", 0, 2000).contains("needle"));
    }
}

#[test]
fn a_pattern_cannot_probe_a_secret() {
    for log in ["key hunter2 hunter2\n".into(), "a hunter2 hunter2".repeat(150_000)] {
        assert!(search(&log, "hu|r2", 0, 2000).starts_with("No match"));
        assert!(search(&log, "REDACTED", 0, 2000).starts_with("1:"));
    }
}

#[test]
fn a_bad_pattern_is_told_what_to_change() {
    let error = |pattern: &str| Search::new(pattern, 0, 100, &Redactor::new([])).err().unwrap();
    assert!(error("f(").contains("backslash"));
    assert!(error(r"(\w{500}){500}").contains("too complex"));
    assert!(error(&"a".repeat(1001)).contains("1000 bytes"));
}
