//! Reads GitLab CI's `.gitlab-ci.yml` and the files that it includes.

mod condition;
mod context;
mod deployment;
mod event;
mod include;
mod inheritance;
mod inputs;
mod lines;
mod order;
mod parallel;
mod pipeline;
mod plan;
mod possible_includes;
mod replay;
mod rules;
mod variables;

use std::collections::{HashMap, hash_map::Entry};

use self::{context::Context, event::Event};
pub(crate) use self::{plan::Plan, replay::Replay};
use crate::{Files, Listing, Trigger};

/// Lists each job as the first pipeline that starts it would run it.
pub(crate) fn list(files: &Files, trigger: &Trigger) -> Listing {
    let mut listing = Listing::default();
    if !files.exists(trigger.gitlab_root_file()) {
        return listing;
    }
    let context = Context::new(files);
    // For each job: its place in the listing, and whether a pipeline has started it.
    let mut seen = HashMap::new();
    for event in Event::candidates(trigger) {
        let jobs = pipeline::jobs(&context, &event).unwrap_or_else(|problem| {
            context.report(problem);
            Vec::new()
        });
        for mut job in jobs {
            let is_started = job.is_started_by_commits;
            job.is_started_by_commits &= event.is_commit();
            match seen.entry((job.id.clone(), job.name.clone())) {
                Entry::Vacant(vacant) => {
                    vacant.insert((listing.jobs.len(), is_started));
                    listing.jobs.push(job);
                }
                Entry::Occupied(mut occupied) => match occupied.get_mut() {
                    (place, was_started @ false) if is_started => {
                        *was_started = true;
                        listing.jobs[*place] = job;
                    }
                    (place, _) => listing.jobs[*place].is_started_by_commits |= job.is_started_by_commits,
                },
            }
        }
    }
    (listing.definition_files.paths, listing.problems) = context.into_findings();
    listing.definition_files.patterns = possible_includes::patterns(files, trigger.gitlab_root_file());
    listing
}
