//! The repositories that Pitcrew can see, as `ops.repositories` has them.

use chrono::{DateTime, Utc};
use pitcrew_queue::{Db, JobId};
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use utoipa::ToSchema;

use crate::unwrap_rows;

/// A row of `ops.repositories`, whose comments explain it.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Repository {
    pub provider: String,
    pub repo: String,
    pub policy_source: Option<String>,
    pub policy_file: Option<String>,
    pub mode: Option<String>,
    pub policy: Option<String>,
    pub problem: Option<String>,
    pub default_branch: Option<String>,
    pub sha: Option<String>,
    pub jobs: Option<Vec<CiJob>>,
    pub surveyed_at: Option<DateTime<Utc>>,
    pub last_webhook_at: Option<DateTime<Utc>>,
    pub check_job_id: Option<i64>,
    pub checked_at: Option<DateTime<Utc>>,
    pub checked_jobs: Option<Vec<CiJob>>,
    pub check_state: Option<String>,
    pub check_error: Option<String>,
}

/// One job of a repository's CI, as `pitcrew ci list --json` shows it.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct CiJob {
    pub workflow: String,
    pub job: String,
    pub name: String,
    /// `replayable`, `passed`, `failed` or `cannot_run`.
    pub state: String,
    pub reason: Option<String>,
}

impl Repository {
    /// Returns its name with its forge, which is unique.
    pub fn full_name(&self) -> String {
        format!("{}:{}", self.provider, self.repo)
    }

    /// Counts the jobs that can be replayed, and all of them.
    pub fn replayable(&self) -> Option<(usize, usize)> {
        let jobs = self.jobs.as_ref()?;
        Some((jobs.iter().filter(|job| job.state == "replayable").count(), jobs.len()))
    }
}

/// Lists the names of all, each written `forge:owner/name`, in the order of the repositories' own names.
pub async fn names(db: &Db) -> sqlx::Result<Vec<String>> {
    sqlx::query_scalar!(
        r#"SELECT provider || ':' || repo AS "name!" FROM ops.repositories ORDER BY lower(repo), provider"#
    )
    .fetch_all(db)
    .await
}

/// Reads the repositories of these names, in the same order.
pub async fn named(db: &Db, names: &[String]) -> sqlx::Result<Vec<Repository>> {
    let rows = sqlx::query_scalar!(
        r#"SELECT to_jsonb(r) AS "row!: Json<Repository>" FROM ops.repositories r
           JOIN unnest($1::text[]) WITH ORDINALITY wanted (name, n) ON name = provider || ':' || repo ORDER BY n"#,
        names
    );
    rows.fetch_all(db).await.map(unwrap_rows)
}

/// Asks for a check, unless one is under way, and returns its job.
pub async fn check(db: &Db, provider: &str, repo: &str) -> sqlx::Result<JobId> {
    sqlx::query_scalar!(r#"SELECT pitcrew.check_repository($1, $2) AS "job!: JobId""#, provider, repo)
        .fetch_one(db)
        .await
}

/// Counts the repositories that have a problem which keeps every failure from being repaired.
pub async fn count_with_problems(db: &Db) -> sqlx::Result<i64> {
    sqlx::query_scalar!(r#"SELECT count(*) AS "count!" FROM pitcrew.repositories WHERE problem IS NOT NULL"#)
        .fetch_one(db)
        .await
}
