//! Checks a server's certificate. rustls does it, but for the kinds that it refuses and OpenSSL takes.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{DigitallySignedStruct, Error, SignatureScheme};

use super::legacy::{self, Legacy};
use super::roots::Roots;
use super::usage;

/// How much of a server's certificate is checked. Only PostgreSQL's `sslmode` asks for less than all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    /// The connection is encrypted, to whoever answers.
    Nothing,
    /// The certificate is current and leads to a root.
    Chain,
    /// It also names the host.
    ChainAndName,
}

#[derive(Debug)]
pub(super) struct Verifier {
    pub(super) roots: Roots,
    pub(super) check: Check,
    pub(super) algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.check == Check::Nothing {
            return Ok(ServerCertVerified::assertion());
        }
        let roots = self.roots.load().map_err(|error| Error::General(format!("the root certificates: {error}")))?;
        usage::check_server(server)?;
        let legacy = Legacy::recognize(server, &roots.certificates);
        match &legacy {
            Some(legacy) => legacy.verify_chain(intermediates, &roots.certificates, now, self.algorithms.all)?,
            None => {
                let issuers = usage::issuers(intermediates);
                let chain: Vec<_> = issuers.iter().chain([server]).collect();
                let anchors = usage::anchors(roots, &chain, now);
                let server = ParsedCertificate::try_from(server)?;
                verify_server_cert_signed_by_trust_anchor(&server, &anchors, &issuers, now, self.algorithms.all)?;
            }
        }
        if self.check == Check::ChainAndName {
            match legacy.filter(|legacy| !legacy.lists_hosts()) {
                Some(legacy) => legacy.verify_common_name(name)?,
                None => verify_server_name(&ParsedCertificate::try_from(server)?, name)?,
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if ParsedCertificate::try_from(server).is_ok() {
            return crypto::verify_tls12_signature(message, server, signed, &self.algorithms);
        }
        legacy::verify_tls12_signature(message, server, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature_with_raw_key(message, &legacy::public_key(server)?, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
