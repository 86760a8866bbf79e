//! What a finding is about: in words for a person, and as a target for a waiver.

use acs_core::canonical;
use acs_shell::{Access, Command, FileUse, Hazard, Word, listed};

use super::{argument_order, scripts};
use crate::builtin::catalog::Builtin;
use crate::call::AnalyzedCall;
use crate::explain;

/// Programs that cannot change what a later command acts on. Any other may, as `kubectx prod` does.
const BYSTANDERS: &str =
    "cd pwd ls echo printf cat head tail grep rg wc sleep date true : test [ set mkdir touch pytest";
/// The same for subcommands. Other targets and scripts may be anything, such as `make use-prod`.
const BYSTANDER_VERBS: [(&str, &str); 2] =
    [("git", "add commit status diff log show fetch push"), ("make cargo go npm pnpm yarn", "test build check fmt")];
/// A target that takes more text than this to describe is not worth comparing.
const MAX_TARGET_BYTES: usize = 64 << 10;
/// The most text that is searched for statements to show.
const MAX_QUERY_BYTES: usize = 2 << 20;
const MOST_STATEMENTS: usize = 8;

/// The part of a call that a finding is about. The numbers are places in its facts: the command's, then the item's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum About {
    Call,
    Command(usize),
    Host(usize, usize),
    File(usize, usize),
}

impl About {
    /// The place of its command.
    pub(super) fn command(self) -> Option<usize> {
        match self {
            Self::Call => None,
            Self::Command(at) | Self::Host(at, _) | Self::File(at, _) => Some(at),
        }
    }

    /// Whether `rule` counts for this part of the call. Not every rule does in a script.
    pub(super) fn is_held_to(self, call: &AnalyzedCall<'_>, rule: &Builtin) -> bool {
        match self {
            Self::Call => true,
            Self::Command(at) | Self::Host(at, _) => scripts::counts(call, rule, at, None),
            Self::File(at, index) => scripts::counts(call, rule, at, Some(&call.facts.commands[at].files[index])),
        }
    }

    /// ` (scripts/tidy.sh:3)`, if it is in a script.
    pub(super) fn location(self, call: &AnalyzedCall<'_>) -> String {
        self.command().map(|at| scripts::location(call, at)).unwrap_or_default()
    }
}

pub(super) fn shown(call: &AnalyzedCall<'_>, about: About) -> String {
    let commands = &call.facts.commands;
    let shown = match about {
        About::Call => String::new(),
        About::Host(at, index) => explain::shown(&commands[at].hosts[index]),
        About::File(at, index) => explain::shown(&call.spelled(&commands[at].files[index].path)),
        About::Command(at) => shown_command(call, &commands[at]),
    };
    shown + &about.location(call)
}

/// The command, and any statement that destroys data which its first words do not show.
fn shown_command(call: &AnalyzedCall<'_>, command: &Command) -> String {
    if command.argv.is_empty() && command.hazards.contains(&Hazard::DestroysResource) {
        return shown_tool(call);
    }
    let mut shown = explain::shown(&command.line());
    if !command.hazards.contains(&Hazard::DropsData) {
        return shown;
    }
    let mut texts: Vec<&str> = command.words();
    texts.push(&command.input);
    if call.request.command_line.is_none() {
        texts.extend(call.request.arguments.queries());
    }
    let statements = texts.iter().flat_map(|text| text[..text.floor_char_boundary(MAX_QUERY_BYTES)].split(';'));
    for statement in statements.filter(|statement| acs_shell::destroys_data(statement)).take(MOST_STATEMENTS) {
        let lines = statement.lines().filter(|line| !line.trim_start().starts_with("--"));
        let statement = explain::shown(&lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" "));
        if !shown.contains(&statement) {
            shown = if shown.is_empty() { statement } else { format!("{shown}: {statement}") };
        }
    }
    shown
}

/// `mcp__github__delete_repository owner=acme repo=shop`
fn shown_tool(call: &AnalyzedCall<'_>) -> String {
    let arguments = call.request.arguments.iter().filter(|(_, value)| value.is_string() || value.is_number());
    let pairs = arguments.map(|(name, value)| match value.as_str() {
        Some(text) => format!(" {name}={text}"),
        None => format!(" {name}={value}"),
    });
    explain::shown(&format!("{}{}", call.request.tool, pairs.collect::<String>()))
}

/// A hash of all that says what this part of the call acts on. With `None`, a waiver covers only the very same call.
pub(super) fn target(call: &AnalyzedCall<'_>, about: About) -> Option<String> {
    let commands = &call.facts.commands;
    let mut parts = Parts::default();
    match about {
        About::Call => return None,
        About::Host(at, index) => parts.add("host", [&commands[at].hosts[index]])?,
        About::File(at, index) => {
            let file = &commands[at].files[index];
            parts.add(
                kind_of_use(file.access),
                [file.path.text(), &Word::from(if file.recursive { "true" } else { "false" })],
            )?;
            // `docker exec db rm /data/a` is about another file than `rm /data/a`.
            if let Some(starter) = commands[at].started_by {
                parts.add_command(call, starter)?;
            }
        }
        About::Command(at) if commands[at].argv.is_empty() => return None,
        About::Command(at) => parts.add_command(call, at)?,
    }
    let target = Some(canonical::hash_bytes(parts.0.as_bytes()));
    if scripts::involves_script(call, about.command()?) { scripts::bound_target(call, target) } else { target }
}

fn kind_of_use(access: Access) -> &'static str {
    match access {
        Access::List => "list",
        Access::Name | Access::MayChange | Access::Load | Access::Read => "read",
        Access::Send => "send",
        Access::Create | Access::Append | Access::Edit => "edit",
        Access::Move => "move",
        Access::Overwrite | Access::Delete => "remove",
        Access::Permissions => "permissions",
    }
}

/// The description of a target. Each word has its length before it, so that no two targets read alike.
#[derive(Default)]
struct Parts(String);

impl Parts {
    /// `None` if a word is not known, or the description has grown too long.
    fn add<'w>(&mut self, label: &str, words: impl IntoIterator<Item = &'w Word>) -> Option<()> {
        self.0.push_str(label);
        for word in words {
            if self.0.len() + word.len() > MAX_TARGET_BYTES || !word.is_known() {
                return None;
            }
            self.0.push_str(&format!(" {}:{word}", word.len()));
        }
        self.0.push('\n');
        Some(())
    }

    /// The program and its arguments, in whatever order its options came.
    fn add_run(&mut self, label: &str, command: &Command, argv: &[Word]) -> Option<()> {
        let Some((program, arguments)) = argv.split_first() else { return self.add(label, argv) };
        let sorted = argument_order::sorted(program, command.leading_options.iter().chain(arguments))?;
        let sorted: Vec<Word> = sorted.iter().map(|word| Word::from(word.as_str())).collect();
        self.add(label, [program].into_iter().chain(&sorted))
    }

    /// The command at `at`, those that started it, and what the line has set up before it.
    fn add_command(&mut self, call: &AnalyzedCall<'_>, at: usize) -> Option<()> {
        let commands = &call.facts.commands;
        let mut chain = vec![at];
        chain.extend(scripts::starters(call, at).map(|(place, _)| place));
        let mut started_arguments: &[Word] = &[];
        for command in chain.iter().map(|&place| &commands[place]) {
            // In `sudo git clean -fd`, the last two words have been added with `git`.
            let own_words = command.argv.strip_suffix(started_arguments).unwrap_or(&command.argv);
            self.add_run("run", command, own_words)?;
            self.add("in", command.folder.iter().map(|folder| folder.text()))?;
            self.add("input", [&command.input])?;
            started_arguments = command.argv.get(1..).unwrap_or_default();
        }
        self.add("variables", &call.facts.assignments[..commands[at].earlier_assignments])?;

        let is_earlier = |&(place, command): &(usize, &Command)| {
            // A command's redirections, such as `2>errors.log`, are listed just before it.
            let is_own_redirection = command.argv.is_empty() && chain.contains(&(place + 1));
            let does_nothing = command.argv.is_empty() && command.files.iter().all(is_null_device);
            // A script is known by the command that runs it.
            command.source.is_none() && !chain.contains(&place) && !is_own_redirection && !does_nothing
        };
        let earlier = || commands[..at].iter().enumerate().filter(is_earlier).map(|(_, command)| command);
        // After `echo prod > .terraform/environment`, it matters what `echo` said.
        let writes_file = |command: &Command| command.files.iter().any(|file| file.access.changes());
        let has_redirected = earlier().any(|command| command.argv.is_empty() && writes_file(command));
        for command in earlier().filter(|command| has_redirected || !is_bystander(command)) {
            self.add_run("after", command, &command.argv)?;
            self.add("input", [&command.input])?;
            self.add("files", command.files.iter().map(|file| file.path.text()))?;
        }
        Some(())
    }
}

fn is_null_device(file: &FileUse) -> bool {
    file.path.text().as_str() == "/dev/null"
}

fn is_bystander(command: &Command) -> bool {
    let Some(program) = command.argv.first() else { return true };
    // `make` and `yarn` with no word after them only build.
    let verb = command.argv.get(1).map_or("build", Word::as_str);
    listed(BYSTANDERS, program)
        || BYSTANDER_VERBS.iter().any(|(programs, verbs)| listed(programs, program) && listed(verbs, verb))
}
