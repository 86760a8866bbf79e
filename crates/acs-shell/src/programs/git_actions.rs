//! Reads a Git command's arguments into a [`GitAction`].

use crate::git_action::{Checkout, Clean, GitAction, Reach};
use crate::options::Options;
use crate::scope::Scope;
use crate::value::Value;
use crate::word::Word;

/// `None` for a command that neither loses work nor moves it, such as `git log`.
pub(super) fn action(scope: &Scope, verb: &str, options: &Options<'_>) -> Option<GitAction> {
    if options.has("--pathspec-from-file") {
        return Some(GitAction::Other);
    }
    match verb {
        "reset" => reset(options),
        "checkout" | "switch" => Some(checkout(verb, options)),
        "restore" => restore(options),
        "clean" if !options.has("-n --dry-run -i --interactive") => Some(GitAction::Clean(clean(options))),
        "add" if !options.has("-n --dry-run -p --patch -i --interactive") => Some(add(options)),
        // `git commit a.py` leaves the other staged files out.
        "commit" if options.operands.is_empty() && !options.has("--dry-run -p --patch") => {
            Some(GitAction::Commit { takes_all: options.has("-a --all") })
        }
        "stash" => stash(options),
        "branch" => branch(options),
        "merge" if !options.has("--squash --abort --no-commit") => operand(options, 0).map(GitAction::Keep),
        "tag" if !options.has("-d -l --delete --list") && !options.operands.is_empty() => {
            Some(GitAction::Keep(operand(options, 1).unwrap_or_else(|| Word::from("HEAD"))))
        }
        "push" if !options.has("-n --dry-run -d --del*") => Some(push(options)),
        "clone" => Some(GitAction::AddWorkTree(scope.resolve(clone_folder(options)))),
        "worktree" => match options.operand(0) {
            "add" => Some(GitAction::AddWorkTree(scope.resolve(options.operand(1)))),
            "remove" => Some(GitAction::RemoveWorkTree),
            "move" => Some(GitAction::Other),
            _ => None,
        },
        "update-ref" | "symbolic-ref" | "read-tree" | "checkout-index" => Some(GitAction::Other),
        "remote" if matches!(options.operand(0), "remove" | "rm" | "prune") => Some(GitAction::Other),
        _ => None,
    }
}

fn reset(options: &Options<'_>) -> Option<GitAction> {
    if options.has("--har*") {
        return Some(GitAction::Reset { to: operand(options, 0) });
    }
    let keeps_head = matches!(options.operand(0), "" | "HEAD") || options.dashes == Some(0);
    (!keeps_head).then_some(GitAction::Other)
}

fn checkout(verb: &str, options: &Options<'_>) -> GitAction {
    if options.has("-p --patch --ours --theirs --conflict --orphan") {
        return GitAction::Other;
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

fn restore(options: &Options<'_>) -> Option<GitAction> {
    let is_staged = options.has("-S --staged");
    let is_index_only = is_staged && !options.has("-W --worktree");
    if is_index_only || options.has("-p --patch --ours --theirs") {
        return None;
    }
    let source = options.value("-s --source").map(Value::to_word);
    Some(GitAction::Restore { source, paths: words(&options.operands), is_staged })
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
        _ => Some(GitAction::Other),
    }
}

fn branch(options: &Options<'_>) -> Option<GitAction> {
    if options.has("-r --remotes -m -M -c -C --move --copy") {
        return (!options.operands.is_empty()).then_some(GitAction::Other);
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
