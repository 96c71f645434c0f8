//! The running processes, and what is done to them.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use anyhow::Result;
use pitcrew_sim::fleet::{Fleet, Postgres, Relay, Replica, until};
use rand::{RngExt, rngs::StdRng, seq::SliceRandom};
use rustix::process::{Pid, Signal, kill_process};
use tokio::{sync::watch, task::JoinHandle, time::sleep};

use crate::figures::{Report, Target};

const LEASE_SECONDS: u64 = 6;
const WORKERS: usize = 4;
const SLOTS: u16 = 4;
/// The worker that is never ended, so that its memory can be watched. So is the first receiver.
const LASTING: usize = 0;
/// The worker that has a small disk of its own, which goes with it.
const CRAMPED: usize = 1;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Kill,
    Freeze,
    Terminate,
    /// The fleet gives up on a worker that has noticed nothing, as when its machine was paused.
    Disown,
    KillReceiver,
    Cut,
    CrashPostgres,
    FillDisk,
}

/// Shuffled and dealt, so that a short run has every kind.
const DECK: [Fault; 11] = {
    use Fault::*;
    [Kill, Kill, Freeze, Freeze, Terminate, Disown, Disown, KillReceiver, Cut, CrashPostgres, FillDisk]
};

impl Fault {
    fn name(self) -> &'static str {
        match self {
            Self::Kill => "workers killed",
            Self::Freeze => "workers frozen",
            Self::Terminate => "workers terminated",
            Self::Disown => "live workers taken for dead",
            Self::KillReceiver => "receivers killed",
            Self::Cut => "cuts of every connection",
            Self::CrashPostgres => "immediate shutdowns of Postgres",
            Self::FillDisk => "full disks",
        }
    }
}

struct Worker {
    process: Replica,
    /// Wakes it, if it is frozen.
    thaw: Option<JoinHandle<()>>,
}

pub struct Installation<'a> {
    pub fleet: &'a Fleet,
    postgres: &'a Postgres,
    relay: Relay,
    receivers: Vec<Replica>,
    addresses: watch::Sender<Vec<String>>,
    workers: Vec<Worker>,
    terminated: Vec<Replica>,
    deck: Vec<Fault>,
    struck: BTreeMap<Fault, u64>,
    /// The times at which frozen workers were woken.
    thaws: Vec<Instant>,
}

impl<'a> Installation<'a> {
    pub async fn open(fleet: &'a mut Fleet, postgres: &'a Postgres) -> Result<Self> {
        let relay = Relay::start(postgres.socket()).await?;
        fleet.set("DATABASE_URL", relay.url_for(&fleet.database_url)?);
        fleet.set("PITCREW_LEASE_SECONDS", LEASE_SECONDS.to_string());
        fleet.set("PITCREW_SHUTDOWN_GRACE_SECONDS", "1");
        let receivers = vec![fleet.serve(0).await?, fleet.serve(0).await?];
        let addresses = watch::Sender::new(receivers.iter().map(|receiver| receiver.url("")).collect());
        let mut workers = Vec::new();
        for n in 0..WORKERS {
            workers.push(Worker { process: start_worker(fleet, n).await?, thaw: None });
        }
        let (terminated, deck, struck, thaws) = Default::default();
        Ok(Self { fleet, postgres, relay, receivers, addresses, workers, terminated, deck, struck, thaws })
    }

    pub fn addresses(&self) -> watch::Receiver<Vec<String>> {
        self.addresses.subscribe()
    }

    pub fn faults(&self) -> u64 {
        self.struck.values().sum()
    }

    /// How long before that moment a frozen worker was last woken.
    pub fn since_a_thaw(&self, at: Instant) -> Option<Duration> {
        self.thaws.iter().filter_map(|thaw| at.checked_duration_since(*thaw)).min()
    }

    /// Returns the own memory of the worker and of the receiver that are never ended.
    pub fn memory_bytes(&self) -> Result<[u64; 2]> {
        Ok([self.workers[LASTING].process.own_memory_bytes()?, self.receivers[0].own_memory_bytes()?])
    }

    pub async fn strike(&mut self, rng: &mut StdRng) -> Result<()> {
        if self.deck.is_empty() {
            self.deck = DECK.into();
            self.deck.shuffle(rng);
        }
        let (fault, first, share) =
            (self.deck.remove(0), rng.random_range(0..WORKERS), rng.random_range(0.3..1.5));
        // Let the last fault's recovery begin, and strike somewhere inside it.
        sleep(Duration::from_millis(rng.random_range(0..400))).await;
        let victim = self.victim(first, matches!(fault, Fault::Kill | Fault::Terminate)).await?;
        *self.struck.entry(fault).or_default() += 1;
        match fault {
            Fault::Kill | Fault::Terminate => {
                self.workers[victim].process.signal(if fault == Fault::Kill {
                    Signal::KILL
                } else {
                    Signal::TERM
                })?;
                let old = std::mem::replace(
                    &mut self.workers[victim].process,
                    start_worker(self.fleet, victim).await?,
                );
                self.terminated.extend(Some(old).filter(|_| fault == Fault::Terminate));
            }
            Fault::Freeze => {
                let worker = &mut self.workers[victim];
                let pid = Pid::from_raw(worker.process.pid().cast_signed());
                worker.process.signal(Signal::STOP)?;
                let thaw_at = Instant::now() + Duration::from_secs(LEASE_SECONDS).mul_f64(share);
                self.thaws.push(thaw_at);
                worker.thaw = Some(tokio::spawn(async move {
                    tokio::time::sleep_until(thaw_at.into()).await;
                    let _ = pid.map(|pid| kill_process(pid, Signal::CONT));
                }));
            }
            Fault::Disown => {
                let dismiss = "SELECT pitcrew.dismiss(id, 'crash', 'taken for dead') FROM pitcrew.workers WHERE name LIKE $1";
                let name = format!("%:{}", self.workers[victim].process.pid());
                until("the dismissal", async || {
                    sqlx::query(dismiss).bind(&name).execute(&self.fleet.db).await.ok()
                })
                .await?;
            }
            Fault::KillReceiver => {
                self.receivers[1].signal(Signal::KILL)?;
                self.receivers[1] = self.fleet.serve(0).await?;
                self.addresses.send_replace(self.receivers.iter().map(|receiver| receiver.url("")).collect());
            }
            Fault::Cut => self.relay.cut(),
            Fault::CrashPostgres => {
                self.postgres.crash().await?;
                self.postgres.resume()?;
            }
            Fault::FillDisk => {
                let filler = self.fleet.fill_disk(&self.workers[CRAMPED].process)?;
                tokio::spawn(async move {
                    sleep(Duration::from_secs_f64(share)).await;
                    drop(filler);
                });
            }
        }
        Ok(())
    }

    /// A worker that is awake, and if there is one, that has a job. `is_fatal` spares the lasting one.
    async fn victim(&self, first: usize, is_fatal: bool) -> Result<usize> {
        let find = async || {
            let busy = sqlx::query_scalar("SELECT name FROM ops.workers WHERE running > 0");
            let busy: Vec<String> = busy.fetch_all(&self.fleet.db).await.ok()?;
            let awake = (first..first + WORKERS).map(|n| n % WORKERS).filter(|n| !is_fatal || *n != LASTING);
            let awake = awake.filter(|n| self.workers[*n].thaw.as_ref().is_none_or(JoinHandle::is_finished));
            awake.min_by_key(|n| !busy.iter().any(|name| self.workers[*n].process.is_named(name)))
        };
        until("a worker that is awake", find).await
    }

    /// Waits until all are awake and no job is left, then stops the workers so that nothing more can happen.
    pub async fn settle(&mut self, report: &mut Report) -> Result<()> {
        for thaw in self.workers.iter_mut().filter_map(|worker| worker.thaw.take()) {
            thaw.await?;
        }
        // A thread is also drawn again when something in it expires, which is not waited for.
        let unfinished = || {
            sqlx::query_scalar::<_, i64>(
                "SELECT count(*) FROM ops.jobs
                 WHERE finished_at IS NULL AND NOT (kind = 'thread' AND state = 'scheduled' AND attempt = 0)",
            )
        };
        // What is still unfinished, the verdict counts.
        let _ = until("the last jobs", async || {
            super::alerts::end_watches(self.fleet).await.ok()?;
            unfinished().fetch_one(&self.fleet.db).await.ok().filter(|jobs| *jobs == 0)
        })
        .await;
        for Worker { process, .. } in self.workers.drain(..) {
            process.signal(Signal::TERM)?;
            self.terminated.push(process);
        }
        let mut unclean = 0;
        for process in &mut self.terminated {
            unclean += u32::from(!process.exit().await?.success());
        }
        self.struck.iter().for_each(|(fault, count)| report.add(fault.name(), *count as f64, "", None));
        report.add(
            "terminated workers that did not exit with 0",
            unclean.into(),
            "",
            Some(Target::AtMost(0.0)),
        );
        Ok(())
    }
}

async fn start_worker(fleet: &Fleet, number: usize) -> Result<Replica> {
    match number {
        CRAMPED => fleet.worker_with_own_disk(SLOTS, 300).await,
        _ => fleet.worker(SLOTS).await,
    }
}
