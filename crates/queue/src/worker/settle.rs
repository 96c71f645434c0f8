//! Writing down how jobs ended, in batches, and freeing their slots.

use std::{collections::BTreeMap, time::Duration};

use futures_util::{StreamExt, stream};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

use super::WorkerSession;
use crate::{Halt, Lease, retry_delay, retry_on_outage};

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(300);
const MAX_REASON_CHARS: usize = 4000;

pub(super) type EndSender = UnboundedSender<AttemptEnd>;

/// How one attempt ended, before that is written down.
pub(super) struct AttemptEnd {
    lease: Lease,
    earlier_failures: i16,
    outcome: Result<(), Halt>,
}

/// Reports a job's ending when it is dropped, so that an aborted job is reported too.
pub(super) struct Reporter {
    ended: EndSender,
    lease: Lease,
    earlier_failures: i16,
    outcome: Option<Result<(), Halt>>,
}

impl Reporter {
    pub fn new(ended: EndSender, lease: Lease, earlier_failures: i16) -> Self {
        Self { ended, lease, earlier_failures, outcome: None }
    }

    pub fn report(mut self, outcome: Result<(), Halt>) {
        self.outcome = Some(outcome);
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        let stopped = || Err(Halt::Snooze(Duration::ZERO, "its worker stopped it".into()));
        let outcome = self.outcome.take().unwrap_or_else(stopped);
        // With the session over nobody listens, and signing off hands the job back.
        let _ = self.ended.send(AttemptEnd {
            lease: self.lease,
            earlier_failures: self.earlier_failures,
            outcome,
        });
    }
}

impl WorkerSession<'_> {
    /// Returns only if an ending cannot be written, which ends the session and so hands the job back.
    pub(super) async fn settle(&self, mut endings: UnboundedReceiver<AttemptEnd>) {
        let mut batch = Vec::new();
        while endings.recv_many(&mut batch, usize::from(u16::MAX)).await > 0 {
            if let Err(error) = self.write(&batch).await {
                tracing::error!(%error, "could not record how jobs ended");
                tokio::time::sleep(self.worker.options.tick()).await;
                return;
            }
            let mut held = self.held();
            for AttemptEnd { lease, .. } in &batch {
                // A job that went back in line may already be here again, under a new lease.
                if held.get(&lease.job).is_some_and(|held| held.token == lease.token) {
                    held.remove(&lease.job);
                }
            }
            self.slots.add_permits(batch.len());
            // A finished job may have made room under its concurrency key. A claim visits every key, so it waits
            // for the next batch if that will make more room than this one did.
            if endings.len() <= batch.len() {
                self.wake.notify_one();
            }
            batch.clear();
        }
    }

    async fn write(&self, batch: &[AttemptEnd]) -> Result<(), sqlx::Error> {
        let mut done = BTreeMap::<i64, Vec<i64>>::new();
        for ending in batch {
            match &ending.outcome {
                Ok(()) => done.entry(ending.lease.token).or_default().push(ending.lease.job.0),
                Err(halt) => retry_on_outage(|| self.write_halt(ending, halt)).await?,
            }
        }
        let finish = async |(token, jobs): (i64, Vec<i64>)| {
            retry_on_outage(|| {
                sqlx::query!("SELECT FROM pitcrew.finish($1, $2, 'done', NULL)", &jobs, token)
                    .execute(self.db())
            })
            .await
        };
        let mut finished = stream::iter(done).map(finish).buffer_unordered(2);
        while finished.next().await.transpose()?.is_some() {}
        Ok(())
    }

    async fn write_halt(&self, ending: &AttemptEnd, halt: &Halt) -> Result<(), sqlx::Error> {
        let Lease { job, token } = ending.lease;
        let cleaned = (self.worker.clean)(&halt.to_string());
        let reason: String = cleaned.chars().filter(|&c| c != '\0').take(MAX_REASON_CHARS).collect();
        let (setback, delay) = match halt {
            Halt::Fail(_) => {
                sqlx::query!("SELECT FROM pitcrew.finish($1, $2, 'dead', $3)", &[job.0], token, reason)
                    .execute(self.db())
                    .await?;
                tracing::error!(job = job.0, reason, "job is dead");
                return Ok(());
            }
            Halt::Retry(_) => (
                "failure",
                retry_delay(ending.earlier_failures.unsigned_abs().into(), FIRST_RETRY, LONGEST_RETRY),
            ),
            Halt::Snooze(delay, _) => ("snooze", (*delay).min(Duration::from_secs(366 * 24 * 3600))),
        };
        sqlx::query!(
            "SELECT FROM pitcrew.requeue($1, $2, $3::text::pitcrew.setback, make_interval(secs => $4), $5)",
            job.0,
            token,
            setback,
            delay.as_secs_f64(),
            reason,
        )
        .execute(self.db())
        .await?;
        tracing::info!(job = job.0, setback, delay_ms = delay.as_millis() as u64, reason, "job put back");
        Ok(())
    }
}
