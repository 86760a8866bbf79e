//! A client that keeps one cookie, and can also send what no browser would.

use ureq::http::{HeaderMap, Request};

#[derive(Clone)]
pub(crate) struct Visitor {
    /// Such as `http://127.0.0.1:8787`.
    pub(crate) origin: String,
    /// Where the paths of the pages begin.
    pub(crate) base: String,
    pub(crate) cookie: String,
}

#[derive(Debug)]
pub(crate) struct Page {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
}

impl Visitor {
    /// Someone who has not signed in. `url` is any address of the server.
    pub(crate) fn of(url: &str, base: &str) -> Self {
        Self { origin: url.split('/').take(3).collect::<Vec<_>>().join("/"), base: base.into(), cookie: String::new() }
    }

    /// Keeps the cookie that `page` sets.
    #[track_caller]
    pub(crate) fn with_cookie_of(self, page: &Page) -> Self {
        Self { cookie: page.header("set-cookie").split(';').next().unwrap().into(), ..self }
    }

    pub(crate) fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Page {
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).max_redirects(0);
        let mut request = Request::builder().method(method).uri(format!("{}{}{path}", self.origin, self.base));
        for (name, value) in headers.iter().chain([&("cookie", self.cookie.as_str())]) {
            request = request.header(*name, *value);
        }
        let agent = ureq::Agent::from(config.build());
        let sent =
            if body.is_empty() { agent.run(request.body(()).unwrap()) } else { agent.run(request.body(body).unwrap()) };
        let (head, mut body) = sent.unwrap().into_parts();
        Page { status: head.status.as_u16(), headers: head.headers, text: body.read_to_string().unwrap() }
    }

    pub(crate) fn get(&self, path: &str) -> Page {
        self.send("GET", path, &[], "")
    }

    /// Posts a form as a browser would.
    pub(crate) fn post(&self, path: &str, fields: &str) -> Page {
        self.send("POST", path, &[("origin", &self.origin)], &format!("csrf={}&{fields}", self.csrf()))
    }

    /// The token in the inbox's forms.
    #[track_caller]
    pub(crate) fn csrf(&self) -> String {
        let page = self.get("/");
        page.after("name=\"csrf\" value=\"").to_owned()
    }
}

impl Page {
    #[track_caller]
    pub(crate) fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, words: &str) -> Self {
        assert!(self.text.contains(words), "{words:?} is not in {}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn lacks(self, words: &str) -> Self {
        assert!(!self.text.contains(words), "{words:?} is in {}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).unwrap_or_else(|| panic!("no {name} in {self:?}")).to_str().unwrap()
    }

    /// What stands between `start` and the next quote.
    #[track_caller]
    pub(crate) fn after(&self, start: &str) -> &str {
        let (_, rest) = self.text.split_once(start).unwrap_or_else(|| panic!("{start:?} is not in {}", self.text));
        rest.split('"').next().unwrap()
    }
}
