//! Whether a secret reaches the agent. `cat .env` shows its values, and `cat .env | wc -l` does not.
//!
//! A read counts as shown unless it is noted here as contained, and nothing of the file is seen to come out later.

use std::collections::HashSet;

use crate::facts::{Access, Command};
use crate::path::Path;
use crate::value::{MOST_ORIGINS, Origin, Value};
use crate::wildcard::listed;

/// Programs whose models pass on the origin of all that they print, and which keep no copy.
const FILTERS: &str = "cat head tail grep egrep fgrep rg sed awk cut tr sort uniq wc jq yq base64 diff comm column nl";
/// Those of them that pick a value out of a file.
const PICKERS: &str = "grep egrep fgrep rg sed awk jq yq";
/// Programs that keep their arguments, or name them when they fail.
const REPEATERS: &str = "git ls cd stat which type sleep seq expr date kill basename dirname";
const VARIABLE_FILES: &str = ".env* *.env .dev.vars *.tfvars";

/// The last words of the names of variables that hold secrets.
const SECRET_ENDINGS: &str = "KEY APIKEY TOKEN SECRET PASSWORD PGPASSWORD PASSWD PASS PASSPHRASE PAT";
/// Words that make such a name harmless: `STRIPE_PUBLISHABLE_KEY`, `CACHE_KEY`.
const PUBLIC_WORDS: &str = "PUBLIC PUB PUBLISHABLE ANON CACHE SORT PRIMARY PARTITION ISSUE TICKET PROJECT OBJECT \
    IDEMPOTENCY SITE SSH GPG S3 NEXT PAGE MAX HAS USE FIRST TEST TESTS";

/// Whether a file of this name is a list of `NAME=value`, whose names are no secret.
pub fn holds_variables(file_name: &str) -> bool {
    listed(VARIABLE_FILES, file_name)
}

/// `BILLING_API_KEY` and `GITHUB_TOKEN`, but not `KEY`, `SSH_KEY` or `API_KEY_FILE`.
pub(crate) fn is_secret_variable(name: &str) -> bool {
    // Rails calls its secret `SECRET_KEY_BASE`.
    let name = name.trim_end_matches("_BASE");
    let (start, last) = name.rsplit_once('_').unwrap_or(("", name));
    let is_too_short = start.is_empty() && listed("KEY PASS PAT", last);
    listed(SECRET_ENDINGS, last) && !is_too_short && !start.split('_').any(|word| listed(PUBLIC_WORDS, word))
}

/// The reads of one command line that may have shown nothing.
#[derive(Default)]
pub(crate) struct Secrecy {
    /// Each by the places of its command and its file in the facts.
    contained: Vec<(usize, usize)>,
    /// The files of which something has come out.
    shown: HashSet<Path>,
    /// Whether more has come out than we can follow, as it does with `env`.
    has_shown_all: bool,
}

/// Where the output of some commands goes.
#[derive(Clone, Copy)]
pub(crate) enum Container<'a> {
    /// `grep KEY .env | cut -d= -f1`, with what comes out at its end.
    Pipeline(&'a Value),
    /// `psql "$(grep ^DATABASE_URL= .env | cut -d= -f2)"`
    Argument,
    /// `key=$(cat signing.key)`
    Variable,
}

impl Secrecy {
    /// Notes the reads of the commands from `first` on, whose output goes to `container`.
    pub(crate) fn contain(&mut self, commands: &[Command], first: usize, container: Container<'_>) {
        let runs = |command: &Command, programs| command.argv.first().is_some_and(|name| listed(programs, name));
        let is_filter = |command: &Command| command.argv.is_empty() || runs(command, FILTERS);
        let own = &commands[first..];
        let is_contained = match container {
            _ if own.iter().any(|command| runs(command, FILTERS) && leaks(command)) => false,
            Container::Pipeline(_) => own.iter().all(is_filter) && own.iter().any(|command| runs(command, FILTERS)),
            Container::Argument => own.iter().any(|command| runs(command, PICKERS)),
            Container::Variable => true,
        };
        for (at, command) in (first..).zip(own).filter(|(_, command)| is_contained && is_filter(command)) {
            for (index, file) in command.files.iter().enumerate() {
                let is_of_note = match container {
                    Container::Pipeline(output) => holds_variables(file.path.name()) && !may_hold(output, &file.path),
                    Container::Argument => holds_variables(file.path.name()),
                    Container::Variable => true,
                };
                if file.access == Access::Read && is_of_note {
                    self.contained.push((at, index));
                }
            }
        }
    }

    /// Notes that `output` is printed or stored.
    pub(crate) fn note_shown(&mut self, output: &Value) {
        self.has_shown_all |= output.origins.len() >= MOST_ORIGINS || output.comes_from(&Origin::Environment);
        for origin in &output.origins {
            if let Origin::File { path, .. } = origin {
                self.shown.insert(path.clone());
            }
        }
    }

    /// Turns each contained read of which nothing came out into a load.
    pub(crate) fn settle(&self, commands: &mut [Command]) {
        // `set -x` prints each assignment.
        let traces = |command: &Command| {
            let is_option =
                |word: &str| word == "xtrace" || (word.starts_with('-') && word.len() < 6 && word.contains('x'));
            command.argv.first().is_some_and(|program| listed("set sh bash zsh", program))
                && command.argv.iter().any(|word| is_option(word))
        };
        if self.contained.is_empty() || self.has_shown_all || commands.iter().any(traces) {
            return;
        }
        for &(at, index) in &self.contained {
            let file = &mut commands[at].files[index];
            if !self.shown.contains(&file.path) {
                file.access = Access::Load;
            }
        }
    }
}

/// Whether a filter is told to write elsewhere than to its standard output: `awk '{print > "/dev/stderr"}'`.
fn leaks(filter: &Command) -> bool {
    let is_way_out = |word: &str| match filter.argv[0].as_str() {
        "awk" => {
            word.contains("system(") || word.split_once("print").is_some_and(|(_, rest)| rest.contains(['>', '|']))
        }
        "sed" => word.starts_with("w ") || ["/w ", ";w ", "; w "].iter().any(|write| word.contains(write)),
        "jq" | "yq" => listed("*debug* *stderr* *error*", word),
        "sort" => listed("-o* --output*", word),
        _ => false,
    };
    filter.argv[1..].iter().any(|word| is_way_out(word) || listed("*/dev/stderr* */dev/tty*", word))
}

/// Whether `command` may print or store its arguments: `cat "$KEY"` says that there is no such file, by its name.
pub(crate) fn repeats_arguments(command: &Command) -> bool {
    let is_known_to = command.argv.first().is_some_and(|program| listed(REPEATERS, program));
    is_known_to || command.files.iter().any(|file| !file.path.text().is_known())
}

/// Whether something of `file` may be in `output`.
fn may_hold(output: &Value, file: &Path) -> bool {
    let is_it = |origin: &Origin| matches!(origin, Origin::File { path, .. } if path == file);
    output.origins.len() >= MOST_ORIGINS || output.origins.iter().any(is_it)
}
