//! What is known of each repository that Pitcrew can see.

use chrono::{DateTime, Utc};
use pitcrew_forge::RepoRef;
use pitcrew_queue::{Db, Lease, retry_on_outage};

/// What a look at a repository's default branch has shown.
#[derive(Default)]
pub struct Findings<'a> {
    /// `own`, `default` or `none`.
    pub policy_source: &'a str,
    pub policy_file: Option<&'a str>,
    pub mode: Option<&'a str>,
    /// The policy as `pitcrew policy check` prints it.
    pub policy: Option<String>,
    pub problem: Option<String>,
    pub default_branch: Option<String>,
    pub sha: Option<String>,
    /// Its jobs, as JSON. `None` keeps those that were listed before.
    pub jobs: Option<String>,
}

pub async fn save(db: &Db, lease: Lease, repo_ref: &RepoRef, found: &Findings<'_>) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "INSERT INTO pitcrew.repositories AS r
                 (provider, repo, surveyed_at, policy_source, policy_file, mode, policy, problem, default_branch, sha, jobs)
             SELECT $3, $4, now(), $5, $6, $7, $8, $9, $10, $11, $12::text::jsonb WHERE pitcrew.hold_lease($1, $2)
             ON CONFLICT (provider, repo) DO UPDATE SET surveyed_at = now(), policy_source = $5, policy_file = $6, mode = $7,
                 policy = $8, problem = $9, default_branch = $10, sha = $11, jobs = coalesce(excluded.jobs, r.jobs)",
            lease.job.0,
            lease.token,
            repo_ref.provider.as_str(),
            &*repo_ref.repo,
            found.policy_source,
            found.policy_file,
            found.mode,
            found.policy,
            found.problem,
            found.default_branch,
            found.sha,
            found.jobs,
        )
        .execute(db)
    })
    .await
    .map(drop)
}

pub struct LastLook {
    pub surveyed_at: Option<DateTime<Utc>>,
    /// The commit whose jobs are listed.
    pub sha: Option<String>,
}

pub async fn last_look(db: &Db, repo_ref: &RepoRef) -> sqlx::Result<Option<LastLook>> {
    retry_on_outage(|| {
        sqlx::query_as!(
            LastLook,
            "SELECT surveyed_at, sha FROM pitcrew.repositories WHERE (provider, repo) = ($1, $2)",
            repo_ref.provider.as_str(),
            &*repo_ref.repo,
        )
        .fetch_optional(db)
    })
    .await
}

/// Keeps the result of the caller's check: a state and a reason for each job, as JSON.
pub async fn save_check(db: &Db, lease: Lease, repo_ref: &RepoRef, results: &str) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "UPDATE pitcrew.repositories SET checked_at = now(), checked_jobs = $5::text::jsonb
             WHERE (provider, repo) = ($3, $4) AND pitcrew.hold_lease($1, $2)",
            lease.job.0,
            lease.token,
            repo_ref.provider.as_str(),
            &*repo_ref.repo,
            results,
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// Drops a forge's repositories that the caller's survey has not seen, and that have sent no webhook for a month.
pub async fn forget_unseen(db: &Db, lease: Lease, provider: &str, since: DateTime<Utc>) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "DELETE FROM pitcrew.repositories WHERE provider = $3 AND (surveyed_at >= $4) IS NOT TRUE
               AND (last_webhook_at > now() - interval '30 days') IS NOT TRUE AND pitcrew.hold_lease($1, $2)",
            lease.job.0,
            lease.token,
            provider,
            since,
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// Moves the time of each repository's last webhook out of the deliveries, which retention deletes.
pub async fn note_webhooks(db: &Db, lease: Lease) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "INSERT INTO pitcrew.repositories (provider, repo, last_delivery_id, last_webhook_at)
             SELECT provider, repo, last_delivery_id, last_webhook_at FROM pitcrew.new_webhooks
             WHERE pitcrew.hold_lease($1, $2) ORDER BY provider, repo
             ON CONFLICT (provider, repo) DO UPDATE
             SET last_delivery_id = excluded.last_delivery_id, last_webhook_at = excluded.last_webhook_at",
            lease.job.0,
            lease.token,
        )
        .execute(db)
    })
    .await
    .map(drop)
}

pub async fn has_had_webhook(db: &Db, provider: &str, repo: &str) -> sqlx::Result<bool> {
    retry_on_outage(|| {
        sqlx::query_scalar!(
            r#"SELECT EXISTS (SELECT FROM ops.repositories WHERE (provider, repo) = ($1, $2) AND last_webhook_at IS NOT NULL) AS "found!""#,
            provider,
            repo,
        )
        .fetch_one(db)
    })
    .await
}
