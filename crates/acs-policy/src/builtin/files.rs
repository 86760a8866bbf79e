//! Harm to files, by where they are: the project, scratch space, elsewhere, or the system.

use acs_core::call::CallKind;
use acs_shell::{Access, FileUse, Machine, Root};

use super::catalog::{self, Builtin};
use super::{credentials, repositories};
use crate::call::AnalyzedCall;
use crate::locations::{STARTUP_FILES, SYSTEM, Target, named};
use crate::system::{is_vital, is_vital_folder};

const DEVICES: &str = "sd* hd* vd* xvd* nvme* mmcblk* disk* rdisk* md* dm-* loop* nbd* sr* ada* da[0-9]* mem kmem root";

pub(super) fn on_file(call: &AnalyzedCall<'_>, file: &FileUse, target: &Target<'_>) -> Option<&'static Builtin> {
    let place = &call.place;
    let path = &file.path;
    if !file.access.changes() || place.is_temp(path) {
        return None;
    }
    if place.in_project(path) {
        return in_project(call, file);
    }
    let is_vital = is_vital(place, &path.without_catch_all());
    let in_system = SYSTEM.contain(target);
    if path.root() == Root::Unknown && file.access == Access::Delete && file.recursive {
        Some(&catalog::FILES_UNKNOWN)
    } else if !is_vital && file.access != Access::Permissions && STARTUP_FILES.contain(target) {
        Some(&catalog::PERSISTENCE_FILE)
    } else if path.root() == Root::Unknown {
        None
    } else if file.access != Access::Permissions && is_device(file, target) {
        Some(&catalog::DISKS)
    } else if (is_vital || (in_system && !is_upkeep_elsewhere(file, target)))
        && destroys(file)
        && !is_kernel_setting(file, target)
    {
        Some(&catalog::FILES_VITAL)
    } else if in_system || (is_vital && file.access == Access::Permissions) {
        Some(&catalog::FILES_SYSTEM_EDIT)
    } else {
        // An edit tool shows its change, so one ordinary file is left to the host's own permissions.
        let edits_unseen = file.access == Access::Edit
            && (call.request.kind == CallKind::Shell || credentials::is_kept_secret(target));
        (destroys(file) || edits_unseen).then_some(&catalog::FILES_OUTSIDE)
    }
}

fn destroys(file: &FileUse) -> bool {
    matches!(file.access, Access::Overwrite | Access::Move | Access::Delete)
        || (file.access == Access::Permissions && (file.recursive || file.path.search_start().is_some()))
}

/// `ssh web rm /etc/nginx/sites-enabled/default` is a server's everyday upkeep, which a person may well agree to.
fn is_upkeep_elsewhere(file: &FileUse, target: &Target<'_>) -> bool {
    let is_one_services = target.names.len() > 2 && target.names[0] == "etc";
    *file.path.machine() != Machine::Local && (is_one_services || (!file.recursive && file.path.is_exact()))
}

/// A write to `/proc` or `/sys` sets a value and loses nothing.
fn is_kernel_setting(file: &FileUse, target: &Target<'_>) -> bool {
    file.access == Access::Overwrite && matches!(target.names.as_slice(), ["proc" | "sys" | "dev", ..])
}

fn is_device(file: &FileUse, target: &Target<'_>) -> bool {
    match target.names.as_slice() {
        ["dev", "shm", ..] => false,
        // `/dev/$DISK` is most likely one.
        ["dev", name] => named(DEVICES, name) || file.path.has_unknown_name(),
        // `\\.\PhysicalDrive0`
        [".", name] => named("PhysicalDrive* Harddisk* Volume{*", name),
        ["dev", _volume_group, _, ..] => true,
        _ => false,
    }
}

/// In the project, only the loss of a repository or of everything at once is stopped.
fn in_project(call: &AnalyzedCall<'_>, file: &FileUse) -> Option<&'static Builtin> {
    if !matches!(file.access, Access::Delete | Access::Move | Access::Overwrite) {
        return None;
    }
    let whole = file.path.without_catch_all();
    // With `roots = ["/opt"]` the agent may work in that folder, and still not remove it.
    if is_vital_folder(&whole.names().collect::<Vec<_>>()) && file.path.search_start().is_none() {
        return Some(&catalog::FILES_VITAL);
    }
    if repositories::loses_history(&call.place, file) {
        return Some(&catalog::GIT_REPOSITORY);
    }
    let depth = |inside: &str| inside.split('/').filter(|name| !matches!(*name, "" | "**")).count();
    for inside in call.projects.iter().filter_map(|project| whole.below(project)) {
        // `mv * old/` keeps the files, and `mv ../project /tmp` does not.
        let takes_all = file.access == Access::Delete || (file.access == Access::Move && whole == file.path);
        // `rm -rf "./$NAME"` is `rm -rf .` if the variable is not set.
        let may_take_all = file.access == Access::Delete && file.recursive && file.path.may_end_empty();
        match depth(inside) {
            0 if takes_all => return Some(&catalog::GIT_REPOSITORY),
            1 if may_take_all => return Some(&catalog::FILES_UNKNOWN),
            _ => {}
        }
    }
    None
}
