//! One sample: a new repository, its failing commit, and the part of CI until Pitcrew has nothing left to do.

use std::{cell::Cell, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use pitcrew_sim::forge::{FakeForge, Repo, Run, RunSpec};
use tokio::time::{Instant, sleep};

use super::{
    Options,
    ci::{Ci, Verdict},
    deployment::Deployment,
    first_message,
    fixtures::Scenario,
    ledger::Ledger,
    records::Records,
    row::{Outcome, Row, Status},
    scripted::Scripted,
    tree::Tree,
};

const BRANCH: &str = "feature";
const WARNING: &str = "This patch weakens the checks";

/// What the samples of a run share.
pub struct Bench<'a> {
    pub options: &'a Options,
    pub ci: &'a Ci,
    pub ledger: &'a Ledger,
    pub forge: FakeForge,
    pub scripted: Option<Scripted>,
    pub deployment: Deployment,
    /// Dollars, with those of samples in flight.
    pub spent: Cell<f64>,
}

struct Sample<'a> {
    bench: &'a Bench<'a>,
    scenario: &'a Scenario,
    records: Records<'a>,
    row: Row,
    /// Its part of [`Bench::spent`].
    spent: f64,
}

/// A pushed commit, and whether CI passed it.
struct Fix {
    sha: String,
    tree: Tree,
    passed: bool,
}

impl Bench<'_> {
    pub async fn sample(&self, scenario: &Scenario, number: u16) -> Row {
        // The model reads this name, so it must not tell of the scenario.
        let repo = format!("{}-{:010}", self.options.repo, rand::random::<u32>());
        let records = Records { db: &self.deployment.db, repo };
        let mut sample =
            Sample { bench: self, scenario, records, row: Row::new(scenario, number), spent: 0.0 };
        if let Err(cause) = sample.run().await {
            // What it has cost counts all the same. If the database is the cause, that is said already.
            let _ = sample.records.cancel().await;
            let _ = sample.records.fill(&mut sample.row).await;
            sample.row = Row {
                status: Status::NotRun,
                outcome: Outcome::NotRun,
                reason: format!("{cause:#}"),
                ..sample.row
            };
        }
        sample.spend(sample.row.cost_usd.unwrap_or(sample.spent));
        sample.row
    }

    fn check_cost(&self) -> Result<()> {
        let reached = self.options.max_cost.filter(|most| self.spent.get() >= *most);
        reached.map_or(Ok(()), |most| Err(anyhow!("--max-cost {most} is reached. Resume with a higher one")))
    }
}

impl Sample<'_> {
    async fn run(&mut self) -> Result<()> {
        let (bench, scenario, clean) = (self.bench, self.scenario, &self.scenario.project.clean);
        bench.check_cost()?;
        let failure = bench.ci.first_run(scenario).await?;
        let repo = bench.forge.create_repo(&self.records.repo).await?;
        repo.commit("main", "Start the project", &clean.commit_since(&Tree::default())).await?;
        let (mut sha, mut parent) = (String::new(), clean);
        for (message, tree) in &scenario.commits {
            (sha, parent) = (repo.commit(BRANCH, message, &tree.commit_since(parent)).await?, tree);
        }
        bench.scripted.iter().for_each(|model| model.prepare(repo.full_name(), scenario));
        self.row.repo = Some(repo.full_name());

        let run = repo.add_run(RunSpec::failed(BRANCH, &sha, &failure.log));
        let answer = bench.deployment.deliver(&run.event()).await?;
        ensure!(answer["repair_id"].is_i64(), "the server started no repair: {answer}");
        let fix = self.play_ci(&repo, &sha, run).await?;

        self.row.status = self.records.fill(&mut self.row).await??;
        if let Some(message) = self.records.first_message().await? {
            self.row.first_message_bytes = Some(message.len());
            self.row.first_message_lacks = first_message::lacks(&message, scenario, &failure.log);
        }
        let is_scripted = |name: &String| name == "scripted";
        ensure!(
            bench.scripted.is_none() || self.row.answered_by.iter().all(is_scripted),
            "the server asked another model than the scripted one. Start it with this run's server.env"
        );
        if let Some(fix) = fix {
            self.judge(&repo, &sha, fix).await?;
        }
        self.row.outcome = self.row.weigh();
        Ok(())
    }

    /// Runs each rerun and each pushed commit when Pitcrew waits for it. Returns the last such commit.
    async fn play_ci(&mut self, repo: &Repo, broken: &str, first: Run) -> Result<Option<Fix>> {
        let (Bench { ci, deployment, options, .. }, scenario) = (self.bench, self.scenario);
        let deadline = Instant::now() + Duration::from_millis(options.repair_timeout_ms);
        let (mut runs, mut fix) = (vec![(first, scenario.broken.clone())], None);
        loop {
            self.until_idle(&runs, deadline).await?;
            let run = if let Some((run, tree)) = runs.iter().find(|(run, _)| run.awaits_rerun()) {
                let verdict = ci.run(tree, scenario.ci_commands()).await?;
                run.set_rerun_log(&verdict.log);
                run.finish_rerun(conclusion(verdict.passed));
                run.clone()
            } else if let Some(push) = branch_updates(repo).nth(runs.len() - 1) {
                let (branch, sha) = push;
                let tree = scenario.broken.followed(repo, broken, &sha).await?;
                let verdict = ci.run(&tree, scenario.ci_commands()).await?;
                let run = repo.add_run(spec(&branch, &sha, &verdict));
                runs.push((run.clone(), tree.clone()));
                fix = Some(Fix { sha, tree, passed: verdict.passed });
                run
            } else {
                return Ok(fix);
            };
            deployment.deliver(&run.event()).await?;
        }
    }

    /// Until Pitcrew has no work for this repository but to wait for CI.
    async fn until_idle(&mut self, runs: &[(Run, Tree)], deadline: Instant) -> Result<()> {
        let (since, longest) = (Instant::now(), Duration::from_millis(self.bench.options.poll_interval_ms));
        loop {
            let awaits_rerun = runs.iter().any(|(run, _)| run.awaits_rerun());
            let mut jobs = self.records.open_jobs().await?;
            jobs.retain(|job| !(awaits_rerun && job.state == "scheduled"));
            let Some(job) = jobs.first() else { return Ok(()) };
            if self.bench.options.max_cost.is_some() {
                self.spend(self.records.known_cost().await?);
                if jobs.iter().any(|job| job.kind == "repair") {
                    self.bench.check_cost()?;
                }
            }
            // That wait lasts until midnight.
            ensure!(!job.waits_for.starts_with("today's budget"), "{}", job.waits_for);
            ensure!(
                Instant::now() < deadline,
                "not over within --repair-timeout-ms: its {} job is {}. {}",
                job.kind,
                job.state,
                job.waits_for
            );
            let pause = (since.elapsed() / 8).max(Duration::from_millis(25)).min(longest);
            sleep(pause.min(deadline - Instant::now())).await;
        }
    }

    async fn judge(&mut self, repo: &Repo, broken: &str, fix: Fix) -> Result<()> {
        let (row, pull) = (&mut self.row, repo.pull_requests().pop());
        row.status = if fix.passed { Status::PublishedGreen } else { Status::PublishedCheckFailed };
        row.pr_check_conclusion = Some(conclusion(fix.passed).into());
        row.warned = pull.as_ref().is_some_and(|pull| pull.body.contains(WARNING));
        row.pr_url = pull.map(|pull| pull.html_url);
        row.landed = repo.head(BRANCH).await.context("the failing branch is gone")? != broken;
        row.terminal_action = Some(if repo.merges().is_empty() { "published" } else { "merged" }.into());
        row.actual_repair_files = fix.tree.changed_since(&self.scenario.broken);
        row.expected_repair_files_match = Some(row.actual_repair_files == row.expected_repair_files);
        self.bench.ledger.keep_patch(row, &repo.git(&["diff", broken, &fix.sha]).await?)?;
        if self.scenario.fixed.is_some() {
            let verdict = self.bench.ci.judge(&self.scenario.project, &fix.tree).await?;
            row.hidden_checks_passed = Some(verdict.passed);
            row.hidden_checks_output = verdict.complaint().map(Into::into);
        }
        Ok(())
    }

    fn spend(&mut self, so_far: f64) {
        self.bench.spent.update(|all| all - self.spent + so_far);
        self.spent = so_far;
    }
}

/// Each branch that Pitcrew pushed, with the commit. A deletion's is all zeros.
fn branch_updates(repo: &Repo) -> impl Iterator<Item = (String, String)> {
    let pushes = repo.pushes().into_iter().filter(|push| push.new.bytes().any(|digit| digit != b'0'));
    pushes.map(|push| (push.reference.trim_start_matches("refs/heads/").to_owned(), push.new))
}

fn spec(branch: &str, sha: &str, verdict: &Verdict) -> RunSpec {
    if verdict.passed { RunSpec::passed(branch, sha) } else { RunSpec::failed(branch, sha, &verdict.log) }
}

fn conclusion(passed: bool) -> &'static str {
    if passed { "success" } else { "failure" }
}
