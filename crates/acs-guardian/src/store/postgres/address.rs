//! Where the servers are, from libpq's `host`, `hostaddr` and `port`.

use std::net::IpAddr;
use std::path::Path;

use super::options::{Options, label};

const DEFAULT_PORT: u16 = 5432;
/// Where Debian's and Fedora's libpq look for a server when no host is given.
const SOCKET_FOLDER: &str = "/var/run/postgresql";

/// One item of each of the lists `host`, `hostaddr` and `port`.
pub(super) struct Address {
    /// A name, an IP address or a socket's folder. `None` if only `hostaddr` is given.
    pub(super) host: Option<String>,
    /// Where to connect, in place of looking `host` up.
    pub(super) hostaddr: Option<IpAddr>,
    pub(super) port: u16,
}

impl Address {
    fn new(host: &str, hostaddr: &str, port: &str) -> Result<Self, String> {
        let port = if port.is_empty() { Ok(DEFAULT_PORT) } else { port.parse() };
        let port = port.map_err(|_| format!("{} must be a number up to 65535", label("port")))?;
        let hostaddr = if hostaddr.is_empty() { Ok(None) } else { hostaddr.parse().map(Some) };
        let hostaddr = hostaddr.map_err(|_| format!("{} must be an IP address", label("hostaddr")))?;

        let is_name = host.chars().all(|character| character.is_alphanumeric() || ".-_".contains(character));
        let is_ipv6 = host.split('%').next().is_some_and(|address| address.parse::<IpAddr>().is_ok());
        if !is_name && !is_ipv6 && !host.starts_with('/') {
            return Err(format!("{} must be a name, an IP address or a socket's folder", label("host")));
        }
        let host = match (host, hostaddr) {
            ("", Some(_)) => None,
            ("", None) if Path::new(SOCKET_FOLDER).join(format!(".s.PGSQL.{port}")).exists() => Some(SOCKET_FOLDER),
            ("", None) => Some("localhost"),
            (host, _) => Some(host),
        };
        Ok(Self { host: host.map(String::from), hostaddr, port })
    }

    /// The host, or else `hostaddr`.
    pub(super) fn name(&self) -> String {
        self.host.clone().or_else(|| self.hostaddr.map(|address| address.to_string())).unwrap_or_default()
    }

    pub(super) fn is_socket(&self) -> bool {
        self.hostaddr.is_none() && self.name().starts_with('/')
    }

    /// Whether the settings alone show that no packet leaves this machine.
    pub(super) fn is_loopback(&self) -> bool {
        match self.hostaddr.or_else(|| self.name().parse().ok()) {
            Some(address) => address.to_canonical().is_loopback(),
            None => self.name().eq_ignore_ascii_case("localhost"),
        }
    }

    pub(super) fn passfile_host(&self) -> String {
        if self.name() == SOCKET_FOLDER { "localhost".into() } else { self.name() }
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = self.name();
        if name.contains(':') { write!(f, "[{name}]:{}", self.port) } else { write!(f, "{name}:{}", self.port) }
    }
}

pub(super) fn addresses(options: &Options) -> Result<Vec<Address>, String> {
    let hosts = options.list("host");
    let hostaddrs = options.list("hostaddr");
    let ports = options.list("port");
    let count = hosts.len().max(hostaddrs.len()).max(1);
    if !hosts.is_empty() && !hostaddrs.is_empty() && hosts.len() != hostaddrs.len() {
        return Err(format!("{} must list one address for each host", label("hostaddr")));
    }
    if ports.len() > 1 && ports.len() != count {
        return Err(format!("{} must be one port, or list one for each host", label("port")));
    }
    let address = |index: usize| {
        let port = ports.get(index).or(ports.first());
        Address::new(hosts.get(index).unwrap_or(&""), hostaddrs.get(index).unwrap_or(&""), port.unwrap_or(&""))
    };
    (0..count).map(address).collect()
}
