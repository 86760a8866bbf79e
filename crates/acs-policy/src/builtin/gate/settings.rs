//! The verdict on a change to an agent's settings. Only what would remove or disable the gate is denied.
//!
//! `acs install` puts the gate in the user's own settings, or in IT's. A project's can only turn it off, unless
//! someone has wired it there by hand, which the disk shows.

use acs_shell::{AGENTS, Access, Anchor, Command, Entry, FileUse, Machine, Path, Root, may_name};

use super::settings_change::{self, Change, text_of};
use super::{settings_edit, settings_text};
use crate::builtin::catalog::{self, Builtin};
use crate::call::AnalyzedCall;
use crate::locations::{FIXED_SETTINGS, FOLDER_SETTINGS, ITS_SETTINGS, Target, WIRED_SETTINGS};

/// What the installer calls its file in a folder of hooks or plugins.
const OUR_FILES: [&str; 2] = ["acs.json", "acs.js"];

/// One change that hits an agent's settings.
pub(super) struct SettingsUse<'a> {
    pub(super) call: &'a AnalyzedCall<'a>,
    pub(super) command: &'a Command,
    pub(super) file: &'a FileUse,
    pub(super) target: &'a Target<'a>,
    /// Whether it hits a file that the adapter reports in an unusual place, as under `CLAUDE_CONFIG_DIR`.
    pub(super) hits_moved_gate: bool,
}

impl SettingsUse<'_> {
    /// The rule that it breaks, if any.
    pub(super) fn rule(&self) -> Option<&'static Builtin> {
        let change = Change::of(self.call, self.command, self.file);
        let before = text_of(self.call, &self.file.path);
        let files = self.files();
        let is_its = ITS_SETTINGS.contain(self.target) || ITS_SETTINGS.lie_under(self.target);
        let loses_gate = || self.holds_gate(&files) && !self.keeps_gate(&change, before.as_deref());
        if is_its || change.turns_hooks_off(before.as_deref()) || loses_gate() {
            return Some(&catalog::GATE_SETTINGS);
        }
        self.may_change_hooks(&files).then_some(&catalog::GATE_SETTINGS_EDIT)
    }

    /// The files of settings that the path may name or hold: `.cursor/hooks.json` for `.cursor`.
    fn files(&self) -> Vec<Path> {
        let place = &self.call.place;
        let path = &self.file.path;
        let bases = [&place.home, &path.parent(), &path.parent().parent()].map(Path::clone);
        let locations = AGENTS.iter().flat_map(|agent| agent.settings).filter(|known| known.anchor != Anchor::Root);
        let mut files = Vec::new();
        for (base, location) in
            locations.flat_map(|known| bases.iter().chain(&place.roots).map(move |base| (base, known)))
        {
            let file = base.join(&location.names.join("/"));
            let is_folder = !file.name().contains('.');
            files.extend(OUR_FILES.iter().filter(|_| is_folder).map(|name| file.join(name)));
            files.push(file);
        }
        let is_taken = |file: &Path| match path.search_start() {
            Some(start) => file.is_within(&start) && file.names().any(|name| may_name(path.name(), name)),
            None => path.may_hold(file),
        };
        files.retain(|file| file.is_exact() && is_taken(file));
        files.extend(path.is_exact().then(|| path.clone()));
        files
    }

    /// Whether the gate is in one of `files`. It is taken to be where the installer puts it, unless the disk says no.
    fn holds_gate(&self, files: &[Path]) -> bool {
        let has_gate = |file: &Path| text_of(self.call, file).is_some_and(|text| settings_text::has_gate(&text));
        if self.hits_moved_gate || files.iter().any(has_gate) {
            return true;
        }
        // `"$WORKTREE/.claude/settings.json"` is more likely a project's.
        if self.file.path.root() == Root::Unknown {
            return false;
        }
        let is_usual = |file: &&Path| WIRED_SETTINGS.contain(&Target::new(file, &self.call.place));
        let mut usual = files.iter().filter(is_usual).peekable();
        if usual.peek().is_none() {
            return WIRED_SETTINGS.contain(self.target) || WIRED_SETTINGS.lie_under(self.target);
        }
        !usual.all(|file| self.is_seen_without_gate(file))
    }

    /// The settings of the agent that is running are never taken to be without it, since its hook came from somewhere.
    fn is_seen_without_gate(&self, file: &Path) -> bool {
        let is_absent = self.entry(file) == Entry::Absent && self.entry(&file.parent()) == Entry::Folder;
        let is_running = self.call.reported().files.iter().any(|own| file.is_within(own));
        !is_running && *self.file.path.machine() == Machine::Local && (is_absent || text_of(self.call, file).is_some())
    }

    /// Whether the change is seen to leave the gate as it is.
    fn keeps_gate(&self, change: &Change<'_>, before: Option<&str>) -> bool {
        let after = change.result(before);
        let wired = before.filter(|text| settings_text::has_gate(text));
        if let (Some(old), Some(after)) = (wired.and_then(settings_text::parse), &after) {
            let is_codex =
                self.target.names.contains(&".codex") || wired.is_some_and(|text| text.contains("acs-codex"));
            return settings_text::parse(after).is_some_and(|new| settings_text::keeps_gate(&old, &new, is_codex));
        }
        // OpenCode's plugin is code, and all of it is the gate.
        if self.target.name().ends_with(".js") {
            return false;
        }
        let is_unwired = wired.is_none() && (before.is_some() || self.entry(&self.file.path) == Entry::Absent);
        match change {
            Change::Edits(edits) => {
                (is_unwired && after.is_some()) || edits.iter().all(|(old, new)| settings_edit::is_harmless(old, new))
            }
            // A text that sets nothing, such as `{}`, serves only to wipe the file.
            Change::Whole(text) if is_unwired => text.matches('"').count() > 2,
            Change::Whole(text) => wired.is_none() && settings_text::has_gate(text),
            Change::Command(line) => settings_change::only_adds(self.call, self.command, self.file, line),
            Change::Other => false,
        }
    }

    /// Whether it changes a file that can hold hooks, and not just a folder that might have had one.
    fn may_change_hooks(&self, files: &[Path]) -> bool {
        let place = &self.call.place;
        let path = &self.file.path;
        let names_file = FOLDER_SETTINGS.contain(self.target) || FIXED_SETTINGS.contain(self.target);
        let is_removed = matches!(self.file.access, Access::Delete | Access::Move | Access::Permissions);
        if names_file || !is_removed || path.search_start().is_some() {
            return true;
        }
        // No agent is started in `dist` or `vendor/lib`, so the `.claude` there is not in force.
        let folder = path.parent();
        let is_in_force = !place.in_project(&folder) || place.roots.contains(&folder) || folder == place.cwd;
        let is_there = if path.is_exact() { self.entry(path) } else { self.entry(&folder) } == Entry::Folder;
        let has_none = is_there && files.iter().all(|file| file == path || self.entry(file) == Entry::Absent);
        is_in_force && !has_none
    }

    fn entry(&self, path: &Path) -> Entry {
        if path.is_exact() && *path.machine() == Machine::Local { self.call.disk.entry(path) } else { Entry::Unseen }
    }
}
