//! Whether a pull request can be merged, and merging it in git.

use anyhow::{Context, Result};

use super::{people::User, pull_record::PullRecord, state::RepoState};

/// A merge made through the API.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Merge {
    pub pull_request: u64,
    /// The commit that was merged.
    pub head_sha: String,
    /// What the request said that the head must be.
    pub named_sha: Option<String>,
    /// The base branch's new head.
    pub commit: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    NotOpen,
    Checking,
    Draft,
    Conflict,
    Unapproved,
    HeadMoved,
    BaseMoved,
}

pub struct Order {
    pub by: User,
    pub sha: Option<String>,
    pub squash: bool,
    pub message: Option<String>,
}

/// The two commits of a merge, and the tree that they give.
pub struct Plan {
    target: String,
    source: String,
    tree: String,
}

impl RepoState {
    /// A look through the API, which uses up one of the merge checks.
    pub async fn mergeability(&self, record: &PullRecord) -> Result<Plan, Obstacle> {
        if !record.is_open() {
            return Err(Obstacle::NotOpen);
        }
        let needs_approval = {
            let rules = &mut self.records.lock().rules;
            if rules.merge_checks > 0 {
                rules.merge_checks -= 1;
                return Err(Obstacle::Checking);
            }
            rules.approval
        };
        if record.draft {
            return Err(Obstacle::Draft);
        }
        let plan = self.plan(record).await?;
        if needs_approval { Err(Obstacle::Unapproved) } else { Ok(plan) }
    }

    /// A person does not wait for checks or approval.
    pub async fn merge(&self, number: u64, order: Order) -> Result<PullRecord, Obstacle> {
        let _turn = self.merging.lock().await;
        let record = self.pull(number).filter(PullRecord::is_open).ok_or(Obstacle::NotOpen)?;
        let by_person = matches!(order.by, User::Person(_));
        let plan = if by_person { self.plan(&record).await } else { self.mergeability(&record).await }?;
        if order.sha.as_ref().is_some_and(|named| *named != plan.source) {
            return Err(Obstacle::HeadMoved);
        }
        let parents = [plan.target.as_str(), &plan.source];
        let parents = &parents[..if order.squash { 1 } else { 2 }];
        let title = &record.pull.title;
        let message = order.message.unwrap_or(self.kind.pick(format!("{title} (#{number})"), title.clone()));
        let landed = async {
            let commit =
                self.bare.write_commit(&plan.tree, parents, &message, order.by.author(self.kind)).await?;
            self.move_branch(&record.pull.base, &plan.target, &commit).await.map(|()| commit)
        };
        let commit = landed.await.map_err(|_| Obstacle::BaseMoved)?;

        let mut records = self.records.lock();
        records.signed.insert(commit.clone());
        if !by_person {
            let (head_sha, commit) = (plan.source.clone(), commit.clone());
            records.merges.push(Merge { pull_request: number, head_sha, named_sha: order.sha, commit });
        }
        let record = records.pull_mut(number).ok_or(Obstacle::NotOpen)?;
        record.close(self);
        record.pull.state = "merged".to_owned();
        (record.last_head, record.merge_commit) = (plan.source, Some(commit));
        Ok(record.clone())
    }

    pub async fn trial_merge(&self, record: &PullRecord) -> Result<String> {
        let Plan { target, source, tree } = self.plan(record).await.ok().context("the branches conflict")?;
        let (pull, project) = (&record.pull, self.full_name());
        let message = self.kind.pick(
            format!("Merge {source} into {target}\n"),
            format!(
                "Merge branch '{}' into '{}'\n\n{}\n\nSee merge request {project}!{}",
                pull.head, pull.base, pull.title, pull.number
            ),
        );
        let sha = self
            .bare
            .write_commit(&tree, &[&target, &source], &message, record.author.author(self.kind))
            .await?;
        let reference = format!("refs/{}/{}/merge", self.kind.pick("pull", "merge-requests"), pull.number);
        self.bare.git(&["update-ref", &reference, &sha]).await?;
        self.records.lock().trial_merges.insert(sha.clone(), source);
        Ok(sha)
    }

    async fn plan(&self, record: &PullRecord) -> Result<Plan, Obstacle> {
        let target = self.bare.head(&record.pull.base).ok_or(Obstacle::Conflict)?;
        let source = record.head_sha(self);
        let tree = self.bare.merged_tree(&target, &source).await.ok_or(Obstacle::Conflict)?;
        Ok(Plan { target, source, tree })
    }
}
