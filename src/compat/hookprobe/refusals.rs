//! The errors for a run that does not exist, or that takes no turn.

use pitcrew_oncall::{
    intake::{Added, refusal},
    rules::turns::TurnAdmission,
};

use crate::http::problem::Problem;

pub fn no_such_run() -> Problem {
    Problem::not_found("no run has this session key")
}

/// Returns the id of the turn that was added, or the error for why none was.
pub fn added_turn(added: &Added) -> Result<String, Problem> {
    match (added.verdict, refusal(added.verdict)) {
        (_, None) => added.turn_id.map(|id| id.to_string()).ok_or_else(no_such_run),
        (TurnAdmission::Unknown, _) => Err(no_such_run()),
        (TurnAdmission::Busy, Some(reason)) => Err(Problem::conflict(reason)),
        (_, Some(reason)) => Err(Problem::malformed(reason)),
    }
}
