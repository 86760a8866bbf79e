//! From libpq's options to the servers that may be tried, and how to reach each.

use std::path::Path;
use std::time::Duration;

use acs_config::{file, os};
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, SslNegotiation};

use super::address::{Address, addresses};
use super::options::{Environment, MAX_FILE_BYTES, Options};
use super::passfile::Passfile;
use super::tls::Tls;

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
