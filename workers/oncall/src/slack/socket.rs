//! Socket Mode: Slack sends its events over a connection that this replica has opened, so no public address is needed.

use std::time::Duration;

use futures_util::{SinkExt, TryStreamExt};
use pitcrew_logs::Redactor;
use pitcrew_queue::{Db, retry_delay};
use reqwest_websocket::{Message, Upgrade};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::{SlackClient, SlackError, receive};

/// A connection that is silent for so long gets a ping, and is given up if it stays silent for as long again.
const QUIET: Duration = Duration::from_secs(20);

/// Keeps a connection open for as long as it is polled. It returns at once if there is no token for that.
pub async fn keep_listening(client: SlackClient, db: Db, redactor: Redactor) {
    let mut failures = 0;
    loop {
        let mut wait = Duration::ZERO;
        let trouble = match client.socket_url().await {
            Ok(None) => return,
            Ok(Some(url)) => listen(&client, url.expose_secret(), &db, &redactor, &mut failures).await.err(),
            Err(error) => Some(error),
        };
        if let Some(error) = trouble {
            tracing::warn!(%error, "the connection to Slack is lost");
            wait = retry_delay(failures, Duration::from_millis(200), Duration::from_secs(60));
            wait = if let SlackError::RateLimited(asked) = error { wait.max(asked) } else { wait };
            failures += 1;
        }
        sleep(wait.max(Duration::from_millis(100))).await;
    }
}

/// Takes events until Slack asks for a new connection.
async fn listen(
    client: &SlackClient,
    url: &str,
    db: &Db,
    redactor: &Redactor,
    failures: &mut u32,
) -> Result<(), SlackError> {
    let lost = |error: reqwest_websocket::Error| {
        SlackError::Unavailable(pitcrew_http::cause(&error).replace(url, "its address"))
    };
    let silent = || SlackError::Unavailable("its socket has gone silent".into());
    let request = client.http().await?.get(url).upgrade();
    let connect = async { request.send().await?.into_websocket().await };
    let (mut socket, mut is_pinged) =
        (timeout(QUIET, connect).await.map_err(|_| silent())?.map_err(lost)?, false);
    loop {
        let frame = match timeout(QUIET, socket.try_next()).await {
            Ok(frame) => {
                frame.map_err(lost)?.ok_or_else(|| SlackError::Unavailable("it closed the socket".into()))?
            }
            Err(_) if is_pinged => return Err(silent()),
            Err(_) => {
                is_pinged = true;
                socket.send(Message::Ping(Default::default())).await.map_err(lost)?;
                continue;
            }
        };
        is_pinged = false;
        let Message::Text(text) = frame else { continue };
        let envelope: Value = serde_json::from_str(&text).unwrap_or_default();
        match envelope["type"].as_str() {
            Some("hello") => {
                *failures = 0;
                tracing::info!("connected to Slack");
            }
            Some("disconnect")
                if envelope["reason"] == "warning" || envelope["reason"] == "refresh_requested" =>
            {
                return Ok(());
            }
            Some("disconnect") => {
                return Err(SlackError::Refused(crate::text::line(
                    envelope["reason"].as_str().unwrap_or_default(),
                    100,
                )));
            }
            _ if envelope["envelope_id"].is_string() => {
                match receive(db, redactor, &envelope["payload"]).await {
                    Ok(()) => socket
                        .send(Message::Text(json!({"envelope_id": envelope["envelope_id"]}).to_string()))
                        .await
                        .map_err(lost)?,
                    // With no answer, Slack sends an event again, and tells a person that a press has failed.
                    Err(error) => tracing::warn!(%error, "an event from Slack was not stored"),
                }
            }
            _ => {}
        }
    }
}
