//! Programs that run another program or a script.

use super::invocation::Invocation;
use super::{builtins, scripts, unknown};
use crate::agents::{AGENTS, PACKAGE};
use crate::budget::Limit;
use crate::facts::Access;
use crate::fish;
use crate::options::Options;
use crate::value::Value;
use crate::wildcard::listed;

/// The words by which a package manager runs a program. `npm run` runs a script instead.
fn runs_program(manager: &str, verb: &str) -> bool {
    match manager {
        "npm" | "pnpm" | "yarn" | "lerna" | "composer" => listed("exec dlx x", verb),
        _ => listed("run exec", verb),
    }
}

/// Runs what follows its own options: `nice -n 5 make`.
pub(super) fn wrap(call: &mut Invocation<'_>) -> Value {
    let (_, rest) = call.leading_options();
    call.run(rest)
}

/// The same after one operand: `timeout 5 make`.
pub(super) fn wrap_after_operand(call: &mut Invocation<'_>) -> Value {
    let (_, rest) = call.leading_options();
    call.run(rest.get(1..).unwrap_or_default())
}

/// Runs `words`, of which the first may be `NAME=value`.
pub(super) fn run_with_variables(call: &mut Invocation<'_>, words: &[Value]) -> Value {
    let (variables, argv) =
        words.split_at(words.iter().take_while(|word| word.contains('=') || word.text == "-").count());
    call.shell.subshell(|shell| {
        for (word, (name, value)) in variables.iter().filter_map(|word| Some((word, word.split_once('=')?))) {
            shell.scope.set(name, word.with_text(value));
        }
        shell.run(argv, call.stdin)
    })
}

pub(super) fn sudo(call: &mut Invocation<'_>) -> Value {
    let (options, rest) = call.leading_options();
    if options.has("-l --list") {
        return Value::unknown();
    }
    if options.has("-e --edit") {
        rest.iter().for_each(|file| call.touch(Access::Edit, file, false));
        return Value::default();
    }
    if rest.is_empty() && options.has("-s -i --shell --login") {
        return call.run_script(call.stdin, &[], &Value::default());
    }
    call.within(options.value("-D --chdir"), |call| run_with_variables(call, rest))
}

pub(super) fn env(call: &mut Invocation<'_>) -> Value {
    let (options, rest) = call.leading_options();
    if let Some(line) = options.value("-S --split-string") {
        return call.run_script(&Value::join(std::iter::once(line).chain(rest), " "), &[], call.stdin);
    }
    if rest.iter().all(|word| word.contains('=')) {
        return builtins::environment(call);
    }
    call.within(options.value("-C --chdir"), |call| run_with_variables(call, rest))
}

/// Runs in the same shell, so that `command cd` counts.
pub(super) fn command(call: &mut Invocation<'_>) -> Value {
    let (options, rest) = call.leading_options();
    if options.has("-v -V") {
        return call.shell.installed(rest.first().map_or("", |name| name));
    }
    call.shell.run(rest, call.stdin)
}

pub(super) fn dotenv(call: &mut Invocation<'_>) -> Value {
    let (_, rest) = call.leading_options();
    call.run(rest.iter().position(|word| !listed("run --", word)).map_or(&[], |start| &rest[start..]))
}

pub(super) fn flock(call: &mut Invocation<'_>) -> Value {
    match call.leading_options().1 {
        [_lock, option, code, ..] if listed("-c --command", option) => call.run_script(code, &[], call.stdin),
        [_lock, argv @ ..] => call.run(argv),
        [] => Value::default(),
    }
}

/// Joins its operands with spaces and gives them to a shell.
pub(super) fn joined(call: &mut Invocation<'_>) -> Value {
    let (_, rest) = call.leading_options();
    run_line(call, rest)
}

/// One word is a script; several are a program and its arguments.
pub(super) fn run_line(call: &mut Invocation<'_>, words: &[Value]) -> Value {
    match words {
        [code] => call.run_script(code, &[], call.stdin),
        argv => run_with_variables(call, argv),
    }
}

pub(super) fn each_operand(call: &mut Invocation<'_>) -> Value {
    for code in call.options().operands {
        call.run_script(code, &[], &Value::default());
    }
    Value::unknown()
}

pub(super) fn command_option(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    match (options.value("-c --command --run"), call.name) {
        (Some(code), _) => call.run_script(code, &[], call.stdin),
        (None, "runuser") => wrap(call),
        (None, "script") => wrap_after_operand(call),
        (None, _) => call.run_script(call.stdin, &[], &Value::default()),
    }
}

pub(super) fn shell(call: &mut Invocation<'_>) -> Value {
    let (options, rest) = call.leading_options();
    if options.has("-n --no-execute") {
        return Value::default();
    }
    match rest {
        [code, args @ ..] if options.has("-c") => call.run_script(code, args.get(1..).unwrap_or_default(), call.stdin),
        [file, args @ ..] if !options.has("-s") && !listed("- /dev/stdin", file) => {
            call.touch(Access::Load, file, false);
            match call.shell.written(file) {
                Some(code) => call.run_script(&code, args, call.stdin),
                None => scripts::run_named(call, file, args),
            }
        }
        args => call.run_script(call.stdin, args, &Value::default()),
    }
}

pub(super) fn fish(call: &mut Invocation<'_>) -> Value {
    let (options, rest) = call.leading_options();
    let has_command = options.has("-c --command");
    if options.has("-n --no-execute") {
        return Value::default();
    }
    let mut code = Value::join(options.values("-C --init-command -c --command"), "\n");
    let mut output = Value::default();
    match rest.split_first() {
        Some((file, args)) if !has_command => {
            call.touch(Access::Load, file, false);
            match call.shell.written(file) {
                Some(written) => code = Value::join([&code, &written], "\n"),
                None => output = scripts::run_named(call, file, args),
            }
        }
        None if !has_command => code = Value::join([&code, call.stdin], "\n"),
        _ => {}
    }
    match fish::as_posix(&code) {
        Ok(rewritten) => code.text = rewritten,
        Err(why) => call.shell.collector.give_up(why),
    }
    let stdin = if has_command { call.stdin } else { &Value::default() };
    output.push(&call.run_script(&code, rest, stdin));
    output
}

/// `rtk` runs a command and shortens its output. It has its own names for some.
pub(super) fn rtk(call: &mut Invocation<'_>) -> Value {
    match call.leading_options().1 {
        [verb, args @ ..] if listed("read smart json log", verb) => {
            let options = Options::parse(args, "-l -m -d --level --max-lines --tail-lines --depth");
            call.read_all(&options.operands, false)
        }
        [verb, words @ ..] if listed("proxy err test summary run", verb) => {
            run_line(call, Options::leading(words, "").1)
        }
        argv => call.run(argv),
    }
}

pub(super) fn tmux(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    if listed("new new-session new-window neww split-window splitw send-keys send run-shell", options.operand(0)) {
        let (_, rest) = call.leading_options();
        let (_, words) = Options::leading(rest.get(1..).unwrap_or_default(), "-s -t -n -c -x -y");
        let typed = options.operand(0).starts_with("send");
        // Keys may be meant for any program, so only a plain command is followed.
        match words.first() {
            Some(keys) if typed && !keys.contains(['(', '\'', '"', '<']) => {
                _ = call.run_script(keys, &[], &Value::default())
            }
            Some(_) if !typed => _ = run_line(call, words),
            _ => {}
        }
    }
    Value::unknown()
}

pub(super) fn xargs(call: &mut Invocation<'_>) -> Value {
    let (options, argv) = call.leading_options();
    let input = options.value("-a --arg-file").map_or_else(|| call.stdin.or_listed(), |file| call.read(file, false));
    let placeholder = options.value("-I -J --replace").map(|text| text.text.as_str());
    let placeholder = placeholder.or(options.has("-i --replace").then_some("{}"));
    let by_line = placeholder.is_some() || options.has("-0 -d --null --delimiter");
    let separates = |c: char| c == '\n' || (!by_line && c.is_whitespace());
    if !call.shell.spend(Limit::Words, input.split(separates).count()) {
        return Value::unknown();
    }
    let mut items: Vec<Value> =
        input.split(separates).filter(|item| !item.is_empty()).map(|item| input.with_text(item)).collect();
    if items.is_empty() {
        items.push(input.obscured());
    }
    match placeholder {
        _ if argv.is_empty() => Value::join(&items, " "),
        Some(placeholder) => run_for_each(call, argv, placeholder, &items),
        None => call.shell.subshell(|shell| shell.run(&[argv, &items].concat(), &Value::default())),
    }
}

pub(super) fn parallel(call: &mut Invocation<'_>) -> Value {
    let (_, rest) = call.leading_options();
    let (template, items) = match rest.iter().position(|word| word.text == ":::") {
        Some(at) => (&rest[..at], rest[at + 1..].to_vec()),
        None => {
            (rest, call.stdin.lines().map(|line| call.stdin.with_text(line)).take(Limit::Commands.value()).collect())
        }
    };
    // With `-q`, a word with blanks in it stays one word, as in `parallel -q sh -c 'rm {}'`.
    if template.len() > 1 && template.iter().any(|word| word.contains(' ')) {
        run_for_each(call, template, "{}", &items);
    }
    let mut code = Value::join(template, " ");
    if !code.contains("{}") {
        code.text.push_str(" {}");
    }
    run_for_each(call, &[Value::from("sh"), Value::from("-c"), code], "{}", &items)
}

/// Runs `template` once for each item, which takes the place of `placeholder`.
pub(super) fn run_for_each(call: &mut Invocation<'_>, template: &[Value], placeholder: &str, items: &[Value]) -> Value {
    let mut output = Value::default();
    let uses: usize = template.iter().map(|word| word.matches(placeholder).count()).sum();
    for item in items {
        if !call.shell.spend(Limit::Expansion, item.weight().saturating_mul(uses)) {
            break;
        }
        let fill = |word: &Value| {
            let mut filled = word.with_text(word.replace(placeholder, item));
            if word.contains(placeholder) {
                filled.inherit(item);
            }
            filled
        };
        let argv: Vec<Value> = template.iter().map(fill).collect();
        output.push(&call.shell.subshell(|shell| shell.run(&argv, &Value::default())));
    }
    output
}

pub(super) fn package_runner(call: &mut Invocation<'_>) -> Value {
    let (options, rest) = call.leading_options();
    match options.value("-c --call") {
        Some(code) => call.run_script(code, &[], call.stdin),
        None => call.run(&with_agents_program(rest)),
    }
}

/// `claude -p hi` for `@anthropic-ai/claude-code@latest -p hi`.
fn with_agents_program(argv: &[Value]) -> Vec<Value> {
    let mut argv = argv.to_vec();
    if let Some(first) = argv.first_mut() {
        let is_named =
            |package: &str| first.strip_prefix(package).is_some_and(|rest| rest.is_empty() || rest.starts_with('@'));
        if let Some(agent) = AGENTS.iter().find(|agent| agent.package.is_some_and(is_named)) {
            *first = Value::from(agent.program);
        } else if is_named(PACKAGE) || listed("*acs-gate-*.tgz", first) {
            *first = Value::from("acs");
        }
    }
    argv
}

pub(super) fn runner(call: &mut Invocation<'_>) -> Value {
    let (global, mut rest) = call.leading_options();
    match rest {
        [first, _, after @ ..] if first.text == "workspace" => rest = after,
        [first, after @ ..] if first.text == "tool" => rest = after,
        _ => {}
    }
    let Some((verb, after)) = rest.split_first() else { return Value::unknown() };
    let (options, mut argv) = Options::leading(after, call.usage.valued);
    if call.name == "rustup" {
        argv = argv.get(1..).unwrap_or_default();
    }
    call.within(global.value("-C --cwd --dir --directory --prefix"), |call| match options.value("-c --call") {
        Some(code) if runs_program(call.name, verb) => call.run_script(code, &[], call.stdin),
        _ if runs_program(call.name, verb) => call.run(&with_agents_program(argv)),
        // These two also run any installed program by its bare name.
        _ if listed("pnpm yarn", call.name) && verb.text == "run" => call.run(argv),
        _ if listed("pnpm yarn", call.name) && !listed("rm install link unlink env patch set", verb) => call.run(rest),
        _ => Value::unknown(),
    })
}

/// Tools that set up an environment, and run what follows `--`.
pub(super) fn after_dashes(call: &mut Invocation<'_>) -> Value {
    match (call.args.iter().position(|word| listed("-- -c --command", word)), call.args) {
        (Some(at), args) => {
            let mut output = run_line(call, &args[at + 1..]);
            // The `-c` of `doppler run -c prod -- make` names a config.
            if let [option, _, dashes, words @ ..] = &args[at..]
                && (option.text != "--" && dashes.text == "--")
            {
                output.inherit(&run_line(call, words));
            }
            output
        }
        (None, [verb, _folder, argv @ ..]) if verb.text == "exec" && call.name == "direnv" => call.run(argv),
        (None, [verb, argv @ ..]) if verb.text == "run" && listed("railway devbox", call.name) => call.run(argv),
        (None, _) => unknown::program(call),
    }
}

/// On a Mac, `arch -x86_64 make` runs a program. With no argument it prints the processor's kind.
pub(super) fn arch(call: &mut Invocation<'_>) -> Value {
    if call.args.is_empty() { Value::some_name() } else { wrap(call) }
}

/// `echo 'rm a' | at noon`
pub(super) fn script_on_stdin(call: &mut Invocation<'_>) -> Value {
    call.run_script(call.stdin, &[], &Value::default())
}
