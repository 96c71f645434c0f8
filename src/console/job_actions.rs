//! Which buttons a job gets. None is offered where it would do nothing.

use pitcrew_oncall::RemediationWatchJob;
use pitcrew_queue::{JobId, Task};
use pitcrew_store::{
    JobState,
    ops::Job,
    retries::{self, JobSequel},
};

use crate::http::{Server, problem::Problem};

/// What a person can do with a job, beside cancelling it.
#[derive(Default)]
pub struct JobActions {
    pub can_retry: bool,
    /// The later repair that answers for a repair's branch.
    pub successor_id: Option<JobId>,
    /// Whether it is a repair that the reader maintains.
    pub is_maintained: bool,
}

impl JobActions {
    /// Finds the actions of each job, in their order.
    pub async fn of(server: &Server, jobs: &[Job]) -> Result<Vec<Self>, Problem> {
        let ids: Vec<_> = jobs.iter().map(|job| job.id).collect();
        let sequels = server.query(async |db| retries::sequels(db, &ids).await).await?;
        let actions = |job: &Job| {
            let sequel = sequels.iter().find(|sequel| sequel.job_id == job.id)?;
            Some(Self {
                can_retry: can_retry(job, sequel),
                successor_id: sequel.successor_id,
                is_maintained: false,
            })
        };
        Ok(jobs.iter().map(|job| actions(job).unwrap_or_default()).collect())
    }
}

fn can_retry(job: &Job, sequel: &JobSequel) -> bool {
    match job.state {
        // A watch cannot be hurried.
        JobState::Scheduled => job.kind != RemediationWatchJob::KIND,
        JobState::Dead | JobState::Cancelled => !sequel.is_settled && sequel.successor_id.is_none(),
        _ => false,
    }
}
