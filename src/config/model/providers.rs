//! Each provider's default model, address and key.

use pitcrew_agent::{CloudAccount, Credential, Provider};

use crate::config::Env;

pub fn default_model(provider: Provider) -> &'static str {
    match provider {
        Provider::Anthropic | Provider::Vertex => "claude-sonnet-5-5",
        Provider::Bedrock => "anthropic.claude-sonnet-5-5",
        Provider::Gateway => "anthropic/claude-sonnet-5.5",
        Provider::OpenAi | Provider::Azure => "gpt-6.2-sol",
        Provider::Gemini => "gemini-pro-latest",
        Provider::OpenAiCompatible => "gpt-oss-120b",
    }
}

fn aws_region(env: &Env) -> Option<&str> {
    env.get("AWS_REGION").or(env.system("AWS_DEFAULT_REGION"))
}

/// Returns the API's address: the given one, or else the provider's own. All of their settings are read, so that all
/// count as settings.
pub fn address(env: &Env, provider: Provider, given: Option<&str>) -> Option<String> {
    let (region, azure) = (aws_region(env), env.get("AZURE_OPENAI_ENDPOINT"));
    let project = env.get("ANTHROPIC_VERTEX_PROJECT_ID").or(env.system("GOOGLE_CLOUD_PROJECT"));
    let location = env.get("CLOUD_ML_REGION").unwrap_or("global");
    let url = match (given, provider) {
        (Some(url), _) => url.to_owned(),
        (_, Provider::Anthropic) => "https://api.anthropic.com/v1".into(),
        (_, Provider::OpenAi) => "https://api.openai.com/v1".into(),
        (_, Provider::Gateway) => "https://ai-gateway.vercel.sh".into(),
        (_, Provider::Gemini) => "https://generativelanguage.googleapis.com/v1beta/openai".into(),
        (_, Provider::Bedrock) => format!("https://bedrock-mantle.{}.api.aws/anthropic/v1", region?),
        (_, Provider::Azure) => azure?.trim_end_matches('/').into(),
        (_, Provider::Vertex) => {
            let host = match location {
                "global" => "aiplatform".into(),
                "us" | "eu" => format!("aiplatform.{location}.rep"),
                _ => format!("{location}-aiplatform"),
            };
            format!("https://{host}.googleapis.com/v1/projects/{}/locations/{location}", project?)
        }
        (_, Provider::OpenAiCompatible) => return None,
    };
    // These two may be named by their host alone.
    Some(match (provider, url.matches('/').count()) {
        (Provider::Gateway, 2) => url + "/v1",
        (Provider::Azure, 2) => url + "/openai/v1",
        _ => url,
    })
}

/// Returns the variables from which the provider's cloud finds its credentials.
pub fn cloud_account(env: &Env, provider: Provider) -> CloudAccount {
    if !matches!(provider, Provider::Bedrock | Provider::Vertex) {
        return CloudAccount::default();
    }
    let is_of_cloud = |name: &str| {
        name == "HOME"
            || ["AWS_", "GOOGLE_", "GCE_", "CLOUDSDK_", "XDG_"].iter().any(|it| name.starts_with(it))
    };
    let variables = env
        .values
        .iter()
        .filter(|(name, _)| is_of_cloud(name))
        .map(|(name, value)| (name.clone(), value.clone()));
    CloudAccount { region: aws_region(env).unwrap_or("us-east-1").into(), variables: variables.collect() }
}

pub fn model_name(provider: Provider, given: &str) -> String {
    let name = given.strip_prefix(&format!("{}/", provider.name())).unwrap_or(given);
    match provider {
        Provider::Anthropic if name.starts_with("claude-") => name.replace('.', "-"),
        Provider::Gateway => given.into(),
        _ => name.into(),
    }
}

/// The key under the name that the provider's own tools use. All are read, so that all count as settings.
pub fn providers_key(env: &Env, provider: Provider) -> Option<Credential> {
    let key = |name| env.get(name).map(|key| Credential::ApiKey(key.into()));
    let token = env.get("ANTHROPIC_AUTH_TOKEN").map(|token| Credential::Token(token.into()));
    let (anthropic, openai) = (key("ANTHROPIC_API_KEY").or(token), key("OPENAI_API_KEY"));
    let gateway = key("AI_GATEWAY_API_KEY").or(key("VERCEL_OIDC_TOKEN"));
    let azure = key("AZURE_OPENAI_API_KEY")
        .or(env.get("AZURE_OPENAI_AD_TOKEN").map(|it| Credential::Token(it.into())));
    let (bedrock, gemini) = (key("AWS_BEARER_TOKEN_BEDROCK"), key("GEMINI_API_KEY"));
    match provider {
        Provider::Bedrock => bedrock,
        Provider::Azure => azure,
        Provider::Gemini => gemini,
        Provider::Anthropic => anthropic,
        Provider::OpenAi => openai,
        // OpenAI's key is not for whichever server this is.
        Provider::OpenAiCompatible | Provider::Vertex => None,
        Provider::Gateway => gateway,
    }
}
