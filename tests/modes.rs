//! The modes, and what a fix's own CI decides.

use pitcrew_sim::{
    fleet::Repair,
    forge::{Fault, File, RunSpec},
    model::{FakeModel, Turn},
};
use serde_json::json;

use crate::harness::*;

on_both_forges!(
    green_verifies_a_pull_request_and_merges_nothing,
    a_merge_names_its_commit_and_waits_for_every_pipeline,
    a_look_that_the_forge_refuses_is_shown_and_made_again,
    without_ci_there_is_no_merge_unless_the_operator_allows_it,
    red_buys_another_attempt_on_the_same_pull_request,
    a_persons_commit_on_the_fix_branch_is_kept_and_never_merged_for_them,
    a_merge_that_a_person_must_decide_is_left_to_them,
    push_branch_moves_the_failing_branch_forward_once,
    what_may_not_be_pushed_becomes_a_pull_request,
    observe_does_the_work_and_writes_nothing,
    the_operator_caps_repositories_and_modes,
    signed_commits_go_through_the_api_once,
);

async fn published(kind: Kind, policy: &str) -> (Shop, Repair) {
    let mut shop = Shop::at(kind, good_model()).await;
    shop.add_to_policy(policy).await;
    let repair = shop.run_repair().await;
    assert_ended(&repair, "published", "opened");
    (shop, repair)
}

/// It fixes the fault, and on the fix branch adds a file.
async fn persistent_shop(kind: Kind) -> Shop {
    let model =
        FakeModel::start(|talk| match (talk.turn, talk.first_message.contains("holds an earlier fix")) {
            (0, false) => edit(),
            (0, true) => bash("echo again >> src/more"),
            _ => publish(),
        });
    Shop::open(kind, &POSTGRES, model.await.unwrap()).await
}

async fn green_verifies_a_pull_request_and_merges_nothing(kind: Kind) {
    let (mut shop, repair) = published(kind, "").await;
    shop.ci_says(&shop.fix().head, "success").await;
    assert_ended(&shop.state(&repair).await, "verified", "CI is green");
    assert!(shop.repo.merges().is_empty());
    shop.wait_for("SELECT kind FROM ops.jobs WHERE finished_at IS NULL", &[]).await;

    let merged = shop.repo.merge_pull_request(shop.fix().number).await.unwrap();
    shop.tell(&merged).await;
    assert_ended(&shop.state(&repair).await, "merged", "was merged");
}

async fn a_merge_names_its_commit_and_waits_for_every_pipeline(kind: Kind) {
    let (mut shop, repair) = published(kind, "mode: auto_merge\nautoMerge: {deleteSourceBranch: true}").await;
    let fix = shop.fix();
    let sha = shop.repo.head(&fix.head).await.unwrap();
    shop.repo.set_status(&sha, "another CI", "running");
    shop.ci_says(&fix.head, "success").await;
    assert!(shop.repo.merges().is_empty());

    shop.repo.commit("feature", "Go on", &[File::text("other", "work")]).await.unwrap();
    shop.repo.set_status(&sha, "another CI", "success");
    shop.repo.set_merge_checks(1);
    shop.forge().inject("PUT", "/merge", Fault::After(502));
    shop.ci_says(&fix.head, "success").await;

    assert_eq!(shop.state(&repair).await.state, "merged");
    let [merge] = &shop.repo.merges()[..] else { panic!("{:?}", shop.repo.merges()) };
    assert_eq!(merge.named_sha.as_ref(), Some(&sha));
    assert_eq!(shop.repo.read("feature", "src/total.sh").await.unwrap(), FIXED.as_bytes());
    assert_eq!(shop.repo.branches().await.unwrap(), ["feature", "main"]);
}

async fn a_look_that_the_forge_refuses_is_shown_and_made_again(kind: Kind) {
    let (mut shop, repair) = published(kind, "mode: auto_merge").await;
    let fix = shop.fix();
    let path = if kind == Kind::GitHub { "pulls" } else { "merge_requests" };
    shop.forge().inject("GET", &format!("/{path}/{}", fix.number), Fault::Before(404));
    shop.ci_says(&fix.head, "success").await;
    assert_ended(&shop.state(&repair).await, "published", "could not follow the fix");

    shop.ci_says(&fix.head, "success").await;
    assert_ended(&shop.state(&repair).await, "merged", "merged");
}

async fn without_ci_there_is_no_merge_unless_the_operator_allows_it(kind: Kind) {
    for is_allowed in [false, true] {
        let mut shop = Shop::at(kind, good_model()).await;
        shop.set("PITCREW_CI_START_SECONDS", "1");
        shop.set("PITCREW_ALLOW_MERGE_WITHOUT_CI", is_allowed.to_string());
        shop.add_to_policy("mode: auto_merge\nautoMerge: {requireSuccessfulPipeline: false}").await;
        let repair = shop.run_repair().await;
        shop.wait_for("SELECT kind FROM ops.jobs WHERE finished_at IS NULL", &[]).await;
        let (state, reason) =
            if is_allowed { ("merged", "needs no CI") } else { ("published", "CI did not run") };
        assert_ended(&shop.state(&repair).await, state, reason);
        assert_eq!(shop.repo.merges().len(), usize::from(is_allowed));
    }
}

#[tokio::test]
async fn another_workflows_green_does_not_stand_in_for_the_one_that_failed() {
    let (mut shop, _) = published(Kind::GitHub, "mode: auto_merge").await;
    let head = shop.fix().head;
    let labeller = shop.repo.add_run(RunSpec {
        workflow: "Label".into(),
        ..RunSpec::passed(&head, shop.repo.head(&head).await.unwrap())
    });
    shop.tell(&labeller.event()).await;
    assert!(shop.repo.merges().is_empty());
    shop.ci_says(&head, "success").await;
    assert_eq!(shop.repo.merges().len(), 1);
}

async fn red_buys_another_attempt_on_the_same_pull_request(kind: Kind) {
    for (last, state) in [("success", "merged"), ("failure", "published")] {
        let mut shop = persistent_shop(kind).await;
        shop.add_to_policy("mode: auto_merge").await;
        let (run, theirs) = shop.broken_pull_request().await;
        shop.repair_run(&run).await;
        let head = shop.fix().head;
        assert_eq!(shop.ci_says(&head, "failure").await["reason"], "fix_branch_failed");

        assert_eq!((shop.repo.pull_requests().len(), shop.repo.pushes().len()), (2, 2));
        assert_has(shop.fix().body, "## Another commit");
        assert_has(&shop.model.requests()[2].conversation.first_message, "Its change: Add the two amounts.");
        shop.ci_says(&head, last).await;
        let states = shop.column("SELECT state FROM ops.repairs ORDER BY id").await;
        assert_eq!(
            (&states[..2], shop.repo.pushes().len()),
            (&["continued".to_owned(), state.into()][..], 2)
        );
        let told = if last == "success" { "is merged" } else { "2 attempts are spent" };
        assert_has(shop.comment_on(theirs).body, told);
    }
}

async fn a_persons_commit_on_the_fix_branch_is_kept_and_never_merged_for_them(kind: Kind) {
    let mut shop = persistent_shop(kind).await;
    shop.add_to_policy("mode: auto_merge").await;
    shop.run_repair().await;
    let head = shop.fix().head;
    let theirs = shop.repo.commit(&head, "Add a note", &[File::text("note", "mine")]).await.unwrap();
    shop.ci_says(&head, "failure").await;
    assert_eq!(
        shop.repo.git(&["rev-parse", &format!("{head}^")]).await.unwrap(),
        format!("{theirs}\n").as_bytes()
    );

    shop.ci_says(&head, "success").await;
    assert_eq!(shop.column("SELECT state FROM ops.repairs ORDER BY id").await, ["continued", "verified"]);
    assert!(shop.repo.merges().is_empty());
}

async fn a_merge_that_a_person_must_decide_is_left_to_them(kind: Kind) {
    for reason in ["a person must merge it", "label no-pitcrew", "was rewritten", "CI is green"] {
        let (mut shop, repair) = published(kind, "mode: auto_merge").await;
        match reason {
            "a person must merge it" => shop.repo.require_approval(),
            "label no-pitcrew" => shop.repo.add_label(shop.fix().number, "no-pitcrew"),
            "was rewritten" => {
                let rewritten =
                    shop.repo.commit("other", "Start again", &[File::text("src/new", "")]).await.unwrap();
                shop.repo.git(&["update-ref", "refs/heads/feature", &rewritten]).await.unwrap();
            }
            _ => shop.add_to_policy("mode: pr_mr").await,
        }
        shop.ci_says(&shop.fix().head, "success").await;
        assert_ended(&shop.state(&repair).await, "verified", reason);
        assert!(shop.repo.merges().is_empty());
    }
}

async fn push_branch_moves_the_failing_branch_forward_once(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    shop.add_to_policy("mode: push_branch\nmaxAttemptsPerSha: 1").await;
    let (run, theirs) = shop.broken_pull_request().await;
    shop.forge().inject("POST", "git-receive-pack", Fault::After(502));
    let repair = shop.repair_run(&run).await;
    assert_ended(&repair, "pushed", "to feature");
    assert_eq!((shop.repo.pushes().len(), shop.repo.pull_requests().len()), (1, 1));
    assert_eq!(shop.repo.read("feature", "src/total.sh").await.unwrap(), FIXED.as_bytes());
    assert_has(shop.comment_on(theirs).body, "| `sh test.sh` | ❌ exit 1 | ✅ exit 0 |");

    let id = shop.ci_says("feature", "failure").await["repair_id"].as_i64().unwrap();
    assert_ended(&shop.end_of(id).await, "skipped", "1 attempts are spent");
    shop.ci_says("feature", "success").await;
    assert_ended(&shop.state(&repair).await, "verified", "which was pushed to feature");
}

async fn what_may_not_be_pushed_becomes_a_pull_request(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    shop.add_to_policy("mode: push_branch").await;
    let run = shop.push_broken_commit().await;
    shop.repo.protect("feature");
    assert_ended(&shop.repair_run(&run).await, "published", "Branch feature takes no push");

    for mode in ["push_branch", "auto_merge"] {
        let mut shop = Shop::at(kind, vec![bash("echo note > src/note"), publish()]).await;
        shop.add_to_policy(&format!("mode: {mode}")).await;
        let sha = shop.repo.head("main").await.unwrap();
        let run = shop.repo.add_run(RunSpec::failed("main", &sha, CI_LOG));
        let id = shop.deliver(&run.event()).await;
        shop.wait_for("SELECT state FROM ops.repairs", &["waiting"]).await;
        run.finish_rerun("failure");
        shop.send(&run.event()).await;
        assert_ended(&shop.end_of(id).await, "published", "It is for a person to merge");
        shop.ci_says(&shop.fix().head, "success").await;
        assert_eq!(shop.repo.head("main").await, Some(sha), "an unproven patch reached the branch");
    }
}

async fn observe_does_the_work_and_writes_nothing(kind: Kind) {
    let rerun = Turn::call("rerun_pipeline", json!({"reason": "Chance."}));
    let mut shop = Shop::at(kind, vec![rerun, edit(), publish()]).await;
    shop.add_to_policy("mode: observe").await;
    let delivery = shop.broken_pull_request().await.0.event();
    let id = shop.deliver(&delivery).await;
    assert_ended(&shop.end_of(id).await, "observed", "--patch");
    assert_has(shop.cli(&["inspect", &id.to_string(), "--patch"]).await.1, &format!("\n+{FIXED}"));
    let sha = shop.repo.head("main").await.unwrap();
    let green = shop.repo.add_run(RunSpec::failed("main", sha, "FAIL: the clock went backwards"));
    assert_ended(&shop.repair_run(&green).await, "observed", "would have been rerun");
    assert_eq!(shop.forge().writes(), 0);

    shop.add_to_policy("mode: pr_mr").await;
    let id = shop.deliver(&delivery).await;
    shop.expect_pull_request(&shop.end_of(id).await).await;
    assert_eq!(shop.turns_answered(), [0, 1, 2], "the observed patch was not reused");
}

async fn the_operator_caps_repositories_and_modes(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    shop.set("PITCREW_REPOS", format!("other/*, {}:Acme/sho?", kind.name()));
    shop.set("PITCREW_MODES", "pr_mr");
    let unlisted = break_branch(&stock(shop.forge(), "acme/vault").await.unwrap(), "feature").await.unwrap();
    assert_eq!(shop.send(&unlisted.event()).await.1["reason"], "repo_not_configured");

    shop.add_to_policy("mode: push_branch").await;
    let repair = shop.run_repair().await;
    shop.expect_pull_request(&repair).await;

    shop.set("PITCREW_MODES", "observe");
    shop.server = None;
    let run = shop.break_branch("second").await;
    assert_ended(&shop.repair_run(&run).await, "observed", "wrote nothing");
}

async fn signed_commits_go_through_the_api_once(kind: Kind) {
    for mode in ["pr_mr", "push_branch"] {
        let more = bash(r"printf '\0\377' > src/binary; echo true > src/run; chmod +x src/run; rm src/old");
        let mut shop = Shop::at(kind, vec![edit(), more, publish()]).await;
        shop.commit_to_main(&[File::text("src/old", "old")]).await;
        shop.add_to_policy(&format!("mode: {mode}\nsignCommits: true")).await;
        let run = shop.push_broken_commit().await;
        shop.repo.require_signed_commits();
        match (kind, mode) {
            (Kind::GitLab, _) => shop.forge().inject("POST", "/repository/commits", Fault::After(502)),
            (Kind::GitHub, "pr_mr") => shop.forge().inject("POST", "/git/refs", Fault::After(502)),
            (Kind::GitHub, _) => shop.forge().inject("PATCH", "/git/refs", Fault::After(502)),
        }
        let repair = shop.repair_run(&run).await;

        assert_ended(&repair, if mode == "pr_mr" { "published" } else { "pushed" }, "pass with it");
        let sha = shop.column("SELECT fix_sha FROM ops.repairs").await.concat();
        assert!(shop.repo.is_signed(&sha));
        assert_eq!((shop.repo.pushes().len(), shop.forge().faults_served()), (1, 1));
        assert_eq!(shop.repo.read(&sha, "src/binary").await.unwrap(), b"\0\xff");
    }
}

#[tokio::test]
async fn a_change_to_observe_reaches_work_that_is_under_way() {
    for by_operator in [false, true] {
        let mut shop = Shop::new(good_model()).await;
        shop.add_to_policy("mode: push_branch").await;
        shop.model.inject(pitcrew_sim::model::ModelFault::NoBalance);
        let repair = shop.run_repair().await;
        match by_operator {
            true => shop.set("PITCREW_REPOS", "other/*"),
            false => shop.add_to_policy("mode: observe").await,
        }
        shop.server = None;
        assert!(shop.cli(&["jobs", "retry", &repair.id.to_string()]).await.0);
        shop.server().await;
        assert_ended(&shop.end_of(repair.id).await, "observed", "wrote nothing");
        assert_eq!(shop.forge().writes(), 0);
    }

    let (mut shop, _) = published(Kind::GitHub, "").await;
    shop.add_to_policy("mode: observe").await;
    shop.repo.commit("feature", "Mend it", &[File::text("src/total.sh", FIXED)]).await.unwrap();
    shop.ci_says("feature", "success").await;
    assert_eq!(shop.fix().state, "open");
}

#[tokio::test]
async fn an_ignored_workflow_that_fails_first_hides_no_real_failure() {
    let mut shop = persistent_shop(Kind::GitHub).await;
    shop.add_to_policy("ignoredWorkflows: [Audit]").await;
    let audit = |branch: &str, sha| RunSpec {
        workflow: "Audit".into(),
        ..RunSpec::failed(branch, sha, "error: advice")
    };
    let sha = shop.repo.commit("feature", "Break", &[File::text("src/total.sh", BROKEN)]).await.unwrap();
    let theirs = shop.repo.open_pull_request("feature", "main").await.unwrap();
    let listed = shop.forge().hold("GET", "/actions/runs?", pitcrew_sim::forge::When::After);
    let id = shop.deliver(&shop.repo.add_run(audit("feature", sha.clone())).event()).await;
    listed.reached().await;
    shop.send(&shop.repo.add_run(RunSpec::failed("feature", sha, CI_LOG)).event()).await;
    drop(listed);
    let fix = shop.expect_pull_request(&shop.end_of(id).await).await;

    shop.tell(&shop.repo.add_run(audit(&fix.head, shop.repo.head(&fix.head).await.unwrap())).event()).await;
    assert_has(shop.comment_on(theirs).body, &fix.html_url);
    shop.ci_says(&fix.head, "failure").await;
    assert_eq!(
        shop.column("SELECT state FROM ops.repairs ORDER BY id").await,
        ["continued", "skipped", "published"]
    );
}

#[tokio::test]
async fn gitlab_committing_on_top_of_a_persons_push_is_reported() {
    let mut shop = Shop::at(Kind::GitLab, good_model()).await;
    shop.add_to_policy("mode: push_branch\nsignCommits: true").await;
    let gate = shop.forge().hold("POST", "/repository/commits", pitcrew_sim::forge::When::Before);
    let id = shop.start_repair().await;
    gate.reached().await;
    shop.repo.commit("feature", "Go on", &[File::text("other", "work")]).await.unwrap();
    drop(gate);
    assert_ended(&shop.end_of(id).await, "unfixed", "moved while the fix was committed");
    assert!(shop.repo.read("feature", "other").await.is_some());
}
