//! Adding up spans of time that may overlap, as those of nested and parallel steps do.

use std::{ops::Range, time::Duration};

/// The time that lies within at least one of these spans of milliseconds.
pub(crate) fn time_covered(spans: impl IntoIterator<Item = Range<i64>>) -> Duration {
    let mut spans: Vec<_> = spans.into_iter().collect();
    spans.sort_by_key(|span| span.start);
    let (mut covered, mut reached) = (0, i64::MIN);
    for span in spans {
        covered += (span.end - span.start.max(reached)).max(0);
        reached = reached.max(span.end);
    }
    Duration::from_millis(covered.unsigned_abs())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_and_parallel_steps_count_once_and_gaps_not_at_all() {
        assert_eq!(time_covered([10..20, 30..60, 0..100]).as_millis(), 100);
        assert_eq!(time_covered([0..50, 20..70]).as_millis(), 70);
        assert_eq!(time_covered([500..510, 0..10]).as_millis(), 20);
        assert_eq!(time_covered([]), Duration::ZERO);
    }
}
