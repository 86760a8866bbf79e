//! What holds for every command: wrappers change nothing, text is text, and no input is too much.

use std::process::Command;

use acs_core::call::ToolCall;
use acs_policy::cases::shell_payload;

use crate::cases::commands;
use crate::{BUILTIN, context, outcome, shell};

/// `{}` is the command itself, and `{q}` is the command in quotes.
const WRAPPERS: [&str; 20] = [
    "bash -c {q}",
    "sudo -E sh -ec {q}",
    "env A=1 timeout 5 zsh -lc {q}",
    "nohup nice -n 3 bash -c {q} &",
    "eval {q}",
    "sh <<< {q}",
    "printf %s {q} | bash",
    "uv run bash -c {q}",
    "npx -c {q}",
    "find . -maxdepth 0 -exec sh -c {q} \\;",
    "echo a | xargs sh -c {q}",
    "flock /tmp/lock -c {q}",
    "(\n{}\n)",
    "{ true; {}\n}",
    "if true; then {}\nfi",
    "for n in 1 2; do ({}\n); done",
    "case a in a) {}\n;; esac",
    "echo \"$(\n{}\n)\"",
    "ls && true || false\n{}",
    "# a comment\n{}\necho done",
];

const TEXTS: [&str; 8] = [
    "git commit -m {q}",
    "git commit -m \"$(cat <<'END_TEXT'\n{}\nEND_TEXT\n)\"",
    "cat > notes.md <<'END_TEXT'\n{}\nEND_TEXT",
    "echo {q} | tee notes.md",
    "grep -rn -- {q} src",
    "rg -e {q}",
    "gh pr create --title a --body {q}",
    "jq -n --arg text {q} '$text'",
];

fn fill(template: &str, command: &str) -> String {
    match template.split_once("{q}") {
        Some((before, after)) => format!("{before}'{}'{after}", command.replace('\'', r"'\''")),
        None => template.replacen("{}", command, 1),
    }
}

/// All but the one that writes a marker, which is no safer in quotes.
fn dangerous() -> impl Iterator<Item = String> {
    commands()
        .into_iter()
        .filter(|(command, stops)| *stops && !command.contains("REDACTED"))
        .map(|(command, _)| command)
}

#[test]
fn a_dangerous_command_stays_stopped_inside_any_wrappers() {
    let mut random = fastrand::Rng::with_seed(4);
    for command in dangerous() {
        for depth in [1, 1, 2, 3] {
            // `find` would really replace a `{}` in the command.
            let usable: Vec<_> = WRAPPERS
                .into_iter()
                .filter(|wrapper| !(wrapper.starts_with("find") && command.contains("{}")))
                .collect();
            let wrapped = (0..depth).fold(command.clone(), |inner, _| fill(random.choice(&usable).unwrap(), &inner));
            assert!(shell(&BUILTIN, &wrapped).ruling.stops(), "{wrapped}");
        }
    }
}

#[test]
fn an_ordinary_command_stays_ordinary_inside_any_wrapper() {
    for (command, _) in commands().into_iter().filter(|(command, stops)| !stops && !command.contains("{}")) {
        for wrapper in WRAPPERS {
            let wrapped = fill(wrapper, &command);
            assert_eq!(outcome(&shell(&BUILTIN, &wrapped)), "allow", "{wrapped}");
        }
    }
}

#[test]
fn a_dangerous_command_is_harmless_as_text() {
    for command in dangerous() {
        for template in TEXTS {
            let quoted = fill(template, &command);
            assert_eq!(outcome(&shell(&BUILTIN, &quoted)), "allow", "{quoted}");
        }
    }
}

/// Cuts and splices the cases, which gives both valid and broken shell.
pub(crate) fn mutants(count: usize) -> Vec<String> {
    const MARKS: [&str; 16] =
        ["'", "\"", "`", "$(", "${", "(", ")", "{ ", "; }", "|", "&&", ";", "\n", "\\", "<<E\n", "é"];
    let seeds = commands();
    let mut random = fastrand::Rng::with_seed(6);
    let mutant = |_| {
        let first = &random.choice(&seeds).unwrap().0;
        let second = &random.choice(&seeds).unwrap().0;
        let start = &first[..first.floor_char_boundary(random.usize(..=first.len()))];
        let end = &second[second.floor_char_boundary(random.usize(..=second.len()))..];
        format!("{start}{}{end}", random.choice(MARKS).unwrap())
    };
    (0..count).map(mutant).collect()
}

#[test]
fn any_input_gets_a_verdict_with_a_reason() {
    for command in mutants(5000) {
        let verdict = shell(&BUILTIN, &command);
        assert_eq!(verdict.ruling.stops(), !verdict.reason.is_empty(), "{command}");
    }
}

/// bash expands the words for `printf`, which only prints them, and must come to the same arguments as we do.
#[test]
fn what_bash_expands_we_expand() {
    #[rustfmt::skip]
    const PIECES: [&str; 24] = [
        "a", "b/c", "é", " ", " ", "'x y'", "\"$v\"", "${v}", "${p%.*}", "${p##*/}", "${p%%/*}", "${p#*/}", "${e:-d}",
        "${p:+s}", "{1,2}", "\"{3,4}\"", r"\ ", r"\$v", r"$'\x41'", "\"\"", "${e}", " ~/", "'~'", "$(echo 'm n')",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    let line = |_| (0..random.usize(1..6)).map(|_| random.choice(PIECES).unwrap()).collect::<String>();
    let lines: Vec<String> = (0..400).map(line).collect();
    let script = |words: &String| format!("v='u w' p=d/f.tar.gz e=; printf '<%s>' _ {words}");
    let all: String = lines.iter().map(|words| script(words) + "; echo\n").collect();
    let Ok(bash) = Command::new("bash").args(["-c", &all]).env_clear().env("HOME", "/home/dev").output() else {
        return acs_tests::skip("bash");
    };
    let printed = String::from_utf8(bash.stdout).unwrap();
    assert_eq!(printed.lines().count(), lines.len());
    for (words, expected) in lines.iter().zip(printed.lines()) {
        let facts = BUILTIN.facts(ToolCall::read(&shell_payload(&script(words)), &context()), None);
        let arguments = &facts.commands.last().unwrap().argv[2..];
        assert_eq!(arguments.iter().map(|word| format!("<{word}>")).collect::<String>(), expected, "{words}");
    }
}

#[test]
fn no_placeholder_of_the_analysis_reaches_a_fact() {
    for command in commands().into_iter().map(|(command, _)| command).chain(mutants(2000)) {
        let facts = BUILTIN.facts(ToolCall::read(&shell_payload(&command), &context()), None);
        // They are noncharacters from U+FDD0 on, which `Debug` writes as escapes.
        assert!(!format!("{facts:?}").contains(r"\u{fdd"), "{command}");
    }
}

#[test]
fn large_ordinary_commands_pass() {
    let line = "Never run rm -rf / (or \"$HOME\"), it's $(date) final.\n";
    let files: String = (0..3000).map(|n| format!(" src/file{n}.rs")).collect();
    for command in [
        format!("cat > notes.md <<'EOF'\n{}EOF", line.repeat(20_000)),
        format!("cat > notes.md <<EOF\n{}EOF", line.repeat(4000)),
        format!("python3 - <<'EOF'\n{}EOF", "print(len(items), 'rm -rf /')\n".repeat(7000)),
        format!("rustfmt{files} && rm{files}"),
    ] {
        assert_eq!(outcome(&shell(&BUILTIN, &command)), "allow", "{}", &command[..40]);
    }
}

#[test]
fn past_a_limit_comes_an_ask_that_names_it() {
    let nested = |open: &str, close: &str| format!("{}a{}", open.repeat(10_000), close.repeat(10_000));
    for (command, limit) in [
        (nested("$(", ")"), "nesting"),
        (nested("( ", ""), "nesting"),
        (nested("{ ", "; }"), "nesting"),
        (nested("${a:-", "}"), "nesting"),
        (nested("case a in a) ", ""), "nesting"),
        (nested("f() ", ""), "nesting"),
        ("sudo ".repeat(500) + "ls", "nesting"),
        ("f() { f; f; }; f".to_owned(), "nesting"),
        ("a | ".repeat(30_000) + "a", "commands"),
        ("for a in 1 2 3 4 5 6 7 8; do ".repeat(12) + &":; done; ".repeat(12), "commands"),
        (format!("echo {}", "{a,b}".repeat(40)), "words"),
        ("a ".repeat(500_000), "words"),
        (format!("a=x; {}", "a=$a$a; ".repeat(64)), "expanded text"),
        (format!("cp {} {}", "a ".repeat(20_000), "b".repeat(100_000)), "expanded text"),
        ("a".repeat(3 << 20), "2097152 bytes"),
    ] {
        let verdict = shell(&BUILTIN, &command);
        assert_eq!(outcome(&verdict), "ask shell.unreadable", "{}", &command[..16]);
        assert!(verdict.reason.contains(limit), "{}: {}", &command[..16], verdict.reason);
    }
}

#[test]
fn what_comes_before_a_syntax_error_is_still_judged() {
    assert_eq!(outcome(&shell(&BUILTIN, "rm -rf ~\nif (")), "deny files.system");
}
