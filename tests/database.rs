//! Databases and disks that are not as they should be, and replicas that meet another release's schema.

use pitcrew_sim::fleet::{Fleet, Replica, database_name, until};

use crate::harness::*;

/// Changes a default of the shop's database, for the connections that are opened from now on.
async fn set_default(shop: &Shop, setting: &str) {
    let name = database_name(&shop.database_url).unwrap();
    execute(&shop.db, &format!("BEGIN READ WRITE; ALTER DATABASE {name} {setting}; COMMIT")).await;
}

async fn readiness(server: &Replica) -> u16 {
    server.get("/readyz").await.unwrap().0
}

#[tokio::test]
async fn a_database_that_is_not_utf8_is_refused_with_the_cure() {
    let mut shop = Shop::new(good_model()).await;
    let name = format!("{}_latin", database_name(&shop.database_url).unwrap());
    execute(&shop.db, &format!("CREATE DATABASE {name} ENCODING 'LATIN1' TEMPLATE template0")).await;
    let url = shop.database_url.replacen('?', "_latin?", 1);
    shop.set("DATABASE_URL", url);
    let (succeeded, said) = shop.cli(&["serve", "--workers", "0"]).await;
    assert!(!succeeded);
    assert_has(said, "encoding is LATIN1, and Pitcrew needs UTF8. Make one with");
}

#[tokio::test]
async fn a_stricter_default_isolation_changes_nothing() {
    let mut shop = Shop::new(good_model()).await;
    set_default(&shop, "SET default_transaction_isolation = 'repeatable read'").await;
    shop.only_receive().await;
    let other = shop.serve(0).await.unwrap();
    let alert = pitcrew_sim::alerting::notification("DiskFull", chrono::Utc::now(), true);
    let servers = [shop.server.as_ref().unwrap(), &other];
    let posts = servers.iter().cycle().take(16).map(|it| it.post("/webhooks/alertmanager", alert.clone()));
    for answer in futures_util::future::join_all(posts).await {
        assert_eq!(answer.unwrap().0 / 100, 2);
    }
    assert_eq!(shop.column("SELECT count(*) FROM ops.runs").await, ["1"]);
}

#[tokio::test]
async fn a_database_that_can_store_nothing_is_not_ready() {
    let shop = Shop::new(good_model()).await;
    let server = shop.serve(0).await.unwrap();
    let reconnect = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                     WHERE datname = current_database() AND application_name = 'pitcrew'";
    // A limit of nothing on temporary files fails a write as a full disk does.
    for fault in ["SET default_transaction_read_only = on", "SET temp_file_limit = 0"] {
        until("readiness", async || (readiness(&server).await == 200).then_some(())).await.unwrap();
        set_default(&shop, fault).await;
        execute(&shop.db, reconnect).await;
        // The first answer may only be that of a lost connection.
        readiness(&server).await;
        assert_eq!([readiness(&server).await, readiness(&server).await], [503; 2], "{fault}");
        set_default(&shop, "RESET ALL").await;
        execute(&shop.db, reconnect).await;
    }
}

#[tokio::test]
async fn a_statement_that_always_times_out_fails_its_job_and_says_so() {
    let mut shop = Shop::new(good_model()).await;
    shop.server().await;
    let timing_out = "CREATE FUNCTION refuse_step() RETURNS trigger LANGUAGE plpgsql AS $$
                      BEGIN RAISE 'canceling statement due to statement timeout' USING ERRCODE = 'query_canceled'; END $$;
                      CREATE TRIGGER refuse_step BEFORE INSERT ON pitcrew.job_steps FOR EACH ROW EXECUTE FUNCTION refuse_step()";
    execute(&shop.db, timing_out).await;
    let id = shop.start_repair().await;
    shop.wait_for(
        "SELECT last_error LIKE '%statement timeout%' FROM ops.jobs WHERE kind = 'repair'",
        &["true"],
    )
    .await;
    execute(&shop.db, "DROP FUNCTION refuse_step CASCADE").await;
    shop.expect_pull_request(&shop.end_of(id).await).await;
}

#[tokio::test]
async fn stalled_sealing_raises_an_alarm() {
    let shop = Shop::new(good_model()).await;
    shop.cli(&["migrate"]).await;
    let entry = "INSERT INTO pitcrew.audit_inbox (at, kind, action, outcome, detail) VALUES (now() - interval '1 hour', '', '', '', '')";
    execute(&shop.db, entry).await;
    let mut forgotten = shop.db.begin().await.unwrap();
    sqlx::query("SELECT FROM pitcrew.audit_ends FOR UPDATE").execute(&mut *forgotten).await.unwrap();
    let _server = shop.serve(0).await.unwrap();
    shop.wait_for(
        "SELECT message LIKE 'The audit chain has not been sealed since%' FROM ops.alarms",
        &["true"],
    )
    .await;
}

#[tokio::test]
async fn serve_starts_its_private_postgres_again() {
    let postgres = pitcrew_sim::fleet::Postgres::start(&BINARY).unwrap();
    let mut fleet = Fleet::new(&BINARY, &postgres, &[Kind::GitHub]).await.unwrap();
    let data_dir = postgres.socket().ancestors().nth(2).unwrap().display().to_string();
    fleet.set("PITCREW_DATA_DIR", data_dir);
    fleet.set("DATABASE_URL", "");
    let server = fleet.serve(0).await.unwrap();
    assert!(fleet.command(&["db", "stop"]).output().unwrap().status.success());
    server.wait_for_log("started a private Postgres").await.unwrap();
    until("readiness", async || (readiness(&server).await == 200).then_some(())).await.unwrap();
}

#[tokio::test]
async fn a_worker_with_a_full_disk_leaves_repairs_to_others() {
    let mut shop = Shop::new(good_model()).await;
    shop.only_receive().await;
    let cramped = shop.worker_with_own_disk(1, 100).await.unwrap();
    cramped.wait_for_log("the worker's disk is nearly full").await.unwrap();
    let listed = "SELECT concat_ws(' ', 'repair' = ANY (kinds), obstacle LIKE '%disk%') FROM ops.workers";
    wait_for(&shop.db, listed, &["f t"]).await;

    let id = shop.start_repair().await;
    let healthy = shop.worker(1).await.unwrap();
    shop.expect_pull_request(&shop.end_of(id).await).await;
    let workers = shop.column(&format!("SELECT DISTINCT worker FROM ops.steps WHERE job_id = {id}")).await;
    assert!(workers.iter().all(|worker| healthy.is_named(worker)), "{workers:?}");
}

#[tokio::test]
async fn a_disk_that_is_full_for_a_moment_gives_no_verdict() {
    let (mut shop, signals) = (Shop::new(good_model()).await, tempfile::tempdir().unwrap());
    let signals = signals.path();
    std::fs::set_permissions(signals, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    shop.set("PITCREW_SANDBOX_PATHS", signals.to_str().unwrap());
    let setup = format!(
        "until [ -e {0}/full ]; do sleep 0.05; done; seq 9999 > big || {{ until [ -e {0}/free ]; do sleep 0.05; done; false; }}",
        signals.display()
    );
    shop.add_to_policy(&format!("setupCommands: ['{setup}']")).await;
    shop.only_receive().await;
    let worker = shop.worker_with_own_disk(1, 300).await.unwrap();
    let id = shop.start_repair().await;
    let has_begun = async || crate::instances::processes_with(&setup).pop();
    until("the setup to begin", has_begun).await.unwrap();

    let filler = shop.fill_disk(&worker).unwrap();
    std::fs::write(signals.join("full"), "").unwrap();
    worker.wait_for_log("job put back").await.unwrap();
    wait_for(&shop.db, "SELECT obstacle IS NULL FROM ops.workers", &["false"]).await;
    drop(filler);
    wait_for(&shop.db, "SELECT workers FROM ops.queues WHERE kind = 'repair'", &["1"]).await;
    std::fs::write(signals.join("free"), "").unwrap();
    shop.expect_pull_request(&shop.end_of(id).await).await;
}

#[tokio::test]
async fn running_replicas_stop_at_a_later_schema_and_their_jobs_lose_nothing() {
    let shop = Shop::new(good_model()).await;
    let (mut receiver, mut worker) = (shop.serve(0).await.unwrap(), shop.worker(1).await.unwrap());
    let gate = shop.model.hold(1);
    let id = receiver.start_repair(&shop.push_broken_commit().await.event()).await.unwrap();
    gate.reached().await;
    let upgrade = "INSERT INTO pitcrew.migrations VALUES (9999, 'later', now(), true, '', 0);
                   SELECT pitcrew.dismiss(id, 'snooze', 'the database was upgraded') FROM pitcrew.workers";
    execute(&shop.db, upgrade).await;
    for replica in [&mut receiver, &mut worker] {
        assert!(!replica.exit().await.unwrap().success());
        until("its last words", async || replica.log().contains("older than the database").then_some(()))
            .await
            .unwrap();
    }

    drop(gate);
    execute(&shop.db, "DELETE FROM pitcrew.migrations WHERE version = 9999").await;
    let _newer = shop.worker(1).await.unwrap();
    shop.expect_pull_request(&shop.end_of(id).await).await;
    assert_eq!(shop.column("SELECT attempt FROM ops.jobs WHERE kind = 'repair'").await, ["1"]);
    assert_eq!(shop.turns_answered().iter().filter(|turn| **turn == 0).count(), 1);
}

#[tokio::test]
async fn a_changed_definition_is_applied_and_an_older_one_never_comes_back() {
    let shop = Shop::new(good_model()).await;
    shop.cli(&["migrate"]).await;
    let earlier_text =
        "UPDATE pitcrew.definitions SET sha256 = '' WHERE path = 'ops/flaky.sql'; DROP VIEW ops.flaky";
    execute(&shop.db, earlier_text).await;
    assert!(shop.cli(&["migrate"]).await.0);
    assert!(shop.column("SELECT job FROM ops.flaky").await.is_empty());

    let later_text = "INSERT INTO pitcrew.definitions (schema_version, path, sha256)
                      SELECT max(version), 'ops/flaky.sql', 'later' FROM pitcrew.migrations";
    execute(&shop.db, later_text).await;
    assert_has(shop.cli(&["migrate"]).await.1, "has a later version of ops/flaky.sql");
}

#[tokio::test]
async fn retention_keeps_an_open_pull_request_and_a_firing_alert() {
    let is_repair = |it: &pitcrew_sim::model::Conversation| it.tools.iter().any(|tool| tool == "publish_fix");
    let mut on_call = crate::oncall::OnCall::new(move |it| match is_repair(it) {
        true => good_model()[it.turn].clone(),
        false => pitcrew_sim::model::Turn::text("## Summary\nNothing is known."),
    })
    .await;
    on_call.run_repair().await;
    let began = chrono::Utc::now();
    for (name, is_firing) in [("Firing", true), ("Ended", true), ("Ended", false)] {
        on_call.alert(name, began, is_firing).await;
    }
    let at_work =
        "SELECT count(*) FROM ops.jobs WHERE kind IN ('run', 'report', 'retention') AND finished_at IS NULL";
    on_call.wait_for(at_work, &["0"]).await;
    let age = "UPDATE pitcrew.finished_jobs SET created_at = now() - interval '1 year', finished_at = now() - interval '1 year';
               UPDATE pitcrew.runs SET updated_at = now() - interval '1 year';
               DELETE FROM pitcrew.periodic_jobs";
    execute(&on_call.db, age).await;
    on_call.wait_for("SELECT title FROM ops.runs", &["Firing"]).await;
    assert_eq!(on_call.column("SELECT state FROM ops.repairs").await, ["published"]);
}
