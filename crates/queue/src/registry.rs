//! The job kinds that a worker can run.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Halt, Job, Narration, Step, watch::Narrator};

/// A kind of job: its payload, its name, and what it does.
pub trait Task: Serialize + DeserializeOwned + Send + 'static {
    const KIND: &'static str;
    /// Failures in a row, with no step finished between them, after which the job is dead.
    const MAX_FAILURES: i16 = 10;
    type Context: Send + Sync + 'static;

    fn run(self, job: Job, context: Arc<Self::Context>) -> impl Future<Output = Result<(), Halt>> + Send;
}

type Handler = Box<dyn Fn(&str, Job) -> BoxFuture<'static, Result<(), Halt>> + Send + Sync>;

/// Says what keeps this worker from a kind of job at the moment, if anything does.
type Obstacle = Arc<dyn Fn() -> Option<String> + Send + Sync>;

pub(crate) struct Entry {
    pub kind: &'static str,
    pub period: Option<Duration>,
    pub handler: Handler,
    /// How many of a worker's slots its jobs may fill.
    pub share: Option<usize>,
    /// Whether its jobs may have the spare slot.
    pub is_urgent: bool,
    obstacle: Option<Obstacle>,
    /// Whether it had an obstacle at the last look.
    was_obstructed: AtomicBool,
}

impl Entry {
    /// Says what keeps this worker from the kind now. An obstacle is logged when it comes and when it goes.
    pub fn obstacle(&self) -> Option<String> {
        let obstacle = self.obstacle.as_ref()?();
        if self.was_obstructed.swap(obstacle.is_some(), Ordering::Relaxed) != obstacle.is_some() {
            match &obstacle {
                Some(reason) => {
                    tracing::error!(kind = self.kind, "leaving these jobs to other workers: {reason}")
                }
                None => tracing::info!(kind = self.kind, "taking these jobs again"),
            }
        }
        obstacle
    }
}

/// The kinds of job that a worker can run, each with its handler.
#[derive(Default)]
pub struct Registry {
    pub(crate) entries: Vec<Entry>,
    pub(crate) narrator: Option<Narrator>,
}

impl Registry {
    pub fn with<T: Task>(self, context: Arc<T::Context>) -> Self {
        self.push::<T>(context, None)
    }

    /// Registers a kind, and adds a job of it with the payload `{}` once in each period across the fleet.
    pub fn with_periodic<T: Task>(self, context: Arc<T::Context>, period: Duration) -> Self {
        self.push::<T>(context, Some(period))
    }

    /// Keeps a flood of one kind from filling every slot of a worker.
    pub fn limit(&mut self, kind: &str, slots: usize) {
        self.entries
            .iter_mut()
            .filter(|entry| entry.kind == kind)
            .for_each(|entry| entry.share = Some(slots));
    }

    /// Gives a worker whose slots are all filled by other kinds a spare one for these, so that they never wait for
    /// jobs that hang.
    pub fn spare_slot_for(&mut self, kinds: &[&str]) {
        self.entries.iter_mut().for_each(|entry| entry.is_urgent = kinds.contains(&entry.kind));
    }

    pub(crate) fn has_spare_slot(&self) -> bool {
        self.entries.iter().any(|entry| entry.is_urgent)
    }

    /// Leaves the jobs of these kinds to other workers for as long as `obstacle` names a reason.
    pub fn refuse_while(
        &mut self,
        kinds: &[&str],
        obstacle: impl Fn() -> Option<String> + Send + Sync + 'static,
    ) {
        let obstacle: Obstacle = Arc::new(obstacle);
        for entry in self.entries.iter_mut().filter(|entry| kinds.contains(&entry.kind)) {
            entry.obstacle = Some(Arc::clone(&obstacle));
        }
    }

    /// Has each step of every kind told as events.
    pub fn narrated_by(self, narrator: impl Fn(Step<'_>) -> Narration + Send + Sync + 'static) -> Self {
        Self { narrator: Some(Arc::new(narrator)), ..self }
    }

    pub fn kinds(&self) -> Vec<&'static str> {
        self.entries.iter().map(|entry| entry.kind).collect()
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.entries.retain(|entry| keep(entry.kind));
    }

    fn push<T: Task>(mut self, context: Arc<T::Context>, period: Option<Duration>) -> Self {
        let handler: Handler = Box::new(move |payload, job| {
            let (task, context) = (serde_json::from_str::<T>(payload), Arc::clone(&context));
            async move {
                let task =
                    task.map_err(|error| Halt::Fail(format!("its payload cannot be read: {error}")))?;
                task.run(job, context).await
            }
            .boxed()
        });
        self.entries.push(Entry {
            kind: T::KIND,
            period,
            handler,
            share: None,
            is_urgent: false,
            obstacle: None,
            was_obstructed: false.into(),
        });
        self
    }
}
