//! An instance's proxy: it takes HTTP and CONNECT requests from the port forwarder, and judges each one.

use std::{
    collections::BTreeSet,
    convert::Infallible,
    io,
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use http_body_util::Either;
use hyper::{
    Method, Request, Response, StatusCode,
    body::Incoming,
    client::conn::http1::SendRequest,
    header::{HOST, PROXY_AUTHORIZATION},
    server::conn::http1,
    service::service_fn,
    upgrade::{self, OnUpgrade},
};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{net::UnixStream, task::JoinSet};

use super::{
    Credential, Egress, PORT, Refusal, Tls,
    dial::{Failure, dial},
    exchange::{self, Body, Connection, authority, pass_back, say, send, sender, strip, whole},
    pattern::Target,
    pump,
    rules::Rules,
    screen::Reply,
    socket::listen,
    tls::server_name,
};
use crate::{Needs, threads::locked};

const MAX_HEAD_BYTES: usize = 64 * 1024;
const HEAD_PATIENCE: Duration = Duration::from_secs(30);
const MAX_REFUSALS: usize = 20;
const MAX_USED_HOSTS: usize = 200;

/// The two ends of a tunnel that has been agreed to, and where it leads.
type Tunnel = (OnUpgrade, Box<dyn Connection>, Target);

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
    credentials: Vec<Credential>,
    tls: Option<Tls>,
}

impl Proxy {
    pub fn start(folder: &Path, egress: &Arc<Egress>, needs: &Needs, tls: Option<Tls>) -> io::Result<Self> {
        let rules = match &needs.access {
            Some(access) => Rules::for_runs(egress, &access.hosts),
            None if needs.is_open => Rules::open(egress.clone()),
            None => Rules::new(egress.clone(), &needs.hosts),
        };
        let (rules, credentials) =
            (Mutex::new(Arc::new(rules.with_registries(&needs.credentials))), needs.credentials.clone());
        let filter = Arc::new(HostFilter {
            rules,
            used_hosts: Mutex::default(),
            refusals: Mutex::default(),
            credentials,
            tls,
        });
        let mut tasks = JoinSet::new();
        let serving = filter.clone();
        tasks.spawn(listen(folder, PORT, move |stream| serving.clone().serve(stream))?);
        for forward in needs.access.iter().flat_map(|access| access.all_forwards()) {
            tasks.spawn(listen(folder, forward.port(), move |stream| forward.clone().carry(stream))?);
        }
        Ok(Self { filter, _tasks: tasks })
    }

    pub fn limit_hosts(&self, egress: &Arc<Egress>, hosts: &[String]) {
        *locked(&self.filter.rules) =
            Arc::new(Rules::new(egress.clone(), hosts).with_registries(&self.filter.credentials));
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
        server().serve_connection(TokioIo::new(stream), service).with_upgrades().await.ok()?;
        let (inside, outside, target) = locked(&tunnel).take()?;
        let inside = TokioIo::new(inside.await.ok()?);
        let has_credential = self.credentials.iter().any(|it| it.is_tls && it.target == target);
        let Some(tls) = self.tls.as_ref().filter(|_| has_credential) else {
            return pump(inside, outside).await.ok();
        };

        let inside = tokio::time::timeout(HEAD_PATIENCE, tls.inside.accept(inside)).await.ok()?.ok()?;
        let registry = tokio::sync::Mutex::new(Registry { unused: Some(outside), sender: None });
        let service = service_fn(|request| async {
            let relayed = self.relay(request, &target, tls, &mut *registry.lock().await).await;
            Ok::<_, Infallible>(relayed.unwrap_or_else(|failure| self.explain(failure, &target)))
        });
        server().serve_connection(TokioIo::new(inside), service).await.ok()
    }

    /// Sends on a request that came through a tunnel to a private registry.
    async fn relay(
        &self,
        mut request: Request<Incoming>,
        target: &Target,
        tls: &Tls,
        registry: &mut Registry,
    ) -> Result<Response<Reply>, Failure> {
        let rules = Arc::clone(&locked(&self.rules));
        rules.admit(target).map_err(Failure::Refused)?;
        let is_open = match &mut registry.sender {
            Some(sender) => sender.ready().await.is_ok(),
            None => false,
        };
        let sender = match registry.sender.take().filter(|_| is_open) {
            Some(sender) => sender,
            None => {
                let stream = match registry.unused.take() {
                    Some(stream) => stream,
                    None => {
                        let (stream, via) = dial(&rules, target, true).await?;
                        exchange::tunnel(stream, target, via).await?
                    }
                };
                let name = server_name(target).try_into().map_err(Failure::because)?;
                sender(tls.outside.connect(name, stream).await.map_err(Failure::because)?).await?
            }
        };
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        *request.uri_mut() = path.parse().map_err(Failure::because)?;
        let credential = self.address(&mut request, target, true)?;
        let response = registry.sender.insert(sender).send_request(request.map(Either::Left)).await;
        pass_back(response.map_err(Failure::because)?, credential)
    }

    /// Makes a request's headers fit for its target, and returns the credential that it was given.
    fn address(
        &self,
        request: &mut Request<Incoming>,
        target: &Target,
        is_tls: bool,
    ) -> Result<Option<&Credential>, Failure> {
        strip(request.headers_mut());
        // Another name here could pick another site at the same address.
        let host = authority(target, if is_tls { 443 } else { 80 }).parse().map_err(Failure::because)?;
        request.headers_mut().insert(HOST, host);
        Ok(Credential::find(&self.credentials, target, is_tls, request).inspect(|it| it.sign(request)))
    }

    async fn answer(&self, request: Request<Incoming>, tunnel: &Mutex<Option<Tunnel>>) -> Response<Reply> {
        let Some(target) = target_of(&request) else {
            return say(
                StatusCode::BAD_REQUEST,
                "takes CONNECT HOST:PORT, and requests for http:// addresses.",
            );
        };
        self.pass(request, &target, tunnel).await.unwrap_or_else(|failure| self.explain(failure, &target))
    }

    fn explain(&self, failure: Failure, target: &Target) -> Response<Reply> {
        match failure {
            Failure::Unreachable(cause) => {
                say(StatusCode::BAD_GATEWAY, &format!("cannot reach {target}: {cause}."))
            }
            Failure::Refused(refusal) => {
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
    ) -> Result<Response<Reply>, Failure> {
        let is_tunnel = request.method() == Method::CONNECT;
        let rules = Arc::clone(&locked(&self.rules));
        let (stream, via) = dial(&rules, target, is_tunnel).await?;
        self.note_used(target.to_string());
        if is_tunnel {
            let outside = exchange::tunnel(stream, target, via).await?;
            *locked(tunnel) = Some((upgrade::on(&mut request), outside, target.clone()));
            return Ok(Response::new(whole(String::new())));
        }

        let credential = self.address(&mut request, target, false)?;
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        let uri =
            via.as_ref().map_or(path.into(), |via| format!("http://{}{path}", authority(&via.target, 80)));
        *request.uri_mut() = uri.parse().map_err(Failure::because)?;
        request
            .headers_mut()
            .extend(via.as_ref().and_then(|via| Some((PROXY_AUTHORIZATION, via.authorization.clone()?))));
        let response = send(stream, request.map(Either::Left)).await?;
        let status = response.status();
        let has_credentials = via.is_some_and(|via| via.authorization.is_some());
        if status == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
            return Err(Failure::because(format!("the worker's own proxy answered {status}")));
        } else if has_credentials && (status.is_client_error() || status.is_server_error()) {
            // A proxy's error page may quote the request that it got.
            return Ok(say(status, &format!("got {status} for {target}.")));
        }
        pass_back(response, credential)
    }
}

/// The way to a private registry from one tunnel. Its connection is kept for the tunnel's next request.
struct Registry {
    /// The stream that was opened when the tunnel was agreed to.
    unused: Option<Box<dyn Connection>>,
    sender: Option<SendRequest<Body>>,
}

fn server() -> http1::Builder {
    let mut server = http1::Builder::new();
    server.timer(TokioTimer::new()).header_read_timeout(HEAD_PATIENCE).max_buf_size(MAX_HEAD_BYTES);
    server
}

/// Returns where a request wants to go, if it is of a kind that the proxy takes.
pub fn target_of<B>(request: &Request<B>) -> Option<Target> {
    let uri = request.uri();
    // `Uri` takes any text after the host, and reports no port where that is not one.
    let after_host = uri.authority()?.as_str().rsplit('@').next()?.strip_prefix(uri.host()?)?;
    let port = match after_host {
        "" | ":" => None,
        _ => Some(after_host.strip_prefix(':')?.parse().ok()?),
    };
    let port = match *request.method() {
        Method::CONNECT => port?,
        Method::GET
        | Method::HEAD
        | Method::POST
        | Method::PUT
        | Method::PATCH
        | Method::DELETE
        | Method::OPTIONS => uri.scheme_str().filter(|scheme| *scheme == "http").and(port.or(Some(80)))?,
        // TRACE, in any spelling, would echo the upstream proxy's credentials.
        _ => return None,
    };
    Target::new(uri.host()?, port)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_goes_to_the_port_that_it_names_or_nowhere() {
        for (method, address, expected) in [
            ("GET", "http://a.example/", Some(80)),
            ("GET", "http://a.example:/", Some(80)),
            ("GET", "http://user:81@a.example:82/", Some(82)),
            ("CONNECT", "[2001:db8::1]:443", Some(443)),
            ("CONNECT", "a.example", None),
            ("GET", "http://a.example:4x/", None),
            ("GET", "http://a.example:65536/", None),
            ("GET", "http://[2001:db8::1]x:81/", None),
        ] {
            let request = Request::builder().method(method).uri(address).body(()).unwrap();
            assert_eq!(target_of(&request).map(|target| target.port), expected, "{address}");
        }
    }
}
