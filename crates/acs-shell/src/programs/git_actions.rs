//! Reads a Git command's arguments into a [`GitAction`].

use crate::git_action::{Checkout, Clean, GitAction, Reach};
use crate::options::Options;
use crate::scope::Scope;
use crate::value::Value;
use crate::wildcard::listed;
use crate::word::Word;

/// These change neither the files, the index nor the current branch.
const INERT_VERBS: &str = "status log diff show rev-parse rev-list ls-* grep blame describe shortlog reflog cat-file \
    merge-base cherry for-each-ref show-ref show-branch name-rev check-* count-objects fsck gc archive bundle \
    format-patch range-diff version help notes init clean add commit push tag remote worktree branch";
/// These change files or commits, and stay on the branch.
const EDITING_VERBS: &str = "rm mv apply am config update-index read-tree checkout-index submodule sparse-checkout lfs";
/// Settings that make no difference to what a command loses.
const INCIDENTAL_SETTINGS: &str = "user.* color.* pager.* advice.* commit.* core.pager* core.editor* core.quotepath* \
    sequence.editor* safe.directory* http.* credential.* protocol.*";

/// `None` for a command that neither loses work nor moves it, such as `git log`. `global` has the options before `verb`.
pub(super) fn action(scope: &Scope, global: &Options<'_>, verb: &str, options: &Options<'_>) -> Option<GitAction> {
    let action = by_verb(scope, verb, options)?;
    // `git -c core.excludesFile=/dev/null clean -fd` also takes what is usually ignored.
    let has_other_settings = global.has("--config-env --*-pathspecs")
        || global.values("-c").any(|setting| !listed(INCIDENTAL_SETTINGS, &setting.to_lowercase()))
        || scope.assigned("GIT_INDEX_FILE").is_some();
    let is_open = has_other_settings || options.has("--pathspec-from-file --ignore-skip-worktree-bits");
    Some(if is_open { GitAction::Unknown } else { action })
}

fn by_verb(scope: &Scope, verb: &str, options: &Options<'_>) -> Option<GitAction> {
    match verb {
        "reset" => Some(reset(options)),
        "checkout" | "switch" => Some(checkout(verb, options)),
        "restore" => Some(restore(options)),
        "clean" if !options.has("-n --dry-run -i --interactive") => Some(GitAction::Clean(clean(options))),
        "add" if !options.has("-n --dry-run -p --patch -i --interactive") => Some(add(options)),
        "rm" if options.has("--cached") => Some(GitAction::Unstage(words(&options.operands))),
        // `git commit a.py` leaves the other staged files out.
        "commit" if options.operands.is_empty() && !options.has("--dry-run -p --patch") => {
            Some(GitAction::Commit { takes_all: options.has("-a --all") })
        }
        "stash" => stash(options),
        "branch" => branch(options),
        "merge" | "rebase" | "cherry-pick" | "revert" | "am" if options.has("--abort --skip") => Some(GitAction::Abort),
        "merge" if !options.has("--squash --no-commit") => {
            Some(operand(options, 0).map_or(GitAction::Update, GitAction::Keep))
        }
        "rebase" if options.has("--continue") => Some(GitAction::ContinueRebase),
        // `git rebase main topic` ends on a branch that may not be the current one.
        "rebase" if options.operands.len() > 1 || options.has("--root") => Some(GitAction::Unknown),
        "fetch" | "pull" | "merge" | "rebase" | "cherry-pick" | "revert" => Some(GitAction::Update),
        "tag" if !options.has("-d -l --delete --list") && !options.operands.is_empty() => {
            Some(GitAction::Keep(operand(options, 1).unwrap_or_else(|| Word::from("HEAD"))))
        }
        "tag" if options.has("-d --delete") => Some(GitAction::Other),
        "push" if !options.has("-n --dry-run -d --del*") => Some(push(options)),
        "clone" => Some(GitAction::AddWorkTree(scope.resolve(clone_folder(options)))),
        "worktree" => match options.operand(0) {
            "add" => Some(GitAction::AddWorkTree(scope.resolve(options.operand(1)))),
            "remove" => Some(GitAction::RemoveWorkTree),
            "move" => Some(GitAction::Other),
            _ => None,
        },
        "submodule" if options.operand(0) == "update" && options.has("-f --force") => Some(GitAction::ResetSubmodules),
        "remote" if matches!(options.operand(0), "prune" | "update") => Some(GitAction::Update),
        "remote" if matches!(options.operand(0), "remove" | "rm") => Some(GitAction::Other),
        "config" if options.operands.len() < 2 => None,
        "config" if listed(INCIDENTAL_SETTINGS, &options.operand(0).to_lowercase()) => None,
        _ if listed(INERT_VERBS, verb) => None,
        _ if listed(EDITING_VERBS, verb) => Some(GitAction::Other),
        _ => Some(GitAction::Unknown),
    }
}

fn reset(options: &Options<'_>) -> GitAction {
    if options.has("--har*") {
        return GitAction::Reset { to: operand(options, 0) };
    }
    // In `git reset x`, that may be a file or a commit.
    match options.operand(0) {
        _ if options.has("--merge --keep") => GitAction::Abort,
        _ if options.dashes == Some(0) => GitAction::Unstage(words(&options.operands)),
        "" | "." => GitAction::Unstage(Vec::new()),
        "HEAD" => GitAction::Unstage(words(options.operands_from(1))),
        _ => GitAction::Other,
    }
}

fn checkout(verb: &str, options: &Options<'_>) -> GitAction {
    if options.has("--ours --theirs") {
        return GitAction::PickSide(words(&options.operands));
    }
    if options.has("-p --patch -m --merge --conflict --orphan") {
        return GitAction::Unknown;
    }
    let new_branch = options.value("-b -B -c -C --create --force-create").map(Value::to_word);
    let names_no_path = verb == "switch" || new_branch.is_some() || options.has("-t --track --detach");
    GitAction::Checkout(Checkout {
        operands: words(&options.operands),
        commits: if names_no_path { Some(options.operands.len()) } else { options.dashes },
        new_branch,
        resets_branch: options.has("-B -C --force-create"),
        is_forced: options.has("-f --force --forc --discard*"),
    })
}

fn restore(options: &Options<'_>) -> GitAction {
    let paths = words(&options.operands);
    let is_staged = options.has("-S --staged");
    if is_staged && !options.has("-W --worktree") {
        GitAction::Unstage(paths)
    } else if options.has("--ours --theirs") {
        GitAction::PickSide(paths)
    } else if options.has("-p --patch") {
        GitAction::Other
    } else {
        GitAction::Restore { source: options.value("-s --source").map(Value::to_word), paths, is_staged }
    }
}

fn clean(options: &Options<'_>) -> Clean {
    Clean {
        paths: words(&options.operands),
        takes_folders: options.has("-d"),
        takes_ignored: options.has("-x -X"),
        takes_others: !options.has("-X"),
        takes_repositories: options.count("-f --force") > 1,
        excludes: options.values("-e --exclude").map(Value::to_word).collect(),
    }
}

fn add(options: &Options<'_>) -> GitAction {
    let reach = if options.has("-u --update") {
        Reach::Tracked
    } else if options.has("-f --force") {
        Reach::Ignored
    } else {
        Reach::Untracked
    };
    GitAction::Add { paths: words(&options.operands), reach }
}

fn stash(options: &Options<'_>) -> Option<GitAction> {
    let reach = if options.has("-a --all") {
        Reach::Ignored
    } else if options.has("-u --include-untracked") {
        Reach::Untracked
    } else {
        Reach::Tracked
    };
    let verb = if options.dashes == Some(0) { "" } else { options.operand(0) };
    match verb {
        "list" | "show" | "create" => None,
        "apply" | "pop" => Some(GitAction::ApplyStash { stash: operand(options, 1), is_pop: verb == "pop" }),
        "drop" => Some(GitAction::DropStash { stash: operand(options, 1) }),
        "clear" => Some(GitAction::ClearStashes),
        _ if options.has("-p --patch -S --staged") => Some(GitAction::Other),
        "" => Some(GitAction::Stash { paths: words(&options.operands), reach }),
        "push" => Some(GitAction::Stash { paths: words(options.operands_from(1)), reach }),
        // Its operands are a message.
        "save" => Some(GitAction::Stash { paths: Vec::new(), reach }),
        _ => Some(GitAction::Unknown),
    }
}

fn branch(options: &Options<'_>) -> Option<GitAction> {
    if options.has("-r --remotes -m -M -c -C --move --copy") {
        return (!options.operands.is_empty()).then_some(GitAction::Unknown);
    }
    if options.has("-D") || (options.has("-d --delete") && options.has("-f --force")) {
        return Some(GitAction::DeleteBranches);
    }
    if options.has("-d --delete -l --list -a -v -u --merged --no-merged --contains --set-upstream-to --unset-upstream")
    {
        return None;
    }
    Some(GitAction::SetBranch { name: operand(options, 0)?, to: operand(options, 1) })
}

fn push(options: &Options<'_>) -> GitAction {
    let has_forced_refspec = options.operands_from(1).iter().any(|refspec| refspec.starts_with('+'));
    let is_wider = options.has("-f --force --mirror --all --branches --tags --prune --repo");
    GitAction::Push { is_only_leased: options.has("--force-w*") && !is_wider && !has_forced_refspec }
}

/// `app` for `git clone https://example.com/app.git`.
fn clone_folder<'a>(options: &Options<'a>) -> &'a str {
    if options.operands.len() > 1 {
        return options.operand(1);
    }
    let address = options.operand(0).trim_end_matches('/').trim_end_matches(".git");
    address.rsplit(['/', ':']).next().unwrap_or(address)
}

fn operand(options: &Options<'_>, index: usize) -> Option<Word> {
    options.operands.get(index).map(|operand| operand.to_word())
}

fn words(values: &[&Value]) -> Vec<Word> {
    values.iter().map(|value| value.to_word()).collect()
}
