//! Finds what a patch adds to the code to silence a linter, type checker, coverage tool or collector.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    finding::{Weakening, quoted},
    language::{Language, file_name},
    lexer::{Code, STRING},
    outline::attribute,
    pairing::Pairing,
};

/// One rule that is silenced. A directive that lists several gives one for each.
pub struct Suppression<'a> {
    path: &'a str,
    /// The kind of directive, which is the same for its spellings with the same reach.
    kind: String,
    /// The rule that is suppressed. It is empty for all rules.
    rule: String,
    what: String,
}

static HASH_DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    directive(
        r"\#\s*",
        r"(?i:(?:flake8:\s*|ruff:\s*)?noqa)|nosec|nosemgrep|(?:type|pyright|ty):\s*ignore|pyre-(?:ignore|fixme)
        |pylint:\s*(?:disable(?:-next)?|skip-file)|mypy:\s*(?:ignore-errors|disable-error-code|allow-[a-z-]+)
        |pragma:?\s*no\s*(?:cover|branch)|fmt:\s*(?:off|skip)|isort:\s*(?:off|skip(?:_file)?)",
    )
});

static SLASH_DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    directive(
        r"^/[/*]+\s*",
        r"(?:eslint|oxlint)-disable(?:-next-line|-line)?|@ts-(?:ignore|expect-error|nocheck)|tslint:disable[a-z-]*
        |biome-ignore(?:-all)?|deno-lint-ignore(?:-file)?|prettier-ignore|\$FlowFixMe|jshint\s+ignore
        |(?:istanbul|c8|v8)\s+ignore|node:coverage\s+(?:ignore|disable)
        |nolint|lint:(?:file-)?ignore|\#nosec|revive:disable[a-z-]*",
    )
});

static ESLINT_OFF: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^/\*\s*(?<kind>eslint)\s(?<rules>[^:]+):\s*\[?["']?(?:off|0)"#).expect("a valid pattern")
});

fn directive(opening: &str, kinds: &str) -> Regex {
    let rules = r#"(?:[:=\[\ ]\ *"?(?<rules>[\w@][\w@/.-]*(?:\s*,\s*[\w@/.-]+)*)[\]"]?)?"#;
    Regex::new(&format!(r"(?x){opening}(?<kind>{kinds})\b{rules}")).expect("a valid pattern")
}

pub fn list<'a>(path: &'a str, code: &Code) -> Vec<Suppression<'a>> {
    let mut found = Vec::new();
    let mut add = |kind: &str, rule: &str, what: &str, shown: &str| {
        let what = format!("adds the {what} {}", quoted(shown));
        found.push(Suppression { path, kind: kind.to_owned(), rule: rule.to_owned(), what });
    };
    let patterns: &[&Regex] = match code.language {
        Language::Rust => &[],
        Language::Python => &[&HASH_DIRECTIVE],
        Language::JavaScript | Language::Go => &[&SLASH_DIRECTIVE, &ESLINT_OFF],
    };
    for comment in &code.comments {
        for directive in patterns.iter().flat_map(|pattern| pattern.captures_iter(comment)) {
            let kind = directive["kind"]
                .to_lowercase()
                .replace(' ', "")
                .replace("-next", "")
                .replace("expect-error", "ignore");
            // What follows the others is an explanation.
            let takes_rules =
                !["@ts", "pragma", "prettier", "fmt"].iter().any(|start| kind.starts_with(start));
            let rules = directive.name("rules").filter(|_| takes_rules).map_or("", |rules| rules.as_str());
            for rule in rules.split(',').take(100) {
                add(&kind, rule.trim(), "lint suppression", &directive[0]);
            }
        }
    }
    let is_hook_file = file_name(path) == "conftest.py";
    let mut resume = 0;
    for at in 0..code.tokens.len() {
        match attribute(code, at) {
            _ if at < resume => {}
            Some((range, is_inner)) => {
                resume = range.end;
                let kind = if is_inner { "#!" } else { "#" };
                for at in range {
                    for (rule, shown) in silenced(code, at) {
                        let shown =
                            if code.language == Language::Rust { format!("{kind}[{shown}]") } else { shown };
                        add(kind, &rule, "lint suppression", &shown);
                    }
                }
            }
            None if is_hook_file && COLLECTION_HOOKS.contains(&code.at(at)) => {
                add(code.at(at), "hook", "pytest setting", code.at(at));
                resume = code.next(at, &[";", "{"]).unwrap_or(at);
                for entry in (at..resume).filter(|&entry| code.at(entry) == STRING) {
                    add(code.at(at), code.tokens[entry].text, "pytest setting", code.at(at));
                }
            }
            None => {}
        }
    }
    found
}

const COLLECTION_HOOKS: [&str; 10] = [
    "collect_ignore",
    "collect_ignore_glob",
    "pytest_ignore_collect",
    "pytest_collection_modifyitems",
    "pytest_pycollect_makeitem",
    "pytest_pyfunc_call",
    "pytest_runtest_protocol",
    "pytest_runtest_makereport",
    "pytest_runtestloop",
    "add_marker",
];

/// The rules that this token of an attribute or decorator silences, each with how to show it.
fn silenced(code: &Code, at: usize) -> Vec<(String, String)> {
    let whole = |text: &str| vec![(text.to_owned(), text.to_owned())];
    match (code.language, code.at(at), code.at(at + 1), code.at(at + 2)) {
        (Language::Rust, level @ ("allow" | "expect"), "(", _) => {
            let lints = code
                .split(code.inside(at + 1), &[","])
                .into_iter()
                .filter(|lint| code.at(lint.start) != "reason");
            let lints = lints.map(|lint| code.words(lint).take(3).collect::<String>());
            lints.map(|lint| (lint.clone(), format!("{level}({lint})"))).collect()
        }
        (Language::Rust, "rustfmt", "::", "skip") => whole("rustfmt::skip"),
        (Language::Rust, "coverage", "(", "off") => whole("coverage(off)"),
        (Language::Python, "no_type_check", ..) => whole("@no_type_check"),
        _ => Vec::new(),
    }
}

pub fn added(suppressions: [Vec<Suppression>; 2]) -> Vec<Weakening> {
    let mut rest = Pairing::new(suppressions)
        .by(|one| (one.path, one.kind.clone(), one.rule.clone()))
        .by(|one| (one.kind.clone(), one.rule.clone()));
    // One that silenced every rule may give way to some that name theirs.
    let blankets = rest.removed.iter().filter(|one| one.rule.is_empty());
    let narrowed: std::collections::HashSet<_> = blankets.map(|one| (one.path, &one.kind)).collect();
    rest.added.retain(|one| !narrowed.contains(&(one.path, &one.kind)));
    rest.added.iter().map(|one| Weakening::new(one.path, &one.what)).collect()
}
