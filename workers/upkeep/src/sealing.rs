//! Sealing the audit chain, which every replica does in the background.

use std::time::Duration;

use pitcrew_queue::{Db, is_outage};
use pitcrew_store::audit;

const SEALING_PERIOD: Duration = Duration::from_secs(2);
const PAUSE_AFTER_A_FAULT: Duration = Duration::from_secs(60);

/// Seals the audit chain every few seconds. This is not a job, which would fill history: every replica offers
/// to seal, and the database lets one at a time.
pub async fn keep_sealing(db: Db) {
    loop {
        tokio::time::sleep(SEALING_PERIOD).await;
        let end = loop {
            match audit::seal(&db).await {
                // More may wait behind a large batch.
                Ok(1000..) => {}
                end => break end,
            }
        };
        if let Some(error) = end.err().filter(|error| !is_outage(error)) {
            tracing::error!(%error, "the audit chain cannot be sealed");
            tokio::time::sleep(PAUSE_AFTER_A_FAULT).await;
        }
    }
}
