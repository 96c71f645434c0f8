//! An instance's proxy: it takes HTTP and CONNECT requests from the port forwarder, and judges each one.

use std::{
    collections::BTreeSet,
    convert::Infallible,
    io,
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use http_body_util::{Either, Full};
use hyper::{
    HeaderMap, Method, Request, Response, StatusCode, Uri,
    body::{Bytes, Incoming},
    header::{CONNECTION, HOST, PROXY_AUTHORIZATION},
    service::service_fn,
    upgrade::{self, OnUpgrade},
};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpStream, UnixStream},
    task::JoinSet,
};

use super::{
    Egress, PORT, Refusal,
    dial::{Failure, Via, dial, unchecked},
    pattern::Target,
    pump,
    rules::Rules,
    socket::listen,
};
use crate::{Needs, threads::locked};

const MAX_HEAD_BYTES: usize = 64 * 1024;
const HEAD_PATIENCE: Duration = Duration::from_secs(30);
const MAX_REFUSALS: usize = 20;
const MAX_USED_HOSTS: usize = 200;

type Body = Either<Incoming, Full<Bytes>>;
/// The two ends of a tunnel that has been agreed to.
type Tunnel = (OnUpgrade, Box<dyn Connection>);

/// A stream to a host, direct or through the worker's own proxy.
trait Connection: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Connection for T {}

/// An instance's running proxy. Dropping it ends every connection.
pub(crate) struct Proxy {
    filter: Arc<HostFilter>,
    _tasks: JoinSet<()>,
}

/// The rules of one instance, with the hosts that they have let through and refused.
struct HostFilter {
    rules: Mutex<Arc<Rules>>,
    used_hosts: Mutex<BTreeSet<String>>,
    refusals: Mutex<Vec<Refusal>>,
}

impl Proxy {
    pub fn start(folder: &Path, egress: &Arc<Egress>, needs: &Needs) -> io::Result<Self> {
        let rules = match &needs.access {
            Some(access) => Rules::for_runs(egress, &access.hosts),
            None if needs.is_open => Rules::open(egress.clone()),
            None => Rules::new(egress.clone(), &needs.hosts),
        };
        let rules = Mutex::new(Arc::new(rules));
        let filter = Arc::new(HostFilter { rules, used_hosts: Mutex::default(), refusals: Mutex::default() });
        let mut tasks = JoinSet::new();
        let serving = filter.clone();
        tasks.spawn(listen(folder, PORT, move |stream| serving.clone().serve(stream))?);
        for forward in needs.access.iter().flat_map(|access| access.all_forwards()) {
            tasks.spawn(listen(folder, forward.port(), move |stream| forward.clone().carry(stream))?);
        }
        Ok(Self { filter, _tasks: tasks })
    }

    pub fn limit_hosts(&self, egress: &Arc<Egress>, hosts: &[String]) {
        *locked(&self.filter.rules) = Arc::new(Rules::new(egress.clone(), hosts));
    }

    pub fn used_hosts(&self) -> Vec<String> {
        locked(&self.filter.used_hosts).iter().cloned().collect()
    }

    pub fn note_used(&self, host: String) {
        self.filter.note_used(host);
    }

    pub fn take_refusals(&self) -> Vec<Refusal> {
        std::mem::take(&mut locked(&self.filter.refusals))
    }
}

impl HostFilter {
    fn note_used(&self, host: String) {
        let mut used = locked(&self.used_hosts);
        if used.len() < MAX_USED_HOSTS {
            used.insert(host);
        }
    }

    async fn serve(self: Arc<Self>, stream: UnixStream) -> Option<()> {
        let tunnel = Mutex::new(None);
        let service =
            service_fn(|request| async { Ok::<_, Infallible>(self.answer(request, &tunnel).await) });
        let mut server = hyper::server::conn::http1::Builder::new();
        server.timer(TokioTimer::new()).header_read_timeout(HEAD_PATIENCE).max_buf_size(MAX_HEAD_BYTES);
        server.serve_connection(TokioIo::new(stream), service).with_upgrades().await.ok()?;
        let (inside, outside) = locked(&tunnel).take()?;
        pump(TokioIo::new(inside.await.ok()?), outside).await.ok()
    }

    async fn answer(&self, request: Request<Incoming>, tunnel: &Mutex<Option<Tunnel>>) -> Response<Body> {
        let Some(target) = target(&request) else {
            return say(
                StatusCode::BAD_REQUEST,
                "takes CONNECT HOST:PORT, and requests for http:// addresses.",
            );
        };
        match self.pass(request, &target, tunnel).await {
            Ok(response) => response,
            Err(Failure::Unreachable(cause)) => {
                say(StatusCode::BAD_GATEWAY, &format!("cannot reach {target}: {cause}."))
            }
            Err(Failure::Refused(refusal)) => {
                let response = say(StatusCode::FORBIDDEN, &format!("refused {target}. {}", refusal.cure));
                let mut refusals = locked(&self.refusals);
                if refusals.len() < MAX_REFUSALS && refusals.iter().all(|known| known.host != refusal.host) {
                    refusals.push(refusal);
                }
                response
            }
        }
    }

    async fn pass(
        &self,
        mut request: Request<Incoming>,
        target: &Target,
        tunnel: &Mutex<Option<Tunnel>>,
    ) -> Result<Response<Body>, Failure> {
        let is_tunnel = request.method() == Method::CONNECT;
        let rules = Arc::clone(&locked(&self.rules));
        let (stream, via) = dial(&rules, target, is_tunnel).await?;
        self.note_used(target.to_string());
        if is_tunnel {
            let outside: Box<dyn Connection> = match via {
                Some(via) => Box::new(tunnel_through(stream, target, via).await?),
                None => Box::new(stream),
            };
            *locked(tunnel) = Some((upgrade::on(&mut request), outside));
            return Ok(Response::new(Either::Right(Full::default())));
        }

        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        let uri = via.as_ref().map_or(path.into(), |via| format!("http://{}{path}", authority(&via.target)));
        *request.uri_mut() = uri.parse().map_err(Failure::because)?;
        let headers = request.headers_mut();
        strip(headers);
        // Another name here could pick another site at the same address.
        headers.insert(HOST, authority(target).parse().map_err(Failure::because)?);
        headers.extend(via.as_ref().and_then(|via| Some((PROXY_AUTHORIZATION, via.authorization.clone()?))));
        let mut response = send(stream, request.map(Either::Left)).await?;
        strip(response.headers_mut());
        let status = response.status();
        let has_credentials = via.is_some_and(|via| via.authorization.is_some());
        if status == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
            return Err(Failure::because(format!("the worker's own proxy answered {status}")));
        } else if has_credentials && (status.is_client_error() || status.is_server_error()) {
            // A proxy's error page may quote the request that it got.
            return Ok(say(status, &format!("got {status} for {target}.")));
        }
        Ok(response.map(Either::Left))
    }
}

fn target(request: &Request<Incoming>) -> Option<Target> {
    let uri = request.uri();
    let port = match *request.method() {
        Method::CONNECT => uri.port_u16()?,
        Method::GET
        | Method::HEAD
        | Method::POST
        | Method::PUT
        | Method::PATCH
        | Method::DELETE
        | Method::OPTIONS => {
            uri.scheme_str().filter(|scheme| *scheme == "http").map(|_| uri.port_u16().unwrap_or(80))?
        }
        // TRACE, in any spelling, would echo the upstream proxy's credentials.
        _ => return None,
    };
    Target::new(uri.host()?, port)
}

fn authority(Target { host, port }: &Target) -> String {
    if *port == 80 { host.to_string() } else { format!("{host}:{port}") }
}

async fn tunnel_through(
    stream: TcpStream,
    target: &Target,
    via: Via,
) -> Result<impl Connection + use<>, Failure> {
    let to = format!("{}:{}", via.target.host, via.target.port);
    let request = Request::connect(to.parse::<Uri>().map_err(Failure::because)?).header(HOST, to);
    let mut request = request.body(Either::Right(Full::default())).map_err(Failure::because)?;
    request.headers_mut().extend(via.authorization.map(|value| (PROXY_AUTHORIZATION, value)));
    let response = send(stream, request).await?;
    match response.status() {
        status if status.is_success() => {
            Ok(TokioIo::new(upgrade::on(response).await.map_err(Failure::because)?))
        }
        // Many take names only.
        StatusCode::FORBIDDEN if via.target != *target => Err(Failure::Refused(unchecked(target))),
        status => Err(Failure::because(format!("the worker's own proxy answered {status}"))),
    }
}

/// One request on a connection of its own, so that no other can follow it unjudged.
async fn send(stream: TcpStream, request: Request<Body>) -> Result<Response<Incoming>, Failure> {
    let handshake = hyper::client::conn::http1::handshake(TokioIo::new(stream));
    let (mut sender, connection) = handshake.await.map_err(Failure::because)?;
    // It ends when the response is read or dropped.
    tokio::spawn(connection.with_upgrades());
    sender.send_request(request).await.map_err(Failure::because)
}

/// Removes the headers that are about one connection.
fn strip(headers: &mut HeaderMap) {
    for name in ["connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "upgrade"] {
        headers.remove(name);
    }
}

fn say(status: StatusCode, what: &str) -> Response<Body> {
    let text = format!("Pitcrew's sandbox {what}");
    let mut response = Response::new(Either::Right(Full::from(format!("{text}\n"))));
    *response.status_mut() = status;
    response.headers_mut().insert(CONNECTION, hyper::header::HeaderValue::from_static("close"));
    // Of a refused tunnel, clients show the status line at most.
    if let Ok(phrase) = hyper::ext::ReasonPhrase::try_from(text) {
        response.extensions_mut().insert(phrase);
    }
    response
}
