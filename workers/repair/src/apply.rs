//! `/pitcrew apply`: moving a person's own branch forward to its proven fix.

use pitcrew_forge::{
    CommitSha, PullRequest,
    git::{GitError, Pushed, Remote, Repository},
    markdown::{code, shorten},
};
use pitcrew_policy::{Mode, Policy};
use pitcrew_queue::{AuditFact, JobId};
use pitcrew_store::audit;

use crate::{
    queries::{
        follow_ups::{self, RepairRow},
        repairs::{Outcome, Subject},
    },
    repo_client::RepoClient,
    stop::Stop,
};

const STEP: &str = "apply";

/// Applies the fix that is open for a pull request, or that it is, and returns its repair. The inner error says why not.
pub(crate) async fn apply(
    client: &RepoClient<'_>,
    policy: &Policy,
    asked_on: &PullRequest,
    head: Subject<'_>,
) -> Result<Result<JobId, String>, Stop> {
    let job = client.job;
    // This is stored, since the push changes the head by which the fix is found.
    let find = async {
        let found = follow_ups::with_pull_request(job.db(), head).await?;
        Ok::<_, Stop>(found.filter(|it| it.is_open() && asked_on.is_open()).map(|it| it.id))
    };
    let repair = match job.step("find the fix", find).await? {
        Some(id) => follow_ups::get(job.db(), id).await?,
        None => None,
    };
    let Some((fix, repair)) =
        repair.and_then(|it| Some((CommitSha::try_from(it.fix_sha.clone()?).ok()?, it)))
    else {
        return Ok(Err(match asked_on.from_fork {
            true => "a fork's branch takes no push from Pitcrew".into(),
            false => "no fix is open for this commit".into(),
        }));
    };
    let push = async {
        let pushed = push(client, policy, &repair, &fix).await?;
        let (kind, outcome) = if pushed.is_ok() { ("publish", "ok") } else { ("refusal", "refused") };
        let detail = format!("{}:{} {}: {fix}", repair.provider, repair.repo, repair.branch);
        Ok::<_, Stop>((pushed, vec![AuditFact { kind, action: STEP.into(), outcome, detail }]))
    };
    if let Err(objection) = job.audited_step(STEP, push).await? {
        return Ok(Err(objection));
    }
    // The forge takes the fix's pull request as merged, now that its base holds its commits.
    let reason = format!("applied {} to {}, as a person asked", fix.short(), repair.branch);
    follow_ups::advance(job.db(), job.lease, &repair, Outcome::Merged, &reason).await?;
    follow_ups::release(job.db(), job.lease, repair.id).await?;
    let text =
        format!("**Pitcrew's fix is applied:** {} is now at {fix}.", code(&shorten(&repair.branch, 200)));
    client.try_comment(asked_on.number, job.id(), &text).await?;
    Ok(Ok(repair.id))
}

async fn push(
    client: &RepoClient<'_>,
    policy: &Policy,
    repair: &RepairRow,
    fix: &CommitSha,
) -> Result<Result<(), String>, Stop> {
    let (job, branch, fix_branch) =
        (client.job, &repair.branch, repair.fix_branch.as_deref().unwrap_or_default());
    let [head, fix_head] = client.heads([branch, fix_branch]).await?;
    let objection = if head.as_ref() == Some(fix) {
        return Ok(Ok(()));
    } else if !repair.proven {
        "the fix is not proven, so a person must merge it"
    } else if client.context.rules.mode(&client.repo_ref, Mode::PushBranch) != Mode::PushBranch {
        "the operator lets Pitcrew push to nobody's branch, so merge the fix's pull request"
    } else if repair.is_code_fix || client.default_branch().await?.as_ref() == Some(branch) {
        "the default branch takes a fix only by a merge of its pull request"
    } else if fix_head.as_ref() != Some(fix) {
        "someone has changed the fix's branch, so merge its pull request"
    } else {
        ""
    };
    let moved = || Ok(Err("the branch has moved on since the fix was made".into()));
    let head = match head.filter(|head| **head == repair.sha) {
        _ if !objection.is_empty() => return Ok(Err(objection.into())),
        Some(head) => head,
        None => return moved(),
    };
    let (folder, head) = (&client.context.folder.for_job(job.lease), &head);
    let stage = |remote: Remote| async move {
        let own =
            Repository::stage(folder.join("git")?, &remote, head.clone(), false, policy.max_snapshot_bytes)
                .await?;
        Ok((!own.children_on(&remote, fix_branch).await?.is_empty()).then_some(own))
    };
    let Some(repository) = &client.with_remote(stage).await? else { return moved() };
    let about = format!("{}:{} {branch}: {fix} on {head}", repair.provider, repair.repo);
    audit::begin_call(job.db(), job.lease, STEP, STEP, &about).await?;
    let push = |remote: Remote| async move {
        match repository.push(&remote, fix, branch, true).await {
            Err(GitError::Rejected(said)) => Ok(Err(format!("the branch takes no push: {said}"))),
            pushed => Ok(Ok(pushed?)),
        }
    };
    match client.push(push).await? {
        Ok(Pushed::Done) => Ok(Ok(())),
        Ok(_) => moved(),
        Err(refusal) => Ok(Err(client.redactor().redact(refusal).into())),
    }
}
