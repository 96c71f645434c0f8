//! The loopback server of the manifest flow: a page that posts the manifest, and the address to come back to.

use std::{net::Ipv4Addr, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::{
    Router,
    extract::{Query, State},
    http::{HeaderMap, StatusCode, header},
    response::{Html, IntoResponse, Response},
    routing::get,
};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
    task::JoinHandle,
};
use tokio_util::sync::{CancellationToken, DropGuard};

/// The page that posts the manifest to GitHub.
pub struct StartPage {
    /// The address to post to.
    pub action: String,
    pub manifest: String,
    /// Whether the page first asks which account is to own the App.
    pub asks_for_owner: bool,
}

/// The server, while it waits for the browser.
pub struct Listener {
    pub url: String,
    /// The callbacks that came with the right state.
    pub callbacks: mpsc::Receiver<Callback>,
    running: DropGuard,
    server: JoinHandle<std::io::Result<()>>,
}

/// A browser that came back from GitHub, and waits to hear how it went.
pub struct Callback {
    pub code: String,
    reply: oneshot::Sender<Result<String, String>>,
}

impl Callback {
    pub fn reply(self, outcome: Result<String, String>) {
        // The browser may have left.
        let _ = self.reply.send(outcome);
    }
}

struct Flow {
    state: String,
    page: String,
    callbacks: mpsc::Sender<Callback>,
}

impl Listener {
    /// Starts to listen on loopback. `page` makes the first page from the address to come back to and
    /// the state.
    pub async fn start(port: u16, page: impl FnOnce(&str, &str) -> StartPage) -> Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let socket =
            socket.with_context(|| format!("cannot listen on port {port} (--port 0 takes any free one)"))?;
        let (url, state) =
            (format!("http://{}/", socket.local_addr()?), hex::encode(rand::random::<[u8; 16]>()));
        let StartPage { action, manifest, asks_for_owner } = page(&format!("{url}callback"), &state);
        let page = format!(
            include_str!("start.html"),
            action = escape(&action),
            manifest = escape(&manifest),
            asks_for_owner = asks_for_owner
        );
        let (sender, callbacks) = mpsc::channel(1);
        let router = Router::new().route("/", get(start_page)).route("/callback", get(come_back));
        let router = router.with_state(Arc::new(Flow { state, page, callbacks: sender }));
        let stop = CancellationToken::new();
        let server = axum::serve(socket, router).with_graceful_shutdown(stop.clone().cancelled_owned());
        Ok(Self { url, callbacks, running: stop.drop_guard(), server: tokio::spawn(server.into_future()) })
    }

    /// Lets the last page reach the browser, which may hold a connection open for ever.
    pub async fn stop(self) {
        drop((self.callbacks, self.running));
        let _ = tokio::time::timeout(Duration::from_secs(2), self.server).await;
    }
}

async fn start_page(State(flow): State<Arc<Flow>>, headers: HeaderMap) -> Response {
    // A site that pointed its own name at this address could otherwise read the state.
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()?.split(':').next());
    match host {
        Some("127.0.0.1" | "localhost") => Html(flow.page.clone()).into_response(),
        _ => (StatusCode::FORBIDDEN, "Open the address that the command printed.").into_response(),
    }
}

#[derive(Deserialize)]
struct Return {
    code: String,
    state: String,
}

async fn come_back(State(flow): State<Arc<Flow>>, Query(query): Query<Return>) -> (StatusCode, String) {
    // Digests, so that the time taken says nothing of the state.
    if Sha256::digest(&query.state) != Sha256::digest(&flow.state) {
        return (
            StatusCode::BAD_REQUEST,
            "The state is not this setup's. Open the address that the command printed.".into(),
        );
    }
    let (reply, outcome) = oneshot::channel();
    let _ = flow.callbacks.send(Callback { code: query.code, reply }).await;
    match outcome.await {
        Ok(Ok(text)) => (StatusCode::OK, text),
        Ok(Err(text)) => (StatusCode::BAD_GATEWAY, text),
        Err(_) => (StatusCode::GONE, "The setup has ended.".into()),
    }
}

/// Escapes text for an attribute in double quotes.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('"', "&quot;").replace('<', "&lt;").replace('>', "&gt;")
}
