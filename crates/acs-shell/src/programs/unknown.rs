//! Programs that are in no table, and what their arguments give away.

use super::invocation::Invocation;
use crate::facts::{Access, Hazard};
use crate::program_name::program_name;
use crate::query::destroys_data;
use crate::value::{Origin, Value};
use crate::wildcard::listed;

/// Names that are seldom anything but a program when more words follow them.
const WRAPPED: &str = "sudo sh bash zsh git find dd rsync ssh npx docker kubectl helm terraform tofu pulumi aws gcloud az \
    psql mysql mongosh redis-cli mkfs* wipefs diskutil";
/// Programs that are given a command line as data, or hand it to the project's own code.
const NOT_WRAPPERS: &str =
    "acs cargo go dotnet make just pytest cheat logger say cowsay notify-send apt* dnf yum apk brew pacman";
/// Programs that are given SQL and do not run it.
const SQL_TOOLS: &str = "*fluff* *format* *fmt* *lint* *glot* *parse* sqlc gdb lldb adb pdb";
/// How far in a wrapped program's name may come.
const WRAPPERS_ARGUMENTS: usize = 8;

const EDITING_WORDS: &str =
    "-i -I -w --write --in-place --inplace --fix set put add unset del delete remove rm edit replace write update";
const OUTPUT_OPTIONS: &str = "-o --out --output --outfile --out-file --output-file";

/// A program that may also be a wrapper, as in `with-secrets prod terraform destroy`.
pub(super) fn program(call: &mut Invocation<'_>) -> Value {
    let may_wrap = !call.program.contains('/') && !listed(NOT_WRAPPERS, call.name);
    let platform = call.shell.place.platform;
    let starts_command = |pair: &[Value]| {
        let name = program_name(&pair[0], platform);
        listed(WRAPPED, &name) || (name == "rm" && listed("-r* -R* -f*", &pair[1]))
    };
    let mut output = operands(call);
    // Whatever `$TOOL` is in `$TOOL -rf ~`, few programs but `rm` are used so.
    let is_unknown = |word: &Value| word.text == Value::unknown().text;
    let args = &call.args[call.args.iter().take_while(|arg| is_unknown(arg)).count()..];
    if let [options @ .., _] = args
        && is_unknown(call.program)
        && listed("-rf -fr -Rf -fR -rfv -r-f -f-r", &Value::join(options, ""))
    {
        call.run(&[&[Value::from("rm")], args].concat());
    }
    // A client that is in no table: `libsql-shell shop.example.com 'DROP TABLE orders'`.
    let is_client = listed("*sql* *db *db-cli *db-shell", call.name) && !listed(SQL_TOOLS, call.name);
    let drops_data = || call.args.iter().any(|arg| arg.contains(' ') && destroys_data(arg));
    call.hazard_if(is_client && drops_data(), Hazard::DropsData);
    for (at, pair) in call.args.windows(2).take(WRAPPERS_ARGUMENTS).enumerate() {
        if may_wrap && starts_command(pair) {
            output.inherit(&call.run(&call.args[at..]));
        }
    }
    output
}

/// Any operand may be a file, and the input may come out again in some form, as may what a URL holds.
pub(super) fn operands(call: &mut Invocation<'_>) -> Value {
    let mut after_option = false;
    for arg in call.args {
        if arg.contains("://") {
            call.contact(arg);
        } else if !after_option && is_path(arg) {
            call.touch(Access::Name, arg, false);
        }
        after_option = arg.starts_with('-') && !arg.contains('=');
    }
    likely_edits(call);
    if call.args.iter().any(|arg| arg.ends_with("-stdin") || matches!(&*arg.text, "--with-token" | "login")) {
        return Value::unknown();
    }
    let mut output = call.stdin.obscured();
    if call.args.iter().any(|arg| listed("http://* https://*", arg)) {
        output.inherit(&Value::from_origin(Origin::Download));
    }
    output
}

/// Records the files that an in-place option, an editing verb or an output option points at.
pub(super) fn likely_edits(call: &mut Invocation<'_>) {
    let edits = call.args.iter().any(|arg| listed(EDITING_WORDS, arg));
    let mut previous = "";
    for arg in call.args {
        let (option, file) = match arg.split_once('=') {
            Some(attached) if arg.starts_with('-') => attached,
            _ => (previous, arg.text.as_str()),
        };
        // Straight before a file, `-i` names the input.
        let is_target = listed(OUTPUT_OPTIONS, option) || (edits && !listed("-i -c --config", option));
        if is_target && is_path(file) && !file.contains("://") {
            call.touch(Access::MayChange, file, false);
        }
        previous = arg;
    }
}

fn is_path(word: &str) -> bool {
    !word.starts_with('-') && word.contains(['/', '.']) && !word.contains([' ', '\n', '='])
}
