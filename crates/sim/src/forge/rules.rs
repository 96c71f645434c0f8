//! What a repository's owner has forbidden, and the passing refusals that a test has asked for.

#[derive(Default)]
pub struct Rules {
    pub protected: Vec<String>,
    pub signed_commits: bool,
    pub approval: bool,
    /// Whether a pull request is merged only by way of the merge queue, or the train.
    pub merge_queue: bool,
    /// How many more looks will find mergeability still being worked out.
    pub merge_checks: usize,
    /// How many more new pull requests will be refused as if their branch had not been pushed.
    pub unseen_branches: usize,
    /// How many more pushes will be refused because the forge's own checks ran out of time.
    pub stalled_pushes: usize,
}
