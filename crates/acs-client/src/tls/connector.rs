//! Connects `ureq`, through its proxy if it has one, and adds TLS. Its own connector cannot be given a verifier.

use std::fmt;
use std::io::{Read, Write};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use ureq::Error;
use ureq::unversioned::transport::{
    Buffers, ConnectProxyConnector, ConnectionDetails, Connector, LazyBuffers, NextTimeout, TcpConnector, Transport,
    TransportAdapter,
};

use super::config::client_builder;
use super::roots::Roots;
use super::verifier::Check;

#[derive(Debug)]
pub(crate) struct TlsConnector {
    roots: Roots,
    /// Made for the first `https` connection, so that plain HTTP pays nothing for it.
    config: OnceLock<Arc<ClientConfig>>,
}

struct TlsTransport {
    stream: StreamOwned<ClientConnection, TransportAdapter>,
    buffers: LazyBuffers,
}

impl TlsConnector {
    pub(crate) fn new(roots: Roots) -> Self {
        Self { roots, config: OnceLock::new() }
    }

    fn config(&self) -> Arc<ClientConfig> {
        let make = || {
            let builder = client_builder(self.roots.clone(), Check::ChainAndName, rustls::DEFAULT_VERSIONS);
            Arc::new(builder.with_no_client_auth())
        };
        self.config.get_or_init(make).clone()
    }
}

impl Connector for TlsConnector {
    type Out = Box<dyn Transport>;

    fn connect(&self, details: &ConnectionDetails, _: Option<()>) -> Result<Option<Self::Out>, Error> {
        let started = Instant::now();
        let tunnel = ConnectProxyConnector::default().connect(details, None::<()>)?;
        let Some(plain) = TcpConnector::default().connect(details, tunnel)? else { return Ok(None) };
        if !details.needs_tls() {
            return Ok(Some(plain.boxed()));
        }
        let host = details.uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let name = ServerName::try_from(host.to_owned()).map_err(|_| Error::Tls("the host's name is not valid"))?;
        let mut connection = ClientConnection::new(self.config(), name)?;

        // Connecting has used up some of the time.
        let mut timeout = details.timeout;
        if !timeout.after.is_not_happening() {
            timeout.after = timeout.after.saturating_sub(started.elapsed()).into();
        }
        let mut socket = TransportAdapter::new(plain.boxed(), details.current_time.clone());
        socket.set_timeout(timeout);
        connection.complete_io(&mut socket)?;

        let buffers = LazyBuffers::new(details.config.input_buffer_size(), details.config.output_buffer_size());
        Ok(Some(TlsTransport { stream: StreamOwned::new(connection, socket), buffers }.boxed()))
    }
}

impl Transport for TlsTransport {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.stream.sock.set_timeout(timeout);
        Ok(self.stream.write_all(&self.buffers.output()[..amount])?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.stream.sock.set_timeout(timeout);
        let received = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(received);
        Ok(received > 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.sock.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}

impl fmt::Debug for TlsTransport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TlsTransport").finish_non_exhaustive()
    }
}
