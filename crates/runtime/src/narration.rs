//! What a job's work looks like in its events. Steps are known by their names, so every kind is told alike.

use std::time::Duration;

use pitcrew_agent::{Reply, ToolResult};
use pitcrew_fix::Evidence;
use pitcrew_logs::{Redacted, Redactor};
use pitcrew_queue::{Event, Narration, Step};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{RepairStep, StepKey};

const MAX_TEXT_BYTES: usize = 64 * 1024;
const MAX_WORD_BYTES: usize = 200;
/// The most tool calls of one reply that become events. It is twice what a turn may run.
const MAX_CALLS: usize = 64;

/// The part of a tool call's step that its event shows.
#[derive(Deserialize)]
struct StoredCall {
    result: ToolResult,
}

pub fn of_step(redactor: &Redactor, step: &Step<'_>) -> Narration {
    let narrator = StepNarrator { redactor, step };
    let told = match StepKey::from(step.name) {
        StepKey::Turn(_) => narrator.reply(),
        StepKey::ToolCall { tool, .. } => narrator.tool_call(&tool),
        StepKey::Command(_) => narrator.tool_call("command"),
        StepKey::Repair(RepairStep::Collect | RepairStep::CollectAgain) => narrator.evidence(),
        _ => None,
    };
    told.unwrap_or_else(|| single_event(narrator.output("step", json!({}))))
}

/// A check or a fixer, and what it printed.
pub fn command(command: &Redacted, verdict: &str, output: &Redacted) -> Event {
    let data = json!({"source": "command", "command": command, "verdict": verdict, "text": output});
    Event { kind: "raw_output", data }
}

/// Makes the event for a rate limit. The caller has redacted `message`.
pub fn rate_limit(by: &str, wait: Duration, message: &str) -> Event {
    let data = json!({"source": by, "wait_ms": wait.as_millis() as u64, "message": message});
    Event { kind: "rate_limit", data }
}

/// Trouble that the attempt may yet get over. `message` is redacted.
pub fn error(message: &str) -> Event {
    Event { kind: "error", data: json!({"message": message}) }
}

fn single_event(event: Event) -> Narration {
    Narration { events: vec![event], failed: false }
}

/// Turns one stored step into events.
struct StepNarrator<'a> {
    redactor: &'a Redactor,
    step: &'a Step<'a>,
}

impl StepNarrator<'_> {
    /// Field by field, which leaves out the blocks that hold the reasoning.
    fn reply(&self) -> Option<Narration> {
        let Reply { model, text, calls, stop, usage, cost_usd, .. } = self.result()?;
        let mut narration = single_event(self.output(
            "model",
            json!({
                "model": self.word(&model),
                "finish_reason": self.word(&stop),
                "usage": usage,
                "cost_usd": cost_usd,
                "text": self.text(&text),
            }),
        ));
        narration.events.extend(calls.iter().take(MAX_CALLS).map(|call| {
            let (name, text) = (self.word(&call.name), self.text(&call.arguments));
            let data = json!({"source": "tool_call", "step": self.step.name, "name": name, "text": text});
            Event { kind: "raw_output", data }
        }));
        Some(narration)
    }

    fn tool_call(&self, tool: &str) -> Option<Narration> {
        let StoredCall { result: ToolResult { text, is_error } } = self.result()?;
        let data = json!({"tool": self.word(tool), "is_error": is_error, "text": self.text(&text)});
        Some(Narration { events: vec![self.event("tool_call_completed", data)], failed: is_error })
    }

    fn evidence(&self) -> Option<Narration> {
        let text = self.text(&self.result::<Evidence>()?.for_model(usize::MAX));
        Some(single_event(self.output("ci", json!({"text": text}))))
    }

    fn result<T: for<'de> Deserialize<'de>>(&self) -> Option<T> {
        serde_json::from_str(self.step.result).ok()
    }

    fn output(&self, source: &str, mut data: Value) -> Event {
        data["source"] = source.into();
        self.event("raw_output", data)
    }

    fn event(&self, kind: &'static str, mut data: Value) -> Event {
        data["step"] = self.step.name.into();
        data["took_ms"] = self.step.took_ms.into();
        Event { kind, data }
    }

    fn text(&self, text: &str) -> Redacted {
        self.redactor.redact(text).cut(MAX_TEXT_BYTES, 0)
    }

    fn word(&self, word: &str) -> Redacted {
        self.redactor.redact(word).cut(MAX_WORD_BYTES, 0)
    }
}
