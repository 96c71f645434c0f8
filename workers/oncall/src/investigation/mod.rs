//! One turn of a run: a message goes in, and a checked report comes out. Each reply and tool result is a step.

mod brief;
mod context;
mod delegate;
mod evidence;
mod history;
mod investigator;
mod shell;
mod tool_list;
mod tool_outcome;
mod tools;

use std::{sync::Arc, time::Duration};

use chrono::Utc;
use pitcrew_agent::{ConversationEnd, Message, converse};
use pitcrew_queue::{Halt, Job, Task};
use pitcrew_runtime::StepKey;
use serde::{Deserialize, Serialize};

pub(crate) use self::brief::quoted;
pub use self::context::{InvestigationContext, InvestigationRules};
use self::{
    context::{TurnContext, TurnStop},
    investigator::Investigator,
};
use crate::queries::runs::{
    Cause, intake,
    turn::{self, Assignment},
};

/// The job for one turn of a run. `pitcrew.enqueue_turn` adds it, with a row that has the message.
#[derive(Serialize, Deserialize)]
pub struct InvestigationJob {}

impl Task for InvestigationJob {
    const KIND: &'static str = "run";
    type Context = InvestigationContext;

    async fn run(self, job: Job, context: Arc<InvestigationContext>) -> Result<(), Halt> {
        let Some(turn) = turn::assignment(job.db(), job.id()).await? else { return Ok(()) };
        if turn.is_over {
            return retry_if_asked(&job, &turn).await;
        }
        let folder = context.folder.for_job(job.lease);
        let scope = TurnContext { job: &job, context: &context, turn: &turn, folder: &folder };
        let failed = |cause: String, over_budget| {
            let error = Some(context.services.redactor.redact(cause).cut(2000, 0).into());
            turn::TurnResult { error, over_budget, ..turn::TurnResult::default() }
        };
        let ending = match Box::pin(scope.investigate()).await {
            Ok(ending) => ending,
            Err(TurnStop::Failed(cause)) => failed(cause, false),
            Err(TurnStop::OverBudget(cause)) => failed(cause, true),
            Err(TurnStop::Halt(halt)) => return Err(halt),
        };
        turn::end(job.db(), job.lease, &ending).await?;
        tracing::info!(job = job.id().0, run = turn.run_id.0, error = ending.error, "turn ended");
        Ok(())
    }
}

/// A turn ends with its job's death, so retrying that job means retrying the run.
async fn retry_if_asked(job: &Job, turn: &Assignment) -> Result<(), Halt> {
    if turn.is_newest && turn.ended_with_its_job {
        job.check_lease().await?;
        let retry = intake::Message {
            message_id: Some(format!("job:{}", job.id())),
            ..intake::Message::new(Cause::Retry)
        };
        intake::add_turn(job.db(), &turn.session_key, &retry).await?;
    }
    Ok(())
}

impl TurnContext<'_> {
    async fn investigate(self) -> Result<turn::TurnResult, TurnStop> {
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

        let limit = turn.timeout_seconds.map_or(rules.timeout, |seconds| Duration::from_secs(seconds.into()));
        let limit = limit.min(rules.longest_timeout);
        let too_long = format!("it timed out after {} s", limit.as_secs());
        let mut lead = Investigator::lead(self, models, &brief, evidence);
        match tokio::time::timeout(limit.saturating_sub(worked), converse(&mut lead, messages, rules.turns))
            .await
        {
            Ok(Ok(ConversationEnd::Finished(answer))) => lead.conclude(answer).await,
            Ok(Ok(ending)) => Err(TurnStop::Failed(ending.to_string())),
            // A repair can wait out a provider's bad day, but nobody wants an alert explained tomorrow.
            Ok(Err(TurnStop::Halt(Halt::Snooze(wait, cause))))
                if !wait.is_zero() && Utc::now() + wait > brief.written_at + limit =>
            {
                Err(TurnStop::Failed(format!("{too_long}, waiting for the model: {cause}")))
            }
            Ok(Err(stop)) => Err(stop),
            Err(_) => Err(TurnStop::Failed(too_long)),
        }
    }
}
