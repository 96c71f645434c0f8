//! Which jobs of a pipeline wait for which, by `stages` and `needs`.

use std::collections::{HashMap, HashSet};

use super::{context::quoted, inheritance::flattened};
use crate::{Problem, yaml::Node};

const DEFAULT_STAGES: [&str; 3] = ["build", "test", "deploy"];

pub(super) struct Order<'a> {
    stages: HashMap<&'a str, usize>,
    /// Each job's id and the place of its stage, in the order written.
    staged: Vec<(&'a str, usize)>,
    jobs: HashMap<&'a str, &'a Node>,
    /// The jobs whose `needs` lead into a cycle.
    blocked: HashSet<&'a str>,
}

impl<'a> Order<'a> {
    pub fn new(stages: Option<&'a Node>, jobs: impl Iterator<Item = (&'a str, &'a Node)>) -> Self {
        let written = |stages| flattened(stages).into_iter().filter_map(Node::text).collect();
        let names: Vec<&str> = stages.map_or(DEFAULT_STAGES.to_vec(), written);
        let mut stages: HashMap<_, _> = names.into_iter().zip(1..).collect();
        stages.extend([(".pre", 0), (".post", usize::MAX)]);
        let jobs: Vec<_> = jobs.collect();
        let staged = jobs.iter().map(|(id, job)| (*id, place(&stages, job))).collect();
        let mut order = Self { stages, staged, jobs: jobs.into_iter().collect(), blocked: HashSet::new() };
        order.blocked = order.find_blocked();
        order
    }

    pub fn stage(job: &Node) -> &str {
        job.text_of("stage").unwrap_or("test")
    }

    /// `needs` is the job's own, or that of the rule which let it in.
    pub fn waits_for(&self, job: &Node, needs: Option<&Node>) -> Vec<String> {
        if let Some(needs) = needs {
            return self.needed(needs).into_iter().map(str::to_owned).collect();
        }
        let own = place(&self.stages, job);
        self.staged.iter().filter(|(_, stage)| *stage < own).map(|(id, _)| (*id).to_owned()).collect()
    }

    /// Fails if GitLab could not place the job. An include that was not read may define more stages.
    pub fn check(&self, id: &str, job: &Node, knows_all_stages: bool) -> Result<(), Problem> {
        let problem = |key, cause| Err(job.get(key).unwrap_or(job).problem(cause));
        if self.blocked.contains(id) {
            return problem("needs", "its `needs` lead into a cycle".to_owned());
        }
        if knows_all_stages && !self.stages.contains_key(Self::stage(job)) {
            return problem("stage", format!("the stage {} is not in `stages`", quoted(Self::stage(job))));
        }
        Ok(())
    }

    /// Those of `waits_for` whose files or variables GitLab would hand to the job, as artifacts or in a cache
    /// that the job only reads.
    pub fn artifact_sources<'w>(&self, job: &Node, waits_for: &'w [String]) -> impl Iterator<Item = &'w str> {
        let chosen = job.get("dependencies").map(|dependencies| self.needed(dependencies));
        let needs = job.get("needs").map_or(Vec::new(), flattened).into_iter();
        let declined = needs.filter(|need| need.text_of("artifacts") == Some("false"));
        let declined: HashSet<_> = declined.flat_map(|need| self.needed(need)).collect();
        let leaves_something = |artifacts: &Node| {
            let variables = artifacts.get("reports").and_then(|reports| reports.get("dotenv"));
            artifacts.get("paths").or(artifacts.get("untracked")).or(variables).is_some()
        };
        let paths_of = |cache: &Node| -> Vec<_> {
            cache.get("paths").into_iter().flat_map(Node::texts).map(str::to_owned).collect()
        };
        let read: HashSet<_> = caches(job).filter(|cache| is_only_read(cache)).flat_map(paths_of).collect();
        waits_for.iter().map(String::as_str).filter(move |id| {
            let Some(source) = self.jobs.get(id) else { return false };
            let mut written = caches(source).filter(|cache| !is_only_read(cache)).flat_map(paths_of);
            let hands_over = source.get("artifacts").is_some_and(leaves_something)
                && chosen.as_ref().is_none_or(|chosen| chosen.contains(id))
                && !declined.contains(id);
            hands_over || (!read.is_empty() && written.any(|path| read.contains(&path)))
        })
    }

    /// The ids of this pipeline's jobs that a list names, by their own name or by a leg's.
    fn needed(&self, needs: &Node) -> Vec<&'a str> {
        let id_of = |need: &Node| {
            let is_local = need.get("project").or(need.get("pipeline")).is_none();
            let name = need.text().or(need.text_of("job")).filter(|_| is_local)?;
            let of_matrix = name.split_once(": [").map(|(id, _)| id);
            let of_numbered = name.rsplit_once(' ').filter(|(_, leg)| leg.contains('/')).map(|(id, _)| id);
            let mut candidates = [Some(name), of_matrix, of_numbered].into_iter().flatten();
            candidates.find_map(|id| self.jobs.get_key_value(id)).map(|(id, _)| *id)
        };
        let mut seen = HashSet::new();
        flattened(needs).into_iter().filter_map(id_of).filter(|id| seen.insert(*id)).collect()
    }

    /// Lets each job finish once those that it needs have, and returns the ones that never do.
    fn find_blocked(&self) -> HashSet<&'a str> {
        let mut unmet = HashMap::new();
        let mut waiting: HashMap<&str, Vec<&str>> = HashMap::new();
        for (&id, job) in &self.jobs {
            let needed = job.get("needs").map_or(Vec::new(), |needs| self.needed(needs));
            unmet.insert(id, needed.len());
            needed.into_iter().for_each(|need| waiting.entry(need).or_default().push(id));
        }
        let mut ready: Vec<_> = unmet.iter().filter(|(_, count)| **count == 0).map(|(id, _)| *id).collect();
        while let Some(finished) = ready.pop() {
            for id in waiting.remove(finished).unwrap_or_default() {
                if *unmet.entry(id).and_modify(|count| *count -= 1).or_default() == 0 {
                    ready.push(id);
                }
            }
        }
        unmet.into_iter().filter(|(_, count)| *count > 0).map(|(id, _)| id).collect()
    }
}

pub(super) fn caches(job: &Node) -> impl Iterator<Item = &Node> {
    job.get("cache").map_or(Vec::new(), flattened).into_iter()
}

pub(super) fn is_only_read(cache: &Node) -> bool {
    cache.text_of("policy") == Some("pull")
}

/// A stage that is not listed goes last, before `.post`.
fn place(stages: &HashMap<&str, usize>, job: &Node) -> usize {
    stages.get(Order::stage(job)).copied().unwrap_or(usize::MAX - 1)
}
