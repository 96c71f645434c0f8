//! A job's events and log, through the API and the shell.

use std::time::Duration;

use pitcrew_sim::{
    fleet::{Relay, Replica, TOKEN, until},
    forge::Fault,
    model::{ModelFault, Turn},
};
use reqwest::Response;
use rustix::process::Signal;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Executor};

use crate::harness::*;

async fn open(server: &Replica, path: &str, headers: &[(&str, &str)]) -> Response {
    let request = http().get(server.url(path)).bearer_auth(TOKEN).timeout(Duration::from_secs(90));
    headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)).send().await.unwrap()
}

async fn read(server: &Replica, path: &str) -> String {
    open(server, path, &[]).await.error_for_status().unwrap().text().await.unwrap()
}

/// Reads whole events until one holds `part`.
async fn read_until(stream: &mut Response, part: &str) -> String {
    let mut bytes = Vec::new();
    while !(bytes.ends_with(b"\n") && String::from_utf8_lossy(&bytes).contains(part)) {
        bytes.extend(stream.chunk().await.unwrap().expect("the stream ended early"));
    }
    String::from_utf8(bytes).unwrap()
}

/// Of server-sent events or JSON lines.
fn parse(text: &str) -> Vec<Value> {
    let lines =
        text.lines().map(|line| line.trim_start_matches("data: ")).filter(|line| line.starts_with('{'));
    lines.map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn fields<'a>(events: &'a [Value], kind: &str, field: &str) -> Vec<&'a str> {
    events
        .iter()
        .filter(|event| event["type"] == kind)
        .filter_map(|event| event["data"][field].as_str())
        .collect()
}

#[tokio::test]
async fn one_stream_tells_a_repair_across_a_frozen_worker_an_outage_and_a_restart() {
    let secret = format!("ghp_{}", "s3cret".repeat(6));
    let looking =
        bash("printf 'looked\\r2030-01-01 done\\n'; exit 3").saying(&format!("I found {secret} here"));
    let mut shop = Shop::new(vec![looking.thinking("private musing"), edit(), publish()]).await;
    shop.add_to_policy("setupCommands: [echo set up $((6 * 7))]").await;
    shop.set("PITCREW_LEASE_SECONDS", "4");
    shop.model.inject(ModelFault::Status { code: 429, retry_after: None });
    let gate = shop.model.hold(1);
    let first = shop.worker(1).await.unwrap();
    let (relay, direct) = (Relay::start(POSTGRES.socket()).await.unwrap(), shop.database_url.clone());
    shop.set("DATABASE_URL", relay.url_for(&direct).unwrap());
    shop.set("PITCREW_MAX_STREAMS", "1");
    let (mut stopping, server) = tokio::try_join!(shop.serve(0), shop.serve(0)).unwrap();
    shop.set("DATABASE_URL", direct);
    let id = server.start_repair(&shop.push_broken_commit().await.event()).await.unwrap();
    let (path, name) = (format!("/v1/jobs/{id}/events"), id.to_string());

    let mut stream = open(&stopping, &path, &[]).await;
    assert_eq!(stream.headers()["content-type"], "text/event-stream");
    let mut seen = read_until(&mut stream, "tool_call_completed").await;
    assert_has(open(&stopping, &path, &[]).await.text().await.unwrap(), "PITCREW_MAX_STREAMS");
    gate.reached().await;
    stopping.signal(Signal::TERM).unwrap();
    assert!(stream.bytes().await.is_err(), "a stream that is cut short does not look complete");
    assert!(stopping.exit().await.unwrap().success());

    let last = seen.lines().rev().find_map(|line| line.strip_prefix("id: ")).unwrap().to_owned();
    let stream = open(&server, &path, &[("last-event-id", &last)]).await;
    let lease = shop.column("SELECT lease FROM pitcrew.running_jobs WHERE kind = 'repair'").await.remove(0);
    first.signal(Signal::STOP).unwrap();
    drop(gate);
    relay.cut();
    let gate = shop.model.hold(2);
    let _second = shop.worker(1).await.unwrap();
    gate.reached().await;
    relay.cut();
    first.signal(Signal::CONT).unwrap();
    first.wait_for_log("stopping this worker's jobs").await.unwrap();
    let late = format!("SELECT pitcrew.emit_events({id}, {lease}, 99, '{{error}}', ARRAY['{{}}'])");
    assert_has(shop.db.execute(AssertSqlSafe(late)).await.unwrap_err().to_string(), "no longer held");
    let follow = ["logs", &name, "--follow", "--json"];
    let (followed, rest, ()) = tokio::join!(shop.cli(&follow), stream.text(), async { drop(gate) });
    seen += &rest.unwrap();

    let events = parse(&seen);
    assert!(events.iter().enumerate().all(|(n, event)| event["id"] == format!("{id}-{n}")), "{seen}");
    assert_eq!(fields(&events, "state_change", "state"), ["ready", "running", "ready", "running", "done"]);
    assert_eq!(fields(&events, "state_change", "outcome"), ["published"]);
    assert_eq!(fields(&events, "tool_call_completed", "tool"), ["bash", "edit_file", "publish_fix"]);
    assert_eq!(fields(&events, "rate_limit", "source"), ["model"]);
    assert_has(fields(&events, "error", "message")[0], "stopped answering");
    assert!(seen.contains("I found [REDACTED] here") && !seen.contains("musing"));
    assert_eq!(parse(&followed.1), events);
    assert!(shop.column("SELECT data FROM pitcrew.job_events WHERE data LIKE '%s3cret%'").await.is_empty());
    let lines = read(&server, &format!("/eve/v1/session/{id}/stream")).await;
    assert_eq!((parse(&lines), lines.lines().count()), (events.clone(), events.len()));

    let end = events.last().unwrap()["id"].as_str().unwrap();
    for (last, status) in [(end, 204), ("three", 400), ("999999-1", 400)] {
        assert_eq!(open(&server, &path, &[("last-event-id", last)]).await.status(), status, "{last}");
    }
    for path in ["/v1/jobs/999999/events", "/v1/jobs/none/log", &format!("/v1/jobs/{id}/log?attempt=3")] {
        assert_eq!(open(&server, path, &[]).await.status(), 404, "{path}");
    }
    assert_eq!(http().get(server.url(&path)).send().await.unwrap().status(), 401);

    let download = open(&server, &format!("/v1/jobs/{id}/log?attempt=1&download=1"), &[]).await;
    assert_has(download.headers()["content-disposition"].to_str().unwrap(), "attempt-1.log");
    let log = download.text().await.unwrap();
    for part in [
        "  | set up 42",
        "  | FAIL: total 2 3 is -1",
        "  | 2030-01-01 done",
        "bash failed",
        "stopped answering",
    ] {
        assert_has(&log, part);
    }
    assert!(!log.contains("publish_fix"));
    assert_eq!(shop.cli(&["logs", &name, "--attempt", "1"]).await, (true, log));
    assert_has(shop.cli(&["logs", &name, "--attempt", "2"]).await.1, "done, published: opened");

    let key = format!("github:acme/shop:{}:7", shop.repo.head("feature").await.unwrap());
    let inspect = ["inspect", "--attempt-key", &key, "--json", "--message-chars", "7"];
    let summary = serde_json::from_str::<Value>(&shop.cli(&inspect).await.1).unwrap()["summary"].take();
    assert_eq!(summary["tool_order"], json!(["bash", "edit_file", "publish_fix"]));
    assert_eq!(summary["finish_reasons"], json!(["tool_use", "tool_use", "tool_use"]));
    assert_eq!((&summary["tokens"]["output"], &summary["last_message"]), (&json!(150), &json!("I found…")));
    assert_eq!(summary["failures"][0]["step"], "turn 1.1 bash");
    assert_has(shop.cli(&["inspect", &name]).await.1, "3 tool_call_completed");
    assert_has(shop.cli(&["inspect"]).await.1, "acme/shop@feature");
    assert_eq!(shop.column("SELECT name FROM ops.steps WHERE failed").await, ["turn 1.1 bash"]);
}

#[tokio::test]
async fn a_repair_sees_its_neighbours_and_old_logs_make_way() {
    let mut shop = Shop::new(vec![Turn::call("other_jobs", json!({})), edit(), publish()]).await;
    shop.set("PITCREW_LOG_RETENTION_JOBS", "1");
    shop.model.inject(ModelFault::NoBalance);
    shop.forge().inject(
        "GET",
        "/contents/",
        Fault::SecondaryRateLimit { retry_after: Some(Duration::from_secs(1)) },
    );
    let old = shop.run_repair().await.id;
    assert!(shop.cli(&["jobs", "cancel", &old.to_string()]).await.0);
    let events = parse(&read(shop.server().await, &format!("/v1/jobs/{old}/events?format=jsonl")).await);
    assert_eq!(fields(&events, "rate_limit", "source")[0], "forge");
    assert_eq!(fields(&events, "error", "message").len(), 1, "a snooze is no error");
    assert!(fields(&events, "state_change", "state").ends_with(&[
        "scheduled",
        "running",
        "dead",
        "cancelled"
    ]));

    let run = shop.break_anew("other").await;
    let new = shop.repair_run(&run).await.id;
    assert_has(shop.model_heard(1), &format!("- Repair {old} of feature at "));
    assert!(!shop.model_heard(1).contains(&format!("Repair {new}")));

    execute(&shop.db, "DELETE FROM pitcrew.periodic_jobs").await;
    let log = async |id: i64| shop.cli(&["logs", &id.to_string()]).await.1;
    let cut =
        until("retention", async || Some(log(old).await).filter(|log| log.contains("Retention has deleted")))
            .await;
    assert!(cut.unwrap().lines().last().unwrap().contains("cancelled"));
    assert_has(log(new).await, "turn 2.1 edit_file");
    let alarm = shop.column("SELECT min(id) FROM ops.jobs WHERE kind = 'alarm'").await.remove(0);
    let plain = parse(&shop.cli(&["logs", &alarm, "--follow", "--json"]).await.1);
    assert_eq!(fields(&plain, "state_change", "state"), ["ready", "done"]);

    execute(&shop.db, "UPDATE pitcrew.job_logs SET bytes = 3e9; DELETE FROM pitcrew.periodic_jobs").await;
    shop.wait_for(&format!("SELECT count(*) FROM pitcrew.job_events WHERE job_id = {new}"), &["1"]).await;
}

#[tokio::test]
async fn a_session_key_streams_every_turn_of_its_run() {
    let mut shop =
        Shop::new(vec![bash("echo disk full"), Turn::text("The disk is full."), Turn::text("Still.")]).await;
    let gate = shop.model.hold(2);
    shop.server().await;
    let (server, path) = (shop.server.as_ref().unwrap(), "/eve/v1/session/probe:disk/stream");
    let ask = async |path: &str, key: &str| {
        let (_, answer) = server.post(path, json!({"message": "Why?", "sessionKey": key})).await.unwrap();
        answer["runId"].as_str().unwrap().to_owned()
    };
    let run = ask("/hooks/agent", "probe:disk").await;
    let first = parse(&read(server, path).await);
    assert_has(fields(&first, "tool_call_completed", "text")[0], "disk full");
    let turn = ask("/sessions/probe:disk/continue", "").await;
    gate.reached().await;
    let stream = open(server, path, &[]).await;
    execute(&shop.db, &format!("SELECT ops.pause('run'), ops.cancel({turn})")).await;

    let events = parse(&stream.text().await.unwrap());
    assert_eq!(
        fields(&events, "state_change", "state"),
        ["ready", "running", "done", "ready", "running", "cancelled"]
    );
    assert_eq!(fields(&events, "state_change", "outcome"), ["completed"]);
    assert_eq!(parse(&read(server, &format!("{path}?after={turn}-0")).await), events[first.len() + 1..]);
    let rest = format!("/v1/jobs/{run}/events?after={run}-{}", first.len() - 1);
    assert_eq!(parse(&read(server, &rest).await).len(), events.len() - first.len());
    assert_has(shop.cli(&["inspect", "probe:disk"]).await.1, "failed at turn 2");

    let other = ask("/hooks/agent", "other").await;
    assert_eq!(open(server, &format!("{path}?after={other}-0"), &[]).await.status(), 400);
    execute(&shop.db, "UPDATE pitcrew.runs SET topics = '{disk}'").await;
    let db =
        pitcrew_queue::Db::connect(shop.database_url.parse().unwrap(), Default::default()).await.unwrap();
    let told = pitcrew_store::related_jobs::describe(&db, other.parse().unwrap()).await.unwrap();
    assert!(told.starts_with(&format!("- Run {run}, ")) && told.contains("The disk is full"), "{told}");
}
