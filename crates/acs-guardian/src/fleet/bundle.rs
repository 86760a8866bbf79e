//! A bundle: the company's policy for one device, signed with Ed25519.

use acs_policy::PolicyTexts;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use serde::{Deserialize, Serialize};

use super::identity::DeviceIdentity;

pub(super) const FORMAT: u32 = 1;
const BUNDLE_PURPOSE: &[u8] = b"acs policy bundle\n";
const KEY_PURPOSE: &[u8] = b"acs next policy key\n";

/// What is signed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Bundle {
    /// The signer's clock in milliseconds, or more. It only rises, even when the company's store is restored.
    pub(crate) serial: i64,
    /// A hash of all below and of the signing key, by which a device asks whether anything is new.
    pub(crate) version: String,
    /// A hash of `texts` and `environment`, which is the same for every device.
    pub(crate) policy: String,
    pub(crate) texts: PolicyTexts,
    pub(crate) environment: String,
    /// With no id in the bundle that a managed package ships.
    pub(crate) device: DeviceIdentity,
}

/// A bundle as it travels and is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SignedBundle {
    format: u32,
    /// The bundle's JSON, in base64.
    content: String,
    /// Every key that the company has had, oldest first. The last one signed.
    keys: Vec<PolicyKey>,
    signature: String,
}

/// A public key, and the word of the key before it that this one follows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PolicyKey {
    pub(crate) public: String,
    endorsement: Option<String>,
}

/// Why a bundle is not taken.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum BadBundle {
    #[error("it has format {0}, and this release reads format {FORMAT}: upgrade acs")]
    Newer(u32),
    #[error("it is not signed by the company's key (if IT has restored its Guardian from a backup, enrol again)")]
    Forged,
    #[error("it cannot be read")]
    Unreadable,
    #[error("it is another device's")]
    Misdirected,
    #[error("it is older than the one in force")]
    Older,
    #[error("its rules do not load: {0}")]
    Broken(String),
}

impl PolicyKey {
    pub(crate) fn new(pair: &Ed25519KeyPair, predecessor: Option<&Ed25519KeyPair>) -> Self {
        let public = hex::encode(pair.public_key());
        Self { endorsement: predecessor.map(|earlier| sign(earlier, KEY_PURPOSE, &public)), public }
    }

    fn follows(&self, earlier: &Self) -> bool {
        self.endorsement.as_ref().is_some_and(|signature| earlier.has_signed(KEY_PURPOSE, &self.public, signature))
    }

    fn has_signed(&self, purpose: &[u8], text: &str, signature: &str) -> bool {
        let (Ok(public), Ok(signature)) = (hex::decode(&self.public), hex::decode(signature)) else { return false };
        UnparsedPublicKey::new(&ED25519, public).verify(&[purpose, text.as_bytes()].concat(), &signature).is_ok()
    }
}

impl SignedBundle {
    /// `pair` is that of the last of `keys`.
    pub(crate) fn new(bundle: &Bundle, keys: Vec<PolicyKey>, pair: &Ed25519KeyPair) -> Self {
        let content = STANDARD.encode(acs_core::json::to_value(bundle).to_string());
        Self { format: FORMAT, signature: sign(pair, BUNDLE_PURPOSE, &content), content, keys }
    }

    /// The bundle, if it was signed by the key `pinned` or by one that follows from it.
    pub(crate) fn open(&self, pinned: &str) -> Result<Bundle, BadBundle> {
        if self.format > FORMAT {
            return Err(BadBundle::Newer(self.format));
        }
        let start = self.keys.iter().position(|key| key.public == pinned).ok_or(BadBundle::Forged)?;
        let trusted = &self.keys[start..];
        let is_unbroken = trusted.windows(2).all(|pair| pair[1].follows(&pair[0]));
        let is_signed =
            trusted.last().is_some_and(|key| key.has_signed(BUNDLE_PURPOSE, &self.content, &self.signature));
        if !is_unbroken || !is_signed {
            return Err(BadBundle::Forged);
        }
        let json = STANDARD.decode(&self.content).map_err(|_| BadBundle::Unreadable)?;
        serde_json::from_slice(&json).map_err(|_| BadBundle::Unreadable)
    }

    /// The same for a bundle that has just come, which must be for `device`, past `serial`, and compile.
    pub(crate) fn check(&self, pinned: &str, device: Option<&str>, serial: i64) -> Result<Bundle, BadBundle> {
        let bundle = self.open(pinned)?;
        if bundle.device.id.as_deref() != device {
            return Err(BadBundle::Misdirected);
        }
        if bundle.serial <= serial {
            return Err(BadBundle::Older);
        }
        acs_policy::check_texts(&bundle.texts).map_err(|error| BadBundle::Broken(error.to_string()))?;
        Ok(bundle)
    }

    /// The key that signed it. A device that has taken the bundle trusts no earlier key.
    pub(crate) fn signer(&self) -> String {
        self.keys.last().map(|key| key.public.clone()).unwrap_or_default()
    }
}

fn sign(pair: &Ed25519KeyPair, purpose: &[u8], text: &str) -> String {
    hex::encode(pair.sign(&[purpose, text.as_bytes()].concat()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pair(seed: u8) -> Ed25519KeyPair {
        Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap()
    }

    fn bundle(rules: &str) -> Bundle {
        Bundle {
            serial: 10,
            version: String::new(),
            policy: String::new(),
            texts: PolicyTexts { rules: Some(rules.into()), ..PolicyTexts::default() },
            environment: "production".into(),
            device: DeviceIdentity { id: Some("dev_a".into()), ..DeviceIdentity::default() },
        }
    }

    #[test]
    fn a_forged_older_misdirected_or_broken_bundle_is_refused() {
        let key = PolicyKey::new(&pair(1), None);
        let signed = |rules, seed| SignedBundle::new(&bundle(rules), vec![key.clone()], &pair(seed));
        let fault = |signed: SignedBundle, device, serial| signed.check(&key.public, Some(device), serial).err();
        assert_eq!(fault(signed("", 1), "dev_a", 9), None);
        assert_eq!(fault(signed("", 2), "dev_a", 9), Some(BadBundle::Forged));
        let swapped = SignedBundle { content: signed("mode = 'observe'", 2).content, ..signed("", 1) };
        assert_eq!(fault(swapped, "dev_a", 9), Some(BadBundle::Forged));
        assert_eq!(fault(signed("", 1), "dev_a", 10), Some(BadBundle::Older));
        assert_eq!(fault(signed("", 1), "dev_b", 9), Some(BadBundle::Misdirected));
        assert!(matches!(fault(signed("[[rule", 1), "dev_a", 9), Some(BadBundle::Broken(_))));
        assert_eq!(fault(SignedBundle { format: 2, ..signed("", 1) }, "dev_a", 9), Some(BadBundle::Newer(2)));
    }

    #[test]
    fn a_key_counts_only_if_it_follows_from_the_pinned_one() {
        let first = PolicyKey::new(&pair(1), None);
        let second = PolicyKey::new(&pair(2), Some(&pair(1)));
        let rotated = SignedBundle::new(&bundle(""), vec![first.clone(), second.clone()], &pair(2));
        assert!(rotated.open(&first.public).is_ok() && rotated.open(&second.public).is_ok());
        let by_old_key = SignedBundle::new(&bundle(""), vec![first.clone()], &pair(1));
        assert_eq!(by_old_key.open(&second.public).err(), Some(BadBundle::Forged));
        let intruder = PolicyKey::new(&pair(3), Some(&pair(3)));
        let appended = SignedBundle::new(&bundle(""), vec![first.clone(), intruder], &pair(3));
        assert_eq!(appended.open(&first.public).err(), Some(BadBundle::Forged));
    }
}
