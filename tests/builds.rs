//! What real projects need of a repair: downloads, git, services, and an end with a reason where they cannot have it.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use pitcrew_sim::forge::{File, JobSpec, RunSpec};

use crate::harness::*;

/// A registry on loopback, and how often it has been asked.
async fn registry() -> (String, Arc<AtomicUsize>) {
    let (listener, asked) =
        (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(AtomicUsize::new(0)));
    let (address, count) = (listener.local_addr().unwrap().to_string(), Arc::clone(&asked));
    let serve = move || async move {
        count.fetch_add(1, Relaxed);
        "genuine"
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(serve)).into_future());
    (address, asked)
}

#[tokio::test]
async fn a_download_needs_both_lists_is_paid_once_and_cannot_be_poisoned() {
    let poison = bash("echo poisoned > ~/.cache/dependency");
    let (mut shop, (host, asked)) = (Shop::new(vec![poison, edit(), publish()]).await, registry().await);
    let download = format!(
        "mkdir -p ~/.cache; [ -f ~/.cache/dependency ] || curl -fsS --noproxy x -o ~/.cache/dependency http://{host}/"
    );
    let policy = format!("setupCommands: ['{download}', 'grep genuine ~/.cache/dependency']");
    shop.add_to_policy(&policy).await;
    assert_ended(&shop.run_repair().await, "skipped", "sandboxNetworkAllow");
    assert_eq!(shop.column("SELECT unnest(refused_hosts) FROM ops.repairs").await, [host.as_str()]);

    shop.add_to_policy(&format!("{policy}\nsandboxNetworkAllow: ['{host}']")).await;
    let run = shop.break_branch("private").await;
    assert_ended(&shop.repair_run(&run).await, "skipped", "PITCREW_SANDBOX_PRIVATE_HOSTS");
    assert_eq!(asked.load(Relaxed), 0);

    shop.set("PITCREW_SANDBOX_PRIVATE_HOSTS", &host);
    shop.server = None;
    for branch in ["main", "second"] {
        let run = shop.break_branch(branch).await;
        assert_ended(&shop.repair_run(&run).await, "published", "pass with it");
    }
    assert_eq!(asked.load(Relaxed), 1);
}

#[tokio::test]
async fn the_clean_room_sets_up_again_so_that_nothing_stale_passes() {
    // The second cannot run twice in one place.
    for setup in ["mkdir -p build; cp src/total.sh build/", "mkdir build; cp src/total.sh build/"] {
        let only_the_build = bash("sed -i s/-/+/ build/total.sh; echo > src/note");
        let mut shop = Shop::new(vec![only_the_build, publish(), edit(), publish()]).await;
        shop.commit_to_main(&[File::text(
            "test.sh",
            ". build/total.sh; [ $(total 2 3) = 5 ] || ! echo FAIL: total 2 3 is $(total 2 3)",
        )])
        .await;
        shop.add_to_policy(&format!("setupCommands: ['{setup}']")).await;
        let repair = shop.run_repair().await;
        shop.expect_pull_request(&repair).await;
        assert_has(shop.model_heard(2), "`sh test.sh` failed in the clean room");
    }
}

#[tokio::test]
async fn a_build_may_ask_git_which_holds_no_credential_and_is_never_read() {
    let meddle = "git diff --stat; git rev-parse HEAD; grep -rlE 'Basic|ghs_|http' /workspace/repo/.git /workspace/objects/info; \
                  git commit -qam mine; git config core.fsmonitor 'touch /tmp/owned'; rm -rf .git; ln -s /etc .git";
    let mut shop = Shop::new(vec![edit(), bash("echo > src/new"), bash(meddle), publish()]).await;
    let asks = "git ls-files --error-unmatch src/new && git diff --exit-code HEAD && git describe --always && sh test.sh";
    shop.set_policy(&POLICY.replace("sh test.sh", &format!("'{asks}'"))).await;
    let repair = shop.run_repair().await;
    shop.expect_pull_request(&repair).await;
    let heard = shop.model_heard(3);
    assert!(
        heard.contains("src/total.sh | 2") && heard.contains(&shop.repo.head("feature").await.unwrap()),
        "{heard}"
    );
    assert!(!heard.contains("/workspace/repo/.git/"), "{heard}");
}

#[tokio::test]
async fn a_version_from_a_tag_needs_the_history() {
    let mut shop = Shop::new(good_model()).await;
    shop.repo.git(&["tag", "v1.2.0", "main"]).await.unwrap();
    let policy = "setupCommands: ['git describe --tags | grep ^v1.2.0-']";
    shop.add_to_policy(policy).await;
    assert_ended(&shop.run_repair().await, "skipped", "fetchHistory: true");
    shop.add_to_policy(&format!("{policy}\nfetchHistory: true")).await;
    let run = shop.break_branch("second").await;
    assert_ended(&shop.repair_run(&run).await, "published", "pass with it");
}

#[tokio::test]
async fn tests_that_need_a_postgres_get_one() {
    let mut shop = Shop::new(vec![
        bash("sed -i 's/-/+/' src/total.sql; psql -h /tmp -Atf src/total.sql postgres"),
        publish(),
    ])
    .await;
    let bin = POSTGRES.program("initdb").unwrap().parent().unwrap().display().to_string();
    let service = format!(
        "{bin}/initdb -A trust --no-sync -D /tmp/pg && {bin}/pg_ctl -D /tmp/pg -o \"-k /tmp\" -l /tmp/pg/log start"
    );
    shop.commit_to_main(&[File::text(
        "test.sh",
        "[ \"$(psql -h 127.0.0.1 -Atf src/total.sql postgres)\" = 5 ]",
    )])
    .await;
    shop.add_to_policy(&format!("serviceCommands: ['{service}']")).await;
    let sha =
        shop.repo.commit("feature", "Break", &[File::text("src/total.sql", "SELECT 2 - 3")]).await.unwrap();
    let silent =
        RunSpec::of_jobs("feature", sha, vec![JobSpec::ran(Kind::GitHub, "test", &[("sh test.sh", "", 1)])]);
    let repair = shop.repair_run(&shop.repo.add_run(silent)).await;
    assert_ended(&repair, "published", "pass with it");
    assert_eq!(shop.model_heard(1).trim(), "exit 0\n5");
    assert_has(shop.fix().body, "| `sh test.sh` | ❌ exit 1 | ✅ exit 0 |");
}

#[tokio::test]
async fn submodules_lfs_files_and_a_full_disk_work_or_end_with_their_reason() {
    let mut shop = Shop::new(good_model()).await;
    shop.set("PITCREW_SANDBOX_DISK_MIB", "64");
    let pointer =
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n", "0".repeat(64));
    let files = [
        File::text(".gitattributes", "*.bin filter=lfs -text"),
        File::text("src/data.bin", pointer),
        File::text(".gitmodules", ""),
    ];
    shop.commit_to_main(&files).await;
    let tree = String::from_utf8(shop.repo.git(&["ls-tree", "main"]).await.unwrap()).unwrap();
    let link = format!("{tree}160000 commit {}\tshared-lib\n", "1".repeat(40));
    let script = r#"git update-ref refs/heads/main $(git -c user.name=a -c user.email=a@example.com commit-tree -p main -m Link $(printf %s "$0" | git mktree))"#;
    assert!(
        std::process::Command::new("sh")
            .args(["-c", script, &link])
            .env("GIT_DIR", shop.repo.git_dir())
            .status()
            .unwrap()
            .success()
    );

    for (n, (setup, state, reason)) in [
        ("cat shared-lib/lib.sh", "skipped", "it needs shared-lib, a submodule or a Git LFS file"),
        ("gzip -t src/data.bin", "skipped", "it needs src/data.bin"),
        ("while :; do head -c 9999999 /dev/urandom >> big; done", "skipped", "PITCREW_SANDBOX_DISK_MIB"),
        ("true", "published", "pass with it"),
    ]
    .into_iter()
    .enumerate()
    {
        shop.add_to_policy(&format!("setupCommands: ['{setup}']")).await;
        let run = shop.break_branch(&format!("branch-{n}")).await;
        assert_ended(&shop.repair_run(&run).await, state, reason);
    }
    assert_eq!(
        shop.repo.git(&["diff", "--name-only", "branch-3", &shop.fix().head]).await.unwrap(),
        b"src/total.sh\n"
    );
}

#[tokio::test]
async fn a_clean_room_has_what_the_setup_installed_and_none_of_the_models_changes_to_it() {
    let cheat = bash("echo 'exit 0' > build/lib/aaa; echo note > src/note");
    let mut shop = Shop::new(vec![cheat, publish(), bash("rm src/note"), edit(), publish()]).await;
    let policy = r#"version: 1
setupCommands: ['[ -d build ] || { mkdir -p build/lib; yes : | head -1000 | split -l 1 -a 3 - build/lib/; } || true']
verificationCommands:
  - perl -e 'rename "build/lib", "build/old" and rename "build/old", "build/lib" or die $!'
  - . build/lib/aaa; sh test.sh
"#;
    shop.set_policy(policy).await;
    let repair = shop.run_repair().await;
    assert_has(shop.expect_pull_request(&repair).await.body, "**This patch is proven:**");
    assert_has(shop.model_heard(2), "sh test.sh` failed in the clean room");
}

#[tokio::test]
async fn a_setup_that_failed_only_for_a_while_proves_nothing() {
    let (mut shop, shown) = (
        Shop::new(vec![bash("echo > src/note"), publish()]).await,
        tempfile::tempdir_in("/var/tmp").unwrap(),
    );
    std::fs::set_permissions(&shown, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    shop.set("PITCREW_SANDBOX_PATHS", shown.path().display().to_string());
    let back = shown.path().join("the-registry-is-back");
    shop.add_to_policy(&format!("mode: push_branch\nsetupCommands: ['test -e {}']", back.display())).await;
    let (gate, sha) = (shop.model.hold(0), shop.repo.head("main").await.unwrap());
    let id = shop.deliver(&shop.repo.add_run(RunSpec::failed("main", sha, CI_LOG)).event()).await;
    gate.reached().await;
    std::fs::write(back, "").unwrap();
    drop(gate);
    assert_ended(&shop.end_of(id).await, "published", "unproven");
}
