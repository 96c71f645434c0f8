//! What a sender is told of its event, or of its press of a button.

use pitcrew_queue::JobId;
use pitcrew_store::RunId;
use serde::{Deserialize, Serialize};

/// What came of an event or a press.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IntakeStatus {
    /// A run has the alert or the message.
    Accepted,
    /// A run on the same alert answers for it.
    Coalesced,
    /// An alert that was investigated has recovered.
    Verified,
    /// It calls for no work.
    Skipped,
    /// The budget is spent, or the decision is not allowed.
    Refused,
    /// The follow-up was taken before.
    AlreadyDone,
    /// The run has a turn under way.
    Busy,
    /// The run takes no more follow-ups.
    Declined,
    Approved,
    Remembered,
    /// The ruling is stored.
    Recorded,
}

impl IntakeStatus {
    /// Whether a press with this status has changed anything.
    pub fn took_effect(self) -> bool {
        matches!(self, Self::Accepted | Self::Approved | Self::Remembered | Self::Recorded)
    }
}

/// A status, with its reason and the run that it concerns.
pub struct IntakeResponse {
    pub status: IntakeStatus,
    pub reason: Option<String>,
    pub session_key: Option<String>,
    pub run_id: Option<RunId>,
    pub turn_id: Option<JobId>,
}

impl IntakeResponse {
    pub(super) fn new(status: IntakeStatus, reason: impl Into<String>) -> Self {
        Self { status, reason: Some(reason.into()), session_key: None, run_id: None, turn_id: None }
    }

    pub fn skipped(reason: impl Into<String>) -> Self {
        Self::new(IntakeStatus::Skipped, reason)
    }
}
