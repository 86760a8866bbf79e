//! The door of `acs ui`. Its secrets are only ever in memory, so no file lets an agent in.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::time::{Duration, Instant};

use acs_config::{os, secret};
use acs_guardian::keys::Role;
use hyper::header::SET_COOKIE;
use hyper::{Method, StatusCode};
use parking_lot::Mutex;

use crate::failure::Failure;
use crate::request::Request;
use crate::response::{self, Response};
use crate::sources::Machine;
use crate::visit::Visit;
use crate::{guard, listener, routes};

/// An unused link may stay in a terminal's scrollback, where an agent could read it.
const LINK_LIFETIME: Duration = Duration::from_secs(15 * 60);
const SIGN_IN: &str = "/sign-in";

/// The console of one developer's machine, on loopback.
pub struct OwnConsole {
    listener: TcpListener,
    door: Door,
}

struct Door {
    machine: Box<dyn Machine>,
    port: u16,
    /// The secret of the link, until that has been used.
    code: Mutex<Option<String>>,
    opened: Instant,
    session: String,
    /// A random path, to which the cookie is tied. A browser sends a host's cookies to every port, and so would send
    /// one for `/` to any server that an agent starts.
    base: String,
}

impl OwnConsole {
    /// Listens on `port` of 127.0.0.1, or on any free one for 0.
    ///
    /// # Errors
    /// The port is taken.
    pub fn bind(port: u16, machine: impl Machine + 'static) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let door = Door {
            machine: Box::new(machine),
            port: listener.local_addr()?.port(),
            code: Mutex::new(Some(secret::generate()?)),
            opened: Instant::now(),
            session: secret::generate()?,
            base: format!("/{}", secret::random_hex(8)?),
        };
        Ok(Self { listener, door })
    }

    /// The link that signs in, once.
    #[must_use]
    pub fn link(&self) -> String {
        format!(
            "http://127.0.0.1:{}{SIGN_IN}?code={}",
            self.door.port,
            self.door.code.lock().as_deref().unwrap_or_default()
        )
    }

    /// Serves until the process ends.
    ///
    /// # Errors
    /// The system refuses.
    pub fn serve(self) -> io::Result<()> {
        let Self { listener, door } = self;
        listener::serve(
            listener,
            Arc::new(move |request| door.answer(request).unwrap_or_else(|failure| failure.page("", None))),
        )
    }
}

impl Door {
    fn answer(&self, request: &Request<'_>) -> Result<Response, Failure> {
        // Another site's name can be made to lead to 127.0.0.1. SSH may have forwarded another port.
        let host = guard::host(request).filter(guard::names_loopback);
        let host = host.ok_or_else(|| Failure::new(StatusCode::FORBIDDEN, "the console answers only at 127.0.0.1"))?;
        guard::check_origin(request, &format!("http://{host}"))?;
        let path = request.head.uri.path();
        if let Some(asset) = response::asset(path) {
            return Ok(asset);
        }
        if path == SIGN_IN && request.head.method == Method::GET {
            return self.sign_in(request);
        }
        if !request.cookies(&self.cookie_name()).iter().any(|value| guard::is_same_secret(value, &self.session)) {
            return Err(Failure::new(
                StatusCode::UNAUTHORIZED,
                "run `acs ui` in a terminal, and open the link that it prints",
            ));
        }
        let visit = Visit {
            request,
            base: &self.base,
            assets: "",
            csrf: guard::csrf_token(&self.session),
            name: os::user_name(),
            role: Role::Admin,
            operator: self.machine.operator()?,
            rules: &*self.machine,
            machine: Some(&*self.machine),
        };
        Ok(routes::answer(&visit, path.strip_prefix(&self.base).unwrap_or(path)))
    }

    fn sign_in(&self, request: &Request<'_>) -> Result<Response, Failure> {
        let given = request.query("code");
        let used = self.code.lock().take_if(|code| guard::is_same_secret(&given, code));
        if used.is_none() || self.opened.elapsed() > LINK_LIFETIME {
            let why = "this link has been used or has expired. Stop `acs ui` and run it again, which also signs out whoever used it";
            return Err(Failure::new(StatusCode::FORBIDDEN, why));
        }
        let cookie = format!("{}={}; Path={}; HttpOnly; SameSite=Lax", self.cookie_name(), self.session, self.base);
        Ok(response::with_header(response::redirect(&format!("{}/", self.base)), SET_COOKIE, &cookie))
    }

    fn cookie_name(&self) -> String {
        format!("acs_ui_{}", self.port)
    }
}
