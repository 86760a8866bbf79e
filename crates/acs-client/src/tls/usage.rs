//! What a certificate may be used for. OpenSSL checks this, and rustls does not: it takes any trusted certificate for
//! an authority, even an expired one or another server's, and reads no key usage.

use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::{CertificateError, RootCertStore};
use x509_cert::der::Encode;
use x509_cert::ext::pkix::KeyUsage;

use super::legacy::{check_dates, is_old_root, may_issue, parse};
use super::roots::Loaded;

/// Refuses a certificate whose key is only for signing other certificates.
pub(super) fn check_server(server: &CertificateDer<'_>) -> Result<(), CertificateError> {
    let usage = parse(server).ok().and_then(|server| server.tbs_certificate.get::<KeyUsage>().ok().flatten());
    let serves = |usage: KeyUsage| usage.digital_signature() || usage.key_encipherment() || usage.key_agreement();
    if usage.is_none_or(|(_, usage)| serves(usage)) { Ok(()) } else { Err(CertificateError::InvalidPurpose) }
}

/// Those of `intermediates` that may issue certificates. One that cannot be read here is left to rustls.
pub(super) fn issuers<'a>(intermediates: &[CertificateDer<'a>]) -> Vec<CertificateDer<'a>> {
    let is_barred = |der: &CertificateDer<'_>| parse(der).is_ok_and(|issuer| !may_issue(&issuer, 0));
    intermediates.iter().filter(|der| !is_barred(der)).cloned().collect()
}

/// The roots that could have issued a certificate of `chain`, and that may do so now.
pub(super) fn anchors(roots: &Loaded, chain: &[&CertificateDer<'_>], now: UnixTime) -> RootCertStore {
    // Parsing all of a system's roots would take longer than the handshake.
    let names: Option<Vec<Vec<u8>>> =
        chain.iter().map(|der| parse(der).ok()?.tbs_certificate.issuer.to_der().ok()).collect();
    let is_named = |root: &[u8]| {
        names.as_ref().is_none_or(|names| names.iter().any(|name| memchr::memmem::find(root, name).is_some()))
    };
    let is_barred = |der: &CertificateDer<'_>| {
        parse(der).is_ok_and(|root| check_dates(&root, now).is_err() || !(is_old_root(&root) || may_issue(&root, 0)))
    };
    let mut anchors = RootCertStore::empty();
    anchors
        .add_parsable_certificates(roots.certificates.iter().filter(|der| is_named(der) && !is_barred(der)).cloned());
    if roots.includes_mozillas {
        anchors.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
    }
    anchors
}
