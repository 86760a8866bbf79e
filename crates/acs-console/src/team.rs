//! The door of a team's Guardian: `/console`. People sign in with their tokens, and have those tokens' roles.

use acs_guardian::StoreError;
use acs_guardian::console::{Access, PATH, SESSION_LIFETIME};
use acs_policy::cases::Case;
use askama::Template;
use hyper::StatusCode;
use hyper::header::SET_COOKIE;
use hyper::http::request::Parts;
use serde_json::json;

use crate::failure::Failure;
use crate::request::{Request, query_of};
use crate::response::{self, Response};
use crate::sources::{Judgement, RuleBook, RulesInForce};
use crate::visit::Visit;
use crate::{guard, routes};

const COOKIE: &str = "acs_console";
/// Each costs a look into the store.
const MAX_COOKIES: usize = 3;

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    assets: &'a str,
    /// The page that was asked for.
    next: &'a str,
    is_refused: bool,
}

/// Answers a request to a Guardian's `/console`.
#[must_use]
pub fn team_pages(access: &Access, head: &Parts, body: &[u8]) -> hyper::Response<Vec<u8>> {
    answer(access, &Request { head, body }).unwrap_or_else(|failure| failure.page(PATH, None))
}

fn answer(access: &Access, request: &Request<'_>) -> Result<Response, Failure> {
    let origin = origin(access, request)?;
    guard::check_origin(request, &origin)?;
    let path = request.head.uri.path().strip_prefix(PATH).unwrap_or_default();
    if let Some(asset) = response::asset(path) {
        return Ok(asset);
    }
    if path == "/sign-in" {
        return if request.only_reads() {
            Ok(form(&request.query("next"), false))
        } else {
            sign_in(access, request, &origin)
        };
    }

    for secret in request.cookies(COOKIE).into_iter().take(MAX_COOKIES) {
        let Some(actor) = access.signed_in(secret).map_err(unavailable)? else { continue };
        let csrf = guard::csrf_token(secret);
        if path == "/sign-out" && !request.only_reads() {
            guard::check_csrf(request, &csrf)?;
            access.sign_out(secret).map_err(unavailable)?;
            return Ok(with_cookie(response::redirect(PATH), "", 0, &origin));
        }
        let visit = Visit {
            request,
            base: PATH,
            assets: PATH,
            csrf,
            name: actor.name(),
            role: actor.role(),
            operator: access.operator(actor),
            rules: access,
            machine: None,
        };
        return Ok(routes::answer(&visit, path));
    }

    match path {
        _ if !request.only_reads() => {
            Err(Failure::new(StatusCode::UNAUTHORIZED, "nothing was done; load the page again, and sign in"))
        }
        "" | "/" => Ok(form("", false)),
        _ => {
            let wanted = request.head.uri.path_and_query().and_then(|whole| whole.as_str().strip_prefix(PATH));
            Ok(response::redirect(&format!("{PATH}/sign-in?{}", query_of([("next", wanted.unwrap_or_default())]))))
        }
    }
}

/// The origin of our own pages, if the request's `Host` is one of this Guardian's names.
fn origin(access: &Access, request: &Request<'_>) -> Result<String, Failure> {
    let refused = || {
        let why = "the console does not answer under this name; the Guardian's public_url (--public-url) gives it one";
        Failure::new(StatusCode::FORBIDDEN, why)
    };
    let host = guard::host(request).ok_or_else(refused)?;
    if let Some(url) =
        access.public_url().filter(|url| url.host().is_some_and(|name| name.eq_ignore_ascii_case(host.host())))
    {
        let scheme = url.scheme_str().unwrap_or_default();
        let port = url.port_u16().filter(|port| !matches!((scheme, port), ("https", 443) | ("http", 80)));
        return Ok(format!("{scheme}://{}{}", host.host(), port.map(|port| format!(":{port}")).unwrap_or_default()));
    }
    // Under TLS, the browser has checked the name against our certificate.
    let is_vouched_for = access.has_tls() && access.public_url().is_none() && !access.is_on_loopback();
    if !guard::names_loopback(&host) && !is_vouched_for {
        return Err(refused());
    }
    Ok(format!("{}://{host}", if access.has_tls() { "https" } else { "http" }))
}

fn form(next: &str, is_refused: bool) -> Response {
    let mut response = response::page(&SignIn { assets: PATH, next, is_refused });
    if is_refused {
        *response.status_mut() = StatusCode::UNAUTHORIZED;
    }
    response
}

fn sign_in(access: &Access, request: &Request<'_>, origin: &str) -> Result<Response, Failure> {
    let next = request.field("next");
    let Some(secret) = access.sign_in(&request.field("token")).map_err(unavailable)? else {
        return Ok(form(&next, true));
    };
    // Behind our own path, it cannot lead to another site.
    let is_a_page = next.starts_with('/') && next.bytes().all(|byte| byte.is_ascii_graphic()) && !next.contains("..");
    let redirect = response::redirect(&format!("{PATH}{}", if is_a_page { &next } else { "/" }));
    Ok(with_cookie(redirect, &secret, SESSION_LIFETIME.as_secs(), origin))
}

/// It is `Lax`, so that a link in a chat finds its reader signed in. No GET changes anything.
fn with_cookie(response: Response, value: &str, seconds: u64, origin: &str) -> Response {
    let secure = if origin.starts_with("https:") { "; Secure" } else { "" };
    let cookie = format!("{COOKIE}={value}; Path={PATH}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    response::with_header(response, SET_COOKIE, &cookie)
}

/// Someone who has not signed in is not told where the store is.
fn unavailable(_: StoreError) -> Failure {
    Failure::new(StatusCode::SERVICE_UNAVAILABLE, "the Guardian's store is unavailable")
}

impl RuleBook for Access {
    fn in_force(&self) -> Result<RulesInForce, String> {
        let policy = self.policy();
        let problem = policy.problem().map(|_| "the policy's files are broken; the Guardian's log says why".to_owned());
        Ok(RulesInForce { rules: policy.listing(), is_observing: policy.observes(), problem })
    }

    fn usual_folder(&self) -> String {
        "/home/dev/project".to_owned()
    }

    fn judge(&self, command: &str, folder: &str) -> Result<Judgement, String> {
        let case =
            json!({ "command": command, "project": folder, "environment": self.environment(), "expect": "pass" });
        let case: Case = serde_json::from_value(case).map_err(|error| error.to_string())?;
        let note = "This is by the text alone, for no one in particular. A developer's machine also looks at the files, \
                    and adds its own rules.";
        Ok(Judgement { verdict: case.run(self.policy()), notes: vec![note.to_owned()] })
    }
}
