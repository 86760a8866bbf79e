//! The files of a session that its hooks share: how they are named, and in the end removed.

use std::fs;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use acs_client::probe::TEST_SESSION_PREFIX;
use acs_config::{Config, file};
use acs_core::canonical;

/// Part of each session file's name, so that a release never touches another format's files.
const FORMAT: &str = "v1";
const KEEP_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const SWEEP_EVERY: Duration = Duration::from_secs(24 * 60 * 60);

/// A name such as `codex.3f9a….v1`, to which each file adds its extension. Each config and Guardian has its own.
pub(crate) fn stem(config: &Config, host: &str, host_session: &str) -> String {
    let scope = format!("{host_session:?} {:?} {:?}", config.path(), config.hook.url);
    let owner = if host_session.starts_with(TEST_SESSION_PREFIX) { "proof" } else { host };
    format!("{owner}.{}.{FORMAT}", &canonical::hash_bytes(scope.as_bytes())[..32])
}

/// Removes the session files that have not changed for a month. It looks once a day at most.
pub(crate) fn sweep(folder: &Path) -> io::Result<()> {
    // After a clock is set back a file is from the future, and its age unknown.
    let age = |metadata: io::Result<fs::Metadata>| metadata.ok()?.modified().ok()?.elapsed().ok();
    let marker = folder.join("swept");
    if age(marker.metadata()).is_some_and(|age| age < SWEEP_EVERY) {
        return Ok(());
    }
    file::open_shared(&marker)?.set_modified(SystemTime::now())?;
    for entry in fs::read_dir(folder)?.flatten() {
        let is_ours = entry.file_name().to_string_lossy().contains(&format!(".{FORMAT}."));
        if is_ours && age(entry.metadata()).is_some_and(|age| age > KEEP_FOR) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_removes_only_our_old_files() {
        let folder = tempfile::tempdir().unwrap();
        let long_ago = SystemTime::now() - 2 * KEEP_FOR;
        let files = [("a.1.v1.json", long_ago), ("a.2.v1.json", SystemTime::now()), ("a.3.v2.json", long_ago)];
        for (name, modified) in files {
            file::open_shared(&folder.path().join(name)).unwrap().set_modified(modified).unwrap();
        }
        sweep(folder.path()).unwrap();
        assert_eq!(files.map(|(name, _)| folder.path().join(name).exists()), [false, true, true]);
    }
}
