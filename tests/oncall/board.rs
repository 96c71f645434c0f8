//! What the board and a run's page say of an alert is true.

use pitcrew_sim::{alerting::Alertmanager, model::ModelFault};

use super::{desk::desk_on, *};

#[tokio::test]
async fn a_real_alertmanager_fires_is_cured_resolves_and_fires_again() {
    let mut on_call = desk_on(&POSTGRES).await;
    on_call.set("PITCREW_REMEDIATION_COOLDOWN_SECONDS", "0");
    on_call.server().await;
    let token = on_call.token("alertmanager", "sender").await.unwrap();
    let manager = Alertmanager::start(&[on_call.api().url("/webhooks/alertmanager")], &token).await.unwrap();
    let labels = |cluster| [json!({"alertname": "do:web", "severity": "page", "cluster": cluster})];
    let (staging, production) = ("do:web (cluster=staging)", "do:web (cluster=production)");
    let began = Utc::now();
    manager.tell(&labels("staging"), began, true).await.unwrap();
    on_call.expect_card(staging, "waiting_on_you").await;

    let mut ids = Vec::new();
    for _ in 0..2 {
        let began = Utc::now();
        manager.tell(&labels("production"), began, true).await.unwrap();
        on_call.expect_card(production, "waiting_on_you").await;
        let id = on_call.proposal(production).await;
        assert_eq!(on_call.approve(&id).await.0, 200);
        on_call.expect_state(&id, "executed verifying").await;
        manager.tell(&labels("production"), began, false).await.unwrap();
        on_call
            .inbox
            .report_with(&format!("Remediation {id}: its alert recovered, watched until"))
            .await
            .unwrap();
        on_call.expect_card(production, "verifying").await;
        ids.push(id);
    }
    on_call.expect_state(&ids[0], "executed did_not_hold").await;
    on_call.end_watches().await;
    on_call.expect_state(&ids[1], "executed held").await;
    on_call.expect_card(production, "done by remediation").await;
    assert_eq!(
        on_call
            .column("SELECT state || ' ' || is_firing FROM ops.board WHERE kind = 'run' ORDER BY id")
            .await,
        ["waiting_on_you true", "done false"]
    );
    assert_eq!(on_call.ran(), "web web ");
}

#[tokio::test]
async fn the_banner_is_green_only_when_nobody_is_needed() {
    let mut on_call = OnCall::new(|_| Turn::text("I could not find the cause.")).await;
    on_call.server().await;
    let began = Utc::now();
    let page = format!("/ui/runs/{}", on_call.alert("Down", began, true).await["run_id"]);
    on_call.expect_card("Down", "needs_human").await;
    let shown = on_call.page(&page, "en").await;
    for part in [r#"id="verdict" data-state="needs_human""#, ">Firing<", "No evidence cited"] {
        assert_has(&shown, part);
    }
    assert!(!shown.contains("Evidence checked"));
    assert_has(on_call.page("/ui", "en").await, ">Firing<");

    for (truncated, state, reason) in
        [(3, "needs_human", "has left out other alerts"), (0, "done", "its recovery is attached")]
    {
        let mut resolved = notification("Down", began, false);
        resolved["truncatedAlerts"] = truncated.into();
        assert_has(on_call.post("/webhooks/alertmanager", resolved).await.1["reason"].to_string(), reason);
        assert_has(on_call.page(&page, "en").await, &format!(r#"id="verdict" data-state="{state}""#));
    }
}

#[tokio::test]
async fn a_model_that_is_down_is_shown_as_that() {
    let mut on_call = OnCall::new(|_| Turn::text("Found it.")).await;
    on_call.server().await;
    on_call
        .model
        .inject(ModelFault::Status { code: 429, retry_after: Some(std::time::Duration::from_secs(300)) });
    let page = format!("/ui/runs/{}", on_call.alert("Down", Utc::now(), true).await["run_id"]);
    on_call.wait_for("SELECT reason LIKE 'waiting for the model: %' FROM ops.board", &["true"]).await;
    assert_has(on_call.page(&page, "en").await, "Waiting for the model");
}

#[tokio::test]
async fn a_run_that_repeats_itself_or_runs_out_of_time_is_asked_for_its_report() {
    let mut on_call = OnCall::new(|it| match it.last_input.contains("The investigation ends here") {
        true => Turn::text("It is the disk.\n## Evidence\n`$ echo full`"),
        false if it.turn > 0 && it.first_message.contains("slow") => bash("sleep 600"),
        false => bash("echo full"),
    })
    .await;
    on_call.server().await;
    on_call.post("/hooks/agent", json!({"message": "slow", "sessionKey": "slow", "timeoutSeconds": 4})).await;
    for (answer, cause) in [
        (on_call.ask("circle", "circle").await, "repeated itself"),
        (on_call.answer("slow").await, "timed out"),
    ] {
        assert!(
            answer.starts_with("It is the disk.") && answer.contains("cut short") && answer.contains(cause),
            "{answer}"
        );
    }
    assert_eq!(on_call.column("SELECT state FROM ops.board").await, ["needs_human"; 2]);
}

#[tokio::test]
async fn the_runs_of_one_piece_of_work_are_one_card_on_one_page() {
    let mut on_call = OnCall::new(|_| Turn::text("Fine.")).await;
    on_call.only_receive().await;
    for (id, work) in [("1", "shared"), ("2", "other"), ("3", "shared")] {
        on_call.event(id, &format!("Alert {id}"), json!({"fields": {"work_id": work}})).await;
    }
    let first = on_call.get("/v1/work?limit=2").await;
    assert_eq!(first["items"][0]["sessions"], json!(["probe:mon:3", "probe:mon:1"]));
    assert_eq!(on_call.get(&format!("/v1/work?limit=2&before={}", first["next"])).await["items"], json!([]));
    assert_eq!(on_call.page("/ui", "en").await.matches(r#"class="ticket""#).count(), 2);
}
