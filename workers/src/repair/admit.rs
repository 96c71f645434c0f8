//! Deciding whether a failure may be repaired at all, and under which policy.

use pitcrew_forge::policy::Policy;
use pitcrew_store::repairs;

use super::{Repair, Stop};

const THEN_ASK_AGAIN: &str = "then redeliver the webhook or rerun the pipeline";

impl Repair {
    pub(super) async fn admit(&self) -> Result<Policy, Stop> {
        let (branch, policy) = (&self.failure.branch, self.read_policy().await?);
        let history = repairs::history(self.job.db(), self.job.id()).await?;
        if history.is_fix_branch || policy.is_fix_branch(branch) {
            return Err(Stop::skipped(format!(
                "{branch} is a fix branch, and a fix branch starts no repair"
            )));
        }
        if !policy.allows_branch(branch) {
            return Err(Stop::skipped(format!(
                "branch {branch} is not allowed. To repair it, add it to allowedBranches in the policy, {THEN_ASK_AGAIN}"
            )));
        }
        if history.attempts >= policy.max_attempts_per_sha.into() {
            return Err(Stop::skipped(format!(
                "this commit's {} attempts are spent. Fix it by hand, or raise maxAttemptsPerSha in the policy",
                history.attempts
            )));
        }
        if let Some(spent) = self.context.budget.check(&self.job, self.payer()).await? {
            return Err(Stop::skipped(format!("{}, {THEN_ASK_AGAIN}", spent.reason)));
        }
        self.check_branch().await?;
        Ok(policy)
    }

    /// From the default branch, so that a failing branch cannot grant itself anything.
    async fn read_policy(&self) -> Result<Policy, Stop> {
        let (forge, max_bytes) = (self.forge().await?, self.context.limits.policy_bytes);
        for name in &self.context.policy_files {
            if let Some(bytes) = forge.default_branch_file(name, max_bytes).await? {
                let parsed = Policy::parse(name, &bytes, max_bytes).map_err(|error| {
                    Stop::skipped(format!(
                        "the policy is invalid. Mend it on the default branch (`pitcrew policy check {name}` \
                         helps), {THEN_ASK_AGAIN}.\n{error}"
                    ))
                })?;
                let mut policy = parsed.policy;
                self.context.policy_files.iter().for_each(|name| policy.protect(name));
                return Ok(policy);
            }
        }
        forge.check_access().await?;
        Err(Stop::skipped(format!(
            "no policy: the default branch has no {}. Write one with `pitcrew init` and commit it, {THEN_ASK_AGAIN}",
            self.context.policy_files.join(" or ")
        )))
    }

    /// Ends the repair unless the failing commit is still the head of its branch.
    pub(super) async fn check_branch(&self) -> Result<(), Stop> {
        let (branch, sha) = (&self.failure.branch, &self.failure.sha);
        match self.forge().await?.branch_head(branch).await? {
            Some(head) if head == *sha => Ok(()),
            Some(head) => Err(Stop::skipped(format!(
                "branch {branch} has moved on to {}. Nothing to do: if that commit fails, it gets its own repair",
                head.short()
            ))),
            None => Err(Stop::skipped(format!(
                "branch {branch} was deleted, or is a tag. If it still needs a fix, restore the branch, {THEN_ASK_AGAIN}"
            ))),
        }
    }
}
