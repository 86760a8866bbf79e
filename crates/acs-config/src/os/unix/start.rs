//! What Rust does before `main`, for a program that starts without that.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

/// Has a write to a closed pipe fail, and not kill the process. Fills the place of a standard stream that is closed, so
/// that no file which is opened later gets its number.
pub fn prepare_standard_streams() {
    #[expect(unsafe_code, reason = "the standard library has no call for this")]
    // SAFETY: ignoring a signal installs no handler, and so runs none of our code.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
    }
    for stream in [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()] {
        if rustix::io::fcntl_getfd(stream).is_err() {
            std::mem::forget(File::options().read(true).write(true).open("/dev/null"));
        }
    }
}
