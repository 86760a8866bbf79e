//! Windows. It has run only under Wine, so what it does with locks, links and ACLs rests on Microsoft's documentation.
#![expect(unsafe_code, reason = "the standard library has no calls for ACLs, byte locks or other processes")]

mod account;
mod acl;
mod files;
pub mod lock;
mod names;
mod permissions;
mod process_tree;
#[cfg(feature = "signals")]
mod signals;
mod socket;
mod system;
mod win32;

pub use files::*;
pub use names::*;
pub use permissions::*;
pub use process_tree::*;
#[cfg(feature = "signals")]
pub use signals::*;
pub use socket::*;
pub use system::*;
