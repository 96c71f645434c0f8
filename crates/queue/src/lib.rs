//! A Postgres job queue with leases, retries and durable steps. It knows nothing of CI or models.

mod db;
mod deadline;
mod enqueue;
mod halt;
mod id;
mod job;
mod lease;
mod pacing;
mod pool;
mod registry;
mod time_covered;
mod watch;
mod worker;

pub use db::{Db, DbOptions, column, has_sqlstate, is_lease_lost, is_outage, retry_on_outage};
pub use enqueue::{NewJob, Priority, Waker, enqueue, enqueue_many};
pub use id::JobId;
pub use job::{AuditFact, Job, stored_step};
pub use pacing::retry_delay;
pub use registry::{Registry, Task};
pub use watch::{Event, Narration, Step, Watch};
pub use worker::{Worker, WorkerOptions};

pub use self::{halt::Halt, lease::Lease};

/// The channel on which workers hear of new jobs.
const CHANNEL: &str = "pitcrew_jobs";
