//! The fleet at a glance: queues and their history, workers, and spend.

use chrono::{DateTime, NaiveDate, Utc};
use pitcrew_queue::Db;
use serde::Serialize;
use utoipa::ToSchema;

/// A row of `ops.queues`.
#[derive(Default, Serialize, ToSchema)]
pub struct Queue {
    pub kind: String,
    pub ready: i64,
    pub scheduled: i64,
    pub running: i64,
    pub dead: i64,
    pub longest_wait_seconds: Option<f64>,
    pub paused: bool,
    pub workers: i64,
}

impl Queue {
    /// Returns the number of jobs in each state.
    pub fn counts(&self) -> [(&'static str, i64); 4] {
        [("ready", self.ready), ("running", self.running), ("scheduled", self.scheduled), ("dead", self.dead)]
    }
}

/// A row of `ops.workers`.
#[derive(Serialize, ToSchema)]
pub struct Worker {
    pub id: i64,
    pub name: String,
    pub version: String,
    pub kinds: Vec<String>,
    pub slots: i32,
    pub running: i64,
    pub started_at: DateTime<Utc>,
    pub heartbeat_at: DateTime<Utc>,
    pub alive: bool,
    /// Why it leaves some kinds of job to other workers just now.
    pub obstacle: Option<String>,
}

/// One stretch of a queue's history.
pub struct Sample {
    pub kind: String,
    /// How many stretches before the present one.
    pub age: i32,
    pub depth: i64,
    pub wait_seconds: f64,
    pub finished: i64,
}

/// A sum for one day, one repository or one model: only that one is set.
#[derive(Serialize, ToSchema)]
pub struct Spend {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day: Option<NaiveDate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repo: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub turns: i64,
    /// The turns whose cost is an estimate.
    pub unpriced_turns: i64,
    pub tokens: i64,
    /// The cost, with estimates. It is `None` if an earlier release knew none of it.
    pub cost_usd: Option<f64>,
}

/// The model's use over some days, summed in three ways.
#[derive(Default, Serialize, ToSchema)]
pub struct Spending {
    pub days: Vec<Spend>,
    pub repos: Vec<Spend>,
    pub models: Vec<Spend>,
}

pub async fn queues(db: &Db) -> sqlx::Result<Vec<Queue>> {
    sqlx::query_as!(
        Queue,
        r#"SELECT kind AS "kind!", ready AS "ready!", scheduled AS "scheduled!", running AS "running!", dead AS "dead!",
                  extract(epoch FROM longest_wait)::float8 AS longest_wait_seconds, paused AS "paused!",
                  workers AS "workers!"
           FROM ops.queues ORDER BY kind"#
    )
    .fetch_all(db)
    .await
}

pub async fn workers(db: &Db) -> sqlx::Result<Vec<Worker>> {
    sqlx::query_as!(
        Worker,
        r#"SELECT id AS "id!", name AS "name!", version AS "version!", kinds AS "kinds!", slots AS "slots!",
                  running AS "running!", started_at AS "started_at!", heartbeat_at AS "heartbeat_at!",
                  expires_at > now() AS "alive!", obstacle
           FROM ops.workers ORDER BY id LIMIT 1000"#
    )
    .fetch_all(db)
    .await
}

/// Does nothing if the history is no more than `seconds` behind.
pub async fn sample(db: &Db, seconds: f64) -> sqlx::Result<()> {
    sqlx::query_file!("sql/sample_queues.sql", seconds).execute(db).await.map(drop)
}

/// The last `count` stretches of `minutes` each.
pub async fn history(db: &Db, minutes: i32, count: i32) -> sqlx::Result<Vec<Sample>> {
    sqlx::query_as!(
        Sample,
        r#"SELECT kind, floor(date_part('epoch', now() - minute) / 60 / $1::int)::int AS "age!", max(depth) AS "depth!",
                  max(wait_seconds) AS "wait_seconds!", sum(finished)::bigint AS "finished!"
           FROM pitcrew.queue_history WHERE minute > now() - make_interval(mins => $1::int * $2::int) GROUP BY 1, 2"#,
        minutes,
        count,
    )
    .fetch_all(db)
    .await
}

/// Sums what was spent over the last `days` in UTC, today included. Days come newest first, and the rest
/// dearest first.
pub async fn spending(db: &Db, days: i32) -> sqlx::Result<Spending> {
    let sums = sqlx::query_as!(
        Spend,
        r#"SELECT day AS "day?", repo AS "repo?", model AS "model?", sum(turns)::bigint AS "turns!",
                  sum(unpriced_turns)::bigint AS "unpriced_turns!",
                  sum(input_tokens + output_tokens + cache_read_tokens + cache_write_tokens)::bigint AS "tokens!",
                  sum(cost_usd) AS cost_usd
           FROM ops.spend WHERE day > (now() AT TIME ZONE 'UTC')::date - $1::int
           GROUP BY GROUPING SETS (day, repo, model) ORDER BY day DESC, sum(cost_usd) DESC NULLS LAST, 2, 3"#,
        days
    );
    let mut spending = Spending::default();
    for sum in sums.fetch_all(db).await? {
        match (&sum.day, &sum.model) {
            (Some(_), _) => spending.days.push(sum),
            (_, Some(_)) => spending.models.push(sum),
            _ => spending.repos.push(sum),
        }
    }
    Ok(spending)
}
