//! Publishing a verified patch as the mode says: one commit and one pull request, however often this repeats.

use pitcrew_fix::{Definitions, JobLog};
use pitcrew_forge::{CommitSha, NewPullRequest, PullRequest, git::Patch};
use pitcrew_policy::Mode;
use pitcrew_queue::{AuditFact, Db, Halt, JobId, stored_step};
use pitcrew_store::audit;

use super::{attempt::Repair, dependency_bot::DependencyBot, report::Report, status_comment::StatusComment};
use crate::{
    queries::repairs::{self, Note, Outcome},
    stop::{End, Stop, optional},
};

const KEEP_PATCH: &str = "keep the patch";
const PUSH: &str = "push";
const PUSH_TO_BRANCH: &str = "push to the branch";

/// Returns the patch that a repair found and did not publish.
pub async fn kept_patch(db: &Db, repair: JobId) -> sqlx::Result<Option<Patch>> {
    Ok(stored_step(db, repair, KEEP_PATCH).await?.and_then(|patch| serde_json::from_str(&patch).ok()))
}

impl Repair<'_> {
    /// Stores the last patch of a repair that ends without publishing it.
    pub(super) async fn keep_patch(&self, status: &StatusComment, end: &End) -> Result<(), Stop> {
        let is_published = matches!(end.outcome, Outcome::Published | Outcome::Pushed);
        let Some(patch) = status.patch.as_ref().filter(|_| !is_published) else { return Ok(()) };
        self.client.job.step(KEEP_PATCH, async { Ok(patch.patch().clone()) }).await.map(drop)
    }

    pub(super) async fn publish(&self, report: Report<'_>) -> Result<End, Stop> {
        let (job, fix, doubt) = (self.client.job, report.fix, report.why_review_is_needed());
        let trusted = doubt.is_none() && self.payload.continues().is_none_or(|continued| continued.trusted);
        self.note(Note {
            rung: Some(fix.strategy.as_str()),
            summary: Some(&pitcrew_forge::markdown::shorten(&fix.description.summary, 2000)),
            proven: Some(report.is_proven()),
            weakens_checks: Some(!fix.verified.weakenings().is_empty()),
            trusted: Some(trusted),
            awaits_status: Some(report.awaits_status()),
            ..Note::default()
        })
        .await?;
        let proof = doubt.as_deref().unwrap_or("the checks fail without the patch and pass with it");
        let mode =
            self.client.context.rules.mode(&self.client.repo_ref, job.step("mode", self.mode_now()).await?);
        if mode == Mode::Observe {
            let reason = format!(
                "found a fix and wrote nothing: {proof}. `pitcrew inspect {} --patch` prints it",
                job.id()
            );
            return Ok(End::new(Outcome::Observed, reason));
        }

        if self.payload.is_fork() {
            return self.offer(&report, proof).await;
        }

        let mut remark = String::new();
        let may_push = mode == Mode::PushBranch && trusted && self.payload.continues().is_none();
        if may_push && self.has_bot_dropped_a_push().await? {
            remark = ". The bot has dropped an earlier push, so this one is for a person to merge".into();
        } else if may_push {
            let push = async {
                let pushed = self.push(&report, self.branch(), PUSH_TO_BRANCH).await?;
                let fact = self.push_fact(PUSH_TO_BRANCH, pushed.as_ref().ok());
                Ok::<_, Stop>((pushed, vec![fact]))
            };
            match job.audited_step(PUSH_TO_BRANCH, push).await? {
                Ok(commit) => return self.end_pushed(&report, &commit).await,
                Err(refusal) => remark = format!(". Branch {} takes no push: {refusal}", self.branch()),
            }
        } else if matches!(mode, Mode::PushBranch | Mode::AutoMerge)
            && !trusted
            && !(mode == Mode::AutoMerge && report.awaits_status())
        {
            remark = ". It is for a person to merge".into();
        }

        let branch = &self.admission.fix_branch;
        let push = async {
            self.check_fix_is_not_closed().await?;
            let pushed = self.push(&report, branch, PUSH).await?;
            let commit =
                pushed.map_err(|refusal| Halt::Fail(format!("the forge refused the push: {refusal}")))?;
            let fact = self.push_fact(PUSH, Some(&commit));
            Ok::<_, Stop>((commit, vec![fact]))
        };
        let commit = job.audited_step(PUSH, push).await?;
        let (verb, pull_request) = match self.payload.continues() {
            Some(continued) => (
                "added a commit to",
                job.step("pull request", self.amend(continued.pull_request, &report)).await?,
            ),
            None => ("opened", job.step("pull request", self.find_or_open(&report)).await?),
        };
        let PullRequest { number, url, .. } = &pull_request;
        let (pull_request, pull_request_url) = (Some(number.cast_signed()), Some(url.as_str()));
        self.note(Note {
            pull_request,
            pull_request_url,
            fix_branch: Some(branch),
            fix_sha: Some(&commit),
            ..Note::default()
        })
        .await?;
        let message = Some(format!("**Pitcrew has a fix:** {url}\n\n{}", report.summary()));
        Ok(End { message, ..End::new(Outcome::Published, format!("{verb} {url}: {proof}{remark}")) })
    }

    /// Whether a dependency bot has started its branch over after a push of ours. Another could go on for ever.
    async fn has_bot_dropped_a_push(&self) -> Result<bool, Stop> {
        let job = self.client.job;
        if DependencyBot::of(self.branch()).is_none() {
            return Ok(false);
        }
        let look = async {
            Ok::<_, Stop>(
                repairs::earlier(job.db(), job.id()).await?.iter().any(|it| it.was_pushed && it.same_failure),
            )
        };
        job.step("earlier pushes", look).await
    }

    /// Makes the audit fact for a push, which has a commit unless it was refused. It is stored with the push itself,
    /// since the repair may die before it has an outcome.
    fn push_fact(&self, step: &str, commit: Option<&CommitSha>) -> AuditFact {
        let (kind, outcome) = if commit.is_some() { ("publish", "ok") } else { ("refusal", "refused") };
        let (repo_ref, result) = (&self.client.repo_ref, commit.map_or("the branch takes no push", |it| it));
        let detail = format!("{}:{} {}: {result}", repo_ref.provider, repo_ref.repo, self.branch());
        AuditFact { kind, action: step.into(), outcome, detail }
    }

    /// Returns the milder of the mode that it was admitted under and the one that holds now.
    async fn mode_now(&self) -> Result<Mode, Stop> {
        let admitted = self.policy().mode;
        let mode = match self.current_mode().await? {
            now if now == admitted => return Ok(now),
            now if [now, admitted].contains(&Mode::Observe) => Mode::Observe,
            _ => Mode::PrMr,
        };
        self.note(Note { mode: Some(mode.name()), ..Note::default() }).await.map(|()| mode)
    }

    async fn end_pushed(&self, report: &Report<'_>, commit: &CommitSha) -> Result<End, Stop> {
        self.note(Note { fix_branch: Some(self.branch()), fix_sha: Some(commit), ..Note::default() }).await?;
        let reason = format!(
            "pushed {} to {}: the checks fail without the patch and pass with it",
            commit.short(),
            self.branch()
        );
        let message =
            Some(format!("**Pitcrew pushed a fix:** {commit}\n\n{}\n\n{}", report.summary(), report.table()));
        Ok(End { message, ..End::new(Outcome::Pushed, reason) })
    }

    /// Opens the pull request. Admission saw none, so only a resumed attempt needs to look for one first.
    async fn find_or_open(&self, report: &Report<'_>) -> Result<PullRequest, Stop> {
        let (head, rules, mut found) = (&self.admission.fix_branch, &self.policy().pull_request, None);
        if self.is_resumed {
            let earlier = self.client.forge().await?.pull_requests_from(head).await?;
            found = earlier.into_iter().max_by_key(|it| (it.is_open(), it.number));
            match &found {
                // A closed one counts as found, since a person's decision stands.
                Some(closed) if !closed.is_open() => return Ok(closed.clone()),
                Some(_) => {}
                None => {
                    self.check_pull_request_again(self.check_before_publishing(report).await?).await?;
                    if self.client.heads([head]).await? == [None] {
                        return Err(Stop::moot(format!("someone deleted the fix branch {head}")));
                    }
                }
            }
        }
        let (style, audit_head) = (self.commit_style().await?, audit::head(self.client.job.db()).await?);
        // An incident has no failing commit, and so no author of one.
        let author =
            style.failing_author.iter().filter(|_| self.payload.incident().is_none()).cloned().collect();
        let reviewers = &optional(
            self.client.forge().await?.find_reviewers(&rules.reviewers.clone().unwrap_or(author)).await,
        )?;
        let body = &self
            .redactor()
            .redact(report.pull_request(audit_head.as_deref(), self.find_unstarted(report).await?));
        let new = NewPullRequest {
            head,
            base: self.branch(),
            title: &report.title(style),
            body,
            labels: &rules.labels,
            reviewers,
        };
        if found.is_none() {
            found = self.client.forge_for_effect().await?.open_pull_request(&new).await?;
        }
        let opened = found.ok_or_else(|| {
            Halt::Retry("the pull request exists, but the forge has not listed it yet".into())
        })?;
        // A reviewer who has left, or a label that may not be set, is not worth the fix.
        optional(self.client.forge_for_effect().await?.complete_pull_request(opened.number, &new).await)?;
        Ok(opened)
    }

    /// Finds a failed job that neither the fix branch nor its pull request would start.
    async fn find_unstarted<'r>(&self, report: &'r Report<'_>) -> Result<Option<&'r JobLog>, Stop> {
        let logs: Vec<_> = report.evidence.logs.iter().filter(|log| log.workflow.is_some()).collect();
        if logs.is_empty() {
            return Ok(None);
        }
        let mut definitions = Definitions::open(self).await?;
        for log in logs {
            if !definitions.would_start(log, &self.admission.fix_branch, self.branch()).await? {
                return Ok(Some(log));
            }
        }
        Ok(None)
    }

    /// Adds to the description, which a person may have edited.
    async fn amend(&self, number: u64, report: &Report<'_>) -> Result<PullRequest, Stop> {
        let pull_request = self.client.forge().await?.pull_request(number).await?;
        let audit_head = audit::head(self.client.job.db()).await?;
        if let Some(body) = report.amended(&pull_request.body, audit_head.as_deref()) {
            self.client.forge_for_effect().await?.describe_pull_request(number, &body).await?;
        }
        Ok(pull_request)
    }
}
