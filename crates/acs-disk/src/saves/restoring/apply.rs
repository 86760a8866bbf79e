//! Takes the steps of a restore. One that fails is noted, and the others go on.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::put_files::{self, Placer};
use super::steps::{GitSteps, MoveBack, Problem, Put, Steps, move_name, ref_name, staged_name, stash_name};
use super::{objects, put_git};
use crate::saves::contents::Contents;
use crate::saves::git_state::GitError;
use crate::saves::records::{Body, Node, Records};
use crate::saves::stat::Attributes;

pub(super) struct Applier<'a> {
    records: &'a Records,
    contents: &'a Contents,
    placer: Placer,
    repositories: HashMap<PathBuf, Result<gix::Repository, String>>,
    /// How many steps succeeded.
    pub(super) done: usize,
    pub(super) problems: Vec<Problem>,
}

impl<'a> Applier<'a> {
    pub(super) fn new(records: &'a Records, contents: &'a Contents, placer: Placer) -> Self {
        Self { records, contents, placer, repositories: HashMap::new(), done: 0, problems: Vec::new() }
    }

    pub(super) fn apply(&mut self, steps: &Steps) {
        self.problems.extend(steps.problems.iter().cloned());
        for MoveBack { moved, .. } in &steps.moves {
            self.note(move_name(moved), self.placer.move_back(&moved.to, &moved.from));
        }
        // A reference may be to a repository whose own files are among the copies.
        let is_reference = |put: &&Put| matches!(put.entry.node, Node::File(_, Body::Reference { .. }));
        let (references, copies): (Vec<&Put>, Vec<&Put>) = steps.puts.iter().partition(is_reference);
        for put in copies.into_iter().chain(references) {
            self.put(put);
        }
        for Put { entry, overwrites } in steps.puts.iter().rev() {
            if let Node::Folder(attributes) = entry.node {
                let modified = attributes.modified.filter(|_| !overwrites);
                let finished = put_files::finish_folder(&entry.path, &Attributes { modified, ..attributes });
                self.note(entry.path.display(), finished);
            }
        }
        for git in &steps.repositories {
            self.apply_git(git);
        }
    }

    fn put(&mut self, Put { entry, .. }: &Put) {
        let path = &entry.path;
        let result = match &entry.node {
            Node::Folder(_) => {
                // If this fails, so does `finish_folder`, which is noted.
                let _ = put_files::make_folder(path);
                return;
            }
            Node::Link(target) => self.placer.link(path, target),
            Node::File(attributes, Body::Copy(extent)) => {
                self.placer.file(path, attributes, |file| self.contents.copy(extent, file))
            }
            Node::File(attributes, Body::Reference { repository, blob, .. }) => {
                let read = |opened: &gix::Repository| Ok(opened.find_blob(*blob)?.take_data());
                let bytes = self.with_repository(repository, read).map_err(io::Error::other);
                bytes.and_then(|bytes| self.placer.file(path, attributes, |file| file.write_all(&bytes)))
            }
        };
        self.note(path.display(), result);
    }

    fn apply_git(&mut self, git: &GitSteps) {
        let path = &git.repository;
        let mut indexed = Ok(());
        if !git.staged.is_empty() {
            indexed = self.with_repository(path, |repository| put_git::stage(repository, &git.staged));
        }
        for staged in &git.staged {
            self.note(staged_name(path, staged), indexed.clone());
        }
        for set in &git.refs {
            // A branch that moved without its index would show its own commits as staged reverts.
            let may_set = if set.now.is_some() { indexed.clone() } else { Ok(()) };
            let result = may_set.and_then(|()| self.with_repository(path, |opened| put_git::set_ref(opened, set)));
            self.note(ref_name(&set.name, set.tip), result);
        }
        for stash in &git.stashes {
            let result = self.with_repository(path, |repository| put_git::push_stash(repository, stash));
            self.note(stash_name(stash), result);
        }
    }

    fn with_repository<T>(
        &mut self,
        path: &Path,
        act: impl FnOnce(&gix::Repository) -> Result<T, GitError>,
    ) -> Result<T, String> {
        let open = || objects::restore(path, self.records, self.contents).map_err(|why| why.to_string());
        let repository = self.repositories.entry(path.into()).or_insert_with(open).as_ref().map_err(String::clone)?;
        act(repository).map_err(|why| why.to_string())
    }

    fn note(&mut self, subject: impl Display, result: Result<(), impl Display>) {
        match result {
            Ok(()) => self.done += 1,
            Err(why) => self.problems.push(Problem::new(subject, why)),
        }
    }
}
