//! A job's client for one repository at its forge, within the fleet's rate limit and the operator's rules.

use std::{sync::Arc, time::Duration};

use chrono::Utc;
use pitcrew_ci::Dialect;
use pitcrew_forge::{
    CommitSha, Forge, Project, Provider, RepoRef, fork,
    git::{GitError, Remote},
};
use pitcrew_logs::Redactor;
use pitcrew_policy::{Mode, Policy};
use pitcrew_queue::{Halt, Job};
use pitcrew_runtime::{WorkFolder, narration};
use pitcrew_store::{alarms, rate_limits};

use crate::{
    queries::repairs::{SkipCause, Subject},
    rules::Rules,
    stop::{End, Stop, THEN_ASK_AGAIN},
};

/// The age of a job from which a forge's outage counts as a failure, so that the job cannot wait for ever.
const OUTAGE_PATIENCE: Duration = Duration::from_secs(48 * 3600);

/// What every job that talks to a forge needs.
pub struct ForgeContext {
    pub forges: Vec<Arc<dyn Forge>>,
    pub rules: Rules,
    pub redactor: Redactor,
    pub folder: Arc<WorkFolder>,
}

/// A job's client for one repository.
pub(crate) struct RepoClient<'a> {
    pub job: &'a Job,
    pub context: &'a ForgeContext,
    pub repo_ref: RepoRef,
    project: Arc<dyn Project>,
    /// The name of the rate limit that its calls count against.
    rate_limit: String,
}

impl<'a> RepoClient<'a> {
    pub fn open(job: &'a Job, context: &'a ForgeContext, repo_ref: RepoRef) -> Result<Self, Halt> {
        let forge =
            context.forges.iter().find(|forge| forge.provider() == repo_ref.provider).ok_or_else(|| {
                let platform = repo_ref.provider.platform();
                Halt::Fail(format!(
                    "no {} credentials are set. Set {}",
                    platform.title(),
                    platform.credential_settings()
                ))
            })?;
        Ok(Self {
            job,
            context,
            project: forge.project(&repo_ref),
            rate_limit: forge.rate_limit_scope(&repo_ref.repo),
            repo_ref,
        })
    }

    pub fn redactor(&self) -> &'a Redactor {
        &self.context.redactor
    }

    pub fn subject<'s>(&'s self, branch: &'s str, sha: &'s str) -> Subject<'s> {
        Subject { provider: self.repo_ref.provider.as_str(), repo: &self.repo_ref.repo, branch, sha }
    }

    /// Returns the forge, unless it has told any worker to wait.
    pub async fn forge(&self) -> Result<&Arc<dyn Project>, Stop> {
        match rate_limits::remaining(self.job.db(), &self.rate_limit).await? {
            Some(wait) => Err(wait_for_the_forge(self.job, wait).await.into()),
            None => Ok(&self.project),
        }
    }

    /// Returns the forge for an effect that follows at once, after a check of the lease.
    pub async fn forge_for_effect(&self) -> Result<&Arc<dyn Project>, Stop> {
        let forge = self.forge().await?;
        self.job.check_lease().await?;
        Ok(forge)
    }

    /// Runs a git command against the forge, and once more with a new token if the cached one was revoked.
    pub async fn with_remote<T, F>(&self, command: impl Fn(Remote) -> F) -> Result<T, Stop>
    where
        F: Future<Output = Result<T, GitError>>,
    {
        let forge = self.forge().await?;
        match command(forge.remote().await?).await {
            Err(GitError::Unauthorized(_)) if forge.forget_token().await => {
                Ok(command(forge.remote().await?).await?)
            }
            result => Ok(result?),
        }
    }

    /// Runs a git command that changes the forge, as [`Self::with_remote`] does, just after a check of the
    /// lease.
    pub async fn push<T, F>(&self, command: impl Fn(Remote) -> F) -> Result<T, Stop>
    where
        F: Future<Output = Result<T, GitError>>,
    {
        let command = &command;
        let checked = |remote| async move {
            match self.job.check_lease().await {
                Ok(()) => command(remote).await.map(Ok),
                Err(halt) => Ok(Err(halt)),
            }
        };
        Ok(self.with_remote(checked).await??)
    }

    /// Returns the head of each branch, which may be a fork's.
    pub async fn heads<const N: usize>(&self, branches: [&str; N]) -> Result<[Option<CommitSha>; N], Stop> {
        let mut heads = match branches.iter().all(|branch| fork::pull_request(branch).is_some()) {
            true => [const { None }; N],
            false => self.with_remote(|remote| async move { remote.heads(branches).await }).await?,
        };
        for (branch, head) in branches.iter().zip(&mut heads) {
            if let Some(number) = fork::pull_request(branch) {
                let reference = &self.repo_ref.provider.platform().pull_request_ref(number);
                *head = self.with_remote(|remote| async move { remote.tip(reference).await }).await?;
            }
        }
        Ok(heads)
    }

    /// Returns the name of the default branch. An empty repository has none.
    pub async fn default_branch(&self) -> Result<Option<String>, Stop> {
        self.with_remote(|remote| async move { remote.default_branch().await }).await
    }

    pub fn dialect(&self) -> Dialect {
        match self.repo_ref.provider {
            Provider::GitHub => Dialect::GithubActions,
            Provider::GitLab => Dialect::GitlabCi,
        }
    }

    /// The name that tells this repository's download caches from those of others.
    pub fn cache_owner(&self) -> String {
        format!("{}:{}", self.repo_ref.provider, self.repo_ref.repo)
    }

    /// Returns the policy. `by_secret_token` says that the webhook behind this had no signature.
    pub async fn policy(&self, by_secret_token: bool) -> Result<Policy, Stop> {
        let (policy, _) = self.policy_and_file().await?;
        if by_secret_token && !policy.allow_gitlab_secret_token_fallback {
            return Err(Stop::blocked(
                "the webhook had only the secret token, which the policy does not accept. Give the webhook a \
                 signing token (GITLAB_SIGNING_TOKEN), or set allowGitlabSecretTokenFallback in the policy",
            ));
        }
        Ok(policy)
    }

    /// Reads the policy from the default branch, so that a failing branch cannot grant itself anything. It comes
    /// with the name of its file, unless it is the operator's default.
    pub async fn policy_and_file(&self) -> Result<(Policy, Option<&'a str>), Stop> {
        let (forge, rules) = (self.forge().await?, &self.context.rules);
        if !rules.serves(&self.repo_ref) {
            let reason = format!(
                "{} is not served. To serve it, add it to PITCREW_REPOS, {THEN_ASK_AGAIN}",
                self.repo_ref.repo
            );
            return Err(Stop::excluded(reason).because(SkipCause::NotServed));
        }
        let capped = |mut policy| {
            rules.cap(&self.repo_ref, &mut policy);
            policy
        };
        for name in rules.policy_files.paths() {
            let Some(bytes) = forge.default_branch_file(name, rules.policy_bytes).await? else { continue };
            let parsed = rules.policy_files.parse(name, &bytes, rules.policy_bytes).map_err(|error| {
                let reason = format!(
                    "the policy is invalid. Mend it on the default branch (`pitcrew policy check {name}` helps), \
                     {THEN_ASK_AGAIN}.
{error}"
                );
                Stop::blocked(reason).because(SkipCause::InvalidPolicy)
            })?;
            return Ok((capped(parsed.policy), Some(name)));
        }
        // A file that the credentials may not read looks like none.
        forge.check_access().await?;
        let default = rules.policy_files.default_policy().map(|policy| (capped(policy.clone()), None));
        default.ok_or_else(|| {
            let reason = format!(
                "no policy: the default branch has no {}. Write one with `pitcrew init` and commit it, {THEN_ASK_AGAIN}",
                rules.policy_files.paths().join(" or ")
            );
            Stop::blocked(reason).because(SkipCause::NoPolicy)
        })
    }

    /// Returns the mode that holds now. Without a valid policy, nothing may be written.
    pub async fn mode(&self) -> Result<Mode, Stop> {
        match self.policy(false).await {
            Err(Stop::End(_)) => Ok(Mode::Observe),
            policy => Ok(policy?.mode),
        }
    }

    /// Reports a stop to the fleet or the operator. What is left is the work's end, or the attempt's.
    pub async fn settle(&self, stop: Stop) -> Result<End, Halt> {
        settle(self.job, self.redactor(), &self.rate_limit, stop).await
    }
}

pub(crate) async fn settle(
    job: &Job,
    redactor: &Redactor,
    rate_limit: &str,
    stop: Stop,
) -> Result<End, Halt> {
    match stop {
        Stop::End(end) => Ok(End { reason: redactor.redact(&end.reason).cut(4000, 0).into(), ..end }),
        Stop::Halt(halt) => Err(halt),
        Stop::RateLimited(wait) => {
            rate_limits::place(job.db(), job.lease, rate_limit, wait).await?;
            Err(wait_for_the_forge(job, wait).await)
        }
        Stop::Outage(cause) => Err(match (Utc::now() - job.created_at).to_std().unwrap_or_default() {
            age if age > OUTAGE_PATIENCE => Halt::Retry(cause),
            age => Halt::Snooze((age / 20).clamp(Duration::from_secs(1), Duration::from_secs(300)), cause),
        }),
        Stop::Unauthorized(cause) => {
            alarms::raise_daily(job.db(), job.lease, "forge-credentials", &redactor.redact(&cause)).await?;
            Err(Halt::Fail(cause))
        }
    }
}

async fn wait_for_the_forge(job: &Job, wait: Duration) -> Halt {
    let reason = "waiting for the forge's rate limit to reset";
    job.emit(narration::rate_limit("forge", wait, reason)).await;
    Halt::Snooze(wait, reason.into())
}
