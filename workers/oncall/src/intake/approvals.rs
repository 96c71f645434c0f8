//! A person's decisions: on a procedure, and on a report.

use pitcrew_store::RemediationId;
use serde::{Deserialize, Serialize};

use super::AlertIntake;
use crate::{
    queries::{
        records::{self, Which},
        remediations,
        runs::{Ruling, Run},
    },
    rules::decisions::{Decision, Refusal, Terms, no_such_proposal},
    runbooks, steps_of,
};

/// What a person chooses when ruling on a report.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RulingChoice {
    Useful,
    Useless,
    /// Takes the last one back.
    Clear,
}

/// What follows from a ruling.
pub struct RulingResult {
    pub consequence: String,
    /// The name of the runbook that was drafted.
    pub runbook: Option<String>,
}

impl AlertIntake<'_> {
    /// Approves or rejects a proposal, or says why it cannot.
    pub async fn decide(
        self,
        id: RemediationId,
        decision: Decision<'_>,
    ) -> sqlx::Result<Option<(Refusal, String)>> {
        remediations::notice_restore(self.db).await?;
        let rules = &self.rules.remediations;
        let proposal = remediations::get(self.db, id).await?.filter(|_| decision.approve);
        let denial = match proposal.as_ref().map(steps_of).transpose() {
            Ok(steps) => rules.denial(steps.unwrap_or_default()).await,
            Err(fault) => Some(fault),
        };
        let terms = Terms { denial: denial.as_deref(), cooldown: rules.cooldown, watch: rules.watch };
        let [note, cooldown_override] = [decision.note, decision.cooldown_override]
            .map(|text| text.map(|text| self.line(text, 2000)).filter(|text| !text.is_empty()));
        let (by, note, cooldown_override) =
            (&self.line(decision.by, 200), note.as_deref(), cooldown_override.as_deref());
        let decision = Decision { by, note, cooldown_override, ..decision };
        let decided =
            records::change(self.db, None, Which::OfRemediation(id), |run| run.decide(id, decision, terms));
        Ok(decided.await?.map_or(Some(no_such_proposal()), |(refusal, _)| refusal))
    }

    /// Records a ruling on a run.
    pub async fn rule(self, run: &Run, choice: RulingChoice, by: &str) -> sqlx::Result<RulingResult> {
        let ruling = match choice {
            RulingChoice::Useful => Some(Ruling::Useful),
            RulingChoice::Useless => Some(Ruling::Useless),
            RulingChoice::Clear => None,
        };
        let by = self.line(by, 200);
        records::change(self.db, None, Which::Id(run.id), |run| run.rule(ruling, &by)).await?;
        let runbook = match ruling {
            Some(Ruling::Useful) => runbooks::draft(self.db, run, &by).await?,
            _ => None,
        };
        let consequence = match (&runbook, ruling) {
            (Some(name), _) => {
                format!("the runbook {name} was drafted from this run; runs see it once a person saves it")
            }
            (None, Some(word)) => format!("later runs on this alert are told that this report was {word}"),
            (None, None) => "the run awaits a ruling again".into(),
        };
        Ok(RulingResult { consequence, runbook })
    }
}
