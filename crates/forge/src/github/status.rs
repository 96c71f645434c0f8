//! Reading the webhook of a commit status, by which another CI reports.

use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::shapes;
use crate::{
    Event, Pipeline, PipelineState,
    event_source::{EndedPipeline, EventSource, attempt_at, payload},
};

#[derive(Deserialize)]
struct Status {
    sha: Option<String>,
    state: Option<String>,
    context: Option<String>,
    /// Up to ten branches that hold the commit, each with its own head.
    branches: Option<Vec<Value>>,
    #[serde(default)]
    updated_at: Value,
}

pub(super) fn read(origin: EventSource, json: &[u8]) -> Result<Event, String> {
    let Status { sha, state, context, branches, updated_at } = payload("GitHub", json)?;
    let state = match state.as_deref() {
        Some("failure" | "error") => PipelineState::Failed,
        Some("success") => PipelineState::Passed,
        _ => return Ok(origin.ignored("not_completed")),
    };
    let mut heads =
        branches.iter().flatten().filter(|branch| branch["commit"]["sha"].as_str() == sha.as_deref());
    let branch = heads.find_map(|branch| Some(branch["name"].as_str()?.to_owned()));
    let name = shapes::name(context.as_deref());
    // Each report is a new status, so only its name says what it is of. No check suite has a negative id.
    let id = -Sha256::digest(&name)[..6].iter().fold(1, |id, byte| id << 8 | i64::from(*byte));
    let pipeline = Pipeline {
        id,
        run: None,
        attempt: shapes::time(&updated_at).and_then(attempt_at).unwrap_or(1),
        name,
        state,
        from_fork: false,
        on_trial_merge: false,
        workflow: None,
        trigger: None,
        is_status: true,
    };
    origin.ended(EndedPipeline {
        pipeline,
        branch: (branch, "branches".into()),
        sha: (sha, "sha".into()),
        fork_source: None,
    })
}
