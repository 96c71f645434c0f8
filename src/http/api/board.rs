//! The board and its figures, in Pitcrew's shape and in hookprobe's.

use axum::Json;
use pitcrew_oncall::queries::{
    knowledge::{self, Suggestion},
    remediations::{self, Remediation},
    runs,
};
use pitcrew_oncall::steps_of;
use pitcrew_store::{
    RunId,
    board::{self, Card, Figures, Filter, Kind, State},
    spend,
};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{Reply, params::page_size};
use crate::http::{Routes, Shared, input::Params};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(show_board))
        .routes(routes!(work))
        .routes(routes!(stats))
        .routes(routes!(budget))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Listing {
    /// As in `ops.board`.
    #[param(value_type = Option<String>)]
    state: Option<State>,
    /// `repair`, `run` or `remediation`. Without it: repairs and runs.
    #[param(value_type = Option<String>)]
    kind: Option<Kind>,
    /// A part of the title.
    search: Option<String>,
    /// The last `id` of the page before.
    before: Option<i64>,
    /// 100, and at most 500.
    limit: Option<u32>,
}

impl Listing {
    async fn read(&self, db: &pitcrew_queue::Db) -> sqlx::Result<(Figures, Vec<Card>)> {
        let filter = Filter {
            state: self.state,
            kind: self.kind,
            search: self.search.as_deref(),
            before: self.before,
        };
        tokio::try_join!(board::figures(db), board::cards(db, &filter, page_size(self.limit)))
    }
}

/// The rows of `ops.board`, newest first, and that of `ops.board_figures`.
#[utoipa::path(get, path = "/v1/board", tag = "board", params(Listing), responses((status = 200, description = "`{figures, items}`")))]
async fn show_board(server: Shared, Params(listing): Params<Listing>) -> Reply {
    let (figures, items) = server.query(async |db| listing.read(db).await).await?;
    Ok(Json(json!({"figures": figures, "items": items})))
}

/// The board as hookprobe shows it: runs with one `work_id` are one item, which lists what awaits a person.
#[utoipa::path(get, path = "/v1/work", tag = "board", params(Listing), responses((status = 200, description = "`{counts, items}`")))]
async fn work(server: Shared, Params(listing): Params<Listing>) -> Reply {
    let ((figures, cards), proposals, lines) = server
        .query(async |db| {
            tokio::try_join!(
                listing.read(db),
                remediations::list(db, true, None, 500),
                knowledge::suggestions(db, None)
            )
        })
        .await?;
    let mut groups: Vec<Vec<&Card>> = Vec::new();
    for card in &cards {
        match groups.iter_mut().find(|group| card.work_id.is_some() && group[0].work_id == card.work_id) {
            Some(group) => group.push(card),
            None => groups.push(vec![card]),
        }
    }
    let mut counts = json!(figures);
    (counts["waiting_approval"], counts["executing"]) =
        (figures.waiting_on_you.into(), figures.in_flight.into());
    Ok(Json(
        json!({"counts": counts, "items": groups.iter().map(|group| item(group, &proposals, &lines)).collect::<Vec<_>>()}),
    ))
}

/// Makes one item of the board from a group of cards, which is not empty.
fn item(group: &[&Card], proposals: &[Remediation], lines: &[Suggestion]) -> Value {
    let lead = group.iter().min_by_key(|card| card.state).unwrap_or(&group[0]);
    let has = |run: RunId| group.iter().any(|card| card.id == run.0);
    let approvals = proposals.iter().filter(|it| has(it.run_id)).map(|it| {
        let commands: Vec<_> = steps_of(it).into_iter().flatten().map(|step| step.command).collect();
        json!({"kind": "approve", "ref": it.id.to_string(), "text": commands.join("\n")})
    });
    let lines = lines
        .iter()
        .filter(|it| has(it.run_id))
        .map(|it| json!({"kind": "memory", "ref": it.id.to_string(), "text": it.line}));
    let rulings = group.iter().filter(|card| card.awaits_ruling);
    let rulings = rulings
        .map(|card| json!({"kind": "ruling", "ref": card.session_key, "text": "Was this report right?"}));
    json!({
        "work_id": lead.work_id.clone().unwrap_or(lead.id.to_string()),
        "kind": lead.kind,
        "title": lead.title,
        "state": match lead.state {
            State::WaitingOnYou => json!("waiting_approval"),
            State::InFlight => json!("executing"),
            state => json!(state),
        },
        "reason": lead.reason,
        "sessions": group.iter().filter_map(|card| card.session_key.as_ref()).collect::<Vec<_>>(),
        "cost_usd": group.iter().map(|card| card.cost_usd).sum::<Option<f64>>(),
        "verified_by": lead.verified_by,
        "open": approvals.chain(lines).chain(rulings).collect::<Vec<_>>(),
    })
}

/// The board's figures, and what has blocked runs, the most frequent first.
#[utoipa::path(get, path = "/v1/stats", tag = "board", responses((status = 200, description = "The figures, and `gaps`")))]
async fn stats(server: Shared) -> Reply {
    let (figures, gaps) =
        server.query(async |db| tokio::try_join!(board::figures(db), runs::gaps(db, 100))).await?;
    let mut stats = json!(figures);
    stats["gaps"] = json!(gaps);
    Ok(Json(stats))
}

/// What runs have spent of `PITCREW_BUDGET_USD`. `exhausted` is also true when the fleet's daily budget is spent.
#[utoipa::path(get, path = "/v1/budget", tag = "board", responses((status = 200, description = "The budget")))]
async fn budget(server: Shared) -> Reply {
    let budget = server.intake.budget;
    let (spent, reason) = server
        .query(async |db| {
            tokio::try_join!(spend::of_runs(db, budget.window_hours), server.intake(db).over_budget())
        })
        .await?;
    Ok(Json(json!({
        "enabled": budget.usd.is_some(),
        "budget_usd": budget.usd.unwrap_or(0.0),
        "window_hours": budget.window_hours,
        "spent_usd": spent.usd,
        "remaining_usd": budget.usd.map(|usd| (usd - spent.usd).max(0.0)),
        "exhausted": reason.is_some(),
        "reason": reason,
        "unpriced_turns": spent.unpriced_turns,
    })))
}
