//! Works out the changes that wire or unwire one host. It writes nothing.

use std::path::Path;

use acs_wiring::{Content, Entry, File, HookCommand, Syntax};

use crate::change::{self, Change};
use crate::document::{Document, Fault};
use crate::earlier::{Earlier, Touchup};
use crate::edit::Edit;
use crate::error::Error;
use crate::host_settings::HostSettings;
use crate::journal::{Journal, Record};
use crate::plan::{Plan, PlannedFile};
use crate::target::Target;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    /// Into files that hold nothing of ours.
    FirstInstall,
    Reinstall,
    /// A reinstall that is only looked at.
    Repair,
    Uninstall,
}

impl HostSettings<'_> {
    pub(crate) fn install(&self, hook: &HookCommand, journal: &Journal) -> Result<Plan, Error> {
        let direction = if self.holds_ours()? { Direction::Reinstall } else { Direction::FirstInstall };
        self.checked(self.plan(hook, direction, journal)?)
    }

    /// What installing `hook` again would change. Every setting as it is now counts as someone's
    /// choice, so no optional one is taken back.
    pub(crate) fn repair(&self, hook: &HookCommand) -> Result<Plan, Error> {
        self.checked(self.plan(hook, Direction::Repair, &Journal::default())?)
    }

    /// `None` if the host is not wired.
    pub(crate) fn uninstall(&self, journal: &Journal) -> Result<Option<Plan>, Error> {
        match self.holds_ours() {
            Ok(true) => self.plan(&HookCommand::default(), Direction::Uninstall, journal).map(Some),
            Ok(false) => Ok(None),
            // A broken file that never had our hook is no concern of an uninstall.
            Err(Error::Settings { .. }) if !self.may_name_adapter() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Refuses a plan after which the host would ignore the file.
    fn checked(&self, plan: Plan) -> Result<Plan, Error> {
        if let Some(first) = plan.steps.first()
            && let Some(problem) =
                self.host.rejects(&Document::lenient_value(first.change.after.as_deref(), Syntax::JSONC))
        {
            return Err(Error::settings(&first.change.path)(Fault::Shape(problem)));
        }
        Ok(plan)
    }

    fn plan(&self, hook: &HookCommand, direction: Direction, journal: &Journal) -> Result<Plan, Error> {
        let files = self.files(hook);
        let steps = files.iter().map(|file| self.step(file, file, direction, journal));
        let mut steps = steps.collect::<Result<Vec<_>, _>>()?;
        if *self.target == Target::User
            && let Some(PlannedFile { change, .. }) = steps.first()
        {
            let before = Document::lenient_value(change.before.as_deref(), Syntax::JSONC);
            let after = Document::lenient_value(change.after.as_deref(), Syntax::JSONC);
            let consent = |from, to| self.host.consent(self.system, from, to);
            if let Some((file, undo)) = consent(&before, &after).zip(consent(&after, &before)) {
                steps.push(PlannedFile { is_consent: true, ..self.step(&file, &undo, direction, journal)? });
            }
        }
        Ok(Plan { steps, access: self.target.access() })
    }

    /// `undo` is the same file as an uninstall would describe it straight afterwards.
    fn step(&self, file: &File, undo: &File, direction: Direction, journal: &Journal) -> Result<PlannedFile, Error> {
        let path = self.target.locate(&file.path);
        self.target.confine(&path)?;
        let before = change::read(&path)?;
        let mut past = match direction {
            Direction::FirstInstall | Direction::Repair => Some(self.record(file, &path, before.as_deref())),
            Direction::Reinstall | Direction::Uninstall => journal.records.get(&file.path).cloned(),
        };
        let is_uninstall = direction == Direction::Uninstall;
        let after = match (&file.content, before.as_deref()) {
            (Content::Script { hook_in, .. }, Some(old)) if hook_in(old).is_none() => {
                if !is_uninstall {
                    return Err(Error::NotOurs(path));
                }
                before.clone()
            }
            (Content::Script { .. }, _) if is_uninstall => None,
            (Content::Script { text, .. }, _) => Some(text.clone()),
            (Content::Settings { syntax, entries }, text) => {
                let edit = self.edit(&path, *syntax, entries, past.as_ref());
                let edited = if is_uninstall { edit.remove(text) } else { edit.add(text) };
                edited.map_err(Error::settings(&path))?
            }
        };
        if direction == Direction::FirstInstall
            && let Some(record) = &mut past
            && let Some(original) = &before
            && let Content::Settings { syntax, entries } = &undo.content
        {
            let stripped = self.edit(&path, *syntax, entries, Some(record)).remove(after.as_deref());
            record.touchup = Touchup::between(&stripped.map_err(Error::settings(&path))?.unwrap_or_default(), original);
        }
        // With no record a file counts as our creation, so a fresh managed tree needs no journal.
        let record = past.filter(|record| !is_uninstall && (*self.target == Target::User || record.existed));
        Ok(PlannedFile { change: Change { path, before, after }, is_consent: false, key: file.path.clone(), record })
    }

    /// The record of a file that holds `text` and nothing of ours.
    fn record(&self, file: &File, path: &Path, text: Option<&str>) -> Record {
        Record {
            host: self.host.info().id.to_owned(),
            existed: text.is_some(),
            earlier: match &file.content {
                Content::Settings { syntax, entries } => Earlier::of(&Document::lenient_value(text, *syntax), entries),
                Content::Script { .. } => Earlier::default(),
            },
            touchup: Touchup::default(),
            folders: change::missing_folders(path),
        }
    }

    fn edit<'e>(&self, path: &Path, syntax: Syntax, entries: &'e [Entry], past: Option<&Record>) -> Edit<'e> {
        let (earlier, touchup) = past.map(|past| (past.earlier.clone(), past.touchup.clone())).unwrap_or_default();
        let created = past.map_or(!path.is_symlink(), |past| !past.existed);
        Edit { adapter: self.host.info().adapter, syntax, entries, earlier, touchup, created }
    }
}
