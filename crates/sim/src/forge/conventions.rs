//! The times, ids and default branch that all parts of the fake agree on.

use chrono::{DateTime, SubsecRound, Utc};

pub const DEFAULT_BRANCH: &str = "main";

pub type Time = DateTime<Utc>;

pub fn random_hex<const BYTES: usize>() -> String {
    hex::encode(rand::random::<[u8; BYTES]>())
}

/// Returns the time, no finer than any API shows it, so that a time read from one compares equal when it is
/// sent back.
pub fn now() -> Time {
    Utc::now().trunc_subsecs(3)
}
