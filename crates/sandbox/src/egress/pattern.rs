//! Where a request wants to go, and the entries of a list of hosts.

use std::{fmt, net::IpAddr, str::FromStr};

use url::Host;

const USUAL_PORTS: [u16; 2] = [80, 443];
const MAX_NAME_BYTES: usize = 253;

/// A host and a port that a command asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub host: Host,
    pub port: u16,
}

impl Target {
    pub fn new(host: &str, port: u16) -> Option<Self> {
        Some(Self { host: parse_host(host)?, port }).filter(|_| port > 0)
    }

    pub fn at(address: IpAddr, port: u16) -> Self {
        let host = match address {
            IpAddr::V4(address) => Host::Ipv4(address),
            IpAddr::V6(address) => Host::Ipv6(address),
        };
        Self { host, port }
    }

    pub fn literal(&self) -> Option<IpAddr> {
        match self.host {
            Host::Domain(_) => None,
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
        }
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.host)
    }
}

fn is_loopback(host: &Host) -> bool {
    match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    }
}

/// Writes a target as the entry that would list it.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match USUAL_PORTS.contains(&self.port) {
            true => write!(f, "{}", self.host),
            false => write!(f, "{}:{}", self.host, self.port),
        }
    }
}

/// Parses a host into one spelling: lower case, no final dot, and an address as an address however it was
/// written.
fn parse_host(text: &str) -> Option<Host> {
    let host = Host::parse(
        Some(text.strip_suffix('.').unwrap_or(text)).filter(|text| text.len() <= MAX_NAME_BYTES)?,
    )
    .ok()?;
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    match &host {
        // A name grows when it is turned into ASCII.
        Host::Domain(name) if name.len() > MAX_NAME_BYTES || !name.split('.').all(is_label) => None,
        _ => Some(host),
    }
}

/// The hosts that a pattern covers.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Hosts {
    Any,
    /// Every name below this one, which is kept with its leading dot.
    Below(String),
    One(Host),
}

/// An entry of a list of hosts: `example.com`, `*.example.com`, an address or `*`. Each may have a `:port`,
/// and without one it means 80 and 443.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostPattern {
    hosts: Hosts,
    port: Option<u16>,
}

impl HostPattern {
    pub fn is_any(&self) -> bool {
        self.hosts == Hosts::Any
    }

    pub fn is_loopback(&self) -> bool {
        matches!(&self.hosts, Hosts::One(host) if is_loopback(host))
    }

    pub(super) fn is_one_host(&self) -> bool {
        matches!(self.hosts, Hosts::One(_))
    }

    /// Returns the pattern's target, if it has just one.
    pub(super) fn only(&self) -> Option<Target> {
        let Hosts::One(host) = &self.hosts else { return None };
        Some(Target { host: host.clone(), port: self.port? })
    }

    pub(crate) fn covers_url(&self, url: &url::Url) -> bool {
        let target =
            url.host_str().zip(url.port_or_known_default()).and_then(|(host, port)| Target::new(host, port));
        target.is_some_and(|target| self.covers(&target))
    }

    pub(super) fn covers(&self, target: &Target) -> bool {
        self.port.map_or(USUAL_PORTS.contains(&target.port), |port| port == target.port)
            && match (&self.hosts, &target.host) {
                (Hosts::Any, _) => true,
                (Hosts::Below(ending), host) => matches!(host, Host::Domain(name) if name.ends_with(ending)),
                (Hosts::One(one), host) => one == host,
            }
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hosts {
            Hosts::Any => f.write_str("*"),
            Hosts::Below(ending) => write!(f, "*{ending}"),
            Hosts::One(host) => write!(f, "{host}"),
        }?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

impl FromStr for HostPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
                Some((host, port)) => (host, Some(port.parse().ok().filter(|port| *port > 0)?)),
                None => (text, None),
            };
            let hosts = match (host, host.strip_prefix("*.").map(parse_host)) {
                ("*", _) => Hosts::Any,
                (_, Some(Some(Host::Domain(name)))) => Hosts::Below(format!(".{name}")),
                _ => Hosts::One(parse_host(host)?),
            };
            Some(Self { hosts, port })
        };
        parse().ok_or("a host such as example.com, *.example.com or example.com:8443")
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn an_entry_covers_its_hosts_and_ports_and_no_others() {
        let cases = [
            ("Example.com", "EXAMPLE.com.", 443, true),
            ("example.com", "example.com", 22, false),
            ("example.com", "a.example.com", 443, false),
            ("example.com:8443", "example.com", 8443, true),
            ("example.com:8443", "example.com", 443, false),
            ("*.example.com", "a.b.example.com", 80, true),
            ("*.example.com", "example.com", 80, false),
            ("*.example.com", "badexample.com", 80, false),
            ("*.example.com", "a.example.com.example.net", 80, false),
            ("*", "example.net", 25, false),
            ("127.0.0.1", "0x7f.1", 80, true),
            ("[::1]:81", "[0::1]", 81, true),
        ];
        for (entry, host, port, expected) in cases {
            let covers = entry.parse::<HostPattern>().unwrap().covers(&Target::new(host, port).unwrap());
            assert_eq!(covers, expected, "{entry} and {host}:{port}");
        }
        for entry in
            ["", "https://example.com", "example.com/a", "a.*.com", "*example.com", "a:0", "::1", "*.1"]
        {
            assert!(entry.parse::<HostPattern>().is_err(), "{entry}");
        }
    }

    #[test]
    fn a_name_that_is_too_long_in_ascii_is_no_host() {
        assert_eq!(Target::new(&["ü"; 32].join("."), 443), None);
        assert!(Target::new(&["ü"; 31].join("."), 443).is_some());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn what_a_refusal_says_to_add_opens_that_target(host in r"[a-cX0-9.:*%\[\]é_-]{0,9}", port in 0..500u16) {
            if let Ok(entry) = host.parse::<HostPattern>() {
                prop_assert_eq!(entry.to_string().parse(), Ok(entry));
            }
            if let Some(target) = Target::new(&host, port) {
                prop_assert!(target.to_string().parse::<HostPattern>().unwrap().covers(&target));
            }
        }
    }
}
