//! How the servers that copy one of the three APIs differ from it, by their documents and their users' reports.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{
    Turn, Wire, conversation::items, faults::Refusal, openai::new_id, openai_rules::require, turn::deltas,
};

/// A provider that speaks one of the wires in a way of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Bedrock,
    Vertex,
    Azure,
    /// A GPT-5 deployment at Azure, reached through chat completions.
    AzureChat,
    Gemini,
    OpenRouter,
    Groq,
    Mistral,
    Vllm,
    Ollama,
    /// A server that ends with `[DONE]` alone, with no reason to finish and no usage.
    Terse,
}

impl Dialect {
    pub const ALL: [Self; 11] = [
        Self::Bedrock,
        Self::Vertex,
        Self::Azure,
        Self::AzureChat,
        Self::Gemini,
        Self::OpenRouter,
        Self::Groq,
        Self::Mistral,
        Self::Vllm,
        Self::Ollama,
        Self::Terse,
    ];

    pub fn wire(self) -> Wire {
        match self {
            Self::Bedrock | Self::Vertex => Wire::Anthropic,
            Self::Azure => Wire::Responses,
            Self::OpenRouter => Wire::Gateway,
            _ => Wire::OpenAi,
        }
    }

    /// Refuses what this provider refuses, beyond the rules of its wire.
    pub(super) fn check(self, request: &Value) -> Result<(), Refusal> {
        let messages = items(&request["messages"]);
        let in_a_reply = |field: &str| messages.iter().any(|message| !message[field].is_null());
        match self {
            Self::Bedrock | Self::Vertex => {
                require(request["cache_control"].is_null(), "cache_control: Extra inputs are not permitted")
            }
            Self::AzureChat => require(
                request["max_tokens"].is_null(),
                "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
            ),
            Self::Gemini => messages
                .iter()
                .filter_map(|message| items(&message["tool_calls"]).first())
                .try_for_each(|call| {
                    let given = &call["extra_content"]["google"]["thought_signature"];
                    require(
                        !given.is_null(),
                        "Function call is missing a thought_signature in functionCall parts.",
                    )?;
                    require(
                        *given == signature(&call["id"]) || given == "skip_thought_signature_validator",
                        "Thought signature is not valid.",
                    )
                }),
            Self::Groq => require(
                !in_a_reply("reasoning") && !in_a_reply("reasoning_content"),
                "'messages.2' : for 'role:assistant' the following must be satisfied[('messages.2' : property 'reasoning' is unsupported)]",
            ),
            Self::Mistral => {
                let is_early = |pair: &[Value]| pair[0]["role"] == "tool" && pair[1]["role"] == "user";
                require(!messages.windows(2).any(is_early), "Unexpected role 'user' after role 'tool'")?;
                let extra = ["max_completion_tokens", "stream_options"]
                    .into_iter()
                    .find(|name| !request[name].is_null());
                let extra = extra.or(in_a_reply("reasoning_content").then_some("reasoning_content"));
                extra.map_or(Ok(()), |name| {
                    Err(Refusal::new(422, format!("Extra inputs are not permitted: body, {name}")))
                })
            }
            Self::Azure | Self::OpenRouter | Self::Vllm | Self::Ollama | Self::Terse => Ok(()),
        }
    }

    /// Returns the pieces of a streamed turn, if this provider spells them otherwise than its wire does.
    pub(super) fn pieces(self, turn: &Turn) -> Option<Vec<Value>> {
        let thoughts = deltas(turn.thinking.as_deref().unwrap_or_default());
        let mut pieces: Vec<_> = match self {
            Self::Groq | Self::Vllm | Self::Ollama => {
                thoughts.map(|text| json!({"reasoning": text})).collect()
            }
            Self::Mistral => {
                let part = |text| json!({"type": "thinking", "thinking": [{"type": "text", "text": text}]});
                thoughts.map(|text| json!({"content": [part(text)]})).collect()
            }
            Self::Gemini | Self::AzureChat | Self::Terse => Vec::new(),
            _ => return None,
        };
        pieces.extend(deltas(&turn.text).enumerate().map(|(index, text)| match self {
            Self::Mistral if index == 0 => json!({"content": [{"type": "text", "text": text}]}),
            _ => json!({"content": text}),
        }));
        for (index, call) in turn.calls.iter().enumerate() {
            let function = json!({"name": call.name, "arguments": call.arguments});
            let mut whole =
                json!({"index": index, "id": new_id("call_"), "type": "function", "function": function});
            if matches!(self, Self::Gemini | Self::Ollama) {
                whole["index"] = json!(0);
            }
            if self == Self::Gemini && index == 0 {
                whole["extra_content"] = json!({"google": {"thought_signature": signature(&whole["id"])}});
            }
            pieces.push(json!({"tool_calls": [whole]}));
        }
        Some(pieces)
    }

    /// Returns the words in which it says that a request is too long, if it has its own.
    pub(super) fn too_long(self, sent: u64, most: u64) -> Option<Refusal> {
        let (status, message) = match self {
            Self::Bedrock => (400, "Input is too long for requested model.".into()),
            Self::Gemini => (
                400,
                format!(
                    "The input token count ({sent}) exceeds the maximum number of tokens allowed ({most})."
                ),
            ),
            Self::Groq => (400, "Please reduce the length of the messages or completion.".into()),
            Self::Mistral => (
                400,
                format!(
                    "Prompt contains {sent} tokens, too large for model with {most} maximum context length"
                ),
            ),
            Self::AzureChat => (
                429,
                format!("Request too large for gpt-5 on tokens per min: Limit {most}, Requested {sent}."),
            ),
            Self::Vllm => (
                400,
                format!(
                    "The decoder prompt (length {sent}) is longer than the maximum model length of {most}."
                ),
            ),
            _ => return None,
        };
        Some(Refusal::new(status, message))
    }
}

fn signature(call_id: &Value) -> String {
    hex::encode(Sha256::digest(call_id.to_string()))
}
