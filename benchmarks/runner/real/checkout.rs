//! The checkouts to measure, and running `pitcrew` on copies of them.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Output,
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use pitcrew_forge::markdown::shorten;
use serde::Deserialize;
use serde_json::Value;
use tokio::process::Command;

pub const TRUE_FIX: &str = "true-fix";
/// Marks the reason for a miss that no change to Pitcrew could cure on this network.
pub const OUT_OF_REACH: &str = "out of reach";
/// A main job's id holds one of these, the likeliest first.
const MAIN_JOB_WORDS: [&str; 4] = ["test", "build", "ci", "check"];

pub struct Checkout {
    pub name: String,
    dir: PathBuf,
    pub is_red: bool,
}

impl Checkout {
    /// The checkouts in a folder, or in its folders.
    pub async fn find_all(dir: &Path) -> Result<Vec<Self>> {
        let (mut folders, mut found) = (vec![(dir.canonicalize()?, 0)], Vec::new());
        while let Some((dir, depth)) = folders.pop() {
            if dir.join(".git").exists() {
                let is_red = git(&dir, &["rev-parse", "--verify", TRUE_FIX]).await.is_ok();
                found.push(Self {
                    name: dir.file_name().unwrap_or_default().display().to_string(),
                    dir,
                    is_red,
                });
            } else if depth < 2 {
                let inside =
                    fs::read_dir(dir)?.flatten().map(|entry| entry.path()).filter(|path| path.is_dir());
                folders.extend(inside.map(|path| (path, depth + 1)));
            }
        }
        found.sort_by(|a, b| a.dir.cmp(&b.dir));
        Ok(found)
    }
}

/// A copy of a checkout. Its path is the same each time, so that it keeps its download cache.
pub struct WorkingCopy {
    pub dir: PathBuf,
}

impl WorkingCopy {
    pub async fn reset(&self, commit: &str) -> Result<()> {
        git(&self.dir, &["reset", "--quiet", "--hard", commit]).await.map(drop)
    }
}

impl Drop for WorkingCopy {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.dir);
    }
}

/// A line of `pitcrew ci list` or `pitcrew ci run`.
#[derive(Deserialize)]
pub struct JobLine {
    pub workflow: String,
    pub job: Option<String>,
    pub name: Option<String>,
    pub state: String,
    pub reason: Option<String>,
}

/// One replay of one job.
pub struct JobRun {
    pub workflow: String,
    /// The leg's name, after its workflow's file name and a colon.
    pub name: String,
    pub state: String,
    pub reason: String,
    /// What the step that failed printed.
    pub output: String,
    pub seconds: f64,
}

impl JobRun {
    /// Whether it needs a host outside the operator's cap, or a workflow of another repository.
    pub fn is_out_of_reach(&self) -> bool {
        let signs = ["to PITCREW_SANDBOX_HOSTS", "a workflow of another repository"];
        self.state == "cannot_run" && signs.iter().any(|sign| self.reason.contains(sign))
    }

    pub fn expect(&self, state: &str) -> Outcome {
        if self.state == state {
            return Ok(());
        }
        let last_lines: Vec<_> =
            self.output.lines().rev().filter(|line| !line.trim().is_empty()).take(3).collect();
        let said: Vec<_> = last_lines.into_iter().rev().map(str::trim).collect();
        let reach = if self.is_out_of_reach() { format!("{OUT_OF_REACH}: ") } else { String::new() };
        Err(format!(
            "{reach}{}. {} {}",
            self.state,
            shorten(&self.reason, 400),
            shorten(&said.join(" / "), 400)
        ))
    }
}

pub struct Replayer<'a> {
    pub pitcrew: &'a Path,
    pub data_dir: &'a Path,
    pub scratch: &'a Path,
}

impl Replayer<'_> {
    pub async fn copy(&self, checkout: &Checkout) -> Result<WorkingCopy> {
        let dir = self.data_dir.with_extension("checkouts").join(&checkout.name);
        fs::create_dir_all(&dir)?;
        let (copy, mut cp) = (WorkingCopy { dir }, Command::new("cp"));
        ensure!(cp.arg("-aHT").arg(&checkout.dir).arg(&copy.dir).status().await?.success(), "cannot copy it");
        copy.reset("HEAD").await?;
        Ok(copy)
    }

    pub async fn jobs(&self, copy: &WorkingCopy) -> Result<Vec<JobLine>> {
        lines(&self.pitcrew(copy, &["ci", "list"]).await?)
    }

    pub async fn main_job(&self, checkout: &Checkout, copy: &WorkingCopy) -> Result<String> {
        if let Ok(job) = git(&checkout.dir, &["config", "pitcrew.job"]).await {
            return Ok(job.trim().to_owned());
        }
        let rank = |line: &JobLine| {
            let id = line.job.as_deref().unwrap_or_default().to_lowercase();
            (
                line.state != "replayable",
                MAIN_JOB_WORDS.iter().position(|word| id.contains(word)).unwrap_or(usize::MAX),
                id.len(),
            )
        };
        let main = self.jobs(copy).await?.into_iter().min_by_key(rank);
        main.and_then(|line| Some(in_workflow(&line.workflow, &line.job?))).context("it has no job to replay")
    }

    /// Of several jobs that the name picks, the first that did not pass counts.
    pub async fn run(&self, copy: &WorkingCopy, job: &str) -> Result<JobRun> {
        let started = Instant::now();
        let output = self.pitcrew(copy, &["ci", "run", "--job", job]).await?;
        let said = String::from_utf8_lossy(&output.stderr);
        let line =
            lines(&output)?.into_iter().min_by_key(|line| (line.state != "failed", line.state == "passed"));
        let line = line.with_context(|| shorten(said.trim().lines().next_back().unwrap_or_default(), 400))?;
        Ok(JobRun {
            name: in_workflow(&line.workflow, &line.name.unwrap_or_default()),
            workflow: line.workflow,
            state: line.state,
            reason: line.reason.unwrap_or_default(),
            output: said.lines().filter_map(|line| line.strip_prefix("  | ")).collect::<Vec<_>>().join("\n"),
            seconds: started.elapsed().as_secs_f64(),
        })
    }

    /// Whether `pitcrew fix`, with no model, calls a patch proven.
    pub async fn proves_a_fix(&self, copy: &WorkingCopy, job: &str) -> Result<bool> {
        let output = self.pitcrew(copy, &["fix", "--job", job]).await?;
        Ok(serde_json::from_slice::<Value>(&output.stdout).is_ok_and(|finding| finding["proven"] == true))
    }

    async fn pitcrew(&self, copy: &WorkingCopy, arguments: &[&str]) -> Result<Output> {
        Ok(self.command(copy, arguments).output().await?)
    }

    pub fn command(&self, copy: &WorkingCopy, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.pitcrew);
        command.args(arguments).arg("--json").arg(&copy.dir).current_dir(self.scratch).kill_on_drop(true);
        command.env_clear().envs(self.settings());
        command
    }

    /// The settings for sandboxes and downloads, and none for a model or a forge.
    pub fn settings(&self) -> impl Iterator<Item = (String, String)> {
        let is_passed = |name: &str| {
            ["PATH", "HOME", "RUSTUP_HOME", "SSL_CERT_FILE", "PITCREW_COMMAND_TIMEOUT_SECONDS"]
                .contains(&name)
                || ["PITCREW_SANDBOX", "PITCREW_TOOLCHAIN", "PITCREW_CACHE"]
                    .iter()
                    .any(|start| name.starts_with(start))
                || name.ends_with("_MIRROR")
                || name.to_uppercase().ends_with("_PROXY")
        };
        let data_dir = ("PITCREW_DATA_DIR".into(), self.data_dir.display().to_string());
        std::env::vars().filter(move |(name, _)| is_passed(name)).chain([data_dir])
    }
}

pub fn in_workflow(workflow: &str, job: &str) -> String {
    format!("{}:{job}", workflow.rsplit('/').next().unwrap_or_default())
}

fn lines(output: &Output) -> Result<Vec<JobLine>> {
    Ok(serde_json::Deserializer::from_slice(&output.stdout).into_iter().collect::<Result<_, _>>()?)
}

pub async fn git(dir: &Path, arguments: &[&str]) -> Result<String> {
    let identity =
        ["-c", "user.name=Pitcrew", "-c", "user.email=bench@example.com", "-c", "core.hooksPath=/dev/null"];
    let output = Command::new("git").args(identity).args(arguments).current_dir(dir).output().await?;
    ensure!(
        output.status.success(),
        "git {}: {}",
        arguments[0],
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// `Err` holds the reason for a miss.
pub(super) type Outcome = Result<(), String>;
