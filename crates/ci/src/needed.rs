//! Gives each plan the jobs that must be replayed before it, for their outputs or their files.

use std::collections::{BTreeSet, HashMap};

use crate::{Job, Plan, job::NeededJob};

/// The most jobs that are replayed before one. A job that needs more gets none.
const MAX_NEEDED_JOBS: usize = 4;
/// The most earlier jobs among which the uploader of an artifact is looked for.
const MAX_EARLIER_JOBS: usize = 64;

/// Links the jobs of one workflow or pipeline, and returns for each the ids of the sources that it must do without.
pub(crate) fn link(jobs: &mut [Job]) -> Vec<Vec<String>> {
    let mut legs = Legs::new();
    jobs.iter().for_each(|job| legs.entry(&job.id).or_default().push(job));
    let needed_by = |job| {
        let mut found = Vec::new();
        collect(job, &legs, 0, &mut found).map_or(Vec::new(), |()| found)
    };
    let describe = |(job, plan): (&Job, &Plan)| {
        let (id, steps, kept) = (job.id.clone(), plan.steps.clone(), plan.exchange.kept.clone());
        (NeededJob { id, steps, kept }, plan.checkout, plan.has_unknown_image)
    };
    let needed: Vec<Vec<_>> =
        jobs.iter().map(|job| needed_by(job).into_iter().map(describe).collect()).collect();

    let link_one = |(job, needed): (&mut Job, Vec<_>)| {
        let Ok(plan) = &mut job.plan else { return Vec::new() };
        let mut lacking = std::mem::take(&mut plan.exchange).sources;
        for (needed, checkout, has_unknown_image) in needed {
            plan.checkout = plan.checkout.with(checkout);
            plan.has_unknown_image |= has_unknown_image;
            plan.needed.push(needed);
        }
        lacking.retain(|id| !plan.needed.iter().any(|needed| needed.id == *id));
        lacking
    };
    jobs.iter_mut().zip(needed).map(link_one).collect()
}

type Legs<'a> = HashMap<&'a str, Vec<&'a Job>>;

/// Adds the sources of a job, each after its own. It gives `None` if they are too many.
fn collect<'a>(
    job: &'a Job,
    legs: &Legs<'a>,
    depth: usize,
    found: &mut Vec<(&'a Job, &'a Plan)>,
) -> Option<()> {
    let Ok(plan) = &job.plan else { return Some(()) };
    let named = plan.exchange.sources.iter().filter_map(|id| replayable_leg(plan, legs.get(id.as_str())?));
    let earlier = if plan.exchange.downloads { earlier_jobs(job, legs) } else { BTreeSet::new() };
    let uploaders = earlier.into_iter().filter_map(|id| replayable_leg(plan, legs.get(id)?));
    for (source, source_plan) in named.chain(uploaders.filter(|(_, plan)| plan.exchange.uploads)) {
        if found.iter().any(|(known, _)| known.id == source.id) {
            continue;
        }
        if depth == MAX_NEEDED_JOBS {
            return None;
        }
        collect(source, legs, depth + 1, found)?;
        found.push((source, source_plan));
        if found.len() > MAX_NEEDED_JOBS {
            return None;
        }
    }
    Some(())
}

/// The ids of the jobs that a job waits for, directly or through others.
fn earlier_jobs<'a>(job: &'a Job, legs: &Legs<'a>) -> BTreeSet<&'a str> {
    let (mut earlier, mut unvisited) = (BTreeSet::new(), vec![job]);
    while let Some(job) = unvisited.pop() {
        for id in job.waits_for.iter().take(MAX_EARLIER_JOBS) {
            if earlier.len() < MAX_EARLIER_JOBS && earlier.insert(id.as_str()) {
                unvisited.extend(legs.get(id.as_str()).and_then(|legs| legs.first()));
            }
        }
    }
    earlier
}

/// A job's only leg, or the only one that agrees with the taker's, if that is a plain check that can run first.
fn replayable_leg<'a>(taker: &Plan, legs: &[&'a Job]) -> Option<(&'a Job, &'a Plan)> {
    let agrees = |plan: &Plan| {
        let (own, others) = (&taker.exchange.matrix, &plan.exchange.matrix);
        let mut shared = others.iter().filter(|(key, _)| own.iter().any(|(own, _)| own == key)).peekable();
        shared.peek().is_some() && shared.all(|entry| own.contains(entry))
    };
    let planned = legs.iter().filter_map(|job| Some((*job, job.plan.as_ref().ok()?)));
    let mut fitting = planned.filter(|(_, plan)| legs.len() == 1 || agrees(plan));
    let (job, plan) = fitting.next().filter(|_| fitting.next().is_none())?;
    (job.deployment_sign.is_none() && plan.services.is_empty() && !plan.has_computed_matrix())
        .then_some((job, plan))
}
