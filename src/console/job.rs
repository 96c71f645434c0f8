//! The page of a repair, and that of any other job.

use askama::Template;
use pitcrew_forge::Provider;
use pitcrew_oncall::queries::{code_fixes, threads};
use pitcrew_queue::JobId;
use pitcrew_runtime::transcript::Transcript;
use pitcrew_store::{
    RepairState, RunId, lists,
    ops::{self, Delivery, Job, Repair, Step},
    retries,
};
use utoipa_axum::routes;

use super::{
    job_actions::JobActions,
    page::{HtmlPage, PageResult, show},
    prose::prose,
    visit::Visit,
};
use crate::http::{Routes, Server, Shared, api::params::Id, problem::Problem};

/// The most attempts whose logs are linked to.
const LATEST_ATTEMPTS: i32 = 10;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(repair_page)).routes(routes!(job_page))
}

/// A job and what it has done.
pub struct Work {
    pub job: Job,
    pub steps: Vec<Step>,
    pub transcript: Transcript,
}

impl Work {
    pub async fn read(server: &Server, id: JobId) -> Result<Self, Problem> {
        // The job first, so that one which is shown as over has all its steps.
        let (job, (steps, transcript)) = (server.job_numbered(id).await?, server.transcript(id).await?);
        Ok(Self { job, steps, transcript })
    }

    async fn actions(&self, server: &Server) -> Result<JobActions, Problem> {
        Ok(JobActions::of(server, std::slice::from_ref(&self.job)).await?.pop().unwrap_or_default())
    }

    /// Returns the steps, in stretches of one worker. Each stretch after the first is a resume.
    pub fn steps_by_worker(&self) -> Vec<&[Step]> {
        self.steps.chunk_by(|step, next| step.worker == next.worker).collect()
    }

    pub fn attempts(&self) -> Vec<i32> {
        let last = self.job.attempt.max((!self.steps.is_empty()).into());
        ((last - LATEST_ATTEMPTS).max(0) + 1..=last).collect()
    }

    pub fn is_open(&self) -> bool {
        self.job.finished_at.is_none()
    }
}

#[derive(Template)]
#[template(path = "repair.html")]
struct RepairPage {
    v: Visit,
    repair: Repair,
    work: Work,
    deliveries: Vec<Delivery>,
    /// The delivery whose replay would ask again.
    replayable: Option<i64>,
    actions: JobActions,
    /// The repair's forge and that forge's address, unless this release does not know it.
    forge: Option<(Provider, String)>,
    /// The run whose code fix it makes.
    run: Option<RunId>,
    thread_url: Option<String>,
}

impl RepairPage {
    fn commit_url(&self, sha: &str) -> String {
        let url = |(forge, server_url): &(Provider, String)| {
            forge.platform().commit_url(server_url, &self.repair.repo, sha)
        };
        self.forge.as_ref().map(url).unwrap_or_default()
    }

    /// Whether it ended without a fix, and a later repair has taken its place.
    fn is_superseded(&self) -> bool {
        self.actions.successor_id.is_some()
            && matches!(
                self.repair.state,
                RepairState::Failed | RepairState::Skipped | RepairState::Unfixed | RepairState::Commented
            )
    }

    fn short<'a>(&self, sha: &'a str) -> &'a str {
        sha.get(..7).unwrap_or(sha)
    }
}

/// A repair: its failure, steps, conversation, diff and proof.
#[utoipa::path(get, path = "/ui/repairs/{id}", tag = "console", params(("id" = i64, Path)), responses(HtmlPage))]
async fn repair_page(server: Shared, v: Visit, Id(id): Id<JobId>) -> PageResult {
    let (repair, work) = (server.repair_numbered(id).await?, Work::read(&server, id).await?);
    let deliveries = server.query(async |db| ops::deliveries(db, id).await).await?;
    let replayable = server.query(async |db| {
        let first = lists::first_delivery(db, id).await?;
        Ok(retries::replayable(db, first.as_slice()).await?.pop())
    });
    let (replayable, actions) = (replayable.await?, work.actions(&server).await?);
    let forge =
        Provider::named(&repair.provider).map(|it| (it, server.deployment.forges.server_url(it).into()));
    let incident = server.query(async |db| {
        let run = code_fixes::run_of_repair(db, id).await?;
        Ok((run, threads::url(db, run.map_or(id.0, |run| run.0)).await?))
    });
    let (run, thread_url) = incident.await?;
    let actions =
        JobActions { is_maintained: run.is_none() && v.maintains(&repair.provider, &repair.repo), ..actions };
    show(&RepairPage { v, repair, work, deliveries, replayable, actions, forge, run, thread_url })
}

#[derive(Template)]
#[template(path = "job.html")]
struct JobPage {
    v: Visit,
    work: Work,
    actions: JobActions,
}

/// Any job, with its steps.
#[utoipa::path(get, path = "/ui/jobs/{id}", tag = "console", params(("id" = i64, Path)), responses(HtmlPage))]
async fn job_page(server: Shared, v: Visit, Id(id): Id<JobId>) -> PageResult {
    let work = Work::read(&server, id).await?;
    show(&JobPage { v, actions: work.actions(&server).await?, work })
}
