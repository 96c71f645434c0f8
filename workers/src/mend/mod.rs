//! From a failing commit to a verified patch. It knows no forge and no database, so the fleet and
//! `pitcrew fix` do the same.

mod brief;
mod checks;
mod clean_room;
mod evidence;
mod files;
mod fix_commands;
mod model;
mod reproduce;
mod tools;
mod workshop;

use std::time::Duration;

use async_trait::async_trait;
use pitcrew_agent::{Message, Prompt, Reply};
use pitcrew_forge::{git::Repository, policy::Policy};
use pitcrew_logs::{Redacted, Redactor, Search};
use pitcrew_queue::Job;
use pitcrew_sandbox::{Refusal, Sandbox};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use self::workshop::Workshop;
pub(crate) use self::{
    brief::{Background, GUIDES},
    checks::{Check, Checks},
    clean_room::{ChangedFile, Verified},
    evidence::{Evidence, FailedPipeline, JobLog},
    model::{Answer, Spend},
    reproduce::Reproduction,
    tools::{Account, Bash},
};
use crate::{folders::JobFolder, narration, stop::Stop};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub log_bytes: u64,
    /// Of one command's output, and of the failed jobs' logs together, as the model sees them.
    pub shown_bytes: usize,
    pub patch_bytes: u64,
    /// Time at work. Time in the queue or snoozing does not count.
    pub time: Duration,
    pub turns: u32,
}

#[derive(Clone)]
pub struct Toolkit {
    pub sandbox: Sandbox,
    pub redactor: Redactor,
    pub limits: Limits,
}

/// The ways to a fix, cheapest first.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Rung {
    KnownPatch,
    FixCommands,
    Model,
}

impl Rung {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::KnownPatch => "known_patch",
            Self::FixCommands => "fix_commands",
            Self::Model => "model",
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Fix {
    pub verified: Verified,
    pub account: Account,
    pub rung: Rung,
}

/// What lies beyond the sandbox.
/// The defaults are those of a place with no CI and no fleet.
#[async_trait]
pub(crate) trait Outside: Send + Sync {
    async fn repository(&self) -> Result<&Repository, Stop>;

    async fn background(&self) -> Result<Background, Stop>;

    async fn ask(&self, turn: u32, prompt: &Prompt, messages: &[Message]) -> Result<Reply, Stop>;

    /// Returns when the pipeline has failed again, or with false if it cannot be rerun.
    async fn rerun(&self, _evidence: &Evidence) -> Result<bool, Stop> {
        Ok(false)
    }

    /// `None` if the log is gone.
    async fn search_log(&self, _job: i64, _search: Search) -> Result<Option<Redacted>, Stop> {
        Ok(None)
    }

    /// What other jobs on this repository are doing, for the model.
    async fn other_jobs(&self) -> Result<String, Stop> {
        Ok("There are no other jobs here.".into())
    }

    async fn note_refusals(&self, refusals: &[Refusal]) -> Result<(), Stop>;
}

#[derive(Clone, Copy)]
pub(crate) enum Journal<'a> {
    /// Steps are stored, and replayed on a resume.
    Job(&'a Job),
    /// Each step is only announced.
    Spoken(&'a (dyn Fn(&str) + Sync)),
}

impl Journal<'_> {
    async fn step<T: Serialize + DeserializeOwned>(
        self,
        name: &str,
        work: impl Future<Output = Result<T, Stop>>,
    ) -> Result<T, Stop> {
        match self {
            Self::Job(job) => job.step(name, Box::pin(work)).await,
            Self::Spoken(announce) => {
                announce(name);
                Box::pin(work).await
            }
        }
    }

    async fn begin_call(self, step: &str, about: &str) -> Result<(), Stop> {
        let Self::Job(job) = self else { return Ok(()) };
        Ok(pitcrew_store::audit::begin_call(job.db(), job.lease, step, about).await?)
    }

    /// Shows a person who watches each verdict, and so much of the first failure's output.
    pub fn show(self, checks: &[Check], output_bytes: usize) {
        let Self::Spoken(say) = self else { return };
        checks.iter().for_each(|check| say(&format!("  {}: {}", check.command, check.verdict())));
        if let Some(failed) = checks.iter().find(|check| check.failed()) {
            failed.output.cut(output_bytes, 0).lines().for_each(|line| say(&format!("  | {line}")));
        }
    }

    /// Puts a command that has run in the job's log.
    async fn log(self, check: &Check) {
        if let Self::Job(job) = self {
            job.tell(narration::command(&check.command, &check.verdict(), &check.output)).await;
        }
    }
}

/// What stays the same through one piece of work.
#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub kit: &'a Toolkit,
    pub policy: &'a Policy,
    pub folder: &'a JobFolder,
    pub journal: Journal<'a>,
    pub outside: &'a dyn Outside,
    /// Whose download cache it uses.
    pub owner: &'a str,
    /// The commit holds no patch of a model's, so its setup may fill that cache.
    pub is_unpatched: bool,
    pub branch: &'a str,
}

pub(crate) struct Mender<'a> {
    case: Case<'a>,
    /// Set up, and at the failing commit or the model's patch. A resume makes it again when it is needed.
    workshop: Option<Workshop<'a>>,
    /// That workshop as setup left it. Nothing ever runs in it: clean rooms are copies.
    snapshot: Option<Workshop<'a>>,
    clean_rooms: usize,
}

impl<'a> Mender<'a> {
    pub fn new(case: Case<'a>) -> Self {
        Self { case, workshop: None, snapshot: None, clean_rooms: 0 }
    }
}
