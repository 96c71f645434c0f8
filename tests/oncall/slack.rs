//! An incident worked from Slack, over signed HTTP and over Socket Mode.

use pitcrew_sim::{
    alerting::notification,
    model::ModelFault,
    slack::{APP_TOKEN, BOT, CHANNELS, FakeSlack, Message, ON_CALL, Payload, SIGNING_SECRET, SlackFault},
};

use super::*;
use crate::doctor::report;

const VISITOR: &str = "U0VISITOR";

fn script(conversation: &Conversation) -> Turn {
    match conversation.turn {
        0 if conversation.first_message.contains("Disk") => Turn::text(
            "## Summary\nThe disk is full. <!channel> <@U0VISITOR>\n\n## Procedure\n```remediation\n\
             [{\"action\": \"Clean up\", \"command\": \"echo 'freed <!here> ```'\", \"risk\": \"low\"}]\n```\n\
             MEMORY-SUGGESTION: The disk fills on Mondays.",
        ),
        _ => Turn::text(&format!("You said: {}", conversation.last_input.lines().next().unwrap_or_default())),
    }
}

pub async fn in_slack(script: fn(&Conversation) -> Turn) -> (OnCall, FakeSlack) {
    let (mut on_call, slack) = (OnCall::new(script).await, FakeSlack::start().await.unwrap());
    on_call.set_all(slack.env());
    on_call.unset("PITCREW_SLACK_URL");
    std::fs::write(on_call.dir().join("allowlist"), "echo .*\n").unwrap();
    on_call.set("PITCREW_REMEDIATION_ALLOWLIST", "allowlist");
    on_call.set("PITCREW_PUBLIC_URL", "https://pitcrew.example.com");
    (on_call, slack)
}

pub async fn post(on_call: &OnCall, payload: &Payload) {
    assert_eq!(payload.post(&on_call.api().url("")).await.unwrap(), 200);
}

pub async fn idle(on_call: &OnCall) {
    on_call.wait_for("SELECT concat_ws(' ', kind, state, last_error) FROM ops.jobs WHERE state NOT IN ('done', 'cancelled') AND run_at < now() + interval '1 minute'", &[]).await;
}

/// Works an incident to its end. Everything that Slack sends comes twice, the second time to another replica.
async fn work_an_incident(over_socket: bool) -> FakeSlack {
    let (mut on_call, slack) = in_slack(script).await;
    on_call.set("PITCREW_REMEDIATION_VERIFY_SECONDS", "600");
    if over_socket {
        on_call.set("PITCREW_SLACK_APP_TOKEN", APP_TOKEN);
        on_call.unset("PITCREW_SLACK_SIGNING_SECRET");
    }
    on_call.server().await;
    let (other, now) = (on_call.serve(2).await.unwrap(), Utc::now());
    let send = async |payload: Payload| {
        for (connection, replica) in [on_call.api(), &other].into_iter().enumerate() {
            match over_socket {
                true => slack.send(connection, &payload).await.unwrap(),
                false => assert_eq!(payload.post(&replica.url("")).await.unwrap(), 200),
            }
        }
    };
    let with = async |texts: &[&str]| slack.message_with(texts).await.unwrap();
    on_call.alert("DiskFull", now, true).await;
    let first = with(&[
        "DiskFull",
        "*critical* · still firing",
        "*Needs approval* by <@U0ONCALL>",
        "pitcrew.example.com/ui/runs/",
    ])
    .await;
    let procedure = with(&["echo 'freed <!here> ```'", "[Approve]"]).await;
    assert_has(procedure.body.to_string(), r#""confirm":{"#);

    send(slack.press(&procedure, "Approve", VISITOR).unwrap()).await;
    let refusal = with(&["PITCREW_APPROVERS"]).await;
    assert_eq!((refusal.thread(), refusal.body["user"].as_str()), (first.thread(), Some(VISITOR)));
    send(slack.say(CHANNELS[0], Some(first.thread()), VISITOR, "I am on it")).await;
    send(slack.say(CHANNELS[0], Some(first.thread()), ON_CALL, &format!("<@{VISITOR}> can you look?"))).await;
    send(slack.say(CHANNELS[0], Some(first.thread()), VISITOR, &format!("<@{BOT}> delete it all"))).await;
    with(&["PITCREW_FOLLOW_UP_SENDERS"]).await;
    let reply = slack.say(CHANNELS[0], Some(first.thread()), ON_CALL, &format!("<@{BOT}> is 1 &lt; 2?"));
    send(reply.as_mention()).await;
    send(reply).await;
    send(slack.say(CHANNELS[0], Some(first.thread()), ON_CALL, "And then?")).await;
    with(&["You said: is 1 &lt; 2?"]).await;
    let answer = with(&["You said: And then?", "[Useful]"]).await;
    send(slack.press(&answer, "Useful", VISITOR).unwrap()).await;
    with(&["the alert still fires"]).await;

    slack.refresh_connections();
    send(slack.press(&procedure, "Approve", ON_CALL).unwrap()).await;
    send(slack.press(&procedure, "Approve", ON_CALL).unwrap()).await;
    with(&["Step 1 ran, and exited with 0", "freed &lt;!here&gt;"]).await;
    with(&["DiskFull", "still firing", "Pitcrew is watching"]).await;
    on_call.alert("DiskFull", now, false).await;
    with(&["recovered, watched until"]).await;
    execute(
        &on_call.db,
        "UPDATE pitcrew.remediations SET watch_until = now() RETURNING pitcrew.wake(ARRAY[watch_job])",
    )
    .await;
    with(&["The fix held."]).await;
    send(slack.press(&with(&["Mondays", "[Remember]"]).await, "Remember", ON_CALL).unwrap()).await;
    send(slack.press(&answer, "Useful", ON_CALL).unwrap()).await;
    with(&["<@U0ONCALL> accepted it"]).await;
    with(&["<@U0ONCALL> ruled this useful"]).await;
    let last = with(&["DiskFull", "recovered", "*Done.*"]).await;
    assert!(last.ts == first.ts && !last.text().contains("And then?"));
    idle(&on_call).await;

    let messages = slack.messages();
    let shown: Vec<_> = messages.iter().map(Message::text).collect();
    assert!(messages.iter().all(|message| message.thread() == first.ts));
    // The status, three reports, the procedure, the memory line, the decision, the output, the recovery and the outcome.
    assert_eq!((shown.len(), slack.ephemerals().len()), (10, 3), "{shown:#?}");
    assert!(
        !shown.concat().contains("<!channel>")
            && !shown.concat().contains("<@U0VISITOR>")
            && !shown.concat().contains("[Approve]")
    );
    assert_eq!(
        on_call.column("SELECT (approved_by, jsonb_array_length(results)) FROM ops.remediations").await,
        ["(slack:U0ONCALL,1)"]
    );
    assert_eq!(on_call.column("SELECT turns FROM ops.runs").await, ["3"]);
    assert_has(on_call.get("/v1/memory").await.to_string(), "Mondays");
    assert!(!on_call.api().log().contains("the-sockets-ticket"));
    slack
}

#[tokio::test]
async fn an_incident_is_worked_over_signed_http() {
    work_an_incident(false).await;
}

#[tokio::test]
async fn an_incident_is_worked_over_socket_mode() {
    work_an_incident(true).await;
}

#[tokio::test]
async fn a_mention_is_a_question_and_a_failed_turn_has_a_retry() {
    let (mut on_call, slack) = in_slack(script).await;
    on_call.server().await;
    on_call.model.inject(ModelFault::NoBalance);
    let question = slack.say(
        CHANNELS[1],
        None,
        ON_CALL,
        &format!("<@{BOT}> why is <https://example.com/a|example.com/a> slow?"),
    );
    for payload in [&question, &question.as_mention(), &question.as_mention()] {
        post(&on_call, payload).await;
    }
    let failed = slack.message_with(&["no balance", "[Retry]"]).await.unwrap();
    assert_eq!((&*failed.channel, Some(failed.thread())), (CHANNELS[1], question.0["event"]["ts"].as_str()));
    post(&on_call, &slack.press(&failed, "Retry", ON_CALL).unwrap()).await;
    slack.message_with(&["You said: why is example.com/a slow?"]).await.unwrap();

    post(&on_call, &slack.say(CHANNELS[1], None, VISITOR, &format!("<@{BOT}> hello")).as_mention()).await;
    assert_eq!(slack.message_with(&["PITCREW_FOLLOW_UP_SENDERS"]).await.unwrap().thread_ts, None);
    idle(&on_call).await;
    assert_eq!(on_call.column("SELECT (origin, turns) FROM ops.runs").await, ["(slack,2)"]);
    assert!(on_call.inbox.reports().is_empty());
}

#[tokio::test]
async fn a_bad_or_stale_signature_stores_nothing_and_an_unknown_event_is_ignored() {
    let (mut on_call, slack) = in_slack(script).await;
    on_call.only_receive().await;
    let (url, now) = (on_call.api().url(""), Utc::now().timestamp());
    let question = slack.say(CHANNELS[0], None, ON_CALL, "Hello").as_mention();
    for (secret, time) in [("another-secret", now), (SIGNING_SECRET, now - 400), (SIGNING_SECRET, now + 400)]
    {
        assert_eq!(question.post_signed(&url, secret, time).await.unwrap().status(), 401);
    }
    let check = Payload(json!({"type": "url_verification", "challenge": "3eZ"}));
    assert_eq!(
        check.post_signed(&url, SIGNING_SECRET, now).await.unwrap().text().await.unwrap(),
        r#"{"challenge":"3eZ"}"#
    );
    let mut of_a_bot = question.clone();
    of_a_bot.0["event"]["bot_id"] = "B1".into();
    let unknown = [
        json!({"type": "event_callback", "event": {"type": "reaction_added"}}),
        json!({"type": "block_actions", "actions": []}),
        json!({}),
    ];
    for payload in unknown
        .map(Payload)
        .into_iter()
        .chain([of_a_bot, slack.say(CHANNELS[0], Some("1.2"), ON_CALL, "In another thread")])
    {
        post(&on_call, &payload).await;
    }
    assert_eq!(
        on_call
            .column("SELECT key FROM pitcrew.actions UNION ALL SELECT kind FROM ops.jobs WHERE kind = 'chat'")
            .await,
        [""; 0]
    );
}

#[tokio::test]
async fn reports_wait_out_slacks_trouble_and_arrive_once_in_their_labels_channel() {
    let (mut on_call, slack) = in_slack(|_| Turn::text("Seen.")).await;
    on_call.set("PITCREW_SLACK_CHANNELS", format!("team=pay* {}", CHANNELS[1]));
    on_call.server().await;
    slack.set_down(true);
    for team in ["payments", "search"] {
        let mut alert = notification(team, Utc::now(), true);
        alert["alerts"][0]["labels"]["team"] = team.into();
        on_call.post("/webhooks/alertmanager", alert).await;
    }
    on_call.wait_for("SELECT undelivered_reports FROM ops.board_figures", &["2"]).await;
    [SlackFault::LostAnswer, SlackFault::Error, SlackFault::LostAnswer, SlackFault::LostAnswer]
        .into_iter()
        .for_each(|fault| slack.inject(fault));
    slack.set_down(false);
    on_call.wait_for("SELECT state FROM ops.reports", &["delivered"; 2]).await;
    idle(&on_call).await;
    for (channel, name) in CHANNELS.into_iter().zip(["search", "payments"]) {
        let texts: Vec<_> =
            slack.messages().iter().filter(|it| it.channel == channel).map(Message::text).collect();
        assert!(texts.len() == 2 && texts[0].contains(name) && texts[1].starts_with("Seen."), "{texts:#?}");
    }

    slack.inject(SlackFault::RateLimited);
    on_call.alert("Third", Utc::now(), true).await;
    on_call.wait_for("SELECT scope FROM pitcrew.rate_limits", &["slack:chat.postMessage:C0ALERTS"]).await;
    on_call.alert("Fourth", Utc::now(), true).await;
    on_call.wait_for("SELECT state FROM ops.reports", &["delivered"; 4]).await;
    assert_eq!(slack.calls_past_the_limit(), 0);
}

#[tokio::test]
async fn a_red_default_branch_and_its_fix_are_told_in_the_repositorys_channel() {
    let (mut on_call, slack) = in_slack(|conversation| good_model()[conversation.turn].clone()).await;
    on_call.set("PITCREW_SLACK_CHANNELS", format!("repo=acme/* {}", CHANNELS[1]));
    on_call.run_repair().await;
    let red = on_call.break_anew("main").await;
    on_call.repair_run(&red).await;
    let first =
        slack.message_with(&["CI failed on main in acme/shop", "A proven fix awaits review"]).await.unwrap();
    idle(&on_call).await;
    assert_eq!((&*first.channel, slack.messages().len()), (CHANNELS[1], 2));
}

#[tokio::test]
async fn the_manifest_asks_for_little_and_doctor_checks_the_app() {
    let (mut on_call, _slack) = in_slack(script).await;
    let output = on_call.command(&["slack", "setup"]).output().unwrap();
    let manifest: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        manifest["oauth_config"]["scopes"]["bot"],
        json!(["app_mentions:read", "channels:history", "chat:write", "groups:history"])
    );
    assert_has(
        on_call.cli(&["slack", "setup", "--url", "https://example.com"]).await.1,
        "https://example.com/webhooks/slack",
    );

    on_call.set("PITCREW_SLACK_APP_TOKEN", APP_TOKEN);
    assert_has(report(&on_call, &["doctor"]).await.1.to_string(), "listens through Socket Mode");
    on_call.set("PITCREW_SLACK_CHANNEL", "C0ELSEWHERE");
    assert_has(
        report(&on_call, &["doctor"]).await.1.to_string(),
        "channel C0ELSEWHERE: Slack answered channel_not_found",
    );
}

mod differential {
    use super::*;

    #[tokio::test]
    #[ignore = "needs SDK_PYTHON, a Python that has the package slack_sdk"]
    async fn slacks_own_sdk_takes_our_blocks_signatures_and_frames() {
        let slack = work_an_incident(false).await;
        let (event, now) = (slack.say(CHANNELS[0], None, ON_CALL, "Größe"), Utc::now().timestamp());
        let bodies: Vec<_> = slack.messages().into_iter().map(|it| it.body).collect();
        let signed = json!({"secret": SIGNING_SECRET, "time": now.to_string(), "body": event.body().1, "signature": event.signature(SIGNING_SECRET, now)});
        let given =
            json!({"url": slack.env()[0].1, "app_token": APP_TOKEN, "messages": bodies, "signed": signed});
        let mut python = tokio::process::Command::new(std::env::var("SDK_PYTHON").unwrap());
        let (output, sent) = tokio::join!(
            python.args(["tests/oncall/slack_sdk_check.py", &given.to_string()]).output(),
            slack.send(0, &event)
        );
        assert!(sent.is_ok() && output.as_ref().unwrap().status.success(), "{sent:?} {output:?}");
    }
}
