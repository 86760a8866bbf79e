//! Makes HTTP agents: no redirect is followed, a status is not an error, and loopback uses no proxy.

use std::net::SocketAddr;

use acs_config::{HookConfig, host};
use ureq::config::{Config, ConfigBuilder};
use ureq::http::Uri;
use ureq::typestate::AgentScope;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;
use ureq::{Agent, Error};

use crate::proxy::Proxies;
use crate::tls::{Roots, TlsConnector};
use crate::{SetupError, Variables};

/// How a client reaches servers. Making one, and an agent for plain HTTP, reads no file.
#[derive(Clone, Debug)]
pub struct Network {
    /// Whom to trust.
    pub roots: Roots,
    proxies: Proxies,
}

impl Network {
    /// The system's roots and no proxy, unless the standard variables say otherwise.
    #[must_use]
    pub fn from_variables(variables: Variables<'_>) -> Self {
        Self { roots: Roots::system(variables), proxies: Proxies::from_variables(variables) }
    }

    /// The same, but the config's `proxy` and `ca_file` come first.
    ///
    /// # Errors
    /// One of those two is unusable.
    pub fn to_guardian(config: &HookConfig, variables: Variables<'_>) -> Result<Self, SetupError> {
        let mut network = Self::from_variables(variables);
        if let Some(url) = &config.proxy {
            network.proxies = Proxies::fixed(url)?;
        }
        if let Some(path) = &config.ca_file {
            network.roots = Roots::from_file(path).map_err(|error| SetupError::CaFile(Box::new(error)))?;
        }
        Ok(network)
    }

    /// An agent for the server of `url`. `adjust` adds the caller's own limits.
    ///
    /// # Errors
    /// The variable that names this URL's proxy is unusable.
    pub fn agent(
        &self,
        url: &Uri,
        adjust: impl FnOnce(ConfigBuilder<AgentScope>) -> ConfigBuilder<AgentScope>,
    ) -> Result<Agent, SetupError> {
        let config = Agent::config_builder()
            .proxy(self.proxies.for_url(url)?)
            // A redirect would carry the headers, and so a token, to another host.
            .max_redirects(0)
            .http_status_as_error(false);
        let connector = TlsConnector::new(self.roots.clone());
        Ok(Agent::with_parts(adjust(config).build(), connector, LiteralsFirst))
    }
}

/// Reads an `http` or `https` URL.
#[must_use]
pub fn parse_url(text: &str) -> Option<Uri> {
    let url: Uri = text.trim().parse().ok()?;
    let is_http = matches!(url.scheme_str(), Some("http" | "https"));
    let has_host = url.host().is_some_and(|host| !host.is_empty());
    (is_http && has_host).then_some(url)
}

/// Whether a request to `url` would leave this machine unencrypted.
#[must_use]
pub fn is_in_clear(url: &Uri) -> bool {
    url.scheme_str() != Some("https") && !host::is_loopback(url.host().unwrap_or_default())
}

/// `url` for a message, without the credentials or the query that it may hold.
#[must_use]
pub fn shown_url(url: &Uri) -> String {
    let scheme = url.scheme_str().unwrap_or_default();
    let host = url.host().unwrap_or_default();
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{scheme}://{host}{port}{}", url.path())
}

/// Spares an address literal the thread that `ureq` starts for each lookup with a time limit. It also
/// keeps `localhost` on loopback, whatever a name server says.
#[derive(Debug)]
struct LiteralsFirst;

impl Resolver for LiteralsFirst {
    fn resolve(&self, url: &Uri, config: &Config, timeout: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        let port = url.port_u16().unwrap_or(if url.scheme_str() == Some("https") { 443 } else { 80 });
        let mut addresses = self.empty();
        for address in host::literal_addresses(url.host().unwrap_or_default()) {
            addresses.push(SocketAddr::new(address, port));
        }
        if addresses.is_empty() { DefaultResolver::default().resolve(url, config, timeout) } else { Ok(addresses) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_http_beyond_loopback_is_in_clear() {
        let in_clear = |url| is_in_clear(&parse_url(url).unwrap());
        for url in ["http://127.8.0.1/", "http://[::1]:1/", "HTTP://LocalHost/acs", "HTTPS://example.com/"] {
            assert!(!in_clear(url), "{url}");
        }
        for url in ["http://127.0.0.1.example.com/", "http://localhost@example.com/", "HTTP://192.0.2.1/"] {
            assert!(in_clear(url), "{url}");
        }
    }

    #[test]
    fn only_http_urls_are_read() {
        for url in ["file:///etc/passwd", "ftp://example.com/", "example.com/acs", "http://", ""] {
            assert!(parse_url(url).is_none(), "{url}");
        }
    }

    #[test]
    fn a_url_is_shown_without_its_secrets() {
        let url = parse_url("https://user:secret@example.com:8443/acs?token=secret").unwrap();
        assert_eq!(shown_url(&url), "https://example.com:8443/acs");
    }
}
