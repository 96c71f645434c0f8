//! What other jobs read and write of a repair: those that follow its fix, and those that carry it on.

use pitcrew_forge::PullRequest;
use pitcrew_queue::{Db, JobId, Lease, retry_on_outage};

use super::repairs::{Outcome, Subject};

/// A repair as its follow-ups read it.
#[derive(Clone)]
pub struct RepairRow {
    pub id: JobId,
    pub provider: String,
    pub repo: String,
    pub branch: String,
    pub sha: String,
    pub live: bool,
    pub outcome: Option<Outcome>,
    pub reason: Option<String>,
    pub mode: Option<String>,
    /// The pull request on which people follow the repair.
    pub comment_pr: Option<i64>,
    /// The workflows that failed.
    pub workflows: Vec<String>,
    pub proven: bool,
    pub trusted: bool,
    pub pull_request: Option<i64>,
    pub pull_request_url: Option<String>,
    pub fix_branch: Option<String>,
    pub fix_sha: Option<String>,
    /// Whether the fix is proven and trusted as soon as the commit status that failed is green on it.
    pub awaits_status: bool,
    /// Whether its pull request has been put in a merge queue.
    pub is_queued: bool,
    pub is_continuation: bool,
    /// Whether it is for an incident, and so for no failure of CI.
    pub is_code_fix: bool,
    /// The time since the repair or its job ended.
    pub seconds_since_end: f64,
    /// The last error of the repair's job, once that job is over.
    pub job_ended_with: Option<String>,
    pub job_was_cancelled: bool,
    pub awaits_rerun: bool,
    /// The address of the fix for a later commit of its branch.
    pub newer_pull_request: Option<String>,
}

impl RepairRow {
    pub fn subject(&self) -> Subject<'_> {
        Subject { provider: &self.provider, repo: &self.repo, branch: &self.branch, sha: &self.sha }
    }

    /// Whether the repair has a fix that CI or a person has yet to settle.
    pub fn is_open(&self) -> bool {
        match self.outcome {
            Some(Outcome::Published | Outcome::Verified) => self.pull_request.is_some(),
            outcome => outcome == Some(Outcome::Pushed),
        }
    }
}

pub async fn get(db: &Db, id: JobId) -> sqlx::Result<Option<RepairRow>> {
    retry_on_outage(|| sqlx::query_file_as!(RepairRow, "sql/followed_repair.sql", id.0).fetch_optional(db))
        .await
}

/// Finds the newest repair with a pull request that is from this branch, or is open and fixes this commit of it.
pub async fn with_pull_request(db: &Db, subject: Subject<'_>) -> sqlx::Result<Option<RepairRow>> {
    let id = retry_on_outage(|| {
        sqlx::query_scalar!(
            r#"SELECT max(id) AS "id: JobId" FROM pitcrew.repairs
             WHERE (provider, repo) = ($1, $2) AND pull_request IS NOT NULL AND outcome IS NOT NULL
               AND (fix_branch = $3 OR (live AND (branch, sha) = ($3, $4)))"#,
            subject.provider,
            subject.repo,
            subject.branch,
            subject.sha,
        )
        .fetch_one(db)
    });
    match id.await? {
        Some(id) => get(db, id).await,
        None => Ok(None),
    }
}

/// Moves a repair on from the outcome that it was read with. Returns false if it has changed since.
pub async fn advance(
    db: &Db,
    lease: Lease,
    repair: &RepairRow,
    outcome: Outcome,
    reason: &str,
) -> sqlx::Result<bool> {
    let moved = retry_on_outage(|| {
        sqlx::query!(
            "UPDATE pitcrew.repairs SET outcome = $5::text, reason = $6
             WHERE id = $3 AND outcome IN ($4::text, $5::text) AND pitcrew.hold_lease($1, $2)",
            lease.job.0,
            lease.token,
            repair.id.0,
            repair.outcome as _,
            outcome as _,
            reason,
        )
        .execute(db)
    });
    Ok(moved.await?.rows_affected() == 1)
}

/// Notes that CI is green on a fix. `is_ours` says that nobody has added to it.
pub async fn note_green(db: &Db, Lease { job, token }: Lease, id: JobId, is_ours: bool) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "UPDATE pitcrew.repairs SET went_green = true,
                 proven = proven OR ($4 AND awaits_status IS TRUE), trusted = trusted OR ($4 AND awaits_status IS TRUE)
             WHERE id = $3 AND pitcrew.hold_lease($1, $2)",
            job.0,
            token,
            id.0,
            is_ours,
        )
        .execute(db)
    })
    .await
    .map(drop)
}

pub async fn note_queued(db: &Db, Lease { job, token }: Lease, id: JobId) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "UPDATE pitcrew.repairs SET is_queued = true WHERE id = $3 AND pitcrew.hold_lease($1, $2)",
            job.0,
            token,
            id.0
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// Gives a new reason to the queued fix with this pull request, in the repository of the caller's own repair.
pub async fn note_left_queue(db: &Db, lease: Lease, pull_request: u64, reason: &str) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "UPDATE pitcrew.repairs r SET reason = $4 FROM pitcrew.repairs own
             WHERE own.id = $1 AND (r.provider, r.repo, r.pull_request) = (own.provider, own.repo, $3)
               AND r.live AND r.is_queued AND pitcrew.hold_lease($1, $2)",
            lease.job.0,
            lease.token,
            pull_request.cast_signed(),
            reason,
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// Ends an unfinished repair and cancels its job. Returns false if it has begun to publish.
pub async fn cancel_unfinished(db: &Db, lease: Lease, id: JobId, reason: &str) -> sqlx::Result<bool> {
    let cancelled = retry_on_outage(|| {
        sqlx::query!(
            "WITH ended AS (
                 UPDATE pitcrew.repairs SET outcome = 'cancelled', reason = $4, finished_at = now()
                 WHERE id = $3 AND coalesce(outcome, 'cancelled') = 'cancelled' AND fix_branch IS NULL
                   AND pitcrew.hold_lease($1, $2)
                 RETURNING id)
             SELECT pitcrew.cancel(id) FROM ended",
            lease.job.0,
            lease.token,
            id.0,
            reason,
        )
        .fetch_optional(db)
    });
    Ok(cancelled.await?.is_some())
}

/// Records the pull request of a repair whose job is over, and audits it. With `cancelled_for`, the repair ends
/// as cancelled for that reason.
pub async fn link_pull_request(
    db: &Db,
    lease: Lease,
    id: JobId,
    pull_request: &PullRequest,
    cancelled_for: Option<&str>,
) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query_file!(
            "sql/link_pull_request.sql",
            lease.job.0,
            lease.token,
            id.0,
            pull_request.number.cast_signed(),
            pull_request.url,
            cancelled_for,
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// Starts a follow-up for each repair that is still at work on another commit of this repair's branch.
pub async fn notice_new_commit(db: &Db, lease: Lease) -> sqlx::Result<()> {
    retry_on_outage(|| sqlx::query_file!("sql/notice_new_commit.sql", lease.job.0, lease.token).fetch_one(db))
        .await
        .map(drop)
}

/// Stops following a repair, unless its job has been retried meanwhile.
pub async fn release(db: &Db, lease: Lease, id: JobId) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "UPDATE pitcrew.repairs SET live = false
             WHERE id = $3 AND (outcome IS NOT NULL OR EXISTS (SELECT FROM pitcrew.finished_jobs WHERE id = $3))
               AND pitcrew.hold_lease($1, $2)",
            lease.job.0,
            lease.token,
            id.0
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// Ends the wait of the repair's own job.
pub async fn wake(db: &Db, lease: Lease, id: JobId) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "SELECT FROM pitcrew.wake(ARRAY[$3::bigint]) WHERE pitcrew.hold_lease($1, $2)",
            lease.job.0,
            lease.token,
            id.0
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// Finishes the job that waits for the fix's CI. It is not running, since it shares the caller's key.
pub async fn end_timer(db: &Db, lease: Lease, id: JobId) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "WITH timer AS (
                 DELETE FROM pitcrew.unique_keys
                 WHERE (kind, unique_key) = ('follow_up', $3::bigint::text) AND pitcrew.hold_lease($1, $2)
                 RETURNING job_id
             ), ended AS (DELETE FROM pitcrew.waiting_jobs WHERE id = (SELECT job_id FROM timer) RETURNING *)
             INSERT INTO pitcrew.finished_jobs
                 (id, run_at, created_at, state, attempt, key_limit, priority, max_failures, kind, key, unique_key, payload)
             SELECT id, run_at, created_at, 'done', attempt, key_limit, priority, max_failures, kind, key, unique_key, payload
             FROM ended",
            lease.job.0,
            lease.token,
            id.0
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// Tells the live repairs of a branch, and those from it, that something has changed.
pub async fn notice(db: &Db, lease: Lease, provider: &str, repo: &str, branch: &str) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "SELECT FROM pitcrew.notice($3, $4, $5) WHERE pitcrew.hold_lease($1, $2)",
            lease.job.0,
            lease.token,
            provider,
            repo,
            branch
        )
        .execute(db)
    })
    .await
    .map(drop)
}
