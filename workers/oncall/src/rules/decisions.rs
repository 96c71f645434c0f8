//! Whether a person's decision on a proposal counts.

use std::time::Duration;

use pitcrew_store::RemediationId;
use serde::Serialize;

use super::{RefusedDecision, RemediationRecord, RunRecord, utc};
use crate::queries::remediations::State;

/// A person's word on a proposal.
#[derive(Clone, Copy, Default)]
pub struct Decision<'a> {
    pub approve: bool,
    pub by: &'a str,
    /// The credential with which it came.
    pub credential: &'a str,
    pub note: Option<&'a str>,
    /// Why it is to run although a cooldown holds it back.
    pub cooldown_override: Option<&'a str>,
}

/// What the operator's settings say of an approval.
#[derive(Clone, Copy, Default)]
pub struct Terms<'a> {
    /// What the allowlists have against the procedure now.
    pub denial: Option<&'a str>,
    pub cooldown: Duration,
    pub watch: Duration,
}

/// Why a decision does not count. The proposal stays as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    Unknown,
    NotProposed,
    Superseded,
    Expired,
    /// The decision came with the credential that delivered the alert.
    OwnAlert,
    NotAllowed,
    Cooling,
}

pub fn no_such_proposal() -> (Refusal, String) {
    (Refusal::Unknown, "there is no such proposal".into())
}

impl RunRecord {
    /// Approves or rejects a proposal, or says why that is refused.
    pub fn decide(
        &mut self,
        id: RemediationId,
        decision: Decision,
        terms: Terms,
    ) -> Option<(Refusal, String)> {
        let Some(place) = self.place_of(id) else { return Some(no_such_proposal()) };
        if let Some((refusal, reason)) = self.objection(&self.remediations[place], decision, terms) {
            let action = if decision.approve { "approve" } else { "reject" };
            self.changes.refused_decision =
                Some(RefusedDecision { id, by: decision.by.into(), action, refusal, reason: reason.clone() });
            return Some((refusal, reason));
        }
        let it = &mut self.remediations[place];
        (it.decided_by, it.decided_at) = (Some(decision.by.into()), Some(self.now));
        it.note = decision.note.map(String::from);
        if decision.approve {
            (it.state, it.denial) = (State::Running, None);
            it.cooldown_override = it.held_back_by.as_ref().and(decision.cooldown_override).map(String::from);
            (it.cooldown_seconds, it.watch_seconds) =
                (Some(terms.cooldown.as_secs_f64()), Some(terms.watch.as_secs_f64()));
        } else {
            it.end(State::Rejected, &format!("rejected by {}", decision.by), self.now);
        }
        self.attended = true;
        None
    }

    fn objection(
        &self,
        it: &RemediationRecord,
        decision: Decision,
        terms: Terms,
    ) -> Option<(Refusal, String)> {
        let (by, reason) =
            (it.decided_by.as_deref().unwrap_or_default(), it.reason.as_deref().unwrap_or_default());
        Some(match it.state {
            State::Superseded => (
                Refusal::Superseded,
                format!("the proposal is superseded: {reason}. Ask the run for a new one"),
            ),
            State::Rejected => (Refusal::NotProposed, format!("the proposal was already rejected by {by}")),
            state if !state.is_proposed() => {
                (Refusal::NotProposed, format!("the proposal was already approved by {by}"))
            }
            _ if !decision.approve => return None,
            _ if it.expires_at < self.now => {
                (Refusal::Expired, "the proposal expired after 24 hours. Ask the run for a new one".into())
            }
            _ if self.credentials.iter().any(|known| known == decision.credential) => (
                Refusal::OwnAlert,
                format!(
                    "{} delivered this alert, so it may not approve its cure. Approve with another operator's token, \
                     and give the sender one of its own: `pitcrew token create NAME --role sender`",
                    decision.credential
                ),
            ),
            _ if terms.denial.is_some() => (Refusal::NotAllowed, terms.denial?.into()),
            _ if terms.cooldown.is_zero() || decision.cooldown_override.is_some() => return None,
            _ => {
                let cooldown = it.held_back_by.as_ref()?;
                let reason = format!(
                    "remediation {} has the same target or command, and its cooldown lasts until at least {}. Approve \
                     this one again then, or give a reason as override_cooldown",
                    cooldown.id,
                    utc(cooldown.until)
                );
                (Refusal::Cooling, reason)
            }
        })
    }
}
