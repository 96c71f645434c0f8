//! Claiming jobs, never more than there are free slots, and starting them.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{
    HeldJob, WorkerSession,
    settle::{EndSender, Reporter},
};
use crate::{Db, Halt, Job, JobId, Lease, Watch, is_outage, pacing::Backoff};

/// The most jobs in one claim. Past this a batch gets no cheaper.
pub(super) const MAX_BATCH: usize = 4000;
/// The most keys that one claim fills. A claim that filled them all would leave the next nothing to do while its jobs
/// are finished.
const KEYS_IN_A_BATCH: usize = 400;
/// Strays are looked for at this pace, and at every poll for as long after a claim got no answer.
const STRAY_PERIOD: Duration = Duration::from_secs(60);
/// Rescans get at most this fraction (one in so many) of a connection's time.
const RESCAN_RATION: u32 = 20;

/// What one claim started.
struct Claimed {
    jobs: usize,
    /// The lowest limit of their concurrency keys, if any has one.
    lowest_limit: Option<usize>,
}

impl WorkerSession<'_> {
    pub(super) async fn claim_until(&self, stop: &CancellationToken, ended: &EndSender) {
        // Behind a pooler no notification arrives, so polling is all there is.
        let poll = Duration::from_millis(if self.db().behind_pooler() { 200 } else { 1000 });
        let mut backoff = Backoff::reconnect();
        let (mut wary_until, mut looked) = (Instant::now(), Instant::now());
        // The wait for a slot has an end, so that a full worker looks for strays too.
        while let Some(slot) = stop.run_until_cancelled(timeout(poll, self.slots.acquire())).await {
            if Instant::now() < wary_until || looked.elapsed() > STRAY_PERIOD {
                self.release_unstarted().await;
                looked = Instant::now();
            }
            let Ok(slot) = slot else { continue };
            drop(slot);
            match self.claim_while_plenty(stop, ended, looked + STRAY_PERIOD).await {
                Ok(ran_dry) => {
                    backoff = Backoff::reconnect();
                    if ran_dry {
                        self.rescan.notify_one();
                        stop.run_until_cancelled(timeout(poll, self.wake.notified())).await;
                    }
                }
                Err(error) => {
                    // The heartbeat reports an outage, once.
                    if !is_outage(&error) {
                        tracing::error!(%error, "could not claim jobs");
                    }
                    wary_until = Instant::now() + STRAY_PERIOD;
                    stop.run_until_cancelled(backoff.wait()).await;
                }
            }
        }
    }

    /// One claim; and while full batches come, two at a time, so that the database works on the next while
    /// one is committed and started. Says whether the queue ran dry.
    async fn claim_while_plenty(
        &self,
        stop: &CancellationToken,
        ended: &EndSender,
        until: Instant,
    ) -> Result<bool, sqlx::Error> {
        let shares = self.free_slots_in_shares();
        let full: Vec<_> = shares.iter().filter(|(_, room)| *room == 0).map(|(entry, _)| *entry).collect();
        // A whole claim may turn out to be of one kind.
        let most = shares
            .iter()
            .map(|(_, room)| *room)
            .filter(|room| *room > 0)
            .fold(self.batch.load(Ordering::Relaxed), usize::min);
        let mut claims = FuturesUnordered::new();
        // Only a claim that is alone can be sure of bringing the worker's one suspect.
        claims.push(self.claim(self.slots.forget_permits(most), true, &full, ended));
        let mut outcome = Ok(false);
        while let Some((wanted, claimed)) = claims.next().await {
            self.slots.add_permits(wanted - claimed.as_ref().map_or(0, |claimed| claimed.jobs));
            // Keyed claims take turns, so a second at once would only wait for the first.
            let (at_once, batch) = match claimed.as_ref().ok().and_then(|claimed| claimed.lowest_limit) {
                Some(limit) => (1, MAX_BATCH.min(limit * KEYS_IN_A_BATCH)),
                None => (2, MAX_BATCH),
            };
            self.batch.store(batch, Ordering::Relaxed);
            outcome = outcome.and_then(|ran_dry| Ok(claimed?.jobs < wanted || ran_dry));
            let go_on = matches!(outcome, Ok(false)) && !stop.is_cancelled() && Instant::now() < until;
            while go_on
                && shares.is_empty()
                && claims.len() < at_once
                && self.slots.available_permits() >= batch
            {
                claims.push(self.claim(self.slots.forget_permits(batch), false, &full, ended));
            }
        }
        outcome
    }

    /// Returns each registry entry that has a share of the slots, and how many of those are free.
    /// One with an obstacle has none.
    fn free_slots_in_shares(&self) -> Vec<(usize, usize)> {
        let (registry, mut running) = (&self.worker.registry, vec![0; self.worker.registry.entries.len()]);
        if registry.entries.iter().any(|entry| entry.share.is_some() || entry.is_urgent) {
            self.held().values().for_each(|held| running[held.entry] += 1);
        }
        // The spare slot is among the permits, so the others are counted here.
        let free = registry
            .has_spare_slot()
            .then(|| usize::from(self.worker.options.slots).saturating_sub(running.iter().sum()));
        let is_spare_free =
            registry.entries.iter().zip(&running).all(|(entry, running)| !entry.is_urgent || *running == 0);
        let room = |n: usize| {
            let entry = &registry.entries[n];
            let free = free.map(|free| free.max((entry.is_urgent && is_spare_free).into()));
            entry.share.map(|share| share.saturating_sub(running[n])).into_iter().chain(free).min()
        };
        (0..running.len())
            .filter_map(|n| Some((n, if registry.entries[n].obstacle().is_some() { 0 } else { room(n)? })))
            .collect()
    }

    /// Returns `wanted`, and what it started. It takes none of the registry entries in `full`.
    async fn claim(
        &self,
        wanted: usize,
        alone: bool,
        full: &[usize],
        ended: &EndSender,
    ) -> (usize, Result<Claimed, sqlx::Error>) {
        let take_suspect = alone && !self.held().values().any(|held| held.suspect);
        let plan = self.cursors().plan_claim(take_suspect, full);
        let query = sqlx::query_file!(
            "sql/claim.sql",
            self.id,
            wanted as i32,
            &plan.kinds as _,
            &plan.lanes,
            &plan.keyed,
            &plan.cursors
        );
        let batches = match query.fetch_all(self.db()).await {
            Ok(batches) => batches,
            Err(error) => return (wanted, Err(error)),
        };

        let (mut cursors, mut held) = (self.cursors(), self.held());
        for batch in &batches {
            let (entry, suspect) = cursors.advance(plan.numbers[batch.line as usize - 1], batch.cursor);
            for (n, id) in batch.ids.iter().enumerate() {
                let lease = Lease { job: JobId(*id), token: batch.lease };
                let watch = self.worker.watcher.as_ref().map(|watcher| watcher(lease));
                let job = Job::new(
                    lease,
                    batch.attempts[n],
                    batch.created_ats[n],
                    Arc::clone(&self.host),
                    watch.clone(),
                );
                let mut handler = (self.worker.registry.entries[entry].handler)(&batch.payloads[n], job);
                if let Some(watch) = watch {
                    handler = watched(handler, watch, self.db().clone()).boxed();
                }
                let reporter = Reporter::new(ended.clone(), lease, batch.failures[n]);
                let task = tokio::spawn(async move {
                    let outcome = AssertUnwindSafe(handler).catch_unwind().await;
                    reporter
                        .report(outcome.unwrap_or_else(|panic| Err(Halt::Retry(describe_panic(&*panic)))));
                });
                held.insert(
                    lease.job,
                    HeldJob { token: lease.token, entry, suspect, task: task.abort_handle() },
                );
            }
        }
        let jobs = batches.iter().map(|batch| batch.ids.len()).sum();
        let lowest_limit = batches.iter().filter_map(|batch| batch.lowest_limit).min();
        (wanted, Ok(Claimed { jobs, lowest_limit: lowest_limit.map(|limit| limit.max(1) as usize) }))
    }

    /// Runs only between claims, when `held` is complete.
    async fn release_unstarted(&self) {
        let known: Vec<_> = self.held().keys().map(|job| job.0).collect();
        let released =
            sqlx::query_file_scalar!("sql/release_strays.sql", self.id, &known).fetch_one(self.db());
        if let Ok(jobs @ 1..) = released.await {
            tracing::info!(jobs, "handed back jobs that this worker held and was not running");
        }
    }

    /// Looks behind the cursors, beside the claims, so that a slow look holds up no job.
    pub(super) async fn rescan(&self) {
        let db = self.db().with_timeout(Duration::from_secs(120));
        loop {
            let _ = timeout(Duration::from_secs(1), self.rescan.notified()).await;
            let plan = self.cursors().plan_rescan();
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
                if self.cursors().rewind(first.line, first.place) {
                    self.wake.notify_one();
                }
            }
            sleep((started.elapsed() * RESCAN_RATION).min(Duration::from_secs(60))).await;
        }
    }
}

async fn watched(
    handler: impl Future<Output = Result<(), Halt>>,
    watch: Arc<dyn Watch>,
    db: Db,
) -> Result<(), Halt> {
    watch.begin(&db).await;
    let outcome = handler.await;
    watch.end(&outcome);
    outcome
}

fn describe_panic(panic: &(dyn std::any::Any + Send)) -> String {
    let message =
        panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    format!("its handler panicked: {}", message.unwrap_or("no message"))
}
