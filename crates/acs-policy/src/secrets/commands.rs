//! Secrets that are known by their place in a command: `curl -u me:PASSWORD`, `echo PASSWORD | sudo -S`.

use std::ops::Range;

use acs_shell::listed;

use super::names::{self, Secrecy};
use super::programs::{self, Part, Place};
use super::values::{self, Look, is_among};
use super::words::{self, Command, Word};

/// How deep commands are followed into quotes, as in `ssh host "sh -c 'mysql -pX'"`.
const DEEPEST_QUOTE: usize = 3;
/// How many of a command's first words may be its program, behind the likes of `sudo` and `docker exec`.
const LATEST_PROGRAM: usize = 40;
const MOST_VARIABLES: usize = 64;

/// The secrets of the commands in `text`, and those of `labelled` as far as they hide no command or target.
pub(super) fn find(text: &str, labelled: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let commands = words::split(Word { text, start: 0 });
    let mut secrets = Vec::new();
    collect(&commands, 0, &mut secrets);
    secrets.extend(values_behind(&secrets, &commands));
    secrets.retain(|secret| !values::is_reference(secret.text) && !values::may_be_command(secret.text));

    // A secret never reaches past its word, whatever its quotes seem to say.
    let mut ends: Vec<usize> = commands.iter().flat_map(all_words).map(|word| word.range().end).collect();
    ends.sort_unstable();
    let within_word = |range: Range<usize>| {
        let end = ends.get(ends.partition_point(|end| *end <= range.start));
        range.start..end.map_or(range.end, |end| range.end.min(*end))
    };
    let mut found: Vec<_> = secrets.into_iter().map(Word::range).chain(labelled.into_iter().map(within_word)).collect();
    let targets = variables_used_as_targets(&commands);
    found.retain(|secret| {
        let before = text[..secret.start].trim_end_matches(['"', '\'']).strip_suffix('=');
        !before.is_some_and(|before| targets.iter().any(|name| before.ends_with(name)))
    });
    found
}

fn all_words<'a>(command: &Command<'a>) -> impl Iterator<Item = Word<'a>> {
    command.words.iter().copied().chain(command.input).chain(command.output)
}

/// `X` in `P=X; mysql -p$P`, where the secret's place has only a variable.
fn values_behind<'a>(secrets: &[Word<'a>], commands: &[Command<'a>]) -> Vec<Word<'a>> {
    let names: Vec<&str> = secrets.iter().filter_map(variable).take(MOST_VARIABLES).collect();
    let is_assigned = |word: &&Word<'a>| word.text.split_once('=').is_some_and(|(name, _)| names.contains(&name));
    commands.iter().flat_map(|command| &command.words).filter(is_assigned).filter_map(|word| word.after('=')).collect()
}

/// `TOKEN` in `TOKEN=docs; rm -r $TOKEN` or in `echo $TOKEN | sh`, where an approver needs its value.
fn variables_used_as_targets<'a>(commands: &[Command<'a>]) -> Vec<&'a str> {
    let is_shell = |words: &[Word<'_>]| words.first().is_some_and(|word| listed("sh bash zsh dash ksh", word.text));
    let targets = commands.iter().enumerate().flat_map(|(index, command)| {
        let words = from_program(command);
        let is_piped_to_shell = command.is_piped
            && commands.get(index + 1).map(from_program).is_some_and(|reader| reader.len() == 1 && is_shell(reader));
        let count = match words {
            [program, ..] if listed("rm rmdir mv cd shred dropdb eval", program.text) => words.len(),
            [program, ..] if is_piped_to_shell && listed("echo printf", program.text) => words.len(),
            [_, option, ..] if is_shell(words) && option.text.starts_with('-') && option.text.ends_with('c') => 3,
            _ => 1,
        };
        words.iter().take(count).chain(command.input.as_ref().filter(|_| is_shell(words)))
    });
    targets.filter_map(variable).take(MOST_VARIABLES).collect()
}

/// Its words, without `sudo` and the assignments before its program.
fn from_program<'c, 'a>(command: &'c Command<'a>) -> &'c [Word<'a>] {
    let program = command.words.iter().position(|word| word.text != "sudo" && !word.text.contains('='));
    &command.words[program.unwrap_or(command.words.len())..]
}

/// `A` for `$A` or `"${A}/b"`.
fn variable<'a>(word: &Word<'a>) -> Option<&'a str> {
    let name = word.unquoted().text.strip_prefix('$')?.trim_start_matches('{');
    name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().filter(|name| !name.is_empty())
}

fn collect<'a>(commands: &[Command<'a>], depth: usize, secrets: &mut Vec<Word<'a>>) {
    for (index, command) in commands.iter().enumerate() {
        let words = command.words.as_slice();
        if !words.first().is_some_and(|first| listed(programs::PLAIN_PROGRAMS, first.text)) {
            secrets.extend(by_program(words));
            secrets.extend(by_option_name(words));
            secrets.extend(by_setting_name(words));
            secrets.extend(by_convention(words));
        }
        secrets.extend(given_as_input(command));
        let reader = if command.is_piped { commands.get(index + 1) } else { None };
        secrets.extend(printed(command, reader));
        if depth < DEEPEST_QUOTE {
            for script in command.words.iter().filter_map(|word| quoted_script(*word)) {
                collect(&words::split(script), depth + 1, secrets);
            }
            if let Some(input) = command.input {
                collect(&words::split(input.unquoted()), depth + 1, secrets);
            }
        }
    }
}

/// The text in a word's quotes or in a comment, if it has several words.
fn quoted_script(word: Word<'_>) -> Option<Word<'_>> {
    if word.text.starts_with("# ") {
        return Some(word.skip(2));
    }
    if !word.text.contains(' ') {
        return None;
    }
    let quote = word.text.find(['"', '\''])?;
    Some(word.skip(quote).unquoted())
}

/// What the table of programs says.
fn by_program<'a>(words: &[Word<'a>]) -> Vec<Word<'a>> {
    let mut secrets = Vec::new();
    if words.len() < 2 {
        return secrets;
    }
    // Each row that applies, and where its program is.
    let mut rows: Vec<(usize, usize)> = programs::rows_of("*").iter().map(|&row| (row, 0)).collect();
    for (at, word) in words.iter().take(LATEST_PROGRAM).enumerate() {
        let name = word.text.rsplit(['/', '\\']).next().unwrap_or_default().trim_end_matches(".exe");
        rows.extend(programs::rows_of(name).iter().map(|&row| (row, at)));
    }
    rows.sort_unstable();
    // In `docker exec mysql mysql -pX`, the first is a container. The words after it include the second's.
    rows.dedup_by_key(|(row, _)| *row);
    for (row, at) in rows {
        let (_, verbs, place, part) = &programs::ROWS[row];
        let Some(arguments) = after_verbs(&words[at + 1..], verbs) else { continue };
        secrets.extend(at_place(arguments, *place).into_iter().filter_map(|word| part_of(word, *part)));
    }
    secrets
}

/// The words after the last of `verbs`, if all of those come in order.
fn after_verbs<'w, 'a>(words: &'w [Word<'a>], verbs: &str) -> Option<&'w [Word<'a>]> {
    verbs.split_whitespace().try_fold(words, |rest, verb| {
        let at = rest.iter().position(|word| word.text.eq_ignore_ascii_case(verb))?;
        Some(&rest[at + 1..])
    })
}

fn at_place<'a>(arguments: &[Word<'a>], place: Place) -> Vec<Word<'a>> {
    let mut operands = arguments.iter().copied().filter(|word| !word.text.starts_with(['-', '/']));
    match place {
        Place::Value(options) => {
            let values = (0..arguments.len()).filter_map(|at| option_value(&arguments[at..], options));
            // The port in `sshpass -p X ssh -p 2222` or `docker run --name mongo -p 27017:27017`.
            values.filter(|value| !is_port(value.text)).collect()
        }
        Place::Joined(options) => {
            let joined = |word: &Word<'a>| {
                let word = word.unquoted();
                options.split(' ').find(|option| word.text.starts_with(option)).map(|option| word.skip(option.len()))
            };
            arguments.iter().filter_map(joined).filter(|value| !is_port(value.text)).collect()
        }
        // `vault login method=x` names a setting.
        Place::Operand(index) => operands.nth(index).filter(|word| !is_setting(word.text)).into_iter().collect(),
        Place::Last(least) => {
            let count = arguments.iter().filter(|word| !word.text.starts_with('-')).count();
            if count >= least { Vec::from_iter(operands.next_back()) } else { Vec::new() }
        }
        Place::Operands => operands.collect(),
    }
}

/// The value that `words` start by giving to one of `options`.
fn option_value<'a>(words: &[Word<'a>], options: &str) -> Option<Word<'a>> {
    let word = words[0];
    let next = words.get(1).copied().filter(|next| !next.text.starts_with('-'));
    options.split(' ').find_map(|option| {
        let is_letter = option.len() == 2 && option.starts_with('-');
        match word.text.strip_prefix(option) {
            Some("") => next,
            Some(rest) if rest.starts_with('=') => Some(word.skip(option.len() + 1)),
            // `-uNAME:X` has a value, but `-keyout` is another option.
            Some(rest) if is_letter && !rest.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-') => {
                Some(word.skip(option.len()))
            }
            // The last letter of `curl -su`.
            None if is_letter && is_cluster(word.text) && word.text.ends_with(&option[1..]) => {
                next.filter(|next| next.text.contains(':') || option == "-P")
            }
            _ => None,
        }
    })
}

fn is_cluster(word: &str) -> bool {
    word.strip_prefix('-').is_some_and(|letters| letters.len() <= 6 && letters.chars().all(|c| c.is_ascii_alphabetic()))
}

/// `22`, `8080:80` or `127.0.0.1:53:53/udp`.
fn is_port(word: &str) -> bool {
    let word = word.trim_matches(['"', '\'']).trim_end_matches("/udp").trim_end_matches("/tcp");
    word.split([':', '.', '-', ',']).all(|number| number.parse::<u16>().is_ok())
}

fn is_setting(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, value)| {
        name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') && !value.trim_matches('=').is_empty()
    })
}

fn part_of(word: Word<'_>, part: Part) -> Option<Word<'_>> {
    match part {
        Part::Whole => Some(word.unquoted()),
        Part::OracleLogin => Some(word.after('/')?.before('@').unquoted()),
        Part::After(mark) => {
            let secret = word.after(mark)?;
            // In `curl -u KEY:` and `curl -u KEY:X` the user's name is the secret.
            let user = word.unquoted().before(mark);
            if mark == ':' && (is_among("x api_token", secret.text) || secret.text.is_empty()) {
                return Some(user.unquoted());
            }
            // `docker run --user 1000:1000` and `--user app:app` name a group.
            let is_group = mark == ':' && (is_port(secret.text) && is_port(user.text) || secret.text == user.text);
            (!is_group && !secret.text.starts_with("//")).then_some(secret)
        }
    }
}

/// `--password X`, `-storepass X` and `--api-key=X`, whatever the program.
fn by_option_name<'a>(words: &[Word<'a>]) -> Vec<Word<'a>> {
    let only_prompts = words.iter().any(|word| listed(programs::PROMPTING_PROGRAMS, word.text));
    let secret_of = |(at, word): (usize, &Word<'a>)| {
        let name = word.text.split('=').next().filter(|name| name.starts_with('-') && name.len() > 3)?;
        if !name.bytes().all(names::in_name) {
            return None;
        }
        let secrecy = names::secrecy(name)?;
        let next = words.get(at + 1).filter(|next| !next.text.starts_with('-') && !only_prompts);
        let value = if name == word.text { next?.unquoted() } else { word.after('=')? };
        // OpenSSL's `-pass pass:X` is masked by its label, and `env:NAME` is no secret.
        let names_source = ["pass:", "env:", "file:", "id="].iter().any(|start| value.text.starts_with(start));
        let least = match secrecy {
            Secrecy::Possible => Look::Generated,
            // `--secret prod-db` says which secret, and `--auth basic` how.
            _ if listed("secret auth credential credentials", name.trim_start_matches('-')) => Look::Mixed,
            Secrecy::Password | Secrecy::Key => Look::Placeholder,
        };
        let is_login = value.text.contains(':') && listed("--auth --creds --credentials --basic-auth", name);
        (values::look(value.text) >= least && !names_source && !is_login).then_some(value)
    };
    words.iter().enumerate().filter_map(secret_of).collect()
}

/// `npm config set _authToken X`, and the whole word of `PASSWORD=it\'s` or `-e 'PASSWORD=a;b'`.
fn by_setting_name<'a>(words: &[Word<'a>]) -> Vec<Word<'a>> {
    let is_secret = |name: &str| matches!(names::secrecy(name), Some(Secrecy::Password | Secrecy::Key));
    let mut secrets = Vec::new();
    let mut follows_verb = false;
    for (at, word) in words.iter().enumerate() {
        let previous = at.checked_sub(1).map_or("", |before| words[before].text);
        if let Some((name, value)) = word.unquoted().text.split_once('=') {
            let is_quoted_in_part = word.text.starts_with(name) && value.contains(['"', '\'', '\\']);
            let is_variable = listed("-e --env --build-arg export env", previous) && names::is_capitals(name);
            let is_setting = !name.starts_with('-') && name.bytes().all(names::in_name) && !value.ends_with(',');
            if (is_quoted_in_part || is_variable) && is_setting && is_secret(name) {
                secrets.extend(word.after('='));
            }
        } else if follows_verb && !word.text.starts_with('-') {
            let name = word.unquoted().text;
            if is_secret(name) || name.starts_with("pypi-token.") {
                secrets
                    .extend(words.get(at + 1).filter(|next| !next.text.starts_with('-')).map(|next| next.unquoted()));
            }
        }
        let is_verb = is_among("set config setx setenv config:set env:set", word.text);
        follows_verb = is_verb || (follows_verb && word.text.starts_with('-'));
    }
    secrets
}

/// An unknown program's `-p`, when it has a user beside it or a value joined on, and that looks like a password.
fn by_convention<'a>(words: &[Word<'a>]) -> Vec<Word<'a>> {
    let has_user = words.iter().any(|word| listed("-u -U --user --username", word.text));
    let value_at = |at: usize| {
        let word = words[at].text;
        let is_option =
            if has_user { word.starts_with("-p") || word == "-P" } else { word.starts_with("-p") && word.len() > 7 };
        if is_option && !word.contains('=') { option_value(&words[at..], "-p -P") } else { None }
    };
    let is_password = |value: &Word<'_>| {
        values::look(value.text) >= Look::Mixed && value.text.len() >= 6 && !value.text.contains([':', '/'])
    };
    (0..words.len()).filter_map(value_at).map(Word::unquoted).filter(is_password).collect()
}

/// `docker login --password-stdin <<< X`, or the same with a here-document.
fn given_as_input<'a>(command: &Command<'a>) -> Vec<Word<'a>> {
    let Some(input) = command.input.map(Word::unquoted) else { return Vec::new() };
    // The lines after sudo's password are for the program that it runs.
    let count = if is_sudo_reading(&command.words) {
        1
    } else if reads_secret(&command.words) {
        usize::MAX
    } else {
        0
    };
    input.lines().take(count).collect()
}

/// What `echo` or `printf` gives to a reader of secrets, or writes to a file such as `token.txt`.
fn printed<'a>(command: &Command<'a>, reader: Option<&Command<'a>>) -> Vec<Word<'a>> {
    let Some((program, arguments)) = command.words.split_first() else { return Vec::new() };
    if !listed("echo printf", program.text) {
        return Vec::new();
    }
    let is_format = |word: &Word<'_>| program.text == "printf" && arguments.len() > 1 && word.text.contains('%');
    let texts = arguments.iter().map(|word| word.unquoted()).filter(|word| !listed("-n -e -en -ne", word.text));
    let texts = texts.filter(|word| !is_format(word));
    let reader = reader.map_or(&[][..], |reader| &reader.words);
    if is_sudo_reading(reader) || reads_secret(reader) {
        return texts.collect();
    }
    let file = command.output.and_then(|file| file.unquoted().text.rsplit('/').next()).unwrap_or_default();
    let is_for_secret = matches!(names::secrecy(file.trim_end_matches(".txt")), Some(Secrecy::Password | Secrecy::Key));
    let is_encoded = matches!(reader, [only] | [only, _] if only.text == "base64" && !reader.iter().any(|word| listed("-d -D --decode", word.text)));
    let is_one_secret =
        |word: &Word<'_>| !word.text.contains([' ', '\n', '/', '=']) && values::look(word.text) >= Look::Mixed;
    texts.filter(|word| (is_for_secret || is_encoded) && is_one_secret(word)).collect()
}

fn is_sudo_reading(words: &[Word<'_>]) -> bool {
    let Some(arguments) = after_verbs(words, "sudo") else { return false };
    let mut options = arguments.iter().take_while(|word| word.text.starts_with('-'));
    options.any(|word| word.text == "--stdin" || (is_cluster(word.text) && word.text.contains('S')))
}

fn reads_secret(words: &[Word<'_>]) -> bool {
    let is_option = |word: &Word<'_>| word.text.strip_suffix("-stdin").and_then(names::secrecy).is_some();
    // The input of `ssh login` is a script, and that of `grep passwd` is text.
    let takes_other_input = words.first().is_some_and(|first| {
        listed("ssh sh bash zsh xargs tee psql mysql", first.text) || listed(programs::PLAIN_PROGRAMS, first.text)
    });
    let is_reader = || programs::INPUT_READERS.iter().any(|verbs| after_verbs(words, verbs).is_some());
    words.iter().any(is_option) || (!takes_other_input && is_reader())
}
