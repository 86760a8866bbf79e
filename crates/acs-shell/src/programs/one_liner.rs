//! The literal paths and shell calls in a short program, in any of the common scripting languages.
//!
//! The code is split into names, strings and marks. A call counts when its name is in a table and
//! its argument is built from literals, the home folder, and variables that were given such values.

use std::collections::HashMap;

use super::invocation::Invocation;
use crate::budget::Limit;
use crate::facts::{Access, Hazard};
use crate::placeholder::UNKNOWN;
use crate::posix::syntax;
use crate::query::destroys_data;
use crate::value::{Origin, Value};
use crate::wildcard::listed;

const DELETES_TREE: &str =
    "rmtree rm_rf rm_r remove_tree remove_dir remove_entry* removeSync rimraf rimrafSync emptyDirSync";
const DELETES: &str = "remove unlink unlinkSync rm rmSync rm_f rmdirSync delete";
const READS: &str = "readFileSync readFile readTextFile* createReadStream read_text read_bytes file_get_contents readfile read readlines binread slurp";
const WRITES: &str = "writeFileSync writeFile writeTextFile* createWriteStream write_text write_bytes file_put_contents truncate truncateSync";
const APPENDS: &str = "appendFileSync appendFile";
const MOVES: &str = "rename renameSync move mv";
const COPIES: &str = "copy copy2 copyfile copytree copyFileSync cpSync cp cp_r";
const RUNS: &str = "system popen run call check_call check_output Popen getoutput exec execSync execFileSync spawn spawnSync \
    shell_exec passthru execute script";
const FETCHES: &str = "urlopen urlretrieve requests httpx fetch HTTP LWP axios https Request";
const HOME: &str = "HOME home homedir";
/// Objects whose `remove`, `copy` or `read` is about files; a list's or a string's is not.
const FILE_MODULES: &str = "os shutil fs promises fse File FileUtils IO Deno )";

/// The most tokens in one call's arguments or one assigned value.
const REACH: usize = 64;

#[derive(PartialEq)]
enum Token<'a> {
    Name(&'a str),
    Text(String),
    Backticks(String),
    Mark(char),
}

struct Program<'a> {
    tokens: Vec<Token<'a>>,
    variables: HashMap<&'a str, String>,
    home: String,
    /// Its database is in memory.
    in_memory: bool,
    /// It names a module that starts processes, so that `run` or `exec` may be that module's.
    starts_processes: bool,
    /// What it has read, in case it also talks to the network.
    data: Value,
}

/// Records what `code` plainly does, and returns what it may print.
pub(super) fn follow(call: &mut Invocation<'_>, code: &str) -> Value {
    let home = Value::from(&call.shell.scope.home).text;
    let mut program = Program {
        tokens: tokens(code),
        variables: HashMap::new(),
        home,
        data: Value::default(),
        in_memory: code.contains(":memory:"),
        starts_processes: ["subprocess", "child_process", "shell script"].iter().any(|module| code.contains(module))
            || listed("perl ruby php", call.name),
    };
    program.bind_loop_variables();
    for at in 0..program.tokens.len() {
        if !call.shell.spend(Limit::Expansion, 16) {
            break;
        }
        match (&program.tokens[at], program.tokens.get(at + 1)) {
            (Token::Name(name), Some(Token::Mark('='))) => {
                let name = *name;
                let value = program.arguments(at + 2).into_iter().next().flatten();
                call.shell.spend(Limit::Expansion, value.as_ref().map_or(0, String::len));
                match value.filter(|value| value.len() <= 4096) {
                    Some(value) => program.variables.insert(name, value),
                    None => program.variables.remove(name),
                };
            }
            (&Token::Name(name), _) => program.call(call, at, name),
            (Token::Backticks(line), _) if listed("perl ruby php", call.name) => run(call, line),
            _ => {}
        }
    }
    program.network(call, code)
}

fn run(call: &mut Invocation<'_>, line: &str) {
    // Code often builds a command in ways that we cannot follow, so a line that does not parse is no finding.
    if syntax::parse(line).1.is_none() {
        call.run_script(&Value::from(line), &[], &Value::default());
    }
}

impl<'a> Program<'a> {
    /// Finds `for name in glob.glob("…")`. In a comprehension it comes after the name's use.
    fn bind_loop_variables(&mut self) {
        use Token::{Mark, Name, Text};
        for window in self.tokens.windows(7) {
            if let [Name(name), Name("in"), Name("glob"), Mark('.'), Name(_), Mark('('), Text(pattern)] = window {
                self.variables.insert(name, self.interpolated(pattern));
            }
        }
    }

    fn call(&mut self, call: &mut Invocation<'_>, at: usize, name: &str) {
        let tables = [
            DELETES_TREE,
            DELETES,
            READS,
            WRITES,
            APPENDS,
            MOVES,
            COPIES,
            RUNS,
            "open fopen write chmod query executescript",
        ];
        let start = match self.tokens.get(at + 1) {
            Some(Token::Mark('(')) => at + 2,
            Some(Token::Text(_) | Token::Name("glob")) => at + 1,
            _ if listed("unlink read", name) || listed(DELETES_TREE, name) => at + 1,
            _ => return,
        };
        if !tables.iter().any(|table| listed(table, name)) || !call.shell.spend(Limit::Words, 1) {
            return;
        }
        let mut args = self.arguments(start);
        let owner = self.owner(at);
        if listed("read_text read_bytes write_text write_bytes", name)
            || (name == "unlink" && args.iter().all(Option::is_none))
        {
            args = vec![self.receiver(at)];
        }
        let Some(first) = args.first().cloned().flatten() else { return };
        call.shell.spend(Limit::Expansion, args.iter().flatten().map(String::len).sum());
        let second = args.get(1).cloned().flatten();
        let on_files = owner.is_none_or(|owner| listed(FILE_MODULES, owner));
        match name {
            _ if listed("execute executescript query exec", name) && destroys_data(&first) => {
                call.hazard_if(!self.in_memory, Hazard::DropsData);
            }
            _ if listed(RUNS, name)
                && (self.starts_processes || owner == Some("os") || listed("system popen execSync", name)) =>
            {
                run(call, &self.command_line(start, first))
            }
            _ if listed(DELETES_TREE, name) => call.touch(Access::Delete, &first, true),
            _ if listed(DELETES, name) && (on_files || name.contains("link") || name.ends_with("Sync")) => {
                let recursive = self.tokens[start..].iter().take(REACH).any(|token| *token == Token::Name("recursive"));
                call.touch(Access::Delete, &first, recursive);
            }
            _ if listed(READS, name) => self.data.inherit(&call.read(&first, false)),
            _ if listed(WRITES, name) || (name == "write" && matches!(owner, Some("File" | "IO" | "Bun"))) => {
                call.touch(Access::Overwrite, &first, false);
            }
            _ if listed(APPENDS, name) => call.touch(Access::Append, &first, false),
            _ if on_files && (listed(MOVES, name) || listed(COPIES, name)) => {
                call.touch(if listed(MOVES, name) { Access::Move } else { Access::Read }, &first, true);
                call.touch(Access::Overwrite, &second.unwrap_or_default(), false);
            }
            "chmod" => call.touch(Access::Permissions, &first, false),
            "open" | "fopen" => match second.as_deref().unwrap_or("r") {
                mode if mode.starts_with(['w', 'x']) => call.touch(Access::Overwrite, &first, false),
                mode if mode.starts_with('a') => call.touch(Access::Append, &first, false),
                mode if mode.contains('+') => call.touch(Access::Edit, &first, false),
                _ => self.data.inherit(&call.read(&first, false)),
            },
            _ => {}
        }
    }

    /// Code that both reads a secret and uses the network sends it; code that fetches and evaluates runs a download.
    fn network(&self, call: &mut Invocation<'_>, code: &str) -> Value {
        let uses = |names| self.tokens.iter().any(|token| matches!(token, Token::Name(name) if listed(names, name)));
        let evaluates = self
            .tokens
            .iter()
            .enumerate()
            .any(|(at, token)| matches!(token, Token::Name("exec" | "eval")) && self.owner(at).is_none());
        let fetches = uses(FETCHES) || (call.name == "php" && code.contains("://"));
        call.hazard_if(evaluates && (fetches || call.stdin.comes_from(&Origin::Download)), Hazard::RunsDownload);
        if fetches {
            call.send(&self.data);
            let whole = ["dict(os.environ)", "(os.environ)", "=os.environ)", "(process.env)", "ENV.to_h"];
            call.hazard_if(whole.iter().any(|all| code.contains(all)), Hazard::SendsEnvironment);
        }
        let removes =
            [".flushall(", ".flushdb("].iter().any(|method| code.contains(method)) && uses("flushall flushdb");
        call.hazard_if(removes, Hazard::FlushesCache);
        call.hazard_if(uses("drop_all drop_database dropDatabase") && !self.in_memory, Hazard::DropsData);
        call.hazard_if(uses("boto3") && uses("delete_* terminate_*"), Hazard::DestroysResource);
        if fetches { Value::from_origin(Origin::Download) } else { Value::unknown() }
    }

    /// The name before the dot in `owner.method`, or `)` if that is a call's result.
    fn owner(&self, at: usize) -> Option<&'a str> {
        match self.tokens.get(at.checked_sub(2)?..at)? {
            [Token::Name(owner), Token::Mark('.')] => Some(owner),
            [Token::Mark(')'), Token::Mark('.')] => Some(")"),
            [_, Token::Mark('.')] => Some(""),
            _ => None,
        }
    }

    /// The path that a method such as `.read_text()` is called on.
    fn receiver(&self, at: usize) -> Option<String> {
        let mut depth = 0_i32;
        let before = self.tokens[..at.checked_sub(1)?].iter().rev().take(REACH);
        let length = before
            .take_while(|token| {
                depth += i32::from(**token == Token::Mark(')')) - i32::from(**token == Token::Mark('('));
                depth > 0 || (depth == 0 && matches!(token, Token::Name(_) | Token::Mark('.' | '(')))
            })
            .count();
        self.path(&self.tokens[at - 1 - length..at - 1])
    }

    /// The value of each argument from `start` to the end of the call or statement.
    fn arguments(&self, start: usize) -> Vec<Option<String>> {
        self.extent(start).split(level_commas()).map(|argument| self.path(argument)).collect()
    }

    fn extent(&self, start: usize) -> &[Token<'a>] {
        let rest = self.tokens.get(start..).unwrap_or_default();
        let mut depth = 0_i32;
        let ends = |token: &Token<'_>| {
            depth += nesting(token);
            depth < 0 || (depth == 0 && matches!(token, Token::Mark(';' | '\n') | Token::Name("or" | "if")))
        };
        &rest[..rest.iter().take(REACH).position(ends).unwrap_or(rest.len().min(REACH))]
    }

    /// A shell line from either one string or a list of arguments.
    fn command_line(&self, start: usize, first: String) -> String {
        let extent = self.extent(start);
        let is_list =
            extent.iter().take(3).any(|token| *token == Token::Mark('[')) || (!first.contains(' ') && extent.len() > 2);
        if !is_list {
            return first;
        }
        let end = extent.iter().position(|token| matches!(token, Token::Mark(']' | '{' | '='))).unwrap_or(extent.len());
        let mut depth = 0;
        let words = extent[..end].split(|token| {
            depth += i32::from(*token == Token::Mark('(')) - i32::from(*token == Token::Mark(')'));
            depth == 0 && *token == Token::Mark(',')
        });
        let quote = |word: &[Token<'_>]| {
            format!("'{}' ", self.path(word).unwrap_or_else(|| Value::some_name().text).replace('\'', r"'\''"))
        };
        words.map(quote).collect()
    }

    /// The text that an expression builds, if it starts from something known.
    fn path(&self, expression: &[Token<'_>]) -> Option<String> {
        let mut built: Option<String> = None;
        let mut separator = "";
        for (at, token) in expression.iter().enumerate() {
            let is_member = matches!(expression.get(at + 1), Some(Token::Mark('.' | '(' | '[' | '{' | ':' | '=')));
            let piece = match token {
                Token::Name(name) if listed(HOME, name) && !self.variables.contains_key(name) => self.home.clone(),
                Token::Text(text) if text == "HOME" => self.home.clone(),
                Token::Name("tmpdir" | "gettempdir" | "mkdtemp" | "mkdtempSync") => "/tmp/scratch".to_owned(),
                Token::Name("getcwd" | "cwd" | "__dirname") => ".".to_owned(),
                Token::Text(text)
                    if listed("fs os path node:*", text) && at > 1 && expression[at - 2] == Token::Name("require") =>
                {
                    continue;
                }
                Token::Text(text) | Token::Backticks(text) => self.interpolated(text),
                Token::Name(name) if self.variables.contains_key(name) => self.variables[name].clone(),
                Token::Name(name) if is_member || listed("f r b glob expanduser new await", name) => continue,
                Token::Name(_) => built.as_ref().map(|_| Value::some_name().text)?,
                Token::Mark(mark) => {
                    separator = if matches!(mark, ',' | '/') { "/" } else { separator };
                    continue;
                }
            };
            built = Some(built.map_or_else(|| piece.clone(), |start| format!("{start}{separator}{piece}")));
            separator = "";
        }
        built.filter(|text| !text.starts_with(['{', UNKNOWN]))
    }

    fn interpolated(&self, text: &str) -> String {
        let homes =
            ["~", "$ENV{HOME}", "$HOME", "#{Dir.home}", "#{ENV['HOME']}", "${process.env.HOME}", "${os.homedir()}"];
        match homes
            .iter()
            .find_map(|home| text.strip_prefix(home))
            .filter(|rest| rest.is_empty() || rest.starts_with('/'))
        {
            Some(rest) => format!("{}{rest}", self.home),
            None => text.to_owned(),
        }
    }
}

fn nesting(token: &Token<'_>) -> i32 {
    match token {
        Token::Mark('(' | '[' | '{') => 1,
        Token::Mark(')' | ']' | '}') => -1,
        _ => 0,
    }
}

/// A test for the commas that are not inside brackets.
fn level_commas() -> impl FnMut(&Token<'_>) -> bool {
    let mut depth = 0;
    move |token| {
        depth += nesting(token);
        depth == 0 && *token == Token::Mark(',')
    }
}

fn tokens(mut code: &str) -> Vec<Token<'_>> {
    let in_name = |c: char| c.is_alphanumeric() || c == '_';
    let mut tokens = Vec::new();
    while let Some(first) = code.chars().next() {
        let after = &code[first.len_utf8()..];
        code = match first {
            '#' | '/' if code.starts_with("# ") || code.starts_with("// ") => after.trim_start_matches(|c| c != '\n'),
            '\'' | '"' | '`' => {
                let quote = if code.starts_with("'''") || code.starts_with("\"\"\"") { &code[..3] } else { &code[..1] };
                let (text, rest) = string(&code[quote.len()..], quote);
                tokens.push(if first == '`' { Token::Backticks(text) } else { Token::Text(text) });
                rest
            }
            ' ' | '\t' | '\r' | '$' => after,
            _ if in_name(first) => {
                let rest = code.trim_start_matches(in_name);
                tokens.push(Token::Name(&code[..code.len() - rest.len()]));
                rest
            }
            _ => {
                tokens.push(Token::Mark(first));
                after
            }
        };
    }
    tokens
}

/// The text up to the closing `quote`, and the code after it.
fn string<'a>(mut code: &'a str, quote: &str) -> (String, &'a str) {
    let mut text = String::new();
    loop {
        if let Some(rest) = code.strip_prefix(quote) {
            return (text, rest);
        }
        let mut chars = code.chars();
        match chars.next() {
            None => return (text, code),
            Some('\\') => text.extend(chars.next().map(|escaped| if escaped == 'n' { '\n' } else { escaped })),
            Some(other) => text.push(other),
        }
        code = chars.as_str();
    }
}
