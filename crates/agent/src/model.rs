//! Asking one model over HTTP, with as much of the conversation as fits. Waiting out its trouble is the caller's job.

use reqwest::{Client, RequestBuilder, Response};
use sha2::{Digest, Sha256};

use crate::{
    Credential, Message, ModelError, ModelSettings, Prices, Prompt, Provider, Reply,
    compaction::{History, View},
    listed_context_window,
    wire::{
        anthropic,
        body::{broken, read},
        chat, responses,
    },
};

/// A client for one model.
#[derive(Clone)]
pub struct Model {
    settings: ModelSettings,
    id: String,
    http: Client,
}

impl Model {
    pub fn new(settings: ModelSettings) -> reqwest::Result<Self> {
        // The timeout also bounds the wait for the response's head.
        let http = pitcrew_http::client().read_timeout(settings.idle_timeout).build()?;
        Ok(Self::over(http, settings))
    }

    /// Returns another model of the same provider. With no `prices`, they are the listed ones or unknown.
    pub fn sibling(&self, name: &str, prices: Option<Prices>) -> Self {
        let mut settings = self.settings.clone();
        if name != settings.name {
            settings.context_window = listed_context_window(name).unwrap_or(settings.context_window);
            settings.max_output_tokens = settings.max_output_tokens.min(settings.context_window / 2);
            (settings.name, settings.prices) = (name.into(), Prices::listed(name));
        }
        settings.prices = prices.or(settings.prices);
        Self::over(self.http.clone(), settings)
    }

    fn over(http: Client, settings: ModelSettings) -> Self {
        let id = format!("{}:{}@{}", settings.provider.name(), settings.name, settings.base_url);
        Self { settings, id, http }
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

    /// Asks again at once where a changed request is the cure, since a refused one costs nothing.
    /// So [`ModelError::ContextFull`] means that nothing is left to cut.
    pub async fn ask(&self, prompt: &Prompt, messages: &[Message]) -> Result<Reply, ModelError> {
        let (settings, history) = (&self.settings, History { model: &self.id, prompt, messages });
        let window = settings.context_window;
        let mut view =
            history.fitted(window.saturating_sub(settings.max_output_tokens).max(window / 4).into());
        let mut reply = loop {
            view = match self.exchange(history, &view).await {
                Ok(reply) => break reply,
                Err(ModelError::Garbled) => break Reply::garbled(),
                Err(error @ ModelError::ContextFull(_)) => history.smaller(&view).ok_or(error)?,
                Err(error @ ModelError::ReasoningRefused(_)) => {
                    history.without_reasoning(&view).ok_or(error)?
                }
                Err(error) => return Err(error),
            };
        };
        for (index, call) in reply.calls.iter_mut().enumerate().filter(|(_, call)| call.id.is_empty()) {
            call.id = format!("call_{}_{index}", messages.len());
        }
        reply.model.clone_from(&settings.name);
        reply.cost_usd = settings.prices.zip(reply.usage).map(|(prices, usage)| prices.cost(usage));
        *reply.asked = history.asked_with(view);
        Ok(reply)
    }

    async fn exchange(&self, history: History<'_>, view: &View) -> Result<Reply, ModelError> {
        let (settings, prompt, messages) = (&self.settings, history.prompt, &view.messages);
        let post = |path, body| self.http.post(format!("{}/{path}", settings.base_url)).json(&body);
        match settings.provider {
            Provider::Anthropic => {
                let request = post("messages", anthropic::request(settings, prompt, messages));
                read::<anthropic::PartialReply>(
                    self.send(request.header("anthropic-version", "2023-06-01")).await?,
                )
                .await
            }
            Provider::OpenAi => {
                let body = responses::request(settings, prompt, messages, &cache_key(history));
                read::<responses::PartialReply>(self.send(post("responses", body)).await?).await
            }
            Provider::OpenAiCompatible | Provider::Gateway => {
                // A server shows that it wants the field by sending it, or by having refused a request.
                let wants_reasoning_content = history.own_replies().any(chat::has_reasoning_content)
                    || (settings.provider == Provider::OpenAiCompatible && view.cuts.stripped > 0);
                let body = chat::request(settings, prompt, messages, wants_reasoning_content);
                read::<chat::PartialReply>(self.send(post("chat/completions", body)).await?).await
            }
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, ModelError> {
        let request = match &self.settings.credential {
            Some(key @ Credential::ApiKey(_)) if self.settings.provider == Provider::Anthropic => {
                request.header("x-api-key", key.expose())
            }
            Some(key) => request.bearer_auth(key.expose()),
            None => request,
        };
        request.send().await.map_err(|error| match error.is_builder() {
            true => ModelError::BadKey("it cannot be sent in a header".into()),
            false => broken(error),
        })
    }
}

/// Returns a key that is the same for every turn of a conversation.
fn cache_key(history: History) -> String {
    let mut hash = Sha256::new_with_prefix(&history.prompt.system);
    if let Some(Message::User(opening)) = history.messages.first() {
        hash.update(opening);
    }
    hex::encode(&hash.finalize()[..16])
}
