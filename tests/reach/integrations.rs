//! The Prometheus tool against the real Prometheus, and MCP against the official SDK's server.

use std::fs;

use pitcrew_integrations::Mcp;
use pitcrew_sim::{
    fleet::until,
    mcp::{FakeMcp, TOKEN},
    prometheus::Prometheus,
};
use serde_json::{Value, json};

use super::access;
use crate::{egress::Listener, harness::assert_has, instances::processes_with};

#[tokio::test]
async fn prometheus_answers_in_a_few_lines() {
    let many: Vec<_> = (0..1500).map(|n| format!(r#"depth{{queue="q{n}"}}"#)).collect();
    let mut series: Vec<(&str, &[f64])> = vec![(r#"errors{job="shop"}"#, &[0.0, 1.0 / 3.0, 40.0, 7.0])];
    series.extend(many.iter().map(|name| (name.as_str(), &[1.0][..])));
    let server = Prometheus::start(&series).await.unwrap();
    let ask_at = async |url: &str, query: Value| {
        let prometheus =
            access(&[("PITCREW_PROMETHEUS_URL", url), ("PITCREW_PROMETHEUS_TOKEN", "sesame")]).prometheus;
        prometheus.unwrap().query(&serde_json::from_value(query).unwrap()).await
    };
    let ask = async |query| ask_at(&server.url, query).await;

    assert_has(ask(json!({"query": "errors", "start": ""})).await.unwrap(), "Z\nerrors{job=\"shop\"} 7");
    assert_has(ask(json!({"query": "errors", "end": "-1m"})).await.unwrap(), "} 40");
    let range = ask(json!({"query": "errors", "start": "-10m", "step": 60})).await.unwrap();
    assert!(range.contains("max 40 at 20") && range.ends_with("Z: 0 0.333333 40 7"), "{range}");
    let gap = ask(json!({"query": "errors != 40", "start": "now-10m", "step": "1m"})).await.unwrap();
    assert_eq!(gap.matches("from 20").count(), 2, "{gap}");
    assert_has(ask(json!({"query": "errors", "start": "-5m", "step": 1})).await.unwrap(), "one point in 2");
    assert_eq!(ask(json!({"query": "1 + 1"})).await.unwrap(), "2");
    assert_eq!(ask(json!({"query": "absent_metric"})).await.unwrap(), "No series matches.");
    let wide = ask(json!({"query": "depth"})).await.unwrap();
    assert!(wide.starts_with("1500 series") && wide.contains("more left out") && wide.len() < 17_000);

    for (query, said) in [
        (json!({"query": "sum("}), "parse error"),
        (json!({"query": "errors", "start": "yesterday"}), "start should be a time"),
        (json!({"query": "errors", "start": "-1h", "end": "-2h"}), "before end"),
        (json!({"query": "depth offset -4m", "start": "-4m", "step": 1}), "over 4 MiB"),
    ] {
        assert_has(ask(query).await.unwrap_err(), said);
    }
    // Prometheus redirects a path that is not clean.
    assert_has(
        ask_at(&format!("{}//a", server.url), json!({"query": "1"})).await.unwrap_err(),
        "answered 30",
    );
    let other = Listener::start().await;
    let said = ask_at(&format!("http://127.0.0.1:{}/prom/", other.port), json!({"query": "1"})).await;
    assert_has(said.unwrap_err(), "PITCREW_PROMETHEUS_URL");
    let head = other.heads().concat();
    assert!(head.starts_with("get /prom/api/v1/query?") && head.contains("authorization: bearer sesame"));
}

async fn call(mcp: &Mcp, name: &str, arguments: Value) -> Result<String, String> {
    mcp.call(name, serde_json::from_value(arguments).unwrap()).await
}

/// The stdio entry, with a child that outlives its input and has `word` on its command line.
pub fn with_lingering_child(tickets: &FakeMcp, word: &str) -> Value {
    let mut entry = tickets.stdio();
    entry["args"][1] =
        format!("(exec -a {word} sleep 600) >&- 2>&- & {}", entry["args"][1].as_str().unwrap()).into();
    entry
}

#[tokio::test]
async fn only_allowed_mcp_tools_are_offered_and_called() {
    let (tickets, dir) = (FakeMcp::start(&["disk full"]).await.unwrap(), tempfile::tempdir().unwrap());
    let (file, word) = (dir.path().join(".mcp.json"), format!("linger-{}", rand::random::<u64>()));
    let mut local = with_lingering_child(&tickets, &word);
    local["env"] = json!({"ZONE": "${ZONE:-north}"});
    let servers = json!({
        "local": local, "web": tickets.http("${DESK_TOKEN}"), "locked": tickets.http("wrong"),
        "unset": tickets.http("${ABSENT}"), "unlisted": tickets.stdio(),
        "broken": {"command": "bash", "args": ["-c", "echo no licence >&2"]},
    });
    fs::write(&file, json!({"mcpServers": servers}).to_string()).unwrap();
    let allowing = |tools| {
        let own = [("PATH", "/usr/bin:/bin"), ("DESK_TOKEN", TOKEN), ("PITCREW_MCP_TOOLS", tools)];
        access(&[&own[..], &[("PITCREW_MCP_CONFIG", file.to_str().unwrap())]].concat()).mcp
    };
    assert!(allowing("").tools().await.0.is_empty());
    let mcp = allowing("mcp__local__*,mcp__web__list_tickets,mcp__locked__*,mcp__unset__*,mcp__broken__*");

    let shared = mcp.clone();
    let ((tools, faults), _) = tokio::join!(mcp.tools(), shared.tools());
    let names: Vec<_> = tools.iter().map(|tool| tool.name.as_str()).collect();
    let odd = names[2];
    assert_eq!(names, ["mcp__local__list_tickets", "mcp__local__open_ticket", odd, "mcp__web__list_tickets"]);
    assert!(odd.len() == 64 && odd.starts_with("mcp__local__text_repeat_as"), "{odd}");
    assert_eq!(tools[1].parameters["properties"]["text"]["type"], "string");
    assert_eq!(faults.len(), 3, "{faults:?}");
    for (fault, part) in faults.iter().zip(["no licence", "locked cannot be reached", "ABSENT is not set"]) {
        assert_has(fault, part);
    }

    assert_eq!(call(&mcp, names[1], json!({"text": "slow"})).await.unwrap(), "Opened ticket 2.");
    assert_eq!(call(&mcp, names[3], json!({})).await.unwrap(), "disk full\nslow");
    assert_eq!(call(&mcp, names[1], json!({})).await.unwrap_err(), "It takes a text.");
    for name in ["mcp__web__open_ticket", "mcp__unlisted__open_ticket", "open_ticket"] {
        assert_has(call(&mcp, name, json!({"text": "no"})).await.unwrap_err(), "PITCREW_MCP_TOOLS");
    }
    assert_eq!(tickets.tickets().len(), 2);

    let is_child = |dir: &std::path::PathBuf| {
        fs::read(dir.join("cmdline")).is_ok_and(|it| it.starts_with(word.as_bytes()))
    };
    let find = async || fs::read_dir("/proc").unwrap().flatten().map(|it| it.path()).find(is_child);
    let variables = fs::read_to_string(until("the child", find).await.unwrap().join("environ")).unwrap();
    let by_bash = |it: &&str| ["PWD=", "SHLVL=", "_="].iter().any(|name| it.starts_with(name));
    let mut variables: Vec<_> = variables.split_terminator('\0').filter(|it| !by_bash(it)).collect();
    variables.sort_unstable();
    assert_eq!(variables, ["PATH=/usr/bin:/bin", "ZONE=north"]);

    assert_eq!(tickets.crash().await, 1);
    assert_eq!(call(&mcp, odd, json!({"text": "ab", "times": 2})).await.unwrap(), "abab");
    assert_has(call(&mcp, odd, json!({"text": "a", "times": 4_300_000})).await.unwrap_err(), "over 4 MiB");
    assert_eq!(call(&mcp, names[0], json!({})).await.unwrap(), "disk full\nslow");
    drop((mcp, shared));
    until("the servers to end", async || processes_with(&word).is_empty().then_some(())).await.unwrap();
}
