//! What the search for a fix needs from beyond the sandbox.

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use pitcrew_agent::{CallReport, Message, NumberedCall, Prompt, Reply};
use pitcrew_ci::{Dialect, Trigger};
use pitcrew_forge::git::{Extras, Repository};
use pitcrew_logs::{Redacted, Search};
use pitcrew_sandbox::Refusal;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Check, Evidence, FixError};

/// A repository's file for coding agents is the first of these that it has.
pub const GUIDES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];

/// The work of one step, whose result can be stored.
pub type StepWork<'a> = BoxFuture<'a, Result<Value, FixError>>;

/// The work of one tool call, which also says how the call went.
pub type CallWork<'a> = BoxFuture<'a, Result<(Value, CallReport), FixError>>;

/// The steps of the search for a fix, apart from the model's turns and tool calls. Their names are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
pub enum FixStep {
    #[strum(serialize = "reproduce")]
    Reproduce,
    #[strum(serialize = "reproduce again")]
    ReproduceAgain,
    #[strum(serialize = "tool fixers")]
    ToolFixers,
    #[strum(serialize = "fix commands")]
    FixCommands,
    /// What a model is first told. An investigation has this step too.
    #[strum(serialize = "brief")]
    Brief,
    /// The verification of the patch that a model had made when it was stopped.
    #[strum(serialize = "last check")]
    LastCheck,
}

/// Where the commit came from.
#[derive(Clone, Default)]
pub struct Origin {
    /// The kinds of CI definition that count here.
    pub dialects: Vec<Dialect>,
    pub trigger: Trigger,
}

/// What the model is told beside the failure itself.
#[derive(Default)]
pub struct Background {
    /// What failed where, in a sentence or two.
    pub headline: String,
    /// The report on an incident, and the change that it proposes.
    pub incident: String,
    pub diff: Option<String>,
    /// The pull request's title and description.
    pub pull_request: String,
    /// The messages of its commits.
    pub commits: String,
    /// The packages that a dependency bot has moved, a line for each.
    pub updates: String,
    /// A sentence on what fails on the base branch.
    pub on_base: String,
    pub earlier_attempts: Vec<String>,
    /// The content of each of [`GUIDES`].
    pub guides: Vec<Option<Vec<u8>>>,
    /// What a person with write access has asked for.
    pub instruction: Option<String>,
}

/// The repository, the model and the record of one piece of work.
/// The defaults are those of a place with no CI, no fleet and no record.
#[async_trait]
pub trait FixEnv: Send + Sync {
    async fn repository(&self) -> Result<&Repository, FixError>;

    /// When this returns, the repository also holds the branches that a job may compare with.
    async fn origin(&self) -> Result<&Origin, FixError>;

    /// Fetches what a job asks of its checkout, and returns a sentence for each thing that could not be had.
    async fn fetch_extras(&self, _extras: Extras) -> Result<Vec<String>, FixError> {
        Ok(Vec::new())
    }

    /// Fetches enough of the history for `git log` and `git blame`.
    async fn fetch_recent_history(&self) -> Result<(), FixError> {
        Ok(())
    }

    async fn background(&self) -> Result<Background, FixError>;

    async fn ask(&self, turn: u32, prompt: &Prompt, messages: &[Message]) -> Result<Reply, FixError>;

    /// Does the work, unless an earlier attempt has stored this step's result.
    async fn step(&self, _step: FixStep, work: StepWork<'_>) -> Result<Value, FixError> {
        work.await
    }

    /// The result of a step, if an earlier attempt has stored it.
    async fn stored(&self, _step: FixStep) -> Result<Option<Value>, FixError> {
        Ok(None)
    }

    /// Carries out a tool call as a step, and puts it on record.
    async fn tool_step(&self, _call: NumberedCall<'_>, work: CallWork<'_>) -> Result<Value, FixError> {
        Ok(work.await?.0)
    }

    /// Hears of each check when it has run.
    async fn report(&self, _check: &Check) {}

    /// Hears of each command that was run to change the tree.
    async fn report_cure(&self, cure: &Check) {
        self.report(cure).await;
    }

    /// Returns when the pipeline has failed again. The inner error says why it is not rerun.
    async fn rerun(&self, _evidence: &Evidence) -> Result<Result<(), String>, FixError> {
        Ok(Err("there is no pipeline here".into()))
    }

    /// Puts the work off until a passing fault is over. It returns if the work is to go on in spite of the fault.
    async fn wait_out(&self, _fault: String) -> Result<(), FixError> {
        Ok(())
    }

    /// Searches a job's whole log. `None` if the log is gone.
    async fn search_log(&self, _job: i64, _search: Search) -> Result<Option<Redacted>, FixError> {
        Ok(None)
    }

    /// What other jobs on this repository are doing, for the model.
    async fn other_jobs(&self) -> Result<String, FixError> {
        Ok("There are no other jobs here.".into())
    }

    async fn note_refusals(&self, _refusals: &[Refusal]) -> Result<(), FixError> {
        Ok(())
    }
}

/// [`FixEnv::step`] for a result of any type that can be stored.
pub(crate) async fn step<T: Serialize + DeserializeOwned>(
    env: &dyn FixEnv,
    step: FixStep,
    work: impl Future<Output = Result<T, FixError>> + Send,
) -> Result<T, FixError> {
    let stored = env.step(step, Box::pin(async { Ok(serde_json::to_value(work.await?)?) })).await?;
    Ok(serde_json::from_value(stored)?)
}
