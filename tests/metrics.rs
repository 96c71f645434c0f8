//! `/metrics`, and the rules and the dashboard that read it, checked with Prometheus's own tool.

use std::{fs, process::Command};

use pitcrew_sim::fleet::{Relay, Replica, TOKEN, until};
use regex::Regex;
use serde_json::{Value, json};

use crate::harness::*;

const RULES: &str = include_str!("../deploy/prometheus/rules.yml");
const DASHBOARD: &str = include_str!("../deploy/grafana/dashboard.json");

async fn scrape(server: &Replica, token: &str) -> (u16, String) {
    let answer = http().get(server.url("/metrics")).bearer_auth(token).send().await.unwrap();
    (answer.status().as_u16(), answer.text().await.unwrap())
}

async fn scrape_until(server: &Replica, token: &str, line: &str) -> String {
    let found = async || Some(scrape(server, token).await.1).filter(|text| text.lines().any(|it| it == line));
    match until(line, found).await {
        Ok(text) => text,
        Err(error) => panic!("{error}:\n{}", scrape(server, token).await.1),
    }
}

/// `promtool` with these arguments, in the rules' folder.
fn promtool(arguments: &[&str], input: &str) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, input).unwrap();
    let mut command = Command::new("promtool");
    command.args(arguments).current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/prometheus"));
    let output = command.stdin(file.reopen().unwrap()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

fn counters_of_the_fleet(text: &str) -> Vec<&str> {
    let names = ["pitcrew_outcomes_total", "pitcrew_jobs_finished_total{kind=\"repair\"", "pitcrew_model_"];
    text.lines().filter(|line| names.iter().any(|name| line.starts_with(name))).collect()
}

#[test]
fn the_rules_fire_when_they_should_and_each_panel_is_promql() {
    promtool(&["check", "rules", "rules.yml"], "");
    promtool(&["test", "rules", "rules.test.yml"], "");

    let dashboard: Value = serde_json::from_str(&DASHBOARD.replace("$__rate_interval", "5m")).unwrap();
    let targets =
        dashboard["panels"].as_array().unwrap().iter().flat_map(|it| it["targets"].as_array().unwrap());
    let rules: Vec<_> = targets
        .enumerate()
        .map(|(n, it)| json!({"record": format!("panel:{n}"), "expr": it["expr"]}))
        .collect();
    assert!(rules.len() > 10);
    promtool(
        &["check", "rules", "/dev/stdin"],
        &json!({"groups": [{"name": "panels", "rules": rules}]}).to_string(),
    );
}

#[tokio::test]
async fn a_scrape_tells_of_the_fleet_through_retention_and_an_outage() {
    let mut shop = Shop::new(good_model()).await;
    let repair = shop.run_repair().await;
    assert_eq!(repair.state, "published");
    let viewer = shop.cli(&["token", "create", "prometheus"]).await.1.trim().to_owned();

    let relay = Relay::start(POSTGRES.socket()).await.unwrap();
    let url = relay.url_for(&shop.database_url).unwrap();
    shop.set("DATABASE_URL", url);
    let receiver = shop.serve(0).await.unwrap();
    shop.set("PITCREW_OPEN_METRICS", "true");
    let open = shop.serve(0).await.unwrap();
    assert_eq!(scrape(&receiver, "a-wrong-token").await.0, 401);

    let server = shop.server.as_ref().unwrap();
    server.get(&format!("/v1/repairs/{}", repair.id)).await.unwrap();
    server.ask("BREW", "/a-path-of-the-callers", None).await.unwrap();
    let text =
        scrape_until(server, &viewer, r#"pitcrew_outcomes_total{kind="repair",outcome="published"} 1.0"#)
            .await;
    promtool(&["check", "metrics"], &text);
    for line in [
        r#"pitcrew_http_requests_total{route="/webhooks/github",method="POST",status="202"} 1"#,
        r#"pitcrew_http_requests_total{route="/v1/repairs/{id}",method="GET",status="200"} 1"#,
        r#"pitcrew_http_requests_total{route="unmatched",method="other",status="404"} 1"#,
        r#"pitcrew_jobs_finished_total{kind="repair",state="done"} 1.0"#,
        r#"pitcrew_job_duration_seconds_count{kind="repair"} 1"#,
        r#"pitcrew_queue_jobs{kind="follow_up",state="scheduled"} 1.0"#,
        r#"pitcrew_board_items{state="verifying"} 1.0"#,
        &format!(r#"pitcrew_model_turns_total{{kind="repair"}} {}.0"#, shop.turns_answered().len()),
        "pitcrew_workers 1.0",
        r#"pitcrew_fixes_total{proven="true"} 1.0"#,
        r#"pitcrew_reproductions_total{reproduced="true"} 1.0"#,
        r#"pitcrew_repairs_skipped_total{cause="cannot_run"} 0.0"#,
        "pitcrew_database_up 1",
    ] {
        assert_has(&text, &format!("\n{line}\n"));
    }
    assert!(!text.contains("acme") && !text.contains("callers"), "{text}");

    // Each selector in the rules and the dashboard names a series that is served, by labels that it has.
    let selector = Regex::new(r"(pitcrew_\w+)(?:\{([^}]*)\})?").unwrap();
    let equal = Regex::new(r#"\b(?:kind|state|outcome|cause|proven|reproduced)="\w+""#).unwrap();
    for found in selector.captures_iter(&(DASHBOARD.replace("\\\"", "\"") + RULES)) {
        let labels: Vec<_> = equal.find_iter(found.get(2).map_or("", |it| it.as_str())).collect();
        let mut series = text.lines().filter(|line| line.split(['{', ' ']).next() == Some(&found[1]));
        assert!(series.any(|line| labels.iter().all(|it| line.contains(it.as_str()))), "{}", &found[0]);
    }

    let age = "UPDATE pitcrew.finished_jobs SET created_at = '2001-01-01', finished_at = '2001-01-01' WHERE kind = 'repair';
               UPDATE pitcrew.repairs SET outcome = 'closed';
               SELECT pitcrew.enqueue('retention', '{}', 1::smallint, NULL, 1::smallint, NULL, NULL, NULL)";
    execute(&shop.db, age).await;
    shop.wait_for("SELECT count(*) FROM ops.model_turns", &["0"]).await;
    for (replica, token) in [(&receiver, TOKEN), (&open, "")] {
        assert_eq!(counters_of_the_fleet(&scrape(replica, token).await.1), counters_of_the_fleet(&text));
    }

    drop(relay);
    let own = scrape_until(&receiver, TOKEN, "pitcrew_database_up 0").await;
    assert!(own.contains("pitcrew_http_requests_total") && !own.contains("pitcrew_queue_jobs"), "{own}");
    let (status, unchecked) = scrape(&receiver, &viewer).await;
    let series: Vec<_> = unchecked.lines().filter(|line| !line.starts_with('#')).collect();
    assert_eq!((status, series), (200, vec!["pitcrew_database_up 0"]));
}
