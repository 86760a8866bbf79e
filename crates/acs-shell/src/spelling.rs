//! Where the text of a path starts from, as each platform reads it.

use acs_core::call::{Platform, climbs_out_of_drive};
use typed_path::{Utf8WindowsComponent, Utf8WindowsPath, Utf8WindowsPrefix};

/// What the first characters of a path say.
#[derive(Debug, PartialEq)]
pub(crate) enum Start<'a> {
    /// `src/main.rs`
    Relative,
    /// `/etc`
    Top,
    /// `\Windows`, on whichever drive the working directory is.
    TopOfCurrentDrive,
    /// `C:\Users`, `\\?\C:\Users`, Git Bash's `/c/Users`, or an editor's `/c:/Users`.
    Drive(char),
    /// `D:notes`, in a working directory that drive has to itself.
    DriveRelative(char),
    /// `\\server\share`
    Unc(&'a str, &'a str),
}

/// Where `text` starts from, and how many of its bytes say so.
pub(crate) fn start(text: &str, platform: Platform) -> (Start<'_>, usize) {
    let is_windows = platform == Platform::Windows;
    match text.as_bytes() {
        [b'/', _, b':', b'/', ..] if !is_windows && climbs_out_of_drive(text) => (Start::Top, 0),
        // No POSIX system has such a folder, so this is a drive on every platform.
        [b'/', letter, b':', b'/', ..] if letter.is_ascii_alphabetic() => (drive(*letter), 3),
        [b'/', letter] | [b'/', letter, b'/', ..] if is_windows && letter.is_ascii_alphabetic() => (drive(*letter), 2),
        _ if is_windows => windows_start(text),
        [b'/', ..] => (Start::Top, 0),
        _ => (Start::Relative, 0),
    }
}

/// `C:\Users` as `/C:/Users`, which [`start`] reads as a drive on every platform. Tools and PowerShell mean a drive by
/// it even where the client has not said that it is on Windows.
pub(crate) fn as_drive_anywhere(text: &str) -> Option<String> {
    let is_drive = matches!(text.as_bytes(), [letter, b':', b'\\' | b'/', ..] if letter.is_ascii_alphabetic());
    (is_drive && !climbs_out_of_drive(text)).then(|| format!("/{}", text.replace('\\', "/")))
}

fn windows_start(text: &str) -> (Start<'_>, usize) {
    let Some(Utf8WindowsComponent::Prefix(prefix)) = Utf8WindowsPath::new(text).components().next() else {
        return match text.as_bytes() {
            [b'\\', ..] => (Start::TopOfCurrentDrive, 0),
            [b'/', ..] => (Start::Top, 0),
            _ => (Start::Relative, 0),
        };
    };
    let length = prefix.as_str().len();
    let start = match prefix.kind() {
        Utf8WindowsPrefix::Disk(letter) if !text[length..].starts_with(['/', '\\']) => {
            Start::DriveRelative(letter.to_ascii_uppercase())
        }
        Utf8WindowsPrefix::Disk(letter) | Utf8WindowsPrefix::VerbatimDisk(letter) => {
            Start::Drive(letter.to_ascii_uppercase())
        }
        Utf8WindowsPrefix::UNC(server, share) | Utf8WindowsPrefix::VerbatimUNC(server, share) => {
            Start::Unc(server, share)
        }
        Utf8WindowsPrefix::DeviceNS(name) | Utf8WindowsPrefix::Verbatim(name) => match name.as_bytes() {
            // `\\.\C:\Users`
            [letter, b':'] if letter.is_ascii_alphabetic() => drive(*letter),
            _ => Start::Unc(".", name),
        },
    };
    (start, length)
}

fn drive(letter: u8) -> Start<'static> {
    Start::Drive(char::from(letter.to_ascii_uppercase()))
}
