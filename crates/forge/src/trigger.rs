//! The events that start pipelines, by the names that the forges give them.

use crate::markdown::shorten;

const MAX_NAME_CHARS: usize = 100;

/// The triggers of a pipeline that tests a pull request's own code.
const PULL_REQUEST: [&str; 3] = ["pull_request", "merge_request_event", "external_pull_request_event"];

/// GitLab's source for a child pipeline. It stands as the trigger only until the child's root is found.
pub const CHILD: &str = "parent_pipeline";

/// GitHub's other events.
const GITHUB: &[&str] = &[
    "branch_protection_rule",
    "check_run",
    "check_suite",
    "create",
    "delete",
    "deployment",
    "deployment_status",
    "discussion",
    "discussion_comment",
    "dynamic",
    "fork",
    "gollum",
    "image_version",
    "issue_comment",
    "issues",
    "label",
    "merge_group",
    "milestone",
    "page_build",
    "public",
    "pull_request_review",
    "pull_request_review_comment",
    "pull_request_target",
    "registry_package",
    "release",
    "repository_dispatch",
    "schedule",
    "status",
    "watch",
    "workflow_dispatch",
    "workflow_run",
];

/// GitLab's other pipeline sources.
const GITLAB: &[&str] = &[
    "api",
    "chat",
    "ondemand_dast_scan",
    "ondemand_dast_validation",
    CHILD,
    "pipeline",
    "schedule",
    "security_orchestration_policy",
    "trigger",
    "web",
    "webide",
];

/// A trigger as a forge sent it, made fit to store and show.
pub fn name(given: &str) -> String {
    shorten(&given.replace(char::is_control, " "), MAX_NAME_CHARS)
}

pub fn is_pull_request(trigger: &str) -> bool {
    PULL_REQUEST.contains(&trigger)
}

pub fn is_push_or_pull_request(trigger: &str) -> bool {
    trigger == "push" || is_pull_request(trigger)
}

/// Every trigger that is known here. The forges add to them, so one that is missing may still be real.
pub fn known() -> impl Iterator<Item = &'static str> {
    ["push"].iter().chain(&PULL_REQUEST).chain(GITHUB).chain(GITLAB).copied()
}
