//! Whether a program's arguments match the `pattern` of a `[[subcommand]]` row. `tables/README.md` has the language.
//!
//! The build script includes this file too, to try each row on its examples.

use crate::wildcard::listed;

/// With one of these, a command only says what it would do.
const DRY_RUN_OPTIONS: &str = "--help -help --dry-run --dry-run=client --dry-run=server --dry-run=true --dryrun \
    --dry_run --dry --preview --preview-only --pretend --what-if --noop --generate-cli-skeleton* --validate-only";

/// Verbs that end a command's name. The `delete` of `gcloud logging read delete` is only a value.
const OTHER_VERBS: &str = "list ls show describe get read view create add set update upload download query tail";

/// A pattern, taken apart.
pub(crate) struct Pattern<'a> {
    /// What the operands must be, in order.
    pub(crate) words: &'a [&'a str],
    /// The options or variables that must be there, without their `+`.
    pub(crate) required: &'a [&'a str],
    /// Those that must not, without their `!`.
    pub(crate) forbidden: &'a [&'a str],
}

/// A program's own arguments: those before any `--`.
pub(crate) struct Arguments<'a> {
    all: &'a [&'a str],
    operands: Vec<Operand<'a>>,
}

/// An argument that is not an option.
struct Operand<'a> {
    text: &'a str,
    /// Whether it may be the value of the option before it, as `prod` is in `--context prod`.
    follows_option: bool,
}

/// Says whether the command line has set a variable to one of some values: `is_set("RAILS_ENV", "test")`.
pub(crate) type IsSet<'a> = &'a dyn Fn(&str, &str) -> bool;

impl<'a> Arguments<'a> {
    /// `None` for a dry run or a request for help, which no row matches.
    pub(crate) fn read(args: &'a [&'a str]) -> Option<Self> {
        let all = args.split(|arg| *arg == "--").next().unwrap_or_default();
        let asks_for_help = all.first() == Some(&"help") || all.last().is_some_and(|arg| listed("help -h", arg));
        if asks_for_help || all.iter().any(|arg| listed(DRY_RUN_OPTIONS, arg)) {
            return None;
        }
        let mut operands = Vec::new();
        let mut follows_option = false;
        for text in all {
            if !text.starts_with('-') {
                operands.push(Operand { text, follows_option });
            }
            follows_option = text.starts_with('-') && !text.contains('=');
        }
        Some(Self { all, operands })
    }
}

impl Pattern<'_> {
    pub(crate) fn matches(&self, arguments: &Arguments<'_>, is_set: IsSet<'_>) -> bool {
        let is_given = |names: &&str| {
            let is_variable = names.split_once('=').is_some_and(|(name, values)| is_set(name, values));
            is_variable || arguments.all.iter().any(|arg| is_option(names, arg))
        };
        self.starts(&arguments.operands) && self.required.iter().all(is_given) && !self.forbidden.iter().any(is_given)
    }

    fn starts(&self, operands: &[Operand<'_>]) -> bool {
        // `reached[n]` says that the first `n` words can match the operands so far.
        let mut reached = vec![false; self.words.len() + 1];
        reached[0] = true;
        for operand in operands {
            let is_group = !listed(OTHER_VERBS, operand.text);
            // `..` and `::` may match no operand at all.
            for (at, word) in self.words.iter().enumerate() {
                reached[at + 1] |= reached[at] && matches!(*word, ".." | "::");
            }
            for (at, word) in self.words.iter().enumerate().rev() {
                reached[at + 1] |= reached[at] && listed(word, operand.text);
                let may_skip = *word == ".." || (*word == "::" && is_group) || operand.follows_option;
                reached[at] &= may_skip;
            }
        }
        reached[self.words.len()]
    }
}

/// Whether `arg` is one of `names`. `-v` is in `-v`, `-v=1` and `-fv`, but not in `-v=false`.
fn is_option(names: &str, arg: &str) -> bool {
    let has_value = arg.split_once('=').is_some_and(|(name, value)| value != "false" && listed(names, name));
    let letters = arg.strip_prefix('-').unwrap_or_default();
    let is_cluster = letters.len() <= 3 && letters.chars().all(|letter| letter.is_ascii_alphabetic());
    let is_in_cluster = is_cluster && letters.chars().any(|letter| listed(names, &format!("-{letter}")));
    listed(names, arg) || has_value || is_in_cluster
}
