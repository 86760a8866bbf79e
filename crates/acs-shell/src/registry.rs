//! Keys of Windows' registry, as `reg` and PowerShell write them.

use crate::facts::Hazard;
use crate::wildcard::listed;

const HIVES: &str = "hklm hkcu hkcr hku hkcc hkey_*";
/// Keys that say what starts by itself.
const STARTUP_KEYS: &str = r"*\currentversion\run* *\winlogon* *\currentcontrolset\services\*";
/// The user's keys that belong to Windows, and not to one application.
const WINDOWS_KEYS: &str = r"environment software\microsoft\windows* software\policies* software\classes*";

/// Whether a path of PowerShell's is a key: `HKLM:\Software` or `Registry::HKEY_USERS`.
pub(crate) fn is_key(path: &str) -> bool {
    let path = path.to_lowercase();
    path.contains("registry::") || path.split_once(':').is_some_and(|(drive, _)| listed("hklm hkcu hkcr hku", drive))
}

/// What a change to `key` means. Setting a value of one application's own, for this user, means nothing.
pub(crate) fn hazard_of_change(key: &str, deletes: bool) -> Option<Hazard> {
    let key = key.to_lowercase().replace('/', "\\");
    let key = key.rsplit("::").next().unwrap_or(&key);
    let (hive, below) = key.split_once('\\').unwrap_or((key, ""));
    let hive = hive.trim_end_matches(':');
    if !listed(HIVES, hive) {
        return None;
    }
    if !deletes && listed(STARTUP_KEYS, key) {
        return Some(Hazard::ChangesSchedule);
    }
    let is_applications = listed("hkcu hkey_current_user", hive) && !listed(WINDOWS_KEYS, below);
    (deletes || !is_applications).then_some(Hazard::ChangesSystem)
}
