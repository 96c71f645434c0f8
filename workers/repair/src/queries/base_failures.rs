//! What last failed on a branch, which the failures of its pull requests are compared with.

use pitcrew_queue::{Db, JobId, Lease, retry_on_outage};

use super::repairs::{Outcome, Subject};

pub struct BaseFailure {
    pub sha: String,
    /// The failed jobs' logs, as JSON.
    pub logs: String,
    /// Whether the forge was asked so lately that a rerun is unlikely to have changed its answer.
    pub is_fresh: bool,
}

pub async fn get(db: &Db, provider: &str, repo: &str, branch: &str) -> sqlx::Result<Option<BaseFailure>> {
    retry_on_outage(|| {
        sqlx::query_as!(
            BaseFailure,
            r#"SELECT sha, logs, noted_at > now() - interval '10 minutes' AS "is_fresh!" FROM pitcrew.base_failures
               WHERE (provider, repo, branch) = ($1, $2, $3) AND noted_at > now() - interval '6 hours'"#,
            provider,
            repo,
            branch,
        )
        .fetch_optional(db)
    })
    .await
}

/// Keeps a branch's failure in place of its last, and drops those that are too old to be read.
pub async fn remember(db: &Db, lease: Lease, subject: Subject<'_>, logs: &str) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "WITH expired AS (
                 DELETE FROM pitcrew.base_failures WHERE ctid = ANY (ARRAY(
                     SELECT ctid FROM pitcrew.base_failures
                     WHERE noted_at < now() - interval '6 hours' AND (provider, repo, branch) <> ($3, $4, $5)
                     LIMIT 10 FOR UPDATE SKIP LOCKED)))
             INSERT INTO pitcrew.base_failures (provider, repo, branch, sha, logs)
             SELECT $3, $4, $5, $6, $7 WHERE pitcrew.hold_lease($1, $2)
             ON CONFLICT (provider, repo, branch) DO UPDATE SET sha = $6, logs = $7, policy = NULL, noted_at = now()",
            lease.job.0,
            lease.token,
            subject.provider,
            subject.repo,
            subject.branch,
            subject.sha,
            logs,
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// Keeps the policy, as JSON, beside the failure of the default branch that it was read from.
pub async fn remember_policy(db: &Db, lease: Lease, subject: Subject<'_>, policy: &str) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "UPDATE pitcrew.base_failures SET policy = $7
             WHERE (provider, repo, branch, sha) = ($3, $4, $5, $6) AND pitcrew.hold_lease($1, $2)",
            lease.job.0,
            lease.token,
            subject.provider,
            subject.repo,
            subject.branch,
            subject.sha,
            policy,
        )
        .execute(db)
    })
    .await
    .map(drop)
}

pub struct KeptPolicy {
    pub branch: String,
    pub sha: String,
    pub policy: String,
}

pub async fn kept_policy(db: &Db, provider: &str, repo: &str) -> sqlx::Result<Option<KeptPolicy>> {
    retry_on_outage(|| {
        sqlx::query_as!(
            KeptPolicy,
            r#"SELECT branch, sha, policy AS "policy!" FROM pitcrew.base_failures
               WHERE (provider, repo) = ($1, $2) AND policy IS NOT NULL AND noted_at > now() - interval '10 minutes'"#,
            provider,
            repo,
        )
        .fetch_optional(db)
    })
    .await
}

/// The latest attempt to repair a commit of a base branch.
pub struct BaseRepair {
    pub id: JobId,
    pub outcome: Option<Outcome>,
    pub pull_request_url: Option<String>,
    pub is_at_work: bool,
}

/// Finds the repair that answers for a commit. One with a pull request comes first.
pub async fn repair_of(db: &Db, subject: Subject<'_>) -> sqlx::Result<Option<BaseRepair>> {
    retry_on_outage(|| {
        sqlx::query_as!(
            BaseRepair,
            r#"SELECT id AS "id: JobId", outcome::text AS "outcome: Outcome", pull_request_url,
                      outcome IS NULL AND NOT EXISTS (SELECT FROM pitcrew.finished_jobs f WHERE f.id = r.id) AS "is_at_work!"
               FROM pitcrew.repairs r WHERE (sha, repo, branch, provider) = ($4, $2, $3, $1)
                 AND NOT EXISTS (SELECT FROM pitcrew.code_fixes WHERE repair_id = r.id)
               ORDER BY pull_request_url IS NULL, id + 0 DESC LIMIT 1"#,
            subject.provider,
            subject.repo,
            subject.branch,
            subject.sha,
        )
        .fetch_optional(db)
    })
    .await
}

/// Whether another repair of this one's branch was left to a repair of that commit of its base.
pub async fn was_deferred_to(db: &Db, id: JobId, base_sha: &str) -> sqlx::Result<bool> {
    retry_on_outage(|| {
        sqlx::query_scalar!(
            r#"SELECT EXISTS (
                   SELECT FROM pitcrew.repairs own JOIN pitcrew.repairs o USING (provider, repo, branch)
                   JOIN pitcrew.repairs base ON base.id = o.base_repair_id
                   WHERE own.id = $1 AND o.sha <> own.sha AND base.sha = $2) AS "found!""#,
            id.0,
            base_sha,
        )
        .fetch_one(db)
    })
    .await
}
