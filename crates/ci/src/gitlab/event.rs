//! The event that starts a pipeline, and the `CI_*` variables that GitLab predefines from it.

use super::variables::Variables;
use crate::{Trigger, TriggerKind};

const PUSH: &str = "push";
const MERGE_REQUEST: &str = "merge_request_event";
/// How much of a commit's message the variables hold.
const MAX_MESSAGE_BYTES: usize = 8 * 1024;
const NO_COMMIT: &str = "0000000000000000000000000000000000000000";

#[derive(Clone, Copy)]
pub(super) struct Event<'a> {
    pub trigger: &'a Trigger,
    /// The value of `CI_PIPELINE_SOURCE`.
    pub source: &'a str,
    /// Whether the pipeline, or the one that started it, is a merge request's.
    pub is_merge_request: bool,
}

impl<'a> Event<'a> {
    /// The events to try, starting with the trigger's own.
    pub fn candidates(trigger: &'a Trigger) -> Vec<Self> {
        let sources = match &trigger.kind {
            TriggerKind::Any | TriggerKind::Push => vec![PUSH, MERGE_REQUEST],
            TriggerKind::PullRequest => vec![MERGE_REQUEST, PUSH],
            TriggerKind::Other(source) => vec![source, PUSH, MERGE_REQUEST],
        };
        let event = |source| Self { trigger, source, is_merge_request: source == MERGE_REQUEST };
        sources.into_iter().map(event).collect()
    }

    pub fn is_commit(&self) -> bool {
        [PUSH, MERGE_REQUEST].contains(&self.source)
    }

    pub fn branch(&self) -> &'a str {
        if self.trigger.branch.is_empty() { &self.trigger.default_branch } else { &self.trigger.branch }
    }

    /// Every value is literal, since whoever pushed the commit chose much of it.
    pub fn variables(&self) -> Variables {
        let Trigger { repository, server_url, sha, default_branch, commit_message, .. } = self.trigger;
        let (namespace, project) = repository.rsplit_once('/').unwrap_or(("", repository));
        let (protocol, address) = server_url.split_once("://").unwrap_or(("https", server_url));
        let authority = address.split('/').next().unwrap_or_default();
        let message = &commit_message[..commit_message.floor_char_boundary(MAX_MESSAGE_BYTES)];
        let (title, description) = message.split_once('\n').unwrap_or((message, ""));
        let project_url = format!("{server_url}/{repository}");
        let base_sha = self.trigger.base_sha.as_deref();

        let mut variables = Variables::default();
        let mut set = |values: &[(&str, &str)]| {
            values.iter().for_each(|(name, value)| variables.set_literal(name, value));
        };
        set(&[
            ("CI", "true"),
            ("GITLAB_CI", "true"),
            ("CI_SERVER", "yes"),
            ("CI_SERVER_NAME", "GitLab"),
            ("CI_SERVER_URL", server_url),
            ("CI_SERVER_PROTOCOL", protocol),
            ("CI_SERVER_FQDN", authority),
            ("CI_SERVER_HOST", authority.split(':').next().unwrap_or_default()),
            ("CI_API_V4_URL", &format!("{server_url}/api/v4")),
            ("CI_CONFIG_PATH", self.trigger.gitlab_root_file()),
            ("CI_PROJECT_PATH", repository),
            ("CI_PROJECT_PATH_SLUG", &slug(repository)),
            ("CI_PROJECT_NAME", project),
            ("CI_PROJECT_TITLE", project),
            ("CI_PROJECT_NAMESPACE", namespace),
            ("CI_PROJECT_ROOT_NAMESPACE", namespace.split('/').next().unwrap_or_default()),
            ("CI_PROJECT_URL", &project_url),
            ("CI_REPOSITORY_URL", &format!("{project_url}.git")),
            ("CI_DEFAULT_BRANCH", default_branch),
            ("CI_PIPELINE_SOURCE", self.source),
            ("CI_COMMIT_SHA", sha),
            ("CI_COMMIT_SHORT_SHA", sha.get(..8).unwrap_or(sha)),
            ("CI_COMMIT_BEFORE_SHA", base_sha.filter(|_| self.source == PUSH).unwrap_or(NO_COMMIT)),
            ("CI_COMMIT_REF_NAME", self.branch()),
            ("CI_COMMIT_REF_SLUG", &slug(self.branch())),
            ("CI_COMMIT_REF_PROTECTED", &(self.branch() == default_branch).to_string()),
            ("CI_COMMIT_MESSAGE", message),
            ("CI_COMMIT_TITLE", title),
            ("CI_COMMIT_DESCRIPTION", description.trim()),
            // A replay has no ids, but scripts build names from them.
            ("CI_PROJECT_ID", "1"),
            ("CI_PIPELINE_ID", "1"),
            ("CI_PIPELINE_IID", "1"),
            ("CI_JOB_ID", "1"),
            ("CI_CONCURRENT_ID", "0"),
        ]);
        for (name, value) in self.trigger.variables.iter().chain(&self.trigger.secrets) {
            set(&[(name, value)]);
        }
        if !self.is_merge_request {
            set(&[("CI_COMMIT_BRANCH", self.branch())]);
            return variables;
        }
        let number = self.trigger.pull_request.unwrap_or(1).to_string();
        let target = self.trigger.base_branch.as_ref().unwrap_or(default_branch);
        set(&[
            ("CI_OPEN_MERGE_REQUESTS", &format!("{repository}!{number}")),
            ("CI_MERGE_REQUEST_ID", &number),
            ("CI_MERGE_REQUEST_IID", &number),
            ("CI_MERGE_REQUEST_EVENT_TYPE", "detached"),
            ("CI_MERGE_REQUEST_REF_PATH", &format!("refs/merge-requests/{number}/head")),
            ("CI_MERGE_REQUEST_TITLE", title),
            ("CI_MERGE_REQUEST_DRAFT", "false"),
            ("CI_MERGE_REQUEST_PROJECT_ID", "1"),
            ("CI_MERGE_REQUEST_PROJECT_PATH", repository),
            ("CI_MERGE_REQUEST_PROJECT_URL", &project_url),
            ("CI_MERGE_REQUEST_SOURCE_PROJECT_ID", "1"),
            ("CI_MERGE_REQUEST_SOURCE_PROJECT_PATH", repository),
            ("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", self.branch()),
            ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", target),
            ("CI_MERGE_REQUEST_DIFF_BASE_SHA", base_sha.unwrap_or(sha)),
        ]);
        variables
    }
}

/// The text as a host name's label: lower case, at most 63 letters, digits and inner hyphens.
pub(super) fn slug(text: &str) -> String {
    let letter = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    text.chars().take(63).map(letter).collect::<String>().trim_matches('-').to_owned()
}
