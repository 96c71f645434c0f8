//! Tokens and cost, turn by turn.

use pitcrew_queue::{Db, JobId, Lease, retry_on_outage};
use serde::{Deserialize, Serialize};
use sqlx::types::Json;

/// The repository whose budget a turn counts against.
#[derive(Clone, Copy, Serialize)]
pub struct Payer<'a> {
    pub provider: &'a str,
    pub repo: &'a str,
}

/// What one model turn used and cost. `None` is unknown.
pub struct Turn<'a> {
    pub number: i32,
    pub payer: Payer<'a>,
    pub model: &'a str,
    pub input_tokens: Option<i64>,
    pub output_tokens: Option<i64>,
    pub cache_read_tokens: Option<i64>,
    pub cache_write_tokens: Option<i64>,
    pub cost_usd: Option<f64>,
    pub is_estimate: bool,
}

/// Records a turn once, however often a resumed job replays it.
pub async fn record(db: &Db, lease: Lease, turn: &Turn<'_>) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query_file!(
            "sql/record_turn.sql",
            lease.job.0,
            lease.token,
            turn.number,
            turn.payer.repo,
            turn.model,
            turn.input_tokens,
            turn.output_tokens,
            turn.cache_read_tokens,
            turn.cache_write_tokens,
            turn.cost_usd,
            turn.payer.provider,
            turn.is_estimate,
        )
        .execute(db)
    })
    .await
    .map(drop)
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct Amount {
    pub usd: f64,
    pub tokens: f64,
}

/// Today's amounts of each product, and of the payer's repository.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct Tally {
    pub runs: Amount,
    pub repairs: Amount,
    pub repo: Amount,
}

/// All that budgets are held against. Days begin at midnight in UTC.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct Spending {
    pub spent: Tally,
    /// The most that the requests in flight can add.
    pub reserved: Tally,
    /// What the repair or the run has spent.
    pub work_usd: f64,
    /// What runs have spent in their window.
    pub window_usd: f64,
    pub seconds_left: f64,
}

/// What is to be counted in a [`Spending`] beside the day's sums.
#[derive(Clone, Copy, Default)]
pub struct Scope {
    /// Whether a job's work is all turns of its run, and not that job alone.
    pub is_whole_run: bool,
    pub window_hours: Option<f64>,
}

pub async fn spending(db: &Db, payer: Payer<'_>, job: Option<JobId>, scope: Scope) -> sqlx::Result<Spending> {
    let query = || {
        sqlx::query_scalar!(
            r#"SELECT pitcrew.spending($1, $2, $3, $4, $5) AS "it!: Json<Spending>""#,
            payer.provider,
            payer.repo,
            job as _,
            scope.is_whole_run,
            scope.window_hours
        )
    };
    Ok(retry_on_outage(|| query().fetch_one(db)).await?.0)
}

/// A request that is about to be sent.
#[derive(Serialize)]
pub struct Request<'a> {
    pub job_id: JobId,
    pub lease: i64,
    pub turn: u32,
    #[serde(flatten)]
    pub payer: Payer<'a>,
    pub model: &'a str,
    pub most_usd: f64,
    pub most_tokens: u64,
    /// What is charged if its worker dies.
    pub input_usd: f64,
    pub input_tokens: u64,
}

/// Records a request as in flight until its turn is recorded or it is ended. Returns its id, and all spending but its own.
pub async fn reserve(db: &Db, request: &Request<'_>, scope: Scope) -> sqlx::Result<(i64, Spending)> {
    let query = || {
        sqlx::query!(
            r#"SELECT id AS "id!", spending AS "spending!: Json<Spending>" FROM pitcrew.reserve_request($1, $2, $3)"#,
            Json(request) as _,
            scope.is_whole_run,
            scope.window_hours
        )
    };
    retry_on_outage(|| query().fetch_one(db)).await.map(|row| (row.id, row.spending.0))
}

/// What a request that gave no reply is taken to have used.
#[derive(Clone, Copy)]
pub struct Loss {
    pub input_tokens: i64,
    pub output_tokens: i64,
    pub usd: f64,
}

/// Ends a request that gave no reply, or was not sent.
pub async fn end_request(db: &Db, id: i64, loss: Option<Loss>) -> sqlx::Result<()> {
    let (input, output) = loss.map(|it| (it.input_tokens, it.output_tokens)).unzip();
    let query = || {
        sqlx::query!(
            "SELECT FROM pitcrew.end_request($1, $2, $3, $4)",
            id,
            input,
            output,
            loss.map(|it| it.usd)
        )
    };
    retry_on_outage(|| query().execute(db)).await.map(drop)
}

/// The most that any one repository has spent since midnight in UTC.
pub struct RepoPeak {
    pub usd: f64,
    pub tokens: i64,
}

pub async fn busiest_repo_today(db: &Db) -> sqlx::Result<RepoPeak> {
    sqlx::query_as!(
        RepoPeak,
        r#"SELECT coalesce(max(usd), 0) AS "usd!", coalesce(max(tokens), 0)::bigint AS "tokens!" FROM (
               SELECT sum(cost_usd) AS usd, sum(input_tokens + output_tokens + cache_read_tokens + cache_write_tokens) AS tokens
               FROM pitcrew.daily_spend WHERE day = (now() AT TIME ZONE 'UTC')::date AND provider <> $1 GROUP BY provider, repo
           ) repos"#,
        RUNS
    )
    .fetch_one(db)
    .await
}

/// The provider under which runs' turns are recorded.
pub const RUNS: &str = "run";

pub struct OfRuns {
    pub usd: f64,
    pub unpriced_turns: i64,
}

/// What runs have spent in the last so many hours.
pub async fn of_runs(db: &Db, hours: f64) -> sqlx::Result<OfRuns> {
    retry_on_outage(|| {
        sqlx::query_as!(
            OfRuns,
            r#"SELECT coalesce(sum(cost_usd), 0) AS "usd!", count(*) FILTER (WHERE cost_usd IS NULL OR is_estimate) AS "unpriced_turns!"
               FROM pitcrew.charges WHERE provider = 'run' AND finished_at > now() - interval '1 hour' * $1"#,
            hours
        )
        .fetch_one(db)
    })
    .await
}
