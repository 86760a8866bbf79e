//! Git: which of its commands lose work or history.

use super::invocation::Invocation;
use super::{files, git_actions, wrappers};
use crate::disk::Entry;
use crate::facts::{Access, Hazard, Subject};
use crate::options::Options;
use crate::placeholder::SOME_NAME;
use crate::scope::Scope;
use crate::shell::Shell;
use crate::value::{Origin, Value};
use crate::wildcard::listed;
use crate::word::Word;

/// Endings that make a lone operand of `git checkout` a file and not a branch.
const FILE_ENDINGS: &str = "*/ *.rs *.py *.js *.jsx *.ts *.tsx *.mjs *.go *.rb *.java *.kt *.swift *.c *.h *.cc *.cpp *.cs *.php \
    *.json *.toml *.yaml *.yml *.lock *.md *.txt *.html *.css *.scss *.vue *.svelte *.sh *.sql *.xml *.mod *.sum *.tf *.ex \
    *.snap *.ini *.cfg *.conf *.csv *.svg *.png *.proto *.gradle *.dart *.hpp *.lua *.ipynb *.rst *.mdx *.plist *.pbxproj \
    Makefile Dockerfile Gemfile";

/// Beginnings that make it a file, and those that make it a branch whatever its ending.
const SOURCE_FOLDERS: &str = "src src/* lib/* app/* packages/* crates/* internal/* pkg/*";
const BRANCH_PREFIXES: &str = "deps/* bump/* upgrade/* feature/* feat/* fix/* bugfix/* hotfix/* chore/* release/* refactor/* \
     dependabot/* renovate/* origin/* upstream/*";

fn valued_options(verb: &str) -> &'static str {
    match verb {
        "checkout" | "switch" => "-b -B -c -C --orphan --conflict --create --force-create",
        "restore" => "-s --source",
        "clean" => "-e --exclude",
        "push" => "-o --push-option --repo --receive-pack",
        "stash" | "commit" | "tag" | "merge" | "update-ref" => "-m -F --message --file",
        "branch" => "-u --format --sort --contains --set-upstream-to",
        "rebase" => "-x --exec --onto",
        "clone" => "-b -o -c --branch --depth --origin",
        "config" => "-f --file",
        "worktree" => "-b -B --reason",
        "grep" => "-e -A -B -C",
        _ => "",
    }
}

pub(super) fn git(call: &mut Invocation<'_>) -> Value {
    let (global, rest) = call.leading_options();
    let Some((verb, args)) = rest.split_first() else { return Value::unknown() };
    // Users' rules say `git push`, whatever options came between the two words.
    let command = call.command();
    let verb_at = command.argv.len() - rest.len();
    command.leading_options = command.argv.drain(1..verb_at).collect();
    let options = Options::parse(args, valued_options(verb));
    if options.has("-h --help") {
        return Value::unknown();
    }
    for setting in global.values("-c") {
        if let Some(code) = setting.strip_prefix(&format!("alias.{}=", verb.text)) {
            let code = code.strip_prefix('!').map_or_else(|| format!("git {code}"), str::to_owned);
            call.run_script(&Value::from(code), &[], &Value::default());
        }
    }
    // `git -C a -C b` runs in `a/b`.
    let mut folder = None;
    for step in global.values("-C") {
        let from = folder.as_ref().unwrap_or(&call.shell.scope.cwd);
        folder = Some(from.join_word(&step.to_word()));
    }
    call.within(folder.as_ref().map(Value::from).as_ref(), |call| {
        call.command().subject = subject(&call.shell.scope, &global, verb, &options);
        call.command().git = git_actions::action(&call.shell.scope, &global, verb, &options);
        if let Some(hazard) = local_loss(call.shell, verb, &options) {
            call.hazard(hazard);
        }
        call.hazard_if(verb.text == "push" && is_set_to_force(&global, &options), Hazard::ForcePushes);
        call.hazard_if(resets_branch(verb, &options), Hazard::DeletesBranch);
        files_and_remotes(call, verb, args, &options)
    })
}

/// Which repository, work tree, remote and branches the command acts on.
fn subject(scope: &Scope, global: &Options<'_>, verb: &str, options: &Options<'_>) -> Subject {
    let folder = |option: &str, variable: &str| {
        let named = global.value(option).cloned().or_else(|| scope.assigned(variable)?.first().cloned())?;
        Some(scope.resolve(&named))
    };
    let git_folder = folder("--git-dir", "GIT_DIR");
    let work_tree = match (verb, options.operand(0)) {
        ("worktree", "remove") => Some(scope.resolve(options.operand(1))),
        // With only `--git-dir`, the work tree is the working directory.
        _ => folder("--work-tree", "GIT_WORK_TREE").or_else(|| git_folder.is_some().then(|| scope.cwd.clone())),
    };
    let remote = if verb == "push" { options.operands.first().map(|remote| remote.to_word()) } else { None };
    let short_name = |name: &str| Word::of_value(name.strip_prefix("refs/heads/").unwrap_or(name));
    Subject {
        repository: Some(git_folder.unwrap_or_else(|| scope.cwd.clone())),
        work_tree,
        remote,
        branches: changed_branches(verb, options).into_iter().map(short_name).collect(),
        ..Subject::default()
    }
}

/// The branches that the command deletes, resets or pushes to.
fn changed_branches<'a>(verb: &str, options: &'a Options<'_>) -> Vec<&'a str> {
    let operands = options.operands.iter().map(|operand| operand.text.as_str());
    // `+HEAD:main` is pushed to `main`.
    let destination = |refspec: &'a str| refspec.rsplit(':').next().unwrap_or(refspec).trim_start_matches('+');
    match verb {
        "push" => operands.skip(1).map(destination).collect(),
        "branch" if options.has("-d -D --delete") => operands.collect(),
        "branch" if options.has("-f --force") => operands.take(1).collect(),
        "update-ref" => operands.take(1).collect(),
        "checkout" | "switch" => options.values("-B -C --force-create").map(|name| name.text.as_str()).collect(),
        _ => Vec::new(),
    }
}

fn local_loss(shell: &Shell, verb: &str, options: &Options<'_>) -> Option<Hazard> {
    let forced = options.has("-f --force --forc");
    let dry = options.has("-n --dry-run");
    let (loses, hazard) = match (verb, options.operand(0)) {
        ("reset", _) => (options.has("--har*"), Hazard::DiscardsChanges),
        ("checkout", _) => (forced || checks_out_files(shell, options), Hazard::DiscardsChanges),
        ("switch", _) => (forced || options.has("--discard*"), Hazard::DiscardsChanges),
        ("restore", _) => {
            let index_only = options.has("-S --staged") && !options.has("-W --worktree");
            (!index_only && !options.has("-p --patch --ours --theirs"), Hazard::DiscardsChanges)
        }
        ("checkout-index", _) => (forced && !options.has("--prefix"), Hazard::DiscardsChanges),
        ("read-tree", _) => (options.has("--reset") && options.has("-u"), Hazard::DiscardsChanges),
        ("worktree", "remove") | ("submodule", "deinit" | "update") => (forced, Hazard::DiscardsChanges),
        ("clean", _) => (!dry && !options.has("-i --interactive"), Hazard::CleansUntracked),
        ("stash", "drop" | "clear") => (true, Hazard::DropsStash),
        ("branch", _) => {
            let deletes = options.has("-D") || (forced && options.has("-d --delete"));
            (deletes && !options.has("-r --remotes"), Hazard::DeletesBranch)
        }
        ("update-ref", _) => (options.has("-d"), Hazard::DeletesBranch),
        ("reflog", "expire" | "delete" | "drop") | ("prune" | "filter-branch" | "filter-repo", _) => {
            (!dry && !options.has("--analyze"), Hazard::PurgesHistory)
        }
        ("gc", _) => (options.value("--prune").is_some_and(|age| listed("now all", age)), Hazard::PurgesHistory),
        _ => return None,
    };
    loses.then_some(hazard)
}

/// Whether a branch is pointed elsewhere, which strands the commits that only it had. `checkout -B`
/// is the everyday way to start a topic afresh, so it counts only for a long-lived branch.
fn resets_branch(verb: &str, options: &Options<'_>) -> bool {
    match verb {
        "branch" => options.has("-f --force") && !options.has("-d -D -r --delete --remotes"),
        "update-ref" => options.operand(0).starts_with("refs/heads/"),
        "checkout" | "switch" => {
            let branch = options.value("-B -C --force-create");
            !options.operands.is_empty() && branch.is_some_and(|name| listed("main master trunk develop", name))
        }
        _ => false,
    }
}

/// Whether `git checkout` would replace files in the work tree, as opposed to changing branch.
fn checks_out_files(shell: &Shell, options: &Options<'_>) -> bool {
    if options.has("-b -B -p -t --patch --orphan --track --ours --theirs --conflict") {
        return false;
    }
    match (options.dashes, options.operands.as_slice()) {
        (Some(before), operands) => operands.len() > before,
        (None, [only]) if exists(shell, only) => true,
        (None, [only]) if listed(BRANCH_PREFIXES, only) => false,
        (None, [only]) => {
            listed(SOURCE_FOLDERS, only)
                || only.starts_with(['.', '/', ':'])
                || only.contains('*')
                || only.comes_from(&Origin::Uncommitted)
                || listed(FILE_ENDINGS, only)
        }
        (None, operands) => operands.len() > 1 || options.has("--pathspec-from-file"),
    }
}

fn exists(shell: &Shell, name: &str) -> bool {
    matches!(shell.collector.look(&shell.scope.resolve(name)), Entry::File | Entry::Folder)
}

/// What the command does to files and remotes, and its output.
fn files_and_remotes(call: &mut Invocation<'_>, verb: &str, args: &[Value], options: &Options<'_>) -> Value {
    match verb {
        "push" | "send-pack" | "http-push" => push(call, options),
        "clone" | "fetch" | "pull" | "ls-remote" => contact(call, options),
        "rm" if !options.has("--cached -n --dry-run") => {
            call.touch_all(Access::Delete, &options.operands, options.has("-r"))
        }
        "mv" => call.touch_all(Access::Move, options.operands.split_last().map_or(&[], |(_, sources)| sources), true),
        "checkout" | "restore" if local_loss(call.shell, verb, options).is_some() => {
            call.touch_all(Access::Edit, options.operands_from(options.dashes.unwrap_or(0)), false);
        }
        "apply" if !options.has("--check --stat") => {
            let undoes = options.has("-R --reverse") && !options.has("--cached");
            call.hazard_if(undoes && call.stdin.comes_from(&Origin::Uncommitted), Hazard::DiscardsChanges);
            files::edit_diffed_files(call);
        }
        // Forcing an ignored file into a commit is how secrets get published.
        "add" if options.has("-f --force") => call.touch_all(Access::Read, &options.operands, false),
        "show" | "cat-file" => {
            for (_, file) in options.operands.iter().filter_map(|operand| operand.split_once(':')) {
                call.touch(Access::Read, file, false);
            }
        }
        "diff" if options.has("--no-index") => call.touch_all(Access::Read, &options.operands, true),
        "config" => configure(call, options),
        "rebase" => options.values("-x --exec").for_each(|code| _ = call.run_script(code, &[], &Value::default())),
        "submodule" | "bisect" => {
            if let Some(at) = args.iter().position(|word| listed("foreach run", word)) {
                wrappers::run_line(call, Options::leading(&args[at + 1..], "").1);
            }
        }
        _ => {}
    }
    output(call, verb, options)
}

fn output(call: &Invocation<'_>, verb: &str, options: &Options<'_>) -> Value {
    let place = &call.shell.place;
    let cwd = &call.shell.scope.cwd;
    let top = || place.roots.iter().find(|root| cwd.is_within(root)).unwrap_or(cwd);
    match verb {
        "rev-parse" if options.has("--show-toplevel") => Value::from(top()),
        "rev-parse" if options.has("--git-dir --git-common-dir --absolute-git-dir") => Value::from(&top().join(".git")),
        "ls-files" if options.has("-o --others") && options.operands.is_empty() && !options.has("-i --ignored") => {
            Value::from("./*\n")
        }
        "rev-parse" | "describe" | "branch" => Value::some_name(),
        "ls-files" | "diff" | "grep" | "ls-tree" if verb == "ls-files" || options.has("--name-only -l") => {
            Value::from(format!("./**/{SOME_NAME}\n"))
        }
        "diff" if options.operands.iter().all(|operand| listed("HEAD .", operand)) => {
            Value::from_origin(Origin::Uncommitted)
        }
        "status" => Value::from_origin(Origin::Uncommitted),
        _ if verb.starts_with("credential") && listed("fill get", options.operand(0)) => {
            Value::from_origin(Origin::Secret(call.index))
        }
        _ => Value::unknown(),
    }
}

fn push(call: &mut Invocation<'_>, options: &Options<'_>) {
    contact(call, options);
    if options.has("-n --dry-run") {
        return;
    }
    let refspec = |mark| options.operands_from(1).iter().any(|refspec| refspec.starts_with(mark) && refspec.len() > 1);
    call.hazard_if(options.has("-f --force --force-w* --mirror") || refspec('+'), Hazard::ForcePushes);
    call.hazard_if(options.has("-d --del* --prune") || refspec(':'), Hazard::DeletesRemoteRef);
}

/// Whether a `-c` setting makes a plain `git push` a forced one.
fn is_set_to_force(global: &Options<'_>, options: &Options<'_>) -> bool {
    let forces =
        |setting: &str| listed("*.push=+* *.mirror *.mirror=true *.mirror=yes *.mirror=on *.mirror=1", setting);
    !options.has("-n --dry-run") && global.values("-c").any(|setting| forces(&setting.to_lowercase()))
}

fn contact(call: &mut Invocation<'_>, options: &Options<'_>) {
    if options.operand(0).contains(':') {
        call.contact(options.operand(0));
    }
}

/// `git config --global core.hooksPath DIR` makes every later `git` run a program, as a start-up file would.
fn configure(call: &mut Invocation<'_>, options: &Options<'_>) {
    let words = options.operands_from(usize::from(options.operand(0) == "set"));
    let writes = words.len() > 1 || options.has("--unset* --remove-section");
    if writes && let Some(file) = options.value("-f --file") {
        call.touch(Access::Edit, file, false);
    }
    if let [key, _value] = words
        && options.has("--global --system")
    {
        call.hazard_if(
            listed("core.hookspath core.sshcommand core.fsmonitor init.templatedir", &key.to_lowercase()),
            Hazard::ChangesSchedule,
        );
    }
}
