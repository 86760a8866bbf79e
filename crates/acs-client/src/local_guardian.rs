//! Finding the local Guardian, and the two ways to it.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use acs_config::local::{self, LocalError};
use acs_config::{Config, local_socket};
use acs_core::{Failure, FailureClass};

use crate::endpoint::{Endpoint, MAX_REPLY_BYTES, Route};
use crate::fault::Fault;

pub(crate) const LOCAL_REMEDY: &str = "Try again: a local Guardian that has ended or hangs is replaced. If it goes on, \
     a person can run `acs guardian stop` in a terminal, and then `acs doctor`.";
const START_REMEDY: &str =
    "A person must mend that, and can then run `acs doctor` in a terminal. The next call starts it.";

/// The local Guardian, once it has been found or started.
#[derive(Debug)]
pub(crate) struct LocalGuardian {
    pub(crate) running: local::Running,
    pub(crate) endpoint: Endpoint,
}

impl LocalGuardian {
    pub(crate) fn find(config: &Config, deadline: Instant) -> Result<Self, Fault> {
        let acs = local::sibling_acs()
            .map_err(|error| absent(format!("cannot find the acs program: {error}")).mended_by(START_REMEDY))?;
        let running = local::ensure_running(config, &acs, deadline).map_err(|error| not_running(&error))?;
        let endpoint = Endpoint::parse(&running.url()).expect("a loopback address and a port make a URL");
        Ok(Self { running, endpoint })
    }

    /// After a lost connection: this one if it still serves, or else a new one.
    pub(crate) fn find_again(self, config: &Config, deadline: Instant) -> Result<Self, Fault> {
        self.running.wait_if_stopping(deadline).map_err(|error| not_running(&error))?;
        Self::find(config, deadline)
    }

    /// Returns the reply's status and body. It tries the socket first, which carries no token.
    pub(crate) fn post(&self, route: &Route, body: &[u8], limit: Duration) -> Result<(u16, Vec<u8>), Failure> {
        if route.has_token() {
            return self.endpoint.post(route, body, limit);
        }
        let deadline = Instant::now() + limit;
        match local_socket::exchange(&self.running.socket(), body, MAX_REPLY_BYTES as usize, deadline) {
            Ok(Some(reply)) => Ok(reply),
            Ok(None) => self.endpoint.post(route, body, deadline.saturating_duration_since(Instant::now())),
            Err(error) if error.kind() == ErrorKind::TimedOut => Err(self.endpoint.timed_out(limit)),
            // It may have recorded the step. Only a request with a new id can then be answered.
            Err(error) => Err(self.endpoint.unreachable(&error)),
        }
    }
}

fn not_running(error: &LocalError) -> Fault {
    let remedy = if matches!(error, LocalError::Timeout) { LOCAL_REMEDY } else { START_REMEDY };
    absent(error.to_string()).mended_by(remedy)
}

fn absent(cause: String) -> Fault {
    Failure::absent(FailureClass::Unreachable, cause).into()
}
