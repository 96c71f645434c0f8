//! The audit chain: what it records, and that it shows each way of tampering with it.

use futures_util::future::join_all;
use pitcrew_sim::{fleet::TOKEN, model::Turn};
use serde_json::{Value, json};

use crate::harness::*;

async fn verify(shop: &Shop, head: &str) -> Value {
    let path = format!("/v1/audit/verify?head={head}");
    shop.server.as_ref().unwrap().get(&path).await.unwrap().1
}

async fn page(shop: &Shop, head: &str, language: &str) -> String {
    let request = http().get(shop.server.as_ref().unwrap().url(&format!("/ui/audit?head={head}")));
    request.bearer_auth(TOKEN).header("accept-language", language).send().await.unwrap().text().await.unwrap()
}

/// As someone would who can write to the database and has read how the hashes are made.
const RELINK: &str = "DO $$ DECLARE e pitcrew.audit; h bytea := ''; BEGIN
    FOR e IN SELECT * FROM pitcrew.audit ORDER BY seq LOOP
        h := pitcrew.audit_link(h, e); UPDATE pitcrew.audit SET hash = h WHERE seq = e.seq;
    END LOOP;
    UPDATE pitcrew.audit_ends SET head_seq = e.seq, head_hash = h; END $$";

#[tokio::test]
async fn a_repair_is_recorded_and_no_tampering_goes_unseen() {
    let secret = format!("ghp_{}", "k".repeat(36));
    let mut shop = Shop::new(vec![
        bash(&format!(r"printf 'caf\u0000é\0'; false {secret}")),
        Turn::call("write_file", json!({"path": ".gitlab-ci.yml", "content": "\0", "command": "a decoy"})),
        publish(),
        Turn::call("revert_file", json!({"path": ".gitlab-ci.yml"})),
        edit(),
        publish(),
    ])
    .await;
    shop.server().await;
    assert_eq!(verify(&shop, "").await["state"], "unchained");
    let repair = shop.run_repair().await;
    let body = shop.expect_pull_request(&repair).await.body;
    let head = body.split_once("Audit head: `").unwrap().1.split('`').next().unwrap();
    // Six calls and the push.
    assert!(head.starts_with("7:"), "{head}");
    shop.wait_for("SELECT max(seq) FROM pitcrew.audit", &["8"]).await;

    let server = shop.server.as_ref().unwrap();
    let (_, listed) = server.get(&format!("/v1/audit?session=repair:{}", repair.id)).await.unwrap();
    let entries: Vec<_> = listed["entries"].as_array().unwrap().iter().rev().collect();
    let text = |entry: &Value, field: &str| entry[field].as_str().unwrap().to_owned();
    let gist = |entry: &&Value| ["kind", "tool", "outcome"].map(|field| text(entry, field)).join(" ");
    assert_eq!(
        entries.iter().map(gist).collect::<Vec<_>>().join(", "),
        "tool_call bash error, tool_call write_file ok, refusal publish_fix refused, tool_call revert_file ok, \
         tool_call edit_file ok, tool_call publish_fix ok, publish push ok, publish repair published"
    );
    assert_eq!(entries[0]["detail"], r"printf 'caf\u0000é\0'; false [REDACTED]");
    assert_eq!(entries[1]["detail"], ".gitlab-ci.yml");
    assert_has(text(entries[2], "detail"), "Refused: .gitlab-ci.yml is a protected path");
    assert!(entries[0]["ts"].as_f64().unwrap() > 1e9 && server.is_named(&text(entries[0], "actor")));
    assert_eq!(server.get("/v1/audit?before=3&limit=1").await.unwrap().1["entries"][0]["seq"], 2);
    assert_eq!(server.get("/v1/audit?session=other").await.unwrap().1["count"], 0);
    assert_eq!(server.get("/v1/audit/verify?head=7:ab").await.unwrap().0, 400);
    assert_has(shop.cli(&["audit", "list"]).await.1, "write_file");
    let (passed, said) = shop.cli(&["audit", "verify", "--head", head]).await;
    assert!(passed && said.starts_with("intact: every link holds (8 checked)"), "{said}");

    execute(
        &shop.db,
        "CREATE TABLE chain AS TABLE pitcrew.audit; CREATE TABLE ends AS TABLE pitcrew.audit_ends",
    )
    .await;
    let (edit, cut) =
        ("UPDATE pitcrew.audit SET detail = 'ls' WHERE seq = 1", "DELETE FROM pitcrew.audit WHERE seq > 5");
    let behead =
        "UPDATE pitcrew.audit_ends SET (base_seq, base_hash) = (SELECT seq, hash FROM chain WHERE seq = 2);
                  DELETE FROM pitcrew.audit WHERE seq <= 2";
    // Where it is found by itself, and with the published head.
    for (tampering, alone, with_head) in [
        (edit, Some(1), 1),
        ("UPDATE pitcrew.audit SET at = 'infinity' WHERE seq = 8", Some(8), 8),
        ("UPDATE pitcrew.audit SET actor = '' WHERE seq = 8", Some(8), 8),
        ("UPDATE pitcrew.audit SET kind = kind || action, action = '' WHERE seq = 4", Some(4), 4),
        ("DELETE FROM pitcrew.audit WHERE seq = 3", Some(3), 3),
        (
            "UPDATE pitcrew.audit SET seq = seq - 9 WHERE seq IN (4, 5); UPDATE pitcrew.audit SET seq = -seq WHERE seq < 0",
            Some(4),
            4,
        ),
        (cut, Some(6), 6),
        (behead, Some(2), 2),
        (&format!("{cut}; {RELINK}"), None, 6),
        (&format!("{edit}; {RELINK}"), None, 7),
    ] {
        let restore = "TRUNCATE pitcrew.audit, pitcrew.audit_ends;
                       INSERT INTO pitcrew.audit TABLE chain; INSERT INTO pitcrew.audit_ends TABLE ends";
        execute(&shop.db, &format!("{restore}; {tampering}")).await;
        let (by_itself, verdict) = (verify(&shop, "").await, verify(&shop, head).await);
        assert_eq!(by_itself["broken_at"], json!(alone), "{tampering}: {by_itself}");
        assert_eq!(
            (&verdict["state"], &verdict["broken_at"]),
            (&json!("broken"), &json!(with_head)),
            "{tampering}"
        );
    }
    assert_has(page(&shop, head, "zh").await, "第 7 条");
    assert_eq!(shop.command(&["audit", "verify", "--head", head]).output().unwrap().status.code(), Some(2));
}

#[tokio::test]
async fn writers_wait_for_nobody_and_retention_leaves_a_chain() {
    let mut shop = Shop::new(good_model()).await;
    shop.only_receive().await;
    let append = "SELECT pitcrew.append_audit(NULL, 's', NULL, 'test', 'write', 'ok', 'é')";
    let old = "INSERT INTO pitcrew.audit_inbox (at, kind, action, outcome, detail)
               SELECT now() - interval '401 days', 'test', 'old', 'ok', '' FROM generate_series(1, 3)";

    // A sealer that hangs holds up no writer, and no report for long.
    let mut sealer = shop.db.begin().await.unwrap();
    sqlx::raw_sql("SELECT FROM pitcrew.audit_ends FOR UPDATE").execute(&mut *sealer).await.unwrap();
    execute(&shop.db, old).await;
    assert_eq!(shop.column("SELECT pitcrew.audit_head()").await, ["null"]);
    let verdict = verify(&shop, "").await;
    assert_has(verdict["detail"].as_str().unwrap(), "to be sealed (3 of them)");
    sealer.rollback().await.unwrap();
    let old_head = shop.column("SELECT pitcrew.audit_head()").await.remove(0).replacen('3', "2", 1);

    // An entry that commits late comes after those that overtook it.
    let mut late = shop.db.begin().await.unwrap();
    sqlx::raw_sql(append).execute(&mut *late).await.unwrap();
    let replicas = sqlx::PgPool::connect(&shop.database_url).await.unwrap();
    join_all((0..6).map(async |_| {
        for _ in 0..25 {
            execute(&replicas, append).await;
            execute(&replicas, "SELECT pitcrew.seal_audit()").await;
        }
    }))
    .await;
    late.commit().await.unwrap();
    let head = shop.column("SELECT pitcrew.audit_head()").await.remove(0);
    let verdict = verify(&shop, &head).await;
    assert_eq!((&verdict["state"], &verdict["checked"]), (&json!("intact"), &json!(154)), "{verdict}");

    let _worker = shop.worker(1).await.unwrap();
    execute(
        &shop.db,
        "SELECT pitcrew.enqueue('retention', '{}', 2::smallint, NULL, 3::smallint, NULL, NULL, NULL)",
    )
    .await;
    shop.wait_for("SELECT min(seq) FROM pitcrew.audit", &["4"]).await;
    assert_eq!(verify(&shop, &head).await["state"], "intact");
    shop.wait_for("SELECT kind FROM pitcrew.audit WHERE seq = 155", &["retention"]).await;
    assert_eq!(verify(&shop, &head).await["state"], "intact");
    assert_has(verify(&shop, &old_head).await["detail"].as_str().unwrap(), "retention has deleted entry 2");
}

#[tokio::test]
async fn a_run_its_remediation_and_knowledge_are_recorded_and_its_report_carries_the_head() {
    let procedure = r#"[{"action": "Restart", "command": "true restart"}]"#;
    let mut shop = Shop::new(vec![
        bash("kubectl delete pod shop"),
        // The proxy refuses it by its name, and looks nothing up.
        bash(r#"exec 3<>/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}; printf 'CONNECT shop.invalid:443 HTTP/1.1\r\n\r\n' >&3; head -1 <&3"#),
        Turn::text(&format!("## Summary\n\nIt hangs.\n\n```remediation\n{procedure}\n```")),
    ])
    .await;
    let (sender, mut letters) = tokio::sync::mpsc::unbounded_channel();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let keep = axum::routing::post(async move |body: String| sender.send(body).unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/", keep)).into_future());
    for (name, value) in [("RETURN_URL", &*url), ("SLACK_URL", &url), ("REMEDIATION_ALLOWLIST", "allowlist")]
    {
        shop.set(&format!("PITCREW_{name}"), value);
    }
    shop.set("HOOKPROBE_AGENT_NAME", "night-shift");
    shop.set("PITCREW_REMEDIATION_VERIFY_SECONDS", "0");
    let sender = shop.token("monitor", "sender").await.unwrap();
    shop.server().await;
    let server = shop.server.as_ref().unwrap();
    let event =
        json!({"source": "shop", "event_id": "1", "level": "critical", "title": "Down", "body": "502"});
    server.ask_with(&sender, "POST", "/hooks/event", Some(event)).await.unwrap();

    let report: Value = serde_json::from_str(&letters.recv().await.unwrap()).unwrap();
    let head = report["meta"]["audit_head"].as_str().unwrap();
    assert!(head.starts_with("4:"), "{report}");
    assert_has(letters.recv().await.unwrap(), head);
    assert_eq!(verify(&shop, head).await["state"], "intact");

    let approve =
        format!("/v1/remediations/{}/approve", shop.column("SELECT id FROM ops.remediations").await[0]);
    assert_eq!(server.post(&approve, json!({"by": "early"})).await.unwrap().0, 403);
    std::fs::write(shop.dir().join("allowlist"), "true restart").unwrap();
    assert_eq!(server.post(&approve, json!({"by": "late"})).await.unwrap().0, 200);
    shop.wait_for("SELECT state FROM pitcrew.remediations", &["executed"]).await;
    for ruling in ["useless", "useless", "clear"] {
        server.post("/v1/runs/probe:shop:1/ruling", json!({"ruling": ruling, "by": "judge"})).await.unwrap();
    }
    let runbook = json!({"content": "---\nname: down\ndescription: When it is down\n---\nLook."});
    server.ask("PUT", "/v1/skills/down", Some(runbook)).await.unwrap();
    server.ask("DELETE", "/v1/skills/down", None).await.unwrap();
    shop.cli(&["token", "create", "pager", "--role", "viewer"]).await;
    shop.cli(&["token", "revoke", "pager"]).await;

    let (_, listed) = server.get("/v1/audit").await.unwrap();
    let line = |entry: &Value| {
        let fields = ["session", "kind", "action", "outcome", "actor", "detail"];
        fields.map(|field| entry[field].as_str().unwrap_or("-")).join(" ")
    };
    let lines: Vec<_> = listed["entries"].as_array().unwrap().iter().rev().map(line).collect();
    let expected = [
        ("- token sender created", "monitor"),
        ("probe:shop:1 refusal bash refused", "kubectl delete pod shop\nRefused: "),
        ("probe:shop:1 tool_call bash ok", "exec 3<>"),
        ("probe:shop:1 refusal connect refused", "shop.invalid"),
        ("probe:shop:1 refusal approve not_allowed early", "1. true restart"),
        ("probe:shop:1 approval approve approved late", "1. true restart"),
        ("probe:shop:1 command command started", "1. true restart"),
        ("probe:shop:1 command command exit 0", "1. true restart"),
        ("probe:shop:1 outcome remediation executed", ""),
        ("probe:shop:1 operation ruling useless judge", "Run "),
        ("probe:shop:1 operation ruling cleared judge", "Run "),
        ("- knowledge runbook saved operator", "down, "),
        ("- knowledge runbook deleted operator", "SHA-256"),
        ("- token viewer created", "pager"),
        ("- token viewer revoked", "pager"),
    ];
    let fits =
        |(line, (start, part)): (&String, (&str, &str))| line.starts_with(start) && line.contains(part);
    assert!(lines.len() == expected.len() && lines.iter().zip(expected).all(fits), "{lines:#?}");

    let shown = page(&shop, head, "en").await;
    assert!(shown.contains("<strong>Intact") && shown.contains("exec 3&#60;&#62;"), "{shown}");

    let (_, agent) = server.get("/v1/agent").await.unwrap();
    assert_eq!((&agent["name"], &agent["health"]["ok"]), (&json!("night-shift"), &json!(true)), "{agent}");
    assert_eq!(
        shop.column("SELECT posture FROM ops.workers").await,
        [agent["policy"]["posture"].as_str().unwrap()]
    );
    let (_, description) = server.get("/v1/agent/description").await.unwrap();
    for interface in description["interfaces"].as_array().unwrap() {
        let (method, path) = (interface["method"].as_str().unwrap(), interface["url"].as_str().unwrap());
        let (status, answer) = server.ask(method, path, None).await.unwrap();
        assert!(status != 405 && !answer.to_string().contains("no such route"), "{interface}");
    }
}

#[tokio::test]
async fn the_page_walks_a_long_chain_only_when_asked() {
    let mut shop = Shop::new(vec![publish()]).await;
    shop.server().await;
    let url = shop.server.as_ref().unwrap().url("/ui/audit");
    let look = async || http().get(&url).bearer_auth(TOKEN).send().await.unwrap().text().await.unwrap();
    let append = "SELECT pitcrew.append_audit(NULL, NULL, NULL, 'tool_call', 'bash', 'ok', 'ls')
                  FROM generate_series(1, 6000)";
    for (newest, unasked) in [("6000", "Intact."), ("12000", "has not been checked")] {
        execute(&shop.db, append).await;
        shop.wait_for("SELECT max(seq) FROM pitcrew.audit", &[newest]).await;
        assert_has(look().await, unasked);
    }
    assert_has(page(&shop, "", "en").await, "12000 checked");
}
