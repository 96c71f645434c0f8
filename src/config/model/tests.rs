//! Which model, address and key each environment leads to. Nothing is sent.

use super::*;

/// `settings` are `NAME=value`, separated by spaces.
fn read(settings: &str) -> Result<ModelConfig> {
    let pairs = settings.split(' ').filter_map(|pair| pair.split_once('='));
    let env = Env::new(pairs.map(|(name, value)| (name.into(), value.into())));
    let config = ModelConfig::read(&env);
    env.check().map(|()| config)
}

fn summary(model: Option<ModelSettings>) -> String {
    let model = model.unwrap();
    let key = model.credential.as_ref().map_or("none", Credential::expose);
    format!("{} {} {} {key} {}", model.provider_name, model.name, model.base_url, model.window())
}

#[test]
fn each_provider_has_its_defaults() {
    for (settings, expected) in [
        ("", "anthropic claude-sonnet-5-5 https://api.anthropic.com/v1 a 1000000"),
        ("PITCREW_MODEL_PROVIDER=openai", "openai gpt-6.2-sol https://api.openai.com/v1 o 922000"),
        (
            "PITCREW_MODEL_PROVIDER=gateway PITCREW_MODEL_API_KEY=old PITCREW_MODEL_BASE_URL=https://example.com",
            "gateway anthropic/claude-sonnet-5.5 https://example.com/v1 g 1000000",
        ),
        (
            "PITCREW_MODEL_PROVIDER=openai-compatible PITCREW_MODEL_BASE_URL=https://example.com/v1 \
             PITCREW_MODEL_PROVIDER_NAME=lab PITCREW_MODEL_CONTEXT_WINDOW_TOKENS=8192",
            "lab gpt-oss-120b https://example.com/v1 none 8192",
        ),
        ("PITCREW_MODEL=claude-next", "anthropic claude-next https://api.anthropic.com/v1 a 200000"),
        (
            "PITCREW_MODEL_PROVIDER=bedrock AWS_REGION=eu-west-1",
            "bedrock anthropic.claude-sonnet-5-5 https://bedrock-mantle.eu-west-1.api.aws/anthropic/v1 none 1000000",
        ),
        (
            "PITCREW_MODEL_PROVIDER=vertex ANTHROPIC_VERTEX_PROJECT_ID=shop CLOUD_ML_REGION=us-east5",
            "vertex claude-sonnet-5-5 https://us-east5-aiplatform.googleapis.com/v1/projects/shop/locations/us-east5 none 1000000",
        ),
        (
            "PITCREW_MODEL_PROVIDER=azure AZURE_OPENAI_ENDPOINT=https://example.com/ AZURE_OPENAI_API_KEY=z",
            "azure gpt-6.2-sol https://example.com/openai/v1 z 922000",
        ),
        (
            "PITCREW_MODEL_PROVIDER=gemini GEMINI_API_KEY=e",
            "gemini gemini-pro-latest https://generativelanguage.googleapis.com/v1beta/openai e 1048576",
        ),
    ] {
        let config = read(&format!("ANTHROPIC_API_KEY=a OPENAI_API_KEY=o VERCEL_OIDC_TOKEN=g {settings}"));
        assert_eq!(summary(config.unwrap().settings), expected);
    }
}

#[test]
fn a_fallback_gets_only_a_key_that_belongs_at_its_address() {
    let fallback = |settings: &str| {
        let settings = settings.replace("F_", "PITCREW_FALLBACK_");
        read(&format!("ANTHROPIC_API_KEY=a {settings}")).map(|config| summary(config.fallback))
    };
    for (settings, expected) in [
        ("F_MODEL=claude-haiku-4.5", "anthropic claude-haiku-4-5 https://api.anthropic.com/v1 a 200000"),
        ("F_MODEL_PROVIDER=openai OPENAI_API_KEY=o", "openai gpt-6.2-sol https://api.openai.com/v1 o 922000"),
        (
            "F_MODEL_PROVIDER=openai-compatible F_MODEL=own F_MODEL_BASE_URL=https://example.com/v1",
            "openai-compatible own https://example.com/v1 none 32768",
        ),
    ] {
        assert_eq!(fallback(settings).unwrap(), expected);
    }
    for settings in [
        "F_MODEL_PROVIDER=openai PITCREW_MODEL_API_KEY=first",
        "F_MODEL_BASE_URL=https://example.com/v1",
        "F_MODEL_PROVIDER=openai OPENAI_API_KEY=o F_MODEL_BASE_URL=https://example.com/v1",
        "PITCREW_MODEL_BASE_URL=https://example.com/v1 F_MODEL_BASE_URL=https://api.anthropic.com/v1",
    ] {
        assert!(fallback(settings).unwrap_err().to_string().contains("PITCREW_FALLBACK_MODEL_API_KEY"));
    }
}

#[test]
fn what_is_unknown_is_warned_of() {
    let warnings = |settings| read(settings).unwrap().warnings().join("\n");
    assert!(warnings("").contains("no model is configured"));
    assert_eq!(warnings("ANTHROPIC_API_KEY=a"), "");
    let unknown = warnings("ANTHROPIC_API_KEY=a PITCREW_FALLBACK_MODEL=new");
    assert!(unknown.contains(FALLBACK[4]) && unknown.contains(FALLBACK[5]), "{unknown}");
}
