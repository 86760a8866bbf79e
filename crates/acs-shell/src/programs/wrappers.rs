//! Programs that run another program or a script.

use super::{Call, Model, builtins, unknown};
use crate::options::Options;
use crate::value::Value;
use crate::wildcard::listed;
use crate::{Access, Limit};

pub(super) const MODELS: &[Model] = &[
    ("nohup setsid noglob nocorrect unbuffer chronic busybox toybox torsocks eatmydata fakeroot", "", wrap),
    ("sudo doas run0 pkexec", "-u -g -h -p -C -D -r -t -T -U --user --group --host --prompt --chdir", sudo),
    ("env cross-env", "-u -C -S -P --unset --chdir --split-string", env),
    ("command builtin", "", command),
    ("exec", "-a", wrap),
    ("arch", "-arch -e -d", |call| if call.args.is_empty() { Value::some_name() } else { wrap(call) }),
    ("time", "-f -o --format --output", wrap),
    ("nice ionice", "-n -c --adjustment --class --classdata", wrap),
    ("stdbuf", "-i -o -e", wrap),
    ("caffeinate", "-t -w", wrap),
    ("strace ltrace dtruss", "-e -o -p -s -u -E -P", wrap),
    ("xvfb-run", "-n -s -f -e --server-args", wrap),
    ("sshpass", "-p -f -d -P", wrap),
    ("proxychains sandbox-exec", "-f -p -n", wrap),
    ("xcrun", "-sdk --sdk --toolchain", wrap),
    ("unshare nsenter firejail valgrind systemd-inhibit", "-t --target", wrap),
    ("systemd-run", "-u -p -E --unit --property --uid --setenv --on-calendar", wrap),
    ("dotenv env-cmd", "-e -f -c -v --file", dotenv),
    ("timeout", "-s -k --signal --kill-after", wrap_after_operand),
    ("taskset chrt chroot gosu su-exec setuidgid repeat faketime", "--userspec", wrap_after_operand),
    ("flock", "-w -E --timeout --wait", flock),
    ("watch", "-n --interval", joined),
    ("entr watchexec", "-e -w -i --exts --watch --ignore", joined),
    (
        "concurrently hyperfine",
        "-n -c -w -r -p --names --warmup --runs --prepare --export-json --export-markdown",
        each_operand,
    ),
    ("su runuser sg script nix-shell", "-c -u -s -g -p --command --run --shell --user", command_option),
    ("sh bash zsh dash ksh ash mksh fish csh tcsh yash rbash nu xonsh elvish", "-o -O --rcfile --init-file", shell),
    ("at batch", "", |call| call.run_script(call.stdin, &[], &Value::default())),
    ("tmux", "-L -S -f -s -t -n -c -x -y", tmux),
    ("screen", "-S -c -p -t", wrap),
    ("xargs", "-I -J -n -P -L -d -s -E -a -R -S --max-args --max-procs --delimiter --arg-file", xargs),
    ("parallel", "-j -n -N -I -S --jobs", parallel),
    ("npx bunx pnpx uvx corepack", "-p -c --package --call --from --with --python", package_runner),
    (
        "npm pnpm yarn bundle uv poetry pipenv pdm hatch rye pipx pixi conda mamba micromamba composer lerna rbenv pyenv asdf volta fnm rustup",
        RUNNER_OPTIONS,
        runner,
    ),
    ("mise direnv nix devbox aws-vault op doppler infisical dotenvx chamber railway", "", after_dashes),
];

const RUNNER_OPTIONS: &str = "-C -F -n -p -c --call --cwd --dir --directory --prefix --filter --workspace --package --project --with \
    --python --name --group --extra --env-file --node";

/// The words by which a package manager runs a program. `npm run` runs a script instead.
fn runs_program(manager: &str, verb: &str) -> bool {
    match manager {
        "npm" | "pnpm" | "yarn" | "lerna" | "composer" => listed("exec dlx x", verb),
        _ => listed("run exec", verb),
    }
}

fn wrap(call: &mut Call<'_>) -> Value {
    let (_, rest) = call.leading_options();
    call.run(rest)
}

fn wrap_after_operand(call: &mut Call<'_>) -> Value {
    let (_, rest) = call.leading_options();
    call.run(rest.get(1..).unwrap_or_default())
}

/// Runs `words`, of which the first may be `NAME=value`.
pub(super) fn run_with_variables(call: &mut Call<'_>, words: &[Value]) -> Value {
    let (variables, argv) =
        words.split_at(words.iter().take_while(|word| word.contains('=') || word.text == "-").count());
    call.shell.subshell(|shell| {
        for (word, (name, value)) in variables.iter().filter_map(|word| Some((word, word.split_once('=')?))) {
            shell.scope.set(name, word.with_text(value));
        }
        shell.run(argv, call.stdin)
    })
}

fn sudo(call: &mut Call<'_>) -> Value {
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

fn env(call: &mut Call<'_>) -> Value {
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
fn command(call: &mut Call<'_>) -> Value {
    let (options, rest) = call.leading_options();
    if options.has("-v -V") {
        return builtins::installed(rest.first().map_or("", |name| name));
    }
    call.shell.run(rest, call.stdin)
}

fn dotenv(call: &mut Call<'_>) -> Value {
    let (_, rest) = call.leading_options();
    call.run(rest.iter().position(|word| !listed("run --", word)).map_or(&[], |start| &rest[start..]))
}

fn flock(call: &mut Call<'_>) -> Value {
    match call.leading_options().1 {
        [_lock, option, code, ..] if listed("-c --command", option) => call.run_script(code, &[], call.stdin),
        [_lock, argv @ ..] => call.run(argv),
        [] => Value::default(),
    }
}

/// Joins its operands with spaces and gives them to a shell.
fn joined(call: &mut Call<'_>) -> Value {
    let (_, rest) = call.leading_options();
    run_line(call, rest)
}

/// One word is a script; several are a program and its arguments.
pub(super) fn run_line(call: &mut Call<'_>, words: &[Value]) -> Value {
    match words {
        [code] => call.run_script(code, &[], call.stdin),
        argv => run_with_variables(call, argv),
    }
}

fn each_operand(call: &mut Call<'_>) -> Value {
    for code in call.options().operands {
        call.run_script(code, &[], &Value::default());
    }
    Value::unknown()
}

fn command_option(call: &mut Call<'_>) -> Value {
    let options = call.options();
    match (options.value("-c --command --run"), call.name) {
        (Some(code), _) => call.run_script(code, &[], call.stdin),
        (None, "runuser") => wrap(call),
        (None, "script") => wrap_after_operand(call),
        (None, _) => call.run_script(call.stdin, &[], &Value::default()),
    }
}

fn shell(call: &mut Call<'_>) -> Value {
    let (options, rest) = call.leading_options();
    if options.has("-n --no-execute") {
        return Value::default();
    }
    match rest {
        [code, args @ ..] if options.has("-c") => call.run_script(code, args.get(1..).unwrap_or_default(), call.stdin),
        [file, args @ ..] if !options.has("-s") && !listed("- /dev/stdin", file) => {
            call.touch(Access::Load, file, false);
            call.shell.written(file).map_or_else(Value::unknown, |code| call.run_script(&code, args, call.stdin))
        }
        args => call.run_script(call.stdin, args, &Value::default()),
    }
}

fn tmux(call: &mut Call<'_>) -> Value {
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

fn xargs(call: &mut Call<'_>) -> Value {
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

fn parallel(call: &mut Call<'_>) -> Value {
    let (_, rest) = call.leading_options();
    let (template, items) = match rest.iter().position(|word| word.text == ":::") {
        Some(at) => (&rest[..at], rest[at + 1..].to_vec()),
        None => {
            (rest, call.stdin.lines().map(|line| call.stdin.with_text(line)).take(Limit::Commands.value()).collect())
        }
    };
    let mut code = Value::join(template, " ");
    if !code.contains("{}") {
        code.text.push_str(" {}");
    }
    run_for_each(call, &[Value::from("sh"), Value::from("-c"), code], "{}", &items)
}

/// Runs `template` once for each item, which takes the place of `placeholder`.
pub(super) fn run_for_each(call: &mut Call<'_>, template: &[Value], placeholder: &str, items: &[Value]) -> Value {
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

fn package_runner(call: &mut Call<'_>) -> Value {
    let (options, rest) = call.leading_options();
    match options.value("-c --call") {
        Some(code) => call.run_script(code, &[], call.stdin),
        None => call.run(rest),
    }
}

fn runner(call: &mut Call<'_>) -> Value {
    let (global, mut rest) = call.leading_options();
    match rest {
        [first, _, after @ ..] if first.text == "workspace" => rest = after,
        [first, after @ ..] if first.text == "tool" => rest = after,
        _ => {}
    }
    let Some((verb, after)) = rest.split_first() else { return Value::unknown() };
    let (options, mut argv) = Options::leading(after, RUNNER_OPTIONS);
    if call.name == "rustup" {
        argv = argv.get(1..).unwrap_or_default();
    }
    call.within(global.value("-C --cwd --dir --directory --prefix"), |call| match options.value("-c --call") {
        Some(code) if runs_program(call.name, verb) => call.run_script(code, &[], call.stdin),
        _ if runs_program(call.name, verb) => call.run(argv),
        // These two also run any installed program by its bare name.
        _ if listed("pnpm yarn", call.name) && verb.text == "run" => call.run(argv),
        _ if listed("pnpm yarn", call.name) && !listed("rm install link unlink env patch set", verb) => call.run(rest),
        _ => Value::unknown(),
    })
}

/// Tools that set up an environment, and run what follows `--`.
fn after_dashes(call: &mut Call<'_>) -> Value {
    match (call.args.iter().position(|word| listed("-- -c --command", word)), call.args) {
        (Some(at), args) => run_line(call, &args[at + 1..]),
        (None, [verb, _folder, argv @ ..]) if verb.text == "exec" && call.name == "direnv" => call.run(argv),
        (None, [verb, argv @ ..]) if verb.text == "run" && listed("railway devbox", call.name) => call.run(argv),
        (None, _) => unknown::program(call),
    }
}
