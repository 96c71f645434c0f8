//! Alerts: one run for an episode, recoveries and re-fires, the bounds on a storm, and the ways out.

use chrono::TimeDelta;
use pitcrew_sim::{alerting::Alertmanager, model::Turn};

use super::*;

#[tokio::test]
async fn a_real_alertmanager_gets_one_run_for_an_episode_at_two_replicas() {
    let mut desk =
        Desk::new(|it| Turn::text(&format!("Report {}: <!channel> {}", it.turn, it.last_input))).await;
    desk.server().await;
    let other = desk.serve(2).await.unwrap();
    let manager =
        Alertmanager::start(&[desk.api(), &other].map(|it| it.url("/webhooks/alertmanager"))).await.unwrap();
    let disk = |host| json!({"alertname": "DiskFull", "severity": "critical", "instance": host});
    let (hosts, began) = ([disk("a"), disk("b")], Utc::now());
    let gate = desk.model.hold(0);
    manager.tell(&hosts, began, true).await.unwrap();
    manager.tell(&[json!({"alertname": "Chatter", "severity": "info"})], began, true).await.unwrap();
    desk.wait_for(
        "SELECT bool_or(times_received >= 4) FROM ops.deliveries WHERE state = 'accepted'",
        &["true"],
    )
    .await;
    desk.wait_for(
        "SELECT reason FROM ops.deliveries WHERE state = 'ignored'",
        &["its level, \"info\", is not in PITCREW_ESCALATE_LEVELS"],
    )
    .await;

    manager.tell(&hosts[..1], began, false).await.unwrap();
    desk.wait_for("SELECT count(*) FROM ops.deliveries WHERE reason LIKE '%still fire'", &["1"]).await;
    manager.tell(&hosts[1..], began, false).await.unwrap();
    desk.wait_for("SELECT recovered_at IS NOT NULL FROM ops.runs", &["true"]).await;
    drop(gate);
    let report = desk.inbox.report_with("Report 0").await.unwrap();
    assert_has(report["report"]["text"].as_str().unwrap(), "> The alert has ended meanwhile");
    assert_eq!(
        (&report["meta"]["alert_name"], &report["meta"]["importance"]),
        (&json!("DiskFull · investigation"), &json!("critical"))
    );
    desk.expect_card("DiskFull", "done by recovery").await;
    assert_eq!(desk.get("/v1/stats").await["closed_unattended"], 1);

    manager.tell(&hosts[..1], Utc::now(), true).await.unwrap();
    assert_has(desk.inbox.report_with("Report 1").await.unwrap().to_string(), "fired again");
    desk.wait_for(
        "SELECT concat_ws(' ', turns, refires, recovered_at, return_status) FROM ops.runs",
        &["2 1 delivered"],
    )
    .await;
    assert_eq!((desk.model.requests().len(), desk.inbox.reports().len()), (2, 2));
    desk.quiet().await;
    assert!(desk.inbox.slack().len() == 2 && !json!(desk.inbox.slack()).to_string().contains("<!channel>"));
}

#[tokio::test]
async fn a_storm_is_bounded_and_leaves_room_for_repairs() {
    let repair = good_model();
    let mut desk = Desk::new(move |it| match it.tools.iter().any(|tool| tool == "publish_fix") {
        true => repair[it.turn].clone(),
        false if it.first_message.contains("Slow") => {
            Turn::text("Late.").after(std::time::Duration::from_secs(600))
        }
        false => Turn::text(&format!("Seen. {}", it.first_message)),
    })
    .await;
    std::fs::write(desk.dir().join("titles"), "\u{feff}# Never these\r\n^Watchdog\r\n").unwrap();
    desk.set("HOOKPROBE_DECLINE_PATTERNS", "titles");
    desk.set("HOOKPROBE_BUDGET_USD", "0.018");
    desk.server().await;
    let (then, now) = (Utc::now() - TimeDelta::hours(1), Utc::now());

    assert_eq!(desk.alert("Watchdog", now, true).await["status"], "filtered");
    assert_eq!(desk.alert("Late", then, false).await["status"], "not_investigated");
    assert_eq!(
        desk.alert("Late", then, true).await["status"],
        "duplicate",
        "a firing that comes after its own end"
    );
    let twins = futures_util::future::join_all((0..20).map(|_| desk.alert("Down", then, true))).await;
    assert_eq!(twins.iter().filter(|it| it["status"] == "accepted").count(), 1);
    desk.inbox.report_with("Seen.").await.unwrap();
    // After the window it is a run of its own, which hears of the first.
    execute(&desk.db, "UPDATE pitcrew.runs SET answered_at = answered_at - interval '31 minutes'").await;
    assert_eq!(desk.alert("Down", now, true).await["status"], "accepted");
    desk.inbox.report_with("An earlier report on this alert").await.unwrap();

    for n in 0..10 {
        desk.alert(&format!("Slow{n}"), now, true).await;
    }
    desk.wait_for("SELECT running FROM ops.queues WHERE kind = 'run'", &["2"]).await;
    let repair = desk.run_repair().await;
    desk.expect_pull_request(&repair).await;
    desk.wait_for("SELECT state FROM ops.board WHERE kind = 'repair'", &["verifying"]).await;
    let fix = desk.fix().head;
    let green =
        desk.repo.add_run(pitcrew_sim::forge::RunSpec::passed(&fix, desk.repo.head(&fix).await.unwrap()));
    desk.send(&green.event()).await;
    desk.wait_for(
        "SELECT state || verified_by FROM ops.board WHERE kind = 'repair'",
        &["donegreen_pipeline"],
    )
    .await;
    execute(&desk.db, "SELECT ops.cancel(id) FROM ops.jobs WHERE kind = 'run' ORDER BY state").await;
    desk.wait_for("SELECT count(*) FROM ops.runs WHERE state = 'running'", &["0"]).await;

    for name in ["Third", "Fourth", "Fifth"] {
        let key = desk.alert(name, now, true).await["session_key"].clone();
        assert_has(desk.answer(key.as_str().unwrap()).await, "Seen.");
    }
    assert_eq!(desk.get("/v1/budget").await["exhausted"], true);
    desk.wait_for("SELECT count(*) FROM ops.reports WHERE state <> 'delivered'", &["0"]).await;
    let told = desk.inbox.slack().len();
    let refused = [desk.alert("Sixth", now, true).await, desk.alert("Seventh", now, true).await];
    assert!(refused.iter().all(|it| it["status"] == "refused"));
    assert_eq!(desk.inbox.report_with("Seventh ·").await.unwrap()["meta"]["status"], "failed");
    desk.wait_for("SELECT count(*) FROM ops.reports WHERE state <> 'delivered' OR run_id IN (SELECT id FROM ops.runs WHERE state = 'running')", &["0"]).await;
    assert_eq!(desk.inbox.slack().len(), told + 1);
    assert_eq!(desk.alert("Third", now + TimeDelta::seconds(1), true).await["status"], "refired_over_budget");

    let key = refused[0]["session_key"].as_str().unwrap();
    assert_has(desk.answer(key).await, "PITCREW_BUDGET_USD");
    desk.post(&format!("/v1/runs/{key}/retry"), json!({})).await;
    assert_has(desk.answer(key).await, "Seen. Investigate this alert");
    assert_has(desk.ask("asked", "And me?").await, "Seen.");
}

#[tokio::test]
async fn a_report_is_sent_until_it_arrives_and_shown_while_it_has_not() {
    let mut desk = Desk::new(|_| Turn::text("Found it.")).await;
    desk.server().await;
    desk.inbox.refuse_next("/return", 503);
    desk.inbox.refuse_next("/slack", 429);
    desk.alert("First", Utc::now(), true).await;
    desk.wait_for("SELECT state || channels::text FROM ops.reports", &["delivered{return,slack}"]).await;

    desk.inbox.refuse_next("/return", 404);
    let key = desk.alert("Second", Utc::now(), true).await["session_key"].clone();
    desk.wait_for(
        "SELECT last_error FROM ops.jobs WHERE state = 'dead'",
        &["PITCREW_RETURN_URL answered 404 Not Found. Check PITCREW_RETURN_URL"],
    )
    .await;
    assert_eq!(desk.get("/v1/stats").await["undelivered_reports"], 1);
    assert_eq!(
        desk.get(&format!("/v1/runs/{}", key.as_str().unwrap())).await["return_status"],
        "undelivered"
    );
    assert_eq!(desk.column("SELECT count(*) FROM ops.alarms").await, ["1"]);
    execute(&desk.db, "SELECT ops.retry(job_id) FROM ops.reports WHERE state = 'undelivered'").await;
    desk.wait_for("SELECT undelivered_reports FROM ops.board_figures", &["0"]).await;
    assert_eq!((desk.inbox.reports().len(), desk.inbox.slack().len()), (2, 2));

    execute(&desk.db, "UPDATE pitcrew.runs SET updated_at = now() - interval '91 days' WHERE title = 'First'; DELETE FROM pitcrew.periodic_jobs;
                       SELECT pitcrew.enqueue('retention', '{}', 1::smallint, NULL, 1::smallint, NULL, NULL, NULL)").await;
    desk.wait_for("SELECT title FROM ops.runs", &["Second"]).await;
}

#[tokio::test]
async fn a_door_opens_only_to_its_signature_or_the_token() {
    let mut desk = Desk::new(|_| Turn::text("Fine.")).await;
    desk.set("PITCREW_GRAFANA_SECRET", "grafanas-own-secret");
    desk.only_receive().await;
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
        let request = headers
            .iter()
            .fold(http().post(desk.api().url(path)), |request, (name, value)| request.header(*name, value));
        assert_eq!(request.body(body.clone()).send().await.unwrap().status(), status, "{path} {headers:?}");
    }
    let basic = http()
        .post(desk.api().url("/webhooks/alertmanager"))
        .basic_auth("any", Some(pitcrew_sim::fleet::TOKEN));
    assert_eq!(basic.body(body).send().await.unwrap().status(), 202);
    assert_eq!(desk.column("SELECT origin FROM ops.runs ORDER BY id").await, ["grafana", "alertmanager"]);

    desk.set("PITCREW_EVENT_SECRET", "");
    for (allowed, status) in [("", 401), ("true", 202)] {
        desk.set("PITCREW_ALLOW_UNSIGNED_EVENTS", allowed);
        desk.only_receive().await;
        let approval = json!({"action": {"kind": "approve", "params": {"ref": "1"}}});
        let response = http().post(desk.api().url("/hooks/action")).json(&approval).send().await.unwrap();
        assert_eq!(response.status(), status);
        assert_has(response.text().await.unwrap(), "PITCREW_EVENT_SECRET");
    }
}
