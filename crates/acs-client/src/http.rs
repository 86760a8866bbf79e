//! Makes HTTP agents: no redirect is followed, a status is not an error, and loopback uses no proxy.

use std::net::SocketAddr;

use acs_config::{HookConfig, address};
use ureq::config::{Config, ConfigBuilder};
use ureq::http::Uri;
use ureq::typestate::AgentScope;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{Connector, NextTimeout};
use ureq::{Agent, Error};

use crate::batching::BatchingConnector;
use crate::proxy::Proxies;
use crate::setup_error::SetupError;
use crate::tls::{Roots, TlsConnector};
use crate::variables::Variables;
use crate::watch::Watch;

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
        Ok(Agent::with_parts(adjust(self.config(url)?).build(), self.connector(), LiteralsFirst))
    }

    /// The same, with `watch` on its connections.
    ///
    /// # Errors
    /// As [`agent`](Self::agent).
    pub fn watched_agent(
        &self,
        url: &Uri,
        watch: Watch,
        adjust: impl FnOnce(ConfigBuilder<AgentScope>) -> ConfigBuilder<AgentScope>,
    ) -> Result<Agent, SetupError> {
        Ok(Agent::with_parts(adjust(self.config(url)?).build(), self.connector().chain(watch), LiteralsFirst))
    }

    fn config(&self, url: &Uri) -> Result<ConfigBuilder<AgentScope>, SetupError> {
        let config = Agent::config_builder().proxy(self.proxies.for_url(url)?);
        // A redirect would carry the headers, and so a token, to another host.
        Ok(config.max_redirects(0).http_status_as_error(false))
    }

    fn connector(&self) -> impl Connector + use<> {
        TlsConnector::new(self.roots.clone()).chain(BatchingConnector)
    }
}

/// Spares an address literal the thread that `ureq` starts for each lookup with a time limit. It also
/// keeps `localhost` on loopback, whatever a name server says.
#[derive(Debug)]
struct LiteralsFirst;

impl Resolver for LiteralsFirst {
    fn resolve(&self, url: &Uri, config: &Config, timeout: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        let port = url.port_u16().unwrap_or(if url.scheme_str() == Some("https") { 443 } else { 80 });
        let mut addresses = self.empty();
        for address in address::literal_addresses(url.host().unwrap_or_default()) {
            addresses.push(SocketAddr::new(address, port));
        }
        if addresses.is_empty() { DefaultResolver::default().resolve(url, config, timeout) } else { Ok(addresses) }
    }
}
