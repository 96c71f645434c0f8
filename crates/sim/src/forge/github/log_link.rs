//! The short-lived address of a log.

use std::{sync::Arc, time::Instant};

use crate::forge::JobSpec;

pub struct Link {
    pub(super) job: Arc<JobSpec>,
    pub(super) expires_at: Instant,
}
