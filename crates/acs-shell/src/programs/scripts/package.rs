//! The scripts of a `package.json`.

use crate::budget::Limit;
use crate::options::Options;
use crate::path::Path;
use crate::placeholder::without_placeholders;
use crate::posix;
use crate::programs::invocation::Invocation;
use crate::script_files::ScriptFile;
use crate::shell::Shell;
use crate::value::Value;
use crate::wildcard::{listed, wildcard_match};

const FOLDER_OPTIONS: &str = "-C --prefix --cwd --dir";
const VALUED: &str = "-C -F --prefix --cwd --dir --filter --workspace --loglevel --reporter --registry --script-shell";
/// Options by which other packages' scripts run in place of the nearest one's.
const ALL_PACKAGES: &str = "-r --recursive --workspaces --ws";
/// What pnpm, Yarn and Bun do by themselves, even if a script has that name.
const OWN_COMMANDS: &str = "add audit bin cache config create dedupe dlx exec import info init link list ls outdated \
    pack patch prune publish rebuild remove rm store unlink up update upgrade version why workspaces x";
/// The scripts that `npm install`, `npm version`, `npm pack` and `npm publish` run, in order.
const INSTALL_SCRIPTS: &str = "preinstall install postinstall prepare";
const VERSION_SCRIPTS: &str = "preversion version postversion";
const PACK_SCRIPTS: &str = "prepack prepare postpack";
const PUBLISH_SCRIPTS: &str = "prepublishOnly prepack prepare postpack publish postpublish";
/// Where a workspace's packages usually are. No folder is listed to find others.
const PACKAGE_FOLDERS: [&str; 5] = [".", "packages", "apps", "services", "libs"];

struct Package {
    file: ScriptFile,
    json: serde_json::Value,
}

/// What a package manager is asked to run.
enum Task<'a> {
    Script(&'a str),
    /// The scripts that go with one of its own commands.
    Lifecycle(&'static str),
}

/// `npm run build`, `yarn build`, `pnpm -C web test`
pub(super) fn manager(call: &mut Invocation<'_>) -> Value {
    let is_npm = call.name == "npm";
    let valued = if is_npm { &format!("{VALUED} -w") } else { VALUED };
    let (options, mut words) = own_arguments(call.args, valued, is_npm);
    let mut selector = options.iter().find_map(|options| options.value("-F --filter --workspace -w")).cloned();
    if call.name == "yarn" && words.len() > 2 && words[0].text == "workspace" {
        selector = words.drain(..2).next_back();
    }
    let has = |names| options.iter().any(|options| options.has(names));
    if has(ALL_PACKAGES) || has("-g --global -h --help -v --version --dry-run") {
        return Value::default();
    }
    let words: Vec<&Value> = words.iter().collect();
    let (task, args) = match words.as_slice() {
        [verb, name, args @ ..] if listed("run run-script rum urn", verb) => (Task::Script(name), args),
        [verb] if listed("install i ci", verb) => (Task::Lifecycle(INSTALL_SCRIPTS), &[][..]),
        [] if call.name == "yarn" => (Task::Lifecycle(INSTALL_SCRIPTS), &[][..]),
        [verb, _] if verb.text == "version" => (Task::Lifecycle(VERSION_SCRIPTS), &[][..]),
        [verb] if verb.text == "pack" => (Task::Lifecycle(PACK_SCRIPTS), &[][..]),
        [verb] if verb.text == "publish" => (Task::Lifecycle(PUBLISH_SCRIPTS), &[][..]),
        [verb, ..] if call.name == "bun" && listed("test build", verb) => return Value::default(),
        [verb, args @ ..] if listed("t tst", verb) => (Task::Script("test"), args),
        [verb, args @ ..] if listed("test start stop restart", verb) => (Task::Script(verb), args),
        [verb, args @ ..] if !is_npm && !listed(OWN_COMMANDS, verb) && !listed("install i", verb) => {
            (Task::Script(verb), args)
        }
        _ => return Value::default(),
    };

    let given_folder = options.iter().find_map(|options| options.value(FOLDER_OPTIONS));
    let folder = call.shell.scope.resolve(given_folder.map_or(".", |folder| folder));
    let package = match selector {
        Some(selector) => Package::in_workspace(call.shell, &folder, &selector),
        None => Package::nearest(call.shell, &folder),
    };
    let Some(package) = package else { return Value::default() };
    match task {
        Task::Script(name) if has("--ignore-scripts") => package.run_alone(call, name, args),
        Task::Script(name) => package.run(call, name, args),
        Task::Lifecycle(_) if has("--ignore-scripts --package-lock-only --lockfile-only") => Value::default(),
        Task::Lifecycle(names) => {
            let outputs: Vec<Value> = names.split(' ').map(|name| package.run_alone(call, name, &[])).collect();
            Value::join(&outputs, "")
        }
    }
}

/// `node --run build`
pub(super) fn node(call: &mut Invocation<'_>) -> Value {
    let (options, args) = Options::leading(call.args, "--run");
    let Some(name) = options.value("--run") else { return Value::default() };
    let folder = call.shell.scope.cwd.clone();
    let args: Vec<&Value> = args.iter().collect();
    Package::nearest(call.shell, &folder).map(|package| package.run_alone(call, name, &args)).unwrap_or_default()
}

/// `run-s clean 'build:*'` and `concurrently npm:watch`
pub(super) fn several(call: &mut Invocation<'_>) -> Value {
    let options = Options::parse(call.args, "--max-parallel --npm-path");
    let patterns = options.operands.iter().filter_map(|operand| match call.name {
        "concurrently" => ["npm:", "pnpm:", "yarn:", "bun:"].iter().find_map(|manager| operand.strip_prefix(manager)),
        _ => Some(operand.text.as_str()),
    });
    let patterns: Vec<&str> = patterns.collect();
    let folder = call.shell.scope.cwd.clone();
    let package = if patterns.is_empty() { None } else { Package::nearest(call.shell, &folder) };
    let Some(package) = package else { return Value::default() };
    let mut output = Value::default();
    for pattern in patterns {
        let mut words = pattern.split_whitespace();
        let pattern = words.next().unwrap_or_default();
        let args: Vec<Value> = words.filter(|word| *word != "--").map(Value::from).collect();
        // For `run-s`, one star stops at a colon.
        let crosses_colons = call.name == "concurrently" || pattern.contains("**");
        for name in package.names() {
            let is_as_deep = name.matches(':').count() == pattern.matches(':').count();
            if !call.shell.spend(Limit::Expansion, name.len().saturating_mul(pattern.len())) {
                return output;
            }
            if wildcard_match(pattern, name) && (crosses_colons || is_as_deep) {
                output.inherit(&package.run(call, name, &args.iter().collect::<Vec<_>>()));
            }
        }
    }
    output
}

/// The manager's options, and its other words. npm takes its own anywhere before `--`. The others give all that follows
/// the script's name to the script.
fn own_arguments<'a>(args: &'a [Value], valued: &str, is_npm: bool) -> (Vec<Options<'a>>, Vec<Value>) {
    if is_npm {
        let options = Options::parse(args, valued);
        let words = options.cloned_operands_from(0);
        return (vec![options], words);
    }
    let (global, rest) = Options::leading(args, valued);
    match rest.split_first() {
        Some((verb, after)) if listed("run run-script install i", verb) => {
            let (options, rest) = Options::leading(after, valued);
            (
                vec![global, options],
                std::iter::once(verb).chain(rest).filter(|word| word.text != "--").cloned().collect(),
            )
        }
        _ => (vec![global], rest.iter().filter(|word| word.text != "--").cloned().collect()),
    }
}

impl Package {
    fn of(file: ScriptFile) -> Option<Self> {
        Some(Self { json: serde_json::from_str(&file.text).ok()?, file })
    }

    fn nearest(shell: &mut Shell, folder: &Path) -> Option<Self> {
        Self::of(shell.nearest_script(folder, &["package.json"])?)
    }

    /// The package that `--filter @shop/api` or `-w packages/api` means.
    fn in_workspace(shell: &mut Shell, folder: &Path, selector: &str) -> Option<Self> {
        let unscoped = selector.strip_prefix('@').and_then(|name| name.split_once('/')).map(|(_, name)| name);
        PACKAGE_FOLDERS.iter().find_map(|parent| {
            let path = folder.join(parent).join(unscoped.unwrap_or(selector)).join("package.json");
            Self::of(shell.script_at(&path)?)
        })
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.json["scripts"].as_object().into_iter().flat_map(|scripts| scripts.keys()).map(String::as_str)
    }

    /// Follows the script `name`, between its `pre` and its `post`.
    fn run(&self, call: &mut Invocation<'_>, name: &str, args: &[&Value]) -> Value {
        if !self.json["scripts"][name].is_string() {
            return Value::default();
        }
        let mut output = self.run_alone(call, &format!("pre{name}"), &[]);
        output.inherit(&self.run_alone(call, name, args));
        output.inherit(&self.run_alone(call, &format!("post{name}"), &[]));
        output
    }

    fn run_alone(&self, call: &mut Invocation<'_>, name: &str, args: &[&Value]) -> Value {
        let Some(script) = self.json["scripts"][name].as_str() else { return Value::default() };
        // JSON can spell a placeholder as `\ufdd0`.
        let mut code = without_placeholders(script).into_owned();
        for arg in args {
            code += &format!(" '{}'", arg.replace('\'', r"'\''"));
        }
        let source = self.file.line(self.line_of(name));
        let follow = |shell: &mut Shell| {
            shell.scope.set("INIT_CWD", Value::from(&shell.scope.cwd));
            shell.scope.cwd = self.file.path.parent();
            shell.scope.positional = [].into();
            posix::script(shell, &code, call.stdin)
        };
        call.shell.in_script(source, |shell| shell.new_process(follow))
    }

    fn line_of(&self, name: &str) -> usize {
        let text = &self.file.text;
        let scripts = text.find("\"scripts\"").unwrap_or(0);
        let key = format!("\"{name}\"");
        let is_key = |at: &usize| text[at + key.len()..].trim_start().starts_with(':');
        let at = text[scripts..].match_indices(&key).map(|(at, _)| scripts + at).find(is_key);
        1 + text[..at.unwrap_or(scripts)].matches('\n').count()
    }
}
