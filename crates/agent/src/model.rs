//! One request to a model, over HTTP. Whether to ask again is the caller's to decide.

use std::{error::Error, str::FromStr, time::Duration};

use eventsource_stream::{EventStreamError, Eventsource};
use futures_util::{Stream, StreamExt};
use reqwest::{Client, Response, header::CONTENT_TYPE, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::{
    Message, ModelError, Prices, Prompt, Reply,
    wire::{Decoder, anthropic, chat},
};

/// Of one answer, events and all.
const MAX_ANSWER_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Anthropic,
    OpenAi,
    OpenAiCompatible,
    Gateway,
}

impl FromStr for Provider {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_ascii_lowercase().as_str() {
            "anthropic" => Ok(Self::Anthropic),
            "openai" => Ok(Self::OpenAi),
            "openai-compatible" => Ok(Self::OpenAiCompatible),
            "gateway" => Ok(Self::Gateway),
            _ => Err("anthropic, openai, openai-compatible or gateway"),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Credential {
    ApiKey(SecretString),
    /// Sent as a bearer token, to Anthropic too.
    Token(SecretString),
}

#[derive(Clone, Debug)]
pub struct ModelSettings {
    pub provider: Provider,
    pub name: String,
    /// Up to and with `/v1`.
    pub base_url: String,
    pub credential: Option<Credential>,
    pub max_output_tokens: u32,
    pub prices: Option<Prices>,
    /// The longest silence within an answer.
    pub idle_timeout: Duration,
}

pub struct Model {
    settings: ModelSettings,
    http: Client,
}

impl Model {
    pub fn new(settings: ModelSettings) -> reqwest::Result<Self> {
        let http = Client::builder()
            .user_agent(concat!("pitcrew/", env!("CARGO_PKG_VERSION")))
            // `x-api-key` would follow a redirect to any host.
            .redirect(redirect::Policy::none())
            .connect_timeout(Duration::from_secs(15))
            .read_timeout(settings.idle_timeout)
            .build()?;
        Ok(Self { settings, http })
    }

    pub fn name(&self) -> &str {
        &self.settings.name
    }

    pub async fn ask(&self, prompt: &Prompt, messages: &[Message]) -> Result<Reply, ModelError> {
        let settings = &self.settings;
        let is_anthropic = settings.provider == Provider::Anthropic;
        let mut request = if is_anthropic {
            let request = self.http.post(format!("{}/messages", settings.base_url));
            request
                .header("anthropic-version", "2023-06-01")
                .json(&anthropic::request(settings, prompt, messages))
        } else {
            self.http
                .post(format!("{}/chat/completions", settings.base_url))
                .json(&chat::request(settings, prompt, messages))
        };
        request = match &settings.credential {
            Some(Credential::ApiKey(key)) if is_anthropic => request.header("x-api-key", key.expose_secret()),
            Some(Credential::ApiKey(key) | Credential::Token(key)) => {
                request.bearer_auth(key.expose_secret())
            }
            None => request,
        };
        let response = request.send().await.map_err(|error| match error.is_builder() {
            true => ModelError::BadKey("it cannot be sent in a header".into()),
            false => broken(error),
        })?;

        let mut reply = match is_anthropic {
            true => read::<anthropic::Answer>(response).await?,
            false => read::<chat::Answer>(response).await?,
        };
        for (index, call) in reply.calls.iter_mut().enumerate().filter(|(_, call)| call.id.is_empty()) {
            call.id = format!("call_{}_{index}", messages.len());
        }
        reply.model.clone_from(&settings.name);
        reply.cost_usd = settings.prices.zip(reply.usage).map(|(prices, usage)| prices.cost(usage));
        Ok(reply)
    }
}

async fn read<D: Decoder>(response: Response) -> Result<Reply, ModelError> {
    let (status, headers) = (response.status(), response.headers().clone());
    let streamed =
        headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
    let mut size = 0;
    let mut body = response.bytes_stream().map(|chunk| {
        let chunk = chunk.map_err(broken)?;
        size += chunk.len();
        if size > MAX_ANSWER_BYTES {
            Err(ModelError::Malformed("it is over 32 MiB".into()))
        } else {
            Ok(chunk)
        }
    });
    if status.is_success() && streamed {
        return decode_events::<D, _>(body).await;
    }

    let mut bytes = Vec::new();
    while let Some(chunk) = body.next().await {
        bytes.extend_from_slice(&chunk?);
    }
    let text = String::from_utf8_lossy(&bytes);
    if !status.is_success() {
        return Err(ModelError::from_response(status.as_u16(), &headers, &text));
    }
    // Some servers answer in one piece whatever was asked.
    D::whole(&parse(&text)?).ok_or_else(|| malformed(&text))
}

async fn decode_events<D: Decoder, B: AsRef<[u8]>>(
    body: impl Stream<Item = Result<B, ModelError>> + Unpin,
) -> Result<Reply, ModelError> {
    let (mut decoder, mut events) = (D::default(), body.eventsource());
    while let Some(event) = events.next().await {
        let data = match event {
            Ok(event) => event.data,
            Err(EventStreamError::Transport(error)) => return Err(error),
            Err(_) => return Err(ModelError::transient("its stream broke off inside an event")),
        };
        if data.trim() == "[DONE]" {
            break;
        } else if !data.trim().is_empty() {
            decoder.event(&parse(&data)?);
        }
    }
    decoder.finish().ok_or_else(|| ModelError::transient("its stream ended before the reply did"))
}

fn parse(text: &str) -> Result<Value, ModelError> {
    let json: Value = serde_json::from_str(text).map_err(|_| malformed(text))?;
    if json["error"].is_null() { Ok(json) } else { Err(ModelError::from_event(&json)) }
}

fn malformed(text: &str) -> ModelError {
    ModelError::Malformed(format!("{:?}", text.chars().take(200).collect::<String>()))
}

fn broken(error: reqwest::Error) -> ModelError {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    ModelError::transient(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, stream};
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;
    use crate::Usage;

    fn decode<D: Decoder>(text: &[u8], chunk: usize) -> Result<Reply, ModelError> {
        decode_events::<D, _>(stream::iter(text.chunks(chunk).map(Ok))).now_or_never().unwrap()
    }

    fn events(events: &[Value]) -> String {
        events.iter().map(|event| format!("data: {event}\r\n\r\n")).collect()
    }

    fn anthropic_stream() -> String {
        events(&[
            json!({"type": "message_start", "message": {"usage": {"input_tokens": 10, "cache_read_input_tokens": 5, "output_tokens": 1}}}),
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "a", "name": "bash", "input": {}}}),
            json!({"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": "{\"command\":"}}),
            json!({"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": "\"é\"}"}}),
            json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 7}}),
            json!({"type": "message_stop"}),
        ])
    }

    fn chat_stream() -> String {
        let part = |call: Value| json!({"choices": [{"delta": {"tool_calls": [call]}}]});
        events(&[
            part(json!({"index": 0, "id": "a", "function": {"name": "bash", "arguments": "{\"command\":"}})),
            part(json!({"index": 0, "function": {"arguments": "\"é\"}"}})),
            json!({"choices": [], "usage": {"prompt_tokens": 15, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 5}}}),
            json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}),
        ])
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn both_formats_mean_the_same_however_they_are_chunked(chunk in 1usize..200) {
            for reply in [
                decode::<anthropic::Answer>(anthropic_stream().as_bytes(), chunk).unwrap(),
                decode::<chat::Answer>(chat_stream().as_bytes(), chunk).unwrap(),
            ] {
                prop_assert_eq!(&reply.calls[0].arguments, r#"{"command":"é"}"#);
                prop_assert_eq!(reply.usage, Some(Usage { input: 10, cache_read: 5, cache_write: 0, output: 7 }));
            }
        }

        #[test]
        fn a_stream_cut_anywhere_is_never_a_reply(share in 0.0..1.0f64) {
            let cut = |text: String| text.as_bytes()[..((text.len() - 2) as f64 * share) as usize].to_vec();
            let is_transient = |result| matches!(result, Err(ModelError::Transient { .. }));
            prop_assert!(is_transient(decode::<anthropic::Answer>(&cut(anthropic_stream()), 64)));
            prop_assert!(is_transient(decode::<chat::Answer>(&cut(chat_stream()), 64)));
        }

        #[test]
        fn a_damaged_stream_never_panics(at in 0usize..400, with in "[0-9\"{}\\[\\]:,a-z]{0,6}") {
            let damage = |text: String| [&text.as_bytes()[..at], with.as_bytes(), &text.as_bytes()[at + 1..]].concat();
            let _ = decode::<anthropic::Answer>(&damage(anthropic_stream()), 64);
            let _ = decode::<chat::Answer>(&damage(chat_stream()), 64);
        }
    }
}
