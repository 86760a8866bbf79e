//! An identity provider's public keys (RFC 7517), and the signatures that they check (RFC 7518).

use acs_trace::log;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jsonwebtoken::{Algorithm, DecodingKey};
use p521::ecdsa::signature::Verifier;
use serde_json::Value;

use super::token_error::quoted;

/// RFC 7518, section 3.3.
const MIN_RSA_BITS: usize = 2048;
const RSA_ALGORITHMS: &[&str] = &["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"];

#[derive(Default)]
pub(super) struct KeySet(Vec<Entry>);

struct Entry {
    id: Option<String>,
    /// The key, or why it is passed over. Providers list encryption keys too, so that is no error.
    key: Result<SigningKey, String>,
}

struct SigningKey {
    /// The key, never the token, says which algorithms may be used.
    algorithms: Vec<&'static str>,
    material: Material,
}

enum Material {
    Common(DecodingKey),
    /// `jsonwebtoken` lacks this curve.
    P521(p521::ecdsa::VerifyingKey),
}

/// The signed part of a token.
pub(super) struct Signed<'a> {
    pub(super) key_id: Option<&'a str>,
    pub(super) algorithm: &'a str,
    pub(super) message: &'a str,
    /// In base64url.
    pub(super) signature: &'a str,
}

impl KeySet {
    /// An empty text is a set with no keys, so that emptying a file withdraws them.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let set: Value = serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
        let entry = |jwk: &Value| Entry { id: jwk["kid"].as_str().map(String::from), key: SigningKey::read(jwk) };
        Ok(Self(set["keys"].as_array().into_iter().flatten().map(entry).collect()))
    }

    /// Why no token can be checked with this set, if none can.
    pub(super) fn problem(&self) -> Option<String> {
        if self.0.iter().any(|entry| entry.key.is_ok()) {
            return None;
        }
        Some(match self.0.iter().find_map(|entry| entry.key.as_ref().err()) {
            Some(why) => format!("it holds no usable signing key; the first is passed over, because {why}"),
            None => "it holds no signing key".into(),
        })
    }

    pub(super) fn log_if_unusable(&self) {
        if let Some(why) = self.problem() {
            log!(WARN, "jwks_unusable", "the JWKS lets no token in: {why}");
        }
    }

    /// Checks the signature, or says why no key does.
    pub(super) fn verify(&self, signed: &Signed<'_>) -> Result<(), String> {
        let mut fault = None;
        for entry in &self.0 {
            if signed.key_id.is_some() && entry.id.is_some() && entry.id.as_deref() != signed.key_id {
                continue;
            }
            match &entry.key {
                Ok(key) if key.algorithms.contains(&signed.algorithm) => {
                    if key.has_signed(signed) {
                        return Ok(());
                    }
                    fault = Some("its signature is wrong".to_owned());
                }
                Ok(key) => {
                    let used = quoted(&signed.algorithm.into());
                    fault.get_or_insert(format!("its alg is {used}, and its key is for {}", key.algorithms.join(", ")));
                }
                Err(why) => {
                    fault.get_or_insert(format!("its key is passed over, because {why}"));
                }
            }
        }
        Err(fault.unwrap_or_else(|| format!("the JWKS has no key with its kid, {}", quoted(&signed.key_id.into()))))
    }
}

impl SigningKey {
    fn read(jwk: &Value) -> Result<Self, String> {
        if jwk.get("use").is_some_and(|purpose| purpose != "sig") {
            return Err(format!("its use is {}", quoted(&jwk["use"])));
        }
        let may_verify = |operations: &Value| operations.as_array().is_some_and(|all| all.contains(&"verify".into()));
        if !jwk.get("key_ops").is_none_or(may_verify) {
            return Err("its key_ops leave out \"verify\"".into());
        }
        let (algorithms, material): (&[&str], _) = match (jwk["kty"].as_str(), jwk["crv"].as_str()) {
            (Some("RSA"), _) => (RSA_ALGORITHMS, rsa(jwk)?),
            (Some("EC"), Some("P-256")) => (&["ES256"], Material::Common(DecodingKey::from_ec_der(&point(jwk, 32)?))),
            (Some("EC"), Some("P-384")) => (&["ES384"], Material::Common(DecodingKey::from_ec_der(&point(jwk, 48)?))),
            (Some("EC"), Some("P-521")) => (&["ES512"], p521(jwk)?),
            (Some("OKP"), Some("Ed25519")) => (&["EdDSA", "Ed25519"], ed25519(jwk)?),
            _ => return Err("it is not an RSA, P-256, P-384, P-521 or Ed25519 key".into()),
        };
        let mut algorithms = algorithms.to_vec();
        if let Some(only) = jwk.get("alg") {
            algorithms.retain(|algorithm| only == algorithm);
            if algorithms.is_empty() {
                return Err(format!("its alg is {}", quoted(only)));
            }
        }
        Ok(Self { algorithms, material })
    }

    fn has_signed(&self, signed: &Signed<'_>) -> bool {
        let message = signed.message.as_bytes();
        match &self.material {
            Material::Common(key) => {
                // RFC 9864 gives EdDSA on this curve a name of its own.
                let algorithm =
                    if signed.algorithm == "Ed25519" { Ok(Algorithm::EdDSA) } else { signed.algorithm.parse() };
                let checked = algorithm
                    .and_then(|algorithm| jsonwebtoken::crypto::verify(signed.signature, message, key, algorithm));
                checked.unwrap_or(false)
            }
            Material::P521(key) => {
                let bytes = BASE64_URL_SAFE_NO_PAD.decode(signed.signature).unwrap_or_default();
                p521::ecdsa::Signature::from_slice(&bytes)
                    .is_ok_and(|signature| key.verify(message, &signature).is_ok())
            }
        }
    }
}

fn rsa(jwk: &Value) -> Result<Material, String> {
    let modulus = number(jwk, "n")?;
    let bits = modulus.first().map_or(0, |first| modulus.len() * 8 - first.leading_zeros() as usize);
    if bits < MIN_RSA_BITS {
        return Err(format!("it has {bits} bits, and an RSA key needs {MIN_RSA_BITS}"));
    }
    Ok(Material::Common(DecodingKey::from_rsa_raw_components(&modulus, &number(jwk, "e")?)))
}

fn p521(jwk: &Value) -> Result<Material, String> {
    let key = p521::ecdsa::VerifyingKey::from_sec1_bytes(&point(jwk, 66)?);
    key.map(Material::P521).map_err(|_| "its point is not on its curve".into())
}

fn ed25519(jwk: &Value) -> Result<Material, String> {
    let key: [u8; 32] = bytes(jwk, "x")?.try_into().map_err(|_| "its x has the wrong length")?;
    Ok(Material::Common(DecodingKey::from_ed_der(&key)))
}

/// An uncompressed point as SEC 1 writes it, with coordinates of `width` bytes.
fn point(jwk: &Value, width: usize) -> Result<Vec<u8>, String> {
    let mut point = vec![0x04];
    for name in ["x", "y"] {
        let coordinate = number(jwk, name)?;
        let padding = width.checked_sub(coordinate.len()).ok_or(format!("its {name} is too long"))?;
        point.extend(std::iter::repeat_n(0, padding));
        point.extend(coordinate);
    }
    Ok(point)
}

/// A big-endian number without leading zeros, which some providers add and others drop.
fn number(jwk: &Value, name: &str) -> Result<Vec<u8>, String> {
    Ok(bytes(jwk, name)?.into_iter().skip_while(|&byte| byte == 0).collect())
}

fn bytes(jwk: &Value, name: &str) -> Result<Vec<u8>, String> {
    let text = jwk[name].as_str().ok_or(format!("it has no {name}"))?;
    BASE64_URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).map_err(|_| format!("its {name} is not base64url"))
}
