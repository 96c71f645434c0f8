//! Getting a reply from the first model, or from the fallback while the first is down.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use pitcrew_agent::{Message, Model, ModelError, Prompt, Reply};
use pitcrew_logs::Redactor;
use pitcrew_queue::{Halt, retry_delay};

use super::{
    call_scope::{CallScope, LocalRateLimits},
    no_reply::NoReply,
};
use crate::narration;

/// A first model that went down is left alone for a while: longer if finding that out took long.
const SHORTEST_REST: Duration = Duration::from_secs(60);
const LONGEST_REST: Duration = Duration::from_secs(1800);
/// The time after its rest in which the first model gets one try a turn and no retries.
const PROBATION: Duration = Duration::from_secs(600);

/// Retries within one attempt. Past them, or for a longer wait, the job gives up its slot and snoozes.
#[derive(Clone, Copy, Debug)]
pub struct Retries {
    pub count: u32,
    pub first: Duration,
    pub longest: Duration,
}

/// The first model, its fallback, and how calls to them are retried.
#[derive(Clone)]
pub struct Models {
    pub first: Model,
    pub fallback: Option<Model>,
    pub retries: Retries,
    local_rate_limits: Arc<LocalRateLimits>,
}

/// Why one model gave no reply.
enum ModelFailure {
    /// The model was not asked, because its provider has said to wait.
    Held(Halt),
    Down(Halt),
    /// The fault is the request's or the job's.
    Other(NoReply),
}

impl<E: Into<Halt>> From<E> for ModelFailure {
    fn from(error: E) -> Self {
        Self::Other(error.into().into())
    }
}

impl ModelFailure {
    fn into_cause(self) -> NoReply {
        match self {
            Self::Held(halt) | Self::Down(halt) => NoReply::Halt(halt),
            Self::Other(cause) => cause,
        }
    }
}

impl Models {
    pub fn new(first: Model, fallback: Option<Model>, retries: Retries) -> Self {
        Self { first, fallback, retries, local_rate_limits: Arc::default() }
    }

    /// Asks the model with no job, budget or record. Where a job would snooze, the caller gets that [`Halt`].
    pub async fn ask_alone(
        &self,
        redactor: &Redactor,
        prompt: &Prompt,
        messages: &[Message],
    ) -> Result<Reply, NoReply> {
        self.ask(CallScope::Alone(&self.local_rate_limits), redactor, prompt, messages).await
    }

    pub(super) async fn ask(
        &self,
        call_scope: CallScope<'_>,
        redactor: &Redactor,
        prompt: &Prompt,
        messages: &[Message],
    ) -> Result<Reply, NoReply> {
        let retries = self.retries;
        let first = Request {
            model: &self.first,
            is_fallback: false,
            retries,
            call_scope,
            redactor,
            prompt,
            messages,
        };
        let Some(model) = &self.fallback else { return first.send().await.map_err(ModelFailure::into_cause) };
        let fallback = Request { model, is_fallback: true, ..first };

        let outage = format!("model-down:{}", self.first.id());
        let marked_for = call_scope.rate_limited_for(&outage).await?;
        let first = Request {
            retries: Retries { count: marked_for.map_or(retries.count, |_| 0), ..retries },
            ..first
        };
        let mut of_first = None;
        if marked_for.is_none_or(|left| left <= PROBATION) {
            let started = Instant::now();
            of_first = Some(match first.send().await {
                Ok(reply) => return Ok(reply),
                Err(ModelFailure::Other(cause)) => return Err(cause),
                Err(ModelFailure::Held(halt)) => halt.into(),
                Err(ModelFailure::Down(halt)) => {
                    let rest = (started.elapsed() * 4).clamp(SHORTEST_REST, LONGEST_REST);
                    call_scope.set_rate_limit(&outage, rest + PROBATION).await?;
                    tracing::warn!(job = call_scope.job(), cause = %halt, "turning to the fallback model");
                    halt.into()
                }
            });
        }
        let of_fallback = match fallback.send().await {
            Ok(reply) => return Ok(reply),
            Err(miss) => miss.into_cause(),
        };
        tracing::warn!(job = call_scope.job(), cause = %of_fallback, "the fallback model gave no reply");
        let of_first = match of_first {
            Some(cause) => cause,
            // With nobody to stand in, its rest is over.
            None => match first.send().await {
                Ok(reply) => return Ok(reply),
                Err(miss) => miss.into_cause(),
            },
        };
        // The work waits for whichever may be back sooner, and ends only if neither will be.
        Err(if back_in(&of_fallback) < back_in(&of_first) { of_fallback } else { of_first })
    }
}

fn back_in(cause: &NoReply) -> Duration {
    match cause {
        NoReply::Halt(Halt::Snooze(wait, _)) => *wait,
        NoReply::OverBudget(spent) => spent.renews_in,
        NoReply::Halt(Halt::Retry(_)) => LONGEST_REST,
        NoReply::Halt(Halt::Fail(_)) | NoReply::Hopeless(_) => Duration::MAX,
    }
}

/// One turn's question to one model.
#[derive(Clone, Copy)]
struct Request<'a> {
    model: &'a Model,
    is_fallback: bool,
    retries: Retries,
    call_scope: CallScope<'a>,
    redactor: &'a Redactor,
    prompt: &'a Prompt,
    messages: &'a [Message],
}

impl Request<'_> {
    async fn send(self) -> Result<Reply, ModelFailure> {
        let Self { model, call_scope, retries: Retries { count, first, longest }, .. } = self;
        let role = if self.is_fallback { "fallback-model" } else { "model" };
        let scope = format!("{role}:{}", model.id());
        let (mut failures, mut malformed) = (0, 0);
        loop {
            while let Some(wait) = call_scope.rate_limited_for(&scope).await? {
                let cause = self.describe("the model's provider has said to wait");
                call_scope.emit(narration::rate_limit("model", wait, &cause)).await;
                if wait > longest {
                    return Err(ModelFailure::Held(Halt::Snooze(wait, cause)));
                }
                tokio::time::sleep(wait).await;
            }
            call_scope.label(model);
            let error = match self.ask().await.map_err(ModelFailure::Other)? {
                Ok(reply) => {
                    if reply.was_compacted() {
                        tracing::info!(
                            job = call_scope.job(),
                            model = model.name(),
                            "compacted the conversation"
                        );
                    }
                    return Ok(reply);
                }
                Err(error) => error,
            };
            let cause = self.describe(&error.to_string());
            let mut wait = retry_delay(failures + malformed, first, longest).min(longest);
            match error {
                ModelError::Transient { retry_after, rate_limited, .. } => {
                    failures += 1;
                    wait = retry_after.map_or(wait, |asked| asked.max(wait.min(first)));
                    if rate_limited || retry_after.is_some() {
                        call_scope.set_rate_limit(&scope, wait).await?;
                    }
                    call_scope
                        .emit(match rate_limited {
                            true => narration::rate_limit("model", wait, &cause),
                            false => narration::error(&cause),
                        })
                        .await;
                    if failures > count || wait > longest {
                        return Err(ModelFailure::Down(call_scope.snooze_or_retry(wait, cause)));
                    }
                }
                // These have their own count, or one such answer would end a job that an outage had only delayed.
                ModelError::Malformed(_) if malformed < count => {
                    malformed += 1;
                    call_scope.emit(narration::error(&cause)).await
                }
                ModelError::Malformed(_) => return Err(ModelFailure::Down(Halt::Fail(cause))),
                ModelError::BadKey(_) | ModelError::NoBalance(_) => {
                    call_scope.alarm(&format!("{role}-account"), &cause).await?;
                    return Err(ModelFailure::Down(Halt::Fail(cause)));
                }
                ModelError::ContextFull(said) => {
                    return Err(ModelFailure::Other(NoReply::Hopeless(
                        ModelError::ContextFull(self.describe(&said)).to_string(),
                    )));
                }
                ModelError::Rejected(_)
                | ModelError::ReasoningRefused(_)
                | ModelError::Garbled
                | ModelError::Blocked(_) => {
                    return Err(Halt::Fail(cause).into());
                }
            }
            tracing::warn!(
                job = call_scope.job(),
                wait_ms = wait.as_millis() as u64,
                cause,
                "asking the model again"
            );
            tokio::time::sleep(wait).await;
        }
    }

    /// Sends one request, within the budgets.
    async fn ask(self) -> Result<Result<Reply, ModelError>, NoReply> {
        let Self { model, prompt, messages, .. } = self;
        let Some(meter) = self.call_scope.meter() else {
            return Ok(model.ask(prompt, messages).await.map_err(|failed| failed.error));
        };
        let reservation = meter.reserve(model, model.most_usage(prompt, messages)).await?;
        // A reservation may take long, so the lease is checked after it, just before the money is spent.
        if let Err(halt) = meter.job.check_lease().await {
            meter.end(reservation, model, None).await?;
            return Err(halt.into());
        }
        let answer = model.ask(prompt, messages).await;
        if let Err(failed) = &answer {
            meter.end(reservation, model, failed.used).await?;
        }
        Ok(answer.map_err(|failed| failed.error))
    }

    /// Says which model is meant, and points to that model's settings.
    fn describe(self, trouble: &str) -> String {
        let settings = if self.is_fallback { "PITCREW_FALLBACK_MODEL" } else { "PITCREW_MODEL" };
        let (name, provider) = (self.model.name(), self.model.provider_name());
        self.redactor
            .redact(format!("{} ({name} at {provider})", trouble.replace("PITCREW_MODEL", settings)))
            .into()
    }
}
