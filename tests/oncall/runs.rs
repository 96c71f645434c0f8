//! A question's way through the fleet: hookprobe's routes, a worker's death, limits, and the check of a report.

use pitcrew_sim::model::{ModelFault, Turn};
use serde_json::{Value, json};

use super::*;

fn looks_then_answers(conversation: &Conversation) -> Turn {
    match conversation.turn {
        0 => bash("echo $((6 * 7))").thinking("Let me see."),
        1 => Turn::text(&format!(
            "## Summary\nIt said so.\n## Evidence\n`$ echo $((6 * 7))`: {}",
            conversation.last_input
        )),
        _ => Turn::text(&format!("You added: {}", conversation.last_input)),
    }
}

#[tokio::test]
async fn any_replica_answers_for_a_conversation_that_outlives_its_worker() {
    let mut desk = Desk::new(looks_then_answers).await;
    desk.only_receive().await;
    let (other, doomed, gate) =
        (desk.serve(0).await.unwrap(), desk.worker(1).await.unwrap(), desk.model.hold(1));
    let begun = desk.begin("s", "What is the answer?").await;
    assert_eq!(
        other.post("/hooks/agent", json!({"message": "Again", "sessionKey": "s"})).await.unwrap(),
        (200, begun.clone())
    );
    gate.reached().await;
    assert_eq!(other.get("/sessions/s/final").await.unwrap(), (202, json!({"isProcessing": true})));
    assert_refused(desk.post("/sessions/s/continue", json!({"message": "More"})).await, 409, "busy");
    assert_refused(desk.post("/v1/runs/s/retry", json!({})).await, 409, "busy");
    desk.expect_card("What is the answer?", "in_flight").await;

    drop((doomed, gate));
    let _heir = desk.worker(1).await.unwrap();
    let first = desk.answer("s").await;
    assert_has(&first, "exit 0\n42");
    assert_eq!(desk.model.requests().iter().filter(|it| it.conversation.turn == 0).count(), 1);
    assert_refused(desk.post("/sessions/s/stop", json!({})).await, 409, "no turn");
    assert_refused(desk.post("/v1/runs/s/retry", json!({})).await, 400, "failed");

    // A follow-up that is stopped leaves the answer, and the conversation can go on after it.
    let gate = desk.model.hold(2);
    let (_, next) = other.post("/sessions/s/continue", json!({"message": "Why?"})).await.unwrap();
    assert_ne!(next["runId"], begun["runId"]);
    gate.reached().await;
    assert_eq!(
        desk.post("/sessions/s/stop", json!({})).await,
        (200, json!({"status": "stopping", "sessionKey": "s"}))
    );
    let failure: Value = serde_json::from_str(&desk.answer("s").await).unwrap();
    assert_eq!(
        (&failure["root_cause"]["description"], &failure["confidence"]),
        (&json!("stopped by operator"), &json!(0))
    );
    let run = desk.get("/v1/runs/s").await;
    assert_eq!(
        (&run["status"], &run["text"], &run["error"]),
        (&json!("failed"), &json!(first), &json!("stopped by operator"))
    );
    drop(gate);

    let (_, retry) = desk.post("/v1/runs/s/retry", json!({"by": "on-call"})).await;
    assert_eq!(
        (&retry["status"], &retry["resumed"], &retry["attempt"]),
        (&json!("retrying"), &json!(true), &json!(2))
    );
    let job = |answer: &Value| answer["runId"].as_str().unwrap().to_owned();
    assert_eq!(
        desk.operations().await,
        [format!("cancel operator Job {}", job(&next)), format!("retry on-call Job {}", job(&retry))]
    );
    assert_has(desk.answer("s").await, "You added: Why?");
    let run = desk.get("/v1/runs/s").await;
    assert_eq!(
        (run["turns"].as_array().unwrap().len(), &run["model"], &run["return_status"]),
        (3, &json!("scripted"), &Value::Null)
    );
    assert!(
        run["cost_usd"].as_f64().unwrap() > 0.0 && run["finished_at"].as_f64() >= run["created_at"].as_f64()
    );
    assert_eq!(desk.get("/v1/runs?unruled=1").await[0]["turn_count"], 3);
    assert!(desk.inbox.reports().is_empty(), "a caller that fetches its answer is sent nothing");
}

#[tokio::test]
async fn with_resuming_off_a_turn_waits_for_a_person_and_then_loses_nothing() {
    let mut desk = Desk::new(looks_then_answers).await;
    desk.set("PITCREW_RESUME_INTERRUPTED", "off");
    desk.only_receive().await;
    let (doomed, gate) = (desk.worker(1).await.unwrap(), desk.model.hold(1));
    desk.begin("s", "Look").await;
    gate.reached().await;
    drop((doomed, gate));
    let _heir = desk.worker(1).await.unwrap();
    assert_has(desk.answer("s").await, "PITCREW_RESUME_INTERRUPTED is off");
    desk.expect_card("Look", "needs_human").await;
    execute(&desk.db, "UPDATE pitcrew.runs SET updated_at = now() - interval '49 hours'").await;
    desk.expect_card("Look", "abandoned").await;
    assert_eq!(desk.get("/v1/stats").await["failure_rate"], 1.0);

    desk.post("/v1/runs/s/retry", json!({})).await;
    assert_has(desk.answer("s").await, "exit 0\n42");
    assert_eq!(desk.column("SELECT verified FROM ops.runs").await, ["true"]);
    assert_eq!(desk.column("SELECT count(*) FROM ops.steps WHERE name LIKE '%bash'").await, ["1"]);
}

#[tokio::test]
async fn code_checks_a_report_and_records_what_blocked_it() {
    let mut desk = Desk::new(|it| match (it.first_message.lines().next().unwrap(), it.turn) {
        ("json", _) => Turn::text(r#"{"summary": "Mine.", "evidence": [{"command": "up\u0000time"}]}"#),
        ("learner", 1) => bash("uptime || true"),
        ("liar" | "learner", _) => Turn::text("## Evidence\n`$ uptime` says so."),
        ("blocked", 0) => bash("kubectl delete pod x")
            .and_call("bash", json!({"command": "curl -sS http://db.example.com/; echo $PGPASSWORD $REGION; no-such-tool; curl -sS localhost:9"}))
            .and_call("bash", json!({"command": "env; cat /proc/*/environ"}))
            .and_call("edit_file", json!({})),
        ("blocked", _) => Turn::text("No idea.\n```blocked\n[{\"kind\": \"question\", \"name\": \"Was there a deploy?\"}]\n```\nVERDICT: Noise"),
        ("slow", _) => bash("sleep 600"),
        (_, turn) => bash(&format!("echo {turn}")),
    })
    .await;
    for (name, value) in [
        ("PITCREW_RUN_ENV", "PGPASSWORD=READER_PASSWORD,REGION"),
        ("REGION", "north"),
        ("PITCREW_REMEDIATION_ENV", "WRITER"),
        ("WRITER", "may-write"),
        ("PITCREW_VERDICTS", "noise,real"),
        ("HOOKPROBE_MAX_TURNS", "8"),
    ] {
        desk.set(name, value);
    }
    desk.server().await;

    assert_has(
        desk.ask("liar", "liar").await,
        "> This report is unverified: it cites `uptime`, which never ran.",
    );
    assert_eq!(desk.model.requests().len(), 6, "it is sent back five times");
    assert_has(desk.model_heard(5), "Your report is sent back");
    assert_eq!(desk.ask("learner", "learner").await, "## Evidence\n`$ uptime` says so.");
    let own: Value =
        serde_json::from_str(&desk.ask("json", "json").await).expect("a caller's own format is left alone");
    assert_eq!(own["summary"], "Mine.");
    assert_eq!(desk.column("SELECT verified FROM ops.runs ORDER BY id").await, ["false", "true", "false"]);
    assert_eq!(
        desk.column("SELECT state FROM ops.board ORDER BY id").await,
        ["needs_human", "done", "needs_human"]
    );

    desk.ask("blocked", "blocked").await;
    let heard = desk.model_heard(1);
    for part in [
        "Refused: `kubectl delete",
        "not let investigations reach db.example.com",
        "north",
        "There is no tool edit_file",
    ] {
        assert_has(&heard, part);
    }
    assert!(
        ["may-write", "PITCREW_", "DATABASE_URL"]
            .iter()
            .all(|it| !heard.replace("PITCREW_RUN_HOSTS", "").contains(it)),
        "{heard}"
    );
    desk.ask("again", "blocked").await;
    let stats = desk.get("/v1/stats").await;
    let mut gaps: Vec<_> = stats["gaps"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {} {}", it["kind"], it["name"], it["runs"]).replace('"', ""))
        .collect();
    gaps.sort();
    let expected = [
        "credential PGPASSWORD 2",
        "egress db.example.com 2",
        "egress localhost:9 2",
        "probe kubectl delete pod x 2",
        "probe no-such-tool 2",
        "question Was there a deploy? 2",
    ];
    assert_eq!(gaps, expected);
    assert_eq!(desk.get("/v1/runs/again").await["turns"][0]["verdict"], "noise");
    desk.expect_card("blocked", "needs_human").await;

    assert_has(desk.ask("endless", "endless").await, "did not finish within 8 turns");
    assert_has(desk.model_heard(7), "write your report now");
    desk.post("/hooks/agent", json!({"message": "slow", "sessionKey": "slow", "timeoutSeconds": 1})).await;
    assert_has(desk.answer("slow").await, "timed out after 1 s");
    until("its sandbox to end", async || (desk.sandbox_processes() == 0).then_some(())).await.unwrap();
    let calls = "SELECT concat_ws(' ', session, action, split_part(detail, ' ', 1)) FROM pitcrew.audit WHERE outcome = 'interrupted'";
    desk.wait_for(calls, &["slow bash sleep"]).await;

    desk.model.inject(ModelFault::Status { code: 401, retry_after: None });
    assert_has(desk.ask("locked-out", "learner").await, "key");
    assert_refused(
        desk.post("/sessions/locked-out/continue", json!({"message": "So?"})).await,
        400,
        "nothing to continue",
    );
    assert_eq!(desk.post("/v1/runs/locked-out/retry", json!({})).await.1["resumed"], false);
    assert_has(desk.answer("locked-out").await, "says so");
}

#[tokio::test]
async fn a_compacted_run_says_so() {
    let mut desk = Desk::new(|it| match it.turn {
        0..6 => bash(&format!("seq {} 99999 | head -c 7000", it.turn)),
        _ => Turn::text("All counted."),
    })
    .await;
    desk.set("PITCREW_MODEL_CONTEXT_WINDOW_TOKENS", "12000");
    desk.set("HOOKPROBE_MODEL", "the-runs-own");
    desk.model.set_context_limit(12_000);
    desk.server().await;
    assert_has(desk.ask("s", "Count").await, "All counted.\n\n> Its context was compacted");
    let run = desk.get("/v1/runs/s").await;
    assert_eq!((&run["model"], &run["cost_usd"]), (&json!("the-runs-own"), &Value::Null));
}

#[tokio::test]
async fn a_bad_request_is_refused_by_name() {
    let mut desk = Desk::new(|_| Turn::text("Fine.")).await;
    desk.set("PITCREW_RETURN_SECRET", "planted&escaped");
    desk.only_receive().await;
    for (path, body, status, detail) in [
        ("/hooks/agent", json!({}), 400, "missing field `message`"),
        ("/hooks/agent", json!({"message": " \n"}), 400, "message: it is blank"),
        ("/hooks/agent", json!({"message": "x", "timeoutSeconds": "soon"}), 400, "timeoutSeconds"),
        ("/hooks/agent", json!({"message": "x", "timeoutSeconds": -1}), 400, "timeoutSeconds"),
        ("/hooks/agent", json!({"message": "x", "sessionKey": "k".repeat(401)}), 400, "sessionKey"),
        ("/hooks/agent", json!([1]), 400, "JSON object"),
        ("/hooks/agent", json!({"message": "x".repeat(1 << 20)}), 413, "PITCREW_MAX_API_BYTES"),
        ("/hooks/event", json!({"source": "mon", "level": "high"}), 400, "title"),
        ("/hooks/event", json!({"title": "t", "fields": []}), 400, "fields"),
        ("/hooks/event", json!({"title": "t", "body": "x".repeat(128 << 10)}), 413, "131072"),
        ("/hooks/action", json!({"action": {}}), 400, "action: missing field `kind`"),
        (
            "/webhooks/alertmanager",
            json!({"alerts": [{"labels": {}, "startsAt": "soon"}]}),
            400,
            "alerts[0].startsAt",
        ),
        (
            "/webhooks/grafana",
            json!({"alerts": [{"labels": {}, "startsAt": "0000-01-01T00:00:00Z"}]}),
            400,
            "alerts[0].startsAt",
        ),
        ("/sessions/none/continue", json!({"message": "x"}), 404, "no run"),
        ("/sessions/a%00b/stop", json!({}), 400, "NUL"),
        ("/v1/runs/none/ruling", json!({"ruling": "great"}), 400, "ruling"),
        ("/v1/remediations/none/approve", json!({}), 404, "no such proposal"),
    ] {
        assert_refused(desk.post(path, body).await, status, detail);
    }
    assert_refused(desk.api().get("/v1/board?state=odd").await.unwrap(), 400, "state");

    let secret = format!("The key is {}\0.", desk.model.api_key());
    let (_, begun) = desk.post("/hooks/agent", json!({"message": secret, "unknown": 1})).await;
    assert!(begun["sessionKey"].as_str().unwrap().starts_with("hookprobe:"));
    assert!(!desk.column("SELECT title || message FROM ops.runs, ops.run_turns").await[0].contains("sk-sim"));

    // Quotes, Go's escapes and a label's name each change what a secret looks like.
    let mut alert = notification("Leaky", Utc::now(), true);
    alert["alerts"][0]["labels"]["DB_PASSWORD"] = "planted-by-name".into();
    alert["alerts"][0]["labels"]["line"] = "API_TOKEN=\"planted-in-quotes\" planted&escaped".into();
    let request =
        http().post(desk.api().url("/webhooks/alertmanager")).bearer_auth(pitcrew_sim::fleet::TOKEN);
    assert_eq!(request.body(alert.to_string().replace('&', "\\u0026")).send().await.unwrap().status(), 202);
    let stored = desk.column("SELECT message FROM ops.run_turns UNION ALL SELECT convert_from(body, 'UTF8') FROM pitcrew.deliveries").await;
    assert!(stored.len() == 3 && !stored.concat().contains("planted"), "{stored:?}");

    let mut group = notification("Everywhere", Utc::now(), true);
    let pod =
        |n| json!({"labels": {"alertname": "Everywhere", "pod": format!("p{n}")}, "startsAt": Utc::now()});
    group["alerts"] = (0..10_001).map(pod).collect();
    assert_refused(desk.post("/webhooks/alertmanager", group).await, 400, "max_alerts");
}
