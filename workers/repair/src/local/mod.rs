//! The fix engine on a person's own folder, with no forge and no database: `pitcrew ci` and `pitcrew fix`.

mod env;
mod fix;

use std::path::{Path, PathBuf};

use pitcrew_ci::{Job, Listing, TriggerKind};
use pitcrew_fix::{Definitions, FixEngine, FixError, FixInput, FixServices, Reproduction};
use pitcrew_policy::Policy;
use pitcrew_runtime::{JobFolder, Models, WorkFolder};

use self::env::LocalEnv;
pub use self::fix::{FixOutcome, FixRequest, Fixed};

/// The folder, policy and models of a local command.
pub struct LocalSettings<'a> {
    pub dir: &'a Path,
    /// Pitcrew's own files, which no sandbox may see even if they lie in `dir`.
    pub private: &'a [PathBuf],
    pub policy: &'a Policy,
    pub models: Option<&'a Models>,
    pub instruction: Option<&'a str>,
    /// Hears each step's name as it begins, and each command's verdict.
    pub progress: &'a (dyn Fn(&str) + Sync),
}

/// A copy of a folder as it is now, uncommitted changes included.
pub struct LocalCheckout<'a> {
    env: LocalEnv<'a>,
    cache_owner: String,
    folder: JobFolder,
}

impl<'a> LocalCheckout<'a> {
    pub async fn open(
        settings: LocalSettings<'a>,
        redactor: pitcrew_logs::Redactor,
        work: &WorkFolder,
    ) -> Result<Self, FixError> {
        let (folder, cache_owner) = (work.scratch(), format!("local:{}", settings.dir.display()));
        Ok(Self { env: LocalEnv::open(settings, redactor, folder.join("git")?).await?, cache_owner, folder })
    }

    /// Every job of its CI definitions.
    pub async fn jobs(&self) -> Result<Listing, FixError> {
        Definitions::open(&self.env).await?.list(&TriggerKind::Any).await
    }

    /// Runs one job once.
    pub async fn replay(&self, services: &FixServices, job: &Job) -> Result<Reproduction, FixError> {
        Box::pin(self.engine(services).replay(job)).await
    }

    fn engine<'e>(&'e self, services: &'e FixServices) -> FixEngine<'e> {
        FixEngine::new(FixInput {
            services,
            policy: self.env.settings.policy,
            env: &self.env,
            folder: self.folder.path(),
            cache_owner: &self.cache_owner,
            may_fill_cache: true,
        })
    }
}
