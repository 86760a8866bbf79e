//! The account that this process runs as. An account is named by its SID, such as `S-1-5-18`.

use std::io;
use std::os::windows::io::AsRawHandle;
use std::ptr::null_mut;

use windows_sys::Win32::Security::Authorization::ConvertSidToStringSidW;
use windows_sys::Win32::Security::{
    CheckTokenMembership, CreateWellKnownSid, GetTokenInformation, PSID, TOKEN_QUERY, TOKEN_USER, TokenUser,
    WinBuiltinAdministratorsSid,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::win32::{Allocation, owned, succeeded};

/// Room for a SID, which has at most 68 bytes, and for a pointer to it. The words keep both aligned.
type SidBuffer = [u64; 16];
const SID_BUFFER_BYTES: u32 = size_of::<SidBuffer>() as u32;

/// The SID of this process's user.
pub(super) fn user_sid() -> io::Result<String> {
    let mut token = null_mut();
    // SAFETY: `token` can be written, and holds a new handle once the call has succeeded.
    let token = unsafe {
        succeeded(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        owned(token)?
    };
    let mut buffer = SidBuffer::default();
    let user = buffer.as_mut_ptr().cast::<TOKEN_USER>();
    let mut length = 0;
    // SAFETY: the buffer has the size given. The call fills it with a `TOKEN_USER` and the SID that this points to.
    unsafe {
        succeeded(GetTokenInformation(token.as_raw_handle(), TokenUser, user.cast(), SID_BUFFER_BYTES, &mut length))?;
        sid_text((*user).User.Sid)
    }
}

/// Whether this process has an administrator's rights now. Under UAC, only an elevated one has.
pub(super) fn is_administrator() -> bool {
    let mut buffer = SidBuffer::default();
    let group = buffer.as_mut_ptr().cast();
    let mut length = SID_BUFFER_BYTES;
    let mut is_member = 0;
    // SAFETY: the buffer has the size given, and holds a SID once the first call has succeeded.
    let is_known = unsafe {
        CreateWellKnownSid(WinBuiltinAdministratorsSid, null_mut(), group, &mut length) != 0
            && CheckTokenMembership(null_mut(), group, &mut is_member) != 0
    };
    is_known && is_member != 0
}

/// A SID as text.
///
/// # Safety
/// `sid` points to a valid SID.
pub(super) unsafe fn sid_text(sid: PSID) -> io::Result<String> {
    let mut text = null_mut();
    // SAFETY: the call allocates a string that ends with a NUL, and it is read no further than that.
    unsafe {
        succeeded(ConvertSidToStringSidW(sid, &mut text))?;
        let _allocation = Allocation(text.cast());
        let length = (0..).take_while(|&index| *text.add(index) != 0).count();
        Ok(String::from_utf16_lossy(std::slice::from_raw_parts(text, length)))
    }
}
