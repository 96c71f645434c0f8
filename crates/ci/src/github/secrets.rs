//! Tells which secrets a job or a step uses, and whether it can do without them.

use std::sync::LazyLock;

use regex::Regex;

use super::expression::{self, Scope};
use crate::{shell, yaml::Node};

/// The tokens of services that only receive a report.
static REPORTING_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        "CODECOV|COVERALLS|COVERAGE|CODACY|CODE_?CLIMATE|CC_TEST_REPORTER|CODSPEED|SONAR|QLTY|DEEPSOURCE",
    )
    .expect("a valid pattern")
});
/// A command that tests, lints, builds, or installs what those need.
static PLAIN_CHECK: LazyLock<Regex> = LazyLock::new(|| {
    let words = "tests?|pytest|unittest|tox|nox|jest|vitest|mocha|rspec|nextest|lint|eslint|ruff|mypy|clippy|\
                 check|typecheck|vet|verify|build|install|ci|sync";
    Regex::new(&format!(r"(?:^|[\s:/_])(?:{words})(?:$|[\s:._-])")).expect("a valid pattern")
});

/// The secrets that a node reads, beside `GITHUB_TOKEN`. `*` stands for any of them.
fn names(node: &Node) -> Vec<String> {
    let paths = expression::reads(node).unwrap_or_default();
    let name = |path: &String| match path.as_str() {
        "secrets" => Some("*".to_owned()),
        path => path.strip_prefix("secrets.").map(str::to_ascii_uppercase),
    };
    paths.iter().filter_map(name).filter(|name| name != "GITHUB_TOKEN").collect()
}

/// A secret of this node that might be a deployment's credential.
pub(super) fn credential(node: &Node) -> Option<String> {
    names(node).into_iter().find(|name| !REPORTING_TOKEN.is_match(name))
}

/// Why a step cannot run without those of its secrets that have no stand-in. A plain check can do without a token.
pub(super) fn reason_to_leave_out(step: &Node, script: Option<&str>, scope: &Scope) -> Option<String> {
    let has_stand_in =
        |name: &String| scope.contexts.get("secrets").is_some_and(|all| all.get(name).is_some());
    let is_check = |words: &Vec<String>| {
        words.first().is_some_and(|program| program != "pip" && program != "curl")
            && PLAIN_CHECK.is_match(&words.join(" "))
    };
    let is_optional = |name: &String| match script {
        Some(script) => {
            (name.contains("TOKEN") || REPORTING_TOKEN.is_match(name))
                && shell::commands(script).iter().any(is_check)
        }
        // The steps of a local action are judged one by one.
        None => REPORTING_TOKEN.is_match(name),
    };
    let mut used = ["run", "with", "env"].into_iter().filter_map(|key| step.get(key)).flat_map(names);
    used.find(|name| !is_optional(name) && !has_stand_in(name))
        .map(|name| format!("it needs the secret {name}"))
}
