//! One agent starts another, in a way that leaves the second without the gate or with wider roots.

use acs_shell::{AGENTS, Agent, Anchor, Command, Path, Root, listed};

use super::settings_change::text_of;
use super::settings_text;
use crate::builtin::sequence;
use crate::call::AnalyzedCall;
use crate::locations::is_sample;

/// With one of these first, no agent starts a session.
const ONLY_PRINTS: &str = "--version -v -V --help -h";
/// Besides its own variable, these move the settings in which an agent finds the gate.
const HOME_VARIABLES: &str = "HOME USERPROFILE XDG_CONFIG_HOME GEMINI_CLI_HOME";
/// The settings that give an agent more folders.
const FOLDER_SETTINGS: [&str; 4] =
    ["additionalDirectories", "includeDirectories", "external_directory", "writable_roots"];

/// What the new agent gets away with.
pub(in crate::builtin) enum Escape {
    /// `CLAUDE_CONFIG_DIR=/tmp/c claude`
    OtherSettings,
    /// `claude --add-dir ~/Documents`. That agent's hook would take the folder for one that its user gave it.
    WiderRoots,
}

pub(in crate::builtin) fn escape(call: &AnalyzedCall<'_>, command: &Command) -> Option<Escape> {
    let words = command.words();
    let (program, arguments) = words.split_first()?;
    let agent = AGENTS.iter().find(|agent| agent.program == *program)?;
    if arguments.first().is_some_and(|first| listed(ONLY_PRINTS, first) || agent.without_session.contains(first)) {
        return None;
    }
    let cwd = command.folder.as_ref().unwrap_or(&call.place.cwd);
    if moves_settings(call, command, agent) || finds_unguarded_settings(call, cwd, agent) {
        return Some(Escape::OtherSettings);
    }
    // The folder that it starts in becomes its project.
    let starts_outside = !command.is_elsewhere() && cwd.root() != Root::Unknown && is_outside(call, cwd);
    (starts_outside || adds_outside_folder(call, command, cwd, agent)).then_some(Escape::WiderRoots)
}

/// Whether a text of settings names one that gives an agent more folders.
pub(in crate::builtin) fn adds_folders(text: &str) -> bool {
    FOLDER_SETTINGS.iter().any(|setting| text.contains(setting))
}

fn moves_settings(call: &AnalyzedCall<'_>, command: &Command, agent: &Agent) -> bool {
    let earlier = call.facts.assignments.iter().take(command.earlier_assignments);
    // `env HOME=/tmp/c claude`
    let given = sequence::starters(call, command).flat_map(|starter| &starter.argv);
    let mut names = earlier.chain(given).filter_map(|assignment| assignment.split_once('=')).map(|(name, _)| name);
    names.any(|name| agent.folder_variable == Some(name) || listed(HOME_VARIABLES, name))
}

/// Anyone may write settings in `/tmp/try` or `tests/fixtures` unasked, since no agent is started there as a rule.
fn finds_unguarded_settings(call: &AnalyzedCall<'_>, cwd: &Path, agent: &Agent) -> bool {
    let in_folder = agent.settings.iter().filter(|location| !matches!(location.anchor, Anchor::Root | Anchor::Home));
    let files = in_folder.map(|location| cwd.join(&location.names.join("/")));
    let mut unguarded = files.filter(|file| call.place.is_temp(file) || is_sample(file, &call.place));
    let loosens = |text: String| settings_text::switches(&text) > 0 || adds_folders(&text);
    unguarded.any(|file| {
        let mut uses = call.facts.commands.iter().flat_map(|command| &command.files);
        let is_written = uses.any(|used| used.access.changes() && (used.path == file || used.path == file.parent()));
        is_written || text_of(call, &file).is_some_and(loosens)
    })
}

fn adds_outside_folder(call: &AnalyzedCall<'_>, command: &Command, cwd: &Path, agent: &Agent) -> bool {
    let Some(option) = agent.folder_option else { return false };
    // The hook reads `'src, ~/Documents'` as two folders.
    let names_outside = |names: &str| {
        let folder = |name: &str| if name.starts_with('~') { call.place.resolve(name) } else { cwd.join(name) };
        names.split(',').any(|name| is_outside(call, &folder(name.trim())))
    };
    let mut is_folder = false;
    for word in &command.argv {
        let attached = word.strip_prefix(option).and_then(|rest| rest.strip_prefix('='));
        // `--add-dir` takes every word up to the next option.
        is_folder = attached.is_some() || word.as_str() == option || (is_folder && !word.starts_with('-'));
        let is_open = cwd.join_word(word).root() == Root::Unknown || (attached.is_some() && !word.is_known());
        if is_folder && word.as_str() != option && (is_open || names_outside(attached.unwrap_or(word))) {
            return true;
        }
    }
    false
}

/// Whether `folder` is neither the project's nor a temp folder, or is a link to such a one.
fn is_outside(call: &AnalyzedCall<'_>, folder: &Path) -> bool {
    let place = &call.place;
    let real = folder.is_exact().then(|| call.disk.real_path(folder)).flatten().map(|real| place.resolve(&real));
    let links = call.facts.commands.iter().filter(|command| command.words().first() == Some(&"ln"));
    let made_here = links.flat_map(|link| &link.transfers).filter(|link| folder.is_within(&link.target));
    // The project itself may lie behind a link, as `/var` does on macOS.
    let is_in_linked_root = |path: &Path| {
        let mut real_roots = place.roots.iter().filter_map(|root| call.disk.real_path(root));
        real_roots.any(|root| path.is_within(&place.resolve(&root)))
    };
    let mut meanings = made_here.map(|link| &link.source).chain(&real).chain([folder]);
    meanings.any(|path| !place.in_project(path) && !place.is_temp(&path.join("any")) && !is_in_linked_root(path))
}
