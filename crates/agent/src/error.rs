//! Telling a provider's passing trouble from what no retry will cure.

use std::time::Duration;

use chrono::Utc;
use pitcrew_http::retry_after;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};

/// Why a model gave no reply.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    #[error("the model's provider is unavailable: {cause}")]
    Transient { cause: String, retry_after: Option<Duration>, rate_limited: bool },
    #[error(
        "the model's answer is not in its API's format: {0}. Check PITCREW_MODEL_PROVIDER and PITCREW_MODEL_BASE_URL"
    )]
    Malformed(String),
    /// The server could not parse what the model wrote. Asking the same again would get the same.
    #[error("the model wrote a tool call that its server cannot read")]
    Garbled,
    /// The provider's own rules forbid an answer to this conversation.
    #[error("the model's provider declined to answer: {0}")]
    Blocked(String),
    #[error("the model's provider refused the key: {0}. Check PITCREW_MODEL_API_KEY")]
    BadKey(String),
    #[error(
        "the account at the model's provider has no balance or has reached its spending limit: {0}. Add credit"
    )]
    NoBalance(String),
    #[error("the conversation outgrew the model's context window: {0}")]
    ContextFull(String),
    #[error("the model's provider refused the conversation's reasoning: {0}. Check PITCREW_MODEL_PROVIDER")]
    ReasoningRefused(String),
    #[error("the model's provider rejected the request: {0}. Check PITCREW_MODEL and PITCREW_MODEL_BASE_URL")]
    Rejected(String),
}

const NO_BALANCE: [&str; 8] = [
    "insufficient_quota",
    "credit balance",
    "credit_balance",
    "spend_limit",
    "spend limit",
    "usage_limit",
    "specified api usage limits",
    "billing_",
];
const CONTEXT_FULL: &[&str] = &[
    "prompt is too long",
    "input is too long",
    "exceed context limit",
    "exceeds the context window",
    "context_length_exceeded",
    "exceed_context_size",
    "maximum context length",
    "exceeds the maximum number of tokens allowed",
    "request too large",
    "too large for model",
    "reduce the length of the messages",
    "maximum prompt length",
    "maximum model length",
    "exceeds the available context size",
    "exceeds the context length",
    "exceeded model token limit",
    "range of input length",
];
/// The words with which llama.cpp, Ollama and Groq say that they could not parse the model's output.
const GARBLED: [&str; 3] = ["failed to parse input at pos", "error parsing tool call", "tool_use_failed"];
const BLOCKED: [&str; 6] = [
    "_policy",
    "content_filter",
    "data_residency_mismatch",
    "usage policy",
    "input was flagged",
    "content filtering policy",
];
/// Gemini says this with a 400.
const BAD_KEY: [&str; 2] = ["api_key_invalid", "api key not valid"];
const REASONING_REFUSED: [&str; 8] = [
    "`redacted_thinking`",
    "text content blocks must",
    "thought signature is not valid",
    "`thinking` block",
    "bound to a different conversation",
    "invalid_encrypted_content",
    "'reasoning' item",
    "`reasoning_content`",
];

impl ModelError {
    pub(crate) fn transient(cause: impl Into<String>) -> Self {
        Self::Transient { cause: cause.into(), retry_after: None, rate_limited: false }
    }

    pub(crate) fn from_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        // Gemini puts its error into a list.
        let json = json.get(0).unwrap_or(&json);
        let said = json["error"]["message"].as_str().or(json["error"].as_str()).or(json["message"].as_str());
        let cause = format!("{status} {}", quotable(said.unwrap_or(body)));
        let body = body.to_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| body.contains(sign));
        let retry = match header(headers, "x-should-retry") {
            Some("true") => true,
            Some("false") => false,
            _ => matches!(status, 408 | 409 | 429 | 500..),
        };
        if status == 402 || (matches!(status, 400 | 403 | 429) && says(&NO_BALANCE)) {
            Self::NoBalance(cause)
        } else if matches!(status, 400 | 500) && says(&GARBLED) {
            Self::Garbled
        } else if status == 413 || says(CONTEXT_FULL) {
            Self::ContextFull(cause)
        } else if status == 400 && says(&REASONING_REFUSED) {
            Self::ReasoningRefused(cause)
        } else if matches!(status, 400 | 403) && says(&BLOCKED) {
            Self::Blocked(cause)
        } else if retry {
            Self::Transient {
                cause,
                retry_after: retry_after(headers, Utc::now()),
                rate_limited: status == 429,
            }
        } else if matches!(status, 401 | 403) || says(&BAD_KEY) {
            Self::BadKey(cause)
        } else {
            Self::Rejected(cause)
        }
    }

    /// An error that arrives after the 200, with a type or a code where its status would be.
    pub(crate) fn from_event(error: &Value) -> Self {
        let kind = error["type"].as_str().filter(|kind| *kind != "error").or(error["code"].as_str());
        let status = match kind.unwrap_or_default() {
            kind if kind.starts_with("invalid_") => 400,
            _ if BLOCKED
                .iter()
                .any(|sign| error["code"].as_str().is_some_and(|code| code.contains(sign))) =>
            {
                400
            }
            "not_found_error" => 404,
            "request_too_large" => 413,
            "authentication_error" | "permission_error" => 401,
            "billing_error" => 402,
            "rate_limit_error" | "rate_limit_exceeded" | "insufficient_quota" => 429,
            "overloaded_error" => 529,
            _ => error["code"]
                .as_u64()
                .and_then(|code| code.try_into().ok())
                .filter(|code| *code >= 400)
                .unwrap_or(500),
        };
        Self::from_response(status, &HeaderMap::new(), &json!({"error": error}).to_string())
    }
}

/// Returns the part of a server's message that may be shown. Some servers echo the request or the model's
/// output, and an echo that may hold reasoning is left off.
fn quotable(message: &str) -> String {
    let may_leak = ["reasoning", "think", "<|channel|>"].iter().any(|sign| message.contains(sign));
    message.trim().chars().take_while(|c| !(may_leak && matches!(c, '{' | '<'))).take(500).collect()
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
        pairs.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
    }

    #[test]
    fn sorts_answers_by_what_would_cure_them() {
        for (status, body, kind) in [
            (408, "", "Transient"),
            (409, "", "Transient"),
            (
                429,
                r#"{"error":{"code":"rate_limit_exceeded","message":"see /account/billing"}}"#,
                "Transient",
            ),
            (502, "<html>", "Transient"),
            (529, r#"{"error":{"type":"overloaded_error"}}"#, "Transient"),
            (401, "", "BadKey"),
            (402, "", "NoBalance"),
            (400, r#"{"error":{"message":"Your credit balance is too low"}}"#, "NoBalance"),
            (429, r#"{"error":{"type":"insufficient_quota"}}"#, "NoBalance"),
            (429, r#"{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}"#, "NoBalance"),
            (400, r#"{"error":{"code":"context_length_exceeded"}}"#, "ContextFull"),
            (413, "", "ContextFull"),
            (400, "Invalid `signature` in `thinking` block", "ReasoningRefused"),
            (429, "Request too large for gpt-5 on tokens per min", "ContextFull"),
            (
                400,
                r#"[{"error":{"message":"The input token count exceeds the maximum number of tokens allowed"}}]"#,
                "ContextFull",
            ),
            (400, r#"[{"error":{"message":"API key not valid"}}]"#, "BadKey"),
            (400, r#"{"error":{"code":"tool_use_failed"}}"#, "Garbled"),
            (400, r#"{"error":{"code":"content_filter"}}"#, "Blocked"),
            (
                400,
                "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified",
                "ReasoningRefused",
            ),
            (404, "no such model", "Rejected"),
        ] {
            let error = ModelError::from_response(status, &HeaderMap::new(), body);
            assert!(format!("{error:?}").starts_with(kind), "{status} {body}: {error:?}");
        }
        let told_not_to = ModelError::from_response(500, &headers(&[("x-should-retry", "false")]), "no");
        assert_eq!(told_not_to, ModelError::Rejected("500 no".into()));
    }
}
