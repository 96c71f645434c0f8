//! Alerts: one run for an episode, recoveries and re-fires, the bounds on a storm, and the ways out.

use chrono::TimeDelta;
use pitcrew_sim::{alerting::Alertmanager, model::Turn};

use super::*;

#[tokio::test]
async fn a_real_alertmanager_gets_one_run_for_an_episode_at_two_replicas() {
    let mut on_call =
        OnCall::new(|it| Turn::text(&format!("Report {}: <!channel> {}", it.turn, it.last_input))).await;
    on_call.server().await;
    let other = on_call.serve(2).await.unwrap();
    let manager = Alertmanager::start(
        &[on_call.api(), &other].map(|it| it.url("/webhooks/alertmanager")),
        pitcrew_sim::fleet::TOKEN,
    )
    .await
    .unwrap();
    let disk = |host| json!({"alertname": "DiskFull", "severity": "critical", "instance": host});
    let (hosts, began) = ([disk("a"), disk("b")], Utc::now());
    let gate = on_call.model.hold(0);
    manager.tell(&hosts, began, true).await.unwrap();
    manager.tell(&[json!({"alertname": "Chatter", "severity": "info"})], began, true).await.unwrap();
    on_call
        .wait_for(
            "SELECT bool_or(times_received >= 4) FROM ops.deliveries WHERE state = 'accepted'",
            &["true"],
        )
        .await;
    on_call
        .wait_for(
            "SELECT reason FROM ops.deliveries WHERE state = 'ignored'",
            &["its level, \"info\", is low. Set PITCREW_ESCALATE_LEVELS to * to investigate every level"],
        )
        .await;

    gate.reached().await;
    manager.tell(&hosts[..1], began, false).await.unwrap();
    on_call.wait_for("SELECT count(*) FROM ops.deliveries WHERE reason LIKE '%still fire'", &["1"]).await;
    manager.tell(&hosts[1..], began, false).await.unwrap();
    on_call.wait_for("SELECT recovered_at IS NOT NULL FROM ops.runs", &["true"]).await;
    drop(gate);
    let report = on_call.inbox.report_with("Report 0").await.unwrap();
    assert_has(report["report"]["text"].as_str().unwrap(), "> The alert has ended meanwhile");
    assert_eq!(
        (&report["meta"]["alert_name"], &report["meta"]["importance"]),
        (&json!("DiskFull · investigation"), &json!("critical"))
    );
    on_call.expect_card("DiskFull", "done by recovery").await;
    assert_eq!(on_call.get("/v1/stats").await["closed_unattended"], 1);

    manager.tell(&hosts[..1], Utc::now(), true).await.unwrap();
    assert_has(on_call.inbox.report_with("Report 1").await.unwrap().to_string(), "fired again");
    on_call
        .wait_for(
            "SELECT concat_ws(' ', turns, refires, recovered_at, return_status) FROM ops.runs",
            &["2 1 delivered"],
        )
        .await;
    assert_eq!((on_call.model.requests().len(), on_call.inbox.reports().len()), (2, 2));
    on_call.quiet().await;
    assert!(
        on_call.inbox.slack().len() == 2 && !json!(on_call.inbox.slack()).to_string().contains("<!channel>")
    );
}

#[tokio::test]
async fn an_alert_ends_whichever_way_its_start_is_rounded() {
    let mut on_call = OnCall::new(|_| Turn::text("Found it.")).await;
    on_call.server().await;
    let second = DateTime::from_timestamp(Utc::now().timestamp() - 60, 0).unwrap();
    let starts = [
        (838_999_646, 838_999_646),
        (999_999_999, 999_999_999),
        (838_999_646, 838_000_000),
        (838_000_000, 838_999_646),
    ];
    for (n, (first, later)) in starts.into_iter().enumerate() {
        for (nanoseconds, is_firing) in [(first, true), (later, true), (later, false)] {
            on_call.alert(&format!("Disk{n}"), second + TimeDelta::nanoseconds(nanoseconds), is_firing).await;
        }
    }
    assert_eq!(on_call.column("SELECT (is_firing, refires) FROM ops.runs").await, ["(f,0)"; 4]);
}

#[tokio::test]
async fn a_notification_past_any_limit_is_refused_with_the_cure() {
    let mut on_call = OnCall::new(|_| Turn::text("Found it.")).await;
    on_call.set("PITCREW_MAX_WEBHOOK_BYTES", "2000000");
    on_call.server().await;
    let alert = json!({"labels": {}, "startsAt": Utc::now()});
    for (alerts, status, limit) in [
        (json!(vec![alert; 10_001]), 400, "limit of 10000"),
        (json!(vec![0; 500_000]), 413, "limit of 500000 JSON values"),
        (json!("x".repeat(2_000_000)), 413, "limit of 2000000 bytes"),
    ] {
        let answer = on_call.post("/webhooks/alertmanager", json!({"alerts": alerts})).await;
        assert_refused(answer.clone(), status, limit);
        assert_refused(answer, status, "max_alerts");
    }
    on_call.wait_for("SELECT id FROM ops.deliveries", &[]).await;
}

#[tokio::test]
async fn a_storm_is_bounded_and_leaves_room_for_repairs() {
    let repair = good_model();
    let mut on_call = OnCall::new(move |it| match it.tools.iter().any(|tool| tool == "publish_fix") {
        true => repair[it.turn].clone(),
        false if it.first_message.contains("Slow") => {
            Turn::text("Late.").after(std::time::Duration::from_secs(600))
        }
        false => Turn::text(&format!("Seen. {}", it.first_message)),
    })
    .await;
    std::fs::write(on_call.dir().join("titles"), "\u{feff}# Never these\r\n^Watchdog\r\n").unwrap();
    on_call.set("HOOKPROBE_DECLINE_PATTERNS", "titles");
    on_call.set("HOOKPROBE_BUDGET_USD", "0.018");
    // The requests that are cancelled below cost only their input.
    on_call.set("PITCREW_MODEL_PRICES", "0,76.2,0");
    on_call.server().await;
    let (then, now) = (Utc::now() - TimeDelta::hours(1), Utc::now());

    assert_eq!(on_call.alert("Watchdog", now, true).await["status"], "filtered");
    assert_eq!(on_call.alert("Late", then, false).await["status"], "not_investigated");
    assert_eq!(
        on_call.alert("Late", then, true).await["status"],
        "duplicate",
        "a firing that comes after its own end"
    );
    let twins = futures_util::future::join_all((0..20).map(|_| on_call.alert("Down", then, true))).await;
    assert_eq!(twins.iter().filter(|it| it["status"] == "accepted").count(), 1);
    on_call.inbox.report_with("Seen.").await.unwrap();
    // After the window it is a run of its own, which hears of the first.
    execute(&on_call.db, "UPDATE pitcrew.run_turns SET finished_at = finished_at - interval '31 minutes'")
        .await;
    assert_eq!(on_call.alert("Down", now, true).await["status"], "accepted");
    on_call.inbox.report_with("An earlier report on this alert").await.unwrap();

    for n in 0..10 {
        on_call.alert(&format!("Slow{n}"), now, true).await;
    }
    on_call.wait_for("SELECT running FROM ops.queues WHERE kind = 'run'", &["2"]).await;
    let repair = on_call.run_repair().await;
    on_call.expect_pull_request(&repair).await;
    on_call.wait_for("SELECT state FROM ops.board WHERE kind = 'repair'", &["verifying"]).await;
    let fix = on_call.fix().head;
    let green = on_call
        .repo
        .add_run(pitcrew_sim::forge::RunSpec::passed(&fix, on_call.repo.head(&fix).await.unwrap()));
    on_call.send(&green.event()).await;
    on_call
        .wait_for("SELECT state || verified_by FROM ops.board WHERE kind = 'repair'", &["donegreen_pipeline"])
        .await;
    execute(&on_call.db, "SELECT ops.cancel(id) FROM ops.jobs WHERE kind = 'run' ORDER BY state").await;
    on_call.wait_for("SELECT count(*) FROM ops.runs WHERE state = 'running'", &["0"]).await;

    for name in ["Third", "Fourth", "Fifth"] {
        let key = on_call.alert(name, now, true).await["session_key"].clone();
        assert_has(on_call.answer(key.as_str().unwrap()).await, "Seen.");
    }
    assert_eq!(on_call.get("/v1/budget").await["exhausted"], true);
    on_call.wait_for("SELECT count(*) FROM ops.reports WHERE state <> 'delivered'", &["0"]).await;
    let told = on_call.inbox.slack().len();
    let refused = [on_call.alert("Sixth", now, true).await, on_call.alert("Seventh", now, true).await];
    assert!(refused.iter().all(|it| it["status"] == "refused"));
    assert_eq!(on_call.inbox.report_with("Seventh ·").await.unwrap()["meta"]["status"], "failed");
    on_call.wait_for("SELECT count(*) FROM ops.reports WHERE state <> 'delivered' OR run_id IN (SELECT id FROM ops.runs WHERE state = 'running')", &["0"]).await;
    assert_eq!(on_call.inbox.slack().len(), told + 1);
    assert_eq!(
        on_call.alert("Third", now + TimeDelta::seconds(1), true).await["status"],
        "refired_over_budget"
    );

    let key = refused[0]["session_key"].as_str().unwrap();
    assert_has(on_call.answer(key).await, "PITCREW_BUDGET_USD");
    on_call.post(&format!("/v1/runs/{key}/retry"), json!({})).await;
    assert_has(on_call.answer(key).await, "Seen. Investigate this alert");
    assert_has(on_call.ask("asked", "And me?").await, "Seen.");
}

#[tokio::test]
async fn a_report_is_sent_until_it_arrives_and_shown_while_it_has_not() {
    let mut on_call = OnCall::new(|_| Turn::text("Found it.")).await;
    on_call.server().await;
    on_call.inbox.refuse_next("/return", 503);
    on_call.inbox.refuse_next("/slack", 429);
    on_call.alert("First", Utc::now(), true).await;
    on_call.wait_for("SELECT state || channels::text FROM ops.reports", &["delivered{return,slack}"]).await;

    on_call.inbox.refuse_next("/return", 404);
    let key = on_call.alert("Second", Utc::now(), true).await["session_key"].clone();
    on_call
        .wait_for(
            "SELECT last_error FROM ops.jobs WHERE state = 'dead'",
            &["PITCREW_RETURN_URL answered 404 Not Found. Check PITCREW_RETURN_URL"],
        )
        .await;
    assert_eq!(on_call.get("/v1/stats").await["undelivered_reports"], 1);
    assert_eq!(
        on_call.get(&format!("/v1/runs/{}", key.as_str().unwrap())).await["return_status"],
        "undelivered"
    );
    assert_eq!(on_call.column("SELECT count(*) FROM ops.alarms").await, ["1"]);
    execute(&on_call.db, "SELECT ops.retry(job_id) FROM ops.reports WHERE state = 'undelivered'").await;
    on_call.wait_for("SELECT undelivered_reports FROM ops.board_figures", &["0"]).await;
    assert_eq!((on_call.inbox.reports().len(), on_call.inbox.slack().len()), (2, 2));

    execute(&on_call.db, "UPDATE pitcrew.runs SET updated_at = now() - interval '91 days' WHERE title = 'First';
         UPDATE pitcrew.episodes SET ended_at = now(); DELETE FROM pitcrew.periodic_jobs;
                       SELECT pitcrew.enqueue('retention', '{}', 1::smallint, NULL, 1::smallint, NULL, NULL, NULL)").await;
    on_call.wait_for("SELECT title FROM ops.runs", &["Second"]).await;
}

#[tokio::test]
async fn a_door_opens_only_to_its_signature_or_the_token() {
    let mut on_call = OnCall::new(|_| Turn::text("Fine.")).await;
    on_call.set("PITCREW_GRAFANA_SECRET", "grafanas-own-secret");
    on_call.only_receive().await;
    let mut body = notification("Slow", Utc::now(), true);
    (body["version"], body["orgId"], body["state"], body["alerts"][0]["values"]) =
        (json!("1"), json!(1), json!("alerting"), json!({"A": 9.5}));
    let (body, now) = (body.to_string(), Utc::now().timestamp());
    let sign = |secret, prefix: &str| hmac_hex(secret, &[prefix.as_bytes(), body.as_bytes()]);
    let (grafana, stamp, hook) =
        ("X-Grafana-Alerting-Signature", "X-Grafana-Alerting-Timestamp", "X-Hook-Signature");
    for (path, headers, status) in [
        ("/webhooks/grafana", vec![], 401),
        ("/webhooks/grafana", vec![(grafana, sign("wrong", ""))], 401),
        ("/webhooks/grafana", vec![(grafana, sign("grafanas-own-secret", ""))], 202),
        (
            "/webhooks/grafana",
            vec![(grafana, sign("grafanas-own-secret", &format!("{now}:"))), (stamp, now.to_string())],
            200,
        ),
        ("/webhooks/alertmanager", vec![(grafana, sign("grafanas-own-secret", ""))], 401),
        ("/webhooks/alertmanager", vec![("Authorization", "Bearer wrong".into())], 401),
        ("/hooks/event", vec![], 401),
        (
            "/hooks/action",
            vec![(hook, sign("wrong", &format!("{now}."))), ("X-Hook-Timestamp", now.to_string())],
            401,
        ),
        (
            "/hooks/event",
            vec![
                (hook, sign(EVENT_SECRET, &format!("{}.", now - 400))),
                ("X-Hook-Timestamp", (now - 400).to_string()),
            ],
            401,
        ),
    ] {
        let request = headers.iter().fold(http().post(on_call.api().url(path)), |request, (name, value)| {
            request.header(*name, value)
        });
        assert_eq!(request.body(body.clone()).send().await.unwrap().status(), status, "{path} {headers:?}");
    }
    let basic = http()
        .post(on_call.api().url("/webhooks/alertmanager"))
        .basic_auth("any", Some(pitcrew_sim::fleet::TOKEN));
    assert_eq!(basic.body(body).send().await.unwrap().status(), 202);
    assert_eq!(on_call.column("SELECT origin FROM ops.runs ORDER BY id").await, ["grafana", "alertmanager"]);

    on_call.set("PITCREW_EVENT_SECRET", "");
    on_call.set("PITCREW_ACTION_SECRET", "");
    for (allowed, status) in [("", 401), ("true", 202)] {
        on_call.set("PITCREW_ALLOW_UNSIGNED_EVENTS", allowed);
        on_call.only_receive().await;
        let approval = json!({"action": {"kind": "approve", "params": {"ref": "1"}}});
        let response = http().post(on_call.api().url("/hooks/action")).json(&approval).send().await.unwrap();
        assert_eq!(response.status(), status);
        assert_has(response.text().await.unwrap(), "PITCREW_ACTION_SECRET");
    }
}
