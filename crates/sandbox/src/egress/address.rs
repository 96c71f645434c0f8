//! Which addresses belong to the public internet.

use std::{
    net::{IpAddr, Ipv4Addr},
    sync::LazyLock,
};

use ipnet::IpNet;

static SPECIAL: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let private =
        "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16";
    let reserved = "192.0.0.0/24 192.88.99.0/24 198.18.0.0/15 224.0.0.0/3 2001::/23 2002::/16";
    let examples = "192.0.2.0/24 198.51.100.0/24 203.0.113.0/24 2001:db8::/32 3fff::/20";
    // Azure's host agent, in public space.
    let platforms = "168.63.129.16/32";
    [private, reserved, examples, platforms]
        .iter()
        .flat_map(|list| list.split(' '))
        .flat_map(str::parse)
        .collect()
});

/// Judges an address by its range alone.
pub fn is_public(address: IpAddr) -> bool {
    if let IpAddr::V6(address) = address {
        match address.segments() {
            // NAT64, by which a worker without IPv4 reaches it.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
                return is_public(Ipv4Addr::from(address.to_bits() as u32).into());
            }
            // Loopback, mapped, link-local, unique local and multicast addresses all lie outside 2000::/3.
            [0x2000..0x4000, ..] => {}
            _ => return false,
        }
    }
    !SPECIAL.iter().any(|range| range.contains(&address))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_special_range_is_refused_and_its_neighbours_are_not() {
        let special = "0.0.0.0 10.1.2.3 100.64.0.1 100.127.255.255 127.9.9.9 169.254.0.1 172.31.0.1 192.168.1.1 \
            192.0.0.8 192.88.99.1 198.19.0.1 224.0.0.1 255.255.255.255 192.0.2.1 198.51.100.1 203.0.113.1 \
            168.63.129.16 :: ::1 ::ffff:11.0.0.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 fc00::1 fd00::1 fe80::1 \
            fec0::1 ff02::1 2001::1 2002:a00:1:: 2001:db8::1 3fff::1";
        let public = "11.0.0.1 100.63.255.255 100.128.0.0 172.32.0.1 223.255.255.255 2600::1 64:ff9b::b00:1";
        for (list, expected) in [(special, false), (public, true)] {
            for address in list.split_whitespace() {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
