//! Gets one request answered: signs it, finds a Guardian, and fails over within the time allowed.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use acs_config::{Config, local};
use acs_core::wire::ServerHello;
use acs_core::{Decided, Failure, FailureClass, Key, Request, Sealed, Stamp, json};
use uuid::Uuid;

use crate::fault::{Attempt, Fault};
use crate::settings::Settings;
use crate::transport::{Endpoint, Route};

/// A replica that says this cannot decide anything just now, and another may.
const REPLICA_IS_DOWN: &str = "store_unavailable";
const LOCAL_REMEDY: &str = "Try again: a local Guardian that has ended or hangs is replaced. If it goes on, a person \
     can run `acs guardian stop` in a terminal, and then `acs doctor`.";
const START_REMEDY: &str =
    "A person must mend that, and can then run `acs doctor` in a terminal. The next call starts it.";

/// The way to one Guardian or its replicas.
#[derive(Debug)]
pub(crate) struct Link<'a> {
    pub(crate) key: Option<Key>,
    /// The end of this hook run, which no exchange may pass.
    pub(crate) deadline: Instant,
    /// The index of the address to try first: the one that answered last.
    pub(crate) preferred: usize,
    /// The local Guardian is looked for only when there is something to send.
    endpoints: Vec<Endpoint>,
    local: Option<local::Running>,
    route: Route,
    config: &'a Config,
}

/// A checked answer, and the id of the send that got it.
#[derive(Debug)]
pub(crate) struct Answered<T> {
    pub(crate) answer: T,
    pub(crate) request_id: Uuid,
}

type Judge<T> = fn(&Sealed, u16, &[u8]) -> Result<T, Failure>;

impl<'a> Link<'a> {
    pub(crate) fn new(settings: &'a Settings, deadline: Instant) -> Result<Self, Fault> {
        let (endpoints, route, key) = (settings.endpoints()?, settings.route()?, settings.key()?);
        Ok(Self { key, deadline, preferred: 0, endpoints, local: None, route, config: &settings.config })
    }

    /// The address that answered last.
    pub(crate) fn endpoint(&self) -> Option<&Endpoint> {
        self.endpoints.get(self.preferred)
    }

    /// Whether some address is `https`, and whether some is plain `http`.
    pub(crate) fn schemes(&self) -> (bool, bool) {
        let https = self.endpoints.iter().filter(|endpoint| endpoint.is_https()).count();
        (https > 0, https == 0 || https < self.endpoints.len())
    }

    pub(crate) fn hello(&mut self, request: &mut Request, limit: Option<Duration>) -> Result<ServerHello, Fault> {
        self.exchange(request, limit, Sealed::judge_hello, |_| false).map(|answered| answered.answer)
    }

    pub(crate) fn step(&mut self, request: &mut Request, limit: Option<Duration>) -> Result<Answered<Decided>, Fault> {
        self.exchange(request, limit, Sealed::judge, |decided| {
            decided.reason_codes.iter().any(|code| code == REPLICA_IS_DOWN)
        })
    }

    fn exchange<T>(
        &mut self,
        request: &mut Request,
        limit: Option<Duration>,
        judge: Judge<T>,
        is_down: fn(&T) -> bool,
    ) -> Result<Answered<T>, Fault> {
        if self.config.hook.url.is_empty() {
            self.ask_local(request, limit, judge)
        } else {
            self.ask_replicas(request, self.end_of(limit), judge, is_down)
        }
    }

    fn ask_local<T>(
        &mut self,
        request: &mut Request,
        limit: Option<Duration>,
        judge: Judge<T>,
    ) -> Result<Answered<T>, Fault> {
        let mut answer = self.find_local().and_then(|()| self.send(0, request, self.end_of(limit), judge));
        // It may have gone idle, been replaced or been killed since it was found.
        if answer.as_ref().is_err_and(|fault| fault.attempt.is_some() && is_lost(&fault.failure)) {
            self.endpoints.clear();
            answer = self.find_local().and_then(|()| self.send(0, request, self.end_of(limit), judge));
        }
        if let Some(guardian) = &self.local
            && answer.as_ref().is_err_and(|fault| fault.failure.class == FailureClass::Timeout)
        {
            guardian.note_timeout();
        }
        answer.map_err(|fault| {
            if fault.attempt.is_some() && fault.failure.is_absence() { fault.mended_by(LOCAL_REMEDY) } else { fault }
        })
    }

    fn find_local(&mut self) -> Result<(), Fault> {
        if self.endpoints.is_empty() {
            let absent = |cause: String| Failure::absent(FailureClass::Unreachable, cause);
            let acs = local::sibling_acs().map_err(|error| {
                Fault::from(absent(format!("cannot find the acs program: {error}"))).mended_by(START_REMEDY)
            })?;
            let running = local::ensure_running(self.config, &acs, self.deadline).map_err(|error| {
                let remedy = if matches!(error, local::LocalError::Timeout) { LOCAL_REMEDY } else { START_REMEDY };
                Fault::from(absent(error.to_string())).mended_by(remedy)
            })?;
            self.endpoints.extend(Endpoint::parse(&running.url()));
            self.local = Some(running);
            self.preferred = 0;
        }
        Ok(())
    }

    /// Each address gets an equal share of the time left, so a silent one leaves time for the next.
    fn ask_replicas<T>(
        &mut self,
        request: &mut Request,
        end: Instant,
        judge: Judge<T>,
        is_down: fn(&T) -> bool,
    ) -> Result<Answered<T>, Fault> {
        let count = self.endpoints.len();
        let mut untried: VecDeque<usize> = (0..count).map(|offset| (self.preferred + offset) % count).collect();
        let (mut slow, mut refusal) = (None, None);
        let mut index = untried.pop_front().unwrap_or_default();
        loop {
            let now = Instant::now();
            let share = end.saturating_duration_since(now) / u32::try_from(untried.len() + 1).unwrap_or(u32::MAX);
            let answer = self.send(index, request, now + share, judge);
            let fault = match answer {
                Ok(answered) if !is_down(&answered.answer) => {
                    self.preferred = index;
                    return Ok(answered);
                }
                Err(fault) if fault.failure.is_absence() => Some(fault),
                Err(fault) if !is_lost(&fault.failure) && !fault.is_servers() => return Err(fault),
                // It stands, and no posture covers it, unless another replica does better.
                blocking => {
                    refusal = Some(blocking);
                    None
                }
            };
            if fault.as_ref().is_some_and(|fault| fault.failure.class == FailureClass::Timeout) && !untried.is_empty() {
                slow.get_or_insert(index);
            }
            // If the others fail at once, one that was merely slow gets the time that they left.
            match untried.pop_front().or_else(|| slow.take()).filter(|_| Instant::now() < end) {
                Some(next) => index = next,
                None => return refusal.or(fault.map(Err)).expect("this send ended in one or the other"),
            }
        }
    }

    fn send<T>(
        &self,
        index: usize,
        request: &mut Request,
        end: Instant,
        judge: Judge<T>,
    ) -> Result<Answered<T>, Fault> {
        let request_id = Uuid::new_v4();
        let sealed = request.seal(Stamp { request_id, at: acs_config::now() }, self.key.as_ref());
        let limit = end.saturating_duration_since(Instant::now()).max(Duration::from_millis(1));
        let fail = |failure: Failure, status, reason| {
            let mut fault = Fault::from(failure);
            let (method, bytes) = (request.method(), sealed.body.len());
            fault.attempt = Some(Box::new(Attempt { method, request_id, limit, bytes, status, reason }));
            fault
        };
        let reply = self.endpoints[index].post(&self.route, &sealed.body, limit);
        let (status, body) = reply.map_err(|failure| fail(failure, None, None))?;
        judge(&sealed, status, &body).map(|answer| Answered { answer, request_id }).map_err(|failure| {
            let verified = failure.code.and_then(|_| json::parse(&body).ok());
            let reason = verified.and_then(|reply| reply["error"]["data"]["reason"].as_str().map(str::to_owned));
            fail(failure, Some(status), reason)
        })
    }

    fn end_of(&self, limit: Option<Duration>) -> Instant {
        limit.and_then(|limit| Instant::now().checked_add(limit)).map_or(self.deadline, |end| end.min(self.deadline))
    }
}

/// Whether the connection failed, before the answer or in the middle of it.
fn is_lost(failure: &Failure) -> bool {
    failure.class == FailureClass::Unreachable
}
