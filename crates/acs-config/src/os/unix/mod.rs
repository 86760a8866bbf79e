//! Linux and macOS.

mod files;
pub mod lock;
mod names;
mod permissions;
mod process_tree;
#[cfg(feature = "signals")]
mod signals;
mod socket;
mod start;
mod system;

pub use files::*;
pub use names::*;
pub use permissions::*;
pub use process_tree::*;
#[cfg(feature = "signals")]
pub use signals::*;
pub use socket::*;
pub use start::*;
pub use system::*;
