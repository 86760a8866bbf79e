//! One order for a command's arguments, so that a waiver holds when its options are moved.
//!
//! An option keeps the word after it unless it is known to take no value. So `psql -h a -d b` is `psql -d b -h a`,
//! and never `psql -h b -d a`. Operands keep their order.

use acs_shell::{Word, listed};

/// Options that spare a prompt or some output, and leave the target as it is.
const INCIDENTAL: &str = "-y --yes -q --quiet --verbose -auto-approve --auto-approve";
/// Programs to which `--force` is one of those. To others it may mean more: `aws s3 rb --force` empties the bucket.
const FORCE_SPARES_PROMPT: &str = "rm prisma dropdb";
const FORCE: &str = "--force";
/// Of these, the last decides.
const MODES: &str = "--hard --soft --mixed --merge --keep";
/// Long options that take no value in any common program.
const SWITCHES: &str = "--no-* --force-* --hard --soft --mixed --staged --worktree --discard-changes --delete \
    --delete-* --recursive --all --all-namespaces --prune --tags --follow-tags --mirror --atomic --set-upstream \
    --dry-run --if-exists --volumes --remove-orphans --purge --global --now --confirm --skip-* --accept-data-loss \
    --silent --echo --interactive --ignore-not-found --progress -destroy -no-color";
/// Programs whose short options may be joined, as in `-fd`, each with the letters that take no value.
const SHORT_SWITCHES: [(&str, &str); 6] = [
    ("git", "adDfnpqruvxX"),
    ("rm rmdir cp mv ln chmod chown chgrp", "adfinpRrv"),
    ("rsync", "ahPqrvz"),
    ("docker podman docker-compose", "afq"),
    ("psql dropdb", "eqwX"),
    ("curl", "fkLsSv"),
];
/// `find . -delete -name a` deletes everything, and `find . -name a -delete` does not.
const ORDER_MATTERS: &str = "find ffmpeg test [ iptables";
/// Of these, the first that fits a file decides.
const FILTERS: &str = "--include* --exclude* --filter*";

/// The operands of `program` as they came, then its options by name. `None` if a word is not known.
pub(super) fn sorted<'w>(program: &Word, arguments: impl IntoIterator<Item = &'w Word>) -> Option<Vec<String>> {
    let known = |word: &'w Word| word.is_known().then(|| word.as_str());
    let words: Vec<&str> = arguments.into_iter().map(known).collect::<Option<_>>()?;
    if listed(ORDER_MATTERS, program) {
        return Some(words.into_iter().map(String::from).collect());
    }
    let letters = SHORT_SWITCHES.iter().find(|(programs, _)| listed(programs, program));
    let (mut operands, mut options) = split(&words, letters.map_or("", |(_, letters)| letters));
    for option in options.iter_mut().filter(|option| *option == "-f") {
        FORCE.clone_into(option);
    }
    let spares_prompt = listed(FORCE_SPARES_PROMPT, program) || operands.iter().any(|operand| operand == "prune");
    for incidental in INCIDENTAL.split(' ').chain(spares_prompt.then_some(FORCE)) {
        if let Some(at) = options.iter().position(|option| option == incidental) {
            options.remove(at);
        }
    }
    // `-h prod` and `--host test` may be one option, of which the last wins.
    let has_value = |option: &&String| !option.starts_with("--") && option.len() > 2;
    let valued_letters: String = options.iter().filter(has_value).map(|option| sort_key(option)).collect();
    let valued_letters = valued_letters.to_lowercase();
    options.sort_by_cached_key(|option| {
        let key = sort_key(option);
        let first = key.chars().next().map(|letter| letter.to_ascii_lowercase());
        first.filter(|letter| valued_letters.contains(*letter)).map_or_else(|| key.to_owned(), String::from)
    });
    operands.push(format!("{} options", options.len()));
    operands.append(&mut options);
    Some(operands)
}

/// The operands, and the options as `NAME` or `NAME=VALUE`. `letters` are the short options that take no value.
fn split(words: &[&str], letters: &str) -> (Vec<String>, Vec<String>) {
    let mut operands = Vec::new();
    let mut options = Vec::new();
    let mut rest = words.iter().copied().peekable();
    while let Some(word) = rest.next() {
        if word == "--" {
            operands.push(word.to_owned());
            operands.extend(rest.by_ref().map(String::from));
        } else if !is_option(word) {
            operands.push(word.to_owned());
        } else if word[1..].chars().all(|letter| letters.contains(letter)) {
            options.extend(word[1..].chars().map(|letter| format!("-{letter}")));
        } else if word.contains('=') || listed("-f --force", word) || listed(INCIDENTAL, word) || listed(SWITCHES, word)
        {
            options.push(word.to_owned());
        } else {
            let value = rest.next_if(|next| !is_option(next));
            options.push(value.map_or_else(|| word.to_owned(), |value| format!("{word}={value}")));
        }
    }
    (operands, options)
}

/// Not `-` alone, nor SQL that begins with a comment.
fn is_option(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-') && !name(word).contains(char::is_whitespace)
}

/// Options with one key keep their order, since the last of `--tags` and `--no-tags` wins.
fn sort_key(option: &str) -> &str {
    let name = name(option);
    if listed(FILTERS, name) {
        return "filter";
    }
    if listed(MODES, name) {
        return "mode";
    }
    let bare = name.trim_start_matches('-');
    // The last of these wins too: `psql -hprod -h test`.
    let is_short = !name.starts_with("--");
    if is_short { &bare[..bare.ceil_char_boundary(1)] } else { bare.strip_prefix("no-").unwrap_or(bare) }
}

fn name(option: &str) -> &str {
    option.split_once('=').map_or(option, |(name, _)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(line: &str) -> Vec<String> {
        let words: Vec<Word> = line.split(' ').map(Word::from).collect();
        sorted(&words[0], &words[1..]).unwrap()
    }

    #[test]
    fn options_may_move_with_their_values() {
        for (one, other) in [
            ("git clean -fdx", "git clean -x -d -f"),
            ("git reset --hard HEAD~1", "git reset HEAD~1 --hard"),
            ("git push -uf origin a", "git push origin a --force -u"),
            ("psql -h a -d b", "psql -d b -h a"),
            ("kubectl --context a delete ns b", "kubectl delete ns b --context=a"),
            ("aws s3 rm --recursive s3://a", "aws s3 rm s3://a --recursive"),
        ] {
            assert_eq!(of(one), of(other));
        }
    }

    #[test]
    fn an_order_that_means_something_is_kept() {
        for (one, other) in [
            ("psql -h a -d b", "psql -h b -d a"),
            ("psql -h a -h b", "psql -h b -h a"),
            ("psql -ha -h b", "psql -h b -ha"),
            ("psql -h a --host b", "psql --host b -h a"),
            ("kubectl delete -n a --namespace b", "kubectl delete --namespace b -n a"),
            ("git reset --hard --soft", "git reset --soft --hard"),
            ("git push origin +a b", "git push -f origin +a b"),
            ("aws s3 rb s3://a", "aws s3 rb s3://a --force"),
            ("git push -f a b", "git push -f b a"),
            ("git push --tags --no-tags", "git push --no-tags --tags"),
            ("git clean -ffd", "git clean -fd"),
            ("git checkout a -- b", "git checkout -- a b"),
            ("find . -name a -delete", "find . -delete -name a"),
            ("aws s3 rm a --exclude * --include b", "aws s3 rm a --include b --exclude *"),
        ] {
            assert_ne!(of(one), of(other));
        }
    }
}
