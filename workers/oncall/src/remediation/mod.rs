//! An approved procedure, carried out: each command at most once, and the first failure stops the rest.

mod command;
mod rules;
mod watch;

use std::{sync::Arc, time::Duration};

use pitcrew_agent::ToolResult;
use pitcrew_queue::{Halt, Job, Task};
use pitcrew_runtime::StepKey;
use pitcrew_store::RemediationId;
use serde::{Deserialize, Serialize};

pub use self::{
    rules::{RemediationContext, RemediationRules},
    watch::RemediationWatchJob,
};
use crate::{
    procedure::Step,
    queries::remediations::{self, Begun, Ran, Remediation, State},
};

/// How long after a command's timeout its result may still be on its way.
const RESULT_GRACE: Duration = Duration::from_secs(30);

pub fn steps_of(remediation: &Remediation) -> Result<Vec<Step>, String> {
    Vec::deserialize(&remediation.steps).map_err(|error| format!("its steps cannot be read: {error}"))
}

/// The job that carries out an approved procedure. `pitcrew.decide` writes this payload.
#[derive(Serialize, Deserialize)]
pub struct RemediationJob {
    remediation: RemediationId,
}

/// What a command's step stores.
#[derive(Serialize, Deserialize)]
struct CommandOutcome {
    /// The command's exit code, or `None` if the remediation had ended.
    exit: Option<i32>,
    result: ToolResult,
}

impl Task for RemediationJob {
    const KIND: &'static str = "remediation";
    type Context = RemediationContext;

    async fn run(self, job: Job, context: Arc<RemediationContext>) -> Result<(), Halt> {
        let id = self.remediation;
        let Some(remediation) = remediations::get(job.db(), id).await? else { return Ok(()) };
        let steps = steps_of(&remediation).map_err(Halt::Fail)?;
        for (number, step) in (1..).zip(&steps) {
            let work = async {
                let ran = self.once(&job, &context, number, step).await?;
                let exit = ran.as_ref().map(|ran| ran.exit);
                let text = ran.map_or("not run".into(), |it| {
                    format!("{}: exit {}\n{}", step.command, it.exit, it.output)
                });
                Ok::<_, Halt>(CommandOutcome { exit, result: ToolResult { text, is_error: exit != Some(0) } })
            };
            let failure = match job.step(StepKey::Command(number.cast_unsigned()), work).await?.exit {
                Some(0) => continue,
                None => return Ok(()),
                Some(command::NOT_STARTED) => "was not started".into(),
                Some(command::TIMED_OUT) => "was stopped at its time limit".into(),
                Some(exit) => format!("failed with exit {exit}"),
            };
            let reason = format!(
                "step {number} of {}, `{}`, {failure}; its output says more",
                steps.len(),
                step.command
            );
            return Ok(remediations::end(job.db(), job.lease, id, State::Failed, &reason).await?);
        }
        Ok(remediations::end(job.db(), job.lease, id, State::Executed, "every step ran and exited with 0")
            .await?)
    }
}

impl RemediationJob {
    /// The command's result, whether this lease or an earlier one ran it.
    async fn once(
        &self,
        job: &Job,
        context: &Arc<RemediationContext>,
        number: i32,
        step: &Step,
    ) -> Result<Option<Ran>, Halt> {
        let (id, lease) = (self.remediation, job.lease);
        match remediations::begin_command(job.db(), lease, id, number, context.rules.timeout + RESULT_GRACE)
            .await?
        {
            Begun::Go => {}
            Begun::Finished(ran) => return Ok(Some(ran)),
            Begun::Over => return Ok(None),
            Begun::Wait(left) => {
                // The result wakes the job, unless it comes just before the job is back in line.
                let reason =
                    format!("step {number} was begun before an interruption; waiting for its result");
                return Err(Halt::Snooze(left.min(Duration::from_secs(5)), reason));
            }
        }
        let allowed = context.rules.check(step.clone()).await;
        let allowed = job.check_lease().await.map_err(|halt| halt.to_string()).and(allowed);
        let (db, context) = (job.db().clone(), Arc::clone(context));
        // A task of its own: a worker that loses the database drops its jobs, and this must still be recorded.
        let task = tokio::spawn(async move {
            let ran = match allowed {
                Ok(arguments) => command::run(&context, &arguments).await,
                Err(refusal) => {
                    Ran { exit: command::NOT_STARTED, ms: 0, output: context.redactor.redact(refusal).into() }
                }
            };
            tracing::info!(remediation = id.0, step = number, exit = ran.exit, ms = ran.ms, "command ended");
            remediations::finish_command(&db, lease, id, number, &ran).await.map(|()| ran)
        });
        Ok(Some(task.await.map_err(|error| Halt::Retry(format!("step {number}: {error}")))??))
    }
}
