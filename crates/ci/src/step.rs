//! A step as a replay hands it to its caller, and the caller's report on it.

use serde::{Deserialize, Serialize};

/// Where things are inside the sandbox.
#[derive(Clone, Debug)]
pub struct Places {
    /// The repository's tree.
    pub workspace: String,
    /// A writable folder outside the tree, which may not exist yet. It lasts from step to step.
    pub runner: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolRequest {
    /// The tool's everyday name, such as `python`, `node`, `rust`, `go`, `java`, `uv` or `pnpm`.
    pub tool: String,
    /// The version as the definition or the project's version file wrote it.
    pub version: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Step {
    /// Tells this step from the job's others, and is the same in every replay of one plan.
    pub key: String,
    /// The name that the forge shows. The steps inside a composite action share their caller's.
    pub name: String,
    /// Whether the job passes although this step fails.
    pub may_fail: bool,
    /// The id of the job that it belongs to, if that job only runs first for its outputs or its files.
    pub needed_job: Option<String>,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub enum Action {
    Run(Script),
    /// Provide a toolchain, and report it with [`StepOutcome::Provided`].
    Provide(ToolRequest),
    /// It cannot be run here, for this reason.
    LeaveOut(String),
}

/// A step's commands, with the shell, the folder and the variables that they get.
#[derive(Clone, Debug)]
pub struct Script {
    /// The commands, with their expressions filled in.
    pub text: String,
    /// The folder that they start in, from the repository's root.
    pub folder: String,
    /// The names of the files in [`Places::runner`] in which they may leave something for later steps.
    pub result_files: Vec<String>,
    /// Bash that sets the variables and enters the folder. It leaves no `set -e` on.
    pub(crate) preamble: String,
    /// Bash that runs the commands with their shell.
    pub(crate) body: String,
}

impl Script {
    /// A bash program that runs the step as the forge's runner would, and exits as it does.
    /// It can be run again later, and then starts as it did the first time.
    pub fn program(&self) -> String {
        self.program_for(&self.body)
    }

    /// A bash program that runs `bash` in place of the step, in the same folder and with the same variables.
    pub fn program_for(&self, bash: &str) -> String {
        format!("{}\n{bash}\n", self.preamble)
    }
}

#[derive(Clone, Debug)]
pub enum StepOutcome {
    /// `results` holds the content of each of [`Script::result_files`].
    Ran {
        passed: bool,
        results: Vec<String>,
    },
    /// `path` holds the folders that go before the rest of `PATH`.
    Provided {
        version: String,
        path: Vec<String>,
        variables: Vec<(String, String)>,
    },
    NotRun,
}
