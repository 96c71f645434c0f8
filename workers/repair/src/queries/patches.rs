//! One model run for one breakage: the patches that are known, and which repair leads in finding one.

use std::time::Duration;

use pitcrew_queue::{Db, JobId, Lease, retry_on_outage};

/// The newest repairs of the same repository that left a patch for this repair's failure.
pub async fn known(db: &Db, id: JobId) -> sqlx::Result<Vec<JobId>> {
    retry_on_outage(|| {
        sqlx::query_scalar!(
            r#"SELECT k.repair_id AS "id: JobId" FROM pitcrew.repairs r JOIN pitcrew.known_patches k USING (provider, repo, fingerprint)
             WHERE r.id = $1 AND k.repair_id <> $1 ORDER BY 1 DESC LIMIT 5"#,
            id.0
        )
        .fetch_all(db)
    })
    .await
}

pub async fn read(db: &Db, repair: JobId) -> sqlx::Result<Option<String>> {
    retry_on_outage(|| {
        sqlx::query_scalar!("SELECT fix FROM pitcrew.known_patches WHERE repair_id = $1", repair.0)
            .fetch_optional(db)
    })
    .await
}

/// Keeps this repair's fix, and lets those go on that waited for it.
pub async fn remember(db: &Db, lease: Lease, fix: &str) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "WITH kept AS (
                 INSERT INTO pitcrew.known_patches
                 SELECT id, provider, repo, fingerprint, $3 FROM pitcrew.repairs WHERE id = $1
                 ON CONFLICT DO NOTHING)
             SELECT FROM pitcrew.give_up_lead($1) WHERE pitcrew.hold_lease($1, $2)",
            lease.job.0,
            lease.token,
            fix
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// Drops the patches for a repair's failure: CI or a person has judged one of them wrong.
pub async fn forget(db: &Db, lease: Lease, repair: JobId) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "DELETE FROM pitcrew.known_patches k USING pitcrew.repairs r
             WHERE r.id = $3 AND (k.provider, k.repo, k.fingerprint) = (r.provider, r.repo, r.fingerprint)
               AND pitcrew.hold_lease($1, $2)",
            lease.job.0,
            lease.token,
            repair.0
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// Returns the repair that leads on this one's failure. One that has led for `patience` is replaced.
pub async fn take_lead(db: &Db, lease: Lease, patience: Duration) -> sqlx::Result<JobId> {
    retry_on_outage(|| {
        sqlx::query_file_scalar!("sql/take_lead.sql", lease.job.0, lease.token, patience.as_secs_f64())
            .fetch_one(db)
    })
    .await
    .map(JobId)
}

pub async fn give_up_lead(db: &Db, lease: Lease) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "SELECT FROM pitcrew.give_up_lead($1) WHERE pitcrew.hold_lease($1, $2)",
            lease.job.0,
            lease.token
        )
        .execute(db)
    })
    .await
    .map(drop)
}
