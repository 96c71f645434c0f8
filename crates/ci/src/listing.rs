//! The jobs of a repository, looked up by the names that a forge shows.

use std::collections::BTreeSet;

use regex::Regex;

use crate::{Job, Plan, Problem};

#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub jobs: Vec<Job>,
    /// One for each definition that could not be read at all.
    pub problems: Vec<Problem>,
    pub definition_files: DefinitionFiles,
}

/// Every file that defines a job, or would if it were added.
#[derive(Clone, Debug, Default)]
pub struct DefinitionFiles {
    /// The workflows, local actions and included files that were read.
    pub paths: Vec<String>,
    /// The paths that some pipeline may include.
    pub(crate) patterns: Vec<Regex>,
}

impl DefinitionFiles {
    pub fn contains(&self, path: &str) -> bool {
        // GitLab includes no file of another kind.
        let is_yaml = path.ends_with(".yml") || path.ends_with(".yaml");
        self.paths.iter().any(|known| known == path)
            || (is_yaml && self.patterns.iter().any(|pattern| pattern.is_match(path)))
    }

    pub fn extend(&mut self, other: Self) {
        self.paths.extend(other.paths);
        self.patterns.extend(other.patterns);
    }
}

/// How well a job's name fits the one that a forge shows, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// Only so many bytes of the name are known, and they fit.
    Partial(usize),
    Exact,
}

impl Listing {
    /// The job that a forge shows under this name. `workflow` is its file's path, if the forge gave it.
    ///
    /// A job that stands for legs or called jobs which cannot be listed is found by their names.
    /// A name that fits jobs of several workflows equally well finds none.
    pub fn find(&self, workflow: Option<&str>, name: &str) -> Option<&Job> {
        let name = spaced(name);
        let is_in_workflow = |job: &&Job| {
            workflow.is_none_or(|path| path == job.workflow || path.split('@').next() == Some(&job.workflow))
        };
        let rank = |job: &Job| Some((fit(job, &name)?, job.is_started_by_commits));
        let ranked = self.jobs.iter().filter(is_in_workflow).filter_map(|job| Some((rank(job)?, job)));
        let mut ranked: Vec<_> =
            ranked.filter(|((fit, _), _)| workflow.is_some() || *fit > Fit::Partial(0)).collect();
        let best = ranked.iter().map(|(rank, _)| *rank).max()?;
        ranked.retain(|(rank, _)| *rank == best);
        let (_, found) = ranked.iter().min_by_key(|(_, job)| job.plan.is_err())?;
        ranked.iter().all(|(_, job)| job.workflow == found.workflow).then_some(found)
    }

    /// Why rerunning this job might deploy something: by itself, or by a job that waits for it.
    pub fn rerun_risk(&self, job: &Job) -> Option<String> {
        let siblings: Vec<_> = self.jobs.iter().filter(|other| other.workflow == job.workflow).collect();
        // The forge's name does not tell two jobs apart that share it.
        let namesakes = || siblings.iter().copied().filter(|other| other.name == job.name).chain([job]);
        if let Some(sign) = [job].into_iter().chain(namesakes()).find_map(|job| job.deployment_sign.clone()) {
            return Some(sign);
        }
        let mut reached: BTreeSet<_> = namesakes().map(|job| &job.id).collect();
        let mut unvisited: Vec<_> = reached.iter().copied().collect();
        while let Some(id) = unvisited.pop() {
            for follower in siblings.iter().filter(|other| other.waits_for.contains(id)) {
                if let Some(sign) = &follower.deployment_sign {
                    return Some(format!("the job `{}` waits for it, and {sign}", follower.name));
                }
                unvisited.extend(reached.insert(&follower.id).then_some(&follower.id));
            }
        }
        None
    }
}

/// Forges differ in how they keep the spaces in a name.
fn spaced(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn fit(job: &Job, shown: &str) -> Option<Fit> {
    let name = spaced(&job.name);
    if name == shown {
        return Some(Fit::Exact);
    }
    // A long name is cut on either side, and not always at the same place.
    let is_cut_from = |cut: &str, whole: &str| {
        cut.strip_suffix("...").is_some_and(|start| start.len() > 90 && whole.starts_with(start))
    };
    if is_cut_from(shown, &name) || is_cut_from(&name, shown) {
        return Some(Fit::Partial(name.len().min(shown.len())));
    }
    // An expression that could not be evaluated stands for any text.
    let mut pieces = name.split("${{");
    let start = pieces.next()?;
    let mut rest = shown.strip_prefix(start)?;
    let mut known = start.len();
    let mut is_open = false;
    for piece in pieces {
        let literal = piece.split_once("}}")?.1.trim();
        rest = rest.split_once(literal)?.1;
        known += literal.len();
        is_open = literal.is_empty();
    }
    let may_have_suffix =
        job.plan.as_ref().ok().is_none_or(Plan::has_computed_matrix) || name.contains("${{");
    let has_suffix = may_have_suffix && (rest.starts_with(" (") || rest.starts_with(" / "));
    (is_open || rest.is_empty() || has_suffix).then_some(Fit::Partial(known))
}
