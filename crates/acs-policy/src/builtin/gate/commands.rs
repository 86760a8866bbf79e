//! Commands that answer for a person, stop the Guardian or remove the gate's programs.

use acs_shell::{AGENTS, Command, PACKAGE, listed, wildcard_match};

use super::{acs_uses, agents, other_names};
use crate::builtin::catalog::{self, Builtin};
use crate::call::AnalyzedCall;

/// The package managers whose copy of the programs a hook may run, and the words by which each removes a package.
const REMOVERS: [(&str, &str); 6] = [
    ("cargo", "uninstall"),
    ("brew", "uninstall remove rm unlink"),
    ("apt apt-get aptitude", "remove purge autoremove autopurge"),
    ("dpkg", "-r -P --remove --purge"),
    ("dnf microdnf yum zypper", "remove erase rm autoremove"),
    ("rpm", "-e* --erase"),
];

pub(in crate::builtin) fn on_command(call: &AnalyzedCall<'_>, command: &Command) -> Option<&'static Builtin> {
    if command.stops.iter().any(|process| may_be_guardian(process)) {
        return Some(&catalog::GATE_STOP);
    }
    let words = command.words();
    let (program, args) = match words.as_slice() {
        // The file that npm's `acs` command runs.
        ["node" | "bun", script, args @ ..] if script.ends_with("acs-gate/acs.js") => ("acs", args),
        [_, args @ ..] if other_names::runs_acs(call, command) => ("acs", args),
        [program, args @ ..] => (*program, args),
        [] => return None,
    };
    match (program, first_operands(args).as_slice()) {
        ("acs", _) if acs_uses::is_for_agents(args, has_certain_words(call, command)) => None,
        ("acs", ["guardian", "stop"]) => Some(&catalog::GATE_STOP),
        ("acs", _) => Some(&catalog::GATE_COMMAND),
        _ if removes_our_package(program, args) => Some(&catalog::GATE_FILES),
        _ => agents::escape(call, command).map(|_| &catalog::GATE_AGENT),
    }
}

/// Whether a flag such as `--help` is surely given to `acs`, and not by an expansion that may as well give nothing.
fn has_certain_words(call: &AnalyzedCall<'_>, command: &Command) -> bool {
    let Some(line) = call.request.command_line else { return command.source.is_none() };
    // The `&` of `2>&1` ends no command.
    let line = line.replace(">&", ">").replace("<&", "<").replace("&>", ">");
    // What is left of `x=$(acs status)` or "`acs status`" has no expansion.
    let parts = line.split([';', '&', '|', '\n', '(', ')']).map(|part| part.trim_matches([' ', '\t', '"', '`']));
    let parts: Vec<&str> = parts.collect();
    // In `A=acs; sudo $A ui`, the program and its arguments are written apart.
    let is_written_out = parts.iter().any(|part| part.split_once("acs").is_some_and(|(_, rest)| rest.contains('-')));
    command.source.is_none() && is_written_out && !parts.into_iter().any(may_lose_a_flag)
}

/// True of `acs ui $FLAG` and `xargs acs ui`, but not of `acs uninstall --dry-run --root "$TREE"`.
fn may_lose_a_flag(part: &str) -> bool {
    let Some((before, arguments)) = part.split_once("acs").filter(|_| !part.starts_with('$')) else {
        return part.starts_with('$') && part.len() > 1;
    };
    let plain_start = arguments.split(['$', '`', '%', '"', '\'', '<', '>', '#']).next().unwrap_or_default();
    let has_plain_flag = plain_start.split_whitespace().any(|word| listed("--help -h --dry-run --list", word));
    !has_plain_flag && (before.contains("xargs") || arguments.contains(['$', '`', '%']))
}

/// `brew uninstall acs-gate`, or `apt-get purge -y curl 'acs-*'`.
fn removes_our_package(program: &str, args: &[&str]) -> bool {
    let Some((_, verbs)) = REMOVERS.iter().find(|(programs, _)| listed(programs, program)) else { return false };
    let is_ours = |word: &&str| {
        // `acs-gate:amd64`, `acs-gate=0.1.0`, `acs-gate.x86_64` or `owner/tap/acs-gate`
        let name = word.rsplit('/').next().and_then(|name| name.split([':', '=', '.', '@']).next()).unwrap_or_default();
        let mut packages = our_programs().chain(["acs-cli".to_owned(), PACKAGE.to_owned()]);
        name.starts_with("acs") && packages.any(|package| wildcard_match(name, &package))
    };
    args.iter().any(|arg| listed(verbs, arg)) && args.iter().any(is_ours)
}

/// `acs`, and each adapter: `acs-codex`.
pub(super) fn our_programs() -> impl Iterator<Item = String> {
    AGENTS.iter().map(|agent| format!("acs-{}", agent.id)).chain(["acs", "acs-mcp"].map(str::to_owned))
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
