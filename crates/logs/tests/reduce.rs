//! What a reduced log keeps, and what it never shows.

use pitcrew_logs::{Redactor, Reducer};
use proptest::prelude::*;

use crate::{TOOLS, noise, seeded};

const SECRET: &str = "QQQQ QQQQ/QQQQ QQQQ";

fn in_chunks(log: &[u8], budget: usize, chunk: usize) -> String {
    let mut reducer = Reducer::new(budget);
    log.chunks(chunk).for_each(|chunk| reducer.push(chunk));
    reducer.finish(&Redactor::new([SECRET, "QQQ\nerror: QQQ"])).into()
}

fn reduce(log: &str, budget: usize) -> String {
    in_chunks(log.as_bytes(), budget, 4099)
}

#[test]
fn a_short_log_loses_only_its_noise() {
    let log = "\u{feff}2026-07-08T08:48:20.9216603Z \x1b[31mone\x1b[0m\r\n\r\n[12:30:05] ^[[1m\ttwo ^\n}\n}\n\
        ##[endgroup]\nstep 1\rstep 2\r\x1b[K\n 45%|████▌     | 9/20\nerror: hidden\rspinner\nthree";
    let whole = "one\n\ttwo ^\n}\n}\nstep 2\nerror: hidden\nspinner\nthree";
    assert_eq!(reduce(log, whole.len()), whole);
    let coverage = "Lines: 85% (17/20)\nshop.py          |  85% |          3";
    assert_eq!(reduce(coverage, 100), coverage);
    assert_eq!(reduce(&"waiting\n".repeat(90), 100), "waiting\n[... repeated 89 more times ...]");
}

#[test]
fn gitlabs_lines_are_joined_and_its_script_comes_first() {
    let stamped = |text: String| {
        text.lines().map(|line| format!("2026-01-21T09:47:05.094269Z {line}\n")).collect::<String>()
    };
    let log = stamped(format!(
        "{}00O section_start:1:step_script\r\x1b[0K\n00O+\x1b[0KExecuting\n01E key QQQQ QQ\n01E+QQ/QQQQ QQQQ is \n\
         01E+stale\n00O section_end:2:step_script\r\x1b[0K\n{}00O ERROR: Job failed: exit code 1",
        noise(200, |word| format!("00O error: no {word} in the cache")),
        noise(200, |word| format!("00O uploading {word}")),
    ));
    let reduced = reduce(&log, 600);
    assert!(reduced.starts_with("Executing\nkey [REDACTED] is stale\n"), "{reduced}");
    assert!(reduced.contains("ERROR: Job failed") && !reduced.contains("section_"), "{reduced}");
}

#[test]
fn the_failed_step_comes_before_the_errors_of_one_that_passed() {
    let log = format!(
        "##[group]Run setup\n{}##[group]Run check\nsrc/a.css\n##[error]Process completed with exit code 1.\nPost job cleanup.\n{}",
        noise(500, |word| format!("error: {word} is optional")),
        noise(500, |word| format!("removing {word}")),
    );
    let reduced = reduce(&log, 500);
    assert!(reduced.starts_with("##[group]Run check\nsrc/a.css\n##[error]Process"), "{reduced}");
    assert!(reduced.contains("[... before the failed step ...]\n##[group]Run setup"), "{reduced}");
}

#[test]
fn each_tools_failure_survives_its_noise() {
    for (failure, passing) in TOOLS {
        let noise = noise(500, passing) + &noise(500, |word| format!("stopping {word}"));
        let reduced = reduce(&format!("{noise}{failure}{noise}"), 4096);
        assert!(reduced.contains(failure.trim_start_matches("=== RUN   Test_adds_prices")), "{reduced}");
    }
}

#[test]
fn a_cause_outlives_megabytes_and_the_cuts_add_up() {
    let flood: String = (0..40_000).map(|n| format!("error: retry {n} of the upload\n")).collect();
    let log = format!("{flood}{}{flood}", TOOLS[0].0);
    let reduced = reduce(&log, 2000);
    assert!(reduced.contains(TOOLS[0].0), "{reduced}");
    assert_eq!(reduced, in_chunks(log.as_bytes(), 2000, usize::MAX));
    let stands_for = |line: &str| {
        line.strip_prefix("[... ").map_or(1, |mark| mark.split(' ').next().unwrap().parse().unwrap())
    };
    assert_eq!(reduced.lines().map(stands_for).sum::<usize>(), log.lines().count());
}

#[test]
fn one_long_line_keeps_its_cause_and_its_end() {
    let half = "x".repeat(2_200_000);
    let reduced = reduce(&format!("{half} error: out of cheese {half} the end"), 3000);
    assert!(reduced.contains("error: out of cheese") && reduced.ends_with("the end"), "{reduced}");
    assert!(reduced.contains("[...]"));
}

#[test]
fn no_cut_leaves_part_of_a_secret() {
    let token = format!("ghp_{}", "Q".repeat(900));
    let line = noise(3500, |word| format!("error: {word} {SECRET} {token}")).replace('\n', " ");
    let lines = noise(300, |word| format!("{word} QQQ\nerror: QQQ {word}"));
    let key = format!(
        "-----BEGIN {}-----\n{}error: bad key",
        "PRIVATE KEY",
        noise(200, |word| format!("web-1 | {word}{}", "Q".repeat(30)))
    );
    for (log, budget) in [(&line, 3000), (&lines, 300), (&lines, 333), (&key, 90)] {
        let reduced = reduce(log, budget);
        assert!(reduced.contains("[REDACTED]") && !reduced.contains('Q'), "{reduced}");
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn fits_and_ignores_how_the_log_was_chunked(
        log in "((error: |##\\[error\\]|##\\[group\\]Run |\\PC{0,40}|é{300}|\x1b\\[|2026-01-21T09:47:05Z 00O\\+) ?(\n|\r)?){0,60}",
        bytes: Vec<u8>, budget in 0usize..3000, chunk in 1usize..50,
    ) {
        let log = [log.as_bytes(), &bytes].concat();
        let reduced = in_chunks(&log, budget, chunk);
        prop_assert!(reduced.len() <= budget);
        prop_assert_eq!(reduced, in_chunks(&log, budget, usize::MAX));
    }
}
