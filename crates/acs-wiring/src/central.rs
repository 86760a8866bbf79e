//! Where a host reads managed settings that MDM or Group Policy delivers.

/// A place other than a file that can hold a host's managed settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CentralStore {
    /// macOS's managed preferences. They take the place of the last of the host's managed files.
    Preferences {
        /// Such as `com.example.agent`.
        domain: &'static str,
        /// The one key that holds that file's text in Base64. With none, each setting is a key.
        base64_key: Option<&'static str>,
    },
    /// A string in Windows' registry. It holds the text of the first of the host's managed files.
    Registry {
        /// The key, below `HKEY_LOCAL_MACHINE`.
        key: &'static str,
        /// The value's name.
        value: &'static str,
    },
}
