//! Putting a verified patch on a branch as one commit, once, and over nobody's work.

use pitcrew_forge::{
    CommitSha, NewCommit, RepoRef,
    git::{GitError, Patch, Pushed, Remote},
};
use pitcrew_policy::Mode;
use pitcrew_store::audit;

use super::{attempt::Repair, report::Report};
use crate::{queries::repairs::Note, stop::Stop};

impl Repair<'_> {
    /// Puts the patch on a branch as one commit. `branch` is the staged one, which moves forward, or a new
    /// one. The inner error is the forge's refusal.
    pub(super) async fn push(
        &self,
        report: &Report<'_>,
        branch: &str,
        step: &str,
    ) -> Result<Result<CommitSha, String>, Stop> {
        let (patch, message) =
            (report.fix.verified.patch(), &report.commit_message(self.commit_style().await?));
        let exists = branch == self.branch();
        let [staged, target] = self.client.heads([self.branch(), branch]).await?;
        let is_taken = target.as_ref().is_some_and(|head| !exists || head != self.sha());
        // If an earlier attempt pushed and died, finish its work rather than leave a branch behind.
        if is_taken && let Some(own) = self.find_own(patch, branch).await? {
            return Ok(Ok(own));
        }
        self.payload.check_head(self.sha(), staged)?;
        if !is_taken {
            let policy = self.check_before_publishing(report).await?;
            if exists && self.payload.continues().is_none() && policy.mode != Mode::PushBranch {
                return Ok(Err("the mode is no longer push_branch".into()));
            }
            self.check_pull_request_again(policy).await?;
            self.note(Note { fix_branch: Some(branch), ..Note::default() }).await?;
            self.audit_attempt(step, branch, patch).await?;
            let moved = match policy.sign_commits {
                true => self.commit_by_api(patch, message, branch, exists).await?,
                false => self.commit_by_git(patch, message, branch, exists).await?,
            };
            match moved {
                Ok(Some(commit)) => return Ok(Ok(commit)),
                // GitLab's API takes no expected head, and may have committed on top of someone's push.
                Err(said) if policy.sign_commits && self.client.heads([branch]).await? != [target] => {
                    return Err(Stop::unfixed(format!(
                        "branch {branch} moved while the fix was committed: {said}"
                    )));
                }
                Err(refusal) if self.client.repo_ref.provider.platform().is_passing_refusal(&refusal) => {
                    return Err(Stop::Outage(format!("the forge cannot take the push yet: {refusal}")));
                }
                Err(refusal) => return Ok(Err(refusal)),
                Ok(None) => {}
            }
            if let Some(own) = self.find_own(patch, branch).await? {
                return Ok(Ok(own));
            }
        }
        Err(Stop::unfixed(format!(
            "a fix was verified, but branch {branch} already holds other commits, which are never overwritten. {}",
            if exists {
                "If its head fails, that gets its own repair"
            } else {
                "Merge or delete that branch, then rerun the pipeline"
            }
        )))
    }

    /// Puts a push on record before it is made, so that one which a cancel or a kill cuts off has an entry too.
    async fn audit_attempt(&self, step: &str, branch: &str, patch: &Patch) -> Result<(), Stop> {
        let (job, RepoRef { provider, repo, .. }) = (self.client.job, &self.client.repo_ref);
        let about =
            format!("{provider}:{repo} {branch}: a commit of the tree {} on {}", patch.tree, self.sha());
        Ok(audit::begin_call(job.db(), job.lease, step, step, &about).await?)
    }

    /// Commits and pushes with git. It gives `None` if only a look at the branch can tell whether that
    /// worked.
    async fn commit_by_git(
        &self,
        patch: &Patch,
        message: &str,
        branch: &str,
        exists: bool,
    ) -> Result<Result<Option<CommitSha>, String>, Stop> {
        let (job, repository) = (self.client.job, self.staged().await?);
        let commit = &repository
            .commit(patch, message, &self.commit_style().await?.author, job.created_at.timestamp())
            .await?;
        let push = |remote: Remote| async move {
            match repository.push(&remote, commit, branch, exists).await {
                Err(GitError::Rejected(said)) => Ok(Err(said)),
                pushed => Ok(Ok((pushed? == Pushed::Done).then(|| commit.clone()))),
            }
        };
        self.client.push(push).await
    }

    /// Has the forge make the commit. Only fetching it shows that it is the tree that passed.
    async fn commit_by_api(
        &self,
        patch: &Patch,
        message: &str,
        branch: &str,
        exists: bool,
    ) -> Result<Result<Option<CommitSha>, String>, Stop> {
        let repository = self.staged().await?;
        let (changes, parent_tree) = (&repository.changes(patch).await?, &repository.base_tree().await?);
        let new = NewCommit {
            branch,
            branch_exists: exists,
            parent: self.sha(),
            parent_tree,
            tree: &patch.tree,
            message,
            changes,
        };
        match self.client.forge_for_effect().await?.commit(&new).await {
            Err(pitcrew_forge::ForgeError::Refused(said)) => Ok(Err(said)),
            made => Ok(made.map(|_| Ok(None))?),
        }
    }

    /// Finds the commit on the branch that is the staged one and this patch, whoever made it.
    async fn find_own(&self, patch: &Patch, branch: &str) -> Result<Option<CommitSha>, Stop> {
        let repository = self.staged().await?;
        let children =
            self.client.with_remote(|remote| async move { repository.children_on(&remote, branch).await });
        Ok(children.await?.into_iter().find(|child| child.tree == patch.tree).map(|child| child.sha))
    }
}
