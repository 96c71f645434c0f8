//! Which of GitLab's pipelines speak for a commit: its branch's, its merge request's, and their children.

use std::{cmp::Reverse, collections::HashSet};

use super::{
    api::Api,
    shapes::{self, Commit, ROOT_NAME, Run, Status},
};
use crate::{
    CommitSha, Failure, ForgeError, Pipeline, PipelineState, Project, Signal, error::optional,
    event_source::attempt_at, fork, names::definition_path, trigger, wire::segment,
};

const USUAL_DEFINITION: &str = ".gitlab-ci.yml";

impl Api {
    pub(super) async fn pipelines_of(&self, failure: &Failure) -> Result<Vec<Pipeline>, ForgeError> {
        let mut runs = match fork::pull_request(&failure.branch) {
            Some(number) => self.of_request(number, &failure.branch, &failure.sha).await?,
            None => self.on_commit(&failure.branch, &failure.sha).await?,
        };
        let mut own = None;
        if let Some(reported) = &failure.pipeline {
            own = match runs.iter().find(|run| run.id == reported.id) {
                Some(listed) if is_as_reported(listed, reported) => None,
                Some(listed) => Some(self.in_full(listed).await?),
                None => optional(self.get::<Run>(&format!("/pipelines/{}", reported.id)).await)?,
            };
            // On a trial merge, it and its children name another commit.
            if let Some(own) = own.as_ref().filter(|own| own.sha.as_deref() != Some(&failure.sha)) {
                let children = self.children(own.sha.as_deref().unwrap_or_default()).await?.into_iter();
                runs.extend(children.filter(|child| child.reference == own.reference));
            }
            runs.extend(own.clone());
        } else if !runs.iter().filter_map(Run::trigger).any(trigger::is_push_or_pull_request) {
            for request in self.pull_requests_from(&failure.branch).await?.iter().filter(|it| it.is_open()) {
                runs.extend(self.of_request(request.number, &failure.branch, &failure.sha).await?);
            }
        }
        self.trace_children(&mut runs).await?;

        let mut pipelines = Vec::new();
        if let Some(reported) = &failure.pipeline {
            let now = own.map_or_else(|| reported.clone(), |own| since_report(&own, reported));
            let listed = runs.iter().find(|run| run.id == reported.id);
            let trigger = listed.and_then(|run| run.pipeline().trigger).or(now.trigger.clone());
            if now.is_status && now.state == PipelineState::Failed {
                let mut statuses = self.statuses(&failure.sha, now.id).await?;
                statuses.retain(|status| status.state == PipelineState::Failed);
                pipelines
                    .extend(statuses.into_iter().map(|Signal { name, .. }| Pipeline { name, ..now.clone() }));
            } else {
                pipelines.push(Pipeline { trigger, ..now });
            }
        }
        let own = failure.pipeline.as_ref().map(|reported| reported.id);
        for run in current(runs).iter().filter(|run| Some(run.id) != own && !run.is_external()) {
            pipelines.push(dated(&self.in_full(run).await?));
        }
        self.name_definition(pipelines.iter_mut().collect()).await?;
        Ok(pipelines)
    }

    /// Gives the pipelines that are no children the project's definition, unless that is the usual file.
    async fn name_definition(&self, mut pipelines: Vec<&mut Pipeline>) -> Result<(), ForgeError> {
        pipelines.retain(|pipeline| pipeline.name == ROOT_NAME);
        if pipelines.is_empty() {
            return Ok(());
        }
        let path = self.get::<shapes::Project>("").await?.ci_config_path;
        let path = path.as_deref().and_then(definition_path).filter(|path| path != USUAL_DEFINITION);
        pipelines.into_iter().for_each(|pipeline| pipeline.workflow.clone_from(&path));
        Ok(())
    }

    /// Lists the commit statuses that GitLab has gathered in an external pipeline.
    async fn statuses(&self, sha: &CommitSha, pipeline: i64) -> Result<Vec<Signal>, ForgeError> {
        let statuses: Vec<Status> =
            self.list(&format!("/repository/commits/{sha}/statuses?pipeline_id={pipeline}")).await?;
        // An older server ignores that filter.
        let own = statuses.into_iter().filter(|status| status.pipeline_id.is_none_or(|id| id == pipeline));
        let name = |status: &Status| trigger::name(status.name.as_deref().unwrap_or("default"));
        Ok(own
            .map(|status| Signal { name: name(&status), state: status.run.state(), pipeline: None })
            .collect())
    }

    pub(super) async fn signals_of(
        &self,
        branch: &str,
        sha: &CommitSha,
        request: Option<u64>,
    ) -> Result<Vec<Signal>, ForgeError> {
        let mut runs = match request {
            Some(number) => self.of_request(number, branch, sha).await?,
            None => self.on_commit(branch, sha).await?,
        };
        self.trace_children(&mut runs).await?;
        let mut signals = Vec::new();
        for run in current(runs) {
            if run.is_external() {
                signals.extend(self.statuses(sha, run.id).await?);
            } else {
                let pipeline = dated(&self.in_full(&run).await?);
                signals.push(Signal {
                    name: pipeline.name.clone(),
                    state: pipeline.state,
                    pipeline: Some(pipeline),
                });
            }
        }
        self.name_definition(signals.iter_mut().filter_map(|signal| signal.pipeline.as_mut()).collect())
            .await?;
        Ok(signals)
    }

    /// A person's merge commit has the same shape and message. Only the refs of its pipelines tell them apart.
    pub(super) async fn source_of(&self, sha: &CommitSha) -> Result<CommitSha, ForgeError> {
        let Some(source) = self.second_parent(sha).await? else { return Ok(sha.clone()) };
        let runs: Vec<Run> = self.list(&format!("/pipelines?sha={sha}")).await?;
        let is_head = runs.iter().any(|run| run.merge_request().is_some_and(|(_, kind)| kind == "head"));
        Ok(if !is_head && runs.iter().any(Run::is_on_trial_merge) { source } else { sha.clone() })
    }

    async fn second_parent(&self, sha: &str) -> Result<Option<CommitSha>, ForgeError> {
        let commit: Option<Commit> = optional(self.get(&format!("/repository/commits/{sha}")).await)?;
        let parents = commit.and_then(|commit| <[String; 2]>::try_from(commit.parent_ids?).ok());
        Ok(parents.and_then(|[_, source]| source.try_into().ok()))
    }

    async fn on_commit(&self, branch: &str, sha: &CommitSha) -> Result<Vec<Run>, ForgeError> {
        self.with_children(self.list(&format!("/pipelines?sha={sha}")).await?, branch, sha).await
    }

    /// Returns those of `runs` that are for the commit on this branch, and their children.
    async fn with_children(
        &self,
        mut runs: Vec<Run>,
        branch: &str,
        sha: &str,
    ) -> Result<Vec<Run>, ForgeError> {
        let counts = |run: &Run| {
            run.sha.as_deref() == Some(sha)
                && (run.reference.as_deref() == Some(branch) || run.merge_request().is_some())
        };
        runs.retain(counts);
        if !runs.iter().all(Run::is_external) {
            runs.extend(self.children(sha).await?.into_iter().filter(counts));
        }
        Ok(runs)
    }

    /// A merge request lists its branch's pipelines too. One on a trial merge counts if `sha` went into it.
    async fn of_request(&self, number: u64, branch: &str, sha: &CommitSha) -> Result<Vec<Run>, ForgeError> {
        let listed: Vec<Run> = self.list(&format!("/merge_requests/{number}/pipelines")).await?;
        let (on_trial_merges, others) = listed.into_iter().partition(Run::is_on_trial_merge);
        let mut runs = self.with_children(others, branch, sha).await?;
        for run in current(on_trial_merges) {
            let Some(merge) = run.sha.clone().and_then(|sha| CommitSha::try_from(sha).ok()) else { continue };
            if self.second_parent(&merge).await?.as_ref() == Some(sha) {
                runs.push(run);
                runs.extend(self.children(&merge).await?);
            }
        }
        Ok(runs)
    }

    async fn children(&self, sha: &str) -> Result<Vec<Run>, ForgeError> {
        self.list(&format!("/pipelines?sha={}&source=parent_pipeline", segment(sha))).await
    }

    /// A failure's attempt must equal its webhook's, which takes the `finished_at` that a list leaves out.
    pub(super) async fn in_full(&self, listed: &Run) -> Result<Run, ForgeError> {
        if listed.state() != PipelineState::Failed || listed.finished_at.is_some() {
            return Ok(listed.clone());
        }
        let found = optional(self.get(&format!("/pipelines/{}", listed.id)).await)?;
        let mut run = found.unwrap_or_else(|| listed.clone());
        run.root_source.clone_from(&listed.root_source);
        Ok(run)
    }
}

/// The newest for each ref and source, and every child that one of those can have started.
fn current(mut runs: Vec<Run>) -> Vec<Run> {
    runs.sort_by_key(|run| Reverse(run.id));
    runs.dedup_by_key(|run| run.id);
    let (children, mut kept): (Vec<_>, Vec<_>) = runs.into_iter().partition(Run::is_child);
    let mut seen = HashSet::new();
    kept.retain(|run| seen.insert((run.reference.clone(), run.source.clone())));
    let is_superseded = |child: &Run| {
        let parents = kept.iter().filter(|run| run.reference == child.reference && !run.is_external());
        let parents = parents.filter(|run| child.root_source.is_none() || run.source == child.root_source);
        parents.map(|parent| parent.id).min().is_some_and(|oldest| child.id < oldest)
    };
    let children: Vec<_> = children.into_iter().filter(|child| !is_superseded(child)).collect();
    kept.into_iter().chain(children).collect()
}

fn last_change(run: &Run) -> Option<i32> {
    run.updated_at.and_then(attempt_at)
}

/// Reads a run as a pipeline. No webhook gives an attempt for one that did not fail, so its last change
/// stands for that.
fn dated(run: &Run) -> Pipeline {
    let pipeline = run.pipeline();
    match last_change(run) {
        Some(attempt) if pipeline.state != PipelineState::Failed => Pipeline { attempt, ..pipeline },
        _ => pipeline,
    }
}

/// Whether nothing has happened to a pipeline since its webhook, or the list lags behind the webhook.
fn is_as_reported(listed: &Run, reported: &Pipeline) -> bool {
    last_change(listed).is_some_and(|changed| {
        changed < reported.attempt || (changed == reported.attempt && listed.state() == reported.state)
    })
}

/// Another state means a retry, even within the same second.
fn since_report(run: &Run, reported: &Pipeline) -> Pipeline {
    let now = dated(run);
    let least = reported.attempt.saturating_add((now.state != reported.state).into());
    Pipeline { attempt: now.attempt.max(least), ..now }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_newer_pipeline_replaces_an_older_one_and_its_children() {
        let run = |(id, source, reference)| {
            from_value(json!({"id": id, "source": source, "ref": reference})).unwrap()
        };
        let request = "refs/merge-requests/1/head";
        let runs = [
            (1, "push", "fix"),
            (2, "merge_request_event", request),
            (3, "parent_pipeline", request),
            (4, "merge_request_event", request),
            (5, "parent_pipeline", request),
            (6, "parent_pipeline", request),
            (7, "parent_pipeline", "fix"),
            (8, "schedule", "fix"),
        ];
        let ids: Vec<_> = current(runs.map(run).into()).iter().map(|run| run.id).collect();
        assert_eq!(ids, [8, 4, 1, 7, 6, 5]);
    }

    #[test]
    fn only_a_retry_raises_the_attempt() {
        let run = |status: &str, finished: Option<u8>, updated: u8| -> Run {
            let at = |second| format!("2026-01-01T00:00:{second:02}.500Z");
            from_value(json!({"id": 1, "status": status, "finished_at": finished.map(at), "updated_at": at(updated)})).unwrap()
        };
        let hook = json!({"id": 1, "status": "failed", "finished_at": "2026-01-01 00:00:10 UTC"});
        let reported = from_value::<Run>(hook).unwrap().pipeline();
        assert!(is_as_reported(&run("failed", None, 10), &reported));
        assert!(is_as_reported(&run("running", None, 9), &reported));
        assert!(!is_as_reported(&run("failed", None, 12), &reported));
        assert!(!is_as_reported(&run("running", None, 10), &reported));

        let gain = |run| since_report(&run, &reported).attempt - reported.attempt;
        assert_eq!(gain(run("failed", Some(10), 12)), 0);
        assert_eq!(gain(run("running", Some(10), 10)), 1);
        assert_eq!(gain(run("success", None, 15)), 5);
        assert_eq!(gain(run("failed", Some(20), 22)), 10);
    }
}
