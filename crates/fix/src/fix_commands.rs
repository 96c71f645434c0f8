//! The policy's own cures, which cost no model.

use pitcrew_forge::git::Patch;

use crate::{
    Check, Fix, FixDescription, FixEngine, FixError, FixStrategy, Reproduction,
    env::{FixStep, step},
    workspace::{Program, Reach, Workspace},
};

impl FixEngine<'_> {
    /// Where the checks pass anyway, any change would look like a fix.
    pub fn has_fix_commands_for(&self, before: &Reproduction) -> bool {
        !self.input.policy.fix_commands.is_empty() && before.checks.have_any_to_cure()
    }

    /// Runs them in order, until what they have changed passes the clean room.
    pub async fn run_fix_commands(&mut self, before: &Reproduction) -> Result<Option<Fix>, FixError> {
        if !self.has_fix_commands_for(before) {
            return Ok(None);
        }
        step(self.input.env, FixStep::FixCommands, self.try_each(before)).await
    }

    async fn try_each(&mut self, before: &Reproduction) -> Result<Option<Fix>, FixError> {
        let suite = self.main_suite(before).await?;
        let mut workspace = self.take_workspace(suite, before, None).await?;
        let (mut last, mut helped) = (None::<Patch>, Vec::new());
        for command in &self.input.policy.fix_commands {
            let ran = run_fix_command(&workspace, before, command).await?;
            // A formatter goes everywhere, so what it did outside the allowed files is undone.
            let patch = workspace.freeze_only(|path| self.rules().allows_path(path)).await?;
            let Some(patch) = patch.filter(|patch| !patch.diff.is_empty() && Some(patch) != last.as_ref())
            else {
                continue;
            };
            last = Some(patch.clone());
            helped.push(format!("`{}`", ran.command));
            if let Some(verified) = self.verify(patch, before, Reach::Open).await?.accepted() {
                let helped = helped.join(", then ");
                let summary = format!("This is what the policy's {helped} changed.");
                let description =
                    FixDescription { summary, cause: None, title: Some(format!("Run {helped}")) };
                return Ok(Some(Fix { verified, description, strategy: FixStrategy::FixCommands }));
            }
        }
        self.draft = last.or(self.draft.take());
        // The model starts from the commit, and not from a cure that did not work.
        workspace.prepare_again(None).await?;
        self.workspaces[suite] = Some(workspace);
        Ok(None)
    }
}

/// Its exit code says nothing: a lint fixer fails for what it left.
async fn run_fix_command(
    workspace: &Workspace<'_>,
    before: &Reproduction,
    command: &str,
) -> Result<Check, FixError> {
    let (exit, output) = match workspace.suite.leg {
        Some(_) => workspace.run_with_tools(&before.checks, &format!("set -eo pipefail; {command}")).await?,
        None => workspace.run(&Program::Policy(command.into()), "").await?,
    };
    workspace.report_cure(command, exit, &output).await
}
