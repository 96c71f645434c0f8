//! Finding fixed strings. A private key has dozens of long spellings: one automaton for them takes 8 MB, and a
//! search for each reads the text dozens of times. So a glance at a few of its words comes first.

use std::ops::Range;

use memchr::memmem::Finder;

const WORD: usize = 8;
const STRIDE: usize = 24;
/// A string this long holds a whole word of the text that starts at a multiple of the stride.
const LONG: usize = STRIDE + WORD - 1;
const BUCKETS: usize = 1 << 14;

/// A set of fixed strings to search for.
pub struct Values {
    short: Vec<Finder<'static>>,
    long: Vec<Finder<'static>>,
    /// The words at the first `STRIDE` offsets of each long one, in order, and the buckets that they fall in.
    words: Vec<u64>,
    buckets: Vec<bool>,
}

impl Values {
    pub fn new(values: &[String]) -> Self {
        let finders = values.iter().map(|value| Finder::new(value).into_owned());
        let (long, short): (Vec<_>, Vec<_>) = finders.partition(|finder| finder.needle().len() >= LONG);
        let mut words: Vec<_> = long.iter().flat_map(|finder| words(&finder.needle()[..LONG], 1)).collect();
        words.sort_unstable();
        let mut buckets = vec![false; BUCKETS];
        words.iter().for_each(|word| buckets[bucket(*word)] = true);
        Self { short, long, words, buckets }
    }

    pub fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        let is_known = |word| self.buckets[bucket(word)] && self.words.binary_search(&word).is_ok();
        let long = if words(text, STRIDE).any(is_known) { &self.long[..] } else { &[] };
        let places = |finder: &Finder<'_>| {
            finder.find_iter(text).map(|start| start..start + finder.needle().len()).collect::<Vec<_>>()
        };
        self.short.iter().chain(long).flat_map(places).collect()
    }
}

fn words(text: &[u8], stride: usize) -> impl Iterator<Item = u64> {
    (0..text.len())
        .step_by(stride)
        .filter_map(|at| text[at..].first_chunk::<WORD>().copied().map(u64::from_le_bytes))
}

fn bucket(word: u64) -> usize {
    (word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BUCKETS.ilog2())) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_of_any_length_is_found_at_any_offset() {
        let alphabet: String = ('0'..='z').collect();
        for (length, offset) in (6..60).flat_map(|length| (0..60).map(move |offset| (length, offset))) {
            let (value, text) = (alphabet[..length].to_owned(), " ".repeat(offset) + &alphabet[..length]);
            let values = Values::new(&[value]);
            assert_eq!(values.find(text.as_bytes()).pop(), Some(offset..offset + length));
            assert!(values.find(&text.as_bytes()[..text.len() - 1]).is_empty());
        }
    }
}
