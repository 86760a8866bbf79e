//! Secrets, per-session keys and HMAC-SHA256 signatures (§10).

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hkdf::Hkdf;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::canonical::{self, Marked};
use crate::wire::Algorithm;

const MIN_SECRET_BYTES: usize = 32;
/// As long as a real value, so that signing fills it in and needs no second serialisation.
const PLACEHOLDER: &str = "============================================";

words! {
    /// How a secret file becomes key material. Upstream's programs disagree, and the file cannot tell.
    #[derive(Default)]
    SecretEncoding {
        /// The bytes without trailing white space, not decoded.
        #[default]
        Text = "text",
        /// Trimmed, then decoded as padded standard base64.
        Base64 = "base64",
        /// The bytes as they are.
        Raw = "raw",
    }
}

/// Why a secret cannot be used.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// The secret is too short to be safe.
    #[error("the secret has {0} bytes and needs at least {MIN_SECRET_BYTES}")]
    TooShort(usize),
    /// The file should hold base64 and does not.
    #[error("the secret is not padded standard base64")]
    NotBase64,
    /// The key's label is empty.
    #[error("the key id is empty")]
    NoId,
}

/// Why a signature was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SignatureError {
    /// There is none.
    #[error("the signature is missing")]
    Missing,
    /// It names another key.
    #[error("the signature names another key id")]
    OtherKey,
    /// It uses an algorithm that this crate lacks.
    #[error("the signature's algorithm is not HMAC-SHA256")]
    Algorithm,
    /// It does not cover these bytes under this secret.
    #[error("the signature does not match")]
    Mismatch,
}

/// A shared secret and its label.
#[derive(Clone, PartialEq, Eq)]
pub struct Key {
    id: String,
    /// The output of HKDF-Extract, which is all that later steps need of the secret.
    extracted: [u8; 32],
}

impl Key {
    /// Makes a key from the bytes of a secret file.
    ///
    /// # Errors
    /// An empty `id`, or a secret that does not decode or is shorter than 32 bytes.
    pub fn new(id: &str, file: &[u8], encoding: SecretEncoding) -> Result<Self, KeyError> {
        let secret = match encoding {
            SecretEncoding::Raw => file.to_vec(),
            SecretEncoding::Base64 => STANDARD.decode(file.trim_ascii()).map_err(|_| KeyError::NotBase64)?,
            SecretEncoding::Text => {
                let last = file.iter().rposition(|byte| !b"\r\n\t ".contains(byte));
                file[..last.map_or(0, |at| at + 1)].to_vec()
            }
        };
        if id.is_empty() {
            return Err(KeyError::NoId);
        }
        if secret.len() < MIN_SECRET_BYTES {
            return Err(KeyError::TooShort(secret.len()));
        }
        Ok(Self::extract(id, &secret))
    }

    fn extract(id: &str, secret: &[u8]) -> Self {
        let (extracted, _) = Hkdf::<Sha256>::extract(None, secret);
        Self { id: id.to_owned(), extracted: extracted.into() }
    }

    /// The configured label.
    #[must_use]
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Derives the key of one session (HKDF-SHA256), from its id exactly as sent.
    #[must_use]
    pub fn for_session(&self, session_id: &str) -> SessionKey {
        let hkdf = Hkdf::<Sha256>::from_prk(&self.extracted).expect("it is as long as a SHA-256 hash");
        let mut bytes = [0; 32];
        hkdf.expand(session_id.as_bytes(), &mut bytes).expect("HKDF-SHA256 gives up to 8160 bytes");
        SessionKey { id: self.id.clone(), bytes }
    }
}

/// The key that signs one session's requests and responses.
#[derive(Clone)]
pub struct SessionKey {
    id: String,
    bytes: [u8; 32],
}

impl SessionKey {
    /// The bare derivation, for a secret of any length. Configuration goes through [`Key::new`].
    #[must_use]
    pub fn derive(key_id: &str, secret: &[u8], session_id: &str) -> Self {
        Key::extract(key_id, secret).for_session(session_id)
    }

    /// The label of the key that this one derives from.
    #[must_use]
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The derived key itself.
    #[must_use]
    pub fn expose(&self) -> &[u8; 32] {
        &self.bytes
    }

    /// A hex MAC over a stored record, to show later that it was not altered.
    #[must_use]
    pub fn seal_record(&self, record: &[u8]) -> String {
        canonical::to_hex(tag(mac(&self.bytes, &[record])))
    }

    /// Whether `seal` is the [`seal_record`](Self::seal_record) of `record`, in constant time.
    #[must_use]
    pub fn record_is_sealed(&self, record: &[u8], seal: &str) -> bool {
        hex::decode(seal).is_ok_and(|seal| mac(&self.bytes, &[record]).verify_slice(&seal).is_ok())
    }

    /// Signs `envelope` inside its root member `holder`, and returns the canonical bytes.
    /// An envelope whose `holder` is no object comes back unsigned.
    pub fn sign(&self, envelope: &mut Value, holder: &str) -> Vec<u8> {
        let Some(members) = envelope.get_mut(holder).and_then(Value::as_object_mut) else {
            return canonical::to_vec(envelope);
        };
        let unsigned = json!({"algorithm": Algorithm::HmacSha256, "key_id": self.id, "value": PLACEHOLDER});
        members.insert("signature".into(), unsigned);
        let mut marked = canonical::mark(envelope, holder);
        let value = STANDARD.encode(tag(self.mac_of(&marked)));
        // `value` sorts last in the signature, so the last quote of the member closes it.
        let member = &mut marked.bytes[marked.signature];
        let end = member.iter().rposition(|&byte| byte == b'"').expect("the member was just written");
        member[end - PLACEHOLDER.len()..end].copy_from_slice(value.as_bytes());
        envelope[holder]["signature"]["value"] = value.into();
        marked.bytes
    }

    pub(crate) fn verify(&self, envelope: &Value, holder: &str) -> Result<Marked, SignatureError> {
        let signature = &envelope[holder]["signature"];
        let value = signature["value"].as_str().ok_or(SignatureError::Missing)?;
        if signature["key_id"] != *self.id {
            return Err(SignatureError::OtherKey);
        }
        if signature["algorithm"] != Algorithm::HmacSha256.as_str() {
            return Err(SignatureError::Algorithm);
        }
        // This engine refuses every spelling but the canonical one.
        let claimed = STANDARD.decode(value).map_err(|_| SignatureError::Mismatch)?;
        let marked = canonical::mark(envelope, holder);
        self.mac_of(&marked).verify_slice(&claimed).map_err(|_| SignatureError::Mismatch)?;
        Ok(marked)
    }

    /// The MAC over an envelope without its `signature` member.
    fn mac_of(&self, Marked { bytes, signature, .. }: &Marked) -> Hmac<Sha256> {
        mac(&self.bytes, &[&bytes[..signature.start], &bytes[signature.end..]])
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Key").field("id", &self.id).finish_non_exhaustive()
    }
}

impl fmt::Debug for SessionKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SessionKey").field("id", &self.id).finish_non_exhaustive()
    }
}

fn mac(key: &[u8], parts: &[&[u8]]) -> Hmac<Sha256> {
    let mut mac = Hmac::new_from_slice(key).expect("HMAC takes a key of any length");
    for part in parts {
        Mac::update(&mut mac, part);
    }
    mac
}

fn tag(mac: Hmac<Sha256>) -> [u8; 32] {
    mac.finalize().into_bytes().into()
}
