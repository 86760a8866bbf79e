//! An enrolment token. Beside its secret it holds the key that signs policy, so a device need trust no first answer.

use std::fmt;

const PREFIX: &str = "acs_enroll_";
const SECRET_CHARS: usize = 64;
const KEY_CHARS: usize = 64;

/// What `acs invite` prints.
pub(crate) struct Invitation {
    pub(crate) secret: String,
    /// A public key of Ed25519, in hex.
    pub(crate) policy_key: String,
}

impl Invitation {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let digits = text.trim().to_lowercase();
        let digits = digits.strip_prefix(PREFIX)?;
        if digits.len() != SECRET_CHARS + KEY_CHARS || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return None;
        }
        let (secret, policy_key) = digits.split_at(SECRET_CHARS);
        Some(Self { secret: secret.to_owned(), policy_key: policy_key.to_owned() })
    }
}

impl fmt::Display for Invitation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}{}", self.secret, self.policy_key)
    }
}
