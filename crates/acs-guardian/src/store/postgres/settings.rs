//! From libpq's options to the servers that may be tried, and how to reach each.

use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use acs_config::{file, os};
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, SslNegotiation};

use super::options::{Environment, MAX_FILE_BYTES, Options, label};
use super::passfile::Passfile;
use super::tls::Tls;

const DEFAULT_PORT: u16 = 5432;
/// Where Debian's and Fedora's libpq look for a server when no host is given.
const SOCKET_FOLDER: &str = "/var/run/postgresql";

pub(super) struct Settings {
    /// Never empty.
    pub(super) servers: Vec<Server>,
    /// What is the same for all servers.
    pub(super) config: Config,
    /// The limit for each address, from the first packet to the end of signing in.
    pub(super) connect_timeout: Option<Duration>,
    /// Every server is tried for the first of these, and then for the next.
    pub(super) wanted: &'static [SessionKind],
    pub(super) in_random_order: bool,
}

pub(super) struct Server {
    pub(super) address: Address,
    pub(super) password: Option<String>,
    pub(super) tls: Tls,
}

/// One item of each of the lists `host`, `hostaddr` and `port`.
pub(super) struct Address {
    /// A name, an IP address or a socket's folder. `None` if only `hostaddr` is given.
    pub(super) host: Option<String>,
    /// Where to connect, in place of looking `host` up.
    pub(super) hostaddr: Option<IpAddr>,
    pub(super) port: u16,
}

/// What `target_session_attrs` asks of a server.
#[derive(Clone, Copy)]
pub(super) enum SessionKind {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
}

const SESSION_KINDS: &[(&str, &[SessionKind])] = &[
    ("any", &[SessionKind::Any]),
    ("read-write", &[SessionKind::ReadWrite]),
    ("read-only", &[SessionKind::ReadOnly]),
    ("primary", &[SessionKind::Primary]),
    ("standby", &[SessionKind::Standby]),
    ("prefer-standby", &[SessionKind::Standby, SessionKind::Any]),
];

impl Settings {
    pub(super) fn new(
        connection_string: &str,
        password_file: Option<&Path>,
        environment: &Environment,
    ) -> Result<Self, String> {
        let options = Options::read(connection_string, environment)?;
        let user = options.get("user").map_or_else(os::user_name, String::from);
        let database = options.get("dbname").unwrap_or(&user);

        let password = match password_file {
            Some(path) => Some(read_password(path)?),
            None => options.get("password").map(String::from),
        };
        let passfile = match options.file("passfile", ".pgpass") {
            Some(path) if password.is_none() => Passfile::read(&path),
            _ => Passfile::default(),
        };
        let mut servers = Vec::new();
        for address in addresses(&options)? {
            let listed = passfile.password([&address.passfile_host(), &address.port.to_string(), database, &user]);
            let tls = Tls::new(&options, &address)?;
            servers.push(Server { address, password: password.clone().or(listed), tls });
        }

        // Several hosts are a primary and its standbys, and a Guardian must write.
        let usual: &[_] = if servers.len() > 1 { &[SessionKind::ReadWrite] } else { &[SessionKind::Any] };
        let order = options.choice("load_balance_hosts", &[("disable", false), ("random", true)])?;
        Ok(Self {
            servers,
            config: driver_config(&options, &user, database)?,
            connect_timeout: positive(&options, "connect_timeout")?.map(Duration::from_secs),
            wanted: options.choice("target_session_attrs", SESSION_KINDS)?.unwrap_or(usual),
            in_random_order: order.unwrap_or(false),
        })
    }

    /// A URL for messages, with no password and no option.
    pub(super) fn name(&self) -> String {
        let servers: Vec<_> = self.servers.iter().map(|server| server.address.to_string()).collect();
        let user = self.config.get_user().unwrap_or_default();
        let database = self.config.get_dbname().unwrap_or_default();
        format!("postgres://{user}@{}/{database}", servers.join(","))
    }
}

impl Address {
    fn new(host: &str, hostaddr: &str, port: &str) -> Result<Self, String> {
        let port = if port.is_empty() { Ok(DEFAULT_PORT) } else { port.parse() };
        let port = port.map_err(|_| format!("{} must be a number up to 65535", label("port")))?;
        let hostaddr = (!hostaddr.is_empty()).then(|| hostaddr.parse()).transpose();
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

    fn passfile_host(&self) -> String {
        if self.name() == SOCKET_FOLDER { "localhost".into() } else { self.name() }
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = self.name();
        if name.contains(':') { write!(f, "[{name}]:{}", self.port) } else { write!(f, "{name}:{}", self.port) }
    }
}

fn addresses(options: &Options) -> Result<Vec<Address>, String> {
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

/// The options that the driver carries out by itself.
fn driver_config(options: &Options, user: &str, database: &str) -> Result<Config, String> {
    let mut config = Config::new();
    config.user(user).dbname(database);
    let application = options.get("application_name").or(options.get("fallback_application_name"));
    config.application_name(application.unwrap_or("acs-guardian"));
    if let Some(server_options) = options.get("options") {
        config.options(server_options);
    }

    let bindings = [
        ("disable", ChannelBinding::Disable),
        ("prefer", ChannelBinding::Prefer),
        ("require", ChannelBinding::Require),
    ];
    if let Some(binding) = options.choice("channel_binding", &bindings)? {
        config.channel_binding(binding);
    }
    let negotiations = [("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)];
    if let Some(negotiation) = options.choice("sslnegotiation", &negotiations)? {
        config.ssl_negotiation(negotiation);
    }

    if let Some(keepalives) = options.number::<i32>("keepalives")? {
        config.keepalives(keepalives != 0);
    }
    if let Some(seconds) = positive(options, "keepalives_idle")? {
        config.keepalives_idle(Duration::from_secs(seconds));
    }
    if let Some(seconds) = positive(options, "keepalives_interval")? {
        config.keepalives_interval(Duration::from_secs(seconds));
    }
    if let Some(count) = positive(options, "keepalives_count")? {
        config.keepalives_retries(count);
    }
    if let Some(milliseconds) = positive(options, "tcp_user_timeout")? {
        config.tcp_user_timeout(Duration::from_millis(milliseconds));
    }
    Ok(config)
}

/// A number for which zero or less asks for the default.
fn positive<T: TryFrom<i32>>(options: &Options, keyword: &str) -> Result<Option<T>, String> {
    let number = options.number::<i32>(keyword)?.filter(|&number| number > 0);
    Ok(number.and_then(|number| number.try_into().ok()))
}

fn read_password(path: &Path) -> Result<String, String> {
    let text = file::read_secret_text(path, MAX_FILE_BYTES);
    let text = text.map_err(|error| format!("cannot use {}: {error}", path.display()))?;
    Ok(text.trim_end_matches(['\r', '\n']).into())
}

#[cfg(test)]
mod tests {
    use super::super::tls::Mode;
    use super::*;

    fn settings(connection_string: &str, variables: &[(&str, &str)]) -> Result<Settings, String> {
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        Settings::new(connection_string, None, &Environment { variables, home: None })
    }

    fn modes(connection_string: &str, variables: &[(&str, &str)]) -> Vec<Mode> {
        settings(connection_string, variables).unwrap().servers.iter().map(|server| server.tls.mode).collect()
    }

    #[test]
    fn the_name_leaves_the_password_out() {
        let settings = settings("postgres://me:hunter2@db:6000,[::1]/acs?connect_timeout=1", &[]);
        assert_eq!(settings.unwrap().name(), "postgres://me@db:6000,[::1]:5432/acs");
    }

    #[test]
    fn beyond_loopback_the_default_is_verify_full() {
        let remote = ["host=db", "host=192.0.2.1", "host=localhost.example.com", "host=localhost hostaddr=192.0.2.1"];
        for connection_string in remote {
            assert_eq!(modes(connection_string, &[]), [Mode::VerifyFull], "{connection_string}");
        }
        for connection_string in ["host=localhost", "host=127.0.0.2", "host=::1", "host=db hostaddr=127.0.0.1"] {
            assert_eq!(modes(connection_string, &[]), [Mode::Prefer], "{connection_string}");
        }
        assert_eq!(modes("host=localhost,db,/run/pg", &[]), [Mode::Prefer, Mode::VerifyFull, Mode::Disable]);
        assert_eq!(modes("host=localhost", &[("PGHOSTADDR", "192.0.2.1")]), [Mode::VerifyFull]);
        assert_eq!(modes("postgres://localhost/acs?host=db", &[]), [Mode::VerifyFull]);
    }

    #[test]
    fn only_an_sslmode_lowers_the_default() {
        assert_eq!(modes("host=db sslmode=disable", &[]), [Mode::Disable]);
        assert_eq!(modes("host=db", &[("PGSSLMODE", "require")]), [Mode::Require]);
        assert_eq!(modes("host=db,localhost", &[("PGREQUIRESSL", "1")]), [Mode::VerifyFull, Mode::Require]);
        assert_eq!(modes("host=db", &[("PGSSLMODE", ""), ("PGREQUIRESSL", "0")]), [Mode::VerifyFull]);
    }

    #[test]
    fn the_systems_roots_are_trusted_only_with_a_check_of_the_name() {
        assert_eq!(modes("host=localhost sslrootcert=system", &[]), [Mode::VerifyFull]);
        for weak in ["sslrootcert=system sslmode=require", "sslrootcert=system sslmode=disable", "sslmode=verify-ca"] {
            let refusal = settings(&format!("host=db {weak}"), &[]).err().unwrap();
            assert!(refusal.contains("sslrootcert"), "{refusal}");
        }
    }
}
