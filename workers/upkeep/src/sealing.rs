//! Sealing the audit chain, which every replica does in the background.

use std::time::Duration;

use pitcrew_queue::{Db, is_outage};
use pitcrew_store::audit;

const SEALING_PERIOD: Duration = Duration::from_secs(2);
const PAUSE_AFTER_A_FAULT: Duration = Duration::from_secs(60);
/// The wait of an entry that raises an alarm, and how often a replica looks for one.
const STALLED_AFTER: Duration = Duration::from_secs(5 * 60);
const STALL_CHECK_PERIOD: Duration = Duration::from_secs(60);

/// Seals the audit chain every few seconds. This is not a job, which would fill history: every replica offers
/// to seal, and the database lets one at a time.
pub async fn keep_sealing(db: Db) {
    tokio::join!(seal(&db), watch_for_stall(&db));
}

async fn watch_for_stall(db: &Db) {
    loop {
        // Entries that waited while no replica ran get their turn first.
        tokio::time::sleep(SEALING_PERIOD * 2).await;
        if let Some(error) =
            audit::raise_alarm_if_stalled(db, STALLED_AFTER).await.err().filter(|it| !is_outage(it))
        {
            tracing::error!(%error, "could not look whether the audit chain is being sealed");
        }
        tokio::time::sleep(STALL_CHECK_PERIOD).await;
    }
}

async fn seal(db: &Db) {
    loop {
        tokio::time::sleep(SEALING_PERIOD).await;
        let end = loop {
            match audit::seal(db).await {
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
