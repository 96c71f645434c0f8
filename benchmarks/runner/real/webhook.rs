//! A planted fault's way from a webhook to a pull request, under a policy of one line.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use pitcrew_policy::{FILE_NAME, SHORTEST};
use pitcrew_sim::{
    fleet::{Fleet, Postgres, Replica},
    forge::{File, JobSpec, Kind, Repo, RunSpec, StepSpec},
};

use super::{
    checkout::{JobRun, Outcome, Replayer, WorkingCopy, git},
    faults::Fault,
};

/// What CI says in the repair that must prove nothing.
const OTHER_FAILURE: &str = "FAILED tests/test_elsewhere.py::test_other - assert 1 == 2\n1 failed in 0.1s";

/// A fleet with a fake forge of each kind, and no model.
pub struct Deployment {
    server: Replica,
    fleet: Fleet,
    _postgres: Postgres,
}

pub struct Imported {
    repo: Repo,
    kind: Kind,
}

impl Deployment {
    pub async fn start(replayer: &Replayer<'_>) -> Result<Self> {
        let postgres = Postgres::start(replayer.pitcrew)?;
        let mut fleet = Fleet::new(replayer.pitcrew, &postgres, &[Kind::GitHub, Kind::GitLab]).await?;
        fleet.set_all(replayer.settings());
        fleet.set("PITCREW_SWEEP_SECONDS", "0");
        Ok(Self { server: fleet.serve(1).await?, fleet, _postgres: postgres })
    }

    /// Puts the checkout's files on a fake forge as one commit, and adds the policy.
    pub async fn import(&self, copy: &WorkingCopy) -> Result<Imported> {
        let is_github = copy.dir.join(".github/workflows").is_dir();
        let forge = &self.fleet.forges[usize::from(!is_github)];
        let repo = forge.create_repo(&format!("real/project-{:08x}", rand::random::<u32>())).await?;
        let commit = git(&copy.dir, &["commit-tree", "-m", "Import", "HEAD^{tree}"]).await?;
        git(&copy.dir, &["update-ref", "refs/import", commit.trim()]).await?;
        repo.git(&["fetch", "--quiet", &copy.dir.display().to_string(), "+refs/import:refs/heads/main"])
            .await?;
        repo.commit("main", "Add the policy", &[File::text(FILE_NAME, SHORTEST)]).await?;
        Ok(Imported { repo, kind: forge.kind() })
    }

    /// Whether a patch for the fault is called proven although CI's log shows another failure.
    pub async fn proves_with_another_log(
        &self,
        imported: &Imported,
        fault: &Fault,
        failure: &JobRun,
    ) -> Result<bool> {
        let sound = imported.repo.read("main", &fault.path).await.context("the planted file is gone")?;
        let id = self.deliver(imported, "main", fault, failure, OTHER_FAILURE).await?;
        let (_, _, proven) = self.end_of(id).await?;
        imported
            .repo
            .commit("main", "Take the fault out", &[File::text(&fault.path, String::from_utf8(sound)?)])
            .await?;
        Ok(proven)
    }

    /// Returns how the repair went, and the seconds that it took.
    pub async fn repair(
        &self,
        imported: &Imported,
        fault: &Fault,
        failure: &JobRun,
    ) -> Result<(Outcome, f64)> {
        let id =
            self.deliver(imported, &fault.kind.replace(' ', "-"), fault, failure, &failure.output).await?;
        let started = Instant::now();
        let outcome = match self.end_of(id).await? {
            (state, _, true) if state == "published" => Ok(()),
            (state, reason, _) => Err(format!("{state}: {reason}")),
        };
        Ok((outcome, started.elapsed().as_secs_f64()))
    }

    async fn deliver(
        &self,
        imported: &Imported,
        branch: &str,
        fault: &Fault,
        failure: &JobRun,
        output: &str,
    ) -> Result<i64> {
        let sha =
            imported.repo.commit(branch, "Plant a fault", &[File::text(&fault.path, &fault.content)]).await?;
        let step = failure.reason.trim_start_matches('`').split("` failed").next().unwrap_or_default();
        let name = failure.name.split_once(':').map_or("", |(_, name)| name);
        let ran = JobSpec::ran(imported.kind, name, &[(step.trim_start_matches("Run "), output, 1)]);
        let job = JobSpec { steps: vec![StepSpec::new(step, "failure")], ..ran };
        let path = Some(failure.workflow.clone()).filter(|_| imported.kind == Kind::GitHub);
        let run = imported.repo.add_run(RunSpec { path, ..RunSpec::of_jobs(branch, sha, vec![job]) });
        self.server.start_repair(&run.event()).await
    }

    /// The repair's state, its reason, and whether it is proven. One that waits for a rerun is over here.
    async fn end_of(&self, id: i64) -> Result<(String, String, bool)> {
        loop {
            let row = sqlx::query_as(
                "SELECT state, coalesce(reason, ''), coalesce(proven, false) FROM ops.repairs WHERE id = $1",
            );
            let row: (String, String, bool) = row.bind(id).fetch_one(&self.fleet.db).await?;
            if !["queued", "running"].contains(&row.0.as_str()) {
                return Ok(row);
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}
