//! Programs whose danger shows in their subcommand, kept as tables.
//!
//! A row is `(programs, pattern)`. The pattern's words are matched against the operands in order,
//! from the first; later operands do not matter.
//!
//! | Word | Matches |
//! |---|---|
//! | `rm\|delete-*` | an operand that is one of these; `*` may start or end a choice |
//! | `..` | any number of operands |
//! | `::` | any number of command groups: operands up to a verb such as `list` or `create` |
//! | `+-v\|--volumes` | requires one of these options, anywhere |
//! | `!--local` | forbids them |
//! | `!RAILS_ENV=test` | the same, for an argument or for a variable that the command line sets |
//!
//! The tables do not list each program's options. The word after an option may be its value, so it
//! may be skipped. `--help`, `--dry-run` and their like make any row harmless.

mod data;
mod infrastructure;
mod secrets;

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Call;
use crate::Hazard;
use crate::eval::Scope;
use crate::value::{Origin, Value};
use crate::wildcard::listed;

type Row = (&'static str, &'static str);

const TABLES: [(&[Row], Hazard); 10] = [
    (data::DATABASES, Hazard::DropsData),
    (data::CACHES, Hazard::FlushesCache),
    (data::VOLUMES, Hazard::DeletesVolume),
    (data::DISKS, Hazard::ErasesDisk),
    (data::WORK_TREES, Hazard::DiscardsChanges),
    (infrastructure::RESOURCES, Hazard::DestroysResource),
    (infrastructure::SCHEDULES, Hazard::ChangesSchedule),
    (infrastructure::HOOKLESS_AGENTS, Hazard::SkipsHooks),
    (secrets::ACCOUNTS, Hazard::DeletesAccount),
    (secrets::PRINTERS, Hazard::PrintsSecret),
];

const REHEARSALS: &str = "--help -help --dry-run --dry-run=client --dry-run=server --dry-run=true --dryrun --dry_run --dry \
    --preview --preview-only --pretend --what-if --noop --generate-cli-skeleton* --validate-only";

/// Verbs that end a command's name, so that a `delete` after one is only a name or a value.
const OTHER_VERBS: &str = "list ls show describe get read view create add set update upload download query tail";

static PATTERNS: LazyLock<HashMap<&str, Vec<(&str, Hazard)>>> = LazyLock::new(|| {
    let mut by_program = HashMap::<_, Vec<_>>::new();
    for (rows, hazard) in TABLES {
        for (programs, pattern) in rows {
            programs
                .split_whitespace()
                .for_each(|program| by_program.entry(program).or_default().push((*pattern, hazard)));
        }
    }
    by_program
});

/// An argument that is not an option.
struct Operand<'a> {
    text: &'a str,
    follows_option: bool,
}

/// Records the hazards of the rows that match. A printed secret is returned instead, because it
/// matters only if the agent gets to see it.
pub(super) fn apply(call: &mut Call<'_>) -> Value {
    let Some(patterns) = PATTERNS.get(call.name) else { return Value::default() };
    let own = call.args.split(|arg| arg.text == "--").next().unwrap_or_default();
    let is_help = |arg: Option<&Value>| arg.is_some_and(|arg| listed("help -h", arg));
    if own.iter().any(|arg| listed(REHEARSALS, arg))
        || is_help(own.last())
        || own.first().is_some_and(|arg| arg.text == "help")
    {
        return Value::default();
    }
    let after_option = |at: usize| at > 0 && own[at - 1].starts_with('-') && !own[at - 1].contains('=');
    let operands = own.iter().enumerate().filter(|(_, arg)| !arg.starts_with('-'));
    let operands: Vec<_> = operands.map(|(at, text)| Operand { text, follows_option: after_option(at) }).collect();
    let mut secret = Value::default();
    for (_, hazard) in
        patterns.iter().filter(|(pattern, _)| matches(pattern, &operands, own, &call.shell.scope)).collect::<Vec<_>>()
    {
        match hazard {
            Hazard::PrintsSecret => secret = Value::from_origin(Origin::Secret(call.index)),
            _ => call.hazard(*hazard),
        }
    }
    secret
}

fn matches(pattern: &str, operands: &[Operand<'_>], args: &[Value], scope: &Scope) -> bool {
    let (conditions, words): (Vec<&str>, Vec<&str>) =
        pattern.split_whitespace().partition(|word| word.starts_with(['+', '!']));
    let is_set = |setting: &str| {
        let (name, value) = setting.split_once('=').unwrap_or_default();
        scope.assigned(name).is_some_and(|values| values.iter().any(|set| listed(value, set)))
    };
    let is_given = |names: &str| is_set(names) || args.iter().any(|arg| is_option(names, arg));
    let holds = |condition: &&str| is_given(&condition[1..]) == condition.starts_with('+');
    starts_with(&words, operands) && conditions.iter().all(holds)
}

fn starts_with(words: &[&str], operands: &[Operand<'_>]) -> bool {
    // `reached[n]` says that the first `n` words can match the operands so far.
    let mut reached = vec![false; words.len() + 1];
    reached[0] = true;
    for operand in operands {
        let is_group = !listed(OTHER_VERBS, operand.text);
        for (at, word) in words.iter().enumerate() {
            reached[at + 1] |= reached[at] && matches!(*word, ".." | "::");
        }
        for (at, word) in words.iter().enumerate().rev() {
            reached[at + 1] |= reached[at] && listed(word, operand.text);
            reached[at] &= *word == ".." || (*word == "::" && is_group) || operand.follows_option;
        }
    }
    reached[words.len()]
}

/// Whether `arg` is one of `names`, with or without a value, alone or in a short cluster.
fn is_option(names: &str, arg: &str) -> bool {
    let cluster =
        arg.strip_prefix('-').filter(|letters| letters.len() <= 3 && letters.chars().all(|c| c.is_ascii_alphabetic()));
    listed(names, arg)
        || arg.split_once('=').is_some_and(|(name, value)| value != "false" && listed(names, name))
        || cluster.is_some_and(|letters| letters.chars().any(|letter| listed(names, &format!("-{letter}"))))
}
