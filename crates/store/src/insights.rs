//! What became of CI's failures over a period: the sums of `ops.insights`, `ops.flakes` and `ops.skips`.

use chrono::NaiveDate;
use pitcrew_queue::Db;
use serde::Serialize;
use utoipa::ToSchema;

/// The days and the repositories that figures are of.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub first_day: NaiveDate,
    /// Each is written `forge:owner/name`. `None` is all.
    pub repos: Option<&'a [String]>,
}

/// A sum of rows of `ops.insights`, whose comments explain the figures. What it is not summed over is null.
#[derive(Default, Serialize, ToSchema)]
pub struct Tally {
    pub day: Option<NaiveDate>,
    pub provider: Option<String>,
    pub repo: Option<String>,
    pub failures: i64,
    pub replayed: i64,
    pub reproduced: i64,
    pub proposed: i64,
    pub merged: i64,
    pub declined: i64,
    pub without_model: i64,
    pub turned_green: i64,
    pub red_seconds: f64,
    pub cost_usd: f64,
}

impl Tally {
    pub fn cost_of_a_merged_fix(&self) -> Option<f64> {
        (self.merged > 0).then(|| self.cost_usd / self.merged as f64)
    }
}

/// A test or a job that passed on a rerun.
#[derive(Default, Serialize, ToSchema)]
pub struct Flake {
    pub provider: String,
    pub repo: String,
    /// `test` or `job`.
    pub kind: String,
    pub name: String,
    pub times: i64,
}

/// A cause for which repairs were skipped.
#[derive(Default, Serialize, ToSchema)]
pub struct Skip {
    pub cause: String,
    pub cure: Option<String>,
    pub times: i64,
}

#[derive(Serialize, ToSchema)]
pub struct Insights {
    pub total: Tally,
    /// The median time from a commit's first failure until its branch was mended.
    pub median_red_seconds: Option<f64>,
    pub days: Vec<Tally>,
    /// Those with the most failures come first.
    pub repos: Vec<Tally>,
    /// The 20 flakiest tests, and the 20 flakiest jobs.
    pub flakes: Vec<Flake>,
    pub skips: Vec<Skip>,
}

pub async fn read(db: &Db, selection: Selection<'_>) -> sqlx::Result<Insights> {
    let median = sqlx::query_scalar!(
        "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY red_seconds) FROM pitcrew.repairs
         WHERE red_seconds IS NOT NULL AND outcome IS NOT NULL AND (finished_at AT TIME ZONE 'UTC')::date >= $1
           AND id NOT IN (SELECT repair_id FROM pitcrew.code_fixes WHERE repair_id IS NOT NULL)
           AND ($2::text[] IS NULL OR provider || ':' || repo IN (SELECT unnest($2)))",
        selection.first_day,
        selection.repos,
    );
    let sums = sqlx::query_file_as!(Tally, "sql/insight_sums.sql", selection.first_day, selection.repos);
    let (sums, median_red_seconds, flakes, skips) = tokio::try_join!(
        sums.fetch_all(db),
        median.fetch_one(db),
        flakes(db, selection, 20),
        skips(db, selection)
    )?;
    let (days, rest): (Vec<_>, Vec<_>) = sums.into_iter().partition(|it| it.day.is_some());
    let (repos, mut total): (Vec<_>, Vec<_>) = rest.into_iter().partition(|it| it.repo.is_some());
    Ok(Insights { total: total.pop().unwrap_or_default(), median_red_seconds, days, repos, flakes, skips })
}

/// Lists the rows of `ops.insights`.
pub async fn rows(db: &Db, selection: Selection<'_>) -> sqlx::Result<Vec<Tally>> {
    sqlx::query_file_as!(Tally, "sql/insight_rows.sql", selection.first_day, selection.repos)
        .fetch_all(db)
        .await
}

/// Lists the `most` flakiest of each kind.
pub async fn flakes(db: &Db, selection: Selection<'_>, most: i64) -> sqlx::Result<Vec<Flake>> {
    sqlx::query_as!(
        Flake,
        r#"SELECT provider AS "provider!", repo AS "repo!", kind AS "kind!", name AS "name!", times AS "times!" FROM (
               SELECT provider, repo, kind, name, sum(times)::bigint AS times,
                      row_number() OVER (PARTITION BY kind ORDER BY sum(times) DESC, repo, name) AS place
               FROM ops.flakes WHERE day >= $1 AND ($2::text[] IS NULL OR provider || ':' || repo IN (SELECT unnest($2)))
               GROUP BY 1, 2, 3, 4
           ) ranked WHERE place <= $3 ORDER BY kind DESC, place"#,
        selection.first_day,
        selection.repos,
        most,
    )
    .fetch_all(db)
    .await
}

pub async fn skips(db: &Db, selection: Selection<'_>) -> sqlx::Result<Vec<Skip>> {
    sqlx::query_as!(
        Skip,
        r#"SELECT cause AS "cause!", cure, sum(times)::bigint AS "times!" FROM ops.skips
           WHERE day >= $1 AND ($2::text[] IS NULL OR provider || ':' || repo IN (SELECT unnest($2)))
           GROUP BY 1, 2 ORDER BY 3 DESC, 1"#,
        selection.first_day,
        selection.repos,
    )
    .fetch_all(db)
    .await
}
