//! Our programs: where they are, and a lasting place for them. A hook whose program is gone blocks
//! every call.

use std::path::{Path, PathBuf};
use std::{env, fs};

use acs_config::os;
use acs_wiring::HookCommand;

use crate::change;
use crate::error::Error;
use crate::local_system::LocalSystem;
use crate::paths::resolve;
use crate::paths::text;
use acs_config::os::Access;
use acs_wiring::HostWiring;

pub(crate) const CLI: &str = "acs";

/// The folder of the running `acs`, which holds the adapters too.
pub(crate) struct Programs {
    pub(crate) folder: PathBuf,
}

/// A file to copy whose destination differs from it.
pub(crate) struct FileCopy {
    from: PathBuf,
    pub(crate) to: PathBuf,
    access: Access,
}

impl Programs {
    pub(crate) fn find() -> Result<Self, Error> {
        let running = env::current_exe().and_then(|path| path.canonicalize());
        let running = running.map_err(Error::io("find", Path::new(CLI)))?;
        Ok(Self { folder: running.parent().unwrap_or(&running).to_owned() })
    }

    /// Whether the next `cargo clean` would remove them.
    pub(crate) fn are_build_output(&self) -> bool {
        let is_cargos = |folder: &Path| {
            let tag = fs::read_to_string(folder.join("CACHEDIR.TAG")).unwrap_or_default();
            tag.contains("cargo") || [".rustc_info.json", ".cargo-lock"].iter().any(|name| folder.join(name).exists())
        };
        self.folder.ancestors().any(is_cargos)
    }

    /// A package manager's links, if there are any: they outlive the folder of one version.
    pub(crate) fn stable_folder(&self, system: &LocalSystem, hosts: &[HostWiring]) -> PathBuf {
        let invoked = env::args_os().next().and_then(|name| Some(std::path::absolute(name).ok()?.parent()?.to_owned()));
        let leads_here = |folder: &PathBuf| {
            let mut names = hosts.iter().map(|host| host.info().adapter).chain([CLI]);
            names.all(|name| folder.join(name).canonicalize().is_ok_and(|real| real == self.folder.join(name)))
        };
        let is_plain = |folder: &PathBuf| folder.components().all(|part| part.as_os_str() != "..");
        let mut folders = system.search_path().chain(invoked).filter(is_plain);
        folders.find(leads_here).unwrap_or_else(|| self.folder.clone())
    }

    pub(crate) fn require(&self, host: HostWiring) -> Result<(), Error> {
        let adapter = self.folder.join(host.info().adapter);
        if adapter.is_file() { Ok(()) } else { Err(Error::NoAdapter(adapter)) }
    }

    /// What it takes to have `acs`, and those adapters of `hosts` that are here, in `folder`.
    pub(crate) fn copies(&self, hosts: &[HostWiring], folder: &Path) -> Result<Vec<FileCopy>, Error> {
        let adapters = hosts.iter().map(|host| host.info().adapter);
        let mut copies = Vec::new();
        for name in adapters.chain([CLI]).filter(|name| self.folder.join(name).is_file()) {
            copies.extend(FileCopy::if_different(&self.folder.join(name), &folder.join(name), Access::Program)?);
        }
        // The name is short, so an `acs` with no adapter beside it may well be another program.
        let cli = folder.join(CLI);
        let is_adapter = |entry: fs::DirEntry| entry.file_name().to_string_lossy().starts_with("acs-");
        let is_alone = !fs::read_dir(folder).into_iter().flatten().flatten().any(is_adapter);
        if cli.exists() && is_alone && copies.iter().any(|copy| copy.to == cli) {
            return Err(Error::NotOurs(cli));
        }
        Ok(copies)
    }
}

impl FileCopy {
    pub(crate) fn if_different(from: &Path, to: &Path, access: Access) -> Result<Option<Self>, Error> {
        let copy = Self { from: from.into(), to: to.into(), access };
        let is_same = resolve(from) == resolve(to) || (to.is_file() && fs::read(to).ok() == Some(copy.bytes()?));
        Ok((!is_same).then_some(copy))
    }

    /// Renames a whole copy into place, so that a running session never meets half a program.
    pub(crate) fn commit(&self) -> Result<(), Error> {
        change::write(&self.to, &self.bytes()?, self.access)
    }

    fn bytes(&self) -> Result<Vec<u8>, Error> {
        fs::read(&self.from).map_err(Error::io("read", &self.from))
    }
}

/// The hook of `host` when its adapter is in `folder`.
pub(crate) fn hook(host: HostWiring, folder: &Path, config: &Path) -> Result<HookCommand, Error> {
    Ok(HookCommand {
        adapter: text(&folder.join(host.info().adapter))?.to_owned(),
        config: text(config)?.to_owned(),
        watchdog: os::timeout_program().map(str::to_owned),
    })
}

/// The `acs` that `hook`'s adapter starts as its local Guardian.
pub(crate) fn guardian_program(hook: &HookCommand) -> PathBuf {
    resolve(Path::new(&hook.adapter)).with_file_name(CLI)
}
