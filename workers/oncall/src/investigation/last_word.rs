//! Asking for a report from a model that has run out of time or goes round in circles, so that what it found is kept.

use std::time::Duration;

use pitcrew_agent::{Host, Message};
use pitcrew_queue::{retry_on_outage, stored_step};
use pitcrew_runtime::{Models, StepKey};
use serde::{Deserialize, Serialize};

use super::{
    brief::Brief,
    context::{TurnContext, TurnStop},
    history,
    investigator::Investigator,
};
use crate::{queries::runs::turn, rules::turns::TurnResult};

pub(super) const STEP: &str = "ask for the report";
/// The time for that one reply, beyond the turn's limit.
const PATIENCE: Duration = Duration::from_secs(90);

/// The request for a last word, as its step stores it.
#[derive(Serialize, Deserialize)]
pub(super) struct LastWord {
    /// The number of the reply that answers it.
    pub turn: u32,
    cause: String,
}

impl LastWord {
    pub fn request(&self) -> Message {
        Message::User(format!(
            "The investigation ends here, since {}. Call no tool. Write your report now from what you have seen, and say \
             what you did not get to.",
            self.cause
        ))
    }
}

/// Returns why an earlier attempt asked for a last word, if it did.
pub(super) async fn begun_for(
    TurnContext { job, turn, .. }: TurnContext<'_>,
) -> Result<Option<String>, TurnStop> {
    if !turn.has_begun {
        return Ok(None);
    }
    let stored = retry_on_outage(|| stored_step(job.db(), job.id(), STEP)).await?;
    Ok(stored.and_then(|json| serde_json::from_str::<LastWord>(&json).ok()).map(|it| it.cause))
}

/// Asks for the report. The turn fails for `cause` if the model has yet to reply at all, or gives no report now.
pub(super) async fn ask(
    scope: TurnContext<'_>,
    models: &Models,
    brief: &Brief,
    cause: String,
) -> Result<TurnResult, TurnStop> {
    let (job, failed) = (scope.job, || TurnStop::Failed(cause.clone()));
    let mut steps = turn::steps(job.db(), job.id()).await?;
    let turn = (1..)
        .find(|&turn| !steps.contains_key(&StepKey::Turn(turn)))
        .filter(|&turn| turn > 1)
        .ok_or_else(failed)?;
    let word = job.step(STEP, async { Ok::<_, TurnStop>(LastWord { turn, cause: cause.clone() }) }).await?;
    steps.retain(|key, _| *key != StepKey::Turn(word.turn));

    let (mut messages, mut evidence) = history::before(scope).await?;
    history::replay_steps(&steps, &mut messages, &mut evidence);
    messages.push(word.request());
    let mut lead = Investigator::lead(scope, models, brief, evidence);
    let reply =
        tokio::time::timeout(PATIENCE, lead.ask(word.turn, &messages)).await.map_err(|_| failed())??;
    if !reply.calls.is_empty() || reply.text.trim().is_empty() {
        return Err(failed());
    }
    let answer = lead.final_message(&reply);
    let mut result = lead.conclude(answer).await?;
    result.notes.push(format!("The investigation was cut short: {cause}."));
    Ok(TurnResult { asks: true, ..result })
}
