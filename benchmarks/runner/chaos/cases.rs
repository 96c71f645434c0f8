//! The failures of a run: the repositories and their modes, what the model does, and what CI says of a fix.

use std::{collections::HashSet, time::Duration};

use anyhow::Result;
use pitcrew_sim::{
    conda::FakeChannel,
    forge::{Delivery, FakeForge, File, Kind, Repo, RunSpec},
    model::{Conversation, Turn},
    shop,
};
use serde_json::json;

const OWNERS: usize = 5;
/// The model answers a branch whose name ends so with a comment.
const HOPELESS: &str = "-hopeless";
/// CI fails every fix of a branch whose name ends so.
const STUBBORN: &str = "-stubborn";

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    PullRequest,
    Merge,
    Push,
}

#[derive(Clone)]
pub struct Shop {
    pub repo: Repo,
    pub kind: Kind,
    pub mode: Mode,
    /// Whether its policy names no commands, so that its job is replayed, with a toolchain of its own.
    pub is_replayed: bool,
}

impl Shop {
    /// Six in a row have each mode on each forge. Every fourth pair signs its commits, and two in five are
    /// replayed.
    pub async fn open(forges: &[FakeForge], channel: &FakeChannel, n: usize) -> Result<Self> {
        let forge = &forges[n % forges.len()];
        let (mode, name) =
            [(Mode::Merge, "auto_merge"), (Mode::Push, "push_branch"), (Mode::PullRequest, "pr_mr")]
                [n / 2 % 3];
        let repo = shop::stock(forge, &format!("owner-{}/shop-{n}", n % OWNERS)).await?;
        let is_replayed = n % 5 < 2;
        let policy = format!(
            "{}mode: {name}\nsignCommits: {}\nautoMerge: {{deleteSourceBranch: true}}\n",
            if is_replayed { "version: 1\n" } else { shop::POLICY },
            n / 2 % 4 == 3
        );
        let (mut files, version) = (vec![File::text(".pitcrew.yaml", policy)], format!("20.{n}.0"));
        if is_replayed {
            channel.publish(shop::node(&version));
            files.push(shop::node_job(forge.kind(), &version));
        }
        repo.commit("main", "Choose a mode", &files).await?;
        Ok(Self { repo, kind: forge.kind(), mode, is_replayed })
    }

    /// Runs CI on each commit that has been pushed and is not in `seen`.
    pub fn run_ci(&self, seen: &mut HashSet<String>) -> Vec<Delivery> {
        let pushes = self
            .repo
            .pushes()
            .into_iter()
            .filter(|push| !is_deletion(&push.new) && seen.insert(push.new.clone()));
        let run = |push: pitcrew_sim::forge::Push| {
            let branch = push.reference.trim_start_matches("refs/heads/");
            self.repo.add_run(match branch.contains(STUBBORN) {
                true => RunSpec::failed(branch, push.new, "error: CI wants more"),
                false => RunSpec::passed(branch, push.new),
            })
        };
        pushes.map(|push| run(push).event()).collect()
    }
}

pub fn is_deletion(sha: &str) -> bool {
    sha.bytes().all(|byte| byte == b'0')
}

/// One broken branch.
pub struct Case {
    pub shop: Shop,
    pub branch: String,
    /// Its author's pull request.
    pub pull_request: Option<u64>,
    pub events: Vec<Delivery>,
}

impl Case {
    pub async fn break_in(shop: &Shop, n: u32) -> Result<Self> {
        let ending = match n % 10 {
            9 => HOPELESS,
            3 if shop.mode != Mode::Push && !shop.is_replayed => STUBBORN,
            _ => "",
        };
        let branch = format!("case-{n}{ending}");
        // Most files differ, so that only some repairs find a patch to reuse.
        let mark = if n.is_multiple_of(5) { String::new() } else { format!("# {branch}\n") };
        let broken = File::text("src/total.sh", format!("{}{mark}", shop::BROKEN));
        let sha = shop.repo.commit(&branch, &format!("Break {branch}"), &[broken]).await?;
        let run = shop.repo.add_run(match shop.is_replayed {
            true => RunSpec::of_jobs(&branch, sha, vec![shop::failed_node_job(shop.kind)]),
            false => RunSpec::failed(&branch, sha, shop::CI_LOG),
        });
        let pull_request = if n.is_multiple_of(3) {
            Some(shop.repo.open_pull_request(&branch, "main").await?)
        } else {
            None
        };
        let second = if shop.kind == Kind::GitHub { run.check_suite_event() } else { run.event() };
        Ok(Self { shop: shop.clone(), branch, pull_request, events: vec![run.event(), second] })
    }

    pub fn is_hopeless(&self) -> bool {
        self.branch.ends_with(HOPELESS)
    }

    pub fn is_stubborn(&self) -> bool {
        self.branch.ends_with(STUBBORN)
    }
}

pub fn script(conversation: &Conversation) -> Turn {
    let headline = conversation.first_message.lines().next().unwrap_or_default();
    let turn = super::alerts::script(conversation).unwrap_or_else(|| match conversation.turn {
        0 if headline.contains("earlier fix") => shop::bash("echo more > src/more"),
        0 => shop::edit(),
        _ if headline.contains(HOPELESS) => Turn::call("post_provider_comment", json!({"body": "No fix."})),
        _ => shop::publish(),
    });
    turn.after(Duration::from_millis(50))
}
