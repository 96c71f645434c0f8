//! What becomes of an alert, a turn and a remediation, and who must act on a run. Nothing here does I/O.
//!
//! Each rule changes a [`RunRecord`] that was read in one statement. `queries::records` then writes it back in one
//! statement, unless somebody else has changed the run meanwhile, in which case the rule is applied again.

pub mod alerts;
mod board;
pub mod commands;
pub mod decisions;
pub mod events;
mod record;
pub mod severity;
#[cfg(test)]
mod tests;
pub mod turns;
mod watch;

pub use self::record::*;

/// Writes a time as Pitcrew's own sentences have it.
fn utc(time: chrono::DateTime<chrono::Utc>) -> String {
    time.format("%F %T UTC").to_string()
}
