//! Who may talk to a Guardian: hooks by their signing keys, operators by their tokens.
//!
//! A key signs steps and nothing else. A token works on the operators' API and nothing else, and only its hash is kept.
//! The keys file can list both, and the store can hold tokens. An enrolled device's key is the matter of `fleet`.

mod file;
mod keyring;
mod role;
mod stored;

pub(crate) use file::KeysFile;
pub use file::{Credential, KeysError, add, list, revoke};
pub use keyring::TokenHolder;
pub(crate) use keyring::{HookKey, Keyring};
pub use role::Role;
pub(crate) use stored::{Offboarded, Roster, STORED_PREFIX, StoredToken, is_offboarded};
