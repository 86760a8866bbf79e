//! libpq's TLS options for one server. The one difference is the default: beyond loopback it is `verify-full`.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use acs_client::tls::{self, Check, Roots};
use acs_config::os;
use rustls::sign::SingleCertAndKey;
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::Address;
use super::options::{Options, label};

/// The values of `sslmode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: &[(&str, Mode)] = &[
    ("disable", Mode::Disable),
    ("allow", Mode::Allow),
    ("prefer", Mode::Prefer),
    ("require", Mode::Require),
    ("verify-ca", Mode::VerifyCa),
    ("verify-full", Mode::VerifyFull),
];

pub(super) struct Tls {
    pub(super) mode: Mode,
    /// Whether `verify-full` applies only because no `sslmode` is given.
    pub(super) verifies_by_default: bool,
    /// Whether `prefer` goes on in clear after a failed handshake. libpq always does.
    pub(super) may_fail: bool,
    pub(super) connector: MakeRustlsConnect,
}

impl Tls {
    pub(super) fn new(options: &Options, address: &Address) -> Result<Self, String> {
        let given = options.choice("sslmode", MODES)?;
        let mode = mode_for(address, given, options)?;
        Ok(Self {
            mode,
            verifies_by_default: mode == Mode::VerifyFull && given.is_none() && !address.is_loopback(),
            may_fail: address.is_loopback() && options.get("sslrootcert").is_none(),
            connector: MakeRustlsConnect::new(client_config(options, address, mode)?),
        })
    }
}

fn mode_for(address: &Address, given: Option<Mode>, options: &Options) -> Result<Mode, String> {
    // Anyone can get a certificate from a public authority, so only its name proves anything.
    let trusts_system = options.get("sslrootcert") == Some("system");
    if trusts_system && given.is_some_and(|mode| mode != Mode::VerifyFull) {
        return Err("sslrootcert=system needs sslmode=verify-full".into());
    }
    let requires_tls = options.choice("requiressl", &[("0", false), ("1", true)])?.unwrap_or(false);
    Ok(match given {
        _ if address.is_socket() => Mode::Disable,
        Some(mode) => mode,
        None if trusts_system || !address.is_loopback() => Mode::VerifyFull,
        None if requires_tls => Mode::Require,
        None => Mode::Prefer,
    })
}

fn client_config(options: &Options, address: &Address, mode: Mode) -> Result<ClientConfig, String> {
    if mode == Mode::VerifyFull && address.host.is_none() {
        return Err("sslmode=verify-full needs a host beside hostaddr, to find in the certificate".into());
    }
    let (roots, check) = match roots(options, mode)? {
        Some(roots) if mode == Mode::VerifyFull => (roots, Check::ChainAndName),
        Some(roots) => (roots, Check::Chain),
        None => (system_roots(), Check::Nothing),
    };
    let builder = tls::client_builder(roots, check, &versions(options)?);
    let mut config = match client_certificate(options, mode)? {
        Some(identity) => builder.with_client_cert_resolver(identity),
        None => builder.with_no_client_auth(),
    };
    config.enable_sni = options.choice("sslsni", &[("0", false), ("1", true)])?.unwrap_or(true);
    // `sslnegotiation=direct` needs it.
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(config)
}

/// Who must have issued the server's certificate. A root file counts in every mode that encrypts.
fn roots(options: &Options, mode: Mode) -> Result<Option<Roots>, String> {
    let roots = match (options.file("sslrootcert", ".postgresql/root.crt"), mode) {
        (_, Mode::Disable) => return Ok(None),
        (Some(path), _) if path == Path::new("system") => system_roots(),
        (Some(path), _) => Roots::from_file(&path).map_err(|cause| format!("{}: {cause}", label("sslrootcert")))?,
        (None, Mode::VerifyFull) => system_roots(),
        (None, Mode::VerifyCa) => return Err("sslmode=verify-ca needs sslrootcert or ~/.postgresql/root.crt".into()),
        (None, Mode::Allow | Mode::Prefer | Mode::Require) => return Ok(None),
    };
    if let Some(path) = options.file("sslcrl", ".postgresql/root.crl") {
        return Err(format!("{} is a revocation list (sslcrl), which is not supported", path.display()));
    }
    Ok(Some(roots))
}

fn system_roots() -> Roots {
    Roots::system(&acs_client::process_variable)
}

fn client_certificate(options: &Options, mode: Mode) -> Result<Option<Arc<SingleCertAndKey>>, String> {
    let is_disabled = options.choice("sslcertmode", &[("allow", false), ("disable", true)])?.unwrap_or(false);
    if is_disabled || mode == Mode::Disable {
        return Ok(None);
    }
    let Some(chain) = options.file("sslcert", ".postgresql/postgresql.crt").filter(|path| path.exists()) else {
        return Ok(None);
    };
    let key = options.file("sslkey", ".postgresql/postgresql.key");
    let key = key.ok_or("the client certificate needs sslkey or ~/.postgresql/postgresql.key")?;
    let unusable = |cause: String| format!("{}: cannot use {}: {cause}", label("sslkey"), key.display());
    let metadata = fs::metadata(&key).map_err(|error| unusable(error.to_string()))?;
    // As in libpq, only root's key may be read by its group, and no key by everyone.
    let is_private = os::is_private(&key).map_err(|error| unusable(error.to_string()))?;
    if !is_private && !os::is_private_to_root_and_group(&metadata) {
        return Err(unusable(format!("others can read or change it; {}", os::HOW_TO_MAKE_PRIVATE)));
    }
    let identity = tls::identity(&chain, &key).map_err(|error| format!("sslcert and sslkey: {error}"))?;
    Ok(Some(identity))
}

fn versions(options: &Options) -> Result<Vec<&'static SupportedProtocolVersion>, String> {
    let minors = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
    let lowest = options.choice("ssl_min_protocol_version", &minors)?.unwrap_or(2);
    let highest = options.choice("ssl_max_protocol_version", &minors)?.unwrap_or(3);
    let allowed = [(2, &TLS12), (3, &TLS13)].into_iter().filter(|(minor, _)| (lowest..=highest).contains(minor));
    let allowed: Vec<_> = allowed.map(|(_, version)| version).collect();
    if allowed.is_empty() {
        return Err("ssl_min_protocol_version and ssl_max_protocol_version must allow TLSv1.2 or TLSv1.3".into());
    }
    Ok(allowed)
}
