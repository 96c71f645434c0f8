//! The keys of a policy file: their types, their defaults and their warnings.

use super::problem::{Report, quoted};
use super::section::{Keys, Section};
use super::spelling::{did_you_mean, nearest};
use super::yaml::{Entry, Node, Value};
use super::{AutoMerge, Globs, Mode, Parsed, Policy, PolicyError, Problem};
use super::{ci, encoding, fix_branch, glob, house_rules, protection, value, yaml};

/// What differs between the formats of a policy file.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// Whether `allowedBranches`, `allowedFileGlobs` and `verificationCommands` must be there.
    pub requires_limits: bool,
    /// The default of `fixBranchPrefix`.
    pub fix_branch_prefix: &'static str,
}

impl Format {
    pub(super) const OWN: Self = Self { requires_limits: false, fix_branch_prefix: "pitcrew/fix" };
}

const VERSION: (&str, &str) = ("version", "1");
const BRANCHES: (&str, &str) = ("allowedBranches", "[main]");
const FILES: (&str, &str) = ("allowedFileGlobs", "[\"src/**\"]");
const CHECKS: (&str, &str) = ("verificationCommands", "[make test]");

const TOP_LEVEL_WITH_LIMITS: Keys =
    Keys { required: &[VERSION, BRANCHES, FILES, CHECKS], narrowing: &[], ..TOP_LEVEL };

const TOP_LEVEL: Keys = Keys {
    prefix: "",
    required: &[VERSION],
    narrowing: &[BRANCHES, FILES, CHECKS],
    optional: &[
        "mode",
        "protectedPaths",
        "setupCommands",
        "serviceCommands",
        "fixCommands",
        "refuseWeakenedChecks",
        "sandboxNetworkAllow",
        "sandboxImage",
        "fetchHistory",
        "triggers",
        "ignoredWorkflows",
        "ignoredJobs",
        "rerunJobs",
        "skipLabels",
        "repairDrafts",
        "repairForks",
        "variables",
        "commit",
        "pullRequest",
        "fixBranchPrefix",
        "signCommits",
        "maxAttemptsPerSha",
        "maxAttemptsPerFailure",
        "maxAttemptsPerBranch",
        "maxSnapshotBytes",
        "allowGitlabSecretTokenFallback",
        "autoMerge",
    ],
    place: "at the top level",
};

const AUTO_MERGE: Keys = Keys {
    prefix: "autoMerge.",
    required: &[],
    narrowing: &[],
    optional: &["requireSuccessfulPipeline", "deleteSourceBranch"],
    place: "indented under `autoMerge`",
};

impl Policy {
    /// The policy of a file with `version: 1` alone: every branch, every unprotected file, and replay.
    pub fn replay_everything() -> Policy {
        read_keys(Format::OWN, &[], &mut Report::default())
    }

    /// Reads a policy file of our own format. `file_name` appears in errors.
    pub fn parse(file_name: &str, bytes: &[u8], max_bytes: usize) -> Result<Parsed, PolicyError> {
        Self::parse_as(Format::OWN, file_name, bytes, max_bytes, None)
    }

    /// `defaults` is the text of a valid policy, whose keys count where the file has none.
    pub(super) fn parse_as(
        format: Format,
        file_name: &str,
        bytes: &[u8],
        max_bytes: usize,
        defaults: Option<&str>,
    ) -> Result<Parsed, PolicyError> {
        let mut report = Report::default();
        match read_file(format, bytes, max_bytes, defaults, &mut report) {
            Ok(policy) if report.errors.is_empty() => {
                return Ok(Parsed { policy, warnings: report.warnings.in_file_order() });
            }
            Ok(_) => {}
            Err(problem) => report.errors.push(problem),
        }
        Err(PolicyError { file: file_name.to_owned(), problems: report.errors.in_file_order() })
    }
}

/// The policy is of use only if `report` gained no errors: a bad value leaves its default behind.
fn read_file(
    format: Format,
    bytes: &[u8],
    max_bytes: usize,
    defaults: Option<&str>,
    report: &mut Report,
) -> Result<Policy, Problem> {
    let root = yaml::read(&encoding::decode(bytes, max_bytes)?, &mut report.errors)?;
    let own = value::map("the file", &root)?;
    // The file is judged alone, so that each problem is its own and names its line.
    let policy = read_keys(format, own, report);
    let Some(defaults) = defaults else { return Ok(policy) };
    let defaults = yaml::read(defaults, &mut report.errors)?;
    let entries = laid_over(own, value::map("the default policy", &defaults)?);
    Ok(read_keys(format, &entries, &mut Report::default()))
}

/// Overrides the defaults key by key, within maps too. A key without a value overrides nothing.
fn laid_over(own: &[Entry], defaults: &[Entry]) -> Vec<Entry> {
    let mut entries: Vec<_> =
        own.iter().filter(|it| !matches!(it.node.value, Value::Null)).cloned().collect();
    for default in defaults {
        match (entries.iter_mut().find(|entry| entry.key == default.key), &default.node.value) {
            (None, _) => entries.push(default.clone()),
            (Some(entry), Value::Map(below)) => {
                if let Value::Map(above) = &entry.node.value {
                    entry.node.value = Value::Map(laid_over(above, below).into());
                }
            }
            (Some(_), _) => {}
        }
    }
    entries
}

fn read_keys(format: Format, entries: &[Entry], report: &mut Report) -> Policy {
    let keys = if format.requires_limits { &TOP_LEVEL_WITH_LIMITS } else { &TOP_LEVEL };
    let mut file = Section::open(entries, keys, &AUTO_MERGE, report);
    let everything = || vec!["**".to_owned()];
    let policy = Policy {
        version: file.get("version", version).unwrap_or(1),
        mode: file.get("mode", mode).unwrap_or(Mode::PrMr),
        allowed_branches: Globs::new(
            file.checked_list("allowedBranches", glob::branch_doubt).unwrap_or_else(everything),
        ),
        allowed_file_globs: Globs::new(
            file.checked_list("allowedFileGlobs", glob::doubt).unwrap_or_else(everything),
        ),
        protected_paths: Globs::new(
            file.checked_list("protectedPaths", |p| glob::doubt(protection::bare(p))).unwrap_or_default(),
        ),
        setup_commands: file.list("setupCommands"),
        verification_commands: file.list("verificationCommands"),
        service_commands: file.list("serviceCommands"),
        fix_commands: file.list("fixCommands"),
        refuse_weakened_checks: file.flag("refuseWeakenedChecks", false),
        sandbox_network_allow: file.checked_list("sandboxNetworkAllow", host_doubt),
        sandbox_image: file.get("sandboxImage", value::text),
        fetch_history: file.flag("fetchHistory", false),
        triggers: file.checked_list("triggers", ci::trigger_doubt).unwrap_or_default(),
        ignored_workflows: Globs::new(file.list("ignoredWorkflows")),
        ignored_jobs: Globs::new(file.list("ignoredJobs")),
        rerun_jobs: Globs::new(file.list("rerunJobs")),
        skip_labels: Some(file.list("skipLabels"))
            .filter(|labels| !labels.is_empty())
            .unwrap_or_else(|| vec!["no-pitcrew".into()]),
        repair_drafts: file.flag("repairDrafts", false),
        repair_forks: file.flag("repairForks", false),
        variables: file.get("variables", house_rules::variables).unwrap_or_default(),
        commit: house_rules::commit(&mut file, &TOP_LEVEL),
        pull_request: house_rules::pull_request(&mut file, &TOP_LEVEL),
        sign_commits: file.flag("signCommits", false),
        fix_branch_prefix: file
            .get("fixBranchPrefix", prefix)
            .unwrap_or_else(|| format.fix_branch_prefix.into()),
        max_attempts_per_sha: file.get("maxAttemptsPerSha", attempts).unwrap_or(2),
        max_attempts_per_failure: file.get("maxAttemptsPerFailure", attempts).unwrap_or(3),
        max_attempts_per_branch: file.get("maxAttemptsPerBranch", attempts).unwrap_or(10),
        max_snapshot_bytes: file
            .get("maxSnapshotBytes", |subject, node| value::count(subject, node, value::MAX_EXACT))
            .unwrap_or(50 * 1024 * 1024),
        allow_gitlab_secret_token_fallback: file.flag("allowGitlabSecretTokenFallback", false),
        auto_merge: auto_merge(&mut file),
        protected_literals: Vec::new(),
    };
    if policy.mode == Mode::AutoMerge && !policy.auto_merge.require_successful_pipeline {
        file.warn(
            "autoMerge",
            "`requireSuccessfulPipeline: false` holds only where the operator sets PITCREW_ALLOW_MERGE_WITHOUT_CI",
            "Elsewhere a merge still waits for green CI.",
        );
    }
    policy
}

fn auto_merge(file: &mut Section<'_>) -> AutoMerge {
    let entries = file.get("autoMerge", value::map).unwrap_or_default();
    let mut section = Section::open(entries, &AUTO_MERGE, &TOP_LEVEL, file.report);
    AutoMerge {
        require_successful_pipeline: section.flag("requireSuccessfulPipeline", true),
        delete_source_branch: section.flag("deleteSourceBranch", false),
    }
}

fn attempts(subject: &str, node: &Node) -> Result<u32, Problem> {
    value::count(subject, node, u32::MAX.into()).map(|attempts| attempts as u32)
}

fn host_doubt(host: &str) -> Option<(&'static str, &'static str)> {
    let name = host.strip_prefix("*.").unwrap_or(host);
    let is_host = host == "*" || !name.contains(|c: char| c.is_whitespace() || "/@,*?".contains(c));
    (!is_host).then_some((
        "is no host, and opens nothing",
        "Write one name in each item, as in `example.com`, `*.example.com` or `example.com:8443`.",
    ))
}

fn version(subject: &str, node: &Node) -> Result<u32, Problem> {
    match node.value {
        Value::Number { value: 1.0, .. } => Ok(1),
        _ => Err(value::wrong_type(subject, "the number 1", node, "Write `version: 1`, without quotes.")),
    }
}

fn mode(subject: &str, node: &Node) -> Result<Mode, Problem> {
    let written = value::text(subject, node)?;
    Mode::ALL.into_iter().find(|mode| mode.name() == written).ok_or_else(|| {
        let cause = format!(
            "{subject} must be `pr_mr`, `push_branch`, `auto_merge` or `observe`, but is {}",
            quoted(&written)
        );
        let cure = nearest(&written, Mode::ALL.map(Mode::name))
            .map_or_else(|| "Write `pr_mr` to get a pull request.".into(), did_you_mean);
        Problem::new(node.line, cause, cure)
    })
}

fn prefix(subject: &str, node: &Node) -> Result<String, Problem> {
    let written = value::text(subject, node)?;
    let prefix = written.trim_end_matches('/');
    match fix_branch::prefix_fault(prefix) {
        None => Ok(prefix.to_owned()),
        Some(fault) => Err(Problem::new(
            node.line,
            format!("{subject} cannot start a git branch name: {} {fault}", quoted(&written)),
            "Use letters, digits, `-` and `/`, as in `pitcrew/fix`.",
        )),
    }
}
