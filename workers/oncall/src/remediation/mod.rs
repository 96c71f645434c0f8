//! An approved procedure, carried out: each command at most once, and the first failure stops the rest.

mod commands;
mod rules;
mod supervisor;
mod watch;

use std::{sync::Arc, time::Duration};

use chrono::TimeDelta;
use pitcrew_agent::ToolResult;
use pitcrew_queue::{Halt, Job, Task, retry_on_outage};
use pitcrew_runtime::StepKey;
use pitcrew_store::RemediationId;
use serde::{Deserialize, Serialize};

use self::{
    commands::Found,
    supervisor::{NOT_STARTED, TIMED_OUT},
};
pub use self::{
    rules::{RemediationContext, RemediationRules},
    supervisor::{SUPERVISOR_ARGUMENT, supervise},
    watch::RemediationWatchJob,
};
use crate::{
    procedure::Step,
    queries::{
        records::{self, Which},
        remediations::{self, Remediation, State},
    },
    rules::commands::{Begun, CommandId, Ran},
};

/// How long after a command's timeout its result may still be on its way.
const RESULT_GRACE: Duration = Duration::from_secs(30);
/// The longest wait between two looks for a result from another host. The result itself wakes the job.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

pub fn steps_of(remediation: &Remediation) -> Result<Vec<Step>, String> {
    Vec::deserialize(&remediation.steps).map_err(|error| format!("its steps cannot be read: {error}"))
}

/// The job that carries out an approved procedure. `pitcrew.save_remediation` writes this payload.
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
                Some(NOT_STARTED) => "was not started".into(),
                Some(TIMED_OUT) => "was stopped at its time limit".into(),
                Some(exit) => format!("failed with exit {exit}"),
            };
            let reason = format!(
                "step {number} of {}, `{}`, {failure}; its output says more",
                steps.len(),
                step.command
            );
            return self.end(&job, State::Failed, &reason).await;
        }
        self.end(&job, State::Executed, "every step ran and exited with 0").await
    }
}

impl RemediationJob {
    async fn end(&self, job: &Job, state: State, reason: &str) -> Result<(), Halt> {
        let id = self.remediation;
        records::change_for(job, Which::OfRemediation(id), |run| run.end_remediation(id, state, reason))
            .await?;
        Ok(())
    }

    /// Returns the command's result, whether this lease or an earlier one ran it, or `None` if the remediation is over.
    async fn once(
        &self,
        job: &Job,
        context: &RemediationContext,
        number: i32,
        step: &Step,
    ) -> Result<Option<Ran>, Halt> {
        let own = CommandId { remediation: self.remediation, number, lease: job.lease.token };
        let patience = TimeDelta::from_std(context.rules.timeout + RESULT_GRACE).unwrap_or(TimeDelta::MAX);
        retry_on_outage(|| remediations::notice_restore(job.db())).await?;
        let begun = records::change_for(job, Which::OfRemediation(own.remediation), |run| {
            run.begin_command(own, patience)
        });
        let (id, left) = match begun.await?.map_or(Begun::Over, |(begun, _)| begun) {
            Begun::Over => return Ok(None),
            Begun::Finished => return self.recorded(job, number).await,
            Begun::Earlier { lease, left } => (CommandId { lease, ..own }, left.to_std().ok()),
            Begun::Go => {
                let allowed = context.rules.check(step.clone()).await;
                let allowed = job.check_lease().await.map_err(|halt| halt.to_string()).and(allowed);
                let not_started = |error| format!("it could not be started on this worker: {error}");
                if let Err(cause) =
                    allowed.and_then(|arguments| context.start(own, arguments).map_err(not_started))
                {
                    let ran = Ran { exit: NOT_STARTED, ms: 0, output: context.redactor.redact(cause).into() };
                    context.record(job.db(), own, Some(&ran)).await?;
                    return Ok(Some(ran));
                }
                (own, Some(LONGEST_WAIT))
            }
        };
        let found = context.wait_for(id).await;
        if let Found::Ended(ran) = found {
            context.record(job.db(), id, Some(&ran)).await?;
            return Ok(Some(ran));
        } else if let Some(ran) = self.recorded(job, number).await? {
            return Ok(Some(ran));
        } else if let (Found::Nothing, Some(left)) = (found, left) {
            let reason = format!("step {number} was begun before an interruption; waiting for its result");
            return Err(Halt::Snooze(left.min(LONGEST_WAIT), reason));
        }
        context.record(job.db(), id, None).await?;
        // Its result may have come just before it was given up on.
        self.recorded(job, number).await
    }

    async fn recorded(&self, job: &Job, number: i32) -> Result<Option<Ran>, Halt> {
        let results =
            remediations::get(job.db(), self.remediation).await?.map(|it| it.results).unwrap_or_default();
        let result = (1..).zip(results).find(|(place, _)| *place == number).map(|(_, result)| result);
        Ok(result.and_then(|it| Some(Ran { exit: it.exit?, ms: it.ms?, output: it.output? })))
    }
}
