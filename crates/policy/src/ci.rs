//! Which of a repository's pipelines and jobs the policy lets Pitcrew act on.

use pitcrew_forge::{Pipeline, trigger};

use super::{Policy, spelling};

impl Policy {
    /// Whether a pipeline with this [trigger](Pipeline::trigger) is repaired, and counts as its commit's CI.
    pub fn repairs_trigger(&self, trigger: Option<&str>) -> bool {
        trigger.is_none_or(|name| {
            trigger::is_push_or_pull_request(name) || self.triggers.iter().any(|added| added == name)
        })
    }

    /// Whether `ignoredWorkflows` matches the pipeline's name, its workflow's path or that file's name.
    pub fn ignores_workflow(&self, pipeline: &Pipeline) -> bool {
        let path = pipeline.workflow.as_deref();
        let file_name = path.and_then(|path| path.rsplit('/').next());
        let mut names = [Some(pipeline.name.as_str()), path, file_name].into_iter().flatten();
        names.any(|name| self.ignored_workflows.matches(name.as_bytes()))
    }

    /// Whether `rerunJobs` lets this job be rerun, whatever its definition shows.
    pub fn may_rerun(&self, job_name: &str) -> bool {
        self.rerun_jobs.matches(job_name.as_bytes())
    }
}

/// The cause and cure of a warning about an item of `triggers`.
pub(super) fn trigger_doubt(name: &str) -> Option<(&'static str, String)> {
    if trigger::known().any(|known| known == name) {
        return None;
    }
    let cure = spelling::nearest(name, trigger::known()).map_or_else(
        || "Use the forge's own name for the event, as in `schedule`, `workflow_dispatch` or `web`.".into(),
        spelling::did_you_mean,
    );
    Some(("is no known event of GitHub or pipeline source of GitLab", cure))
}
