//! One run of a program, and what its model can record about it.

use acs_core::call::Dialect;

use crate::facts::{Access, Command, Hazard, Unreadable};
use crate::host::host_of_value;
use crate::options::Options;
use crate::placeholder::UNKNOWN;
use crate::shell::Shell;
use crate::value::{Origin, Value};

/// One run of a program.
pub(super) struct Invocation<'a> {
    pub(super) shell: &'a mut Shell,
    /// Its place in the facts.
    pub(super) index: usize,
    /// The first word, as it was written: `/usr/bin/git`.
    pub(super) program: &'a Value,
    /// The name by which the tables know it: `git`.
    pub(super) name: &'a str,
    pub(super) args: &'a [Value],
    pub(super) stdin: &'a Value,
    pub(super) usage: &'a Usage,
}

/// What a program's row says of its options. `tables/README.md` explains each list.
pub(super) struct Usage {
    pub(super) valued: &'static str,
    pub(super) code: &'static str,
    pub(super) database: &'static str,
    pub(super) host: &'static str,
}

impl Usage {
    pub(super) const NONE: Self = Self { valued: "", code: "", database: "", host: "" };
}

impl<'a> Invocation<'a> {
    /// Its arguments, where options may come anywhere.
    pub(super) fn options(&self) -> Options<'a> {
        Options::parse(self.args, self.usage.valued)
    }

    /// Its options up to the first operand, and the arguments from there on.
    pub(super) fn leading_options(&self) -> (Options<'a>, &'a [Value]) {
        Options::leading(self.args, self.usage.valued)
    }

    /// Its entry in the facts.
    pub(super) fn command(&mut self) -> &mut Command {
        self.shell.collector.command(self.index)
    }

    pub(super) fn hazard(&mut self, hazard: Hazard) {
        self.shell.collector.hazard(self.index, hazard);
        // `hg purge` and `patch -R` act on the working directory. Git's model has named its repository already.
        if hazard == Hazard::DiscardsChanges {
            let folder = self.shell.scope.cwd.clone();
            self.command().subject.repository.get_or_insert(folder);
        }
    }

    pub(super) fn hazard_if(&mut self, condition: bool, hazard: Hazard) {
        if condition {
            self.hazard(hazard);
        }
    }

    /// Records a use of `file`.
    pub(super) fn touch(&mut self, access: Access, file: &str, recursive: bool) {
        self.shell.touch(self.index, access, file, recursive);
    }

    pub(super) fn touch_all(&mut self, access: Access, files: &[&Value], recursive: bool) {
        for file in files {
            self.touch(access, file, recursive);
        }
    }

    /// Records a read and returns the contents. `-` is standard input.
    pub(super) fn read(&mut self, file: &str, recursive: bool) -> Value {
        if matches!(file, "-" | "/dev/stdin") {
            return self.stdin.clone();
        }
        let is_file = |origin: &Origin| matches!(origin, Origin::File { .. });
        let is_new = self.shell.written(file).is_some_and(|contents| !contents.origins.iter().any(is_file));
        if let Some(read) = self.shell.touch(self.index, Access::Read, file, recursive) {
            read.is_new = is_new;
        }
        self.shell.contents(file, recursive)
    }

    /// Reads `files` one after another, or standard input if there are none.
    pub(super) fn read_all(&mut self, files: &[&Value], recursive: bool) -> Value {
        let mut contents = if files.is_empty() { self.stdin.clone() } else { Value::default() };
        for file in files {
            contents.push(&self.read(file, recursive));
        }
        contents
    }

    /// Records a write, and remembers the contents for a later command that reads or runs the file.
    pub(super) fn write(&mut self, access: Access, file: &str, contents: Value) {
        self.touch(access, file, false);
        self.shell.remember(file, contents);
    }

    /// Records that `data` leaves the machine.
    pub(super) fn send(&mut self, data: &Value) {
        self.shell.collector.send(self.index, data);
    }

    pub(super) fn send_file(&mut self, file: &str, recursive: bool) {
        let contents = self.read(file, recursive);
        self.send(&contents);
    }

    /// `file` with a leading `~` expanded, as some programs do by themselves.
    pub(super) fn with_home(&self, file: &str) -> String {
        match file.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => Value::from(&self.shell.scope.home).text + rest,
            _ => file.to_owned(),
        }
    }

    /// Records the host of a URL or of `user@host:path`.
    pub(super) fn contact(&mut self, address: &str) {
        self.command().hosts.extend(host_of_value(address));
    }

    /// Follows another program that this one starts.
    pub(super) fn run(&mut self, argv: &[Value]) -> Value {
        self.shell.subshell(|shell| shell.run(argv, self.stdin))
    }

    /// Follows `code` in a new POSIX shell, with `args` as its positional parameters.
    pub(super) fn run_script(&mut self, code: &Value, args: &[Value], stdin: &Value) -> Value {
        self.note_origin_of_code(code);
        let held = self.shell.run_held_files(code, args, stdin);
        let mut output = self.shell.subshell(|shell| {
            shell.scope.positional = args.into();
            shell.script(Dialect::Posix, code, stdin)
        });
        output.inherit(&held);
        output
    }

    /// Records it when code that is about to run cannot be seen: `curl URL | sh`, or `base64 -d a | sh`.
    pub(super) fn note_origin_of_code(&mut self, code: &Value) {
        if !code.lines().any(|line| line.trim_start().starts_with(UNKNOWN)) {
            return;
        }
        if code.is_fetched() {
            self.hazard(Hazard::RunsDownload);
        } else if code.comes_from(&Origin::Decoder) {
            self.shell.collector.give_up(Unreadable::Encoded);
        }
    }

    /// Runs `body` with `folder` as the working directory, as an option like `-C` asks.
    pub(super) fn within<T>(&mut self, folder: Option<&Value>, body: impl FnOnce(&mut Self) -> T) -> T {
        let Some(folder) = folder else { return body(self) };
        let moved = self.shell.scope.resolve(folder);
        let saved = std::mem::replace(&mut self.shell.scope.cwd, moved);
        let result = body(self);
        self.shell.scope.cwd = saved;
        result
    }
}
