//! Chooses the proxy for a URL. The variables mean what they mean to curl.

use std::net::IpAddr;

use acs_config::address;
use ipnet::IpNet;
use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

use crate::setup_error::SetupError;
use crate::variables::Variables;

/// `HTTP_PROXY` is not among them: under CGI, a request's `Proxy` header sets it.
const FOR_HTTP: [&str; 3] = ["http_proxy", "all_proxy", "ALL_PROXY"];
const FOR_HTTPS: [&str; 4] = ["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];
const EXCEPTIONS: [&str; 2] = ["no_proxy", "NO_PROXY"];
/// What curl assumes for an `http://` proxy with no port.
const DEFAULT_PORT: u16 = 1080;

/// Which proxy each URL goes through. Loopback never has one.
#[derive(Clone, Debug)]
pub(crate) struct Proxies {
    http: Option<Choice>,
    https: Option<Choice>,
    /// The value of `no_proxy`.
    exceptions: String,
}

/// A proxy, or the name of the variable that fails to give one. That matters only once a URL needs it.
type Choice = Result<Proxy, &'static str>;

impl Proxies {
    /// The proxy at `url`, for every address but loopback.
    pub(crate) fn fixed(url: &str) -> Result<Self, SetupError> {
        let proxy = http_proxy(url).ok_or(SetupError::Proxy("the proxy"))?;
        Ok(Self { http: Some(Ok(proxy.clone())), https: Some(Ok(proxy)), exceptions: String::new() })
    }

    pub(crate) fn from_variables(variables: Variables<'_>) -> Self {
        let first_set = |names: &[&'static str]| {
            names.iter().find_map(|&name| Some((name, variables(name).filter(|value| !value.is_empty())?)))
        };
        let choice = |(name, url): (&'static str, String)| http_proxy(&url).and_then(with_default_port).ok_or(name);
        Self {
            http: first_set(&FOR_HTTP).map(choice),
            https: first_set(&FOR_HTTPS).map(choice),
            exceptions: first_set(&EXCEPTIONS).map(|(_, list)| list).unwrap_or_default(),
        }
    }

    pub(crate) fn for_url(&self, url: &Uri) -> Result<Option<Proxy>, SetupError> {
        let host = url.host().unwrap_or_default();
        if address::is_loopback(host) || is_excepted(host, &self.exceptions) {
            return Ok(None);
        }
        let choice = if url.scheme_str() == Some("https") { &self.https } else { &self.http };
        choice.clone().transpose().map_err(SetupError::Proxy)
    }
}

fn http_proxy(url: &str) -> Option<Proxy> {
    let proxy = Proxy::new(url.trim()).ok()?;
    matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https).then_some(proxy)
}

fn with_default_port(proxy: Proxy) -> Option<Proxy> {
    if proxy.protocol() == ProxyProtocol::Https || proxy.uri().port().is_some() {
        return Some(proxy);
    }
    http_proxy(&format!("http://{}:{DEFAULT_PORT}", proxy.uri().authority()?))
}

/// Whether a list such as `corp.test, .example.com 10.0.0.0/8` covers `host`. `*` is a wildcard only alone.
fn is_excepted(host: &str, list: &str) -> bool {
    if list == "*" {
        return true;
    }
    let mut entries = list.split([',', ' ', '\t']).filter(|entry| !entry.is_empty());
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => entries.any(|entry| covers_address(entry, address)),
        Err(_) => entries.any(|entry| covers_name(entry, host)),
    }
}

fn covers_address(entry: &str, address: IpAddr) -> bool {
    entry.parse() == Ok(address) || entry.parse::<IpNet>().is_ok_and(|network| network.contains(&address))
}

/// `corp.test` and `.corp.test` both cover `corp.test` and `acs.corp.test`, and not `mycorp.test`.
fn covers_name(entry: &str, host: &str) -> bool {
    let domain = entry.trim_matches('.').to_ascii_lowercase();
    let host = host.trim_end_matches('.').to_ascii_lowercase();
    host == domain || host.ends_with(&format!(".{domain}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxy_for(proxies: &Proxies, url: &str) -> Result<Option<u16>, String> {
        let proxy = proxies.for_url(&url.parse().unwrap()).map_err(|error| error.to_string())?;
        Ok(proxy.map(|proxy| proxy.port()))
    }

    fn with_variable(name: &str, value: &str) -> Proxies {
        Proxies::from_variables(&|wanted| (wanted == name).then(|| value.to_owned()))
    }

    #[test]
    fn a_fixed_proxy_is_for_every_address_but_loopback() {
        let proxies = Proxies::fixed("http://proxy.example.com:3128").unwrap();
        assert_eq!(proxy_for(&proxies, "https://example.com/"), Ok(Some(3128)));
        assert_eq!(proxy_for(&proxies, "http://example.com/"), Ok(Some(3128)));
        assert_eq!(proxy_for(&proxies, "https://localhost/"), Ok(None));
    }

    #[test]
    fn a_variable_with_no_port_means_curls_port() {
        let proxies = with_variable("https_proxy", "ann:secret@proxy.example.com");
        assert_eq!(proxy_for(&proxies, "https://example.com/"), Ok(Some(1080)));
    }

    #[test]
    fn a_proxy_of_another_kind_is_named_and_not_bypassed() {
        let proxies = with_variable("ALL_PROXY", "socks5://ann:secret@proxy.example.com");
        let message = "ALL_PROXY is not an http:// or https:// address";
        assert_eq!(proxy_for(&proxies, "https://example.com/"), Err(message.into()));
        assert_eq!(proxy_for(&proxies, "http://127.0.0.1/"), Ok(None));
    }
}
