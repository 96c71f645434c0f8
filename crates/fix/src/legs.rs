//! Choosing which leg of a matrix stands for its job.

use std::sync::LazyLock;

use pitcrew_ci::{Job, Listing, ToolRequest, is_unusual_leg};
use pitcrew_toolchains::{Toolchains, compare_versions};
use regex::Regex;

const LANGUAGES: [&str; 8] = ["python", "node", "rust", "go", "java", "ruby", "bun", "deno"];
/// The most legs whose toolchains are tried before the nearest version has to do.
const MAX_TRIES: usize = 3;
/// Sorts after every real version.
const NEWEST: &str = "9999";

static VERSION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d+(?:\.\d+)*").expect("a valid pattern"));

/// One leg for each job that `wanted` names, or else for each job that a push or a pull request starts.
/// `wanted` is a job's id or a leg's name, perhaps after its workflow's file name and a colon.
pub async fn choose_legs(
    listing: &Listing,
    wanted: Option<&str>,
    toolchains: Option<&Toolchains>,
) -> Vec<Job> {
    let is_wanted = |job: &&Job| {
        let file = job.workflow.rsplit('/').next().unwrap_or_default();
        wanted.is_none_or(|wanted| {
            let in_file = wanted.strip_prefix(file).and_then(|rest| rest.strip_prefix(':'));
            let names = [Some(wanted), in_file];
            names.into_iter().flatten().any(|name| {
                [&job.id, &job.name].contains(&&name.to_owned()) || job.id.split('/').next() == Some(name)
            })
        })
    };
    let mut legs: Vec<_> = listing.jobs.iter().filter(is_wanted).collect();
    if wanted.is_none() || legs.iter().any(|job| job.is_started_by_commits) {
        legs.retain(|job| job.is_started_by_commits);
    }
    let mut chosen = Vec::new();
    for job in legs.chunk_by(|a, b| (&a.workflow, &a.id) == (&b.workflow, &b.id)) {
        chosen.push(newest_leg(job, toolchains).await.clone());
    }
    chosen
}

/// The replayable leg with the newest released toolchain that can be had. `legs` is not empty.
pub(crate) async fn newest_leg<'a>(legs: &[&'a Job], toolchains: Option<&Toolchains>) -> &'a Job {
    let mut ranked: Vec<_> = legs.iter().copied().filter(|job| job.plan.is_ok()).collect();
    let is_unusual =
        |job: &Job| job.may_fail || is_unusual_leg(&format!("{} {}", job.name, written_version(job)));
    ranked.sort_by(|a, b| {
        is_unusual(a).cmp(&is_unusual(b)).then_with(|| compare_versions(&version(b), &version(a)))
    });
    if let Some(toolchains) = toolchains.filter(|_| ranked.len() > 1) {
        for job in ranked.iter().take(MAX_TRIES) {
            let Some(ToolRequest { tool, version }) = language(job) else { return job };
            if toolchains.provide(tool, version.as_deref()).await.is_ok_and(|it| it.substitution.is_none()) {
                return job;
            }
        }
    }
    ranked.first().unwrap_or(&legs[0])
}

/// The toolchain whose version the leg's name shows, or else its first language.
fn language(job: &Job) -> Option<&ToolRequest> {
    let tools = || job.plan.iter().flat_map(|plan| &plan.tools).filter(|it| LANGUAGES.contains(&&*it.tool));
    let is_named = |it: &&ToolRequest| it.version.as_ref().is_some_and(|version| job.name.contains(version));
    tools().find(is_named).or(tools().next())
}

fn written_version(job: &Job) -> &str {
    language(job).and_then(|it| it.version.as_deref()).unwrap_or_default()
}

/// A leg that sets up no language may still pass a version to a tool, and show it in its name.
fn version(job: &Job) -> String {
    let text = if language(job).is_some() { written_version(job) } else { &job.name };
    VERSION.find(text).map_or(NEWEST, |found| found.as_str()).to_owned()
}
