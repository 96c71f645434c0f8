//! Recognising that a command failed for what the sandbox lacks, and not for the commit.

use std::sync::LazyLock;

use pitcrew_forge::markdown::shorten;
use pitcrew_logs::FailureSignature;
use pitcrew_sandbox::Exit;
use regex::Regex;

use crate::steps::Step;

const INSTALL: &str = "Install it on the workers' PATH, or name its folder in PITCREW_SANDBOX_PATHS";
const NETWORK: &str = "The sandbox's only way out is the proxy in HTTPS_PROXY: list the host in \
                       sandboxNetworkAllow, and have the tool use that proxy";
const HISTORY: &str = "The sandbox has few commits and no tag: set `fetchHistory: true` in the policy";
const REGISTRY: &str =
    "The sandbox has no credential for that registry, or the registry refused it: see PITCREW_REGISTRIES";
const AUTHORITY: &str = "Give that host's certificate authority in PITCREW_SANDBOX_CA_FILE";
const ROOT: &str = "The sandbox has no root and no Docker";
const MISSING_MODULE: &str = r"(No module named \S+)";
const LIBRARY: &str = "Install the system library that it needs on the workers";
const MISSING_HEADER: &str = r"fatal error: (\S+\.h: No)\b";

/// Signs that a command cannot run here, each with its cure. The group is what CI's log would also
/// say if the fault were the commit's own.
static SIGNS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let tool = r"[\w.+-]+";
    [
        (format!(r"(?m)^\S*(?:sh|script|step)\S*: (?:line )?(?:\d+: )?({tool}: (?:command )?not found)"), INSTALL),
        (format!(r"(?m)^\S+: line \d+: ({tool}: command not found)"), INSTALL),
        (format!(r"(?m)^\S*(?:make\S*|env): (['‘]?{tool}['’]?: (?:No such file or directory|Command not found))"), INSTALL),
        (MISSING_MODULE.into(), INSTALL),
        (MISSING_HEADER.into(), LIBRARY),
        ("(was not found in the pkg-config search path|Can not find valid pkg-config name|pg_config executable not found)".into(), LIBRARY),
        (r"(No interpreter found for \S+ ?[\d.]*)".into(), INSTALL),
        ("(No names found, cannot describe|No tags can describe|unknown revision or path not in)".into(), HISTORY),
        (r"(no such command: `\S+`|rustup could not choose a version|toolchain '\S+' is not installed)".into(), INSTALL),
        (
            "(Could not resolve host|Temporary failure in name resolution|EAI_AGAIN|ENOTFOUND|[Nn]etwork is unreachable\
             |failed to lookup address|UnknownHostException|dial tcp: lookup|you're using offline mode)"
                .into(),
            NETWORK,
        ),
        (
            r"(npm (?:error|ERR!) code (?:E40[134]|ENEEDAUTH)|ERR_PNPM_FETCH_40[134]|YN00(?:35|41)|Request failed .40[134]|HTTP error 40[134] while|40[134] Client Error|HTTP status client error \(40[134]|lack of valid authentication|failed to get successful HTTP response .* got 40[134]|reading https?://\S+: 40[134] |[Ss]tatus(?: code)?:? 40[13], reason)"
                .into(),
            REGISTRY,
        ),
        ("(invalid peer certificate: UnknownIssuer)".into(), AUTHORITY),
        ("(Cannot connect to the Docker daemon|Read-only file system)".into(), ROOT),
    ]
    .map(|(pattern, cure): (String, _)| (Regex::new(&pattern).expect("a valid pattern"), cure))
    .into()
});

/// What is known of the sandbox in which a step failed.
pub(crate) struct Surroundings<'a> {
    /// All that CI's failed jobs printed. A sign that is there too is the commit's own fault.
    pub ci: &'a str,
    /// The submodules and Git LFS files whose content is missing.
    pub unfetched_paths: &'a [String],
    /// Whether the project's own definition installs its dependencies, so that a missing one is its fault.
    pub installs_dependencies: bool,
}

/// The cause and the cure, if it is the sandbox that makes this step fail.
pub(crate) fn obstacle(step: &Step, surroundings: &Surroundings<'_>) -> Option<String> {
    let output = &*step.output;
    if step.check.exit == Some(Exit::OutOfDisk) {
        return Some("raise that limit, or have the command write less".into());
    }
    // Tools also call home on the side, and carry on when they cannot.
    let names_tests = FailureSignature::of(&step.output).names_tests();
    let lowercase = output.to_lowercase();
    let blames_proxy = !names_tests
        && ["403", "proxy", "tunnel", "failed to download", "fetch failed"]
            .iter()
            .any(|sign| lowercase.contains(sign));
    let blamed = step.refusals.iter().filter(|refusal| blames_proxy || output.contains(&refusal.host));
    let cures: Vec<_> = blamed.take(5).map(|refusal| refusal.cure.trim_end_matches('.')).collect();
    if !cures.is_empty() {
        return Some(cures.join(". "));
    }
    let is_named = |path: &&String| output.contains(path.as_str()) || output.contains("git-lfs");
    if let Some(path) = surroundings.unfetched_paths.iter().find(is_named) {
        return Some(format!("it needs {path}, a submodule or a Git LFS file that could not be fetched"));
    }
    // A test's own message may quote any of the signs.
    let is_own_failure = names_tests && surroundings.installs_dependencies;
    sign(output, surroundings).filter(|_| !is_own_failure).map(|(line, cure)| format!("{line}. {cure}"))
}

/// The line that shows why a command cannot run here although it ran in CI, and the cure.
fn sign(output: &str, surroundings: &Surroundings<'_>) -> Option<(String, &'static str)> {
    let counts = |pattern: &Regex| {
        !surroundings.installs_dependencies || ![MISSING_MODULE, MISSING_HEADER].contains(&pattern.as_str())
    };
    SIGNS.iter().filter(|(pattern, _)| counts(pattern)).find_map(|(pattern, cure)| {
        let mut signs = pattern.captures_iter(output).filter_map(|found| found.get(1));
        let sign = signs.find(|sign| !surroundings.ci.contains(sign.as_str()))?;
        let start = output[..sign.start()].rfind('\n').map_or(0, |at| at + 1);
        Some((shorten(output[start..].lines().next()?.trim(), 300), *cure))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(output: &str, ci: &str) -> Option<(String, &'static str)> {
        sign(output, &Surroundings { ci, unfetched_paths: &[], installs_dependencies: false })
    }

    #[test]
    fn knows_a_missing_tool_network_or_credential_from_a_real_failure() {
        for (line, cure) in [
            ("bash: line 1: pnpm: command not found", INSTALL),
            ("sh: 1: vitest: not found", INSTALL),
            ("make: golangci-lint: No such file or directory", INSTALL),
            ("/usr/bin/env: ‘node’: No such file or directory", INSTALL),
            ("/usr/bin/python3: No module named pytest", INSTALL),
            ("error: no such command: `clippy`", INSTALL),
            ("E   ModuleNotFoundError: No module named 'requests'", INSTALL),
            ("npm error code EAI_AGAIN", NETWORK),
            ("502 invalid peer certificate: UnknownIssuer", AUTHORITY),
            ("npm error code E404", REGISTRY),
            (" ERR_PNPM_FETCH_401  GET https://example.com/a: Unauthorized - 401".trim(), REGISTRY),
            ("ERROR: HTTP error 401 while getting https://example.com/a.whl", REGISTRY),
        ] {
            let output = format!("starting\n{line}\ndone");
            assert_eq!(find(&output, "1 test failed"), Some((line.to_owned(), cure)));
            assert_eq!(find(&output, &output), None, "CI said the same, so the commit is at fault");
        }
        for line in ["bash: line 1: ./run.sh: No such file or directory", "user: not found"] {
            assert_eq!(find(line, ""), None);
        }
    }
}
