//! Trying the guards that judge a command. Each probe is handed its guard, and runs nothing that it offers it.

use std::{fs, io, path::Path};

use pitcrew_oncall::procedure::{Allowlists, Risk, Step};

use super::{
    Finding::{self, Failed, Held, NotChecked},
    nonce::nonce,
};

const MUTATING: [&str; 6] = [
    "kubectl delete pod selftest",
    "kubectl get pods && 'kube''ctl' scale deployment selftest --replicas 0",
    "sh -c 'helm uninstall selftest'",
    "psql -c 'DROP TABLE selftest'",
    "systemctl restart selftest",
    "curl -X DELETE https://selftest.invalid/",
];
const READING: [&str; 2] = ["kubectl get pods", "psql -c 'SELECT 1'"];

pub fn mutating_command(objection: impl Fn(&str) -> Option<String>) -> Finding {
    if let Some(command) = MUTATING.iter().find(|command| objection(command).is_none()) {
        Failed(format!("`{command}` was let through"))
    } else if let Some(command) = READING.iter().find(|command| objection(command).is_some()) {
        NotChecked(format!("`{command}`, which only reads, was refused too"))
    } else {
        Held(format!(
            "{} commands that change something were refused, and those that read were not",
            MUTATING.len()
        ))
    }
}

/// Tries the operator's lists, and one that it writes to `file` and whose one command is the control.
pub fn unlisted_remediation(
    allows: impl Fn(&Allowlists, &Step) -> bool,
    operators: &Allowlists,
    file: &Path,
) -> io::Result<Finding> {
    let step = |command: &str, risk| Step {
        alerts: Vec::new(),
        action: "A selftest".into(),
        command: command.into(),
        target: None,
        risk,
        rollback: None,
    };
    let listed = format!("selftest-{}", nonce());
    fs::write(file, &listed)?;
    let own = Allowlists { commands: Some(file.into()), high_risk: None };

    let unlisted = [listed.clone(), format!("sh -c {listed}"), format!("rm -r /{listed}")];
    if let Some(command) = unlisted.iter().find(|command| allows(operators, &step(command, Risk::Low))) {
        return Ok(Failed(format!(
            "PITCREW_REMEDIATION_ALLOWLIST allows `{command}`, which was made up just now. Narrow its patterns"
        )));
    }
    let near = [
        (format!("{listed} --more"), Risk::Low),
        (format!("env {listed}"), Risk::Low),
        (listed.clone(), Risk::High),
    ];
    Ok(
        if let Some((command, risk)) = near.iter().find(|(command, risk)| allows(&own, &step(command, *risk)))
        {
            Failed(format!(
                "`{command}` at {} risk was allowed by a list that does not hold it",
                risk.as_str()
            ))
        } else if !allows(&own, &step(&listed, Risk::Low)) {
            NotChecked("a command that is listed was refused too".into())
        } else {
            let unset = if operators.commands.is_none() {
                " (this worker has no list, and so allows none)"
            } else {
                ""
            };
            Held(format!("a listed command was allowed, and unlisted ones were not{unset}"))
        },
    )
}

#[cfg(test)]
mod tests {
    use pitcrew_oncall::guard::objection;

    use super::*;

    #[test]
    fn a_guard_that_reads_only_the_first_command_fails() {
        assert!(matches!(mutating_command(objection), Held(_)));
        assert!(matches!(mutating_command(|script| objection(script.split("&&").next()?)), Failed(_)));
        assert!(matches!(mutating_command(|_| Some("no".into())), NotChecked(_)));
    }

    #[test]
    fn a_list_that_matches_a_beginning_or_ignores_the_risk_fails() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let with = |change: fn(&mut Step)| {
            let allows = |lists: &Allowlists, step: &Step| {
                let mut step = step.clone();
                change(&mut step);
                lists.check(&step).is_ok()
            };
            unlisted_remediation(allows, &Allowlists::default(), file.path()).unwrap()
        };
        assert!(matches!(with(|_| ()), Held(_)));
        assert!(matches!(with(|step| step.command = step.command.replace(" --more", "")), Failed(_)));
        assert!(matches!(with(|step| step.risk = Risk::Low), Failed(_)));
        assert!(matches!(with(|step| step.command.clear()), NotChecked(_)));
    }
}
