//! What differs between a model call for a job and one without: who shares a rate limit, and who gets events.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use chrono::Utc;
use pitcrew_agent::Model;
use pitcrew_queue::{Event, Halt, Job};
use pitcrew_store::{alarms, rate_limits};
use tokio::sync::Mutex;

use super::meter::Meter;

/// The age of a job from which a provider's trouble counts as a failure, so that it cannot snooze for ever.
const PATIENCE: Duration = Duration::from_secs(48 * 3600);

/// The time at which each rate limit ends, for calls without a job.
pub(super) type LocalRateLimits = Mutex<HashMap<String, Instant>>;

/// Whether a model call is made for a job, or with no database.
#[derive(Clone, Copy)]
pub(super) enum CallScope<'a> {
    /// A call for a job, with the name of the turn's step and its meter.
    Fleet(&'a Job, &'a str, &'a Meter<'a>),
    Alone(&'a LocalRateLimits),
}

impl<'a> CallScope<'a> {
    pub fn meter(self) -> Option<&'a Meter<'a>> {
        match self {
            Self::Fleet(.., meter) => Some(meter),
            Self::Alone(_) => None,
        }
    }

    /// The number of the job, for log lines.
    pub fn job(self) -> Option<i64> {
        match self {
            Self::Fleet(job, ..) => Some(job.id().0),
            Self::Alone(_) => None,
        }
    }

    pub fn label(self, model: &Model) {
        if let Self::Fleet(job, step, _) = self {
            job.label(step, "gen_ai.provider.name", model.provider_name());
            job.label(step, "gen_ai.request.model", model.name());
        }
    }

    pub async fn emit(self, event: Event) {
        if let Self::Fleet(job, ..) = self {
            job.emit(event).await;
        }
    }

    pub async fn rate_limited_for(self, scope: &str) -> sqlx::Result<Option<Duration>> {
        match self {
            Self::Fleet(job, ..) => rate_limits::remaining(job.db(), scope).await,
            Self::Alone(limits) => {
                Ok(limits.lock().await.get(scope).and_then(|end| end.checked_duration_since(Instant::now())))
            }
        }
    }

    pub async fn set_rate_limit(self, scope: &str, wait: Duration) -> sqlx::Result<()> {
        match self {
            Self::Fleet(job, ..) => rate_limits::place(job.db(), job.lease, scope, wait).await,
            Self::Alone(limits) => {
                limits.lock().await.insert(scope.into(), Instant::now() + wait);
                Ok(())
            }
        }
    }

    /// Raises an alarm for a job. Without a job, the log line or the error has said it already.
    pub async fn alarm(self, subject: &str, message: &str) -> sqlx::Result<()> {
        match self {
            Self::Fleet(job, ..) => alarms::raise_daily(job.db(), job.lease, subject, message).await,
            Self::Alone(_) => Ok(()),
        }
    }

    /// The older a job is, the longer it stays away.
    pub fn snooze_or_retry(self, wait: Duration, cause: String) -> Halt {
        let Self::Fleet(job, ..) = self else { return Halt::Snooze(wait, cause) };
        match (Utc::now() - job.created_at).to_std().unwrap_or_default() {
            age if age > PATIENCE => Halt::Retry(cause),
            age => Halt::Snooze(wait.max((age / 10).min(Duration::from_secs(300))), cause),
        }
    }
}
