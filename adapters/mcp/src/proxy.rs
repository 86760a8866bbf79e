//! All that is settled when the proxy starts, and that its connections share.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use acs_client::tls::Roots;
use acs_client::{Connection, Fault, Network, Variables};
use acs_config::{Config, os};
use acs_core::CallContext;
use acs_core::call::ProxyKind;
use acs_hook::SessionPaths;
use acs_hook::host::Places;
use anyhow::{Context, Result, bail, ensure};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::credentials::Credentials;
use crate::options::Options;
use crate::upstream::Upstream;

pub(crate) struct Proxy {
    /// The server's name in rules.
    pub(crate) name: String,
    pub(crate) config: Config,
    pub(crate) server: Server,
    pub(crate) credentials: Credentials,
    /// Where its calls happen.
    pub(crate) context: CallContext,
    pub(crate) timeout: Duration,
    /// With `--config`, no variable chooses a proxy or root certificates.
    heeds_variables: bool,
}

/// The MCP server that the proxy stands before.
pub(crate) enum Server {
    /// `supervisor` is this program.
    Command {
        supervisor: PathBuf,
        words: Vec<OsString>,
    },
    Http(Box<Upstream>),
}

impl Proxy {
    pub(crate) fn new(options: &Options) -> Result<Self> {
        ensure!(!options.timeout.0.is_zero(), "--timeout must be more than zero");
        let config = Config::load(options.config.as_deref())?;
        let heeds_variables = options.config.is_none();
        let credentials = Credentials::read(options)?;
        let server = match &options.upstream {
            Some(url) => {
                let mut network = Network::to_guardian(&config.hook, variables(heeds_variables))?;
                network.roots = match &options.ca_file {
                    Some(file) => Roots::from_file(file)?,
                    None => Network::from_variables(variables(heeds_variables)).roots,
                };
                Server::Http(Box::new(upstream(url, network, &credentials, options)?))
            }
            None => {
                // Found out later, a call to it would be in doubt.
                let program = &options.command[0];
                which::which(program).with_context(|| format!("cannot start {}", program.display()))?;
                let supervisor = std::env::current_exe().context("cannot find this program")?;
                Server::Command { supervisor, words: options.command.clone() }
            }
        };
        let proxy = Self {
            name: options.name.clone().unwrap_or_default(),
            context: context(&config, options),
            config,
            server,
            credentials,
            timeout: options.timeout.0.min(Duration::from_secs(365 * 24 * 3600)),
            heeds_variables,
        };
        // A key or an address that cannot be used is better told now than at the first call.
        proxy.connection()?;
        Ok(proxy)
    }

    /// A new way to the Guardian.
    pub(crate) fn connection(&self) -> Result<Connection, Fault> {
        Connection::with_overrides(&self.config, None, variables(self.heeds_variables))
    }

    /// The server's address in the inventory. A command's arguments are left out, since they may hold a secret.
    pub(crate) fn endpoint(&self) -> String {
        match &self.server {
            Server::Http(upstream) => upstream.shown_url(),
            Server::Command { words, .. } => {
                let program = words.first().and_then(|word| Path::new(word).file_name()).unwrap_or_default();
                const ESCAPED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
                format!("stdio:{}", utf8_percent_encode(&program.to_string_lossy(), ESCAPED))
            }
        }
    }
}

fn variables(are_heeded: bool) -> Variables<'static> {
    if are_heeded { &acs_client::process_variable } else { &acs_client::no_variable }
}

fn upstream(url: &str, network: Network, credentials: &Credentials, options: &Options) -> Result<Upstream> {
    let url = acs_client::parse_url(url).context("--upstream is not an http:// or https:// address")?;
    if url.authority().is_some_and(|authority| authority.as_str().contains('@')) {
        bail!("--upstream holds a password, which any user can see on a command line; use --header-file");
    }
    if acs_client::is_in_clear(&url) && !credentials.is_empty() && !options.allow_plain_http {
        let url = acs_client::shown_url(&url);
        bail!(
            "{url} is plain HTTP beyond loopback, and would get the credentials in clear; use https, or --allow-plain-http"
        );
    }
    Upstream::new(url, network, credentials.headers.clone())
}

/// No tool of the server may read the credentials' own files.
fn context(config: &Config, options: &Options) -> CallContext {
    let folder = std::env::current_dir().ok().map(|folder| folder.to_string_lossy().into_owned());
    let paths = SessionPaths::find(config, &Places::default(), folder.as_deref());
    let mut context = acs_hook::call_context(config, &paths, folder.as_deref());
    let named = options.header_file.iter().chain(&options.env_file).chain(&options.client);
    let files = named
        .map(|given| Path::new(&given.value))
        .chain(options.bearer_file.as_deref())
        .chain(options.tls_key.as_deref());
    let spellings = files.flat_map(|file| [std::path::absolute(file).unwrap_or_default(), os::real_path(file)]);
    context.secret_paths.extend(spellings.map(|file| file.to_string_lossy().into_owned()));
    context.secret_paths.dedup();
    context.proxy = Some(if options.listen.is_some() { ProxyKind::Listening } else { ProxyKind::Stdio });
    context.prompts = Some(false);
    context
}
