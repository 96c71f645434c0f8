//! Tokens and cost, turn by turn.

use pitcrew_queue::{Db, Lease, persist};

/// `None` is unknown.
pub struct Turn<'a> {
    pub number: i32,
    pub repo: &'a str,
    pub model: &'a str,
    pub input_tokens: Option<i64>,
    pub output_tokens: Option<i64>,
    pub cache_read_tokens: Option<i64>,
    pub cache_write_tokens: Option<i64>,
    pub cost_usd: Option<f64>,
}

/// Records a turn once, however often a resumed job replays it.
pub async fn record(db: &Db, lease: Lease, turn: &Turn<'_>) -> sqlx::Result<()> {
    persist(|| {
        sqlx::query_file!(
            "sql/record_turn.sql",
            lease.job,
            lease.token,
            turn.number,
            turn.repo,
            turn.model,
            turn.input_tokens,
            turn.output_tokens,
            turn.cache_read_tokens,
            turn.cache_write_tokens,
            turn.cost_usd,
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
    pub repo_usd: f64,
    pub repo_tokens: i64,
    pub seconds_left: f64,
}

pub async fn today(db: &Db, repo: &str) -> sqlx::Result<Today> {
    persist(|| sqlx::query_file_as!(Today, "sql/spent_today.sql", repo).fetch_one(db)).await
}
