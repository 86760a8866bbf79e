//! Finds which saved refs, stashes and staged files differ from what a repository has.

use gix::ObjectId;

use super::steps::{GitSteps, Problem, SetRef, State, Steps, ref_name, staged_name, stash_name};
use crate::saves::git_state::{self, GitError};
use crate::saves::records::{SavedRef, SavedRepository};

pub(super) fn compare(saved: &SavedRepository, repository: &gix::Repository, steps: &mut Steps) -> GitSteps {
    let mut git = GitSteps { repository: saved.path.clone(), ..GitSteps::default() };
    for staged in &saved.staged {
        match repository.index_or_empty() {
            Ok(index) if git_state::stages(&index, &staged.path) == staged.stages => {
                steps.note(staged.is_users, State::AsSaved);
                continue;
            }
            Ok(_) => git.staged.push(staged.clone()),
            Err(error) => steps.problems.push(Problem::new(staged_name(&saved.path, staged), error)),
        }
        steps.note(staged.is_users, State::Lost);
    }
    for saved in &saved.refs {
        let (state, set) = compare_ref(saved, repository).unwrap_or_else(|error| {
            steps.problems.push(Problem::new(ref_name(&saved.name, saved.tip), error));
            (State::Lost, None)
        });
        steps.note(saved.is_users, state);
        git.refs.extend(set);
    }
    let listed = git_state::stash_list(repository).unwrap_or_default();
    for stash in &saved.stashes {
        if listed.contains(&stash.commit) {
            steps.note(stash.is_users, State::AsSaved);
            continue;
        }
        steps.note(stash.is_users, State::Lost);
        match check_bases(&stash.bases, repository) {
            Ok(()) => git.stashes.push(stash.clone()),
            Err(error) => steps.problems.push(Problem::new(stash_name(stash), error)),
        }
    }
    git
}

/// Names all that was saved of a repository which cannot be used.
pub(super) fn refuse_all(saved: &SavedRepository, why: &GitError, steps: &mut Steps) {
    let staged = saved.staged.iter().map(|staged| (staged_name(&saved.path, staged), staged.is_users));
    let refs = saved.refs.iter().map(|saved| (ref_name(&saved.name, saved.tip), saved.is_users));
    let stashes = saved.stashes.iter().map(|stash| (stash_name(stash), stash.is_users));
    for (subject, is_users) in staged.chain(refs).chain(stashes) {
        steps.problems.push(Problem::new(subject, why));
        steps.note(is_users, State::Lost);
    }
}

fn compare_ref(saved: &SavedRef, repository: &gix::Repository) -> Result<(State, Option<SetRef>), GitError> {
    let SavedRef { name, tip, .. } = saved;
    let set = |name: &str, now| Ok((State::Lost, Some(SetRef { name: name.into(), now, tip: *tip })));
    let Some(mut reference) = repository.try_find_reference(name.as_str())? else {
        check_bases(&saved.bases, repository)?;
        // `spike` cannot be made again while there is a `spike/2`.
        return if is_name_free(name, repository)? { set(name, None) } else { on_new_branch(saved, repository) };
    };
    // After `git switch main`, a `HEAD` that was detached names a branch, which is not ours to move.
    let is_direct = reference.try_id().is_some();
    let Ok(now) = reference.follow_to_object().map(gix::Id::detach) else { return on_new_branch(saved, repository) };
    if now == *tip {
        return Ok((State::AsSaved, None));
    }
    check_bases(&saved.bases, repository)?;
    let is_ancestor = |older: ObjectId, newer: ObjectId| repository.is_ancestor(older, newer).unwrap_or(false);
    if is_direct && (saved.becomes == Some(now) || is_ancestor(now, *tip)) {
        return set(name, Some(now));
    }
    if is_ancestor(*tip, now) { Ok((State::Edited, None)) } else { on_new_branch(saved, repository) }
}

/// The commits of `refs/heads/main` come back as `main-restored-1a2b3c4`.
fn on_new_branch(saved: &SavedRef, repository: &gix::Repository) -> Result<(State, Option<SetRef>), GitError> {
    check_bases(&saved.bases, repository)?;
    let short = saved.name.splitn(3, '/').nth(2).unwrap_or("detached").replace('/', "-");
    let folder = if saved.name.starts_with("refs/tags/") { "tags" } else { "heads" };
    let name = format!("refs/{folder}/{short}-restored-{}", saved.tip.to_hex_with_len(7));
    let is_made = repository.try_find_reference(name.as_str())?.is_some();
    Ok((State::Lost, (!is_made).then_some(SetRef { name, now: None, tip: saved.tip })))
}

fn is_name_free(name: &str, repository: &gix::Repository) -> Result<bool, GitError> {
    let is_inside = |inner: &str, outer: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
    let references = repository.references()?;
    let mut others = references.all()?.flatten().map(|other| other.name().as_bstr().to_string());
    Ok(!others.any(|other| is_inside(&other, name) || is_inside(name, &other)))
}

/// A ref to commits with no parents behind them would break `git log` and `git gc`.
fn check_bases(bases: &[ObjectId], repository: &gix::Repository) -> Result<(), GitError> {
    match bases.iter().find(|base| base.kind() != repository.object_hash() || !repository.has_object(base)) {
        Some(base) => Err(format!("it needs the commit {base}, which the repository no longer has").into()),
        None => Ok(()),
    }
}
