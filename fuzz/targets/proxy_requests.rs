//! The egress proxy's reading of requests, hosts and addresses, and its rules. Only pure functions are called, so
//! no name is looked up and no socket is opened.
//!
//! The input's first line is a request's method and address. Each further line is an entry of a list of hosts.

#![no_main]

use std::{
    net::{IpAddr, Ipv4Addr},
    sync::{Arc, LazyLock},
};

use http::Request;
use libfuzzer_sys::fuzz_target;
use pitcrew_sandbox::{
    Credential, Egress, Forward, HostPattern, Rules, Target, Upstream, is_public, target_of,
};
use url::Url;

static CREDENTIAL: LazyLock<Credential> = LazyLock::new(|| {
    let url = Url::parse("http://registry.example/team").expect("a valid address");
    Credential::new(&url, "Bearer made-up-token").expect("a valid credential")
});

fuzz_target!(|input: &[u8]| {
    let input = String::from_utf8_lossy(input);
    let (line, list) = input.split_once('\n').unwrap_or((&input, ""));
    let entries: Vec<_> = list.lines().take(8).map(String::from).collect();
    let upstream =
        Upstream { https: Url::parse("http://proxy.example").ok(), http: None, no_proxy: list.into() };
    let egress = Arc::new(Egress { upstream, ..Egress::default() });
    let rules = Rules::new(egress.clone(), &entries);
    for entry in &entries {
        read_entry(entry);
        Target::new(entry, 443).inspect(|target| judge(target, &rules, &egress));
    }

    let (method, address) = line.split_once(' ').unwrap_or(("GET", line));
    let Ok(request) = Request::builder().method(method).uri(address).body(()) else { return };
    if let Some(target) = target_of(&request) {
        judge(&target, &rules, &egress);
        let written = request.uri().authority().expect("a target has a host").as_str();
        let port = written.rsplit(['@', ']']).next().and_then(|rest| rest.split_once(':'));
        if let Some((_, port)) = port.filter(|(_, port)| !port.is_empty()) {
            assert_eq!(port.parse(), Ok(target.port), "the request goes to another port than it names");
        }
    }
    if CREDENTIAL.covers(&request) {
        let url = Url::parse(&format!("http://registry.example{}", request.uri().path()));
        let path = url.expect("a valid address").path().to_owned();
        let is_plain = request.uri().path().starts_with("/team");
        assert!(
            !is_plain || path == "/team" || path.starts_with("/team/"),
            "the credential leaves its folder"
        );
    }
});

fn read_entry(entry: &str) {
    if let Ok(pattern) = entry.parse::<HostPattern>() {
        assert_eq!(pattern.to_string().parse(), Ok(pattern));
    }
    if let Ok(forward) = entry.parse::<Forward>() {
        assert_eq!(forward.to_string().parse(), Ok(forward));
    }
    if let Some((url, value)) = entry.split_once(' ')
        && let Ok(url) = Url::parse(url)
        && let Ok(credential) = Credential::new(&url, value)
    {
        assert!(
            credential.secrets().iter().all(|secret| !secret.is_empty()),
            "every answer holds this secret"
        );
    }
}

fn judge(target: &Target, rules: &Rules, egress: &Arc<Egress>) {
    let verdict = rules.admit(target);
    for spelling in spellings(target) {
        if let Some(other) = Target::new(&spelling, target.port) {
            assert_eq!(rules.admit(&other), verdict, "{spelling} is judged otherwise");
        }
    }
    if let Err(refusal) = verdict {
        let cured = Rules::new(egress.clone(), &[refusal.host]);
        assert_eq!(cured.admit(target), Ok(()), "listing the refused host does not admit it");
    }
    rules.upstream(target, true);

    let Some(address) = target.literal() else { return };
    assert_eq!(rules.sift(target, vec![address], is_public).is_ok(), is_public(address));
    if let IpAddr::V4(address) = address
        && !is_public(address.into())
    {
        for spelling in inside_ipv6(address) {
            assert!(!is_public(spelling.parse().expect("a valid address")), "{spelling} counts as public");
        }
    }
}

fn spellings(target: &Target) -> Vec<String> {
    let host = target.host.to_string();
    let encoded = host.bytes().map(|byte| format!("%{byte:02x}")).collect();
    let mut all = vec![host.to_uppercase(), format!("{host}."), host.replace('.', "。"), encoded];
    if let Some(IpAddr::V4(address)) = target.literal() {
        let ([a, b, c, d], bits) = (address.octets(), address.to_bits());
        all.extend([bits.to_string(), format!("{bits:#x}"), format!("0{a:o}.{b:#x}.{c}.{d}")]);
    }
    all
}

/// Writes an address as a mapped, a compatible, a NAT64 and a 6to4 address.
fn inside_ipv6(address: Ipv4Addr) -> [String; 4] {
    let bits = address.to_bits();
    [
        format!("::ffff:{address}"),
        format!("::{address}"),
        format!("64:ff9b::{address}"),
        format!("2002:{:x}:{:x}::1", bits >> 16, bits & 0xffff),
    ]
}
