//! Whether a hook's URL leads to the user's own store.
//!
//! With no `--store`, `acs guardian serve` keeps its record there. Hooks then have a URL, as they do for a
//! remote Guardian, and yet the store on this machine is no leftover. So the server notes its port.

use std::path::PathBuf;
use std::{fs, io};

use acs_config::address::is_loopback;
use acs_config::{Config, file};

/// Notes that a Guardian now serves on `port`, with the user's own store or with another.
pub(crate) fn note(config: &Config, port: u16, has_own_store: bool) -> io::Result<()> {
    let path = port_file(config);
    if has_own_store {
        file::replace_private(&path, port.to_string().as_bytes())
    } else if noted_port(config) == Some(port) {
        fs::remove_file(path)
    } else {
        Ok(())
    }
}

/// Whether the last Guardian that served at `url` had the user's own store.
pub(crate) fn has_own_store(config: &Config, url: &str) -> bool {
    let authority = url.split('/').nth(2).and_then(|authority| authority.rsplit_once(':'));
    let (Some((host, port)), Some(noted)) = (authority, noted_port(config)) else {
        return false;
    };
    is_loopback(host) && port.parse() == Ok(noted)
}

fn noted_port(config: &Config) -> Option<u16> {
    file::read_text(&port_file(config), 16).ok()?.parse().ok()
}

fn port_file(config: &Config) -> PathBuf {
    config.layout().state_dir.join("served-port")
}
