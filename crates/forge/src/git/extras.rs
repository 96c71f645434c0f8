//! What a job may ask for beyond its commit: history, tags, submodules and Git LFS files.

use super::{GitError, Remote, Repository, refs::TAGS};

/// The most sentences about what could not be had. One more counts the rest.
const MAX_SHORTFALLS: usize = 20;
/// How many commits deep the recent history is.
const RECENT_COMMITS: u32 = 500;
const MAX_DIFF_BYTES: u64 = 4 << 20;

/// What a job asks its checkout to hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extras {
    /// The whole history, with the tags in it.
    pub history: bool,
    /// Whether every tag is fetched.
    pub tags: bool,
    pub submodules: bool,
    pub lfs: bool,
}

impl Repository {
    /// Fetches what a job asks for, which later checkouts and resets then hold. It may be called again.
    /// Returns a sentence for each thing that could not be had.
    pub async fn fetch_extras(&self, remote: &Remote, extras: Extras) -> Result<Vec<String>, GitError> {
        let mut shortfalls = Vec::new();
        if extras.history {
            // A history that is already whole may still lack its tags.
            let flags: &[_] = if self.is_whole()? { &[] } else { &["--unshallow"] };
            let (refspecs, mut budget) = ([self.base_refspec()], self.budget());
            let fetched = self.fetch_more(remote, flags, &refspecs, &mut budget).await;
            shortfalls.extend(tolerate("The history", fetched)?);
        }
        if extras.tags {
            // Git fails a fetch that matches nothing, so the commit is named too.
            let refspecs = [self.base_refspec(), format!("+{TAGS}*:{TAGS}*")];
            let fetched = self.fetch_to_depth(remote, 1, &refspecs, &mut self.budget()).await;
            shortfalls.extend(tolerate("The tags", fetched)?);
        }
        if extras.submodules {
            shortfalls.extend(self.fetch_submodules(remote).await?);
        }
        if extras.lfs {
            shortfalls.extend(self.fetch_lfs_files(remote, "", &mut self.budget()).await?);
        }
        if shortfalls.len() > MAX_SHORTFALLS {
            let rest = shortfalls.split_off(MAX_SHORTFALLS).len();
            shortfalls.push(format!("Another {rest} could not be fetched."));
        }
        Ok(shortfalls)
    }

    /// Fetches the commit's recent history, for reading it. If that is too large, the history stays as it is.
    pub async fn fetch_recent_history(&self, remote: &Remote) -> Result<(), GitError> {
        let fetched =
            self.fetch_to_depth(remote, RECENT_COMMITS, &[self.base_refspec()], &mut self.budget()).await;
        tolerate("The history", fetched).map(drop)
    }

    /// The commits at which the history is cut off, as the lines of git's file `shallow`.
    pub fn shallow_file(&self) -> Result<String, GitError> {
        Ok(super::fetch::read_shallow(&self.dir)?.iter().map(|commit| format!("{commit}\n")).collect())
    }

    /// The diff from an earlier commit to this one, unless it is too large to read.
    pub async fn diff_since(&self, since: &str) -> Result<Option<String>, GitError> {
        match self
            .git("diff-tree")
            .args(["-r", "--patch", "-M", since, &self.base])
            .at_most(MAX_DIFF_BYTES)
            .run()
            .await
        {
            Err(GitError::TooLarge { .. }) => Ok(None),
            diff => Ok(Some(String::from_utf8_lossy(&diff?).into_owned())),
        }
    }

    /// The messages of the commits after `since`, newest first, or else that of the commit alone.
    pub async fn commit_messages(&self, since: Option<&str>) -> Result<String, GitError> {
        let (count, range) =
            since.map_or(("-1", self.base.to_string()), |since| ("-30", format!("{since}..{}", self.base)));
        self.git("log").args([count, "--format=%h %B", &range, "--"]).line().await
    }
}

/// Turns a failure that another try would not cure into a sentence.
fn tolerate(thing: &str, fetched: Result<(), GitError>) -> Result<Option<String>, GitError> {
    match fetched {
        Err(error @ (GitError::TooLarge { .. } | GitError::CommitGone(_))) => {
            Ok(Some(error.shortfall(thing)))
        }
        fetched => fetched.map(|()| None),
    }
}
