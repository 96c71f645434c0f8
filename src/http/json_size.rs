//! Measuring JSON before it is parsed. A parsed value takes about a hundred times the bytes of a tiny one.

use tokio::sync::{Semaphore, SemaphorePermit};

use super::problem::Problem;

/// The most values of one body. 10,000 alerts with 30 labels and annotations each stay below it.
const MAX_VALUES: u32 = 500_000;
/// A body of up to this many bytes is parsed at once, and never waits for a larger one.
const SMALL_BYTES: usize = 256 * 1024;

/// Counts the items of all arrays and objects, and those containers themselves.
fn count_values(json: &[u8]) -> u32 {
    let (mut count, mut is_in_string, mut bytes) = (1, false, json.iter());
    while let Some(byte) = bytes.next().filter(|_| count <= MAX_VALUES) {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' if is_in_string => _ = bytes.next(),
            b',' | b'[' | b'{' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}

/// Refuses a body with too many values. It returns their number, or 0 for a small body.
pub(super) fn check(json: &[u8]) -> Result<u32, Problem> {
    match if json.len() <= SMALL_BYTES { 0 } else { count_values(json) } {
        count @ ..=MAX_VALUES => Ok(count),
        _ => Err(Problem::too_large(format!(
            "the body is over the limit of {MAX_VALUES} JSON values. For alerts, set max_alerts to 5000 or less in the sender's webhook"
        ))),
    }
}

/// The memory for large bodies that are parsed, which is as much as the largest needs.
pub(super) struct ParsingRoom(Semaphore);

impl Default for ParsingRoom {
    fn default() -> Self {
        Self(Semaphore::new(MAX_VALUES as usize))
    }
}

impl ParsingRoom {
    /// Parses a body when there is room for it. The room is taken until the permit is dropped.
    pub async fn parse<T>(
        &self,
        json: &[u8],
        parse: impl FnOnce() -> Result<T, Problem>,
    ) -> Result<(T, Option<SemaphorePermit<'_>>), Problem> {
        // A long string is copied several times too.
        let weight = match check(json)? {
            0 => return Ok((parse()?, None)),
            values => values.max((json.len() / 64).try_into().unwrap_or(MAX_VALUES)).min(MAX_VALUES),
        };
        let permit = self.0.acquire_many(weight).await.ok();
        let parse_afresh = || {
            // The last large body may have been parsed on another thread, whose free memory this one cannot use.
            pitcrew_heap::give_back();
            parse()
        };
        Ok((tokio::task::block_in_place(parse_afresh)?, permit))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_counted_and_their_text_is_not() {
        assert_eq!(count_values(br#"{"a": [1, 2], "b": "{[,\",\\"}"#), 5);
        assert!(check(format!("[\"{}\"]", ",{".repeat(1 << 20)).as_bytes()).is_ok());
        assert!(check(format!("[{}0]", "{},".repeat(250_000)).as_bytes()).is_err());
    }
}
