//! From a `postgres://` URL and libpq's variables to a way to connect.

use std::env;
use std::path::{Path, PathBuf};

use acs_config::{file, os};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{PATIENCE, tls};

const DEFAULT_PORT: u16 = 5432;

pub(super) struct Settings {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

impl Settings {
    pub(super) fn new(url: &str, password_file: Option<&Path>) -> Result<Self, String> {
        // The driver knows neither `sslrootcert` nor the two verifying modes.
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let (ours, rest): (Vec<_>, Vec<_>) =
            query.split('&').partition(|pair| pair.starts_with("sslmode=") || pair.starts_with("sslrootcert="));
        let option = |name: &str, variable| {
            let given = ours.iter().find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
            given
                .map(|value| percent_encoding::percent_decode_str(value).decode_utf8_lossy().into())
                .or_else(|| var(variable))
        };
        let parsed = format!("{base}?{}", rest.join("&")).trim_end_matches('?').parse();
        let mut config: Config = parsed.map_err(|error| format!("its URL is invalid: {error}"))?;
        fill_in(&mut config, password_file)?;

        let roots = option("sslrootcert", "PGSSLROOTCERT").map(PathBuf::from);
        let (mode, verify) = match option("sslmode", "PGSSLMODE").as_deref() {
            Some("disable") => (SslMode::Disable, false),
            None | Some("allow" | "prefer") => (SslMode::Prefer, roots.is_some()),
            Some("require") => (SslMode::Require, roots.is_some()),
            Some("verify-ca" | "verify-full") => (SslMode::Require, true),
            Some(other) => return Err(format!("sslmode {other:?} is unknown")),
        };
        config.ssl_mode(mode);
        Ok(Self { config, tls: MakeRustlsConnect::new(tls::client(verify, roots.as_deref())?) })
    }

    /// The URL without its password and options.
    pub(super) fn name(&self) -> String {
        let [host, port, database, user] = identity(&self.config);
        format!("postgres://{user}@{host}:{port}/{database}")
    }
}

/// Adds what the URL leaves out, from the variables that libpq reads.
fn fill_in(config: &mut Config, password_file: Option<&Path>) -> Result<(), String> {
    if config.get_hosts().is_empty() {
        config.host(var("PGHOST").as_deref().unwrap_or("localhost"));
    }
    if let Some(port) = var("PGPORT").filter(|_| config.get_ports().is_empty()) {
        config.port(port.parse().map_err(|_| "PGPORT is not a port")?);
    }
    if config.get_user().is_none() {
        config.user(var("PGUSER").unwrap_or_else(os::user_name));
    }
    if let Some(database) = var("PGDATABASE").filter(|_| config.get_dbname().is_none()) {
        config.dbname(&database);
    }
    if let Some(path) = password_file {
        config.password(read_secret(path)?.trim_end_matches(['\r', '\n']));
    } else if config.get_password().is_none()
        && let Some(password) = var("PGPASSWORD").or_else(|| from_passfile(config))
    {
        config.password(password);
    }
    if config.get_connect_timeout().is_none() {
        // Leaves time to try a second host.
        config.connect_timeout(PATIENCE / 2);
    }
    if config.get_hosts().len() > 1 {
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
    }
    config.application_name("acs-guardian");
    Ok(())
}

fn from_passfile(config: &Config) -> Option<String> {
    let path = var("PGPASSFILE").map(PathBuf::from).or_else(|| Some(os::home()?.join(".pgpass")))?;
    passfile_entry(&read_secret(&path).ok()?, &identity(config))
}

/// The password on the first line of `host:port:database:user:password` that fits.
fn passfile_entry(text: &str, wanted: &[String; 4]) -> Option<String> {
    text.lines().find_map(|line| {
        let (mut fields, mut characters) = (vec![String::new()], line.chars());
        while let Some(character) = characters.next() {
            match character {
                ':' if fields.len() < 5 => fields.push(String::new()),
                '\\' => fields.last_mut()?.extend(characters.next()),
                _ => fields.last_mut()?.push(character),
            }
        }
        let fits = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
        fields.into_iter().nth(4).filter(|_| fits)
    })
}

/// Host, port, database and user.
fn identity(config: &Config) -> [String; 4] {
    let host = match config.get_hosts().first() {
        Some(Host::Tcp(name)) => name,
        _ => "localhost",
    };
    let (port, user) = (config.get_ports().first().unwrap_or(&DEFAULT_PORT), config.get_user().unwrap_or_default());
    [host.into(), port.to_string(), config.get_dbname().unwrap_or(user).into(), user.into()]
}

fn read_secret(path: &Path) -> Result<String, String> {
    file::read_secret_text(path, 64 << 10).map_err(|error| format!("cannot use {}: {error}", path.display()))
}

fn var(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_passfile_matches_by_field_and_unescapes() {
        let wanted = ["db", "5432", "acs", "me"].map(String::from);
        let text = "# note\nother:*:*:*:no\ndb:*:acs:me:a\\:b\\\\:c\n*:*:*:*:late";
        assert_eq!(passfile_entry(text, &wanted).as_deref(), Some("a:b\\:c"));
    }

    #[test]
    fn the_name_leaves_the_password_out() {
        let settings = Settings::new("postgres://me:hunter2@db:6000/acs?sslmode=verify-full&connect_timeout=1", None);
        assert_eq!(settings.unwrap().name(), "postgres://me@db:6000/acs");
    }
}
