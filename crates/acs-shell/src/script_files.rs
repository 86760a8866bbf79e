//! Reading the files that a command line runs, and following what is in them.

use acs_core::canonical;

use crate::disk::Entry;
use crate::facts::{FileUse, Script, Source};
use crate::machine::Machine;
use crate::path::{Path, Root};
use crate::placeholder::{UNKNOWN, without_placeholders};
use crate::shell::Shell;
use crate::value::Value;
use crate::wildcard::listed;
use crate::word::Word;

/// The most files that are read for one call.
const MOST_FILES: usize = 128;
/// What a try at reading a file counts as, in bytes of expanded text.
const COST_OF_READING: usize = 4096;
/// The same for each byte that is read, since all of it is parsed, however little runs.
const COST_PER_BYTE: usize = 8;
/// What is read ends up in facts and messages, so `source .env` must leave the file unread.
const SECRET_NAMES: &str = ".env* *.env *.env.* *.pem *.key *.tfvars *.vars .netrc .npmrc .pgpass .pypirc \
    .secret* secrets secrets.sh secrets.mk credentials credentials.sh .git-credentials";
/// Outside the project, a file with no `#!` line is a script only by one of these names.
const SCRIPT_NAMES: &str = "*.sh *.bash *.zsh *.ksh *.py *.js *.mjs *.cjs *.ts *.mts *.cts *.sql *.mk *.just \
    *.ps1 *.bat *.cmd package.json makefile gnumakefile justfile .justfile";
/// Folders of installed software, which is known by its name, as any program is.
const PACKAGE_FOLDERS: &str = "node_modules site-packages .venv venv .nvm .rvm .sdkman .pyenv .rbenv .asdf .cargo";
const SYSTEM_FOLDERS: &str = "usr bin sbin lib etc opt nix snap dev proc sys System Library Applications";

/// A file to follow.
pub(crate) struct ScriptFile {
    pub(crate) path: Path,
    /// With no byte-order mark, and with `\n` for each `\r\n`.
    pub(crate) text: String,
}

impl ScriptFile {
    pub(crate) fn line(&self, line: usize) -> Source {
        Source { file: self.path.clone(), line }
    }

    /// Whether `args` ask for help, and the script knows what that means. One that does not will just run.
    pub(crate) fn only_shows_help(&self, args: &[Value]) -> bool {
        const SIGNS: &str = "--help -help help) -h) -h| '-h' \"-h\" getopt argparse optparse docopt click. typer commander \
            yargs parseArgs";
        let asks = args.iter().any(|arg| arg.text == "--help") || matches!(args, [only] if only.text == "-h");
        let mut code = self.text.lines().filter(|line| !line.trim_start().starts_with(['#', '/']));
        asks && code.any(|line| SIGNS.split(' ').any(|sign| line.contains(sign)))
    }
}

impl Shell {
    /// The file at `path` as this command would find it. What the line has written there wins over the disk.
    pub(crate) fn script_at(&mut self, path: &Path) -> Option<ScriptFile> {
        if self.scope.mounts.is_some() {
            return None;
        }
        let Some(written) = self.collector.written(path) else { return self.script_on_disk(path) };
        // Without a disk, the line is judged by its own commands alone.
        if self.collector.look(path) == Entry::Unseen {
            return None;
        }
        // After `cp a.py b.py` or `echo >> b.py`, the start is still on the disk.
        let text = match (written.verbatim.as_slice(), written.strip_prefix(UNKNOWN)) {
            ([original], Some(added)) => self.script_on_disk(original)?.text + added,
            _ => written.text,
        };
        Some(ScriptFile { path: path.clone(), text })
    }

    /// The files whose text `code` holds unchanged, as after `cat a.sql b.sql |`.
    pub(crate) fn scripts_in(&mut self, code: &Value) -> Vec<ScriptFile> {
        let is_whole_file = |line: &str| !line.is_empty() && line.chars().all(|c| c == UNKNOWN);
        if code.verbatim.is_empty() || !code.lines().any(is_whole_file) {
            return Vec::new();
        }
        code.verbatim.iter().filter_map(|path| self.script_on_disk(path)).collect()
    }

    /// The first of `names` in `folder`, or in the nearest folder above it that has one.
    pub(crate) fn nearest_script(&mut self, folder: &Path, names: &[&str]) -> Option<ScriptFile> {
        let mut folder = folder.clone();
        while folder.is_exact() && !self.collector.facts.is_over_budget {
            for path in names.iter().map(|name| folder.join(name)) {
                let file = self.script_at(&path);
                if file.is_some() || self.collector.look(&path) != Entry::Absent {
                    return file;
                }
            }
            let parent = folder.parent();
            if parent == folder {
                break;
            }
            folder = parent;
        }
        None
    }

    /// Follows `body` as part of the script at `source`. Nothing in there can make the command line unreadable.
    pub(crate) fn in_script(&mut self, source: Source, body: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.collector.facts.is_over_budget || !self.collector.following.open(self.scope.weight()) {
            return Value::unknown();
        }
        // The `make reset` of `[ -f Makefile ] && make reset` counts as any command of the line does.
        let was_conditional = self.collector.following.is_conditional;
        self.collector.following.is_conditional &= self.collector.following.source.is_some();
        let outer_source = self.collector.following.source.replace(source);
        let outer_scope = self.scope.clone();
        let output = body(self);
        if std::mem::take(&mut self.collector.facts.is_over_budget) {
            self.scope = outer_scope;
        } else if outer_source.is_none() {
            self.scope.keep_earlier(outer_scope, &self.place);
        }
        self.collector.following.source = outer_source;
        self.collector.following.is_conditional = was_conditional;
        self.collector.following.close();
        output
    }

    /// Follows `body` where a function or a trap was written, if that was in a script.
    pub(crate) fn back_at(&mut self, source: Option<Source>, body: impl FnOnce(&mut Self) -> Value) -> Value {
        let Some(source) = source else { return body(self) };
        if !self.collector.following.is_in_script() {
            return self.in_script(source, body);
        }
        let outer = self.collector.following.source.replace(source);
        let output = body(self);
        self.collector.following.source = outer;
        output
    }

    /// Follows `body` in a process of its own, which shares no functions with this one.
    pub(crate) fn new_process(&mut self, body: impl FnOnce(&mut Self) -> Value) -> Value {
        let functions = std::mem::take(&mut self.functions);
        let output = self.subshell(|shell| {
            shell.scope.locals = None;
            shell.scope.positional = [].into();
            body(shell)
        });
        self.functions = functions;
        output
    }

    /// Follows `body`, whose commands may be left out if `is_conditional`.
    pub(crate) fn conditional_if<T>(&mut self, is_conditional: bool, body: impl FnOnce(&mut Self) -> T) -> T {
        if !is_conditional {
            return body(self);
        }
        let outer = std::mem::replace(&mut self.collector.following.is_conditional, true);
        let leaving = self.collector.following.leaving;
        let result = body(self);
        self.collector.following.is_conditional = outer;
        self.collector.following.leaving = leaving;
        result
    }

    /// Makes a script's commands from `first` on doubtful where they name files, since those rest on a guess.
    pub(crate) fn doubt_files_from(&mut self, first: usize) {
        if self.collector.following.is_in_script() {
            for command in &mut self.collector.facts.commands[first..] {
                command.is_conditional |= command.hazards.is_empty() && !command.files.is_empty();
            }
        }
    }

    /// Makes those certain that touch only what a test has found: `if exist data rd /s /q data`.
    pub(crate) fn trust_commands_on(&mut self, tested: &[Value], first: usize) {
        if self.collector.following.may_be_left_out() || !self.collector.following.is_in_script() {
            return;
        }
        let folders: Vec<Path> = tested.iter().map(|path| self.scope.resolve(path)).collect();
        let is_tested = |file: &FileUse| folders.iter().any(|folder| file.path.is_within(folder));
        for command in &mut self.collector.facts.commands[first..] {
            command.is_conditional &= command.files.is_empty() || !command.files.iter().all(is_tested);
        }
    }

    fn script_on_disk(&mut self, path: &Path) -> Option<ScriptFile> {
        let name = path.name().to_ascii_lowercase();
        let is_here = *path.machine() == Machine::Local && path.is_exact();
        if !is_here || listed(SECRET_NAMES, &name) || self.is_installed(path) {
            return None;
        }
        // `run.sh` may be a link to `.env`.
        let real = self.collector.destination(&self.place, path, &Word::from("."), true);
        if real.as_ref().is_some_and(|real| listed(SECRET_NAMES, &real.name().to_ascii_lowercase())) {
            return None;
        }
        let scripts = &self.collector.facts.scripts;
        let is_new = scripts.iter().all(|script| script.path != *path);
        if (is_new && scripts.len() >= MOST_FILES) || !self.collector.following.spend_on_all(COST_OF_READING) {
            return None;
        }
        let stored = self
            .collector
            .text(path)
            .filter(|text| self.collector.following.spend_on_all(text.len() * COST_PER_BYTE))?;
        let text = stored.trim_start_matches('\u{feff}');
        // An installer may carry an archive after its last line.
        let text = text.split_once('\0').filter(|_| text.starts_with("#!")).map_or(text, |(script, _)| script);
        let real = real.as_ref().unwrap_or(path);
        let is_own = self.place.in_project(real) || self.place.is_temp(real);
        if text.contains('\0') || !(is_own || text.starts_with("#!") || listed(SCRIPT_NAMES, &name)) {
            return None;
        }
        if is_new {
            let hash = canonical::hash_bytes(stored.as_bytes());
            self.collector.facts.scripts.push(Script { path: path.clone(), hash });
        }
        Some(ScriptFile { path: path.clone(), text: without_placeholders(text).replace("\r\n", "\n") })
    }

    fn is_installed(&self, path: &Path) -> bool {
        let has_package_folder = |text: &str| text.split('/').any(|name| listed(PACKAGE_FOLDERS, name));
        if let Some(inside) = self.place.below_root(path) {
            return has_package_folder(inside);
        }
        let in_system = path.names().next().is_some_and(|top| listed(SYSTEM_FOLDERS, top));
        let top_of_drive = path.names().nth(1).filter(|_| matches!(path.root(), Root::Drive(_)));
        let in_windows = top_of_drive.is_some_and(|top| listed("windows program*", &top.to_lowercase()));
        has_package_folder(path.text()) || in_windows || (in_system && !path.is_within(&self.place.home))
    }
}
