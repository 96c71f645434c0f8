//! Repairs under a policy of one line, which replay the job that failed.

use pitcrew_sim::{
    conda::FakeChannel,
    fleet::Repair,
    forge::{File, JobSpec, RunSpec},
    model::Turn,
};
use serde_json::json;

use crate::{egress::Listener, harness::*};

on_both_forges!(
    the_failed_job_is_replayed_and_its_fix_is_proven,
    a_deployment_is_not_rerun_unless_the_policy_names_it,
);

pub const FAILURE: &str = "FAIL: total 2 3 is -1";

/// A shop whose policy is `version: 1` and whose GitHub workflow has these jobs.
pub async fn shop_with(jobs: &str, script: Vec<Turn>) -> Shop {
    let mut shop = Shop::new(script).await;
    shop.set("PITCREW_TOOLCHAINS", "false");
    let workflow = format!("name: CI\non: [push, pull_request]\njobs:\n{jobs}");
    shop.commit_to_main(&[
        File::text(".pitcrew.yaml", "version: 1\n"),
        File::text(".github/workflows/ci.yml", workflow),
    ])
    .await;
    shop
}

/// A Linux job that runs these commands, one to a step.
pub fn job(id: &str, commands: &[&str]) -> String {
    let steps: String = commands.iter().map(|command| format!("      - run: {}\n", json!(command))).collect();
    format!("  {id}:\n    runs-on: ubuntu-latest\n    steps:\n{steps}")
}

pub fn failed(name: &str, command: &str, output: &str) -> JobSpec {
    JobSpec::ran(Kind::GitHub, name, &[(command, output, 1)])
}

/// Commits the files to a branch with a pull request, reports these jobs, and returns the repair's id.
pub async fn report(shop: &mut Shop, branch: &str, files: &[File], jobs: Vec<JobSpec>) -> i64 {
    let sha = shop.repo.commit(branch, "Change", files).await.unwrap();
    if branch != "main" {
        shop.repo.open_pull_request(branch, "main").await.unwrap();
    }
    let run = shop.repo.add_run(RunSpec::of_jobs(branch, sha, jobs));
    shop.deliver(&run.event()).await
}

async fn repair_broken(shop: &mut Shop, jobs: Vec<JobSpec>) -> Repair {
    let id = report(shop, "feature", &[File::text("src/total.sh", BROKEN)], jobs).await;
    shop.end_of(id).await
}

pub async fn is_proven(shop: &Shop, repair: &Repair) -> bool {
    shop.column(&format!("SELECT proven FROM ops.repairs WHERE id = {}", repair.id)).await == ["true"]
}

async fn the_failed_job_is_replayed_and_its_fix_is_proven(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    shop.set_policy("version: 1\n").await;
    let repair =
        repair_broken(&mut shop, vec![JobSpec::ran(kind, "test", &[("sh test.sh", FAILURE, 1)])]).await;
    let body = shop.expect_pull_request(&repair).await.body;
    for part in
        ["**This patch is proven:**", "/ test`: **proven**", FAILURE, "sh test.sh` | ❌ exit 1 | ✅ exit 0 |"]
    {
        assert_has(&body, part);
    }
}

#[tokio::test]
async fn an_outage_of_the_toolchains_channel_is_waited_out() {
    let (mut shop, channel) = (Shop::new(good_model()).await, FakeChannel::start().unwrap());
    shop.set("PITCREW_TOOLCHAIN_MIRROR", &channel.url);
    channel.publish(node("20.1.0"));
    channel.served().failures = 3;
    shop.commit_to_main(&[File::text(".pitcrew.yaml", "version: 1\n"), node_job(Kind::GitHub, "20.1.0")])
        .await;
    let repair = repair_broken(&mut shop, vec![failed_node_job(Kind::GitHub)]).await;
    assert!(is_proven(&shop, &repair).await && !shop.fix().body.contains("stood in"), "{repair:?}");
}

#[tokio::test]
async fn the_model_works_with_the_variables_and_the_path_of_the_failed_step() {
    let install = "mkdir ~/tools; printf 'echo tool-$LEVEL' > ~/tools/own; chmod +x ~/tools/own; echo ~/tools >> $GITHUB_PATH; echo LEVEL=7 >> $GITHUB_ENV";
    let mut shop =
        shop_with(&job("test", &[install, "sh test.sh"]), vec![bash("own; pwd"), edit(), publish()]).await;
    let repair = repair_broken(&mut shop, vec![failed("test", "sh test.sh", FAILURE)]).await;
    shop.expect_pull_request(&repair).await;
    assert_has(shop.model_heard(1), "tool-7\n/workspace/repo");
}

#[tokio::test]
async fn a_leg_of_a_computed_matrix_is_proven_with_an_artifact_that_is_built_from_the_patch() {
    let jobs = r#"  build:
    runs-on: ubuntu-latest
    outputs: {shells: "${{ steps.list.outputs.shells }}"}
    steps:
      - {id: list, run: 'echo ''shells=["sh", "true"]'' >> $GITHUB_OUTPUT'}
      - {uses: actions/upload-artifact@v4, with: {name: sources, path: src}}
  test:
    needs: build
    runs-on: ubuntu-latest
    strategy: {matrix: {shell: "${{ fromJSON(needs.build.outputs.shells) }}"}}
    steps:
      - run: rm -r src
      - {uses: actions/download-artifact@v4, with: {name: sources, path: src}}
      - run: ${{ matrix.shell }} test.sh
"#;
    let mut shop = shop_with(jobs, good_model()).await;
    let repair = repair_broken(&mut shop, vec![failed("test (sh)", "sh test.sh", FAILURE)]).await;
    assert_has(shop.expect_pull_request(&repair).await.body, "test (sh)`: **proven**");
}

#[tokio::test]
async fn a_job_that_asks_for_lfs_files_reads_their_content() {
    let command = "grep -q content data.bin && git diff --exit-code && sh test.sh";
    let jobs = job("test", &[command])
        .replace("steps:\n", "steps:\n      - {uses: actions/checkout@v4, with: {lfs: true}}\n");
    let mut shop = shop_with(&jobs, good_model()).await;
    let data = shop.repo.lfs_file("data.bin", "content").await.unwrap();
    shop.commit_to_main(&[File::text(".gitattributes", "*.bin filter=lfs -text\n"), data]).await;
    let repair = repair_broken(&mut shop, vec![failed("test", command, FAILURE)]).await;
    assert!(is_proven(&shop, &repair).await, "{repair:?}");
}

#[tokio::test]
async fn a_patch_for_another_failure_is_not_proven_and_not_pushed() {
    for commands in ["", "verificationCommands: [sh test.sh]\n"] {
        let mut shop = shop_with(&job("test", &["sh test.sh"]), good_model()).await;
        shop.set_policy(&format!("version: 1\nmode: push_branch\n{commands}")).await;
        let lint = "src/cart.py:1:8: F401 `os` imported but unused";
        let repair = repair_broken(&mut shop, vec![failed("test", "sh test.sh", lint)]).await;
        assert_ended(&repair, "published", "unproven");
        assert_has(shop.fix().body, "its errors here are not CI's");
        assert!(
            !shop.model_heard(0).contains(FAILURE),
            "the sandbox's own failure is not handed to the model"
        );
    }
}

#[tokio::test]
async fn what_fails_only_here_is_named_and_is_no_part_of_the_proof() {
    let sandbox_fault = "echo 'error: no display'; false";
    let mut shop =
        shop_with(&job("test", &[sandbox_fault, "docker build .", "sh test.sh"]), good_model()).await;
    let steps = [(sandbox_fault, "", 0), ("docker build .", "", 0), ("sh test.sh", FAILURE, 1)];
    let repair = repair_broken(&mut shop, vec![JobSpec::ran(Kind::GitHub, "test", &steps)]).await;
    let body = shop.expect_pull_request(&repair).await.body;
    assert!(is_proven(&shop, &repair).await);
    assert_has(&body, "false` is no part of the proof: it fails here, and is not what failed in CI");
    assert_has(&body, "docker build .` is no part of the proof: left out");
}

#[tokio::test]
async fn a_step_that_passed_before_must_still_pass() {
    let script = vec![edit(), bash("rm .gitignore"), publish(), bash("git checkout .gitignore"), publish()];
    let mut shop = shop_with(&job("test", &["sh test.sh", "test -f .gitignore"]), script).await;
    let repair = repair_broken(&mut shop, vec![failed("test", "sh test.sh", FAILURE)]).await;
    shop.expect_pull_request(&repair).await;
    assert_has(shop.model_heard(3), "`test: Run test -f .gitignore` failed in the clean room");
}

#[tokio::test]
async fn a_step_that_cannot_run_twice_in_one_place_is_still_proven() {
    let command = "mkdir build && sh test.sh";
    let mut shop = shop_with(&job("test", &[command]), good_model()).await;
    let repair = repair_broken(&mut shop, vec![failed("test", command, FAILURE)]).await;
    shop.expect_pull_request(&repair).await;
    assert!(is_proven(&shop, &repair).await);
}

#[tokio::test]
async fn a_check_that_passes_and_then_fails_on_one_tree_proves_nothing() {
    // With the first patch it passes only on its first run in a sandbox, and with the second always.
    let command = format!(
        "grep -q second src/total.sh || {{ grep -q first src/total.sh && mkdir /tmp/once 2>&-; }} || {{ echo '{FAILURE}'; exit 1; }}"
    );
    let script = vec![
        bash("echo '# first' >> src/total.sh"),
        publish(),
        bash("echo '# second' >> src/total.sh"),
        publish(),
    ];
    let mut shop = shop_with(&job("test", &[&command]), script).await;
    let repair = repair_broken(&mut shop, vec![failed("test", &command, FAILURE)]).await;
    assert_ended(&repair, "published", "unproven, since the check is flaky");
    assert_has(shop.model_heard(2), "failed in the clean room");
}

#[tokio::test]
async fn legs_that_fail_alike_are_replayed_once_and_every_failed_job_is_listed() {
    let jobs = "  test:\n    runs-on: ${{ matrix.os }}\n    strategy:\n      matrix:\n        \
                os: [ubuntu-22.04, ubuntu-24.04, windows-latest]\n    steps:\n      - run: sh test.sh\n";
    let mut shop = shop_with(jobs, good_model()).await;
    let names = ["test (ubuntu-22.04)", "test (ubuntu-24.04)", "test (windows-latest)", "gone"];
    let repair = repair_broken(&mut shop, names.map(|name| failed(name, "sh test.sh", FAILURE)).into()).await;
    let body = shop.expect_pull_request(&repair).await.body;
    for part in [
        "(ubuntu-22.04)`: **proven**; `Run sh test.sh` fails as in CI",
        "(ubuntu-24.04)`: **proven**; it fails as `test (ubuntu-22.04)` does",
        "(windows-latest)`: **unproven**; it cannot be replayed",
        "gone`: **unproven**; no CI definition",
    ] {
        assert_has(&body, part);
    }
    assert_eq!(body.matches("❌").count(), 1);
}

#[tokio::test]
async fn a_malformed_definition_is_named_with_its_line_and_the_repair_goes_on() {
    let mut shop = shop_with("  test:\n    steps: [\n  other: }\n", good_model()).await;
    let repair = repair_broken(&mut shop, vec![failed("test", "sh test.sh", FAILURE)]).await;
    let body = shop.expect_pull_request(&repair).await.body;
    assert!(!is_proven(&shop, &repair).await);
    assert_has(body, "its definition cannot be read: .github/workflows/ci.yml:5");
}

#[tokio::test]
async fn gitlabs_definition_is_read_and_protected_where_the_project_keeps_it() {
    let script = vec![bash("echo >> own/ci.yml"), publish(), bash("git checkout own"), edit(), publish()];
    let mut shop = Shop::at(Kind::GitLab, script).await;
    let definition = File::text("own/ci.yml", "unit:\n  script: sh test.sh\n");
    shop.commit_to_main(&[File::text(".pitcrew.yaml", "version: 1\n"), definition]).await;
    let sha = shop.repo.commit("feature", "Break", &[File::text("src/total.sh", BROKEN)]).await.unwrap();
    let spec = RunSpec::of_jobs(
        "feature",
        sha,
        vec![JobSpec::ran(Kind::GitLab, "unit", &[("sh test.sh", FAILURE, 1)])],
    );
    let run = shop.repo.add_run(RunSpec { path: Some("own/ci.yml".into()), ..spec });
    let repair = shop.repair_run(&run).await;
    assert!(is_proven(&shop, &repair).await, "{repair:?}");
    assert_has(shop.model_heard(2), "own/ci.yml is part of the CI definition");
}

#[tokio::test]
async fn a_toolchain_that_cannot_be_had_is_named_in_the_pull_request() {
    let jobs = "  test:\n    runs-on: ubuntu-latest\n    steps:\n      - uses: actions/setup-node@v4\n        \
                with: {node-version: 22}\n      - run: sh test.sh\n";
    let mut shop = shop_with(jobs, good_model()).await;
    let repair = repair_broken(&mut shop, vec![failed("test", "sh test.sh", FAILURE)]).await;
    assert_has(shop.expect_pull_request(&repair).await.body, "own tools stood in for node 22");
}

#[tokio::test]
async fn a_patch_that_passes_nowhere_is_still_shown() {
    let gives_up = Turn::call("post_provider_comment", json!({"body": "I am stuck."}));
    let mut shop = shop_with(
        &job("test", &["sh test.sh"]),
        vec![bash("echo '# A try.' >> src/total.sh"), publish(), gives_up],
    )
    .await;
    let repair = repair_broken(&mut shop, vec![failed("test", "sh test.sh", FAILURE)]).await;
    assert_ended(&repair, "commented", "I am stuck");
    assert_has(shop.comment_on(1).body, "+# A try.");
    assert_has(shop.cli(&["inspect", &repair.id.to_string(), "--patch"]).await.1, "+# A try.");
}

#[tokio::test]
async fn a_patch_may_not_change_a_file_that_defines_the_job() {
    let jobs = "  test:\n    runs-on: ubuntu-latest\n    steps:\n      - uses: ./checks\n";
    let script = vec![bash("sed -i 's/sh test.sh/exit 0/' checks/action.yml"), publish()];
    let mut shop = shop_with(jobs, script).await;
    let action = "runs:\n  using: composite\n  steps:\n    - {run: sh test.sh, shell: bash}\n";
    shop.commit_to_main(&[File::text("checks/action.yml", action)]).await;
    repair_broken(&mut shop, vec![failed("test", "./checks", FAILURE)]).await;
    assert_has(shop.model_heard(2), "checks/action.yml is part of the CI definition");
}

#[tokio::test]
async fn the_job_sees_its_base_branch_and_a_branchs_name_stays_text() {
    let look = r#"git merge-base origin/main HEAD && test -d .git/hooks && echo ${{ github.ref_name }} "${{ github.ref_name }}" && test ! -e owned"#;
    let mut shop = shop_with(&job("test", &[look, "sh test.sh"]), good_model()).await;
    let jobs = vec![failed("test", "sh test.sh", FAILURE)];
    let id = report(&mut shop, "a$(>owned)\"`>owned`", &[File::text("src/total.sh", BROKEN)], jobs).await;
    assert_ended(&shop.end_of(id).await, "published", "fail without the patch and pass with it");
    assert_has(shop.fix().body, "| ✅ exit 0 | ✅ exit 0 |");
}

#[tokio::test]
async fn a_branch_reads_the_default_branchs_cache_and_writes_only_its_own() {
    let plant = "mkdir -p ~/.cache && touch ~/.cache/from-$GITHUB_REF_NAME";
    let mut shop =
        shop_with(&job("test", &[plant, "sh test.sh"]), vec![bash("ls ~/.cache | xargs"), edit(), publish()])
            .await;
    for (branch, seen) in
        [("first", "from-first\n"), ("main", "\nfrom-main\n"), ("second", "\nfrom-main from-second\n")]
    {
        let files = [File::text("src/total.sh", format!("{BROKEN}# {branch}\n"))];
        // A pull request with the failure of a red main would be left to main's fix.
        let sha = shop.repo.commit(branch, "Change", &files).await.unwrap();
        let run =
            shop.repo.add_run(RunSpec::of_jobs(branch, sha, vec![failed("test", "sh test.sh", FAILURE)]));
        assert_ended(&shop.repair_run(&run).await, "published", "opened");
        assert_has(shop.model_heard(1), seen);
    }
}

#[tokio::test]
async fn the_model_reaches_only_the_hosts_that_the_untouched_commit_used() {
    let listeners = [Listener::start().await, Listener::start().await];
    let [used, other] = listeners.each_ref().map(|it| format!("worker.internal:{}", it.port));
    let get = |host: &str| format!("curl -s -o /dev/null -w '%{{http_code}} ' http://{host}/nothing");
    let script = vec![bash(&format!("{}; {}", get(&used), get(&other))), edit(), publish()];
    let mut shop = shop_with(&job("test", &[&get(&used), "sh test.sh"]), script).await;
    shop.set("PITCREW_SANDBOX_PRIVATE_HOSTS", format!("{used},{other}"));
    let repair = repair_broken(&mut shop, vec![failed("test", "sh test.sh", FAILURE)]).await;
    shop.expect_pull_request(&repair).await;
    let heard = shop.model_heard(1);
    assert_has(&heard, &format!("does not let the sandbox reach {other}"));
    assert_has(&heard, "200 403");
    assert!(listeners[1].heads().is_empty());
}

async fn a_deployment_is_not_rerun_unless_the_policy_names_it(kind: Kind) {
    let gives_up = Turn::call("post_provider_comment", json!({"body": "No fault in the code."}));
    let mut shop =
        Shop::at(kind, vec![Turn::call("rerun_pipeline", json!({"reason": "Chance."})), gives_up]).await;
    let workflow = "on: push\njobs:\n  ship:\n    runs-on: ubuntu-latest\n    environment: production\n    steps:\n      - run: sh ship.sh\n";
    let pipeline = "ship:\n  environment: production\n  script: sh ship.sh\n";
    shop.commit_to_main(&[
        File::text(".github/workflows/ci.yml", workflow),
        File::text(".gitlab-ci.yml", pipeline),
    ])
    .await;
    let jobs = || vec![JobSpec::ran(kind, "ship", &[("sh ship.sh", "error: the release was refused", 1)])];
    let reruns = |shop: &Shop| {
        shop.forge()
            .requests()
            .iter()
            .filter(|it| it.path.ends_with("/retry") || it.path.contains("/rerun"))
            .count()
    };

    let id = report(&mut shop, "feature", &[File::text("src/a", "")], jobs()).await;
    assert_ended(&shop.end_of(id).await, "commented", "No fault");
    assert_has(shop.model_heard(1), "job `ship` may deploy something");
    assert_eq!(reruns(&shop), 0);

    shop.add_to_policy("rerunJobs: [ship]").await;
    let id = report(&mut shop, "other", &[File::text("src/b", "")], jobs()).await;
    shop.wait_for(&format!("SELECT state FROM ops.repairs WHERE id = {id}"), &["waiting"]).await;
    assert_eq!(reruns(&shop), 1);
}
