//! The forges' clients: credentials, paging, rate limits, and each forge's own refusals.

use std::time::Duration;

use pitcrew_sim::{
    forge::{Fault, File, JobSpec, RunSpec},
    model::Turn,
};

use crate::harness::*;

on_both_forges!(
    a_pipeline_that_cannot_be_rerun_goes_to_the_model_at_once,
    a_run_that_its_twin_cancelled_does_not_count,
    a_missing_permission_is_named,
    a_failed_job_on_a_later_page_is_found,
    a_forges_passing_trouble_costs_no_attempt,
);

#[tokio::test]
async fn an_apps_token_is_narrowed_and_reused() {
    let mut shop = Shop::new(good_model()).await;
    stock(shop.forge(), "acme/other").await.unwrap();
    let repair = shop.run_repair().await;
    shop.expect_pull_request(&repair).await;
    let [token] = &shop.forge().tokens_issued()[..] else { panic!("one token serves a whole repair") };
    assert_eq!(token.repositories, ["shop"]);
    assert_eq!(
        token.permissions.keys().collect::<Vec<_>>(),
        ["actions", "checks", "contents", "deployments", "metadata", "pull_requests", "statuses"]
    );
}

#[tokio::test]
async fn a_token_is_renewed_before_it_expires() {
    let mut shop = Shop::new(vec![edit().after(Duration::from_secs(4)), publish()]).await;
    shop.forge().set_token_lifetime(Duration::from_secs(8));
    let repair = shop.run_repair().await;
    shop.expect_pull_request(&repair).await;
    assert!(shop.forge().tokens_issued().len() >= 2);
    assert!(shop.forge().requests().iter().all(|request| request.status != 401));
}

#[tokio::test]
async fn a_revoked_token_is_replaced() {
    let mut shop = Shop::new(good_model()).await;
    let gate = shop.model.hold(1);
    let id = shop.start_repair().await;
    gate.reached().await;
    shop.forge().revoke_tokens();
    drop(gate);
    shop.expect_pull_request(&shop.end_of(id).await).await;
}

#[tokio::test]
async fn a_plain_token_works_and_a_wrong_one_is_named() {
    let mut shop = Shop::new(good_model()).await;
    shop.set_all(["GITHUB_APP_ID", "GITHUB_APP_PRIVATE_KEY"].map(|name| (name.into(), String::new())));
    shop.set("GITHUB_TOKEN", "wrong-token");
    let repair = shop.run_repair().await;
    assert_ended(&repair, "failed", "GITHUB_TOKEN");

    let settings = shop.forge().token_env();
    shop.set_all(settings);
    shop.server = None;
    assert!(shop.cli(&["jobs", "retry", &repair.id.to_string()]).await.0);
    shop.server().await;
    shop.expect_pull_request(&shop.end_of(repair.id).await).await;
}

async fn a_missing_permission_is_named(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    let (denied, named) = match kind {
        Kind::GitHub => ("actions", "needs the permission `actions: read`"),
        Kind::GitLab => ("api", "`api`"),
    };
    shop.forge().deny_permission(denied);
    assert_ended(&shop.run_repair().await, "failed", named);
}

async fn a_failed_job_on_a_later_page_is_found(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    let sha = shop.repo.commit("feature", "Break", &[File::text("src/total.sh", BROKEN)]).await.unwrap();
    let mut spec = RunSpec::failed("feature", sha, "error: found on page three");
    let passed = |n| JobSpec::passed(format!("job {n}"));
    spec.jobs.splice(0..0, (0..230).map(passed));
    let run = shop.repo.add_run(spec);
    shop.repair_run(&run).await;
    assert_has(&shop.model.requests()[0].conversation.first_message, "error: found on page three");
}

#[tokio::test]
async fn rate_limits_are_snoozes_that_cost_no_attempt() {
    let mut shop = Shop::new(good_model()).await;
    shop.forge().inject("GET", "/jobs", Fault::PrimaryRateLimit { reset_in: Duration::from_secs(1) });
    shop.forge().inject(
        "POST",
        "/pulls",
        Fault::SecondaryRateLimit { retry_after: Some(Duration::from_secs(1)) },
    );
    let repair = shop.run_repair().await;
    shop.expect_pull_request(&repair).await;
    assert_eq!(shop.forge().faults_served(), 2);
    assert_eq!(shop.column("SELECT attempt FROM ops.jobs WHERE kind = 'repair'").await, ["1"]);
}

async fn a_forges_passing_trouble_costs_no_attempt(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    shop.forge().inject("GET", "/jobs", Fault::Before(500));
    shop.forge().inject("POST", "git-receive-pack", Fault::Before(503));
    shop.repo.stall_pushes(1);
    shop.repo.miss_new_branches(1);
    let repair = shop.run_repair().await;
    shop.expect_pull_request(&repair).await;
    assert!(shop.forge().requests().iter().any(|request| matches!(request.status, 400 | 422)));
    assert_eq!(shop.column("SELECT attempt FROM ops.jobs WHERE kind = 'repair'").await, ["1"]);
}

#[tokio::test]
async fn a_fine_grained_token_verifies_a_fix_but_not_past_a_check_that_it_cannot_read() {
    let mut shop = Shop::new(good_model()).await;
    let (settings, token) = (shop.forge().token_env(), shop.forge().fine_grained_token());
    shop.set_all(settings);
    shop.set("GITHUB_TOKEN", token);
    let repair = shop.run_repair().await;
    let fix = shop.expect_pull_request(&repair).await;
    shop.ci_says(&fix.head, "success").await;
    assert_ended(&shop.state(&repair).await, "verified", "CI is green");

    shop.add_to_policy("mode: auto_merge").await;
    let repair = shop.repair_run(&shop.break_branch("other").await).await;
    let head = shop.fix().head;
    shop.repo.add_external_check(&head, &shop.repo.head(&head).await.unwrap(), "scan", "unsafe");
    shop.ci_says(&head, "success").await;
    assert_ended(&shop.state(&repair).await, "published", "opened");
    assert!(shop.repo.merges().is_empty());
}

async fn a_pipeline_that_cannot_be_rerun_goes_to_the_model_at_once(kind: Kind) {
    let rerun = Turn::call("rerun_pipeline", serde_json::json!({"reason": "It looks like chance."}));
    let mut shop = Shop::at(kind, vec![rerun, edit(), publish()]).await;
    let run = shop.push_broken_commit().await;
    run.forbid_reruns();
    let repair = shop.repair_run(&run).await;
    shop.expect_pull_request(&repair).await;
    let heard = shop.model_heard(1);
    assert!(heard.contains("cannot be rerun (") && !heard.contains("permission"), "{heard}");
}

async fn a_run_that_its_twin_cancelled_does_not_count(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    let repair = shop.run_repair().await;
    let fix = shop.fix();
    let passed = RunSpec::passed(&fix.head, shop.repo.head(&fix.head).await.unwrap());
    let cancelled = shop.repo.add_run(RunSpec { conclusion: "cancelled".into(), ..passed.clone() });
    shop.tell(&cancelled.event()).await;
    assert_ended(&shop.state(&repair).await, "published", "opened");

    let twin = shop.repo.add_run(RunSpec { pull_request: Some(fix.number), ..passed });
    shop.tell(&twin.event()).await;
    assert_ended(&shop.state(&repair).await, "verified", "CI is green");
}

#[tokio::test]
async fn a_refused_follow_up_shows_its_cause_and_looks_again() {
    let mut shop = Shop::new(good_model()).await;
    let repair = shop.run_repair().await;
    shop.forge().inject("GET", "/check-runs", Fault::Before(403));
    shop.ci_says(&shop.fix().head, "success").await;
    assert_ended(&shop.state(&repair).await, "published", "GitHub answered 403");
    shop.ci_says(&shop.fix().head, "success").await;
    assert_ended(&shop.state(&repair).await, "verified", "CI is green");
}
