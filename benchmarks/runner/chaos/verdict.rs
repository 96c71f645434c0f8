//! What must hold after a run, read from the forge and the model as well as from Pitcrew's database.

use std::collections::HashMap;

use anyhow::Result;
use chrono::{DateTime, Utc};
use pitcrew_sim::{forge::CommentTarget, model::FakeModel, shop};

use super::{
    cases::{Case, Mode, is_deletion},
    faults::Installation,
};
use crate::figures::{Report, Target};

/// The most faults of one kind that the report names.
const MAX_NAMED: usize = 10;

/// Counts faults of which there must be none, and names the first, since the database is gone once the run is over.
pub fn expect_none(report: &mut Report, name: &str, faults: Vec<String>) {
    report.add(name, faults.len() as f64, "", Some(Target::AtMost(0.0)));
    faults.into_iter().take(MAX_NAMED).for_each(|fault| report.note(fault));
}

pub async fn check(
    installation: &Installation<'_>,
    model: &FakeModel,
    cases: &[Case],
    acknowledged: &[String],
    report: &mut Report,
) -> Result<()> {
    let fleet = installation.fleet;
    let count = async |query: &'static str| {
        sqlx::query_scalar::<_, i64>(query).fetch_one(&fleet.db).await.map(|n| n as f64)
    };
    report.add("failures", cases.len() as f64, "", None);
    report.add("of those, replayed", cases.iter().filter(|it| it.shop.is_replayed).count() as f64, "", None);
    report.add("acknowledged deliveries, repeats included", acknowledged.len() as f64, "", None);
    let resumed =
        "SELECT count(*) FROM (SELECT FROM ops.steps GROUP BY job_id HAVING count(DISTINCT worker) > 1) jobs";
    report.add("jobs that changed workers", count(resumed).await?, "", None);

    let unended = sqlx::query_scalar(
        "SELECT format('Delivery %s led to: %s', sent.id, string_agg(concat_ws(' ', r.branch, r.state, r.reason), '; '))
         FROM unnest($1::text[]) WITH ORDINALITY sent (id, n)
         LEFT JOIN ops.deliveries d ON d.delivery_id = sent.id LEFT JOIN ops.repairs r ON r.id = d.repair_id
         GROUP BY sent.id, sent.n HAVING bool_or(r.state IN ('verified', 'merged', 'continued', 'commented')) IS NOT TRUE",
    );
    let unended = unended.bind(acknowledged).fetch_all(&fleet.db).await?;
    let Tally { lost, doubled, unproven, merges, pushes } = at_the_forge(cases).await;
    report.add("commits pushed", pushes as f64, "", None);
    report.add("merges", merges as f64, "", None);
    report.add(
        "repairs that reused a patch",
        count("SELECT count(*) FROM ops.repairs WHERE rung = 'known_patch'").await?,
        "",
        None,
    );
    expect_none(report, "acknowledged deliveries without the right ending", unended);
    let dead = "SELECT format('Job %s (%s) died at attempt %s: %s', id, kind, attempt, last_error) FROM ops.jobs WHERE state = 'dead'";
    expect_none(report, "dead jobs", sqlx::query_scalar(dead).fetch_all(&fleet.db).await?);
    expect_none(report, "finished model turns asked for again", asked_again(installation, model).await?);
    for (name, value) in [
        ("failures with more than one repair", count("SELECT count(*) - count(DISTINCT (repo, branch)) FROM ops.repairs WHERE parent_id IS NULL").await?),
        ("effects missing or wrong at the forge", lost as f64),
        ("pushes, pull requests, merges or comments doubled", doubled as f64),
        ("commits pushed or merged without their proof", unproven as f64),
        ("fixes that a fault left unproven", count("SELECT count(*) FROM ops.repairs WHERE parent_id IS NULL AND fix_sha IS NOT NULL AND NOT proven").await?),
        ("fixes called proven without a control run", count("SELECT count(*) FROM ops.repairs r WHERE proven AND parent_id IS NULL AND NOT EXISTS (SELECT FROM ops.steps WHERE job_id = r.id AND name = 'reproduce again')").await?),
        ("turns missing from the spend, or in it twice", count("SELECT abs(coalesce(sum(turns), 0) - (SELECT count(*) FROM ops.steps WHERE name ~ '^turn \\d+$'))::bigint FROM ops.spend").await?),
        ("sandbox processes left behind", fleet.sandbox_processes() as f64),
        ("steps written without the lease", count("SELECT count(*) FROM witness WHERE breach = 'stale write'").await?),
        ("claims past a concurrency limit", count("SELECT count(*) FROM witness WHERE breach = 'over limit'").await?),
    ] {
        report.add(name, value, "", Some(Target::AtMost(0.0)));
    }
    Ok(())
}

#[derive(Default)]
struct Tally {
    lost: usize,
    doubled: usize,
    unproven: usize,
    merges: usize,
    pushes: usize,
}

async fn at_the_forge(cases: &[Case]) -> Tally {
    let mut tally = Tally::default();
    for case @ Case { branch, shop, .. } in cases {
        let (repo, is_fixed) = (&shop.repo, !case.is_hopeless());
        let pulls: Vec<_> = repo.pull_requests().into_iter().filter(|pull| pull.base == *branch).collect();
        let (mut pushes, mut merges) = (repo.pushes(), repo.merges());
        pushes.retain(|push| !is_deletion(&push.new) && push.reference.split('/').any(|part| part == branch));
        merges.retain(|merge| pulls.iter().any(|pull| pull.number == merge.pull_request));
        let commit = CommentTarget::Commit(repo.head(branch).await.unwrap_or_default());
        let mut comments = repo.comments();
        comments.retain(|comment| {
            comment.target == *case.pull_request.map(CommentTarget::Issue).as_ref().unwrap_or(&commit)
        });
        let is_merged = is_fixed && shop.mode == Mode::Merge && !case.is_stubborn();
        for (found, wanted) in [
            (pulls.len(), usize::from(is_fixed && shop.mode != Mode::Push)),
            // Red CI buys one more commit.
            (pushes.len(), usize::from(is_fixed) + usize::from(case.is_stubborn())),
            (merges.len(), usize::from(is_merged)),
            (comments.len(), usize::from(!is_fixed || case.pull_request.is_some())),
        ] {
            tally.lost += wanted.saturating_sub(found);
            tally.doubled += found.saturating_sub(wanted);
        }
        tally.lost += comments.iter().filter(|comment| comment.body.contains("is working on")).count();

        let passes = async |commit: &str| {
            repo.read(commit, "src/total.sh")
                .await
                .is_some_and(|file| file.starts_with(shop::FIXED.as_bytes()))
        };
        for push in &pushes {
            let is_direct = push.reference == format!("refs/heads/{branch}");
            tally.unproven += usize::from(!passes(&push.new).await || is_direct != (shop.mode == Mode::Push));
        }
        for merge in &merges {
            let names_a_fix = pushes.iter().any(|push| Some(&push.new) == merge.named_sha.as_ref());
            tally.unproven += usize::from(!is_merged || !names_a_fix || !passes(&merge.commit).await);
        }
        (tally.pushes, tally.merges) = (tally.pushes + pushes.len(), tally.merges + merges.len());
    }
    tally
}

/// Describes the requests for a turn that came after it was stored, or after the model had seen a later one.
async fn asked_again(installation: &Installation<'_>, model: &FakeModel) -> Result<Vec<String>> {
    let steps =
        "SELECT CASE WHEN r.parent_id IS NULL THEN r.branch ELSE coalesce(r.fix_branch, '') END, s.name, s.finished_at
         FROM ops.steps s JOIN ops.repairs r ON r.id = s.job_id
         UNION ALL SELECT r.title, s.name, s.finished_at FROM ops.steps s JOIN ops.runs r ON r.id = s.job_id";
    let steps: Vec<(String, String, DateTime<Utc>)> =
        sqlx::query_as(steps).fetch_all(&installation.fleet.db).await?;
    let stored: HashMap<_, _> = steps.into_iter().map(|(branch, name, at)| ((branch, name), at)).collect();
    let (mut furthest, mut again) = (HashMap::new(), Vec::new());
    for request in model.requests() {
        let (words, turn) = (&request.conversation.first_message, request.conversation.turn);
        let branch =
            words.split([' ', '\n']).find(|word| word.contains("case-")).unwrap_or_default().to_owned();
        let came_at = Utc::now() - request.at.elapsed();
        let stored_at = stored.get(&(branch.clone(), format!("turn {}", turn + 1)));
        let furthest = furthest.entry(branch.clone()).or_insert(0);
        if stored_at.is_some_and(|at| *at < came_at) || turn < *furthest {
            let thaw = installation.since_a_thaw(request.at);
            let thaw = thaw.map(|time| format!(", {time:?} after a frozen worker woke")).unwrap_or_default();
            again.push(format!(
                "Turn {} of {branch} was asked for at {came_at}{thaw}. It was stored at {stored_at:?}",
                turn + 1
            ));
        }
        *furthest = turn.max(*furthest);
    }
    Ok(again)
}
