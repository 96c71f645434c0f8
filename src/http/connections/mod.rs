//! Serving connections, so that slow or idle clients cannot keep a webhook out.

mod limiter;
mod watched;

use std::{convert::Infallible, io::ErrorKind, pin::pin, sync::Arc, time::Duration};

use axum::{
    Router,
    http::{HeaderValue, Request, header::CONNECTION},
};
use hyper::{
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::mpsc,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use self::{
    limiter::{ConnectionLimiter, ConnectionSlot},
    watched::{Download, Socket, Upload},
};
use crate::config::ClientLimits;

/// How long requests in flight get at shutdown.
const GRACE: Duration = Duration::from_secs(10);
/// What one connection may buffer, and so the limit on a request's headers.
const BUFFER_BYTES: usize = 32 * 1024;

/// Returns after `stop`, once the requests in flight are answered or their time is up.
pub async fn serve(listener: TcpListener, router: Router, limits: ClientLimits, stop: &CancellationToken) {
    let limiter = Arc::new(ConnectionLimiter::new(limits));
    // Nothing is sent: the channel closes when the last connection has dropped its end.
    let (open, mut all_closed) = mpsc::channel::<Infallible>(1);
    let admit = async {
        loop {
            let stream = accept(&listener).await;
            let (conversation, open) =
                (converse(stream, limiter.take().await, router.clone(), stop.child_token()), open.clone());
            tokio::spawn(async move {
                conversation.await;
                drop(open);
            });
        }
    };
    tokio::select! {
        () = admit => {}
        () = limiter.enforce_deadlines() => {}
        () = stop.cancelled() => {}
    }
    drop((listener, open));
    let _ = timeout(GRACE, all_closed.recv()).await;
}

async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => return stream,
            Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
            Err(error) => {
                tracing::error!(%error, "cannot accept a connection");
                sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

async fn converse(stream: TcpStream, slot: Arc<ConnectionSlot>, router: Router, stop: CancellationToken) {
    let _ = stream.set_nodelay(true);
    let router = TowerToHyperService::new(router);
    let answer = service_fn(|request: Request<Incoming>| {
        let slot = Arc::clone(&slot);
        slot.got_head();
        let response = router.call(request.map(|body| Upload::new(body, Arc::clone(&slot))));
        async move {
            let mut response = response.await?;
            // Clients that are never idle for long would otherwise keep every slot.
            if slot.is_wanted() {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, Infallible>(response.map(|body| Download::new(body, slot)))
        }
    });
    let socket = TokioIo::new(Socket::new(stream, Arc::clone(&slot)));
    let mut connection =
        pin!(http1::Builder::new().max_buf_size(BUFFER_BYTES).serve_connection(socket, answer));
    let to_the_end = async {
        if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    };
    slot.lost.run_until_cancelled(to_the_end).await;
}

#[cfg(test)]
mod tests {
    use axum::{body::Body, routing::get};
    use futures_util::stream;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn a_quiet_stream_outlives_every_deadline_and_an_unread_one_does_not() {
        let (speak, unread_ended) = (CancellationToken::new(), CancellationToken::new());
        let (cue, end) = (speak.clone(), unread_ended.clone());
        let quiet = async move || {
            Body::from_stream(stream::once(async move {
                cue.cancelled().await;
                Ok::<_, Infallible>("the news")
            }))
        };
        let endless = async move || {
            let on_drop = end.drop_guard();
            Body::from_stream(stream::repeat_with(move || {
                let _held = &on_drop;
                Ok::<_, Infallible>(vec![0; 1 << 16])
            }))
        };
        let router = Router::new().route("/quiet", get(quiet)).route("/endless", get(endless));
        let brief = Duration::from_millis(700);
        let limits = ClientLimits {
            connections: 3,
            unfinished_bytes: 1,
            header_time: brief,
            body_time: brief,
            idle_time: brief,
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(async move { serve(listener, router, limits, &CancellationToken::new()).await });
        let ask = async |path: &str| {
            let mut client = TcpStream::connect(address).await.unwrap();
            let head = format!("GET {path} HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n");
            client.write_all(head.as_bytes()).await.unwrap();
            client.read_u8().await.unwrap();
            client
        };

        let (mut listening, _not_reading) = (ask("/quiet").await, ask("/endless").await);
        timeout(Duration::from_secs(60), unread_ended.cancelled()).await.unwrap();
        // The stream is now the oldest connection of a full house.
        let _silent =
            [TcpStream::connect(address).await.unwrap(), TcpStream::connect(address).await.unwrap()];
        ask("/nowhere").await;
        speak.cancel();
        let mut response = String::new();
        listening.read_to_string(&mut response).await.unwrap();
        assert!(response.contains("the news"), "{response}");
    }
}
