//! Starting a repair, and what a running one reads and writes about itself.

use std::time::Duration;

use pitcrew_queue::{Db, JobId, Lease, NewJob, retry_on_outage};
use serde::{Deserialize, Serialize};

use crate::stop::End;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum Outcome {
    Published,
    /// The fix was pushed to the failing branch itself.
    Pushed,
    /// The mode forbade writing what was found.
    Observed,
    /// The model left a comment instead of a fix.
    Commented,
    /// A rerun passed.
    Flaky,
    Unfixed,
    /// Nothing was tried, or nothing was left to fix. It uses up no attempt.
    Skipped,
    /// The branch turned green while it worked.
    Cancelled,
    /// The fix's own CI is green.
    Verified,
    Merged,
    /// A later repair added to its pull request.
    Continued,
    /// A person closed its pull request.
    Declined,
    /// Pitcrew closed its pull request, which was no longer needed.
    Closed,
}

/// Why a repair was skipped, which decides whether it needs a person and whether it can be asked for again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum SkipKind {
    /// There is nothing to repair, and asking again would change nothing.
    Moot,
    /// A policy, a label or a setting leaves the failure out, as its author meant.
    Excluded,
    /// The failure would be repaired if a person cured the cause, such as a missing policy or a spent budget.
    Blocked,
}

/// What a skip is counted under. The view `pitcrew.skip_cures` has the cure for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum SkipCause {
    NotServed,
    NoPolicy,
    InvalidPolicy,
    Branch,
    Trigger,
    Ignored,
    OptedOut,
    Fork,
    Status,
    Attempts,
    Budget,
    NoModel,
    CannotRun,
    Infrastructure,
    BaseBranch,
    MergeQueue,
    MovedOn,
}

/// The commit that a repair is of.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub provider: &'a str,
    pub repo: &'a str,
    pub branch: &'a str,
    pub sha: &'a str,
}

/// Starts a repair that no failure's webhook asked for, once for the job `by`. `None` while another is at
/// work on the commit.
pub async fn start(
    db: &Db,
    by: Option<Lease>,
    subject: Subject<'_>,
    parent: Option<JobId>,
    job: &NewJob,
) -> sqlx::Result<Option<JobId>> {
    retry_on_outage(|| {
        sqlx::query_scalar!(
            r#"SELECT pitcrew.start_repair($3, $4, $5, $6, $7, $1, $8, $9::text::jsonb, $10, $11, $12, $13) AS "id: JobId"
             WHERE CASE WHEN $1::bigint IS NULL THEN true ELSE pitcrew.hold_lease($1, $2) END"#,
            by.map(|lease| lease.job.0),
            by.map(|lease| lease.token),
            subject.provider,
            subject.repo,
            subject.branch,
            subject.sha,
            parent as _,
            job.kind,
            job.payload,
            job.priority as i16,
            job.max_failures,
            job.key(),
            job.key_limit(),
        )
        .fetch_one(db)
    })
    .await
}

/// Starts the repair of an approved code fix, once. `None` if retention has taken its run.
pub async fn start_code_fix(
    db: &Db,
    lease: Lease,
    fix: i64,
    subject: Subject<'_>,
    job: &NewJob,
) -> sqlx::Result<Option<JobId>> {
    retry_on_outage(|| {
        sqlx::query_scalar!(
            r#"SELECT pitcrew.start_code_fix($3, $4, $5, $6, $7, $8::text::jsonb, $9, $10, $11) AS "id: JobId"
               WHERE pitcrew.hold_lease($1, $2)"#,
            lease.job.0,
            lease.token,
            fix,
            subject.provider,
            subject.repo,
            subject.branch,
            subject.sha,
            job.payload,
            job.max_failures,
            job.key(),
            job.key_limit(),
        )
        .fetch_one(db)
    })
    .await
}

/// Gives a repair a thread in a Slack channel, unless it has one.
pub async fn open_thread(db: &Db, lease: Lease, channel: &str) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "WITH opened AS (
                 INSERT INTO pitcrew.slack_threads (id, repair_id, channel) SELECT $1, $1, $3 WHERE pitcrew.hold_lease($1, $2)
                 ON CONFLICT DO NOTHING RETURNING id)
             SELECT FROM opened, pitcrew.update_thread(id)",
            lease.job.0,
            lease.token,
            channel,
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// What earlier attempts of a repair have decided.
pub struct Begun {
    /// The head of the base branch, if the failure is looked for on the merge with it.
    pub merged_with: Option<String>,
}

/// Marks the repair as at work. `None` if an earlier attempt recorded its outcome.
pub async fn begin(db: &Db, lease: Lease) -> sqlx::Result<Option<Begun>> {
    retry_on_outage(|| {
        sqlx::query_as!(
            Begun,
            "UPDATE pitcrew.repairs SET live = true WHERE id = $1 AND outcome IS NULL AND pitcrew.hold_lease($1, $2)
             RETURNING merged_with",
            lease.job.0,
            lease.token
        )
        .fetch_optional(db)
    })
    .await
}

/// Keeps a step under another name, so that the next attempt does it again, and on the merge with `merge_with`.
pub async fn set_step_aside(
    db: &Db,
    lease: Lease,
    step: &str,
    kept_as: &str,
    merge_with: Option<&str>,
) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "WITH own AS (
                 UPDATE pitcrew.repairs SET merged_with = coalesce($5, merged_with) WHERE id = $1 AND pitcrew.hold_lease($1, $2)
                 RETURNING id)
             UPDATE pitcrew.job_steps SET name = $4 WHERE job_id = (SELECT id FROM own) AND name = $3",
            lease.job.0,
            lease.token,
            step,
            kept_as,
            merge_with,
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// Makes it the repair of the commit that went into its trial merge, or returns the one that is already.
pub async fn restate(db: &Db, lease: Lease, subject: Subject<'_>) -> sqlx::Result<Option<JobId>> {
    retry_on_outage(|| {
        sqlx::query_scalar!(
            r#"WITH other AS MATERIALIZED (
                 SELECT nullif(pitcrew.repair_at_work($3, $4, $5, $6), $1) AS id WHERE pitcrew.hold_lease($1, $2)
             ), restated AS (
                 UPDATE pitcrew.repairs r SET merge_sha = coalesce(merge_sha, sha), sha = $6
                 FROM other WHERE r.id = $1 AND other.id IS NULL
             )
             SELECT id AS "id: JobId" FROM other, pitcrew.wake(ARRAY[id])"#,
            lease.job.0,
            lease.token,
            subject.provider,
            subject.repo,
            subject.branch,
            subject.sha,
        )
        .fetch_one(db)
    })
    .await
}

/// What a repair has learnt or done.
#[derive(Default)]
pub struct Note<'a> {
    pub mode: Option<&'a str>,
    pub comment_pr: Option<i64>,
    pub workflows: Option<&'a [String]>,
    pub failed_jobs: Option<&'a [String]>,
    pub fingerprint: Option<&'a str>,
    pub rung: Option<&'a str>,
    pub summary: Option<&'a str>,
    pub proven: Option<bool>,
    pub weakens_checks: Option<bool>,
    pub trusted: Option<bool>,
    pub pull_request: Option<i64>,
    pub pull_request_url: Option<&'a str>,
    pub fix_branch: Option<&'a str>,
    pub fix_sha: Option<&'a str>,
    /// Added to those noted before.
    pub refused_hosts: Option<&'a [String]>,
    pub failed_tests: Option<&'a [String]>,
    pub reproduced: Option<bool>,
    /// Whether all that its proof lacks is a green commit status on the fix.
    pub awaits_status: Option<bool>,
    pub base_repair: Option<i64>,
}

/// Records facts about a running repair. Returns false if the repair has been ended meanwhile.
pub async fn note(db: &Db, lease: Lease, note: &Note<'_>) -> sqlx::Result<bool> {
    let noted = retry_on_outage(|| {
        sqlx::query_file!(
            "sql/note_repair.sql",
            lease.job.0,
            lease.token,
            note.mode,
            note.comment_pr,
            note.workflows,
            note.failed_jobs,
            note.fingerprint,
            note.rung,
            note.summary,
            note.proven,
            note.weakens_checks,
            note.trusted,
            note.pull_request,
            note.pull_request_url,
            note.fix_branch,
            note.fix_sha,
            note.refused_hosts,
            note.failed_tests,
            note.reproduced,
            note.awaits_status,
            note.base_repair,
        )
        .fetch_optional(db)
    });
    Ok(noted.await?.is_some())
}

/// Counts the attempts that count against `maxAttemptsPerSha`.
pub async fn attempts(db: &Db, id: JobId) -> sqlx::Result<i64> {
    retry_on_outage(|| sqlx::query_file_scalar!("sql/attempts.sql", id.0).fetch_one(db)).await
}

pub struct Earlier {
    pub outcome: Outcome,
    pub reason: String,
    pub summary: Option<String>,
    pub pull_request: Option<i64>,
    pub pull_request_url: Option<String>,
    pub same_commit: bool,
    pub same_failure: bool,
    pub within_a_day: bool,
    pub used_known_patch: bool,
    pub was_pushed: bool,
}

pub async fn earlier(db: &Db, id: JobId) -> sqlx::Result<Vec<Earlier>> {
    retry_on_outage(|| sqlx::query_file_as!(Earlier, "sql/earlier_attempts.sql", id.0).fetch_all(db)).await
}

/// Notes pipeline attempts that this repair has seen fail, so that their late webhooks start no other.
pub async fn mark_handled(
    db: &Db,
    lease: Lease,
    pipelines: impl Iterator<Item = (i64, i32)>,
) -> sqlx::Result<()> {
    let (pipelines, attempts): (Vec<_>, Vec<_>) = pipelines.unzip();
    retry_on_outage(|| {
        sqlx::query!(
            "INSERT INTO pitcrew.repair_pipelines
             SELECT $1, * FROM unnest($3::bigint[], $4::integer[]) WHERE pitcrew.hold_lease($1, $2)
             ON CONFLICT DO NOTHING",
            lease.job.0,
            lease.token,
            &pipelines,
            &attempts,
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// Whether some repair of the commit, or of that trial merge, has seen this attempt of a pipeline fail.
pub async fn is_handled(db: &Db, subject: Subject<'_>, pipeline: i64, attempt: i32) -> sqlx::Result<bool> {
    retry_on_outage(|| {
        sqlx::query_scalar!(
            r#"SELECT EXISTS (
                   SELECT FROM pitcrew.repairs r JOIN pitcrew.repair_pipelines p ON p.repair_id = r.id
                   WHERE (r.provider, r.repo) = ($1, $2) AND (r.sha = $3 OR r.merge_sha = $3)
                     AND p.pipeline = $4 AND p.attempt >= $5) AS "covered!""#,
            subject.provider,
            subject.repo,
            subject.sha,
            pipeline,
            attempt,
        )
        .fetch_one(db)
    })
    .await
}

/// How many pipeline attempts the repair answers for.
pub async fn failures(db: &Db, id: JobId) -> sqlx::Result<i64> {
    retry_on_outage(|| {
        sqlx::query_scalar!(
            r#"SELECT count(*) AS "count!" FROM pitcrew.repair_pipelines WHERE repair_id = $1"#,
            id.0
        )
        .fetch_one(db)
    })
    .await
}

/// Records the outcome; the first one stands. With `first_look`, the fix is followed from then on.
/// False, with nothing recorded, if the repair has come to answer for more than `failures`.
pub(crate) async fn finish(
    db: &Db,
    lease: Lease,
    end: &End,
    first_look: Option<Duration>,
    failures: Option<i64>,
) -> sqlx::Result<bool> {
    retry_on_outage(|| {
        sqlx::query_scalar!(
            r#"SELECT pitcrew.end_repair($1, $3, $4, make_interval(secs => $5), $6, $7, $8) AS "ended!" WHERE pitcrew.hold_lease($1, $2)"#,
            lease.job.0,
            lease.token,
            end.outcome as _,
            end.reason,
            first_look.map(|wait| wait.as_secs_f64()),
            failures,
            end.skip_kind as _,
            end.skip_cause as _,
        )
        .fetch_one(db)
    })
    .await
}
