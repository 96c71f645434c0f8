//! Changing a request that a server has refused for one of its parameters.

use serde_json::Value;

use super::{items, schema};

/// The optional parameters, each with the words by which a refusal may name it.
const OPTIONAL: [(&str, &[&str]); 10] = [
    ("/reasoning/summary", &["summary", "summaries"]),
    ("/thinking/display", &["display"]),
    ("/stream_options", &["stream_options"]),
    ("/prompt_cache_key", &["prompt_cache_key"]),
    ("/providerOptions", &["provideroptions"]),
    ("/output_config", &["output_config", "effort"]),
    ("/include", &["include", "encrypted"]),
    ("/thinking", &["thinking"]),
    ("/reasoning_effort", &["reasoning_effort", "effort", "thinking"]),
    ("/reasoning", &["reasoning"]),
];
const OUTPUT_LIMITS: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
const SHORTEST_LIMIT: u64 = 1024;
/// What Gemini takes in place of the signature of a call that another model made, or whose reasoning was cut.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

/// One change to the body of a request.
#[derive(Clone, Debug, PartialEq)]
pub enum Adjustment {
    /// Leaves out the parameter at this JSON pointer.
    Without(&'static str),
    /// Leaves a field out of the model's earlier replies, although the server itself sent it.
    WithoutInReplies(String),
    WithoutCacheMarks,
    /// Says `max_completion_tokens` for `max_tokens`.
    RenamedLimit,
    LimitOf(u64),
    /// Turns reasoning off, where a model cannot both reason and call tools on this API.
    NoEffort,
    SignedCalls,
    PlainSchemas,
}

impl Adjustment {
    /// Picks the change that a server's refusal of `body` calls for, if any does.
    pub fn for_refusal(refusal: &str, body: &Value) -> Option<Self> {
        let refusal = refusal.to_lowercase();
        let words: Vec<_> = refusal.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let names = |names: &[&str]| names.iter().any(|name| words.contains(name));
        let limit = OUTPUT_LIMITS.iter().find_map(|name| body[name].as_u64()).unwrap_or(0);
        let is_too_large =
            names(&OUTPUT_LIMITS) && names(&["large", "maximum", "most", "less", "range", "exceeds"]);

        let mut candidates = Vec::new();
        candidates.extend(names(&["thought_signature"]).then_some(Self::SignedCalls));
        candidates.extend(is_too_large.then_some(Self::LimitOf((limit / 2).max(SHORTEST_LIMIT))));
        candidates.extend((names(&["max_completion_tokens"]) && !is_too_large).then_some(Self::RenamedLimit));
        candidates.extend(refusal.contains("tools with reasoning_effort").then_some(Self::NoEffort));
        let in_replies =
            items(&body["messages"]).iter().filter_map(Value::as_object).flat_map(|it| it.keys());
        let attached = in_replies
            .filter(|name| !["role", "content", "tool_calls", "tool_call_id"].contains(&name.as_str()));
        candidates.extend(attached.filter(|name| names(&[name])).cloned().map(Self::WithoutInReplies));
        candidates.extend(names(&["cache_control"]).then_some(Self::WithoutCacheMarks));
        let is_schema =
            names(&["schema", "input_schema", "function_declarations", "invalid_function_parameters"]);
        candidates.extend(is_schema.then_some(Self::PlainSchemas));
        candidates.extend(
            OPTIONAL.iter().filter(|(_, words)| names(words)).map(|(pointer, _)| Self::Without(pointer)),
        );
        candidates.into_iter().find(|candidate| {
            let mut changed = body.clone();
            candidate.apply(&mut changed);
            changed != *body
        })
    }

    pub fn apply(&self, body: &mut Value) {
        match self {
            Self::Without(pointer) => {
                let (parent, name) = pointer.rsplit_once('/').unwrap_or_default();
                body.pointer_mut(parent).map(|parent| remove(parent, name));
            }
            Self::WithoutInReplies(name) => {
                each(body, "messages").for_each(|message| drop(remove(message, name)))
            }
            Self::WithoutCacheMarks => {
                remove(body, "cache_control");
                each(body, "system").for_each(|part| drop(remove(part, "cache_control")));
                let parts = each(body, "messages").flat_map(|message| each(message, "content"));
                parts.for_each(|part| drop(remove(part, "cache_control")));
            }
            Self::RenamedLimit => {
                if let Some(limit) = remove(body, "max_tokens") {
                    body["max_completion_tokens"] = limit;
                }
            }
            Self::LimitOf(most) => {
                for name in OUTPUT_LIMITS {
                    if body[name].as_u64().is_some_and(|limit| limit > *most) {
                        body[name] = (*most).into();
                    }
                }
            }
            Self::NoEffort => body["reasoning_effort"] = "none".into(),
            Self::SignedCalls => {
                let first_calls =
                    each(body, "messages").filter_map(|message| each(message, "tool_calls").next());
                for call in first_calls.filter(|call| call["extra_content"].is_null()) {
                    call["extra_content"]["google"]["thought_signature"] = NO_SIGNATURE.into();
                }
            }
            Self::PlainSchemas => {
                for tool in each(body, "tools") {
                    for pointer in ["/input_schema", "/parameters", "/function/parameters"] {
                        tool.pointer_mut(pointer).into_iter().for_each(|it| *it = schema::plain(it));
                    }
                }
            }
        }
    }
}

fn remove(object: &mut Value, name: &str) -> Option<Value> {
    object.as_object_mut()?.remove(name)
}

fn each<'a>(object: &'a mut Value, name: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.get_mut(name).and_then(Value::as_array_mut).into_iter().flatten()
}
