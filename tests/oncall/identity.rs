//! Which alerts are investigated, and which of them together.

use super::*;

async fn echoing() -> OnCall {
    OnCall::new(|it| Turn::text(&format!("Seen. {}", it.last_input))).await
}

#[tokio::test]
async fn one_outage_is_one_run_and_another_place_or_sender_is_another() {
    let mut on_call = echoing().await;
    on_call.server().await;
    let (began, grouping) = (Utc::now(), json!({"groupLabels": {"namespace": "shop"}}));
    let alert =
        |name: &str, cluster: &str| json!({"alertname": name, "namespace": "shop", "cluster": cluster});
    let names = ["Down", "Slow", "Full", "Hot", "Late"];
    on_call.notify(&names.map(|name| alert(name, "east")), began, grouping.clone()).await;
    let report = on_call.inbox.report_with("Seen.").await.unwrap();
    names.iter().for_each(|name| {
        assert_has(report["report"]["text"].as_str().unwrap(), &format!("alertname=\"{name}\""))
    });

    assert_eq!(on_call.notify(&[alert("Down", "west")], began, grouping.clone()).await, ["accepted"]);
    let mut elsewhere = grouping;
    elsewhere["externalURL"] = "http://other.example.com".into();
    let later = began + chrono::TimeDelta::seconds(1);
    assert_eq!(on_call.notify(&[alert("Down", "east")], later, elsewhere).await, ["accepted"]);

    let pods: Vec<_> =
        (0..1000).map(|n| json!({"alertname": "Crashing", "pod": format!("web-{n}")})).collect();
    assert_eq!(on_call.notify(&pods[..500], began, json!({})).await, ["accepted"]);
    on_call.quiet().await;
    assert_eq!(on_call.notify(&pods, began, json!({})).await, ["coalesced"]);
    on_call.quiet().await;
    assert_eq!(on_call.column("SELECT turns FROM ops.runs").await, ["1"; 4]);
    assert_eq!(on_call.inbox.reports().len(), 4);
}

#[tokio::test]
async fn a_skipped_alert_is_recorded_and_one_that_has_ended_costs_no_turn() {
    let mut on_call = echoing().await;
    on_call.only_receive().await;
    let began = Utc::now();
    let alerts = ["page", "P1", "sev1", "error", "fatal", "info"]
        .map(|level| json!({"alertname": level, "severity": level}));
    for _ in 0..2 {
        on_call.notify(&alerts, began, json!({})).await;
    }
    assert_eq!(on_call.column("SELECT title FROM ops.runs").await, ["P1, error, fatal, page, sev1"]);
    assert_eq!(on_call.column("SELECT about FROM ops.deliveries WHERE state = 'ignored'").await, ["info"]);
    on_call.api().wait_for_log("alert skipped").await.unwrap();
    assert_has(on_call.page("/metrics", "en").await, "pitcrew_alerts_skipped_total{cause=\"level\"} 1");
    assert_has(on_call.cli(&["doctor"]).await.1, "1 skipped for their level. The last was info");

    on_call.notify(&alerts, began, json!({"status": "resolved"})).await;
    let asked = on_call.model.requests().len();
    let _worker = on_call.worker(1).await.unwrap();
    on_call.wait_for("SELECT state || ' by ' || verified_by FROM ops.board", &["done by recovery"]).await;
    assert_eq!(on_call.model.requests().len(), asked);
}

#[tokio::test]
async fn a_storm_leaves_repairs_their_share_of_the_daily_budget() {
    let repair = good_model();
    let mut on_call = OnCall::new(move |it| match it.tools.iter().any(|tool| tool == "publish_fix") {
        true => repair[it.turn].clone(),
        false => Turn::text("Seen."),
    })
    .await;
    on_call.server().await;
    on_call.ask("first", "Spend").await;
    execute(&on_call.db, "UPDATE pitcrew.daily_spend SET cost_usd = 40").await;
    let refused = on_call.alert("Down", Utc::now(), true).await;
    assert_has(refused["reason"].as_str().unwrap(), "the share for runs of today's budget of 50 dollars");
    let repair = on_call.run_repair().await;
    on_call.expect_pull_request(&repair).await;
}
