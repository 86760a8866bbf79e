//! A request, as the pages read it.

use hyper::Method;
use hyper::header::COOKIE;
use hyper::http::request::Parts;

/// No form of ours comes near it.
pub(crate) const MAX_BODY_BYTES: usize = 64 << 10;

pub(crate) struct Request<'a> {
    pub(crate) head: &'a Parts,
    pub(crate) body: &'a [u8],
}

impl Request<'_> {
    /// Whether it may change nothing.
    pub(crate) fn only_reads(&self) -> bool {
        matches!(self.head.method, Method::GET | Method::HEAD)
    }

    /// The value of a header. One that is repeated or is no text counts as empty.
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let mut values = self.head.headers.get_all(name).iter();
        let first = values.next()?;
        Some(first.to_str().ok().filter(|_| values.next().is_none()).unwrap_or_default())
    }

    /// Every value of the cookie `name`. Another server on the same host can set one of that name too.
    pub(crate) fn cookies(&self, name: &str) -> Vec<&str> {
        let lines = self.head.headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
        let pairs = lines.flat_map(|line| line.split(';')).filter_map(|pair| pair.trim().split_once('='));
        pairs.filter(|(found, _)| *found == name).map(|(_, value)| value).collect()
    }

    /// A value in the address; empty if there is none.
    pub(crate) fn query(&self, name: &str) -> String {
        find(self.head.uri.query().unwrap_or_default().as_bytes(), name)
    }

    /// A value of the form that was posted; empty if there is none.
    pub(crate) fn field(&self, name: &str) -> String {
        find(self.body, name)
    }
}

fn find(encoded: &[u8], name: &str) -> String {
    form_urlencoded::parse(encoded)
        .find(|(found, _)| found == name)
        .map(|(_, value)| value.into_owned())
        .unwrap_or_default()
}

/// `a=1&b=2`, without the pairs whose values are empty.
pub(crate) fn query_of<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let given = pairs.into_iter().filter(|(_, value)| !value.is_empty());
    form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish()
}
