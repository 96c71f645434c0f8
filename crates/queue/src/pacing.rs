//! Jittered delays. The `backoff` crate is no longer maintained, so only this module names it.

use std::time::Duration;

use backoff::{ExponentialBackoff, ExponentialBackoffBuilder, backoff::Backoff as _};

pub(crate) struct Backoff(ExponentialBackoff);

impl Backoff {
    fn new(first: Duration, longest: Duration) -> Self {
        Self(
            ExponentialBackoffBuilder::new()
                .with_initial_interval(first)
                .with_max_interval(longest)
                .with_multiplier(2.0)
                .with_randomization_factor(0.25)
                .with_max_elapsed_time(None)
                .build(),
        )
    }

    pub(crate) fn reconnect() -> Self {
        Self::new(Duration::from_millis(50), Duration::from_millis(1500))
    }

    fn next(&mut self) -> Duration {
        self.0.next_backoff().unwrap_or(self.0.max_interval)
    }

    pub(crate) async fn wait(&mut self) {
        tokio::time::sleep(self.next()).await;
    }
}

/// The wait after `earlier` failures in a row and one more: doubling from `first` to `longest`, give or take a quarter.
pub fn retry_delay(earlier: u32, first: Duration, longest: Duration) -> Duration {
    let mut backoff = Backoff::new(first.min(longest), longest);
    (0..=earlier.min(40)).map(|_| backoff.next()).last().unwrap_or(first)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn delays_double_up_to_the_cap_with_jitter() {
        for (earlier, seconds) in [(0, 1.0), (1, 2.0), (4, 16.0), (9, 300.0), (u32::MAX, 300.0)] {
            let delays: HashSet<_> = (0..20)
                .map(|_| retry_delay(earlier, Duration::from_secs(1), Duration::from_secs(300)))
                .collect();
            assert!(delays.len() > 1, "no jitter");
            assert!(delays.iter().all(|delay| (0.749..=1.251).contains(&(delay.as_secs_f64() / seconds))));
        }
    }
}
