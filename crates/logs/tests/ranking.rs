//! Which lines win the room of a reduced log.

use pitcrew_logs::{Redactor, Reducer};

use crate::noise;

fn reduce(log: &str, budget: usize) -> String {
    Reducer::reduce(log.as_bytes(), budget, &Redactor::new([])).into()
}

fn chatter(count: u32) -> String {
    noise(count, |word| format!("the service named {word} has something to say"))
}

#[test]
fn the_failed_command_is_named_however_much_it_printed() {
    for count in [500, 60_000] {
        let log = format!(
            "##[group]Run make check\n{}##[error]Process completed with exit code 2.",
            chatter(count)
        );
        assert!(reduce(&log, 600).starts_with("##[group]Run make check\n"));
    }
}

#[test]
fn a_finding_that_calls_itself_no_error_is_kept() {
    let log = format!("{0}would reformat shop/total.py\n{0}", chatter(500));
    assert!(reduce(&log, 600).contains("would reformat shop/total.py"));
}

#[test]
fn a_trace_is_followed_further_than_other_output() {
    let kept = |start: &str| {
        let rest = noise(200, |word| format!("{start} shop.Basket.{word}(Native Method)"));
        reduce(&format!("error: no total\n{rest}{}", chatter(500)), 4000).matches("Basket").count()
    };
    assert!(kept("at") > kept("in"));
}

#[test]
fn no_mark_stands_for_a_line_that_is_shorter() {
    let log = noise(300, |word| format!("error: the basket {word} is empty\nok 1"));
    let reduced = reduce(&log, 1000);
    assert!(reduced.contains("ok 1") && !reduced.contains("[... 1 line cut"), "{reduced}");
}

#[test]
fn a_lone_line_between_two_causes_comes_before_a_slightly_better_one() {
    let lone = "Compiling the lone crate, whose line takes more room than the other and a mark";
    let rest = noise(50, |word| format!("Compiling {word}, one of the crates"));
    let log = format!("error: one\n{lone}\nFAILED two\nCompiling another crate\n{rest}");
    let mut excerpts = (100..300).step_by(5).map(|budget| reduce(&log, budget));
    assert!(excerpts.any(|excerpt| excerpt.contains(lone) && !excerpt.contains("another")));
}
