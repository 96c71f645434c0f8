//! `pitcrew mcp`, read by the official SDK's client.

use pitcrew_sim::{fleet::TOKEN, model::Turn};
use rmcp::{
    RoleClient, ServiceExt, model::CallToolRequestParams, service::RunningService,
    transport::TokioChildProcess,
};
use serde_json::{Value, json};

use crate::{harness::*, oncall::OnCall};

struct Client(RunningService<RoleClient, ()>);

impl Client {
    async fn try_call(&self, tool: &'static str, arguments: Value) -> Result<Value, String> {
        let request = CallToolRequestParams::new(tool).with_arguments(arguments.as_object().unwrap().clone());
        let result = self.0.call_tool(request).await.map_err(|error| error.to_string())?;
        let text = &result.content[0].as_text().unwrap().text;
        assert!(text.len() <= 64 * 1024 && !text.contains(TOKEN), "{} bytes: {text:.2000}", text.len());
        if result.is_error == Some(true) {
            Err(text.clone())
        } else {
            Ok(serde_json::from_str(text).unwrap())
        }
    }

    async fn call(&self, tool: &'static str, arguments: Value) -> Value {
        self.try_call(tool, arguments).await.unwrap()
    }
}

#[tokio::test]
async fn a_client_reads_the_board_a_repair_a_run_and_a_long_log() {
    let mut on_call =
        OnCall::new(|conversation| match conversation.tools.iter().any(|it| it == "publish_fix") {
            true => good_model()[conversation.turn].clone(),
            false => Turn::text("## Summary\nThe disk is full."),
        })
        .await;
    let repair = on_call.run_repair().await;
    on_call.ask("disk", "Why is it slow?").await;
    let command = tokio::process::Command::from(on_call.command(&["mcp"]));
    let client = Client(().serve(TokioChildProcess::new(command).unwrap()).await.unwrap());

    let tools = client.0.list_all_tools().await.unwrap();
    let names: Vec<_> = tools.iter().map(|tool| &*tool.name).collect();
    assert_eq!(names, ["board", "list_repairs", "show_repair", "list_runs", "show_run", "read_log"]);
    assert!(tools.iter().all(|tool| tool.annotations.as_ref().unwrap().read_only_hint == Some(true)));

    let first = client.call("board", json!({"limit": 1})).await;
    let second = client.call("board", json!({"before": first["next"]})).await;
    assert_eq!(
        (&first["items"][0]["session_key"], &first["figures"]["verifying"]),
        (&json!("disk"), &json!(1))
    );
    assert_eq!((&second["items"][0]["id"], &second["next"]), (&json!(repair.id), &Value::Null));
    let published = client.call("list_repairs", json!({"state": "published", "repo": "acme/shop"})).await;
    assert_eq!(published["items"][0]["id"], repair.id);
    let shown = client.call("show_repair", json!({"id": repair.id})).await;
    assert_has(shown["diff"].as_str().unwrap(), "=== src/total.sh\n@@");
    assert_eq!(
        [&shown["proof"][0]["before"]["passed"], &shown["proof"][0]["after"]["passed"]],
        [false, true]
    );
    let run = client.call("list_runs", json!({})).await["items"][0]["id"].clone();
    for id in [run, json!("disk")] {
        assert_has(
            client.call("show_run", json!({"id": id})).await["turns"][0]["report"].to_string(),
            "disk is full",
        );
    }

    // As if stored before the token was a secret, and far longer than an answer.
    let long = format!(
        "UPDATE pitcrew.run_turns SET text = repeat('Ü \"{TOKEN}\" ', 20000);
         INSERT INTO pitcrew.job_events (job_id, number, attempt, type, data)
         SELECT {}, (SELECT max(number) FROM pitcrew.job_events WHERE job_id = {0}) + n, 1, 'raw_output',
                json_build_object('text', format(E'line %s.\\n%s {TOKEN}', n, repeat('\"', 3000)))
         FROM generate_series(1, 40) n",
        repair.id
    );
    execute(&on_call.db, &long).await;
    assert_has(client.call("show_run", json!({"id": "disk"})).await["turns"][0]["report"].to_string(), "Ü");
    let (mut log, mut page) = (String::new(), json!({"has_more": true}));
    while page["has_more"] == true {
        page = client.call("read_log", json!({"id": repair.id, "after": page["last"]})).await;
        log += page["log"].as_str().unwrap();
    }
    assert_has(&log, "calls publish_fix");
    assert!((1..=40).all(|n| log.matches(&format!(" line {n}.\n")).count() == 1), "{log:.9000}");

    for (tool, arguments, fault) in [
        ("show_repair", json!({"id": 999_999}), "there is no repair 999999"),
        ("show_repair", json!({}), "missing field `id`"),
        ("board", json!({"limit": 0}), "from 1 to 50"),
        ("board", json!({"status": "done"}), "unknown field `status`"),
        ("list_repairs", json!({"state": "fixed"}), "one of queued"),
        ("read_log", json!({"id": "disk", "after": "1"}), "such as 12-3"),
        ("cancel_job", json!({"id": repair.id}), "no such tool"),
    ] {
        assert_has(client.try_call(tool, arguments).await.unwrap_err(), fault);
    }
    client.0.cancel().await.unwrap();
}
