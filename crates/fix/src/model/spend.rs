//! What a conversation cost.

use pitcrew_agent::Reply;
use pitcrew_forge::markdown::{code, shorten};

/// The turns, tokens and money that a conversation has taken.
#[derive(Clone, Default)]
pub struct Spend {
    models: Vec<String>,
    turns: u32,
    tokens: u64,
    uncounted_turns: u32,
    usd: f64,
    unpriced_turns: u32,
}

impl Spend {
    pub fn add(&mut self, reply: &Reply) {
        if !self.models.contains(&reply.model) {
            self.models.push(reply.model.clone());
        }
        self.turns += 1;
        match reply.usage {
            Some(it) => {
                self.tokens +=
                    [it.input, it.cache_read, it.cache_write, it.output].map(u64::from).iter().sum::<u64>()
            }
            None => self.uncounted_turns += 1,
        }
        match reply.cost_usd {
            Some(usd) => self.usd += usd,
            None => self.unpriced_turns += 1,
        }
    }

    pub fn sentence(&self) -> String {
        if self.turns == 0 {
            return "Cost: nothing, since no model was asked.".into();
        }
        let cost = if self.unpriced_turns > 0 { "unknown".into() } else { format!("${:.4}", self.usd) };
        let tokens = if self.uncounted_turns > 0 {
            "tokens not reported".into()
        } else {
            format!("{} tokens", self.tokens)
        };
        let turns = if self.turns == 1 { "turn" } else { "turns" };
        let models: Vec<_> = self.models.iter().map(|model| code(&shorten(model, 100))).collect();
        format!("Cost: {cost} ({} {turns} of {}, {tokens}).", self.turns, models.join(" and "))
    }
}
