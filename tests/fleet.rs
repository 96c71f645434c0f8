//! Workers that are killed, frozen, stopped or overruled, and what replicas share.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{Json, Router, http::StatusCode, routing::post};
use pitcrew_sim::{
    fleet::until,
    forge::{Fault, When},
    model::{ModelFault, Turn},
};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::*;

/// A model whose first command never ends, and a way to see from the host whether it runs.
fn endless() -> (Vec<Turn>, impl AsyncFn(bool)) {
    let seconds = (100_000 + rand::random::<u16>() as u32).to_string();
    let script = vec![bash(&format!("setsid sleep {seconds} & wait"))];
    let wait_until_running = async move |wanted: bool| {
        let is_it = |entry: fs::DirEntry| {
            fs::read(entry.path().join("cmdline"))
                .is_ok_and(|line| line == format!("sleep\0{seconds}\0").as_bytes())
        };
        let look = async || (fs::read_dir("/proc").unwrap().flatten().any(is_it) == wanted).then_some(());
        until("the sandboxed command", look).await.unwrap();
    };
    (script, wait_until_running)
}

const REPAIR_JOB: &str = "SELECT concat_ws(' ', state, attempt) FROM ops.jobs WHERE kind = 'repair'";

#[tokio::test]
async fn a_killed_workers_sandbox_dies_its_folder_goes_and_its_job_moves_long_before_its_lease_ends() {
    let (script, running) = endless();
    let mut shop = Shop::new(script).await;
    shop.set("PITCREW_LEASE_SECONDS", "3600");
    shop.only_receive().await;
    let first = shop.worker(1).await.unwrap();
    shop.start_repair().await;
    running(true).await;
    let left_behind = fs::read_dir(shop.dir().join("data/work")).unwrap().next().unwrap().unwrap().path();
    assert_eq!(fs::metadata(&left_behind).unwrap().mode() & 0o777, 0o700);
    drop(first);
    running(false).await;

    let _second = shop.worker(1).await.unwrap();
    shop.wait_for(REPAIR_JOB, &["running 2"]).await;
    running(true).await;
    until("the sweep", async || (!left_behind.exists()).then_some(())).await.unwrap();
}

#[tokio::test]
async fn a_repair_under_which_five_workers_die_ends_dead_and_says_so() {
    let (script, running) = endless();
    let mut shop = Shop::new(script).await;
    shop.set("PITCREW_LEASE_SECONDS", "4");
    shop.only_receive().await;
    let id = shop.start_repair().await;
    for _ in 0..5 {
        let worker = shop.worker(1).await.unwrap();
        running(true).await;
        drop(worker);
        running(false).await;
    }
    let _last = shop.worker(1).await.unwrap();
    assert_ended(&shop.end_of(id).await, "failed", "5 workers in a row died");
    assert_eq!(shop.column("SELECT key FROM ops.alarms").await, [format!("dead-job:{id}:5")]);
}

#[tokio::test]
async fn a_frozen_worker_wakes_and_can_change_nothing() {
    for (method, path) in [("GET", "info/refs"), ("POST", "git-receive-pack"), ("POST", "/pulls")] {
        let mut shop = Shop::new(good_model()).await;
        shop.set("PITCREW_LEASE_SECONDS", "3");
        shop.only_receive().await;
        let (frozen, model) = (shop.worker(1).await.unwrap(), shop.model.hold(1));
        let id = shop.start_repair().await;
        model.reached().await;
        // Its request reaches the forge only after another worker has done everything.
        let gate = shop.forge().hold(method, path, When::Before);
        drop(model);
        gate.reached().await;
        frozen.signal(Signal::STOP).unwrap();
        let _other = shop.worker(1).await.unwrap();
        let repair = shop.end_of(id).await;
        let steps = shop.column("SELECT (name, worker) FROM ops.steps ORDER BY name").await;

        drop(gate);
        frozen.signal(Signal::CONT).unwrap();
        frozen.wait_for_log("stopping this worker's jobs").await.unwrap();
        shop.wait_for("SELECT count(*) FROM ops.workers", &["2"]).await;
        shop.expect_pull_request(&repair).await;
        assert_eq!(shop.column("SELECT (name, worker) FROM ops.steps ORDER BY name").await, steps);
        assert_eq!(shop.column(REPAIR_JOB).await, ["done 2"]);
    }
}

#[tokio::test]
async fn a_comment_that_lands_late_is_removed_again() {
    let mut shop = Shop::new(vec![Turn::call("post_provider_comment", json!({"body": "No fix."}))]).await;
    shop.set("PITCREW_LEASE_SECONDS", "3");
    shop.only_receive().await;
    let (frozen, gate) =
        (shop.worker(1).await.unwrap(), shop.forge().hold("POST", "/comments", When::Before));
    let id = shop.start_repair().await;
    gate.reached().await;
    frozen.signal(Signal::STOP).unwrap();
    let _other = shop.worker(1).await.unwrap();
    shop.end_of(id).await;
    drop(gate);
    let comments = async |count| {
        until("the comments", async || (shop.repo.comments().len() == count).then_some(())).await.unwrap()
    };
    comments(2).await;
    frozen.signal(Signal::CONT).unwrap();
    comments(1).await;
}

#[tokio::test]
async fn sigterm_lets_a_step_finish_and_hands_the_job_back_for_free() {
    let mut shop = Shop::new(good_model()).await;
    shop.only_receive().await;
    let (mut first, gate) = (shop.worker(1).await.unwrap(), shop.model.hold(0));
    let id = shop.start_repair().await;
    gate.reached().await;
    first.signal(Signal::TERM).unwrap();
    first.wait_for_log("stopping").await.unwrap();
    drop(gate);
    assert_eq!(first.exit().await.unwrap().code(), Some(0));
    assert_eq!(shop.column(REPAIR_JOB).await, ["ready 0"]);
    assert_eq!(shop.column("SELECT name FROM ops.steps ORDER BY finished_at DESC LIMIT 1").await, ["turn 1"]);
    assert!(shop.column("SELECT id FROM ops.workers").await.is_empty());

    let _second = shop.worker(1).await.unwrap();
    shop.expect_pull_request(&shop.end_of(id).await).await;
    assert_eq!((shop.column(REPAIR_JOB).await, shop.turns_answered()), (vec!["done 1".into()], vec![0, 1]));
}

#[tokio::test]
async fn a_step_that_outlasts_the_grace_is_stopped_and_handed_back() {
    let (script, running) = endless();
    let mut shop = Shop::new(script).await;
    shop.set("PITCREW_SHUTDOWN_GRACE_SECONDS", "0");
    shop.start_repair().await;
    running(true).await;
    let mut server = shop.server.take().unwrap();
    server.signal(Signal::TERM).unwrap();
    assert_eq!(server.exit().await.unwrap().code(), Some(0));
    running(false).await;
    assert_eq!(shop.column(REPAIR_JOB).await, ["ready 0"]);
}

#[tokio::test]
async fn cancelling_kills_the_sandbox() {
    let (script, running) = endless();
    let mut shop = Shop::new(script).await;
    let id = shop.start_repair().await;
    running(true).await;
    assert!(shop.cli(&["jobs", "cancel", &id.to_string()]).await.0);
    running(false).await;
    assert_ended(&shop.end_of(id).await, "cancelled", "by an operator");
}

#[tokio::test]
async fn a_worker_takes_only_its_kinds_and_none_that_is_paused() {
    let mut shop = Shop::new(good_model()).await;
    shop.only_receive().await;
    let id = shop.start_repair().await;
    let _janitor =
        pitcrew_sim::fleet::Replica::spawn(shop.command(&["worker", "--kinds", "retention,alarm"])).unwrap();
    let states = "SELECT concat_ws(' ', kind, state) FROM ops.jobs ORDER BY id";
    shop.wait_for(states, &["repair ready", "retention done"]).await;

    assert!(shop.cli(&["jobs", "pause", "repair"]).await.0);
    let _worker = shop.worker(1).await.unwrap();
    shop.wait_for("SELECT count(*) FROM ops.workers WHERE heartbeat_at > started_at + '1 s'", &["2"]).await;
    assert_eq!(
        shop.column("SELECT (ready, paused, workers) FROM ops.queues WHERE kind = 'repair'").await,
        ["(1,t,1)"]
    );
    assert!(shop.cli(&["jobs", "resume", "repair"]).await.0);
    shop.expect_pull_request(&shop.end_of(id).await).await;
}

#[tokio::test]
async fn when_one_worker_is_told_to_wait_the_fleet_waits() {
    let hour = Some(Duration::from_secs(3600));
    for told_by_model in [true, false] {
        let mut shop = Shop::new(good_model()).await;
        match told_by_model {
            true => shop.model.inject(ModelFault::Status { code: 429, retry_after: hour }),
            false => shop.forge().inject("GET", "/contents", Fault::SecondaryRateLimit { retry_after: hour }),
        }
        let asked = |shop: &Shop| {
            if told_by_model { shop.model.requests().len() } else { shop.forge().requests().len() }
        };
        let waiting = "SELECT count(*) FROM ops.jobs WHERE run_at > now() + '50 min' AND attempt = 0";
        shop.start_repair().await;
        shop.wait_for(waiting, &["1"]).await;
        let before = asked(&shop);

        shop.server = None;
        let run = break_branch(&stock(shop.forge(), "acme/other").await.unwrap(), "feature").await.unwrap();
        shop.deliver(&run.event()).await;
        shop.wait_for(waiting, &["2"]).await;
        assert_eq!(asked(&shop), before);
    }
}

/// A Slack incoming webhook that is busy at first. Returns its URL and the texts that it took.
async fn slack() -> (String, Arc<Mutex<Vec<String>>>) {
    let (listener, taken) =
        (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(Mutex::new(Vec::new())));
    let url = format!("http://{}/services/secret-path", listener.local_addr().unwrap());
    let (texts, refusals) = (
        Arc::clone(&taken),
        Arc::new(Mutex::new(vec![StatusCode::TOO_MANY_REQUESTS, StatusCode::BAD_GATEWAY])),
    );
    let receive = move |Json(body): Json<Value>| async move {
        let status = refusals.lock().unwrap().pop().unwrap_or_else(|| match body["text"].as_str() {
            Some(text) => {
                texts.lock().unwrap().push(text.to_owned());
                StatusCode::OK
            }
            None => StatusCode::BAD_REQUEST,
        });
        (status, [("retry-after", "1")])
    };
    tokio::spawn(
        axum::serve(listener, Router::new().route("/services/secret-path", post(receive))).into_future(),
    );
    (url, taken)
}

#[tokio::test]
async fn a_refused_key_and_each_dead_job_are_announced_once() {
    let (mut shop, (url, texts)) = (Shop::new(good_model()).await, slack().await);
    shop.set("PITCREW_ALARM_URL", url);
    shop.set("PITCREW_MODEL_API_KEY", "a-wrong-key");
    let ids = [shop.run_repair().await.id, shop.run_repair().await.id];
    execute(&shop.db, "SELECT pitcrew.raise_alarm('loud', '<!channel> & all')").await;
    shop.wait_for("SELECT state FROM ops.jobs WHERE kind = 'alarm'", &["done"; 4]).await;

    let texts = texts.lock().unwrap().clone();
    let times = |part: &str| texts.iter().filter(|text| text.contains(part)).count();
    assert_eq!((texts.len(), times("[model-account:"), times("&lt;!channel&gt; &amp; all")), (4, 1, 1));
    assert_eq!(ids.map(|id| times(&format!("pitcrew jobs retry {id} "))), [1, 1]);
    assert!(!shop.server().await.log().contains("secret-path"));
}

#[tokio::test]
async fn a_spent_budget_pauses_a_repair_skips_the_next_and_is_announced_once() {
    for (setting, limit, whole_fleet) in [
        ("PITCREW_DAILY_BUDGET_USD", "0.003", true),
        ("PITCREW_DAILY_BUDGET_TOKENS", "1250", true),
        ("PITCREW_REPO_DAILY_BUDGET_USD", "0.003", false),
        ("PITCREW_REPO_DAILY_BUDGET_TOKENS", "1250", false),
    ] {
        let mut shop = Shop::new(good_model()).await;
        shop.set(setting, limit);
        let paused = shop.start_repair().await;
        shop.wait_for("SELECT (state, model_turns) FROM ops.repairs", &["(waiting,1)"]).await;
        let run = shop.break_branch("second").await;
        assert_ended(&shop.repair_run(&run).await, "skipped", setting);
        assert_eq!(shop.column("SELECT count(*) FROM ops.alarms").await, ["1"]);

        let run = break_branch(&stock(shop.forge(), "acme/other").await.unwrap(), "feature").await.unwrap();
        shop.deliver(&run.event()).await;
        shop.wait_for(
            "SELECT state FROM ops.repairs WHERE repo = 'acme/other'",
            &[if whole_fleet { "skipped" } else { "waiting" }],
        )
        .await;

        execute(
            &shop.db,
            &format!("UPDATE pitcrew.daily_spend SET day = day - 1; SELECT ops.retry({paused})"),
        )
        .await;
        shop.expect_pull_request(&shop.end_of(paused).await).await;
    }
}

#[tokio::test]
async fn a_short_chaos_run_loses_and_doubles_nothing() {
    let mut chaos = tokio::process::Command::new(&*BENCH_BINARY);
    let output = chaos
        .args(["chaos", "--check", "--seed", "1", "--repairs", "30", "--faults", "11"])
        .output()
        .await
        .unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{said}");
    assert_has(said, "immediate shutdowns of Postgres");
}
