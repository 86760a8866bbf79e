//! Windows. It has run only under Wine, so what it does with locks, links and ACLs rests on Microsoft's documentation.
#![expect(unsafe_code, reason = "the standard library has no calls for ACLs, byte locks or other processes")]

mod account;
mod acl;
mod files;
pub mod lock;
mod names;
mod permissions;
mod system;
mod win32;

pub use files::*;
pub use names::*;
pub use permissions::*;
pub use system::*;
