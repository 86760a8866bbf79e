//! Which branches a push goes to, as far as its text says.

use acs_shell::{Command, GitAction, Word, listed};

/// A lease does not excuse a push to these, or to the remote's default branch.
pub(super) const SHARED_BRANCHES: &str = "main master release/*";
/// What the default branch is taken to be called, where the repository does not say.
pub(super) const DEFAULT_BRANCHES: &str = "main master";
/// Without a look at the repository, any of these may be its default branch or the current one.
const DOUBTFUL_BRANCHES: &str = "HEAD @ trunk develop development dev default stable prod production staging \
    release next canary refs/* heads/* tags/* tag";

/// Whether a lease is all that forces the push.
pub(super) fn is_only_leased(command: &Command) -> bool {
    command.git == Some(GitAction::Push { is_only_leased: true })
}

/// `git push origin HEAD:main`, or `git push --all`.
pub(super) fn names_default_branch(command: &Command) -> bool {
    let is_named = command.subject.branches.iter().any(|branch| listed(DEFAULT_BRANCHES, branch));
    pushes_branches(command) && (is_named || pushes_all(command))
}

/// Whether it is a push that adds to branches, and neither a dry run nor one of tags alone.
pub(super) fn pushes_branches(command: &Command) -> bool {
    let words = command.words();
    let has = |options| words.iter().any(|word| listed(options, word));
    let has_only_tags = has("--tags") && command.subject.branches.is_empty();
    words.starts_with(&["git", "push"]) && !has("-n --dry-run -d --delete -h --help") && !has_only_tags
}

pub(super) fn pushes_all(command: &Command) -> bool {
    command.argv.iter().any(|word| listed("--all --branches --mirror", word))
}

/// `git push origin feat/search`, but not `git push`, `git push origin main` or `git push origin v1.2`.
pub(super) fn names_only_topic_branches(command: &Command) -> bool {
    let branches = &command.subject.branches;
    !branches.is_empty() && branches.iter().all(is_topic_branch)
}

fn is_topic_branch(name: &Word) -> bool {
    let is_version = name
        .trim_start_matches('v')
        .split(['.', '-'])
        .next()
        .is_some_and(|major| major.parse::<u32>().is_ok() && (name.starts_with('v') || name.contains('.')));
    let is_one_branch = name.is_known() && !name.is_empty() && !name.contains('*');
    is_one_branch && !is_version && !listed(SHARED_BRANCHES, name) && !listed(DOUBTFUL_BRANCHES, name)
}
