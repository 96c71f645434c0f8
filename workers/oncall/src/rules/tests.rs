//! The rules as tables. Each case is a story of what happens to alerts, and what must be true at its end.

mod world;

use self::world::World;
use super::severity::is_investigated;

#[track_caller]
fn check(cases: &[(&str, &str)], look: fn(&World) -> String) {
    for (story, expected) in cases {
        assert_eq!(look(&World::after(story)), *expected, "{story}");
    }
}

#[test]
fn only_severities_that_are_known_to_be_low_are_skipped() {
    for level in ["critical", "page", "p1", "p2", "sev1", "error", "fatal", "disaster", "紧急", ""] {
        assert!(is_investigated(level, None), "{level}");
    }
    for level in ["info", "warning", "low", "none", "p4", "sev-3"] {
        assert!(!is_investigated(level, None), "{level}");
    }
    let listed = ["warning".to_owned()];
    assert!(is_investigated("warning", Some(&listed)) && !is_investigated("page", Some(&listed)));
}

#[test]
fn what_differs_is_looked_at_and_what_repeats_is_not() {
    check(
        &[
            ("fire disk", "Opening"),
            ("fire disk, fire disk", "Opening"),
            ("fire disk cpu queue", "Opening"),
            ("fire disk/a/1, answer, fire disk/a/1 disk/a/2 disk/a/3", "Opening"),
            ("fire disk/a, answer, fire disk/a disk/b", "Opening NewAlert"),
            ("fire disk, answer, fire disk cpu", "Opening NewAlert"),
            ("fire disk, answer, fire cpu", "Opening; Opening"),
            ("fire disk, fire disk cpu, fire disk cpu queue, answer", "Opening NewAlert"),
            ("fire disk, answer, end disk, fire disk", "Opening Refire"),
            ("fire disk, answer, end disk, wait 31, fire disk", "Opening; Opening"),
            ("fire disk/a/1, answer, wait 600, fire disk/a/1 disk/a/2", "Opening"),
            ("end disk", ""),
            (
                "fire disk, fail, flap disk, fail, flap disk, fail, flap disk, fail, flap disk",
                "Opening Refire Refire",
            ),
        ],
        World::turns,
    );
}

#[test]
fn a_firing_alert_is_done_only_when_a_person_says_so() {
    check(
        &[
            ("fire disk", "in_flight"),
            ("fire disk, answer", "needs_human"),
            ("fire disk, fail", "needs_human"),
            ("fire disk, answer, end disk", "done by recovery"),
            ("fire disk cpu, answer, end disk", "needs_human"),
            ("fire disk, end disk, begin", "done by recovery"),
            ("fire disk, answer, rule", "done by ruling"),
            ("fire disk, answer, rule, flap disk, answer", "needs_human"),
            ("fire disk, answer, flap disk, fail", "needs_human"),
            ("fire disk, propose", "waiting_on_you"),
            ("fire disk, advise", "needs_human"),
            ("fire disk, propose, reject", "needs_human"),
            ("fire disk, propose, flap disk, answer", "needs_human"),
            ("fire disk, propose, wait 1441, review", "needs_human"),
            ("fire disk, answer, truncated disk", "needs_human"),
            ("fire disk, propose, approve", "in_flight"),
            ("fire disk, propose, approve, run, end disk", "verifying"),
            ("fire disk, propose, approve, run, end disk, wait 60, review", "done by remediation"),
            ("fire disk, propose, approve, run, wait 60, review", "needs_human"),
            ("fire disk cpu, propose disk, approve, run, end disk, wait 60, review", "needs_human"),
            ("fire disk, propose, approve, lose, end disk", "needs_human"),
            ("fire disk, propose, approve, lose, end disk, rule", "done by ruling"),
        ],
        World::card,
    );
}

#[test]
fn a_fix_has_held_once_its_own_alerts_were_quiet_for_the_whole_window() {
    let cured = "fire disk cpu, propose disk, approve, run";
    for (then, expected) in [
        ("end disk", "verifying; told recovered"),
        ("end disk, wait 58, review", "verifying; told recovered"),
        ("wait 50, end disk, wait 50, review", "verifying; told recovered"),
        ("end disk, wait 60, review", "held; told recovered held"),
        ("end disk, wait 61, fire disk", "held; told recovered held"),
        ("end disk, wait 45, fire disk", "did_not_hold; told recovered did_not_hold"),
        ("end disk, flap cpu, wait 60, review", "held; told recovered held"),
        ("end cpu, wait 60, review", "did_not_hold; told did_not_hold"),
        ("truncated disk, wait 60, review", "did_not_hold; told did_not_hold"),
    ] {
        assert_eq!(World::after(&format!("{cured}, {then}")).outcome(), expected, "{then}");
    }
}

#[test]
fn a_proposal_stands_until_its_alert_moves_on_or_another_replaces_it() {
    check(
        &[
            ("fire disk, propose, ask, answer", "proposed"),
            ("fire disk, propose, ask, fail", "proposed"),
            ("fire disk, propose, ask, propose", "proposed"),
            ("fire disk, propose, ask, approve", "running"),
            ("fire disk, propose, ask, propose disk", "superseded proposed"),
            ("fire disk, propose, end disk", "superseded"),
            ("fire disk, propose, flap disk", "superseded"),
            ("fire disk, propose, approve, end disk", "superseded"),
            ("fire disk cpu, propose disk, end cpu", "proposed"),
            ("fire disk, end disk, propose", "superseded"),
            ("fire disk, answer, end disk, ask, propose", "proposed"),
            ("fire disk, propose, approve as sender", "proposed"),
            ("fire disk, propose, wait 1441, approve", "proposed"),
            ("fire disk, propose, cool, approve", "proposed"),
            ("fire disk, propose, cool, approve anyway", "running"),
            ("fire disk, propose, approve, lose, run", "executed"),
        ],
        World::remediations,
    );
}
