//! A roll-out: many repositories with no policy of their own, a broken main under many pull requests, and a
//! developer who pushes again and again. The figures are counts of what that costs.

use std::{path::Path, time::Instant};

use anyhow::{Result, ensure};
use clap::Args;
use pitcrew_sim::{
    fleet::{Fleet, Postgres, Replica, until},
    forge::{FakeForge, File, Kind, Repo, RunSpec},
    model::{FakeModel, Wire},
    shop,
};

use crate::figures::{Report, Target};

#[derive(Args)]
pub struct Options {
    /// Repositories on each forge
    #[arg(long, default_value_t = 200)]
    repos: usize,
    /// Pull requests on the broken main
    #[arg(long, default_value_t = 50)]
    pull_requests: usize,
}

struct RollOut {
    fleet: Fleet,
    server: Replica,
    model: FakeModel,
    figures: Vec<(&'static str, f64, &'static str, Option<Target>)>,
}

pub async fn run(pitcrew: &Path, options: &Options) -> Result<Report> {
    let (postgres, mut report) = (Postgres::start(pitcrew)?, Report::default());
    for kind in Kind::ALL {
        let (mut fleet, model) =
            (Fleet::new(pitcrew, &postgres, &[kind]).await?, FakeModel::scripted(shop::good_model()).await?);
        std::fs::write(fleet.dir().join("default.yaml"), "version: 1\n")?;
        fleet.set_all(model.env(Wire::Anthropic));
        for (name, value) in [
            ("DEFAULT_POLICY", "default.yaml"),
            ("SWEEP_SECONDS", "0"),
            ("TOOLCHAINS", "false"),
            ("DAILY_BUDGET_USD", "0"),
        ] {
            fleet.set(&format!("PITCREW_{name}"), value);
        }
        let mut roll_out = RollOut { server: fleet.serve(4).await?, fleet, model, figures: Vec::new() };
        roll_out.onboard(options.repos).await?;
        roll_out.break_main(options.pull_requests).await?;
        roll_out.push_three_times().await?;
        for (name, value, unit, target) in roll_out.figures {
            report.add(format!("{}: {name}", kind.name()), value, unit, target);
        }
    }
    report.note("The model is scripted: this measures Pitcrew's machinery, not how often a fix is found.");
    Ok(report)
}

async fn stock(forge: &FakeForge, name: &str) -> Result<Repo> {
    let repo = shop::stock(forge, name).await?;
    repo.commit("main", "Use the default policy", &[File::deleted(".pitcrew.yaml")]).await?;
    Ok(repo)
}

fn open_fixes(repo: &Repo) -> usize {
    repo.pull_requests().iter().filter(|it| it.head.contains("/fix/") && it.state == "open").count()
}

impl RollOut {
    async fn count(&self, query: &'static str) -> Result<f64> {
        Ok(sqlx::query_scalar::<_, i64>(query).fetch_one(&self.fleet.db).await? as f64)
    }

    /// Returns when no job is left but those that wait for a fix's CI.
    async fn quiet(&self) -> Result<()> {
        let busy = "SELECT count(*) FROM ops.jobs WHERE finished_at IS NULL AND NOT (state = 'scheduled' AND kind = 'follow_up')";
        let mut left = self.count(busy).await?;
        while left > 0.0 {
            left = until("a job to end", async || self.count(busy).await.ok().filter(|now| *now != left))
                .await?;
        }
        Ok(())
    }

    fn conversations(&self) -> usize {
        self.model.requests().iter().filter(|request| request.conversation.turn == 0).count()
    }

    async fn onboard(&mut self, count: usize) -> Result<()> {
        let mut repos = Vec::new();
        for n in 0..count {
            repos.push(stock(self.fleet.forge(), &format!("acme/service-{n}")).await?);
        }
        let began = Instant::now();
        let listing =
            tokio::process::Command::from(self.fleet.command(&["repos", "--refresh"])).output().await?;
        ensure!(listing.status.success(), "{}", String::from_utf8_lossy(&listing.stderr));
        let (took, calls) = (began.elapsed().as_secs_f64(), self.fleet.forge().requests().len());
        let listed = "SELECT count(*) FROM ops.repositories WHERE policy_source = 'default' AND jobs->0->>'state' = 'replayable'";
        let listed = self.count(listed).await?;

        let began = Instant::now();
        for repo in &repos {
            self.server.start_repair(&shop::break_branch(repo, "feature").await?.event()).await?;
        }
        self.quiet().await?;
        let (proven, all) = (
            self.count("SELECT count(*) FROM ops.repairs WHERE proven").await?,
            Some(Target::AtLeast(count as f64)),
        );
        self.figures.extend([
            ("repositories listed, with a replayable job", listed, "", all),
            ("time to list them", took, "s", None),
            ("API calls to list them", calls as f64, "", None),
            ("repositories with a proven fix", proven, "", all),
            ("time for those fixes", began.elapsed().as_secs_f64(), "s", None),
        ]);
        Ok(())
    }

    async fn break_main(&mut self, pull_requests: usize) -> Result<()> {
        let (forge, repo) = (self.fleet.forge(), stock(self.fleet.forge(), "acme/shop").await?);
        let mut runs = vec![shop::break_branch(&repo, "main").await?];
        for branch in (0..pull_requests).map(|n| format!("feature-{n}")) {
            let sha = repo.commit(&branch, "Add notes", &[File::text(format!("src/{branch}"), "")]).await?;
            repo.open_pull_request(&branch, "main").await?;
            runs.push(repo.add_run(RunSpec::failed(branch, sha, shop::CI_LOG)));
        }
        let (calls, conversations) = (forge.requests().len(), self.conversations());
        for run in runs {
            run.event().send(self.server.webhook_url(forge.kind())).await?;
        }
        self.quiet().await?;
        let replays = "SELECT count(*) FROM ops.steps s JOIN ops.repairs r ON r.id = s.job_id WHERE repo = 'acme/shop' AND name = 'reproduce'";
        let fix = repo.pull_requests().pop().map(|fix| fix.html_url).unwrap_or_default();
        let (told, one) =
            (repo.comments().iter().filter(|it| it.body.contains(&fix)).count(), Some(Target::AtMost(1.0)));
        let figures = [
            ("broken main: model conversations", (self.conversations() - conversations) as f64, "", one),
            ("broken main: replays", self.count(replays).await?, "", one),
            ("broken main: fix pull requests", open_fixes(&repo) as f64, "", one),
            (
                "broken main: pull requests pointed to the fix",
                told as f64,
                "",
                Some(Target::AtLeast(pull_requests as f64)),
            ),
            (
                "broken main: API calls",
                (forge.requests().len() - calls) as f64,
                "",
                Some(Target::AtMost(250.0)),
            ),
        ];
        self.figures.extend(figures);
        Ok(())
    }

    /// Each push comes while the model works on the commit before it.
    async fn push_three_times(&mut self) -> Result<()> {
        let (repo, before) = (stock(self.fleet.forge(), "acme/busy").await?, self.conversations());
        let mut held = Vec::new();
        for push in 0..=3 {
            let sha = repo
                .commit(
                    "feature",
                    "Try again",
                    &[File::text("src/total.sh", format!("{}# {push}\n", shop::BROKEN))],
                )
                .await?;
            if push == 0 {
                repo.open_pull_request("feature", "main").await?;
            }
            held.push(self.model.hold(0));
            self.server
                .start_repair(&repo.add_run(RunSpec::failed("feature", sha, shop::CI_LOG)).event())
                .await?;
            held[push].reached().await;
        }
        held.clear();
        self.quiet().await?;
        let turns = self.count("SELECT sum(model_turns)::bigint FROM ops.repairs WHERE repo = 'acme/busy' AND state <> 'published'").await?;
        let (one, begun) = (Some(Target::AtMost(1.0)), self.conversations() - before);
        self.figures.extend([
            ("three more pushes: conversations begun", begun as f64, "", None),
            (
                "three more pushes: turns finished for a commit that was gone",
                turns,
                "",
                Some(Target::AtMost(0.0)),
            ),
            ("three more pushes: fix pull requests", open_fixes(&repo) as f64, "", one),
            ("three more pushes: comments", repo.comments().len() as f64, "", one),
        ]);
        Ok(())
    }
}
