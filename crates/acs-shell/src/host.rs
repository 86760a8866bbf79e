//! The host in an address.

use std::net::Ipv4Addr;

use crate::placeholder::UNKNOWN;
use crate::word::Word;

/// The host that a URL or `user@host:path` names, in lower case.
pub fn host_of(address: &str) -> Option<Word> {
    host_text(address).map(|host| Word::from(host.as_str()))
}

/// The same for a shell's value. `https://$HOST/a` names none, and `web-$(seq 3).example.com` one that is partly known.
pub(crate) fn host_of_value(address: &str) -> Option<Word> {
    let host = host_text(address)?;
    if host.contains(UNKNOWN) { None } else { Some(Word::of_value(&host)) }
}

/// Whether `host` is a name for this machine.
pub fn is_loopback(host: &str) -> bool {
    matches!(host, "localhost" | "::1" | "0.0.0.0")
        || host.ends_with(".localhost")
        || host.parse::<Ipv4Addr>().is_ok_and(|address| address.is_loopback())
}

fn host_text(address: &str) -> Option<String> {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#', '\\']).next()?;
    let with_port = authority.rsplit('@').next()?;
    let host = match with_port.strip_prefix('[') {
        Some(ipv6) => ipv6.split(']').next()?,
        None => with_port.split(':').next()?.trim_end_matches('.'),
    };
    (!host.is_empty() && !host.contains([' ', '\n'])).then(|| host.to_lowercase())
}
