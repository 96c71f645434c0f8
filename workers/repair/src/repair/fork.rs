//! Repairing a fork's pull request, whose code anyone may have written and whose branch takes no push.

use pitcrew_fix::{Evidence, FixEngine, FixEnv, FixInput, Provenance};
use pitcrew_policy::Policy;

use super::{attempt::Repair, report::Report};
use crate::{
    default_branch::DefaultBranch,
    queries::repairs::Outcome,
    stop::{End, Stop, optional},
};

impl Repair<'_> {
    /// Returns the policy for the sandbox. A fork does not get to choose its hosts: where the policy lists none, it
    /// has those that the same jobs use on the default branch.
    pub(super) async fn sandbox_policy(&self, evidence: &Evidence) -> Result<Policy, Stop> {
        let mut policy = self.policy().clone();
        if self.payload.is_fork() && policy.learns_hosts() {
            let learn = Box::pin(self.hosts_of_default_branch(evidence));
            policy.sandbox_network_allow =
                Some(self.client.job.step("hosts of the default branch", learn).await?);
        }
        Ok(policy)
    }

    async fn hosts_of_default_branch(&self, evidence: &Evidence) -> Result<Vec<String>, Stop> {
        let (policy, folder) = (self.policy(), self.client.context.folder.scratch());
        let env = DefaultBranch::stage(
            self.client,
            policy,
            &self.client.default_head().await?,
            folder.join("git")?,
        )
        .await?;
        // Nothing ever fills this cache, so the replay asks for all that it needs.
        let cache_owner = &format!("{}:uncached", self.client.cache_owner());
        let (services, provenance) = (&self.context.services, Provenance::Patched);
        let mut engine = FixEngine::new(FixInput {
            services,
            policy,
            env: &env,
            folder: folder.path(),
            cache_owner,
            provenance,
        });
        let replay = tokio::time::timeout(services.limits.time, engine.reproduce(evidence)).await;
        let replay = replay.map_err(|_| {
            Stop::unfixed("the replay of the default branch did not end (PITCREW_REPAIR_TIMEOUT_SECONDS)")
        })?;
        Ok(replay?.hosts().into())
    }

    /// Offers a fix as review suggestions where all of it can be. The comment has the patch in any case.
    pub(super) async fn offer(&self, report: &Report<'_>, proof: &str) -> Result<End, Stop> {
        let (job, number) = (self.client.job, self.admission.comment_pr.unwrap_or_default());
        let suggest = async {
            let [head] = self.client.heads([self.branch()]).await?;
            self.payload.check_head(self.sha(), head)?;
            self.check_pull_request_again(self.check_before_publishing(report).await?).await?;
            let Some(since) = &self.origin().await?.trigger.base_sha else { return Ok(false) };
            let suggestions = self.staged().await?.suggestions(report.fix.verified.patch(), since).await?;
            let hide_nothing = |all: &Vec<pitcrew_forge::Suggestion>| {
                all.iter().all(|it| *self.redactor().mask(it.text.as_bytes()) == *it.text.as_bytes())
            };
            let Some(suggestions) = suggestions.filter(hide_nothing) else { return Ok(false) };
            let (forge, mark) =
                (self.client.forge_for_effect().await?, format!("<!-- pitcrew repair {} -->", job.id()));
            optional(forge.suggest(number, self.sha(), &suggestions, &mark).await.map(|()| true))
        };
        let (form, how) = match job.step("suggest", suggest).await? {
            true => ("review suggestions", "Commit all of its suggestions together."),
            false => ("a patch in the comment", "Give the patch below to `git apply`."),
        };
        let message = format!(
            "{}**Pitcrew has a fix,** as {form}. {how}\n\n{}\n\n{}",
            report.warning(),
            report.summary(),
            report.table()
        );
        Ok(End {
            message: Some(message),
            ..End::new(Outcome::Commented, format!("offered a fix to the fork, as {form}: {proof}"))
        })
    }
}
