//! How far each forge has been swept for what no webhook told.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use pitcrew_forge::RepoRef;
use pitcrew_queue::{Db, Lease, retry_on_outage};

pub struct Span {
    /// The time of the last sweep, or `None` before the first.
    pub last: Option<DateTime<Utc>>,
    pub now: DateTime<Utc>,
}

pub async fn span(db: &Db, provider: &str) -> sqlx::Result<Span> {
    retry_on_outage(|| {
        sqlx::query_as!(
            Span,
            r#"SELECT (SELECT swept_at FROM pitcrew.sweeps WHERE provider = $1) AS last, now() AS "now!""#,
            provider
        )
        .fetch_one(db)
    })
    .await
}

/// Records how far all of a forge's repositories have been swept, and forgets those that are no further.
pub async fn record(db: &Db, lease: Lease, provider: &str, swept_at: DateTime<Utc>) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "WITH caught_up AS (DELETE FROM pitcrew.repository_sweeps WHERE provider = $3 AND swept_at <= $4)
             INSERT INTO pitcrew.sweeps SELECT $3, $4 WHERE pitcrew.hold_lease($1, $2)
             ON CONFLICT (provider) DO UPDATE SET swept_at = $4",
            lease.job.0,
            lease.token,
            provider,
            swept_at
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// The repositories that have been swept further than their forge as a whole, and up to when.
pub async fn repos_ahead(db: &Db, provider: &str) -> sqlx::Result<HashMap<String, DateTime<Utc>>> {
    let rows = retry_on_outage(|| {
        sqlx::query!("SELECT repo, swept_at FROM pitcrew.repository_sweeps WHERE provider = $1", provider)
            .fetch_all(db)
    });
    Ok(rows.await?.into_iter().map(|row| (row.repo, row.swept_at)).collect())
}

pub async fn record_repo(
    db: &Db,
    lease: Lease,
    repo_ref: &RepoRef,
    swept_at: DateTime<Utc>,
) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "INSERT INTO pitcrew.repository_sweeps SELECT $3, $4, $5 WHERE pitcrew.hold_lease($1, $2)
             ON CONFLICT (provider, repo) DO UPDATE SET swept_at = $5",
            lease.job.0,
            lease.token,
            repo_ref.provider.as_str(),
            &*repo_ref.repo,
            swept_at
        )
        .execute(db)
    })
    .await
    .map(drop)
}

pub async fn has_delivery(db: &Db, provider: &str, id: &str) -> sqlx::Result<bool> {
    retry_on_outage(|| {
        sqlx::query_scalar!(
            r#"SELECT EXISTS (SELECT FROM pitcrew.deliveries WHERE (delivery_id, provider) = ($2, $1)) AS "found!""#,
            provider,
            id
        )
        .fetch_one(db)
    })
    .await
}

/// The repositories that had an attempt in the last week, or have a fix open. A scheduled pipeline fails
/// in one without any push.
pub async fn recent_repos(db: &Db, provider: &str) -> sqlx::Result<Vec<String>> {
    retry_on_outage(|| {
        sqlx::query_scalar!(
            r#"SELECT repo AS "repo!" FROM pitcrew.repairs
               WHERE provider = $1 AND fingerprint IS NOT NULL AND created_at > now() - interval '7 days'
               UNION SELECT repo FROM pitcrew.repairs WHERE provider = $1 AND live"#,
            provider
        )
        .fetch_all(db)
    })
    .await
}
