//! Rewording a reason for a pull request's author, who can change the repository but not Pitcrew's settings.
//!
//! A reason is written once, for the operator, by whichever crate meets the fault: first the cause, then the cure.

use pitcrew_forge::{
    Provider,
    markdown::{prose, shorten},
};

use crate::repo_client::RepoClient;

const MAX_REASON_CHARS: usize = 4000;
/// What marks a clause as the operator's business, beside the forges' settings.
const OPERATOR_SIGNS: [&str; 8] = [
    "PITCREW_",
    "`pitcrew inspect",
    "`pitcrew jobs",
    "`pitcrew repair",
    "the workers' PATH",
    "let the worker",
    "The call needs",
    "They need the permission",
];
const CLAUSE_STARTS: [&str; 5] = ["; ", ": ", ", and ", ", or ", " ("];

impl RepoClient<'_> {
    /// Returns a reason as Markdown for a comment, in the forge's own words.
    pub fn for_author(&self, reason: &str) -> String {
        let noun = self.repo_ref.provider.platform().pull_request_noun();
        let reason = without_operator_advice(&shorten(reason, MAX_REASON_CHARS));
        prose(&reason.replace("pull request", noun))
    }
}

/// Cuts each sentence short at the first clause that only the operator can act on.
pub fn without_operator_advice(reason: &str) -> String {
    let reason = reason.replace("redeliver the webhook or rerun", "rerun");
    let reason = reason.replace("redeliver the webhook", "rerun the pipeline");
    let prefixes = Provider::ALL.map(|provider| provider.platform().setting_prefix());
    let sentences: Vec<_> = reason.split(". ").collect();
    let kept = sentences.iter().enumerate().filter_map(|(n, &sentence)| {
        // A cause may name a variable of the repository's own CI, such as `GITHUB_SHA`.
        let signs = OPERATOR_SIGNS.iter().chain(if n > 0 { &prefixes[..] } else { &[] });
        let Some(sign) = signs.filter_map(|sign| sentence.find(sign)).min() else { return Some(sentence) };
        let clause = CLAUSE_STARTS.iter().filter_map(|start| sentence[..sign].rfind(start)).max()?;
        Some(&sentence[..clause])
    });
    match kept.collect::<Vec<_>>().join(". ") {
        kept if kept.is_empty() && !reason.is_empty() => "the cause lies in how Pitcrew is set up".into(),
        kept => kept,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stop::THEN_ASK_AGAIN;

    #[test]
    fn an_author_reads_the_cause_and_only_the_cures_that_are_theirs() {
        for (reason, told) in [
            (
                &*format!("no model is configured. Set PITCREW_MODEL_API_KEY; {THEN_ASK_AGAIN}"),
                "no model is configured",
            ),
            (
                "it is spent. It renews at midnight UTC; or raise PITCREW_DAILY_BUDGET_USD, then ask",
                "it is spent. It renews at midnight UTC",
            ),
            ("no fix within 9 s of work (PITCREW_REPAIR_TIMEOUT_SECONDS)", "no fix within 9 s of work"),
            ("GitLab answered 401: no. Check that GITLAB_TOKEN is right", "GitLab answered 401: no"),
            (
                "GitHub answered 403: no. The call needs the permission `actions: read`",
                "GitHub answered 403: no",
            ),
            (
                "`zig` is missing. Install it on the workers' PATH, or name it in PITCREW_SANDBOX_PATHS",
                "`zig` is missing",
            ),
            (
                "Add a to the policy, and have the operator add it to PITCREW_SANDBOX_HOSTS.",
                "Add a to the policy",
            ),
            ("For another, comment `/pitcrew`, or use `pitcrew repair`", "For another, comment `/pitcrew`"),
            (
                &format!("Add it to allowedBranches, {THEN_ASK_AGAIN}"),
                "Add it to allowedBranches, then rerun the pipeline",
            ),
            ("PITCREW_TOOLCHAINS is false", "the cause lies in how Pitcrew is set up"),
            ("`test $GITHUB_SHA` failed (exit 1)", "`test $GITHUB_SHA` failed (exit 1)"),
        ] {
            assert_eq!(without_operator_advice(reason), told);
        }
    }
}
