//! What is known of current models: their limits, their prices, and how each is asked to reason.

use std::sync::LazyLock;

use crate::{Prices, price::LongContext};

static MODELS: LazyLock<Vec<Listed>> = LazyLock::new(|| {
    let lines = include_str!("../data/models.tsv").lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| Listed::read(line).expect("a test reads this file")).collect()
});

/// How a model is asked to reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Reasoning {
    None,
    /// With a level of effort, in OpenAI's way.
    Effort,
    /// With a level of effort, in Anthropic's way.
    Adaptive,
    /// With a number of tokens, as older Claude models are.
    Budget,
}

/// A line of `data/models.tsv`.
#[derive(Debug)]
pub(crate) struct Listed {
    /// Whose prices these are: the maker's, or those of a company that hosts the model.
    seller: &'static str,
    name: &'static str,
    pub window: u32,
    pub output_limit: u32,
    pub reasoning: Reasoning,
    prices: Prices,
}

impl Listed {
    fn read(line: &'static str) -> Option<Self> {
        let fields: Vec<_> = line.split('\t').collect();
        let [seller, name, window, output_limit, reasoning, figures @ ..] = &fields[..] else { return None };
        let figures: Vec<f64> = figures.iter().map(|figure| figure.parse().ok()).collect::<Option<_>>()?;
        let &[input, output, cache_read, cache_write] = figures.first_chunk()?;
        let long = match figures[4..] {
            [from, long_input, long_output] => Some(LongContext {
                from: from as u64,
                input_factor: long_input / input,
                output_factor: long_output / output,
            }),
            _ => None,
        };
        let prices = Prices { input, output, cache_read, cache_write, long };
        let (window, output_limit) = (window.parse().ok()?, output_limit.parse().ok()?);
        Some(Self { seller, name, window, output_limit, reasoning: reasoning.parse().ok()?, prices })
    }

    /// Finds a model by any provider's spelling of its name. The line of the seller at `base_url` goes first.
    pub fn find(name: &str, base_url: &str) -> Option<&'static Self> {
        let name = name.rsplit('/').next()?.rsplit("anthropic.").next()?.split(['@', ':']).next()?;
        let name = name.to_lowercase().replace('.', "-");
        let name = name.strip_suffix("-v1").unwrap_or(&name);
        let is_date =
            |rest: &str| rest.starts_with("-20") && rest.bytes().all(|it| it == b'-' || it.is_ascii_digit());
        let named = MODELS
            .iter()
            .filter(|it| name.strip_prefix(it.name).is_some_and(|rest| rest.is_empty() || is_date(rest)));
        named.max_by_key(|it| (base_url.contains(it.seller), it.seller == "maker", it.name.len()))
    }

    /// Its prices at this address. An open model's are known only at the host that is listed.
    pub fn prices_at(&self, base_url: &str) -> Option<Prices> {
        (self.seller == "maker" || base_url.contains(self.seller)).then_some(self.prices)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_name_finds_its_model() {
        for name in [
            "claude-haiku-4-5",
            "anthropic/claude-haiku-4.5",
            "us.anthropic.claude-haiku-4-5-20251001-v1:0",
            "claude-haiku-4-5@20251001",
        ] {
            let found = Listed::find(name, "https://example.com").unwrap();
            assert!(found.name.starts_with("claude-haiku-4-5") && found.seller == "maker", "{name}");
        }
        assert!(Listed::find("claude-haiku-4-5-turbo", "").is_none());
        assert_eq!(
            Listed::find("anthropic.claude-sonnet-5-5", "https://bedrock.example.com").unwrap().seller,
            "bedrock"
        );
        let open = Listed::find("gpt-oss-120b", "").unwrap();
        assert!(
            open.prices_at("http://127.0.0.1").is_none()
                && open.prices_at("https://groq.example.com").is_some()
        );
    }
}
