//! Tokens and cost, turn by turn.

use pitcrew_queue::{Db, Lease, retry_on_outage};

/// The repository whose budget a turn counts against.
#[derive(Clone, Copy)]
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
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// What has been spent since midnight in UTC. Turns of unknown cost add tokens and no dollars.
pub struct Today {
    pub fleet_usd: f64,
    pub fleet_tokens: i64,
    /// What runs have spent of that.
    pub runs_usd: f64,
    pub runs_tokens: i64,
    pub repo_usd: f64,
    pub repo_tokens: i64,
    pub seconds_left: f64,
}

pub async fn today(db: &Db, payer: Payer<'_>) -> sqlx::Result<Today> {
    retry_on_outage(|| {
        sqlx::query_file_as!(Today, "sql/spent_today.sql", payer.provider, payer.repo).fetch_one(db)
    })
    .await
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
            r#"SELECT coalesce(sum(cost_usd), 0) AS "usd!", count(*) - count(cost_usd) AS "unpriced_turns!"
               FROM pitcrew.model_turns WHERE provider = 'run' AND finished_at > now() - interval '1 hour' * $1"#,
            hours
        )
        .fetch_one(db)
    })
    .await
}
