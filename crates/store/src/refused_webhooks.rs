//! The count of the webhooks that each route has refused for their signature or token.

use chrono::{DateTime, Utc};
use pitcrew_queue::Db;

/// The number at which a route's count stops.
pub const MAX_TIMES: i32 = 9999;

/// The webhooks that one route has refused, with no break of seven days between them.
pub struct RefusedWebhooks {
    pub route: String,
    pub times: i32,
    pub last_at: DateTime<Utc>,
    /// What was wrong with the last one.
    pub cause: String,
    /// What its sender was told to put right.
    pub cure: String,
    /// Whether the route has accepted a webhook after the last that it refused.
    pub accepted_since: bool,
}

/// Adds to a route's count.
pub async fn add(db: &Db, route: &str, times: i32, cause: &str, cure: &str) -> sqlx::Result<()> {
    sqlx::query!(
        "INSERT INTO pitcrew.refused_webhooks AS old VALUES ($1, least($2::integer, $5::integer), now(), $3, $4, false)
         ON CONFLICT (route) DO UPDATE
         SET times = least(excluded.times + CASE WHEN old.last_at > now() - interval '7 days' THEN old.times ELSE 0 END, $5),
             last_at = now(), cause = $3, cure = $4, accepted_since = false",
        route,
        times,
        cause,
        cure,
        MAX_TIMES,
    )
    .execute(db)
    .await
    .map(drop)
}

/// Notes that a route has accepted a webhook.
pub async fn note_accepted(db: &Db, route: &str) -> sqlx::Result<()> {
    sqlx::query!(
        "UPDATE pitcrew.refused_webhooks SET accepted_since = true WHERE route = $1 AND NOT accepted_since",
        route
    )
    .execute(db)
    .await
    .map(drop)
}

/// Lists the routes that have refused a webhook in the last seven days.
pub async fn recent(db: &Db) -> sqlx::Result<Vec<RefusedWebhooks>> {
    sqlx::query_as!(
        RefusedWebhooks,
        "SELECT route, times, last_at, cause, cure, accepted_since FROM pitcrew.refused_webhooks
         WHERE last_at > now() - interval '7 days' ORDER BY route"
    )
    .fetch_all(db)
    .await
}
