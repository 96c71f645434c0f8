//! What the commands that work on a local folder share: its policy, and a copy of it for the sandbox.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use pitcrew_ci::{Job, Listing};
use pitcrew_fix::{FixServices, choose_legs};
use pitcrew_policy::Policy;
use pitcrew_repair::local::{LocalCheckout, LocalSettings};
use pitcrew_runtime::{Models, WorkFolder};

use super::policy::read_policy;
use crate::{
    config::{Env, WorkConfig, job_secrets, max_policy_bytes, policy_files},
    worker_builder,
};

pub struct LocalProject<'a> {
    env: &'a Env,
    pub dir: PathBuf,
    pub policy: Policy,
    pub has_policy_file: bool,
    pub config: WorkConfig,
    private: Vec<PathBuf>,
    job_secrets: BTreeMap<String, String>,
    work: WorkFolder,
}

/// Which policy a command works under.
pub enum PolicySource<'a> {
    /// The project's own file, or the defaults if it has none.
    Project,
    File(&'a Path),
    Defaults,
}

impl<'a> LocalProject<'a> {
    pub fn find(env: &'a Env, given: &Path, source: PolicySource<'_>) -> Result<Self> {
        let dir = given.canonicalize().ok().filter(|dir| dir.is_dir());
        let dir =
            dir.with_context(|| format!("{} is not a folder. Name the project's root", given.display()))?;
        let (config, files, max_bytes) = (WorkConfig::read(env), policy_files(env), max_policy_bytes(env));
        let job_secrets = job_secrets(env);
        env.check()?;
        let file = match source {
            PolicySource::Project => {
                files.paths().iter().map(|name| dir.join(name)).find(|file| file.exists())
            }
            PolicySource::File(file) => Some(file.to_owned()),
            PolicySource::Defaults => None,
        };
        let has_policy_file = file.is_some();
        let mut policy = match file {
            Some(file) => read_policy(&files, &file, max_bytes)??,
            None => files.default_policy().cloned().unwrap_or_else(Policy::replay_everything),
        };
        files.protect(&mut policy);

        let (work, redactor) = (worker_builder::work_folder(&config)?, env.redactor());
        let has_secret = |file: &PathBuf| fs::read(file).is_ok_and(|bytes| *redactor.mask(&bytes) != bytes);
        let env_files = env.files().iter().map(PathBuf::from).filter(has_secret);
        let private = env_files.chain(env.secret_files()).chain([config.data_dir.clone()]);
        let private = private.filter_map(|path| path.canonicalize().ok()).collect();
        Ok(Self { env, dir, policy, has_policy_file, config, private, job_secrets, work })
    }

    /// Sets the policy's own checks aside, with the setup and the services that were written for them.
    pub fn prefer_replay(&mut self) {
        if !std::mem::take(&mut self.policy.verification_commands).is_empty() {
            self.policy.setup_commands.clear();
            self.policy.service_commands.clear();
        }
    }

    pub async fn services(&self) -> Result<FixServices> {
        worker_builder::fix_services(self.env, &self.config, &self.work).await
    }

    pub async fn check_out<'c>(
        &'c self,
        models: Option<&'c Models>,
        instruction: Option<&'c str>,
        progress: &'c (dyn Fn(&str) + Sync),
    ) -> Result<LocalCheckout<'c>> {
        let Self { dir, private, policy, job_secrets, .. } = self;
        let settings = LocalSettings { dir, private, policy, job_secrets, models, instruction, progress };
        Ok(LocalCheckout::open(settings, self.env.redactor(), &self.work).await?)
    }

    /// The folder's jobs, read with no sandbox.
    pub async fn jobs(&self) -> Result<Listing> {
        Ok(self.check_out(None, None, &|_| ()).await?.jobs().await?)
    }
}

/// One leg of the job that is named, or of each job that a push or a pull request starts.
pub async fn pick_jobs(listing: &Listing, wanted: Option<&str>, services: &FixServices) -> Result<Vec<Job>> {
    let jobs = choose_legs(listing, wanted, services.toolchains.as_ref()).await;
    let unread: String = listing.problems.iter().map(|problem| format!("\n{problem}")).collect();
    match wanted {
        Some(name) if jobs.is_empty() => {
            bail!(
                "there is no job {name:?} in the definitions that can be read. `pitcrew ci list` shows the jobs{unread}"
            )
        }
        None if jobs.is_empty() && listing.problems.is_empty() => bail!("{NO_JOBS}"),
        _ => Ok(jobs),
    }
}

/// Names the other legs of the `picked` jobs, which a replay says nothing about.
pub fn legs_left_out(listing: &Listing, picked: &[Job]) -> Option<String> {
    let is_other_leg = |leg: &&Job| {
        picked.iter().any(|job| (&job.workflow, &job.id) == (&leg.workflow, &leg.id) && job.name != leg.name)
    };
    let mut names = listing.jobs.iter().filter(is_other_leg).map(|leg| format!("{:?}", leg.name));
    let shown: Vec<_> = names.by_ref().take(MAX_NAMED_LEGS).collect();
    let more = match names.count() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    (!shown.is_empty())
        .then(|| format!("These legs were not replayed: {}{more}. Name one with --job.", shown.join(", ")))
}

const MAX_NAMED_LEGS: usize = 8;

pub const NO_JOBS: &str = "no job in .github/workflows or .gitlab-ci.yml is started by a push or a pull request. \
                           Name the project's root, or give its policy verificationCommands";
