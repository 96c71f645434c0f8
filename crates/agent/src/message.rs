//! A conversation, in no provider's format.

use std::fmt;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::Asked;

const GARBLED: &str = "unreadable_call";

/// A tool as it is described to a model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// A JSON schema.
    pub parameters: Value,
}

/// What stays the same from turn to turn. Providers bind a model's reasoning and their cache to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prompt {
    pub system: String,
    pub tools: Vec<Tool>,
}

/// One message of a conversation.
#[derive(Clone, Debug)]
pub enum Message {
    User(String),
    Assistant(Reply),
    /// One result for each call of the reply before, in order.
    Results(Vec<(ToolCall, ToolResult)>),
}

/// A model's request to run a tool.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// The arguments as the model wrote them, which may not be JSON.
    pub arguments: String,
}

impl ToolCall {
    /// The arguments, or what to tell the model about them.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, String> {
        let text = if self.arguments.trim().is_empty() { "{}" } else { &self.arguments };
        let invalid = |error: &dyn fmt::Display| {
            format!(
                "The arguments are not valid: {error}. Call {} again with a JSON object that fits its schema.",
                self.name
            )
        };
        let mut object = Value::Object(serde_json::from_str(text).map_err(|error| invalid(&error))?);
        let mut mended = Vec::new();
        loop {
            let error = match serde_path_to_error::deserialize(object.clone()) {
                Ok(arguments) => return Ok(arguments),
                Err(error) => error,
            };
            let name = error.path().to_string();
            match object.get(&name).and_then(plain_meaning).filter(|_| !mended.contains(&name)) {
                Some(meant) => object[&name] = meant,
                None => return Err(invalid(error.inner())),
            }
            mended.push(name);
        }
    }

    /// Providers refuse a history with arguments that are not an object.
    pub(crate) fn arguments_or_empty(&self) -> Value {
        Value::Object(serde_json::from_str(&self.arguments).unwrap_or_default())
    }
}

/// Returns what an argument of the wrong type plainly means, as `"20"` and `20.0` mean 20.
fn plain_meaning(value: &Value) -> Option<Value> {
    let value = match value.as_str() {
        Some(text) => {
            serde_json::from_str(text).or_else(|_| serde_json::from_str(&text.to_lowercase())).ok()?
        }
        None => value.clone(),
    };
    Some(value.as_f64().filter(|number| number.fract() == 0.0).map_or(value, |number| (number as i64).into()))
}

/// What a model is told of a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolResult {
    pub text: String,
    pub is_error: bool,
}

impl ToolResult {
    pub fn answer(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_error: false }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_error: true }
    }
}

/// The tokens that one turn used. Each input token is in exactly one of the three input counts, whatever the
/// provider's own habit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u32,
    pub cache_read: u32,
    pub cache_write: u32,
    pub output: u32,
}

impl Usage {
    pub fn all_input(self) -> u64 {
        [self.input, self.cache_read, self.cache_write].into_iter().map(u64::from).sum()
    }
}

/// What a model said in one turn.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Reply {
    /// The name of the model that replied.
    pub model: String,
    /// The reply's text, which never holds its reasoning.
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// The provider's word for why it ended.
    pub stop: String,
    pub usage: Option<Usage>,
    pub cost_usd: Option<f64>,
    /// Whether the provider reported no usage, so that it was estimated from bytes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_estimated_usage: bool,
    /// Whether the model's prices are unknown, so that a dear model's stood in.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_estimated_price: bool,
    /// Why the provider declined to answer, if it said.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub refusal: String,
    /// The reply in the provider's own form, with the reasoning. It goes back unchanged, and is shown to
    /// nobody.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<Value>,
    #[serde(default)]
    pub asked: Box<Asked>,
}

/// Leaves out the blocks, so that no log line can show reasoning.
impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reply")
            .field("model", &self.model)
            .field("text", &self.text)
            .field("calls", &self.calls)
            .field("stop", &self.stop)
            .field("blocks", &self.blocks.len())
            .finish_non_exhaustive()
    }
}

impl Reply {
    /// Whether the conversation was cut for this turn. Later turns, which only keep those cuts, say no.
    pub fn was_compacted(&self) -> bool {
        self.asked.newly_compacted
    }

    pub(crate) fn filled_the_window(&self) -> bool {
        self.stop == "model_context_window_exceeded"
    }

    /// Stands in for a reply that the server could not read, so that the model can be told.
    pub(crate) fn garbled() -> Self {
        Self { text: "(a tool call that could not be read)".into(), stop: GARBLED.into(), ..Self::default() }
    }

    /// Stands in for a reply that the provider has blocked.
    pub(crate) fn refused(reason: String) -> Self {
        Self { stop: "refusal".into(), refusal: reason, ..Self::default() }
    }

    /// Whether its cost is an estimate.
    pub fn is_estimate(&self) -> bool {
        self.has_estimated_usage || self.has_estimated_price
    }

    /// Why a reply has no call, where the model may have meant to make one.
    pub fn mishap(&self) -> Option<&'static str> {
        match self.stop == GARBLED {
            true => Some("was not a valid tool call"),
            false => self.was_cut_short().then_some("reached the output limit"),
        }
    }

    pub(crate) fn was_cut_short(&self) -> bool {
        ["max_tokens", "max_output_tokens", "length", "model_length"].contains(&self.stop.as_str())
            || self.filled_the_window()
    }

    pub(crate) fn is_refusal(&self) -> bool {
        self.stop == "refusal" || self.stop.starts_with("content_filter")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_that_is_plainly_a_number_or_a_switch_is_taken_as_one() {
        #[derive(Debug, PartialEq, Deserialize)]
        struct Read {
            path: String,
            offset: Option<u32>,
            all: Option<bool>,
        }
        let parse =
            |arguments: &str| ToolCall { arguments: arguments.into(), ..ToolCall::default() }.parse::<Read>();
        for given in [r#""20", "all": "True""#, r#"20.0, "all": true"#, r#"" 20.0", "all": "true""#] {
            let read = parse(&format!(r#"{{"path": "7", "offset": {given}}}"#));
            assert_eq!(read, Ok(Read { path: "7".into(), offset: Some(20), all: Some(true) }));
        }
        for given in [r#""soon""#, "2.5", "-1"] {
            assert!(parse(&format!(r#"{{"path": "a", "offset": {given}}}"#)).is_err(), "{given}");
        }
    }
}
