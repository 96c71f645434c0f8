//! Each kind of input, at a given size, sent to a new server.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use pitcrew_sim::{
    fleet::{Fleet, Replica, TOKEN, until},
    forge::{Delivery, File, RunSpec},
    shop,
};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

#[derive(Clone, Copy)]
pub enum Input {
    AlertsOfOneGroup,
    EightNotifications,
    Groups,
    TinyObjects,
    LongKey,
    ForgeWebhook,
    Policy,
    CiLog,
    TokenFixtures,
    StreamedEvent,
}

/// Each input with its name, its usual size, and a size just past its limit if it has one.
pub const INPUTS: [(Input, &str, usize, Option<usize>); 10] = [
    (Input::AlertsOfOneGroup, "alerts of one group", 1000, Some(10_001)),
    (Input::EightNotifications, "alerts in each of eight notifications at once", 1000, None),
    (Input::Groups, "groups in one notification", 1000, None),
    (Input::TinyObjects, "tiny objects to an alert route", 24_000, Some(3_000_000)),
    (Input::LongKey, "KB of one long key over many strings", 127, None),
    (Input::ForgeWebhook, "KB of a forge's webhook", 2000, Some(26_400)),
    (Input::Policy, "KB of a policy", 25, Some(270)),
    (Input::CiLog, "MB of a CI log", 10, None),
    (Input::TokenFixtures, "KB of token-shaped fixtures in a patched file", 400, None),
    (Input::StreamedEvent, "KB of one streamed event", 1600, Some(35_000)),
];

/// What came of one input.
pub struct Outcome {
    pub took: Duration,
    pub peak_bytes: u64,
    pub was_refused: bool,
}

pub fn notification(count: usize, labels: impl Fn(usize) -> (String, String)) -> Value {
    let alert = |n| {
        let (name, namespace) = labels(n);
        json!({
            "status": "firing", "startsAt": "2026-01-01T00:00:00Z", "fingerprint": format!("{name}-{n}"),
            "labels": {"alertname": name, "namespace": namespace, "pod": format!("web-{n}"), "severity": "critical", "job": "web"},
            "annotations": {"summary": "The disk is nearly full.", "description": "It has less than a tenth of its space left."},
        })
    };
    json!({"status": "firing", "groupLabels": {"alertname": "", "namespace": ""}, "alerts": (0..count).map(alert).collect::<Value>()})
}

/// Returns whether it was refused.
async fn post(server: &Replica, body: String) -> Result<bool> {
    let request =
        pitcrew_sim::http().post(server.url("/webhooks/alertmanager")).bearer_auth(TOKEN).body(body);
    let status = request.send().await?.status();
    ensure!(!status.is_server_error(), "the receiver answered {status}");
    Ok(status.is_client_error())
}

impl Input {
    pub async fn send(self, fleet: &mut Fleet, size: usize) -> Result<Outcome> {
        let alone = |name: &str| notification(size, |_| (name.into(), "shop".into())).to_string();
        let bodies = match self {
            Self::AlertsOfOneGroup => vec![alone("DiskFull")],
            Self::EightNotifications => (0..8).map(|n| alone(&format!("Rule{n}"))).collect(),
            Self::Groups => {
                vec![notification(size, |n| ("DiskFull".into(), format!("team-{n}"))).to_string()]
            }
            Self::TinyObjects => {
                vec![format!(r#"{{"alerts": [], "more": [{}0]}}"#, r#"{"a":1},"#.repeat(size))]
            }
            Self::LongKey => {
                vec![json!({"alerts": [], "k".repeat(size * 500): vec!["a"; size * 125]}).to_string()]
            }
            Self::ForgeWebhook => return webhook(fleet, size).await,
            Self::StreamedEvent => return streamed_event(fleet, size).await,
            Self::Policy | Self::CiLog | Self::TokenFixtures => return self.repair(fleet, size).await,
        };
        let server = fleet.serve(0).await?;
        timed(&server, async {
            Ok(try_join_all(bodies.into_iter().map(|body| post(&server, body))).await?.contains(&true))
        })
        .await
    }

    async fn repair(self, fleet: &Fleet, size: usize) -> Result<Outcome> {
        let (repo, mut broken, mut log) = (
            shop::stock(fleet.forge(), "acme/shop").await?,
            shop::BROKEN.to_owned(),
            shop::CI_LOG.to_owned(),
        );
        match self {
            Self::Policy => {
                let ignored: String = (0..size * 50).map(|n| format!("  - job-{n:011}\n")).collect();
                repo.commit(
                    "main",
                    "Ignore",
                    &[File::text(".pitcrew.yaml", format!("{}ignoredJobs:\n{ignored}", shop::POLICY))],
                )
                .await?;
            }
            Self::CiLog => log.insert_str(
                0,
                &(0..size * 20_000)
                    .map(|n| format!("Compiling module {n:09} of the shop, with care\n"))
                    .collect::<String>(),
            ),
            _ => broken.extend((0..size * 1000 / 43).map(|n| format!("# ghp_{n:036}\n"))),
        }
        let sha = repo.commit("feature", "Break", &[File::text("src/total.sh", broken)]).await?;
        let (server, event) =
            (fleet.serve(4).await?, repo.add_run(RunSpec::failed("feature", sha, log)).event());
        timed(&server, async {
            Ok(fleet.finished(server.start_repair(&event).await?).await?.state != "published")
        })
        .await
    }
}

async fn timed(server: &Replica, is_refused: impl Future<Output = Result<bool>>) -> Result<Outcome> {
    let began = Instant::now();
    let was_refused = is_refused.await?;
    Ok(Outcome { took: began.elapsed(), peak_bytes: server.peak_memory_bytes()?, was_refused })
}

/// Makes the webhook of a push, of about `size` KB.
fn push(fleet: &Fleet, size: usize) -> Delivery {
    let commits = vec![json!({"message": "A change. ".repeat(98)}); size];
    fleet.forge().delivery("push", json!({"commits": commits}).to_string())
}

/// Sends one server three rounds of the largest notifications and webhooks, several at once.
pub async fn wear(fleet: &Fleet, server: &Replica) -> Result<()> {
    for round in 0..3 {
        let body = |n| notification(10_000, |_| (format!("Rule{round}{n}"), "shop".into())).to_string();
        let refused = try_join_all((0..8).map(|n| post(server, body(n)))).await?;
        let pushes: Vec<_> = (0..3).map(|_| push(fleet, 25_000)).collect();
        let answers =
            try_join_all(pushes.iter().map(|push| push.send(server.webhook_url(push.kind)))).await?;
        ensure!(
            !refused.contains(&true) && answers.iter().all(|(status, _)| *status < 300),
            "one was refused"
        );
    }
    Ok(())
}

async fn webhook(fleet: &Fleet, size: usize) -> Result<Outcome> {
    let (server, delivery) = (fleet.serve(0).await?, push(fleet, size));
    // The server may close the connection before the whole of a refused body is sent.
    timed(&server, async {
        Ok(delivery.send(server.webhook_url(delivery.kind)).await.map_or(true, |(status, _)| status >= 400))
    })
    .await
}

async fn streamed_event(fleet: &mut Fleet, size: usize) -> Result<Outcome> {
    let model = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/v1", model.local_addr()?);
    for (name, value) in [
        ("MODEL_PROVIDER", "openai-compatible"),
        ("MODEL", "local"),
        ("MODEL_BASE_URL", &url),
        ("PROVIDER_ERROR_RETRIES", "0"),
    ] {
        fleet.set(&format!("PITCREW_{name}"), value);
    }
    let event = json!({"padding": "a".repeat(size * 1000), "choices": [{"delta": {"content": "It is up."}, "finish_reason": "stop"}]});
    let answer = format!(
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\ndata: {event}\n\ndata: [DONE]\n\n"
    );
    let serve = async {
        while let Ok((mut stream, _)) = model.accept().await {
            let _ = stream.read(&mut [0; 1024]).await;
            let _ = stream.write_all(answer.as_bytes()).await;
            let _ = stream.read_to_end(&mut Vec::new()).await;
        }
    };
    let server = fleet.serve(4).await?;
    let ask = timed(&server, async {
        server.post("/hooks/agent", json!({"message": "Is it up?"})).await?;
        let state = || {
            sqlx::query_scalar::<_, String>(
                "SELECT state FROM ops.runs WHERE state IN ('completed', 'failed', 'waiting')",
            )
            .fetch_optional(&fleet.db)
        };
        Ok(until("the run to end", async || state().await.ok()?).await? != "completed")
    });
    tokio::select! {
        outcome = ask => outcome,
        () = serve => anyhow::bail!("the model's socket failed"),
    }
}
