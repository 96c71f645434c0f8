//! Faults that a tool's own fixer can cure, made to fit any repository of a language.

use std::fs;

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
                    jobs,
                })
            }));
        }
        Ok(faults)
    }

    /// The run of the first job that fails with this fault and speaks of its file.
    pub async fn find_failure(
        &self,
        replayer: &Replayer<'_>,
        checkout: &Checkout,
        copy: &WorkingCopy,
    ) -> Result<Option<JobRun>> {
        let likely = Regex::new(self.jobs)?;
        let lines = replayer.jobs(copy).await?.into_iter().filter(|line| line.state == "replayable");
        let mut jobs: Vec<_> = lines
            .filter_map(|line| Some((line.workflow, line.job.filter(|id| likely.is_match(id))?)))
            .collect();
        jobs.dedup();
        let main = replayer.main_job(checkout, copy).await.ok();
        let is_main = |(workflow, id): &(String, String)| {
            [id, &in_workflow(workflow, id)].map(Some).contains(&main.as_ref())
        };
        let jobs = jobs
            .iter()
            .filter(|job| !is_main(job))
            .take(MAX_JOBS)
            .map(|(workflow, id)| in_workflow(workflow, id));

        fs::write(copy.dir.join(&self.path), &self.content)?;
        let mut failure = None;
        for job in jobs.chain(main.clone()) {
            let run = replayer.run(copy, &job).await?;
            let is_about_it = run.output.contains(self.file_name())
                || self.kind == "lock file" && run.output.contains("lock");
            if run.state == "failed" && (is_about_it || run.output.trim().is_empty()) {
                failure = Some(run);
                break;
            }
        }
        copy.reset("HEAD").await?;
        Ok(failure)
    }

    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}
