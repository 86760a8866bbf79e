//! Our programs: where they are, and a lasting place for them. A hook whose program is gone blocks
//! every call.

use std::path::{Path, PathBuf};
use std::{env, fs};

use acs_config::os::{self, Family};
use acs_wiring::{HookCommand, System};

use crate::change;
use crate::error::Error;
use crate::local_system::LocalSystem;
use crate::paths::resolve;
use crate::paths::text;
use acs_config::os::Access;
use acs_wiring::HostWiring;

pub(crate) const CLI: &str = "acs";
pub(crate) const PROXY: &str = "acs-mcp";

/// A folder that holds `acs` and the adapters.
pub(crate) struct Programs {
    pub(crate) folder: PathBuf,
    /// The system that they run on.
    pub(crate) family: Family,
}

/// A file to copy whose destination differs from it.
pub(crate) struct FileCopy {
    pub(crate) from: PathBuf,
    pub(crate) to: PathBuf,
    access: Access,
}

impl Programs {
    /// The running `acs`, and those beside it.
    pub(crate) fn find() -> Result<Self, Error> {
        let running = env::current_exe().and_then(|path| os::canonicalize(&path));
        let running = running.map_err(Error::io("find", Path::new(CLI)))?;
        Ok(Self { folder: running.parent().unwrap_or(&running).to_owned(), family: os::FAMILY })
    }

    /// Where the hooks should run them, unless the user says: a folder that outlives an upgrade.
    pub(crate) fn lasting_folder(&self, system: &LocalSystem, hosts: &[HostWiring]) -> PathBuf {
        let [on_path, off_path] = own_folders(system.home());
        if self.are_build_output() {
            return on_path;
        }
        match self.linked_folder(system, hosts) {
            Some(links) if !is_replaced_by_upgrade(&links) => links,
            // On `PATH`, a copy would hide npm's own `acs`, and so every later version.
            _ if self.are_kept_by_npm() => off_path,
            _ if is_replaced_by_upgrade(&self.folder) => on_path,
            _ => self.folder.clone(),
        }
    }

    /// Whether a package manager for Node has installed them, where `npx` and its kin only fetch them for one run.
    pub(crate) fn are_kept_by_npm(&self) -> bool {
        let names = || self.folder.iter().map(|name| name.to_string_lossy());
        let is_cache = |name: &str| name == "_npx" || name.starts_with("dlx") || name.starts_with("bunx-");
        names().any(|name| name == "node_modules") && !names().any(|name| is_cache(&name))
    }

    /// Whether the next `cargo clean` would remove them.
    fn are_build_output(&self) -> bool {
        let is_cargos = |folder: &Path| {
            let tag = fs::read_to_string(folder.join("CACHEDIR.TAG")).unwrap_or_default();
            tag.contains("cargo") || [".rustc_info.json", ".cargo-lock"].iter().any(|name| folder.join(name).exists())
        };
        self.folder.ancestors().any(is_cargos)
    }

    /// A package manager's links, if there are any: they outlive the folder of one version.
    fn linked_folder(&self, system: &LocalSystem, hosts: &[HostWiring]) -> Option<PathBuf> {
        let invoked = env::args_os().next().and_then(|name| Some(std::path::absolute(name).ok()?.parent()?.to_owned()));
        let leads_here = |folder: &PathBuf| {
            let mut names = hosts.iter().map(|host| host.info().adapter).chain([CLI]).map(os::program_file);
            names.all(|name| os::canonicalize(&folder.join(&name)).is_ok_and(|real| real == self.folder.join(&name)))
        };
        let is_plain = |folder: &PathBuf| folder.components().all(|part| part.as_os_str() != "..");
        system.search_path().chain(invoked).filter(is_plain).find(leads_here)
    }

    pub(crate) fn require(&self, host: HostWiring) -> Result<(), Error> {
        let adapter = self.folder.join(self.family.program_file(host.info().adapter));
        if adapter.is_file() { Ok(()) } else { Err(Error::NoAdapter(adapter)) }
    }

    /// What it takes to have `acs`, and the proxy and those adapters of `hosts` that are here, in `folder`.
    pub(crate) fn copies(&self, hosts: &[HostWiring], folder: &Path) -> Result<Vec<FileCopy>, Error> {
        let adapters = hosts.iter().map(|host| host.info().adapter);
        let mut copies = Vec::new();
        let mut links = Vec::new();
        let names = adapters.chain([PROXY, CLI]).map(|name| self.family.program_file(name));
        for name in names.filter(|name| self.folder.join(name).is_file()) {
            let (from, to) = (self.folder.join(&name), folder.join(&name));
            match (to.is_symlink() && to.exists(), resolve(&from) == resolve(&to)) {
                (true, true) => links.push(FileCopy { from, to, access: Access::Program }),
                (true, false) => return Err(Error::NotOurs(to)),
                (false, _) => copies.extend(FileCopy::if_different(&from, &to, Access::Program)?),
            }
        }
        // The name is short, so an `acs` with no adapter beside it may well be another program.
        let cli = folder.join(self.family.program_file(CLI));
        let is_adapter = |entry: fs::DirEntry| entry.file_name().to_string_lossy().starts_with("acs-");
        let is_alone = !fs::read_dir(folder).into_iter().flatten().flatten().any(is_adapter);
        if cli.exists() && is_alone && copies.iter().any(|copy| copy.to == cli) {
            return Err(Error::NotOurs(cli));
        }
        // Copies of the adapters must not depend on a lone link to `acs`, whose target may go.
        if matches!(&links[..], [only] if only.to == cli) && !copies.is_empty() {
            copies.append(&mut links);
        }
        Ok(copies)
    }
}

/// Where `acs install` puts copies by default: a folder that is usually on `PATH`, and one that is not.
pub(crate) fn own_folders(home: &Path) -> [PathBuf; 2] {
    let local = home.join(".local");
    [local.join("bin"), local.join("lib").join(CLI)]
}

/// So it is in `npx`'s cache, under a version of Node, and in an unpacked `acs-0.1.0-x86_64-linux`.
fn is_replaced_by_upgrade(folder: &Path) -> bool {
    let mut names = folder.iter().map(|name| name.to_string_lossy());
    names.any(|name| name == "node_modules" || name.contains(env!("CARGO_PKG_VERSION")))
}

impl FileCopy {
    pub(crate) fn if_different(from: &Path, to: &Path, access: Access) -> Result<Option<Self>, Error> {
        let copy = Self { from: from.into(), to: to.into(), access };
        let is_same = resolve(from) == resolve(to) || (to.is_file() && fs::read(to).ok() == Some(copy.bytes()?));
        Ok((!is_same).then_some(copy))
    }

    /// Renames a whole copy into place, so that a running session never meets half a program.
    pub(crate) fn commit(&self) -> Result<(), Error> {
        let bytes = self.bytes()?;
        if matches!(self.access, Access::Program) && self.to.is_symlink() {
            fs::remove_file(&self.to).map_err(Error::io("remove", &self.to))?;
        }
        change::write(&self.to, &bytes, self.access)
    }

    fn bytes(&self) -> Result<Vec<u8>, Error> {
        fs::read(&self.from).map_err(Error::io("read", &self.from))
    }
}

/// The hook of `host` when its adapter is in `folder`, on a system of that `family`.
pub(crate) fn hook(host: HostWiring, family: Family, folder: &Path, config: &Path) -> Result<HookCommand, Error> {
    // Whether another system has the program is not known here.
    let watchdog = os::timeout_program().filter(|_| family == os::FAMILY);
    Ok(HookCommand {
        adapter: family.join(text(folder)?, &family.program_file(host.info().adapter)),
        config: text(config)?.to_owned(),
        watchdog: watchdog.map(str::to_owned),
    })
}

/// The `acs` that `hook`'s adapter starts as its local Guardian.
pub(crate) fn guardian_program(hook: &HookCommand) -> PathBuf {
    resolve(Path::new(&hook.adapter)).with_file_name(os::program_file(CLI))
}
