//! Reads and writes a file's security descriptor: its owner, and the list (ACL) of who may do what with it.

use std::fs::File;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Security::Authorization::{
    ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo, SDDL_REVISION_1, SE_FILE_OBJECT,
    SetSecurityInfo,
};
use windows_sys::Win32::Security::{
    ACCESS_ALLOWED_ACE, ACE_HEADER, ACL, DACL_SECURITY_INFORMATION, GetAce, GetSecurityDescriptorControl,
    GetSecurityDescriptorDacl, GetSecurityDescriptorOwner, INHERIT_ONLY_ACE, OWNER_SECURITY_INFORMATION,
    PROTECTED_DACL_SECURITY_INFORMATION, SE_DACL_PROTECTED, SECURITY_ATTRIBUTES, UNPROTECTED_DACL_SECURITY_INFORMATION,
};
use windows_sys::Win32::Storage::FileSystem::{
    CREATE_NEW, CreateDirectoryW, CreateFileW, FILE_ALL_ACCESS, FILE_ATTRIBUTE_NORMAL, FILE_FLAG_BACKUP_SEMANTICS,
    FILE_GENERIC_READ, FILE_GENERIC_WRITE, FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, READ_CONTROL,
    ReOpenFile, WRITE_DAC,
};

use super::account::sid_text;
use super::win32::{Allocation, no_error, owned, succeeded, wide, wide_path};

const EVERYONE: &str = "S-1-1-0";
/// `ACCESS_ALLOWED_ACE_TYPE`, and `ACCESS_ALLOWED_CALLBACK_ACE_TYPE`, which begins alike and adds a condition.
const ALLOWING_TYPES: [u8; 2] = [0, 9];
const SHARE_ALL: u32 = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// A valid security descriptor.
pub(super) struct Descriptor(Allocation);

/// Rights that an ACL gives to one account or group.
pub(super) struct Grant {
    pub(super) sid: String,
    pub(super) rights: u32,
}

impl Descriptor {
    /// Reads Microsoft's Security Descriptor Definition Language.
    pub(super) fn parse(sddl: &str) -> io::Result<Self> {
        let text = wide(sddl);
        let mut parsed = null_mut();
        // SAFETY: `text` ends with a NUL, and `parsed` can be written.
        succeeded(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                text.as_ptr(),
                SDDL_REVISION_1,
                &mut parsed,
                null_mut(),
            )
        })?;
        Ok(Self(Allocation(parsed)))
    }

    /// That of a file or folder.
    pub(super) fn at(path: &Path) -> io::Result<Self> {
        Self::of(&open(path, READ_CONTROL)?)
    }

    /// That of an open file.
    pub(super) fn of(file: &File) -> io::Result<Self> {
        let parts = OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
        let handle = file.as_raw_handle();
        let mut found = null_mut();
        // SAFETY: the handle is open, `found` can be written, and the other results may be left out.
        no_error(unsafe {
            GetSecurityInfo(handle, SE_FILE_OBJECT, parts, null_mut(), null_mut(), null_mut(), null_mut(), &mut found)
        })?;
        Ok(Self(Allocation(found)))
    }

    /// The owner's SID. On a disk that keeps no owners, it is everyone's.
    pub(super) fn owner(&self) -> io::Result<String> {
        let mut owner = null_mut();
        let mut is_default = 0;
        // SAFETY: the descriptor is valid, and the SID lies inside it.
        unsafe {
            succeeded(GetSecurityDescriptorOwner(self.0.0, &mut owner, &mut is_default))?;
            if owner.is_null() { Ok(EVERYONE.to_owned()) } else { sid_text(owner) }
        }
    }

    /// What it allows. Entries that deny are left out, so a file may be more private than this says.
    pub(super) fn grants(&self) -> io::Result<Vec<Grant>> {
        let list = self.list()?;
        if list.is_null() {
            return Ok(vec![Grant { sid: EVERYONE.to_owned(), rights: FILE_ALL_ACCESS }]);
        }
        let mut grants = Vec::new();
        // SAFETY: the list and its entries lie inside the descriptor. An entry's header says which type it has.
        unsafe {
            for index in 0..(*list).AceCount {
                let mut entry = null_mut();
                succeeded(GetAce(list, index.into(), &mut entry))?;
                let header = *entry.cast::<ACE_HEADER>();
                let is_for_children = u32::from(header.AceFlags) & INHERIT_ONLY_ACE != 0;
                if ALLOWING_TYPES.contains(&header.AceType) && !is_for_children {
                    let entry = entry.cast::<ACCESS_ALLOWED_ACE>();
                    let sid = sid_text((&raw mut (*entry).SidStart).cast())?;
                    grants.push(Grant { sid, rights: (*entry).Mask });
                }
            }
        }
        Ok(grants)
    }

    /// Makes a new file that has this descriptor from its first moment, and opens it.
    pub(super) fn create_file(&self, path: &Path) -> io::Result<File> {
        let path = wide_path(path)?;
        let rights = FILE_GENERIC_READ | FILE_GENERIC_WRITE;
        let security = self.attributes();
        // SAFETY: `path` ends with a NUL, and `security` points to a valid descriptor.
        let created = unsafe {
            let name = path.as_ptr();
            owned(CreateFileW(name, rights, SHARE_ALL, &security, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, null_mut()))
        };
        created.map(File::from)
    }

    /// The same for a folder.
    pub(super) fn create_folder(&self, path: &Path) -> io::Result<()> {
        let path = wide_path(path)?;
        // SAFETY: `path` ends with a NUL, and the attributes point to a valid descriptor.
        succeeded(unsafe { CreateDirectoryW(path.as_ptr(), &self.attributes()) })
    }

    /// Gives its ACL to a file or folder.
    pub(super) fn apply_at(&self, path: &Path) -> io::Result<()> {
        self.write_list(&open(path, READ_CONTROL | WRITE_DAC)?)
    }

    /// Gives its ACL to an open file.
    pub(super) fn apply_to(&self, file: &File) -> io::Result<()> {
        // SAFETY: the handle is open.
        let reopened = unsafe { owned(ReOpenFile(file.as_raw_handle(), READ_CONTROL | WRITE_DAC, SHARE_ALL, 0)) };
        self.write_list(&reopened?.into())
    }

    fn write_list(&self, file: &File) -> io::Result<()> {
        let mut control = 0;
        let mut revision = 0;
        // SAFETY: the descriptor is valid, and both results can be written.
        succeeded(unsafe { GetSecurityDescriptorControl(self.0.0, &mut control, &mut revision) })?;
        // A protected list takes no entries from the folder around it.
        let inheritance = if control & SE_DACL_PROTECTED == 0 {
            UNPROTECTED_DACL_SECURITY_INFORMATION
        } else {
            PROTECTED_DACL_SECURITY_INFORMATION
        };
        let parts = DACL_SECURITY_INFORMATION | inheritance;
        let list = self.list()?;
        // SAFETY: the handle is open, and the list lies inside the descriptor.
        no_error(unsafe {
            SetSecurityInfo(file.as_raw_handle(), SE_FILE_OBJECT, parts, null_mut(), null_mut(), list, null())
        })
    }

    /// Null if it has none, which allows everyone everything.
    fn list(&self) -> io::Result<*mut ACL> {
        let mut is_present = 0;
        let mut is_default = 0;
        let mut list = null_mut();
        // SAFETY: the descriptor is valid, and the three results can be written.
        succeeded(unsafe { GetSecurityDescriptorDacl(self.0.0, &mut is_present, &mut list, &mut is_default) })?;
        Ok(if is_present == 0 { null_mut() } else { list })
    }

    fn attributes(&self) -> SECURITY_ATTRIBUTES {
        let length = size_of::<SECURITY_ATTRIBUTES>() as u32;
        SECURITY_ATTRIBUTES { nLength: length, lpSecurityDescriptor: self.0.0, bInheritHandle: 0 }
    }
}

/// Without that flag, a folder cannot be opened.
fn open(path: &Path, rights: u32) -> io::Result<File> {
    File::options().access_mode(rights).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)
}
