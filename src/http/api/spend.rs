//! What the model has cost, and what is left of the runs' budget.

use axum::Json;
use pitcrew_store::{
    fleet::{self, Spending},
    spend,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::http::{Reply, Routes, Shared, input::Params, problem::Problem};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(show_spend)).routes(routes!(show_budget))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Period {
    /// The number of days in UTC, today included: 30 unless given, and 366 at most.
    days: Option<i64>,
}

impl Period {
    pub fn days(&self) -> Result<u16, Problem> {
        let days = u16::try_from(self.days.unwrap_or(30)).ok().filter(|days| (1..=366).contains(days));
        days.ok_or_else(|| Problem::malformed("days should be from 1 to 366"))
    }
}

/// Sums the model's use by day, by repository and by model.
#[utoipa::path(get, path = "/v1/spend", tag = "fleet", params(Period), responses(
    (status = 200, description = "The sums. A null cost is unknown, never zero", body = Spending),
))]
async fn show_spend(server: Shared, Params(period): Params<Period>) -> Reply<Spending> {
    let days = period.days()?.into();
    server.query(async |db| fleet::spending(db, days).await).await.map(Json)
}

/// What runs have spent of `PITCREW_BUDGET_USD` within its window.
#[derive(Serialize, ToSchema)]
struct RunBudget {
    enabled: bool,
    budget_usd: f64,
    window_hours: f64,
    spent_usd: f64,
    remaining_usd: Option<f64>,
    /// Whether this budget, or the fleet's daily one, is spent.
    exhausted: bool,
    reason: Option<String>,
    /// The turns whose cost is an estimate. It counts against the budget too.
    unpriced_turns: i64,
}

/// Says what runs have spent of their budget.
#[utoipa::path(get, path = "/v1/budget", tag = "board", responses((status = 200, description = "The budget", body = RunBudget)))]
async fn show_budget(server: Shared) -> Reply<RunBudget> {
    let budget = server.intake.budget;
    let (spent, reason) = server
        .query(async |db| {
            tokio::try_join!(spend::of_runs(db, budget.window_hours), server.intake(db).over_budget())
        })
        .await?;
    Ok(Json(RunBudget {
        enabled: budget.usd.is_some(),
        budget_usd: budget.usd.unwrap_or(0.0),
        window_hours: budget.window_hours,
        spent_usd: spent.usd,
        remaining_usd: budget.usd.map(|usd| (usd - spent.usd).max(0.0)),
        exhausted: reason.is_some(),
        reason,
        unpriced_turns: spent.unpriced_turns,
    }))
}
