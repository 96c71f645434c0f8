//! Telling an operator, once. The database raises the alarm for a dead job by itself.

use pitcrew_queue::{Db, Lease, retry_on_outage};

/// Raises the alarm unless one about `subject` was raised today, in UTC.
pub async fn raise_daily(db: &Db, lease: Lease, subject: &str, message: &str) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "SELECT FROM pitcrew.raise_alarm($3 || to_char(now() AT TIME ZONE 'UTC', ':YYYY-MM-DD'), $4)
             WHERE pitcrew.hold_lease($1, $2)",
            lease.job.0,
            lease.token,
            subject,
            message,
        )
        .execute(db)
    })
    .await
    .map(drop)
}
