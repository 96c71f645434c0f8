//! The fleet's pages: queues and workers, jobs, deliveries, and spend. And the sampling behind their charts.

use std::time::Duration;

use askama::Template;
use chrono::{Days, TimeDelta, Utc};
use pitcrew_queue::Db;
use pitcrew_store::{
    DeliveryState, JobState,
    fleet::{self, Queue, Sample, Spend, Spending, Worker},
    lists::{self, Cursor, Delivery, Page},
    ops::{self, Gist, Job},
};
use strum::VariantNames;
use utoipa_axum::routes;

use super::{
    chart::Chart,
    page::{HtmlPage, PageResult, show},
    visit::Visit,
};
use crate::{
    http::{
        Routes, Shared,
        api::{deliveries::DeliveryFilter, jobs::JobFilter, spend::Period},
        input::Params,
        paging::Paging,
    },
    registry::KINDS,
};

const SAMPLE_PERIOD: Duration = Duration::from_secs(10);
/// The ranges of a chart, each with the minutes of one bar and the number of bars. The first is the default.
const RANGES: [(&str, i32, i32); 3] = [("hour", 1, 60), ("day", 20, 72), ("week", 120, 84)];

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(fleet_page))
        .routes(routes!(jobs_page))
        .routes(routes!(deliveries_page))
        .routes(routes!(spend_page))
}

/// Runs in every server, and not as a job: history matters most when no worker gets to its jobs.
pub async fn sample_queues(db: Db) {
    loop {
        tokio::time::sleep(SAMPLE_PERIOD).await;
        if let Err(error) = fleet::sample(&db, SAMPLE_PERIOD.as_secs_f64()).await {
            tracing::debug!(%error, "the queues were not sampled");
        }
    }
}

fn gist_of<'a>(gists: &'a [Gist], job: &Job) -> Option<&'a Gist> {
    gists.iter().find(|gist| gist.job_id == job.id)
}

#[derive(Template)]
#[template(path = "fleet.html")]
struct FleetPage {
    v: Visit,
    range: &'static str,
    charts: [(&'static str, Chart); 3],
    /// The queues, each with a chart of its throughput.
    queues: Vec<(Chart, Queue)>,
    workers: Vec<Worker>,
    dead: Page<Job>,
    gists: Vec<Gist>,
}

/// Queues with their history, workers, and dead jobs. `kind` and `range` choose the charts.
#[utoipa::path(get, path = "/ui/fleet", tag = "console", responses(HtmlPage))]
async fn fleet_page(server: Shared, v: Visit) -> PageResult {
    let (range, minutes, count) =
        RANGES.into_iter().find(|range| range.0 == v.param("range")).unwrap_or(RANGES[0]);
    let read = server.query(async |db| {
        let dead =
            lists::jobs(db, Cursor { before: i64::MAX, limit: 10 }, Some(JobState::Dead), None).await?;
        Ok((
            fleet::history(db, minutes, count).await?,
            fleet::queues(db).await?,
            fleet::workers(db).await?,
            dead,
        ))
    });
    let (history, mut queues, workers, dead) = read.await?;
    // So that a kind which no worker takes is seen, and can be paused ahead of time.
    for kind in KINDS {
        if !queues.iter().any(|queue| queue.kind == kind) {
            queues.push(Queue { kind: kind.into(), ..Queue::default() });
        }
    }
    queues.sort_by_key(|queue| KINDS.iter().position(|kind| *kind == queue.kind).unwrap_or(KINDS.len()));

    let now = Utc::now();
    let place = |x: usize| {
        (now - TimeDelta::minutes((i64::from(count - 1) - x as i64) * i64::from(minutes)))
            .format("%m-%d %H:%M UTC")
            .to_string()
    };
    let series = |kind: &str, add: fn(f64, &Sample) -> f64| {
        let mut values = vec![0.0; count as usize];
        for sample in history.iter().filter(|sample| kind.is_empty() || sample.kind == kind) {
            if let Some(value) = usize::try_from(count - 1 - sample.age).ok().and_then(|x| values.get_mut(x))
            {
                *value = add(*value, sample);
            }
        }
        values
    };
    let (chosen, jobs) = (v.param("kind"), |jobs: f64| v.count(&(jobs as i64)));
    let finished = |kind: &str| Chart::of(&series(kind, |sum, it| sum + it.finished as f64), jobs, place);
    let charts = [
        ("depth", Chart::of(&series(&chosen, |sum, it| sum + it.depth as f64), jobs, place)),
        (
            "wait",
            Chart::of(&series(&chosen, |most, it| most.max(it.wait_seconds)), |it| v.seconds(&it), place),
        ),
        ("throughput", finished(&chosen)),
    ];
    let queues = queues.into_iter().map(|queue| (finished(&queue.kind), queue)).collect();
    let gists = server.query(async |db| ops::gists(db, &dead.items).await).await?;
    show(&FleetPage { v, range, charts, queues, workers, dead, gists })
}

#[derive(Template)]
#[template(path = "jobs.html")]
struct JobsPage {
    v: Visit,
    page: Page<Job>,
    gists: Vec<Gist>,
}

/// Jobs, with the filters of `/v1/jobs`.
#[utoipa::path(get, path = "/ui/jobs", tag = "console", responses(HtmlPage))]
async fn jobs_page(
    server: Shared,
    v: Visit,
    paging: Paging,
    Params(filter): Params<JobFilter>,
) -> PageResult {
    let page = server.jobs(&paging, &filter).await?;
    let gists = server.query(async |db| ops::gists(db, &page.items).await).await?;
    show(&JobsPage { v, page, gists })
}

#[derive(Template)]
#[template(path = "deliveries.html")]
struct DeliveriesPage {
    v: Visit,
    page: Page<Delivery>,
}

/// Deliveries, with the filters of `/v1/deliveries`.
#[utoipa::path(get, path = "/ui/deliveries", tag = "console", responses(HtmlPage))]
async fn deliveries_page(
    server: Shared,
    v: Visit,
    paging: Paging,
    Params(filter): Params<DeliveryFilter>,
) -> PageResult {
    show(&DeliveriesPage { v, page: server.deliveries(&paging, &filter).await? })
}

#[derive(Template)]
#[template(path = "spend.html")]
struct SpendPage {
    v: Visit,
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

/// Spend by day, repository and model, over `days`.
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
        v,
        days,
        chart,
        total,
        unpriced_turns,
        tables: [("repo", repos), ("model", models), ("day", daily)],
    })
}
