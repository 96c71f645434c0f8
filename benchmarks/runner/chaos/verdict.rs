//! What must hold after a run, read from the forge and the model as well as from Pitcrew's database.

use std::collections::HashMap;

use anyhow::Result;
use chrono::{DateTime, Utc};
use pitcrew_sim::{fleet::Fleet, github::CommentTarget, model::FakeModel, shop};

use super::{Case, HOPELESS};
use crate::figures::{Report, Target};

pub async fn check(
    fleet: &Fleet,
    model: &FakeModel,
    cases: &[Case],
    acknowledged: &[String],
    report: &mut Report,
) -> Result<()> {
    let count = async |query: &'static str| {
        sqlx::query_scalar::<_, i64>(query).fetch_one(&fleet.db).await.map(|n| n as f64)
    };
    report.add("failures", cases.len() as f64, "", None);
    report.add("acknowledged deliveries, repeats included", acknowledged.len() as f64, "", None);
    let resumed =
        "SELECT count(*) FROM (SELECT FROM ops.steps GROUP BY job_id HAVING count(DISTINCT worker) > 1) jobs";
    report.add("repairs that changed workers", count(resumed).await?, "", None);

    let unended = sqlx::query_scalar::<_, i64>(
        "SELECT count(*) FROM unnest($1::text[]) sent (id) WHERE NOT EXISTS (
             SELECT FROM ops.deliveries d JOIN ops.repairs r ON r.id = d.repair_id
             WHERE d.delivery_id = sent.id AND r.state IN ('published', 'commented'))",
    );
    let unended = unended.bind(acknowledged).fetch_one(&fleet.db).await? as f64;
    let (lost, doubled) = at_the_forge(cases).await;
    for (name, value) in [
        ("acknowledged deliveries without the right ending", unended),
        ("failures with more than one repair", count("SELECT count(*) - count(DISTINCT (repo, branch)) FROM ops.repairs").await?),
        ("effects missing or wrong at the forge", lost as f64),
        ("pushes, pull requests or comments doubled", doubled as f64),
        ("finished model turns asked for again", asked_again(fleet, model).await? as f64),
        ("turns missing from the spend, or in it twice", count("SELECT abs(coalesce(sum(turns), 0) - (SELECT count(*) FROM ops.steps WHERE name ~ '^turn \\d+$'))::bigint FROM ops.spend").await?),
        ("sandbox processes left behind", fleet.sandbox_processes() as f64),
("steps written without the lease", count("SELECT count(*) FROM witness WHERE breach = 'stale write'").await?),
        ("claims past a concurrency limit", count("SELECT count(*) FROM witness WHERE breach = 'over limit'").await?),
    ] {
        report.add(name, value, "", Some(Target::AtMost(0.0)));
    }
    let odd = "SELECT concat_ws(' ', branch, state, reason) FROM ops.repairs WHERE state NOT IN ('published', 'commented') LIMIT 5";
    sqlx::query_scalar::<_, String>(odd)
        .fetch_all(&fleet.db)
        .await?
        .into_iter()
        .for_each(|repair| report.note(repair));
    Ok(())
}

/// How many effects are missing, and how many are too many.
async fn at_the_forge(cases: &[Case]) -> (usize, usize) {
    let (mut lost, mut doubled) = (0, 0);
    for Case { repo, branch } in cases {
        let commit = CommentTarget::Commit(repo.head(branch).await.unwrap_or_default());
        let pulls: Vec<_> = repo.pull_requests().into_iter().filter(|pull| pull.base == *branch).collect();
        let pushes =
            repo.pushes().iter().filter(|push| push.reference.contains(&format!("/{branch}/"))).count();
        let comments = repo.comments().iter().filter(|comment| comment.target == commit).count();
        let hopeless = usize::from(branch.ends_with(HOPELESS));
        for (found, wanted) in [(pulls.len(), 1 - hopeless), (pushes, 1 - hopeless), (comments, hopeless)] {
            lost += wanted.saturating_sub(found);
            doubled += found.saturating_sub(wanted);
        }
        for pull in pulls {
            lost += usize::from(
                repo.read(&pull.head, "src/total.sh").await.as_deref() != Some(shop::FIXED.as_bytes()),
            );
        }
    }
    (lost, doubled)
}

/// Requests for a turn that came after it was stored, or after the model had seen a later one.
async fn asked_again(fleet: &Fleet, model: &FakeModel) -> Result<usize> {
    let steps =
        "SELECT r.branch, s.name, s.finished_at FROM ops.steps s JOIN ops.repairs r ON r.id = s.job_id";
    let steps: Vec<(String, String, DateTime<Utc>)> = sqlx::query_as(steps).fetch_all(&fleet.db).await?;
    let stored: HashMap<_, _> = steps.into_iter().map(|(branch, name, at)| ((branch, name), at)).collect();
    let (mut furthest, mut again) = (HashMap::new(), 0);
    for request in model.requests() {
        let (words, turn) = (&request.conversation.first_message, request.conversation.turn);
        let branch = words.split(' ').find(|word| word.starts_with("case-")).unwrap_or_default().to_owned();
        let is_stored = stored
            .get(&(branch.clone(), format!("turn {}", turn + 1)))
            .is_some_and(|at| *at < Utc::now() - request.at.elapsed());
        let furthest = furthest.entry(branch).or_insert(0);
        again += usize::from(is_stored || turn < *furthest);
        *furthest = turn.max(*furthest);
    }
    Ok(again)
}
