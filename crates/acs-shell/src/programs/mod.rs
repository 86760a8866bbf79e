//! What each program does with its arguments.
//!
//! Which programs we know is data, in `tables/programs`. A `[[program]]` row names the function that models it, which
//! is in the module for its family. A `[[subcommand]]` row gives a hazard to the runs that match a pattern.

mod archives;
mod builtins;
mod containers;
mod copying;
mod databases;
mod disks;
mod files;
mod git;
mod git_actions;
mod interpreters;
mod invocation;
mod network;
mod one_liner;
mod pattern;
mod processes;
mod readers;
mod remote;
mod scripts;
mod search;
mod subcommands;
mod unknown;
mod variables;
mod web_apis;
mod windows_shells;
mod windows_tools;
mod wrappers;

use std::collections::HashMap;
use std::sync::LazyLock;

use invocation::{Invocation, Usage};

use crate::facts::Hazard;
use crate::placeholder::UNKNOWN;
use crate::secrecy;
use crate::shell::{Shell, Started};
use crate::value::{Origin, Value};
use crate::wildcard::listed;

/// A `[[program]]` row.
struct Program {
    names: &'static [&'static str],
    usage: Usage,
    /// Records the program's facts, and returns its output.
    model: fn(&mut Invocation<'_>) -> Value,
}

static PROGRAMS: &[Program] = &include!(concat!(env!("OUT_DIR"), "/programs.rs"));

static BY_NAME: LazyLock<HashMap<&str, &Program>> =
    LazyLock::new(|| PROGRAMS.iter().flat_map(|row| row.names.iter().map(move |name| (*name, row))).collect());

/// What stands in for a program that has no row.
static UNKNOWN_PROGRAM: Program = Program { names: &[], usage: Usage::NONE, model: unknown::program };

/// Homebrew installs these with a `g` in front, as in `gsed`.
const GNU_TOOLS: &str = "rm sed awk find xargs cp mv dd tar grep cat chmod chown shred truncate timeout head tail \
    readlink ln install env tee unlink du";

/// Programs that run no other, and for which `-h` anywhere means help. To `dropdb` it means a host.
const HELPED_BY_H: &str = "lvremove vgremove pvremove pvcreate lvreduce wipefs blkdiscard fdisk sfdisk parted mkswap helm \
    terraform tofu pulumi restic borg az usermod useradd gpasswd passwd";

/// Records the facts of a program that `shell` has started, and returns its output.
pub(crate) fn follow(shell: &mut Shell, started: Started<'_>) -> Value {
    let Started { index, program, name, args, stdin } = started;
    let row = find(name).unwrap_or(&UNKNOWN_PROGRAM);
    let mut call = Invocation { shell, index, program, name, args, stdin, usage: &row.usage };

    // `$(curl https://example.com/cmd)` runs whatever the server says.
    let is_fetched = program.starts_with(UNKNOWN) && program.comes_from(&Origin::Download) && !program.contains('/');
    call.hazard_if(is_fetched || listed("http://* https://*", program), Hazard::RunsDownload);
    if let Some(output) = windows_tools::as_in_cmd(&mut call) {
        return output;
    }
    let windows_script = windows_shells::script(&mut call);
    if program.contains('/')
        && windows_script.is_none()
        && let Some(script) = call.shell.written(program)
    {
        return run_written_script(&mut call, &script);
    }
    let followed = windows_script.unwrap_or_else(|| scripts::follow(&mut call));
    if only_asks_for_help(&call) {
        return Value::unknown();
    }
    let secret = subcommands::apply(&mut call);
    let mut output = (row.model)(&mut call);
    output.inherit(&secret);
    output.inherit(&followed);
    let collector = &mut call.shell.collector;
    if args.iter().any(|arg| !arg.origins.is_empty()) && secrecy::repeats_arguments(collector.command(index)) {
        args.iter().for_each(|arg| collector.secrecy.note_shown(arg));
    }
    output
}

/// The options of the program `name` that its row says take a value.
pub(crate) fn valued_options(name: &str) -> &'static str {
    find(name).map_or("", |row| row.usage.valued)
}

/// The row for `name`, or for the program that it is a variant of: `python3.12`, `mkfs.ext4`, `gsed`.
fn find(name: &str) -> Option<&'static Program> {
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let family = name.split(['.', '_']).next().filter(|stem| matches!(*stem, "mkfs" | "newfs"));
    let gnu_tool = name.strip_prefix('g').filter(|name| listed(GNU_TOOLS, name));
    let mut candidates = [Some(name), Some(unversioned), family, gnu_tool].into_iter().flatten();
    candidates.find_map(|name| BY_NAME.get(name).copied())
}

/// As in `dropdb --help` or `helm uninstall --help`. BSD's `rm ./a --help` takes `--help` for one more file.
fn only_asks_for_help(call: &Invocation<'_>) -> bool {
    if listed(HELPED_BY_H, call.name) && call.args.iter().any(|arg| listed("-h --help", arg)) {
        return true;
    }
    let ([last] | [_, last]) = call.args else { return false };
    listed("--help --version", last)
        && !call.args[0].contains(['/', '.', ' '])
        && !listed("echo printf eval ssh", call.name)
}

/// Follows a file that this command line made, as in `echo 'rm -r a' > x.sh; ./x.sh`.
fn run_written_script(call: &mut Invocation<'_>, script: &Value) -> Value {
    let first_line = script.lines().next().unwrap_or("");
    if first_line.starts_with("#!") && !first_line.contains("sh") {
        return scripts::follow(call).obscured();
    }
    call.run_script(script, call.args, call.stdin)
}

/// The model of programs that neither show nor change the files that they name.
fn harmless(_: &mut Invocation<'_>) -> Value {
    Value::unknown()
}
