//! Server certificates that curl and psql take and rustls refuses. The `openssl` program makes them
//! by default, so they are what most people have:
//!
//! - `openssl req -x509` marks a self-signed certificate as a CA.
//! - `openssl x509 -req` makes version 1, which has no extensions.
//! - Both name the host in the common name alone.
//!
//! Their chains are checked here, by RFC 5280 section 6. What this does not implement, such as a
//! name constraint, makes it refuse the chain.

use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{
    CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error};
use x509_cert::der::oid::db::{rfc4519, rfc5280};
use x509_cert::der::oid::{AssociatedOid, ObjectIdentifier};
use x509_cert::der::{Decode, Encode, EncodeValue};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName};
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_cert::{Certificate, Version};

/// The most intermediates that are read, and that a chain may have.
const MAX_INTERMEDIATES: usize = 6;
/// The extensions that may be marked critical.
const UNDERSTOOD: [ObjectIdentifier; 4] =
    [BasicConstraints::OID, KeyUsage::OID, ExtendedKeyUsage::OID, SubjectAltName::OID];

type Algorithms<'a> = &'a [&'a dyn SignatureVerificationAlgorithm];

/// A server's certificate of such a kind.
pub(super) struct Legacy(Certificate);

impl Legacy {
    /// `None` for a certificate that is left to rustls. One that is itself among the `roots` is not.
    pub(super) fn recognize(der: &CertificateDer<'_>, roots: &[CertificateDer<'_>]) -> Option<Self> {
        let found = Self(parse(der).ok()?);
        let is_ca = matches!(found.0.tbs_certificate.get(), Ok(Some((_, BasicConstraints { ca: true, .. }))));
        (is_ca || !found.lists_hosts() || roots.contains(der)).then_some(found)
    }

    /// Whether it has alternative names for hosts. The common name then counts for nothing (RFC 6125, 6.4.4).
    pub(super) fn lists_hosts(&self) -> bool {
        let is_host = |name: &GeneralName| matches!(name, GeneralName::DnsName(_) | GeneralName::IpAddress(_));
        match self.0.tbs_certificate.get::<SubjectAltName>() {
            Ok(Some((_, names))) => names.0.iter().any(is_host),
            Ok(None) => false,
            Err(_) => true,
        }
    }

    /// Walks from the server's certificate, issuer by issuer, until it comes to one of the `roots`.
    pub(super) fn verify_chain(
        &self,
        intermediates: &[CertificateDer<'_>],
        roots: &[CertificateDer<'_>],
        now: UnixTime,
        algorithms: Algorithms<'_>,
    ) -> Result<(), CertificateError> {
        let roots: Vec<_> = roots.iter().filter_map(|der| parse(der).ok()).collect();
        let sent: Vec<_> = intermediates.iter().take(MAX_INTERMEDIATES).filter_map(|der| parse(der).ok()).collect();
        let mut current = &self.0;
        for intermediates_below in 0..=MAX_INTERMEDIATES + 1 {
            check_usable(current, now)?;
            if roots.contains(current) {
                return Ok(());
            }
            let trusted = roots.iter().filter(|root| is_old_root(root) || may_issue(root, intermediates_below));
            let untrusted = sent.iter().filter(|issuer| may_issue(issuer, intermediates_below));
            let issuers = trusted.chain(untrusted).filter(|issuer| has_issued(issuer, current, algorithms));
            // A bundle may hold an expired copy of a root beside the renewed one.
            let issuer = issuers.min_by_key(|issuer| check_usable(issuer, now).is_err());
            current = issuer.ok_or(CertificateError::UnknownIssuer)?;
        }
        Err(CertificateError::UnknownIssuer)
    }

    /// Checks that the subject has one common name, and that it covers `host`.
    pub(super) fn verify_common_name(&self, host: &ServerName<'_>) -> Result<(), CertificateError> {
        let attributes = self.0.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
        let names: Vec<String> = attributes
            .filter(|attribute| attribute.oid == rfc4519::COMMON_NAME)
            .map(|attribute| String::from_utf8_lossy(attribute.value.value()).into_owned())
            .collect();
        if matches!(names.as_slice(), [name] if covers(name, host)) {
            return Ok(());
        }
        let presented = names.iter().map(|name| format!("{name:?}")).collect();
        Err(CertificateError::NotValidForNameContext { expected: host.to_owned(), presented })
    }
}

/// The public key of a certificate of any version.
pub(super) fn public_key(der: &CertificateDer<'_>) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    if let Ok(parsed) = ParsedCertificate::try_from(der) {
        return Ok(parsed.subject_public_key_info());
    }
    let key = parse(der)?.tbs_certificate.subject_public_key_info.to_der();
    Ok(key.map_err(|_| CertificateError::BadEncoding)?.into())
}

/// Checks the signature of a TLS 1.2 handshake against a certificate of any version.
pub(super) fn verify_tls12_signature(
    message: &[u8],
    server: &CertificateDer<'_>,
    signed: &DigitallySignedStruct,
    supported: &WebPkiSupportedAlgorithms,
) -> Result<HandshakeSignatureValid, Error> {
    let server = parse(server)?;
    let of_scheme = supported.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
    let mut algorithms = of_scheme.flat_map(|(_, algorithms)| algorithms.iter());
    if algorithms.any(|algorithm| has_signed(&server, *algorithm, message, signed.signature())) {
        return Ok(HandshakeSignatureValid::assertion());
    }
    Err(CertificateError::BadSignature.into())
}

pub(super) fn parse(der: &CertificateDer<'_>) -> Result<Certificate, CertificateError> {
    Certificate::from_der(der).map_err(|_| CertificateError::BadEncoding)
}

/// What every certificate of a chain must satisfy.
fn check_usable(certificate: &Certificate, now: UnixTime) -> Result<(), CertificateError> {
    check_dates(certificate, now)?;
    let content = &certificate.tbs_certificate;
    for extension in content.extensions.iter().flatten() {
        let must_be_obeyed = extension.critical || extension.extn_id == NameConstraints::OID;
        if must_be_obeyed && !UNDERSTOOD.contains(&extension.extn_id) {
            return Err(CertificateError::UnhandledCriticalExtension);
        }
    }
    match content.get::<ExtendedKeyUsage>() {
        Ok(None) => Ok(()),
        Ok(Some((_, purposes))) if purposes.0.contains(&rfc5280::ID_KP_SERVER_AUTH) => Ok(()),
        _ => Err(CertificateError::InvalidPurpose),
    }
}

pub(super) fn check_dates(certificate: &Certificate, now: UnixTime) -> Result<(), CertificateError> {
    let validity = &certificate.tbs_certificate.validity;
    if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
        return Err(CertificateError::NotValidYet);
    }
    if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
        return Err(CertificateError::Expired);
    }
    Ok(())
}

/// A root of version 1 has no way to say that it is a CA. Its having issued itself must do.
pub(super) fn is_old_root(certificate: &Certificate) -> bool {
    let content = &certificate.tbs_certificate;
    content.version == Version::V1 && content.issuer == content.subject
}

pub(super) fn may_issue(issuer: &Certificate, intermediates_below: usize) -> bool {
    let content = &issuer.tbs_certificate;
    let Ok(Some((_, constraints))) = content.get::<BasicConstraints>() else { return false };
    let Ok(usage) = content.get::<KeyUsage>() else { return false };
    constraints.ca
        && constraints.path_len_constraint.is_none_or(|most| intermediates_below <= most.into())
        && usage.is_none_or(|(_, usage)| usage.key_cert_sign())
}

fn has_issued(issuer: &Certificate, certificate: &Certificate, algorithms: Algorithms<'_>) -> bool {
    if issuer.tbs_certificate.subject != certificate.tbs_certificate.issuer {
        return false;
    }
    let Ok(content) = certificate.tbs_certificate.to_der() else { return false };
    algorithms
        .iter()
        .filter(|algorithm| is_same(&certificate.signature_algorithm, &algorithm.signature_alg_id()))
        .any(|algorithm| has_signed(issuer, *algorithm, &content, certificate.signature.raw_bytes()))
}

fn has_signed(
    signer: &Certificate,
    algorithm: &dyn SignatureVerificationAlgorithm,
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = &signer.tbs_certificate.subject_public_key_info;
    is_same(&key.algorithm, &algorithm.public_key_alg_id())
        && algorithm.verify_signature(key.subject_public_key.raw_bytes(), message, signature).is_ok()
}

/// rustls names an algorithm by the DER inside its identifier's SEQUENCE.
fn is_same(identifier: &AlgorithmIdentifierOwned, der: &[u8]) -> bool {
    let mut encoded = Vec::new();
    identifier.encode_value(&mut encoded).is_ok() && encoded == der
}

/// `*.corp.test` covers `acs.corp.test`, and not `corp.test` or `a.b.corp.test`. `*.test` covers nothing.
fn covers(common_name: &str, host: &ServerName<'_>) -> bool {
    let text = host.to_str();
    let text = text.trim_end_matches('.');
    match (common_name.strip_prefix("*."), host) {
        (Some(domain), ServerName::DnsName(_)) if domain.contains('.') => {
            text.split_once('.').is_some_and(|(_, parent)| parent.eq_ignore_ascii_case(domain))
        }
        _ => common_name.eq_ignore_ascii_case(text),
    }
}
