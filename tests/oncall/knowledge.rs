//! What runs are told, and the tools that they have beside the shell.

use std::fs;

use pitcrew_sim::{mcp::FakeMcp, prometheus::Prometheus};

use super::*;

#[tokio::test]
async fn knowledge_is_shared_and_a_runbook_is_held_to() {
    let mut on_call = OnCall::new(|it| match (it.first_message.contains("Backlog"), it.turn) {
        (true, 0) => Turn::call("read_runbook", json!({"name": "queues"})),
        (true, 1) => Turn::text("It is fine."),
        (true, 2) => Turn::call("prometheus", json!({"query": "backlog"}))
            .and_call("bash", json!({"command": "timeout 5 date"}))
            .and_call("mcp__desk__list_tickets", json!({}))
            .and_call("mcp__desk__open_ticket", json!({"text": "mine"}))
            .and_call("recent_changes", json!({})).and_call("other_jobs", json!({})),
        (true, _) => Turn::text("## Summary\nIt grows.\n## Evidence\n`$ prometheus backlog`\nMEMORY-SUGGESTION: The queue drains at night."),
        (false, _) => Turn::text(&it.system),
    })
    .await;
    let (prometheus, tickets) = (
        Prometheus::start(&[("backlog", &[7.0, 4242.0])]).await.unwrap(),
        FakeMcp::start(&["The printer"]).await.unwrap(),
    );
    let folder = on_call.dir().join("workdir");
    fs::create_dir_all(folder.join(".claude/skills/queues")).unwrap();
    let runbook = "\u{feff}---\r\nname: queues\r\ndescription: When a queue: grows\r\nrequired-tools: prometheus, date\r\n---\r\nLook at the depth.\r\n";
    fs::write(folder.join(".claude/skills/queues/SKILL.md"), runbook).unwrap();
    fs::write(folder.join("CLAUDE.md"), "- Fridays are busy.").unwrap();
    fs::write(folder.join("mcp.json"), json!({"mcpServers": {"desk": tickets.stdio()}}).to_string()).unwrap();
    on_call.set("HOOKPROBE_WORKDIR", "workdir");
    on_call.set("HOOKPROBE_MCP_CONFIG", "workdir/mcp.json");
    on_call.set("HOOKPROBE_MCP_TOOLS", "mcp__desk__list_tickets");
    on_call.set("PITCREW_PROMETHEUS_URL", prometheus.url.clone());
    on_call.only_receive().await;
    assert_eq!(on_call.put("/v1/system-prompt", "Answer in haiku.").await.0, 200);
    assert_refused(on_call.put("/v1/memory", &"x".repeat(262_145)).await, 413, "content");
    assert_refused(on_call.put("/v1/skills/..%2Fup", "text").await, 400, "name");
    let _worker = on_call.worker(2).await.unwrap();

    let key = on_call.alert("Backlog", Utc::now(), true).await["session_key"].as_str().unwrap().to_owned();
    on_call.answer(&key).await;
    assert_has(on_call.model_heard(1), "Look at the depth.");
    assert_has(
        on_call.model_heard(2),
        "requires `date`, which was not used\n- its runbook requires `prometheus`",
    );
    for part in
        ["4242", "The printer", "There is no tool mcp__desk__open_ticket", "No repair ended", "No other job"]
    {
        assert_has(on_call.model_heard(3), part);
    }
    assert_eq!(
        (tickets.tickets().len(), on_call.column("SELECT verified FROM ops.runs").await),
        (1, vec!["true".into()])
    );

    let (_, ruled) = on_call.post(&format!("/v1/runs/{key}/ruling"), json!({"ruling": "useful"})).await;
    assert_has(ruled["consequence"].as_str().unwrap(), "the runbook backlog was drafted");
    let draft = on_call.get("/v1/skills/backlog").await["content"].as_str().unwrap().to_owned();
    assert_has(&draft, "It grows.\n\n## Commands that showed it\n\n    prometheus backlog");
    let told = on_call.ask("before", "Tell").await;
    for part in ["Answer in haiku.", "Fridays are busy.", "- queues: When a queue: grows"] {
        assert_has(&told, part);
    }
    assert!(
        ["drains at night", "- backlog", "Look at the depth"].iter().all(|it| !told.contains(it)),
        "{told}"
    );

    let id = on_call.get("/v1/memory/suggestions").await["open"][0]["id"].as_str().unwrap().to_owned();
    assert_eq!(on_call.post(&format!("/v1/memory/suggestions/{id}/accept"), json!({})).await.0, 200);
    assert_refused(
        on_call.post(&format!("/v1/memory/suggestions/{id}/dismiss"), json!({})).await,
        409,
        "before",
    );
    on_call.put("/v1/skills/backlog", &draft).await;
    assert_eq!(
        on_call.api().ask("DELETE", "/v1/skills/queues", None).await.unwrap(),
        (200, json!({"deleted": true, "name": "queues"}))
    );
    // A start does not undo any of that, since the files have not changed.
    on_call.only_receive().await;
    let told = on_call.ask("after", "Tell").await;
    assert_has(&told, "- Fridays are busy.\n- The queue drains at night.");
    assert!(told.contains("- backlog: What to check for") && !told.contains("- queues"), "{told}");

    assert_eq!(
        on_call.cli(&["knowledge", "import", "workdir/.claude/skills"]).await,
        (true, "Imported the runbook queues\n".into())
    );
    assert_has(on_call.cli(&["knowledge", "import", "nowhere"]).await.1, "cannot read the folder nowhere");
}

#[tokio::test]
async fn roles_work_in_parallel_and_their_commands_are_evidence() {
    let mut on_call = OnCall::new(|it| match (it.system.contains("You know disks."), it.turn) {
        (true, 0) => bash(&format!("echo {}", it.first_message)),
        (true, _) => Turn::text(&format!("With {:?}: {}", it.tools, it.last_input)),
        (false, 0) => Turn::call("delegate", json!({"tasks": [{"role": "disks", "task": "one"}, {"role": "disks", "task": "two"}, {"role": "none", "task": "x"}]})),
        (false, _) => Turn::text(&format!("## Evidence\n`$ echo one` `$ echo two`\n## Unknowns\n{}", it.last_input)),
    })
    .await;
    on_call.only_receive().await;
    assert_eq!(
        on_call
            .put(
                "/v1/agents/disks",
                "---\ndescription: Disks\ntools: Bash\nmodel: small\n---\nYou know disks."
            )
            .await
            .1["saved"],
        true
    );
    let (doomed, gates) = (on_call.worker(1).await.unwrap(), [on_call.model.hold(1), on_call.model.hold(1)]);
    on_call.begin("s", "Split it").await;
    // Neither can end before both have come this far.
    for gate in &gates {
        gate.reached().await;
    }
    drop((doomed, gates));
    let _heir = on_call.worker(1).await.unwrap();
    let report = on_call.answer("s").await;
    for part in ["With [\"bash\"]: exit 0\none", "exit 0\ntwo", "no such role"] {
        assert_has(&report, part);
    }
    assert_eq!(on_call.column("SELECT verified FROM ops.runs").await, ["true"]);
    assert_eq!(on_call.model.requests().iter().filter(|it| it.conversation.turn == 0).count(), 3);
    assert_eq!(
        on_call.column("SELECT model || count(*) FROM ops.model_turns GROUP BY model ORDER BY 1").await,
        ["scripted2", "small4"]
    );
}
