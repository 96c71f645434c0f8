//! `/openapi.json`, held against the server that it describes.

use std::collections::BTreeSet;

use pitcrew_sim::fleet::Replica;
use regex::Regex;
use reqwest::{Client, redirect::Policy};
use serde_json::{Value, json};

use crate::harness::*;

const OPEN: [&str; 8] = [
    "/ui/sign-in/oidc",
    "/ui/sign-in/callback",
    "/healthz",
    "/readyz",
    "/eve/v1/health",
    "/ui/sign-in",
    "/ui/sign-out",
    "/ui/assets/{name}",
];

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

/// Whether a schema says what a value holds, and not only that it is an object or an array.
fn is_telling(schema: &Value) -> bool {
    match schema["type"].as_str() {
        Some("object") => schema["properties"].is_object(),
        Some("array") => is_telling(&schema["items"]),
        Some(_) => true,
        None => schema["$ref"].is_string(),
    }
}

#[tokio::test]
async fn every_answer_has_a_schema_and_every_list_pages_alike() {
    let shop = Shop::new(good_model()).await;
    let server = shop.serve(0).await.unwrap();
    let document = server.get("/openapi.json").await.unwrap().1;
    let mut without_schema = BTreeSet::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        let operations = item.as_object().unwrap().values();
        for (status, answer) in operations.flat_map(|it| it["responses"].as_object().unwrap()) {
            let forms = answer["content"].as_object();
            let has_schema = forms.is_some_and(|forms| forms.values().all(|it| is_telling(&it["schema"])));
            if !has_schema && status != "204" && !status.starts_with('3') {
                without_schema.insert(path.as_str());
            }
        }
    }
    // The document's own schema is OpenAPI's.
    assert_eq!(without_schema, ["/openapi.json"].into());

    for key in ["a", "b", "c"] {
        server.post("/hooks/agent", json!({"message": "Is it up?", "sessionKey": key})).await.unwrap();
    }
    let get = async |path: &str| {
        http().get(server.url(path)).bearer_auth(pitcrew_sim::fleet::TOKEN).send().await.unwrap()
    };
    for (list, items) in [
        ("/v1/runs?", ""),
        ("/v1/board?kind=run&", "/items"),
        ("/v1/work?", "/items"),
        ("/v1/jobs?kind=run&", "/items"),
    ] {
        let (mut next, mut sizes) = (Some(format!("{list}limit=2")), Vec::new());
        while let Some(path) = next {
            let answer = get(&path).await;
            next = answer
                .headers()
                .get("link")
                .map(|link| link.to_str().unwrap()[1..].replace(">; rel=\"next\"", ""));
            let page: Value = answer.json().await.unwrap();
            assert!(page.is_array() || page["next"].is_null() == next.is_none(), "{path}");
            sizes.push(page.pointer(items).unwrap().as_array().unwrap().len());
        }
        assert_eq!(sizes, [2, 1], "{list}");
    }
    for list in ["jobs", "repairs", "deliveries", "board", "work", "runs", "remediations", "audit"] {
        let status = async |limit| get(&format!("/v1/{list}?limit={limit}")).await.status().as_u16();
        assert_eq!([status(0).await, status(100_000).await], [400, 200], "{list}");
    }
}

/// Reads each route of `/v1` that gives JSON, and holds its answer against its schema. Each parameter of a path is
/// `subject`, and a route that has no such subject is passed over.
pub async fn assert_answers_fit_their_schemas(server: &Replica, subject: &str) {
    let document = server.get("/openapi.json").await.unwrap().1;
    let parameter = Regex::new(r"\{\w+\}").unwrap();
    for (path, item) in document["paths"].as_object().unwrap() {
        let schema = &item["get"]["responses"]["200"]["content"]["application/json"]["schema"];
        // The last two keep a worker busy for seconds.
        if schema.is_null()
            || !path.starts_with("/v1")
            || ["/v1/selftest", "/v1/posture"].contains(&path.as_str())
        {
            continue;
        }
        let (status, answer) = server.get(&parameter.replace_all(path, subject)).await.unwrap();
        assert!(status == 404 || fits(&document, schema, &answer), "{path}: {answer}");
    }
}

/// Whether a value has the schema's types and required fields, and no field that the schema lacks.
fn fits(document: &Value, schema: &Value, value: &Value) -> bool {
    let resolve = |schema: &'_ Value| match schema["$ref"].as_str() {
        Some(reference) => document.pointer(&reference[1..]).unwrap().clone(),
        None => schema.clone(),
    };
    let schema = resolve(schema);
    if let Some(choices) = schema["oneOf"].as_array() {
        return choices.iter().any(|choice| fits(document, choice, value));
    }
    let is = |name: &str| {
        schema["type"] == name || schema["type"].as_array().is_some_and(|it| it.contains(&json!(name)))
    };
    match value {
        Value::Null => is("null"),
        Value::Bool(_) => is("boolean"),
        Value::Number(number) => is("number") || (is("integer") && !number.is_f64()),
        Value::String(_) => {
            is("string") && schema["enum"].as_array().is_none_or(|words| words.contains(value))
        }
        Value::Array(items) => is("array") && items.iter().all(|item| fits(document, &schema["items"], item)),
        Value::Object(_) if is("object") && schema["properties"].is_null() => true,
        Value::Object(fields) => {
            let parts = schema["allOf"]
                .as_array()
                .map_or(vec![schema.clone()], |it| it.iter().map(resolve).collect());
            let mut required = parts.iter().filter_map(|part| part["required"].as_array()).flatten();
            required.all(|name| fields.contains_key(name.as_str().unwrap()))
                && fields.iter().all(|(name, field)| {
                    parts.iter().any(|part| fits(document, &part["properties"][name], field))
                })
        }
    }
}
