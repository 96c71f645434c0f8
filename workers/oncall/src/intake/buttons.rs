//! Carrying out the press of a button under a report.

use pitcrew_store::RemediationId;

use super::{AlertIntake, ChatMessage, IntakeResponse, IntakeStatus, RulingChoice};
use crate::{
    queries::{
        knowledge::{self, Decided},
        remediations, reports,
        runs::{self, Run},
    },
    rules::decisions::Decision,
    send_report::CHECK_AGAIN,
};

/// The name that is recorded for a sender whom nothing vouches for.
const UNSIGNED: &str = "unsigned";

/// A button under a report.
#[derive(Clone, Copy)]
pub enum Button<'a> {
    /// Approves the remediation with this id.
    Approve(RemediationId),
    /// Adds the suggestion with this id to the memory.
    Remember(i64),
    Rule(RulingChoice),
    /// Sends this message to the run.
    FollowUp(&'a str),
}

/// One press of a button.
#[derive(Clone, Copy)]
pub struct ButtonPress<'a> {
    pub button: Button<'a>,
    /// The run's key or work id, or the correlation id of its event.
    pub correlation_id: Option<&'a str>,
    /// The id of the run's event.
    pub event_id: Option<&'a str>,
    /// Who pressed, as the sender says.
    pub actor: Option<&'a str>,
    /// A key that is equal when the same press is delivered again.
    pub key: Option<&'a str>,
    /// The name to record, or `None` if nothing vouches for the sender.
    pub by: Option<&'a str>,
    /// The name of the token or the secret with which it came.
    pub credential: &'a str,
}

impl AlertIntake<'_> {
    /// Does what a button stands for.
    pub async fn press(self, press: ButtonPress<'_>) -> sqlx::Result<IntakeResponse> {
        let no_such_run = || Ok(IntakeResponse::skipped("there is no such run"));
        match (press.button, press.by) {
            (Button::Approve(_) | Button::Remember(_), None) => Ok(IntakeResponse::new(
                IntakeStatus::Refused,
                "this needs a signature by PITCREW_ACTION_SECRET, or an operator's token. The secret for events does not do",
            )),
            (Button::Approve(id), Some(by)) => self.approve(press, id, by).await,
            (Button::Remember(id), Some(by)) => {
                Ok(match knowledge::decide(self.db, id, true, &self.line(by, 200)).await? {
                    Decided::Accepted => {
                        IntakeResponse::new(IntakeStatus::Remembered, "the line is in the memory")
                    }
                    refused => IntakeResponse::new(IntakeStatus::Refused, memory_refusal(refused)),
                })
            }
            (Button::Rule(ruling), by) => {
                let Some(run) = self.find_run(press).await? else { return no_such_run() };
                let consequence = self.rule(&run, ruling, by.unwrap_or(UNSIGNED)).await?.consequence;
                Ok(IntakeResponse::new(IntakeStatus::Recorded, consequence))
            }
            (Button::FollowUp(message), by) => {
                let Some(run) = self.find_run(press).await? else { return no_such_run() };
                // With no list of senders the report's own button still works, since whoever presses it says nothing.
                if !(self.is_allowed(press.actor)
                    || (self.rules.senders.is_empty() && message == CHECK_AGAIN))
                {
                    return Ok(IntakeResponse::skipped("its actor is not in PITCREW_FOLLOW_UP_SENDERS"));
                }
                let (key, sender) = (&run.session_key, by.or(Some(UNSIGNED)));
                self.follow_up(ChatMessage { key, message, sender, message_id: press.key, thread_root: None })
                    .await
            }
        }
    }

    async fn find_run(self, press: ButtonPress<'_>) -> sqlx::Result<Option<Run>> {
        match runs::key_for(self.db, press.correlation_id.unwrap_or_default(), press.event_id).await? {
            Some(key) => runs::by_key(self.db, &key).await,
            None => Ok(None),
        }
    }

    /// Approves a remediation. A bridge may drop the receiver's answer, so a refusal goes to the thread as well.
    async fn approve(
        self,
        press: ButtonPress<'_>,
        id: RemediationId,
        by: &str,
    ) -> sqlx::Result<IntakeResponse> {
        let refusal = match self.is_approver(press.actor) {
            true => {
                let decision =
                    Decision { approve: true, by, credential: press.credential, ..Decision::default() };
                self.decide(id, decision).await?.map(|(_, reason)| reason)
            }
            false => Some(
                "its actor is not in PITCREW_APPROVERS. Add them there, or approve in the console".into(),
            ),
        };
        let Some(reason) = refusal else {
            return Ok(IntakeResponse::new(IntakeStatus::Approved, format!("remediation {id} is running")));
        };
        let run = match remediations::get(self.db, id).await? {
            Some(proposal) => Some(proposal.run_id),
            None => self.find_run(press).await?.map(|run| run.id),
        };
        if let Some(run) = run {
            let text = format!("The approval was refused: {reason}.");
            reports::decline(self.db, run, press.key.unwrap_or(&text), &text, None).await?;
        }
        Ok(IntakeResponse::new(IntakeStatus::Refused, reason))
    }
}

/// Says why a suggestion for the memory was neither accepted nor dismissed.
pub fn memory_refusal(decided: Decided) -> &'static str {
    match decided {
        Decided::Unknown => "there is no such suggestion",
        Decided::Full => "the memory is at its limit of 256 KiB. Shorten it first",
        _ => "the suggestion was accepted or dismissed before",
    }
}
