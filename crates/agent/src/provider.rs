//! The kinds of provider, and what is known of their models.

use std::str::FromStr;

/// A kind of provider, which decides the format of requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Anthropic,
    OpenAi,
    OpenAiCompatible,
    Gateway,
}

impl Provider {
    pub fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::OpenAi => "openai",
            Self::OpenAiCompatible => "openai-compatible",
            Self::Gateway => "gateway",
        }
    }
}

impl FromStr for Provider {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let mut all = [Self::Anthropic, Self::OpenAi, Self::OpenAiCompatible, Self::Gateway].into_iter();
        all.find(|provider| provider.name().eq_ignore_ascii_case(name))
            .ok_or("anthropic, openai, openai-compatible or gateway")
    }
}

/// Returns a known model's context window in tokens. A family has the figure that holds for its usual
/// members, and the first match counts.
pub fn listed_context_window(model: &str) -> Option<u32> {
    const WINDOWS: [(&str, u32); 7] = [
        ("claude-sonnet-4-6", 1_000_000),
        ("claude-opus-4-6", 1_000_000),
        ("claude-", 200_000),
        // Of its 400,000, only so many may be input.
        ("gpt-5", 272_000),
        ("gpt-4-1", 1_000_000),
        ("gpt-4o", 128_000),
        ("gpt-oss", 131_072),
    ];
    let model = model.rsplit('/').next()?.replace('.', "-");
    WINDOWS.iter().find(|(family, _)| model.starts_with(family)).map(|(_, tokens)| *tokens)
}
