//! What each program does with its arguments.
//!
//! A module covers one family and lists its programs in `MODELS`. To teach the gate another
//! program, add a row there, or in one of the tables of `subcommands`.

mod archives;
mod builtins;
mod containers;
mod databases;
mod disks;
mod files;
mod git;
mod interpreters;
mod network;
mod one_liner;
mod powershell;
mod processes;
mod readers;
mod search;
mod subcommands;
mod unknown;
mod wrappers;

use std::collections::HashMap;
use std::sync::LazyLock;

pub use files::patched_files;
pub use network::host_of;
pub(crate) use powershell::{is_cmdlet, script as powershell_script};

use crate::eval::Shell;
use crate::options::Options;
use crate::value::{Origin, UNKNOWN, Value};
use crate::wildcard::listed;
use crate::{Access, Hazard, Unreadable};

/// Records a program's facts and returns its output.
type Follow = fn(&mut Call<'_>) -> Value;

/// Program names, the options that take a value, and what the programs do.
type Model = (&'static str, &'static str, Follow);

static MODELS: LazyLock<HashMap<&str, &Model>> = LazyLock::new(|| {
    let families = [
        archives::MODELS,
        builtins::MODELS,
        containers::MODELS,
        databases::MODELS,
        disks::MODELS,
        files::MODELS,
        git::MODELS,
        interpreters::MODELS,
        network::MODELS,
        powershell::MODELS,
        processes::MODELS,
        readers::MODELS,
        search::MODELS,
        wrappers::MODELS,
    ];
    families.into_iter().flatten().flat_map(|model| model.0.split_whitespace().map(move |name| (name, model))).collect()
});

/// One run of a program.
pub(crate) struct Call<'a> {
    pub(crate) shell: &'a mut Shell,
    /// Its place in the facts.
    pub(crate) index: usize,
    /// The first word, as it was written.
    pub(crate) program: &'a Value,
    pub(crate) name: &'a str,
    pub(crate) args: &'a [Value],
    pub(crate) stdin: &'a Value,
}

/// A program's name without its folder, version tag or `.exe`, in lower case as a Mac finds it.
pub(crate) fn name_of(program: &str) -> String {
    let name = program.rsplit('/').next().unwrap_or(program).trim_start_matches('=');
    let name = name.split_once('@').map_or(name, |(name, _version)| name);
    name.strip_suffix(".exe").unwrap_or(name).to_ascii_lowercase()
}

impl<'a> Call<'a> {
    pub(crate) fn follow(&mut self) -> Value {
        if self.program.starts_with(UNKNOWN)
            && self.program.comes_from(&Origin::Download)
            && !self.program.contains('/')
        {
            self.hazard(Hazard::RunsDownload);
        }
        self.hazard_if(listed("http://* https://*", self.program), Hazard::RunsDownload);
        if self.program.contains('/')
            && let Some(file) = self.shell.written(self.program)
        {
            return self.written_script(&file);
        }
        if self.only_asks_for_help() {
            return Value::unknown();
        }
        let secret = subcommands::apply(self);
        let mut output = self.model().map_or(unknown::program as Follow, |model| model.2)(self);
        output.inherit(&secret);
        output
    }

    fn model(&self) -> Option<&'static Model> {
        // `python3.12` is `python`, `mkfs.ext4` is `mkfs`, and Homebrew's `gsed` is `sed`.
        let unversioned = || self.name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let family = || self.name.split(['.', '_']).next().filter(|stem| matches!(*stem, "mkfs" | "newfs"));
        let gnu = || self.name.strip_prefix('g').filter(|name| listed(GNU_TOOLS, name));
        let find = |name| MODELS.get(name).copied();
        find(self.name).or_else(|| find(unversioned())).or_else(|| find(family()?)).or_else(|| find(gnu()?))
    }

    /// Whether `--help` comes before anything that could be another program's command line.
    fn only_asks_for_help(&self) -> bool {
        // BSD tools take `--help` after a path as one more file.
        matches!(self.args, [only] | [_, only] if matches!(&*only.text, "--help" | "--version"))
            && !self.args[0].contains(['/', '.', ' '])
            && !matches!(self.name, "echo" | "printf" | "eval" | "ssh")
    }

    fn options(&self) -> Options<'a> {
        Options::parse(self.args, self.model().map_or("", |model| model.1))
    }

    fn leading_options(&self) -> (Options<'a>, &'a [Value]) {
        Options::leading(self.args, self.model().map_or("", |model| model.1))
    }

    fn hazard(&mut self, hazard: Hazard) {
        self.shell.hazard(self.index, hazard);
    }

    fn hazard_if(&mut self, condition: bool, hazard: Hazard) {
        if condition {
            self.hazard(hazard);
        }
    }

    fn touch(&mut self, access: Access, file: &str, recursive: bool) {
        self.shell.touch(self.index, access, file, recursive);
    }

    fn touch_all(&mut self, access: Access, files: &[&Value], recursive: bool) {
        files.iter().for_each(|file| self.touch(access, file, recursive));
    }

    /// Records a read and returns the contents. `-` is standard input.
    fn read(&mut self, file: &str, recursive: bool) -> Value {
        if matches!(file, "-" | "/dev/stdin") {
            return self.stdin.clone();
        }
        // What the command line has just made from nothing is no stored secret.
        let is_file = |origin: &Origin| matches!(origin, Origin::File { .. });
        let is_new = self.shell.written(file).is_some_and(|contents| !contents.origins.iter().any(is_file));
        self.touch(if is_new { Access::Load } else { Access::Read }, file, recursive);
        self.shell.contents(file, recursive)
    }

    /// Reads `files` one after another, or standard input if there are none.
    fn read_all(&mut self, files: &[&Value], recursive: bool) -> Value {
        let mut contents = if files.is_empty() { self.stdin.clone() } else { Value::default() };
        files.iter().for_each(|file| contents.push(&self.read(file, recursive)));
        contents
    }

    fn write(&mut self, access: Access, file: &str, contents: Value) {
        self.touch(access, file, false);
        self.shell.remember(file, contents);
    }

    fn send(&mut self, data: &Value) {
        self.shell.send(self.index, data);
    }

    fn send_file(&mut self, file: &str, recursive: bool) {
        let contents = self.read(file, recursive);
        self.send(&contents);
    }

    /// `file` with a leading `~` expanded, as some programs do by themselves.
    fn with_home(&self, file: &str) -> String {
        match file.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => format!("{}{rest}", self.shell.scope.home.as_str()),
            None => file.to_owned(),
        }
    }

    fn contact(&mut self, address: &str) {
        self.shell.facts.commands[self.index].hosts.extend(host_of(address));
    }

    /// Follows another program that this one starts.
    fn run(&mut self, argv: &[Value]) -> Value {
        self.shell.subshell(|shell| shell.run(argv, self.stdin))
    }

    /// Follows `code` in a new shell, with `args` as its positional parameters.
    fn run_script(&mut self, code: &Value, args: &[Value], stdin: &Value) -> Value {
        self.note_origin_of_code(code);
        self.shell.subshell(|shell| {
            shell.scope.positional = args.into();
            shell.script(code, stdin)
        })
    }

    /// Records it when code that is about to run was fetched or decoded, and so cannot be seen.
    fn note_origin_of_code(&mut self, code: &Value) {
        if code.lines().any(|line| line.trim_start().starts_with(UNKNOWN)) {
            if code.comes_from(&Origin::Download) {
                self.hazard(Hazard::RunsDownload);
            } else if code.comes_from(&Origin::Decoder) {
                self.shell.give_up(Unreadable::Encoded);
            }
        }
    }

    /// Runs a file that this command line made.
    fn written_script(&mut self, file: &Value) -> Value {
        let first_line = file.lines().next().unwrap_or("");
        if first_line.starts_with("#!") && !first_line.contains("sh") {
            return Value::unknown();
        }
        self.run_script(file, self.args, self.stdin)
    }

    /// Runs `body` with `folder` as the working directory, as an option like `-C` asks.
    fn within<T>(&mut self, folder: Option<&Value>, body: impl FnOnce(&mut Self) -> T) -> T {
        let Some(folder) = folder else { return body(self) };
        let moved = self.shell.scope.cwd.join(folder);
        let saved = std::mem::replace(&mut self.shell.scope.cwd, moved);
        let result = body(self);
        self.shell.scope.cwd = saved;
        result
    }
}

const GNU_TOOLS: &str = "rm sed awk find xargs cp mv dd tar grep cat chmod chown shred truncate timeout head tail readlink ln install env tee unlink du";

/// For programs that neither show nor change the files that they name.
fn harmless(_: &mut Call<'_>) -> Value {
    Value::unknown()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_program_has_two_models() {
        let mut models: Vec<&Model> = MODELS.values().copied().collect();
        models.sort_by_key(|model| model.0);
        models.dedup_by_key(|model| model.0);
        for model in models {
            for name in model.0.split_whitespace() {
                assert_eq!(MODELS[name].0, model.0, "{name}");
            }
        }
    }
}
