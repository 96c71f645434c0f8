//! Opening the connection for a request, to an address that was checked or to the upstream proxy.

use std::{
    fmt::Display,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, ToSocketAddrs, UdpSocket},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use hyper::header::HeaderValue;
use percent_encoding::percent_decode_str;
use tokio::{net::TcpStream, sync::Semaphore, task::JoinSet, time::timeout};
use url::Url;

use super::{
    Refusal, address,
    pattern::Target,
    rules::{Rules, is_worker},
};

const TIMEOUT: Duration = Duration::from_secs(30);
/// How long an address has to itself before the next is tried too.
const HEAD_START: Duration = Duration::from_millis(250);
const MAX_ADDRESSES: usize = 16;
/// A look-up keeps its thread after its asker has gone, and the instances' watches need threads too.
static LOOK_UPS: Semaphore = Semaphore::const_new(64);

/// Why a connection was not made.
pub(super) enum Failure {
    Refused(Refusal),
    Unreachable(String),
}

impl Failure {
    pub fn because(cause: impl Display) -> Self {
        Self::Unreachable(cause.to_string())
    }
}

/// What to tell the upstream proxy.
pub(super) struct Via {
    /// The target, or its checked address.
    pub target: Target,
    pub authorization: Option<HeaderValue>,
}

pub(super) async fn dial(
    rules: &Rules,
    target: &Target,
    is_tunnel: bool,
) -> Result<(TcpStream, Option<Via>), Failure> {
    rules.admit(target).map_err(Failure::Refused)?;
    let checked = |addresses| rules.sift(target, addresses, is_public).map_err(Failure::Refused);
    let Some(proxy) = rules.upstream(target, is_tunnel) else {
        return Ok((connect(checked(resolve(target).await?)?, target.port).await?, None));
    };

    let mut onward = target.clone();
    if !rules.may_be_private(target) {
        match (resolve(target).await, rules.is_vouched_for(target)) {
            (Ok(addresses), true) => drop(checked(addresses)?),
            (Ok(addresses), false) => onward = Target::at(checked(addresses)?[0], target.port),
            // Behind a proxy, public names often have no address.
            (Err(_), true) => {}
            (Err(_), false) => return Err(Failure::Refused(unchecked(target))),
        }
    }
    let at = proxy.host_str().zip(proxy.port_or_known_default()).filter(|_| proxy.scheme() == "http");
    let at = at.and_then(|(host, port)| Target::new(host, port));
    let at = at
        .ok_or_else(|| Failure::because("the worker's HTTPS_PROXY and HTTP_PROXY must begin with http://"))?;
    let stream = async { connect(resolve(&at).await?, at.port).await }.await;
    let stream = stream.map_err(|_| Failure::because("the worker's own proxy does not answer"))?;
    Ok((stream, Some(Via { target: onward, authorization: authorization(proxy) })))
}

/// Connects without checks, to a target that the operator chose.
pub(super) async fn direct(target: &Target) -> Result<TcpStream, Failure> {
    connect(resolve(target).await?, target.port).await
}

/// Makes the refusal for a name that the upstream proxy would have to look up.
pub(super) fn unchecked(target: &Target) -> Refusal {
    let cure = format!(
        "Have the operator add {target} to PITCREW_SANDBOX_HOSTS, so that the worker's proxy is given the name."
    );
    Refusal { host: target.to_string(), cure }
}

/// Looks a target up, and returns at least one address.
async fn resolve(target: &Target) -> Result<Vec<IpAddr>, Failure> {
    if let Some(address) = target.literal() {
        return Ok(vec![address]);
    } else if is_worker(target) {
        return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
    }
    let name = (target.host.to_string(), target.port);
    let look_up = async {
        let turn = LOOK_UPS.acquire().await.ok()?;
        tokio::task::spawn_blocking(move || name.to_socket_addrs().ok().inspect(|_| drop(turn))).await.ok()?
    };
    let found: Vec<_> = timeout(TIMEOUT, look_up)
        .await
        .into_iter()
        .flatten()
        .flatten()
        .map(|it| it.ip())
        .take(MAX_ADDRESSES)
        .collect();
    if found.is_empty() { Err(Failure::because("the worker finds no address for it")) } else { Ok(found) }
}

/// Whether an address is public. The worker's own is not, whatever its range. Connecting a datagram socket sends
/// nothing.
fn is_public(address: IpAddr) -> bool {
    let any =
        if address.is_ipv4() { IpAddr::from(Ipv4Addr::UNSPECIFIED) } else { Ipv6Addr::UNSPECIFIED.into() };
    let source = || UdpSocket::bind((any, 0)).and_then(|it| it.connect((address, 9)).and(it.local_addr()));
    address::is_public(address) && !source().is_ok_and(|source| source.ip() == address)
}

async fn connect(addresses: Vec<IpAddr>, port: u16) -> Result<TcpStream, Failure> {
    let mut attempts = JoinSet::new();
    for (turn, address) in (0..).zip(addresses) {
        attempts.spawn(async move {
            tokio::time::sleep(HEAD_START * turn).await;
            let stream = timeout(TIMEOUT, TcpStream::connect((address, port))).await??;
            stream.set_nodelay(true).map(|()| stream)
        });
    }
    let mut cause = String::new();
    while let Some(Ok(attempt)) = attempts.join_next().await {
        match attempt {
            Ok(stream) => return Ok(stream),
            Err(error) => cause = error.to_string(),
        }
    }
    Err(Failure::Unreachable(cause))
}

fn authorization(proxy: &Url) -> Option<HeaderValue> {
    let pair = format!("{}:{}", proxy.username(), proxy.password().unwrap_or_default());
    let encoded = BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<_>>());
    format!("Basic {encoded}").parse().ok().filter(|_| pair != ":")
}
