//! Pull and merge requests, as both forges keep them.

use super::{
    conventions::{Time, now},
    people::User,
    pull_record::{PullRecord, PullRequest},
    state::{Hub, Records, RepoState},
};

pub struct NewPull<'a> {
    pub title: &'a str,
    pub body: &'a str,
    pub head: &'a str,
    pub head_sha: String,
    pub base: &'a str,
    pub author: User,
}

impl PullRecord {
    pub fn is_open(&self) -> bool {
        self.closed_at.is_none()
    }

    /// A fork's branch of the same name is another branch.
    pub fn is_from(&self, branch: &str) -> bool {
        !self.from_fork && self.pull.head == branch
    }

    pub fn head_sha(&self, repo: &RepoState) -> String {
        let live = (self.is_open() && !self.from_fork).then(|| repo.bare.head(&self.pull.head));
        live.flatten().unwrap_or_else(|| self.last_head.clone())
    }

    pub fn merged_at(&self) -> Option<Time> {
        self.merge_commit.as_ref().and(self.closed_at)
    }

    pub fn close(&mut self, repo: &RepoState) {
        if self.is_open() {
            self.last_head = self.head_sha(repo);
            self.closed_at = Some(now());
            self.pull.state = "closed".to_owned();
        }
    }

    /// Reopens the pull request, and returns false if it is merged or its branch is gone.
    pub fn reopen(&mut self, repo: &RepoState) -> bool {
        let possible = self.merge_commit.is_none() && repo.bare.head(&self.pull.head).is_some();
        if possible {
            self.closed_at = None;
            self.pull.state = "open".to_owned();
        }
        possible
    }
}

impl Records {
    pub fn pull(&self, number: u64) -> Option<&PullRecord> {
        self.pulls.iter().find(|record| record.pull.number == number)
    }

    pub fn pull_mut(&mut self, number: u64) -> Option<&mut PullRecord> {
        self.pulls.iter_mut().find(|record| record.pull.number == number)
    }

    /// The number of the open pull request between two branches; there may be only one.
    pub fn open_between(&self, head: &str, base: &str) -> Option<u64> {
        let open = self.pulls.iter().find(|it| it.is_open() && it.is_from(head) && it.pull.base == base);
        open.map(|record| record.pull.number)
    }

    pub fn add_pull(&mut self, hub: &Hub, repo: &RepoState, new: NewPull) -> &mut PullRecord {
        let index = self.pulls.len();
        let number = index as u64 + 1;
        self.pulls.push(PullRecord {
            id: hub.next_id(),
            pull: PullRequest {
                number,
                title: new.title.to_owned(),
                body: new.body.to_owned(),
                head: new.head.to_owned(),
                base: new.base.to_owned(),
                state: "open".to_owned(),
                html_url: format!(
                    "{}/{}/{number}",
                    repo.html_url,
                    repo.kind.pick("pull", "-/merge_requests")
                ),
            },
            author: new.author,
            draft: false,
            labels: Vec::new(),
            reviewers: Vec::new(),
            reviews: Vec::new(),
            suggestions: Vec::new(),
            is_queued: false,
            from_fork: false,
            implied: false,
            remove_branch: false,
            last_head: new.head_sha,
            merge_commit: None,
            created_at: now(),
            closed_at: None,
        });
        &mut self.pulls[index]
    }
}

impl RepoState {
    pub fn pull(&self, number: u64) -> Option<PullRecord> {
        self.records.lock().pull(number).cloned()
    }
}
