//! The model's turns, from the steps of its replies and tool calls.

use pitcrew_agent::{ToolCall, ToolResult};
use pitcrew_logs::{Redacted, Redactor};
use serde::Serialize;
use serde_json::{Map, Value};

use super::reading::{at, shown};
use crate::StepKey;

/// The arguments that say most about a call, the best first.
const TELLING: [&str; 8] = ["command", "path", "query", "pattern", "name", "title", "summary", "reason"];

/// One reply of the model, with its tool calls.
#[derive(Serialize)]
pub struct Turn {
    pub number: u32,
    pub text: Redacted,
    pub calls: Vec<Call>,
    pub cost_usd: Option<f64>,
}

/// One tool call of a turn.
#[derive(Serialize)]
pub struct Call {
    pub tool: Redacted,
    /// The start of its most telling argument.
    pub gist: String,
    pub arguments: Vec<(Redacted, Redacted)>,
    /// What the tool answered, or `None` until it has run.
    pub output: Option<Redacted>,
    pub is_error: bool,
}

pub(super) fn add(turns: &mut Vec<Turn>, step: &StepKey, result: &Value, redactor: &Redactor) -> Option<()> {
    match *step {
        StepKey::Turn(number) => {
            let calls: Vec<ToolCall> = at(result, "/calls")?;
            turns.push(Turn {
                number,
                text: shown(redactor, result["text"].as_str()?.trim()),
                calls: calls.iter().map(|it| call(it, redactor)).collect(),
                cost_usd: result["cost_usd"].as_f64(),
            });
        }
        StepKey::ToolCall { turn, index, .. } => {
            let call =
                turns.iter_mut().rfind(|it| it.number == turn)?.calls.get_mut(index.checked_sub(1)?)?;
            let ToolResult { text, is_error } = at(result, "/result")?;
            (call.output, call.is_error) = (Some(shown(redactor, &text)), is_error);
        }
        _ => {}
    }
    Some(())
}

fn call(call: &ToolCall, redactor: &Redactor) -> Call {
    // Decoded first: JSON's escapes could hide a secret's shape. Then masked whole, since a name can give one away.
    let decoded =
        serde_json::from_str::<Value>(&call.arguments).map_or(call.arguments.clone(), |it| it.to_string());
    let masked = redactor.mask(decoded.as_bytes());
    let arguments: Vec<_> = match serde_json::from_slice::<Map<_, _>>(&masked) {
        Ok(fields) => {
            let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
            // Backwards, a path comes before its content, and the old text before the new.
            fields
                .iter()
                .rev()
                .map(|(name, value)| (shown(redactor, name), shown(redactor, &text(value))))
                .collect()
        }
        Err(_) => vec![(Redacted::default(), shown(redactor, &decoded))],
    };
    let telling = TELLING.iter().find_map(|wanted| arguments.iter().find(|(name, _)| **name == **wanted));
    let gist = telling.and_then(|(_, value)| value.lines().next()).unwrap_or_default();
    Call {
        tool: redactor.redact(&call.name).cut(200, 0),
        gist: gist.chars().take(200).collect(),
        arguments,
        output: None,
        is_error: false,
    }
}
