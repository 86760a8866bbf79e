//! Reading files as people save them, writing them whole or not at all, and sharing them between processes.

mod lock;
mod read;
mod toml;
mod version;
mod write;

pub use self::lock::{lock_until, open_locked, open_shared, overwrite};
pub use self::read::{decode, decode_lossy, read, read_limited, read_secret_text, read_text};
pub use self::toml::{TomlError, parse_toml, toml_format};
pub use self::version::Version;
pub use self::write::{create_private, open_new_private, open_private, replace, replace_private};
