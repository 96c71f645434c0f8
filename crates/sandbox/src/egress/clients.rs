//! Telling the programs inside about the proxy, the certificates to trust, and the mirrors.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, Read},
    path::Path,
};

use super::{Credential, Egress, PORT, Tls};
use crate::SandboxError;

const PROXIES: [&str; 10] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "FTP_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "ftp_proxy",
    "YARN_HTTP_PROXY",
    "YARN_HTTPS_PROXY",
];
const TRUSTS: [&str; 8] = [
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "npm_config_cafile",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
];
/// The variable that points uv at the operator's mirror.
pub(crate) const UV_MIRROR: &str = "UV_DEFAULT_INDEX";
const NODE_PRELOAD: &str = "/etc/pitcrew-proxy.cjs";
const BUNDLE: &str = "/etc/pitcrew-ca.pem";
const SYSTEM_BUNDLES: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"];
const MAX_BUNDLE_BYTES: u64 = 8 << 20;

/// The variables and files that point a sandbox's programs to the proxy and the mirrors.
#[derive(Clone, Default)]
pub(crate) struct Clients {
    pub environment: Vec<(&'static str, String)>,
    /// A path inside, and its content.
    pub files: Vec<(&'static str, String)>,
}

impl Clients {
    pub fn new(egress: &Egress) -> Result<Self, SandboxError> {
        let mut clients = Self::default();
        clients.set(&PROXIES, &format!("http://127.0.0.1:{PORT}"));
        clients.set(&["NO_PROXY", "no_proxy"], "localhost,127.0.0.1,::1,0.0.0.0,sandbox");
        let java = |scheme| format!("-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={PORT}");
        clients.set(&["MAVEN_OPTS", "GRADLE_OPTS"], &["http", "https"].map(java).join(" "));
        clients.files.push((NODE_PRELOAD, include_str!("node-proxy.cjs").into()));
        clients.set(&["NODE_OPTIONS"], &format!("--require {NODE_PRELOAD}"));

        if egress.ca_file.is_some() {
            clients.trust(trusted(egress)?);
        }

        let [npm, pip, cargo, go] = egress.mirrors.inside();
        let base = |url: &url::Url| url.as_str().trim_end_matches('/').to_owned();
        if let Some(url) = npm {
            clients.set(&["npm_config_registry"], &format!("{}/", base(&url)));
            clients.set(&["YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY"], &base(&url));
        }
        if let Some(url) = pip {
            clients.set(&["PIP_INDEX_URL", UV_MIRROR], &base(&url));
            if url.scheme() == "http" {
                clients.set(&["PIP_TRUSTED_HOST"], url.authority());
            }
        }
        if let Some(url) = cargo {
            // No variable replaces a source. Cargo reads this from every folder above the one that it runs in.
            let source = "[source.crates-io]\nreplace-with = \"pitcrew\"\n[source.pitcrew]\nregistry";
            clients.files.push(("/.cargo/config.toml", format!("{source} = \"sparse+{}/\"\n", base(&url))));
        }
        if let Some(url) = go {
            clients.set(&["GOPROXY"], &base(&url));
        }
        Ok(clients)
    }

    /// Returns the clients of an instance whose registries are reached over TLS, and the proxy's part in that.
    pub fn for_registries(
        &self,
        egress: &Egress,
        credentials: &[Credential],
    ) -> io::Result<Option<(Self, Tls)>> {
        if !credentials.iter().any(|credential| credential.is_tls) {
            return Ok(None);
        }
        let (mut clients, mut bundle) = (self.clone(), trusted(egress).map_err(io::Error::other)?);
        let tls = Tls::new(credentials, &bundle).map_err(io::Error::other)?;
        bundle.insert(tls.authority.clone());
        clients.trust(bundle);
        Ok(Some((clients, tls)))
    }

    fn trust(&mut self, bundle: BTreeSet<String>) {
        self.files.retain(|(path, _)| *path != BUNDLE);
        self.files.push((BUNDLE, bundle.into_iter().collect()));
        self.environment.retain(|(name, _)| !TRUSTS.contains(name));
        self.set(&TRUSTS, BUNDLE);
    }

    fn set(&mut self, names: &[&'static str], value: &str) {
        self.environment.extend(names.iter().map(|name| (*name, value.to_owned())));
    }
}

/// Reads the operator's certificates and the system's. Most programs trust a file in place of the system's.
fn trusted(egress: &Egress) -> Result<BTreeSet<String>, SandboxError> {
    let mut bundle =
        SYSTEM_BUNDLES.iter().find_map(|path| certificates(path.as_ref()).ok()).unwrap_or_default();
    if let Some(file) = &egress.ca_file {
        bundle.extend(certificates(file).map_err(|error| {
            let file = file.display();
            SandboxError::Unfit(format!(
                "cannot use {file}: {error}. Set PITCREW_SANDBOX_CA_FILE to a PEM file"
            ))
        })?);
    }
    Ok(bundle)
}

/// Reads only the certificates of a file, since a key in the same file must stay outside.
fn certificates(file: &Path) -> io::Result<BTreeSet<String>> {
    const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
    const END: &str = "-----END CERTIFICATE-----";
    let mut bytes = Vec::new();
    if File::open(file)?.take(MAX_BUNDLE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BUNDLE_BYTES {
        return Err(io::Error::other("it is over 8 MiB"));
    }
    let text = String::from_utf8_lossy(&bytes);
    let bodies = text.split(BEGIN).skip(1).filter_map(|rest| Some(rest.split_once(END)?.0));
    let found: BTreeSet<_> =
        bodies.filter(|it| !it.contains('-')).map(|it| format!("{BEGIN}{it}{END}\n")).collect();
    if found.is_empty() { Err(io::Error::other("it holds no certificate")) } else { Ok(found) }
}
