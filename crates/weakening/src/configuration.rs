//! Finds the settings of linters, compilers, coverage tools and test runners that a patch loosens.

use std::{collections::HashMap, sync::LazyLock};

use regex::Regex;

use super::{
    edit::Edit,
    finding::{Weakening, quoted},
    language::file_name,
    pairing::Pairing,
    settings::{Setting, flatten},
};

/// The patterns that judge a configuration. Each pattern but the first two is matched against `key=value`.
struct Rules {
    /// Files that hold nothing but such settings.
    dedicated: Regex,
    /// Files that list what to leave out, a pattern a line.
    ignore_list: Regex,
    /// The parts of a manifest that hold such settings.
    section: Regex,
    /// Matches a setting that weakens the checks by appearing.
    lenient: Regex,
    /// Looks lenient, and is not.
    harmless: Regex,
    /// Matches a setting that weakens the checks by going.
    strict: Regex,
    /// Says what is checked: weakens by losing an entry, or by appearing in place of the default.
    selection: Regex,
    floor: Regex,
    ceiling: Regex,
}

static RULES: LazyLock<Rules> = LazyLock::new(|| {
    let pattern = |text: &str| Regex::new(&format!("(?xi){text}")).expect("a valid pattern");
    Rules {
        dedicated: pattern(
            r"(^|/)\.?(eslintrc|oxlintrc|mocharc|nycrc|c8rc|coveragerc|pylintrc|flake8|golangci|biome|tslint|ruff|mypy
            |pytest|pyrightconfig|clippy|rustfmt|nextest|tarpaulin|codecov|staticcheck|npmrc|[tj]sconfig(\.[a-z]+)?
            |(eslint|jest|vitest|playwright|ava)\.config|cargo/config)(\.(jsonc?|ya?ml|toml|ini|conf|[cm]?[jt]s))?$",
        ),
        ignore_list: pattern(r"(^|/)\.(eslint|prettier|stylelint)ignore$"),
        section: pattern(
            r"^(tool\.)?(pytest|ruff|mypy|pyright|pylint|flake8|pycodestyle|coverage|black|isort|bandit)\b
            |^(jest|eslintConfig|eslintIgnore|mocha|ava|nyc|c8|xo)\b|^(workspace\.)?lints\.|^(export\.)?test\.
            |^(lib|bin|test|package)\.(test|doctest|harness|autotests|required-features)=",
        ),
        lenient: pattern(
            r"(^|[._-])(ignores?|excludes?|exclusions|omit|disable|skips?|norecursedirs|allowed)([._-][^=]*)?=
            |(ignorePatterns|eslintIgnore|testIgnore|testNamePattern|grep|grepInvert|default-filter|script-shell)=
            |(rules|lints)\.[^=]*=(off|0|allow|warn)$|(^|\.)report[a-z]+=(false|none)$|typeCheckingMode=off
            |(^|\.)(strict[a-z_]*|noImplicit[a-z]+|noUnused[a-z]+|noUnchecked[a-z]+|checkJs|check[_-][a-z_-]+|disallow_[a-z_]+
                |warn_[a-z_]+|recommended|linter\.enabled|tests?|doctest|autotests|harness)=false
            |(^|\.)(skipLibCheck|noCheck|suppress[a-z]+|allowUn[a-z]+|allow[_-][a-z_-]+|passWithNoTests|exit[_-]zero
                |dangerouslyIgnoreUnhandledErrors|disable_all_formatting)=true
            |^test\.required-features=|issues-exit-code=0|follow_imports=skip|filterwarnings[^=]*=ignore|checks=-
            |addopts[^=]*=(.*\s)?(-k|-m|--deselect|--ignore|--co\b|--collect-only|--no-cov)
            |addopts\.--(deselect|ignore)|rustflags=(.*\s)?(-A|--allow|--cap-lints)",
        ),
        harmless: pattern(
            r"(ignore|exclude|disable|skip)[^.=]*=false$|\.priority=|skip[_-](covered|empty|magic|string)
            |=(\./|\*\*/|<rootDir>/|/)?(node_modules|dist|build|target|coverage|\.venv|\.git)[/*]*$",
        ),
        strict: pattern(
            r"(rules|lints)\.[^=]*=(error|2|deny|forbid|warn)$|(^|\.)(strict[a-z_]*|noImplicit[a-z]+|noUnused[a-z]+|checkJs
            |disallow_[a-z_]+|check[_-](coverage|untyped_defs))=true|lints\.workspace=true|filterwarnings=error$",
        ),
        selection: pattern(
            r"(^|\.)(testpaths|python_(files|classes|functions)|testMatch|testRegex|spec|test\.include)=
            |(^|[.-])(?<additive>select|enable|include)=",
        ),
        floor: pattern(r"fail[_-]under=|thresholds?\.[^=]*=|(^|\.)(lines|branches|functions|statements)="),
        ceiling: pattern(r"(max[_-][a-z_-]+|line[_-]length|-threshold)="),
    }
});

pub fn is_read(path: &str) -> bool {
    const MANIFESTS: [&str; 5] = ["package.json", "pyproject.toml", "setup.cfg", "tox.ini", "Cargo.toml"];
    MANIFESTS.contains(&file_name(path)) || RULES.dedicated.is_match(path) || RULES.ignore_list.is_match(path)
}

pub fn loosened(edit: &Edit) -> Vec<Weakening> {
    let (rules, path) = (&*RULES, &*edit.path);
    if !is_read(path) {
        return Vec::new();
    }
    if rules.ignore_list.is_match(path) {
        let lines = edit.sides().map(|text| text.lines().map(str::trim).collect());
        let added = Pairing::new(lines).by(|line| *line).added.into_iter();
        let added = added.filter(|line| !line.is_empty() && !line.starts_with(['#', '!']));
        let added = added.filter(|line| !rules.harmless.is_match(&format!("={line}")));
        return added
            .map(|line| Weakening::new(path, format!("leaves {} unchecked", quoted(line))))
            .collect();
    }
    let is_dedicated = rules.dedicated.is_match(path);
    let settings = edit.sides().map(|text| {
        let settings =
            flatten(text).into_iter().map(|setting| (format!("{}={}", setting.key, setting.value), setting));
        let counts =
            |text: &str| (is_dedicated || rules.section.is_match(text)) && !rules.harmless.is_match(text);
        settings.filter(|(text, _)| counts(text)).collect::<Vec<_>>()
    });
    let old: HashMap<_, _> = settings[0].iter().map(|(_, old)| (leaf(old), old.value.clone())).collect();
    let new: HashMap<_, _> = settings[1].iter().map(|(_, new)| (leaf(new), new.value.clone())).collect();
    // By the last key too, since tools move their settings between sections.
    let changed =
        Pairing::new(settings).by(|(text, _)| text.clone()).by(|(_, one)| (leaf(one), one.value.clone()));

    let mut found = Vec::new();
    for (text, setting) in &changed.added {
        let was = old.get(&leaf(setting));
        let step = was.and_then(|was| Some(setting.value.parse::<f64>().ok()? - was.parse::<f64>().ok()?));
        // A warning is stricter than a rule that was off, or absent.
        let is_new_warning = setting.value == "warn" && !was.is_some_and(|was| is_error(was));
        let narrows = was.is_none()
            && rules.selection.captures(text).is_some_and(|found| found.name("additive").is_none());
        if rules.lenient.is_match(text) && !is_new_warning
            || narrows
            || step.is_some_and(|step| {
                step < 0.0 && rules.floor.is_match(text) || step > 0.0 && rules.ceiling.is_match(text)
            })
        {
            found.push(Weakening::new(path, format!("loosens a check with the setting {}", quoted(text))));
        }
    }
    for (text, setting) in &changed.removed {
        let is_gone = !new.contains_key(&leaf(setting));
        if is_gone && (rules.strict.is_match(text) || rules.floor.is_match(text))
            || !is_gone && rules.selection.is_match(text)
        {
            found.push(Weakening::new(path, format!("drops the setting {}", quoted(text))));
        }
    }
    found
}

fn is_error(level: &str) -> bool {
    matches!(level, "error" | "2" | "deny" | "forbid")
}

fn leaf(setting: &Setting) -> String {
    setting.key.trim_end_matches(".level").rsplit('.').next().unwrap_or_default().replace('-', "_")
}
