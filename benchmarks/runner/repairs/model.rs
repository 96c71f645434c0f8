//! Which model a run measures, and proof that it answers.

use anyhow::{Context, Result, anyhow};
use pitcrew::config::{Env, ModelConfig};
use pitcrew_agent::{Message, ModelSettings, Prompt};

use super::Options;

/// What the results call it.
pub fn label(options: &Options, config: &ModelConfig) -> Result<String> {
    let name = |model: &ModelSettings| format!("{} at {}", model.name, model.provider_name);
    Ok(match (options.mock_model, &options.server_url) {
        _ if options.dry_run => "none".into(),
        (Some(script), _) => format!("scripted ({})", script.name()),
        (None, Some(url)) => format!("that of the server at {url}"),
        (None, None) => {
            let first = config.settings.as_ref().context(
                "no model is configured. Set PITCREW_MODEL_API_KEY (see docs/reference/models.md), or pass --mock-model or --dry-run",
            )?;
            let fallback = config.fallback.as_ref().map(|it| format!(", falling back to {}", name(it)));
            name(first) + &fallback.unwrap_or_default()
        }
    })
}

/// Sends the configured model one tiny request.
pub async fn prove(env: &Env, config: &ModelConfig) -> Result<()> {
    config.warnings().iter().for_each(|warning| eprintln!("Warning: {warning}"));
    let models = config.models()?.context("no model is configured")?;
    let prompt = Prompt { system: "Answer in one word.".into(), tools: Vec::new() };
    let reply = models.ask_alone(&env.redactor(), &prompt, &[Message::User("Are you there?".into())]).await;
    reply.map_err(|cause| {
        anyhow!("the model does not answer: {cause}. Check its settings (see docs/reference/models.md), or pass --mock-model")
    })?;
    Ok(())
}

/// Returns the variables from which the models' clouds find their credentials.
pub fn cloud_variables(config: &ModelConfig) -> impl Iterator<Item = (String, String)> {
    config.settings.iter().chain(&config.fallback).flat_map(|model| model.cloud.variables.clone())
}
