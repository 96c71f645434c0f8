//! Which model a run measures, and proof that it answers.

use anyhow::{Context, Result, anyhow, ensure};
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
pub async fn prove(options: &Options, env: &Env, config: &ModelConfig) -> Result<()> {
    config.warnings().iter().for_each(|warning| eprintln!("Warning: {warning}"));
    let models = config.models()?.context("no model is configured")?;
    let prompt = Prompt { system: "Answer in one word.".into(), tools: Vec::new() };
    let reply = models.ask_alone(&env.redactor(), &prompt, &[Message::User("Are you there?".into())]).await;
    let reply = reply.map_err(|cause| {
        anyhow!("the model does not answer: {cause}. Check its settings (see docs/reference/models.md), or pass --mock-model")
    })?;
    ensure!(
        options.max_cost.is_none() || reply.cost_usd.is_some(),
        "--max-cost cannot hold a model whose cost is unknown. Set PITCREW_MODEL_PRICES, and use a server that \
         reports its usage"
    );
    Ok(())
}
