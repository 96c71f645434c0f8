//! A copy of a person's folder, and the replay of its CI jobs.

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use pitcrew_ci::{Job, Listing, TriggerKind};
use pitcrew_fix::{Definitions, FixEngine, FixError, FixInput, FixServices, JobRun, Reproduction};
use pitcrew_runtime::{JobFolder, WorkFolder};

use super::{env::LocalEnv, settings::LocalSettings};

const DRIFT_TIME: TimeDelta = TimeDelta::days(7);
const MANIFESTS: [&str; 4] = ["pyproject.toml", "setup.py", "requirements.txt", "package.json"];
const LOCK_FILES: [&str; 6] =
    ["uv.lock", "poetry.lock", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"];

/// A copy of a folder as it is now, uncommitted changes included.
pub struct LocalCheckout<'a> {
    pub(super) env: LocalEnv<'a>,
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

    /// Runs one job. An old commit with no lock file may fail only because its dependencies have moved on,
    /// so after a failure it gets another run with the releases of its own day.
    pub async fn replay(&self, services: &FixServices, job: &Job) -> Result<Reproduction, FixError> {
        let today = Box::pin(self.engine(services).replay(job)).await?;
        if !matches!(today.job_run(), JobRun::Failed(_)) {
            return Ok(today);
        }
        let Some(time) = self.time_of_drifting_commit().await? else { return Ok(today) };
        let day = time.date_naive();
        (self.env.settings.progress)(&format!("again, with the packages of {day}"));
        let time = time.to_rfc3339_opts(SecondsFormat::Secs, true);
        let mut then = Box::pin(self.engine(services).replay_as_of(job, &time)).await?;
        let note = match then.job_run() {
            JobRun::Passed => {
                format!("It passed with the packages of the commit's day, {day}, and fails with today's.")
            }
            JobRun::Failed(_) => {
                format!("It fails with the packages of the commit's day, {day}, and with today's.")
            }
            JobRun::CannotRun(_) => {
                format!("That is with the packages of the commit's day, {day}. With today's, the job fails.")
            }
            _ => return Ok(today),
        };
        then.substitutions.push(note);
        Ok(then)
    }

    /// When the commit was made, if that is long ago and nothing pins its Python or JavaScript dependencies.
    /// Uncommitted changes make a commit of today.
    async fn time_of_drifting_commit(&self) -> Result<Option<DateTime<Utc>>, FixError> {
        let (repository, now) = (&self.env.repository, Utc::now());
        let (paths, time) =
            (repository.paths().await?, DateTime::from_timestamp(repository.commit_time().await?, 0));
        let has_any = |names: &[&str]| names.iter().any(|name| paths.iter().any(|path| path == name));
        Ok(time.filter(|time| now - *time > DRIFT_TIME && has_any(&MANIFESTS) && !has_any(&LOCK_FILES)))
    }

    pub(super) fn engine<'e>(&'e self, services: &'e FixServices) -> FixEngine<'e> {
        FixEngine::new(FixInput {
            services,
            policy: self.env.settings.policy,
            env: &self.env,
            folder: self.folder.path(),
            cache_owner: &self.cache_owner,
            provenance: pitcrew_fix::Provenance::Own,
        })
    }
}
