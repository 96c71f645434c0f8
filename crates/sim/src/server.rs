//! An HTTP server on a free loopback port, which stops when it is dropped.

use anyhow::{Context, Result};
use axum::{
    Router,
    extract::Request,
    http::{HeaderMap, HeaderValue, StatusCode},
    response::{IntoResponse, Response},
    serve::ListenerExt,
};
use serde_json::Value;
use tokio::{
    net::{TcpListener, TcpSocket},
    sync::oneshot,
};

/// Bound before it serves, because a fake's state holds its own address.
pub(crate) struct Port {
    listener: TcpListener,
    pub url: String,
}

pub(crate) struct Server {
    _stop_on_drop: oneshot::Sender<()>,
}

impl Port {
    pub fn bind() -> Result<Self> {
        Self::bind_to(0)
    }

    pub fn bind_to(port: u16) -> Result<Self> {
        let socket = TcpSocket::new_v4()?;
        // The connections of whoever had a fixed port last may linger.
        socket.set_reuseaddr(port != 0)?;
        socket
            .bind(([127, 0, 0, 1], port).into())
            .with_context(|| format!("cannot listen on port {port}"))?;
        // A fleet connects all at once, and an overflowing backlog costs each loser a second.
        let listener = socket.listen(4096)?;
        let url = format!("http://{}", listener.local_addr()?);
        Ok(Self { listener, url })
    }

    pub fn serve<F>(self, handle: impl Fn(Request) -> F + Clone + Send + Sync + 'static) -> Server
    where
        F: Future<Output = Response> + Send + 'static,
    {
        let (stop, stopped) = oneshot::channel();
        let listener = self.listener.tap_io(|stream| {
            // Fails only on a connection that is already gone.
            let _ = stream.set_nodelay(true);
        });
        let serving = axum::serve(listener, Router::new().fallback(handle)).with_graceful_shutdown(async {
            let _ = stopped.await;
        });
        tokio::spawn(serving.into_future());
        Server { _stop_on_drop: stop }
    }
}

pub(crate) fn status(code: u16) -> StatusCode {
    StatusCode::from_u16(code).expect("a status has three digits")
}

pub(crate) fn json_response(code: u16, body: &Value) -> Response {
    (status(code), [("content-type", "application/json; charset=utf-8")], body.to_string()).into_response()
}

pub(crate) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

pub(crate) fn with_header(mut response: Response, name: &'static str, value: impl ToString) -> Response {
    let value = HeaderValue::try_from(value.to_string()).expect("the fakes write one-line headers");
    response.headers_mut().insert(name, value);
    response
}
