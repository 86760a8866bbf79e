//! Who may use a file, by its owner and its ACL. Each error is what the system says, unless it says more.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::path::Path;

use windows_sys::Win32::Foundation::{GENERIC_ALL, GENERIC_READ, GENERIC_WRITE};
use windows_sys::Win32::Storage::FileSystem::{
    DELETE, FILE_APPEND_DATA, FILE_DELETE_CHILD, FILE_READ_DATA, FILE_WRITE_DATA, WRITE_DAC, WRITE_OWNER,
};

use super::account;
use super::acl::Descriptor;
use crate::os::access::Access;
use crate::os::family::FAMILY;

/// What the accounts that may change any file are called.
pub const ADMINISTRATOR: &str = "administrators";
/// How a person closes a file to others.
pub const HOW_TO_MAKE_PRIVATE: &str =
    "run `icacls FILE /reset` on it, and then `icacls FILE /inheritance:r /grant:r YOUR_NAME:F`";
/// How a person lets everyone read a file.
pub const HOW_TO_MAKE_PUBLIC: &str = "run `icacls FILE /reset` on it";
/// How a person leaves a file or folder to the [`ADMINISTRATOR`].
pub const HOW_TO_PROTECT: &str =
    "as an administrator, run `icacls FILE /setowner *S-1-5-32-544` on it, and then `icacls FILE /reset`";

/// SYSTEM, Administrators and TrustedInstaller. They can take any file, as root can.
const ADMINISTRATIVE_SIDS: [&str; 3] =
    ["S-1-5-18", "S-1-5-32-544", "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464"];
/// CREATOR OWNER and OWNER RIGHTS, which stand for the file's owner.
const OWNER_SIDS: [&str; 2] = ["S-1-3-0", "S-1-3-4"];

const READ: u32 = GENERIC_ALL | GENERIC_READ | FILE_READ_DATA;
/// On a folder, these let one replace what is in it. Adding to it does not, and every user may add to `C:\ProgramData`.
const REPLACE: u32 = GENERIC_ALL | DELETE | FILE_DELETE_CHILD | WRITE_DAC | WRITE_OWNER;
const CHANGE: u32 = REPLACE | GENERIC_WRITE | FILE_WRITE_DATA | FILE_APPEND_DATA;

/// No entry of its own, so all come from its folder.
const INHERITED: &str = "D:";
/// SYSTEM and Administrators may do all, and Users may read and run.
const MANAGED: &str = "D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;0x1200a9;;;BU)";
/// IT's folder holds files, and folders of files.
const MANAGED_DEPTH: usize = 2;

/// Opens a file, and makes it a private one if it is missing.
pub(crate) fn open_or_create_private(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    // A handle that may only append cannot be locked.
    let options = options.read(true).create(false);
    match options.open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        opened => return opened,
    }
    match create_private_file(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => options.open(path),
    }
}

/// Makes a new private file, and opens it to write.
pub(crate) fn create_private_file(path: &Path) -> io::Result<File> {
    private("")?.create_file(path)
}

/// Closes an existing regular file to everyone but this user.
pub fn make_private(file: &File) -> io::Result<()> {
    let is_regular = file.metadata().is_ok_and(|metadata| metadata.is_file());
    if is_regular && others_may(&Descriptor::of(file)?, READ | CHANGE)? {
        private("")?.apply_to(file)?;
    }
    Ok(())
}

/// Makes a folder, and any missing parents, that only this user can enter.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.is_dir();
    let missing: Vec<&Path> = path.ancestors().take_while(is_missing).collect();
    for folder in missing.into_iter().rev() {
        match private_folder()?.create_folder(folder) {
            Err(error) if !folder.is_dir() => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

/// Opens a file that holds a secret. An administrator's may be readable by others, so that IT can ship it.
///
/// # Errors
/// A link, no regular file, or a file that others can read or change.
pub(crate) fn open_secret(path: &Path) -> io::Result<File> {
    let refuse = |why: &str| Err(io::Error::new(io::ErrorKind::PermissionDenied, why));
    let metadata = fs::symlink_metadata(path)?;
    if metadata.is_symlink() {
        return refuse("it is a symlink; name the real file");
    }
    if !metadata.is_file() {
        return refuse("it is not a regular file");
    }
    let file = File::open(path)?;
    let descriptor = Descriptor::of(&file)?;
    let owner = descriptor.owner()?;
    if !ADMINISTRATIVE_SIDS.contains(&owner.as_str()) && owner != account::user_sid()? {
        return refuse("another user owns it");
    }
    let is_shipped = ADMINISTRATIVE_SIDS.contains(&owner.as_str()) || path.starts_with(FAMILY.managed_dir());
    let forbidden = if is_shipped { CHANGE } else { READ | CHANGE };
    if others_may(&descriptor, forbidden)? {
        return refuse(&format!("others can read or change it; {HOW_TO_MAKE_PRIVATE}"));
    }
    Ok(file)
}

/// Gives a file that was made private its `access`.
pub(crate) fn set_file_access(file: &File, access: Access) -> io::Result<()> {
    match access {
        Access::Private => Ok(()),
        Access::Public | Access::Program => Descriptor::parse(INHERITED)?.apply_to(file),
    }
}

/// Lets those enter a new folder who may use a file with `access`.
pub fn set_folder_access(path: &Path, access: Access) -> io::Result<()> {
    match access {
        Access::Private => private_folder()?.apply_at(path),
        // Anyone else would shut themselves out of the tree that they are building.
        Access::Public if account::is_administrator() => Descriptor::parse(MANAGED)?.apply_at(path),
        Access::Public | Access::Program => Ok(()),
    }
}

/// Gives `file` the ACL of the file that it will replace.
pub fn copy_access(old: &Path, file: &File) -> io::Result<()> {
    Descriptor::at(old)?.apply_to(file)
}

/// Whether only this user and administrators can use a file.
pub fn is_private(path: &Path) -> io::Result<bool> {
    Ok(!others_may(&Descriptor::at(path)?, READ | CHANGE)?)
}

/// Whether others than this user and administrators may read a file.
pub fn is_public(path: &Path) -> io::Result<bool> {
    others_may(&Descriptor::at(path)?, READ)
}

/// The first of `path` and the folders around it that others than administrators can change.
#[must_use]
pub fn first_unprotected(path: &Path) -> Option<&Path> {
    path.ancestors().find(|part| is_protected(part).is_ok_and(|is_protected| !is_protected))
}

/// Never: files have no group here.
#[must_use]
pub fn is_private_to_root_and_group(_: &Metadata) -> bool {
    false
}

/// Any user can make IT's folder, or add a file to it, and would so set the rules of every other.
///
/// # Errors
/// It names a file or folder there that is not the administrators' alone.
pub fn check_managed_dir() -> io::Result<()> {
    check_protected(Path::new(FAMILY.managed_dir()), MANAGED_DEPTH)
}

fn check_protected(path: &Path, depth: usize) -> io::Result<()> {
    match is_protected(path) {
        Ok(true) => {}
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        // Such as the installer's journal. What this user cannot read sets no rule for them.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied && path.is_file() => return Ok(()),
        Err(error) => return Err(error),
        Ok(false) => {
            let why =
                format!("others than administrators can change {}; remove it, or {HOW_TO_PROTECT}", path.display());
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, why));
        }
    }
    if depth > 0 && path.is_dir() {
        for entry in fs::read_dir(path)? {
            check_protected(&entry?.path(), depth - 1)?;
        }
    }
    Ok(())
}

/// Whether only administrators can change a file or folder. An elevated process counts its own user as one.
fn is_protected(path: &Path) -> io::Result<bool> {
    let descriptor = Descriptor::at(path)?;
    let elevated_user = account::is_administrator().then(account::user_sid).transpose()?;
    let rights = if path.is_dir() { REPLACE } else { CHANGE };
    is_limited_to(&descriptor, rights, elevated_user.as_deref())
}

/// Whether anyone but this user and administrators has one of `rights`.
fn others_may(descriptor: &Descriptor, rights: u32) -> io::Result<bool> {
    Ok(!is_limited_to(descriptor, rights, Some(&account::user_sid()?))?)
}

/// Whether only administrators and `user` have any of `rights`. An owner can always change the ACL, and so has them all.
fn is_limited_to(descriptor: &Descriptor, rights: u32, user: Option<&str>) -> io::Result<bool> {
    let is_trusted = |sid: &str| ADMINISTRATIVE_SIDS.contains(&sid) || Some(sid) == user;
    let mut grants = descriptor.grants()?;
    grants.retain(|grant| grant.rights & rights != 0 && !OWNER_SIDS.contains(&grant.sid.as_str()));
    Ok(is_trusted(&descriptor.owner()?) && grants.iter().all(|grant| is_trusted(&grant.sid)))
}

/// Full control for this user and for SYSTEM, with these SDDL `flags`, and nothing from the folder around it.
fn private(flags: &str) -> io::Result<Descriptor> {
    Descriptor::parse(&format!("D:P(A;{flags};FA;;;{})(A;{flags};FA;;;SY)", account::user_sid()?))
}

/// Its files and folders inherit the entries.
fn private_folder() -> io::Result<Descriptor> {
    private("OICI")
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANN: &str = "S-1-5-21-1-2-3-1001";
    const BOB: &str = "S-1-5-21-1-2-3-1002";

    fn is_limited(sddl: &str, rights: u32, user: Option<&str>) -> bool {
        is_limited_to(&Descriptor::parse(sddl).unwrap(), rights, user).unwrap()
    }

    #[test]
    fn a_profiles_file_is_private_until_another_account_is_named() {
        let usual = format!("O:{ANN}D:(A;ID;FA;;;SY)(A;ID;FA;;;BA)(A;ID;FA;;;{ANN})");
        assert!(is_limited(&usual, READ | CHANGE, Some(ANN)));
        assert!(!is_limited(&usual, READ | CHANGE, Some(BOB)));
        assert!(!is_limited(&format!("{usual}(A;;FR;;;{BOB})"), READ, Some(ANN)));
        assert!(is_limited(&format!("{usual}(A;;FR;;;{BOB})"), CHANGE, Some(ANN)));
        assert!(is_limited(&format!("{usual}(D;;FA;;;{BOB})"), READ | CHANGE, Some(ANN)));
    }

    #[test]
    fn a_file_with_no_acl_is_everyones() {
        assert!(!is_limited(&format!("O:{ANN}"), READ, Some(ANN)));
    }

    #[test]
    fn its_folder_is_protected_unless_a_user_made_it() {
        // As inherited from `C:\ProgramData`: users may read and add, and what they add is theirs.
        let list = "D:(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICIIO;GA;;;CO)(A;OICI;0x1200a9;;;BU)(A;CI;0x116;;;BU)";
        assert!(is_limited(&format!("O:BA{list}"), REPLACE, None));
        assert!(!is_limited(&format!("O:{ANN}{list}"), REPLACE, None));
        assert!(is_limited(&format!("O:BA{MANAGED}"), CHANGE, None));
    }

    #[test]
    fn a_new_private_file_and_folder_are_closed_to_others() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("a").join("b");
        create_private_dir(&folder).unwrap();
        let key = folder.join("key");
        drop(create_private_file(&key).unwrap());
        assert!(is_private(&folder).unwrap() && is_private(&key).unwrap());
        open_secret(&key).unwrap();

        let open = format!("D:P(A;;FA;;;{})(A;;FA;;;WD)", account::user_sid().unwrap());
        Descriptor::parse(&open).unwrap().apply_at(&key).unwrap();
        assert!(open_secret(&key).unwrap_err().to_string().contains("icacls"));
        assert!(check_protected(&folder, 1).is_err());
        make_private(&File::open(&key).unwrap()).unwrap();
        assert!(is_private(&key).unwrap());
    }
}
