//! Tells whether a request has left this process, and lets the wait for its reply be given up.

use std::fmt;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use ureq::Error;
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport};

/// How often a waiting connection asks whether anyone still wants the reply.
const SLICE: Duration = Duration::from_millis(200);

type IsWanted = Box<dyn Fn() -> bool + Send>;

/// Watches the connections of one agent, which makes one request at a time.
#[derive(Clone, Default)]
pub struct Watch(Arc<State>);

#[derive(Default)]
struct State {
    has_sent: AtomicBool,
    is_wanted: Mutex<Option<IsWanted>>,
}

/// One watched connection.
#[derive(Debug)]
pub struct Watched<T> {
    inner: T,
    watch: Watch,
}

impl Watch {
    /// Begins to watch a new request. Its reply is awaited for as long as `is_wanted` says so.
    pub fn begin(&self, is_wanted: impl Fn() -> bool + Send + 'static) {
        self.0.has_sent.store(false, Ordering::Relaxed);
        *self.0.is_wanted.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(is_wanted));
    }

    /// Ends that, and tells whether any byte of the request may have been sent.
    pub fn end(&self) -> bool {
        self.0.is_wanted.lock().unwrap_or_else(PoisonError::into_inner).take();
        self.0.has_sent.load(Ordering::Relaxed)
    }

    fn is_wanted(&self) -> bool {
        self.0.is_wanted.lock().unwrap_or_else(PoisonError::into_inner).as_ref().is_none_or(|is_wanted| is_wanted())
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch").finish_non_exhaustive()
    }
}

impl<T: Transport> Connector<T> for Watch {
    type Out = Watched<T>;

    fn connect(&self, _: &ConnectionDetails, inner: Option<T>) -> Result<Option<Self::Out>, Error> {
        Ok(inner.map(|inner| Watched { inner, watch: self.clone() }))
    }
}

impl<T: Transport> Transport for Watched<T> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.watch.0.has_sent.store(true, Ordering::Relaxed);
        self.inner.transmit_output(amount, timeout)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        let began = Instant::now();
        while self.watch.is_wanted() {
            match self.inner.await_input(NextTimeout { after: SLICE.into(), ..timeout }) {
                Err(Error::Timeout(_)) if timeout.after.is_not_happening() || began.elapsed() < *timeout.after => {}
                outcome => return outcome,
            }
        }
        Err(Error::Io(io::ErrorKind::ConnectionAborted.into()))
    }

    fn is_open(&mut self) -> bool {
        self.inner.is_open()
    }

    fn is_tls(&self) -> bool {
        self.inner.is_tls()
    }
}
