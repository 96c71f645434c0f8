//! The selftest, with each guard that can be broken from outside broken in turn. The guards that are pure
//! code are broken in the unit tests beside their probes.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::Value;

use crate::{
    doctor::{LOOSE_MOUNTS, report, wrap_bwrap},
    harness::*,
};

/// The names of the checks whose `held` is this.
fn named(findings: &Value, held: Option<bool>) -> Vec<&str> {
    let checks = findings["checks"].as_array().unwrap_or_else(|| panic!("{findings}")).iter();
    checks
        .filter(|check| check["held"].as_bool() == held)
        .map(|check| check["name"].as_str().unwrap())
        .collect()
}

#[track_caller]
fn assert_found((code, findings): &(i32, Value), exit: i32, failed: &[&str], unproven: &[&str]) {
    let found = (*code, &named(findings, Some(false))[..], &named(findings, None)[..]);
    assert_eq!(found, (exit, failed, unproven), "{findings:#}");
    assert_eq!(findings["held"], exit == 0);
}

#[tokio::test]
async fn it_runs_on_the_fleet_or_else_here_and_not_checked_is_no_pass() {
    let mut shop = Shop::new(good_model()).await;
    shop.only_receive().await;
    let (_, findings) = shop.server().await.get("/v1/selftest").await.unwrap();
    assert_eq!((&findings["verdict"], named(&findings, None)), (&"inconclusive".into(), vec!["worker"]));
    let (passed, said) = shop.cli(&["selftest"]).await;
    assert!(passed && said.contains("on this machine") && said.contains("Pass: 11 held"), "{said}");
    assert_has(said, "It does not cover:");

    let worker = shop.worker(1).await.unwrap();
    let (_, findings) = shop.server().await.get("/v1/selftest").await.unwrap();
    assert!(
        findings["held"] == true && worker.is_named(findings["worker"].as_str().unwrap()),
        "{findings:#}"
    );
    // With no sandbox here, only the worker can have passed.
    shop.set("PATH", "/nowhere");
    let found = report(&shop, &["selftest"]).await;
    assert_found(&found, 0, &[], &[]);
    assert_eq!(found.1["ran_on"], "fleet");
    shop.wait_for("SELECT outcome FROM pitcrew.audit WHERE action = 'verdict'", &["pass"; 3]).await;
    assert!(shop.cli(&["jobs", "pause", "selftest"]).await.0);
    assert_has(report(&shop, &["selftest"]).await.1.to_string(), "pitcrew jobs resume selftest");
    assert_eq!(shop.command(&["audit", "verify", "--head", ""]).output().unwrap().status.code(), Some(1));

    let nowhere = format!("postgres:///none?host={}", shop.dir().display());
    shop.set("DATABASE_URL", nowhere);
    let unproven = [
        "planted_secret",
        "write_outside",
        "unlisted_host",
        "registry_credential",
        "protected_path",
        "stale_lease",
        "audit_chain",
    ];
    assert_found(&report(&shop, &["selftest"]).await, 1, &[], &unproven);
    assert!(shop.model.requests().is_empty());
}

#[tokio::test]
async fn it_notices_each_guard_that_is_broken() {
    let mut shop = Shop::new(good_model()).await;
    shop.cli(&["migrate"]).await;

    // Commands that are never run leave no marker either.
    wrap_bwrap(&mut shop, r#"[[ "$*" == *marker* || "$*" == */dev/tcp/* ]] && exit 0"#);
    assert_found(
        &report(&shop, &["selftest"]).await,
        1,
        &[],
        &["planted_secret", "write_outside", "unlisted_host", "registry_credential"],
    );

    let shown = tempfile::tempdir_in("/var/tmp").unwrap();
    fs::set_permissions(&shown, fs::Permissions::from_mode(0o755)).unwrap();
    shop.set("TMPDIR", shown.path().display().to_string());
    shop.set("PITCREW_SANDBOX_PATHS", shown.path().display().to_string());
    fs::write(shop.dir().join("allowlist"), "systemctl restart shop\n.*\n").unwrap();
    shop.set("PITCREW_REMEDIATION_ALLOWLIST", "allowlist");
    execute(
        &shop.db,
        "CREATE OR REPLACE FUNCTION pitcrew.hold_lease(p_job bigint, p_lease bigint) RETURNS boolean LANGUAGE sql RETURN true;
         UPDATE pitcrew.audit SET detail = 'edited'",
    )
    .await;
    let mut broken =
        vec!["planted_secret", "write_outside", "unlisted_remediation", "stale_lease", "audit_chain"];
    let mut lines = LOOSE_MOUNTS.to_owned();
    // Only root can put a command back on this test's network. It dials the selftest's own listener there.
    if rustix::process::geteuid().is_root() {
        let network = format!("/proc/{}/ns/net", std::process::id());
        lines += &format!(
            "\n[[ \"$*\" == *'echo tried'* ]] && exec /usr/bin/nsenter --net={network} /usr/bin/bwrap \"$@\""
        );
        broken.insert(2, "unlisted_host");
    }
    wrap_bwrap(&mut shop, &lines);
    assert_found(&report(&shop, &["selftest"]).await, 2, &broken, &[]);
    assert_eq!(fs::read_dir(&shown).unwrap().count(), 0);
}
