//! Sends a small request in one write. `ureq` writes the head and the body apart, which wakes the server twice.

use ureq::Error;
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport};

/// An idle socket takes this much without waiting, so sending it late uses none of the time meant for the reply.
const MAX_HELD_BYTES: usize = 8 << 10;

/// Wraps each connection of the connector before it.
#[derive(Debug)]
pub(crate) struct BatchingConnector;

/// A connection that holds back a small request until its reply is awaited.
#[derive(Debug)]
pub(crate) struct Batching<T> {
    inner: T,
    /// Never longer than the output buffer of `inner`, through which it will go.
    held: Vec<u8>,
    /// This request has outgrown `held`, and the rest of it goes straight out.
    is_large: bool,
    may_be_reused: bool,
}

impl<T: Transport> Connector<T> for BatchingConnector {
    type Out = Batching<T>;

    fn connect(&self, details: &ConnectionDetails, inner: Option<T>) -> Result<Option<Self::Out>, Error> {
        let may_be_reused = details.config.max_idle_connections() > 0;
        Ok(inner.map(|inner| Batching { inner, held: Vec::new(), is_large: false, may_be_reused }))
    }
}

impl<T: Transport> Batching<T> {
    fn flush(&mut self, timeout: NextTimeout) -> Result<(), Error> {
        let held = std::mem::take(&mut self.held);
        if held.is_empty() {
            return Ok(());
        }
        self.inner.buffers().output()[..held.len()].copy_from_slice(&held);
        self.inner.transmit_output(held.len(), timeout)
    }
}

impl<T: Transport> Transport for Batching<T> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let output = self.inner.buffers().output();
        self.is_large |= self.held.len() + amount > MAX_HELD_BYTES.min(output.len());
        if !self.is_large {
            self.held.extend_from_slice(&output[..amount]);
            return Ok(());
        }
        if self.held.is_empty() {
            return self.inner.transmit_output(amount, timeout);
        }
        // What is held goes first, and overwrites the buffer on its way.
        let next = output[..amount].to_vec();
        self.flush(timeout)?;
        self.held = next;
        self.flush(timeout)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.is_large = false;
        self.flush(timeout)?;
        self.inner.await_input(timeout)
    }

    /// Asking takes three system calls, which are wasted on a connection that is about to be dropped.
    fn is_open(&mut self) -> bool {
        self.may_be_reused && self.inner.is_open()
    }

    fn is_tls(&self) -> bool {
        self.inner.is_tls()
    }
}

#[cfg(test)]
mod tests {
    use ureq::unversioned::transport::LazyBuffers;

    use super::*;

    #[derive(Debug)]
    struct Recorder {
        buffers: LazyBuffers,
        writes: Vec<String>,
    }

    impl Transport for Recorder {
        fn buffers(&mut self) -> &mut dyn Buffers {
            &mut self.buffers
        }

        fn transmit_output(&mut self, amount: usize, _: NextTimeout) -> Result<(), Error> {
            self.writes.push(String::from_utf8_lossy(&self.buffers.output()[..amount]).into_owned());
            Ok(())
        }

        fn await_input(&mut self, _: NextTimeout) -> Result<bool, Error> {
            Ok(false)
        }

        fn is_open(&mut self) -> bool {
            true
        }
    }

    /// What reaches a connection whose buffer holds 16 bytes.
    fn writes_of(parts: &[&str]) -> Vec<String> {
        let inner = Recorder { buffers: LazyBuffers::new(16, 16), writes: Vec::new() };
        let mut connection = Batching { inner, held: Vec::new(), is_large: false, may_be_reused: false };
        for part in parts {
            connection.buffers().output()[..part.len()].copy_from_slice(part.as_bytes());
            connection.transmit_output(part.len(), NextTimeout::default()).unwrap();
        }
        connection.await_input(NextTimeout::default()).unwrap();
        connection.inner.writes
    }

    #[test]
    fn a_small_request_is_one_write() {
        assert_eq!(writes_of(&["head", "body"]), ["headbody"]);
    }

    #[test]
    fn a_large_request_keeps_its_order() {
        let parts = ["head", "0123456789abcdef", "ghijklmnopqrstuv", "end"];
        assert_eq!(writes_of(&parts), parts);
    }
}
