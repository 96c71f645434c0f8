//! Verifying the patch that a model had made when a limit stopped it.

use pitcrew_forge::git::Patch;
use serde::{Deserialize, Serialize};

use super::{ModelResult, Spend};
use crate::{Fix, FixDescription, FixEngine, FixError, FixStrategy, Reproduction, workspace::Reach};

/// How a conversation ended that the model did not finish. Once it is stored, a resume does not go on with the model.
#[derive(Serialize, Deserialize)]
pub(super) struct LastCheck {
    reason: String,
    fix: Option<Fix>,
    spend: Spend,
}

impl FixEngine<'_> {
    pub(super) async fn check_unfinished(
        &mut self,
        patch: Patch,
        reason: String,
        before: &Reproduction,
    ) -> Result<LastCheck, FixError> {
        let verified = self.verify(patch, before, Reach::Only(&before.hosts)).await?.accepted();
        // A model at work may have turned a test off only to try something.
        let fix = verified.filter(|verified| verified.weakenings().is_empty()).map(|mut verified| {
            verified.is_unfinished = true;
            let summary = format!(
                "The model was stopped before it described this patch: {reason}. The checks pass with it, but it may hold \
                 leftovers of the work."
            );
            let summary = self.input.services.redactor.redact(summary).into();
            let description = FixDescription { summary, cause: None, title: Some("Make the failed checks pass".into()) };
            Fix { verified, description, strategy: FixStrategy::Model }
        });
        Ok(LastCheck { reason, fix, spend: self.spend.clone() })
    }

    pub(super) fn conclude(
        &mut self,
        LastCheck { reason, fix, spend }: LastCheck,
    ) -> Result<(ModelResult, Spend), FixError> {
        self.spend = spend.clone();
        fix.map(|fix| (ModelResult::Fix(Box::new(fix)), spend)).ok_or(FixError::Unfixed(reason))
    }
}
