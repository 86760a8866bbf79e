//! Gets one request answered: signs it, finds a Guardian, and fails over within the time allowed.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use acs_config::{Config, secret};
use acs_core::wire::{ServerHello, Transport};
use acs_core::{Decided, Failure, Key, Request, Sealed, Stamp, json};
use uuid::Uuid;

use crate::endpoint::{Endpoint, Route};
use crate::fault::{Attempt, Fault};
use crate::local_guardian::{LOCAL_REMEDY, LocalGuardian};
use crate::variables::{Variables, no_variable};

/// On a managed machine the user can neither choose another Guardian nor uninstall.
const MANAGED_REMEDY: &str = "IT manages this machine, and its Guardian decides every step. Check the network or the \
     VPN, and try again. If it goes on, a person can run `acs doctor` in a terminal, and show IT what it says.";

/// The way to one Guardian or its replicas. Making one reads the key and the token, and sends nothing.
#[derive(Debug)]
pub struct Connection {
    config: Config,
    key: Option<Key>,
    route: Route,
    /// The config's addresses. With none, the local Guardian decides.
    replicas: Vec<Endpoint>,
    /// The index of the replica to try first: the one that answered last.
    pub(crate) preferred: usize,
    /// It is looked for only when there is something to send, and again after a failure.
    local: Option<LocalGuardian>,
}

/// A checked answer, and the id of the send that got it.
#[derive(Debug)]
pub struct Answered<T> {
    /// What the Guardian said.
    pub answer: T,
    /// What a later step cites, as a result does its call.
    pub request_id: Uuid,
}

/// What a Guardian answers with: a ServerHello or a decision.
pub(crate) trait Answer: Sized {
    /// Checks that a reply is this request's, and reads it.
    fn judge(request: &Sealed, status: u16, body: &[u8]) -> Result<Self, Failure>;

    /// Whether it says that this replica cannot decide anything just now, so that another may.
    fn is_replica_down(&self) -> bool;
}

impl Answer for ServerHello {
    fn judge(request: &Sealed, status: u16, body: &[u8]) -> Result<Self, Failure> {
        request.judge_hello(status, body)
    }

    fn is_replica_down(&self) -> bool {
        false
    }
}

impl Answer for Decided {
    fn judge(request: &Sealed, status: u16, body: &[u8]) -> Result<Self, Failure> {
        request.judge(status, body)
    }

    fn is_replica_down(&self) -> bool {
        self.reason_codes.iter().any(|code| code == "store_unavailable")
    }
}

impl Connection {
    /// The way that `config` describes. No variable has a say.
    ///
    /// # Errors
    /// An address, the key, the token, the proxy or the CA file is unusable.
    pub fn new(config: &Config) -> Result<Self, Fault> {
        Self::with_overrides(config, None, &no_variable)
    }

    /// The same, but `key` stands in for the config's key file, and `variables` may name a proxy and root certificates.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn with_overrides(config: &Config, key: Option<Key>, variables: Variables<'_>) -> Result<Self, Fault> {
        let replicas = Endpoint::all_in(&config.hook)?;
        let route = Route::new(&config.hook, variables)?;
        let key = match key {
            _ if !config.hook.signing => None,
            Some(key) => Some(key),
            None => Some(secret::hook_key(config).map_err(Fault::setup)?),
        };
        Ok(Self { config: config.clone(), key, route, replicas, preferred: 0, local: None })
    }

    /// The same way for a client that sends many steps, and so keeps its connection between them.
    #[must_use]
    pub fn kept_alive(mut self) -> Self {
        self.route.keeps_alive = true;
        self
    }

    /// The key that it signs with; none if signing is off.
    #[must_use]
    pub fn key(&self) -> Option<&Key> {
        self.key.as_ref()
    }

    /// Whether the Guardian expects a handshake. One that does not is sent the two tool steps only.
    #[must_use]
    pub fn has_handshake(&self) -> bool {
        self.config.hook.handshake
    }

    /// The replica that answered last.
    pub(crate) fn replica(&self) -> Option<&Endpoint> {
        self.replicas.get(self.preferred)
    }

    /// The transports that its addresses use.
    pub(crate) fn transports(&self) -> Vec<Transport> {
        let mut transports = Vec::new();
        if self.replicas.iter().any(Endpoint::is_https) {
            transports.push(Transport::Https);
        }
        if self.replicas.is_empty() || !self.replicas.iter().all(Endpoint::is_https) {
            transports.push(Transport::Http);
        }
        transports
    }

    /// Gets an answer by `deadline`, and within `timeout` of finding a Guardian.
    pub(crate) fn exchange<T: Answer>(
        &mut self,
        request: &mut Request,
        timeout: Option<Duration>,
        deadline: Instant,
    ) -> Result<Answered<T>, Fault> {
        if self.replicas.is_empty() {
            self.ask_local(request, timeout, deadline)
        } else {
            self.ask_replicas(request, earlier_of(timeout, deadline)).map_err(|fault| {
                if fault.failure.is_absence() && self.config.is_managed() {
                    fault.mended_by(MANAGED_REMEDY)
                } else {
                    fault
                }
            })
        }
    }

    fn ask_local<T: Answer>(
        &mut self,
        request: &mut Request,
        timeout: Option<Duration>,
        deadline: Instant,
    ) -> Result<Answered<T>, Fault> {
        let mut guardian = match self.local.take() {
            Some(guardian) => guardian,
            None => LocalGuardian::find(&self.config, deadline)?,
        };
        let post = |body: &[u8], limit| guardian.post(&self.route, body, limit);
        let mut answer = self.send_by(post, request, earlier_of(timeout, deadline));
        // It may have gone idle, been replaced or been killed since it was found.
        if answer.as_ref().is_err_and(Fault::is_connection_lost) {
            guardian = guardian.find_again(&self.config, deadline)?;
            answer = self.send(&guardian.endpoint, request, earlier_of(timeout, deadline));
        }
        if answer.as_ref().is_err_and(Fault::is_timeout) {
            guardian.running.note_timeout();
        }
        match answer {
            Ok(answered) => {
                self.local = Some(guardian);
                Ok(answered)
            }
            Err(fault) if fault.failure.is_absence() => Err(fault.mended_by(LOCAL_REMEDY)),
            Err(fault) => Err(fault),
        }
    }

    /// Each address gets an equal share of the time left, so a silent one leaves time for the next.
    fn ask_replicas<T: Answer>(&mut self, request: &mut Request, deadline: Instant) -> Result<Answered<T>, Fault> {
        let count = self.replicas.len();
        let mut untried: VecDeque<usize> = (0..count).map(|offset| (self.preferred + offset) % count).collect();
        let mut index = untried.pop_front().unwrap_or_default();
        // If the others fail at once, one that was merely slow gets the time that they left.
        let mut slow = None;
        // A refusal stands, and no posture covers it, unless another replica does better.
        let mut refusal = None;
        loop {
            let now = Instant::now();
            let share = deadline.saturating_duration_since(now) / u32::try_from(untried.len() + 1).unwrap_or(u32::MAX);
            let answer = self.send::<T>(&self.replicas[index], request, now + share);
            match &answer {
                Ok(answered) if !answered.answer.is_replica_down() => {
                    self.preferred = index;
                    return answer;
                }
                Err(fault) if !is_worth_another_replica(fault) => return answer,
                Err(fault) if fault.is_timeout() && !untried.is_empty() => slow = slow.or(Some(index)),
                Ok(_) | Err(_) => {}
            }
            let is_absent = answer.as_ref().is_err_and(|fault| fault.failure.is_absence());
            match untried.pop_front().or_else(|| slow.take()) {
                Some(next) if Instant::now() < deadline => index = next,
                _ if is_absent => return refusal.unwrap_or(answer),
                _ => return answer,
            }
            if !is_absent {
                refusal = Some(answer);
            }
        }
    }

    fn send<T: Answer>(&self, endpoint: &Endpoint, request: &mut Request, end: Instant) -> Result<Answered<T>, Fault> {
        self.send_by(|body, limit| endpoint.post(&self.route, body, limit), request, end)
    }

    fn send_by<T: Answer>(
        &self,
        post: impl FnOnce(&[u8], Duration) -> Result<(u16, Vec<u8>), Failure>,
        request: &mut Request,
        end: Instant,
    ) -> Result<Answered<T>, Fault> {
        let request_id = Uuid::new_v4();
        let sealed = request.seal(Stamp { request_id, at: acs_config::now() }, self.key.as_ref());
        let timeout = end.saturating_duration_since(Instant::now()).max(Duration::from_millis(1));
        let fail = |failure: Failure, status, reason| {
            let bytes = sealed.body.len();
            let mut fault = Fault::from(failure);
            fault.attempt =
                Some(Box::new(Attempt { method: request.method(), request_id, timeout, bytes, status, reason }));
            fault
        };
        let reply = post(&sealed.body, timeout);
        let (status, body) = reply.map_err(|failure| fail(failure, None, None))?;
        match T::judge(&sealed, status, &body) {
            Ok(answer) => Ok(Answered { answer, request_id }),
            Err(failure) => {
                // Only an error whose signature held has a code.
                let reason = if failure.code.is_some() { error_reason(&body) } else { None };
                Err(fail(failure, Some(status), reason))
            }
        }
    }
}

/// `timeout` from now, unless `deadline` comes first.
fn earlier_of(timeout: Option<Duration>, deadline: Instant) -> Instant {
    let end = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    end.map_or(deadline, |end| end.min(deadline))
}

/// A wrong key or a malformed request would fare no better elsewhere.
fn is_worth_another_replica(fault: &Fault) -> bool {
    fault.failure.is_absence() || fault.is_connection_lost() || fault.is_server_error()
}

/// The `data.reason` of a JSON-RPC error.
fn error_reason(body: &[u8]) -> Option<String> {
    let reply = json::parse(body).ok()?;
    reply["error"]["data"]["reason"].as_str().map(str::to_owned)
}
