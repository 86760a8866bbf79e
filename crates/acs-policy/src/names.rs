//! The programs, paths and hosts of a whole call, fit for its receipt. A call's summary is cut, and these are not.

use std::borrow::Cow;
use std::collections::HashSet;

use acs_core::text;
use acs_shell::{Access, Command, Facts, FileUse, listed};

use crate::secrets;

/// The most that are listed of each kind.
const MOST_LISTED: usize = 200;
const MAX_CHARS: usize = 300;
/// Programs whose first operand says what they do.
const WITH_SUBCOMMANDS: &str = "git gh glab docker podman kubectl helm terraform tofu pulumi aws gcloud az npm pnpm \
    yarn bun cargo go pip pip3 uv poetry gem brew apt apt-get dnf systemctl acs";

/// What a call names, with secrets masked. What is only in a script that it runs is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallNames {
    /// Such as `git push` and `scp`.
    pub programs: Vec<String>,
    /// Those that it changes or sends come first.
    pub paths: Vec<String>,
    /// The hosts that it contacts.
    pub hosts: Vec<String>,
    /// How many more there are.
    pub unlisted: u64,
}

impl CallNames {
    /// `line` is the command line that `facts` are about.
    pub(crate) fn of(facts: &Facts, line: Option<&str>) -> Self {
        let commands = || facts.commands.iter().filter(|command| command.source.is_none());
        let mut files: Vec<&FileUse> = commands().flat_map(named_files).collect();
        files.sort_by_key(|file| !file.access.changes() && file.access != Access::Send);

        let mut lister = Lister::new(line.unwrap_or_default());
        let programs = lister.list(commands().filter_map(program));
        let paths = lister.list(files.iter().map(|file| file.path.with_machine()));
        let hosts = lister.list(commands().flat_map(|command| &command.hosts).map(|host| host.as_str().to_owned()));
        Self { programs, paths, hosts, unlisted: lister.unlisted }
    }
}

fn program(command: &Command) -> Option<String> {
    let (program, arguments) = command.argv.split_first()?;
    let is_subcommand = |word: &str| {
        !word.starts_with('-') && word.chars().all(|letter| letter.is_ascii_lowercase() || "-23".contains(letter))
    };
    Some(match arguments.first() {
        Some(verb) if listed(WITH_SUBCOMMANDS, program) && is_subcommand(verb) => format!("{program} {verb}"),
        _ => program.as_str().to_owned(),
    })
}

/// Any argument of an unknown program may be a file. Here it counts as one only if it begins as paths do.
fn named_files(command: &Command) -> impl Iterator<Item = &FileUse> {
    let paths = command.argv.iter().filter(|word| word.starts_with(['/', '.', '~']));
    let names: HashSet<&str> = paths.filter_map(|word| word.rsplit('/').next()).collect();
    command.files.iter().filter(move |file| file.access != Access::Name || names.contains(file.path.name()))
}

struct Lister {
    /// The command line before and after masking, in lower case, if it holds a secret.
    masking: Option<(String, String)>,
    unlisted: u64,
}

impl Lister {
    fn new(line: &str) -> Self {
        let masking = match secrets::mask(line) {
            Cow::Owned(masked) => Some((line.to_lowercase(), masked.to_lowercase())),
            Cow::Borrowed(_) => None,
        };
        Self { masking, unlisted: 0 }
    }

    fn list(&mut self, names: impl Iterator<Item = String>) -> Vec<String> {
        let mut seen = HashSet::new();
        let mut listed = Vec::new();
        for name in names {
            if !seen.insert(name.clone()) {
                continue;
            }
            if seen.len() > MOST_LISTED || self.holds_secret(&name) {
                self.unlisted += 1;
            } else {
                let masked = secrets::mask(&name[..name.floor_char_boundary(4096)]);
                listed.push(text::shorten(&masked, MAX_CHARS).replace('\0', "\u{FFFD}"));
            }
        }
        listed
    }

    /// In `tool --password /a/b`, only the words around `/a/b` show that it is no path.
    fn holds_secret(&self, name: &str) -> bool {
        let Some((line, masked)) = &self.masking else { return false };
        name.to_lowercase().split(['/', ' ', ':', '@']).any(|part| !masked.contains(part) && line.contains(part))
    }
}
