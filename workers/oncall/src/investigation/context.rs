//! What a turn works with: the settings, the services, and the ways in which it can stop.

use std::{sync::Arc, time::Duration};

use pitcrew_fix::FixServices;
use pitcrew_forge::Forge;
use pitcrew_integrations::{Alertmanager, Loki, Mcp, Prometheus};
use pitcrew_queue::{Halt, Job};
use pitcrew_runtime::{
    Allowance, Cap, InvestigationBudget, JobFolder, LabelRoutes, Models, NoReply, WorkFolder,
};
use pitcrew_sandbox::{Access, SandboxError};

use crate::{
    RemediationRules,
    queries::runs::{
        Cause,
        turn::{self, Assignment},
    },
};

/// The operator's settings for runs.
#[derive(Clone, Debug)]
pub struct InvestigationRules {
    pub budget: InvestigationBudget,
    /// Model turns for one message.
    pub turns: u32,
    /// The longest time for the work on one message, unless its caller asks for another.
    pub timeout: Duration,
    pub longest_timeout: Duration,
    pub command_timeout: Duration,
    pub resumes: bool,
    /// The labels that a `VERDICT:` line may have.
    pub verdicts: Vec<String>,
    /// Memory lines need no person's word.
    pub accepts_memory: bool,
}

/// What a worker needs in order to take runs.
pub struct InvestigationContext {
    pub rules: InvestigationRules,
    pub remediations: RemediationRules,
    pub models: Option<Models>,
    pub services: FixServices,
    pub folder: Arc<WorkFolder>,
    pub access: Arc<Access>,
    pub prometheus: Option<Prometheus>,
    pub loki: Option<Loki>,
    pub alertmanager: Option<Alertmanager>,
    pub forges: Vec<Arc<dyn Forge>>,
    /// The repositories that runs may read.
    pub repos: LabelRoutes,
    pub mcp: Mcp,
}

/// What stays the same through one turn.
#[derive(Clone, Copy)]
pub(super) struct TurnContext<'a> {
    pub(super) job: &'a Job,
    pub(super) context: &'a InvestigationContext,
    pub(super) turn: &'a Assignment,
    pub(super) folder: &'a JobFolder,
}

/// How a turn leaves its straight path.
pub(super) enum TurnStop {
    Failed(String),
    OverBudget(String),
    /// This attempt is over, and the queue decides the rest.
    Halt(Halt),
}

impl From<Halt> for TurnStop {
    /// Someone waits for an answer, so what would leave a repair dead fails the turn.
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Fail(cause) => Self::Failed(cause),
            halt => Self::Halt(halt),
        }
    }
}

impl From<sqlx::Error> for TurnStop {
    fn from(error: sqlx::Error) -> Self {
        Halt::from(error).into()
    }
}

impl From<SandboxError> for TurnStop {
    fn from(error: SandboxError) -> Self {
        match error {
            SandboxError::Unfit(cause) => Self::Failed(cause),
            _ => Self::Halt(Halt::Retry(error.to_string())),
        }
    }
}

impl From<NoReply> for TurnStop {
    fn from(no_reply: NoReply) -> Self {
        match no_reply {
            NoReply::Halt(halt) => halt.into(),
            NoReply::Hopeless(reason) => Self::Failed(reason),
            NoReply::OverBudget(spent) => Self::OverBudget(spent.reason),
        }
    }
}

impl TurnContext<'_> {
    /// The longest time for the work on this turn.
    pub(super) fn time_limit(self) -> Duration {
        let rules = &self.context.rules;
        let asked = self.turn.timeout_seconds.map(|seconds| Duration::from_secs(seconds.into()));
        asked.unwrap_or(rules.timeout).min(rules.longest_timeout)
    }

    /// The limits on this turn's spending. Only its own cap holds a turn that a person has retried.
    pub(super) fn allowance(self) -> Allowance {
        let budget = &self.context.rules.budget;
        match self.turn.cause {
            Cause::Retry => Allowance { cap: budget.cap_usd.map(Cap::Retry), ..Allowance::default() },
            cause => budget.allowance(self.turn.origin.is_agent() || cause == Cause::Continue),
        }
    }

    /// Fails with the alarm of a budget that is spent.
    pub(super) async fn check_budget(self) -> Result<(), TurnStop> {
        let Some(spent) = self.context.rules.budget.spent(self.job.db(), false).await? else {
            return Ok(());
        };
        spent.raise_alarm(self.job).await?;
        Err(TurnStop::OverBudget(spent.reason))
    }

    pub(super) async fn note_gap(self, kind: &str, name: &str, answers: &str) -> Result<(), TurnStop> {
        let [name, answers] = [name, answers].map(|text| self.context.services.redactor.redact(text));
        Ok(turn::note_gap(self.job.db(), self.job.lease, [kind, &name, &answers]).await?)
    }
}
