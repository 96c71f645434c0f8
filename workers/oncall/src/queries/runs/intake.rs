//! What starts a run, adds a turn to one or stops it. All text here is redacted already.

use chrono::{DateTime, Utc};
use pitcrew_queue::{Db, JobId};
use serde::Serialize;
use serde_json::{Map, Value};
use sqlx::types::Json;

use super::{Cause, Origin};
use pitcrew_store::{Delivery, DeliveryState, RunId};

/// What a new run starts with.
#[derive(Default, Serialize)]
pub struct Opening {
    pub key: String,
    pub origin: Origin,
    pub source: String,
    pub title: String,
    pub level: Option<String>,
    pub subject: Option<String>,
    pub work_id: Option<String>,
    pub meta: Map<String, Value>,
    pub message: String,
    pub sender: Option<String>,
    pub timeout_seconds: Option<u32>,
    /// Which budget is spent. The run then fails at once, and says so.
    pub over_budget: Option<String>,
}

/// Returns the newest turn of the run with that key, which may have been there before.
pub async fn open(db: &Db, opening: &Opening) -> sqlx::Result<JobId> {
    sqlx::query_scalar!(
        r#"SELECT (run).last_turn AS "turn!: JobId" FROM pitcrew.open_run($1)"#,
        Json(opening) as _
    )
    .fetch_one(db)
    .await
}

#[derive(Serialize)]
pub struct Episode {
    pub fingerprint: String,
    pub starts_at: Option<DateTime<Utc>>,
    pub is_firing: bool,
    /// Whether the episode passes the filters.
    pub is_wanted: bool,
}

/// What one delivery says of one subject.
#[derive(Serialize)]
pub struct Alert {
    #[serde(flatten)]
    pub opening: Opening,
    pub episodes: Vec<Episode>,
    /// A recovery that names no episode.
    pub ends_all: bool,
    /// The event's id. Only an alert that came as an event has this field and the next.
    pub event_id: Option<String>,
    pub delivery_id: Option<String>,
    pub coalesce_seconds: u32,
    pub refire_message: String,
    /// The most turns that re-fires may add to one run.
    pub cap: u32,
}

/// What became of an alert.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum AlertOutcome {
    Accepted,
    /// The alert was over budget, and its run only says so.
    Refused,
    Refired,
    RefiredOverBudget,
    Coalesced,
    Recovered,
    /// Other alerts of its run still fire.
    Recovering,
    Duplicate,
    /// A recovery of what no run looked into.
    NotInvestigated,
    Filtered,
}

pub struct Received {
    pub outcome: AlertOutcome,
    pub session_key: Option<String>,
    pub run_id: Option<RunId>,
    pub turn_id: Option<JobId>,
}

pub async fn receive(db: &Db, alert: &Alert) -> sqlx::Result<Received> {
    sqlx::query_as!(
        Received,
        r#"SELECT verdict AS "outcome!: AlertOutcome", session_key, run_id AS "run_id: RunId", turn_id AS "turn_id: JobId"
           FROM pitcrew.receive_alert($1)"#,
        Json(alert) as _
    )
    .fetch_one(db)
    .await
}

/// Records a delivery. The first record of a delivery stands,
/// unless that was to ignore it.
pub async fn record(
    db: &Db,
    delivery: &Delivery,
    about: Option<&str>,
    state: DeliveryState,
    reason: &str,
    run: Option<RunId>,
) -> sqlx::Result<()> {
    sqlx::query!(
        "INSERT INTO pitcrew.deliveries AS d (provider, delivery_id, event, body, state, reason, run_id, about)
         VALUES ($1, $2, $3, $4, $5::text, $6, $7, $8)
         ON CONFLICT (delivery_id, provider) DO UPDATE SET times_received = d.times_received + 1,
             state = CASE WHEN d.state = 'ignored' OR excluded.state = 'accepted' THEN excluded.state ELSE d.state END,
             reason = CASE WHEN d.state = 'ignored' OR excluded.state = 'accepted' THEN excluded.reason ELSE d.reason END,
             run_id = coalesce(d.run_id, excluded.run_id)",
        delivery.provider,
        delivery.id,
        delivery.event,
        delivery.body,
        state as _,
        reason,
        run as _,
        about,
    )
    .execute(db)
    .await
    .map(drop)
}

/// A message that is to become a turn of a run.
#[derive(Serialize)]
pub struct Message {
    pub cause: Cause,
    /// The message's text. `None` repeats the last one.
    pub message: Option<String>,
    pub sender: Option<String>,
    pub message_id: Option<String>,
    pub thread_root: Option<String>,
    pub timeout_seconds: Option<u32>,
    /// The most answered turns with this cause, if that is a follow-up.
    pub cap: u32,
    pub over_budget: Option<String>,
}

impl Message {
    pub fn new(cause: Cause) -> Self {
        let (message, sender, message_id, thread_root, timeout_seconds, cap, over_budget) =
            Default::default();
        Self { cause, message, sender, message_id, thread_root, timeout_seconds, cap, over_budget }
    }
}

/// Whether a run took a message as a turn, or why not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum TurnAdmission {
    Accepted,
    Unknown,
    AlreadyDone,
    Capped,
    OverBudget,
    Busy,
    NotFailed,
    NotResumable,
}

pub struct Added {
    pub verdict: TurnAdmission,
    pub run_id: Option<RunId>,
    pub turn_id: Option<JobId>,
}

pub async fn add_turn(db: &Db, key: &str, message: &Message) -> sqlx::Result<Added> {
    sqlx::query_as!(
        Added,
        r#"SELECT verdict AS "verdict!: TurnAdmission", run_id AS "run_id: RunId", turn_id AS "turn_id: JobId"
           FROM pitcrew.add_turn($1, $2)"#,
        key,
        Json(message) as _
    )
    .fetch_one(db)
    .await
}

/// Whether a turn was running. `None` if there is no such run.
pub async fn stop(db: &Db, key: &str, by: &str) -> sqlx::Result<Option<bool>> {
    sqlx::query_scalar!(
        r#"SELECT CASE status WHEN 'running' THEN ops.cancel(last_turn) ELSE false END AS "stopped!"
           FROM pitcrew.runs, set_config('pitcrew.actor', $2, true) WHERE session_key = $1"#,
        key,
        by
    )
    .fetch_optional(db)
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
