//! Reading a repository's policy and the jobs of its default branch.

use pitcrew_ci::{Job, Listing, TriggerKind};
use pitcrew_fix::Definitions;
use pitcrew_policy::Policy;
use pitcrew_queue::Halt;
use pitcrew_runtime::JobFolder;
use pitcrew_store::repositories::CiJob;

use crate::{
    default_branch::DefaultBranch,
    queries::{
        repairs::SkipCause,
        repositories::{self, Findings},
    },
    repo_client::RepoClient,
    stop::{End, Stop, THEN_ASK_AGAIN},
};

const MAX_LISTED_JOBS: usize = 200;
const TEXT_BYTES: usize = 2000;

/// Makes the line of a job, or else of what `name` stands for.
pub(super) fn job_line(
    client: &RepoClient<'_>,
    job: Option<&Job>,
    name: &str,
    state: &str,
    reason: Option<&str>,
) -> CiJob {
    let text = |text: &str| client.redactor().redact(text.replace('\0', "")).cut(TEXT_BYTES, 0).into();
    CiJob {
        workflow: text(job.map_or("", |job| &job.workflow)),
        job: text(job.map_or("", |job| &job.id)),
        name: text(job.map_or(name, |job| &job.name)),
        state: state.into(),
        reason: reason.map(text),
    }
}

/// A repository's default branch, with the policy that a replay of it runs under.
pub(super) struct Staged<'a> {
    pub policy: Policy,
    pub env: DefaultBranch<'a>,
    pub listing: Listing,
}

/// Looks at a repository, and stores what it finds. The branch is not staged if it is still at `listed_sha`, or
/// cannot be.
pub(super) async fn look<'a>(
    client: &'a RepoClient<'a>,
    folder: &JobFolder,
    listed_sha: Option<&str>,
) -> Result<Option<Staged<'a>>, Stop> {
    let mut found = Findings { policy_source: "none", ..Findings::default() };
    let staged = match fill(&mut found, client, folder, listed_sha).await {
        Err(Stop::End(End { reason, .. }) | Stop::Halt(Halt::Fail(reason) | Halt::Retry(reason))) => {
            (found.problem, found.sha, found.jobs) = (Some(reason), None, Some("[]".into()));
            None
        }
        staged => staged?,
    };
    let tidy = |problem: String| {
        client
            .redactor()
            .redact(problem.replace(&format!(", {THEN_ASK_AGAIN}"), ""))
            .cut(TEXT_BYTES, 0)
            .into()
    };
    found.problem = found.problem.map(tidy);
    repositories::save(client.job.db(), client.job.lease, &client.repo_ref, &found).await?;
    Ok(staged)
}

async fn fill<'a>(
    found: &mut Findings<'a>,
    client: &'a RepoClient<'a>,
    folder: &JobFolder,
    listed_sha: Option<&str>,
) -> Result<Option<Staged<'a>>, Stop> {
    let policy = match client.policy_and_file().await {
        Ok((policy, file)) => {
            (found.policy_source, found.policy_file) = (file.map_or("default", |_| "own"), file);
            (found.mode, found.policy) =
                (Some(policy.mode.name()), Some(client.redactor().redact(policy.to_string()).into()));
            policy
        }
        Err(Stop::End(End {
            skip_cause: Some(SkipCause::NoPolicy | SkipCause::InvalidPolicy),
            reason,
            ..
        })) => {
            found.problem = Some(reason);
            Policy::replay_everything()
        }
        Err(stop) => return Err(stop),
    };
    let head = client.default_head().await?;
    (found.default_branch, found.sha) = (Some(head.0.clone()), Some(head.1.to_string()));
    if listed_sha == Some(&*head.1) {
        return Ok(None);
    }
    let env = DefaultBranch::stage(client, &policy, &head, folder.join("git")?).await?;
    let listing = Definitions::open(&env).await?.list(&TriggerKind::Any).await?;
    let line = |job: &Job| match &job.plan {
        Ok(_) => job_line(client, Some(job), "", "replayable", None),
        Err(problem) => job_line(client, Some(job), "", "cannot_run", Some(&problem.to_string())),
    };
    let unread = listing
        .problems
        .iter()
        .map(|it| job_line(client, None, &it.path, "cannot_run", Some(&it.to_string())));
    let lines: Vec<_> = unread.chain(listing.jobs.iter().map(line)).take(MAX_LISTED_JOBS).collect();
    found.jobs = Some(serde_json::to_string(&lines)?);
    Ok(Some(Staged { policy, env, listing }))
}
