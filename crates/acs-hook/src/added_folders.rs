//! Finds the folders that the user gave the agent beside its project.
//!
//! No host tells a hook of them, so they are read from its command line and its settings. That happens once, when a
//! session begins, so a later change to the settings widens nothing in that session.

use std::fs;
use std::path::{Path, PathBuf};

use acs_config::{file, os};
use serde_json::Value;

use crate::host::AddedFolders;
use crate::paths;

const MAX_FOLDERS: usize = 64;
const MAX_FILE_BYTES: u64 = 8 << 20;
/// How many shells may lie between the host and its hook.
const MAX_SHELLS: usize = 3;
/// Folders with credentials, start-up files or programs in them. In a root, no rule would guard those.
const SYSTEM_FOLDERS: &[&str] = match os::FAMILY {
    os::Family::Windows => &[r"C:\Windows", r"C:\Program Files", r"C:\Program Files (x86)", r"C:\ProgramData"],
    os::Family::Linux | os::Family::MacOs => {
        &["/etc", "/usr", "/bin", "/sbin", "/lib", "/boot", "/dev", "/proc", "/sys", "/run", "/var/lib", "/var/spool"]
    }
};

/// The folders that `sources` name, for a session that began in `project`.
pub(crate) fn find(sources: &[AddedFolders], project: &Path, home: &str) -> Vec<PathBuf> {
    let has_option = sources.iter().any(|source| !matches!(source, AddedFolders::Setting(..)));
    let arguments = if has_option { host_arguments().unwrap_or_default() } else { Vec::new() };
    let names = sources.iter().flat_map(|source| match source {
        AddedFolders::Option(option) => values_of(&arguments, option, 1),
        AddedFolders::ListOption(option) => values_of(&arguments, option, MAX_FOLDERS),
        AddedFolders::Setting(file, pointer) => in_settings(&project.join(file), pointer).unwrap_or_default(),
    });
    let project = paths::text(project);
    let folders = names.take(MAX_FOLDERS).map(|name| paths::absolute(&name, Some(&project), home));
    folders.filter_map(|folder| fit_for_work(&folder, home)).collect()
}

/// `folder` as a root, unless it is absent, the system's, or among the hidden folders of the home, such as `~/.ssh`.
fn fit_for_work(folder: &str, home: &str) -> Option<PathBuf> {
    let real = os::canonicalize(Path::new(folder)).ok().filter(|real| real.is_dir())?;
    let home = os::canonicalize(Path::new(home)).ok()?;
    let in_home = real.strip_prefix(home).ok().and_then(|inside| inside.iter().next());
    let is_unfit = match in_home.map(|name| name.to_string_lossy()) {
        Some(name) => name.starts_with('.') || ["Library", "AppData", "bin"].contains(&&*name),
        None => SYSTEM_FOLDERS.iter().any(|system| real.starts_with(system) || Path::new(system).starts_with(&real)),
    };
    // The user's own spelling counts too, unless it has a `..` in it.
    let spelled = if folder.contains("..") { real } else { PathBuf::from(folder.trim_end_matches('/')) };
    (!is_unfit).then_some(spelled)
}

/// Up to `most` values after each `option` in `arguments`.
fn values_of(arguments: &[String], option: &str, most: usize) -> Vec<String> {
    let mut values = Vec::new();
    let mut room = 0;
    for argument in arguments.iter().take_while(|argument| *argument != "--") {
        match argument.strip_prefix(option) {
            Some("") => room = most,
            Some(attached) if attached.starts_with('=') => values.push(&attached[1..]),
            _ if room > 0 && !argument.starts_with('-') => {
                values.push(argument);
                room -= 1;
            }
            _ => room = 0,
        }
    }
    values.into_iter().flat_map(|value| value.split(',')).map(|name| name.trim().to_owned()).collect()
}

/// A list of folders, or OpenCode's table of patterns: `{"~/notes/**": "allow"}`.
fn in_settings(path: &Path, pointer: &str) -> Option<Vec<String>> {
    let text = file::read_text(path, MAX_FILE_BYTES).ok()?;
    // Most files name no folder, and need no parsing.
    text.find(pointer.rsplit('/').next()?)?;
    let is_toml = path.extension().is_some_and(|extension| extension == "toml");
    let settings: Value = if is_toml { file::parse_toml(&text).ok()? } else { serde_json::from_str(&text).ok()? };
    match settings.pointer(pointer)? {
        Value::Array(folders) => Some(folders.iter().filter_map(Value::as_str).map(str::to_owned).collect()),
        // A pattern that is not allowed may lie inside one that is.
        Value::Object(rules) if rules.iter().all(|(pattern, action)| action == "allow" || pattern == "*") => {
            let folders = rules.keys().filter_map(|pattern| pattern.trim_end_matches('*').strip_suffix('/'));
            Some(folders.map(|folder| folder.replacen("$HOME", "~", 1)).collect())
        }
        _ => None,
    }
}

/// The command line of the process that started this hook. Only Linux shows it, in `/proc`.
fn host_arguments() -> Option<Vec<String>> {
    let mut process = parent_of("self")?;
    for _ in 0..=MAX_SHELLS {
        let line = fs::read(format!("/proc/{process}/cmdline")).ok()?;
        let arguments: Vec<String> = String::from_utf8_lossy(&line).split_terminator('\0').map(str::to_owned).collect();
        // `sh -c 'acs-codex --config …'`, or the `timeout` in such a line.
        let is_go_between = match arguments.as_slice() {
            [program, option, _] if program.ends_with("sh") => option.ends_with('c'),
            [program, ..] => program.ends_with("timeout"),
            [] => false,
        };
        if !is_go_between {
            return Some(arguments);
        }
        process = parent_of(&process)?;
    }
    None
}

fn parent_of(process: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix("PPid:")).map(|parent| parent.trim().to_owned())
}
