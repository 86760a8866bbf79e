//! The `[guardian]` section. Each key is also a flag of `acs guardian serve`, declared once here.

use std::path::{Path, PathBuf};

use acs_core::{Posture, SecretEncoding};
use serde::Deserialize;

use crate::size::Size;
use crate::store::StoreAddress;
#[cfg(feature = "clap")]
use crate::values::parse_word;
use crate::values::{Assignment, Span, expand_path, some_word};

/// Where a principal comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum IdentityKind {
    /// The owner of the signing key.
    #[default]
    Key,
    /// The same, and an enrolled device also has the groups that an admin gave it.
    Device,
    /// A verified JWT bearer token.
    Jwt,
    /// A header that a trusted proxy sets.
    Header,
}

/// Declares the settings. Parentheses hold what the flag needs, square brackets what the key needs.
macro_rules! settings {
    ($($(#[$doc:meta])* $name:ident: $type:ty $([$($key:tt)*])? => ($($flag:tt)*),)*) => {
        /// A Guardian's settings. One that is left out has the default that its line names.
        #[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[cfg_attr(feature = "clap", derive(clap::Args))]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct GuardianConfig {$(
            $(#[$doc])*
            $(#[serde($($key)*)])?
            #[cfg_attr(feature = "clap", arg(long, $($flag)*))]
            pub $name: $type,
        )*}

        impl GuardianConfig {
            /// These settings, with `fallback` filling those that are left out.
            #[must_use]
            pub fn or(mut self, fallback: Self) -> Self {
                let unset = Self::default();
                $(if self.$name == unset.$name {
                    self.$name = fallback.$name;
                })*
                self
            }
        }
    };
}

settings! {
    /// Address and port to listen on; beats --host and --port. Port 0 picks a free one
    listen: Option<String> => (value_name = "ADDR", help_heading = "Serving"),
    /// Address to listen on (default 127.0.0.1)
    host: Option<String> => (env = "ACS_GUARDIAN_HOST", help_heading = "Serving"),
    /// Port to listen on (default 8787)
    port: Option<u16> => (env = "ACS_GUARDIAN_PORT", help_heading = "Serving"),
    /// PEM certificate chain, to serve HTTPS
    tls_cert: Option<PathBuf> => (value_name = "FILE", help_heading = "Serving"),
    /// PEM private key of that certificate
    tls_key: Option<PathBuf> => (value_name = "FILE", help_heading = "Serving"),
    /// Serve plain HTTP beyond loopback, because something else encrypts it, such as a proxy that ends TLS
    allow_plain_http: bool => (help_heading = "Serving"),
    /// Posture that the ServerHello declares: deny (default) or proceed
    on_decision_failure: Option<Posture> [deserialize_with = "some_word"] => (
        env = "ACS_ON_DECISION_FAILURE", value_name = "POSTURE", value_parser = parse_word::<Posture>,
        help_heading = "Serving"
    ),
    /// Deadline that the ServerHello declares (default 5000)
    timeout_ms: Option<u64> => (value_name = "MS", help_heading = "Serving"),
    /// How far a request's clock may be off (default 300000)
    skew_window_ms: Option<u64> => (env = "ACS_SKEW_WINDOW_MS", value_name = "MS", help_heading = "Serving"),
    /// How long the local Guardian lives with no request (default 30m)
    idle_timeout: Option<Span> => (value_name = "TIME", help_heading = "Serving"),

    /// A hook's key and its secret file; repeat for more
    key: Vec<Assignment> => (value_name = "ID=FILE", help_heading = "Keys and identity"),
    /// How those files are read: text (default), base64 or raw
    secret_encoding: Option<SecretEncoding> [deserialize_with = "some_word"] => (
        value_name = "HOW", value_parser = parse_word::<SecretEncoding>, help_heading = "Keys and identity"
    ),
    /// Keys with owners, and operators' tokens, as `acs key` writes them
    keys_file: Option<PathBuf> => (value_name = "FILE", help_heading = "Keys and identity"),
    /// Also serve clients that sign nothing; loopback only
    allow_unsigned: bool => (help_heading = "Keys and identity"),
    /// Where the principal comes from: key (default), device, jwt or header
    identity: Option<IdentityKind> [deserialize_with = "some_word"] => (
        value_name = "PROVIDER", value_parser = parse_word::<IdentityKind>, help_heading = "Keys and identity"
    ),
    /// The issuer that a token must name
    jwt_issuer: Option<String> => (value_name = "ISSUER", help_heading = "Keys and identity"),
    /// The audience that a token must name
    jwt_audience: Option<String> => (value_name = "AUDIENCE", help_heading = "Keys and identity"),
    /// The issuer's public keys, as a JWKS (default: those that its discovery document names)
    jwks_file: Option<PathBuf> => (value_name = "FILE", help_heading = "Keys and identity"),
    /// How far the issuer's clock may be off (default 60s, at most 10m)
    jwt_leeway: Option<Span> => (value_name = "TIME", help_heading = "Keys and identity"),
    /// The claim that names the principal (default sub)
    jwt_principal_claim: Option<String> => (value_name = "CLAIM", help_heading = "Keys and identity"),
    /// The claim that lists its groups, or a path such as realm_access.roles (default groups)
    jwt_groups_claim: Option<String> => (value_name = "CLAIM", help_heading = "Keys and identity"),
    /// The header in which a trusted proxy names the principal
    identity_header: Option<String> => (value_name = "NAME", help_heading = "Keys and identity"),
    /// The header in which it lists the groups, separated by commas
    groups_header: Option<String> => (value_name = "NAME", help_heading = "Keys and identity"),
    /// The principal of a listening MCP proxy whose word is taken for who its client is; repeat for more
    trusted_proxy: Vec<String> => (value_name = "PRINCIPAL", help_heading = "Keys and identity"),
    /// How long an enrolled device keeps a key before it gets a new one (default 30d)
    device_key_lifetime: Option<Span> => (value_name = "TIME", help_heading = "Keys and identity"),
    /// The environment that rules and grants see (default production)
    environment: Option<String> => (value_name = "NAME", help_heading = "Keys and identity"),

    /// A rules.toml that adds to the built-in rules
    rules: Option<PathBuf> => (value_name = "FILE", help_heading = "Policy"),
    /// A folder of *.rego files that add to them
    policy_dir: Option<PathBuf> => (value_name = "DIR", help_heading = "Policy"),
    /// An AGT manifest, beside the other rules; the strictest verdict wins
    manifest: Option<PathBuf> => (env = "ACS_MANIFEST_PATH", value_name = "FILE", help_heading = "Policy"),
    /// With false, a manifest replaces the built-in rules, except those that protect the gate (default true)
    builtin_rules: Option<bool> => (
        value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", help_heading = "Policy"
    ),
    /// The argument that is a tool's AGT policy target; repeat for more
    policy_target: Vec<Assignment> => (value_name = "TOOL=ARGUMENT", help_heading = "Policy"),
    /// How long an approval stays open, and how long a grant lasts (default 15m)
    approval_ttl: Option<Span> => (value_name = "TIME", help_heading = "Policy"),
    /// How long a reserved effect waits for its result before it is ambiguous (default 5m)
    lease: Option<Span> => (value_name = "TIME", help_heading = "Policy"),

    /// Its address as people's browsers reach it, for the console and for the links in notices
    public_url: Option<String> => (value_name = "URL", help_heading = "Console and notices"),
    /// Post a signed webhook to this URL whenever an approval opens
    notify_url: Option<String> => (value_name = "URL", help_heading = "Console and notices"),
    /// The secret that signs those: whsec_ and then base64
    notify_secret_file: Option<PathBuf> => (value_name = "FILE", help_heading = "Console and notices"),
    /// Accept an http:// notify_url beyond loopback, because something else encrypts the connection
    notify_allow_plain_http: bool => (help_heading = "Console and notices"),

    /// A SQLite file or a PostgreSQL connection string (default: guardian.db in the state folder)
    store: Option<String> => (value_name = "PATH|URL", help_heading = "Records"),
    /// A file with the PostgreSQL password
    store_password_file: Option<PathBuf> => (value_name = "FILE", help_heading = "Records"),
    /// The key that seals receipts. PostgreSQL needs it (default: receipt.key beside a SQLite store)
    receipt_key_file: Option<PathBuf> => (value_name = "FILE", help_heading = "Records"),
    /// Remove sessions that have been idle this long, at least 1d (default 0, which keeps all)
    retention: Option<Span> => (value_name = "TIME", help_heading = "Records"),
    /// Append every raw request and its response to this file. It will hold secrets
    envelope_log: Option<PathBuf> => (env = "ACS_ENVELOPE_LOG", value_name = "FILE", help_heading = "Records"),
    /// Append every chain entry to this file
    session_context_log: Option<PathBuf> => (
        env = "ACS_SESSION_CONTEXT_LOG", value_name = "FILE", help_heading = "Records"
    ),
    /// Append spans to this file as OTLP/JSON
    otel_file: Option<PathBuf> => (env = "ACS_OTEL_FILE", value_name = "FILE", help_heading = "Records"),
    /// Send spans to this OTLP/HTTP endpoint
    otel_endpoint: Option<String> => (env = "ACS_OTEL_ENDPOINT", value_name = "URL", help_heading = "Records"),
    /// Send that endpoint's token by plain HTTP beyond loopback, because something else encrypts it
    otel_allow_plain_http: bool => (help_heading = "Records"),

    /// With false, calls are judged by their text alone (default true). Only for the local Guardian
    inspect: Option<bool> => (
        value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", help_heading = "Looking and saving"
    ),
    /// With false, nothing is saved for `acs undo` (default true). Only for the local Guardian
    undo: Option<bool> => (
        value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", help_heading = "Looking and saving"
    ),
    /// The most bytes that one call may save (default 256MiB). Only for the local Guardian
    undo_call_size: Option<Size> => (value_name = "SIZE", help_heading = "Looking and saving"),
    /// The most files that one call may save (default 10000). Only for the local Guardian
    undo_call_files: Option<usize> => (value_name = "N", help_heading = "Looking and saving"),
    /// The most bytes in all saves together (default 5GiB). Only for the local Guardian
    undo_total_size: Option<Size> => (value_name = "SIZE", help_heading = "Looking and saving"),
    /// How long a save is kept (default 30d). Only for the local Guardian
    undo_keep: Option<Span> => (value_name = "TIME", help_heading = "Looking and saving"),
    /// The disk space that saving leaves free (default 1GiB). Only for the local Guardian
    undo_min_free: Option<Size> => (value_name = "SIZE", help_heading = "Looking and saving"),

    /// The largest request body (default 41943040)
    max_body_bytes: Option<usize> => (value_name = "BYTES", help_heading = "Limits"),
    /// The most open connections (default 1024)
    max_connections: Option<usize> => (value_name = "N", help_heading = "Limits"),
    /// How long a client may take over its headers, and again over its body (default 10s)
    read_timeout: Option<Span> => (value_name = "TIME", help_heading = "Limits"),
    /// The most requests a second from one key (default 50000)
    rate_limit: Option<u32> => (value_name = "N", help_heading = "Limits"),
    /// The most requests of one key in progress at once (default 128)
    max_in_flight: Option<usize> => (value_name = "N", help_heading = "Limits"),
}

impl GuardianConfig {
    /// Makes a leading `~` in each path mean `home`. A shell leaves it alone in `--store=~/a.db` and in quotes.
    pub fn expand_home(&mut self, home: &Path) {
        self.resolve_paths(|path| *path = expand_path(path, home, Path::new("")));
    }

    /// Rewrites each path with `resolve`.
    pub(crate) fn resolve_paths(&mut self, resolve: impl Fn(&mut PathBuf)) {
        let paths = [
            &mut self.tls_cert,
            &mut self.tls_key,
            &mut self.keys_file,
            &mut self.jwks_file,
            &mut self.notify_secret_file,
            &mut self.rules,
            &mut self.policy_dir,
            &mut self.manifest,
            &mut self.store_password_file,
            &mut self.receipt_key_file,
            &mut self.envelope_log,
            &mut self.session_context_log,
            &mut self.otel_file,
        ];
        paths.into_iter().flatten().for_each(&resolve);
        let store = self.store.as_mut().filter(|store| StoreAddress::of(store).file().is_some());
        for text in self.key.iter_mut().map(|key| &mut key.value).chain(store) {
            let mut path = PathBuf::from(&*text);
            resolve(&mut path);
            *text = path.to_string_lossy().into_owned();
        }
    }
}
