//! One turn of a run: a message goes in, and a checked report comes out. Each reply and tool result is a step.

mod brief;
mod context;
mod delegate;
mod evidence;
mod history;
mod investigator;
mod last_word;
mod linked_runbooks;
mod procedures;
mod shell;
mod sources;
mod tool_list;
mod tool_outcome;
mod tools;

use std::sync::Arc;

use chrono::Utc;
use pitcrew_agent::{ConversationEnd, Message, converse};
use pitcrew_queue::{Halt, Job, Task};
use pitcrew_runtime::StepKey;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

pub(crate) use self::brief::quoted;
pub use self::context::{InvestigationContext, InvestigationRules};
use self::{
    context::{TurnContext, TurnStop},
    investigator::Investigator,
};
use crate::{
    queries::{
        records::{self, Which},
        runs::{
            Cause,
            turn::{self, Assignment},
        },
    },
    rules::{NewTurn, turns::TurnResult},
};

/// The job for one turn of a run. `pitcrew.enqueue_turn` adds it, with a row that has the message.
#[derive(Serialize, Deserialize)]
pub struct InvestigationJob {}

impl Task for InvestigationJob {
    const KIND: &'static str = "run";
    type Context = InvestigationContext;

    async fn run(self, job: Job, context: Arc<InvestigationContext>) -> Result<(), Halt> {
        let Some(turn) = prepared_turn(&job).await? else { return Ok(()) };
        if turn.is_over {
            return retry_if_asked(&job, &turn).await;
        }
        let folder = context.folder.for_job(job.lease);
        let scope = TurnContext { job: &job, context: &context, turn: &turn, folder: &folder };
        let failed = |cause: String, over_budget| {
            let error = Some(context.services.redactor.redact(cause).cut(2000, 0).into());
            TurnResult { error, over_budget, ..TurnResult::default() }
        };
        let ending = match Box::pin(scope.investigate()).await {
            Ok(ending) => ending,
            Err(TurnStop::Failed(cause)) => failed(cause, false),
            Err(TurnStop::OverBudget(cause)) => failed(cause, true),
            Err(TurnStop::Halt(halt)) => return Err(scope.show_wait(halt).await),
        };
        records::change_for(&job, Which::Id(turn.run_id), |run| run.end_turn(job.id(), ending.clone()))
            .await?;
        tracing::info!(job = job.id().0, run = turn.run_id.0, error = ending.error, "turn ended");
        Ok(())
    }
}

/// Reads a job's turn. One that an alert started first hears what its alerts have done while it waited.
async fn prepared_turn(job: &Job) -> Result<Option<Assignment>, Halt> {
    match turn::assignment(job.db(), job.id()).await? {
        Some(turn) if !turn.has_begun && !turn.is_over && !turn.origin.is_agent() => {
            records::change_for(job, Which::Id(turn.run_id), |run| run.prepare_turn(job.id())).await?;
            Ok(turn::assignment(job.db(), job.id()).await?)
        }
        turn => Ok(turn),
    }
}

/// A turn ends with its job's death, so retrying that job means retrying the run.
async fn retry_if_asked(job: &Job, turn: &Assignment) -> Result<(), Halt> {
    if turn.is_newest && turn.ended_with_its_job {
        let retry =
            NewTurn { message_id: Some(format!("job:{}", job.id())), ..NewTurn::new(Cause::Retry, None) };
        records::change_for(job, Which::Id(turn.run_id), |run| run.add_turn(retry.clone(), 0)).await?;
    }
    Ok(())
}

impl TurnContext<'_> {
    async fn investigate(self) -> Result<TurnResult, TurnStop> {
        let Self { job, context: InvestigationContext { rules, models, .. }, turn, .. } = self;
        if let Some(reason) = &turn.refusal {
            self.check_budget().await?;
            return Err(TurnStop::OverBudget(reason.clone()));
        }
        let Some(models) = models else {
            return Err(TurnStop::Failed(
                "no model is configured. Set PITCREW_MODEL_API_KEY, then retry the run".into(),
            ));
        };
        let worked = job.worked_before().await?;
        if job.attempt > 1 && !rules.resumes {
            return Err(TurnStop::Failed(
                "it was interrupted, and PITCREW_RESUME_INTERRUPTED is off. Retry the run".into(),
            ));
        }

        let (mut messages, evidence) = history::before(self).await?;
        let brief = job.step(StepKey::BRIEF, brief::write(self, &messages)).await?;
        messages.push(Message::User(brief.opening.clone()));

        let limit = self.time_limit();
        let too_long = format!("it timed out after {} s", limit.as_secs());
        let work = async {
            if let Some(cause) = last_word::begun_for(self).await? {
                return last_word::ask(self, models, &brief, cause).await;
            }
            let mut lead = Investigator::lead(self, models, &brief, evidence);
            let cause =
                match timeout(limit.saturating_sub(worked), converse(&mut lead, messages, rules.turns)).await
                {
                    Ok(Ok(ConversationEnd::Finished(answer))) => return lead.conclude(answer).await,
                    Ok(Ok(ending @ ConversationEnd::Repeating)) => ending.to_string(),
                    Ok(Ok(ending)) => return Err(TurnStop::Failed(ending.to_string())),
                    Ok(Err(stop)) => return Err(stop),
                    Err(_) => too_long.clone(),
                };
            drop(lead);
            last_word::ask(self, models, &brief, cause).await
        };
        match work.await {
            // A repair can wait out a provider's bad day, but nobody wants an alert explained tomorrow.
            Err(TurnStop::Halt(Halt::Snooze(wait, cause)))
                if !wait.is_zero() && Utc::now() + wait > brief.written_at + limit =>
            {
                Err(TurnStop::Failed(format!("{too_long}, waiting for the model: {cause}")))
            }
            result => result,
        }
    }

    /// Records why the turn must wait, so that nobody takes it to be at work.
    async fn show_wait(self, halt: Halt) -> Halt {
        let reason = match &halt {
            Halt::Snooze(wait, cause) if !wait.is_zero() => format!("waiting for the model: {cause}"),
            Halt::Retry(cause) => format!("waiting to try again: {cause}"),
            _ => return halt,
        };
        let reason = self.context.services.redactor.redact(reason).cut(2000, 0);
        turn::note_wait(self.job.db(), self.job.lease, &reason).await.map_or_else(Halt::from, |()| halt)
    }
}
