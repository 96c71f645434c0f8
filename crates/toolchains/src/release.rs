//! Reads and orders the version of one release.

use std::cmp::Ordering;

/// The most numbers that are read of a version.
const MAX_NUMBERS: usize = 4;
/// What opens the label of a prerelease, with its place in their order.
const STAGES: [(&str, u8); 7] =
    [("dev", 0), ("alpha", 1), ("a", 1), ("beta", 2), ("b", 2), ("pre", 3), ("rc", 4)];

/// The numbers of a version, filled up with zeros.
pub(crate) type Numbers = [u64; MAX_NUMBERS];
/// The stage of a prerelease, and its number within that stage.
pub(crate) type Prerelease = (u8, u64);

/// A version such as `3.12.1`, `1.22rc1` or `3.13.0t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Release {
    pub numbers: Numbers,
    /// How many of the numbers were written.
    pub written: usize,
    pub prerelease: Option<Prerelease>,
    pub free_threaded: bool,
}

impl Release {
    /// Reads the version that opens `text`.
    /// A suffix that means nothing here, such as `-slim`, is passed over.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().trim_start_matches('v');
        let text = text.split('+').next()?;
        let (mut numbers, mut written, mut rest) = (Numbers::default(), 0, text);
        while written < MAX_NUMBERS {
            let next = if written == 0 { Some(rest) } else { rest.strip_prefix('.') };
            let Some((number, after)) = next.and_then(leading_number) else { break };
            (numbers[written], rest) = (number.into(), after);
            written += 1;
        }
        let after_digits = rest.trim_start_matches(|c: char| c != 't');
        let free_threaded = (after_digits == "t" || after_digits.starts_with("t-"))
            && text[..text.len() - after_digits.len()].ends_with(|c: char| c.is_ascii_digit());
        (written > 0).then(|| Self { numbers, written, prerelease: prerelease(rest), free_threaded })
    }

    /// Gives a key that sorts older releases first.
    pub fn order(&self) -> (Numbers, bool, Option<Prerelease>) {
        (self.numbers, self.prerelease.is_none(), self.prerelease)
    }

    /// Gives the first version past all those that share this one's first `count` numbers.
    pub fn past(&self, count: usize) -> Numbers {
        std::array::from_fn(|place| match (place + 1).cmp(&count) {
            Ordering::Less => self.numbers[place],
            Ordering::Equal => self.numbers[place] + 1,
            Ordering::Greater => 0,
        })
    }
}

fn leading_number(text: &str) -> Option<(u32, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}

fn prerelease(suffix: &str) -> Option<Prerelease> {
    let label = suffix.trim_start_matches(['t', '-', '.', '_']);
    let word = label.split(|c: char| !c.is_ascii_alphabetic()).next()?;
    let (_, stage) = STAGES.iter().find(|(name, _)| *name == word)?;
    let number = leading_number(label[word.len()..].trim_start_matches(['.', '-']));
    Some((*stage, number.map_or(0, |(number, _)| number.into())))
}

/// Orders two versions by their numbers.
/// A prerelease comes before its release, and text that is no version before all.
pub fn compare_versions(a: &str, b: &str) -> Ordering {
    let order = |text| Release::parse(text).map(|release| release.order());
    order(a).cmp(&order(b))
}
