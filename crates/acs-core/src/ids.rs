//! UUIDs for ids that hosts give in other forms.

use sha2::{Digest, Sha256};
use uuid::fmt::Hyphenated;
use uuid::{Builder, Uuid};

/// The UUIDv5 of `name` in the URL namespace, as upstream's Python adapters derive ids.
#[must_use]
pub fn named(name: &str) -> Uuid {
    Uuid::new_v5(&Uuid::NAMESPACE_URL, name.as_bytes())
}

/// The UUIDv8 from the SHA-256 of `namespace` and `name`, as upstream's TypeScript shims derive them.
#[must_use]
pub fn hashed(namespace: Uuid, name: &str) -> Uuid {
    let digest = Sha256::new().chain_update(namespace).chain_update(name).finalize();
    Builder::from_custom_bytes(std::array::from_fn(|index| digest[index])).into_uuid()
}

/// `text` as a UUID, in the hyphenated form only: the one that the schemas admit.
#[must_use]
pub fn parse(text: &str) -> Option<Uuid> {
    if text.len() == Hyphenated::LENGTH { Uuid::try_parse(text).ok() } else { None }
}
