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
    let mut on_call = OnCall::new(looks_then_answers).await;
    on_call.only_receive().await;
    let (other, doomed, gate) =
        (on_call.serve(0).await.unwrap(), on_call.worker(1).await.unwrap(), on_call.model.hold(1));
    let begun = on_call.begin("s", "What is the answer?").await;
    assert_eq!(
        other.post("/hooks/agent", json!({"message": "Again", "sessionKey": "s"})).await.unwrap(),
        (200, begun.clone())
    );
    gate.reached().await;
    assert_eq!(other.get("/sessions/s/final").await.unwrap(), (202, json!({"isProcessing": true})));
    assert_refused(on_call.post("/sessions/s/continue", json!({"message": "More"})).await, 409, "busy");
    assert_refused(on_call.post("/v1/runs/s/retry", json!({})).await, 409, "busy");
    on_call.expect_card("What is the answer?", "in_flight").await;

    drop((doomed, gate));
    let _heir = on_call.worker(1).await.unwrap();
    let first = on_call.answer("s").await;
    assert_has(&first, "exit 0\n42");
    assert_eq!(on_call.model.requests().iter().filter(|it| it.conversation.turn == 0).count(), 1);
    assert_refused(on_call.post("/sessions/s/stop", json!({})).await, 409, "no turn");
    assert_refused(on_call.post("/v1/runs/s/retry", json!({})).await, 400, "failed");

    // A follow-up that is stopped leaves the answer, and the conversation can go on after it.
    let gate = on_call.model.hold(2);
    let (_, next) = other.post("/sessions/s/continue", json!({"message": "Why?"})).await.unwrap();
    assert_ne!(next["runId"], begun["runId"]);
    gate.reached().await;
    assert_eq!(
        on_call.post("/sessions/s/stop", json!({})).await,
        (200, json!({"status": "stopping", "sessionKey": "s"}))
    );
    let failure: Value = serde_json::from_str(&on_call.answer("s").await).unwrap();
    assert_eq!(
        (&failure["root_cause"]["description"], &failure["confidence"]),
        (&json!("stopped by operator"), &json!(0))
    );
    let run = on_call.get("/v1/runs/s").await;
    assert_eq!(
        (&run["status"], &run["text"], &run["error"]),
        (&json!("failed"), &json!(first), &json!("stopped by operator"))
    );
    drop(gate);

    let (_, retry) = on_call.post("/v1/runs/s/retry", json!({"by": "on-call"})).await;
    assert_eq!(
        (&retry["status"], &retry["resumed"], &retry["attempt"]),
        (&json!("retrying"), &json!(true), &json!(2))
    );
    let job = |answer: &Value| answer["runId"].as_str().unwrap().to_owned();
    assert_eq!(
        on_call.operations().await,
        [format!("cancel operator Job {}", job(&next)), format!("retry on-call Job {}", job(&retry))]
    );
    assert_has(on_call.answer("s").await, "You added: Why?");
    let run = on_call.get("/v1/runs/s").await;
    assert_eq!(
        (run["turns"].as_array().unwrap().len(), &run["model"], &run["return_status"]),
        (3, &json!("scripted"), &Value::Null)
    );
    assert!(
        run["cost_usd"].as_f64().unwrap() > 0.0 && run["finished_at"].as_f64() >= run["created_at"].as_f64()
    );
    assert_eq!(run["previous_texts"], json!([first]));
    assert_eq!(on_call.get("/v1/runs?unruled=1").await[0]["turn_count"], 3);
    assert!(on_call.inbox.reports().is_empty(), "a caller that fetches its answer is sent nothing");
}

#[tokio::test]
async fn with_resuming_off_a_turn_waits_for_a_person_and_then_loses_nothing() {
    let mut on_call = OnCall::new(looks_then_answers).await;
    on_call.set("PITCREW_RESUME_INTERRUPTED", "off");
    on_call.only_receive().await;
    let (doomed, gate) = (on_call.worker(1).await.unwrap(), on_call.model.hold(1));
    on_call.begin("s", "Look").await;
    gate.reached().await;
    drop((doomed, gate));
    let _heir = on_call.worker(1).await.unwrap();
    assert_has(on_call.answer("s").await, "PITCREW_RESUME_INTERRUPTED is off");
    on_call.expect_card("Look", "needs_human").await;
    execute(&on_call.db, "UPDATE pitcrew.runs SET updated_at = now() - interval '49 hours'").await;
    on_call.expect_card("Look", "abandoned").await;
    assert_eq!(on_call.get("/v1/stats").await["failure_rate"], 1.0);

    on_call.post("/v1/runs/s/retry", json!({})).await;
    assert_has(on_call.answer("s").await, "exit 0\n42");
    assert_eq!(on_call.column("SELECT verified FROM ops.runs").await, ["true"]);
    assert_eq!(on_call.column("SELECT count(*) FROM ops.steps WHERE name LIKE '%bash'").await, ["1"]);
}

#[tokio::test]
async fn code_checks_a_report_and_records_what_blocked_it() {
    let mut on_call = OnCall::new(|it| match (it.first_message.lines().next().unwrap(), it.turn) {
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
        on_call.set(name, value);
    }
    on_call.server().await;

    assert_has(
        on_call.ask("liar", "liar").await,
        "> This report is unverified: it cites `uptime`, which never ran.",
    );
    assert_eq!(on_call.model.requests().len(), 6, "it is sent back five times");
    assert_has(on_call.model_heard(5), "Your report is sent back");
    assert_eq!(on_call.ask("learner", "learner").await, "## Evidence\n`$ uptime` says so.");
    let own: Value = serde_json::from_str(&on_call.ask("json", "json").await)
        .expect("a caller's own format is left alone");
    assert_eq!(own["summary"], "Mine.");
    assert_eq!(on_call.column("SELECT verified FROM ops.runs ORDER BY id").await, ["false", "true", "false"]);
    assert_eq!(
        on_call.column("SELECT state FROM ops.board ORDER BY id").await,
        ["needs_human", "done", "needs_human"]
    );

    on_call.ask("blocked", "blocked").await;
    let heard = on_call.model_heard(1);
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
    on_call.ask("again", "blocked").await;
    let stats = on_call.get("/v1/stats").await;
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
    assert_eq!(on_call.get("/v1/runs/again").await["turns"][0]["verdict"], "noise");
    on_call.expect_card("blocked", "needs_human").await;

    assert_has(on_call.ask("endless", "endless").await, "did not finish within 8 turns");
    assert_has(on_call.model_heard(7), "write your report now");
    on_call.post("/hooks/agent", json!({"message": "slow", "sessionKey": "slow", "timeoutSeconds": 1})).await;
    assert_has(on_call.answer("slow").await, "timed out after 1 s");
    until("its sandbox to end", async || (on_call.sandbox_processes() == 0).then_some(())).await.unwrap();
    let calls = "SELECT concat_ws(' ', session, action, split_part(detail, ' ', 1)) FROM pitcrew.audit WHERE outcome = 'interrupted'";
    on_call.wait_for(calls, &["slow bash sleep"]).await;

    on_call.model.inject(ModelFault::Status { code: 401, retry_after: None });
    assert_has(on_call.ask("locked-out", "learner").await, "key");
    assert_refused(
        on_call.post("/sessions/locked-out/continue", json!({"message": "So?"})).await,
        400,
        "nothing to continue",
    );
    assert_eq!(on_call.post("/v1/runs/locked-out/retry", json!({})).await.1["resumed"], false);
    assert_has(on_call.answer("locked-out").await, "says so");
}

#[tokio::test]
async fn a_compacted_run_says_so() {
    let mut on_call = OnCall::new(|it| match it.turn {
        0..6 => bash(&format!("seq {} 99999 | head -c 7000", it.turn)),
        _ => Turn::text("All counted."),
    })
    .await;
    on_call.set("PITCREW_MODEL_CONTEXT_WINDOW_TOKENS", "12000");
    on_call.set("HOOKPROBE_MODEL", "the-runs-own");
    on_call.model.set_context_limit(12_000);
    on_call.server().await;
    assert_has(on_call.ask("s", "Count").await, "All counted.\n\n> Its context was compacted");
    let run = on_call.get("/v1/runs/s").await;
    assert_eq!((&run["model"], run["cost_usd"].as_f64() > Some(0.0)), (&json!("the-runs-own"), true));
}

#[tokio::test]
async fn a_bad_request_is_refused_by_name() {
    let mut on_call = OnCall::new(|_| Turn::text("Fine.")).await;
    on_call.set("PITCREW_RETURN_SECRET", "planted&escaped");
    on_call.only_receive().await;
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
        assert_refused(on_call.post(path, body).await, status, detail);
    }
    assert_refused(on_call.api().get("/v1/board?state=odd").await.unwrap(), 400, "state");

    let secret = format!("The key is {}\0.", on_call.model.api_key());
    let (_, begun) = on_call.post("/hooks/agent", json!({"message": secret, "unknown": 1})).await;
    assert!(begun["sessionKey"].as_str().unwrap().starts_with("hookprobe:"));
    assert!(
        !on_call.column("SELECT title || message FROM ops.runs, ops.run_turns").await[0].contains("sk-sim")
    );

    // Quotes, Go's escapes and a label's name each change what a secret looks like.
    let mut alert = notification("Leaky", Utc::now(), true);
    alert["alerts"][0]["labels"]["DB_PASSWORD"] = "planted-by-name".into();
    alert["alerts"][0]["labels"]["line"] = "API_TOKEN=\"planted-in-quotes\" planted&escaped".into();
    let request =
        http().post(on_call.api().url("/webhooks/alertmanager")).bearer_auth(pitcrew_sim::fleet::TOKEN);
    assert_eq!(request.body(alert.to_string().replace('&', "\\u0026")).send().await.unwrap().status(), 202);
    let stored = on_call.column("SELECT message FROM ops.run_turns UNION ALL SELECT convert_from(body, 'UTF8') FROM pitcrew.deliveries").await;
    assert!(stored.len() == 3 && !stored.concat().contains("planted"), "{stored:?}");

    let mut group = notification("Everywhere", Utc::now(), true);
    let pod =
        |n| json!({"labels": {"alertname": "Everywhere", "pod": format!("p{n}")}, "startsAt": Utc::now()});
    group["alerts"] = (0..10_001).map(pod).collect();
    assert_refused(on_call.post("/webhooks/alertmanager", group).await, 400, "max_alerts");
}
