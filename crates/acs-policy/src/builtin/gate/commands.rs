//! Commands that answer for a person, stop the Guardian or remove the gate's programs.

use acs_shell::{AGENTS, Command, Place, Root, wildcard_match};

use super::acs_uses;
use crate::builtin::catalog::{self, Builtin};

pub(in crate::builtin) fn on_command(place: &Place, command: &Command) -> Option<&'static Builtin> {
    if command.stops.iter().any(|process| may_be_guardian(process)) {
        return Some(&catalog::GATE_STOP);
    }
    let words = command.words();
    let (program, args) = words.split_first()?;
    match (*program, first_operands(args).as_slice()) {
        ("acs", _) if acs_uses::is_for_agents(args) => None,
        ("acs", ["guardian", "stop"]) => Some(&catalog::GATE_STOP),
        ("acs", _) => Some(&catalog::GATE_COMMAND),
        ("cargo" | "brew" | "apt" | "apt-get" | "dnf", ["uninstall" | "remove" | "purge", package]) => {
            let is_ours = *package == "acs-cli" || our_programs().any(|program| program == *package);
            is_ours.then_some(&catalog::GATE_FILES)
        }
        _ => widens_roots(place, command).then_some(&catalog::GATE_AGENT),
    }
}

/// `claude --add-dir ~/Documents`. That agent's hook would take the folder for one that its user gave it.
fn widens_roots(place: &Place, command: &Command) -> bool {
    let words = command.words();
    let agent = AGENTS.iter().find(|agent| agent.program == words[0] || agent.id == words[0]);
    let Some(option) = agent.and_then(|agent| agent.folder_option) else { return false };
    let cwd = command.folder.as_ref().unwrap_or(&place.cwd);
    let is_outside = |name: &str| {
        let folder = if name.starts_with('~') { place.resolve(name) } else { cwd.join(name) };
        !place.in_project(&folder) && !place.is_temp(&folder.join("any"))
    };
    let mut is_folder = false;
    for word in &command.argv {
        let attached = word.strip_prefix(option).and_then(|rest| rest.strip_prefix('='));
        // `--add-dir` takes every word up to the next option.
        is_folder = attached.is_some() || word.as_str() == option || (is_folder && !word.starts_with('-'));
        let is_open = cwd.join_word(word).root() == Root::Unknown || (attached.is_some() && !word.is_known());
        if is_folder && word.as_str() != option && (is_open || attached.unwrap_or(word).split(',').any(is_outside)) {
            return true;
        }
    }
    false
}

/// `acs`, and each adapter: `acs-codex`.
pub(super) fn our_programs() -> impl Iterator<Item = String> {
    AGENTS.iter().map(|agent| format!("acs-{}", agent.id)).chain(["acs".to_owned()])
}

/// `guardian` and `stop` for `--config a.toml guardian stop --now`.
fn first_operands<'a>(args: &[&'a str]) -> Vec<&'a str> {
    let mut operands = Vec::new();
    let mut previous = "";
    for &arg in args {
        if operands.len() < 2 && !arg.starts_with('-') && !matches!(previous, "--config" | "--store") {
            operands.push(arg);
        }
        previous = arg;
    }
    operands
}

/// Whether a process pattern, a service name or a pid file can mean the Guardian.
fn may_be_guardian(process: &str) -> bool {
    // `kill $(cat ~/.local/state/acs/run/guardian.lock)`, or `pkill -f /usr/local/bin/acs`.
    if process.starts_with('/') || process.get(1..3) == Some(":/") {
        return process.contains("/acs/run/") || process.contains("bin/acs");
    }
    // `pkill -f 'node|guard.*serve'`, or `pkill .`.
    let matches_its_line = |regex: &str| {
        let glob = format!("*{}*", regex.trim_matches(['^', '$']).replace(".*", "*").replace('.', "?"));
        let is_aimed_at_it = regex.contains("guard") || matches!(regex, "*" | "." | ".*");
        is_aimed_at_it && wildcard_match(&glob, "acs guardian serve --local")
    };
    let names_acs = process.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word == "acs");
    names_acs || process.split('|').any(matches_its_line)
}
