//! The board as hookprobe shows it: runs with one `work_id` are one item, which lists what awaits a person.

use pitcrew_oncall::{
    queries::{
        knowledge::{self, Suggestion},
        remediations::{self, Remediation},
    },
    steps_of,
};
use pitcrew_store::{
    RunId,
    board::{self, Card, Figures, Kind, State},
};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::http::{
    Routes, Shared,
    api::board::BoardFilter,
    input::Params,
    paging::{PageQuery, PagedReply, Paging},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_work))
}

#[derive(Serialize, ToSchema)]
struct Work {
    counts: WorkCounts,
    items: Vec<WorkItem>,
    /// The next page's `before`.
    next: Option<i64>,
}

#[derive(Serialize, ToSchema)]
struct WorkCounts {
    #[serde(flatten)]
    figures: Figures,
    /// The same as `waiting_on_you`.
    waiting_approval: i64,
    /// The same as `in_flight`.
    executing: i64,
}

#[derive(Serialize, ToSchema)]
struct WorkItem {
    work_id: String,
    kind: Kind,
    title: String,
    /// `waiting_approval`, `needs_human`, `executing`, `verifying`, `done` or `abandoned`.
    state: &'static str,
    reason: Option<String>,
    sessions: Vec<String>,
    cost_usd: Option<f64>,
    verified_by: Option<String>,
    /// Whether any of its alerts still fires.
    is_firing: Option<bool>,
    open: Vec<OpenDecision>,
}

/// Something that awaits a person's decision.
#[derive(Serialize, ToSchema)]
struct OpenDecision {
    /// `approve`, `memory` or `ruling`.
    kind: &'static str,
    /// The id of the proposal or the suggestion, or the run's key.
    #[serde(rename = "ref")]
    reference: String,
    text: String,
}

/// Lists the work, newest first, each item with what awaits a person.
#[utoipa::path(get, path = "/v1/work", tag = "board", params(PageQuery, BoardFilter), responses(
    (status = 200, description = "The items of a page, of 100 cards by default", body = Work),
))]
async fn list_work(
    server: Shared,
    caller: axum::Extension<crate::http::caller::Caller>,
    paging: Paging,
    Params(filter): Params<BoardFilter>,
) -> PagedReply<Work> {
    let (figures, page) = server.board(&caller, &paging, &filter).await?;
    let work_ids: Vec<_> = page.items.iter().filter_map(|card| card.work_id.clone()).collect();
    let read = server.query(async |db| {
        let (proposals, lines) = (remediations::list(db, true, None, 500), knowledge::suggestions(db, None));
        tokio::try_join!(proposals, lines, board::cards_of_work(db, &work_ids))
    });
    let (proposals, lines, runs) = read.await?;
    let search = filter.search.as_deref().unwrap_or_default().to_lowercase();
    // A piece of work stands at the place of its most pressing run, and so on one page only.
    let groups = page.items.iter().filter_map(|card| {
        let group: Vec<_> =
            runs.iter().filter(|run| card.work_id.is_some() && run.work_id == card.work_id).collect();
        let found = group.iter().filter(|run| run.title.to_lowercase().contains(&search));
        match found.min_by_key(|run| run.state) {
            Some(lead) => (lead.id == card.id).then_some(group),
            None => Some(vec![card]),
        }
    });
    let counts =
        WorkCounts { waiting_approval: figures.waiting_on_you, executing: figures.in_flight, figures };
    let items = groups.map(|group| item(&group, &proposals, &lines)).collect();
    Ok(paging.answer(page.next, Work { counts, items, next: page.next }))
}

/// Makes one item from a group of cards, which is not empty.
fn item(group: &[&Card], proposals: &[Remediation], lines: &[Suggestion]) -> WorkItem {
    let lead = group.iter().min_by_key(|card| card.state).unwrap_or(&group[0]);
    let has = |run: RunId| group.iter().any(|card| card.id == run.0);
    let approvals = proposals.iter().filter(|it| has(it.run_id)).map(|it| {
        let commands: Vec<_> = steps_of(it).into_iter().flatten().map(|step| step.command).collect();
        OpenDecision { kind: "approve", reference: it.id.to_string(), text: commands.join("\n") }
    });
    let lines = lines.iter().filter(|it| has(it.run_id)).map(|it| OpenDecision {
        kind: "memory",
        reference: it.id.to_string(),
        text: it.line.clone(),
    });
    let unruled = group.iter().filter(|card| card.awaits_ruling).filter_map(|card| card.session_key.clone());
    let rulings = unruled.map(|key| OpenDecision {
        kind: "ruling",
        reference: key,
        text: "Was this report right?".into(),
    });
    WorkItem {
        work_id: lead.work_id.clone().unwrap_or(lead.id.to_string()),
        kind: lead.kind,
        title: lead.title.clone(),
        state: match lead.state {
            State::WaitingOnYou => "waiting_approval",
            State::NeedsHuman => "needs_human",
            State::InFlight => "executing",
            State::Verifying => "verifying",
            State::Done => "done",
            State::Abandoned => "abandoned",
        },
        reason: lead.reason.clone(),
        sessions: group.iter().filter_map(|card| card.session_key.clone()).collect(),
        cost_usd: group.iter().map(|card| card.cost_usd).sum(),
        verified_by: lead.verified_by.clone(),
        is_firing: group.iter().filter_map(|card| card.is_firing).max(),
        open: approvals.chain(lines).chain(rulings).collect(),
    }
}
