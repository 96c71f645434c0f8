//! The conversation before a turn, rebuilt from the steps of the turns before it, finished or not.

use std::collections::BTreeMap;

use pitcrew_agent::{Message, Reply, ToolResult};
use pitcrew_queue::retry_on_outage;
use pitcrew_runtime::StepKey;
use serde::de::DeserializeOwned;

use super::{
    brief::Brief,
    context::{TurnContext, TurnStop},
    evidence::ToolEvidence,
    last_word::{self, LastWord},
    tool_outcome::ToolOutcome,
};
use crate::queries::runs::{self, Cause, Turn, turn};

pub(super) async fn before(scope: TurnContext<'_>) -> Result<(Vec<Message>, ToolEvidence), TurnStop> {
    let (db, mut messages, mut evidence) = (scope.job.db(), Vec::new(), ToolEvidence::default());
    if scope.turn.cause != Cause::Opening {
        for earlier in retry_on_outage(|| runs::turns(db, scope.turn.run_id)).await? {
            if earlier.job_id < scope.job.id() {
                // A retry carries on the request before it, with what that must still do.
                if earlier.cause != Cause::Retry {
                    evidence.requires.clear();
                }
                replay(&earlier, &turn::steps(db, earlier.job_id).await?, &mut messages, &mut evidence);
            }
        }
    }
    if scope.turn.cause != Cause::Retry {
        evidence.requires.clear();
    } else if !messages.iter().any(|message| matches!(message, Message::Assistant(_))) {
        return Ok(Default::default());
    }
    Ok((messages, evidence))
}

fn replay(
    turn: &Turn,
    steps: &BTreeMap<StepKey, String>,
    messages: &mut Vec<Message>,
    evidence: &mut ToolEvidence,
) {
    if !steps.contains_key(&StepKey::BRIEF) {
        // It never began, or retention has taken its steps.
        messages.push(Message::User(turn.message.clone()));
        let answer = turn.text.clone().filter(|_| turn.error.is_none());
        return messages.extend(answer.map(|text| Message::Assistant(Reply { text, ..Reply::default() })));
    }
    replay_steps(steps, messages, evidence);
}

/// Adds the conversation that one job's steps hold.
pub(super) fn replay_steps(
    steps: &BTreeMap<StepKey, String>,
    messages: &mut Vec<Message>,
    evidence: &mut ToolEvidence,
) {
    let Some(brief) = read::<Brief>(steps.get(&StepKey::BRIEF)) else { return };
    let last_word = read::<LastWord>(steps.get(&last_word::STEP.into()));
    messages.push(Message::User(brief.opening));
    evidence.requires.extend(brief.requires);
    for (number, reply) in
        (1..).map_while(|number| Some((number, read::<Reply>(steps.get(&StepKey::Turn(number)))?)))
    {
        messages.extend(last_word.as_ref().filter(|word| word.turn == number).map(LastWord::request));
        evidence.was_compacted |= reply.was_compacted();
        let results = (1..).zip(&reply.calls).map(|(index, call)| {
            // The tool's name is the last part of the key, so the call's step is the first from here on.
            let key = |index| StepKey::ToolCall { turn: number, index, tool: String::new() };
            let step = steps.range(key(index)..key(index + 1)).next();
            let done =
                read::<ToolOutcome>(step.map(|(_, json)| json)).inspect(|done| evidence.add(&done.evidence));
            (
                call.clone(),
                done.map_or(ToolResult::error("Not run, or its result is lost."), |done| done.result),
            )
        });
        let results: Vec<_> = results.collect();
        messages.push(Message::Assistant(reply));
        if !results.is_empty() {
            messages.push(Message::Results(results));
        }
        messages.extend(
            read::<Option<String>>(steps.get(&StepKey::CheckReport(number))).flatten().map(Message::User),
        );
    }
}

fn read<T: DeserializeOwned>(json: Option<&String>) -> Option<T> {
    serde_json::from_str(json?).ok()
}
