//! Turning a project's own calls of a tool from checking to mending.
//!
//! A step may reach its tool through a package script, Make, tox or a shell script, each of which chooses the
//! tool's version, options and files. Editing the call where it stands, for one run, keeps all of that.

use regex::{Captures, Regex};

use super::tools::{Cure, Fixer};

const RECIPE_NAMES: [&str; 10] = [
    "package.json",
    "Makefile",
    "GNUmakefile",
    "makefile",
    "justfile",
    "Justfile",
    "tox.ini",
    "setup.cfg",
    "pyproject.toml",
    "Taskfile.yml",
];
const SCRIPT_FOLDERS: [&str; 6] = ["scripts", "script", "ci", "bin", "tools", "hack"];

/// Whether a file may hold the commands that a step reaches.
pub(super) fn is_recipe(path: &str) -> bool {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    RECIPE_NAMES.contains(&name)
        || name.ends_with(".sh")
        || name.ends_with(".mk")
        || !name.contains('.') && SCRIPT_FOLDERS.contains(&folder.rsplit('/').next().unwrap_or_default())
}

/// Rewrites the calls of some fixers' tools.
pub(super) struct Rewriter(Vec<(Regex, Vec<(Regex, &'static str)>)>);

impl Rewriter {
    pub fn new(fixers: &[&Fixer]) -> Self {
        let compile = |pattern: &str| Regex::new(pattern).expect("a valid pattern");
        let rule = |fixer: &&Fixer| {
            let Cure::Source { call, edits, .. } = &fixer.cure else { return None };
            // A call begins a command, or follows a program that only runs another.
            let start = r#"^[ \t@+-]*|[;&|(`}/)=] *|: *"|= *["']|(?:\b(?:npx|bunx|uvx|pnpm|yarn|exec|run|dlx|xargs|then|if|time)| -m)(?: +--?[\w=.,-]*(?: +[\w.,]+)??)* +"#;
            let whole =
                compile(&format!(r#"(?m)({start})({call}(?: (?:\\["\n]|[^;&|)`"\n])*)?)([;&|)`"\r]|$)"#));
            Some((whole, edits.iter().map(|(pattern, with)| (compile(pattern), *with)).collect()))
        };
        Self(fixers.iter().filter_map(rule).collect())
    }

    /// The text with each call rewritten, or `None` if it holds none.
    pub fn rewrite(&self, text: &str) -> Option<String> {
        let mut result = text.to_owned();
        for (call, edits) in &self.0 {
            let replace = |found: &Captures<'_>| {
                let edit = |call: String, (pattern, with): &(Regex, &str)| {
                    pattern.replace_all(&call, *with).into_owned()
                };
                format!("{}{}{}", &found[1], edits.iter().fold(found[2].to_owned(), edit), &found[3])
            };
            result = call.replace_all(&result, replace).into_owned();
        }
        (result != text).then_some(result)
    }
}

/// Takes the rewritten lines out of a recipe again, and keeps what a fixer has done to the rest of it.
/// `None` if the fixer has changed one of those very lines.
pub(super) fn undo(original: &str, rewritten: &str, now: &str) -> Option<String> {
    let mut edited = original.lines().zip(rewritten.lines()).filter(|(old, new)| old != new);
    edited.try_fold(now.to_owned(), |text, (old, new)| {
        text.contains(new.trim()).then(|| text.replacen(new.trim(), old.trim(), 1))
    })
}

#[cfg(test)]
mod tests {
    use super::{super::tools::FIXERS, *};

    fn rewrite(text: &str) -> Option<String> {
        Rewriter::new(&FIXERS.iter().collect::<Vec<_>>()).rewrite(text)
    }

    #[test]
    fn a_call_mends_with_its_own_options_wherever_it_stands() {
        for (checking, mending) in [
            ("${PREFIX}ruff format $FILES --diff", "${PREFIX}ruff format $FILES"),
            (
                "uv run --group dev ruff check --select I .",
                "uv run --group dev ruff check --fix --select I .",
            ),
            ("\t@python -m black -l 100 --check src", "\t@python -m black -l 100 src"),
            ("commands = isort --check-only --diff src", "commands = isort src"),
            (
                r#""lint": "eslint . && prettier -c \"src/**\"","#,
                r#""lint": "eslint --fix . && prettier --write \"src/**\"","#,
            ),
            ("pnpm biome ci .", "pnpm biome check --write ."),
            ("cargo +nightly fmt --all -- --check", "cargo +nightly fmt --all --"),
            ("cargo clippy -- -D warnings", "cargo clippy --fix --allow-dirty --allow-staged -- -D warnings"),
            (r#"test -z "$(gofmt -s -l .)""#, r#"test -z "$(gofmt -w -s -l .)""#),
        ] {
            assert_eq!(rewrite(checking).as_deref(), Some(mending));
        }
    }

    #[test]
    fn a_tools_name_that_is_no_call_stays() {
        for text in [
            "npm install eslint",
            r#"    "eslint": "^9.0.0","#,
            "pip install black",
            "eslint-doc-generator --check",
        ] {
            assert_eq!(rewrite(text), None);
        }
    }

    #[test]
    fn a_recipe_keeps_what_the_fixer_did_to_it() {
        let original = "{\n\"lint\": \"prettier -c .\"\n}";
        let rewritten = rewrite(original).unwrap();
        let formatted = "{\n  \"lint\": \"prettier --write .\"\n}\n";
        assert_eq!(undo(original, &rewritten, formatted).unwrap(), "{\n  \"lint\": \"prettier -c .\"\n}\n");
        assert_eq!(undo(original, &rewritten, "{}"), None);
    }
}
