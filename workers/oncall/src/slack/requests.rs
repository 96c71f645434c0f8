//! The job that acts on a message or a press in Slack, and answers a refusal where it was given.

use std::{num::NonZeroU16, sync::Arc, time::Duration};

use pitcrew_queue::{Halt, Job, NewJob, Priority, Task};
use pitcrew_store::{RemediationId, RunId, word_enum};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{SlackContext, client::refused, formatting::escape};
use crate::{
    intake::{AlertIntake, ChatMessage, ChatQuestion, IntakeStatus, RulingChoice, memory_refusal},
    queries::{
        code_fixes,
        knowledge::{self, Decided},
        remediations, runs, threads,
    },
    rules::decisions::Decision,
};

/// What stands before a Slack user's id wherever a person is named.
pub(super) const PERSON: &str = "slack:";
/// The credential with which a decision from Slack comes. It delivers no alerts.
const CREDENTIAL: &str = "the Slack app";
const NO_APPROVER: &str = "only the people in PITCREW_APPROVERS may decide that";
const NO_SENDER: &str = "only the people in PITCREW_FOLLOW_UP_SENDERS may give Pitcrew work";
const NO_RULER: &str = "the alert still fires, and a ruling would close its card. Only the people in PITCREW_APPROVERS or \
                        PITCREW_FOLLOW_UP_SENDERS may do that";

word_enum! {
    /// What a button does.
    pub enum Action { Approve, Reject, ApproveFix, RejectFix, Remember, Dismiss, Retry, Useful, Useless }
}

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// A person wrote this text, which is redacted.
    Message { text: String, is_mention: bool },
    /// A person pressed the button that does this to the thing with this id.
    Press { action: Action, target: i64 },
}

/// The job for one message or press.
#[derive(Serialize, Deserialize)]
pub struct ChatJob {
    /// It is equal when Slack sends the same again.
    pub(super) key: String,
    pub(super) user: String,
    pub(super) channel: String,
    pub(super) thread_ts: String,
    pub(super) request: Request,
}

impl Task for ChatJob {
    const KIND: &'static str = "chat";
    type Context = SlackContext;

    async fn run(self, job: Job, context: Arc<SlackContext>) -> Result<(), Halt> {
        let intake = AlertIntake { db: job.db(), rules: &context.rules, redactor: &context.redactor };
        let act = async {
            match &self.request {
                Request::Message { text, is_mention } => self.hear(&job, intake, text, *is_mention).await,
                Request::Press { action, target } => self.press(intake, *action, *target).await,
            }
        };
        let Some(refusal): Option<String> = job.step("act", act).await? else { return Ok(()) };
        tracing::info!(
            job = job.id().0,
            user = self.user,
            reason = refusal,
            "a request from Slack was refused"
        );
        let text = escape(&format!("Pitcrew did not do that: {refusal}."));
        let answer =
            json!({"channel": self.channel, "user": self.user, "thread_ts": self.thread_ts, "text": text});
        // Slack shows nothing in a thread that does not exist yet.
        let is_first = self.key.ends_with(&format!(":{}", self.thread_ts));
        let answer =
            if is_first { json!({"channel": self.channel, "user": self.user, "text": text}) } else { answer };
        job.step("answer", async {
            context.client.call_for(&job, "chat.postEphemeral", &answer).await?.map(drop).map_err(refused)
        })
        .await
    }
}

impl ChatJob {
    pub(super) fn job(&self) -> NewJob {
        let concurrency = Some((format!("chat:{}:{}", self.channel, self.thread_ts), NonZeroU16::MIN));
        NewJob { priority: Priority::High, concurrency, ..NewJob::of(self) }
    }

    fn person(&self) -> String {
        format!("{PERSON}{}", self.user)
    }

    /// Makes a follow-up of a reply, or a question of a mention. Returns why it does not.
    async fn hear(
        &self,
        job: &Job,
        intake: AlertIntake<'_>,
        message: &str,
        is_mention: bool,
    ) -> Result<Option<String>, Halt> {
        if !intake.is_allowed(Some(&self.user)) {
            // People talk to each other in a thread too.
            return Ok(is_mention.then(|| format!("{NO_SENDER}. Your id for that list is {}", self.user)));
        } else if message.is_empty() {
            return Ok(is_mention.then(|| "say what you want to know after the mention".into()));
        }
        let (run, sender) = (threads::run_at(job.db(), &self.channel, &self.thread_ts).await?, self.person());
        let Some(key) = run.filter(|key| *key != self.key) else {
            let question = ChatQuestion {
                key: &self.key,
                message,
                sender: &sender,
                channel: &self.channel,
                thread_ts: &self.thread_ts,
            };
            return Ok(intake.ask_in_thread(question).await.map(|()| None)?);
        };
        let follow_up = ChatMessage {
            key: &key,
            message,
            sender: Some(&sender),
            message_id: Some(&self.key),
            thread_root: None,
        };
        let response = intake.follow_up(follow_up).await?;
        match response.status {
            IntakeStatus::Busy => {
                let waited = (chrono::Utc::now() - job.created_at).to_std().unwrap_or_default();
                Err(Halt::Snooze(
                    (waited / 4).clamp(Duration::from_millis(500), Duration::from_secs(10)),
                    "waiting for the run's turn to end".into(),
                ))
            }
            IntakeStatus::Skipped => Ok(response.reason),
            // The whole thread is told of one that is declined.
            _ => Ok(None),
        }
    }

    /// Does what a button stands for, or says why not. A repeat of a person's own decision is not refused.
    async fn press(&self, intake: AlertIntake<'_>, action: Action, id: i64) -> Result<Option<String>, Halt> {
        let (db, by, is_approver) = (intake.db, &self.person(), intake.is_approver(Some(&self.user)));
        Ok(match action {
            Action::Useful | Action::Useless | Action::Retry => {
                let Some(run) = runs::by_id(db, RunId(id)).await? else {
                    return Ok(Some("there is no such run".into()));
                };
                let is_listed = is_approver || intake.is_allowed(Some(&self.user));
                match action {
                    Action::Retry if !is_listed => Some(NO_SENDER.into()),
                    _ if !is_listed && run.is_firing == Some(true) => Some(NO_RULER.into()),
                    Action::Retry => {
                        intake.retry_once(&run.session_key, by, &self.key).await?.map(Into::into)
                    }
                    Action::Useful => intake.rule(&run, RulingChoice::Useful, by).await.map(|_| None)?,
                    _ => intake.rule(&run, RulingChoice::Useless, by).await.map(|_| None)?,
                }
            }
            _ if !is_approver => Some(format!("{NO_APPROVER}. Your id for that list is {}", self.user)),
            Action::Approve | Action::Reject => {
                let decision = Decision {
                    approve: action == Action::Approve,
                    by,
                    credential: CREDENTIAL,
                    ..Decision::default()
                };
                let refusal = intake.decide(RemediationId(id), decision).await?;
                let decided_by = remediations::get(db, RemediationId(id))
                    .await?
                    .and_then(|it| if decision.approve { it.approved_by } else { it.rejected_by });
                refusal.filter(|_| decided_by.as_ref() != Some(by)).map(|(_, reason)| reason)
            }
            Action::ApproveFix | Action::RejectFix => {
                let approve = action == Action::ApproveFix;
                let refusal = code_fixes::decide(db, id, approve, by, CREDENTIAL).await?;
                let is_own = |it: code_fixes::CodeFix| {
                    it.decided_by.as_ref() == Some(by) && it.state.is_approved() == approve
                };
                let is_own = code_fixes::get(db, id).await?.is_some_and(is_own);
                refusal.filter(|_| !is_own).map(|refusal| refusal.reason().into())
            }
            Action::Remember | Action::Dismiss => {
                match knowledge::decide(db, id, action == Action::Remember, by).await? {
                    Decided::Accepted | Decided::Dismissed => None,
                    refusal => Some(memory_refusal(refusal).into()),
                }
            }
        })
    }
}
