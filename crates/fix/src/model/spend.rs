//! What a conversation cost.

use pitcrew_agent::Reply;
use pitcrew_forge::markdown::{code, shorten};
use serde::{Deserialize, Serialize};

/// The turns, tokens and money that a conversation has taken.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Spend {
    models: Vec<String>,
    turns: u32,
    tokens: u64,
    usd: f64,
    has_estimated_usage: bool,
    has_estimated_price: bool,
}

impl Spend {
    pub fn add(&mut self, reply: &Reply) {
        if !self.models.contains(&reply.model) {
            self.models.push(reply.model.clone());
        }
        self.turns += 1;
        self.tokens += reply.usage.map_or(0, |usage| usage.all_input() + u64::from(usage.output));
        self.usd += reply.cost_usd.unwrap_or(0.0);
        self.has_estimated_usage |= reply.has_estimated_usage || reply.usage.is_none();
        self.has_estimated_price |= reply.has_estimated_price || reply.cost_usd.is_none();
    }

    pub fn usd(&self) -> f64 {
        self.usd
    }

    pub fn sentence(&self) -> String {
        if self.turns == 0 {
            return "Cost: nothing, since no model was asked.".into();
        }
        let (about, why) = match (self.has_estimated_price, self.has_estimated_usage) {
            (true, _) => {
                ("about ", " That is an estimate at a dear model's prices: set `PITCREW_MODEL_PRICES`.")
            }
            (_, true) => ("about ", " That is an estimate, since the provider reported no usage."),
            _ => ("", ""),
        };
        let Self { usd, turns, tokens, .. } = self;
        let unit = if *turns == 1 { "turn" } else { "turns" };
        let models: Vec<_> = self.models.iter().map(|model| code(&shorten(model, 100))).collect();
        format!("Cost: {about}${usd:.4} ({turns} {unit} of {}, {tokens} tokens).{why}", models.join(" and "))
    }
}
