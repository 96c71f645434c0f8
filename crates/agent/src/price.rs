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
    pub(crate) long: Option<LongContext>,
}

/// How much dearer a request is whose input is longer than `from` tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LongContext {
    pub from: u64,
    pub input_factor: f64,
    pub output_factor: f64,
}

impl Prices {
    /// Those of a dear model. They stand in for unknown ones, so that budgets hold.
    pub const DEAR: Self = Self { input: 10.0, output: 50.0, cache_read: 1.0, cache_write: 12.5, long: None };

    pub fn cost(&self, usage: Usage) -> f64 {
        let inputs = [
            (usage.input, self.input),
            (usage.cache_read, self.cache_read),
            (usage.cache_write, self.cache_write),
        ];
        let input: f64 = inputs.iter().map(|(tokens, price)| f64::from(*tokens) * price).sum();
        let long = self.long.filter(|long| usage.all_input() > long.from);
        let (input_factor, output_factor) = long.map_or((1.0, 1.0), |it| (it.input_factor, it.output_factor));
        (input * input_factor + f64::from(usage.output) * self.output * output_factor) / 1e6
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
            [input, output] => Ok(Self { input, output, cache_read: input, cache_write: input, long: None }),
            [input, output, cache_read] => {
                Ok(Self { input, output, cache_read, cache_write: input, long: None })
            }
            [input, output, cache_read, cache_write] => {
                Ok(Self { input, output, cache_read, cache_write, long: None })
            }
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
        let long = Some(LongContext { from: 200_000, input_factor: 2.0, output_factor: 1.5 });
        assert_eq!(Prices { long, .."3, 15, 0.25, 5".parse().unwrap() }.cost(usage), 13.25);
        for bad in ["3", "3,x", "3,-1", "3,NaN", "1,2,3,4,5"] {
            assert!(bad.parse::<Prices>().is_err(), "{bad}");
        }
    }
}
