//! Refuses the patterns that would load and then match nothing, and says how to write each.

use acs_core::call::Capability;
use acs_shell::{listed, wildcard_match};

use super::format::Rule;
use super::{command_pattern, host_pattern, path_pattern, tool_pattern};

/// Programs whose first word is a verb. A `.*` or a `:*` after that is not part of a file's or a task's name.
const VERB_PROGRAMS: &str =
    "git gh glab kubectl oc helm docker podman terraform tofu pulumi aws gcloud az cargo go npm pip uv brew systemctl";
const SHELL_OPERATORS: &str = "&& ; & > >> < 2>&1";

pub(super) fn check(rule: &Rule) -> Result<(), String> {
    for (key, patterns) in rule.matchers() {
        for pattern in patterns.written() {
            check_permission(key, pattern)?;
            let last_brace = pattern.rsplit_once('{').map(|(_, rest)| rest);
            if key != "path" && last_brace.is_some_and(|rest| rest.contains(',') && !rest.contains('}')) {
                return Err(format!("the {key} {pattern:?} has a brace that is not closed"));
            }
            if is_regular_expression(key, pattern) {
                return Err(format!(
                    "`{key}` takes a glob, and {pattern:?} reads as a regular expression: write {key} = {:?}",
                    as_glob(key, pattern)
                ));
            }
        }
        match key {
            "path" => patterns.written().iter().try_for_each(|pattern| path_pattern::check(pattern))?,
            _ => patterns.plain().iter().try_for_each(|pattern| check_plain(key, pattern))?,
        }
    }
    let runs_none =
        rule.tool.as_ref().is_some_and(|tools| tools.plain().iter().all(|tool| tool_pattern::is_no_shell(tool)));
    if runs_none && rule.command.is_some() {
        return Err("all of a rule's keys must match, and this `tool` runs no `command`: write two rules".to_owned());
    }
    rule.when.iter().try_for_each(|(name, condition)| condition.check_spelling(name))
}

fn check_plain(key: &str, pattern: &str) -> Result<(), String> {
    let is_list = pattern.contains([',', '|']);
    match key {
        "host" => host_pattern::check(pattern),
        "command" => check_command(pattern),
        "project" => path_pattern::check(pattern).map_err(|advice| advice.replace("`path`", "`project`")),
        "tool" | "mcp_server" | "capability" | "environment" if is_list => {
            let items: Vec<&str> = pattern.split([',', '|']).map(str::trim).collect();
            Err(format!("the {key} {pattern:?} is several: write {key} = {items:?}"))
        }
        _ if pattern.trim() != pattern => Err(format!("`{key}` starts or ends with a blank")),
        "tool" => check_tool(pattern),
        "mcp_server" => check_server(pattern),
        "capability" => check_capability(pattern),
        _ => Ok(()),
    }
}

/// `Bash(git push:*)`, as Claude Code's permissions are written.
fn check_permission(key: &str, pattern: &str) -> Result<(), String> {
    let Some((tool, inside)) = pattern.strip_suffix(')').and_then(|rest| rest.split_once('(')) else { return Ok(()) };
    let path = inside.strip_prefix("./").or_else(|| inside.strip_prefix('/')).unwrap_or(inside);
    let spelling = match tool.to_ascii_lowercase().as_str() {
        "bash" | "shell" | "powershell" | "run_shell_command" if inside.trim_matches([':', '*', ' ']).is_empty() => {
            r#"tool = "Bash""#.to_owned()
        }
        "bash" | "shell" | "powershell" | "run_shell_command" => {
            format!("command = {:?}", inside.trim_end_matches(":*").trim_end_matches(" *"))
        }
        "read" | "grep" | "glob" => format!("path = {path:?} and access = \"read\""),
        "edit" | "write" | "multiedit" => format!("path = {path:?} and access = \"write\""),
        "webfetch" => format!("host = {:?}", inside.trim_start_matches("domain:")),
        _ => return Ok(()),
    };
    Err(format!("{key} = {pattern:?} is in the syntax of an agent's permissions: write {spelling}"))
}

fn is_regular_expression(key: &str, pattern: &str) -> bool {
    let has = |marks: &[&str]| marks.iter().any(|mark| pattern.contains(mark));
    let is_anchored = pattern.starts_with('^') || (pattern.ends_with('$') && pattern.len() > 1);
    let has_choice =
        pattern.split('(').skip(1).any(|rest| rest.split(')').next().is_some_and(|group| group.contains('|')));
    let has_repeat = has(&[".+", "]+", r"\s+", r"\s*", r"\d+", r"\w+", r"\S+", "(.*)", "(?"]);
    is_anchored
        || has_choice
        || has_repeat
        || match key {
            // On Windows, `~\.ssh` is a path.
            "path" | "project" => has(&[r".*\."]),
            "command" => has(&[r"\b "]) || pattern.starts_with(r"\b") || has_regex_star(pattern),
            "tool" | "mcp_server" => has(&[r"\", "_.*", "-.*"]) || pattern.starts_with(".*"),
            "host" => has(&[r"\", "-.*"]) || pattern.starts_with(".*"),
            _ => has(&[r"\."]) || pattern.starts_with(".*"),
        }
}

/// `git push.*--force`, but not `cat .env.*` or `git add .*`.
fn has_regex_star(command: &str) -> bool {
    let words: Vec<&str> = command.split_whitespace().collect();
    let has_verb = words.first().is_some_and(|program| listed(VERB_PROGRAMS, program));
    let is_before_option = command.contains(".*-") || (has_verb && command.contains(" .* -"));
    is_before_option || words.iter().take(if has_verb { 2 } else { 1 }).any(|word| word.contains(".*"))
}

/// The glob that a regular expression most likely stands for.
fn as_glob(key: &str, expression: &str) -> String {
    let mut glob = expression.trim_start_matches('^').trim_end_matches('$').replace("(?i)", "").replace("(?:", "(");
    let any = if key == "command" { " * " } else { "*" };
    for (from, to) in [(r"\s+", " "), (r"\s*", " "), (r"\s", " "), (r"\b", ""), ("(.*)", any), (".*", any), (".+", any)]
    {
        glob = glob.replace(from, to);
    }
    for (from, to) in [(r"\d+", "*"), (r"\w+", "*"), (r"\S+", "*"), ("]+", "]*"), (r"\d", "[0-9]"), (r"\", "")] {
        glob = glob.replace(from, to);
    }
    if glob.contains('|') && !glob.contains('(') {
        glob = format!("({glob})");
    }
    glob = glob.replace('(', "{").replace(')', "}").replace('|', ",");
    if key != "command" {
        return glob;
    }
    // In a command, an option may be anywhere, and more words may follow.
    let spaced = glob.split_whitespace().collect::<Vec<_>>().join(" ").replace("* -", "-");
    spaced.trim_start_matches("* ").trim_end_matches(" *").to_owned()
}

fn check_command(pattern: &str) -> Result<(), String> {
    let Some(words) = command_pattern::words(pattern) else {
        return Err(format!("the command {pattern:?} has a quote that is not closed"));
    };
    let Some(program) = words.first().filter(|program| !program.is_empty()) else {
        return Err("`command` is empty".to_owned());
    };
    let is_operator = |word: &str| listed(SHELL_OPERATORS, word) || word.starts_with('|');
    let unquoted = pattern.split(['"', '\'']).next().unwrap_or(pattern);
    if let Some(operator) = unquoted.split_whitespace().find(|word| is_operator(word) && program != "find") {
        return Err(format!(
            "a `command` is one program's words, and {pattern:?} has the shell's `{operator}`: name the program that \
             does the harm, or write a `path` for a file"
        ));
    }
    if program.contains('|') || (listed(VERB_PROGRAMS, program) && words.get(1).is_some_and(|verb| verb.contains('|')))
    {
        let items: Vec<&str> = pattern.split('|').collect();
        return Err(format!(
            "`|` does not give a choice in {items:?}: write a list, or braces as in \"git {{push,pull}}\""
        ));
    }
    if program.contains('=') {
        return Err(format!(
            "a `command` starts with its program, and not with a variable: write {:?}",
            words[1..].join(" ")
        ));
    }
    let is_task = words.get(1).is_some_and(|verb| listed("run run-script", verb)) && words.len() > 2;
    let takes_no_task = words.len() == 1 || (listed(VERB_PROGRAMS, program) && words.len() == 2 && !is_task);
    if let Some(start) = pattern.strip_suffix(":*").filter(|_| takes_no_task) {
        return Err(format!("a `command` matches whatever follows its words, with no `:*`: write {start:?}"));
    }
    Ok(())
}

fn check_tool(pattern: &str) -> Result<(), String> {
    if let Some(rest) = pattern.strip_prefix("mcp__") {
        let server = rest.trim_end_matches('_');
        if !server.contains("__") && !server.contains(['*', '?']) {
            return Err(format!(
                "the tool {pattern:?} names only a server: write mcp_server = {server:?}, or tool = \"mcp__{server}__*\""
            ));
        }
    }
    if pattern.contains(' ') && !pattern.starts_with("MCP:") {
        return Err(format!("a tool's name has no blank: for a shell command, write command = {pattern:?}"));
    }
    Ok(())
}

fn check_server(pattern: &str) -> Result<(), String> {
    let Some(rest) = pattern.strip_prefix("mcp__") else { return Ok(()) };
    let server = rest.split("__").next().unwrap_or(rest);
    Err(format!("`mcp_server` takes the server's name alone: write mcp_server = {server:?}"))
}

/// Another maker's client may declare a capability of its own, such as `payments.refund`.
fn check_capability(pattern: &str) -> Result<(), String> {
    let known = Capability::ALL.map(Capability::as_str);
    let family = pattern.split_once('.').map(|(family, _)| format!("{}.", family.to_lowercase()));
    let is_foreign = family.is_some_and(|family| !known.iter().any(|name| name.starts_with(&family)));
    if is_foreign || known.iter().any(|name| wildcard_match(pattern, name)) {
        return Ok(());
    }
    Err(format!("no tool has the capability {pattern:?}: write one of {}", known.join(", ")))
}
