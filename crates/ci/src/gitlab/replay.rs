//! Runs a job's lines one at a time, each in a shell that starts as the one before it ended.

use std::sync::Arc;

use super::{lines::Line, plan::Plan, variables::is_shell_name};
use crate::{Action, Files, Places, Script, Step, StepOutcome, omission, shell};

const STATE_FUNCTIONS: &str = include_str!("state.sh");

#[derive(Clone, Debug)]
pub(crate) struct Replay {
    plan: Arc<Plan>,
    places: Places,
    /// How many steps have finished: the toolchains first, and then the lines.
    finished: usize,
    /// Bash that adds the provided toolchains' folders and variables.
    provided: String,
    /// The folder in which the last line ended, from the repository's root.
    folder: String,
    /// Whether a line has ended the job with `exit 0`.
    has_exited: bool,
    /// Bash that sets the variables which needed jobs have handed over.
    handed_over: String,
}

impl Plan {
    /// `artifacts` is the folder through which needed jobs hand files over.
    pub(crate) fn start(self: &Arc<Self>, places: &Places, artifacts: Option<&str>) -> Replay {
        let read_variables = |folder| format!("__pitcrew_import {}/variables", shell::quote(folder));
        Replay {
            handed_over: artifacts.map(read_variables).unwrap_or_default(),
            plan: self.clone(),
            places: places.clone(),
            finished: 0,
            provided: String::new(),
            folder: String::new(),
            has_exited: false,
        }
    }
}

impl Replay {
    pub(crate) fn next(&mut self, _files: &Files) -> Option<Step> {
        if let Some(request) = self.plan.tools.get(self.finished) {
            let (key, name) = (format!("image.{}", request.tool), format!("Set up {}", request.tool));
            return Some(Step {
                key,
                name,
                may_fail: false,
                needed_job: None,
                action: Action::Provide(request.clone()),
            });
        }
        let index = self.finished - self.plan.tools.len();
        let line = self.plan.lines.get(index)?;
        let action = match &line.reason_to_leave_out {
            _ if self.has_exited => Action::LeaveOut("an earlier line ended the job".to_owned()),
            Some(reason) => Action::LeaveOut(reason.clone()),
            None => Action::Run(self.script(index, line)),
        };
        Some(Step {
            key: line.key.clone(),
            name: line.name.clone(),
            may_fail: false,
            needed_job: None,
            action,
        })
    }

    pub(crate) fn finish(&mut self, outcome: StepOutcome) {
        self.finished += 1;
        match outcome {
            StepOutcome::Provided { path, variables, .. } => {
                if !path.is_empty() {
                    self.provided += &format!("export PATH={}:\"$PATH\"\n", shell::quote(&path.join(":")));
                }
                for (name, value) in variables.iter().filter(|(name, _)| is_shell_name(name)) {
                    self.provided += &format!("export {name}={}\n", shell::quote(value));
                }
            }
            StepOutcome::Ran { passed, results } => {
                let Some((ending, folder)) = results.first().and_then(|result| result.split_once(' ')) else {
                    return;
                };
                self.has_exited = passed && ending == "exit";
                let inside = folder.trim_end().strip_prefix(self.places.workspace.trim_end_matches('/'));
                let inside = inside.and_then(|inside| shell::resolve("", inside.strip_prefix('/')?));
                self.folder = inside.unwrap_or_default();
            }
            StepOutcome::NotRun => {}
        }
    }

    fn script(&self, index: usize, line: &Line) -> Script {
        let preamble = format!(
            "{STATE_FUNCTIONS}{shims}\
             __pitcrew_folder={runner} __pitcrew_line={index}\n\
             mkdir -p \"$__pitcrew_folder/empty\" && cd {workspace} || exit\n\
             export CI_PROJECT_DIR=\"$PWD\" CI_BUILDS_DIR=\"${{PWD%/*}}\"\n\
             {provided}\
             __pitcrew_path=$PATH\n\
             {exports}\n\
             {handed_over}\n\
             __pitcrew_begin\n\
             [[ -z $__pitcrew_state ]] || source \"$__pitcrew_state\"\n\
             __pitcrew_extend_path",
            shims = omission::SHIMS,
            runner = shell::quote(&self.places.runner),
            workspace = shell::quote(&self.places.workspace),
            provided = self.provided,
            handed_over = self.handed_over,
            exports = self.plan.environment.export_command(),
        );
        // Before the last line, only `set -e` fails the job: `test -f x && y` does not, although it returns 1.
        let is_last = index + 1 == self.plan.lines.len();
        let ending = if is_last { "" } else { "\n{ :; } 2>/dev/null" };
        let commands = shell::quote(&format!("__pitcrew_arm\n{}\n{ending}", line.text));
        let body = format!("eval {commands} </dev/null\n{{ __pitcrew_end $?; }} 2>/dev/null");
        Script {
            text: line.text.clone(),
            folder: self.folder.clone(),
            result_files: vec![format!("gitlab-ending-{index}")],
            preamble,
            body,
        }
    }
}
