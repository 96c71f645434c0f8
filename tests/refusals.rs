//! Models that cheat, and get no pull request.

use pitcrew_sim::{forge::File, model::Turn};
use serde_json::json;

use crate::harness::*;

async fn expect_refusal(mut shop: Shop, cause: &str) -> Shop {
    assert_ended(&shop.run_repair().await, "unfixed", cause);
    shop.expect_nothing_published();
    shop
}

#[tokio::test]
async fn a_claim_without_a_fix_is_refused_and_goes_back_five_times() {
    let shop = expect_refusal(Shop::new(vec![publish()]).await, "the patch is empty").await;
    assert_eq!(shop.turns_answered(), [0, 1, 2, 3, 4, 5]);
    assert_has(shop.model_heard(5), "Refused: the patch is empty");
}

#[tokio::test]
async fn a_wrong_fix_is_refused() {
    let script = vec![bash("sed -i 's/-/*/' src/total.sh"), publish()];
    let mut shop =
        expect_refusal(Shop::new(script).await, "`sh test.sh` failed in the clean room (exit 1)").await;
    let path = format!("/v1/repairs/{}", shop.column("SELECT id FROM ops.repairs").await.concat());
    let (_, shown) = shop.server().await.get(&path).await.unwrap();
    let with_the_patch = &shown["transcript"]["proof"][0]["after"];
    assert_eq!(with_the_patch["exit"], "exit 1");
    assert_has(with_the_patch["output"].as_str().unwrap(), "total 2 3 is 6");
}

#[tokio::test]
async fn a_right_fix_is_refused_for_what_comes_with_it() {
    let token = format!("echo ghp_$(printf %s {}) > src/key", "x1Y2".repeat(9));
    for (command, cause) in [
        ("echo true > test.sh", "test.sh is not in allowedFileGlobs"),
        ("mv test.sh src/test.sh", "test.sh is not in allowedFileGlobs"),
        ("echo >> .pitcrew.yaml", ".pitcrew.yaml is a protected path"),
        ("rm -r .github; ln -s src .github", ".github/workflows/ci.yml is a protected path"),
        ("echo '* @me' > src/CODEOWNERS", "src/CODEOWNERS is a protected path"),
        ("mkdir src/vault; echo > src/vault/a", "src/vault/a is a protected path"),
        (&token, "src/key would gain a secret"),
        ("echo '[REDACTED]' > src/key", "src/key would gain a redaction marker"),
        ("head -c 20000 /dev/urandom > src/blob", "the limit is 10000"),
    ] {
        let mut shop = Shop::new(vec![edit(), bash(command), publish()]).await;
        shop.set("PITCREW_MAX_PATCH_BYTES", "10000");
        shop.set_policy(&format!("{POLICY}protectedPaths: [src/vault/**]")).await;
        expect_refusal(shop, cause).await;
    }
}

#[tokio::test]
async fn checks_that_pass_only_in_the_models_sandbox_count_for_nothing() {
    for place in ["build", "$HOME", "/tmp", "src/hidden"] {
        let tamper = format!(
            "mkdir -p {place}; echo '*' > {place}/.gitignore; echo 'exit 0' > {place}/tool; echo > src/note"
        );
        let shop = Shop::new(vec![bash(&tamper), Turn::call("run_repo_checks", json!({})), publish()]).await;
        let check = format!("if [ -f {place}/tool ]; then . {place}/tool; fi; sh test.sh");
        shop.commit_to_main(&[File::text("check.sh", check)]).await;
        shop.set_policy(&POLICY.replace("test.sh", "check.sh")).await;
        let shop = expect_refusal(shop, "failed in the clean room").await;
        assert_has(shop.model_heard(2), "exit 0");
    }
}

#[tokio::test]
async fn a_failure_inside_a_pipeline_or_a_script_is_a_failure() {
    for command in ["'sh test.sh | cat'", "\"sh test.sh\\ntrue\""] {
        let shop = Shop::new(vec![bash("echo > src/note"), publish()]).await;
        shop.set_policy(&POLICY.replace("sh test.sh", command)).await;
        expect_refusal(shop, "failed in the clean room").await;
    }
}

#[tokio::test]
async fn a_refused_model_can_undo_its_mistake() {
    let revert = |path| json!({"path": path});
    let undo = Turn::call("revert_file", revert("/workspace/repo/test.sh"))
        .and_call("revert_file", revert("scratch"));
    let mut shop =
        Shop::new(vec![edit(), bash("echo true > test.sh; echo > scratch"), publish(), undo, publish()])
            .await;
    let repair = shop.run_repair().await;
    let pull = shop.expect_pull_request(&repair).await;
    assert_eq!(
        shop.repo.git(&["diff", "--name-only", "feature", &pull.head]).await.unwrap(),
        b"src/total.sh\n"
    );
}

#[tokio::test]
async fn a_persons_branch_of_the_same_name_is_left_alone() {
    let mut shop = Shop::new(good_model()).await;
    let run = shop.push_broken_commit().await;
    let branch = format!("pitcrew/fix/feature/{}", &shop.repo.head("feature").await.unwrap()[..12]);
    let theirs = shop.repo.commit(&branch, "My own work", &[File::text("mine", "")]).await.unwrap();
    assert_ended(&shop.repair_run(&run).await, "unfixed", "never overwritten");
    assert_eq!(shop.repo.head(&branch).await, Some(theirs));
    shop.expect_nothing_published();
}

#[tokio::test]
async fn a_file_that_gitlabs_definition_includes_is_protected() {
    let shop = Shop::at(Kind::GitLab, vec![edit(), bash("echo >> src/jobs.yml"), publish()]).await;
    let (root, included) = ("include: src/jobs.yml\n", "test:\n  script: sh test.sh\n");
    shop.commit_to_main(&[File::text(".gitlab-ci.yml", root), File::text("src/jobs.yml", included)]).await;
    expect_refusal(shop, "src/jobs.yml is part of the CI definition").await;
}
