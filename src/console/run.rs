//! The page of a run, and the one that starts a run from a question.

use askama::Template;
use axum::extract::Path;
use pitcrew_oncall::{
    queries::{
        code_fixes::{self, CodeFix},
        knowledge::Entry,
        runs::{
            self, Gap, Run,
            console::{self, Standing, Turn},
        },
        threads,
    },
    rules::turns::appended_notes,
    runbooks,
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
    standing: Standing,
    /// The runbooks for its alerts.
    runbooks: Vec<Entry>,
    /// The run's turns, oldest first.
    turns: Vec<Turn>,
    gaps: Vec<Gap>,
    proposals: Vec<Proposal>,
    code_fixes: Vec<CodeFix>,
    thread_url: Option<String>,
    /// The work of the newest turn, unless retention has deleted its job.
    work: Option<Work>,
}

impl RunPage {
    fn is_unverified(&self) -> bool {
        self.turns.last().is_some_and(|turn| turn.verified == Some(false))
    }
}

/// Returns a turn's report without Pitcrew's notes, which the page shows in the reader's language.
fn report(turn: &Turn) -> Option<&str> {
    let text = turn.text.as_deref()?;
    Some(text.strip_suffix(&appended_notes(&turn.notes)).unwrap_or(text))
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
            console::standing(db, run.id).await?,
            runbooks::of_run(db, &run).await?,
            code_fixes::list(db, Some(run.id), None, 100).await?,
            threads::url(db, run.id.0).await?,
        ))
    });
    let (mut turns, gaps, procedures, standing, runbooks, code_fixes, thread_url) = read.await?;
    turns.reverse();
    let work = Work::read(&server, turns.last().map_or(run.id.first_turn(), |turn| turn.job_id)).await.ok();
    show(&RunPage {
        v,
        run,
        standing,
        runbooks,
        turns,
        gaps,
        code_fixes,
        thread_url,
        proposals: Proposal::all(&server, procedures).await?,
        work,
    })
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
