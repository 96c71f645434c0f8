//! Measuring JSON before it is parsed. A parsed value takes about a hundred times the bytes of a tiny one.

use pitcrew_oncall::alerts::ADVISED_MAX_ALERTS;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::problem::Problem;

/// The most values of one body. 10,000 alerts with 30 labels and annotations each stay below it.
const MAX_VALUES: u32 = 500_000;
/// A body of up to this many bytes is parsed at once, and never waits for a larger one.
const SMALL_BYTES: usize = 256 * 1024;
/// The greatest weight of a light body. It is about 3 MB of text, or 50,000 values.
const LIGHT_WEIGHT: u32 = MAX_VALUES / 10;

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
            "the body is over the limit of {MAX_VALUES} JSON values. For alerts, set max_alerts to \
             {ADVISED_MAX_ALERTS} or less in the sender's webhook"
        ))),
    }
}

/// The memory for large bodies that are parsed. Each of its two parts has as much as its largest body needs.
pub(super) struct ParsingRoom {
    /// Light bodies never wait for heavy ones, which can take longer than a forge waits for its answer.
    light: Semaphore,
    heavy: Semaphore,
}

impl Default for ParsingRoom {
    fn default() -> Self {
        Self { light: Semaphore::new(LIGHT_WEIGHT as usize), heavy: Semaphore::new(MAX_VALUES as usize) }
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
        let is_heavy = weight > LIGHT_WEIGHT;
        let permit = if is_heavy { &self.heavy } else { &self.light }.acquire_many(weight).await.ok();
        let parse_afresh = || {
            // The last heavy body may have been parsed on another thread, whose free memory this one cannot use.
            if is_heavy {
                pitcrew_heap::give_back();
            }
            parse()
        };
        Ok((tokio::task::block_in_place(parse_afresh)?, permit))
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn a_body_waits_only_for_those_of_its_own_weight() {
        let room = ParsingRoom::default();
        let [light, heavy] = [30_000, 300_000].map(|values| "123456789,".repeat(values).into_bytes());
        let enter = |json| room.parse(json, || Ok(())).now_or_never().and_then(Result::ok);
        let first = enter(&heavy);
        assert!(first.is_some() && enter(&heavy).is_none());
        let second = enter(&light);
        assert!(second.is_some() && enter(&light).is_none() && enter(b"{}").is_some());
        drop((first, second));
        assert!(enter(&heavy).is_some() && enter(&light).is_some());
    }

    #[test]
    fn values_are_counted_and_their_text_is_not() {
        assert_eq!(count_values(br#"{"a": [1, 2], "b": "{[,\",\\"}"#), 5);
        assert!(check(format!("[\"{}\"]", ",{".repeat(1 << 20)).as_bytes()).is_ok());
        assert!(check(format!("[{}0]", "{},".repeat(250_000)).as_bytes()).is_err());
    }
}
