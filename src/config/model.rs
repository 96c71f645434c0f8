//! The settings of the model and its fallback.

mod providers;
#[cfg(test)]
mod tests;

use std::time::Duration;

use anyhow::{Context, Result};
use pitcrew_agent::{Credential, Effort, Model, ModelSettings, Prices, Provider};
use pitcrew_runtime::{Models, Retries};

use self::providers::{address, cloud_account, default_model, model_name, providers_key};
use super::Env;

pub struct ModelConfig {
    /// The model's settings, or `None` if no model is configured.
    pub settings: Option<ModelSettings>,
    pub fallback: Option<ModelSettings>,
    /// The first model's, if it is set.
    pub context_window: Option<u32>,
    pub retries: Retries,
    /// The name of another model of the first's provider, for runs, and its prices.
    for_runs: (Option<String>, Option<Prices>),
    warnings: Vec<String>,
}

/// What the environment says of one model.
struct Given {
    provider: Option<Provider>,
    name: Option<String>,
    base_url: Option<String>,
    key: Option<Credential>,
    prices: Option<Prices>,
    window: Option<u32>,
}

impl Given {
    fn read(env: &Env, [name, provider, base_url, key, prices, window]: [&'static str; 6]) -> Self {
        Self {
            provider: env.parsed(provider),
            name: env.get(name).map(Into::into),
            base_url: env.base_url(base_url),
            key: env.get(key).map(|key| Credential::ApiKey(key.into())),
            prices: env.parsed(prices),
            window: env.number(window, 4096..=100_000_000),
        }
    }
}

const FIRST: [&str; 6] = [
    "PITCREW_MODEL",
    "PITCREW_MODEL_PROVIDER",
    "PITCREW_MODEL_BASE_URL",
    "PITCREW_MODEL_API_KEY",
    "PITCREW_MODEL_PRICES",
    "PITCREW_MODEL_CONTEXT_WINDOW_TOKENS",
];
const FALLBACK: [&str; 6] = [
    "PITCREW_FALLBACK_MODEL",
    "PITCREW_FALLBACK_MODEL_PROVIDER",
    "PITCREW_FALLBACK_MODEL_BASE_URL",
    "PITCREW_FALLBACK_MODEL_API_KEY",
    "PITCREW_FALLBACK_MODEL_PRICES",
    "PITCREW_FALLBACK_MODEL_CONTEXT_WINDOW_TOKENS",
];

impl ModelConfig {
    pub fn read(env: &Env) -> Self {
        let milliseconds =
            |name, default| Duration::from_millis(env.number(name, 1..=600_000).unwrap_or(default));
        let retries = Retries {
            count: env.number("PITCREW_PROVIDER_ERROR_RETRIES", 0..=100).unwrap_or(2),
            first: milliseconds("PITCREW_PROVIDER_ERROR_RETRY_BASE_MS", 1000),
            longest: milliseconds("PITCREW_PROVIDER_ERROR_RETRY_MAX_MS", 15_000),
        };
        let mut reader = Reader {
            env,
            longest_reply: env.number("PITCREW_MODEL_MAX_OUTPUT_TOKENS", 256..=1_000_000),
            idle_seconds: env.number("PITCREW_MODEL_IDLE_TIMEOUT_SECONDS", 1..=3600).unwrap_or(300),
            effort: env.parsed("PITCREW_MODEL_EFFORT"),
            warnings: Vec::new(),
        };
        let (first, fallback) = (Given::read(env, FIRST), Given::read(env, FALLBACK));
        let context_window = first.window;
        let settings = reader.first(first);
        let is_wanted = FALLBACK.iter().any(|name| env.get(name).is_some());
        let fallback = (settings.as_ref().filter(|_| is_wanted))
            .and_then(|first| reader.fallback(fallback, first, context_window));
        let (name, prices) = (env.get("PITCREW_RUN_MODEL"), env.parsed("PITCREW_RUN_MODEL_PRICES"));
        let for_runs = name
            .zip(settings.as_ref())
            .map(|(name, first)| first.sibling(&model_name(first.provider, name), prices));
        if let Some(for_runs) =
            for_runs.as_ref().filter(|it| settings.as_ref().is_some_and(|first| first.name != it.name))
        {
            reader.warn_of_prices(for_runs, "PITCREW_RUN_MODEL_PRICES");
        }
        let for_runs = (for_runs.map(|it| it.name), prices);
        Self { settings, fallback, context_window, retries, for_runs, warnings: reader.warnings }
    }

    /// Builds the model clients, or returns `None` if no model is configured.
    pub fn models(&self) -> Result<Option<Models>> {
        let client = |settings: &Option<ModelSettings>| {
            settings.clone().map(Model::new).transpose().context("cannot set up the model's HTTP client")
        };
        let fallback = client(&self.fallback)?;
        Ok(client(&self.settings)?.map(|first| Models::new(first, fallback, self.retries)))
    }

    pub fn name_for_runs(&self) -> Option<&str> {
        self.for_runs.0.as_deref().or(self.settings.as_ref().map(|first| first.name.as_str()))
    }

    /// Returns `models` with the runs' own model in place of the first.
    pub fn for_runs(&self, mut models: Models) -> Models {
        let (name, prices) = &self.for_runs;
        models.first = models.first.sibling(name.as_deref().unwrap_or(models.first.name()), *prices);
        models
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }
}

struct Reader<'a> {
    env: &'a Env,
    longest_reply: Option<u32>,
    idle_seconds: u64,
    effort: Option<Effort>,
    warnings: Vec<String>,
}

impl Reader<'_> {
    fn first(&mut self, mut given: Given) -> Option<ModelSettings> {
        let provider = *given.provider.get_or_insert(Provider::Anthropic);
        let label = self.env.get("PITCREW_MODEL_PROVIDER_NAME");
        // This reads every provider's settings, so that they count as known even where no model is configured.
        address(self.env, provider, None);
        let is_gateway = provider == Provider::Gateway;
        // Anthropic's own tools name the server, and add the version themselves.
        let server = self.env.base_url("ANTHROPIC_BASE_URL").filter(|_| provider == Provider::Anthropic);
        given.base_url = given.base_url.or(server.map(|url| format!("{}/v1", url.trim_end_matches("/v1"))));
        // With a gateway, the general key is likely one left from another provider.
        given.key = given.key.filter(|_| !is_gateway).or(providers_key(self.env, provider));
        if given.key.is_none() && !provider.works_without_key() {
            let key = if is_gateway { "AI_GATEWAY_API_KEY" } else { "PITCREW_MODEL_API_KEY" };
            self.warnings.push(format!("no model is configured, so no alert can be investigated, and only the tools' own fixers and known patches can fix a build: set {key}"));
            return None;
        }
        self.complete(provider, given, label, FIRST)
    }

    fn fallback(
        &mut self,
        mut given: Given,
        first: &ModelSettings,
        window: Option<u32>,
    ) -> Option<ModelSettings> {
        let provider = given.provider.unwrap_or(first.provider);
        if provider == first.provider {
            given.base_url.get_or_insert_with(|| first.base_url.clone());
            if model_name(provider, given.name.get_or_insert_with(|| first.name.clone())) == first.name {
                (given.prices, given.window) = (given.prices.or(first.given_prices), given.window.or(window));
            }
        }
        let url = address(self.env, provider, given.base_url.as_deref());
        let is_same_place = provider == first.provider && url.as_ref() == Some(&first.base_url);
        // A key goes only where it is known to belong: to the first's address, or to its provider's own.
        let is_firsts =
            |key: &Credential| first.credential.as_ref().is_some_and(|it| it.expose() == key.expose());
        given.key = given.key.or_else(|| match is_same_place {
            true => first.credential.clone(),
            false => providers_key(self.env, provider)
                .filter(|key| url == address(self.env, provider, None) && !is_firsts(key)),
        });
        if given.key.is_none() && !provider.works_without_key() {
            self.env.complain(
                "the fallback model has another provider or address than the first, so it needs a key of its own: \
                 set PITCREW_FALLBACK_MODEL_API_KEY",
            );
        }
        self.complete(provider, given, is_same_place.then_some(&first.provider_name), FALLBACK)
    }

    fn warn_of_prices(&mut self, settings: &ModelSettings, setting: &str) {
        let (name, Prices { input, output, .. }) = (&settings.name, settings.prices());
        self.warnings.extend(settings.known_prices().is_none().then(|| format!(
            "the prices of {name} are unknown, so its cost is estimated as a dear model's, at {input} and {output} dollars \
             for a million tokens: set {setting}, to 0,0 for a model of your own"
        )));
    }

    fn complete(
        &mut self,
        provider: Provider,
        given: Given,
        label: Option<&str>,
        [_, provider_setting, url_setting, _, prices_setting, window_setting]: [&'static str; 6],
    ) -> Option<ModelSettings> {
        let base_url = address(self.env, provider, given.base_url.as_deref());
        if base_url.is_none() && self.env.get(url_setting).is_none() {
            let needs = match provider {
                Provider::Bedrock => "AWS_REGION".into(),
                Provider::Vertex => "ANTHROPIC_VERTEX_PROJECT_ID".into(),
                Provider::Azure => "AZURE_OPENAI_ENDPOINT".into(),
                _ => format!("{url_setting}, such as http://127.0.0.1:8080/v1"),
            };
            self.env.complain(format!("{provider_setting}={} needs {needs}", provider.name()));
        }
        let settings = ModelSettings {
            provider,
            provider_name: label.unwrap_or(provider.name()).into(),
            name: model_name(provider, given.name.as_deref().unwrap_or(default_model(provider))),
            base_url: base_url?,
            credential: given.key,
            cloud: cloud_account(self.env, provider),
            given_window: given.window,
            given_output_limit: self.longest_reply,
            given_prices: given.prices,
            given_effort: self.effort,
            idle_timeout: Duration::from_secs(self.idle_seconds),
        };
        self.warn_of_prices(&settings, prices_setting);
        if settings.known_window().is_none() {
            let (name, window) = (&settings.name, settings.window());
            self.warnings.push(format!(
                "the context window of {name} is unknown, and taken as {window} tokens: set {window_setting}"
            ));
        }
        Some(settings)
    }
}
