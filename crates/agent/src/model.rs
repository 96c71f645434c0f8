//! Asking one model over HTTP, with as much of the conversation as fits. Waiting out its trouble is the caller's job.

use std::sync::{Arc, Mutex, PoisonError};

use reqwest::{Client, Response};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{
    Credential, Message, ModelError, ModelSettings, Prices, Prompt, Provider, Reply, Usage,
    cloud::CloudSigner,
    compaction::{BYTES_IN_A_TOKEN, History, View},
    provider::Format,
    wire::{
        adjustments::Adjustment,
        anthropic,
        body::{Receipt, broken},
        chat, read_reply, responses,
    },
};

/// The most adjustments that are made to a model's requests.
const MAX_ADJUSTMENTS: usize = 16;

/// A client for one model.
#[derive(Clone)]
pub struct Model {
    settings: ModelSettings,
    id: String,
    http: Client,
    signer: Option<CloudSigner>,
    /// The adjustments with which this server has taken a request that it had refused.
    adjustments: Arc<Mutex<Vec<Adjustment>>>,
}

/// A request that got no reply.
#[derive(Debug)]
pub struct FailedRequest {
    pub error: ModelError,
    /// An estimate of what it used, unless the provider turned it away before the model began.
    pub used: Option<Usage>,
}

impl Model {
    pub fn new(settings: ModelSettings) -> reqwest::Result<Self> {
        // The timeout also bounds the wait for the response's head.
        let http = pitcrew_http::client().read_timeout(settings.idle_timeout).build()?;
        Ok(Self {
            id: id(&settings),
            signer: CloudSigner::new(&settings)?,
            settings,
            http,
            adjustments: Arc::default(),
        })
    }

    /// Returns another model of the same provider.
    pub fn sibling(&self, name: &str, prices: Option<Prices>) -> Self {
        let settings = self.settings.sibling(name, prices);
        let adjustments = if name == self.name() { Arc::clone(&self.adjustments) } else { Arc::default() };
        Self { id: id(&settings), settings, adjustments, ..self.clone() }
    }

    pub fn name(&self) -> &str {
        &self.settings.name
    }

    pub fn provider_name(&self) -> &str {
        &self.settings.provider_name
    }

    /// Tells it from any other model, and from the same one at another address.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn cost(&self, usage: Usage) -> f64 {
        self.settings.prices().cost(usage)
    }

    /// Estimates the most that a request can use: its input, none of it cached, and the longest reply.
    pub fn most_usage(&self, prompt: &Prompt, messages: &[Message]) -> Usage {
        let view = self.fitted(History { model: &self.id, prompt, messages });
        Usage { output: self.settings.output_limit(), ..estimate(&view, 0) }
    }

    fn fitted(&self, history: History) -> View {
        history.fitted((self.settings.window() - self.settings.output_limit()).into())
    }

    /// Asks again at once where a changed request is the cure, since a refused one costs nothing.
    /// So [`ModelError::ContextFull`] means that nothing is left to cut.
    pub async fn ask(&self, prompt: &Prompt, messages: &[Message]) -> Result<Reply, FailedRequest> {
        let history = History { model: &self.id, prompt, messages };
        let mut view = self.fitted(history);
        let mut adjustments = self.adjustments.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let (mut reply, receipt) = loop {
            let (mut body, mut receipt) = (self.request(history, &view), Receipt::default());
            adjustments.iter().for_each(|adjustment| adjustment.apply(&mut body));
            let error = match self.exchange(&body, &mut receipt).await {
                Ok(reply) => break (reply, receipt),
                Err(ModelError::Garbled) => break (Reply::garbled(), receipt),
                Err(ModelError::Blocked(reason)) => break (Reply::refused(reason), receipt),
                Err(error) => error,
            };
            let other_view = match error {
                ModelError::ContextFull(_) => history.smaller(&view),
                ModelError::ReasoningRefused(_) => history.without_reasoning(&view),
                _ => None,
            };
            let may_adjust = adjustments.len() < MAX_ADJUSTMENTS;
            match other_view {
                Some(other) => view = other,
                None => match Adjustment::for_refusal(&receipt.refusal, &body).filter(|_| may_adjust) {
                    Some(adjustment) => adjustments.push(adjustment),
                    None => {
                        let is_billed = receipt.was_taken
                            && matches!(error, ModelError::Transient { .. } | ModelError::Malformed(_));
                        return Err(FailedRequest {
                            error,
                            used: is_billed.then(|| estimate(&view, receipt.said_bytes)),
                        });
                    }
                },
            }
        };
        *self.adjustments.lock().unwrap_or_else(PoisonError::into_inner) = adjustments;

        for (index, call) in reply.calls.iter_mut().enumerate().filter(|(_, call)| call.id.is_empty()) {
            call.id = format!("call_{}_{index}", messages.len());
        }
        let reported = reply.usage.filter(|usage| usage.all_input() > 0);
        let usage = reported.unwrap_or_else(|| estimate(&view, receipt.said_bytes));
        reply.model.clone_from(&self.settings.name);
        (reply.usage, reply.cost_usd) = (Some(usage), Some(self.cost(usage)));
        (reply.has_estimated_usage, reply.has_estimated_price) =
            (reported.is_none(), self.settings.known_prices().is_none());
        *reply.asked = history.asked_with(view);
        Ok(reply)
    }

    fn request(&self, history: History<'_>, view: &View) -> Value {
        let (settings, prompt, messages) = (&self.settings, history.prompt, &view.messages);
        match settings.provider.format() {
            Format::Messages => anthropic::request(settings, prompt, messages),
            Format::Responses => responses::request(settings, prompt, messages, &cache_key(history)),
            Format::Chat => {
                // A server shows that it wants the field by sending it, or by having refused a request.
                let wants_reasoning_content = history.own_replies().any(chat::has_reasoning_content)
                    || (settings.provider == Provider::OpenAiCompatible && view.cuts.stripped > 0);
                chat::request(settings, prompt, messages, wants_reasoning_content)
            }
        }
    }

    async fn exchange(&self, body: &Value, receipt: &mut Receipt) -> Result<Reply, ModelError> {
        let response = self.send(body, receipt).await?;
        read_reply(self.settings.provider, response, self.settings.idle_timeout, receipt).await
    }

    async fn send(&self, body: &Value, receipt: &mut Receipt) -> Result<Response, ModelError> {
        let ModelSettings { provider, name, base_url, credential, .. } = &self.settings;
        let post = |path: &str| self.http.post(format!("{base_url}/{path}")).json(body);
        let request = match provider.format() {
            _ if *provider == Provider::Vertex => {
                post(&format!("publishers/anthropic/models/{name}:streamRawPredict"))
            }
            Format::Messages => post("messages").header("anthropic-version", "2023-06-01"),
            Format::Responses => post("responses"),
            Format::Chat => post("chat/completions"),
        };
        let request = match (credential, provider) {
            (Some(key @ Credential::ApiKey(_)), Provider::Anthropic) => {
                request.header("x-api-key", key.expose())
            }
            (Some(key @ Credential::ApiKey(_)), Provider::Azure) => request.header("api-key", key.expose()),
            (Some(key), _) => request.bearer_auth(key.expose()),
            (None, _) => request,
        };
        let mut request =
            request.build().map_err(|_| ModelError::BadKey("it cannot be sent in a header".into()))?;
        if let Some(signer) = &self.signer {
            signer.sign(&mut request).await?;
        }
        self.http.execute(request).await.map_err(|error| {
            receipt.was_taken = !error.is_connect();
            broken(error)
        })
    }
}

fn id(settings: &ModelSettings) -> String {
    format!("{}:{}@{}", settings.provider.name(), settings.name, settings.base_url)
}

/// Estimates usage from the bytes that were sent, and from those that the model wrote.
fn estimate(view: &View, said_bytes: usize) -> Usage {
    let [input, output] = [view.tokens, (said_bytes as u64).div_ceil(BYTES_IN_A_TOKEN)]
        .map(|it| it.try_into().unwrap_or(u32::MAX));
    Usage { input, output, ..Usage::default() }
}

/// Returns a key that is the same for every turn of a conversation.
fn cache_key(history: History) -> String {
    let mut hash = Sha256::new_with_prefix(&history.prompt.system);
    if let Some(Message::User(opening)) = history.messages.first() {
        hash.update(opening);
    }
    hex::encode(&hash.finalize()[..16])
}
