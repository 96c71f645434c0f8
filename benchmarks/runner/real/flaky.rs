//! How often a patch that changes nothing is called proven on a test that fails half of the time.

use std::path::Path;

use anyhow::Result;
use pitcrew_sim::{
    fleet::{Fleet, Postgres, until},
    forge::{File, Kind, RunSpec},
    model::{FakeModel, Wire},
    shop::{bash, publish, stock},
};

use crate::figures::{Report, Target};

const REPAIRS: usize = 100;
/// As often as a model may offer a patch in one repair.
const OFFERS: usize = 6;
const COIN: &str =
    "[ $(($(od -An -N1 -tu1 /dev/urandom) % 2)) = 0 ] || { echo 'FAIL: the coin fell on tails'; exit 1; }\n";
const LOG: &str = "##[group]Run sh test.sh\n##[endgroup]\nFAIL: the coin fell on tails\n##[error]Process completed with exit code 1.\n";

pub async fn measure(pitcrew: &Path, report: &mut Report) -> Result<()> {
    let script = (0..OFFERS).flat_map(|_| [bash("echo '# Idle.' >> src/total.sh"), publish()]);
    let (postgres, model) =
        (Postgres::start(pitcrew)?, FakeModel::scripted(script.collect::<Vec<_>>()).await?);
    let mut fleet = Fleet::new(pitcrew, &postgres, &[Kind::GitHub]).await?;
    fleet.set_all(model.env(Wire::Anthropic));
    fleet.set("PITCREW_SWEEP_SECONDS", "0");
    let (server, mut proven) = (fleet.serve(1).await?, 0);
    for number in 0..REPAIRS {
        let repo = stock(fleet.forge(), &format!("acme/shop-{number}")).await?;
        let files = [File::text(".pitcrew.yaml", "version: 1\n"), File::text("test.sh", COIN)];
        let sha = repo.commit("main", "Toss a coin", &files).await?;
        let id = server.start_repair(&repo.add_run(RunSpec::failed("main", sha, LOG)).event()).await?;
        // A repair that has seen both answers waits for a rerun, and has proven nothing.
        let query = "SELECT coalesce(proven, false) FROM ops.repairs WHERE id = $1 AND state NOT IN ('queued', 'running')";
        let look =
            async || sqlx::query_scalar::<_, bool>(query).bind(id).fetch_optional(&fleet.db).await.ok()?;
        proven += usize::from(until("the repair to end", look).await?);
    }
    let name = format!("idle patches proven on a flaky test ({proven} of {REPAIRS}, scripted model)");
    report.add(name, 100.0 * proven as f64 / REPAIRS as f64, "%", Some(Target::AtMost(10.0)));
    Ok(())
}
