//! Who may talk to a Guardian: hooks by their signing keys, approvers by their own tokens.
//!
//! The keys file lists both. A key signs steps and nothing else; a token works on the operators' API
//! and nothing else, and only its hash is kept.

mod file;
mod keyring;

pub(crate) use file::KeysFile;
pub use file::{Credential, KeysError, Role, add, list, revoke};
pub use keyring::Approver;
pub(crate) use keyring::{HookKey, Keyring};
