//! Reads a server's URL, and shows it without its secrets.

use acs_config::address;
use ureq::http::Uri;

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
    url.scheme_str() != Some("https") && !address::is_loopback(url.host().unwrap_or_default())
}

/// `url` for a message, without the credentials or the query that it may hold.
#[must_use]
pub fn shown_url(url: &Uri) -> String {
    let scheme = url.scheme_str().unwrap_or_default();
    let host = url.host().unwrap_or_default();
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{scheme}://{host}{port}{}", url.path())
}

/// What a Guardian's other routes, such as `/healthz`, follow: `https://gate/team/acs` gives `https://gate/team`.
#[must_use]
pub fn guardian_base_url(url: &Uri) -> String {
    let scheme = url.scheme_str().unwrap_or_default();
    let authority = url.authority().map_or("", |authority| authority.as_str());
    let path = url.path().trim_end_matches('/');
    let path = path.strip_suffix("/acs").unwrap_or(path);
    format!("{scheme}://{authority}{path}")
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

    #[test]
    fn a_guardians_base_is_its_url_without_the_last_acs() {
        for (url, base) in [
            ("https://gate:8443/acs", "https://gate:8443"),
            ("https://gate/team/acs/?a=b", "https://gate/team"),
            ("https://gate/acs/acs", "https://gate/acs"),
            ("https://acs", "https://acs"),
        ] {
            assert_eq!(guardian_base_url(&parse_url(url).unwrap()), base);
        }
    }
}
