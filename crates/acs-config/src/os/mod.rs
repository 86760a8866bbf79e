//! All that differs between operating systems. `unix` and `windows` offer the same names.

mod access;
mod family;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod native;

use std::path::{Path, PathBuf};

pub use access::Access;
pub use family::{FAMILY, Family};
pub use native::*;

/// The folder of IT's config and rules.
#[must_use]
pub fn managed_dir() -> PathBuf {
    FAMILY.managed_dir().into()
}

/// `timeout(1)`, if the system has it.
#[must_use]
pub fn timeout_program() -> Option<&'static str> {
    const PATH: &str = "/usr/bin/timeout";
    (FAMILY == Family::Linux && Path::new(PATH).exists()).then_some(PATH)
}

/// The file name of the program `name`: `acs`, or on Windows `acs.exe`.
#[must_use]
pub fn program_file(name: &str) -> String {
    FAMILY.program_file(name)
}

/// The user's home folder.
#[must_use]
pub fn home() -> Option<PathBuf> {
    std::env::home_dir().filter(|home| home.is_absolute())
}

/// `path` with its symlinks resolved, or as it is if it does not exist. A server's secrets are often
/// mounted as symlinks.
#[must_use]
pub fn real_path(path: &Path) -> PathBuf {
    canonicalize(path).unwrap_or_else(|_| path.into())
}

/// The system's bundle of root certificates, to which a company adds its own.
#[must_use]
pub fn root_bundle<'a>() -> Option<&'a Path> {
    const BUNDLES: [&str; 5] = [
        // Debian, Ubuntu, Alpine, Arch and NixOS
        "/etc/ssl/certs/ca-certificates.crt",
        // Fedora and RHEL
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        "/etc/pki/tls/certs/ca-bundle.crt",
        // SUSE
        "/etc/ssl/ca-bundle.pem",
        // macOS, where it leaves out the keychain, and the BSDs
        "/etc/ssl/cert.pem",
    ];
    // On Windows these paths are relative to a drive, where any user can make them.
    BUNDLES.into_iter().map(Path::new).find(|path| path.is_absolute() && path.is_file())
}

/// Tells this account on this machine from every other: `uid 1000 on laptop`. No variable changes it.
#[must_use]
pub fn account_here() -> String {
    format!("{} on {}", account(), machine_name())
}

/// The user's login name, for the record of who approved something on their own machine.
#[must_use]
pub fn user_name() -> String {
    let named = ["USER", "LOGNAME", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok());
    named.filter(|name| !name.is_empty()).unwrap_or_else(account)
}
