//! Whether an instance may reach a target, by its policy's list and the operator's. Nothing here touches the network.

use std::{net::IpAddr, sync::Arc};

use ipnet::IpNet;
use url::{Host, Url};

use super::{Credential, Egress, HostPattern, Refusal, WORKER, pattern::Target};

const POLICY: &str = "sandboxNetworkAllow in the policy";

/// The hosts that one instance may reach.
pub struct Rules {
    egress: Arc<Egress>,
    listed: Vec<HostPattern>,
    mirrors: Vec<Target>,
    /// Whether `listed` is the operator's list for runs, beside which no other counts.
    is_for_runs: bool,
}

impl Rules {
    pub fn new(egress: Arc<Egress>, hosts: &[String]) -> Self {
        let target = |url: Url| Target::new(url.host_str()?, url.port_or_known_default()?);
        let mirrors = egress.mirrors.inside().into_iter().flatten().filter_map(target).collect();
        Self {
            egress,
            listed: hosts.iter().flat_map(|host| host.parse()).collect(),
            mirrors,
            is_for_runs: false,
        }
    }

    /// Every public host and every private one that the operator has named, within the operator's cap.
    pub fn open(egress: Arc<Egress>) -> Self {
        let mut rules = Self::new(egress, &["*".to_owned()]);
        rules.listed.extend(rules.egress.private_hosts.iter().cloned());
        rules
    }

    /// The operator has named a registry's host as a mirror's is named, by giving a credential for it.
    pub fn with_registries(mut self, credentials: &[Credential]) -> Self {
        self.mirrors.extend(credentials.iter().map(|credential| credential.target.clone()));
        self
    }

    pub fn for_runs(egress: &Egress, hosts: &[HostPattern]) -> Self {
        let egress =
            Egress { private_hosts: hosts.into(), upstream: egress.upstream.clone(), ..Egress::default() };
        Self { egress: egress.into(), listed: hosts.into(), mirrors: Vec::new(), is_for_runs: true }
    }

    /// Judges a target by its name alone, since even looking a name up sends it out.
    pub fn admit(&self, target: &Target) -> Result<(), Refusal> {
        let covers = |list: &[HostPattern]| list.iter().any(|entry| entry.covers(target));
        let (is_listed, is_allowed) = match self.mirrors.contains(target) {
            true => (!self.listed.is_empty(), true),
            false => (covers(&self.listed), self.egress.hosts.as_deref().is_none_or(covers)),
        };
        let cure = match (is_listed, is_allowed) {
            (true, true) => return Ok(()),
            _ if self.is_for_runs => format!("Have the operator add {target} to PITCREW_RUN_HOSTS."),
            (false, true) => format!("Add {target} to {POLICY}."),
            (true, false) => format!("Have the operator add {target} to PITCREW_SANDBOX_HOSTS."),
            (false, false) => {
                format!("Add {target} to {POLICY}, and have the operator add it to PITCREW_SANDBOX_HOSTS.")
            }
        };
        Err(Refusal { host: target.to_string(), cure })
    }

    /// Whether an admitted target may have any address at all.
    pub fn may_be_private(&self, target: &Target) -> bool {
        self.mirrors.contains(target)
            || names(&self.egress.private_hosts, target) && names(&self.listed, target)
    }

    /// Returns those of an admitted target's addresses that may be dialled.
    pub fn sift(
        &self,
        target: &Target,
        mut addresses: Vec<IpAddr>,
        is_public: impl Fn(IpAddr) -> bool,
    ) -> Result<Vec<IpAddr>, Refusal> {
        addresses.retain(|address| self.may_be_private(target) || is_public(*address));
        if self.is_for_runs && !self.listed.iter().any(|entry| entry.is_one_host() && entry.covers(target)) {
            addresses.retain(|address| !is_the_workers(*address));
        }
        let cure = match (names(&self.listed, target), names(&self.egress.private_hosts, target)) {
            _ if !addresses.is_empty() => return Ok(addresses),
            _ if self.is_for_runs => "have the operator add it by name to PITCREW_RUN_HOSTS".into(),
            (true, _) => "have the operator add it to PITCREW_SANDBOX_PRIVATE_HOSTS".into(),
            (false, true) => format!("add it by name to {POLICY}"),
            (false, false) => {
                format!(
                    "add it by name to {POLICY}, and have the operator add it to PITCREW_SANDBOX_PRIVATE_HOSTS"
                )
            }
        };
        Err(Refusal { host: target.to_string(), cure: format!("{target} has a private address: {cure}.") })
    }

    /// Whether the upstream proxy may look the name up itself, where nobody here can check the answer.
    pub fn is_vouched_for(&self, target: &Target) -> bool {
        self.may_be_private(target) || self.egress.hosts.as_deref().is_some_and(|hosts| names(hosts, target))
    }

    pub fn upstream(&self, target: &Target, is_tunnel: bool) -> Option<&Url> {
        let upstream = &self.egress.upstream;
        let proxy = if is_tunnel { &upstream.https } else { &upstream.http };
        let is_exempt = is_worker(target)
            || self.is_for_runs && target.is_loopback()
            || upstream.no_proxy.split([',', ' ']).any(|it| exempts(it, target));
        proxy.as_ref().filter(|_| !is_exempt)
    }
}

pub(super) fn is_worker(target: &Target) -> bool {
    matches!(&target.host, Host::Domain(name) if name == WORKER)
}

/// Whether an address is on the worker's loopback or its link, where a cloud hands out the worker's own
/// credentials.
fn is_the_workers(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(it) => it.is_loopback() || it.is_unspecified() || it.is_link_local(),
        IpAddr::V6(it) => it.is_loopback() || it.is_unspecified() || it.is_unicast_link_local(),
    }
}

/// Whether the list names the target. `*` names nothing.
fn names(list: &[HostPattern], target: &Target) -> bool {
    list.iter().any(|entry| !entry.is_any() && entry.covers(target))
}

/// An entry of `NO_PROXY`: `*`, an address, a range, or a name and all below it.
fn exempts(entry: &str, target: &Target) -> bool {
    if let Ok(range) = entry.parse::<IpNet>().or_else(|_| entry.parse::<IpAddr>().map(IpNet::from)) {
        return target.literal().is_some_and(|address| range.contains(&address));
    }
    let name = entry.strip_suffix(&format!(":{}", target.port)).unwrap_or(entry);
    let ending = format!(".{}", name.trim_start_matches(['*', '.']).to_ascii_lowercase());
    entry == "*" || format!(".{}", target.host).ends_with(&ending)
}

#[cfg(test)]
mod tests {
    use super::{super::address::is_public, *};

    fn rules(policy: &str, cap: Option<&str>, private: &str) -> Rules {
        let list = |text: &str| text.split_whitespace().map(|it| it.parse().unwrap()).collect();
        let mut egress = Egress { hosts: cap.map(list), private_hosts: list(private), ..Egress::default() };
        egress.mirrors.npm = "https://mirror.example.net/npm".parse().ok();
        Rules::new(egress.into(), &policy.split_whitespace().map(String::from).collect::<Vec<_>>())
    }

    fn target(host: &str) -> Target {
        Target::new(host, 443).unwrap()
    }

    #[test]
    fn a_private_address_takes_both_the_operator_and_the_policy() {
        let (host, private, public) = (target("a.example.com"), [10, 0, 0, 1].into(), [11, 0, 0, 1].into());
        let sift = |policy, list, addresses| rules(policy, None, list).sift(&host, addresses, is_public);
        assert_eq!(sift("*.example.com", "a.example.com", vec![private]), Ok(vec![private]));
        assert_eq!(sift("a.example.com", "", vec![private, public]), Ok(vec![public]));
        assert!(sift("a.example.com", "", vec![private]).unwrap_err().cure.contains("_PRIVATE_HOSTS"));
        assert!(sift("a.example.com", "*", vec![private]).is_err());
        assert!(sift("*", "a.example.com", vec![private]).unwrap_err().cure.contains("sandboxNetworkAllow"));
        assert!(rules("", None, "a.example.com").admit(&host).is_err());
    }

    #[test]
    fn the_cap_binds_every_policy_and_no_mirror() {
        let capped = rules("*", Some("*.example.com"), "");
        assert!(
            capped.admit(&target("a.example.com")).is_ok() && capped.is_vouched_for(&target("a.example.com"))
        );
        assert!(capped.admit(&target("example.org")).unwrap_err().cure.contains("PITCREW_SANDBOX_HOSTS"));
        assert!(!rules("example.org", Some("*"), "").is_vouched_for(&target("example.org")));

        let mirror = target("mirror.example.net");
        assert!(capped.admit(&mirror).is_ok() && capped.may_be_private(&mirror));
        assert!(rules("", None, "").admit(&mirror).is_err());
    }

    #[test]
    fn a_run_has_the_operators_list_and_no_other() {
        let hosts = ["*.example.com", "a.example.org"].map(|it| it.parse().unwrap());
        let rules = Rules::for_runs(&rules("*", Some("example.net"), "example.net").egress, &hosts);
        for host in ["example.net", "mirror.example.net"] {
            assert!(rules.admit(&target(host)).unwrap_err().cure.contains("PITCREW_RUN_HOSTS"));
        }
        let sift = |host, address: [u8; 4]| rules.sift(&target(host), vec![address.into()], is_public);
        assert!(
            rules.admit(&target("a.example.com")).is_ok() && sift("a.example.com", [10, 0, 0, 1]).is_ok()
        );
        assert!(
            sift("a.example.com", [127, 0, 0, 1]).unwrap_err().cure.contains("by name to PITCREW_RUN_HOSTS")
        );
        assert!(sift("a.example.org", [127, 0, 0, 1]).is_ok());
    }

    #[test]
    fn no_proxy_is_read_as_other_programs_read_it() {
        for entry in ["*", "example.com", ".example.com", "*.Example.com", "a.example.com:443"] {
            assert!(exempts(entry, &target("a.example.com")), "{entry}");
        }
        for entry in ["", "ample.com", "a.example.com:80", "10.0.0.0/8"] {
            assert!(!exempts(entry, &target("a.example.com")), "{entry}");
        }
        assert!(exempts("10.0.0.0/8", &target("10.1.1.1")) && exempts("::1", &target("[::1]")));
    }
}
