//! Adding a turn to a run: a question, a further message, a retry, or a follow-up from chat.

use pitcrew_queue::JobId;
use pitcrew_store::RunId;

use super::{
    context::AlertIntake,
    redacted_body::digest,
    response::{IntakeResponse, IntakeStatus},
};
use crate::{
    queries::{
        records::{self, Which},
        reports,
        runs::{Cause, Origin},
    },
    rules::{NewTurn, Opening, turns::TurnAdmission},
};

/// What came of a message to a run.
pub struct Added {
    pub verdict: TurnAdmission,
    pub run_id: Option<RunId>,
    /// The turn that the message became, now or before.
    pub turn_id: Option<JobId>,
}

/// A message for a run, from a program or a person.
pub struct Question<'a> {
    pub key: &'a str,
    pub message: &'a str,
    pub by: Option<&'a str>,
    pub timeout_seconds: Option<u32>,
}

/// A message for a run, from chat.
pub struct ChatMessage<'a> {
    pub key: &'a str,
    pub message: &'a str,
    pub sender: Option<&'a str>,
    pub message_id: Option<&'a str>,
    pub thread_root: Option<&'a str>,
}

/// A question in a Slack thread that has no run yet.
pub struct ChatQuestion<'a> {
    pub key: &'a str,
    pub message: &'a str,
    pub sender: &'a str,
    pub channel: &'a str,
    pub thread_ts: &'a str,
}

impl AlertIntake<'_> {
    /// Starts a run that answers in the question's thread, unless its key has one. The caller has checked its sender.
    pub async fn ask_in_thread(
        self,
        ChatQuestion { key, message, sender, channel, thread_ts }: ChatQuestion<'_>,
    ) -> sqlx::Result<()> {
        let question = Question { key, message, by: Some(sender), timeout_seconds: None };
        let opening = Opening {
            channel: Some(channel.into()),
            thread_ts: Some(thread_ts.into()),
            ..self.opening_for(Origin::Slack, &question)
        };
        records::open(self.db, opening, self.turn_for(Cause::Opening, &question)).await.map(drop)
    }

    fn opening_for(self, origin: Origin, question: &Question) -> Opening {
        let title = self.line(question.message.trim().lines().next().unwrap_or_default(), 120);
        Opening { key: question.key.into(), origin, source: origin.to_string(), title, ..Opening::default() }
    }

    /// Retries a run once for each `press`, or says why not.
    pub async fn retry_once(self, key: &str, by: &str, press: &str) -> sqlx::Result<Option<&'static str>> {
        let turn = NewTurn {
            sender: Some(by.into()),
            message_id: Some(digest(press)),
            ..NewTurn::new(Cause::Retry, None)
        };
        let verdict = self.add_turn(key, &turn).await?.verdict;
        Ok(refusal(verdict).filter(|_| verdict != TurnAdmission::AlreadyDone))
    }

    /// Returns the newest turn of the run with that key, which is started if there is none.
    pub async fn ask(self, question: Question<'_>) -> sqlx::Result<JobId> {
        let opening = self.opening_for(Origin::Agent, &question);
        let turn = records::open(self.db, opening, self.turn_for(Cause::Opening, &question)).await?;
        turn.ok_or(sqlx::Error::RowNotFound)
    }

    /// Adds a message to a run that has no turn under way.
    pub async fn continue_run(self, question: Question<'_>) -> sqlx::Result<Added> {
        self.add_turn(question.key, &self.turn_for(Cause::Continue, &question)).await
    }

    /// Adds a turn that carries a failed one on.
    pub async fn retry(self, key: &str, by: &str) -> sqlx::Result<Added> {
        self.add_turn(key, &NewTurn { sender: Some(self.line(by, 200)), ..NewTurn::new(Cause::Retry, None) })
            .await
    }

    fn turn_for(self, cause: Cause, question: &Question) -> NewTurn {
        NewTurn {
            sender: question.by.map(|by| self.line(by, 200)),
            timeout_seconds: question.timeout_seconds,
            ..NewTurn::new(cause, Some(self.text(question.message)))
        }
    }

    async fn add_turn(self, key: &str, turn: &NewTurn) -> sqlx::Result<Added> {
        let added = records::change(self.db, None, Which::Key(key), |run| {
            run.add_turn(turn.clone(), self.rules.turn_cap)
        });
        let Some((verdict, run)) = added.await? else {
            return Ok(Added { verdict: TurnAdmission::Unknown, run_id: None, turn_id: None });
        };
        let earlier = turn.message_id.as_ref().and_then(|id| run.turns.by_message.get(id)).copied();
        Ok(Added {
            verdict,
            run_id: run.id,
            turn_id: run.last_turn.filter(|_| verdict == TurnAdmission::Accepted).or(earlier),
        })
    }

    /// Adds a follow-up, whose sender the caller has checked. If it is declined, its thread is told too.
    pub async fn follow_up(self, follow_up: ChatMessage<'_>) -> sqlx::Result<IntakeResponse> {
        let short = |text: Option<&str>| text.map(|text| self.line(text, 300));
        let message = NewTurn {
            sender: short(follow_up.sender),
            message_id: follow_up.message_id.map(digest),
            thread_root: short(follow_up.thread_root),
            refusal: self.over_budget().await?,
            ..NewTurn::new(Cause::FollowUp, Some(self.text(follow_up.message)))
        };
        let added = self.add_turn(follow_up.key, &message).await?;
        let status = match added.verdict {
            TurnAdmission::Accepted => IntakeStatus::Accepted,
            TurnAdmission::Unknown => IntakeStatus::Skipped,
            TurnAdmission::AlreadyDone => IntakeStatus::AlreadyDone,
            TurnAdmission::Busy => IntakeStatus::Busy,
            TurnAdmission::Capped
            | TurnAdmission::OverBudget
            | TurnAdmission::NotFailed
            | TurnAdmission::NotResumable => IntakeStatus::Declined,
        };
        let reason = match added.verdict {
            TurnAdmission::OverBudget => message.refusal,
            TurnAdmission::Capped => Some(format!(
                "this run has answered its cap of {} follow-ups. Start a new run",
                self.rules.turn_cap
            )),
            verdict => refusal(verdict).map(String::from),
        };
        if let (IntakeStatus::Declined, Some(run), Some(reason)) = (status, added.run_id, &reason) {
            let key = message.message_id.as_deref().unwrap_or(follow_up.message);
            let text = format!("The follow-up was declined: {reason}.");
            reports::decline(self.db, run, key, &text, message.thread_root.as_deref()).await?;
        }
        Ok(IntakeResponse {
            status,
            reason,
            session_key: added.run_id.map(|_| follow_up.key.into()),
            run_id: added.run_id,
            turn_id: added.turn_id,
        })
    }
}

/// Says why a run took no turn.
pub fn refusal(verdict: TurnAdmission) -> Option<&'static str> {
    Some(match verdict {
        TurnAdmission::Accepted => return None,
        TurnAdmission::Unknown => "there is no such run",
        TurnAdmission::AlreadyDone => "this message was taken before",
        TurnAdmission::Capped => "this run has answered all the follow-ups that it may",
        TurnAdmission::OverBudget => "the budget is spent",
        TurnAdmission::Busy => "the run is busy with a turn. Wait for its answer, or stop it",
        TurnAdmission::NotFailed => "only a run whose last turn failed can be retried. Continue it instead",
        TurnAdmission::NotResumable => {
            "the run failed before the model said anything, so there is nothing to continue. Retry it"
        }
    })
}
