//! Programs that show or filter the contents of files.

use super::invocation::Invocation;
use super::{one_liner, processes, unknown, variables};
use crate::facts::Access;
use crate::options::Options;
use crate::placeholder::{SOME_NAME, UNKNOWN};
use crate::value::{Origin, Value};
use crate::wildcard::listed;

/// Prints its files as they are.
pub(super) fn show(call: &mut Invocation<'_>) -> Value {
    call.read_all(&call.options().operands, false)
}

/// Some of the lines of `input`: what was every file of a folder is now only some of them.
fn subset(input: &Value) -> Value {
    let narrow = |line: &str| match line.strip_suffix('*') {
        Some(start) if start.is_empty() || start.ends_with('/') => format!("{start}{SOME_NAME}\n"),
        _ => format!("{line}\n"),
    };
    input.with_text(input.lines().map(narrow).collect::<String>())
}

pub(super) fn select_lines(call: &mut Invocation<'_>) -> Value {
    subset(&call.read_all(&call.options().operands, false))
}

pub(super) fn sort(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    let lines = call.read_all(&options.operands, false);
    let Some(file) = options.value("-o --output") else { return lines };
    call.write(Access::Overwrite, file, lines);
    Value::default()
}

pub(super) fn cut(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    let value = |names| options.value(names).map(|value| value.text.as_str());
    let keeps_names = (value("-d --delimiter"), value("-f --fields")) == (Some("="), Some("1"));
    let output = transform(call);
    if keeps_names && !options.has("--complement") { variables::without_values(call, output) } else { output }
}

pub(super) fn transform(call: &mut Invocation<'_>) -> Value {
    call.read_all(&call.options().operands, false).obscured()
}

pub(super) fn compare(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    if options.has("-q --brief") {
        return Value::unknown();
    }
    call.read_all(&options.operands, options.has("-r --recursive")).obscured()
}

pub(super) fn encode(call: &mut Invocation<'_>) -> Value {
    let mut output = transform(call);
    if call.options().has("-d -D -r --decode") {
        output.inherit(&Value::from_origin(Origin::Decoder));
    }
    output
}

pub(super) fn clipboard(call: &mut Invocation<'_>) -> Value {
    transform(call);
    Value::default()
}

pub(super) fn grep(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    let given = options.has("-e -f --regexp --file --files");
    let pattern = options.value("-e --regexp").map_or(options.operand(0), |pattern| pattern);
    let files = options.operands_from(usize::from(!given));
    let walks = !call.name.ends_with("grep");
    let recursive = walks || options.has("-r -R --recursive --dereference-recursive");
    if options.has("-l -c -q --files --files-with* --count --quiet --silent") || (!walks && options.has("-L")) {
        let folders = if files.is_empty() && recursive {
            vec!["."]
        } else {
            files.iter().map(|file| file.text.as_str()).collect()
        };
        let hit = |folder: &&str| if recursive { format!("{folder}/**/{SOME_NAME}\n") } else { format!("{folder}\n") };
        return if folders.is_empty() {
            variables::without_values(call, subset(call.stdin))
        } else {
            Value::from(folders.iter().map(hit).collect::<String>())
        };
    }
    if files.is_empty() && recursive && call.stdin.is_empty() {
        return call.read(".", true);
    }
    let mut found = subset(&call.read_all(files, recursive));
    if !options.has("-v --invert-match") {
        processes::narrow(&mut found, pattern);
    }
    if variables::grep_shows_no_secret(&options, pattern) { variables::without_values(call, found) } else { found }
}

pub(super) fn sed(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    // BSD's `-i` takes its suffix as an argument of its own.
    let suffix =
        call.args.windows(2).any(|pair| pair[0].starts_with('-') && pair[0].ends_with('i') && is_suffix(&pair[1]));
    let in_place = options.has("-i -I --in-place");
    let attached = call.args.iter().any(|arg| arg.starts_with("-i."));
    let scripted =
        call.args.iter().any(|arg| listed("-e -f --expression* --file*", arg)) || (!attached && options.has("-e -f"));
    let files = options.operands_from(usize::from(suffix) + usize::from(!scripted));
    if in_place {
        call.touch_all(Access::Edit, files, false);
        return Value::default();
    }
    let script = options.value("-e --expression").map_or(options.operand(0), |script| script);
    let output = call.read_all(files, false).obscured();
    if variables::sed_shows_no_secret(&options, script) { variables::without_values(call, output) } else { output }
}

fn is_suffix(word: &str) -> bool {
    word.is_empty() || (word.starts_with('.') && word[1..].chars().all(char::is_alphanumeric))
}

pub(super) fn replace(call: &mut Invocation<'_>) -> Value {
    call.touch_all(Access::Edit, call.options().operands_from(2), false);
    call.stdin.obscured()
}

pub(super) fn awk(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    let from_file = options.has("-f --file");
    let files = options.operands_from(usize::from(!from_file));
    if options.has("-i --include") {
        call.touch_all(Access::Edit, files, false);
    }
    let program = if from_file { "" } else { options.operand(0) };
    if program.contains("system(") {
        one_liner::follow(call, program);
    }
    let output = call.read_all(files, false).obscured();
    if variables::awk_shows_no_secret(&options, program) { variables::without_values(call, output) } else { output }
}

pub(super) fn query(call: &mut Invocation<'_>) -> Value {
    // `--arg name value` and its like take two values, which the shared grammar cannot say.
    let mut plain = Vec::new();
    let mut rest = call.args;
    let mut input = Value::default();
    while let Some(arg) = rest.split_off_first() {
        match (&*arg.text, rest) {
            ("--arg" | "--argjson", [_, value, after @ ..]) => {
                input.inherit(value);
                rest = after;
            }
            ("--rawfile" | "--slurpfile", [_, file, after @ ..]) => {
                input.inherit(&call.read(file, false));
                rest = after;
            }
            _ => plain.push(arg.clone()),
        }
    }
    let options = Options::parse(&plain, call.usage.valued);
    let skipped = usize::from(listed("e eval", options.operand(0))) + usize::from(!options.has("-f --from-file"));
    let files = if call.name == "yq" && options.operands.len() == 1 && !options.operand(0).starts_with('.') {
        &options.operands
    } else {
        options.operands_from(skipped)
    };
    if options.has("-i --inplace --in-place") {
        call.touch_all(Access::Edit, files, false);
        return Value::default();
    }
    input.inherit(&call.read_all(files, false));
    if listed("env $ENV", options.operand(0)) {
        input.origins.push(Origin::Environment);
    }
    input.with_text(UNKNOWN)
}

pub(super) fn property_list(call: &mut Invocation<'_>) -> Value {
    let edits = call.args.iter().any(|arg| listed("-remove -replace -insert Add* Set* Delete* Clear*", arg));
    if edits && let Some(file) = call.args.last() {
        call.touch(Access::Edit, file, false);
        return Value::default();
    }
    transform(call)
}

pub(super) fn openssl(call: &mut Invocation<'_>) -> Value {
    let has = |flags| call.args.iter().any(|arg| listed(flags, arg));
    let value = |flag| call.args.windows(2).find(|pair| pair[0].text == flag).map(|pair| &pair[1]);
    let verb = call.args.first().map_or("", |verb| verb);
    let shows_input = listed("rsa ec dsa pkey pkcs8 pkcs12 enc base64 aes*", verb)
        && !has("-pubout -pubin")
        && (has("-text") || !has("-noout"));
    let input = value("-in");
    let output = value("-out");
    let decodes = has("-d");
    let mut data = match input {
        Some(file) if shows_input => call.read(file, false).obscured(),
        _ => call.stdin.obscured(),
    };
    if decodes {
        data.origins.push(Origin::Decoder);
    }
    if verb == "s_client" {
        call.send(call.stdin);
    }
    let Some(file) = output else { return data };
    call.write(Access::Overwrite, file, data);
    Value::default()
}

/// Makes a key. It asks before it replaces one, unless the answer is piped in.
pub(super) fn keygen(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    let may_replace = !call.stdin.is_empty() && !options.has("-l -y -R -F -e");
    if may_replace && let Some(file) = options.value("-f") {
        call.touch(Access::Overwrite, file, false);
    }
    Value::unknown()
}

/// Changes its standard input, and takes no file.
pub(super) fn filter(call: &mut Invocation<'_>) -> Value {
    call.stdin.obscured()
}

pub(super) fn dasel(call: &mut Invocation<'_>) -> Value {
    unknown::likely_edits(call);
    call.read_all(&call.options().values("-f --file").collect::<Vec<_>>(), false).obscured()
}
