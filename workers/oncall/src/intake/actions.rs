//! hookprobe's action receiver: a button that a person pressed under a report.

use pitcrew_store::RemediationId;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{AlertIntake, ChatMessage, IntakeResponse, RulingChoice, Scalar, digest};
use crate::{
    queries::{
        knowledge::{self, Decided},
        remediations, reports,
        runs::{self, Run},
    },
    send_report::CHECK_AGAIN,
};

/// The press of a button under a report.
#[derive(Deserialize)]
pub struct Action {
    action: Button,
    correlation_id: Option<Scalar>,
    event_id: Option<Scalar>,
    actor: Option<Scalar>,
    at: Option<Scalar>,
}

#[derive(Deserialize)]
struct Button {
    kind: String,
    params: Option<Params>,
}

#[derive(Deserialize)]
struct Params {
    prompt: Option<String>,
    #[serde(rename = "ref")]
    reference: Option<Scalar>,
}

fn text(scalar: &Option<Scalar>) -> Option<&str> {
    scalar.as_ref().map(|it| &*it.0).filter(|text| !text.is_empty())
}

impl Action {
    pub fn kind(&self) -> &str {
        &self.action.kind
    }

    pub fn actor(&self) -> Option<&str> {
        text(&self.actor)
    }

    /// Returns a key that is equal when one press is delivered again, or `None` if the press has no time to
    /// tell it from another.
    pub fn key(&self) -> Option<String> {
        let parts = json!([
            text(&self.correlation_id),
            text(&self.event_id),
            self.kind(),
            self.reference(),
            text(&self.at)?
        ]);
        Some(digest(Value::to_string(&parts)))
    }

    fn reference(&self) -> Option<&str> {
        text(&self.action.params.as_ref()?.reference)
    }
}

fn said(status: &'static str, reason: impl Into<String>) -> IntakeResponse {
    IntakeResponse { status, ..IntakeResponse::skipped(reason) }
}

impl AlertIntake<'_> {
    /// Carries out an action, and returns the response and whether it took effect. `by` is `None` if nothing
    /// vouches for the caller.
    pub async fn act(self, action: &Action, by: Option<&str>) -> sqlx::Result<(IntakeResponse, bool)> {
        let id = action.reference().and_then(|id| id.parse::<i64>().ok());
        let response = match (action.kind(), by) {
            ("approve" | "remember", None) => {
                said("refused", "this needs a signature or the token. Set PITCREW_EVENT_SECRET")
            }
            ("approve", Some(by)) => self.approve(action, RemediationId(id.unwrap_or(0)), by).await?,
            ("remember", Some(by)) => {
                match knowledge::decide(self.db, id.unwrap_or(0), true, &self.line(by, 200)).await? {
                    Decided::Accepted => said("remembered", "the line is in the memory"),
                    refused => said("refused", memory_refusal(refused)),
                }
            }
            ("followup" | "useful" | "useless", _) => match self.find_run(action).await? {
                Some(run) => self.act_on(&run, action, by.unwrap_or("unsigned")).await?,
                None => IntakeResponse::skipped("there is no such run"),
            },
            _ => IntakeResponse::skipped(
                "action.kind should be followup, approve, remember, useful or useless",
            ),
        };
        let took_effect = ["approved", "remembered", "recorded", "accepted"].contains(&response.status);
        Ok((response, took_effect))
    }

    async fn find_run(self, action: &Action) -> sqlx::Result<Option<Run>> {
        match runs::key_for(self.db, text(&action.correlation_id).unwrap_or_default(), text(&action.event_id))
            .await?
        {
            Some(key) => runs::by_key(self.db, &key).await,
            None => Ok(None),
        }
    }

    async fn act_on(self, run: &Run, action: &Action, by: &str) -> sqlx::Result<IntakeResponse> {
        if action.kind() != "followup" {
            let ruling = if action.kind() == "useful" { RulingChoice::Useful } else { RulingChoice::Useless };
            return Ok(said("recorded", self.rule(run, ruling, by).await?));
        }
        let prompt = action.action.params.as_ref().and_then(|it| it.prompt.as_deref());
        let Some(message) = prompt.filter(|it| !it.trim().is_empty()) else {
            return Ok(IntakeResponse::skipped("action.params.prompt is missing or blank"));
        };
        // With no list of senders the report's own button still works, since whoever presses it says nothing.
        if !(self.is_allowed(action.actor()) || (self.rules.senders.is_empty() && message == CHECK_AGAIN)) {
            return Ok(IntakeResponse::skipped("its actor is not in PITCREW_FOLLOW_UP_SENDERS"));
        }
        let key = action.key();
        self.follow_up(ChatMessage {
            key: &run.session_key,
            message,
            sender: Some(by),
            message_id: key.as_deref(),
            thread_root: None,
        })
        .await
    }

    /// A bridge may drop the receiver's answer, so a refusal goes to the thread as well.
    async fn approve(self, action: &Action, id: RemediationId, by: &str) -> sqlx::Result<IntakeResponse> {
        let Some((_, reason)) = self.decide(id, true, by, None).await? else {
            return Ok(said("approved", format!("remediation {id} is running")));
        };
        let run = match remediations::get(self.db, id).await? {
            Some(proposal) => Some(proposal.run_id),
            None => self.find_run(action).await?.map(|run| run.id),
        };
        if let Some(run) = run {
            let text = format!("The approval was refused: {reason}.");
            reports::decline(self.db, run, &action.key().unwrap_or(text.clone()), &text, None).await?;
        }
        Ok(said("refused", reason))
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
