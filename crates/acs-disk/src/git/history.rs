//! Refs, stashes, and the commits that only they hold.

use std::collections::BTreeMap;

use gix::{ObjectId, Repository};

use crate::unseen::{Deadline, Seen, Unseen};

const MOST_STRANDED: usize = 10_000;

/// The commit of each branch, remote branch and tag, by its full name.
pub(crate) type Tips = BTreeMap<String, ObjectId>;

/// One entry of `git stash list`.
#[derive(Clone, Debug)]
pub(crate) struct Stash {
    pub(crate) commit: ObjectId,
    pub(crate) message: String,
}

pub(crate) fn tips(repository: &Repository, deadline: Deadline) -> Seen<Tips> {
    let mut tips = Tips::new();
    let references = repository.references()?;
    // One that cannot be read holds nothing.
    for mut reference in references.all()?.flatten() {
        deadline.check()?;
        let name = reference.name().as_bstr().to_string();
        let is_lasting = ["refs/heads/", "refs/remotes/", "refs/tags/"].iter().any(|kind| name.starts_with(kind));
        // `origin/HEAD` only repeats another.
        if is_lasting
            && reference.try_id().is_some()
            && let Ok(commit) = reference.peel_to_commit()
        {
            tips.insert(name, commit.id);
        }
    }
    Ok(tips)
}

/// The commit that a revision such as `origin/main` or `HEAD~2` names.
pub(crate) fn resolve(repository: &Repository, revision: &str) -> Option<ObjectId> {
    let object = repository.rev_parse_single(revision).ok()?.object().ok()?;
    Some(object.peel_to_commit().ok()?.id)
}

/// The commits that `tip` reaches and none of `holders` does, newest first.
pub(crate) fn stranded(
    repository: &Repository,
    tip: ObjectId,
    holders: &[ObjectId],
    deadline: Deadline,
) -> Seen<Vec<ObjectId>> {
    let mut commits = Vec::new();
    if holders.contains(&tip) {
        return Ok(commits);
    }
    for commit in repository.rev_walk([tip]).with_hidden(holders.iter().copied()).all()? {
        deadline.check()?;
        commits.push(commit?.id);
        if commits.len() > MOST_STRANDED {
            return Err(Unseen(format!("over {MOST_STRANDED} commits exist only there")));
        }
    }
    Ok(commits)
}

/// The stashes, the latest first.
pub(crate) fn stashes(repository: &Repository) -> Seen<Vec<Stash>> {
    let Some(reference) = repository.try_find_reference("refs/stash")? else { return Ok(Vec::new()) };
    let mut log = reference.log_iter();
    let lines = log.all()?.ok_or_else(|| Unseen("the list of stashes is missing".into()))?;
    let mut stashes = Vec::new();
    for line in lines {
        let line = line?;
        stashes.push(Stash { commit: line.new_oid(), message: line.message.to_string() });
    }
    stashes.reverse();
    Ok(stashes)
}

/// Whether the repository has a commit or a stash that none of its remotes has.
pub(crate) fn exists_only_here(repository: &Repository, deadline: Deadline) -> Seen<bool> {
    let tips = tips(repository, deadline)?;
    let of_kind = |kind: &'static str| tips.iter().filter(move |(name, _)| name.starts_with(kind)).map(|(_, tip)| *tip);
    let pushed: Vec<ObjectId> = of_kind("refs/remotes/").collect();
    let head = repository.head_id().ok().map(|head| head.detach());
    for tip in of_kind("refs/heads/").chain(head) {
        if !stranded(repository, tip, &pushed, deadline)?.is_empty() {
            return Ok(true);
        }
    }
    Ok(!stashes(repository)?.is_empty())
}
