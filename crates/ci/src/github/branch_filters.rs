//! Tells whether a workflow's `branches` and `branches-ignore` let a branch and its pull request start it.

use regex::Regex;

use super::{event, workflow::Workflow};
use crate::{Files, Trigger, yaml::Node};

/// Whether a push of the trigger's branch, or its pull request, starts this workflow. In doubt it does.
pub(crate) fn starts(path: &str, files: &Files, trigger: &Trigger) -> bool {
    let Ok(Workflow { on, .. }) = Workflow::read(path, files) else { return true };
    let base = trigger.base_branch.as_ref().unwrap_or(&trigger.default_branch);
    [("push", &trigger.branch), ("pull_request", base)].into_iter().any(|(name, branch)| {
        event::follows_commits(&on, name) && on.get(name).is_none_or(|filters| admits(filters, branch))
    })
}

fn admits(filters: &Node, branch: &str) -> bool {
    // The last pattern that matches decides.
    let listed = |patterns: &Node| {
        patterns.texts().fold(false, |is_listed, pattern| match pattern.strip_prefix('!') {
            Some(excluded) => is_listed && !matches(excluded, branch),
            None => is_listed || matches(pattern, branch),
        })
    };
    filters.get("branches").is_none_or(listed) && !filters.get("branches-ignore").is_some_and(listed)
}

/// In GitHub's patterns, `?`, `+` and `[…]` mean what they do in a regular expression.
fn matches(pattern: &str, branch: &str) -> bool {
    let literal = |text: &str| {
        let one = |c: char| if "?+[]-".contains(c) { c.to_string() } else { regex::escape(&c.to_string()) };
        text.chars().map(one).collect::<String>()
    };
    let within_folder = |text: &str| text.split('*').map(literal).collect::<Vec<_>>().join("[^/]*");
    let expression = pattern.split("**").map(within_folder).collect::<Vec<_>>().join(".*");
    Regex::new(&format!("^{expression}$")).is_ok_and(|regex| regex.is_match(branch))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fix_starts_a_workflow_by_its_own_name_or_by_its_base() {
        let (branch, base_branch) = ("pitcrew/fix/feature/abc".into(), Some("v2.10".into()));
        let trigger = Trigger { branch, base_branch, ..Trigger::default() };
        for (on, is_started) in [
            ("[push]", true),
            ("{push: {branches: [main]}, pull_request: null}", true),
            ("{push: {branches: [main]}, pull_request: {branches: [main]}}", false),
            ("{push: {branches: ['*']}}", false),
            ("{push: {branches: '**'}}", true),
            ("{push: {branches: ['**', '!pitcrew/**']}}", false),
            ("{push: {branches-ignore: ['pitcrew/**']}}", false),
            ("{pull_request: {branches: ['v[12].[0-9]+']}}", true),
            ("{push: {tags: ['*']}, schedule: []}", false),
        ] {
            let path = ".github/workflows/ci.yml";
            let mut files = Files::new(vec![path.to_owned()]);
            files.load(
                path.to_owned(),
                Some(format!("on: {on}\njobs: {{test: {{steps: [{{run: make}}]}}}}").into()),
            );
            assert_eq!(starts(path, &files, &trigger), is_started, "{on}");
        }
    }
}
