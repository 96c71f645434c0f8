//! Sums that only grow, whatever retention deletes: of ended jobs, and of the model's use.

use pitcrew_queue::Db;

/// The upper bounds of the buckets of waits and durations, in seconds. Stored totals are numbered by them.
pub const BOUNDS: [f64; 9] = [0.1, 1.0, 5.0, 15.0, 60.0, 180.0, 600.0, 1800.0, 3600.0];

pub struct JobTotal {
    pub kind: String,
    /// What is counted: `state`, `outcome`, `wait` or `duration`, and of a repair `skip_cause`, `proven` or
    /// `reproduced`.
    pub measure: String,
    /// The value that is counted, or the bucket's number from 0.
    pub label: String,
    pub jobs: i64,
    pub seconds: f64,
}

#[derive(Default)]
pub struct ModelTotal {
    /// Whether the total is of runs. Otherwise it is of repairs.
    pub of_runs: bool,
    pub turns: i64,
    pub unpriced_turns: i64,
    pub input_tokens: i64,
    pub output_tokens: i64,
    pub cache_read_tokens: i64,
    pub cache_write_tokens: i64,
    pub cost_usd: f64,
    pub cost_today_usd: f64,
}

/// Brings them up to date first.
pub async fn of_jobs(db: &Db) -> sqlx::Result<Vec<JobTotal>> {
    sqlx::query!("SELECT FROM pitcrew.tally_jobs($1)", &BOUNDS[..]).execute(db).await?;
    sqlx::query_as!(JobTotal, "SELECT kind, measure, label, jobs, seconds FROM pitcrew.job_totals")
        .fetch_all(db)
        .await
}

/// Lists every cause under which a skipped repair can be counted.
pub async fn skip_causes(db: &Db) -> sqlx::Result<Vec<String>> {
    sqlx::query_scalar!(r#"SELECT cause AS "cause!" FROM pitcrew.skip_cures"#).fetch_all(db).await
}

pub async fn of_model(db: &Db) -> sqlx::Result<Vec<ModelTotal>> {
    // Summed as whole numbers: a sum of floats can dip with the rows' order, and a dip reads as a counter's reset.
    sqlx::query_as!(
        ModelTotal,
        r#"SELECT provider = 'run' AS "of_runs!", sum(turns)::bigint AS "turns!",
                  sum(unpriced_turns)::bigint AS "unpriced_turns!", sum(input_tokens)::bigint AS "input_tokens!",
                  sum(output_tokens)::bigint AS "output_tokens!", sum(cache_read_tokens)::bigint AS "cache_read_tokens!",
                  sum(cache_write_tokens)::bigint AS "cache_write_tokens!",
                  sum((cost_usd * 1e6)::bigint)::float8 / 1e6 AS "cost_usd!",
                  coalesce(sum(cost_usd) FILTER (WHERE day = (SELECT (now() AT TIME ZONE 'UTC')::date)), 0) AS "cost_today_usd!"
           FROM pitcrew.daily_spend GROUP BY 1"#
    )
    .fetch_all(db)
    .await
}
