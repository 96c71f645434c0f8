//! Starts a job with what the jobs that it needs have left: their outputs, their artifacts, and its matrix.

use std::sync::Arc;

use super::{
    frame::Variables,
    state::{self, Plan, Replay},
};
use crate::{
    Files, Places,
    github::{
        expression::{Scope, Value},
        machine, matrix,
    },
};

/// The outputs of a job that has been replayed.
#[derive(Clone, Debug)]
pub(crate) struct Outputs {
    values: Value,
    /// Whether every step that might have given one has run.
    are_known: bool,
}

/// What a job starts with.
pub(crate) struct Handover<'a> {
    /// The outputs of the jobs before it, by their ids.
    pub outputs: &'a [(String, Outputs)],
    /// The folder that holds the artifacts, each in a folder of its name.
    pub artifacts: Option<&'a str>,
    /// Whether a later job needs this one.
    pub is_needed: bool,
    /// The name of the wanted leg of a computed matrix.
    pub leg_name: Option<&'a str>,
    /// It is false for a caller that only looks at the steps, and gets them with an empty matrix.
    pub has_run_a_step: bool,
}

impl Plan {
    pub(crate) fn has_computed_matrix(&self) -> bool {
        matrix::computed(&self.job).is_some()
    }

    /// The error is a clause that says why the job has no leg to run.
    pub(crate) fn start_after(
        self: &Arc<Self>,
        places: &Places,
        handover: &Handover,
    ) -> Result<Replay, String> {
        let Some(artifacts) = handover.artifacts else { return Ok(self.start(places)) };
        let mut plan = Self::clone(self);
        let mut needs = plan.contexts.get("needs").cloned().unwrap_or_default();
        for (id, Outputs { values, are_known }) in handover.outputs {
            let name = id.rsplit('/').next().unwrap_or(id).to_lowercase();
            let Some(job) = needs.get(&name) else { continue };
            needs = needs.with([(name.as_str(), job.with([("outputs", values.clone())]))]);
            plan.unknown.retain(|path| !are_known || *path != format!("needs.{name}.outputs"));
        }
        let upload = handover.is_needed.then_some("upload_folder");
        let folders =
            Value::map(upload.into_iter().chain(["download_folder"]).map(|key| (key, artifacts.into())));
        plan.contexts = plan.contexts.with([("needs", needs), ("runner", folders)]);
        if plan.has_computed_matrix() && handover.has_run_a_step {
            plan.choose_leg(handover.leg_name)?;
        }
        Ok(Arc::new(plan).start(places))
    }

    fn choose_leg(&mut self, wanted: Option<&str>) -> Result<(), String> {
        let no_files = Files::default();
        let scope = Scope { files: &no_files, contexts: self.contexts.clone(), unknown: Vec::new() };
        let legs = matrix::legs(&self.job, &scope)
            .map_err(|problem| format!("the jobs that it needs gave it no matrix ({})", problem.cause))?;
        let id = self.contexts.get("github").map(|github| github.string_of("job")).unwrap_or_default();
        let mut legs: Vec<_> =
            legs.iter().map(|leg| (leg, scope.with([("matrix", leg.values.clone())]))).collect();
        if let Some(wanted) = wanted {
            // The name of a called workflow's job follows its caller's.
            legs.retain(|(leg, scope)| {
                let name = leg.name(&id, &self.job, scope);
                wanted == name || wanted.ends_with(&format!(" / {name}"))
            });
        }
        let machines = legs.into_iter().map(|(leg, scope)| (leg, machine::read(&self.job, &scope), scope));
        let (_, machine, scope) = machines
            .max_by_key(|(leg, machine, _)| (machine.is_ok(), leg.rank()))
            .ok_or("the matrix that was computed here has no such leg")?;
        self.image_tools = machine.map_err(|problem| problem.cause)?.tools;
        self.contexts = scope.contexts;
        self.unknown.retain(|path| path != "matrix");
        Ok(())
    }
}

impl Replay {
    /// The job's outputs, once its steps are done.
    pub(crate) fn outputs(&self) -> Outputs {
        let no_files = Files::default();
        let texts = state::variables(&self.plan.job, "outputs", &self.scope(&no_files, &Variables::new()));
        let values = Value::map(texts.into_iter().map(|(name, text)| (name, Value::Text(text))));
        Outputs { values, are_known: self.frame.unknown.is_empty() }
    }
}
