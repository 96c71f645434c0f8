//! What a test says of a job: its steps, and the log that a real runner would write for them.

use std::sync::Arc;

use super::{Kind, conventions::now, github, gitlab, run_record::Progress};

#[derive(Clone, Debug)]
pub struct JobSpec {
    pub name: String,
    pub conclusion: String,
    /// The job's log, without timestamps or GitLab's sections, which are added when it is served.
    pub log: String,
    /// GitHub lists them between "Set up job" and "Complete job". With none, it lists one that ends as the job does.
    pub steps: Vec<StepSpec>,
    /// The code that ends GitLab's log, if the job failed.
    pub exit_code: i32,
    /// Whether the job may fail. Only GitLab shows this and the reason.
    pub allow_failure: bool,
    pub failure_reason: Option<String>,
    /// Path, line and message. Only GitHub shows them.
    pub annotations: Vec<(String, u32, Option<String>)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StepSpec {
    pub name: String,
    pub conclusion: String,
}

impl StepSpec {
    pub fn new(name: impl Into<String>, conclusion: impl Into<String>) -> Self {
        Self { name: name.into(), conclusion: conclusion.into() }
    }
}

impl JobSpec {
    pub fn failed(name: impl Into<String>, log: impl Into<String>) -> Self {
        Self { conclusion: "failure".to_owned(), log: log.into(), ..Self::passed(name) }
    }

    pub fn passed(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            conclusion: "success".to_owned(),
            log: String::new(),
            steps: Vec::new(),
            exit_code: 1,
            allow_failure: false,
            failure_reason: None,
            annotations: Vec::new(),
        }
    }

    /// A job that ran these steps, each a command, its output and its exit code, with the log that this forge's
    /// runner writes. The first code that is not 0 fails the job, and the steps after it are skipped. Each step
    /// has the name that GitHub gives to one without a `name`.
    pub fn ran(kind: Kind, name: impl Into<String>, steps: &[(&str, &str, i32)]) -> Self {
        let mut job = Self::passed(name);
        for &(command, output, exit_code) in steps {
            let command = command.trim();
            let conclusion = match (job.conclusion.as_str(), exit_code) {
                ("success", 0) => "success",
                ("success", _) => "failure",
                _ => "skipped",
            };
            job.steps.push(StepSpec::new(format!("Run {}", first_line(command)), conclusion));
            if conclusion != "skipped" {
                job.log += &match kind {
                    Kind::GitHub => github_step(command, output, exit_code),
                    Kind::GitLab => gitlab_step(command, output),
                };
            }
            if conclusion == "failure" {
                (job.conclusion, job.exit_code) = (conclusion.to_owned(), exit_code);
            }
        }
        job
    }

    /// The whole log as this forge serves it, with timestamps and the runner's own lines.
    pub fn served_log(&self, kind: Kind) -> String {
        let job = Arc::new(self.clone());
        match kind {
            Kind::GitHub => github::logs::pieces(job).collect(),
            Kind::GitLab => {
                let pieces = gitlab::trace::pieces(job, &Progress::of(&self.conclusion), now());
                pieces.into_iter().flatten().collect()
            }
        }
    }

    /// The log with `stamp` before each line, a piece at a time, so that a huge one is not held twice.
    pub(super) fn stamped_log(self: Arc<Self>, stamp: String) -> impl Iterator<Item = String> {
        const CHUNK: usize = 64 * 1024;
        let mut sent = 0;
        std::iter::from_fn(move || {
            let mut piece = String::new();
            for line in self.log[sent..].split_inclusive('\n') {
                piece.extend([stamp.as_str(), line, if line.ends_with('\n') { "" } else { "\n" }]);
                sent += line.len();
                if piece.len() >= CHUNK {
                    break;
                }
            }
            (!piece.is_empty()).then_some(piece)
        })
    }
}

fn github_step(command: &str, output: &str, exit_code: i32) -> String {
    let script: String = command.lines().map(|line| format!("\x1b[36;1m{line}\x1b[0m\n")).collect();
    let (title, output) = (first_line(command), whole_lines(output));
    let mut log =
        format!("##[group]Run {title}\n{script}shell: /usr/bin/bash -e {{0}}\n##[endgroup]\n{output}");
    if exit_code != 0 {
        log += &format!("##[error]Process completed with exit code {exit_code}.\n");
    }
    log
}

fn gitlab_step(command: &str, output: &str) -> String {
    let more = if command.contains('\n') { " # collapsed multi-line command" } else { "" };
    format!("\x1b[32;1m$ {}{more}\x1b[0;m\n{}", first_line(command), whole_lines(output))
}

fn first_line(command: &str) -> &str {
    command.lines().next().unwrap_or_default()
}

fn whole_lines(output: &str) -> String {
    output.lines().flat_map(|line| [line, "\n"]).collect()
}
