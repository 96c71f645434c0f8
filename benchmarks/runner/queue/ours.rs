//! Pitcrew's side: the worker and schema that production runs, with a handler that does nothing.

use std::{
    num::NonZeroU16,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use chrono::Utc;
use futures_util::future::try_join_all;
use pitcrew_queue::{
    Db, DbOptions, Halt, Job, NewJob, Registry, Task, Waker, Worker, WorkerOptions, enqueue, enqueue_many,
};
use serde::{Deserialize, Serialize};
use sqlx::Executor;
use tokio::{
    sync::Notify,
    task::JoinHandle,
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::scenario::{Measured, Scenario};
use crate::figures::{median, percentile};

/// Jobs at once: the worker claims no more than it has free.
const SLOTS: u16 = 10_000;
const CONNECTIONS: u32 = 32;
const BATCH: u32 = 1000;
const KEYS: u32 = 1000;
const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone, Copy)]
pub enum Spread {
    NoKeys,
    Keys { limit: u16 },
}

impl Spread {
    /// A repository's limit, unless the operator changes it.
    pub const DEFAULT_LIMIT: Self = Self::Keys { limit: 4 };
}

#[derive(Clone, Copy, PartialEq)]
pub enum Backlog {
    Ready,
    Scheduled,
    Held,
}

#[derive(Default, Serialize, Deserialize)]
struct Empty {
    /// Never ends, and so keeps its key full.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    stuck: bool,
}

#[derive(Default)]
struct Tally {
    ran: AtomicU32,
    awaited: AtomicU32,
    reached: Notify,
}

impl Task for Empty {
    const KIND: &'static str = "empty";
    type Context = Tally;

    async fn run(self, _: Job, tally: Arc<Tally>) -> Result<(), Halt> {
        if self.stuck {
            std::future::pending::<()>().await;
        }
        if tally.ran.fetch_add(1, Relaxed) + 1 == tally.awaited.load(Relaxed) {
            tally.reached.notify_one();
        }
        Ok(())
    }
}

struct Hired {
    tally: Arc<Tally>,
    stop: DropGuard,
    task: JoinHandle<sqlx::Result<()>>,
}

impl Hired {
    async fn reached(&self) -> Result<()> {
        timeout(PATIENCE, self.tally.reached.notified()).await.context("the jobs did not all run")
    }

    async fn dismiss(self) -> Result<()> {
        drop(self.stop);
        Ok(self.task.await??)
    }
}

/// A migrated database.
pub struct Bed {
    db: Db,
    waker: Waker,
    job: NewJob,
}

impl Bed {
    pub async fn new(url: &str) -> Result<Self> {
        let db = Db::connect(url.parse()?, DbOptions { max_connections: CONNECTIONS, pooler: None }).await?;
        pitcrew_store::migrate(&db).await?;
        Ok(Self { waker: Waker::new(db.clone()), db, job: NewJob::of(&Empty::default()) })
    }

    pub async fn run(&self, scenario: Scenario) -> Result<Measured> {
        let rate = |rate| Measured { rate, ..Measured::default() };
        match scenario {
            Scenario::Drain(jobs) => self.drain(jobs, Spread::NoKeys).await.map(rate),
            Scenario::EnqueueSingle(jobs) => self.enqueue_singly(jobs).await.map(rate),
            Scenario::EnqueueBatch(jobs) => {
                let started = Instant::now();
                self.load(jobs, |_| self.job.clone()).await?;
                Ok(rate(f64::from(jobs) / started.elapsed().as_secs_f64()))
            }
            Scenario::Latency(samples) => self.latency(samples).await,
            Scenario::Steady { rate, seconds } => self.steady(rate, seconds).await,
        }
    }

    fn hire(&self, awaited: u32) -> Hired {
        let (tally, stop) =
            (Arc::new(Tally { awaited: awaited.into(), ..Tally::default() }), CancellationToken::new());
        let (name, version) = ("bench:1".into(), env!("CARGO_PKG_VERSION").into());
        let options = WorkerOptions {
            name,
            version,
            schema_version: pitcrew_store::known_version(),
            slots: SLOTS,
            lease: Duration::from_secs(30),
            grace: Duration::from_millis(100),
        };
        let worker =
            Worker::new(self.db.clone(), Registry::default().with::<Empty>(Arc::clone(&tally)), options);
        Hired { tally, task: tokio::spawn(worker.run(stop.clone())), stop: stop.drop_guard() }
    }

    async fn load(&self, jobs: u32, job: impl Fn(u32) -> NewJob) -> Result<()> {
        for first in (0..jobs).step_by(BATCH as usize) {
            enqueue_many(&self.db, &(first..jobs.min(first + BATCH)).map(&job).collect::<Vec<_>>()).await?;
            self.waker.wake();
        }
        Ok(())
    }

    pub async fn pile_up(&self, backlog: Backlog, jobs: u32) -> Result<()> {
        let job = match backlog {
            Backlog::Ready => self.job.clone(),
            Backlog::Scheduled => {
                NewJob { run_at: Some(Utc::now() + Duration::from_secs(86_400)), ..self.job.clone() }
            }
            Backlog::Held => NewJob {
                concurrency: Some(("acme/full".into(), NonZeroU16::MIN)),
                ..NewJob::of(&Empty { stuck: true })
            },
        };
        self.load(jobs, |_| job.clone()).await
    }

    /// Adds `jobs` jobs, and times a new worker until as many are in history.
    pub async fn drain(&self, jobs: u32, spread: Spread) -> Result<f64> {
        let concurrency = |n: u32| match spread {
            Spread::NoKeys => None,
            Spread::Keys { limit } => Some(format!("acme/repo-{}", n % KEYS)).zip(NonZeroU16::new(limit)),
        };
        self.load(jobs, |n| NewJob { concurrency: concurrency(n), ..self.job.clone() }).await?;
        let mut admin = self.db.dedicated().await?;
        for statement in ["TRUNCATE pitcrew.finished_jobs", "VACUUM ANALYZE", "CHECKPOINT"] {
            admin.execute(statement).await?;
        }

        let (started, worker) = (Instant::now(), self.hire(jobs));
        worker.reached().await?;
        let count = || {
            sqlx::query_scalar::<_, i64>("SELECT count(*) FROM pitcrew.finished_jobs WHERE state = 'done'")
        };
        // The last commits are only a moment away, so a pause between looks would count against the queue.
        while count().fetch_one(&self.db).await? < jobs.into() {
            ensure!(started.elapsed() < PATIENCE, "the jobs did not all reach history");
        }
        let rate = f64::from(jobs) / started.elapsed().as_secs_f64();
        worker.dismiss().await?;
        Ok(rate)
    }

    async fn enqueue_singly(&self, jobs: u32) -> Result<f64> {
        let add = |each: u32| {
            try_join_all((0..CONNECTIONS).map(move |_| async move {
                for _ in 0..each {
                    enqueue(&self.db, &self.job).await?;
                    self.waker.wake();
                }
                Ok::<_, sqlx::Error>(())
            }))
        };
        add(5).await?;
        let (started, each) = (Instant::now(), jobs / CONNECTIONS);
        add(each).await?;
        Ok(f64::from(each * CONNECTIONS) / started.elapsed().as_secs_f64())
    }

    async fn latency(&self, samples: u32) -> Result<Measured> {
        const WARM_UP: usize = 3;
        let (worker, mut times) = (self.hire(0), Vec::new());
        for sample in 1..=samples + WARM_UP as u32 {
            worker.tally.awaited.store(sample, Relaxed);
            let started = Instant::now();
            enqueue(&self.db, &self.job).await?;
            self.waker.wake();
            worker.reached().await?;
            times.push(started.elapsed().as_secs_f64() * 1e3);
            sleep(Duration::from_millis(20)).await;
        }
        worker.dismiss().await?;
        Ok(Measured {
            p50_ms: median(&times[WARM_UP..]),
            p99_ms: percentile(&times[WARM_UP..], 0.99),
            ..Measured::default()
        })
    }

    async fn steady(&self, rate: u32, seconds: u32) -> Result<Measured> {
        let (worker, started) = (self.hire(0), Instant::now());
        let produce = async {
            for beat in 0..seconds * 20 {
                sleep_until(started + Duration::from_millis(50) * beat).await;
                self.load(rate / 20, |_| self.job.clone()).await?;
            }
            std::future::pending().await
        };
        let count = async {
            let mut per_second = Vec::new();
            for second in 1..=seconds {
                sleep_until(started + Duration::from_secs(second.into())).await;
                per_second.push(worker.tally.ran.swap(0, Relaxed).into());
            }
            Ok::<_, anyhow::Error>(per_second)
        };
        let per_second = tokio::select! { failed = produce => failed, counted = count => counted }?;
        worker.dismiss().await?;
        Ok(Measured { per_second, ..Measured::default() })
    }
}
