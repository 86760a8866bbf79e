//! One tool call with its facts: where it runs and what it would do.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use acs_core::call::{CallKind, Dialect, McpName, ToolCall};
use acs_shell::{Analyzer, Blind, Budget, Command, Disk, Facts, Path, Place, Unreadable, Word, host_of};

use crate::without_secrets::WithoutSecrets;
use crate::{place, tool_facts};

/// What the rules look at.
pub(crate) struct AnalyzedCall<'a> {
    pub(crate) request: ToolCall<'a>,
    pub(crate) place: Place,
    pub(crate) facts: Facts,
    /// The roots that must not be lost whole.
    pub(crate) projects: Vec<Path>,
    /// Each way to read the name of an MCP tool.
    pub(crate) mcp_names: Vec<McpName>,
    /// What can be seen of the machine.
    pub(crate) disk: Arc<dyn Disk>,
    /// Most calls touch no file, and never need these.
    reported: OnceCell<Reported>,
}

/// Where the adapter says that the gate really is, which a variable or a link may have moved.
pub(crate) struct Reported {
    /// Its config, programs and state, and the hosts' settings.
    pub(crate) files: Vec<Path>,
    pub(crate) keys: Vec<Path>,
}

impl<'a> AnalyzedCall<'a> {
    pub(crate) fn new(request: ToolCall<'a>, disk: Option<&Arc<dyn Disk>>) -> Self {
        let place = place::place(&request);
        let disk: Arc<dyn Disk> = match disk {
            Some(disk) => {
                let secret_paths = request.context.secret_paths.clone();
                Arc::new(WithoutSecrets { disk: Arc::clone(disk), place: place.clone(), secret_paths })
            }
            None => Arc::new(Blind),
        };
        // An MCP tool may obey an argument such as `cwd` or ignore it, so its command is judged in both folders.
        let named = request.arguments.working_folder().filter(|_| request.kind == CallKind::Custom);
        let other_folder = named.map(|folder| place.resolve(folder)).filter(|folder| *folder != place.cwd);
        let analyzer = Analyzer { place: &place, other_folder, disk: Arc::clone(&disk), budget: Budget::Full };
        let mut facts = facts(&request, &analyzer);
        // A shell that is already running waits for the closing quote, and the next call may bring it.
        if request.arguments.names_running_shell() {
            facts.unreadable = facts.unreadable.or(facts.syntax_error.take());
        }
        let projects = place::projects(&request, &place);
        Self { request, place, facts, projects, mcp_names: request.mcp_names(), disk, reported: OnceCell::new() }
    }

    /// `path` for a message, in the spelling of the command or the argument that names it.
    pub(crate) fn spelled(&self, path: &Path) -> String {
        path.as_written_in(
            self.request.command_line.or_else(|| self.request.arguments.paths().next()).unwrap_or_default(),
        )
    }

    pub(crate) fn reported(&self) -> &Reported {
        let context = self.request.context;
        self.reported.get_or_init(|| Reported {
            files: self.resolve_narrow(&context.gate_paths),
            keys: self.resolve_narrow(&context.secret_paths),
        })
    }

    /// With `--config ~/acs.toml` the config's folder is the home, which must not all become the gate's.
    fn resolve_narrow(&self, texts: &[String]) -> Vec<Path> {
        let place = &self.place;
        let holds_work = |path: &Path| place.roots.iter().chain([&place.home]).any(|folder| folder.is_within(path));
        texts.iter().map(|text| place.resolve(text)).filter(|path| !holds_work(path)).collect()
    }
}

fn facts(request: &ToolCall<'_>, analyzer: &Analyzer<'_>) -> Facts {
    let Some(dialect) = request.shell else {
        let mut command = tool_facts::of(request, analyzer.place);
        analyzer.follow_links(&mut command);
        return Facts { commands: vec![command], ..Facts::default() };
    };
    let argv: Vec<&str> = request.arguments.argv().collect();
    let line = request.command_line.map(|line| with_arguments(line, request));
    let has_list = request.arguments.command_lines().next().is_some();
    let mut facts = match line {
        Some(line) if !has_list => line_facts(request, analyzer, dialect, &line),
        // Only a POSIX shell's quoting turns any words into a line.
        None if !has_list || (!argv.is_empty() && dialect != Dialect::Posix) => analyzer.argv(&argv),
        line => {
            let first = line.unwrap_or_else(|| argv.iter().map(|word| quoted(word) + " ").collect());
            line_facts(request, analyzer, dialect, &in_turn(&first, request, dialect))
        }
    };
    // A tool that runs a command may open a WebSocket too.
    let hosts: Vec<Word> = request.urls().filter_map(host_of).collect();
    if !hosts.is_empty() {
        facts.commands.push(Command { hosts, ..Command::default() });
    }
    facts
}

/// On Windows, a tool called `Shell` mostly runs PowerShell. A line that PowerShell would refuse is taken as Git Bash's.
fn line_facts(request: &ToolCall<'_>, analyzer: &Analyzer<'_>, dialect: Dialect, line: &str) -> Facts {
    let facts = analyzer.line(dialect, line);
    let is_refused = matches!(facts.unreadable, Some(Unreadable::Syntax { .. }));
    if !(is_refused && request.is_shell_assumed && dialect == Dialect::PowerShell) {
        return facts;
    }
    let as_posix = analyzer.line(Dialect::Posix, line);
    if as_posix.unreadable.is_none() && as_posix.syntax_error.is_none() { as_posix } else { facts }
}

/// One script for `first` and a list of command lines. With `eval`, a quote that one leaves open cannot hide the next.
fn in_turn(first: &str, request: &ToolCall<'_>, dialect: Dialect) -> String {
    let apart = |line: &str| match dialect {
        Dialect::Posix => format!("eval {}\n", quoted(line)),
        _ => format!("{line}\n"),
    };
    let mut script = if first.is_empty() { String::new() } else { apart(first) };
    script.extend(request.arguments.command_lines().map(apart));
    script
}

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// `rm '-r' 'out'` for `{"command": "rm", "args": ["-r", "out"]}`. A `raw_command` is whole already.
fn with_arguments<'a>(line: &'a str, request: &ToolCall<'_>) -> Cow<'a, str> {
    let mut whole = Cow::Borrowed(line);
    if request.raw_command.is_none() {
        for word in request.arguments.command_arguments() {
            whole.to_mut().extend([" ", &quoted(word)]);
        }
    }
    whole
}
