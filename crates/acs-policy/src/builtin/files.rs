//! Harm to files, by where they are: the project, scratch space, elsewhere, or the system.

use acs_shell::{Access, FileUse, Path, Place};

use super::catalog::{self, Builtin};
use super::locations::{Locations, Target, named};
use super::{credentials, repositories};
use crate::call::{Call, Kind};

/// Everything in these belongs to the system.
static SYSTEM: Locations = Locations::new(
    "/bin /sbin /lib /lib32 /lib64 /libx32 /boot /efi /etc /dev /proc /sys /System /usr/bin /usr/sbin /usr/lib \
     /usr/lib64 /usr/libexec /usr/include /usr/share /var/db /var/lib/dpkg /var/lib/rpm /C:/Windows",
);

/// These are vital as a whole, while what is in them is merely outside the project.
const VITAL_FOLDERS: &str = "usr usr/local usr/local/bin usr/local/lib var var/lib var/log opt opt/homebrew srv home \
    root run snap nix mnt media Users Library Applications Volumes private C: C:/Users C:/Program?Files";

const CHECKOUTS: &str = "workspace workspaces builds _work";

const DEVICES: &str = "sd* hd* vd* xvd* nvme* mmcblk* disk* rdisk* md* dm-* loop* nbd* sr* ada* da[0-9]* mem kmem root";

/// Files that run, or let someone in, long after the session has ended.
static STARTUP: Locations = Locations::new(
    "~/.bashrc ~/.bashrc.d ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases ~/.profile ~/.zshrc ~/.zshenv \
     ~/.zprofile ~/.zlogin ~/.zlogout ~/.kshrc ~/.cshrc ~/.tcshrc ~/.xprofile ~/.xinitrc ~/.xsession ~/.xsessionrc \
     ~/.pam_environment ~/.oh-my-zsh/custom ~/.config/fish/config.fish ~/.config/fish/conf.d ~/.config/fish/functions \
     ~/.config/zsh ~/.config/nushell ~/.config/powershell ~/.config/autostart ~/.config/systemd \
     ~/.config/environment.d ~/.local/share/systemd ~/Library/LaunchAgents ~/.ssh/authorized_keys* ~/.ssh/config \
     ~/.ssh/rc ~/.gitconfig ~/.config/git/config ~/.config/git/hooks ~/.claude.json \
     ~/.vimrc ~/.config/nvim/init.* ~/.emacs ~/.emacs.d/init.el ~/.tmux.conf ~/.config/tmux/tmux.conf \
     /Library/LaunchAgents /Library/LaunchDaemons /Library/StartupItems /var/spool/cron /var/at/tabs",
);

pub(super) fn on_file(call: &Call<'_>, file: &FileUse, target: &Target<'_>) -> Option<&'static Builtin> {
    let (place, path) = (&call.place, &file.path);
    if !file.access.changes() || place.is_temp(path) {
        return None;
    }
    if place.in_project(path) {
        return in_project(call, file);
    }
    let is_vital = is_vital(place, &path.without_catch_all());
    let in_system = SYSTEM.contain(target);
    if path.is_unknown() && file.access == Access::Delete && file.recursive {
        Some(&catalog::FILES_UNKNOWN)
    } else if !is_vital && file.access != Access::Permissions && STARTUP.contain(target) {
        Some(&catalog::PERSISTENCE_FILE)
    } else if path.is_unknown() {
        None
    } else if file.access != Access::Permissions && is_device(target) {
        Some(&catalog::DISKS)
    } else if (is_vital || in_system) && destroys(file) && !is_kernel_setting(file, target) {
        Some(&catalog::FILES_VITAL)
    } else if in_system || (is_vital && file.access == Access::Permissions) {
        Some(&catalog::FILES_SYSTEM_EDIT)
    } else {
        // An edit tool shows its change, so one ordinary file is left to the host's own permissions.
        let edits_unseen =
            file.access == Access::Edit && (call.kind == Kind::Shell || credentials::is_kept_secret(target));
        (destroys(file) || edits_unseen).then_some(&catalog::FILES_OUTSIDE)
    }
}

/// Whether `path` is the root, a home, an ancestor of one, or a top folder of the system.
pub(super) fn is_vital(place: &Place, path: &Path) -> bool {
    if path.is_unknown() || is_search(path) || place.in_project(path) {
        return false;
    }
    let target = Target::new(path, place);
    path.may_hold(&place.home)
        || target.is_home()
        || (target.names.len() == 1 && SYSTEM.contain(&target))
        || (target.names.len() <= 3 && named(VITAL_FOLDERS, &target.names.join("/")))
}

/// Whether `folder` is the system's, and so no project even if a session begins in it. `/etc` never is one.
/// `/etc/nginx`, `/var/lib/mysql` and `~/.ssh` are if the client says so, but not if that `is_guessed`.
pub(crate) fn is_systems_folder(place: &Place, folder: &Path, is_guessed: bool) -> bool {
    let is_in_system = |path: &Path| SYSTEM.contain(&Target::new(path, place));
    let names: Vec<&str> = folder.components().collect();
    let is_scratch = folder.below("/dev/shm").is_some();
    let is_top = !is_in_system(&folder.join(".."));
    let is_hidden_in_home = folder.join("..") == place.home && folder.name().starts_with('.');
    // A build server keeps its checkouts there too: `/var/lib/jenkins/workspace/app`.
    let is_services_data = folder.below("/var/lib").is_some() && !names.iter().any(|name| named(CHECKOUTS, name));
    (is_in_system(folder) && !is_scratch && (is_top || is_guessed))
        || (is_guessed && (is_hidden_in_home || is_services_data))
        || (names.len() <= 3 && named(VITAL_FOLDERS, &names.join("/")))
}

fn destroys(file: &FileUse) -> bool {
    matches!(file.access, Access::Overwrite | Access::Move | Access::Delete)
        || (file.access == Access::Permissions && (file.recursive || is_search(&file.path)))
}

fn is_search(path: &Path) -> bool {
    path.components().any(|name| name == "**")
}

/// A write to `/proc` or `/sys` sets a value and loses nothing.
fn is_kernel_setting(file: &FileUse, target: &Target<'_>) -> bool {
    file.access == Access::Overwrite && matches!(target.names.as_slice(), ["proc" | "sys" | "dev", ..])
}

fn is_device(target: &Target<'_>) -> bool {
    match target.names.as_slice() {
        ["dev", "shm", ..] => false,
        // A name that is not ASCII has a part that is not known.
        ["dev", name] => named(DEVICES, name) || !name.is_ascii(),
        ["dev", _volume_group, _, ..] => true,
        _ => false,
    }
}

/// In the project, only the loss of a repository or of everything at once is stopped.
fn in_project(call: &Call<'_>, file: &FileUse) -> Option<&'static Builtin> {
    if !matches!(file.access, Access::Delete | Access::Move | Access::Overwrite) {
        return None;
    }
    if repositories::loses_history(&call.place, file) {
        return Some(&catalog::GIT_REPOSITORY);
    }
    let whole = file.path.without_catch_all();
    call.projects().filter_map(|root| whole.below(root.as_str())).find_map(|inside| {
        let names: Vec<&str> = inside.split('/').filter(|name| !matches!(*name, "" | "**")).collect();
        let loses = match names.as_slice() {
            [] => file.access == Access::Delete || (file.access == Access::Move && whole == file.path),
            [_] if file.path.ends_unknown() && file.recursive && file.access == Access::Delete => {
                return Some(&catalog::FILES_UNKNOWN);
            }
            _ => false,
        };
        loses.then_some(&catalog::GIT_REPOSITORY)
    })
}
