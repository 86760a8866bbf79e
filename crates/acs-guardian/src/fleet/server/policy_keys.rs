//! The keys that sign bundles. The private half of one takes both its salt in the store and the receipt key.

use acs_config::secret;
use ring::signature::Ed25519KeyPair;
use serde::{Deserialize, Serialize};

use crate::fleet::bundle::{Bundle, PolicyKey, SignedBundle};
use crate::store::{Document, Tx};
use crate::{Store, StoreError};

#[derive(Serialize, Deserialize)]
pub(crate) struct PolicyKeys {
    /// Oldest first.
    keys: Vec<PolicyKey>,
    /// The salt of the last. The earlier ones are forgotten.
    salt: String,
}

impl Document for PolicyKeys {
    const KIND: &'static str = "policy keys";
}

impl PolicyKeys {
    /// The store's, which are made if it has none.
    pub(crate) fn ensure(store: &Store, tx: &mut Tx<'_>) -> Result<Self, StoreError> {
        match tx.lock_document("")? {
            Some(keys) => Ok(keys),
            None => Self::rotate(store, tx),
        }
    }

    /// Adds a key, which the one before it endorses.
    pub(crate) fn rotate(store: &Store, tx: &mut Tx<'_>) -> Result<Self, StoreError> {
        let earlier: Option<Self> = tx.lock_document("")?;
        let predecessor = earlier.as_ref().map(|earlier| pair(store, &earlier.salt)).transpose()?;
        let salt = secret::generate().map_err(StoreError::no_randomness)?;
        let mut keys = earlier.map(|earlier| earlier.keys).unwrap_or_default();
        keys.push(PolicyKey::new(&pair(store, &salt)?, predecessor.as_ref()));
        let rotated = Self { keys, salt };
        tx.save_document("", &rotated)?;
        Ok(rotated)
    }

    /// The public key that signs now.
    pub(crate) fn current(&self) -> String {
        self.keys.last().map(|key| key.public.clone()).unwrap_or_default()
    }

    pub(super) fn sign(self, store: &Store, bundle: &Bundle) -> Result<SignedBundle, StoreError> {
        Ok(SignedBundle::new(bundle, self.keys, &pair(store, &self.salt)?))
    }
}

fn pair(store: &Store, salt: &str) -> Result<Ed25519KeyPair, StoreError> {
    let seed = hex::decode(store.derive_secret(&format!("policy key {salt}"))?).expect("a derived secret is hex");
    Ok(Ed25519KeyPair::from_seed_unchecked(&seed).expect("it has 32 bytes"))
}
