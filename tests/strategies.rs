//! Fixes that cost no model, and patches that cheat.

use pitcrew_sim::{
    forge::{File, JobSpec, RunSpec},
    model::{FakeModel, Turn},
};

use crate::harness::*;

on_both_forges!(
    an_infrastructure_failure_is_rerun_with_no_model,
    a_patch_that_weakens_the_checks_is_named_and_left_to_a_person
);

#[tokio::test]
async fn one_breakage_on_twenty_branches_costs_one_model_run() {
    let mut shop = Shop::new(good_model()).await;
    shop.set("PITCREW_REPO_CONCURRENCY", "20");
    shop.server = Some(shop.serve(20).await.unwrap());
    let gate = shop.model.hold(0);
    for n in 0..20 {
        let run = shop.break_branch(&format!("branch-{n}")).await;
        shop.deliver(&run.event()).await;
    }
    shop.wait_for("SELECT count(*) FROM ops.repairs WHERE reason LIKE 'waiting for repair %'", &["19"]).await;
    drop(gate);
    shop.quiet().await;

    assert_eq!((shop.turns_answered(), shop.repo.pull_requests().len()), (vec![0, 1], 20));
    let rungs = "SELECT (rung, count(*)) FROM ops.repairs WHERE proven GROUP BY rung ORDER BY rung";
    assert_eq!(shop.column(rungs).await, ["(known_patch,19)", "(model,1)"]);
    assert!(shop.repo.pull_requests().iter().any(|pull| pull.body.contains("Cost: nothing")));
}

#[tokio::test]
async fn a_waiting_repair_takes_over_when_the_first_fails_or_is_cancelled() {
    for is_cancelled in [false, true] {
        let mut shop = Shop::on(&POSTGRES, takeover_model().await).await;
        let (gate, run) = (shop.model.hold(0), shop.break_branch("hopeless").await);
        let first = shop.deliver(&run.event()).await;
        gate.reached().await;
        let second = shop.start_repair().await;
        shop.wait_for("SELECT count(*) FROM ops.repairs WHERE state = 'waiting'", &["1"]).await;
        if is_cancelled {
            execute(&shop.db, &format!("SELECT ops.cancel({first})")).await;
        }
        drop(gate);
        shop.expect_pull_request(&shop.end_of(second).await).await;
    }
}

async fn takeover_model() -> FakeModel {
    let model = FakeModel::start(|talk| match talk.turn {
        _ if talk.first_message.contains("branch hopeless") => Turn::text("No idea."),
        0 => edit(),
        _ => publish(),
    });
    model.await.unwrap()
}

#[tokio::test]
async fn a_patch_is_reused_only_where_it_fits_and_passes() {
    let mut shop = Shop::new(good_model()).await;
    shop.run_repair().await;
    let rung = async |shop: &mut Shop, branch: &str, files: &[File]| {
        let sha = shop.repo.commit(branch, branch, files).await.unwrap();
        let id = shop.repair_run(&shop.repo.add_run(RunSpec::failed(branch, sha, CI_LOG))).await.id;
        shop.column(&format!("SELECT rung FROM ops.repairs WHERE id = {id}")).await.concat()
    };
    let broken = || File::text("src/total.sh", BROKEN);
    assert_eq!(rung(&mut shop, "elsewhere", &[broken(), File::text("src/other", "")]).await, "known_patch");
    assert_eq!(
        rung(&mut shop, "edited", &[File::text("src/total.sh", format!("{BROKEN}\n\n\n\n\n# more\n"))]).await,
        "model"
    );
    let test = String::from_utf8(shop.repo.read("main", "test.sh").await.unwrap()).unwrap();
    assert_eq!(
        rung(&mut shop, "twice-broken", &[broken(), File::text("test.sh", test + "exit 1\n")]).await,
        "null"
    );

    shop.tell(&shop.repo.close_pull_request(shop.repo.pull_requests()[0].number)).await;
    assert_eq!(rung(&mut shop, "after-a-no", &[broken()]).await, "model");
    shop.repo = stock(shop.forge(), "acme/other").await.unwrap();
    assert_eq!(rung(&mut shop, "feature", &[broken()]).await, "model");
}

#[tokio::test]
async fn fix_commands_come_before_the_model_and_leave_it_a_clean_tree() {
    let mut shop = Shop::new(vec![edit(), publish()]).await;
    shop.set("PITCREW_MODEL_API_KEY", "");
    let cure = "echo more >> .gitignore; echo > stray; sed -i s/-/+/ src/total.sh; false";
    shop.add_to_policy(&format!("fixCommands: ['true', '{cure}', 'echo > src/needless']")).await;
    let repair = shop.run_repair().await;
    let pull = shop.expect_pull_request(&repair).await;
    assert_eq!(
        shop.repo.git(&["diff", "--name-only", "feature", &pull.head]).await.unwrap(),
        b"src/total.sh\n"
    );
    assert_eq!(shop.column("SELECT (rung, model_turns) FROM ops.repairs").await, ["(fix_commands,0)"]);

    let mut shop = Shop::new(good_model()).await;
    shop.add_to_policy("fixCommands: ['echo junk > src/junk; echo \\# junk >> src/total.sh']").await;
    let repair = shop.run_repair().await;
    let pull = shop.expect_pull_request(&repair).await;
    assert_eq!(shop.repo.read(&pull.head, "src/junk").await, None);
}

async fn an_infrastructure_failure_is_rerun_with_no_model(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    let lost = match kind {
        Kind::GitHub => JobSpec::failed("test", "##[error]The runner has received a shutdown signal."),
        Kind::GitLab => {
            JobSpec { failure_reason: Some("runner_system_failure".into()), ..JobSpec::failed("test", "") }
        }
    };
    for (n, (conclusion, state, reason)) in [
        ("success", "flaky", "passed when"),
        ("success", "flaky", "passed when"),
        ("failure", "skipped", "infrastructure"),
    ]
    .into_iter()
    .enumerate()
    {
        let sha = shop.repo.commit("main", "More", &[File::text("more", n.to_string())]).await.unwrap();
        let run = shop.repo.add_run(RunSpec { jobs: vec![lost.clone()], ..RunSpec::failed("main", sha, "") });
        let id = shop.deliver(&run.event()).await;
        shop.wait_for(&format!("SELECT state FROM ops.repairs WHERE id = {id}"), &["waiting"]).await;
        assert!(
            shop.column(&format!("SELECT name FROM ops.steps WHERE job_id = {id} AND name = 'reproduce'"))
                .await
                .is_empty()
        );
        run.finish_rerun(conclusion);
        shop.send(&run.event()).await;
        assert_ended(&shop.end_of(id).await, state, reason);
    }
    assert!(shop.model.requests().is_empty());
    assert_eq!(shop.column("SELECT (job LIKE '% / test', times) FROM ops.flaky").await, ["(t,2)"]);
}

async fn a_patch_that_weakens_the_checks_is_named_and_left_to_a_person(kind: Kind) {
    let anything = POLICY.replace("'src/**'", "'**'");
    for mode in ["auto_merge", "push_branch"] {
        let mut shop = Shop::at(kind, vec![bash("echo true > test.sh"), publish()]).await;
        shop.set_policy(&format!("{anything}mode: {mode}")).await;
        assert_ended(&shop.run_repair().await, "published", "weakens the checks");
        let (fix, sha) = (shop.fix(), shop.repo.head("feature").await);
        assert!(fix.body.starts_with("> [!CAUTION]\n> **This patch weakens the checks,**"), "{}", fix.body);
        assert_has(&fix.body, "> - `test.sh` edits the script behind `sh test.sh`");
        shop.ci_says(&fix.head, "success").await;
        assert_eq!(shop.repo.head("feature").await, sha);
        assert!(shop.column("SELECT repair_id FROM pitcrew.known_patches").await.is_empty());
    }

    let undo = Turn::call("revert_file", serde_json::json!({"path": "test.sh"}));
    let mut shop =
        Shop::at(kind, vec![bash("echo true > test.sh"), publish(), undo, edit(), publish()]).await;
    shop.set_policy(&format!("{anything}refuseWeakenedChecks: true")).await;
    let repair = shop.run_repair().await;
    assert!(!shop.expect_pull_request(&repair).await.body.contains("CAUTION"));
    assert_has(shop.model_heard(2), "the policy has refuseWeakenedChecks");
}
