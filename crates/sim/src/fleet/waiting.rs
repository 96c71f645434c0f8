//! Waiting for state that sends no signal of its own.

use std::time::Duration;

use anyhow::{Result, bail};
use tokio::time::{Instant, sleep};

/// The longest wait for anything. Only a fault makes anything take this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(90);

/// Looks until `look` finds something, for state that sends no signal of its own.
pub async fn until<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> Result<T> {
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        let began = Instant::now();
        if let Some(found) = look().await {
            return Ok(found);
        }
        // Looking must not take the processor from what is waited for.
        sleep((began.elapsed() * 10).clamp(Duration::from_millis(2), Duration::from_millis(100))).await;
    }
    bail!("gave up waiting for {what}")
}
