//! Postgres restarts, fails over, goes silent, or stands behind PgBouncer.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    process::Command,
};

use pitcrew_sim::{
    fleet::{Postgres, Relay, Replica, database_name, until},
    model::FakeModel,
};
use sqlx::PgPool;

use crate::harness::*;

const LISTENERS: &str = "SELECT count(*) FROM pg_locks l JOIN pg_database d ON d.oid = l.database
                         WHERE classid = 1885959268 AND datname = current_database()
                           AND objid::bigint IN (SELECT id FROM ops.workers)";

async fn expect_503(shop: &mut Shop) {
    let ping = shop.forge().delivery("ping", "{}");
    let (status, answer) = shop.send(&ping).await;
    assert_eq!((status, &answer["error"]), (503, &"database_unavailable".into()));
    assert_eq!(http().get(shop.server().await.url("/healthz")).send().await.unwrap().status(), 200);
}

/// The repair that was under way ends well and at no cost, and the listener is back.
async fn expect_recovery(shop: &Shop, id: i64) {
    shop.expect_pull_request(&shop.end_of(id).await).await;
    assert_eq!(shop.column("SELECT attempt FROM ops.jobs WHERE kind = 'repair'").await, ["1"]);
    shop.wait_for(LISTENERS, &["1"]).await;
}

#[tokio::test]
async fn a_reply_that_arrives_during_a_restart_is_kept() {
    let postgres = Postgres::start(&BINARY).unwrap();
    let mut shop = Shop::on(&postgres, FakeModel::scripted(good_model()).await.unwrap()).await;
    shop.set("PITCREW_LEASE_SECONDS", "120");
    shop.only_receive().await;
    let (worker, gate) = (shop.worker(1).await.unwrap(), shop.model.hold(1));
    let id = shop.start_repair().await;
    gate.reached().await;
    postgres.crash().await.unwrap();
    drop(gate);
    expect_503(&mut shop).await;
    assert_eq!(http().get(shop.server().await.url("/readyz")).send().await.unwrap().status(), 503);
    worker.wait_for_log("the database is away").await.unwrap();
    postgres.resume().unwrap();

    expect_recovery(&shop, id).await;
    assert_eq!(shop.turns_answered(), [0, 1]);
    assert_eq!(
        worker.log().lines().filter(|line| !line.contains("\"INFO\"")).count(),
        1,
        "one warning, and then quiet"
    );
}

#[tokio::test]
async fn a_worker_that_dies_during_an_outage_costs_its_job_nothing() {
    let postgres = Postgres::start(&BINARY).unwrap();
    let mut shop = Shop::on(&postgres, FakeModel::scripted(good_model()).await.unwrap()).await;
    shop.set("PITCREW_LEASE_SECONDS", "4");
    let gate = shop.model.hold(1);
    let id = shop.start_repair().await;
    gate.reached().await;
    postgres.crash().await.unwrap();
    shop.server = None;
    postgres.resume().unwrap();
    shop.server().await;
    expect_recovery(&shop, id).await;
}

#[tokio::test]
async fn a_silent_network_stops_the_jobs_and_costs_no_attempt() {
    let (mut shop, relay) = (Shop::new(good_model()).await, Relay::start(POSTGRES.socket()).await.unwrap());
    let url = relay.url_for(&shop.database_url).unwrap();
    shop.set("DATABASE_URL", url);
    shop.set("PITCREW_LEASE_SECONDS", "4");
    let gate = shop.model.hold(1);
    let id = shop.start_repair().await;
    gate.reached().await;
    relay.set_silent(true);
    expect_503(&mut shop).await;
    shop.server().await.wait_for_log("stopping this worker's jobs").await.unwrap();
    relay.set_silent(false);
    expect_recovery(&shop, id).await;
}

#[tokio::test]
async fn a_failover_to_a_standby_loses_nothing_that_it_had() {
    let primary = Postgres::start(&BINARY).unwrap();
    let mut shop = Shop::on(&primary, FakeModel::scripted(good_model()).await.unwrap()).await;
    let relay = Relay::start(primary.socket()).await.unwrap();
    let url = relay.url_for(&shop.database_url).unwrap();
    shop.set("DATABASE_URL", &url);
    shop.set("PITCREW_LEASE_SECONDS", "120");
    let gate = shop.model.hold(1);
    let id = shop.start_repair().await;
    gate.reached().await;
    let standby = primary.standby().unwrap();

    primary.crash().await.unwrap();
    relay.redirect(standby.socket());
    drop(gate);
    // The address leads to a server that is still read-only.
    expect_503(&mut shop).await;
    shop.db = PgPool::connect(&url).await.unwrap();
    execute(&shop.db, "SELECT pg_promote()").await;
    expect_recovery(&shop, id).await;
    assert_eq!(shop.turns_answered(), [0, 1]);
}

#[tokio::test]
async fn all_of_it_works_through_pgbouncer_in_transaction_mode() {
    let (mut shop, relay) = (Shop::new(good_model()).await, Relay::start(POSTGRES.socket()).await.unwrap());
    let dir = tempfile::tempdir().unwrap();
    fs::set_permissions(&dir, fs::Permissions::from_mode(0o777)).unwrap();
    let settings = format!(
        "[databases]\nshop = host=127.0.0.1 port={} user=pitcrew dbname={}\n[pgbouncer]\nunix_socket_dir = {}\n\
         listen_port = 6432\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 3\n",
        relay.port(),
        database_name(&shop.database_url).unwrap(),
        dir.path().display()
    );
    fs::write(dir.path().join("pgbouncer.ini"), settings).unwrap();
    let mut command = Command::new("pgbouncer");
    command
        .arg("pgbouncer.ini")
        .current_dir(&dir)
        .env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()));
    if rustix::process::geteuid().is_root() {
        command.uid(65534).gid(65534);
    }
    let _pgbouncer = Replica::spawn(command).unwrap();
    until("PgBouncer", async || dir.path().join(".s.PGSQL.6432").exists().then_some(())).await.unwrap();

    shop.set(
        "DATABASE_URL",
        format!("postgres:///shop?host={}&port=6432&user=pitcrew", dir.path().display()),
    );
    shop.set("PITCREW_LEASE_SECONDS", "4");
    let (server, first) = tokio::try_join!(shop.serve(0), shop.worker(1)).unwrap();
    assert_has(first.log(), "a pooler stands before the database");
    shop.server = Some(server);
    let gate = shop.model.hold(1);
    let id = shop.start_repair().await;
    gate.reached().await;
    drop((first, gate));
    let _second = shop.worker(1).await.unwrap();
    shop.expect_pull_request(&shop.end_of(id).await).await;
    assert_has(shop.cli(&["inspect", &id.to_string()]).await.1, "done, attempt 2");
    assert_eq!(shop.column(LISTENERS).await, ["0"], "no session lock is left on a shared connection");
}

#[tokio::test]
async fn a_receiver_that_starts_during_an_outage_answers_503_until_it_ends() {
    let (mut shop, relay) = (Shop::new(good_model()).await, Relay::start(POSTGRES.socket()).await.unwrap());
    let (url, port) = (
        relay.url_for(&shop.database_url).unwrap(),
        std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port(),
    );
    shop.set("DATABASE_URL", url);
    shop.set("PORT", port.to_string());
    relay.redirect("/nonexistent".into());
    let server = Replica::spawn(shop.command(&["serve", "--workers", "0"])).unwrap();
    server.wait_for_log("waiting up to").await.unwrap();
    let (ping, url) =
        (shop.forge().delivery("ping", "{}"), format!("http://127.0.0.1:{port}/webhooks/github"));
    assert_eq!(ping.send(&url).await.unwrap().0, 503);
    relay.redirect(POSTGRES.socket());
    server.wait_for_log("listening").await.unwrap();
    assert_eq!(ping.send(&url).await.unwrap().0, 200);
}
