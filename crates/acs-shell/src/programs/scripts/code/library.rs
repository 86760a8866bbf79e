//! What the standard libraries' functions do: those that build a path, change a file, or start a program.

use crate::facts::Access;
use crate::placeholder::{SOME_NAME, UNKNOWN};
use crate::posix;
use crate::shell::Shell;
use crate::value::Value;
use crate::wildcard::listed;
use crate::word::Word;

const DELETES_TREE: &str = "rmtree rimraf rimrafSync rimraf.sync removeSync emptyDirSync emptyDir fs.remove";
const DELETES: &str = "os.remove unlink unlinkSync rmSync rmdirSync fs.rm promises.rm fs.rmdir Deno.remove";
const WRITES: &str = "write_text write_bytes writeFile writeFileSync appendFile appendFileSync createWriteStream \
    writeTextFile writeTextFileSync writeJson writeJsonSync Bun.write";
const OPENS: &str = "open openSync";
const COPIES: &str = "shutil.copy shutil.copy2 shutil.copyfile copyFile copyFileSync";
const MOVES: &str = "shutil.move os.rename os.replace renameSync fs.rename promises.rename";
const RUNS: &str = "os.system os.popen subprocess.run subprocess.call subprocess.check_* subprocess.Popen \
    subprocess.getoutput execSync execFileSync spawnSync child_process.exec* child_process.spawn shelljs.exec \
    execa execaSync execaCommand execaCommandSync $";
/// The same by a bare name, in a file that imports one of [`PROCESS_MODULES`].
const IMPORTED_RUNS: &str = "run call check_call check_output Popen system exec execFile spawn execAsync";
const PROCESS_MODULES: [&str; 3] = ["from subprocess import", "from os import", "child_process"];
/// These give back their argument, or the path that they are called on, as far as it matters here.
const UNCHANGED: &str = "str String fspath abspath realpath normpath normalize absolute as_posix toString \
    fileURLToPath glob.glob glob.iglob globSync shlex.quote list sorted";

/// What an expression is worth.
#[derive(Clone)]
pub(super) enum Data {
    /// It may hold placeholders.
    Text(String),
    List(Vec<String>),
    Truth(bool),
}

impl Data {
    pub(super) fn unknown() -> Self {
        Self::Text(UNKNOWN.into())
    }

    pub(super) fn is_unknown(&self) -> bool {
        matches!(self, Self::Text(text) if text.chars().eq([UNKNOWN]))
    }

    pub(super) fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::List(_) | Self::Truth(_) => UNKNOWN.into(),
        }
    }

    pub(super) fn items(&self) -> Vec<String> {
        match self {
            Self::Text(_) | Self::Truth(_) => vec![self.text()],
            Self::List(items) => items.clone(),
        }
    }

    /// Whether `wanted` is one of its items, if that is known.
    pub(super) fn has(&self, wanted: &str) -> Option<bool> {
        let items = self.items();
        let is_known = |text: &str| !text.contains([UNKNOWN, SOME_NAME]);
        (is_known(wanted) && items.iter().all(|item| is_known(item))).then(|| items.iter().any(|item| item == wanted))
    }

    pub(super) fn weight(&self) -> usize {
        self.items().iter().map(|item| item.len() + 16).sum()
    }
}

/// One call of a function that the file does not define.
pub(super) struct Call<'a> {
    /// As it is written: `os.path.join`.
    pub(super) name: &'a str,
    /// What a method is called on, if that is a value.
    pub(super) receiver: Option<Data>,
    pub(super) args: Vec<Data>,
    /// Keyword arguments, and the members of an object of options.
    pub(super) options: Vec<(&'a str, Data)>,
    /// The whole file, for its imports.
    pub(super) file_text: &'a str,
}

impl Call<'_> {
    /// Records what the call does, and returns its value.
    pub(super) fn follow(&self, shell: &mut Shell) -> Data {
        let is_bare = self.receiver.is_none() && !self.name.contains('.');
        let imports = |modules: &[&str]| modules.iter().any(|module| self.file_text.contains(module));
        if self.is(DELETES_TREE) {
            self.delete(shell, true);
        } else if self.is(DELETES) || (is_bare && self.is("rm") && imports(&["fs/promises"])) {
            self.delete(shell, self.option("recursive").is_some());
        } else if self.is(WRITES) || (self.is(OPENS) && self.has_writing_mode()) {
            self.write(shell, &self.subject());
        } else if let ([_, Data::Text(to), ..], true) = (self.args.as_slice(), self.is(COPIES)) {
            self.write(shell, to);
        } else if let ([Data::Text(from), Data::Text(to), ..], true) = (self.args.as_slice(), self.is(MOVES)) {
            shell.run(&["mv", "--", from, to].map(Value::from), &Value::default());
        } else if self.is(RUNS) || (is_bare && self.is(IMPORTED_RUNS) && imports(&PROCESS_MODULES)) {
            self.run(shell);
        } else if self.is("os.chdir process.chdir") {
            shell.scope.cwd = shell.scope.resolve(&self.subject());
        } else if self.is("input question confirm prompt Confirm.ask") {
            shell.collector.following.note_prompt();
        }
        self.value(shell).unwrap_or_else(Data::unknown)
    }

    /// Whether the name, or its last one or two parts, is among `names`.
    fn is(&self, names: &str) -> bool {
        let mut ends = self.name.rmatch_indices('.').take(2).map(|(dot, _)| &self.name[dot + 1..]);
        listed(names, self.name) || ends.any(|end| listed(names, end))
    }

    fn option(&self, name: &str) -> Option<&Data> {
        self.options.iter().find(|(own, _)| *own == name).map(|(_, data)| data)
    }

    /// The path that it is about: `a` in both `unlink("a")` and `Path("a").unlink()`.
    fn subject(&self) -> String {
        self.receiver.as_ref().or(self.args.first()).map_or_else(|| UNKNOWN.into(), Data::text)
    }

    fn delete(&self, shell: &mut Shell, recursive: bool) {
        let path = self.subject();
        let index = shell.begin(vec![Word::from(self.name), Word::of_value(&path)]);
        shell.touch(index, Access::Delete, &path, recursive);
    }

    /// Records an edit, since what is written is not known and is often what the file held, with a change.
    fn write(&self, shell: &mut Shell, path: &str) {
        if !path.contains(UNKNOWN) {
            let index = shell.begin(vec![Word::from(self.name), Word::of_value(path)]);
            shell.touch(index, Access::Edit, path, false);
        }
    }

    /// `open(path, "w")` and `path.open(mode="a")`
    fn has_writing_mode(&self) -> bool {
        let mode = self.option("mode").or(self.args.get(usize::from(self.receiver.is_none()))).map(Data::text);
        mode.is_some_and(|mode| listed("w w? w?? a a? a?? r+ r+? r?+", &mode))
    }

    fn run(&self, shell: &mut Shell) {
        shell.new_process(|shell| {
            if let Some(folder) = self.option("cwd") {
                shell.scope.cwd = shell.scope.resolve(&folder.text());
            }
            let words = match self.args.as_slice() {
                [Data::Text(program), Data::List(args), ..] => [std::slice::from_ref(program), args].concat(),
                [Data::List(words), ..] => words.clone(),
                [Data::Text(line), ..] => return posix::script(shell, line, &Value::default()),
                _ => Vec::new(),
            };
            shell.run(&words.into_iter().map(Value::from).collect::<Vec<_>>(), &Value::default())
        });
    }

    fn value(&self, shell: &Shell) -> Option<Data> {
        let home = || Value::from(&shell.scope.home).text;
        let parts = || self.receiver.iter().chain(&self.args).map(Data::text);
        let subject = self.subject();
        let text = match &self.receiver {
            _ if self.is("Path.home homedir") => home(),
            _ if self.is("getcwd cwd") => Value::from(&shell.scope.cwd).text,
            _ if self.is("gettempdir tmpdir") => "/tmp".to_owned(),
            _ if self.is("mkdtemp mkdtempSync TemporaryDirectory") => format!("/tmp/tmp.{SOME_NAME}"),
            _ if self.is("getenv environ.get env.get") => variable(shell, &subject),
            _ if self.is("expanduser") => subject.strip_prefix('~').map_or(subject.clone(), |rest| home() + rest),
            _ if self.is("expandvars") => {
                subject.replace("${HOME}", &home()).replace("$HOME", &home()).replace('$', &Value::unknown())
            }
            Some(list @ Data::List(_)) if self.is("includes") => {
                return list.has(&self.args.first()?.text()).map(Data::Truth);
            }
            Some(Data::List(items)) if self.is("slice") && self.args.len() == 1 => {
                return Some(Data::List(items.get(self.args[0].text().parse().ok()?..)?.to_vec()));
            }
            _ if self.is("dirname") => parent(shell, &subject),
            _ if self.is("os.path.join Path PurePath joinpath resolve") => parts().reduce(|a, b| joined(&a, &b))?,
            // Node's `join` goes on from an absolute part, where the others start anew.
            None if self.is("join") => parts().collect::<Vec<_>>().join("/"),
            Some(_) if self.is("rglob") => format!("{subject}/**/{}", self.args.first()?.text()),
            Some(_) if self.is("glob iterdir") => {
                format!("{subject}/{}", self.args.first().map_or_else(|| "*".to_owned(), Data::text))
            }
            _ if self.is("split") && !subject.contains(['"', '\'']) && parts().skip(1).all(|blank| blank == " ") => {
                return Some(Data::List(subject.split_whitespace().map(str::to_owned).collect()));
            }
            receiver if self.is(UNCHANGED) => return receiver.as_ref().or(self.args.first()).cloned(),
            _ => return None,
        };
        Some(Data::Text(text))
    }
}

/// `os.path.join(start, rest)`
pub(super) fn joined(start: &str, rest: &str) -> String {
    if rest.starts_with('/') { rest.to_owned() } else { format!("{start}/{rest}") }
}

pub(super) fn parent(shell: &Shell, path: &str) -> String {
    Value::from(&shell.scope.resolve(path).parent()).text
}

/// A variable of the environment.
pub(super) fn variable(shell: &Shell, name: &str) -> String {
    match shell.scope.get(name, &shell.place).as_deref() {
        Some([value]) => value.text.clone(),
        _ => UNKNOWN.into(),
    }
}
