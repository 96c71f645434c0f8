//! Socket Mode: envelopes go out over the app's connections, and their ids come back.

use anyhow::{Context, Result};
use async_tungstenite::{tokio::accept_async, tungstenite::Message};
use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{mpsc, watch},
    task::JoinSet,
};

use super::{FakeSlack, Payload, State};

pub(super) async fn listen(state: &watch::Sender<State>) -> Result<JoinSet<()>> {
    let (listener, mut accepting, state) =
        (TcpListener::bind("127.0.0.1:0").await?, JoinSet::new(), state.clone());
    let url = format!("ws://{}/link/?ticket=the-sockets-ticket", listener.local_addr()?);
    state.send_modify(|state| state.socket_url = url);
    accepting.spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            connections.spawn(serve(stream, state.clone()));
        }
    });
    Ok(accepting)
}

async fn serve(stream: TcpStream, state: watch::Sender<State>) -> Result<()> {
    stream.set_nodelay(true)?;
    let (mut socket, (sender, mut outbox)) = (accept_async(stream).await?, mpsc::unbounded_channel());
    sender.send(json!({"type": "hello", "num_connections": 1}))?;
    state.send_modify(|state| state.sockets.push(sender));
    loop {
        tokio::select! {
            frame = outbox.recv() => socket.send(Message::text(frame.context("Slack has closed it")?.to_string())).await?,
            frame = socket.next() => if let Message::Text(text) = frame.context("the app has closed it")?? {
                let answer: Value = serde_json::from_str(&text)?;
                state.send_modify(|state| state.acknowledged.push(answer["envelope_id"].clone()));
            },
        }
    }
}

impl FakeSlack {
    /// Sends a payload over the app's connection with this number, from 0, and waits until it is acknowledged.
    pub async fn send(&self, connection: usize, Payload(payload): &Payload) -> Result<()> {
        let open = |state: &State| state.sockets.iter().filter(|it| !it.is_closed()).nth(connection).cloned();
        let (socket, id) =
            (self.wait_for(open).await.context("the app has not connected")?, json!(self.next_ts()));
        let kind = if payload["type"] == "block_actions" { "interactive" } else { "events_api" };
        socket.send(
            json!({"type": kind, "envelope_id": id, "accepts_response_payload": false, "payload": payload}),
        )?;
        self.wait_for(|state| state.acknowledged.contains(&id).then_some(()))
            .await
            .context("the envelope was not acknowledged")
    }

    /// Asks the app for new connections, as Slack does every few hours, and closes the old ones.
    pub fn refresh_connections(&self) {
        let goodbye = |socket: mpsc::UnboundedSender<Value>| {
            drop(socket.send(json!({"type": "disconnect", "reason": "refresh_requested"})))
        };
        self.state.send_modify(|state| state.sockets.drain(..).for_each(goodbye));
    }
}
