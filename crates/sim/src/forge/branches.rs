//! Moving branches: the rules that guard them, and what follows a move.

use anyhow::Result;

use super::{Kind, conventions::now, pull_record::PullRecord, state::RepoState};

pub const ABSENT: &str = "0000000000000000000000000000000000000000";

/// A ref update that took effect. As in git, a ref that is absent is forty zeros.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Push {
    pub reference: String,
    pub old: String,
    pub new: String,
}

pub enum Rejection {
    Protected,
    Unsigned,
    /// The branch is not at `old`, or git will not have its name.
    Failed,
}

impl RepoState {
    pub fn protects(&self, branch: &str) -> bool {
        self.records.lock().rules.protected.iter().any(|protected| protected == branch)
    }

    /// Whether this new pull request comes before the forge has learnt of its branch.
    pub fn misses_new_branch(&self) -> bool {
        let unseen = &mut self.records.lock().rules.unseen_branches;
        std::mem::replace(unseen, unseen.saturating_sub(1)) > 0
    }

    /// Lists the branches whose names begin with `start`, sorted by name.
    pub async fn branches_from(&self, start: &str) -> Result<Vec<String>> {
        let names = self.bare.line(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]).await?;
        Ok(names.lines().filter(|name| name.starts_with(start)).map(str::to_owned).collect())
    }

    /// Creates, moves or deletes a branch for a caller of the API, under the rules that a push meets.
    pub async fn push(&self, branch: &str, old: &str, new: &str) -> Result<(), Rejection> {
        if self.protects(branch) {
            return Err(Rejection::Protected);
        }
        if new != ABSENT && self.records.lock().rules.signed_commits {
            let added =
                self.bare.line(&["rev-list", new, "--not", "--all"]).await.map_err(|_| Rejection::Failed)?;
            if !added.lines().all(|sha| self.records.lock().signed.contains(sha)) {
                return Err(Rejection::Unsigned);
            }
        }
        let reference = format!("refs/heads/{branch}");
        self.bare.git(&["update-ref", &reference, new, old]).await.map_err(|_| Rejection::Failed)?;
        if old != new {
            self.record_push(Push { reference, old: old.to_owned(), new: new.to_owned() });
        }
        Ok(())
    }

    /// Moves a branch past the rules and the list of pushes, as a merge or the repository's owner does.
    pub async fn move_branch(&self, branch: &str, old: &str, new: &str) -> Result<()> {
        self.bare.git(&["update-ref", &format!("refs/heads/{branch}"), new, old]).await?;
        self.moved(branch, old, new);
        Ok(())
    }

    pub fn record_push(&self, push: Push) {
        if let Some(branch) = push.reference.strip_prefix("refs/heads/") {
            self.moved(branch, &push.old, &push.new);
        }
        self.records.lock().pushes.push(push);
    }

    /// Deleting a branch closes the pull requests from it, and on GitHub those into it.
    pub fn moved(&self, branch: &str, old: &str, new: &str) {
        let mut records = self.records.lock();
        records.pushed_at = Some(now());
        if new != ABSENT {
            records.branch_of.insert(new.to_owned(), branch.to_owned());
            // A pull request counts as merged once its base has been moved forward to its head.
            let is_taken_in = |it: &&mut PullRecord| {
                old != ABSENT && it.is_open() && it.pull.base == branch && it.head_sha(self) == new
            };
            for record in records.pulls.iter_mut().filter(is_taken_in) {
                record.close(self);
                (record.pull.state, record.merge_commit) = ("merged".to_owned(), Some(new.to_owned()));
            }
            return;
        }
        for record in records.pulls.iter_mut().filter(|record| record.is_open()) {
            if record.is_from(branch) {
                record.last_head = old.to_owned();
                record.close(self);
            } else if record.pull.base == branch && self.kind == Kind::GitHub {
                record.close(self);
            }
        }
    }
}
