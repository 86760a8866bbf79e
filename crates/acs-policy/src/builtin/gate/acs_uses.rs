//! The uses of `acs` that an agent may make. They only read; any other is for a person.

use acs_shell::listed;

/// A subcommand that an agent may run, and how.
struct Use {
    /// Such as `policy list`.
    subcommand: &'static str,
    /// Lists of the flags that it may have.
    flags: &'static [&'static str],
    /// The flag without which it would change something.
    required_flag: Option<&'static str>,
    takes_operands: bool,
}

/// Choose the record to read. The flags that send a token or a password to a server are left out.
const STORE: &str = "--config --store --receipt-key-file";
const FILTERS: &str = "--session --decision --rule --since --until --limit -n --project --grep --principal --device";
const RULES: &str = "--config --rules --policy-dir";

const USES: [Use; 20] = [
    Use::of("allow", &[STORE, "--json"]).only("--list"),
    Use::of("approvals", &[STORE, "--json --all"]),
    Use::of("check", &[RULES, "--json --tool --input --agent --text-only"]).with_operands(),
    Use::of("completions", &[]).with_operands(),
    Use::of("doctor", &["--json"]).with_operands(),
    Use::of("effects", &[STORE, "--json --unsettled"]),
    Use::of("guardian status", &["--json --config"]),
    Use::of("install", &["--managed --root --local --bin-dir --allow-other-hooks --os --programs"])
        .with_operands()
        .only("--dry-run"),
    Use::of("inventory", &[STORE, "--json --format"]),
    Use::of("log", &[STORE, FILTERS, "--json --all -a --follow -f --summary --format"]),
    Use::of("policy list", &[RULES, "--json"]),
    Use::of("policy schema", &[RULES, "--json"]).with_operands(),
    Use::of("policy test", &[RULES, "--json"]).with_operands(),
    Use::of("receipts", &[STORE, FILTERS, "--json"]),
    Use::of("report", &[STORE, "--json --since --session"]),
    Use::of("status", &[STORE, "--json"]),
    Use::of("undo", &["--json --config"]).only("--list"),
    Use::of("uninstall", &["--managed --root --os --purge"]).with_operands().only("--dry-run"),
    Use::of("verify", &[STORE, "--json --heads"]),
    Use::of("wait", &[STORE, "--timeout"]).with_operands(),
];

/// Those of the flags above that take a value.
const FLAGS_WITH_VALUE: &str = "--config --store --receipt-key-file --session --decision --rule --since --until \
    --limit -n --rules --policy-dir --tool --input --agent --root --bin-dir --format --heads --project --grep \
    --os --programs --principal --device --timeout";

/// Subcommands that have subcommands of their own, and print their help when given none.
const GROUPS: &str = "guardian key policy store trace";

/// Whether an agent may run `acs` with these arguments. Unless they `are_certain`, some of them may not be there.
pub(super) fn is_for_agents(args: &[&str], are_certain: bool) -> bool {
    let arguments = Arguments { are_certain, ..Arguments::read(args) };
    arguments.only_ask_for_help() || USES.iter().any(|allowed| allowed.covers(&arguments))
}

impl Use {
    const fn of(subcommand: &'static str, flags: &'static [&'static str]) -> Self {
        Self { subcommand, flags, required_flag: None, takes_operands: false }
    }

    const fn with_operands(self) -> Self {
        Self { takes_operands: true, ..self }
    }

    const fn only(self, flag: &'static str) -> Self {
        Self { required_flag: Some(flag), ..self }
    }

    fn covers(&self, arguments: &Arguments<'_>) -> bool {
        let subcommand: Vec<&str> = self.subcommand.split(' ').collect();
        let Some(operands) = arguments.words.strip_prefix(subcommand.as_slice()) else { return false };
        // The unknown word of `acs verify $OPTIONS` is read as an operand, and may be any flag.
        if !operands.is_empty() && !self.takes_operands {
            return false;
        }
        let is_allowed =
            |flag: &str| self.required_flag == Some(flag) || self.flags.iter().any(|list| listed(list, flag));
        self.required_flag.is_none_or(|flag| arguments.has(flag)) && arguments.flags.iter().all(|flag| is_allowed(flag))
    }
}

/// The arguments of `acs`, without the flags' values.
#[derive(Default)]
struct Arguments<'a> {
    /// The subcommand, then its operands.
    words: Vec<&'a str>,
    flags: Vec<String>,
    are_certain: bool,
}

impl<'a> Arguments<'a> {
    fn read(args: &[&'a str]) -> Self {
        let mut read = Self::default();
        let mut rest = args.iter().copied().peekable();
        while let Some(arg) = rest.next() {
            if arg == "--" {
                read.words.extend(rest);
                break;
            }
            if !arg.starts_with('-') || arg == "-" {
                read.words.push(arg);
            } else if read.add_flags(arg) {
                rest.next_if(|value| !value.starts_with('-'));
            }
        }
        read
    }

    /// Adds the flags in `--since=2h` or `-an5`, and says whether the next argument is a value.
    fn add_flags(&mut self, arg: &str) -> bool {
        if arg.starts_with("--") {
            let flag = arg.split_once('=').map_or(arg, |(flag, _value)| flag);
            self.flags.push(flag.to_owned());
            return listed(FLAGS_WITH_VALUE, arg);
        }
        let mut letters = arg[1..].chars();
        while let Some(letter) = letters.next() {
            let flag = format!("-{letter}");
            let takes_value = listed(FLAGS_WITH_VALUE, &flag);
            self.flags.push(flag);
            if takes_value {
                return letters.as_str().is_empty();
            }
        }
        false
    }

    /// The `--help` of `acs ui ${X:+--help}` does not count.
    fn has(&self, flag: &str) -> bool {
        self.are_certain && self.flags.iter().any(|given| given == flag)
    }

    fn only_ask_for_help(&self) -> bool {
        if self.has("--help") || self.has("-h") {
            return true;
        }
        match self.words.as_slice() {
            [] => self.flags.iter().all(|flag| listed("--version -V", flag)),
            ["help", ..] | ["devices", "help", ..] => true,
            [group] | [group, "help", ..] => listed(GROUPS, group),
            _ => false,
        }
    }
}
