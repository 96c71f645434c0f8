//! What became of CI's failures, as JSON and as CSV.

use axum::{
    Extension, Json,
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS},
    response::{IntoResponse, Response},
};
use chrono::{Days, Utc};
use pitcrew_forge::Provider;
use pitcrew_queue::Db;
use pitcrew_store::{
    insights::{self, Flake, Insights, Selection, Tally},
    scope,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{params::given, repositories::is_named, spend::Period};
use crate::http::{Reply, Routes, Server, Shared, caller::Caller, input::Params, problem::Problem};

const MAX_CSV_FLAKES: i64 = 10_000;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(show_insights)).routes(routes!(export_insights))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RepoFilter {
    /// `owner/name`, or `forge:owner/name`. Without it, all that the caller may see.
    repo: Option<String>,
}

impl Server {
    pub(crate) async fn read_insights<T>(
        &self,
        caller: &Caller,
        (period, filter): (&Period, &RepoFilter),
        read: impl AsyncFnOnce(&Db, Selection<'_>) -> sqlx::Result<T>,
    ) -> Result<T, Problem> {
        let first_day = Utc::now().date_naive() - Days::new(u64::from(period.days()?) - 1);
        self.query(async move |db| {
            let repos = match given(&filter.repo) {
                None => caller.scope(db).await?.repos().map(<[_]>::to_vec),
                Some(wanted) => {
                    let known = scope::known_repos(db).await?;
                    let names = known
                        .iter()
                        .flat_map(|repo| Provider::ALL.map(|provider| format!("{provider}:{repo}")));
                    Some(names.filter(|name| is_named(name, wanted) && caller.sees(name)).collect())
                }
            };
            read(db, Selection { first_day, repos: repos.as_deref() }).await
        })
        .await
    }
}

/// Sums up what became of CI's failures, by day and by repository, with the flakiest tests and the causes of skips.
#[utoipa::path(get, path = "/v1/insights", tag = "repairs", params(Period, RepoFilter), responses(
    (status = 200, description = "The figures", body = Insights),
))]
async fn show_insights(
    server: Shared,
    caller: Extension<Caller>,
    Params(period): Params<Period>,
    Params(filter): Params<RepoFilter>,
) -> Reply<Insights> {
    server
        .read_insights(&caller, (&period, &filter), async |db, selection| insights::read(db, selection).await)
        .await
        .map(Json)
}

#[derive(Clone, Copy, Default, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum Table {
    #[default]
    Insights,
    Flakes,
    Skips,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Export {
    /// `insights` has a row for each day and repository. The other two are summed over the period.
    #[param(inline)]
    table: Option<Table>,
}

/// Gives one table of the insights as CSV.
#[utoipa::path(get, path = "/v1/insights.csv", tag = "repairs", params(Period, RepoFilter, Export), responses(
    (status = 200, description = "The table, with a line of headings", content_type = "text/csv", body = String),
))]
async fn export_insights(
    server: Shared,
    caller: Extension<Caller>,
    Params(period): Params<Period>,
    Params(filter): Params<RepoFilter>,
    Params(export): Params<Export>,
) -> Result<Response, Problem> {
    let table = export.table.unwrap_or_default();
    let read = server.read_insights(&caller, (&period, &filter), async |db, selection| {
        Ok(match table {
            Table::Insights => {
                as_csv(insights::rows(db, selection).await?, |it| Tally { repo: it.repo.map(as_text), ..it })
            }
            Table::Flakes => as_csv(insights::flakes(db, selection, MAX_CSV_FLAKES).await?, |it| Flake {
                repo: as_text(it.repo),
                name: as_text(it.name),
                ..it
            }),
            Table::Skips => as_csv(insights::skips(db, selection).await?, |it| it),
        })
    });
    let csv = read.await?.map_err(|error| Problem::internal().because(error.to_string()))?;
    let name = format!("attachment; filename=\"pitcrew-{table}.csv\"");
    Ok((
        [
            (CONTENT_TYPE, "text/csv; charset=utf-8"),
            (CONTENT_DISPOSITION, &name),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ],
        csv,
    )
        .into_response())
}

/// Keeps a spreadsheet from taking a cell for a formula.
fn as_text(cell: String) -> String {
    if cell.trim_start().starts_with(['=', '+', '-', '@']) || cell.starts_with(['\t', '\r']) {
        format!("'{cell}")
    } else {
        cell
    }
}

fn as_csv<T: Default + Serialize>(rows: Vec<T>, make_safe: fn(T) -> T) -> csv::Result<Vec<u8>> {
    // The headings are written with the first row, so a table with none gets a row that is then cut off.
    let (is_empty, mut text) = (rows.is_empty(), Vec::new());
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(&mut text);
    rows.into_iter().chain(is_empty.then(T::default)).try_for_each(|row| writer.serialize(make_safe(row)))?;
    drop(writer);
    text.truncate(text.iter().position(|byte| is_empty && *byte == b'\n').map_or(text.len(), |end| end + 1));
    Ok(text)
}
