//! `GET /v1/posture`, with the real kubectl and aws.

use std::{
    fs,
    sync::{Arc, Mutex},
};

use pitcrew_sim::{
    fleet::{Fleet, Replica, until},
    mcp::FakeMcp,
};
use serde_json::{Value, json};

use super::{
    integrations::with_lingering_child,
    providers::{self, Grants, SESSION},
};
use crate::{harness::*, instances::processes_with};

async fn fleet() -> Fleet {
    let mut fleet = Fleet::new(&BINARY, &POSTGRES, &[]).await.unwrap();
    fleet.set("PATH", "/usr/local/bin:/usr/bin:/bin");
    fleet
}

/// Asks again, as the answer says to, if a busy machine takes long.
async fn posture(server: &Replica, query: &str) -> Value {
    let ask = async || {
        let (status, posture) = server.get(&format!("/v1/posture{query}")).await.unwrap();
        assert_eq!(status, 200, "{posture}");
        Some(posture).filter(|it| !it.to_string().contains("Ask again"))
    };
    until("the posture", ask).await.unwrap()
}

#[tokio::test]
async fn the_cluster_says_whether_a_run_can_write() {
    let (mut fleet, on_call) = (fleet().await, FakeMcp::start(&[]).await.unwrap());
    let grants = Arc::new(Mutex::new(Grants { roles: vec![["shop", "list", "pods"]], ..Grants::default() }));
    let (port, word) = (providers::start(grants.clone()).await, format!("linger-{}", rand::random::<u64>()));
    let kubeconfig = fleet.dir().join("reader.json");
    let point_at = |host: &str| {
        let cluster = json!({"name": "c", "cluster": {"server": format!("http://{host}:{port}")}});
        let contexts = json!([{"name": "prod", "context": {"cluster": "c"}}]);
        fs::write(&kubeconfig, json!({"clusters": [cluster], "contexts": contexts}).to_string()).unwrap();
    };
    point_at("127.0.0.1");
    let servers = json!({"mcpServers": {"desk": with_lingering_child(&on_call, &word)}});
    fs::write(fleet.dir().join(".mcp.json"), servers.to_string()).unwrap();
    let server = fleet.serve(0).await.unwrap();
    let alone = posture(&server, "").await;
    assert_eq!(alone["verdict"], "unverifiable");
    assert_has(alone["kube"]["errors"].to_string(), "no worker takes posture jobs");

    fleet.set("PITCREW_RUN_HOSTS", format!("127.0.0.1:{port}"));
    fleet.set("PITCREW_RUN_FILES", "reader.json");
    fleet.set("PITCREW_RUN_ENV", "KUBECONFIG=READER,PGPASSWORD=ABSENT");
    fleet.set("READER", kubeconfig.to_str().unwrap());
    fleet.set("PITCREW_MCP_CONFIG", ".mcp.json");
    fleet.set("PITCREW_MCP_TOOLS", "mcp__desk__list_tickets");
    let worker = fleet.worker(2).await.unwrap();
    let (first, second) = tokio::join!(posture(&server, ""), posture(&server, ""));
    assert_eq!(first["verdict"], "readonly-confirmed", "{first}");
    assert_eq!(first["aws"]["verdict"], "no-credentials");
    let reach = json!({
        "hosts": [format!("127.0.0.1:{port}")], "forwards": [], "files": [kubeconfig], "prometheus": null,
        "variables": ["KUBECONFIG"], "missing_variables": ["PGPASSWORD"],
        "mcp_tools": ["mcp__desk__list_tickets"], "mcp_errors": [],
    });
    assert_eq!(first["reach"], reach);
    assert!(first == second && first == posture(&server, "").await);

    let again = async || {
        wait_for(&fleet.db, "SELECT id FROM ops.jobs WHERE kind = 'posture' AND state <> 'done'", &[]).await;
        posture(&server, "?fresh=true").await
    };
    grants.lock().unwrap().roles.push(["shop", "delete", "widgets"]);
    grants.lock().unwrap().unlisted.push(["list", "secrets"]);
    let wider = again().await;
    assert_eq!(wider["verdict"], "wider-than-declared");
    assert_eq!(wider["kube"]["allowed"], json!(["prod: list secrets", "prod: delete widgets in shop"]));

    point_at("worker.internal");
    let refused = again().await;
    assert_eq!(refused["verdict"], "unverifiable");
    assert_has(refused["kube"]["errors"].to_string(), "PITCREW_RUN_HOSTS");

    assert!(!processes_with(&word).is_empty());
    drop(worker);
    until("the MCP server to die with its worker", async || processes_with(&word).is_empty().then_some(()))
        .await
        .unwrap();
}

#[tokio::test]
async fn aws_says_whether_a_role_can_read_secrets() {
    let actions = vec!["ec2:DescribeInstances", "secretsmanager:GetSecretValue"];
    let port = providers::start(Arc::new(Mutex::new(Grants { actions, ..Grants::default() }))).await;
    let given = [
        ("AWS_ACCESS_KEY_ID", "reader"),
        ("AWS_SECRET_ACCESS_KEY", "the-readers-key"),
        ("AWS_DEFAULT_REGION", "eu-west-1"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_ENDPOINT_URL", &format!("http://localhost:{port}")),
    ];
    let mut fleet = fleet().await;
    fleet.set_all(given.map(|(name, value)| (name.into(), value.into())));
    fleet.set("PITCREW_RUN_ENV", given.map(|(name, _)| name).join(","));
    fleet.set("PITCREW_RUN_HOSTS", format!("localhost:{port}"));
    let answer = posture(&fleet.serve(1).await.unwrap(), "").await;
    let finding = json!({
        "verdict": "wider-than-declared", "identities": [SESSION], "errors": [],
        "allowed": ["secretsmanager:GetSecretValue"],
    });
    assert_eq!((&answer["aws"], &answer["verdict"]), (&finding, &finding["verdict"]));
}
