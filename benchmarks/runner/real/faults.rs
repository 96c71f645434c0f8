//! Faults that a tool's own fixer can cure, made to fit any repository of a language.

use std::{fs, sync::LazyLock};

use anyhow::Result;
use regex::Regex;

use super::checkout::{Checkout, JobRun, Replayer, WorkingCopy, git, in_workflow};

/// The most jobs that are tried for one fault, beside the main one.
const MAX_JOBS: usize = 3;
const SCRIPT: &str = r"\.(?:ts|js|mjs)$";

struct Recipe {
    kind: &'static str,
    /// What the files that say how a project is checked must mention.
    tool: &'static str,
    /// A file that must be there.
    needs: Option<&'static str>,
    path: &'static str,
    /// The first match in the file, and what replaces it.
    edit: (&'static str, &'static str),
    /// The jobs that are likely to notice it.
    jobs: &'static str,
}

const STYLE_JOBS: &str = "(?i)lint|format|fmt|style|pre-?commit|quality|static|ruff|prettier|biome|check";
const fn recipe(
    kind: &'static str,
    tool: &'static str,
    path: &'static str,
    edit: (&'static str, &'static str),
) -> Recipe {
    Recipe { kind, tool, needs: None, path, edit, jobs: STYLE_JOBS }
}
const NEW_PACKAGE: (&str, &str) =
    (r#"(?m)^(\s*)"devDependencies": \{\n(\s*)"#, "$0\"@ampproject/remapping\": \"2.2.0\",\n$2");
const NEW_GROUP: (&str, &str) = (r"(?m)^\[dependency-groups\]\n", "${0}planted = [\"six\"]\n");

const RECIPES: [Recipe; 12] = [
    recipe("format", r"ruff.format|\bblack\b", r"\.py$", (r"(?m)^( +self\.\w+) = (\w+)$", "$1  =  $2")),
    recipe("format", "prettier|biome|oxfmt", SCRIPT, (r"(?m)^(\s+const \w+) = (\w)", "$1  =  $2")),
    recipe(
        "format",
        r"cargo (?:\+\S+ )?fmt|rustfmt",
        r"\.rs$",
        (r"(?m)^( {4,8}let \w+) = (\w+\.\w+\(\);)$", "$1  =  $2"),
    ),
    recipe("format", "gofmt|goimports|gofumpt", r"\.go$", (r"(?m)^(\t+\w+) := ", "$1  :=  ")),
    recipe("lint", r"\bruff\b", r"/[a-z]\w*\.py$", (r"(?m)^import [d-z]\w*$", "import colorsys\n$0")),
    recipe("lint", "eslint|biome|oxlint", SCRIPT, (r"(?m)^(\s+)const (\w+ = \w)", "${1}let $2")),
    Recipe {
        jobs: "(?i)clippy|lint|check",
        ..recipe(
            "lint",
            "clippy",
            r"src/lib\.rs$",
            (r"\n\z", "\n\n#[allow(dead_code)]\nfn planted() -> u8 {\n    return 1;\n}\n"),
        )
    },
    Recipe {
        needs: Some("package-lock.json"),
        ..recipe("lock file", "npm ci", r"^package\.json$", NEW_PACKAGE)
    },
    Recipe { needs: Some("pnpm-lock.yaml"), ..recipe("lock file", "pnpm", r"^package\.json$", NEW_PACKAGE) },
    Recipe { needs: Some("yarn.lock"), ..recipe("lock file", "yarn", r"^package\.json$", NEW_PACKAGE) },
    Recipe {
        needs: Some("uv.lock"),
        ..recipe("lock file", "--locked|UV_LOCKED|uv lock", r"^pyproject\.toml$", NEW_GROUP)
    },
    Recipe {
        needs: Some("Cargo.lock"),
        ..recipe(
            "lock file",
            "--locked",
            r"^Cargo\.toml$",
            (r#"(?m)^(version = "\d+\.\d+\.)(\d+)""#, "${1}9$2\""),
        )
    },
];

pub struct Fault {
    pub kind: &'static str,
    pub path: String,
    pub content: String,
    /// The text of the files that say how the project is checked.
    checks: String,
    jobs: &'static str,
}

impl Fault {
    /// One fault of each kind whose tool the project mentions.
    pub async fn all_for(copy: &WorkingCopy) -> Result<Vec<Self>> {
        let listing = git(&copy.dir, &["ls-files"]).await?;
        let read = |path: &str| fs::read_to_string(copy.dir.join(path)).ok();
        let describes = Regex::new(
            r"^(?:\.github/|scripts/|\.gitlab-ci|\.pre-commit|package\.json|tox\.ini|Makefile|noxfile)",
        )?;
        let checks: String =
            listing.lines().filter(|path| describes.is_match(path)).filter_map(read).collect();
        let is_aside = Regex::new(
            r"(?i)(?:^|/)(?:\.|docs?/|examples?/|bench|tests?/|vendor|dist/|scripts/|packages/docs)|[._]test|\.d\.ts$|config",
        )?;
        let mut sources: Vec<_> = listing.lines().filter(|path| !is_aside.is_match(path)).collect();
        sources.sort_by_key(|path| !path.contains("src/") && !path.starts_with("lib/"));

        let mut faults = Vec::<Self>::new();
        for Recipe { kind, tool, needs, path, edit: (place, with), jobs } in RECIPES {
            let has_needed = needs.is_none_or(|needed| listing.lines().any(|path| path == needed));
            if !has_needed
                || !Regex::new(tool)?.is_match(&checks)
                || faults.iter().any(|fault| fault.kind == kind)
            {
                continue;
            }
            let (path, place) = (Regex::new(path)?, Regex::new(place)?);
            faults.extend(sources.iter().filter(|source| path.is_match(source)).find_map(|source| {
                let text = read(source).filter(|text| place.is_match(text))?;
                Some(Self {
                    kind,
                    path: (*source).to_owned(),
                    content: place.replace(&text, with).into_owned(),
                    checks: checks.clone(),
                    jobs,
                })
            }));
        }
        Ok(faults)
    }

    /// The run of the first leg that fails with this fault and speaks of its file, or else why there is none.
    pub async fn find_failure(
        &self,
        replayer: &Replayer<'_>,
        checkout: &Checkout,
        copy: &WorkingCopy,
    ) -> Result<Result<JobRun, String>> {
        let jobs = self.likely_jobs(replayer, checkout, copy).await?;
        fs::write(copy.dir.join(&self.path), &self.content)?;
        let mut found = Err("no job that can be replayed checks for it".to_owned());
        for job in jobs {
            let run = replayer.run(copy, &job).await?;
            let is_about_it = run.output.contains(self.file_name())
                || self.kind == "lock file" && run.output.to_lowercase().contains("lock");
            if run.state == "failed" && (is_about_it || run.output.trim().is_empty()) {
                found = Ok(run);
                break;
            }
            if let Err(reason) = run.expect("passed") {
                found = Err(format!("{job} does not get as far as the fault: {reason}"));
            }
        }
        copy.reset("HEAD").await?;
        Ok(found)
    }

    /// The jobs that are named for such checks, the main job's legs that a definition singles out, and the main job.
    async fn likely_jobs(
        &self,
        replayer: &Replayer<'_>,
        checkout: &Checkout,
        copy: &WorkingCopy,
    ) -> Result<Vec<String>> {
        let (likely, main) = (Regex::new(self.jobs)?, replayer.main_job(checkout, copy).await.ok());
        let (mut named, mut legs) = (Vec::new(), Vec::new());
        for line in replayer.jobs(copy).await?.into_iter().filter(|line| line.state == "replayable") {
            let (Some(id), Some(name)) = (line.job, line.name) else { continue };
            let [job, leg] = [&id, &name].map(|it| in_workflow(&line.workflow, it));
            if [Some(&id), Some(&job)].contains(&main.as_ref()) {
                let is_singled_out = likely.is_match(&name) || is_singled_out(&name, &self.checks);
                legs.extend(is_singled_out.then_some(leg));
            } else if likely.is_match(&id) {
                named.push(job);
            }
        }
        named.dedup();
        named.truncate(MAX_JOBS);
        legs.truncate(MAX_JOBS);
        Ok(named.into_iter().chain(legs).chain(main).collect())
    }

    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

static VERSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b(?:\d+(?:\.\d+)*|stable)\b").expect("a valid pattern"));
/// A condition on the matrix, or a line that gives a version its own checks, as in tox's `3.13: py313, lint`.
static CHOICE_OF_LEG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^.*\bif:.*\bmatrix\..*$|^\s*[\d.]+ *[:=].*\b(?:lint|format|style)\b.*$")
        .expect("a valid pattern")
});

/// Whether the project's checks do something only for the version in this leg's name.
fn is_singled_out(leg: &str, checks: &str) -> bool {
    let mut chosen = CHOICE_OF_LEG.find_iter(checks).flat_map(|line| VERSION.find_iter(line.as_str()));
    !leg.contains("pypy")
        && chosen.any(|version| VERSION.find_iter(leg).any(|own| own.as_str() == version.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leg_with_checks_of_its_own_is_singled_out() {
        for checks in
            ["      if: matrix.python == '3.10'\n", "python =\n    3.1: py31\n    3.10: py310, lint\n"]
        {
            assert!(is_singled_out("test (ubuntu-latest, 3.10)", checks), "{checks}");
            assert!(!is_singled_out("test (ubuntu-latest, 3.1)", checks), "{checks}");
        }
    }
}
