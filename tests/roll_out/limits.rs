//! Tokens that are limited to some repositories, and the role `maintainer`.

use pitcrew_sim::{
    fleet::{Replica, TOKEN},
    model::{FakeModel, Turn},
};
use regex::Regex;
use serde_json::{Value, json};

use crate::harness::*;

/// It is in the name of the other repository, and in a question.
const HIDDEN: &str = "vault";

async fn ask(server: &Replica, token: &str, method: &str, path: &str, body: Value) -> (u16, String) {
    let request = http().request(method.parse().unwrap(), server.url(path)).bearer_auth(token);
    let answer =
        request.header("accept", "application/json, text/event-stream").json(&body).send().await.unwrap();
    (answer.status().as_u16(), answer.text().await.unwrap())
}

async fn token(shop: &Shop, arguments: &str) -> String {
    let (is_made, token) =
        shop.cli(&[vec!["token", "create"], arguments.split(' ').collect()].concat()).await;
    assert!(is_made, "{token}");
    token.trim().into()
}

#[tokio::test]
async fn no_route_shows_or_changes_what_is_outside_a_tokens_repositories() {
    let model = FakeModel::start(|it| match it.tools.iter().any(|tool| tool == "publish_fix") {
        true => good_model()[it.turn].clone(),
        false => Turn::text("## Summary\nThe vault is full."),
    });
    let mut shop = Shop::on(&POSTGRES, model.await.unwrap()).await;
    let own = shop.run_repair().await.id;
    let other = stock(shop.forge(), "acme/vault").await.unwrap();
    shop.repair_run(&break_branch(&other, "feature").await.unwrap()).await;
    shop.server()
        .await
        .post("/hooks/agent", json!({"message": "Is the vault up?", "sessionKey": "key"}))
        .await
        .unwrap();
    shop.server().await.post("/v1/repositories/check?repo=acme/vault", json!({})).await.unwrap();
    shop.quiet().await;
    let viewer = token(&shop, "reader --repos github:ACME/sh*").await;
    let maintainer = token(&shop, "web --role maintainer --repos acme/shop,gitlab:acme/*").await;
    let everywhere = token(&shop, "platform --role maintainer").await;
    assert_has(
        shop.cli(&["token", "create", "x", "--role", "operator", "--repos", "acme/shop"]).await.1,
        "only a viewer or a maintainer",
    );
    let jobs = shop.column("SELECT id FROM ops.jobs WHERE kind IN ('run', 'check') UNION SELECT id FROM ops.repairs WHERE repo = 'acme/vault'").await;
    let delivery = shop.column("SELECT id FROM ops.deliveries WHERE repo = 'acme/vault'").await;
    let (operations, server) = (shop.operations().await, shop.server.as_ref().unwrap());

    let (document, parameter) =
        (server.get("/openapi.json").await.unwrap().1, Regex::new(r"\{\w+\}").unwrap());
    let mut telling = 0;
    for (route, item) in document["paths"].as_object().unwrap() {
        let methods = item.as_object().unwrap().iter().filter(|(_, it)| it["security"] != json!([]));
        for method in methods.map(|(method, _)| method.to_uppercase()).filter(|_| route != "/mcp") {
            let subjects = match parameter.is_match(route) {
                true if route.contains("deliveries") => delivery.clone(),
                true => [jobs.clone(), vec!["key".into()]].concat(),
                false => ["", "?q=acme&search=acme", "?state=verifying", "?repo=acme/vault"]
                    .map(String::from)
                    .into(),
            };
            for subject in subjects {
                let path = if parameter.is_match(route) {
                    parameter.replace_all(route, &subject).into()
                } else {
                    format!("{route}{subject}")
                };
                if method == "GET" && !route.contains("selftest") && !route.contains("posture") {
                    telling +=
                        usize::from(ask(server, TOKEN, "GET", &path, json!({})).await.1.contains(HIDDEN));
                }
                for token in [&viewer, &maintainer] {
                    let (status, text) = ask(server, token, &method, &path, json!({})).await;
                    // A page repeats what was typed into its own form and links.
                    let text = text.replace("value=\"acme/vault", "").replace("repo=acme%2Fvault", "");
                    assert!(!text.contains(HIDDEN), "{method} {path}: {text}");
                    assert!(
                        status >= 400 || (method == "GET" && !parameter.is_match(route)),
                        "{method} {path}: {status}"
                    );
                }
            }
        }
    }
    assert!(telling > 30, "only {telling} answers would have told an operator");
    assert_eq!(shop.operations().await, operations);

    for path in [
        "/ui",
        "/ui?q=acme",
        "/ui?state=verifying",
        "/v1/board",
        "/v1/repairs?state=published",
        "/ui/repositories",
        "/ui/insights",
        "/v1/insights.csv",
    ] {
        assert_has(ask(server, &viewer, "GET", path, json!({})).await.1, "acme/shop");
    }
    for path in ["/ui/repairs/ID", "/v1/repairs/ID", "/v1/jobs/ID/log", "/v1/jobs/ID/events"] {
        assert_eq!(
            ask(server, &viewer, "GET", &path.replace("ID", &own.to_string()), json!({})).await.0,
            200,
            "{path}"
        );
    }
    let (all, seen) = (
        server.get("/v1/stats").await.unwrap().1,
        server.ask_with(&viewer, "GET", "/v1/stats", None).await.unwrap().1,
    );
    assert!(
        all["verifying"] == 2
            && seen["verifying"] == 1
            && seen["cost_usd"].as_f64() < all["cost_usd"].as_f64()
    );

    // 409 says that the caller was let in, and that the job is over.
    for (token, path, status) in [
        (&viewer, format!("/v1/jobs/{own}/retry"), 403),
        (&viewer, "/v1/repositories/check?repo=acme/shop".into(), 403),
        (&maintainer, format!("/v1/jobs/{own}/retry"), 409),
        (&maintainer, "/v1/repositories/check?repo=acme/shop".into(), 202),
        (&everywhere, format!("/v1/jobs/{own}/cancel"), 409),
        (&everywhere, "/v1/remediations/1/approve".into(), 403),
        (&everywhere, "/v1/code-fixes/1/approve".into(), 403),
        (&everywhere, "/v1/runs/key/retry".into(), 403),
        (&everywhere, "/v1/queues/repair/pause".into(), 403),
        (&everywhere, "/webhooks/alertmanager".into(), 403),
    ] {
        assert_eq!(ask(server, token, "POST", &path, json!({})).await.0, status, "{path}");
    }

    let call = async |token: &str, name: &str, arguments: Value| {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}});
        ask(server, token, "POST", "/mcp", request).await.1
    };
    let other =
        shop.column("SELECT id FROM ops.repairs WHERE repo = 'acme/vault'").await[0].parse::<i64>().unwrap();
    for (name, arguments) in [
        ("board", json!({})),
        ("list_repairs", json!({"repo": "acme/vault"})),
        ("show_repair", json!({"id": other})),
        ("list_runs", json!({})),
        ("show_run", json!({"id": "key"})),
        ("read_log", json!({"id": "key"})),
    ] {
        assert_has(call(TOKEN, name, arguments.clone()).await, HIDDEN);
        assert!(!call(&viewer, name, arguments).await.contains(HIDDEN), "{name}");
    }
    assert_has(call(&viewer, "read_log", json!({"id": other})).await, "limited to the repairs");
    assert_has(call(&viewer, "show_repair", json!({"id": own})).await, "Add the two amounts");
}
