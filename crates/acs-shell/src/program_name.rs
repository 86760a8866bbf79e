//! The name by which the tables know a program.

use acs_core::call::Platform;

/// `git` for `/usr/bin/git`, `GIT`, `git@2` or, on Windows, `C:\Git\bin\git.exe`. A Mac finds a program in any letter
/// case, and zsh reads `=git` as its path.
pub(crate) fn program_name(word: &str, platform: Platform) -> String {
    let separators: &[char] = if platform == Platform::Windows { &['/', '\\'] } else { &['/'] };
    let file = word.rsplit(separators).next().unwrap_or(word).trim_start_matches('=');
    let mut name = file.split_once('@').map_or(file, |(name, _version)| name).to_ascii_lowercase();
    // npm installs `tsc` as `tsc.cmd`.
    if [".exe", ".cmd", ".bat"].iter().any(|ending| name.ends_with(ending)) {
        name.truncate(name.len() - ".exe".len());
    }
    name
}
