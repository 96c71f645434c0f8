//! A job's steps, one at a time, after those of the jobs whose outputs or files it needs.
//!
//! Each step is worked out when its turn comes, from what earlier ones wrote. A needed job runs in a copy of
//! the tree, so that only what it hands over reaches the job.

use std::collections::VecDeque;

use crate::{
    Action, Files, Places, Plan, Script, Step, StepOutcome,
    github::{self, Handover, Outputs},
    gitlab,
    job::{NeededJob, PlanSteps},
    shell::quote,
};

const KEEP_FILES: &str = include_str!("keep_files.sh");

/// One run of a plan. It goes on past a step that fails, as if that step had passed.
#[derive(Clone, Debug)]
pub struct Replay {
    stages: VecDeque<Stage>,
    /// The folder through which jobs hand files over, if the job needs any other.
    artifacts: Option<String>,
    /// The outputs of each needed job that is done, by its id.
    outputs: Vec<(String, Outputs)>,
    leg_name: Option<String>,
    has_run_a_step: bool,
}

#[derive(Clone, Debug)]
struct Stage {
    /// The id of the needed job that it belongs to, and that job's folder below [`Places::runner`].
    needed: Option<(String, String)>,
    work: Work,
}

#[derive(Clone, Debug)]
enum Work {
    /// One step that no definition has.
    Own {
        key: &'static str,
        name: &'static str,
        action: Action,
    },
    /// A job that has not started.
    Waiting(PlanSteps, Places),
    Github(Box<github::Replay>),
    Gitlab(Box<gitlab::Replay>),
}

impl Plan {
    pub fn start(&self, places: &Places) -> Replay {
        let artifacts = format!("{}/artifacts", places.runner);
        let needed = self.needed.iter().enumerate();
        let mut stages: VecDeque<_> =
            needed.flat_map(|(number, job)| stages_of(job, number, places, &artifacts)).collect();
        stages.push_back(Stage { needed: None, work: Work::Waiting(self.steps.clone(), places.clone()) });
        Replay {
            stages,
            artifacts: (!self.needed.is_empty()).then_some(artifacts),
            outputs: Vec::new(),
            leg_name: self.leg_name.clone(),
            has_run_a_step: false,
        }
    }
}

fn stages_of(job: &NeededJob, number: usize, places: &Places, artifacts: &str) -> Vec<Stage> {
    let folder = format!("needed/{number}");
    let runner = format!("{}/{folder}", places.runner);
    let own = Places { workspace: format!("{runner}/tree"), runner };
    let [tree, copy, artifacts] = [&*places.workspace, &own.workspace, artifacts].map(quote);
    let run = |key, name, body: String| {
        let (text, folder, preamble) = Default::default();
        Work::Own {
            key,
            name,
            action: Action::Run(Script { text, folder, result_files: Vec::new(), preamble, body }),
        }
    };
    let mut works = vec![
        run("copy", "Copy the tree", format!("mkdir -p {artifacts} {copy} && cp -aT {tree} {copy}")),
        Work::Waiting(job.steps.clone(), own),
    ];
    if !job.kept.paths.is_empty() || !job.kept.variable_files.is_empty() {
        let [paths, variable_files] = [&job.kept.paths, &job.kept.variable_files]
            .map(|list| list.iter().map(|path| quote(path)).collect::<Vec<_>>().join(" "));
        let values = format!(
            "tree={tree} copy={copy} artifacts={artifacts} paths=({paths}) variable_files=({variable_files})"
        );
        works.push(run("keep", "Hand its files over", format!("{values}\n{KEEP_FILES}")));
    }
    works.into_iter().map(|work| Stage { needed: Some((job.id.clone(), folder.clone())), work }).collect()
}

impl Replay {
    /// The next step that needs the caller. It changes nothing if `files` lacked one that it read, so that
    /// the caller can load what was missed and ask again.
    pub fn next(&mut self, files: &Files) -> Option<Step> {
        loop {
            let Stage { needed, work } = self.stages.front_mut()?;
            let step = match work {
                Work::Own { key, name, action } => Some(Step {
                    key: (*key).to_owned(),
                    name: (*name).to_owned(),
                    may_fail: false,
                    needed_job: None,
                    action: action.clone(),
                }),
                Work::Waiting(PlanSteps::Gitlab(plan), places) => {
                    *work = Work::Gitlab(Box::new(plan.start(places, self.artifacts.as_deref())));
                    continue;
                }
                Work::Waiting(PlanSteps::Github(plan), places) => {
                    let handover = Handover {
                        outputs: &self.outputs,
                        artifacts: self.artifacts.as_deref(),
                        is_needed: needed.is_some(),
                        leg_name: self.leg_name.as_deref(),
                        has_run_a_step: self.has_run_a_step,
                    };
                    *work = match plan.start_after(places, &handover) {
                        Ok(replay) => Work::Github(Box::new(replay)),
                        Err(cause) => {
                            Work::Own { key: "0", name: "Set up job", action: Action::LeaveOut(cause) }
                        }
                    };
                    continue;
                }
                Work::Github(replay) => replay.next(files),
                Work::Gitlab(replay) => replay.next(files),
            };
            match (step, &needed, work) {
                (Some(step), None, _) => return Some(step),
                (Some(step), Some((id, folder)), _) => return Some(of_needed_job(step, id, folder)),
                (None, ..) if files.has_missed() => return None,
                (None, Some((id, _)), Work::Github(replay)) => {
                    self.outputs.push((id.clone(), replay.outputs()))
                }
                (None, ..) => {}
            }
            self.stages.pop_front();
        }
    }

    /// Reports how the step that [`Self::next`] last gave went.
    pub fn finish(&mut self, outcome: StepOutcome) {
        self.has_run_a_step |= matches!(outcome, StepOutcome::Ran { .. });
        match self.stages.front_mut().map(|stage| &mut stage.work) {
            Some(Work::Own { .. }) => drop(self.stages.pop_front()),
            Some(Work::Github(replay)) => replay.finish(outcome),
            Some(Work::Gitlab(replay)) => replay.finish(outcome),
            Some(Work::Waiting(..)) | None => {}
        }
    }
}

fn of_needed_job(mut step: Step, id: &str, folder: &str) -> Step {
    if let Action::Run(script) = &mut step.action {
        script.result_files.iter_mut().for_each(|name| *name = format!("{folder}/{name}"));
    }
    let (key, name) = (format!("{folder}/{}", step.key), format!("{id} / {}", step.name));
    Step { key, name, needed_job: Some(id.to_owned()), ..step }
}
