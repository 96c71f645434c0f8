//! PagerDuty's incidents, alone and with Alertmanager's alerts behind them.

use pitcrew_sim::{
    alerting::notification,
    pagerduty::{FakePagerDuty, Incident, SECRET, post},
};
use sha2::{Digest, Sha256};

use super::{slack::idle, *};

async fn with_pagerduty() -> (OnCall, FakePagerDuty) {
    let (mut on_call, pagerduty) =
        (OnCall::new(|_| Turn::text("The disk is full.")).await, FakePagerDuty::start().unwrap());
    on_call.set_all(pagerduty.env());
    on_call.server().await;
    (on_call, pagerduty)
}

async fn send(on_call: &OnCall, event: &Value) {
    assert_eq!(post(&on_call.api().url(""), SECRET, event).await.unwrap(), 200);
}

async fn noted(pagerduty: &FakePagerDuty, incident: &Incident, count: usize) -> Vec<String> {
    until("the notes", async || Some(pagerduty.notes(incident)).filter(|notes| notes.len() >= count))
        .await
        .unwrap()
}

#[tokio::test]
async fn an_incident_is_investigated_noted_once_and_recovers_when_it_is_resolved() {
    let (on_call, pagerduty) = with_pagerduty().await;
    let incident = pagerduty.open("The database is slow", "a-key");
    let triggered = incident.event("incident.triggered");
    assert_eq!(post(&on_call.api().url(""), "another-secret", &triggered).await.unwrap(), 401);
    send(&on_call, &incident.event("incident.annotated")).await;
    assert_eq!(on_call.column("SELECT count(*) FROM ops.jobs WHERE kind = 'incident'").await, ["0"]);

    pagerduty.lose_next_answer();
    send(&on_call, &triggered).await;
    send(&on_call, &triggered).await;
    assert_has(&noted(&pagerduty, &incident, 1).await[0], "The disk is full.");
    assert_has(on_call.model_heard(0), "annotation host: db-1");
    assert_eq!(
        on_call.column("SELECT (title, is_firing) FROM ops.runs").await,
        [r#"("The database is slow (service=Shop)",t)"#]
    );
    send(&on_call, &incident.event("incident.resolved")).await;
    on_call.wait_for("SELECT (state, verified_by) FROM ops.board", &["(done,recovery)"]).await;
    assert_has(&noted(&pagerduty, &incident, 2).await[1], "recovered");

    // One whose end overtakes its start is never investigated.
    let short = pagerduty.open("A blip", "another-key");
    let (triggered, resolved) = (short.event("incident.triggered"), short.event("incident.resolved"));
    send(&on_call, &resolved).await;
    send(&on_call, &triggered).await;
    idle(&on_call).await;
    assert_eq!((on_call.model.requests().len(), pagerduty.notes(&incident).len()), (1, 2));
}

#[tokio::test]
async fn an_incident_and_the_alert_behind_it_are_one_run_in_either_order() {
    let ((on_call, pagerduty), now) = (with_pagerduty().await, Utc::now());
    let key_of =
        |name| hex::encode(Sha256::digest(notification(name, now, true)["groupKey"].as_str().unwrap()));
    for (name, title, key, is_first) in [
        ("ByKey", "A title of our own", key_of("ByKey"), false),
        ("ByTitle", "[FIRING:1] ByTitle (critical)", "that-of-another-route".into(), false),
        ("Early", "Early trouble", key_of("Early"), true),
    ] {
        let incident = pagerduty.open(title, &key);
        if is_first {
            send(&on_call, &incident.event("incident.triggered")).await;
            idle(&on_call).await;
        }
        on_call.alert(name, now, true).await;
        idle(&on_call).await;
        send(&on_call, &incident.event("incident.triggered")).await;
        noted(&pagerduty, &incident, 1).await;
        // The alert still fires, whatever a person has said at PagerDuty.
        send(&on_call, &incident.event("incident.resolved")).await;
        idle(&on_call).await;
        assert_eq!(on_call.column("SELECT count(*) FROM ops.runs WHERE is_firing").await, ["1"], "{name}");
        on_call.alert(name, now, false).await;
    }
    assert_eq!(on_call.column("SELECT is_firing FROM ops.runs").await, ["false"; 3]);
}
