//! Transfers between the host and the forge: staging a commit, looking at branches, and moving them under a lease.

use std::path::{Path, PathBuf};

use super::{GitError, Remote, Repository, command::Git, fetch::ByteBudget, repository::init};
use crate::CommitSha;

/// What came of a push.
#[derive(Debug, PartialEq, Eq)]
pub enum Pushed {
    /// The branch is at the commit, by this push or an earlier one.
    Done,
    /// The branch was not as expected, and was left alone.
    Taken,
}

/// A commit whose parent is the base commit.
pub struct Descendant {
    pub sha: CommitSha,
    pub tree: String,
}

impl Remote {
    /// Returns each branch's head. Unlike the API, this counts against no rate limit.
    pub async fn heads<const N: usize>(
        &self,
        branches: [&str; N],
    ) -> Result<[Option<CommitSha>; N], GitError> {
        let mut heads = self.heads_of(&branches).await?.into_iter();
        Ok(branches.map(|_| heads.next().flatten()))
    }

    pub(super) async fn heads_of(&self, branches: &[&str]) -> Result<Vec<Option<CommitSha>>, GitError> {
        let names: Vec<_> = branches.iter().map(|branch| format!("refs/heads/{branch}")).collect();
        let list = self.list("--heads").args(&names).line().await?;
        let head = |name: &String| {
            let (sha, _) =
                list.lines().filter_map(|line| line.split_once('\t')).find(|(_, it)| it == name)?;
            sha.to_owned().try_into().ok()
        };
        Ok(names.iter().map(head).collect())
    }

    /// Returns the commit of a ref that is no branch.
    pub async fn tip(&self, reference: &str) -> Result<Option<CommitSha>, GitError> {
        let list = self.list("--refs").args([reference]).line().await?;
        Ok(list.lines().find_map(|line| line.strip_suffix(reference)?.trim_end().to_owned().try_into().ok()))
    }

    /// Returns a branch that keeps git from creating this one. It cannot keep one branch below another.
    pub async fn branch_in_the_way_of(&self, branch: &str) -> Result<Option<String>, GitError> {
        let (folders, below) =
            (branch.match_indices('/').map(|(end, _)| &branch[..end]), format!("{branch}/"));
        let patterns =
            folders.clone().map(|it| format!("refs/heads/{it}")).chain([format!("refs/heads/{below}*")]);
        let list = self.list("--heads").args(patterns).line().await?;
        let mut names = list.lines().filter_map(|line| Some(line.split_once("\trefs/heads/")?.1));
        Ok(names
            .find(|name| name.starts_with(&below) || folders.clone().any(|it| it == *name))
            .map(Into::into))
    }

    /// The name of the default branch. An empty repository has none.
    pub async fn default_branch(&self) -> Result<Option<String>, GitError> {
        let list = self.list("--symref").args(["HEAD"]).line().await?;
        let branch =
            list.lines().find_map(|line| line.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD"));
        Ok(branch.map(str::to_owned))
    }

    fn list(&self, flag: &str) -> Git<'static> {
        Git::new(Path::new("/dev/null"), "ls-remote").remote(self).args([flag, "--", &self.url])
    }

    /// Deletes a branch if it is still at `expected`. `scratch` is a folder that does not exist yet.
    pub async fn delete(
        &self,
        scratch: &Path,
        branch: &str,
        expected: &CommitSha,
    ) -> Result<Pushed, GitError> {
        init(scratch, expected).await?;
        self.push(scratch, "", branch, expected).await
    }

    async fn push(&self, dir: &Path, commit: &str, branch: &str, expected: &str) -> Result<Pushed, GitError> {
        let push = Git::new(dir, "push").remote(self).args(["--porcelain", "--no-verify"]);
        let push =
            push.args([&format!("--force-with-lease=refs/heads/{branch}:{expected}"), "--", &self.url]);
        match push.args([format!("{commit}:refs/heads/{branch}")]).run().await {
            Ok(_) => Ok(Pushed::Done),
            Err(GitError::Failed(_, said)) if said.contains("(stale info)") => Ok(Pushed::Taken),
            Err(GitError::Failed(_, said)) if said.contains("[remote rejected]") && !lost_a_race(&said) => {
                Err(GitError::Rejected(said))
            }
            Err(error) => Err(error),
        }
    }
}

impl Repository {
    /// Fetches `base` into a new directory: alone, or with its history and the tags in that.
    pub async fn stage(
        dir: PathBuf,
        remote: &Remote,
        base: CommitSha,
        with_history: bool,
        max_bytes: u64,
    ) -> Result<Self, GitError> {
        init(&dir, &base).await?;
        let repository = Self::new(dir, base, max_bytes);
        let flags: &[_] = if with_history { &[] } else { &["--depth=1", "--no-tags"] };
        repository
            .fetch(remote, flags, &[repository.base_refspec()], &mut ByteBudget::new(max_bytes))
            .await?;
        Ok(repository)
    }

    /// Moves `branch` to `commit`, a child of the base commit. The lease lets it only create the branch,
    /// or with `exists` only move it forward from the base commit.
    pub async fn push(
        &self,
        remote: &Remote,
        commit: &CommitSha,
        branch: &str,
        exists: bool,
    ) -> Result<Pushed, GitError> {
        remote.push(&self.dir, commit, branch, if exists { &self.base } else { "" }).await
    }

    /// The children of the base commit that `branch` holds. With none, it has not grown from that commit.
    pub async fn children_on(&self, remote: &Remote, branch: &str) -> Result<Vec<Descendant>, GitError> {
        let refspec = format!("+refs/heads/{branch}:refs/other");
        match self.fetch_more(remote, &["--no-tags"], &[refspec], &mut self.budget()).await {
            // A branch that has not grown from the base commit brings all of its history.
            Err(GitError::CommitGone(_) | GitError::TooLarge { .. }) => return Ok(Vec::new()),
            fetched => fetched?,
        }
        let log = self.git("log").args(["--format=%H %T %P", "refs/base..refs/other"]).line().await?;
        let child = |line: &str| {
            let mut words = line.split(' ');
            let (sha, tree) = (words.next()?.to_owned().try_into().ok()?, words.next()?.to_owned());
            words.any(|parent| parent == &*self.base).then_some(Descendant { sha, tree })
        };
        Ok(log.lines().filter_map(child).collect())
    }

    /// The default branch's files of these names, `None` for each that it lacks or if it is too large to fetch.
    pub async fn default_branch_files(
        &self,
        remote: &Remote,
        paths: &[&str],
    ) -> Result<Vec<Option<Vec<u8>>>, GitError> {
        match self.fetch_default_branch(remote).await? {
            Some(commit) => self.read_files_of(commit, paths).await,
            None => Ok(vec![None; paths.len()]),
        }
    }

    /// Fetches the default branch's head and returns its name here, unless it is gone or too large.
    pub(super) async fn fetch_default_branch(
        &self,
        remote: &Remote,
    ) -> Result<Option<&'static str>, GitError> {
        match self.fetch_to_depth(remote, 1, &["+HEAD:refs/default".to_owned()], &mut self.budget()).await {
            Err(GitError::CommitGone(_) | GitError::TooLarge { .. }) => Ok(None),
            fetched => fetched.map(|()| Some("refs/default")),
        }
    }
}

/// Whether a push failed because another one moved the branch, or for a passing fault of the forge.
fn lost_a_race(said: &str) -> bool {
    let phrases = [
        "already exists",
        "failed to update ref",
        "cannot lock ref",
        "Internal Server Error",
        "unpacker error",
    ];
    phrases.iter().any(|phrase| said.contains(phrase)) && !said.contains("exists; cannot create")
}
