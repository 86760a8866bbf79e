//! Interpreters: where each takes its program from.

use super::invocation::Invocation;
use super::{one_liner, scripts, unknown};
use crate::facts::{Access, Hazard};
use crate::options::Options;
use crate::placeholder::SOME_NAME;
use crate::program_name::program_name;
use crate::query::destroys_data;
use crate::value::Value;
use crate::wildcard::listed;

/// An interpreter that is given its program by the row's `code` options, by a file, or on standard input.
pub(super) fn interpreter(call: &mut Invocation<'_>) -> Value {
    interpret(call, call.args, call.usage.code)
}

/// Follows the code that `code_options` give, or else the script file or standard input.
fn interpret(call: &mut Invocation<'_>, args: &[Value], code_options: &str) -> Value {
    let (options, rest) = Options::leading(args, call.usage.valued);
    let code = Value::join(options.values(code_options), "\n");
    let reads_stdin = |file| listed("- /dev/stdin", file) || (call.name == "php" && options.dashes.is_some());
    let mut output = match rest.first() {
        _ if options.has(code_options) => run_code(call, &code),
        Some(file) if !reads_stdin(file) => {
            return script_file(call, file, rest);
        }
        _ => run_code(call, call.stdin),
    };
    output.inherit(call.stdin);
    output
}

fn run_code(call: &mut Invocation<'_>, code: &Value) -> Value {
    call.note_origin_of_code(code);
    scripts::interpret_held(call, code);
    one_liner::follow(call, code)
}

/// A framework's own script is a program that we know by name. Any other is followed if it can be read.
fn script_file(call: &mut Invocation<'_>, file: &Value, argv: &[Value]) -> Value {
    let fetched = call.shell.written(file).is_some_and(|code| code.is_fetched());
    call.hazard_if(fetched, Hazard::RunsDownload);
    if listed("manage.py artisan console rails rake spark yii ace", &program_name(file, call.shell.place.platform))
        || file.contains("node_modules/")
    {
        return call.run(argv);
    }
    scripts::interpret_named(call, file, &argv[1..]);
    unknown::operands(call)
}

pub(super) fn python(call: &mut Invocation<'_>) -> Value {
    // What follows the module's name belongs to the module.
    let own = call.args.iter().take_while(|arg| arg.starts_with('-') && !listed("-c -m", arg)).count();
    match &call.args[own..] {
        [flag, module, args @ ..] if flag.text == "-m" => match &*module.text {
            "json.tool" | "base64" => {
                call.read_all(Options::parse(args, "--indent").operands.get(..1).unwrap_or_default(), false).obscured()
            }
            "http.server" => {
                let options = Options::parse(args, "-d -b --directory --bind");
                call.read(options.value("-d --directory").map_or(".", |folder| folder), true).obscured()
            }
            "django" => call.run(&[&[Value::from("django-admin")], args].concat()),
            _ => {
                scripts::interpret_named(call, &format!("{}.py", module.replace('.', "/")), args);
                call.run(&call.args[own + 1..])
            }
        },
        _ => interpret(call, call.args, "-c"),
    }
}

pub(super) fn node(call: &mut Invocation<'_>) -> Value {
    let args: Vec<Value> =
        call.args.iter().map(|arg| if listed("-p -pe", arg) { Value::from("-e") } else { arg.clone() }).collect();
    if let [verb, file, rest @ ..] = call.args
        && (call.name, verb.text.as_str()) == ("tsx", "watch")
    {
        scripts::interpret_named(call, file, rest);
    }
    if call.leading_options().0.has("-c --check --test") {
        return Value::unknown();
    }
    interpret(call, &args, "-e --eval --print")
}

pub(super) fn runtime(call: &mut Invocation<'_>) -> Value {
    let Some((verb, rest)) = call.args.split_first() else { return interpret(call, call.args, "-e") };
    let operands = Options::leading(rest, "").1;
    match (&*verb.text, operands) {
        ("x", _) => call.run(operands),
        ("eval", [code, ..]) => run_code(call, code),
        ("run", [url, ..]) if url.starts_with("http") && url.contains("://") => {
            call.contact(url);
            call.hazard(Hazard::RunsDownload);
            Value::unknown()
        }
        ("run", [name, ..]) if !name.contains(['.', '-']) => Value::unknown(),
        ("run", _) => interpret(call, rest, "-e"),
        _ if listed("prisma drizzle-kit knex wrangler", verb) => call.run(call.args),
        _ => interpret(call, call.args, "-e --eval"),
    }
}

/// Perl and Ruby, which with `-n`, `-p` or `-i` work through the files that they are given.
pub(super) fn line_editor(call: &mut Invocation<'_>) -> Value {
    let code_options = call.usage.code;
    // The suffix in `-pi.bak` is not a cluster of options.
    let without_suffix = |arg: &Value| match arg.split_once("i.") {
        Some((flags, _)) if flags.starts_with('-') && flags.len() < 6 => Value::from(format!("{flags}i")),
        _ => arg.clone(),
    };
    let args: Vec<Value> = call.args.iter().map(without_suffix).collect();
    let options = Options::parse(&args, call.usage.valued);
    if options.has("-c") && !options.has(code_options) {
        return Value::unknown();
    }
    if !options.has(code_options) || !options.has("-n -p -i") {
        return interpret(call, &args, code_options);
    }
    if options.has("-i") {
        call.touch_all(Access::Edit, &options.operands, false);
        return Value::default();
    }
    call.read_all(&options.operands, false).obscured()
}

/// A framework's console, which runs code with the database at hand.
pub(super) fn console(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    if options.operand(0) == "sqlflush" {
        return Value::from(format!("TRUNCATE {SOME_NAME};"));
    }
    if listed("runner r shell shell_plus tinker console c dbshell db dbconsole", options.operand(0)) {
        let code = options.value("-c --command --execute").or(options.operands.get(1).copied()).unwrap_or(call.stdin);
        let empties = ["objects.all().delete()", "::truncate()"].iter().any(|call| code.contains(call))
            || (listed("*.delete_all* *.destroy_all*", code) && !code.contains("where"));
        call.hazard_if(empties || destroys_data(code), Hazard::DropsData);
        run_code(call, code);
    }
    Value::unknown()
}
