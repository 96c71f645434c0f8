//! What a repair is asked to do, and the ways in which one is started.

use std::num::NonZeroU16;

use pitcrew_forge::{CommitSha, Failure, fork};
use pitcrew_queue::{Db, JobId, Lease, NewJob};
use pitcrew_store::Delivery;
use serde::{Deserialize, Serialize};

use crate::queries::{
    deliveries::Failed,
    follow_ups::RepairRow,
    repairs::{self, SkipCause, Subject},
};
use crate::stop::{Stop, THEN_ASK_AGAIN};

/// The job for one repair.
#[derive(Serialize, Deserialize)]
pub struct RepairJob {
    /// The commit to repair. For a continuation, it is the head of the fix branch.
    pub failure: Failure,
    /// The webhook had GitLab's secret token, and no signature.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_secret_token: bool,
    #[serde(flatten)]
    pub origin: RepairOrigin,
}

/// What started a repair. A stored payload tells them apart by the fields that it has.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum RepairOrigin {
    /// A person asked, perhaps for more work on an open fix.
    Request {
        asked: Ask,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        continues: Option<Continuation>,
    },
    /// CI failed on an open fix.
    FailedFix { continues: Continuation },
    /// A person approved the code fix that a report proposes.
    Incident { incident: Incident },
    /// CI failed on someone's branch.
    FailedPipeline {},
}

/// A person asked, so no count of attempts and no draft stands in the way.
#[derive(Serialize, Deserialize)]
pub struct Ask {
    /// What the person asked for, redacted. It may be empty.
    pub instruction: String,
    /// The pull request on which the person asked, and so gets the answer.
    pub pull_request: Option<u64>,
}

/// What a run has found. A model wrote it, so it has none of a person's rights.
#[derive(Serialize, Deserialize)]
pub struct Incident {
    pub run: i64,
    pub title: String,
    pub change: String,
    pub report: String,
    pub thread_url: Option<String>,
}

/// Another attempt on an open pull request of ours.
#[derive(Serialize, Deserialize)]
pub struct Continuation {
    pub parent: JobId,
    pub pull_request: u64,
    pub url: String,
    /// The failure that it is all about.
    pub branch: String,
    pub sha: String,
    pub workflows: Vec<String>,
    #[serde(rename = "audience")]
    pub comment_pr: Option<u64>,
    pub proven: bool,
    pub trusted: bool,
}

impl Continuation {
    /// Makes the continuation of a repair. `head` is the head of the fix branch now.
    pub fn of(parent: &RepairRow, head: &CommitSha) -> Option<Self> {
        Some(Self {
            parent: parent.id,
            pull_request: parent.pull_request?.cast_unsigned(),
            url: parent.pull_request_url.clone()?,
            branch: parent.branch.clone(),
            sha: parent.sha.clone(),
            workflows: parent.workflows.clone(),
            comment_pr: parent.comment_pr.map(i64::cast_unsigned),
            proven: parent.proven,
            trusted: parent.trusted && parent.fix_sha.as_deref() == Some(head),
        })
    }
}

impl RepairJob {
    pub fn new(failure: Failure) -> Self {
        Self { failure, by_secret_token: false, origin: RepairOrigin::FailedPipeline {} }
    }

    /// What a person asked for, if one did.
    pub(crate) fn asked(&self) -> Option<&Ask> {
        match &self.origin {
            RepairOrigin::Request { asked, .. } => Some(asked),
            _ => None,
        }
    }

    /// The open fix that this repair adds to, if it does.
    pub(crate) fn continues(&self) -> Option<&Continuation> {
        match &self.origin {
            RepairOrigin::Request { continues, .. } => continues.as_ref(),
            RepairOrigin::FailedFix { continues } => Some(continues),
            RepairOrigin::Incident { .. } | RepairOrigin::FailedPipeline {} => None,
        }
    }

    pub(crate) fn incident(&self) -> Option<&Incident> {
        match &self.origin {
            RepairOrigin::Incident { incident } => Some(incident),
            _ => None,
        }
    }

    /// Whether the commit is the head of a fork's pull request.
    pub(super) fn is_fork(&self) -> bool {
        fork::pull_request(&self.failure.branch).is_some()
    }

    /// Ends the repair of a commit that is no longer the head of its branch. An incident's fault outlives its commit.
    pub(super) fn check_head(&self, sha: &CommitSha, head: Option<CommitSha>) -> Result<(), Stop> {
        let branch = &self.failure.branch;
        match head {
            Some(head) if head == *sha || self.incident().is_some() => Ok(()),
            Some(head) => Err(Stop::moot(format!(
                "branch {branch} has moved on to {}. Nothing to do: if that commit fails, it gets its own repair",
                head.short()
            )).because(SkipCause::MovedOn)),
            None => Err(Stop::moot(format!(
                "branch {branch} was deleted, or is a tag. If it still needs a fix, restore the branch, {THEN_ASK_AGAIN}"
            ))),
        }
    }

    /// Returns the repair in the form in which it is stored with the delivery that reports its failure.
    /// `per_repo` repairs of one repository may run at once.
    pub fn delivered(self, delivery: Delivery, per_repo: NonZeroU16) -> Failed {
        let (job, Failure { repo_ref, branch, sha, pipeline }) = (self.job(per_repo), self.failure);
        let (pipeline, attempt) = pipeline.map_or((0, 0), |pipeline| (pipeline.id, pipeline.attempt));
        Failed {
            delivery,
            repo: repo_ref.repo.to_string(),
            branch,
            sha: sha.to_string(),
            pipeline,
            attempt,
            job,
        }
    }

    /// Starts it without a delivery, once for the job `by`. `None` while another repair is at work on the commit.
    pub async fn start(
        &self,
        db: &Db,
        by: Option<Lease>,
        per_repo: NonZeroU16,
    ) -> sqlx::Result<Option<JobId>> {
        let Failure { repo_ref, branch, sha, .. } = &self.failure;
        let (branch, sha) = self.continues().map_or((&**branch, &**sha), |it| (&it.branch, &it.sha));
        let subject = Subject { provider: repo_ref.provider.as_str(), repo: &repo_ref.repo, branch, sha };
        repairs::start(db, by, subject, self.continues().map(|it| it.parent), &self.job(per_repo)).await
    }

    pub(crate) fn job(&self, per_repo: NonZeroU16) -> NewJob {
        let repo_ref = &self.failure.repo_ref;
        NewJob {
            concurrency: Some((format!("{}:{}", repo_ref.provider, repo_ref.repo), per_repo)),
            ..NewJob::of(self)
        }
    }

    pub(super) fn instruction(&self) -> Option<&str> {
        self.asked().map(|ask| ask.instruction.as_str()).filter(|words| !words.is_empty())
    }

    /// Whether the failure alone decides what a fix is, so that a known patch may do.
    pub(super) fn is_plain(&self) -> bool {
        self.continues().is_none() && self.instruction().is_none() && self.incident().is_none()
    }
}
