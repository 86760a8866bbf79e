//! The patterns in a rule's `host`: `*.example.com`, `https://db.example.com`, `db.example.com:5432`, `10.0.0.0/8`.

use std::net::{IpAddr, Ipv6Addr};

use acs_config::address::is_loopback;
use acs_shell::{Evidence, HostName, wildcard_match};
use ipnet::IpNet;

/// One pattern, taken apart.
pub(super) struct HostPattern<'a> {
    scheme: Option<&'a str>,
    pub(super) hosts: Hosts<'a>,
    port: Option<u16>,
}

pub(super) enum Hosts<'a> {
    Glob(&'a str),
    /// `.example.com`: that name, and all below it.
    Domain(&'a str),
    Range(IpNet),
}

/// Refuses a pattern that no host could match, and says how to write it.
pub(super) fn check(pattern: &str) -> Result<(), String> {
    HostPattern::parse(pattern).map(drop).map_err(|advice| format!("the host {pattern:?} {advice}"))
}

impl<'a> HostPattern<'a> {
    pub(super) fn parse(pattern: &'a str) -> Result<Self, String> {
        let pattern = pattern.trim();
        if let Ok(range) = pattern.parse() {
            return Ok(Self { scheme: None, hosts: Hosts::Range(range), port: None });
        }
        if pattern.contains([' ', ',', '{', '}', '|', ';']) {
            return Err(r#"is several: write a list, such as ["a.example.com", "b.example.com"]"#.into());
        }
        let (scheme, rest) = pattern.split_once("://").map_or((None, pattern), |(scheme, rest)| (Some(scheme), rest));
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (name, port) = split_port(authority.rsplit('@').next().unwrap_or(authority))?;
        if name.parse::<IpAddr>().is_ok() && path.parse::<u32>().is_ok() {
            return Err("is no valid range: write one such as 10.0.0.0/8".into());
        }
        if !matches!(path, "" | "*" | "**") || authority.contains('@') {
            return Err(format!("has a path or a user, and a rule covers a whole host: write {name:?}"));
        }
        if name.split_once('-').is_some_and(|(first, _)| first.parse::<IpAddr>().is_ok()) {
            return Err("is no valid range: write one such as 10.0.0.0/28".into());
        }
        let name = name.trim_end_matches('.');
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "-._*?[]!^:".contains(c)) {
            return Err(r#"is no host's name: write one such as "*.example.com""#.into());
        }
        let hosts = match (name.parse::<IpAddr>(), name.strip_prefix('.')) {
            (Ok(address), _) => Hosts::Range(address.into()),
            (Err(_), Some(domain)) => Hosts::Domain(domain),
            (Err(_), None) => Hosts::Glob(name),
        };
        Ok(Self { scheme: scheme.filter(|scheme| *scheme != "*"), hosts, port })
    }

    /// Whether it covers a name that may not be a host's at all. The less a pattern says, the more evidence it needs:
    /// `*.prod.example.com` can only be a host, but `*prod*` also matches `webpack.prod.js`, and `*` every word.
    pub(super) fn may_be(&self, host: &HostName) -> bool {
        let needed = match self.hosts {
            Hosts::Range(range) if range.prefix_len() == 0 => Evidence::Certain,
            Hosts::Range(_) => Evidence::Argument,
            Hosts::Glob(glob) | Hosts::Domain(glob) => evidence_for(glob),
        };
        // `uvicorn --host 0.0.0.0` goes nowhere.
        let is_here = || is_loopback(&host.name) || host.name == "0.0.0.0";
        host.evidence >= needed && self.hosts.contain(&host.name) && !(needed == Evidence::Certain && is_here())
    }

    /// Whether it covers `host`, which the call names in some of `words`.
    ///
    /// The port and the scheme are not always in sight, as in `psql -h db`. Read `broadly`, a pattern covers the host
    /// unless another port is spelled out. Otherwise its own port and scheme must be.
    pub(super) fn covers<'w>(&self, host: &str, words: impl Iterator<Item = &'w str>, broadly: bool) -> bool {
        if !self.hosts.contain(host) {
            return false;
        }
        if self.scheme.is_none() && self.port.is_none() {
            return true;
        }
        let mentions: Vec<Mention> = words.filter_map(|word| Mention::find(word, host)).collect();
        if broadly {
            let is_elsewhere = |mention: &Mention| self.port.zip(mention.port).is_some_and(|(ours, its)| ours != its);
            return mentions.is_empty() || !mentions.iter().all(is_elsewhere);
        }
        let agrees = |mention: &Mention| {
            self.scheme.is_none_or(|scheme| scheme.eq_ignore_ascii_case(&mention.scheme))
                && self.port.is_none_or(|port| mention.port.or(mention.usual_port()) == Some(port))
        };
        !mentions.is_empty() && mentions.iter().all(agrees)
    }
}

fn evidence_for(glob: &str) -> Evidence {
    let named_labels = glob.split('.').filter(|label| label.contains(char::is_alphanumeric)).count();
    let is_machine_name = !glob.contains(['*', '?']) && glob.contains(|c: char| c == '-' || c.is_ascii_digit());
    match named_labels {
        0 => Evidence::Certain,
        1 if is_machine_name => Evidence::Argument,
        1 => Evidence::Likely,
        _ => Evidence::Dotted,
    }
}

impl Hosts<'_> {
    pub(super) fn contain(&self, host: &str) -> bool {
        match self {
            Self::Glob(glob) => wildcard_match(glob, host),
            Self::Domain(domain) => wildcard_match(domain, host) || wildcard_match(&format!("*.{domain}"), host),
            Self::Range(range) => host.parse::<IpAddr>().is_ok_and(|address| range.contains(&address.to_canonical())),
        }
    }
}

/// How a call spells a host: `https://me@HOST:8443/a`.
struct Mention {
    scheme: String,
    port: Option<u16>,
}

impl Mention {
    fn find(word: &str, host: &str) -> Option<Self> {
        let word = word.to_lowercase();
        let (before, after) = word.split_once(host)?;
        let scheme = before.split_once("://").map_or("", |(scheme, _)| scheme);
        let after_colon = after.trim_start_matches([']', '.']).strip_prefix(':').unwrap_or_default();
        Some(Self {
            scheme: scheme.rsplit('=').next().unwrap_or(scheme).to_owned(),
            port: after_colon.split(['/', '?', '#']).next().and_then(|port| port.parse().ok()),
        })
    }

    fn usual_port(&self) -> Option<u16> {
        match self.scheme.as_str() {
            "http" => Some(80),
            "https" => Some(443),
            _ => None,
        }
    }
}

/// `db:5432`, `[::1]:5432` or `::1`, as its name and its port.
fn split_port(authority: &str) -> Result<(&str, Option<u16>), String> {
    let bracketed = authority.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let (name, port) = match bracketed.filter(|(address, _)| address.parse::<Ipv6Addr>().is_ok()) {
        Some((address, rest)) => (address, rest.trim_start_matches(':')),
        None if authority.matches(':').count() > 1 => (authority, ""),
        None => authority.split_once(':').unwrap_or((authority, "")),
    };
    match port {
        "" | "*" => Ok((name, None)),
        number => Ok((name, Some(number.parse().map_err(|_| format!("has no valid port: write {name:?}"))?))),
    }
}
