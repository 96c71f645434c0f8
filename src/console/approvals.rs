//! All that waits for a person's word: procedures, memory lines, and reports with no ruling.

use askama::Template;
use pitcrew_oncall::procedure::Step;
use pitcrew_oncall::queries::code_fixes::{self, CodeFix};
use pitcrew_oncall::queries::{
    remediations::{CommandResult, State},
    runs::{
        Run,
        console::{self, Procedure, Suggestion},
    },
};
use pitcrew_store::lists::{Cursor, Page};
use serde::Deserialize;
use utoipa_axum::routes;

use super::{
    page::{HtmlPage, PageResult, show},
    prose::prose,
    visit::Visit,
};
use crate::http::{
    Routes, Server, Shared,
    input::Params,
    paging::{Paging, SHORT_PAGE},
    problem::Problem,
};

/// The most items that are shown in each of the page's lists.
const SHOWN: u16 = 20;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(approvals_page))
}

pub struct Proposal {
    pub row: Procedure,
    pub steps: Vec<Step>,
    pub results: Vec<CommandResult>,
    /// What the allowlists have against it now.
    pub denial: Option<String>,
}

impl Proposal {
    pub async fn all(server: &Server, rows: Vec<Procedure>) -> Result<Vec<Self>, Problem> {
        let unreadable = |error: serde_json::Error| Problem::internal().because(error.to_string());
        let mut all = Vec::new();
        for row in rows {
            let steps = Vec::<Step>::deserialize(&row.steps).map_err(unreadable)?;
            let results = Vec::deserialize(&row.results).map_err(unreadable)?;
            let denial = match row.state.is_proposed() || row.state.is_advice() {
                true => server.intake.remediations.denial(steps.clone()).await,
                false => None,
            };
            all.push(Self { row, steps, results, denial });
        }
        Ok(all)
    }

    /// Its state by the allowlists as they are now.
    pub fn state(&self) -> State {
        match (self.row.state, &self.denial) {
            (State::Proposed, Some(_)) => State::Advice,
            (State::Advice, None) => State::Proposed,
            (state, _) => state,
        }
    }

    /// Whether the reader has signed in with a token that delivered its alert.
    pub fn is_own_alert(&self, v: &Visit) -> bool {
        v.holder.as_ref().is_some_and(|caller| self.row.credentials.contains(&caller.credential))
    }

    pub fn result(&self, step: &usize) -> Option<&CommandResult> {
        self.results.get(*step)
    }

    pub fn commands(&self) -> String {
        self.steps.iter().map(|step| step.command.as_str()).collect::<Vec<_>>().join("\n")
    }
}

#[derive(Deserialize)]
struct Later {
    /// The page shows only procedures with a greater id than this.
    after: Option<i64>,
}

#[derive(Template)]
#[template(path = "approvals.html")]
struct ApprovalsPage {
    v: Visit,
    proposals: Vec<Proposal>,
    /// The `after` of the next page of them.
    later: Option<i64>,
    code_fixes: Vec<CodeFix>,
    suggestions: Vec<Suggestion>,
    unruled: Page<Run>,
}

/// What waits for approval, or for a ruling.
#[utoipa::path(get, path = "/ui/approvals", tag = "console", responses(HtmlPage))]
async fn approvals_page(
    server: Shared,
    v: Visit,
    paging: Paging,
    Params(Later { after }): Params<Later>,
) -> PageResult {
    let (cursor, limit) = (Cursor { limit: SHOWN, ..paging.cursor(SHORT_PAGE) }, i64::from(SHOWN));
    let read = server.query(async |db| {
        let procedures = console::procedures(db, None, after.unwrap_or(0), limit + 1).await?;
        Ok((procedures, console::suggestions(db, limit).await?, console::unruled(db, cursor).await?))
    });
    let (mut procedures, suggestions, unruled) = read.await?;
    let later = procedures.get(usize::from(SHOWN)).map(|first_unseen| first_unseen.id.0 - 1);
    procedures.truncate(SHOWN.into());
    show(&ApprovalsPage {
        v,
        proposals: Proposal::all(&server, procedures).await?,
        later,
        code_fixes: server.query(async |db| code_fixes::list(db, None, None, limit).await).await?,
        suggestions,
        unruled,
    })
}
