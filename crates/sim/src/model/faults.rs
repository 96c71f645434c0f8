//! The ways in which a model's API fails, as each wire shows them.

use std::{io, time::Duration};

use axum::{
    body::Body,
    response::{Html, IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::{CONTEXT_WINDOW_TOKENS, Dialect, Wire, anthropic, openai, responses};
use crate::server::{json_response, status, with_header};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelFault {
    /// `retry-after` is rounded up to seconds; a wait with a fraction also gets `retry-after-ms`.
    Status {
        code: u16,
        retry_after: Option<Duration>,
    },
    /// 529 from Anthropic, 503 from OpenAI.
    Overloaded,
    /// A 200 and half of the reply, then an error event. Unstreamed, the same as `Overloaded`.
    OverloadedInStream,
    /// A 200 and half of the reply. HTTP sees a proper end, as it does behind a proxy.
    CutStream,
    /// The connection closes without an answer.
    Reset,
    /// The 429 that no retry cures.
    NoBalance,
    ContextOverflow,
    /// llama.cpp's answer, after a 200, to a tool call that it cannot parse.
    UnreadableCall,
    /// Groq's answer to the same.
    ToolUseFailed,
    /// The provider's own rules forbid an answer.
    PolicyBlock,
    /// A 200, and then signs of life for ever.
    OnlyKeepAlives,
    /// A 200 with a page that some proxy has put in place of the answer.
    WebPage,
}

pub const TRANSIENT: [ModelFault; 6] = [
    ModelFault::Status { code: 500, retry_after: None },
    ModelFault::Status { code: 429, retry_after: Some(Duration::from_millis(50)) },
    ModelFault::Overloaded,
    ModelFault::OverloadedInStream,
    ModelFault::CutStream,
    ModelFault::Reset,
];

pub struct Refusal {
    status: u16,
    message: String,
    code: Option<&'static str>,
}

impl Refusal {
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), code: None }
    }

    /// Adds an error code, which only OpenAI's errors have.
    pub fn with_code(self, code: &'static str) -> Self {
        Self { code: Some(code), ..self }
    }

    fn body(&self, wire: Wire) -> Value {
        match wire {
            Wire::Anthropic => anthropic::error(self.status, &self.message),
            _ => {
                let mut body = openai::error(self.status, &self.message);
                if let Some(code) = self.code {
                    body["error"]["code"] = json!(code);
                }
                body
            }
        }
    }

    pub fn respond(&self, wire: Wire) -> Response {
        json_response(self.status, &self.body(wire))
    }

    pub fn respond_in(&self, wire: Wire, dialect: Option<Dialect>) -> Response {
        match dialect {
            Some(Dialect::Gemini) => json_response(self.status, &json!([self.body(wire)])),
            Some(Dialect::Mistral) => {
                json_response(self.status, &json!({"object": "error", "message": self.message}))
            }
            _ => self.respond(wire),
        }
    }
}

pub fn content_type(streamed: bool) -> [(&'static str, &'static str); 1] {
    [("content-type", if streamed { "text/event-stream; charset=utf-8" } else { "application/json" })]
}

impl ModelFault {
    /// Answers with the fault. `reply` renders a sound answer, for the faults that break one off.
    pub(super) fn respond(self, wire: Wire, streamed: bool, reply: impl FnOnce() -> Vec<String>) -> Response {
        let overloaded = Refusal::new(if wire == Wire::Anthropic { 529 } else { 503 }, "Overloaded");
        match self {
            Self::Status { code, retry_after } => {
                let refusal = Refusal::new(code, status(code).canonical_reason().unwrap_or("Error"));
                with_retry_after(refusal.respond(wire), retry_after)
            }
            Self::OverloadedInStream if streamed => {
                let error = match wire {
                    Wire::Anthropic => anthropic::event(&overloaded.body(wire)),
                    Wire::Responses => responses::failure("server_error", "Overloaded"),
                    Wire::OpenAi | Wire::Gateway => openai::event(&overloaded.body(wire)),
                };
                (content_type(true), first_half(&reply()) + &error).into_response()
            }
            Self::Overloaded | Self::OverloadedInStream => overloaded.respond(wire),
            Self::CutStream => (content_type(streamed), first_half(&reply())).into_response(),
            // A body that fails at once makes hyper drop the connection before it has sent the head.
            Self::Reset => {
                let failure = Err::<String, _>(io::Error::from(io::ErrorKind::ConnectionReset));
                Body::from_stream(stream::iter([failure])).into_response()
            }
            Self::UnreadableCall => {
                let error = json!({"code": 500, "message": "Failed to parse input at pos 22: <tool_call>", "type": "server_error"});
                (content_type(true), openai::event(&json!({"error": error}))).into_response()
            }
            Self::ToolUseFailed => Refusal::new(400, "Failed to call a function. Please adjust your prompt.")
                .with_code("tool_use_failed")
                .respond(wire),
            Self::PolicyBlock if wire == Wire::Responses => {
                (content_type(true), responses::failure("cyber_policy", "This request was flagged."))
                    .into_response()
            }
            Self::PolicyBlock => {
                Refusal::new(400, "This request was flagged by the content filtering policy.")
                    .with_code("content_filter")
                    .respond(wire)
            }
            Self::OnlyKeepAlives => {
                let sign = if wire == Wire::Anthropic {
                    anthropic::event(&json!({"type": "ping"}))
                } else {
                    ": ping\n\n".into()
                };
                let signs = stream::repeat(sign).then(|sign| async {
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    io::Result::Ok(sign)
                });
                (content_type(true), Body::from_stream(signs)).into_response()
            }
            Self::WebPage => Html("<!doctype html><title>Back soon</title>").into_response(),
            Self::NoBalance => no_balance(wire),
            Self::ContextOverflow => {
                overflow(wire, streamed, CONTEXT_WINDOW_TOKENS + 1234, CONTEXT_WINDOW_TOKENS)
            }
        }
    }
}

fn first_half(reply: &[String]) -> String {
    match reply {
        [whole] => whole[..whole.floor_char_boundary(whole.len() / 2)].to_owned(),
        events => events[..events.len() / 2].concat(),
    }
}

fn with_retry_after(response: Response, wait: Option<Duration>) -> Response {
    let Some(wait) = wait else { return response };
    let response = with_header(response, "retry-after", wait.as_secs_f64().ceil());
    if wait.subsec_nanos() == 0 {
        response
    } else {
        with_header(response, "retry-after-ms", wait.as_millis())
    }
}

fn no_balance(wire: Wire) -> Response {
    let mut body;
    match wire {
        Wire::Anthropic => {
            body = anthropic::error(429, "You have reached your API usage limits.");
            body["error"]["details"] = json!({"error_code": "enforced_spend_limit_reached"});
        }
        _ => {
            body = openai::error(
                429,
                "You exceeded your current quota, please check your plan and billing details.",
            );
            body["error"]["type"] = json!("insufficient_quota");
            body["error"]["code"] = json!("credit_balance_exhausted");
        }
    }
    json_response(429, &body)
}

pub fn overflow(wire: Wire, streamed: bool, sent: u64, most: u64) -> Response {
    const CODE: &str = "context_length_exceeded";
    let message = match wire {
        Wire::Anthropic | Wire::Gateway => format!("prompt is too long: {sent} tokens > {most} maximum"),
        Wire::OpenAi => format!("This model's maximum context length is {most} tokens."),
        Wire::Responses => "Your input exceeds the context window of this model.".to_owned(),
    };
    if wire == Wire::Responses && streamed {
        return (content_type(true), responses::failure(CODE, &message)).into_response();
    }
    let refusal = Refusal::new(400, message);
    if wire == Wire::Gateway { refusal } else { refusal.with_code(CODE) }.respond(wire)
}
