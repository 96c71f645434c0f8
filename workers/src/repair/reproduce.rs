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
        (r"(No module named \S+)".into(), INSTALL),
        ("(not a git repository)".into(), "The sandbox has no git history: use a command that needs none"),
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

/// A line that names a fault, where a wrapper's "Error 1" would end any failure alike.
static TEST_FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"FAIL\w*:? +\S|\S \.\.\. FAILED|^not ok |Assertion\w*: |panicked at|error(\[| TS)\w+|:\d+: error",
    )
    .expect("a valid pattern")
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
    // CI's own failure is here too, so the command ran, and a sign beside it is only a warning.
    if output.lines().map(str::trim).any(|line| TEST_FAILURE.is_match(line) && ci.contains(line)) {
        return None;
    }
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
            ("E   ModuleNotFoundError: No module named 'requests'", INSTALL),
            ("npm error code EAI_AGAIN", VENDOR),
        ] {
            let output = format!("starting\n{line}\ndone");
            assert_eq!(obstacle(&output, "1 test failed"), Some((line.to_owned(), cure)));
            assert_eq!(obstacle(&output, &output), None, "CI said the same, so the commit is at fault");
            assert_eq!(
                obstacle(&format!("{output}\nFAIL: test_total"), "FAIL: test_total"),
                None,
                "only a warning"
            );
        }
        for line in ["bash: line 1: ./run.sh: No such file or directory", "user: not found"] {
            assert_eq!(obstacle(line, ""), None);
        }
    }
}
