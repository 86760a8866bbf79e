//! Makes a save: measures what the items hold, finds room, and copies them.

mod commits;
mod files;
mod references;
mod repository;

use std::time::Instant;

use acs_config::Size;

use self::files::Files;
use self::repository::Repository;
use super::contents::ContentsWriter;
use super::error::SaveError;
use super::manifest::{self, Call};
use super::plan::Item;
use super::records::Records;
use super::space::Space;

/// About what the manifest's first line and each record take, besides the call's summary and the paths.
const HEADER_BYTES: u64 = 512;
const RECORD_BYTES: u64 = 320;

/// What a save will hold. No file has been read yet.
pub(super) struct Draft {
    files: Files,
    repositories: Vec<Repository>,
    is_users: bool,
    deadline: Instant,
}

impl Draft {
    pub(super) fn of(items: &[Item], deadline: Instant) -> Result<Self, SaveError> {
        Ok(Self {
            files: Files::of(items, deadline)?,
            repositories: Repository::all_of(items, deadline)?,
            is_users: items.iter().any(|item| item.is_users),
            deadline,
        })
    }

    /// Says whether `write` would succeed, and writes nothing.
    pub(super) fn check(mut self, space: &Space<'_>) -> Result<(), SaveError> {
        self.fit(space, |bytes| space.check(bytes))?;
        self.files.check_readable()
    }

    /// Returns the new save's id.
    pub(super) fn write(mut self, call: &Call, space: &Space<'_>) -> Result<String, SaveError> {
        self.fit(space, |bytes| space.reserve(bytes + call.summary.len() as u64))?;
        let unfinished = space.store.begin()?;
        let mut contents = ContentsWriter::new(&unfinished.contents, self.deadline);
        let mut records = Records::default();
        self.files.write(&mut contents, &mut records)?;
        for repository in self.repositories {
            records.repositories.push(repository.write(&mut contents)?);
        }
        contents.finish()?;
        let manifest = manifest::encode(call, space.restoring, self.is_users, &records)?;
        Ok(unfinished.finish(&manifest, self.is_users)?)
    }

    /// Copies are tried first, since they outlive the repository.
    fn fit(&mut self, space: &Space<'_>, find_room: impl Fn(u64) -> Result<(), SaveError>) -> Result<(), SaveError> {
        let fit = |draft: &Self| draft.within_call_limits(space).and_then(&find_room);
        match fit(self) {
            Err(error) if error.is_over_limit() => {
                references::refer_to_commits(&mut self.files, self.deadline)?;
                fit(self)
            }
            other => other,
        }
    }

    /// Returns the bytes that the save will take.
    fn within_call_limits(&self, Space { limits, .. }: &Space<'_>) -> Result<u64, SaveError> {
        let bytes =
            self.repositories.iter().map(Repository::bytes).fold(self.files.copied_bytes(), u64::saturating_add);
        if bytes > limits.call_bytes {
            return Err(SaveError::TooLarge { size: Size(bytes), limit: Size(limits.call_bytes) });
        }
        let count = self.files.copied_count();
        if count > limits.call_files {
            return Err(SaveError::TooMany { count, limit: limits.call_files });
        }
        let paths = self.files.paths().map(|path| path.as_os_str().len() as u64 + RECORD_BYTES).sum::<u64>();
        let git_records = self.repositories.iter().map(Repository::record_count).sum::<usize>() as u64;
        Ok(bytes.saturating_add(HEADER_BYTES + paths + git_records * RECORD_BYTES))
    }
}
