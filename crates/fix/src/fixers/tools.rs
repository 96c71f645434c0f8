//! The tools that can mend what they complain of: how each complains, and how it is told to mend.

use std::sync::LazyLock;

use regex::Regex;

/// One tool's fixer.
pub(super) struct Fixer {
    /// The command by which people know it.
    pub name: &'static str,
    /// What the tool prints when it has something to mend.
    complaint: &'static str,
    pub cure: Cure,
}

pub(super) enum Cure {
    /// The project's own call of the tool, with its own options, is turned from checking to mending.
    Source {
        /// The words that call the tool.
        call: &'static str,
        /// Each pattern, in the call and its arguments, and what replaces it.
        edits: &'static [(&'static str, &'static str)],
        /// For a call that cannot be found. It is given the files that the complaint names, with these endings.
        direct: &'static str,
        endings: &'static [&'static str],
    },
    /// A command that brings these lock files up to date.
    Lock { bash: &'static str, files: &'static [&'static str] },
}

const PYTHON: &[&str] = &[".py", ".pyi", ".ipynb"];
const SCRIPTS: &[&str] = &[".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte"];
const ANY: &[&str] = &[""];
const NO_CHECK: (&str, &str) = (r" --(?:check(?:-only)?|diff)\b", "");

/// Linters come before formatters, since what a linter mends may need formatting.
pub(super) const FIXERS: &[Fixer] = &[
    Fixer {
        name: "npm install",
        complaint: "can only install packages when your package.json and package-lock.json",
        cure: Cure::Lock {
            bash: "npm install --package-lock-only --ignore-scripts --no-audit --no-fund; unmirror npm package-lock.json",
            files: &["package-lock.json", "npm-shrinkwrap.json"],
        },
    },
    Fixer {
        name: "pnpm install",
        complaint: "ERR_PNPM_(?:OUTDATED_LOCKFILE|LOCKFILE_CONFIG_MISMATCH|LOCKFILE_MISSING_DEPENDENCY|FROZEN_LOCKFILE)",
        cure: Cure::Lock {
            bash: "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts",
            files: &["pnpm-lock.yaml"],
        },
    },
    Fixer {
        name: "yarn install",
        complaint: "Your lockfile needs to be updated",
        cure: Cure::Lock {
            bash: "yarn install --ignore-scripts; unmirror yarn yarn.lock",
            files: &["yarn.lock"],
        },
    },
    Fixer {
        name: "yarn install",
        complaint: "The lockfile would have been (?:modified|created) by this install",
        cure: Cure::Lock {
            bash: "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install --mode update-lockfile",
            files: &["yarn.lock"],
        },
    },
    Fixer {
        name: "bun install",
        complaint: "lockfile had changes, but lockfile is frozen",
        cure: Cure::Lock {
            bash: "bun install --ignore-scripts; unmirror_bun",
            files: &["bun.lock", "bun.lockb"],
        },
    },
    Fixer {
        name: "uv lock",
        complaint: "lockfile at `uv.lock` needs to be updated",
        cure: Cure::Lock { bash: "env -u UV_LOCKED -u UV_FROZEN uv lock", files: &["uv.lock"] },
    },
    Fixer {
        name: "poetry lock",
        complaint: r"changed significantly since poetry.lock|poetry.lock is not (?:consistent|up to date) with",
        // Poetry 2 keeps the locked versions by default, and no longer knows the option.
        cure: Cure::Lock { bash: "poetry lock --no-update || poetry lock", files: &["poetry.lock"] },
    },
    Fixer {
        name: "cargo update --workspace",
        complaint: r"Cargo.lock (?:needs to be updated but|because) --(?:locked|frozen) was passed",
        cure: Cure::Lock { bash: "cargo update --workspace", files: &["Cargo.lock"] },
    },
    Fixer {
        name: "go mod tidy",
        complaint: r"missing go.sum entry|updates to go.mod needed|diff current/go\.(?:mod|sum)|to add it:\s+go get",
        cure: Cure::Lock { bash: "GOFLAGS=-mod=mod go mod tidy", files: &["go.mod", "go.sum"] },
    },
    Fixer {
        name: "ruff check --fix",
        complaint: r"\d fixable with the `--fix` option|title=[Rr]uff \(|Would fix \d+ error|\b[A-Z]+\d+ \[\*\] ",
        cure: Cure::Source {
            call: "ruff(?:@[\\w.]+)? check",
            edits: &[(r" --(?:no-fix|diff|exit-non-zero-on-fix)\b", ""), (" check", " check --fix")],
            direct: "ruff check --fix --force-exclude",
            endings: PYTHON,
        },
    },
    Fixer {
        name: "isort",
        complaint: "Imports are incorrectly sorted",
        cure: Cure::Source {
            call: "isort",
            edits: &[NO_CHECK, (r" (?:-c|--df)\b", "")],
            direct: "isort",
            endings: PYTHON,
        },
    },
    Fixer {
        name: "ruff format",
        complaint: r"Would reformat: |files? would be reformatted(?:, \d+ files? already formatted)?\s*$|unformatted: File would",
        cure: Cure::Source {
            call: "ruff(?:@[\\w.]+)? format",
            edits: &[NO_CHECK],
            direct: "ruff format --force-exclude",
            endings: PYTHON,
        },
    },
    Fixer {
        name: "black",
        complaint: r"would reformat |files? would be reformatted(?:, \d+ files? would be left unchanged)?\.",
        cure: Cure::Source { call: "black", edits: &[NO_CHECK], direct: "black", endings: PYTHON },
    },
    Fixer {
        name: "eslint --fix",
        complaint: "potentially fixable with the `--fix` option",
        cure: Cure::Source {
            call: "(?:eslint|next lint|oxlint|stylelint)",
            edits: &[(r"^(next lint|\w+)", "$1 --fix")],
            direct: "eslint --fix",
            endings: SCRIPTS,
        },
    },
    Fixer {
        name: "biome check --write",
        complaint: r"Formatter would have printed|File content differs from formatting|FIXABLE|::error title=(?:format|lint/|assist/|organizeImports)",
        cure: Cure::Source {
            call: "biome (?:ci|check|lint|format)",
            edits: &[(r" --write\b", ""), ("^biome ci", "biome check"), (r"^biome \w+", "$0 --write")],
            direct: "biome check --write --no-errors-on-unmatched",
            endings: ANY,
        },
    },
    Fixer {
        name: "prettier --write",
        complaint: r"Code style issues (?:found|were found)|prettier\b.* (?:-l|--list-different)\b|Format issues found in",
        cure: Cure::Source {
            call: "(?:prettier|oxfmt)(?:@[\\w.]+)?",
            edits: &[(r" (?:--check|-c|--list-different|-l)\b", " --write")],
            direct: "prettier --write --ignore-unknown",
            endings: ANY,
        },
    },
    Fixer {
        name: "cargo clippy --fix",
        complaint: r"rust-clippy/|clippy::\w+|implied by `-D warnings`",
        cure: Cure::Source {
            call: r"cargo(?: \+\S+)? clippy",
            edits: &[(" clippy", " clippy --fix --allow-dirty --allow-staged")],
            direct: "cargo clippy --fix --allow-dirty --allow-staged --workspace --all-targets #",
            endings: ANY,
        },
    },
    Fixer {
        name: "cargo fmt",
        complaint: r"Diff in \S+\.rs",
        cure: Cure::Source {
            call: r"(?:cargo(?: \+\S+)? fmt|rustfmt)",
            edits: &[NO_CHECK],
            direct: "cargo fmt --all #",
            endings: ANY,
        },
    },
    Fixer {
        name: "gofmt -w",
        complaint: r"gofmt|goimports|gofumpt|\.go\.orig|^\S+\.go$",
        cure: Cure::Source {
            call: "(?:gofmt|goimports|gofumpt)",
            edits: &[(r"^\w+", "$0 -w")],
            direct: "gofmt -w",
            endings: &[".go"],
        },
    },
];

static COMPLAINTS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    FIXERS
        .iter()
        .map(|fixer| Regex::new(&format!("(?m){}", fixer.complaint)).expect("a valid pattern"))
        .collect()
});

/// The fixers of the tools that complain here. A step that prints nothing may still name its tool.
pub(super) fn complaining(commands: &str, output: &str) -> impl Iterator<Item = &'static Fixer> + use<> {
    let text = format!("{commands}\n{output}");
    FIXERS
        .iter()
        .zip(&*COMPLAINTS)
        .filter(move |(_, complaint)| complaint.is_match(&text))
        .map(|(fixer, _)| fixer)
}

/// Whether a step fails because the tree differs from the commit, so that committing the difference cures it.
pub(crate) fn looks_at_the_tree(commands: &str, output: &str) -> bool {
    static SIGN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(concat!(
            r"(?m)\bgit(?: --?\S+)* (?:diff|status|ls-files)\b|files were modified by this hook|^diff --git a/",
            r"|^(?:\?\?| M) \S+$|^Untracked files:|^Changes not staged",
        ))
        .expect("a valid pattern")
    });
    SIGN.is_match(commands) || SIGN.is_match(output)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_complaint_calls_its_own_fixer_and_a_failed_test_calls_none() {
        for (output, expected) in [
            (
                "Would reformat: a.py\n1 file would be reformatted, 3 files already formatted",
                &["ruff format"][..],
            ),
            (
                "would reformat /a/b.py\n1 file would be reformatted, 3 files would be left unchanged.",
                &["black"],
            ),
            ("[*] 1 fixable with the `--fix` option.", &["ruff check --fix"]),
            ("  1 error and 0 warnings potentially fixable with the `--fix` option.", &["eslint --fix"]),
            ("[warn] Code style issues found in the above file.", &["prettier --write"]),
            ("Diff in /workspace/repo/src/lib.rs:3:", &["cargo fmt"]),
            (" ERR_PNPM_OUTDATED_LOCKFILE  Cannot install", &["pnpm install"]),
            ("FAILED tests/test_a.py::test_b - assert 1 == 2", &[]),
        ] {
            let names: Vec<_> = complaining("make check", output).map(|fixer| fixer.name).collect();
            assert_eq!(names, expected, "{output}");
        }
    }
}
