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
    assert_has(&draft, "It grows.\n## Evidence\n`$ prometheus backlog`");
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

    fs::write(folder.join(".claude/skills/queues/depth.sh"), "").unwrap();
    assert_has(
        on_call.cli(&["knowledge", "import", "workdir/.claude/skills"]).await.1,
        "Imported the runbook queues\nWarning: the runbook queues is imported without depth.sh",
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
                "---\ndescription: Disks\ntools: Bash\nmodel: small\nskills: [volumes]\n---\nYou know disks."
            )
            .await
            .1["saved"],
        true
    );
    on_call.put("/v1/skills/volumes", "Look at the inodes.").await;
    let (doomed, gates) = (on_call.worker(1).await.unwrap(), [on_call.model.hold(1), on_call.model.hold(1)]);
    on_call.begin("s", "Split it").await;
    // Neither can end before both have come this far.
    for gate in &gates {
        gate.reached().await;
    }
    drop((doomed, gates));
    let _heir = on_call.worker(1).await.unwrap();
    let report = on_call.answer("s").await;
    assert_has(&on_call.model.requests()[1].conversation.system, "Look at the inodes.");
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

#[tokio::test]
async fn a_stale_save_is_refused_and_every_text_can_be_restored() {
    let mut on_call = OnCall::new(|_| Turn::text("Fine.\nMEMORY-SUGGESTION: Fridays are busy.")).await;
    on_call.server().await;
    let save = async |path, content: &str, version: &Value| {
        on_call.api().ask("PUT", path, Some(json!({"content": content, "version": version}))).await.unwrap()
    };
    let (path, (_, first)) = ("/v1/skills/disk", save("/v1/skills/disk", "First", &json!(0)).await);
    assert_eq!(save(path, "Second", &first["version"]).await.0, 200);
    assert_refused(save(path, "Third", &first["version"]).await, 409, "changed since you read it");
    on_call.api().ask("DELETE", path, None).await.unwrap();
    assert_refused(save(path, "Third", &first["version"]).await, 409, "changed since you read it");
    let earlier = on_call.get("/v1/versions?kind=runbook&name=disk").await;
    assert_eq!(json!([earlier[0]["content"], earlier[1]["content"]]), json!(["Second", "First"]));
    assert_has(on_call.page("/ui/knowledge/runbook?name=disk", "en").await, "Second</textarea>");

    let read = save("/v1/memory", "- Old", &json!(0)).await.1;
    on_call.ask("asked", "Tell").await;
    let id = on_call.get("/v1/memory/suggestions").await["open"][0]["id"].as_str().unwrap().to_owned();
    on_call.post(&format!("/v1/memory/suggestions/{id}/accept"), json!({})).await;
    assert_refused(save("/v1/memory", "- New", &read["version"]).await, 409, "changed since you read it");
}

#[tokio::test]
async fn a_run_is_told_its_own_runbooks_its_rule_and_its_limits() {
    let mut on_call =
        OnCall::new(|it| Turn::text(&format!("Found {}.", it.first_message.contains("CPU")))).await;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let page = axum::routing::get(async || "<html><script>code()</script><p>Drain the node.</p></html>");
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/cpu", page)).into_future());
    on_call.set("PITCREW_RUN_HOSTS", address.to_string());
    on_call.set("PITCREW_COALESCE_WINDOW_SECONDS", "0");
    on_call.server().await;
    for (name, runbook) in [
        ("High CPU usage", "high-cpu-usage"),
        ("High memory usage", "high-memory-usage"),
        ("磁盘已满", "磁盘已满"),
    ] {
        let key = on_call.alert(name, Utc::now(), true).await["session_key"].as_str().unwrap().to_owned();
        on_call.answer(&key).await;
        assert_eq!(
            on_call.post(&format!("/v1/runs/{key}/ruling"), json!({"ruling": "useful"})).await.1["runbook"],
            runbook
        );
        let path = format!("/v1/skills/{runbook}");
        on_call.put(&path, on_call.get(&path).await["content"].as_str().unwrap()).await;
    }

    let mut alert = notification("High CPU usage", Utc::now(), true);
    alert["alerts"][0]["generatorURL"] = "/graph?g0.expr=load1+%3E+8&g0.tab=1".into();
    alert["alerts"][0]["annotations"]["runbook_url"] = format!("http://{address}/cpu").into();
    let (_, answer) = on_call.post("/webhooks/alertmanager", alert).await;
    on_call.answer(answer["groups"][0]["session_key"].as_str().unwrap()).await;
    let told = on_call.model.requests().pop().unwrap().conversation;
    for part in ["runbook for this alert", "Found true.", "expression: load1 > 8", "Drain the node."] {
        assert_has(&told.first_message, part);
    }
    assert!(!told.first_message.contains("Found false.") && !told.first_message.contains("code()"));
    for part in [&address.to_string(), "32 replies and 900 seconds"] {
        assert_has(&told.system, part);
    }
}

#[tokio::test]
async fn given_files_are_live_and_their_secrets_reach_neither_the_model_nor_the_database() {
    let mut on_call = OnCall::new(|it| match it.turn {
        0 => bash("cd $GIVEN; cat kubeconfig credentials pgpass; cut -d: -f5 pgpass; date -r big.log +%Y; echo $CONNECTION"),
        1 => bash("cd $GIVEN; tail -c 6 big.log; cat token; touch new"),
        _ => Turn::text("Done."),
    })
    .await;
    let given = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(given.path().join(name), text).unwrap();
    write("kubeconfig", "users:\n- name: reader\n  user:\n    token: planted.in.kube\n");
    write("credentials", "[default]\naws_secret_access_key = planted/in+aws\n");
    write("pgpass", "db.example.com:5432:*:reader:planted-in-pgpass\n");
    let mut log = fs::File::options().append(true).create(true).open(given.path().join("big.log")).unwrap();
    log.set_len(20 << 20).unwrap();
    log.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000)).unwrap();
    on_call.set("PITCREW_RUN_FILES", given.path().display().to_string());
    on_call.set("GIVEN", given.path().display().to_string());
    on_call.set("CONNECTION", "host=db.example.com pwd=planted-in-variable");
    on_call.set("PITCREW_RUN_ENV", "GIVEN,CONNECTION");
    on_call.server().await;
    let gate = on_call.model.hold(1);
    on_call.begin("s", "Look").await;
    gate.reached().await;
    std::io::Write::write_all(&mut log, b"later\n").unwrap();
    write("token", "planted-by-rotation");
    drop(gate);
    on_call.answer("s").await;

    let heard = on_call.model_heard(1) + &on_call.model_heard(2);
    for part in ["name: reader", "2001", "later", "Read-only file system"] {
        assert_has(&heard, part);
    }
    let stored = on_call.column("SELECT s::text FROM pitcrew.job_steps s").await.concat();
    assert!(
        !heard.contains("planted") && stored.contains("name: reader") && !stored.contains("planted"),
        "{heard}"
    );
}
