//! What the machine's state makes of the rules about losing files and Git work. `docs/stakes.md` has the table.
//!
//! The state excuses a call that would lose nothing of the user's, and stops one that the text alone would pass. It
//! has no say in any other rule.

use acs_core::call::CallKind;
use acs_shell::{
    Access, Command, FileUse, GitAction, Loss, Path, Sight, Stake, Work, WorkKind, listed, may_name, wildcard_match,
};

use super::catalog::{self, Builtin};
use super::{credentials, pushes};
use crate::call::AnalyzedCall;
use crate::locations::{Target, named};

/// Folders from which programs are run or loaded, so that a new file there is not just a new file.
const CODE_FOLDERS: &str = ".git bin sbin shims libexec site-packages dist-packages node_modules plugin plugins \
    extensions autoload hooks completions functions *.d pkg";
/// In a hidden folder, any other file may be loaded by its tool: `~/.cargo/env`, `../lib/.husky/pre-commit`.
const PLAIN_DATA: &str = "*.log *.txt *.out *.err *.csv *.tsv *.tmp *.pid *.db *.db-* *.sqlite* *.jsonl *.ndjson *.bak \
    *.bak-* *.backup *.orig *.old *.patch *.diff *.png *.jpg *.pdf .env .env.* .gitignore .gitkeep";
/// So may these, but only where a tool that runs programs reads them.
const SETTINGS: &str = "*.json *.toml *.yaml *.yml *.ini *.md";
const RUNNING_TOOLS: &str = "cargo rustup pip pypoetry uv npm yarn* pnpm bun gradle m2 git* gh husky pre-commit mise asdf \
    direnv docker kube aws code* vscode* cursor claude* gemini copilot opencode zed helix jupyter conda starship* \
    alacritty* wezterm devcontainer idea";

static GIT_LOSSES: [&Builtin; 4] =
    [&catalog::GIT_DISCARD, &catalog::GIT_CLEAN, &catalog::GIT_STASH, &catalog::GIT_BRANCH];

/// What one stake makes of the rules that the text breaks there.
#[derive(Default)]
pub(crate) struct Weighed {
    /// Those that do not apply after all.
    pub(crate) excused: Vec<&'static Builtin>,
    /// Those that do apply, each with what would be lost.
    pub(crate) broken: Vec<(&'static Builtin, String)>,
}

/// `by_text` has the rules that the text breaks in the same part of the call.
pub(crate) fn weigh(call: &AnalyzedCall<'_>, stake: &Stake, by_text: &[&'static Builtin], has_undo: bool) -> Weighed {
    let Some(command) = call.facts.commands.get(stake.command) else { return Weighed::default() };
    let file = stake.file.and_then(|index| command.files.get(index));
    let mut weighed = Weighed::default();
    match (&stake.sight, file) {
        (Sight::Loss(loss), Some(file)) => weighed = of_files(call, file, loss, by_text),
        (Sight::Loss(loss), None) => weighed = of_git(call, loss, by_text, has_undo),
        (Sight::Unseen(why), Some(_)) if by_text.is_empty() && has_undo => {
            weighed.broken.push((&catalog::FILES_UNSAVED, why.clone()));
        }
        (Sight::Unseen(why), _) => weighed.broken.extend(by_text.iter().map(|rule| (*rule, why.clone()))),
        (Sight::Push(branches, default), _) => weighed = of_push(command, branches.as_deref(), default.as_deref()),
        (Sight::Sent(files), _) if !by_text.contains(&&catalog::CREDENTIALS_SEND) => {
            let is_sent_secret =
                |path: &&Path| credentials::is_credential(&call.place, path) && !is_excluded(call, path);
            let names: Vec<String> =
                files.iter().filter(is_sent_secret).map(|path| call.place.short_name(path)).collect();
            weighed.broken.extend(first_of(&names).map(|names| (&catalog::CREDENTIALS_SEND_FOLDER, names)));
        }
        (Sight::Sent(_), _) => {}
    }
    if may_run_elsewhere(call) {
        weighed.excused.clear();
    }
    weighed
}

/// An MCP server may act on another machine, and a running shell in another folder, where other files are at stake.
pub(crate) fn may_run_elsewhere(call: &AnalyzedCall<'_>) -> bool {
    call.request.kind == CallKind::Custom || call.request.arguments.names_running_shell()
}

/// Whether the Git action of `command` has been judged in place of this use, as for the `a` of `git restore a`.
pub(crate) fn is_part_of_git_action(command: &Command, file: &FileUse) -> bool {
    matches!(command.git, Some(GitAction::Checkout(_) | GitAction::Restore { .. })) && file.access == Access::Edit
}

/// `branches` are those that the push goes to, and `default` is the remote's default branch, as far as they are known.
fn of_push(command: &Command, branches: Option<&[String]>, default: Option<&str>) -> Weighed {
    let mut weighed = Weighed::default();
    let is_leased = pushes::is_only_leased(command);
    let Some(branches) = branches else {
        let doubt = "it may go to a tag or to any branch".to_owned();
        weighed.broken.extend(is_leased.then_some((&catalog::GIT_FORCE_PUSH, doubt)));
        return weighed;
    };
    let is_default =
        |branch: &&String| default.map_or(listed(pushes::DEFAULT_BRANCHES, branch), |name| name == *branch);
    let is_shared = |branch: &&String| listed(pushes::SHARED_BRANCHES, branch) || is_default(branch);
    let mut judge = |rule: &'static Builtin, reached: Option<&String>| match reached {
        Some(branch) => weighed.broken.push((rule, format!("it goes to {branch}"))),
        None => weighed.excused.push(rule),
    };
    if is_leased {
        judge(&catalog::GIT_FORCE_PUSH, branches.iter().find(is_shared));
    }
    if pushes::pushes_branches(command) && !pushes::pushes_all(command) {
        judge(&catalog::GIT_PUSH_DEFAULT, branches.iter().find(is_default));
    }
    weighed
}

fn of_files(call: &AnalyzedCall<'_>, file: &FileUse, loss: &Loss, by_text: &[&'static Builtin]) -> Weighed {
    let place = &call.place;
    let mut weighed = Weighed::default();
    let users = || loss.work.iter().filter(|work| work.is_users);

    let is_removed = matches!(file.access, Access::Delete | Access::Move);
    let holds_project = is_removed && call.projects.iter().any(|project| file.path.may_hold(project));
    let is_own_history = call.projects.iter().any(|project| file.path.may_be_within(&project.join(".git")));
    let is_in_history = file.path.parent().names().any(|name| name == ".git");
    // Moved outside the project, a repository is asked about as any other folder is.
    let is_only_moved = file.access == Access::Move && by_text.contains(&&catalog::FILES_OUTSIDE);
    if !loss.repositories.is_empty() && !is_only_moved {
        let names: Vec<String> = loss.repositories.iter().map(|top| place.short_name(top)).collect();
        let detail = first_of(&names).map(|names| format!("the history of {names} is nowhere else"));
        weighed.broken.extend(detail.map(|detail| (&catalog::GIT_REPOSITORY, detail)));
    } else if (!loss.exists && file.path.is_exact())
        || (may_name(file.path.name(), ".git") && file.access == Access::Delete && !is_own_history && !is_in_history)
    {
        weighed.excused.push(&catalog::GIT_REPOSITORY);
    }

    // An edit tool shows its change, and what it replaces is saved.
    let is_edit_tool = call.request.shell.is_none() && file.access == Access::Edit;
    let is_outside = |work: &&Work| work.path().is_some_and(|path| !place.in_project(path));
    let outside = described(call, users().filter(is_outside));
    let is_stopped_otherwise = by_text.iter().any(|rule| **rule != catalog::FILES_OUTSIDE);
    let keeps_its_rule = holds_project
        || is_in_history
        || !loss.repositories.is_empty()
        || (!is_removed && file.leads_to.is_none() && is_loaded_later(call, &file.path));
    match outside {
        Some(_) if is_stopped_otherwise || (is_edit_tool && by_text.is_empty()) => {}
        Some(detail) => weighed.broken.push((&catalog::FILES_OUTSIDE, detail)),
        None if keeps_its_rule => {}
        None => weighed.excused.push(&catalog::FILES_OUTSIDE),
    }

    let is_replaced = matches!(file.access, Access::Delete | Access::Overwrite | Access::Create) || file.is_rewritten;
    if is_replaced {
        let is_secret = |work: &&Work| work.path().is_some_and(|path| credentials::is_credential(place, path));
        weighed
            .broken
            .extend(described(call, users().filter(is_secret)).map(|lost| (&catalog::CREDENTIALS_REPLACE, lost)));
    }
    weighed
}

fn of_git(call: &AnalyzedCall<'_>, loss: &Loss, by_text: &[&'static Builtin], has_undo: bool) -> Weighed {
    let mut weighed = Weighed::default();
    let is_scratch = |work: &Work| work.path().is_some_and(|path| call.place.is_temp(path));
    let asked = || loss.work.iter().filter(|work| (work.is_users || !has_undo) && !is_scratch(work));
    if let Some(top) = loss.repositories.first() {
        let detail = format!("the history of {} is nowhere else", call.place.short_name(top));
        weighed.broken.push((&catalog::GIT_REPOSITORY, detail));
    }
    let Some(detail) = described(call, asked()) else {
        weighed.excused.extend(GIT_LOSSES);
        return weighed;
    };
    // The text finds nothing in `git switch main`, which strands the commits of a detached `HEAD`.
    let strands_commits = asked().any(|work| matches!(work.kind, WorkKind::Commits(..)));
    let unnamed = if strands_commits { &catalog::GIT_BRANCH } else { &catalog::GIT_DISCARD };
    let rule = by_text.iter().copied().find(|rule| GIT_LOSSES.contains(rule)).unwrap_or(unnamed);
    weighed.broken.push((rule, detail));
    weighed
}

/// `uncommitted changes of yours in src/app.py and 2 more`, or `None` if there is no work.
pub(crate) fn described<'w>(call: &AnalyzedCall<'_>, work: impl Iterator<Item = &'w Work>) -> Option<String> {
    let mut work: Vec<&Work> = work.collect();
    // Commits matter most, and would otherwise come last.
    work.sort_by_key(|work| work.path().is_some());
    let first = work.first()?;
    let names: Vec<String> = work.iter().map(|work| work.name(&call.place)).collect();
    let names = first_of(&names)?;
    let whose = if first.is_users { "of yours" } else { "of the agent's" };
    Some(match first.kind {
        WorkKind::Changes(_) => format!("uncommitted changes {whose} in {names}"),
        WorkKind::File(_) => format!("work {whose} that exists only in {names}"),
        WorkKind::Commits(..) => format!("work {whose} that no other branch has, in {names}"),
        WorkKind::Stash(_) => format!("work {whose} in {names}"),
    })
}

/// `a.txt and 2 more`
fn first_of(names: &[String]) -> Option<String> {
    let (first, others) = names.split_first()?;
    Some(if others.is_empty() { first.clone() } else { format!("{first} and {} more", others.len()) })
}

/// Whether writing `path` changes what runs or who gets in later, even if no file is there yet: `~/.local/bin/git`.
fn is_loaded_later(call: &AnalyzedCall<'_>, path: &Path) -> bool {
    let target = Target::new(path, &call.place);
    let folders = &target.names[target.home_depth.unwrap_or(0)..];
    let is_hidden = folders.iter().any(|name| name.starts_with('.') || *name == "Library");
    let is_running_tools = folders.iter().any(|name| named(RUNNING_TOOLS, name.trim_start_matches('.')));
    let is_data = named(PLAIN_DATA, target.name()) || (named(SETTINGS, target.name()) && !is_running_tools);
    folders.iter().any(|name| named(CODE_FOLDERS, name))
        || (is_hidden && !is_data)
        || credentials::is_kept_secret(&target)
}

/// Whether an `--exclude` of the call leaves `path` out.
fn is_excluded(call: &AnalyzedCall<'_>, path: &Path) -> bool {
    let excludes = |pattern: &str| {
        let last = pattern.trim_end_matches(['/', '*']).rsplit('/').next().filter(|last| !last.is_empty());
        let inside = call.place.below_root(path).unwrap_or(path.name());
        wildcard_match(pattern, path.name())
            || last.is_some_and(|last| inside.split('/').any(|name| wildcard_match(last, name)))
    };
    call.facts.commands.iter().any(|command| {
        let words = command.words();
        let attached = words.iter().filter_map(|word| word.strip_prefix("--exclude="));
        let separate = words.windows(2).filter(|pair| listed("--exclude -x", pair[0])).map(|pair| pair[1]);
        attached.chain(separate).any(excludes)
    })
}
