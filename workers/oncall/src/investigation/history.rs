//! The conversation before a turn, rebuilt from the steps of the turns before it, finished or not.

use std::collections::BTreeMap;

use pitcrew_agent::{Message, Reply, ToolResult};
use pitcrew_queue::retry_on_outage;
use pitcrew_store::runs::{self, Cause, Turn, turn};
use serde::de::DeserializeOwned;

use super::{TurnContext, TurnStop, brief::Brief, evidence::ToolEvidence, tools::ToolOutcome};

pub(super) async fn before(scope: TurnContext<'_>) -> Result<(Vec<Message>, ToolEvidence), TurnStop> {
    let (db, mut messages, mut ledger) = (scope.job.db(), Vec::new(), ToolEvidence::default());
    if scope.turn.cause != Cause::Opening {
        for earlier in retry_on_outage(|| runs::turns(db, scope.turn.run_id)).await? {
            if earlier.job_id < scope.job.id() {
                // A retry carries on the request before it, with what that must still do.
                if earlier.cause != Cause::Retry {
                    ledger.requires.clear();
                }
                replay(&earlier, &turn::steps(db, earlier.job_id).await?, &mut messages, &mut ledger);
            }
        }
    }
    if scope.turn.cause != Cause::Retry {
        ledger.requires.clear();
    } else if !messages.iter().any(|message| matches!(message, Message::Assistant(_))) {
        return Ok(Default::default());
    }
    Ok((messages, ledger))
}

fn replay(
    turn: &Turn,
    steps: &BTreeMap<String, String>,
    messages: &mut Vec<Message>,
    ledger: &mut ToolEvidence,
) {
    let Some(brief) = read::<Brief>(steps.get("brief")) else {
        // It never began, or retention has taken its steps.
        messages.push(Message::User(turn.message.clone()));
        let answer = turn.text.clone().filter(|_| turn.error.is_none());
        return messages.extend(answer.map(|text| Message::Assistant(Reply { text, ..Reply::default() })));
    };
    messages.push(Message::User(brief.opening));
    ledger.requires.extend(brief.requires);
    for (number, reply) in
        (1..).map_while(|number| Some((number, read::<Reply>(steps.get(&format!("turn {number}")))?)))
    {
        ledger.was_compacted |= reply.was_compacted();
        let results = (1..).zip(&reply.calls).map(|(index, call)| {
            let prefix = format!("turn {number}.{index} ");
            let step = steps.range(prefix.clone()..).next().filter(|(name, _)| name.starts_with(&prefix));
            let done =
                read::<ToolOutcome>(step.map(|(_, json)| json)).inspect(|done| ledger.add(&done.ledger));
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
            read::<Option<String>>(steps.get(&format!("check {number}"))).flatten().map(Message::User),
        );
    }
}

fn read<T: DeserializeOwned>(json: Option<&String>) -> Option<T> {
    serde_json::from_str(json?).ok()
}
