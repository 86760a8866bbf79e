//! The work that was saved before calls destroyed it.

use std::path::{MAIN_SEPARATOR, Path};

use acs_config::Size;
use acs_disk::saves::{Change, FileVersions, Listed, ReadError, Restore, Restored};
use acs_guardian::operator::{NoteUndo, UndoOutcome};
use askama::Template;
use hyper::StatusCode;

use crate::diff::Diff;
use crate::failure::Failure;
use crate::response::{self, Response};
use crate::sources::Machine;
use crate::text;
use crate::visit::{Frame, Visit};

const SAVES_ON_A_PAGE: usize = 50;
const FILES_ON_A_PAGE: usize = 30;
const MOST_CHANGES: usize = 100;
const MAX_FILE_BYTES: u64 = 256 << 10;

#[derive(Template)]
#[template(path = "saves.html")]
struct All<'a> {
    frame: Frame<'a>,
    saves: &'a [Listed],
    used: Size,
    limit: Size,
    /// How many to skip for the next page.
    next: Option<usize>,
}

#[derive(Template)]
#[template(path = "save.html")]
struct One<'a> {
    frame: Frame<'a>,
    save: &'a Restore,
    age: String,
    changes: Vec<Change>,
    unshown_changes: usize,
    files: Vec<File>,
    next: Option<usize>,
}

#[derive(Template)]
#[template(path = "restored.html")]
struct Done<'a> {
    frame: Frame<'a>,
    id: &'a str,
    restored: Restored,
    /// Why the record lacks it.
    unrecorded: Option<String>,
}

struct File {
    name: String,
    size: Size,
    diff: Diff,
}

pub(crate) fn list(visit: &Visit<'_>, machine: &dyn Machine) -> Result<Response, Failure> {
    let saves = machine.saves();
    let all = saves.list().map_err(|error| {
        Failure::new(StatusCode::INTERNAL_SERVER_ERROR, format!("the saves cannot be read: {error}"))
    })?;
    let start = skipped(visit).min(all.len());
    let end = (start + SAVES_ON_A_PAGE).min(all.len());
    Ok(response::page(&All {
        frame: visit.frame("Saved work"),
        saves: &all[start..end],
        used: Size(all.iter().map(|save| save.size).sum()),
        limit: Size(saves.limits().total_bytes),
        next: (end < all.len()).then_some(end),
    }))
}

pub(crate) fn one(visit: &Visit<'_>, machine: &dyn Machine, id: &str) -> Result<Response, Failure> {
    let save = machine.saves().compare(id).map_err(unreadable)?;
    let start = skipped(visit).min(save.file_count());
    let versions: Vec<FileVersions> = save.versions(start, MAX_FILE_BYTES).take(FILES_ON_A_PAGE).collect();
    let paths: Vec<&Path> = versions.iter().map(|file| file.path.as_path()).collect();
    let file = |(file, holds_credentials): (&FileVersions, bool)| File {
        name: file.path.strip_prefix(&save.call().project).unwrap_or(&file.path).to_string_lossy().into_owned(),
        size: Size(file.size),
        diff: Diff::of(file, holds_credentials),
    };
    let mut changes = save.changes();
    let project = format!("{}{MAIN_SEPARATOR}", save.call().project.display());
    changes.iter_mut().for_each(|change| {
        change.subject = change.subject.strip_prefix(&project).unwrap_or(&change.subject).to_owned()
    });
    // What is overwritten must not be among those that are left out.
    changes.sort_by_key(|change| change.only_adds_file);
    let unshown_changes = changes.len().saturating_sub(MOST_CHANGES);
    changes.truncate(MOST_CHANGES);
    Ok(response::page(&One {
        frame: visit.frame("Saved work"),
        save: &save,
        age: text::ago(save.saved_at()),
        changes,
        unshown_changes,
        files: versions.iter().zip(machine.credential_files(&paths)).map(file).collect(),
        next: Some(start + versions.len()).filter(|shown| *shown < save.file_count()),
    }))
}

pub(crate) fn restore(visit: &Visit<'_>, machine: &dyn Machine, id: &str) -> Result<Response, Failure> {
    let frame = visit.frame("Saved work");
    let saves = machine.saves();
    let save = saves.compare(id).map_err(unreadable)?;
    let restored = saves.restore(&save).map_err(|error| {
        Failure::new(
            StatusCode::CONFLICT,
            format!("nothing was restored, since what it would overwrite cannot be saved: {error}"),
        )
    })?;
    let outcome = if restored.problems.is_empty() { UndoOutcome::Restored } else { UndoOutcome::Partial };
    let recorded = visit.operator.perform(NoteUndo { outcome, summary: format!("{id}  {}", save.call().summary) });
    Ok(response::page(&Done { frame, id, restored, unrecorded: recorded.err().map(|error| error.to_string()) }))
}

impl All<'_> {
    /// When, where and how much.
    fn details(&self, save: &Listed) -> String {
        let whose = if save.is_users { "your work" } else { "the agent's own work" };
        let age = save.saved_at.map(text::ago).unwrap_or_default();
        format!("{age} · {} · {} of {whose}", save.call.project.display(), Size(save.size))
    }
}

fn skipped(visit: &Visit<'_>) -> usize {
    visit.request.query("skip").parse().unwrap_or(0)
}

fn unreadable(error: ReadError) -> Failure {
    Failure::new(
        if matches!(error, ReadError::Missing(_)) { StatusCode::NOT_FOUND } else { StatusCode::CONFLICT },
        error,
    )
}
