//! The variables that Windows sets for every user.

use acs_core::call::Platform;

use crate::path::Path;
use crate::place::Place;
use crate::value::Value;

const UNDER_HOME: [(&str, &str); 5] = [
    ("USERPROFILE", ""),
    ("APPDATA", "AppData/Roaming"),
    ("LOCALAPPDATA", "AppData/Local"),
    ("ONEDRIVE", "OneDrive"),
    ("ONEDRIVECOMMERCIAL", "OneDrive"),
];

const ON_SYSTEM_DRIVE: [(&str, &str); 10] = [
    ("SYSTEMDRIVE", ""),
    ("SYSTEMROOT", "/Windows"),
    ("WINDIR", "/Windows"),
    ("COMSPEC", "/Windows/System32/cmd.exe"),
    ("PROGRAMFILES", "/Program Files"),
    ("PROGRAMW6432", "/Program Files"),
    ("PROGRAMFILES(X86)", "/Program Files (x86)"),
    ("PROGRAMDATA", "/ProgramData"),
    ("ALLUSERSPROFILE", "/ProgramData"),
    ("PUBLIC", "/Users/Public"),
];

/// The value that a variable most likely has. `name` is in upper case.
pub(crate) fn usual(name: &str, home: &Path, place: &Place) -> Option<Value> {
    if let Some((_, folder)) = UNDER_HOME.iter().find(|(known, _)| *known == name) {
        return Some(Value::from(&home.join(folder)));
    }
    if let Some((_, folder)) = ON_SYSTEM_DRIVE.iter().find(|(known, _)| *known == name) {
        return Some(Value::from(format!("C:{folder}")));
    }
    let home_text = Value::from(home).text;
    let (drive, below_drive) = home_text.split_at(home_text.find('/').unwrap_or(0));
    match name {
        "HOMEDRIVE" => Some(Value::from(drive)),
        "HOMEPATH" => Some(Value::from(below_drive)),
        "USERNAME" => Some(Value::from(home.name())),
        "COMPUTERNAME" | "USERDOMAIN" | "DATE" | "TIME" => Some(Value::some_name()),
        "TEMP" | "TMP" if place.platform == Platform::Windows => place.temp.as_ref().map(Value::from),
        _ => None,
    }
}
