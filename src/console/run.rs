//! The page of a run, and the one that starts a run from a question.

use askama::Template;
use axum::extract::Path;
use pitcrew_oncall::queries::runs::{
    self, Gap, Run,
    console::{self, Turn},
};
use utoipa_axum::routes;

use super::{
    approvals::Proposal,
    job::Work,
    page::{HtmlPage, PageResult, show},
    prose::prose,
    visit::Visit,
};
use crate::http::{Routes, Shared, problem::Problem};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(run_page)).routes(routes!(ask_page))
}

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage {
    v: Visit,
    run: Run,
    /// The run's turns, oldest first.
    turns: Vec<Turn>,
    gaps: Vec<Gap>,
    proposals: Vec<Proposal>,
    /// The work of the newest turn, unless retention has deleted its job.
    work: Option<Work>,
}

impl RunPage {
    fn is_unverified(&self) -> bool {
        self.turns.last().is_some_and(|turn| turn.verified == Some(false))
    }
}

/// A run, by its session key or its id: the reports, their evidence and gaps, and its procedures.
#[utoipa::path(get, path = "/ui/runs/{key}", tag = "console", params(("key" = String, Path)), responses(HtmlPage))]
async fn run_page(server: Shared, v: Visit, Path(key): Path<String>) -> PageResult {
    let run = server.query(async |db| console::run(db, &key).await).await?;
    let run = run.ok_or_else(|| Problem::not_found("there is no such run, or retention has deleted it"))?;
    let read = server.query(async |db| {
        Ok((
            console::turns(db, run.id).await?,
            runs::gaps_of(db, run.id).await?,
            console::procedures(db, Some(run.id), 0, 100).await?,
        ))
    });
    let (mut turns, gaps, procedures) = read.await?;
    turns.reverse();
    let work = Work::read(&server, turns.last().map_or(run.id.first_turn(), |turn| turn.job_id)).await.ok();
    show(&RunPage { v, run, turns, gaps, proposals: Proposal::all(&server, procedures).await?, work })
}

#[derive(Template)]
#[template(path = "ask.html")]
struct AskPage {
    v: Visit,
}

/// A box for a question.
#[utoipa::path(get, path = "/ui/ask", tag = "console", responses(HtmlPage))]
async fn ask_page(v: Visit) -> PageResult {
    show(&AskPage { v })
}
