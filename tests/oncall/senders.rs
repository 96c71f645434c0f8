//! Who may send an alert, and who may approve what comes of it.

use pitcrew_sim::fleet::TOKEN;

use super::{desk::desk_on, *};

#[tokio::test]
async fn what_delivered_an_alert_never_approves_its_cure() {
    let mut on_call = desk_on(&POSTGRES).await;
    on_call.server().await;
    let (sender, viewer) =
        (on_call.token("monitor", "sender").await.unwrap(), on_call.token("guest", "viewer").await.unwrap());
    let alert = notification("do:cache", Utc::now(), true);
    let follow_up = json!({"body": "More", "fields": {"kind": "follow_up", "session": "none"}});
    for (token, method, path, body, status) in [
        (&viewer, "POST", "/webhooks/alertmanager", &alert, 403),
        (&sender, "POST", "/webhooks/alertmanager", &alert, 202),
        (&sender, "POST", "/hooks/event", &json!({"title": "do:queue"}), 200),
        (&sender, "POST", "/hooks/event", &follow_up, 403),
        (&sender, "POST", "/hooks/action", &json!({"action": {"kind": "useful"}}), 403),
        (&sender, "POST", "/hooks/agent", &json!({"message": "Look"}), 403),
        (&sender, "POST", "/v1/remediations/1/approve", &json!({}), 403),
        (&sender, "GET", "/v1/runs", &json!({}), 403),
    ] {
        let answer = on_call.api().ask_with(token, method, path, Some(body.clone())).await.unwrap();
        assert_eq!(answer.0, status, "{path}: {}", answer.1);
    }

    on_call.alert("do:web", Utc::now(), true).await;
    let id = on_call.proposal("do:web").await;
    let refused = on_call.post(&format!("/v1/remediations/{id}/approve"), json!({"by": "duty"})).await;
    assert_refused(refused, 403, "`pitcrew token create NAME --role sender`");
    assert_has(on_call.page("/ui/approvals", "en").await, "Your token delivered this alert");
    let press = |actor: &str| json!({"action": {"kind": "approve", "params": {"ref": id}}, "actor": actor});
    assert_has(
        on_call.post("/hooks/action", press("lead")).await.1["reason"].as_str().unwrap(),
        "PITCREW_TOKEN delivered",
    );
    assert_has(
        on_call.signed("/hooks/action", press("stranger")).await.1["reason"].as_str().unwrap(),
        "PITCREW_APPROVERS",
    );

    // The secret for events approves nothing, whether or not actions have their own.
    for (action_secret, status) in [(ACTION_SECRET, 401), ("", 202)] {
        on_call.set("PITCREW_ACTION_SECRET", action_secret);
        on_call.only_receive().await;
        let (body, now) = (press("lead").to_string(), Utc::now().timestamp().to_string());
        let signature = hmac_hex(EVENT_SECRET, &[now.as_bytes(), b".", body.as_bytes()]);
        let request = http().post(on_call.api().url("/hooks/action")).header("X-Hook-Timestamp", now);
        let response = request.header("X-Hook-Signature", signature).body(body).send().await.unwrap();
        assert_eq!(response.status(), status);
        assert_has(response.text().await.unwrap(), "PITCREW_ACTION_SECRET");
    }
    on_call.expect_state(&id, "proposed").await;
    for same in [EVENT_SECRET, TOKEN] {
        on_call.set("PITCREW_ACTION_SECRET", same);
        assert_has(on_call.cli(&["serve"]).await.1, "so a sender of alerts could approve");
    }
}
