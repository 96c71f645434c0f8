//! The right to write for a job.

use crate::JobId;

/// The right to write for a job. A statement passes both numbers to `pitcrew.hold_lease`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lease {
    pub job: JobId,
    pub token: i64,
}
