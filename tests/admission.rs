//! Failures that get no repair, each with a reason that says what to do.

use pitcrew_sim::{
    forge::{File, RunSpec},
    model::Turn,
};

use crate::harness::*;

on_both_forges!(
    a_missing_policy_is_looked_for_again_on_redelivery,
    the_policy_can_stop_a_repair,
    the_state_of_the_forge_can_stop_a_repair,
    a_branch_deleted_during_the_repair_gets_nothing,
    attempts_on_one_commit_run_out,
    a_branch_in_the_way_of_the_fix_is_found_before_the_model_is_paid,
);

async fn a_missing_policy_is_looked_for_again_on_redelivery(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    let run = shop.push_broken_commit().await;
    // The failing branch still has one, which must not count.
    shop.commit_to_main(&[File::deleted(".pitcrew.yaml")]).await;
    let delivery = run.event();
    let id = shop.deliver(&delivery).await;
    assert_ended(&shop.end_of(id).await, "skipped", "pitcrew init");
    assert_eq!(shop.column("SELECT state FROM ops.deliveries").await, ["skipped"]);
    assert_eq!(shop.send(&run.event()).await.1["reason"], "failure_already_handled");

    shop.commit_to_main(&[File::text(".hootline.yaml", format!("\u{feff}{}", POLICY.replace('\n', "\r\n")))])
        .await;
    let id = shop.deliver(&delivery).await;
    let pull = shop.expect_pull_request(&shop.end_of(id).await).await;
    assert!(pull.head.starts_with("hootline/fix/feature/"));
    assert_eq!(shop.send(&delivery).await.1["reason"], "duplicate_delivery");
}

async fn the_policy_can_stop_a_repair(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    let with_command = |command| POLICY.replace("sh test.sh", command);
    for (n, (policy, reason)) in [
        (POLICY.replace("allowedFileGlobs", "allowedFilesGlob"), ".pitcrew.yaml:3:"),
        (format!("{POLICY}#{}", "x".repeat(300_000)), "the policy is invalid"),
        (POLICY.replace("['**']", "[main]"), "add it to allowedBranches"),
        (format!("{POLICY}maxSnapshotBytes: 10"), "Raise maxSnapshotBytes"),
        (with_command("no-such-tool --check"), "no-such-tool: command not found. Install it"),
    ]
    .into_iter()
    .enumerate()
    {
        shop.set_policy(&policy).await;
        let run = shop.break_branch(&format!("branch-{n}")).await;
        assert_ended(&shop.repair_run(&run).await, "skipped", reason);
    }
    assert!(shop.model.requests().is_empty());
}

async fn the_state_of_the_forge_can_stop_a_repair(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;

    let run = shop.break_branch("old").await;
    run.expire_logs();
    assert_ended(&shop.repair_run(&run).await, "skipped", "expired or were deleted. Rerun the pipeline");

    let run = shop.break_branch("gone").await;
    shop.repo.delete_branch("gone").await.unwrap();
    assert_ended(&shop.repair_run(&run).await, "skipped", "branch gone was deleted");

    let run = shop.break_branch("moved").await;
    shop.repo.commit("moved", "Go on", &[File::text("more", "")]).await.unwrap();
    assert_ended(&shop.repair_run(&run).await, "skipped", "has moved on");

    let run = shop.break_branch("pitcrew/fix/main/0123456789ab").await;
    assert_ended(&shop.repair_run(&run).await, "skipped", "a fix branch starts no repair");

    let sha = shop.repo.head("moved").await.unwrap();
    let fork = shop.repo.add_run(RunSpec { from_fork: true, ..RunSpec::failed("moved", sha, CI_LOG) });
    let repairs = shop.column("SELECT id FROM ops.repairs ORDER BY id").await;
    shop.tell(&fork.event()).await;
    assert_eq!(shop.column("SELECT id FROM ops.repairs ORDER BY id").await, repairs);
    if kind == Kind::GitHub {
        assert_eq!(shop.send(&fork.check_suite_event()).await.1["reason"], "no_branch");
    }
    assert!(shop.model.requests().is_empty());
}

async fn a_branch_deleted_during_the_repair_gets_nothing(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    let gate = shop.model.hold(1);
    let id = shop.start_repair().await;
    gate.reached().await;
    shop.repo.delete_branch("feature").await.unwrap();
    drop(gate);
    assert_ended(&shop.end_of(id).await, "skipped", "was deleted");
    shop.expect_nothing_published();
}

async fn attempts_on_one_commit_run_out(kind: Kind) {
    let mut shop = Shop::at(kind, vec![Turn::text("No idea.")]).await;
    shop.push_broken_commit().await;
    let sha = shop.repo.head("feature").await.unwrap();
    for (state, reason) in
        [("unfixed", "No idea"), ("unfixed", "No idea"), ("skipped", "2 attempts are spent")]
    {
        let run = shop.repo.add_run(RunSpec::failed("feature", &sha, CI_LOG));
        assert_ended(&shop.repair_run(&run).await, state, reason);
    }
}

#[tokio::test]
async fn without_a_model_the_failure_is_still_reproduced() {
    let mut shop = Shop::new(good_model()).await;
    shop.set("PITCREW_MODEL_API_KEY", "");
    assert_ended(&shop.run_repair().await, "skipped", "no model is configured");
    assert_eq!(
        shop.column("SELECT name FROM ops.steps ORDER BY finished_at").await,
        ["admit", "collect", "reproduce", "weigh", "known patches", "lead"]
    );
}

async fn a_branch_in_the_way_of_the_fix_is_found_before_the_model_is_paid(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    let run = shop.push_broken_commit().await;
    let (delivery, sha) = (run.event(), shop.repo.head("feature").await.unwrap());
    for other in ["pitcrew", "pitcrew/fix/feature", &format!("pitcrew/fix/feature/{}/mine", &sha[..12])] {
        shop.repo.git(&["branch", other, "main"]).await.unwrap();
        let id = shop.deliver(&delivery).await;
        assert_ended(&shop.end_of(id).await, "skipped", &format!("beside the branch {other}."));
        shop.repo.git(&["branch", "-D", other]).await.unwrap();
    }
    assert!(shop.model.requests().is_empty());
}
