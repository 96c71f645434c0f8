//! The queue by itself, with handlers that do what the test tells them.

use std::{num::NonZeroU16, sync::Arc, time::Duration};

use chrono::Utc;
use pitcrew_queue::{
    Db, DbOptions, Halt, Job, NewJob, Priority, Registry, Task, Worker, WorkerOptions, enqueue, enqueue_many,
};
use serde::{Deserialize, Serialize};
use sqlx::PgPool;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::harness::*;

#[derive(Serialize, Deserialize)]
struct Puppet {
    name: String,
}

/// A job that has started, and runs until the test ends it.
struct Started {
    name: String,
    job: Job,
    end: oneshot::Sender<Result<(), Halt>>,
}

impl Started {
    fn end(self, outcome: Result<(), Halt>) {
        self.end.send(outcome).unwrap();
    }
}

impl Task for Puppet {
    const KIND: &'static str = "puppet";
    const MAX_FAILURES: i16 = 3;
    type Context = mpsc::UnboundedSender<Started>;

    async fn run(self, job: Job, starts: Arc<Self::Context>) -> Result<(), Halt> {
        assert_ne!(self.name, "panic", "as told");
        let (end, outcome) = oneshot::channel();
        let _ = starts.send(Started { name: self.name, job, end });
        outcome.await.unwrap_or(Ok(()))
    }
}

#[derive(Serialize, Deserialize)]
struct Tick {}

impl Task for Tick {
    const KIND: &'static str = "tick";
    type Context = ();

    async fn run(self, _: Job, _: Arc<()>) -> Result<(), Halt> {
        Ok(())
    }
}

fn job(name: &str) -> NewJob {
    NewJob::of(&Puppet { name: name.into() })
}

fn keyed(key: &str, limit: u16) -> NewJob {
    NewJob { concurrency: Some((key.into(), NonZeroU16::new(limit).unwrap())), ..job(key) }
}

struct Queue {
    db: Db,
    sql: PgPool,
    starts: (mpsc::UnboundedSender<Started>, mpsc::UnboundedReceiver<Started>),
    workers: Vec<DropGuard>,
}

impl Queue {
    async fn new() -> Self {
        let url = POSTGRES.create_database().await.unwrap();
        let db = Db::connect(url.parse().unwrap(), DbOptions::default()).await.unwrap();
        pitcrew_store::migrate(&db).await.unwrap();
        Self {
            db,
            sql: PgPool::connect(&url).await.unwrap(),
            starts: mpsc::unbounded_channel(),
            workers: Vec::new(),
        }
    }

    fn hire(&mut self, slots: u16) {
        self.hire_for(slots, Registry::default().with::<Puppet>(Arc::new(self.starts.0.clone())));
    }

    fn hire_for(&mut self, slots: u16, registry: Registry) {
        let (name, lease) = (format!("worker {}", self.workers.len()), Duration::from_secs(4));
        let options = WorkerOptions {
            name,
            version: "test".into(),
            schema_version: pitcrew_store::known_version(),
            slots,
            lease,
            grace: Duration::ZERO,
        };
        let stop = CancellationToken::new();
        tokio::spawn(Worker::new(self.db.clone(), registry, options).run(stop.clone()));
        self.workers.push(stop.drop_guard());
    }

    async fn add(&self, job: NewJob) -> i64 {
        enqueue(&self.db, &job).await.unwrap().unwrap().0
    }

    async fn next(&mut self) -> Started {
        tokio::time::timeout(Duration::from_secs(60), self.starts.1.recv()).await.unwrap().unwrap()
    }

    /// The names of the next jobs to start, each of which ends at once.
    async fn order(&mut self, count: usize) -> Vec<String> {
        let mut names = Vec::new();
        for _ in 0..count {
            names.push(self.next().await.name);
        }
        names
    }

    async fn expect(&self, columns: &str, expected: &[&str]) {
        let query =
            format!("SELECT concat_ws(' ', {columns}) FROM ops.jobs WHERE kind = 'puppet' ORDER BY id");
        wait_for(&self.sql, &query, expected).await;
    }

    /// What the fleet does on finding a worker dead.
    async fn declare_dead(&self, job: i64) {
        let dismiss = format!(
            "SELECT pitcrew.dismiss(worker_id, 'crash', 'died') FROM pitcrew.running_jobs WHERE id = {job}"
        );
        execute(&self.sql, &dismiss).await;
    }
}

#[tokio::test]
async fn a_job_shares_the_fate_of_the_callers_transaction() {
    let mut queue = Queue::new().await;
    queue.hire(1);
    let (mut dropped, mut late) = (queue.sql.begin().await.unwrap(), queue.sql.begin().await.unwrap());
    enqueue(&mut *dropped, &job("dropped")).await.unwrap();
    enqueue(&mut *late, &job("late")).await.unwrap();
    queue.add(job("prompt")).await;
    assert_eq!(queue.order(1).await, ["prompt"]);
    // The worker's cursor has now passed both.
    dropped.rollback().await.unwrap();
    late.commit().await.unwrap();
    assert_eq!(queue.order(1).await, ["late"]);
    queue.expect("state", &["done", "done"]).await;
}

#[tokio::test]
async fn workers_share_jobs_and_run_each_once() {
    let mut queue = Queue::new().await;
    let jobs: Vec<_> = (0..600).map(|n| job(&format!("{n:03}"))).collect();
    assert_eq!(enqueue_many(&queue.db, &jobs).await.unwrap(), 600);
    (0..3).for_each(|_| queue.hire(7));
    wait_for(&queue.sql, "SELECT running FROM ops.workers", &["7", "7", "7"]).await;
    let mut names = queue.order(600).await;
    names.sort();
    assert_eq!(names, (0..600).map(|n| format!("{n:03}")).collect::<Vec<_>>());
    queue.expect("state, attempt", &["done 1"; 600]).await;
}

#[tokio::test]
async fn failures_back_off_and_end_dead_while_snoozes_cost_nothing() {
    let mut queue = Queue::new().await;
    let id = queue.add(job("a")).await;
    queue.hire(1);
    queue.next().await.end(Err(Halt::Snooze(Duration::from_secs(3600), "later".into())));
    queue.expect("state, attempt, last_error", &["scheduled 0 later"]).await;
    execute(&queue.sql, &format!("SELECT ops.retry({id})")).await;
    for attempt in 1..=3 {
        let started = queue.next().await;
        assert_eq!(started.job.attempt, attempt);
        started.end(Err(Halt::Retry("no\0 luck".into())));
    }
    queue.expect("state, last_error", &["dead failed 3 times in a row, last with: no luck"]).await;

    execute(&queue.sql, &format!("SELECT ops.retry({id})")).await;
    queue.next().await.end(Err(Halt::Fail("hopeless".into())));
    queue.expect("state, attempt, last_error", &["dead 4 hopeless"]).await;
}

#[tokio::test]
async fn a_panic_or_an_unreadable_payload_harms_only_its_job() {
    let mut queue = Queue::new().await;
    for new in [job("panic"), NewJob { payload: "7".into(), ..job("") }, job("fine")] {
        queue.add(new).await;
    }
    queue.hire(3);
    assert_eq!(queue.order(1).await, ["fine"]);
    queue
        .expect(
            "state, substring(last_error from 'panicked|payload')",
            &["dead panicked", "dead payload", "done"],
        )
        .await;
}

#[tokio::test]
async fn a_step_is_replayed_and_a_lost_lease_writes_nothing() {
    let mut queue = Queue::new().await;
    let id = queue.add(job("a")).await;
    queue.hire(1);
    let old = queue.next().await;
    let value = |text: &'static str| async move { Ok::<_, Halt>(text.to_owned()) };
    assert_eq!(old.job.step("one", value("nul \0 kept")).await.unwrap(), "nul \0 kept");
    old.job.check_lease().await.unwrap();

    queue.declare_dead(id).await;
    let new = queue.next().await;
    assert_eq!(new.job.step("one", value("run again")).await.unwrap(), "nul \0 kept");
    assert!(
        old.job.step("two", value("from the dead")).await.is_err() && old.job.check_lease().await.is_err()
    );
    let stale = format!(
        "SELECT pitcrew.finish('{{{id}}}', {0}, 'dead', ''), pitcrew.requeue({id}, {0}, 'failure', '1 h', '')",
        old.job.lease.token
    );
    execute(&queue.sql, &stale).await;
    queue.expect("state, attempt", &["running 2"]).await;
    assert_eq!(column(&queue.sql, "SELECT name FROM ops.steps").await, ["one"]);
}

#[tokio::test]
async fn heartbeats_keep_a_job_past_its_lease() {
    let mut queue = Queue::new().await;
    queue.add(job("long")).await;
    (0..2).for_each(|_| queue.hire(1));
    let started = queue.next().await;
    queue.expect("state, attempt, now() > started_at + '5 s'", &["running 1 t"]).await;
    started.job.check_lease().await.unwrap();
}

#[tokio::test]
async fn priority_and_start_time_set_the_order() {
    let mut queue = Queue::new().await;
    let soon = Some(Utc::now() + Duration::from_secs(2));
    queue.add(NewJob { run_at: soon, priority: Priority::Low, ..job("later") }).await;
    for (name, priority) in [
        ("low", Priority::Low),
        ("first", Priority::Normal),
        ("second", Priority::Normal),
        ("high", Priority::High),
    ] {
        queue.add(NewJob { priority, ..job(name) }).await;
    }
    queue.hire(1);
    assert_eq!(queue.order(5).await, ["high", "first", "second", "low", "later"]);
    queue.expect("started_at >= run_at", &["t"; 5]).await;
}

#[tokio::test]
async fn a_unique_key_holds_until_its_job_ends() {
    let mut queue = Queue::new().await;
    let unique = NewJob { unique_key: Some("k".into()), ..job("a") };
    assert_eq!(enqueue_many(&queue.db, &[unique.clone(), unique.clone()]).await.unwrap(), 1);
    queue.hire(1);
    let started = queue.next().await;
    assert_eq!(enqueue(&queue.db, &unique).await.unwrap(), None);
    started.end(Ok(()));
    queue.expect("state", &["done"]).await;
    queue.add(unique).await;
}

#[tokio::test]
async fn a_keys_limit_holds_across_workers() {
    let mut queue = Queue::new().await;
    let jobs: Vec<_> = (0..300).map(|n| keyed(["a", "b", "c"][n % 3], 2)).collect();
    enqueue_many(&queue.db, &jobs).await.unwrap();
    (0..4).for_each(|_| queue.hire(100));
    // With six held the fleet is full, so each one that ends must be followed by one of its own key.
    let mut running = std::collections::VecDeque::new();
    for _ in 0..300 {
        running.push_back(queue.next().await);
        let count = |key| running.iter().filter(|started| started.name == key).count();
        assert!(["a", "b", "c"].map(count).iter().all(|count| *count <= 2));
        if running.len() == 6 {
            assert_eq!(
                column(&queue.sql, "SELECT count(*) FROM ops.jobs WHERE state = 'running'").await,
                ["6"]
            );
            running.pop_front();
        }
    }
}

#[tokio::test]
async fn ten_thousand_jobs_of_one_key_do_not_delay_anothers_one() {
    let mut queue = Queue::new().await;
    enqueue_many(&queue.db, &vec![keyed("busy", 100); 10_000]).await.unwrap();
    queue.hire(1);
    let first = queue.next().await;
    queue.add(keyed("another", 1)).await;
    queue.add(keyed("quiet", 1)).await;
    first.end(Ok(()));
    let mut next = queue.order(2).await;
    next.sort();
    assert_eq!(next, ["another", "quiet"]);
}

#[tokio::test]
async fn a_paused_or_unknown_kind_is_left_alone() {
    let mut queue = Queue::new().await;
    execute(&queue.sql, "SELECT ops.pause('puppet')").await;
    for new in [job("paused"), NewJob { kind: "from the future", ..job("") }, NewJob::of(&Tick {})] {
        queue.add(new).await;
    }
    queue.hire_for(
        5,
        Registry::default().with::<Puppet>(Arc::new(queue.starts.0.clone())).with::<Tick>(Arc::new(())),
    );
    wait_for(&queue.sql, "SELECT state FROM ops.jobs ORDER BY id", &["ready", "ready", "done"]).await;
    execute(&queue.sql, "SELECT ops.resume('puppet')").await;
    assert_eq!(queue.order(1).await, ["paused"]);
    wait_for(&queue.sql, "SELECT state FROM ops.jobs ORDER BY id", &["done", "ready", "done"]).await;
}

#[tokio::test]
async fn cancelling_reaches_waiting_and_running_jobs() {
    let mut queue = Queue::new().await;
    let ids = [queue.add(job("running")).await, queue.add(job("waiting")).await];
    queue.hire(1);
    let mut started = queue.next().await;
    assert_eq!(
        column(&queue.sql, &format!("SELECT ops.cancel({}) AND ops.cancel({})", ids[1], ids[0])).await,
        ["true"]
    );
    assert!(started.job.step("late", async { Ok::<_, Halt>(()) }).await.is_err());
    started.end.closed().await;
    queue.expect("state", &["cancelled", "cancelled"]).await;
    assert_eq!(column(&queue.sql, &format!("SELECT ops.cancel({})", ids[0])).await, ["false"]);
}

#[tokio::test]
async fn a_periodic_job_runs_once_a_period_however_many_workers_there_are() {
    let mut queue = Queue::new().await;
    for _ in 0..4 {
        queue.hire_for(1, Registry::default().with_periodic::<Tick>(Arc::new(()), Duration::from_secs(3600)));
    }
    let settled = "SELECT count(*) FROM ops.workers WHERE heartbeat_at > started_at + '0.9 s'";
    wait_for(&queue.sql, settled, &["4"]).await;
    wait_for(&queue.sql, "SELECT state FROM ops.jobs", &["done"]).await;
    execute(&queue.sql, "UPDATE pitcrew.periodic_jobs SET last_at = last_at - interval '1 h'").await;
    wait_for(&queue.sql, "SELECT state FROM ops.jobs", &["done", "done"]).await;
}

#[tokio::test]
async fn a_job_that_kills_workers_ends_dead_and_spares_its_neighbours() {
    let mut queue = Queue::new().await;
    let poison = queue.add(job("poison")).await;
    for _ in 0..3 {
        queue.add(job("innocent")).await;
    }
    queue.hire(4);
    // Innocent jobs are slow: they end only on a worker that the poison has not reached.
    let (mut crashes, mut held) = (0, Vec::new());
    while crashes < 5 {
        let started = queue.next().await;
        if started.name == "poison" {
            crashes += 1;
            queue.declare_dead(poison).await;
        } else if started.job.attempt > 2 {
            continue;
        }
        held.push(started);
    }
    queue.starts.1.close();
    while queue.starts.1.try_recv().is_ok() {}
    queue.expect("state, attempt", &["dead 5", "done 3", "done 3", "done 3"]).await;
}

#[tokio::test]
async fn an_outage_excuses_silent_workers_unless_another_had_the_database_throughout() {
    let queue = Queue::new().await;
    for (steady_for, left) in [("1 h", &["witness"][..]), ("0 s", &["silent", "witness"])] {
        let version = pitcrew_store::known_version();
        let fleet = format!(
            "DELETE FROM pitcrew.workers;
             INSERT INTO pitcrew.workers (name, version, kinds, slots, lease, steady_since, heartbeat_at, expires_at, schema_version) VALUES
                 ('witness', '', '{{}}', 1, '30 s', now() - interval '{steady_for}', now(), now() + '30 s', {version}),
                 ('silent', '', '{{}}', 1, '30 s', now(), now(), now() - interval '1 s', {version});
             SELECT pitcrew.maintain_queue(true)"
        );
        execute(&queue.sql, &fleet).await;
        assert_eq!(column(&queue.sql, "SELECT name FROM ops.workers ORDER BY name").await, left);
    }
}

#[tokio::test]
async fn leases_are_renewed_while_every_thread_of_the_worker_is_busy() {
    let mut queue = Queue::new().await;
    queue.hire(1);
    queue.add(job("slow")).await;
    let started = queue.next().await;
    // The worker runs on this test's one thread, which now stands still for longer than a lease.
    let options = (*queue.sql.connect_options()).clone();
    let watch = async || {
        let outlived = "SELECT heartbeat_at > started_at + lease * 1.25 FROM pitcrew.workers";
        wait_for(&PgPool::connect_with(options).await.unwrap(), outlived, &["true"]).await;
    };
    std::thread::spawn(move || tokio::runtime::Runtime::new().unwrap().block_on(watch())).join().unwrap();
    started.end(Ok(()));
    queue.expect("state, attempt", &["done 1"]).await;
}

#[tokio::test]
async fn an_urgent_kind_has_a_spare_slot_when_others_fill_the_worker() {
    let mut queue = Queue::new().await;
    let mut registry =
        Registry::default().with::<Puppet>(Arc::new(queue.starts.0.clone())).with::<Tick>(Arc::new(()));
    registry.spare_slot_for(&[Tick::KIND]);
    queue.hire_for(1, registry);
    queue.add(job("hangs")).await;
    let _hanging = queue.next().await;
    queue.add(job("waits")).await;
    queue.add(NewJob::of(&Tick {})).await;
    wait_for(&queue.sql, "SELECT state FROM ops.jobs WHERE kind = 'tick'", &["done"]).await;
    queue.expect("state", &["running", "ready"]).await;
}
