//! Running the checks on the untouched commit: the "before" of the proof.

use std::sync::LazyLock;

use pitcrew_forge::markdown::shorten;
use pitcrew_sandbox::{Exit, Refusal};
use regex::Regex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Check, Checks, Evidence, Mender, workshop::Workshop};
use crate::stop::{Stop, THEN_ASK_AGAIN};

const INSTALL: &str = "Install it on the workers' PATH, or name its folder in PITCREW_SANDBOX_PATHS";
const NETWORK: &str = "The sandbox's only way out is the proxy in HTTPS_PROXY: list the host in \
                       sandboxNetworkAllow, and have the tool use that proxy";

/// Signs that a command cannot run here, each with its cure. The group is what CI's log would also
/// say if the fault were the commit's own.
static OBSTACLES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let tool = r"[\w.+-]+";
    [
        (format!(r"(?m)^\S*sh: (?:line )?(?:\d+: )?({tool}: (?:command )?not found)"), INSTALL),
        (format!(r"(?m)^\S*(?:make\S*|env): (['‘]?{tool}['’]?: (?:No such file or directory|Command not found))"), INSTALL),
        (r"(No module named \S+)".into(), INSTALL),
        ("(No names found, cannot describe|No tags can describe|unknown revision or path not in)".into(), "The sandbox has one commit and no tag: set `fetchHistory: true` in the policy"),
        (r"(no such command: `\S+`|rustup could not choose a version|toolchain '\S+' is not installed)".into(), INSTALL),
        (
            "(Could not resolve host|Temporary failure in name resolution|EAI_AGAIN|ENOTFOUND|[Nn]etwork is unreachable\
             |failed to lookup address|UnknownHostException|dial tcp: lookup|you're using offline mode)"
                .into(),
            NETWORK,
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
    /// What CI had and the sandbox lacks, which may or may not matter.
    pub gaps: Vec<String>,
}

impl Reproduction {
    /// Equal for the same failure on another commit or branch.
    pub fn fingerprint(&self, evidence: &Evidence) -> String {
        let mut parts: Vec<_> = match self.checks.passed() {
            true => evidence.logs.iter().map(|log| pitcrew_logs::fingerprint(&log.excerpt)).collect(),
            false => self
                .checks
                .failures()
                .map(|check| format!("{}\0{}", check.command, pitcrew_logs::fingerprint(&check.output)))
                .collect(),
        };
        parts.sort();
        parts.dedup();
        hex::encode(&Sha256::digest(parts.join("\0"))[..16])
    }
}

impl Mender<'_> {
    pub async fn reproduce(&mut self, evidence: &Evidence) -> Result<Reproduction, Stop> {
        self.case.journal.step("reproduce", self.run_untouched(evidence)).await
    }

    /// A setup or service that failed may only have met an outage, which any patch would then seem to cure.
    /// So with a fix in hand, the untouched commit gets another run.
    pub async fn confirm(&self, before: &mut Reproduction) -> Result<(), Stop> {
        if before.checks.0.iter().any(|check| check.exit.is_none()) {
            let again = async {
                let control = Workshop::open(self.case, "control", None).await?;
                Ok(control.runner().verify(control.runner().set_up().await?).await?)
            };
            before.checks = self.case.journal.step("reproduce again", again).await?;
        }
        Ok(())
    }

    async fn run_untouched(&mut self, evidence: &Evidence) -> Result<Reproduction, Stop> {
        let (mut workshop, setup) = self.set_up().await?;
        let checks = workshop.runner().verify(setup).await?;
        let (refusals, hollow) =
            (workshop.refusals().await?, workshop.repository.hollow_paths(&workshop.checkout).await?);
        let ci = evidence.for_model();
        for check in checks.failures() {
            if let Some(cause) = why_it_cannot_run(check, &ci, &refusals, &hollow) {
                let (command, verdict) = (&check.command, check.verdict());
                return Err(Stop::skipped(format!(
                    "`{command}` cannot run here ({verdict}): {cause}; {THEN_ASK_AGAIN}"
                )));
            }
        }
        let byproducts = workshop.checkout.byproducts().await?;
        workshop.prepare(&byproducts, None).await?;
        self.workshop = Some(workshop);
        let refused = refusals.iter().map(|refusal| format!("{} was refused", refusal.host));
        let hollow = hollow
            .iter()
            .take(20)
            .map(|path| format!("{path} is a submodule or a Git LFS file, and was not fetched"));
        Ok(Reproduction { checks, byproducts, gaps: refused.chain(hollow).collect() })
    }
}

/// The cause and the cure, if it is the sandbox that makes this check fail.
fn why_it_cannot_run(check: &Check, ci: &str, refusals: &[Refusal], hollow: &[String]) -> Option<String> {
    let output = &*check.output;
    if check.exit == Some(Exit::OutOfDisk) {
        return Some("raise that limit, or have the command write less".into());
    } else if shows_cis_failure(output, ci) {
        return None;
    }
    // Tools also call home on the side, and carry on when they cannot.
    let blames_proxy = ["403", "proxy", "tunnel"].iter().any(|sign| output.to_lowercase().contains(sign));
    let blamed = refusals.iter().filter(|refusal| blames_proxy || output.contains(&refusal.host));
    let cures: Vec<_> = blamed.take(5).map(|refusal| refusal.cure.trim_end_matches('.')).collect();
    if !cures.is_empty() {
        return Some(cures.join(". "));
    }
    let is_named = |path: &&String| output.contains(path.as_str()) || output.contains("git-lfs");
    if let Some(path) = hollow.iter().find(is_named) {
        return Some(format!(
            "it needs {path}, a submodule or a Git LFS file, and neither kind is fetched. Leave what needs it out of \
             verificationCommands, or download it in setupCommands"
        ));
    }
    obstacle(output, ci).map(|(line, cure)| format!("{line}. {cure}"))
}

/// If CI's own failure is here too, the command ran, and a sign beside it is only a warning.
fn shows_cis_failure(output: &str, ci: &str) -> bool {
    output.lines().map(str::trim).any(|line| TEST_FAILURE.is_match(line) && ci.contains(line))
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
            ("E   ModuleNotFoundError: No module named 'requests'", INSTALL),
            ("npm error code EAI_AGAIN", NETWORK),
        ] {
            let output = format!("starting\n{line}\ndone");
            assert_eq!(obstacle(&output, "1 test failed"), Some((line.to_owned(), cure)));
            assert_eq!(obstacle(&output, &output), None, "CI said the same, so the commit is at fault");
            assert!(shows_cis_failure(&format!("{output}\nFAIL: test_total"), "FAIL: test_total"));
            assert!(!shows_cis_failure(&output, &output));
        }
        for line in ["bash: line 1: ./run.sh: No such file or directory", "user: not found"] {
            assert_eq!(obstacle(line, ""), None);
        }
    }
}
