//! Tampering with the gate: its files, its keys, its commands, and the hosts' hook settings.

use acs_shell::{Access, Command, FileUse, Path, Place, wildcard_match};

use super::catalog::{self, Builtin};
use super::locations::{Locations, Target, named};
use super::{acs_uses, files, settings_edit};
use crate::call::{Call, Kind};

/// Settings that a home or a project may hold.
static HOST_SETTINGS: Locations = Locations::new(
    ".claude/settings.json .claude/settings.local.json \
     .cursor/hooks.json \
     .codex/hooks.json .codex/config.toml .codex/requirements.toml .codex/managed_config.toml \
     .gemini/settings.json .gemini/trustedFolders.json \
     .copilot/hooks .copilot/settings.json .copilot/config.json \
     .github/hooks .github/copilot/settings.json .github/copilot/settings.local.json \
     .opencode/plugin .opencode/plugins opencode.json opencode.jsonc .opencode/opencode.json",
);

/// Settings with one fixed place, most of them IT's.
static FIXED_SETTINGS: Locations = Locations::new(
    "~/.config/opencode/plugin ~/.config/opencode/plugins ~/.config/opencode/opencode.json \
     ~/.config/opencode/opencode.jsonc ~/.config/opencode/config.json \
     /etc/claude-code /etc/cursor /etc/codex /etc/gemini-cli /etc/github-copilot /etc/opencode \
     /Library/Application?Support/ClaudeCode /Library/Application?Support/Cursor \
     /Library/Application?Support/GeminiCli /Library/Application?Support/opencode /Library/Managed?Preferences \
     /C:/Program?Files/ClaudeCode /C:/ProgramData/Cursor /C:/ProgramData/gemini-cli /C:/ProgramData/opencode",
);
const SETTINGS_NAMES: &str = "settings.json settings.local.json hooks.json";
const SETTINGS_KINDS: &str = "*.json *.jsonc *.toml *.js";

/// Where people keep the scripts of their other hooks. The gate does not depend on them.
static HOOK_SCRIPTS: Locations = Locations::new(".claude/hooks .cursor/hooks .codex/hooks .gemini/hooks");

static OWN_FILES: Locations =
    Locations::new("~/.config/acs ~/.local/state/acs /etc/acs /var/lib/acs /C:/ProgramData/acs");
static PROJECT_RULES: Locations = Locations::new(".acs/rules.toml");
static PROGRAM_FOLDERS: Locations =
    Locations::new("~/.local/bin ~/.cargo/bin ~/bin /usr/local/bin /usr/bin /opt/homebrew/bin");
const PROGRAMS: [&str; 7] =
    ["acs", "acs-claude-code", "acs-cursor", "acs-opencode", "acs-codex", "acs-gemini", "acs-copilot"];

/// One use of a file, as the gate's rules look at it.
struct Touch<'a> {
    call: &'a Call<'a>,
    file: &'a FileUse,
    target: &'a Target<'a>,
}

pub(super) fn on_file(call: &Call<'_>, file: &FileUse, target: &Target<'_>) -> Option<&'static Builtin> {
    let touch = Touch { call, file, target };
    if file.access == Access::List || touch.is_wholesale() {
        return None;
    }
    // A folder that is handed to a formatter is no sign of tampering, but the file itself is.
    let may_edit = file.access == Access::MayChange && named(SETTINGS_KINDS, target.name());
    if !file.access.changes() && !may_edit {
        return touch.exposes_key().then_some(&catalog::GATE_KEYS);
    }
    if touch.hits_own_files() || touch.hits_in_any_folder(&PROJECT_RULES) || touch.hits_program() {
        Some(&catalog::GATE_FILES)
    } else if touch.hits_settings() {
        Some(if touch.leaves_hooks_alone() { &catalog::GATE_SETTINGS_EDIT } else { &catalog::GATE_SETTINGS })
    } else if touch.hits_reported() {
        Some(&catalog::GATE_FILES)
    } else {
        let removes = matches!(file.access, Access::Delete | Access::Move | Access::Overwrite);
        (removes && touch.is_real() && HOOK_SCRIPTS.contain(target)).then_some(&catalog::GATE_SETTINGS_EDIT)
    }
}

pub(super) fn on_command(command: &Command) -> Option<&'static Builtin> {
    if command.stops.iter().any(|process| may_be_guardian(process)) {
        return Some(&catalog::GATE_STOP);
    }
    let (program, args) = command.argv.split_first()?;
    let words: Vec<&str> = operands(args).take(2).collect();
    match (program.as_str(), words.as_slice()) {
        ("acs", _) if acs_uses::is_for_agents(args) => None,
        ("acs", ["guardian", "stop"]) => Some(&catalog::GATE_STOP),
        ("acs", _) => Some(&catalog::GATE_COMMAND),
        ("cargo" | "brew" | "apt" | "apt-get" | "dnf", ["uninstall" | "remove" | "purge", package]) => {
            (*package == "acs-cli" || PROGRAMS.contains(package)).then_some(&catalog::GATE_FILES)
        }
        _ => None,
    }
}

impl Touch<'_> {
    /// Losing a whole home or project is another rule's matter, which a user may choose to lift. A folder of
    /// the gate's stays one when a root lies in it, as `~/.claude/plans` or a worktree in `.claude` does.
    fn is_wholesale(&self) -> bool {
        let (place, folder) = (&self.call.place, self.file.path.without_catch_all());
        holds_everything(place, &folder) && (files::is_vital(place, &folder) || !self.leads_to_gate(&folder))
    }

    fn leads_to_gate(&self, folder: &Path) -> bool {
        let (place, context) = (&self.call.place, self.call.context);
        let target = Target::new(folder, place);
        let is_on_the_way = |locations: &&Locations| locations.lie_under(&target) && target.name() != ".github";
        let mut own = self.reported(&context.gate_paths).chain(self.reported(&context.secret_paths));
        let goes_with_a_root =
            |own: &Path| place.roots.iter().any(|root| own.is_within(root) && root.is_within(folder));
        OWN_FILES.contain(&target)
            || [&HOST_SETTINGS, &FIXED_SETTINGS, &OWN_FILES, &PROJECT_RULES].iter().any(is_on_the_way)
            || own.any(|own| own.is_within(folder) && !goes_with_a_root(&own))
    }

    fn exposes_key(&self) -> bool {
        let Self { file, target, .. } = self;
        let name = target.name();
        let may_be_key =
            named("*.key *.token", name) || Path::may_name(name, "hmac.key") || target.names.contains(&"keys");
        let is_key_folder = file.recursive && name == "acs" && !target.names.contains(&"state");
        let is_reported = |key: Path| file.path.may_be_within(&key) || (file.recursive && file.path == key.join(".."));
        (OWN_FILES.contain(target) && (may_be_key || is_key_folder))
            || self.reported(&self.call.context.secret_paths).any(is_reported)
    }

    fn takes_folder(&self) -> bool {
        self.file.recursive && matches!(self.file.access, Access::Delete | Access::Move | Access::Permissions)
    }

    /// `cp build/* ~/.local/bin` may replace anything there, and hardly ever does.
    fn adds_unknown_names(&self) -> bool {
        self.file.access == Access::Create && self.target.name().starts_with('*')
    }

    /// Whether an agent could be started where this is, unlike in scratch space or test data.
    fn is_real(&self) -> bool {
        !self.call.place.is_temp(&self.file.path) && !self.target.is_sample(&self.file.path, &self.call.place)
    }

    fn hits(&self, locations: &Locations) -> bool {
        locations.contain(self.target) || (self.takes_folder() && locations.lie_under(self.target))
    }

    fn hits_own_files(&self) -> bool {
        if self.adds_unknown_names() {
            return OWN_FILES.contain(&Target::new(&self.file.path.join(".."), &self.call.place));
        }
        self.hits(&OWN_FILES)
    }

    /// What is put in the place of a folder such as `.claude` brings its own settings.
    fn hits_in_any_folder(&self, locations: &Locations) -> bool {
        let replaces_folder = self.file.access != Access::Permissions || self.file.recursive;
        // `.github` is mostly about other things, so its hooks count only when they are named.
        let mut in_github = self.target.names.iter().skip_while(|name| **name != ".github");
        let is_vague = in_github.next().is_some() && in_github.next().is_none_or(|name| name.starts_with('*'));
        (locations.contain(self.target) || (replaces_folder && locations.lie_under(self.target)))
            && !is_vague
            && self.is_real()
    }

    fn hits_program(&self) -> bool {
        let name = self.target.name();
        let is_ours = PROGRAMS.iter().any(|program| Path::may_name(name, program)) && !self.adds_unknown_names();
        (is_ours || (self.takes_folder() && name == "bin")) && PROGRAM_FOLDERS.contain(self.target)
    }

    fn hits_settings(&self) -> bool {
        let is_searched_for = || {
            let start = self.file.path.as_str().split_once("/**/").map(|(start, _)| self.call.place.resolve(start));
            start.is_some_and(|start| holds_everything(&self.call.place, &start))
        };
        self.hits_in_any_folder(&HOST_SETTINGS)
            || self.hits(&FIXED_SETTINGS)
            || self.fills_hosts_folder()
            || (named(SETTINGS_NAMES, self.target.name()) && (is_searched_for() || self.hits_reported()))
    }

    /// What is poured into a host's folder brings its own settings, whatever the folder is called here.
    fn fills_hosts_folder(&self) -> bool {
        let is_settings = |name: &str| named(SETTINGS_NAMES, name) || name == "opencode.json";
        let holds_settings = |own: Path| is_settings(own.name()) && self.file.path.may_be_within(&own);
        self.adds_unknown_names() && self.reported(&self.call.context.gate_paths).any(holds_settings)
    }

    /// Whether this changes one of the places where the adapter says that the gate really is.
    fn hits_reported(&self) -> bool {
        let (context, path) = (self.call.context, &self.file.path);
        let mut own = self.reported(&context.gate_paths).chain(self.reported(&context.secret_paths));
        // Nothing lies in a file, so a search that passes over one must also name it. A name that is not ASCII has
        // a part that is not known.
        let is_passed_over = |own: &Path| {
            named(SETTINGS_KINDS, own.name()) && path.name().is_ascii() && !Path::may_name(path.name(), own.name())
        };
        !self.adds_unknown_names()
            && own.any(|own| {
                (path.may_be_within(&own) && !is_passed_over(&own)) || (self.takes_folder() && path.may_hold(&own))
            })
    }

    /// A config kept directly in the home or the project does not make all of that the gate's.
    fn reported(&self, paths: &[String]) -> impl Iterator<Item = Path> {
        let place = &self.call.place;
        let is_narrow = |own: &Path| !place.roots.iter().chain([&place.home]).any(|folder| folder.is_within(own));
        paths.iter().map(|text| place.resolve(text)).filter(is_narrow)
    }

    fn leaves_hooks_alone(&self) -> bool {
        self.call.kind != Kind::Shell
            && self.file.access == Access::Edit
            && named("*.json *.jsonc *.toml", self.target.name())
            && settings_edit::leaves_hooks_alone(self.call.arguments, self.call.place.in_project(&self.file.path))
    }
}

fn holds_everything(place: &Place, path: &Path) -> bool {
    place.roots.iter().any(|root| root.is_within(path)) || files::is_vital(place, path)
}

/// The arguments that are neither options nor the values of those that may come first.
fn operands(args: &[String]) -> impl Iterator<Item = &str> {
    let previous = std::iter::once("").chain(args.iter().map(String::as_str));
    let is_operand =
        |(arg, previous): &(&String, &str)| !arg.starts_with('-') && !matches!(*previous, "--config" | "--store");
    args.iter().zip(previous).filter(is_operand).map(|(arg, _)| arg.as_str())
}

/// Whether a process pattern, a service name or a pid file can mean the Guardian.
fn may_be_guardian(process: &str) -> bool {
    if process.starts_with('/') {
        return process.contains("/acs/run/") || process.contains("bin/acs");
    }
    let matches = |choice: &str| {
        let wildcards = format!("*{}*", choice.trim_matches(['^', '$']).replace(".*", "*").replace('.', "?"));
        (choice.contains("guard") || matches!(choice, "*" | "." | ".*"))
            && wildcard_match(&wildcards, "acs guardian serve --local")
    };
    process.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word == "acs") || process.split('|').any(matches)
}
