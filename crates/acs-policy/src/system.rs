//! Which folders the machine cannot do without.

use acs_shell::{Path, Place, Root};

use crate::locations::{SYSTEM, Target, named};

/// These are vital as a whole, while what is in them is merely outside the project.
const VITAL_FOLDERS: &str = "usr usr/local usr/local/bin usr/local/lib var var/lib var/log opt opt/homebrew srv home \
    root run snap nix mnt media Users Library Applications Volumes private C: C:/Users \
    C:/Program?Files C:/Program?Files?(x86) C:/ProgramData";

/// Where a build server keeps its checkouts: `/var/lib/jenkins/workspace/app`.
const CHECKOUTS: &str = "workspace workspaces builds _work";

/// Whether `path` is the root, a home, an ancestor of one, or a top folder of the system.
pub(crate) fn is_vital(place: &Place, path: &Path) -> bool {
    if path.root() == Root::Unknown || path.search_start().is_some() || place.in_project(path) {
        return false;
    }
    let target = Target::new(path, place);
    let is_top_of_system = target.names.len() == 1 && SYSTEM.contain(&target);
    let is_drive = matches!(path.root(), Root::Drive(_)) && target.names.len() == 1;
    path.may_hold(&place.home) || is_drive || target.is_home() || is_top_of_system || is_vital_folder(&target.names)
}

/// Whether `folder` is the system's, and so no project even if a session begins in it. `/etc` never is one.
/// `/etc/nginx`, `/var/lib/mysql` and `~/.ssh` are if the client says so, but not if that `is_guessed`.
pub(crate) fn is_systems_folder(place: &Place, folder: &Path, is_guessed: bool) -> bool {
    let names: Vec<&str> = folder.names().collect();
    let is_in_system = |path: &Path| SYSTEM.contain(&Target::new(path, place));
    let is_system = is_in_system(folder) && folder.below_system_folder("/dev/shm").is_none();
    if is_vital_folder(&names) || (is_system && !is_in_system(&folder.parent())) {
        return true;
    }
    let is_hidden_in_home = folder.parent() == place.home && folder.name().starts_with('.');
    let is_checkout = names.iter().any(|name| named(CHECKOUTS, name));
    let is_services_data = folder.below_system_folder("/var/lib").is_some() && !is_checkout;
    is_guessed && (is_system || is_hidden_in_home || is_services_data)
}

/// `/usr` or `/var/lib`, by the names from the top down.
pub(crate) fn is_vital_folder(names: &[&str]) -> bool {
    names.len() <= 3 && named(VITAL_FOLDERS, &names.join("/"))
}
