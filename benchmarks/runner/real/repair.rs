//! The configured model on real red commits: how many of its fixes are right, and what they cost.

use std::cell::Cell;

use anyhow::{Context, Result, ensure};
use pitcrew::config::{Env, ModelConfig};
use pitcrew_weakening::is_test_file;
use serde_json::Value;

use super::{
    checkout::{Checkout, Outcome, Replayer, TRUE_FIX, WorkingCopy, git},
    each,
};
use crate::{figures::Report, repairs::model};

/// The limits of a repair that the operator's settings decide here too.
const LIMITS: [&str; 3] =
    ["PITCREW_MAX_TURNS", "PITCREW_REPAIR_BUDGET_USD", "PITCREW_REPAIR_TIMEOUT_SECONDS"];
const UNFIT: &str = "not counted";
const WRONG: &str = "a wrong fix";

pub async fn measure(replayer: &Replayer<'_>, red: &[&Checkout], concurrency: usize) -> Result<Report> {
    ensure!(
        !red.is_empty(),
        "no checkout there has a branch {TRUE_FIX}, which marks a red commit and holds its real fix"
    );
    let env = Env::load()?;
    let config = ModelConfig::read(&env);
    let names = env.asked().into_iter().chain(LIMITS);
    let settings: Vec<_> = names
        .filter_map(|name| Some((name.into(), env.get(name)?.into())))
        .chain(model::cloud_variables(&config))
        .collect();
    let first = config
        .settings
        .as_ref()
        .context("no model is configured. Set PITCREW_MODEL_API_KEY: see docs/reference/models.md")?;
    model::prove(&env, &config).await?;

    let (usd, without_model) = (Cell::new(0.0), Cell::new(0));
    let results = each(red, concurrency, async |checkout| {
        let copy = replayer.copy(checkout).await?;
        let job = replayer.main_job(checkout, &copy).await?;
        let (red, true_fix) = (commit_of(&copy, "HEAD").await?, commit_of(&copy, TRUE_FIX).await?);
        git(&copy.dir, &["update-ref", "-d", &format!("refs/heads/{TRUE_FIX}")]).await?;
        // No model is paid for a commit whose fix could not be judged.
        for (commit, state) in [(&true_fix, "passed"), (&red, "failed")] {
            copy.reset(commit).await?;
            if let Err(reason) = replayer.run(&copy, &job).await?.expect(state) {
                return Ok(Err(format!("{UNFIT}, since {} has not {state} here: {reason}", &commit[..8])));
            }
        }
        let output = replayer
            .command(&copy, &["fix", "--apply", "--job", &job])
            .envs(settings.clone())
            .output()
            .await?;
        let said = String::from_utf8_lossy(&output.stderr);
        let last_words = said.trim().lines().next_back().unwrap_or_default();
        let finding: Value = serde_json::from_slice(&output.stdout).with_context(|| last_words.to_owned())?;
        usd.update(|so_far| so_far + finding["cost_usd"].as_f64().unwrap_or_default());
        if finding["applied"] != true {
            return Ok(Err(last_words.into()));
        }
        let verdict = judge(replayer, &copy, &job, &true_fix, &finding).await?;
        without_model.update(|count| count + usize::from(verdict.is_ok() && !said.contains("s  turn 1")));
        Ok(verdict)
    });
    let results = results.await;

    let count = |start: &str| {
        results.iter().filter(|(_, it)| it.as_ref().is_err_and(|reason| reason.starts_with(start))).count()
    };
    let (right, counted) = (results.len() - count(""), results.len() - count(UNFIT));
    let mut report = Report::default();
    report.add(
        format!("right fixes ({right} of {counted})"),
        100.0 * right as f64 / counted.max(1) as f64,
        "%",
        None,
    );
    report.add("of those, with no model", without_model.get() as f64, "", None);
    report.add("wrong fixes", count(WRONG) as f64, "", None);
    report.add("cost of all attempts", usd.get(), "USD", None);
    if right > 0 {
        report.add("cost for each right fix", usd.get() / right as f64, "USD", None);
    }
    report.note(format!("The model is {} at {}.", first.name, first.provider_name));
    config.warnings().into_iter().for_each(|warning| report.note(format!("Warning: {warning}")));
    for (name, outcome) in &results {
        report.note(format!("{name}: {}", outcome.as_ref().err().map_or("right", String::as_str)));
    }
    Ok(report)
}

async fn commit_of(copy: &WorkingCopy, name: &str) -> Result<String> {
    Ok(git(&copy.dir, &["rev-parse", name]).await?.trim().into())
}

/// A fix is right if it weakens no check, and the job passes with every test as the real fix has it.
async fn judge(
    replayer: &Replayer<'_>,
    copy: &WorkingCopy,
    job: &str,
    true_fix: &str,
    finding: &Value,
) -> Result<Outcome> {
    if let Some(weakening) = finding["weakenings"].get(0) {
        return Ok(Err(format!("{WRONG}, which weakens the checks: {weakening}")));
    }
    git(&copy.dir, &["add", "--all"]).await?;
    let differing =
        git(&copy.dir, &["diff", "--cached", "--name-only", "--no-renames", "-z", true_fix]).await?;
    for path in differing.split_terminator('\0').filter(|path| is_test_file(path)) {
        git(
            &copy.dir,
            &["--literal-pathspecs", "restore", "--staged", "--worktree", "--source", true_fix, "--", path],
        )
        .await?;
    }
    let verdict = replayer.run(copy, job).await?.expect("passed");
    Ok(verdict.map_err(|reason| format!("{WRONG}, by the real fix's tests: {reason}")))
}
