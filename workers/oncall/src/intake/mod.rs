//! What a receiver does with a question, an alert or a person's decision. It stores them, and calls nobody.
//! All text is redacted and bounded here, on its way in.

mod actions;
mod alerts;
mod approvals;
mod events;
mod knowledge;
mod redacted_body;

use pitcrew_logs::Redactor;
use pitcrew_queue::{Db, JobId};
use pitcrew_runtime::InvestigationBudget;
use sha2::{Digest, Sha256};

pub(crate) use self::redacted_body::redact_json;
pub use self::{
    actions::{Action, memory_refusal},
    alerts::GroupResult,
    approvals::RulingChoice,
    events::{Event, IntakeResponse, Scalar},
    knowledge::{InvalidKnowledge, MAX_TEXT_BYTES, checked_text},
    redacted_body::RedactedBody,
};
use crate::{
    Patterns, RemediationRules,
    queries::{
        reports,
        runs::{
            Cause, Origin,
            intake::{self, Added, Message, Opening, Verdict},
        },
    },
};

const TITLE_CHARS: usize = 300;

/// The operator's settings for alerts, chat and approvals.
#[derive(Clone)]
pub struct IntakeRules {
    /// The levels that are investigated, in lower case, or `*`.
    pub levels: Vec<String>,
    pub declined_titles: Option<Patterns>,
    /// The labels by which alerts are grouped. `None` keeps the sender's own grouping.
    pub group_by: Option<Vec<String>>,
    pub coalesce_seconds: u32,
    /// Who may follow up from chat, or `*`.
    pub senders: Vec<String>,
    /// The most turns that follow-ups from chat may add to one run. Re-fires may add as many again.
    pub turn_cap: u32,
    pub budget: InvestigationBudget,
    pub remediations: RemediationRules,
}

/// Takes in alerts, questions and decisions, and stores the work that they call for.
#[derive(Clone, Copy)]
pub struct AlertIntake<'a> {
    pub db: &'a Db,
    pub rules: &'a IntakeRules,
    pub redactor: &'a Redactor,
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

impl AlertIntake<'_> {
    /// Returns the newest turn of the run with that key, which is started if there is none.
    pub async fn ask(self, question: Question<'_>) -> sqlx::Result<JobId> {
        let opening = Opening {
            key: question.key.into(),
            origin: Origin::Agent,
            source: Origin::Agent.to_string(),
            title: self.line(question.message.trim().lines().next().unwrap_or_default(), 120),
            message: self.text(question.message),
            sender: question.by.map(|by| self.line(by, 200)),
            timeout_seconds: question.timeout_seconds,
            ..Opening::default()
        };
        intake::open(self.db, &opening).await
    }

    pub async fn carry_on(self, question: Question<'_>) -> sqlx::Result<Added> {
        let message = Message {
            message: Some(self.text(question.message)),
            sender: question.by.map(|by| self.line(by, 200)),
            timeout_seconds: question.timeout_seconds,
            ..Message::new(Cause::Continue)
        };
        intake::add_turn(self.db, question.key, &message).await
    }

    pub async fn retry(self, key: &str, by: &str) -> sqlx::Result<Added> {
        intake::add_turn(
            self.db,
            key,
            &Message { sender: Some(self.line(by, 200)), ..Message::new(Cause::Retry) },
        )
        .await
    }

    pub fn is_allowed(self, sender: Option<&str>) -> bool {
        self.rules.senders.iter().any(|allowed| allowed == "*" || Some(allowed.as_str()) == sender)
    }

    /// The caller has checked the sender. What is declined is told to the thread, too.
    pub async fn follow_up(self, follow_up: ChatMessage<'_>) -> sqlx::Result<IntakeResponse> {
        let short = |text: Option<&str>| text.map(|text| self.line(text, 300));
        let message = Message {
            message: Some(self.text(follow_up.message)),
            sender: short(follow_up.sender),
            message_id: follow_up.message_id.map(digest),
            thread_root: short(follow_up.thread_root),
            cap: self.rules.turn_cap,
            over_budget: self.over_budget().await?,
            ..Message::new(Cause::FollowUp)
        };
        let added = intake::add_turn(self.db, follow_up.key, &message).await?;
        let status = match added.verdict {
            Verdict::Accepted => "accepted",
            Verdict::Unknown => "skipped",
            Verdict::AlreadyDone => "already_done",
            Verdict::Busy => "busy",
            Verdict::Capped | Verdict::OverBudget | Verdict::NotFailed | Verdict::NotResumable => "declined",
        };
        let reason = match added.verdict {
            Verdict::OverBudget => message.over_budget,
            Verdict::Capped => Some(format!(
                "this run has answered its cap of {} follow-ups. Start a new run",
                self.rules.turn_cap
            )),
            verdict => refusal(verdict).map(String::from),
        };
        if let ("declined", Some(run), Some(reason)) = (status, added.run_id, &reason) {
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

    /// Which budget holds alerts and follow-ups back, if one does.
    pub async fn over_budget(self) -> sqlx::Result<Option<String>> {
        Ok(self.rules.budget.spent(self.db, false).await?.map(|spent| spent.reason))
    }

    fn text(self, text: &str) -> String {
        self.redactor.redact(text).into()
    }

    /// Redacts text and fits it on one line of at most `chars` characters.
    fn line(self, text: &str, chars: usize) -> String {
        self.text(text).split_whitespace().collect::<Vec<_>>().join(" ").chars().take(chars).collect()
    }
}

/// Why a run took no turn.
pub fn refusal(verdict: Verdict) -> Option<&'static str> {
    Some(match verdict {
        Verdict::Accepted => return None,
        Verdict::Unknown => "there is no such run",
        Verdict::AlreadyDone => "this message was taken before",
        Verdict::Capped => "this run has answered all the follow-ups that it may",
        Verdict::OverBudget => "the budget is spent",
        Verdict::Busy => "the run is busy with a turn. Wait for its answer, or stop it",
        Verdict::NotFailed => "only a run whose last turn failed can be retried. Continue it instead",
        Verdict::NotResumable => {
            "the run failed before the model said anything, so there is nothing to continue. Retry it"
        }
    })
}

/// Returns a hash of a fixed length, for text that is only ever compared.
fn digest(text: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(text))
}
