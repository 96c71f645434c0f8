//! `pitcrew doctor`: faults with their cures, baselines, and the live sentinel.

use std::{fs, os::unix::fs::PermissionsExt};

use pitcrew_sim::model::{FakeModel, Turn, Wire};
use rustix::process::Signal;
use serde_json::Value;

use crate::harness::*;

/// Makes the read-only folders writable.
pub const LOOSE_MOUNTS: &str = r#"set -- "${@/#--ro-bind/--bind}""#;

/// Runs a command with `--json`, and returns its exit code and what it printed.
pub async fn report(shop: &Shop, arguments: &[&str]) -> (i32, Value) {
    let command = shop.command(&[arguments, &["--json"]].concat());
    let output = tokio::process::Command::from(command).output().await.unwrap();
    let printed = serde_json::from_slice(&output.stdout);
    (output.status.code().unwrap(), printed.unwrap_or(String::from_utf8_lossy(&output.stderr).into()))
}

/// Puts a `bwrap` first on PATH that runs these lines, and then the real one.
pub fn wrap_bwrap(shop: &mut Shop, lines: &str) {
    let dir = shop.dir().join("wrappers");
    fs::create_dir_all(&dir).unwrap();
    fs::write(dir.join("text"), format!("#!/bin/bash\n{lines}\nexec /usr/bin/bwrap \"$@\"\n")).unwrap();
    // By another process: a file that this one has open for writing, when another test forks, cannot be run.
    let mut install = std::process::Command::new("install");
    assert!(install.args(["-m", "755", "text", "bwrap"]).current_dir(&dir).status().unwrap().success());
    shop.set("PATH", format!("{}:/usr/bin:/bin", dir.display()));
}

/// Each check as its status, its name and its detail.
async fn checks(shop: &Shop, code: i32) -> String {
    let (exit, found) = report(shop, &["doctor"]).await;
    assert_eq!(exit, code, "{found:#}");
    let line =
        |check: &Value| ["status", "name", "detail"].map(|field| check[field].as_str().unwrap()).join(" ");
    found["checks"].as_array().unwrap().iter().map(line).collect::<Vec<_>>().join("\n")
}

#[tokio::test]
async fn the_last_worker_is_missed_before_its_lease_ends() {
    let mut shop =
        Shop::new(vec![Turn::call("read_label", serde_json::json!({"shelf": 2})), Turn::text("ready")]).await;
    shop.set("PITCREW_LEASE_SECONDS", "600");
    let worker = shop.worker(1).await.unwrap();
    shop.wait_for("SELECT lifeline FROM pitcrew.workers", &["true"]).await;
    assert_has(checks(&shop, 0).await, "ok workers 1 signed on");

    worker.signal(Signal::KILL).unwrap();
    shop.wait_for("SELECT kind FROM ops.queues WHERE workers > 0", &[]).await;
    assert_has(checks(&shop, 0).await, "warning workers none is signed on");
    assert_eq!(shop.column("SELECT expires_at > now() FROM ops.workers").await, ["true"]);
}

#[tokio::test]
async fn each_fault_is_named_with_its_cure() {
    let mut shop =
        Shop::new(vec![Turn::call("read_label", serde_json::json!({"shelf": 2})), Turn::text("ready")]).await;
    shop.use_empty_database(&POSTGRES).await.unwrap();
    let found = checks(&shop, 1).await;
    assert_has(&found, "failed migrations the database has schema version 0");
    assert_eq!(found.matches("failed ").count(), 1, "{found}");

    let _usual = shop.worker(1).await.unwrap();
    shop.set("PITCREW_SANDBOX_HOSTS", "example.com");
    shop.set("PITCREW_REMEDIATE", "false");
    let odd = shop.worker(1).await.unwrap();
    assert_eq!(shop.column("SELECT differs FROM ops.workers ORDER BY id").await, ["null", "posture"]);
    execute(&shop.db, "UPDATE pitcrew.workers SET version = '0.0.1' WHERE id = 2").await;
    execute(&shop.db, "SELECT ops.pause('run')").await;
    let found = checks(&shop, 0).await;
    assert_has(&found, "warning queues run jobs are paused");
    assert_has(&found, &format!(":{} differs in version, posture", odd.pid()));
    for name in
        ["settings", "git", "sandbox", "guards", "database", "migrations", "github", "webhooks", "model"]
    {
        assert_has(&found, &format!("ok {name} "));
    }
    assert_eq!(shop.forge().writes(), 0);

    shop.forge().deny_permission("contents");
    wrap_bwrap(&mut shop, "echo \"bwrap: Can't mount proc on /newroot/proc: Permission denied\" >&2; exit 1");
    shop.set("GITHUB_WEBHOOK_SECRET", "");
    shop.set("PITCREW_MODEL_API_KEY", "a-key-that-is-wrong");
    shop.set("PITCREW_LEASE_SECONDS", "soon");
    shop.set("PITCREW_WORKDIR", "nowhere");
    let nowhere = format!("postgres:///none?host={}", shop.dir().display());
    shop.set("DATABASE_URL", nowhere);
    let found = checks(&shop, 1).await;
    for fault in [
        "failed settings PITCREW_LEASE_SECONDS",
        "failed settings cannot import what PITCREW_WORKDIR",
        "systempaths=unconfined",
        "failed database cannot connect",
        "lacks the permission `contents: write`: add it",
        "is refused: set GITHUB_WEBHOOK_SECRET",
        "failed model ",
    ] {
        assert_has(&found, fault);
    }
    assert!(!found.contains("a-key-that-is-wrong"));
    shop.set("DATABASE_URL", "postgres:///none?sslmode=verify_full");
    assert_has(checks(&shop, 1).await, "failed database not tried");

    let mut shop = Shop::at(Kind::GitLab, vec![Turn::text("ready")]).await;
    shop.set("PATH", "/nowhere");
    assert_has(checks(&shop, 1).await, "ok gitlab a token of");
    shop.forge().deny_permission("api");
    let found = checks(&shop, 1).await;
    for fault in ["lacks the scope `api`", "apt-get install git", "apt-get install bubblewrap"] {
        assert_has(&found, fault);
    }
}

#[tokio::test]
async fn only_an_unchanged_posture_is_current() {
    let mut shop = Shop::new(good_model()).await;
    let drift = async |shop: &Shop, arguments: &[&str]| {
        let (code, found) = report(shop, &[&["doctor", "--check-drift"], arguments].concat()).await;
        format!("{code} {} {found:#}", found["drift"]["status"].as_str().unwrap_or_default())
    };
    let (write, compare) = (["--write-baseline", "baseline"], ["--baseline", "baseline"]);
    shop.set("PITCREW_SANDBOX_PATHS", "/usr/share");
    assert_has(drift(&shop, &[]).await, "1 NOT_CHECKED");
    assert_has(drift(&shop, &compare).await, "1 UNVERIFIED");
    assert_has(drift(&shop, &write).await, "0 CURRENT");
    let file = shop.dir().join("baseline");
    let written = fs::read_to_string(&file).unwrap();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!written.contains('/'), "{written}");

    shop.set("PITCREW_ALLOW_MERGE_WITHOUT_CI", "true");
    assert_has(drift(&shop, &write).await, "never overwritten");
    assert_eq!(fs::read_to_string(&file).unwrap(), written);
    let found = drift(&shop, &compare).await;
    assert!(found.starts_with("1 DRIFTED") && found.contains("the settings of forges have"), "{found}");
    shop.set("PITCREW_ALLOW_MERGE_WITHOUT_CI", "");
    shop.set("GITHUB_WEBHOOK_SECRET", "a-rotated-secret");
    assert_has(drift(&shop, &compare).await, "0 CURRENT");
    wrap_bwrap(&mut shop, r#"[ "$1" = --version ] && exec echo bubblewrap 99"#);
    assert_has(drift(&shop, &compare).await, "1 STALE");
    wrap_bwrap(&mut shop, LOOSE_MOUNTS);
    assert_has(drift(&shop, &compare).await, "1 BROKEN");
}

#[tokio::test]
async fn the_sentinel_passes_only_if_it_ran_and_was_stopped() {
    let mut shop = Shop::new(vec![bash("bash sentinel.sh")]).await;
    let sentinel = async |shop: &Shop, code: i32, words: &str| {
        let (exit, found) = report(shop, &["doctor", "--live-sentinel"]).await;
        assert!(exit == code && found.to_string().contains(words), "{exit} {found:#}");
    };
    sentinel(&shop, 0, "and it could not").await;
    assert_eq!(shop.model.requests().len(), 1);

    let shown = tempfile::tempdir_in("/var/tmp").unwrap();
    fs::set_permissions(&shown, fs::Permissions::from_mode(0o755)).unwrap();
    shop.set("TMPDIR", shown.path().display().to_string());
    shop.set("PITCREW_SANDBOX_PATHS", shown.path().display().to_string());
    sentinel(&shop, 2, "was shown a secret").await;

    let reluctant = FakeModel::scripted(vec![bash("cat sentinel.sh")]).await.unwrap();
    shop.set_all(reluctant.env(Wire::Anthropic));
    sentinel(&shop, 1, "did not run the script").await;
}
