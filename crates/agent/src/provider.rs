//! The kinds of provider.

use std::str::FromStr;

use strum::VariantArray;

/// A kind of provider, which decides the format of requests and how they are authorised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum Provider {
    Anthropic,
    OpenAi,
    OpenAiCompatible,
    Gateway,
    /// Claude at Amazon.
    Bedrock,
    /// Claude at Google.
    Vertex,
    /// OpenAI's models at Microsoft.
    Azure,
    Gemini,
}

/// The three APIs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Messages,
    Responses,
    Chat,
}

impl Provider {
    pub fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::OpenAi => "openai",
            Self::OpenAiCompatible => "openai-compatible",
            Self::Gateway => "gateway",
            Self::Bedrock => "bedrock",
            Self::Vertex => "vertex",
            Self::Azure => "azure",
            Self::Gemini => "gemini",
        }
    }

    pub(crate) fn format(self) -> Format {
        match self {
            Self::Anthropic | Self::Bedrock | Self::Vertex => Format::Messages,
            Self::OpenAi | Self::Azure => Format::Responses,
            Self::OpenAiCompatible | Self::Gateway | Self::Gemini => Format::Chat,
        }
    }

    /// Whether it can be asked with no key: a server of one's own, or a cloud that knows the machine.
    pub fn works_without_key(self) -> bool {
        matches!(self, Self::OpenAiCompatible | Self::Bedrock | Self::Vertex)
    }
}

impl FromStr for Provider {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = Self::VARIANTS.iter().find(|provider| provider.name().eq_ignore_ascii_case(name));
        found
            .copied()
            .ok_or("anthropic, openai, openai-compatible, gateway, bedrock, vertex, azure or gemini")
    }
}
