//! Linux and macOS.

mod files;
pub mod lock;
mod names;
mod permissions;
mod system;

pub use files::*;
pub use names::*;
pub use permissions::*;
pub use system::*;
