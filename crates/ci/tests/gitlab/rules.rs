//! Which pipelines start which jobs.

use pitcrew_ci::{Trigger, TriggerKind};

use crate::harness::*;

/// Whether a rule with this condition lets a job in, or why it cannot be told.
pub fn holds(condition: &str) -> Result<bool, String> {
    let condition = serde_json::to_string(condition).unwrap();
    let variables = "{ A: apple, EMPTY: '', PATTERN: /^app/ }";
    let listing = list(&format!("a: {{ script: x, variables: {variables}, rules: [if: {condition}] }}"));
    let job = listing.jobs.first().ok_or_else(|| listing.problems[0].cause.clone())?;
    job.plan.as_ref().map(|_| job.is_started_by_commits).map_err(|problem| problem.cause.clone())
}

#[test]
fn conditions_follow_gitlab() {
    let true_ones = [
        "$A",
        "'apple' == $A",
        "$UNSET == null",
        "$EMPTY != null",
        "$A =~ /^APP/i",
        "$A =~ $PATTERN",
        "$A !~ /a\\/b|${x}/",
        "$A == 'apple' || $UNSET && $UNSET",
        "!$EMPTY",
    ];
    for condition in true_ones {
        assert_eq!(holds(condition), Ok(true), "{condition}");
    }
    for condition in ["$EMPTY", "$UNSET == ''", "$UNSET =~ /./", "$A =~ $UNSET", "($A || $UNSET) && $UNSET"] {
        assert_eq!(holds(condition), Ok(false), "{condition}");
    }
    assert_eq!(holds("$A = 'apple'"), Err("`=` is out of place in `$A = 'apple'`".into()));
}

#[test]
fn rules_only_and_except_choose_the_jobs() {
    let listing = list_tree(&fixtures().join("rules"), &trigger());
    assert_eq!(started(&listing), ["feature", "with-definition", "not-main"]);
    assert_eq!(output(&listing, "feature"), "from a rule\n");
    let optional = listing.jobs.iter().filter(|job| job.may_fail).map(|job| &job.name);
    assert_eq!(optional.collect::<Vec<_>>(), ["feature", "by-hand"]);
}

#[test]
fn a_job_is_planned_in_the_first_pipeline_that_starts_it() {
    let definition = ".echo: { script: echo $CI_PIPELINE_SOURCE }
both: { extends: .echo, rules: [changes: [src/*]] }
branch: { extends: .echo }
request: { extends: .echo, only: [merge_requests] }
nightly: { extends: .echo, only: [schedules] }";
    let listing = |kind| list_files(&[(".gitlab-ci.yml", definition)], &Trigger { kind, ..trigger() });
    assert_eq!(output(&listing(TriggerKind::Any), "both"), "push\n");
    assert_eq!(output(&listing(TriggerKind::Any), "request"), "merge_request_event\n");
    assert_eq!(output(&listing(TriggerKind::PullRequest), "both"), "merge_request_event\n");
    assert_eq!(output(&listing(TriggerKind::PullRequest), "branch"), "push\n");
    let scheduled = listing(TriggerKind::Other("schedule".into()));
    assert_eq!(output(&scheduled, "nightly"), "schedule\n");
    assert_eq!(started(&scheduled), ["both", "branch", "request"]);
}

#[test]
fn workflow_rules_choose_the_pipeline_and_add_variables() {
    let definition = |condition| {
        format!(
            "workflow: {{ rules: [{{ if: {condition}, variables: {{ KIND: review }} }}] }}\na: {{ script: echo $KIND }}"
        )
    };
    assert_eq!(output(&list(&definition("$CI_MERGE_REQUEST_IID")), "a"), "review\n");
    assert!(started(&list(&definition("$CI_COMMIT_TAG"))).is_empty());
}
