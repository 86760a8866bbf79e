//! Finds a server that answers, lets us in, and is of the kind that is wanted. The driver's own search waits for ever
//! on a host that accepts and stays silent, and has one password and one `sslmode` for all hosts.

use std::net::IpAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use tokio::net::lookup_host;
use tokio::time::timeout;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, Error};

use super::settings::{Server, SessionKind, Settings};
use super::tls::Mode;

/// The limit for one address when no step waits and `connect_timeout` is not given.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
const TIMED_OUT: &str = "it did not answer in time";
const DEFAULT_MODE_HINT: &str = "beyond loopback sslmode is verify-full unless you set it, and sslrootcert names the \
                                 authority to trust";

pub(super) struct Connector {
    pub(super) settings: Settings,
    /// The server that answered last. It is tried first, so that later steps do not wait for a silent one again.
    first: AtomicUsize,
}

impl Connector {
    pub(super) fn new(settings: Settings) -> Self {
        Self { settings, first: AtomicUsize::new(0) }
    }

    /// A client whose connection runs on the current runtime. The error says how each server failed.
    pub(super) async fn connect(&self, deadline: Option<Instant>) -> Result<Client, String> {
        let servers = &self.settings.servers;
        let mut failures = Vec::new();
        for &kind in self.settings.wanted {
            for (tried, index) in self.order().into_iter().enumerate() {
                if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                    break;
                }
                let share = deadline.map(|deadline| share_of(deadline, servers.len() - tried));
                match self.connect_server(&servers[index], kind, share).await {
                    Ok(client) => {
                        self.first.store(index, Ordering::Relaxed);
                        return Ok(client);
                    }
                    Err(cause) => failures.push(format!("{}: {cause}", servers[index].address)),
                }
            }
        }
        Err(if failures.is_empty() { TIMED_OUT.into() } else { failures.join("; ") })
    }

    fn order(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.settings.servers.len()).collect();
        if self.settings.in_random_order {
            fastrand::shuffle(&mut order);
        } else {
            order.rotate_left(self.first.load(Ordering::Relaxed));
        }
        order
    }

    /// Tries each address that the server's name stands for.
    async fn connect_server(
        &self,
        server: &Server,
        kind: SessionKind,
        deadline: Option<Instant>,
    ) -> Result<Client, String> {
        let found = timeout(self.limit(deadline), look_up(server)).await;
        let mut addresses = found.map_err(|_| "its name was not found in time")??;
        if self.settings.in_random_order {
            fastrand::shuffle(&mut addresses);
        }
        let mut failures = Vec::new();
        for (tried, &address) in addresses.iter().enumerate() {
            let share = deadline.map(|deadline| share_of(deadline, addresses.len() - tried));
            let attempt = async {
                let client = sign_in(server, self.config_for(server, address)).await?;
                check_kind(&client, kind).await.map(|()| client)
            };
            match timeout(self.limit(share), attempt).await {
                Ok(Ok(client)) => return Ok(client),
                Ok(Err(cause)) => failures.push(cause),
                Err(_) => failures.push(TIMED_OUT.into()),
            }
        }
        failures.dedup();
        Err(failures.join(", then "))
    }

    /// How long one try may take.
    fn limit(&self, deadline: Option<Instant>) -> Duration {
        let limit = self.settings.connect_timeout.unwrap_or(DEFAULT_TIMEOUT);
        deadline.map_or(limit, |deadline| limit.min(deadline.saturating_duration_since(Instant::now())))
    }

    fn config_for(&self, server: &Server, address: Option<IpAddr>) -> Config {
        let mut config = self.settings.config.clone();
        config.host(server.address.name()).port(server.address.port);
        if let Some(address) = address {
            config.hostaddr(address);
        }
        if let Some(password) = &server.password {
            config.password(password);
        }
        config
    }
}

/// When one of `tries` must be over, to leave the others as much time before `deadline`.
fn share_of(deadline: Instant, tries: usize) -> Instant {
    let now = Instant::now();
    now + deadline.saturating_duration_since(now) / u32::try_from(tries).unwrap_or(u32::MAX)
}

/// The server's IP addresses. A socket has one `None`.
async fn look_up(server: &Server) -> Result<Vec<Option<IpAddr>>, String> {
    let address = &server.address;
    if address.is_socket() || address.hostaddr.is_some() {
        return Ok(vec![address.hostaddr]);
    }
    let found = lookup_host((address.name(), address.port)).await.map_err(|error| error.to_string())?;
    // `localhost` was trusted for its name, whatever a name server says of it.
    let found = found.map(|socket| socket.ip()).filter(|ip| !address.is_loopback() || ip.to_canonical().is_loopback());
    let found: Vec<_> = found.map(Some).collect();
    if found.is_empty() { Err("its name has no usable address".into()) } else { Ok(found) }
}

/// Connects with or without TLS. As in libpq, `allow` and `prefer` try the other way if the first is turned down.
async fn sign_in(server: &Server, mut config: Config) -> Result<Client, String> {
    let (first, second) = match server.tls.mode {
        Mode::Disable => (SslMode::Disable, None),
        Mode::Allow => (SslMode::Disable, Some(SslMode::Require)),
        Mode::Prefer => (SslMode::Prefer, Some(SslMode::Disable)),
        Mode::Require | Mode::VerifyCa | Mode::VerifyFull => (SslMode::Require, None),
    };
    let error = match open(server, config.ssl_mode(first)).await {
        Ok(client) => return Ok(client),
        Err(error) => error,
    };
    let cause = describe(&error);
    // The driver tells the kinds of its errors only in their text.
    let failed_at_tls = error.to_string().contains("TLS handshake");
    let refused_by_hba = error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION);
    match second {
        Some(mode) if refused_by_hba || (failed_at_tls && server.tls.may_fail) => {
            let again = open(server, config.ssl_mode(mode)).await.map_err(|error| describe(&error));
            again.map_err(|later| if later == cause { later } else { format!("{cause}, then {later}") })
        }
        _ if failed_at_tls && server.tls.verifies_by_default => Err(format!("{cause} ({DEFAULT_MODE_HINT})")),
        _ => Err(cause),
    }
}

async fn open(server: &Server, config: &Config) -> Result<Client, Error> {
    let (client, connection) = config.connect(server.tls.connector.clone()).await?;
    tokio::spawn(connection);
    Ok(client)
}

async fn check_kind(client: &Client, kind: SessionKind) -> Result<(), String> {
    let (condition, otherwise) = match kind {
        SessionKind::Any => return Ok(()),
        SessionKind::ReadWrite => ("current_setting('transaction_read_only') = 'off'", "it is read-only"),
        SessionKind::ReadOnly => ("current_setting('transaction_read_only') = 'on'", "it is not read-only"),
        SessionKind::Primary => ("NOT pg_is_in_recovery()", "it is a standby"),
        SessionKind::Standby => ("pg_is_in_recovery()", "it is not a standby"),
    };
    let rows = client.query_typed(&format!("SELECT WHERE {condition}"), &[]).await;
    if rows.map_err(|error| describe(&error))?.is_empty() {
        return Err(format!("{otherwise} (target_session_attrs)"));
    }
    Ok(())
}

/// The driver's error for a log. A server error's detail can quote a row, so only its message is kept.
pub(super) fn describe(error: &Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
