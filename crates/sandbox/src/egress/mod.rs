//! The egress proxy, a sandbox's only way out.

mod address;
mod clients;
mod credential;
mod dial;
mod exchange;
mod forward;
mod pattern;
mod proxy;
mod pump;
mod rules;
mod screen;
mod socket;
mod tls;

use std::path::PathBuf;

pub use address::is_public;
pub(crate) use clients::{Clients, UV_MIRROR};
pub use credential::Credential;
pub use forward::Forward;
pub use pattern::{HostPattern, Target};
pub(crate) use proxy::Proxy;
pub use proxy::target_of;
pub(crate) use pump::pump;
pub use rules::Rules;
use serde::{Deserialize, Serialize};
pub(crate) use tls::Tls;
use url::Url;

/// The proxy's port on an instance's loopback: one that tests are unlikely to want.
const PORT: u16 = 31280;
/// The worker's own loopback, since inside `localhost` is the instance's.
const WORKER: &str = "worker.internal";

/// The operator's settings for what sandboxes reach.
#[derive(Clone, Default)]
pub struct Egress {
    /// What policies may list. `None` is anything.
    pub hosts: Option<Vec<HostPattern>>,
    /// The hosts that may have an address that is not public.
    pub private_hosts: Vec<HostPattern>,
    pub upstream: Upstream,
    pub ca_file: Option<PathBuf>,
    pub mirrors: Mirrors,
}

/// The worker's own proxies, with their credentials.
#[derive(Clone, Default)]
pub struct Upstream {
    pub http: Option<Url>,
    pub https: Option<Url>,
    pub no_proxy: String,
}

/// The operator's package mirrors.
#[derive(Clone, Debug, Default)]
pub struct Mirrors {
    pub npm: Option<Url>,
    pub pip: Option<Url>,
    pub cargo: Option<Url>,
    pub go: Option<Url>,
}

impl Mirrors {
    /// Returns the mirrors' addresses as commands in a sandbox must write them.
    pub(crate) fn inside(&self) -> [Option<Url>; 4] {
        [&self.npm, &self.pip, &self.cargo, &self.go].map(|url| {
            let mut url = url.clone()?;
            if matches!(url.host_str()?, "localhost" | "127.0.0.1" | "[::1]") {
                url.set_host(Some(WORKER)).ok()?;
            }
            Some(url)
        })
    }
}

/// A request that the proxy refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    /// Exactly what to add to a list.
    pub host: String,
    /// A sentence that names the list.
    pub cure: String,
}
