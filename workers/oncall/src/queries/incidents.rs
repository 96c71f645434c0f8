//! PagerDuty's incidents, and the runs that they belong to.

use chrono::{DateTime, Utc};
use pitcrew_queue::Db;
use pitcrew_store::RunId;

/// What is known of an incident.
pub struct Link {
    pub run_id: Option<RunId>,
    /// Whether it has joined the run of the alerts behind it.
    pub follows_alerts: bool,
    /// The time of its newest event.
    pub occurred_at: DateTime<Utc>,
}

pub struct GroupRun {
    pub id: RunId,
    pub session_key: String,
}

pub async fn get(db: &Db, id: &str) -> sqlx::Result<Option<Link>> {
    sqlx::query_as!(Link, r#"SELECT run_id AS "run_id: RunId", follows_alerts, occurred_at FROM pitcrew.pagerduty_incidents WHERE id = $1"#, id)
        .fetch_optional(db)
        .await
}

/// Records an incident, and has its run's reports noted on it.
pub async fn link(db: &Db, id: &str, link: Link) -> sqlx::Result<()> {
    sqlx::query!(
        "SELECT FROM pitcrew.link_incident($1, $2, $3, $4)",
        id,
        link.run_id as _,
        link.follows_alerts,
        link.occurred_at
    )
    .execute(db)
    .await
    .map(drop)
}

/// Finds the newest run that has one of these keys and fires, or did at `since`. With `of_incident`, it is one that an
/// incident has started.
pub async fn run_of_group(
    db: &Db,
    keys: &[String],
    of_incident: bool,
    since: DateTime<Utc>,
) -> sqlx::Result<Option<GroupRun>> {
    sqlx::query_as!(
        GroupRun,
        r#"SELECT id AS "id: RunId", session_key FROM pitcrew.alert_groups JOIN pitcrew.runs ON id = run_id
           WHERE key = ANY ($1) AND (origin = 'pagerduty') = $2 AND (recovered_at IS NULL OR recovered_at > $3) ORDER BY id DESC LIMIT 1"#,
        keys,
        of_incident,
        since
    )
    .fetch_optional(db)
    .await
}

pub async fn remember_group(db: &Db, keys: &[String], run: RunId) -> sqlx::Result<()> {
    sqlx::query!(
        "INSERT INTO pitcrew.alert_groups SELECT unnest($1::text[]), $2 ON CONFLICT DO NOTHING",
        keys,
        run.0
    )
    .execute(db)
    .await
    .map(drop)
}
