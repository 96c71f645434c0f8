//! What tokens cost.

use std::str::FromStr;

use crate::Usage;

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

impl Prices {
    /// The makers' list prices for the default models. Any other model's cost is unknown until it is configured.
    pub fn listed(model: &str) -> Option<Self> {
        match model.rsplit('/').next()? {
            "claude-sonnet-4-6" | "claude-sonnet-4.6" => {
                Some(Self { input: 3.0, output: 15.0, cache_read: 0.3, cache_write: 3.75 })
            }
            "gpt-5.1" => Some(Self { input: 1.25, output: 10.0, cache_read: 0.125, cache_write: 1.25 }),
            _ => None,
        }
    }

    pub fn cost(&self, usage: Usage) -> f64 {
        let parts = [
            (usage.input, self.input),
            (usage.output, self.output),
            (usage.cache_read, self.cache_read),
            (usage.cache_write, self.cache_write),
        ];
        parts.iter().map(|(tokens, price)| f64::from(*tokens) * price).sum::<f64>() / 1e6
    }
}

impl FromStr for Prices {
    type Err = &'static str;

    /// Parses `input,output[,cache read[,cache write]]`. A cache price that is left out is the input price.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str =
            "dollars per million tokens as input,output[,cache read[,cache write]], such as 3,15,0.3,3.75";
        let price =
            |part: &str| part.trim().parse().ok().filter(|price: &f64| price.is_finite() && *price >= 0.0);
        match text.split(',').map(price).collect::<Option<Vec<_>>>().ok_or(FORM)?[..] {
            [input, output] => Ok(Self { input, output, cache_read: input, cache_write: input }),
            [input, output, cache_read] => Ok(Self { input, output, cache_read, cache_write: input }),
            [input, output, cache_read, cache_write] => Ok(Self { input, output, cache_read, cache_write }),
            _ => Err(FORM),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_token_has_its_price() {
        let usage = Usage { input: 1_000_000, output: 100_000, cache_read: 2_000_000, cache_write: 400_000 };
        assert_eq!("3, 15, 0.25, 5".parse::<Prices>().unwrap().cost(usage), 7.0);
        assert_eq!("1,10".parse::<Prices>().unwrap().cost(usage), 4.4);
        for bad in ["3", "3,x", "3,-1", "3,NaN", "1,2,3,4,5"] {
            assert!(bad.parse::<Prices>().is_err(), "{bad}");
        }
    }
}
