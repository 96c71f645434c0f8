//! Traces as a collector gets them, and the telemetry file.

use std::{
    collections::HashSet,
    fs,
    os::unix::fs::PermissionsExt,
    sync::{Arc, Mutex},
};

use axum::{Router, body::Bytes, http::HeaderMap, routing::post};
use opentelemetry_proto::tonic::{
    collector::trace::v1::ExportTraceServiceRequest, common::v1::any_value::Value as Attribute,
    trace::v1::Span,
};
use pitcrew_sim::{fleet::until, model::Turn};
use prost::Message;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::harness::*;

const CALLER: &str = "0af7651916cd43dd8448eb211c80319c";

/// Keeps the bodies that come with its key.
struct Collector {
    url: String,
    bodies: Arc<Mutex<Vec<Bytes>>>,
}

impl Collector {
    async fn start() -> Self {
        let (listener, bodies) =
            (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::<Mutex<Vec<_>>>::default());
        let (url, kept) = (format!("http://{}", listener.local_addr().unwrap()), Arc::clone(&bodies));
        let take = async move |headers: HeaderMap, body: Bytes| {
            kept.lock().unwrap().extend((headers["x-key"] == "a b").then_some(body));
        };
        tokio::spawn(axum::serve(listener, Router::new().route("/v1/traces", post(take))).into_future());
        Self { url, bodies }
    }

    fn spans(&self) -> Vec<Span> {
        let bodies = self.bodies.lock().unwrap();
        let resources = bodies
            .iter()
            .flat_map(|body| ExportTraceServiceRequest::decode(body.clone()).unwrap().resource_spans);
        resources.flat_map(|resource| resource.scope_spans).flat_map(|scope| scope.spans).collect()
    }

    async fn wait_for(&self, name: &str) -> Span {
        until(name, async || self.spans().into_iter().find(|span| span.name == name)).await.unwrap()
    }

    fn got(&self, text: &str) -> bool {
        self.bodies.lock().unwrap().iter().any(|body| String::from_utf8_lossy(body).contains(text))
    }
}

fn attribute(span: &Span, key: &str) -> Option<String> {
    Some(match span.attributes.iter().find(|it| it.key == key)?.value.clone()?.value? {
        Attribute::StringValue(text) => text,
        Attribute::IntValue(number) => number.to_string(),
        other => format!("{other:?}"),
    })
}

fn lines(path: std::path::PathBuf) -> Vec<Value> {
    fs::read_to_string(path).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
async fn one_trace_goes_from_the_webhook_to_the_follow_up_and_holds_no_content() {
    let talk = bash("echo planted-output; false # planted-argument")
        .saying("planted-words")
        .thinking("planted-thought");
    let (mut shop, collector) = (Shop::new(vec![talk, edit(), publish()]).await, Collector::start().await);
    shop.set("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url);
    shop.set("OTEL_BSP_SCHEDULE_DELAY", "20");
    shop.set("PITCREW_LEASE_SECONDS", "4");
    fs::write(
        shop.dir().join(".env"),
        "OTEL_EXPORTER_OTLP_HEADERS=x-key=a%20b\nOTEL_SERVICE_NAME=pit-lane\n",
    )
    .unwrap();
    shop.only_receive().await;
    let (first, gate) = (shop.worker(1).await.unwrap(), shop.model.hold(1));
    let mut delivery = shop.break_branch("planted-branch").await.event();
    delivery.headers.push(("traceparent".into(), format!("00-{CALLER}-b7ad6b7169203331-01")));
    let id = shop.deliver(&delivery).await;
    gate.reached().await;
    let tool = collector.wait_for("execute_tool bash").await;
    drop((first, gate));
    assert!(!shop.dir().join("var").exists(), "no file unless it is asked for");

    shop.set("HOOTLINE_TELEMETRY_MODE", "local+otlp");
    shop.set("HOOTLINE_TELEMETRY_DETAIL", "metadata");
    let mut second = shop.worker(1).await.unwrap();
    shop.expect_pull_request(&shop.end_of(id).await).await;
    shop.ci_says(&shop.fix().head, "success").await;
    second.signal(Signal::TERM).unwrap();
    second.exit().await.unwrap();

    let webhook = collector.wait_for("POST /webhooks/github").await;
    assert_eq!(hex::encode(&webhook.links[0].trace_id), CALLER);
    let mut spans = collector.spans();
    spans.retain(|span| span.trace_id == webhook.trace_id);
    let named = |name: &str| spans.iter().filter(|span| span.name.starts_with(name)).collect::<Vec<_>>();
    let counts =
        ["wait repair", "process repair", "chat ", "execute_tool ", "pull request", "process follow_up"];
    assert_eq!(counts.map(|name| named(name).len()), [2, 2, 3, 3, 1, 1]);
    let ids: HashSet<_> = spans.iter().map(|span| &span.span_id).collect();
    let roots: Vec<_> =
        spans.iter().filter(|span| !ids.contains(&span.parent_span_id)).map(|span| &span.name).collect();
    assert_eq!((ids.len(), roots), (spans.len(), vec![&"send repair".to_owned()]));

    let (lost, resumed, turn) = (named("process repair")[0], named("process repair")[1], named("chat ")[0]);
    assert_eq!(tool.parent_span_id, lost.span_id);
    assert!(second.is_named(&attribute(resumed, "messaging.client.id").unwrap()));
    for (span, key, value) in [
        (lost, "error.type", "worker_lost"),
        (resumed, "messaging.message.id", &id.to_string()),
        (resumed, "pitcrew.attempt.outcome", "done"),
        (turn, "gen_ai.provider.name", "anthropic"),
        (turn, "gen_ai.usage.input_tokens", "1200"),
        (turn, "gen_ai.usage.output_tokens", "50"),
        (&tool, "error.type", "tool_error"),
    ] {
        assert_eq!(attribute(span, key).as_deref(), Some(value), "{key}");
    }
    assert!(collector.got("pit-lane"));
    let path = shop.dir().join("var/hootline-telemetry.jsonl");
    let file = fs::read_to_string(&path).unwrap();
    for content in ["planted", "total", "Add the two", "test.sh", &shop.model.api_key()] {
        assert!(!collector.got(content) && !file.contains(content), "{content}");
    }
    let line = lines(path).into_iter().find(|line| line["payload"]["tool"] == "edit_file").unwrap();
    assert_eq!((&line["schemaVersion"], &line["type"]), (&1.into(), &"tool_call_completed".into()));
    assert_eq!(line["identity"]["traceId"], hex::encode(&webhook.trace_id));
}

#[tokio::test]
async fn a_silent_collector_stops_nothing_and_the_file_stays_small_and_private() {
    let secret = format!("ghp_{}", "s3cret".repeat(6));
    let mut shop = Shop::new(vec![edit(), publish().saying(&format!("Key {secret} is in the way"))]).await;
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    shop.set("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", format!("http://{}/traces", silent.local_addr().unwrap()));
    shop.set("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc");
    assert_has(shop.cli(&["serve"]).await.1, "one of http/protobuf, http/json");
    shop.set("OTEL_EXPORTER_OTLP_PROTOCOL", "");
    shop.set("OTEL_EXPORTER_OTLP_TIMEOUT", "600000");
    shop.set("OTEL_BSP_SCHEDULE_DELAY", "20");
    shop.set("PITCREW_TELEMETRY_PATH", "events.jsonl");
    shop.set("PITCREW_TELEMETRY_MAX_BYTES", "6000");
    shop.set("PITCREW_TELEMETRY_MAX_TEXT_CHARS", "17");
    let paths = ["events.jsonl.1", "events.jsonl"].map(|name| shop.dir().join(name));
    fs::write(&paths[1], "").unwrap();
    fs::set_permissions(&paths[1], fs::Permissions::from_mode(0o644)).unwrap();

    let repair = shop.run_repair().await;
    shop.expect_pull_request(&repair).await;
    let _connection = silent.accept().await.unwrap();
    let mut server = shop.server.take().unwrap();
    server.signal(Signal::TERM).unwrap();
    assert!(server.exit().await.unwrap().success());

    for found in paths.iter().map(|path| fs::metadata(path).unwrap()) {
        assert!(found.len() <= 6000 && found.permissions().mode() & 0o777 == 0o600);
    }
    assert!(paths.into_iter().flat_map(lines).any(|line| line["payload"]["text"] == "Key [REDACTED] is…"));
}

#[tokio::test]
async fn an_alerts_trace_reaches_its_report() {
    let (mut shop, collector) =
        (Shop::new(vec![Turn::text("planted-report")]).await, Collector::start().await);
    shop.set("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url);
    shop.set("OTEL_EXPORTER_OTLP_HEADERS", "x-key=a b");
    shop.set("OTEL_BSP_SCHEDULE_DELAY", "20");
    let alert = json!({"source": "disk", "event_id": "1", "level": "critical", "title": "planted-title", "body": "planted"});
    let (_, answer) = shop.server().await.post("/hooks/event", alert).await.unwrap();

    let webhook = collector.wait_for("POST /hooks/event").await;
    for name in ["process run", "process report"] {
        assert_eq!(collector.wait_for(name).await.trace_id, webhook.trace_id, "{name}");
    }
    let turn = collector.wait_for("chat scripted").await;
    assert_eq!(attribute(&turn, "gen_ai.conversation.id").as_deref(), answer["runId"].as_str());
    assert!(!collector.got("planted"));
}
