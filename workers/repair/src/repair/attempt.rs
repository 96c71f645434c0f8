//! What one attempt of a repair's job holds while it works.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use pitcrew_fix::{FixServices, Origin};
use pitcrew_forge::{CommitSha, Failure, PullRequest, git::Repository};
use pitcrew_logs::Redactor;
use pitcrew_policy::{Mode, Policy};
use pitcrew_queue::Halt;
use pitcrew_runtime::{Budget, JobFolder, LabelRoutes, Models};
use pitcrew_store::spend::Payer;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::{commit_style::CommitStyle, payload::RepairJob};
use crate::{
    queries::repairs::{self, Note},
    repo_client::{ForgeContext, RepoClient},
    stop::Stop,
};

/// What a worker needs in order to take repairs.
pub struct RepairContext {
    pub forges: Arc<ForgeContext>,
    pub models: Option<Models>,
    pub budget: Budget,
    pub services: FixServices,
    /// The Slack channels that hear of red default branches.
    pub channels: LabelRoutes,
    /// The address at which people reach the console.
    pub public_url: Option<String>,
}

/// The policy, commit and branches under which a repair was admitted.
#[derive(Serialize, Deserialize)]
pub struct Admission {
    pub policy: Policy,
    /// The branch's head, which a pipeline on a trial merge does not name.
    pub sha: CommitSha,
    pub fix_branch: String,
    /// The open pull request from the staged branch: its author's, or ours in a continuation.
    pub pull_request: Option<PullRequest>,
    /// The pull request on which people hear of the repair.
    #[serde(rename = "audience")]
    pub comment_pr: Option<u64>,
    /// A sentence on what fails on the pull request's base, if admission has looked.
    #[serde(default)]
    pub on_base: Option<String>,
}

/// One attempt of an admitted repair's job.
pub struct Repair<'a> {
    pub client: &'a RepoClient<'a>,
    pub context: &'a RepairContext,
    pub payload: &'a RepairJob,
    pub admission: Admission,
    /// Whether an earlier attempt admitted the repair, perhaps days ago.
    pub is_resumed: bool,
    /// The policy as a resumed attempt finds it, or the reason why there is none.
    pub current_policy: OnceCell<Result<Policy, String>>,
    /// Set once a resumed attempt has found that it may go on paying the model.
    pub is_still_wanted: OnceCell<()>,
    /// The failing commit. It is staged when first needed, so an attempt that only replays and waits fetches nothing.
    pub repository: OnceCell<Repository>,
    pub origin: OnceCell<Origin>,
    /// The head of the base branch, if the failure is looked for on the merge with it.
    pub merged_with: Option<CommitSha>,
    pub style: OnceCell<CommitStyle>,
    /// The file of the failed pipeline's definition, which on GitLab may have any name.
    pub config_path: OnceLock<String>,
    pub folder: JobFolder,
}

impl Repair<'_> {
    /// Returns the policy under which the repair was admitted.
    pub fn policy(&self) -> &Policy {
        &self.admission.policy
    }

    pub fn only_observes(&self) -> bool {
        self.policy().mode == Mode::Observe
    }

    /// Returns the branch that is staged, which for a continuation is the fix branch.
    pub fn branch(&self) -> &str {
        &self.payload.failure.branch
    }

    /// Returns the branch that first failed.
    pub fn own_branch(&self) -> &str {
        self.payload.continues().map_or(self.branch(), |continued| &continued.branch)
    }

    pub fn sha(&self) -> &CommitSha {
        &self.admission.sha
    }

    pub fn failure(&self) -> Failure {
        Failure { sha: self.sha().clone(), ..self.payload.failure.clone() }
    }

    pub fn redactor(&self) -> &Redactor {
        self.client.redactor()
    }

    pub async fn note(&self, note: Note<'_>) -> Result<(), Stop> {
        note_for(self.client, note).await
    }
}

/// Records facts about the repair, or stops the attempt if the repair has been ended meanwhile.
pub async fn note_for(client: &RepoClient<'_>, note: Note<'_>) -> Result<(), Stop> {
    match repairs::note(client.job.db(), client.job.lease, &note).await? {
        true => Ok(()),
        false => Err(Halt::Snooze(Duration::ZERO, "the repair was called off".into()).into()),
    }
}

pub fn payer<'a>(client: &'a RepoClient<'_>) -> Payer<'a> {
    Payer { provider: client.repo_ref.provider.as_str(), repo: &client.repo_ref.repo }
}
