//! One model turn as a durable step: within the budget and the fleet's rate limit, retried, and recorded.

use std::time::Duration;

use chrono::Utc;
use pitcrew_agent::{Message, Model, ModelError, Prompt, Reply};
use pitcrew_logs::Redactor;
use pitcrew_queue::{Halt, Job, retry_delay};
use pitcrew_store::{alarms, holds, spend};

use crate::Budget;

const HOLD: &str = "model";
/// For a job this old, a provider's trouble counts as a failure, so that it cannot snooze for ever.
const PATIENCE: Duration = Duration::from_secs(48 * 3600);

/// Retries within one attempt. Past them, or for a longer wait, the job gives up its slot and snoozes.
#[derive(Clone, Copy, Debug)]
pub struct Retries {
    pub count: u32,
    pub first: Duration,
    pub longest: Duration,
}

pub(crate) struct Asker<'a> {
    pub job: &'a Job,
    pub payer: spend::Payer<'a>,
    pub model: &'a Model,
    pub retries: Retries,
    pub budget: Budget,
    pub redactor: &'a Redactor,
}

pub(crate) enum NoReply {
    Halt(Halt),
    /// This conversation cannot go on, though another might.
    Hopeless(ModelError),
}

impl<E: Into<Halt>> From<E> for NoReply {
    fn from(error: E) -> Self {
        Self::Halt(error.into())
    }
}

/// How long ago the job was created.
fn age(job: &Job) -> Duration {
    (Utc::now() - job.created_at).to_std().unwrap_or_default()
}

impl Asker<'_> {
    pub async fn turn(&self, number: u32, prompt: &Prompt, messages: &[Message]) -> Result<Reply, NoReply> {
        let reply = self.job.step(&format!("turn {number}"), self.ask(prompt, messages)).await?;
        // After the step, and again on a replay: a crash between the two loses neither.
        let count = |part: fn(pitcrew_agent::Usage) -> u32| reply.usage.map(|usage| i64::from(part(usage)));
        let turn = spend::Turn {
            number: number.cast_signed(),
            payer: self.payer,
            model: &reply.model,
            input_tokens: count(|usage| usage.input),
            output_tokens: count(|usage| usage.output),
            cache_read_tokens: count(|usage| usage.cache_read),
            cache_write_tokens: count(|usage| usage.cache_write),
            cost_usd: reply.cost_usd,
        };
        spend::record(self.job.db(), self.job.lease, &turn).await?;
        Ok(reply)
    }

    async fn ask(&self, prompt: &Prompt, messages: &[Message]) -> Result<Reply, NoReply> {
        let (job, Retries { count, first, longest }) = (self.job, self.retries);
        if let Some(spent) = self.budget.check(job, self.payer).await? {
            return Err(Halt::Snooze(spent.renews_in, spent.reason).into());
        }
        let mut failures = 0;
        loop {
            while let Some(wait) = holds::remaining(job.db(), HOLD).await? {
                if wait > longest {
                    return Err(
                        Halt::Snooze(wait, "the model's provider told the fleet to wait".into()).into()
                    );
                }
                tokio::time::sleep(wait).await;
            }
            // A turn costs money, so it is an outside effect.
            job.check_lease().await?;
            let error = match self.model.ask(prompt, messages).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let cause = String::from(self.redactor.redact(error.to_string()));
            let mut wait = retry_delay(failures, first, longest);
            failures += 1;
            match error {
                ModelError::Transient { retry_after, rate_limited, .. } => {
                    wait = retry_after.map_or(wait, |asked| asked.max(wait.min(first)));
                    if rate_limited || retry_after.is_some() {
                        holds::place(job.db(), job.lease, HOLD, wait).await?;
                    }
                    if failures > count && age(job) > PATIENCE {
                        return Err(Halt::Retry(cause).into());
                    } else if failures > count || wait > longest {
                        let patient = (age(job) / 10).min(Duration::from_secs(300));
                        return Err(Halt::Snooze(wait.max(patient), cause).into());
                    }
                }
                ModelError::Malformed(_) if failures <= count => {}
                ModelError::ContextFull(_) => return Err(NoReply::Hopeless(error)),
                ModelError::Malformed(_) | ModelError::Rejected(_) => return Err(Halt::Fail(cause).into()),
                ModelError::BadKey(_) | ModelError::NoBalance(_) => {
                    alarms::raise_daily(job.db(), job.lease, "model-account", &cause).await?;
                    return Err(Halt::Fail(cause).into());
                }
            }
            tracing::warn!(
                job = job.id(),
                wait_ms = wait.as_millis() as u64,
                cause,
                "asking the model again"
            );
            tokio::time::sleep(wait).await;
        }
    }
}
