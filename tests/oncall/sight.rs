//! What a run sees in Loki, Prometheus and Alertmanager.

use pitcrew_sim::{
    alerting::Alertmanager,
    loki::{FakeLoki, TENANT},
    prometheus::Prometheus,
};

use super::*;

#[tokio::test]
async fn a_run_lists_names_reads_folded_logs_and_sees_what_else_fires() {
    let served =
        (0..900).map(|n| ("shop", ["web-1", "web-2"][n % 2], format!("GET /orders/{n} 200 in {}ms", n % 37)));
    let mut lines: Vec<_> = served.collect();
    lines.insert(400, ("shop", "web-2", "error: the pool is empty password=hunter2hunter2".into()));
    lines.extend([("shop", "web-1", "GET /orders/7 500 in 3ms".into()), ("mail", "mail-1", "sent".into())]);
    let (loki, prometheus) = (
        FakeLoki::start(lines).unwrap(),
        Prometheus::start(&[("orders_total{zone=\"north\"}", &[1.0, 2.0])]).await.unwrap(),
    );
    let alertmanager = Alertmanager::start(&[], "unused").await.unwrap();
    let alerts =
        [json!({"alertname": "DbDown", "zone": "north"}), json!({"alertname": "MailSlow", "zone": "south"})];
    alertmanager.tell(&alerts, Utc::now(), true).await.unwrap();

    let calls = [
        ("loki", json!({"list": "app"}), "mail\nshop"),
        ("loki", json!({"query": "{app=\"shop\"}"}), "902 lines of 3 kinds, from {app=\"shop\"}."),
        ("loki", json!({"query": "shop"}), "Loki refused the query: parse error"),
        ("prometheus", json!({"list": "metrics"}), "orders_total"),
        ("prometheus", json!({"list": "zone", "query": "orders_total"}), "north"),
        ("firing_alerts", json!({"matchers": ["zone=\"north\""]}), "Rules that fire: 1.\nDbDown: 1 firing"),
    ];
    let script = calls.clone();
    let mut on_call = OnCall::new(move |conversation| match script.get(conversation.turn) {
        Some((tool, arguments, _)) => Turn::call(tool, arguments.clone()),
        None => Turn::text("The pool is empty.\n## Evidence\n- `$ loki {app=\"shop\"}`\n- `$ firing_alerts`"),
    })
    .await;
    for (name, value) in [
        ("LOKI_URL", &*loki.url),
        ("LOKI_TENANT", TENANT),
        ("PROMETHEUS_URL", &prometheus.url),
        ("ALERTMANAGER_URL", &alertmanager.url),
    ] {
        on_call.set(&format!("PITCREW_{name}"), value);
    }
    on_call.server().await;
    on_call.ask("slow", "Why is the shop slow?").await;
    for (turn, (.., heard)) in (1..).zip(calls) {
        assert_has(on_call.model_heard(turn), heard);
    }
    for part in
        ["900 times", "{pod=\"web-2\"}: error: the pool is empty password=[REDACTED]", "GET /orders/7 500"]
    {
        assert_has(on_call.model_heard(2), part);
    }
    assert_eq!(on_call.column("SELECT verified FROM ops.runs").await, ["true"]);

    assert_eq!(on_call.cli(&["doctor"]).await.1.matches("it answers").count(), 3);
    on_call.set("PITCREW_LOKI_TENANT", "");
    assert_has(on_call.cli(&["doctor"]).await.1, "Check PITCREW_LOKI_URL");
}
