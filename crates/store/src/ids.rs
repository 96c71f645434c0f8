//! The ids of rows that are not jobs, and that the queries of more than one crate name.

use pitcrew_queue::{JobId, id_type};

id_type! {
    /// A run's id, which is the number of the job that took its first turn.
    RunId
}

impl RunId {
    pub fn first_turn(self) -> JobId {
        JobId(self.0)
    }
}

id_type! {
    /// A remediation's id.
    RemediationId
}
