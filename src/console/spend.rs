//! The spend page: today's use of each budget, and the model's cost by day, repository and model.

use askama::Template;
use chrono::{Days, Utc};
use pitcrew_store::{
    fleet::{self, Spend, Spending},
    spend::{self, Payer},
};
use utoipa_axum::routes;

use super::{
    chart::Chart,
    page::{HtmlPage, PageResult, show},
    visit::Visit,
};
use crate::http::{Routes, Server, Shared, api::spend::Period, input::Params, problem::Problem};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(spend_page))
}

/// How much of one budget is used.
struct BudgetUse {
    label: String,
    setting: &'static str,
    used: String,
    /// The budget, and the share of it that is used. It is `None` if no budget is set.
    limit: Option<(String, f64)>,
}

impl BudgetUse {
    /// Lists the fleet's daily budget in dollars, and each other budget that is set.
    async fn all(server: &Server, v: &Visit) -> Result<Vec<Self>, Problem> {
        let (daily, runs) = (server.deployment.budget, server.intake.budget);
        let read = server.query(async |db| {
            let today =
                spend::spending(db, Payer { provider: "", repo: "" }, None, Default::default()).await?.spent;
            Ok((today, spend::busiest_repo_today(db).await?, spend::of_runs(db, runs.window_hours).await?))
        });
        let (today, repo, of_runs) = read.await?;
        let in_dollars = |label: &str, setting, used: f64, limit: Option<f64>| Self {
            label: label.into(),
            setting,
            used: v.dollars(&used),
            limit: limit.map(|limit| (v.dollars(&limit), used / limit)),
        };
        let in_tokens = |label: &str, setting, used: i64, limit: Option<u64>| Self {
            label: label.into(),
            setting,
            used: v.count(&used),
            limit: limit
                .map(|limit| (v.count(&limit.try_into().unwrap_or(i64::MAX)), used as f64 / limit as f64)),
        };
        let always = in_dollars(
            v.t("spend.today"),
            "PITCREW_DAILY_BUDGET_USD",
            today.runs.usd + today.repairs.usd,
            daily.fleet_usd,
        );
        let others = [
            in_tokens(
                v.t("spend.tokens_today"),
                "PITCREW_DAILY_BUDGET_TOKENS",
                (today.runs.tokens + today.repairs.tokens) as i64,
                daily.fleet_tokens,
            ),
            in_dollars(v.t("spend.repo_today"), "PITCREW_REPO_DAILY_BUDGET_USD", repo.usd, daily.repo_usd),
            in_tokens(
                v.t("spend.repo_tokens_today"),
                "PITCREW_REPO_DAILY_BUDGET_TOKENS",
                repo.tokens,
                daily.repo_tokens,
            ),
            in_dollars(&v.with("spend.runs", runs.window_hours), "PITCREW_BUDGET_USD", of_runs.usd, runs.usd),
        ];
        Ok([always].into_iter().chain(others.into_iter().filter(|it| it.limit.is_some())).collect())
    }

    fn is_spent(&self) -> bool {
        self.limit.as_ref().is_some_and(|(_, share)| *share >= 1.0)
    }
}

#[derive(Template)]
#[template(path = "spend.html")]
struct SpendPage {
    v: Visit,
    budgets: Vec<BudgetUse>,
    days: u16,
    chart: Chart,
    total: Option<f64>,
    unpriced_turns: i64,
    tables: [(&'static str, Vec<Spend>); 3],
}

impl SpendPage {
    fn subject(&self, sum: &Spend) -> String {
        sum.day.map(|day| day.to_string()).or(sum.repo.clone()).or(sum.model.clone()).unwrap_or_default()
    }
}

/// Today's use of each budget, and spend by day, repository and model, over `days`.
#[utoipa::path(get, path = "/ui/spend", tag = "console", responses(HtmlPage))]
async fn spend_page(server: Shared, v: Visit, Params(period): Params<Period>) -> PageResult {
    let days = period.days()?;
    let Spending { days: daily, repos, models } =
        server.query(async |db| fleet::spending(db, days.into()).await).await?;
    let day = |x: usize| Utc::now().date_naive() - Days::new(u64::from(days) - 1 - x as u64);
    let cost_on = |x| daily.iter().find(|sum| sum.day == Some(day(x))).and_then(|sum| sum.cost_usd);
    let costs: Vec<_> = (0..days.into()).map(|x| cost_on(x).unwrap_or(0.0)).collect();
    let unpriced_turns = daily.iter().map(|sum| sum.unpriced_turns).sum();
    let total = Some(costs.iter().sum()).filter(|total| *total > 0.0 || unpriced_turns == 0);
    let chart = Chart::of(&costs, |usd| v.dollars(&usd), |x| day(x).to_string());
    show(&SpendPage {
        budgets: BudgetUse::all(&server, &v).await?,
        v,
        days,
        chart,
        total,
        unpriced_turns,
        tables: [("repo", repos), ("model", models), ("day", daily)],
    })
}
