//! Reads `git push origin main` in a rule that stops as any push to that branch: `HEAD:main`, `+main`, `--all`, or a
//! bare `git push` while `main` is checked out.

use acs_shell::{Command, GitAction, Word, listed, wildcard_match};

use crate::call::AnalyzedCall;

/// Whether the command at `at` is a push that `words` describe. `has_options` says whether it was given some options.
pub(super) fn matches(
    call: &AnalyzedCall<'_>,
    at: usize,
    words: &[&str],
    has_options: &dyn Fn(&[&str]) -> bool,
) -> bool {
    let command = &call.facts.commands[at];
    let (["git", "push", arguments @ ..], ["push", words @ ..]) = (&command.words()[..], words) else { return false };
    let (options, operands): (Vec<&str>, Vec<&str>) = words.iter().partition(|word| word.starts_with('-'));
    let has_refspec = |mark| arguments.iter().any(|argument| argument.starts_with(mark) && argument.len() > 1);
    let has_option = |option: &&str| {
        has_options(&[option])
            || (listed("-f --force", option) && (has_refspec('+') || has_options(&["--mirror"])))
            || (listed("-d --delete", option) && has_refspec(':'))
    };
    // With none named, it is the branch's own remote.
    let is_remote = |pattern: &str| match &command.subject.remote {
        Some(remote) => wildcard_match(pattern, remote) || !remote.is_known(),
        None => wildcard_match(pattern, "origin"),
    };
    let pushes_to = |pattern: &str| {
        let pattern = pattern.strip_prefix("refs/heads/").unwrap_or(pattern);
        let pushes_all = arguments.iter().any(|argument| listed("--all --branches --mirror", argument));
        let is_it = |branch: &String| wildcard_match(pattern, branch) || wildcard_match(branch, pattern);
        pushes_all || pattern == "*" || branches(call, at).iter().any(is_it)
    };
    options.iter().all(has_option)
        && match operands[..] {
            [] => true,
            // `git push --force main`
            [either] => is_remote(either) || (either != "origin" && pushes_to(either)),
            [remote, branch] => is_remote(remote) && pushes_to(branch),
            _ => false,
        }
}

/// The branches that the text names, and those that the repository says it means.
fn branches(call: &AnalyzedCall<'_>, at: usize) -> Vec<String> {
    let command = &call.facts.commands[at];
    let subject = &command.subject;
    // `git push origin $(git branch --show-current)`
    let as_named = |branch: &Word| if branch.is_known() { branch.clone() } else { Word::from("HEAD") };
    let named: Vec<Word> = subject.branches.iter().map(as_named).collect();
    let mut branches: Vec<String> = named.iter().map(|name| name.trim_start_matches("heads/").to_owned()).collect();
    if named.is_empty() && command.argv.iter().any(|argument| argument.as_str() == "--tags") {
        return branches;
    }
    let in_same_repository = |earlier: &&Command| earlier.subject.repository == subject.repository;
    let switched_to = call.facts.commands[..at].iter().rev().filter(in_same_repository).find_map(switches_to);
    if named.is_empty() || named.iter().any(|name| listed("HEAD @", name)) {
        branches.extend(switched_to.map(str::to_owned));
    }
    if let Some(repository) = subject.repository.as_ref().filter(|folder| folder.is_exact() && !command.is_elsewhere())
    {
        branches.extend(call.disk.pushed_branches(repository, &named, switched_to).unwrap_or_default());
    }
    branches
}

/// `main` for `git switch main`.
fn switches_to(command: &Command) -> Option<&str> {
    let Some(GitAction::Checkout(checkout)) = &command.git else { return None };
    let is_about_files = command.files.iter().any(|file| file.access.changes());
    match (&checkout.new_branch, checkout.operands.as_slice()) {
        (Some(name), _) => Some(name),
        (None, [name]) if checkout.commits != Some(0) && !is_about_files => Some(name),
        _ => None,
    }
}
