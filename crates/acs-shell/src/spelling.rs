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
    /// `C:\Users`, `\\?\C:\Users`, Git Bash's `/c/Users`, WSL's `/mnt/c/Users`, or an editor's `/c:/Users`.
    Drive(char),
    /// `D:notes`, in a working directory that drive has to itself.
    DriveRelative(char),
    /// `C:Usersdev`
    Unknown,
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
        _ if is_windows => match drive_after_slash(text) {
            Some((letter, length)) => (drive(letter), length),
            None => windows_start(text),
        },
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

/// The letter of `/c/Users`, `/mnt/c/Users` or `/cygdrive/c/Users`, and the length of the text up to it.
pub(crate) fn drive_after_slash(text: &str) -> Option<(u8, usize)> {
    let rest = ["/mnt", "/cygdrive"].iter().find_map(|folder| text.strip_prefix(folder)).unwrap_or(text);
    match rest.as_bytes() {
        [b'/', letter] | [b'/', letter, b'/', ..] if letter.is_ascii_alphabetic() => {
            Some((*letter, text.len() - rest.len() + 2))
        }
        _ => None,
    }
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
        // Git Bash makes `C:Usersdev` of `C:\Users\dev`. What was meant cannot be told any more.
        Utf8WindowsPrefix::Disk(_) if has_lost_backslashes(&text[length..]) => Start::Unknown,
        Utf8WindowsPrefix::Disk(letter) if !text[length..].starts_with(['/', '\\']) => {
            Start::DriveRelative(letter.to_ascii_uppercase())
        }
        Utf8WindowsPrefix::Disk(letter) | Utf8WindowsPrefix::VerbatimDisk(letter) => {
            Start::Drive(letter.to_ascii_uppercase())
        }
        Utf8WindowsPrefix::UNC(server, share) | Utf8WindowsPrefix::VerbatimUNC(server, share) => {
            // `\\localhost\C$` is this machine's own drive, and so is `//?/C:`.
            let is_here = ["localhost", "127.0.0.1", "?", "."].iter().any(|name| server.eq_ignore_ascii_case(name));
            match share.as_bytes() {
                [letter, b'$' | b':'] if is_here && letter.is_ascii_alphabetic() => drive(*letter),
                _ => Start::Unc(server, share),
            }
        }
        Utf8WindowsPrefix::DeviceNS(name) | Utf8WindowsPrefix::Verbatim(name) => match name.as_bytes() {
            // `\\.\C:\Users`
            [letter, b':'] if letter.is_ascii_alphabetic() => drive(*letter),
            _ => Start::Unc(".", name),
        },
    };
    (start, length)
}

fn has_lost_backslashes(below_drive: &str) -> bool {
    let starts_with = |name: &str| below_drive.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
    ["Users", "Windows", "Program"].into_iter().any(starts_with)
}

fn drive(letter: u8) -> Start<'static> {
    Start::Drive(char::from(letter.to_ascii_uppercase()))
}
