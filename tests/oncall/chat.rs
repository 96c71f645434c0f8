//! hookprobe's event receiver, and follow-ups from chat.

use super::*;

#[tokio::test]
async fn the_event_receiver_answers_as_hookprobes_did() {
    let mut on_call = OnCall::new(|it| Turn::text(&format!("Answer {}: {}", it.turn, it.last_input))).await;
    on_call.set("HOOKPROBE_FOLLOW_UP_SENDERS", "duty, lead");
    on_call.set("PITCREW_MAX_FOLLOW_UPS", "2");
    on_call.server().await;
    let (plain, key) = (|| json!({}), "probe:mon:1");
    let follow_up = async |session: &str, sender: &str, id: &str| {
        let fields = json!({"kind": "follow_up", "session": session, "sender": sender, "message_id": id, "thread_root": "t1"});
        on_call.event("", "", json!({"body": format!("Question {id}"), "fields": fields})).await
    };

    for more in
        [json!({"level": "low"}), json!({"fields": {"sender": "stranger"}}), json!({"is_recovery": true})]
    {
        assert_eq!(on_call.event("0", "Slow", more).await["status"], "skipped");
    }
    let gate = on_call.model.hold(0);
    let first = on_call
        .event(
            "1",
            "Slow",
            json!({"reference": "r-1", "fields": {"work_id": "w", "return_url": "http://example.com"}}),
        )
        .await;
    assert_eq!((&first["status"], &first["sessionKey"]), (&json!("accepted"), &json!(key)));
    let again = on_call.event("1", "Slow", plain()).await;
    assert_eq!((&again["status"], &again["runId"]), (&first["status"], &first["runId"]));
    assert_eq!(on_call.event("2", "Slow", plain()).await["status"], "coalesced");
    assert_eq!(follow_up(key, "duty", "a").await["status"], "busy");
    drop(gate);
    let report = on_call.inbox.report_with("Answer 0").await.unwrap();
    let meta = &report["meta"];
    assert_eq!(
        json!([
            meta["event_id"],
            meta["work_id"],
            meta["reference"],
            meta["brain"],
            report["identity"]["session"]
        ]),
        json!(["1", "w", "r-1", "hookprobe", key])
    );

    assert_eq!(on_call.event("2", "Slow", plain()).await["status"], "coalesced", "a repeat buys no turn");
    assert_eq!(on_call.event("3", "Slow", plain()).await["status"], "coalesced");
    assert_has(on_call.answer(key).await, "Answer 1: The alert has fired again");
    assert_eq!(
        on_call.event("4", "Slow", json!({"fields": {"is_recovery": "true"}})).await["status"],
        "verified"
    );

    assert_has(
        follow_up(key, "stranger", "a").await["reason"].as_str().unwrap(),
        "PITCREW_FOLLOW_UP_SENDERS",
    );
    assert_eq!(
        follow_up("none", "duty", "a").await,
        json!({"status": "skipped", "reason": "there is no such run"})
    );
    for id in ["a", "b"] {
        assert_eq!(follow_up(key, "duty", id).await["status"], "accepted");
        assert_eq!(follow_up(key, "lead", id).await["status"], "already_done");
        assert_eq!(
            on_call.inbox.report_with(&format!("Question {id}")).await.unwrap()["meta"]["thread_root"],
            "t1"
        );
    }
    assert_eq!(
        [follow_up(key, "duty", "c").await, follow_up(key, "duty", "c").await].map(|it| it["status"].clone()),
        ["declined", "declined"]
    );
    assert_eq!(on_call.inbox.report_with("cap of 2").await.unwrap()["meta"]["status"], "declined");
    on_call.quiet().await;
    assert_eq!((on_call.model.requests().len(), on_call.inbox.reports().len()), (4, 5));

    let press = |kind: &str, at: u32| json!({"action": {"kind": kind, "params": {"prompt": "Once more"}}, "correlation_id": "w", "actor": "lead", "at": at});
    assert_eq!(on_call.signed("/hooks/action", press("followup", 1)).await.1["status"], "declined");
    let (status, mut ruled) = on_call.signed("/hooks/action", press("useless", 2)).await;
    assert_eq!((status, &ruled["status"], &ruled["kind"]), (202, &json!("recorded"), &json!("useless")));
    ruled["duplicate"] = true.into();
    assert_eq!(on_call.signed("/hooks/action", press("useless", 2)).await, (202, ruled));
    let item = &on_call.get("/v1/work").await["items"][0];
    assert_eq!(
        json!([item["work_id"], item["state"], item["verified_by"], item["sessions"]]),
        json!(["w", "done", "ruling", [key]])
    );

    crate::openapi::assert_answers_fit_their_schemas(on_call.api(), key).await;

    // With no id, only a recovery tells one firing from the next.
    let nameless = async |more| on_call.event("", "Nameless", more).await["status"].clone();
    assert_eq!(nameless(json!({"body": "Say hello.", "fields": {"kind": "brief"}})).await, "accepted");
    assert_has(on_call.answer("probe:mon:Nameless").await, "Answer 0: Say hello.");
    assert_eq!(
        [nameless(plain()).await, nameless(json!({"is_recovery": true})).await, nameless(plain()).await],
        ["accepted", "verified", "coalesced"]
    );
    assert_has(on_call.answer("probe:mon:Nameless").await, "Answer 1");
}
