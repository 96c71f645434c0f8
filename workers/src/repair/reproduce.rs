//! Running the checks on the untouched commit: the "before" of the proof.

use std::sync::LazyLock;

use pitcrew_forge::{markdown::shorten, policy::Policy};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Repair, Stop, checks::Checks, collect::Evidence, workshop::Workshop};

const INSTALL: &str = "Install it on the workers' PATH, or name its folder in PITCREW_SANDBOX_PATHS";
const VENDOR: &str = "The sandbox has no network: vendor the dependencies, or have the operator show them \
                      read-only with PITCREW_SANDBOX_PATHS";

/// Signs that a command cannot run here, each with its cure. The group is what CI's log would also
/// say if the fault were the commit's own.
static OBSTACLES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let tool = r"[\w.+-]+";
    [
        (format!(r"(?m)^\S*sh: (?:line )?(?:\d+: )?({tool}: (?:command )?not found)"), INSTALL),
        (format!(r"(?m)^\S*(?:make\S*|env): (['‘]?{tool}['’]?: (?:No such file or directory|Command not found))"), INSTALL),
        (r"(?m)^\S*python[\d.]*: (No module named \S+)".into(), INSTALL),
        (r"(no such command: `\S+`|rustup could not choose a version|toolchain '\S+' is not installed)".into(), INSTALL),
        (
            "(Could not resolve host|Temporary failure in name resolution|EAI_AGAIN|ENOTFOUND|[Nn]etwork is unreachable\
             |failed to lookup address|UnknownHostException|dial tcp: lookup|you're using offline mode)"
                .into(),
            VENDOR,
        ),
    ]
    .map(|(pattern, cure): (String, _)| (Regex::new(&pattern).expect("a valid pattern"), cure))
    .into()
});

#[derive(Serialize, Deserialize)]
pub struct Reproduction {
    pub checks: Checks,
    /// What those commands left in the tree without git ignoring it, as exclude patterns.
    pub byproducts: Vec<String>,
}

impl Repair {
    /// Leaves the workshop, warm, in `keep` for the model.
    pub(super) async fn reproduce<'a>(
        &'a self,
        policy: &Policy,
        evidence: &Evidence,
        keep: &mut Option<Workshop<'a>>,
    ) -> Result<Reproduction, Stop> {
        let mut workshop = self.workshop(policy, "work", None).await?;
        let runner = workshop.runner();
        let checks = runner.verify(policy, runner.set_up(policy).await?).await?;
        let ci = evidence.for_model();
        for check in checks.failures() {
            if let Some((line, cure)) = obstacle(&check.output, &ci) {
                return Err(Stop::skipped(format!(
                    "`{}` cannot run here ({}): {line}. {cure}; then redeliver the webhook or rerun the pipeline",
                    check.command,
                    check.verdict()
                )));
            }
        }
        let byproducts = workshop.checkout.byproducts().await?;
        workshop.prepare(&byproducts, None).await?;
        *keep = Some(workshop);
        Ok(Reproduction { checks, byproducts })
    }
}

/// The line that shows why a command cannot run here although it ran in CI, and the cure.
fn obstacle(output: &str, ci: &str) -> Option<(String, &'static str)> {
    OBSTACLES.iter().find_map(|(pattern, cure)| {
        let sign = pattern
            .captures_iter(output)
            .filter_map(|found| found.get(1))
            .find(|sign| !ci.contains(sign.as_str()))?;
        let start = output[..sign.start()].rfind('\n').map_or(0, |at| at + 1);
        Some((shorten(output[start..].lines().next()?.trim(), 300), *cure))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_a_missing_tool_or_network_from_a_real_failure() {
        for (line, cure) in [
            ("bash: line 1: pnpm: command not found", INSTALL),
            ("sh: 1: vitest: not found", INSTALL),
            ("make: golangci-lint: No such file or directory", INSTALL),
            ("/usr/bin/env: ‘node’: No such file or directory", INSTALL),
            ("/usr/bin/python3: No module named pytest", INSTALL),
            ("error: no such command: `clippy`", INSTALL),
            ("npm error code EAI_AGAIN", VENDOR),
        ] {
            let output = format!("starting\n{line}\ndone");
            assert_eq!(obstacle(&output, "1 test failed"), Some((line.to_owned(), cure)));
            assert_eq!(obstacle(&output, &output), None, "CI said the same, so the commit is at fault");
        }
        for line in [
            "ModuleNotFoundError: No module named 'cart'",
            "bash: line 1: ./run.sh: No such file or directory",
            "user: not found",
        ] {
            assert_eq!(obstacle(line, ""), None);
        }
    }
}
