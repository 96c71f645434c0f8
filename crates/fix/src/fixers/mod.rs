//! The failed tool's own fixer: a cure for formatting, lint and lock files that needs no model and no setting.

mod rewrite;
mod session;
mod tools;

use pitcrew_forge::git::Patch;
use serde::{Deserialize, Serialize};

use self::session::Session;
pub(crate) use self::tools::looks_at_the_tree;
use crate::{
    Check, Fix, FixDescription, FixEngine, FixError, FixStrategy, Reproduction,
    clean_room::PatchVerdict,
    env::{FixStep, step},
    workspace::Reach,
};

/// A step may stop at its first complaining tool, so that each round of mending shows the next.
const MAX_ROUNDS: usize = 3;

#[derive(Default, Serialize, Deserialize)]
pub struct FixerResult {
    pub fix: Option<Fix>,
    /// A fix for some of the failed jobs, to publish if nothing better is found.
    pub partial_fix: Option<Fix>,
    /// What the fixers changed, if it was refused.
    #[serde(rename = "patch")]
    draft: Option<Patch>,
    /// The checks that ran on the draft.
    #[serde(default)]
    checks: crate::Checks,
}

impl FixEngine<'_> {
    pub fn has_fixers_for(&self, before: &Reproduction) -> bool {
        let has_complaint =
            |check: &Check| tools::complaining(&check.command, &check.output).next().is_some();
        let is_silent = |check: &Check| check.output.trim().is_empty() && check.job.is_some();
        !before.leftovers.is_empty()
            || before.checks.to_cure().any(|check| has_complaint(check) || is_silent(check))
    }

    pub async fn run_fixers(&mut self, before: &Reproduction) -> Result<FixerResult, FixError> {
        if !self.has_fixers_for(before) {
            return Ok(FixerResult::default());
        }
        let result: FixerResult = step(self.input.env, FixStep::ToolFixers, self.try_fixers(before)).await?;
        self.draft = result.draft.clone().or(self.draft.take());
        Ok(result)
    }

    async fn try_fixers(&mut self, before: &Reproduction) -> Result<FixerResult, FixError> {
        self.load_suites(&before.legs).await?;
        let (mut result, mut session) = (FixerResult::default(), Session::default());
        let mut failures: Vec<Check> = before.checks.to_cure().cloned().collect();
        // What a check left behind is a patch of the untouched commit, so the other cures go on top of it.
        failures.sort_by_key(|failure| !before.leftovers.iter().any(|(check, _)| check.is_same_as(failure)));
        for _ in 0..MAX_ROUNDS {
            let last = session.patch.clone();
            for failure in &failures {
                let Some(suite) = self.suites.iter().position(|suite| suite.holds(failure)) else { continue };
                let mut workspace = self.take_workspace(suite, before, None).await?;
                let leftover = before.leftovers.iter().find(|(check, _)| check.is_same_as(failure));
                session
                    .mend(&mut workspace, &self.rules(), failure, leftover.map(|(_, patch)| patch))
                    .await?;
                // The model starts from the commit, and not from a cure that did not work.
                workspace.prepare_again(None).await?;
                self.workspaces[suite] = Some(workspace);
            }
            result.draft = session.patch.clone().or(session.forbidden.clone());
            let Some(patch) = session.patch.clone().filter(|_| session.patch != last) else { break };
            let fix = |verified| {
                Some(Fix {
                    verified,
                    description: describe(&session.names),
                    strategy: FixStrategy::ToolFixer,
                })
            };
            let checks = match self.verify(patch, before, Reach::Open).await? {
                PatchVerdict::Accepted(verified) => {
                    return Ok(FixerResult { fix: fix(verified), ..FixerResult::default() });
                }
                PatchVerdict::Partial(verified, _) => {
                    let checks = verified.checks().clone();
                    result.partial_fix = fix(verified);
                    checks
                }
                PatchVerdict::Refused(_, checks) => checks,
            };
            failures = checks.to_cure().cloned().collect();
            result.checks = checks;
        }
        Ok(result)
    }
}

fn describe(names: &[String]) -> FixDescription {
    let names = names.join(", then ");
    FixDescription {
        summary: format!("This is what {names} changed."),
        cause: None,
        title: Some(format!("Run {names}")),
    }
}
