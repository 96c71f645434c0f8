//! The failed tool's own fixer, with real tools, no model and no setting.

use std::process::Stdio;

use pitcrew_sim::forge::File;
use tokio::{io::AsyncReadExt, process::Command};

use crate::{
    harness::*,
    replay::{FAILURE, failed, is_proven, job, report, shop_with},
};

const MANIFEST: &str = "[package]\nname = \"till\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
const TIDY: &str = "pub fn one() -> u8 {\n    1\n}\n";
const UNTIDY: &str = "pub fn one()->u8{1}\n";
const DIFF: &str = "Diff in /home/runner/work/shop/shop/src/lib.rs:1:\n-pub fn one()->u8{1}\n+pub fn one() -> u8 {\n+    1\n+}";

async fn rust_shop(jobs: &str, files: &[File]) -> Shop {
    let mut shop = shop_with(jobs, good_model()).await;
    shop.set("PITCREW_MODEL_API_KEY", "");
    shop.set("ANTHROPIC_API_KEY", "");
    for name in ["HOME", "RUSTUP_HOME"] {
        shop.set(name, std::env::var(name).unwrap_or_default());
    }
    let project = [
        File::text("Cargo.toml", MANIFEST),
        File::text("src/lib.rs", TIDY),
        File::text(".gitignore", "target\n"),
    ];
    shop.commit_to_main(&project).await;
    if !files.is_empty() {
        shop.commit_to_main(files).await;
    }
    shop
}

/// The paths that the proven fix changes.
async fn fixed_paths(shop: &Shop, id: i64) -> String {
    let repair = shop.end_of(id).await;
    assert_ended(&repair, "published", "opened");
    assert!(is_proven(shop, &repair).await);
    assert_eq!(shop.column("SELECT concat(rung, model_turns) FROM ops.repairs").await, ["tool_fixer0"]);
    String::from_utf8(shop.repo.git(&["diff", "--name-only", "feature", &shop.fix().head]).await.unwrap())
        .unwrap()
}

#[tokio::test]
async fn a_formatter_behind_make_runs_with_the_projects_own_options() {
    let makefile = File::text("Makefile", "style:\n\t@cargo fmt --all -- --check --config hard_tabs=true\n");
    let mut shop = rust_shop(&job("style", &["make style"]), &[makefile]).await;
    let jobs = vec![failed("style", "make style", &DIFF.replace("    ", "\t"))];
    let id = report(&mut shop, "feature", &[File::text("src/lib.rs", UNTIDY)], jobs).await;
    assert_eq!(fixed_paths(&shop, id).await, "src/lib.rs\n");
    assert_eq!(
        shop.repo.read(&shop.fix().head, "src/lib.rs").await.unwrap(),
        TIDY.replace("    ", "\t").as_bytes()
    );
}

#[tokio::test]
async fn a_stale_lock_file_is_brought_up_to_date() {
    let lock = File::text("Cargo.lock", "version = 4\n\n[[package]]\nname = \"till\"\nversion = \"0.1.0\"\n");
    let command = "cargo metadata --locked --format-version 1";
    let mut shop = rust_shop(&job("test", &[command]), &[lock]).await;
    let said = "error: cannot update the lock file /home/runner/Cargo.lock because --locked was passed to prevent this";
    let bumped = [File::text("Cargo.toml", MANIFEST.replace("0.1.0", "0.2.0"))];
    let id = report(&mut shop, "feature", &bumped, vec![failed("test", command, said)]).await;
    assert_eq!(fixed_paths(&shop, id).await, "Cargo.lock\n");
}

#[tokio::test]
async fn the_operators_mirror_never_reaches_a_lock_file() {
    let dir = tempfile::tempdir().unwrap();
    let mut python = Command::new("python3");
    python
        .args(["-c", include_str!("mirror.py")])
        .current_dir(&dir)
        .stdout(Stdio::piped())
        .kill_on_drop(true);
    let mut mirror = python.spawn().unwrap();
    let port = mirror.stdout.take().unwrap().read_u16().await.unwrap();

    let command = "npm ci --no-audit --no-update-notifier --dry-run";
    let lock = File::text("package-lock.json", r#"{"lockfileVersion": 3, "packages": {"": {}}}"#);
    let mut shop = rust_shop(&job("test", &[command]), &[lock]).await;
    shop.set("PITCREW_NPM_MIRROR", format!("https://localhost:{port}/npm"));
    shop.set("PITCREW_SANDBOX_CA_FILE", dir.path().join("ca.pem").display().to_string());
    let said = "npm error code EUSAGE\nnpm error\nnpm error `npm ci` can only install packages when your package.json and \
                package-lock.json or npm-shrinkwrap.json are in sync. Please update your lock file with `npm install` \
                before continuing.\nnpm error\nnpm error Missing: tiny@1.0.0 from lock file";
    let manifest = [File::text("package.json", r#"{"dependencies": {"tiny": "1.0.0"}}"#)];
    let id = report(&mut shop, "feature", &manifest, vec![failed("test", command, said)]).await;
    assert_eq!(fixed_paths(&shop, id).await, "package-lock.json\n");
    let lock =
        String::from_utf8(shop.repo.read(&shop.fix().head, "package-lock.json").await.unwrap()).unwrap();
    assert_has(&lock, "/tiny.tgz");
    assert!(!lock.contains("worker.internal"), "{lock}");
}

#[tokio::test]
async fn a_file_that_a_generator_newly_writes_is_the_fix() {
    let generate = "for name in $(cat names); do echo $name > src/$name.gen; done";
    let check = r#"git status --porcelain; test -z "$(git status --porcelain)""#;
    let files = [File::text("names", "a\n"), File::text("src/a.gen", "a\n")];
    let mut shop = rust_shop(&job("test", &[generate, check]), &files).await;
    let id = report(
        &mut shop,
        "feature",
        &[File::text("names", "a\nb\n")],
        vec![failed("test", check, "?? src/b.gen")],
    )
    .await;
    assert_eq!(fixed_paths(&shop, id).await, "src/b.gen\n");
}

#[tokio::test]
async fn a_step_that_mends_what_it_checks_is_not_taken_for_flaky() {
    let hook = "grep -q ' $' notes || exit 0; sed -i 's/ *$//' notes; echo '- files were modified by this hook'; exit 1";
    let mut shop = rust_shop(&job("hooks", &[hook]), &[]).await;
    let jobs = vec![failed("hooks", hook, "- files were modified by this hook")];
    let id = report(&mut shop, "feature", &[File::text("notes", "text \n")], jobs).await;
    assert_eq!(fixed_paths(&shop, id).await, "notes\n");
}

#[tokio::test]
async fn a_formatters_cure_and_a_generators_make_one_patch() {
    let generate = "cp names copy; git diff --exit-code";
    let jobs = job("style", &["cargo fmt --check"]) + &job("generated", &[generate]);
    let mut shop = rust_shop(&jobs, &[File::text("names", "a\n"), File::text("copy", "a\n")]).await;
    let files = [File::text("src/lib.rs", UNTIDY), File::text("names", "b\n")];
    let jobs = vec![
        failed("style", "cargo fmt --check", DIFF),
        failed("generated", generate, "diff --git a/copy b/copy\n-a\n+b"),
    ];
    let id = report(&mut shop, "feature", &files, jobs).await;
    assert_eq!(fixed_paths(&shop, id).await, "copy\nsrc/lib.rs\n");
}

#[tokio::test]
async fn a_fix_for_one_of_two_failed_jobs_is_published_and_says_so() {
    let mut shop =
        rust_shop(&(job("style", &["cargo fmt --check"]) + &job("test", &["sh test.sh"])), &[]).await;
    let files = [File::text("src/lib.rs", UNTIDY), File::text("src/total.sh", BROKEN)];
    let jobs = vec![failed("style", "cargo fmt --check", DIFF), failed("test", "sh test.sh", FAILURE)];
    let id = report(&mut shop, "feature", &files, jobs).await;
    assert_eq!(fixed_paths(&shop, id).await, "src/lib.rs\n");
    assert_has(shop.fix().body, "style`: **proven**");
    assert_has(shop.fix().body, "test`: **unproven**; `Run sh test.sh` still fails with the patch");
}
