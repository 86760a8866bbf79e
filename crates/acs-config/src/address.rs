//! What a URL's host says about itself, with no lookup.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// The addresses of an address literal or of `localhost`; none for any other name.
pub fn literal_addresses(host: &str) -> impl Iterator<Item = IpAddr> {
    let localhost = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
    let named = host.strip_suffix('.').unwrap_or(host).eq_ignore_ascii_case("localhost").then_some(localhost);
    named.into_iter().flatten().chain(host.trim_matches(['[', ']']).parse())
}

/// Whether `host` is this machine's loopback interface.
#[must_use]
pub fn is_loopback(host: &str) -> bool {
    literal_addresses(host).next().is_some_and(|address| address.to_canonical().is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_is_told_from_its_look_alikes() {
        assert!(["127.0.0.2", "[::1]", "[::ffff:127.0.0.1]", "LocalHost", "localhost."].into_iter().all(is_loopback));
        assert!(!["127.0.0.1.example", "localhost.example", "192.0.2.1", ""].into_iter().any(is_loopback));
    }
}
