//! The words in a rule's `command`.
//!
//! Read narrowly, a command must start with exactly those words. Read broadly, its options may be anywhere and in any
//! spelling: `kubectl --context prod` also matches `kubectl get pods --context=prod`.

use acs_shell::{Command, Word, listed, wildcard_match};

use super::push;
use crate::call::AnalyzedCall;

/// No real cluster of short options is longer. `-auto-approve` and `-delete` are single options.
const LONGEST_CLUSTER: usize = 5;

/// Programs whose names may end in a version.
const VERSIONED: &str = "python pip node ruby php perl lua gcc psql";

/// A pattern's words. Quotes hold a word together: `psql -c 'DROP TABLE*'`. `None` if one is not closed.
pub(super) fn words(pattern: &str) -> Option<Vec<String>> {
    if pattern.contains(['"', '\'']) {
        return shlex::split(pattern);
    }
    Some(pattern.split_whitespace().map(str::to_owned).collect())
}

/// Whether the command at `at` matches `pattern`.
pub(super) fn matches(call: &AnalyzedCall<'_>, at: usize, pattern: &str, broadly: bool) -> bool {
    let command = &call.facts.commands[at];
    let program = pattern.split_whitespace().next().and_then(|program| program.rsplit('/').next()).unwrap_or("");
    let Some((name, arguments)) = command.argv.split_first() else { return false };
    let program = program.trim_matches(['"', '\'']);
    // `pip` is also called `pip3`, and `python` `python3.12`.
    let unversioned = |name: &'_ str| name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').to_owned();
    let is_version = || broadly && listed(VERSIONED, &unversioned(name)) && unversioned(program) == unversioned(name);
    if !wildcard_match(program, name) && !is_version() {
        return false;
    }
    let Some(words) = words(pattern).filter(|words| !words.is_empty()) else { return false };
    if !broadly && !is_same_file(call, command, &words[0]) {
        return false;
    }
    let words: Vec<&str> = words.iter().skip(1).map(String::as_str).collect();
    let reader = Reader { call, command, arguments, broadly };
    if !broadly {
        return reader.starts_with(&words);
    }
    // The `-R` of `ssh box ls -R` is not ssh's, unless the pattern goes on to name `ls`.
    let own = call.facts.own_arguments(at);
    let names_inner = arguments.get(own.len()).is_some_and(|inner| words.iter().any(|word| reader.agree(word, inner)));
    let scope = if names_inner || own.len() == arguments.len() { arguments } else { own };
    let reader = Reader { arguments: scope, ..reader };
    reader.has_all(&words) || push::matches(call, at, &words, &|options| reader.has_all(options))
}

/// Whoever allows `./scripts/deploy.sh` has not allowed `/tmp/deploy.sh`.
fn is_same_file(call: &AnalyzedCall<'_>, command: &Command, program: &str) -> bool {
    if !program.contains('/') {
        return true;
    }
    let place = &call.place;
    let is_absolute = program.starts_with(['/', '~', '$']);
    // With no folder, it is found on the `PATH`.
    let (Some(written), Some(folder)) = (&command.program_path, &command.folder) else { return is_absolute };
    let run = folder.join_word(written);
    let mut meant: Vec<_> = place.roots.iter().map(|root| root.join(program)).collect();
    meant.push(place.resolve(program));
    let is_as_written = written.as_str().trim_start_matches("./") == program.trim_start_matches("./");
    (is_as_written && place.in_project(&run)) || meant.iter().any(|file| wildcard_match(file.text(), run.text()))
}

/// One command's arguments, tried against a pattern's words.
#[derive(Clone, Copy)]
struct Reader<'a> {
    call: &'a AnalyzedCall<'a>,
    command: &'a Command,
    arguments: &'a [Word],
    broadly: bool,
}

/// One option that a command was given.
struct Given<'a> {
    name: String,
    /// What is attached to it, or else the next argument.
    value: Option<&'a str>,
    is_attached: bool,
}

impl<'a> Reader<'a> {
    fn starts_with(&self, words: &[&str]) -> bool {
        let mut arguments = self.arguments.iter();
        words.iter().all(|word| arguments.next().is_some_and(|argument| self.agree(word, argument)))
    }

    fn has_all(&self, words: &[&str]) -> bool {
        let given = if words.iter().any(|word| is_option(word)) { self.given() } else { Vec::new() };
        let mut next_operand = 0;
        let mut may_skip_any = false;
        // Whether the last option has a value in the command, and not the one that follows it in the pattern.
        let mut has_other_value = false;
        let mut rest = words;
        while let Some(word) = rest.split_off_first() {
            if *word == "*" {
                may_skip_any = true;
            } else if is_option(word) {
                let found = self.options_for(word, &given);
                if found.is_empty() {
                    return false;
                }
                let wanted = rest.first().filter(|next| !is_option(next) && !word.contains('='));
                let has_it = |wanted: &&str| found.iter().any(|option| self.is_value(wanted, option));
                has_other_value = found.iter().all(|option| option.value.is_some());
                if wanted.is_some_and(has_it) {
                    rest = &rest[1..];
                    has_other_value = false;
                }
            } else {
                let Some(place) = self.operand(word, next_operand, may_skip_any) else { return false };
                // `--context prod` does not match `--context dev -n prod`.
                if has_other_value && self.follows_option(place) {
                    return false;
                }
                (next_operand, may_skip_any, has_other_value) = (place + 1, false, false);
            }
        }
        true
    }

    /// The place of the operand that matches `word`, from `start` on. Options and their values may come first.
    fn operand(&self, word: &str, start: usize, may_skip_any: bool) -> Option<usize> {
        let agrees = |place: usize| self.agree(word, &self.arguments[place]);
        // `cargo +nightly publish`
        // `docker container run` is `docker run`.
        let is_group = |place: usize| {
            place == 0
                && listed("docker podman", &self.command.argv[0])
                && listed("container image", &self.arguments[0])
        };
        let may_skip = |place: usize| {
            self.arguments[place].starts_with(['-', '+']) || self.follows_option(place) || is_group(place)
        };
        let end = (start..self.arguments.len()).find(|&place| agrees(place) || !(may_skip_any || may_skip(place)))?;
        agrees(end).then_some(end)
    }

    fn follows_option(&self, place: usize) -> bool {
        place > 0 && is_option(&self.arguments[place - 1]) && !self.arguments[place - 1].contains('=')
    }

    /// The given options that `word` asks for. For a cluster such as `-rf`, those of its last letter if all are there.
    fn options_for<'g>(&self, word: &str, given: &'g [Given<'a>]) -> Vec<&'g Given<'a>> {
        let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        let called = |name: &str| -> Vec<&Given<'_>> {
            let is_off = |option: &Given<'_>| option.is_attached && option.value == Some("false");
            let has_value = |option: &Given<'_>| value.map_or(!is_off(option), |value| self.is_value(value, option));
            given.iter().filter(|option| self.is_same_option(name, &option.name) && has_value(option)).collect()
        };
        let whole = called(name);
        let letters = &name[1..];
        if !whole.is_empty() || letters.len() > LONGEST_CLUSTER || !letters.chars().all(|c| c.is_ascii_alphabetic()) {
            return whole;
        }
        let mut each: Vec<_> = letters.chars().map(|letter| called(&format!("-{letter}"))).collect();
        if each.iter().any(Vec::is_empty) { Vec::new() } else { each.pop().unwrap_or_default() }
    }

    fn is_same_option(&self, wanted: &str, given: &str) -> bool {
        // Terraform takes `-auto-approve` and `--auto-approve` alike.
        let is_long = |name: &str| name.trim_start_matches('-').len() > 1;
        let is_same_long = is_long(wanted) && wanted.trim_start_matches('-') == given.trim_start_matches('-');
        wanted == given
            || is_same_long
            || (wanted.contains('*') && wildcard_match(wanted, given))
            || self.command.are_synonyms(wanted, given)
    }

    fn is_value(&self, wanted: &str, option: &Given<'_>) -> bool {
        option.value.is_some_and(|value| self.agree(wanted, value))
    }

    /// Each option in the arguments, in each way that it can be read.
    fn given(&self) -> Vec<Given<'a>> {
        let all: Vec<&str> = self.command.leading_options.iter().chain(self.arguments).map(Word::as_str).collect();
        let mut given = Vec::new();
        for (place, argument) in all.iter().enumerate().filter(|(_, argument)| is_option(argument)) {
            let next = all.get(place + 1).copied().filter(|next| !is_option(next));
            let mut add = |name: &str, attached: Option<&'a str>| {
                given.push(Given { name: name.to_owned(), value: attached.or(next), is_attached: attached.is_some() });
            };
            match argument.split_once('=') {
                Some((name, value)) => add(name, Some(value)),
                None => add(argument, None),
            }
            for (offset, letter) in self.short_options(argument).char_indices() {
                let after = argument[offset + 2..].trim_start_matches('=');
                add(&format!("-{letter}"), Some(after).filter(|after| !after.is_empty()));
            }
        }
        given
    }

    /// The letters that are options: `fNR` in `-fNR0:db:5432`, and `l` in `-lRoot`.
    fn short_options(&self, argument: &'a str) -> &'a str {
        let text = &argument[1..];
        let letters = &text[..text.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(text.len())];
        if let Some(last) = letters.find(|letter| self.command.takes_value(&format!("-{letter}"))) {
            return &letters[..=last];
        }
        // We know the values of a program that has a row, so all the rest are options: `curl -fsSLkv`.
        let is_short = letters.len() <= LONGEST_CLUSTER || self.command.valued_options().contains(" --");
        let is_cluster = is_short && !text[letters.len()..].starts_with(['-', ' ']);
        if is_cluster { letters } else { &letters[..letters.len().min(1)] }
    }

    fn agree(&self, word: &str, argument: &str) -> bool {
        // Whoever allows `rm -r /srv/cache/*` has allowed neither `/srv/cache/../www` nor `/srv/cache/$X`.
        let may_lead_out = argument.contains('…') || argument.split('/').any(|name| name == "..");
        if word != argument && word.contains('/') && may_lead_out && !self.broadly {
            return false;
        }
        word == argument
            || (word.contains(['*', '?']) && wildcard_match(word, argument))
            // The shell has written the home out.
            || (word.starts_with(['~', '$'])
                && wildcard_match(self.call.place.resolve(word).text(), argument.trim_end_matches('/')))
            || (self.broadly && !is_option(word) && self.agree_loosely(word, argument))
    }

    fn agree_loosely(&self, word: &str, argument: &str) -> bool {
        // `kubectl delete namespace/shop`
        let kind = argument.split_once('/').map_or(argument, |(kind, _)| kind);
        // Whoever writes `rails db:migrate:*` or `make deploy.*` means the bare word too.
        let bare = word.strip_suffix(":*").or_else(|| word.strip_suffix(".*")).unwrap_or(word);
        let as_path = |text: &'_ str| text.trim_start_matches("./").trim_end_matches('/').to_ascii_lowercase();
        (!as_path(bare).is_empty() && as_path(bare) == as_path(argument))
            || (word.ends_with(".*") && !bare.is_empty() && !bare.contains(['.', '/']) && argument.starts_with(bare))
            || self.command.are_synonyms(word, kind)
    }
}

fn is_option(word: &str) -> bool {
    word.starts_with('-') && !matches!(word, "-" | "--")
}
