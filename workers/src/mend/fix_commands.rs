//! The policy's own cures, such as formatters, which cost no model.

use std::slice;

use pitcrew_forge::{git::Patch, policy::PathVerdict};

use super::{Account, Fix, Mender, Reproduction, Rung, workshop::Workshop};
use crate::stop::Stop;

impl Mender<'_> {
    /// Where the checks pass anyway, any change would look like a fix.
    pub fn has_fix_commands_for(&self, before: &Reproduction) -> bool {
        !self.case.policy.fix_commands.is_empty() && !before.checks.passed()
    }

    /// Runs them in order, until what they have changed passes the clean room.
    pub async fn run_fix_commands(&mut self, before: &Reproduction) -> Result<Option<Fix>, Stop> {
        if !self.has_fix_commands_for(before) {
            return Ok(None);
        }
        self.case.journal.step("fix commands", self.try_each(before)).await
    }

    async fn try_each(&mut self, before: &Reproduction) -> Result<Option<Fix>, Stop> {
        let (mut workshop, policy) = (self.take_workshop(before, None).await?, self.case.policy);
        let (mut last, mut helped) = (Vec::new(), Vec::new());
        for command in &policy.fix_commands {
            // Its exit code says nothing: a lint fixer fails for what it left.
            let ran = workshop.runner().check(command, true).await?;
            self.case.journal.show(slice::from_ref(&ran), 500);
            workshop.refusals().await?;
            let Some(patch) = self.allowed_part(&workshop).await?.filter(|patch| patch.diff != last) else {
                continue;
            };
            last.clone_from(&patch.diff);
            helped.push(format!("`{}`", ran.command));
            if let Ok(verified) = self.verify(patch).await? {
                let helped = helped.join(", then ");
                let summary = format!("This is what the policy's {helped} changed.");
                let account = Account { summary, cause: None, title: Some(format!("Run {helped}")) };
                return Ok(Some(Fix { verified, account, rung: Rung::FixCommands }));
            }
        }
        // The model starts from the commit, and not from a cure that did not work.
        let left = workshop.checkout.byproducts().await?;
        workshop.prepare(&left, None).await?;
        self.workshop = Some(workshop);
        Ok(None)
    }

    /// A formatter goes everywhere, so what it did outside the allowed files is undone.
    async fn allowed_part(&self, workshop: &Workshop<'_>) -> Result<Option<Patch>, Stop> {
        let Ok(patch) = workshop.freeze().await? else { return Ok(None) };
        let mut strays = workshop.repository.changes(&patch).await?;
        strays.retain(|change| self.case.policy.judge_path(&change.path) != PathVerdict::Allowed);
        if strays.is_empty() {
            return Ok(Some(patch));
        }
        workshop.repository.revert(&workshop.checkout, strays.iter().map(|change| &change.path[..])).await?;
        workshop.room.hand_over().await?;
        Ok(workshop.freeze().await?.ok())
    }
}
