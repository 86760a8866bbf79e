//! A child process and all that it starts.

use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::process::{Child, ChildStdin, Command};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{io, ptr};

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::win32::{owned, succeeded};

/// This process joins a job that its children inherit, and that Windows ends when this process does.
#[derive(Debug)]
pub struct ProcessTree {
    leader: Mutex<Child>,
}

impl ProcessTree {
    /// Starts `command`, and returns its standard input if that is a pipe.
    ///
    /// # Errors
    /// It cannot be started.
    pub fn spawn(command: &mut Command) -> io::Result<(Self, Option<ChildStdin>)> {
        // Closing the handle would end this process too, before it has said why.
        std::mem::forget(join_new_job()?);
        let mut child = command.spawn()?;
        let input = child.stdin.take();
        Ok((Self { leader: Mutex::new(child) }, input))
    }

    /// Waits for the first process to end, and returns its exit status.
    pub fn wait(&self) -> i32 {
        let status = self.leader.lock().unwrap_or_else(PoisonError::into_inner).wait();
        status.ok().and_then(|status| status.code()).unwrap_or(1)
    }

    /// Does nothing: the processes end when this one exits. There is no gentle way for one that has no window.
    pub fn end(&self, _grace: Duration) {}
}

fn join_new_job() -> io::Result<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    let size = size_of_val(&limits) as u32;
    // SAFETY: the handle is new and stays open, and `limits` is the structure that its class names, of that size.
    unsafe {
        let job = owned(CreateJobObjectW(ptr::null(), ptr::null()))?;
        let class = JobObjectExtendedLimitInformation;
        succeeded(SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), size))?;
        succeeded(AssignProcessToJobObject(job.as_raw_handle(), GetCurrentProcess()))?;
        Ok(job)
    }
}
