//! `/openapi.json`, held against the server that it describes.

use std::collections::BTreeSet;

use regex::Regex;
use reqwest::{Client, redirect::Policy};
use serde_json::{Value, json};

use crate::harness::*;

const OPEN: [&str; 6] =
    ["/healthz", "/readyz", "/eve/v1/health", "/ui/sign-in", "/ui/sign-out", "/ui/assets/{name}"];

#[tokio::test]
async fn each_described_route_exists_takes_no_other_method_and_wants_credentials() {
    let shop = Shop::new(good_model()).await;
    let server = shop.serve(0).await.unwrap();
    let (status, document) = server.get("/openapi.json").await.unwrap();
    assert_eq!((status, &document["openapi"].as_str().unwrap()[..2]), (200, "3."));
    let (components, paths) = (&document["components"], document["paths"].as_object().unwrap());
    for path in ["/ui/repairs/{id}", "/v1/jobs/{id}/events", "/webhooks/github", "/metrics", "/openapi.json"]
    {
        assert!(paths.contains_key(path), "{path}");
    }

    let client = Client::builder().no_proxy().redirect(Policy::none()).build().unwrap();
    let (parameter, mut ids) = (Regex::new(r"\{(\w+)\}").unwrap(), BTreeSet::new());
    for (path, item) in paths {
        let url = server.url(&parameter.replace_all(path, "1"));
        let described: BTreeSet<_> = item.as_object().unwrap().keys().map(|it| it.to_uppercase()).collect();
        // No route takes PATCH, so the answer lists the methods that this one does take.
        let refusal = client.patch(&url).bearer_auth(pitcrew_sim::fleet::TOKEN).send().await.unwrap();
        assert_eq!(refusal.status(), 405, "{path}");
        let allowed = refusal.headers()["allow"].to_str().unwrap().split(',').filter(|it| *it != "HEAD");
        assert_eq!(allowed.map(String::from).collect::<BTreeSet<_>>(), described, "{path}");

        for (method, operation) in item.as_object().unwrap() {
            assert!(ids.insert(operation["operationId"].as_str().unwrap()), "{path} shares its id");
            assert!(operation["summary"].is_string(), "{method} {path} has no doc comment");
            let declared =
                operation["parameters"].as_array().into_iter().flatten().filter(|it| it["in"] == "path");
            assert_eq!(
                declared.map(|it| it["name"].as_str().unwrap()).collect::<Vec<_>>(),
                parameter.captures_iter(path).map(|it| it.get(1).unwrap().as_str()).collect::<Vec<_>>(),
                "{path}"
            );

            let request = client.request(method.to_uppercase().parse().unwrap(), &url).json(&json!({}));
            let (answer, is_open) = (request.send().await.unwrap(), OPEN.contains(&path.as_str()));
            let ways = operation["security"].as_array().unwrap();
            assert_eq!((answer.status() != 401, ways.is_empty()), (is_open, is_open), "{method} {path}");
            for scheme in ways.iter().flat_map(|way| way.as_object().unwrap().keys()) {
                assert!(components["securitySchemes"][scheme].is_object(), "{scheme}");
            }
            if !is_open {
                let (problem, shape): (Value, _) =
                    (answer.json().await.unwrap(), &components["schemas"]["Problem"]);
                let keys = |it: &Value| it.as_object().unwrap().keys().cloned().collect::<BTreeSet<_>>();
                assert_eq!(keys(&problem), keys(&shape["properties"]), "{method} {path}");
            }
        }
    }
    for reference in Regex::new(r##""\$ref":"#([^"]+)""##).unwrap().captures_iter(&document.to_string()) {
        assert!(document.pointer(&reference[1]).is_some(), "{}", &reference[1]);
    }
}
