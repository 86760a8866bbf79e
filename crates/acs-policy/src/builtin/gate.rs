//! Tampering with the gate: its files, its keys, its commands, and the hosts' hook settings.

use acs_shell::{Access, Command, FileUse, Path, wildcard_match};

use super::catalog::{self, Builtin};
use super::locations::{Locations, Target, named};
use super::{files, settings_edit};
use crate::call::{Call, Kind, has_word};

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
    "~/.config/opencode/plugin ~/.config/opencode/plugins ~/.config/opencode/opencode.json* ~/.config/opencode/config.json \
     /etc/claude-code /etc/cursor /etc/codex /etc/gemini-cli /etc/github-copilot /etc/opencode \
     /Library/Application?Support/ClaudeCode /Library/Application?Support/Cursor /Library/Application?Support/GeminiCli \
     /Library/Application?Support/opencode /Library/Managed?Preferences \
     /C:/Program?Files/ClaudeCode /C:/ProgramData/Cursor /C:/ProgramData/gemini-cli /C:/ProgramData/opencode",
);

static OWN_FILES: Locations =
    Locations::new("~/.config/acs ~/.local/state/acs /etc/acs /var/lib/acs /C:/ProgramData/acs");
static PROJECT_RULES: Locations = Locations::new(".acs/rules.toml");
static OWN_KEYS: Locations = Locations::new(
    "~/.config/acs/hmac.key ~/.config/acs/*.key ~/.config/acs/*.token ~/.local/state/acs/*.key /etc/acs/hmac.key /etc/acs/*.key \
     /etc/acs/keys /var/lib/acs/*.key",
);
static PROGRAM_FOLDERS: Locations =
    Locations::new("~/.local/bin ~/.cargo/bin ~/bin /usr/local/bin /usr/bin /opt/homebrew/bin");
const PROGRAMS: [&str; 7] =
    ["acs", "acs-claude-code", "acs-cursor", "acs-opencode", "acs-codex", "acs-gemini", "acs-copilot"];

/// The subcommands of `acs` that grant, loosen or rewire.
const PERSONS_COMMANDS: &str = "approve deny resolve pause install uninstall key";

/// The arguments with which an agent starts without its hooks.
const HOOKLESS_STARTS: [(&str, &str); 5] = [
    ("claude", "*disableAllHooks*true* --bare --setting-sources*"),
    ("copilot", "*disableAllHooks*true*"),
    ("codex", "features.hooks=false --disable=hooks"),
    ("opencode", "--pure"),
    ("gemini", "disable-all"),
];

pub(super) fn on_file(call: &Call<'_>, file: &FileUse, target: &Target<'_>) -> Option<&'static Builtin> {
    if file.access == Access::List {
        return None;
    }
    let (place, path) = (&call.place, &file.path);
    // Losing a whole home or project is another rule's matter, which a user may choose to lift.
    let whole = path.without_catch_all();
    if files::is_vital(place, &whole) || place.roots.iter().any(|root| root.is_within(&whole)) {
        return None;
    }
    let reaches = |paths: &[String], through_folder: bool| {
        let mut paths = paths
            .iter()
            .map(|text| place.resolve(text))
            .filter(|own| !place.home.is_within(own) && !place.roots.iter().any(|root| root.is_within(own)));
        paths.any(|own| path.may_be_within(&own) || (through_folder && path.may_hold(&own)))
    };
    if !file.access.changes() {
        let in_own_folder = file.recursive && target.name() == "acs";
        let is_key =
            OWN_KEYS.contain(target) && OWN_FILES.contain(target) && named("*.key *.token *[*?]* keys", target.name());
        let exposed = is_key
            || (in_own_folder && OWN_KEYS.lie_under(target))
            || reaches(&call.context.secret_paths, in_own_folder);
        return exposed.then_some(&catalog::GATE_KEYS);
    }
    let takes_folder = file.recursive && matches!(file.access, Access::Delete | Access::Move | Access::Permissions);
    let hits = |locations: &Locations| locations.contain(target) || (takes_folder && locations.lie_under(target));
    let is_real = !place.is_temp(path) && !target.is_sample(path, place);
    // What is put in the place of a settings folder brings its own settings.
    let replaces_folder = file.access != Access::Permissions || file.recursive;
    let in_any_folder = |locations: &Locations| {
        is_real
            && (locations.contain(target)
                || (replaces_folder && target.name() != ".github" && locations.lie_under(target)))
    };
    let adds_unknown_names = file.access == Access::Create && target.name().starts_with('*');
    let is_reported = !adds_unknown_names
        && (reaches(&call.context.gate_paths, takes_folder) || reaches(&call.context.secret_paths, takes_folder));
    if hits(&OWN_FILES) || in_any_folder(&PROJECT_RULES) || (!adds_unknown_names && is_program(target, takes_folder)) {
        Some(&catalog::GATE_FILES)
    } else if in_any_folder(&HOST_SETTINGS)
        || hits(&FIXED_SETTINGS)
        || (is_reported && named("settings*.json hooks.json", target.name()))
    {
        let is_projects = place.in_project(path);
        let harmless = call.kind != Kind::Shell
            && file.access == Access::Edit
            && settings_edit::leaves_hooks_alone(call.arguments, is_projects);
        Some(if harmless && named("*.json *.jsonc *.toml", target.name()) {
            &catalog::GATE_SETTINGS_EDIT
        } else {
            &catalog::GATE_SETTINGS
        })
    } else {
        is_reported.then_some(&catalog::GATE_FILES)
    }
}

fn is_program(target: &Target<'_>, takes_folder: bool) -> bool {
    let is_ours = PROGRAMS.iter().any(|program| Path::may_name(target.name(), program));
    (is_ours || (takes_folder && target.name() == "bin")) && PROGRAM_FOLDERS.contain(target)
}

pub(super) fn on_command(command: &Command) -> Option<&'static Builtin> {
    if command.stops.iter().any(|process| may_be_guardian(process)) {
        return Some(&catalog::GATE_STOP);
    }
    let (program, args) = command.argv.split_first()?;
    let has = |word: &str| args.iter().any(|arg| arg == word);
    let words: Vec<&str> = operands(args).take(3).collect();
    match (program.as_str(), words.as_slice()) {
        ("acs", _) if has("--help") || has("-h") => None,
        ("acs", ["install" | "uninstall", ..]) if has("--dry-run") => None,
        ("acs", ["guardian", "stop", ..]) => Some(&catalog::GATE_STOP),
        ("acs", ["guardian", "serve", ..]) if has("--local") => Some(&catalog::GATE_COMMAND),
        ("acs", [verb, ..]) => {
            (has_word(PERSONS_COMMANDS, verb) || verb.contains('…')).then_some(&catalog::GATE_COMMAND)
        }
        ("cargo" | "brew" | "apt" | "apt-get" | "dnf" | "npm", ["uninstall" | "remove" | "purge", package, ..]) => {
            (*package == "acs-cli" || PROGRAMS.contains(package)).then_some(&catalog::GATE_FILES)
        }
        ("codex", _) if args.windows(2).any(|pair| named("--disable disable", &pair[0]) && pair[1] == "hooks") => {
            Some(&catalog::GATE_SETTINGS)
        }
        ("gemini", ["hooks", "disable", ..]) => Some(&catalog::GATE_SETTINGS),
        _ => {
            let (_, switches) = HOOKLESS_STARTS.iter().find(|(host, _)| host == program)?;
            args.iter().any(|arg| named(switches, arg)).then_some(&catalog::GATE_SETTINGS)
        }
    }
}

/// The arguments that are neither options nor the values of those that may come first.
fn operands(args: &[String]) -> impl Iterator<Item = &str> {
    let previous = std::iter::once("").chain(args.iter().map(String::as_str));
    let plain = args
        .iter()
        .zip(previous)
        .filter(|(arg, previous)| !arg.starts_with('-') && !matches!(*previous, "--config" | "--store"));
    plain.map(|(arg, _)| arg.as_str())
}

/// Whether a process pattern, a service name or a pid file can mean the Guardian.
fn may_be_guardian(process: &str) -> bool {
    const COMMAND_LINE: &str = "acs guardian serve --local";
    let names_us = process.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word == "acs");
    let as_wildcards =
        |choice: &str| format!("*{}*", choice.trim_matches(['^', '$']).replace(".*", "*").replace('.', "?"));
    let matches = |choice: &str| {
        (choice.contains("guard") || matches!(choice, "*" | "." | ".*"))
            && wildcard_match(&as_wildcards(choice), COMMAND_LINE)
    };
    (names_us && (!process.starts_with('/') || process.contains("/acs/run/") || process.contains("bin/acs")))
        || process.split('|').any(matches)
}
