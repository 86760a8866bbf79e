//! Which branches a push goes to, as far as its text says.

use acs_shell::{Command, Word, listed};

/// A lease does not excuse a push to these, or to the remote's default branch.
pub(super) const SHARED_BRANCHES: &str = "main master release/*";
/// Without a look at the repository, any of these may be its default branch or the current one.
const DOUBTFUL_BRANCHES: &str = "HEAD @ trunk develop development dev default stable prod production staging \
    release refs/* heads/* tags/* tag";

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
