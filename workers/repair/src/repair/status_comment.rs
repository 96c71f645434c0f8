//! What the author of a failing pull request hears: that it is being worked on, the cause, and the end.

use pitcrew_fix::{Evidence, Reproduction};
use pitcrew_forge::{
    CommentTarget,
    git::Patch,
    markdown::{code, one_line, shorten},
};
use pitcrew_policy::Mode;
use pitcrew_queue::JobId;

use super::{
    attempt::Repair,
    payload::RepairJob,
    report::{failure_output, links, patch_block, safe_prose},
};
use crate::{
    author_text::without_operator_advice,
    queries::repairs::{Note, Outcome},
    repo_client::RepoClient,
    stop::{End, Stop},
};

/// A patch that a person may want although it is on no branch.
pub enum UnpublishedPatch {
    Verified(Patch),
    Unverified(Patch),
    /// The fix for a fork, which is for its author to apply.
    Offered(Patch),
}

impl UnpublishedPatch {
    pub fn patch(&self) -> &Patch {
        let (Self::Verified(patch) | Self::Unverified(patch) | Self::Offered(patch)) = self;
        patch
    }
}

/// The parts of the status comment so far. A resume builds it again as it replays the steps.
#[derive(Default)]
pub struct StatusComment {
    /// What failed, once that has been said.
    opening: Option<String>,
    cause: Option<String>,
    pub tried: Vec<&'static str>,
    pub tried_patches: Vec<JobId>,
    /// The last patch, which is shown if the repair ends without publishing one.
    pub patch: Option<UnpublishedPatch>,
}

impl StatusComment {
    pub fn offer(&mut self, patch: Patch) {
        self.tried.clear();
        self.patch = Some(UnpublishedPatch::Offered(patch));
    }

    fn with(&self, message: &str) -> String {
        let parts = [Some(message), self.opening.as_deref(), self.cause.as_deref()];
        parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
    }
}

impl RepairJob {
    /// Says why a repair was not admitted, if someone is waiting to hear.
    pub(super) async fn comment_on_refusal(&self, client: &RepoClient<'_>, end: &End) -> Result<(), Stop> {
        let asked_on = self.asked().and_then(|ask| ask.pull_request);
        let Some(comment_pr) = asked_on.or(self.continues().and_then(|continued| continued.comment_pr))
        else {
            return Ok(());
        };
        if client.mode().await? == Mode::Observe {
            return Ok(());
        }
        let message = match asked_on {
            Some(_) => "**Pitcrew cannot do that.**",
            None => "**CI failed on Pitcrew's fix too,** and there will be no other attempt.",
        };
        client
            .try_comment(
                comment_pr,
                client.job.id(),
                &format!("{message}\n\n{}{}", client.for_author(&end.reason), self.open_fix()),
            )
            .await
    }

    /// Points to the fix that is open, which a continuation that adds nothing must not hide.
    fn open_fix(&self) -> String {
        self.continues()
            .map(|continued| format!("\n\nIts fix so far is {}.", continued.url))
            .unwrap_or_default()
    }
}

impl Repair<'_> {
    pub(super) async fn comment_on_start(
        &self,
        status: &mut StatusComment,
        evidence: &Evidence,
    ) -> Result<(), Stop> {
        status.opening = Some(match (evidence.pipelines.is_empty(), self.payload.continues()) {
            (true, _) => format!("Work was requested at {}.", self.sha()),
            (false, Some(_)) => format!("{} failed on its fix, at {}.", links(evidence), self.sha()),
            (false, None) => format!("{} failed at {}.", links(evidence), self.sha()),
        });
        self.post_status("comment: started", status.with("**Pitcrew is working on it.**")).await
    }

    pub(super) async fn comment_on_cause(
        &self,
        status: &mut StatusComment,
        evidence: &Evidence,
        before: &Reproduction,
    ) -> Result<(), Stop> {
        let Some(output) = failure_output(&before.checks, evidence, self.redactor()) else { return Ok(()) };
        let finding = match before.checks.to_cure().next() {
            Some(check) => {
                format!(
                    "{} fails here too ({}):",
                    code(&shorten(&check.title(), 200)),
                    without_operator_advice(&check.verdict())
                )
            }
            None if before.suggests_chance() => "The checks pass here. CI said:".into(),
            None => "The failure does not show here. CI said:".into(),
        };
        status.cause = Some(format!("**Cause.** {finding}\n\n{output}"));
        self.post_status("comment: cause", status.with("**Pitcrew is working on a fix.**")).await
    }

    pub(super) async fn comment_on_end(&self, status: &StatusComment, end: &End) -> Result<(), Stop> {
        let is_awaited =
            status.opening.is_some() || self.payload.asked().is_some() || self.payload.continues().is_some();
        if !is_awaited || end.outcome == Outcome::Observed {
            return Ok(());
        }
        let mut message = end.message.clone().unwrap_or_else(|| match end.outcome {
            Outcome::Flaky => "**Nothing to fix:** the pipeline passed when Pitcrew reran it.".into(),
            Outcome::Unfixed => format!("**Pitcrew found no fix:** {}", self.client.for_author(&end.reason)),
            _ => format!("**Pitcrew stopped:** {}", self.client.for_author(&end.reason)),
        });
        if !matches!(end.outcome, Outcome::Published | Outcome::Pushed) {
            if !status.tried.is_empty() {
                message += &format!("\n\nIt tried {}.", status.tried.join(", then "));
            }
            message += &self.show_patch(status);
            message += &self.payload.open_fix();
        }
        self.post_status("comment: ended", status.with(&message)).await
    }

    /// Ends the repair with the model's findings. Without a pull request, the commit gets the comment.
    pub(super) async fn share_findings(&self, status: &StatusComment, findings: &str) -> Result<End, Stop> {
        let (job, gist) = (self.client.job, shorten(&one_line(findings), 500));
        if self.only_observes() {
            return Ok(End::new(
                Outcome::Observed,
                format!("no fix; the model would have commented: {gist}"),
            ));
        }
        let message = format!(
            "**Pitcrew has no fix to offer.** The model's findings, which no check has confirmed:\n\n{}",
            safe_prose(findings)
        );
        if self.admission.comment_pr.is_none() {
            let (commit, text) =
                (CommentTarget::Commit(self.sha().clone()), format!("{message}{}", self.show_patch(status)));
            job.step("comment", self.client.write_comment(commit, job.id(), &text)).await?;
        }
        Ok(End {
            message: Some(message),
            ..End::new(Outcome::Commented, format!("no fix; the model commented: {gist}"))
        })
    }

    fn show_patch(&self, status: &StatusComment) -> String {
        let (heading, patch) = match &status.patch {
            None => return String::new(),
            Some(UnpublishedPatch::Verified(patch)) => ("The patch, which was not published", patch),
            Some(UnpublishedPatch::Offered(patch)) => ("The patch", patch),
            Some(UnpublishedPatch::Unverified(patch)) => ("Its last patch, which was not accepted", patch),
        };
        format!(
            "\n\n<details>\n<summary>{heading}</summary>\n\n{}\n\nPitcrew keeps all of it, as repair {}.\n\n</details>",
            patch_block(patch, self.redactor()),
            self.client.job.id()
        )
    }

    async fn post_status(&self, step: &str, text: String) -> Result<(), Stop> {
        let (job, Some(comment_pr)) =
            (self.client.job, self.admission.comment_pr.filter(|_| !self.only_observes()))
        else {
            return Ok(());
        };
        let tell = async {
            self.note(Note { comment_pr: Some(comment_pr.cast_signed()), ..Note::default() }).await?;
            self.client.try_comment(comment_pr, job.id(), &text).await
        };
        job.step(step, tell).await
    }
}
