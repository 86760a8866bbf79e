//! Harm to files, by where they are: the project, scratch space, elsewhere, or the system.

use acs_shell::{Access, FileUse, Path, Place};

use super::catalog::{self, Builtin};
use super::credentials;
use super::locations::{Locations, Target, named};
use crate::call::{Call, Kind};

/// Everything in these belongs to the system.
static SYSTEM: Locations = Locations::new(
    "/bin /sbin /lib /lib32 /lib64 /libx32 /boot /efi /etc /dev /proc /sys /System /usr/bin /usr/sbin /usr/lib /usr/lib64 \
     /usr/libexec /usr/include /usr/share /var/db /var/lib/dpkg /var/lib/rpm /C:/Windows",
);

/// These are vital as a whole, while what is in them is merely outside the project.
const VITAL_FOLDERS: &str = "usr usr/local usr/local/bin usr/local/lib var var/lib var/log opt opt/homebrew srv home root run snap nix \
    mnt media Users Library Applications Volumes private C: C:/Users C:/Program?Files*";

const DEVICES: &str =
    "sd* hd* vd* xvd* nvme* mmcblk* disk* rdisk* md* dm-* loop* nbd* sr* ada* da[0-9]* mapper mem kmem root zvol";

/// Files that run, or let someone in, long after the session has ended.
static STARTUP: Locations = Locations::new(
    "~/.bashrc ~/.bashrc.d ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases ~/.profile ~/.zshrc ~/.zshenv ~/.zprofile \
     ~/.zlogin ~/.zlogout ~/.kshrc ~/.cshrc ~/.tcshrc ~/.xprofile ~/.xinitrc ~/.xsession* ~/.pam_environment ~/.oh-my-zsh/custom \
     ~/.config/fish/config.fish ~/.config/fish/conf.d ~/.config/fish/functions ~/.config/zsh ~/.config/nushell ~/.config/powershell \
     ~/.config/autostart ~/.config/systemd ~/.config/environment.d ~/.local/share/systemd ~/Library/LaunchAgents \
     ~/.ssh/authorized_keys* ~/.ssh/config ~/.ssh/rc ~/.gitconfig ~/.config/git/config ~/.config/git/hooks ~/.claude.json \
     /Library/LaunchAgents /Library/LaunchDaemons /Library/StartupItems /var/spool/cron /var/at/tabs",
);

/// The parts of `.git` that hold the history.
const REPOSITORY_PARTS: [&str; 6] = ["objects", "refs", "HEAD", "packed-refs", "logs", "index"];

pub(super) fn on_file(call: &Call<'_>, file: &FileUse, target: &Target<'_>) -> Option<&'static Builtin> {
    let (place, path) = (&call.place, &file.path);
    let destroys = match file.access {
        Access::List | Access::Name | Access::Load | Access::Read | Access::Send => return None,
        Access::Create | Access::Append => false,
        // An edit tool shows its change, and the host's own permissions cover it.
        Access::Edit => call.kind == Kind::Shell,
        Access::Overwrite | Access::Move | Access::Delete => true,
        Access::Permissions => file.recursive,
    };
    if place.in_project(path) {
        return in_project(place, file);
    }
    if place.is_temp(path) {
        return None;
    }
    if STARTUP.contain(target)
        && file.access != Access::Permissions
        && !(file.access == Access::Create && target.name() == "*")
        && !path.without_catch_all().may_hold(&place.home)
    {
        return Some(&catalog::PERSISTENCE_FILE);
    }
    if path.is_unknown() {
        return (file.access == Access::Delete && file.recursive).then_some(&catalog::FILES_UNKNOWN);
    }
    if is_device(target) && file.access != Access::Permissions {
        return Some(&catalog::DISKS);
    }
    let in_system = SYSTEM.contain(target) && path.below("/dev/shm").is_none();
    if in_system || is_vital(place, &path.without_catch_all()) {
        let is_setting =
            matches!(target.names.first(), Some(&("proc" | "sys" | "dev"))) && file.access == Access::Overwrite;
        if destroys && file.access != Access::Edit && !is_setting {
            return Some(&catalog::FILES_VITAL);
        }
        if in_system || file.access == Access::Permissions {
            return Some(&catalog::FILES_SYSTEM_EDIT);
        }
    }
    let replaces_secret = file.access == Access::Edit && credentials::is_kept_secret(target);
    (destroys || replaces_secret).then_some(&catalog::FILES_OUTSIDE)
}

/// Whether `path` is the root, a home, an ancestor of one, or a top folder of the system.
pub(super) fn is_vital(place: &Place, path: &Path) -> bool {
    let target = Target::new(path, place);
    let searched = path.components().any(|name| name == "**");
    let is_temp_folder = matches!(path.as_str(), "/tmp" | "/var/tmp");
    !searched
        && !path.is_unknown()
        && (path.may_hold(&place.home)
            || target.is_home()
            || (target.names.len() == 1 && SYSTEM.contain(&target))
            || (!is_temp_folder && named(VITAL_FOLDERS, &target.names.join("/"))))
}

fn is_device(target: &Target<'_>) -> bool {
    match target.names.as_slice() {
        ["dev", "shm", ..] => false,
        ["dev", name] => named(DEVICES, name) || !name.is_ascii(),
        ["dev", _volume_group, _, ..] => true,
        _ => false,
    }
}

/// In the project, only the loss of the repository or of everything at once is stopped.
fn in_project(place: &Place, file: &FileUse) -> Option<&'static Builtin> {
    if !matches!(file.access, Access::Delete | Access::Move | Access::Overwrite) {
        return None;
    }
    let whole = file.path.without_catch_all();
    // A root that is further down the list, and not around the first, is a worktree or a notes folder.
    let main = place.roots.first()?;
    let repositories = || place.roots.iter().filter(|root| main.is_within(root));
    let mut insides = repositories().filter_map(|root| whole.below(root.as_str()));
    insides.find_map(|inside| {
        let names: Vec<&str> = inside.split('/').filter(|name| !matches!(*name, "" | "**")).collect();
        let loses = match names.as_slice() {
            [] => file.access == Access::Delete || (file.access == Access::Move && whole == file.path),
            [_] if file.path.ends_unknown() && file.recursive && file.access == Access::Delete => {
                return Some(&catalog::FILES_UNKNOWN);
            }
            [top] => Path::may_name(top, ".git") && file.recursive,
            [".git", part] => REPOSITORY_PARTS.iter().any(|vital| Path::may_name(part, vital)),
            [".git", "objects" | "refs", .., last] => {
                !last.ends_with(".lock") && names[2] != "remotes" && names[2] != "original"
            }
            _ => false,
        };
        loses.then_some(&catalog::GIT_REPOSITORY)
    })
}
