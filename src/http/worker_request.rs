//! Answering a request with what only a worker can find out, on any replica.

use std::time::Duration;

use pitcrew_queue::{NewJob, Priority, Task, Waker};
use pitcrew_store::worker_requests;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep};

use super::{Server, problem::Problem};

/// Below the 30 seconds at which many proxies give up.
const PATIENCE: Duration = Duration::from_secs(25);
const POLL: Duration = Duration::from_millis(100);

impl Server {
    /// What the task stores as `step`, or why there is no answer. One younger than `max_age` is reused, and
    /// callers at the same time share one job.
    pub(super) async fn ask_worker<T: Task, A: DeserializeOwned>(
        &self,
        task: T,
        step: &str,
        max_age: Duration,
    ) -> Result<Result<A, String>, Problem> {
        let (kind, deadline) = (T::KIND, Instant::now() + PATIENCE);
        if !self.query(async |db| worker_requests::has_worker(db, kind).await).await? {
            return Ok(Err(format!(
                "no worker takes {kind} jobs. Start one that has a sandbox: `pitcrew worker`"
            )));
        }
        let recent =
            self.query(async |db| worker_requests::recent_answer(db, kind, step, max_age).await).await?;
        if let Some(answer) = recent.and_then(|text| serde_json::from_str(&text).ok()) {
            return Ok(Ok(answer));
        }
        if let Some(pause) = self.query(async |db| worker_requests::pause(db, kind).await).await? {
            return Ok(Err(pause));
        }

        let job = NewJob { priority: Priority::High, unique_key: Some(kind.into()), ..NewJob::of(&task) };
        let start = self.query(async |db| {
            worker_requests::join_or_start(db, &job).await.inspect(|_| Waker::new(db.clone()).wake())
        });
        let id = start.await?;
        while Instant::now() < deadline {
            sleep(POLL).await;
            match self.query(async |db| worker_requests::outcome(db, id, step).await).await? {
                Some(Ok(text)) => {
                    let unreadable = |_| format!("job {id} was run by another version of Pitcrew");
                    return Ok(serde_json::from_str(&text).map_err(unreadable));
                }
                Some(Err(ending)) => return Ok(Err(format!("job {id} ended as {ending}"))),
                None => {}
            }
        }
        Ok(Err(format!("job {id} has not finished in {} seconds. Ask again shortly", PATIENCE.as_secs())))
    }
}
