//! The facts of the files that a command runs. The policy's tests have the verdicts for each kind of file.

use std::sync::Arc;

use acs_core::call::Dialect;
use acs_shell::{Analyzer, Command, Disk, Entry, Facts, Path};

use crate::{lines, linux};

/// Every file has this text.
#[derive(Debug)]
struct Everywhere(&'static str);

impl Disk for Everywhere {
    fn entry(&self, _: &Path) -> Entry {
        Entry::File
    }

    fn text(&self, _: &Path) -> Option<String> {
        Some(self.0.to_owned())
    }
}

fn facts_with(text: &'static str, command: &str) -> Facts {
    let place = linux();
    Analyzer { disk: Arc::new(Everywhere(text)), ..Analyzer::new(&place) }.line(Dialect::Posix, command)
}

#[test]
fn a_doubtful_command_stays_in_the_facts_and_one_that_is_ruled_out_does_not() {
    let facts = facts_with("rm a\n[ -n \"$CI\" ] && rm b\nif [ \"$1\" = all ]; then\n  rm c\nfi", "./x.sh some");
    let lines = lines(&facts);
    let deletes: Vec<_> = lines.iter().filter(|line| line.starts_with("delete")).collect();
    assert_eq!(deletes, ["delete /home/dev/project/a (x.sh:1)", "delete /home/dev/project/b (x.sh:2, perhaps)"]);
    assert_eq!(lines[0], "script /home/dev/project/x.sh");
}

#[test]
fn a_command_of_the_line_may_be_conditional_and_is_never_doubtful() {
    let facts = facts_with("", "make && rm a; test -f b && rm b; make || rm c; if make; then rm d; fi");
    let removals = facts.commands.iter().filter(|command| command.line().starts_with("rm"));
    assert_eq!(removals.map(|command| command.is_conditional).collect::<Vec<_>>(), [false, true, true, true]);
    assert!(!facts.commands.iter().any(Command::is_doubtful));
}

#[test]
fn secrets_installed_software_and_other_machines_files_are_not_read() {
    for command in [
        "source .env; bash ~/.aws/credentials; make -f ~/.config/acs/hmac.key; psql -f ~/.pgpass",
        "/usr/bin/tool; node_modules/.bin/tool; . .venv/bin/activate; . ~/.nvm/nvm.sh",
        "ssh prod 'make; npm test; ./x.sh'; docker exec web make; docker run -v .:/app -w /app node npm test",
    ] {
        assert!(facts_with("TOKEN=1", command).scripts.is_empty(), "{command}");
    }
}
