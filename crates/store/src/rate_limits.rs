//! Rate limits, shared: what a provider tells one worker holds for the fleet.

use std::time::Duration;

use pitcrew_queue::{Db, Lease, retry_on_outage};

pub async fn place(db: &Db, lease: Lease, scope: &str, wait: Duration) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "INSERT INTO pitcrew.rate_limits AS h SELECT $3, now() + make_interval(secs => $4) WHERE pitcrew.hold_lease($1, $2)
             ON CONFLICT (scope) DO UPDATE SET until = greatest(h.until, excluded.until)",
            lease.job.0,
            lease.token,
            scope,
            wait.as_secs_f64(),
        )
        .execute(db)
    })
    .await
    .map(drop)
}

pub async fn remaining(db: &Db, scope: &str) -> sqlx::Result<Option<Duration>> {
    let seconds = retry_on_outage(|| {
        sqlx::query_scalar!(
            r#"SELECT extract(epoch FROM until - now())::float8 AS "seconds!" FROM pitcrew.rate_limits
               WHERE scope = $1 AND until > now()"#,
            scope
        )
        .fetch_optional(db)
    });
    Ok(seconds.await?.map(Duration::from_secs_f64))
}
