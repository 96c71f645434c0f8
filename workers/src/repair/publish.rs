//! Publishing a verified patch: one commit, one branch, one pull request, however often this repeats.

use pitcrew_forge::{
    CommitSha, NewPullRequest, PullRequest,
    git::Pushed,
    policy::{Mode, Policy},
};
use pitcrew_queue::Halt;
use pitcrew_store::repairs::{Outcome, Publication};

use super::{End, Repair, Stop, checks::Checks, collect::Evidence, fix::Fix, report};

impl Repair {
    pub(super) async fn publish(
        &self,
        policy: &Policy,
        evidence: &Evidence,
        before: &Checks,
        fix: &Fix,
    ) -> Result<End, Stop> {
        let failure = &self.failure;
        let branch = policy.fix_branch(&failure.branch, &failure.sha);
        let commit = self.job.step("push", self.push(policy, fix, &branch)).await?;

        let (title, body) =
            (report::title(fix), report::pull_request(self.job.id(), failure, evidence, before, fix));
        let new = NewPullRequest {
            head: &branch,
            base: &failure.branch,
            title: &title,
            body: &self.redactor().redact(body),
        };
        let pull_request = self.job.step("pull request", self.find_or_open(&new)).await?;

        let proven = before.prove_a_fault();
        let mut reason = match proven {
            true => {
                format!("opened {}: the checks fail without the patch and pass with it", pull_request.url)
            }
            false => format!(
                "opened {}, unproven: no check exits with an error without the patch",
                pull_request.url
            ),
        };
        if !pull_request.open {
            reason += ". It has since been closed";
        }
        if policy.mode != Mode::PrMr {
            reason += &format!(". Mode {} is published as a pull request", policy.mode);
        }
        let publication = Publication { url: pull_request.url, branch, sha: commit.to_string(), proven };
        Ok(End { publication: Some(Box::new(publication)), ..End::new(Outcome::Published, reason) })
    }

    async fn push(&self, policy: &Policy, fix: &Fix, branch: &str) -> Result<CommitSha, Stop> {
        let repository = self.repository(policy).await?;
        let message = report::commit_message(&self.failure, fix);
        let commit =
            repository.commit(fix.verified.patch(), &message, self.job.created_at.timestamp()).await?;
        if let Err(stop) = self.check_branch().await {
            // If an earlier attempt pushed and died, finish its work rather than leave a branch behind.
            let is_pushed = matches!(stop, Stop::End(_))
                && self.project.branch_head(branch).await?.as_ref() == Some(&commit);
            return if is_pushed { Ok(commit) } else { Err(stop) };
        }
        self.job.check_lease().await?;
        let pushed = &commit;
        match self
            .with_remote(|remote| async move { repository.push_new(&remote, pushed, branch).await })
            .await?
        {
            Pushed::Done => Ok(commit),
            Pushed::Taken => Err(Stop::unfixed(format!(
                "a fix was verified, but branch {branch} already holds other commits, which are never overwritten. \
                 Merge or delete that branch, then rerun the pipeline"
            ))),
        }
    }

    /// A closed one counts as found: a person's decision stands.
    async fn find_or_open(&self, new: &NewPullRequest<'_>) -> Result<PullRequest, Stop> {
        let forge = self.forge().await?;
        if let Some(found) =
            forge.pull_requests_from(new.head).await?.into_iter().max_by_key(|it| (it.open, it.number))
        {
            return Ok(found);
        }
        self.job.check_lease().await?;
        let opened = forge.open_pull_request(new).await?;
        opened.ok_or_else(|| {
            Halt::Retry("the pull request exists, but the forge does not list it yet".into()).into()
        })
    }
}
