//! Reading a commit's CI definitions, and the other files that a plan asks for.

use pitcrew_ci::{Files, Listing, Trigger, TriggerKind};
use pitcrew_forge::git::{Patch, Repository};

use crate::{FixEnv, FixError, JobLog, Origin};

/// Each round loads the files that those of the last round named, so this bounds how deep includes go.
const MAX_ROUNDS: usize = 200;

/// The files of one tree, loaded as they are asked for.
pub(crate) struct TreeFiles<'a> {
    repository: &'a Repository,
    patch: Option<Patch>,
    files: Files,
}

impl<'a> TreeFiles<'a> {
    pub async fn open(repository: &'a Repository, patch: Option<&Patch>) -> Result<Self, FixError> {
        let mut paths = repository.paths().await?;
        if let Some(patch) = patch {
            for change in repository.changes(patch).await? {
                let path = String::from_utf8_lossy(&change.path).into_owned();
                paths.retain(|known| *known != path);
                paths.extend(change.after.map(|_| path));
            }
        }
        Ok(Self { repository, patch: patch.cloned(), files: Files::new(paths) })
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.paths()
    }

    /// Calls `read` again and again, until it has found every file that it looks for.
    pub async fn with<T>(&mut self, mut read: impl FnMut(&Files) -> T) -> Result<T, FixError> {
        for _ in 0..MAX_ROUNDS {
            let (result, missed) = (read(&self.files), self.files.take_missed());
            if missed.is_empty() {
                return Ok(result);
            }
            let contents = self.repository.read_patched_files(self.patch.as_ref(), &missed).await?;
            missed.into_iter().zip(contents).for_each(|(path, content)| self.files.load(path, content));
        }
        Ok(read(&self.files))
    }
}

/// The CI definitions of the failing commit.
pub struct Definitions<'a> {
    origin: &'a Origin,
    pub(crate) files: TreeFiles<'a>,
    /// The listings made so far. The failed jobs of one commit mostly share their kind of event.
    listings: Vec<(TriggerKind, Listing)>,
}

impl<'a> Definitions<'a> {
    pub async fn open(env: &'a dyn FixEnv) -> Result<Self, FixError> {
        let origin = env.origin().await?;
        Ok(Self {
            origin,
            files: TreeFiles::open(env.repository().await?, None).await?,
            listings: Vec::new(),
        })
    }

    /// The definitions in `slot`, which are read when they are first asked for.
    pub(crate) async fn kept_in<'s>(
        slot: &'s mut Option<Self>,
        env: &'a dyn FixEnv,
    ) -> Result<&'s mut Self, FixError> {
        Ok(match slot {
            Some(definitions) => definitions,
            None => slot.insert(Self::open(env).await?),
        })
    }

    /// The jobs that the definitions hold, as an event of this kind would start them.
    pub async fn list(&mut self, kind: &TriggerKind) -> Result<Listing, FixError> {
        if let Some((_, listing)) = self.listings.iter().find(|(known, _)| known == kind) {
            return Ok(listing.clone());
        }
        let trigger = Trigger { kind: kind.clone(), ..self.origin.trigger.clone() };
        let mut all = Listing::default();
        for &dialect in &self.origin.dialects {
            let listing = self.files.with(|files| pitcrew_ci::list(dialect, files, &trigger)).await?;
            all.jobs.extend(listing.jobs);
            all.problems.extend(listing.problems);
            all.definition_files.extend(listing.definition_files);
        }
        self.listings.push((kind.clone(), all.clone()));
        Ok(all)
    }

    /// Whether this failed job would run for a push of `branch`, or for a pull request from it into `base`.
    pub async fn would_start(&mut self, log: &JobLog, branch: &str, base: &str) -> Result<bool, FixError> {
        let trigger =
            Trigger { branch: branch.into(), base_branch: Some(base.into()), ..self.origin.trigger.clone() };
        let (dialects, workflow) = (&self.origin.dialects, log.workflow.as_deref());
        self.files
            .with(|files| {
                dialects.iter().all(|it| pitcrew_ci::starts(*it, workflow, &log.name, files, &trigger))
            })
            .await
    }
}
