//! Which column of the board a run and each of its remediations are in.

use pitcrew_store::board::State as Column;

use super::{Card, RemediationRecord, RunRecord};
use crate::queries::remediations::{Outcome, State};

fn card(state: Column, reason: Option<&str>) -> Card {
    Card { state, reason: reason.map(String::from), verified_by: None, until: None }
}

fn done(reason: Option<&str>, verified_by: Option<&str>) -> Card {
    Card { verified_by: verified_by.map(String::from), ..card(Column::Done, reason) }
}

impl RunRecord {
    pub(super) fn place_cards(&mut self) {
        for place in 0..self.remediations.len() {
            self.remediations[place].card = self.card_of(&self.remediations[place]);
        }
        self.card = self.own_card();
    }

    fn card_of(&self, it: &RemediationRecord) -> Card {
        let reason = it.outcome_reason.as_deref().or(it.reason.as_deref());
        let (trouble, since) = match (it.state, it.outcome) {
            (State::Proposed, _) if it.denial.is_some() => {
                (Some("its procedure is advice, since the allowlists do not let it run"), self.answered_at)
            }
            (State::Proposed, _) if it.expires_at > self.now => {
                let waiting = card(Column::WaitingOnYou, Some("its procedure awaits approval"));
                return Card { until: Some(it.expires_at), ..waiting };
            }
            (State::Proposed, _) => (Some("its procedure expired with no decision"), Some(it.expires_at)),
            (State::Running, _) => return card(Column::InFlight, Some("its procedure is running")),
            (_, Some(Outcome::Verifying)) => return card(Column::Verifying, reason),
            (_, Some(Outcome::Held)) => return done(reason, Some("remediation")),
            (State::Failed | State::OutcomeUnknown, _) | (_, Some(Outcome::DidNotHold)) => {
                (reason, it.finished_at)
            }
            _ => return done(reason, None),
        };
        // Only a person can know what a command did whose result nobody saw.
        match () {
            () if self.ruled_at.is_some() && self.ruled_at >= since => done(trouble, Some("ruling")),
            () if self.recovered_at.is_some() && !it.state.is_outcome_unknown() => {
                done(trouble, Some("recovery"))
            }
            () => card(Column::NeedsHuman, trouble),
        }
    }

    fn own_card(&self) -> Card {
        let newest_in =
            |column| self.remediations.iter().rfind(|it| it.card.state == column).map(|it| it.card.clone());
        if let Some(card) = newest_in(Column::WaitingOnYou) {
            return card;
        } else if self.status.is_running() {
            return card(Column::InFlight, None);
        } else if let Some(card) = newest_in(Column::InFlight) {
            return card;
        }
        // A ruling answers for the alerts that fired when it was given.
        let is_ruled = self.ruled_at.is_some() && self.ruled_at >= self.alerted_at;
        let is_watched =
            |key| self.remediations.iter().any(|it| it.is_watched() && it.subjects.contains(key));
        let has_unknown = self
            .remediations
            .iter()
            .any(|it| it.state.is_outcome_unknown() && it.card.state.is_needs_human());
        let needs_nobody = !has_unknown && (is_ruled || self.firing.keys().all(is_watched));
        if let Some(card) =
            newest_in(Column::Verifying).filter(|_| needs_nobody).or(newest_in(Column::NeedsHuman))
        {
            return card;
        }
        let has_held =
            |it: &RemediationRecord| it.outcome == Some(Outcome::Held) && it.quiet_since >= self.alerted_at;
        match () {
            () if is_ruled => done(None, Some("ruling")),
            () if self.is_firing() => card(Column::NeedsHuman, None),
            () if self.remediations.iter().any(has_held) => done(None, Some("remediation")),
            () if self.recovered_at.is_some() => done(None, Some("recovery")),
            () if self.answer_turn.is_none() || self.asks => card(Column::NeedsHuman, None),
            () => done(None, None),
        }
    }
}
