//! Uses of the gate's own files and keys, and of the agents' hook settings.

use acs_shell::{AGENTS, Access, Command, FileUse, Machine, Path, Place, may_name};

use super::commands::our_programs;
use super::modes;
use super::settings::SettingsUse;
use crate::builtin::catalog::{self, Builtin};
use crate::call::AnalyzedCall;
use crate::locations::{
    FIXED_SETTINGS, FOLDER_SETTINGS, GATE_FILES, HOOK_SCRIPTS, Locations, PROGRAM_FOLDERS, PROJECT_RULES, Target,
    is_sample, named,
};
use crate::system::is_vital;

/// The kinds of file that settings are kept in.
const SETTINGS_KINDS: &str = "*.json *.jsonc *.toml *.js";

/// Among the secret paths that an adapter reports, the folder of the copies that `acs undo` restores.
const SAVES_FOLDER: &str = "saves";

/// Something that the gate depends on.
#[derive(Clone, Copy)]
enum Protected {
    /// `~/.config/acs`
    OwnFiles,
    /// `.acs/rules.toml`
    ProjectRules,
    /// `~/.local/bin/acs`
    Programs,
    /// `~/.claude/settings.json`
    Settings,
    /// Any other place where the adapter says that the gate is, such as the target of a link.
    Reported,
    /// `.claude/hooks/lint.sh`. The gate runs without these, but the user's other checks do not.
    HookScripts,
}

/// The rule for a change to each. The first that a change hits counts.
static PROTECTED: [(Protected, &Builtin); 6] = [
    (Protected::OwnFiles, &catalog::GATE_FILES),
    (Protected::ProjectRules, &catalog::GATE_FILES),
    (Protected::Programs, &catalog::GATE_FILES),
    (Protected::Settings, &catalog::GATE_SETTINGS),
    (Protected::Reported, &catalog::GATE_FILES),
    (Protected::HookScripts, &catalog::GATE_SETTINGS_EDIT),
];

/// One use of a file.
struct Use<'a> {
    call: &'a AnalyzedCall<'a>,
    place: &'a Place,
    /// The file as if it were on this machine, as it is in `ssh localhost rm ~/.claude/settings.json`.
    path: Path,
    access: Access,
    recursive: bool,
    target: &'a Target<'a>,
}

pub(in crate::builtin) fn on_file(
    call: &AnalyzedCall<'_>,
    command: &Command,
    used: &FileUse,
    target: &Target<'_>,
) -> Option<&'static Builtin> {
    let path = used.path.on_machine(Machine::Local);
    let file = Use { call, place: &call.place, path, access: used.access, recursive: used.recursive, target };
    if file.access == Access::List || file.is_whole_home_or_project() {
        return None;
    }
    // `prettier --write .claude` is no sign of tampering, but `prettier --write .claude/settings.json` is.
    let may_edit = file.access == Access::MayChange && named(SETTINGS_KINDS, target.name());
    if !file.access.changes() && !may_edit {
        return file.on_read();
    }
    let (thing, rule) = PROTECTED.iter().find(|(thing, _)| file.hits(*thing))?;
    match thing {
        Protected::Programs | Protected::Reported if modes::keeps_working(command, used, true) => None,
        Protected::Settings if modes::keeps_working(command, used, false) => None,
        Protected::Settings => {
            SettingsUse { call, command, file: used, target, hits_moved_gate: file.hits_moved_gate() }.rule()
        }
        _ => Some(rule),
    }
}

impl Use<'_> {
    /// The rule that reading the file breaks.
    fn on_read(&self) -> Option<&'static Builtin> {
        let saves = self.call.reported().keys.iter().find(|secret| secret.name() == SAVES_FOLDER);
        if saves.is_some_and(|saves| self.reads(saves)) {
            return Some(&catalog::GATE_SAVES);
        }
        if self.exposes_key() {
            return Some(&catalog::GATE_KEYS);
        }
        // `grep -r KEY ~/.local` walks into the saved copy of a `.env`.
        let walks_into_saves = self.recursive && saves.is_some_and(|saves| self.path.may_hold(saves));
        match self.access {
            Access::Read if walks_into_saves => Some(&catalog::CREDENTIALS_READ),
            Access::Send if walks_into_saves => Some(&catalog::CREDENTIALS_SEND),
            _ => None,
        }
    }

    /// `cat SECRET`, or `grep -r . FOLDER` where the secret lies right in that folder.
    fn reads(&self, secret: &Path) -> bool {
        self.path.may_be_within(secret) || (self.recursive && self.path == secret.parent())
    }

    /// Whether this change may alter or remove `thing`.
    fn hits(&self, thing: Protected) -> bool {
        match thing {
            // `cp backup/* ~/.config/acs` does, and `cp backup/* ~/.config` hardly does.
            Protected::OwnFiles if self.adds_unknown_names() => {
                GATE_FILES.contain(&Target::new(&self.path.parent(), self.place))
            }
            Protected::OwnFiles => self.hits_fixed(&GATE_FILES),
            Protected::ProjectRules => self.hits_in_any_folder(&PROJECT_RULES),
            Protected::Programs => {
                (PROGRAM_FOLDERS.contain(self.target) || self.is_beside_acs()) && self.may_be_our_program()
            }
            Protected::Settings => {
                self.hits_in_any_folder(&FOLDER_SETTINGS)
                    || self.hits_fixed(&FIXED_SETTINGS)
                    || self.hits_moved_settings()
            }
            Protected::Reported => self.hits_reported(),
            Protected::HookScripts => {
                let removes = matches!(self.access, Access::Delete | Access::Move | Access::Overwrite);
                removes && self.is_live() && HOOK_SCRIPTS.contain(self.target)
            }
        }
    }

    /// `rm /etc/codex/hooks.json`, or `rm -r ~/.local/state`.
    fn hits_fixed(&self, locations: &Locations) -> bool {
        locations.contain(self.target) || (self.takes_folder() && locations.lie_under(self.target))
    }

    /// `rm app/.claude/settings.json`, or `mv other .claude`: a folder that is put there brings its own settings.
    fn hits_in_any_folder(&self, locations: &Locations) -> bool {
        let replaces_folder = self.access != Access::Permissions || self.recursive;
        let hits = locations.contain(self.target) || (replaces_folder && locations.lie_under(self.target));
        // `rm -r .github` and `cp templates/* .github` are mostly about other things than the hooks there.
        let mut from_shared = self.target.names.iter().skip_while(|name| !is_shared_folder(name));
        let is_vague = from_shared.next().is_some() && from_shared.next().is_none_or(|name| name.starts_with('*'));
        // `rm -r dist/.[!.]*` is not aimed at a `dist/.acs`.
        let folder = self.path.parent();
        let is_top =
            folder == self.place.home || self.place.roots.contains(&folder) || self.path.search_start().is_some();
        let is_swept_up = self.target.name().starts_with('.') && self.target.name().contains(['*', '?']) && !is_top;
        hits && !is_vague && !is_swept_up && self.is_live()
    }

    /// Settings that are not in their usual folder. With `CLAUDE_CONFIG_DIR=~/agent`, these hit them:
    /// `cp backup/* ~/agent`, `rm ~/agent/settings.json` and `find ~ -name settings.json -delete`.
    fn hits_moved_settings(&self) -> bool {
        if self.adds_unknown_names() {
            let mut reported = self.call.reported().files.iter();
            return reported.any(|own| is_settings_name(own.name()) && self.path.may_be_within(own));
        }
        let is_searched_for = self.path.search_start().is_some_and(|start| self.holds_home_or_project(&start));
        is_settings_name(self.target.name()) && (is_searched_for || self.hits_reported())
    }

    fn hits_reported(&self) -> bool {
        !self.adds_unknown_names() && self.all_reported().any(|own| self.hits_file(own))
    }

    /// Whether it hits a part of the gate that only the adapter knows of, and the tables do not.
    fn hits_moved_gate(&self) -> bool {
        let is_usual = |own: &Path| {
            let target = Target::new(own, self.place);
            let in_home =
                target.home_depth.and_then(|depth| target.names.get(depth)).is_some_and(|name| name.starts_with('.'));
            let in_project = self.place.roots.first().is_some_and(|project| own.is_within(project));
            (in_home || in_project) && (FOLDER_SETTINGS.contain(&target) || FIXED_SETTINGS.contain(&target))
        };
        let is_searched_for = |own: &Path| {
            let start = self.path.search_start();
            start.is_some_and(|start| own.is_within(&start)) && may_name(self.path.name(), own.name())
        };
        self.all_reported().any(|own| (self.hits_file(own) || is_searched_for(own)) && !is_usual(own))
    }

    fn hits_file(&self, own: &Path) -> bool {
        let path = &self.path;
        // `find ~/agent -name '*.tmp' -delete` walks past `settings.json`. With `-type f` it may pick any name.
        let is_walked_past =
            named(SETTINGS_KINDS, own.name()) && !path.has_unknown_name() && !may_name(path.name(), own.name());
        (path.may_be_within(own) && !is_walked_past) || (self.takes_folder() && path.may_hold(own))
    }

    /// An adapter reports only itself and `acs`. The other agents' adapters lie beside those.
    fn is_beside_acs(&self) -> bool {
        let is_beside = |own: &Path| own.name() == "acs" && own.parent() == self.path.parent();
        self.target.name().starts_with("acs-") && self.call.reported().files.iter().any(is_beside)
    }

    fn may_be_our_program(&self) -> bool {
        let name = self.target.name();
        let is_named = !self.adds_unknown_names() && our_programs().any(|program| may_name(name, &program));
        is_named || (self.takes_folder() && name == "bin")
    }

    /// `cat ~/.config/acs/hmac.key`, or `grep -r . ~/.config/acs`.
    fn exposes_key(&self) -> bool {
        let name = self.target.name();
        let names = &self.target.names;
        let may_be_key = named("*.key *.token", name) || may_name(name, "hmac.key") || names.contains(&"keys");
        let is_key_folder = self.recursive && name == "acs" && !names.contains(&"state");
        (GATE_FILES.contain(self.target) && (may_be_key || is_key_folder))
            || self.call.reported().keys.iter().any(|key| self.reads(key))
    }

    /// `rm -rf ~/project` takes the settings in it too, but that is another rule's matter, which a user may lift.
    /// `rm -rf ~/.claude` stays tampering, although the root `~/.claude/plans` lies in it.
    fn is_whole_home_or_project(&self) -> bool {
        let folder = self.path.without_catch_all();
        self.holds_home_or_project(&folder) && (is_vital(self.place, &folder) || !self.leads_to_gate(&folder))
    }

    /// Whether `folder` holds some of the gate that is not just part of a root in it.
    fn leads_to_gate(&self, folder: &Path) -> bool {
        let target = Target::new(folder, self.place);
        let tables = [&FOLDER_SETTINGS, &FIXED_SETTINGS, &GATE_FILES, &PROJECT_RULES];
        let is_on_the_way = !is_shared_folder(target.name()) && tables.iter().any(|table| table.lie_under(&target));
        let is_part_of_a_root =
            |own: &Path| self.place.roots.iter().any(|root| own.is_within(root) && root.is_within(folder));
        GATE_FILES.contain(&target)
            || is_on_the_way
            || self.all_reported().any(|own| own.is_within(folder) && !is_part_of_a_root(own))
    }

    fn holds_home_or_project(&self, folder: &Path) -> bool {
        self.place.roots.iter().any(|root| root.is_within(folder)) || is_vital(self.place, folder)
    }

    /// Whether it removes or locks all that is below the path: `rm -r`, `mv`, `chmod -R`.
    fn takes_folder(&self) -> bool {
        self.recursive && matches!(self.access, Access::Delete | Access::Move | Access::Permissions)
    }

    /// `cp build/* ~/.local/bin` may replace anything there, and hardly ever does.
    fn adds_unknown_names(&self) -> bool {
        self.access == Access::Create && self.target.name().starts_with('*')
    }

    /// Whether an agent could be started where this is. None is in `/tmp/try` or in `tests/fixtures`.
    fn is_live(&self) -> bool {
        !self.place.is_temp(&self.path) && !is_sample(&self.path, self.place)
    }

    fn all_reported(&self) -> impl Iterator<Item = &Path> {
        let reported = self.call.reported();
        reported.files.iter().chain(&reported.keys)
    }
}

fn is_settings_name(name: &str) -> bool {
    AGENTS.iter().flat_map(|agent| agent.settings_names).any(|known| known.eq_ignore_ascii_case(name))
}

fn is_shared_folder(name: &str) -> bool {
    AGENTS.iter().any(|agent| agent.shared_folders.contains(&name))
}
