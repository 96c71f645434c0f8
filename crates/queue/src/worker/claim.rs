//! Claiming jobs, never more than there are free slots, and starting them.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{
    Held, Shift,
    settle::{Ended, Reporter},
};
use crate::{Halt, Job, Lease, is_outage, pacing::Backoff};

/// Past this a batch gets no cheaper, and two smaller ones overlap with their completions.
const MAX_BATCH: usize = 1000;
/// How long a claim that got no answer may still commit.
const STRAY_WINDOW: Duration = Duration::from_secs(60);
/// Rescans get at most this fraction (one in so many) of a connection's time.
const RESCAN_RATION: u32 = 20;

impl Shift<'_> {
    pub(super) async fn claim_until(&self, stop: &CancellationToken, ended: &Ended) {
        // Behind a pooler no notification arrives, so polling is all there is.
        let poll = Duration::from_millis(if self.db().behind_pooler() { 200 } else { 1000 });
        let mut backoff = Backoff::reconnect();
        let mut strays_until = Instant::now();
        // The wait for a slot has an end, so that a full worker looks for strays too.
        while let Some(slot) = stop.run_until_cancelled(timeout(poll, self.slots.acquire())).await {
            if stop.is_cancelled() {
                break;
            }
            if Instant::now() < strays_until {
                self.release_strays().await;
            }
            let Ok(slot) = slot else { continue };
            drop(slot);
            let wanted = self.slots.forget_permits(MAX_BATCH);
            let claimed = self.claim(wanted, ended).await;
            self.slots.add_permits(wanted - claimed.as_ref().unwrap_or(&0));
            match claimed {
                Ok(claimed) => {
                    backoff = Backoff::reconnect();
                    if claimed < wanted {
                        self.rescan.notify_one();
                        stop.run_until_cancelled(timeout(poll, self.wake.notified())).await;
                    }
                }
                Err(error) => {
                    // The heartbeat reports an outage, once.
                    if !is_outage(&error) {
                        tracing::error!(%error, "could not claim jobs");
                    }
                    strays_until = Instant::now() + STRAY_WINDOW;
                    stop.run_until_cancelled(backoff.wait()).await;
                }
            }
        }
    }

    async fn claim(&self, wanted: usize, ended: &Ended) -> Result<usize, sqlx::Error> {
        let has_suspect = self.held().values().any(|held| held.suspect);
        let plan = self.lines().plan_claim(!has_suspect);
        let jobs = sqlx::query_file!(
            "sql/claim.sql",
            self.id,
            wanted as i32,
            &plan.kinds as _,
            &plan.lanes,
            &plan.keyed,
            &plan.after_places,
            &plan.after_keys,
        )
        .fetch_all(self.db())
        .await?;

        let claimed = jobs.len();
        let (mut lines, mut held) = (self.lines(), self.held());
        for row in jobs {
            let (entry, suspect) =
                lines.advance(plan.numbers[row.line as usize - 1], row.place, row.last_key);
            let lease = Lease { job: row.id, token: row.lease };
            let job = Job::new(lease, row.attempt, row.created_at, Arc::clone(&self.host));
            let handler = (self.worker.registry.entries[entry].handler)(&row.payload, job);
            let reporter = Reporter::new(ended.clone(), lease, row.failures);
            let task = tokio::spawn(async move {
                let outcome = AssertUnwindSafe(handler).catch_unwind().await;
                reporter.report(outcome.unwrap_or_else(|panic| Err(Halt::Retry(describe_panic(&*panic)))));
            });
            held.insert(lease.job, Held { token: lease.token, suspect, task: task.abort_handle() });
        }
        Ok(claimed)
    }

    /// Runs only between claims, when `held` is complete.
    async fn release_strays(&self) {
        let known: Vec<i64> = self.held().keys().copied().collect();
        let released =
            sqlx::query_file_scalar!("sql/release_strays.sql", self.id, &known).fetch_one(self.db());
        if let Ok(jobs @ 1..) = released.await {
            tracing::info!(jobs, "handed back jobs whose claim was not answered");
        }
    }

    /// Looks behind the cursors, beside the claims, so that a slow look holds up no job.
    pub(super) async fn rescan(&self) {
        let db = self.db().with_timeout(Duration::from_secs(120));
        loop {
            let _ = timeout(Duration::from_secs(1), self.rescan.notified()).await;
            let plan = self.lines().plan_rescan();
            if plan.numbers.is_empty() {
                continue;
            }
            let started = Instant::now();
            let firsts = sqlx::query_file!("sql/rescan.sql", &plan.kinds as _, &plan.lanes, &plan.numbers);
            let Ok(firsts) = firsts.fetch_all(&db).await else {
                sleep(Duration::from_secs(1)).await;
                continue;
            };
            for first in firsts {
                if self.lines().rewind(first.line, first.place) {
                    self.wake.notify_one();
                }
            }
            sleep((started.elapsed() * RESCAN_RATION).min(Duration::from_secs(60))).await;
        }
    }
}

fn describe_panic(panic: &(dyn std::any::Any + Send)) -> String {
    let message =
        panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    format!("its handler panicked: {}", message.unwrap_or("no message"))
}
