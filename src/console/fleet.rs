//! The fleet's pages: queues and workers, jobs, and deliveries. And the sampling behind their charts.

use std::time::Duration;

use askama::Template;
use chrono::{TimeDelta, Utc};
use pitcrew_forge::{Provider, RepoRef};
use pitcrew_queue::Db;
use pitcrew_store::{
    DeliveryState, JobState,
    fleet::{self, Queue, Sample, Worker},
    lists::{self, Cursor, Delivery, Page},
    ops::{self, Gist, Job},
    retries,
};
use strum::VariantNames;
use utoipa_axum::routes;

use super::{
    chart::Chart,
    job_actions::JobActions,
    page::{HtmlPage, PageResult, show},
    refusals::Refusals,
    visit::Visit,
};
use crate::{
    http::{
        Routes, Server, Shared,
        api::{deliveries::DeliveryFilter, jobs::JobFilter},
        input::Params,
        paging::Paging,
        problem::Problem,
    },
    registry::KINDS,
};

const SAMPLE_PERIOD: Duration = Duration::from_secs(10);
/// The ranges of a chart, each with the minutes of one bar and the number of bars. The first is the default.
const RANGES: [(&str, i32, i32); 3] = [("hour", 1, 60), ("day", 20, 72), ("week", 120, 84)];

pub fn routes() -> Routes {
    Routes::new().routes(routes!(fleet_page)).routes(routes!(jobs_page)).routes(routes!(deliveries_page))
}

/// Samples the queues for ever. It runs in every server, and not as a job:
/// history matters most when no worker gets to its jobs.
pub async fn sample_queues(db: Db) {
    loop {
        tokio::time::sleep(SAMPLE_PERIOD).await;
        if let Err(error) = fleet::sample(&db, SAMPLE_PERIOD.as_secs_f64()).await {
            tracing::debug!(%error, "the queues were not sampled");
        }
    }
}

/// A job in a list, with what it was for and what can be done with it.
struct JobRow {
    job: Job,
    gist: Option<Gist>,
    actions: JobActions,
}

async fn job_rows(server: &Server, Page { items: jobs, next }: Page<Job>) -> Result<Page<JobRow>, Problem> {
    let mut gists = server.query(async |db| ops::gists(db, &jobs).await).await?;
    let actions = JobActions::of(server, &jobs).await?;
    let row = |(job, actions): (Job, _)| {
        let gist = gists.extract_if(.., |gist| gist.job_id == job.id).next();
        JobRow { job, gist, actions }
    };
    Ok(Page { items: jobs.into_iter().zip(actions).map(row).collect(), next })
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
    dead: Page<JobRow>,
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
    let dead = job_rows(&server, dead).await?;
    show(&FleetPage { v, range, charts, queues, workers, dead })
}

#[derive(Template)]
#[template(path = "jobs.html")]
struct JobsPage {
    v: Visit,
    page: Page<JobRow>,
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
    show(&JobsPage { v, page: job_rows(&server, page).await? })
}

#[derive(Template)]
#[template(path = "deliveries.html")]
struct DeliveriesPage {
    v: Visit,
    refusals: Vec<Refusals>,
    page: Page<Delivery>,
    /// The deliveries whose replay would start work.
    replayable: Vec<i64>,
}

/// Deliveries, with the filters of `/v1/deliveries`.
#[utoipa::path(get, path = "/ui/deliveries", tag = "console", responses(HtmlPage))]
async fn deliveries_page(
    server: Shared,
    v: Visit,
    paging: Paging,
    Params(filter): Params<DeliveryFilter>,
) -> PageResult {
    let page = server.deliveries(&paging, &filter).await?;
    let served: Vec<_> = page.items.iter().filter(|it| is_served(&server, it)).map(|it| it.id).collect();
    let replayable = server.query(async |db| retries::replayable(db, &served).await).await?;
    show(&DeliveriesPage { v, refusals: Refusals::recent(&server).await?, page, replayable })
}

/// Whether a delivery is from a forge, and about a repository that today's settings serve.
fn is_served(server: &Server, delivery: &Delivery) -> bool {
    let repo = delivery.repo.clone().and_then(|repo| repo.try_into().ok());
    Provider::named(&delivery.provider)
        .zip(repo)
        .is_some_and(|(provider, repo)| server.rules.serves(&RepoRef { provider, repo, installation: None }))
}
