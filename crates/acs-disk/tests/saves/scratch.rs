//! A scratch home with a project, and what the tests do in it.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use acs_config::Config;
use acs_disk::saves::{Blob, Call, Fate, Item, Restored, SaveError, Saves, Thing};
use gix::ObjectId;

pub(crate) struct Scratch {
    _folder: tempfile::TempDir,
    pub(crate) home: PathBuf,
    pub(crate) project: PathBuf,
    pub(crate) saves: Saves,
}

impl Scratch {
    pub(crate) fn new() -> Self {
        Self::with("")
    }

    /// `keys` are lines of `[guardian]`.
    pub(crate) fn with(keys: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let project = home.join("project");
        fs::create_dir(&project).unwrap();
        Self { _folder: folder, saves: saves(&home, keys), home, project }
    }

    /// With one commit on `main`, of the files `a` and `b`.
    pub(crate) fn repository(keys: &str) -> Self {
        let scratch = Self::with(keys);
        scratch.sh("git init -q -b main; echo a >a; echo b >b; git add .; git commit -qm first");
        scratch
    }

    /// Runs a script in the project, and returns what it prints.
    #[track_caller]
    pub(crate) fn sh(&self, script: &str) -> String {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(&self.project).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &self.home).env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Ann").env(format!("GIT_{role}_EMAIL"), "ann@example.com");
        }
        let output = command.output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().into()
    }

    pub(crate) fn store(&self) -> PathBuf {
        self.home.join(".local/state/acs/saves")
    }

    pub(crate) fn id(&self, revision: &str) -> ObjectId {
        self.sh(&format!("git rev-parse {revision}")).parse().unwrap()
    }

    /// The items for `rm -r NAME`.
    pub(crate) fn deleted(&self, name: &str) -> Vec<Item> {
        let paths = walk(&self.project.join(name)).into_iter();
        paths.map(|path| users(Thing::Entry { path, fate: Fate::Deleted, committed: None })).collect()
    }

    pub(crate) fn changed(&self, name: &str) -> Item {
        users(Thing::Entry { path: self.project.join(name), fate: Fate::Changed, committed: None })
    }

    pub(crate) fn committed(&self, name: &str) -> Item {
        let committed = Some(Blob { repository: self.project.clone(), id: self.id(&format!("HEAD:{name}")) });
        agents(users(Thing::Entry { path: self.project.join(name), fate: Fate::Deleted, committed }))
    }

    pub(crate) fn moved(&self, from: &str, to: &str) -> Item {
        users(Thing::Move { from: self.project.join(from), to: self.project.join(to) })
    }

    pub(crate) fn try_save(&self, items: &[Item]) -> Result<String, SaveError> {
        let call = Call { summary: "a call".into(), project: self.project.clone(), ..Call::default() };
        self.saves.save(&call, items, Instant::now() + Duration::from_secs(60))
    }

    #[track_caller]
    pub(crate) fn save(&self, items: &[Item]) -> String {
        self.try_save(items).unwrap()
    }

    /// Saves `items`, and then runs `script` as the call.
    #[track_caller]
    pub(crate) fn call(&self, items: &[Item], script: &str) -> String {
        let id = self.save(items);
        self.sh(script);
        id
    }

    /// Restores a save, all of which must come back. Returns the save that reverses that.
    #[track_caller]
    pub(crate) fn undo(&self, id: &str) -> Option<String> {
        let restored = self.try_undo(id);
        assert_eq!(restored.problems, []);
        restored.reversed_by
    }

    pub(crate) fn try_undo(&self, id: &str) -> Restored {
        self.saves.restore(&self.saves.compare(id).unwrap()).unwrap()
    }

    /// Restores a save, and returns what did not come back.
    pub(crate) fn problems(&self, id: &str) -> String {
        self.try_undo(id).problems.iter().map(|problem| format!("{problem}\n")).collect()
    }

    pub(crate) fn latest(&self) -> Option<String> {
        self.saves.latest(&self.project).unwrap().map(|restore| restore.id().into())
    }

    pub(crate) fn ids(&self) -> Vec<String> {
        self.saves.list().unwrap().into_iter().map(|listed| listed.id).collect()
    }

    /// Each path in the project with its mode and bytes, and for a file its time.
    pub(crate) fn snapshot(&self) -> BTreeMap<PathBuf, (u32, Vec<u8>, i64)> {
        let describe = |path: PathBuf| {
            let found = fs::symlink_metadata(&path).unwrap();
            let target = fs::read_link(&path).map(|target| target.into_os_string().into_vec());
            let bytes = if found.is_file() { fs::read(&path).unwrap() } else { target.unwrap_or_default() };
            let time = if found.is_file() { found.mtime() * 1_000_000_000 + found.mtime_nsec() } else { 0 };
            (path, (found.mode(), bytes, time))
        };
        walk(&self.project).into_iter().map(describe).collect()
    }
}

pub(crate) fn saves(home: &Path, keys: &str) -> Saves {
    let min_free = if keys.contains("undo_min_free") { "" } else { "undo_min_free = 0" };
    let text = format!("[guardian]\n{min_free}\n{keys}");
    Saves::of(&Config::parse(&text, &home.join("config.toml"), home).unwrap())
}

pub(crate) fn users(thing: Thing) -> Item {
    Item { thing, is_users: true }
}

pub(crate) fn agents(item: Item) -> Item {
    Item { is_users: false, ..item }
}

pub(crate) fn walk(path: &Path) -> Vec<PathBuf> {
    let mut paths = vec![path.to_owned()];
    if fs::symlink_metadata(path).unwrap().is_dir() {
        paths.extend(fs::read_dir(path).unwrap().flat_map(|entry| walk(&entry.unwrap().path())));
    }
    paths
}
