//! Sending a request on to its host, and making the answer for the sandbox.

use http_body_util::{BodyExt, Either, Full};
use hyper::{
    HeaderMap, Request, Response, StatusCode, Uri,
    body::{Bytes, Incoming},
    client::conn::http1::SendRequest,
    header::{CONNECTION, HOST, PROXY_AUTHORIZATION},
    upgrade,
};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};

use super::{
    Credential,
    dial::{Failure, Via, unchecked},
    pattern::Target,
    screen::{Reply, screen},
};

/// The body of a request that is sent on.
pub(super) type Body = Either<Incoming, Full<Bytes>>;

/// A stream to a host, direct or through the worker's own proxy.
pub(super) trait Connection: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Connection for T {}

pub(super) fn authority(Target { host, port }: &Target, usual_port: u16) -> String {
    if *port == usual_port { host.to_string() } else { format!("{host}:{port}") }
}

/// Returns a stream to the target itself, through the worker's own proxy if `stream` leads to that.
pub(super) async fn tunnel(
    stream: TcpStream,
    target: &Target,
    via: Option<Via>,
) -> Result<Box<dyn Connection>, Failure> {
    let Some(via) = via else { return Ok(Box::new(stream)) };
    let to = format!("{}:{}", via.target.host, via.target.port);
    let request = Request::connect(to.parse::<Uri>().map_err(Failure::because)?).header(HOST, to);
    let mut request = request.body(Either::Right(Full::default())).map_err(Failure::because)?;
    request.headers_mut().extend(via.authorization.map(|value| (PROXY_AUTHORIZATION, value)));
    let response = send(stream, request).await?;
    match response.status() {
        status if status.is_success() => {
            Ok(Box::new(TokioIo::new(upgrade::on(response).await.map_err(Failure::because)?)))
        }
        // Many take names only.
        StatusCode::FORBIDDEN if via.target != *target => Err(Failure::Refused(unchecked(target))),
        status => Err(Failure::because(format!("the worker's own proxy answered {status}"))),
    }
}

/// One request on a connection of its own, so that no other can follow it unjudged.
pub(super) async fn send(stream: TcpStream, request: Request<Body>) -> Result<Response<Incoming>, Failure> {
    sender(stream).await?.send_request(request).await.map_err(Failure::because)
}

pub(super) async fn sender(stream: impl Connection + 'static) -> Result<SendRequest<Body>, Failure> {
    let handshake = hyper::client::conn::http1::handshake(TokioIo::new(stream));
    let (sender, connection) = handshake.await.map_err(Failure::because)?;
    // It ends when the response is read or dropped.
    tokio::spawn(connection.with_upgrades());
    Ok(sender)
}

/// Removes the headers that are about one connection.
pub(super) fn strip(headers: &mut HeaderMap) {
    for name in ["connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "upgrade"] {
        headers.remove(name);
    }
}

pub(super) fn say(status: StatusCode, what: &str) -> Response<Reply> {
    let text = format!("Pitcrew's sandbox {what}");
    let mut response = Response::new(whole(format!("{text}\n")));
    *response.status_mut() = status;
    response.headers_mut().insert(CONNECTION, hyper::header::HeaderValue::from_static("close"));
    // Of a refused tunnel, clients show the status line at most.
    if let Ok(phrase) = hyper::ext::ReasonPhrase::try_from(text) {
        response.extensions_mut().insert(phrase);
    }
    response
}

pub(super) fn whole(text: String) -> Reply {
    Full::from(text).map_err(|never| match never {}).boxed()
}

/// Makes a host's answer fit for the sandbox. `credential` is the one that the request carried.
pub(super) fn pass_back(
    mut response: Response<Incoming>,
    credential: Option<&Credential>,
) -> Result<Response<Reply>, Failure> {
    strip(response.headers_mut());
    match credential {
        Some(credential) => screen(response, credential).map_err(Failure::because),
        None => Ok(response.map(|body| body.map_err(Into::into).boxed())),
    }
}
