//! The record of what senders have delivered, and of the answers that they got.

use chrono::{DateTime, Utc};
use pitcrew_queue::Db;
use pitcrew_store::{Delivery, DeliveryState, RunId, word_enum};
use serde_json::Value;

word_enum! {
    /// Why a firing alert is skipped.
    pub enum SkipCause {
        /// Its severity is not one of those that are investigated.
        Level,
        /// Its title is declined.
        Title,
        /// The person behind it may not start work.
        Sender,
    }
}

/// What came of a delivery.
pub struct Receipt<'a> {
    /// The titles of its alerts.
    pub about: Option<&'a str>,
    pub state: DeliveryState,
    pub reason: &'a str,
    pub run: Option<RunId>,
    /// Why its alerts were skipped, and how many there are.
    pub skipped: Option<(SkipCause, usize)>,
}

/// Records a delivery, and says whether it is the first with this id.
pub async fn record(db: &Db, delivery: &Delivery, receipt: &Receipt<'_>) -> sqlx::Result<bool> {
    let (cause, alerts) = receipt.skipped.unzip();
    sqlx::query_file_scalar!(
        "sql/record_delivery.sql",
        delivery.provider,
        delivery.id,
        delivery.event,
        delivery.body,
        receipt.state as _,
        receipt.reason,
        receipt.run as _,
        receipt.about,
        cause as _,
        alerts.map(|alerts| alerts as i64),
    )
    .fetch_one(db)
    .await
}

/// The alerts that were ever skipped for one cause.
pub struct SkippedAlerts {
    pub cause: SkipCause,
    pub alerts: i64,
    pub last_at: DateTime<Utc>,
    pub last_title: String,
    pub last_reason: String,
}

pub async fn skipped_alerts(db: &Db) -> sqlx::Result<Vec<SkippedAlerts>> {
    sqlx::query_as!(
        SkippedAlerts,
        r#"SELECT cause AS "cause: SkipCause", alerts, last_at, last_title, last_reason FROM pitcrew.skipped_alerts ORDER BY cause"#
    )
    .fetch_all(db)
    .await
}

pub async fn earlier_answer(db: &Db, action: &str) -> sqlx::Result<Option<Value>> {
    sqlx::query_scalar!("SELECT answer FROM pitcrew.actions WHERE key = $1", action).fetch_optional(db).await
}

/// The first answer stands, unless it was a refusal that only came of the same action's twin being quicker.
pub async fn keep_answer(db: &Db, action: &str, answer: &Value, took_effect: bool) -> sqlx::Result<()> {
    sqlx::query!(
        "INSERT INTO pitcrew.actions (key, answer) VALUES ($1, $2)
         ON CONFLICT (key) DO UPDATE SET answer = excluded.answer WHERE $3",
        action,
        answer,
        took_effect,
    )
    .execute(db)
    .await
    .map(drop)
}
