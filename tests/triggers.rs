//! Which runs count as a commit's CI, and how a workflow is known again on another commit.

use pitcrew_sim::forge::{File, Person, Run, RunSpec};

use crate::harness::*;

on_both_forges!(
    a_scheduled_run_is_repaired_only_once_the_policy_adds_it,
    a_failed_push_that_joins_a_scheduled_runs_repair_is_repaired_alone,
    a_run_started_by_hand_neither_confirms_a_fix_nor_fails_it,
    an_added_trigger_counts_for_the_fix_too,
    only_a_push_turns_the_branch_green,
    a_request_finds_no_failure_in_a_scheduled_run,
    a_sweep_passes_over_a_scheduled_run,
    a_workflow_is_ignored_by_its_file,
    a_repair_that_stored_only_a_workflows_name_is_still_followed,
    a_policy_of_one_line_admits_any_branch_but_hootlines_needs_its_keys,
);

const DEPLOY_LOG: &str = "error: production refused the migration";

fn started_by(trigger: &str, spec: RunSpec) -> RunSpec {
    RunSpec { trigger: Some(trigger.into()), ..spec }
}

fn by_hand(kind: Kind) -> &'static str {
    match kind {
        Kind::GitHub => "workflow_dispatch",
        Kind::GitLab => "web",
    }
}

/// Commits the fault to `feature`, where nothing has run yet.
async fn break_feature(shop: &Shop) -> String {
    shop.repo.commit("feature", "Break", &[File::text("src/total.sh", BROKEN)]).await.unwrap()
}

/// Adds the run, and waits for all that its webhook sets off.
async fn report(shop: &mut Shop, spec: RunSpec) -> Run {
    let run = shop.repo.add_run(spec);
    shop.tell(&run.event()).await;
    run
}

/// The fix's branch and its head.
async fn fix_head(shop: &Shop) -> (String, String) {
    let branch = shop.fix().head;
    let sha = shop.repo.head(&branch).await.unwrap();
    (branch, sha)
}

fn brief(shop: &Shop) -> String {
    shop.model.requests().remove(0).conversation.first_message
}

async fn a_scheduled_run_is_repaired_only_once_the_policy_adds_it(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    let sha = break_feature(&shop).await;
    let run = shop.repo.add_run(started_by("schedule", RunSpec::failed("feature", sha, CI_LOG)));
    let delivery = run.event();
    let id = shop.deliver(&delivery).await;
    assert_ended(&shop.end_of(id).await, "skipped", "add `schedule` to triggers in the policy");
    assert_eq!((shop.forge().writes(), shop.model.requests().len()), (0, 0));

    shop.add_to_policy("triggers: [schedule]").await;
    let id = shop.deliver(&delivery).await;
    shop.expect_pull_request(&shop.end_of(id).await).await;
}

#[tokio::test]
async fn a_check_suite_has_the_trigger_of_its_run() {
    let mut shop = Shop::new(good_model()).await;
    let sha = break_feature(&shop).await;
    for trigger in ["pull_request_target", "workflow_run", "release"] {
        let run = shop.repo.add_run(started_by(trigger, RunSpec::failed("feature", &sha, DEPLOY_LOG)));
        let id = shop.deliver(&run.check_suite_event()).await;
        assert_ended(&shop.end_of(id).await, "skipped", &format!("was started by `{trigger}`"));
    }
    assert_eq!(shop.forge().writes(), 0);
}

#[tokio::test]
async fn a_child_pipeline_has_the_trigger_of_its_root() {
    let mut shop = Shop::at(Kind::GitLab, good_model()).await;
    let sha = break_feature(&shop).await;
    let (green, red) = (|| RunSpec::passed("feature", &sha), |log| RunSpec::failed("feature", &sha, log));
    let nightly = shop.repo.add_run(started_by("schedule", green()));
    let push = shop.repo.add_run(green());
    let stage = shop.repo.add_run(RunSpec { parent: Some(nightly.id()), ..green() });
    let deploy = shop.repo.add_run(RunSpec { parent: Some(stage.id()), ..red(DEPLOY_LOG) });
    let test = shop.repo.add_run(RunSpec { parent: Some(push.id()), ..red(CI_LOG) });
    assert_ended(&shop.repair_run(&deploy).await, "skipped", "child pipeline was started by `schedule`");

    let repair = shop.repair_run(&test).await;
    shop.expect_pull_request(&repair).await;
    assert!(!brief(&shop).contains(DEPLOY_LOG));
}

async fn a_failed_push_that_joins_a_scheduled_runs_repair_is_repaired_alone(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    shop.only_receive().await;
    let sha = break_feature(&shop).await;
    let nightly = shop.repo.add_run(started_by("schedule", RunSpec::failed("feature", &sha, DEPLOY_LOG)));
    let id = shop.deliver(&nightly.event()).await;
    let push = shop.repo.add_run(RunSpec::failed("feature", &sha, CI_LOG));
    assert_eq!(shop.send(&push.event()).await.1["reason"], "repair_already_in_progress");

    shop.server = None;
    shop.server().await;
    shop.expect_pull_request(&shop.end_of(id).await).await;
    assert!(!brief(&shop).contains(DEPLOY_LOG));
}

async fn a_run_started_by_hand_neither_confirms_a_fix_nor_fails_it(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    shop.add_to_policy("mode: auto_merge").await;
    let repair = shop.run_repair().await;
    let (branch, sha) = fix_head(&shop).await;
    report(&mut shop, started_by(by_hand(kind), RunSpec::passed(&branch, &sha))).await;
    report(&mut shop, started_by(by_hand(kind), RunSpec::failed(&branch, &sha, DEPLOY_LOG))).await;
    assert_eq!(shop.column("SELECT state FROM ops.repairs").await, ["published"]);

    shop.ci_says(&branch, "success").await;
    assert_ended(&shop.state(&repair).await, "merged", "CI is green");
}

async fn an_added_trigger_counts_for_the_fix_too(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    shop.add_to_policy(&format!("triggers: [{}]", by_hand(kind))).await;
    let repair = shop.run_repair().await;
    let (branch, sha) = fix_head(&shop).await;
    report(&mut shop, started_by(by_hand(kind), RunSpec::passed(branch, sha))).await;
    assert_ended(&shop.state(&repair).await, "verified", "CI is green");
}

async fn only_a_push_turns_the_branch_green(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    let repair = shop.run_repair().await;
    let sha = shop.repo.commit("feature", "Mend", &[File::text("src/total.sh", FIXED)]).await.unwrap();
    report(&mut shop, started_by("schedule", RunSpec::passed("feature", &sha))).await;
    assert_ended(&shop.state(&repair).await, "published", "opened");

    shop.repo.add_run(started_by(by_hand(kind), RunSpec::failed("feature", &sha, DEPLOY_LOG)));
    shop.ci_says("feature", "success").await;
    assert_ended(&shop.state(&repair).await, "closed", "turned green");
}

async fn a_request_finds_no_failure_in_a_scheduled_run(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    let sha = break_feature(&shop).await;
    let nightly = shop.repo.add_run(started_by("schedule", RunSpec::failed("feature", sha, DEPLOY_LOG)));
    let number = shop.repo.open_pull_request("feature", "main").await.unwrap();
    shop.tell(&shop.repo.comment(number, Person::Writer, "/pitcrew")).await;
    assert_has(shop.column("SELECT reason FROM ops.repairs").await.concat(), "no pipeline is failing");

    let (succeeded, said) = shop.cli(&["repair", &nightly.url()]).await;
    assert!(!succeeded, "{said}");
    assert_has(said, "add `schedule` to triggers");
    assert!(shop.model.requests().is_empty());
}

async fn a_sweep_passes_over_a_scheduled_run(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    if kind == Kind::GitHub {
        let settings = shop.forge().token_env();
        shop.set_all(settings);
    }
    shop.set("PITCREW_SWEEP_SECONDS", "1");
    shop.server().await;
    shop.wait_for("SELECT count(*) FROM pitcrew.sweeps", &["1"]).await;

    let main = shop.repo.head("main").await.unwrap();
    shop.repo.add_run(started_by("schedule", RunSpec::failed("main", main, DEPLOY_LOG)));
    shop.push_broken_commit().await;
    shop.wait_for("SELECT branch || ' ' || state FROM ops.repairs", &["feature published"]).await;
}

async fn a_workflow_is_ignored_by_its_file(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    shop.add_to_policy("ignoredWorkflows: [ship.yml]").await;
    let spec = RunSpec::failed("feature", break_feature(&shop).await, CI_LOG);
    let run = shop.repo.add_run(RunSpec { path: Some(".github/workflows/ship.yml".into()), ..spec });
    assert_ended(&shop.repair_run(&run).await, "skipped", "ignoredWorkflows");
}

#[tokio::test]
async fn a_workflow_is_known_by_its_path_whatever_its_runs_are_called() {
    let mut shop = Shop::new(good_model()).await;
    shop.add_to_policy("mode: auto_merge").await;
    let named = |file: &str, name: &str, spec| RunSpec {
        path: Some(format!(".github/workflows/{file}")),
        run_name: Some(name.into()),
        ..spec
    };
    let red = RunSpec::failed("feature", break_feature(&shop).await, CI_LOG);
    let repair = shop.repair_run(&shop.repo.add_run(named("ci.yml", "Checks", red))).await;
    let (branch, sha) = fix_head(&shop).await;
    report(&mut shop, named("label.yml", "Checks", RunSpec::passed(&branch, &sha))).await;
    assert!(shop.repo.merges().is_empty(), "another workflow of the same name has passed");

    shop.repo.add_run(named("ci.yml", "Checks, try 1", RunSpec::failed(&branch, &sha, CI_LOG)));
    report(&mut shop, named("ci.yml", "Checks, try 2", RunSpec::passed(&branch, &sha))).await;
    assert_ended(&shop.state(&repair).await, "merged", "CI is green");
}

async fn a_repair_that_stored_only_a_workflows_name_is_still_followed(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    let repair = shop.run_repair().await;
    let name = if kind == Kind::GitHub { "CI" } else { "pipeline" };
    execute(&shop.db, &format!("UPDATE pitcrew.repairs SET workflows = '{{{name}}}'")).await;
    let (branch, sha) = fix_head(&shop).await;
    report(&mut shop, RunSpec { path: Some("ci/checks.yml".into()), ..RunSpec::passed(branch, sha) }).await;
    assert_ended(&shop.state(&repair).await, "verified", "CI is green");
}

async fn a_policy_of_one_line_admits_any_branch_but_hootlines_needs_its_keys(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    shop.commit_to_main(&[File::deleted(".pitcrew.yaml"), File::text(".hootline.yaml", "version: 1\n")])
        .await;
    assert_ended(&shop.run_repair().await, "skipped", "the required key `allowedBranches` is missing");

    shop.set_policy("version: 1\n").await;
    let id = shop.deliver(&shop.break_branch("any/branch/at-all").await.event()).await;
    // A repair has a mode once it is admitted.
    shop.wait_for(&format!("SELECT mode FROM pitcrew.repairs WHERE id = {id}"), &["pr_mr"]).await;
}
