//! Finding what started a child pipeline. GitLab's API links a parent to its children, and never the reverse.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::{api::Api, shapes::Run};
use crate::{ForgeError, error::optional, wire::segment};

/// The most pipelines of one commit whose trigger jobs are read. A child that is not found keeps its own source.
const MAX_PARENTS: usize = 50;

/// A job that triggers a pipeline.
#[derive(Deserialize)]
struct Bridge {
    downstream_pipeline: Option<Downstream>,
}

#[derive(Deserialize)]
struct Downstream {
    id: i64,
}

impl Api {
    /// Gives each child among `runs` the source of its root.
    pub(super) async fn trace_children(&self, runs: &mut [Run]) -> Result<(), ForgeError> {
        let commits: HashSet<_> =
            runs.iter().filter(|run| run.is_child()).flat_map(|run| run.sha.clone()).collect();
        for sha in commits {
            let mut roots: Vec<Run> = self.list(&format!("/pipelines?sha={}", segment(&sha))).await?;
            roots.retain(|root| !root.is_external());
            let mut unsure = Vec::new();
            for child in runs.iter_mut().filter(|run| run.is_child() && run.sha.as_ref() == Some(&sha)) {
                child.root_source = shared_source(&roots, child);
                if child.root_source.is_none() {
                    unsure.push(child);
                }
            }
            let mut sources =
                self.follow_bridges(roots, unsure.iter().map(|child| child.id).collect()).await?;
            unsure.into_iter().for_each(|child| child.root_source = sources.remove(&child.id));
        }
        Ok(())
    }

    /// The root's source for each pipeline below `roots`, as far as it takes to find those that are `wanted`.
    async fn follow_bridges(
        &self,
        mut roots: Vec<Run>,
        wanted: Vec<i64>,
    ) -> Result<HashMap<i64, String>, ForgeError> {
        // A parent is older than its child, and the newest such root is the likeliest.
        roots.retain(|root| wanted.iter().any(|child| root.id < *child));
        roots.sort_by_key(|root| root.id);
        let mut parents: Vec<_> =
            roots.into_iter().filter_map(|root| Some((root.id, root.source?))).collect();
        let mut sources = HashMap::new();
        for _ in 0..MAX_PARENTS {
            let is_done = wanted.iter().all(|child| sources.contains_key(child));
            let Some((parent, source)) = parents.pop().filter(|_| !is_done) else { break };
            // A pipeline in another project is not found here.
            let bridges = optional(self.list::<Bridge>(&format!("/pipelines/{parent}/bridges")).await)?;
            for child in bridges.into_iter().flatten().filter_map(|bridge| bridge.downstream_pipeline) {
                sources.insert(child.id, source.clone());
                parents.push((child.id, source.clone()));
            }
        }
        Ok(sources)
    }
}

/// The source of every root that the child could have, if they agree. This spares most commits the search.
fn shared_source(roots: &[Run], child: &Run) -> Option<String> {
    let mut candidates = roots.iter().filter(|root| root.id < child.id && root.reference == child.reference);
    let source = &candidates.next()?.source;
    source.clone().filter(|_| candidates.all(|root| root.source == *source))
}
