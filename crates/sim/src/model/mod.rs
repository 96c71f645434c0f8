//! A scripted model behind each provider's wire format, with faults on demand.

mod anthropic;
mod anthropic_rules;
mod clouds;
mod conversation;
mod dialects;
mod endpoint;
mod faults;
mod openai;
mod openai_rules;
mod responses;
mod responses_rules;
#[cfg(test)]
mod tests;
mod thinking;
mod turn;

use std::{sync::Arc, time::Instant};

use anyhow::{Result, ensure};

use self::endpoint::Endpoint;
pub use self::{
    conversation::{Conversation, Wire},
    dialects::Dialect,
    faults::ModelFault,
    turn::Turn,
};
pub use crate::Gate;
use crate::{
    chance::Chance,
    locked::Locked,
    server::{Port, Server},
};

/// Input tokens that every turn reports as not cached, unless a context limit is set.
pub const UNCACHED_INPUT_TOKENS: u64 = 1000;
/// Input tokens that every turn reports as read from the cache.
pub const CACHE_READ_TOKENS: u64 = 200;
/// Output tokens that every turn reports.
pub const OUTPUT_TOKENS: u64 = 50;
/// Advertised and not enforced: see [`FakeModel::set_context_limit`].
pub const CONTEXT_WINDOW_TOKENS: u64 = 200_000;

#[derive(Clone, Debug)]
pub struct ModelRequest {
    pub conversation: Conversation,
    pub at: Instant,
    /// Whether a whole scripted reply was sent.
    pub answered: bool,
}

/// Serves until the last clone is dropped.
#[derive(Clone)]
pub struct FakeModel {
    endpoint: Arc<Endpoint>,
    base_url: String,
    _running: Arc<Server>,
}

impl FakeModel {
    pub async fn start(script: impl Fn(&Conversation) -> Turn + Send + Sync + 'static) -> Result<Self> {
        Self::start_at(0, format!("sk-sim-{}", hex::encode(rand::random::<[u8; 20]>())), script).await
    }

    /// Starts a model where an earlier one was, for a Pitcrew that outlives it. Port 0 is any.
    pub async fn start_at(
        port: u16,
        api_key: String,
        script: impl Fn(&Conversation) -> Turn + Send + Sync + 'static,
    ) -> Result<Self> {
        let port = Port::bind_to(port)?;
        let base_url = format!("{}/v1", port.url);
        let endpoint = Arc::new(Endpoint { script: Box::new(script), api_key, state: Locked::default() });
        let serving = endpoint.clone();
        let server = port.serve(move |request| serving.clone().receive(request));
        Ok(Self { endpoint, base_url, _running: Arc::new(server) })
    }

    /// Answers by each conversation's own position, so it stays right after a resume and for many
    /// conversations at once. The last turn repeats.
    pub async fn scripted(turns: Vec<Turn>) -> Result<Self> {
        ensure!(!turns.is_empty(), "a script needs at least one turn");
        Self::start(move |conversation| turns[conversation.turn.min(turns.len() - 1)].clone()).await
    }

    /// Returns the API's address, which ends in `/v1`.
    pub fn base_url(&self) -> String {
        self.base_url.clone()
    }

    pub fn api_key(&self) -> String {
        self.endpoint.api_key.clone()
    }

    pub fn env(&self, wire: Wire) -> Vec<(String, String)> {
        let mut settings = self.settings("PITCREW_MODEL", "scripted", wire);
        settings.extend((wire == Wire::Gateway).then(|| ("AI_GATEWAY_API_KEY".to_owned(), self.api_key())));
        settings
    }

    /// Speaks this dialect from now on, and returns the settings of its users. They replace those of [`Self::env`].
    pub fn speak(&self, dialect: Dialect) -> Vec<(String, String)> {
        self.endpoint.state.lock().dialect = Some(dialect);
        let (url, key) = (self.base_url(), self.api_key());
        let host = url.trim_start_matches("http://").trim_end_matches("/v1");
        let project = format!("{url}{}", clouds::VERTEX_PROJECT);
        let (provider, own): (_, &[_]) = match dialect {
            Dialect::Bedrock => (
                "bedrock",
                &[
                    ("AWS_REGION", clouds::AWS_REGION),
                    ("AWS_ACCESS_KEY_ID", clouds::AWS_KEY_ID),
                    ("AWS_SECRET_ACCESS_KEY", &key),
                    ("PITCREW_MODEL_API_KEY", ""),
                ],
            ),
            Dialect::Vertex => (
                "vertex",
                &[
                    ("PITCREW_MODEL_BASE_URL", &project),
                    ("GCE_METADATA_HOST", host),
                    ("PITCREW_MODEL_API_KEY", ""),
                ],
            ),
            Dialect::Azure => ("azure", &[("AZURE_OPENAI_API_KEY", &key), ("PITCREW_MODEL_API_KEY", "")]),
            Dialect::Gemini => ("gemini", &[("GEMINI_API_KEY", &key), ("PITCREW_MODEL_API_KEY", "")]),
            Dialect::OpenRouter => ("openai-compatible", &[("PITCREW_MODEL", "anthropic/claude-scripted")]),
            _ => ("openai-compatible", &[]),
        };
        let own = own.iter().copied().chain([("PITCREW_MODEL_PROVIDER", provider)]);
        let mut settings = self.settings("PITCREW_MODEL", "scripted", dialect.wire());
        settings.extend(own.map(|(name, value)| (name.into(), value.into())));
        settings
    }

    /// Makes this the fallback model, named `understudy`.
    pub fn fallback_env(&self, wire: Wire) -> Vec<(String, String)> {
        self.settings("PITCREW_FALLBACK_MODEL", "understudy", wire)
    }

    fn settings(&self, prefix: &str, name: &str, wire: Wire) -> Vec<(String, String)> {
        let (provider, path) = match wire {
            Wire::Anthropic => ("anthropic", ""),
            Wire::Responses => ("openai", ""),
            Wire::OpenAi => ("openai-compatible", ""),
            Wire::Gateway => ("gateway", "/gateway"),
        };
        let settings = [
            ("", name.to_owned()),
            ("_PROVIDER", provider.to_owned()),
            ("_BASE_URL", self.base_url() + path),
            ("_API_KEY", self.api_key()),
            ("_CONTEXT_WINDOW_TOKENS", CONTEXT_WINDOW_TOKENS.to_string()),
        ];
        settings.into_iter().map(|(ending, value)| (format!("{prefix}{ending}"), value)).collect()
    }

    /// Sets the context window. From now on a token is four bytes of a request: usage says so, and more than
    /// `tokens` overflow.
    pub fn set_context_limit(&self, tokens: u64) {
        self.endpoint.state.lock().context_limit = Some(tokens);
    }

    /// Spoils the next valid request that no earlier fault is waiting for.
    pub fn inject(&self, fault: ModelFault) {
        self.endpoint.state.lock().injected.push_back(fault);
    }

    /// Spoils that share of requests, only in ways that a retry cures.
    pub fn set_random_faults(&self, seed: u64, probability: f64) {
        self.endpoint.state.lock().random = Some(Chance::new(seed, probability));
    }

    /// Counts injected and random faults alike.
    pub fn faults_served(&self) -> usize {
        self.endpoint.state.lock().faults_served
    }

    /// Parks the next valid request for that turn before it is answered.
    pub fn hold(&self, turn: usize) -> Gate {
        self.endpoint.state.lock().gates.add(turn)
    }

    /// Returns the requests in order of arrival, the refused ones too.
    pub fn requests(&self) -> Vec<ModelRequest> {
        self.endpoint.state.lock().requests.clone()
    }
}
