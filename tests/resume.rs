//! A worker killed at any step is resumed by another, and nothing happens twice.

use futures_util::{StreamExt, stream};
use pitcrew_sim::forge::{Fault, When};
use sqlx::Executor;

use crate::harness::*;

const STEPS: [&str; 17] = [
    "admit",
    "collect",
    "reproduce",
    "weigh",
    "known patches",
    "lead",
    "brief",
    "turn 1",
    "turn 1.1 edit_file",
    "turn 2",
    "turn 2.1 publish_fix",
    "share",
    "reproduce again",
    "mode",
    "house rules",
    "push",
    "pull request",
];

/// Parks the worker inside the statement that stores `step`, kills it there, and lets that statement commit or not.
async fn kill_at(step: &str, stored: bool) {
    let mut shop = Shop::new(good_model()).await;
    shop.set("PITCREW_LEASE_SECONDS", "4");
    shop.only_receive().await;
    // Were Postgres to notice the worker's death, it would abort a statement that is meant to commit.
    let trap = format!(
        "CREATE FUNCTION park() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
           SET client_connection_check_interval = 0; PERFORM pg_advisory_xact_lock(7); RETURN NEW; END $$;
         CREATE TRIGGER park BEFORE INSERT ON pitcrew.job_steps FOR EACH ROW WHEN (NEW.name = '{step}') EXECUTE FUNCTION park()"
    );
    execute(&shop.db, &trap).await;
    let mut holder = shop.db.begin().await.unwrap();
    holder.execute("SELECT pg_advisory_xact_lock(7)").await.unwrap();
    let first = shop.worker(1).await.unwrap();
    let id = shop.start_repair().await;
    let parked = "FROM pg_locks l JOIN pg_database d ON d.oid = l.database WHERE objid = 7 AND NOT granted AND datname = current_database()";
    shop.wait_for(&format!("SELECT count(*) {parked}"), &["1"]).await;
    drop(first);
    if !stored {
        execute(&shop.db, &format!("SELECT pg_terminate_backend(pid, 10000) {parked}")).await;
    }
    holder.rollback().await.unwrap();

    let second = shop.worker(1).await.unwrap();
    shop.expect_pull_request(&shop.end_of(id).await).await;
    assert_eq!(shop.column("SELECT name FROM ops.steps ORDER BY finished_at").await, STEPS);
    let workers = shop.column("SELECT worker FROM ops.steps ORDER BY finished_at").await;
    let by_first = workers.iter().take_while(|worker| !second.is_named(worker)).count();
    assert_eq!(
        by_first,
        STEPS.iter().position(|name| *name == step).unwrap() + usize::from(stored),
        "{step}"
    );
    // A call that ran twice is in the audit chain twice.
    let call = step.strip_prefix("turn ").and_then(|rest| rest.split(' ').nth(1));
    let interrupted = call.or((step == "push").then_some(step)).filter(|_| !stored);
    let calls = "SELECT action FROM pitcrew.audit WHERE kind = 'tool_call' AND outcome";
    assert_eq!(shop.column(&format!("{calls} = 'interrupted'")).await, interrupted.as_slice(), "{step}");
    assert_eq!(shop.column(&format!("{calls} = 'ok' ORDER BY seq")).await, ["edit_file", "publish_fix"]);
    // Only a reply that died with its worker, unstored, is asked for again.
    let turns = match (step, stored) {
        ("turn 1", false) => vec![0, 0, 1],
        ("turn 2", false) => vec![0, 1, 1],
        _ => vec![0, 1],
    };
    assert_eq!(shop.turns_answered(), turns, "{step}");
    assert_eq!(shop.column("SELECT turns FROM ops.spend").await, ["2"]);
}

#[tokio::test]
async fn killed_just_after_any_step() {
    stream::iter(STEPS).for_each_concurrent(3, |step| kill_at(step, true)).await;
}

#[tokio::test]
async fn killed_between_any_steps_work_and_its_record() {
    stream::iter(STEPS).for_each_concurrent(3, |step| kill_at(step, false)).await;
}

#[tokio::test]
async fn a_502_after_the_effect_doubles_nothing() {
    let mut shop = Shop::new(good_model()).await;
    shop.forge().inject("POST", "git-receive-pack", Fault::After(502));
    shop.forge().inject("POST", "/pulls", Fault::After(502));
    let repair = shop.run_repair().await;
    shop.expect_pull_request(&repair).await;
    assert_eq!((shop.forge().faults_served(), shop.turns_answered()), (2, vec![0, 1]));
}

#[tokio::test]
async fn a_pull_request_closed_meanwhile_is_not_opened_again() {
    let mut shop = Shop::new(good_model()).await;
    shop.forge().inject("POST", "/pulls", Fault::After(502));
    let gate = shop.forge().hold("POST", "/pulls", When::After);
    let id = shop.start_repair().await;
    gate.reached().await;
    shop.repo.close_pull_request(shop.repo.pull_requests()[0].number);
    drop(gate);
    assert_eq!(shop.expect_pull_request(&shop.end_of(id).await).await.state, "closed");
}

#[tokio::test]
async fn twenty_copies_of_a_delivery_at_two_replicas_are_one_repair() {
    let mut shop = Shop::new(good_model()).await;
    shop.use_empty_database(&POSTGRES).await.unwrap();
    let replicas = <[_; 2]>::from(tokio::try_join!(shop.serve(2), shop.serve(2)).unwrap());
    let delivery = shop.push_broken_commit().await.event();
    let answers = futures_util::future::try_join_all(
        (0..20).map(|n| delivery.send(replicas[n % 2].webhook_url(Kind::GitHub))),
    )
    .await
    .unwrap();

    let (accepted, others): (Vec<_>, Vec<_>) = answers.iter().partition(|(status, _)| *status == 202);
    assert_eq!(accepted.len(), 1);
    assert!(others.iter().all(|(status, answer)| *status == 200 && answer["reason"] == "duplicate_delivery"));
    shop.expect_pull_request(&shop.end_of(accepted[0].1["repair_id"].as_i64().unwrap()).await).await;
    assert_eq!(shop.column("SELECT times_received FROM ops.deliveries").await, ["20"]);
    assert_eq!(shop.turns_answered(), [0, 1]);
    let migrations = replicas.iter().filter(|replica| replica.log().contains("migrated the database"));
    assert_eq!(migrations.count(), 1);
}
