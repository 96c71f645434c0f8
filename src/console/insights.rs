//! The Insights page: what became of CI's failures, by day and by repository.

use askama::Template;
use axum::Extension;
use chrono::{Days, Utc};
use pitcrew_store::insights::{self, Flake, Insights, Tally};
use utoipa_axum::routes;

use super::{
    chart::Chart,
    page::{HtmlPage, PageResult, show},
    visit::Visit,
};
use crate::http::{
    Routes, Shared,
    api::{insights::RepoFilter, spend::Period},
    caller::Caller,
    input::Params,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(insights_page))
}

#[derive(Template)]
#[template(path = "insights.html")]
struct InsightsPage {
    v: Visit,
    days: u16,
    insights: Insights,
    charts: [(&'static str, Chart); 3],
}

impl InsightsPage {
    fn flakes(&self, kind: &str) -> Vec<&Flake> {
        self.insights.flakes.iter().filter(|flake| flake.kind == kind).take(10).collect()
    }

    /// Returns the address of one table as CSV, for the same period and repository.
    fn export(&self, table: &str) -> String {
        self.v.link("table", table).replacen("/ui/insights", "/v1/insights.csv", 1)
    }

    fn full_name(&self, tally: &Tally) -> String {
        format!(
            "{}:{}",
            tally.provider.as_deref().unwrap_or_default(),
            tally.repo.as_deref().unwrap_or_default()
        )
    }
}

/// What became of CI's failures over `days`, in the repository `repo` or in all.
#[utoipa::path(get, path = "/ui/insights", tag = "console", responses(HtmlPage))]
async fn insights_page(
    server: Shared,
    caller: Extension<Caller>,
    v: Visit,
    Params(period): Params<Period>,
    Params(filter): Params<RepoFilter>,
) -> PageResult {
    let insights = server
        .read_insights(&caller, (&period, &filter), async |db, selection| insights::read(db, selection).await)
        .await?;
    let days = period.days()?;
    let day = |x: usize| Utc::now().date_naive() - Days::new(u64::from(days) - 1 - x as u64);
    let chart = |figure: fn(&Tally) -> i64| {
        let on = |x| {
            insights
                .days
                .iter()
                .find(|tally| tally.day == Some(day(x)))
                .map_or(0.0, |tally| figure(tally) as f64)
        };
        Chart::of(
            &(0..days.into()).map(on).collect::<Vec<_>>(),
            |count| v.count(&(count as i64)),
            |x| day(x).to_string(),
        )
    };
    let charts = [
        ("failures", chart(|it| it.failures)),
        ("proposed", chart(|it| it.proposed)),
        ("merged", chart(|it| it.merged)),
    ];
    show(&InsightsPage { v, days, insights, charts })
}
