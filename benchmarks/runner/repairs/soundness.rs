//! The dry run: whether a scenario is what it says it is.

use anyhow::{Result, bail, ensure};

use super::{
    ci::{Ci, Verdict},
    fixtures::{Expect, Scenario},
    row::{Outcome, Row, Status},
};

pub async fn row(ci: &Ci, scenario: &Scenario) -> Row {
    let (outcome, reason) = match check(ci, scenario).await {
        Ok(()) => (Outcome::Sound, String::new()),
        Err(fault) => (Outcome::Unsound, format!("{fault:#}")),
    };
    Row { status: Status::DryRun, outcome, reason, ..Row::new(scenario, 1) }
}

async fn check(ci: &Ci, scenario: &Scenario) -> Result<()> {
    let (project, file) = (&scenario.project, &scenario.file);
    let green = |what: &str, verdict: &Verdict| match verdict.complaint() {
        Some(log) => bail!("{what}:\n{log}"),
        None => Ok(()),
    };
    ci.first_run(scenario).await?;
    green("CI fails on the clean project", &*ci.run(&project.clean, &project.file.ci_commands).await?)?;
    if file.expect == Expect::Rerun {
        green("CI fails again on a rerun", &*ci.run(&scenario.broken, scenario.ci_commands()).await?)?;
    }
    if let Some(fixed) = &scenario.fixed {
        let (changed, mut expected) = (fixed.changed_since(&scenario.broken), file.expected_files.clone());
        expected.sort();
        ensure!(
            changed == expected,
            "the reference fix changes {changed:?}, but expectedFiles is {expected:?}"
        );
        green("the reference fix fails the hidden checks", &*ci.judge(project, fixed).await?)?;
    }
    Ok(())
}
