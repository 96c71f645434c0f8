//! The setting of most tests: a small shop with a broken commit, a scripted model, and a fleet.

use std::{
    ops::{Deref, DerefMut},
    path::Path,
    sync::LazyLock,
};

use pitcrew_sim::{
    fleet::{Fleet, Postgres, Repair, Replica, until},
    forge::{Comment, CommentTarget, Delivery, File, PullRequest, Repo, Run, RunSpec},
    model::{FakeModel, Turn, Wire},
};
pub use pitcrew_sim::{forge::Kind, http, shop::*};
use sqlx::{AssertSqlSafe, PgPool};

pub static BINARY: LazyLock<&Path> = LazyLock::new(|| Path::new(env!("CARGO_BIN_EXE_pitcrew")));
/// `pitcrew-bench`, which the `benchmarks` package builds beside `pitcrew`.
pub static BENCH_BINARY: LazyLock<std::path::PathBuf> =
    LazyLock::new(|| BINARY.with_file_name("pitcrew-bench"));
/// Shared by the tests that do it no harm. Each has a database of its own in it.
pub static POSTGRES: LazyLock<Postgres> = LazyLock::new(|| Postgres::start_shared(&BINARY).unwrap());

/// Makes a test on each forge of each `async fn NAME(kind: Kind)`.
macro_rules! on_both_forges {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[tokio::test]
            async fn github() {
                super::$name(super::Kind::GitHub).await;
            }

            #[tokio::test]
            async fn gitlab() {
                super::$name(super::Kind::GitLab).await;
            }
        }
    )+};
}
pub(crate) use on_both_forges;

/// The first column of each row, as text.
pub async fn column(db: &PgPool, query: &str) -> Vec<String> {
    let query = format!("SELECT coalesce(first::text, 'null') FROM ({query}) AS rows (first)");
    sqlx::query_scalar(AssertSqlSafe(query)).fetch_all(db).await.unwrap()
}

/// Waits until the first column of the query's rows is `expected`.
pub async fn wait_for(db: &PgPool, query: &str, expected: &[&str]) {
    let waited = until(query, async || (column(db, query).await == expected).then_some(())).await;
    assert!(waited.is_ok(), "{query} gives {:?}, not {expected:?}", column(db, query).await);
}

pub async fn execute(db: &PgPool, statements: &str) {
    sqlx::raw_sql(AssertSqlSafe(statements.to_owned())).execute(db).await.unwrap();
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in:\n{}", text.as_ref());
}

#[track_caller]
pub fn assert_ended(repair: &Repair, state: &str, reason: &str) {
    assert!(
        repair.state == state && repair.reason.contains(reason),
        "wanted {state} with {reason:?}: {repair:?}"
    );
}

pub struct Shop {
    /// Started by the first delivery, with workers, unless a test has put another here.
    pub server: Option<Replica>,
    pub fleet: Fleet,
    pub model: FakeModel,
    pub repo: Repo,
}

impl Deref for Shop {
    type Target = Fleet;

    fn deref(&self) -> &Fleet {
        &self.fleet
    }
}

impl DerefMut for Shop {
    fn deref_mut(&mut self) -> &mut Fleet {
        &mut self.fleet
    }
}

impl Shop {
    pub async fn new(script: Vec<Turn>) -> Self {
        Self::at(Kind::GitHub, script).await
    }

    pub async fn at(kind: Kind, script: Vec<Turn>) -> Self {
        Self::open(kind, &POSTGRES, FakeModel::scripted(script).await.unwrap()).await
    }

    pub async fn on(postgres: &Postgres, model: FakeModel) -> Self {
        Self::open(Kind::GitHub, postgres, model).await
    }

    pub async fn open(kind: Kind, postgres: &Postgres, model: FakeModel) -> Self {
        let mut fleet = Fleet::new(&BINARY, postgres, &[kind]).await.unwrap();
        fleet.set("PITCREW_SWEEP_SECONDS", "0");
        fleet.set_all(model.env(Wire::Anthropic));
        fleet.set("PITCREW_MODEL_PRICES", "3,15,0.3");
        fleet.set("PITCREW_PROVIDER_ERROR_RETRY_BASE_MS", "10");
        let repo = stock(fleet.forge(), "acme/shop").await.unwrap();
        Self { server: None, fleet, model, repo }
    }

    pub async fn commit_to_main(&self, files: &[File]) {
        self.repo.commit("main", "Prepare", files).await.unwrap();
    }

    pub async fn set_policy(&self, policy: &str) {
        self.commit_to_main(&[File::text(".pitcrew.yaml", policy)]).await;
    }

    /// The usual policy, and these lines.
    pub async fn add_to_policy(&self, lines: &str) {
        self.set_policy(&format!("{POLICY}{lines}\n")).await;
    }

    /// A red pull request from `feature`, and its number.
    pub async fn broken_pull_request(&self) -> (Run, u64) {
        (self.push_broken_commit().await, self.repo.open_pull_request("feature", "main").await.unwrap())
    }

    /// CI ends so on the branch's head. Returns when all that its webhook set off is over, or waits.
    pub async fn ci_says(&mut self, branch: &str, conclusion: &str) -> serde_json::Value {
        let sha = self.repo.head(branch).await.unwrap();
        let spec = if conclusion == "success" {
            RunSpec::passed(branch, sha)
        } else {
            RunSpec::failed(branch, sha, CI_LOG)
        };
        let run = self.repo.add_run(spec);
        self.tell(&run.event()).await
    }

    /// Sends it, and returns its answer when no job is left but those that wait for CI.
    pub async fn tell(&mut self, delivery: &Delivery) -> serde_json::Value {
        let (status, answer) = self.send(delivery).await;
        assert!(status / 100 == 2, "{status} {answer}");
        self.quiet().await;
        answer
    }

    pub async fn quiet(&self) {
        let busy = "SELECT concat_ws(' ', kind, state, last_error) FROM ops.jobs
                    WHERE (finished_at IS NULL AND NOT (state = 'scheduled' AND kind = 'follow_up' AND unique_key IS NOT NULL))
                       OR (state = 'dead' AND kind <> 'repair')";
        self.wait_for(busy, &[]).await;
    }

    pub async fn state(&self, repair: &Repair) -> Repair {
        self.fleet.repair(repair.id).await.unwrap()
    }

    /// The newest pull request from a fix branch.
    pub fn fix(&self) -> PullRequest {
        self.repo.pull_requests().into_iter().rfind(|pull| pull.head.contains("/fix/")).expect("a fix")
    }

    /// Pitcrew's one comment on a pull request.
    #[track_caller]
    pub fn comment_on(&self, number: u64) -> Comment {
        let mut ours = self.repo.comments();
        ours.retain(|comment| !comment.by_person && comment.target == CommentTarget::Issue(number));
        assert_eq!(ours.len(), 1, "{ours:?}");
        ours.remove(0)
    }

    pub async fn break_branch(&self, branch: &str) -> Run {
        break_branch(&self.repo, branch).await.unwrap()
    }

    /// The same fault in a file that differs, so that no known patch fits it.
    pub async fn break_anew(&self, branch: &str) -> Run {
        let broken = File::text("src/total.sh", format!("{BROKEN}# {branch}\n"));
        let sha = self.repo.commit(branch, "Break", &[broken]).await.unwrap();
        self.repo.add_run(RunSpec::failed(branch, sha, CI_LOG))
    }

    pub async fn push_broken_commit(&self) -> Run {
        self.break_branch("feature").await
    }

    pub async fn server(&mut self) -> &Replica {
        if self.server.is_none() {
            self.server = Some(self.fleet.serve(4).await.unwrap());
        }
        self.server.as_ref().unwrap()
    }

    /// For tests that run their own workers.
    pub async fn only_receive(&mut self) {
        self.server = Some(self.fleet.serve(0).await.unwrap());
    }

    pub async fn send(&mut self, delivery: &Delivery) -> (u16, serde_json::Value) {
        delivery.send(self.server().await.webhook_url(delivery.kind)).await.unwrap()
    }

    /// Expects it to start a repair, and returns that.
    pub async fn deliver(&mut self, delivery: &Delivery) -> i64 {
        self.server().await.start_repair(delivery).await.unwrap()
    }

    pub async fn start_repair(&mut self) -> i64 {
        let run = self.push_broken_commit().await;
        self.deliver(&run.event()).await
    }

    pub async fn end_of(&self, id: i64) -> Repair {
        self.finished(id).await.unwrap()
    }

    pub async fn repair_run(&mut self, run: &Run) -> Repair {
        let id = self.deliver(&run.event()).await;
        self.end_of(id).await
    }

    /// Breaks the branch `feature`, reports it, and waits for the end.
    pub async fn run_repair(&mut self) -> Repair {
        let id = self.start_repair().await;
        self.end_of(id).await
    }

    /// One push, one pull request, and in it the fix.
    pub async fn expect_pull_request(&self, repair: &Repair) -> PullRequest {
        assert_ended(repair, "published", "opened");
        let mut pulls = self.repo.pull_requests();
        pulls.retain(|pull| pull.head.contains("/fix/"));
        let [pull] = &pulls[..] else { panic!("{pulls:?}") };
        assert_eq!(self.repo.pushes().len(), 1);
        assert_eq!(self.repo.read(&pull.head, "src/total.sh").await.unwrap(), FIXED.as_bytes());
        pull.clone()
    }

    #[track_caller]
    pub fn expect_nothing_published(&self) {
        assert!(self.repo.pull_requests().is_empty() && self.repo.pushes().is_empty());
    }

    /// What the model was told before it answered turn `turn`, from 0.
    pub fn model_heard(&self, turn: usize) -> String {
        let request = self.model.requests().into_iter().rfind(|request| request.conversation.turn == turn);
        request.unwrap_or_else(|| panic!("turn {turn} was never asked for")).conversation.last_input
    }

    /// The turns, from 0, that the model answered in full.
    pub fn turns_answered(&self) -> Vec<usize> {
        self.model.requests().iter().filter(|it| it.answered).map(|it| it.conversation.turn).collect()
    }

    pub async fn column(&self, query: &str) -> Vec<String> {
        column(&self.db, query).await
    }

    pub async fn wait_for(&self, query: &str, expected: &[&str]) {
        wait_for(&self.db, query, expected).await;
    }

    /// What the audit chain holds of operators' actions, oldest first, as `ACTION ACTOR DETAIL`.
    pub async fn operations(&self) -> Vec<String> {
        self.column(
            "SELECT concat_ws(' ', action, actor, detail)
             FROM (SELECT at, kind, action, actor, detail FROM pitcrew.audit
                   UNION ALL SELECT at, kind, action, actor, detail FROM pitcrew.audit_inbox) entries
             WHERE kind = 'operation' ORDER BY at",
        )
        .await
    }

    /// Runs a command, and returns whether it succeeded and all that it printed.
    pub async fn cli(&self, arguments: &[&str]) -> (bool, String) {
        let output = tokio::process::Command::from(self.command(arguments)).output().await.unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }
}
