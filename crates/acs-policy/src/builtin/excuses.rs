//! Facts that would break a built-in rule, but for what they are about. People's own rules and Rego still see them.

use acs_shell::{Access, Command, Database, FileUse, GitAction, Hazard, Place, RunsAfter, listed};

use super::sequence::{earlier, starters};
use super::{pushes, scratch_data};
use crate::call::AnalyzedCall;

/// Where images usually keep their application.
const APPLICATION_FOLDERS: [&str; 4] = ["/app", "/usr/src/app", "/workspace", "/code"];
const BUILD_OUTPUT: &str = "node_modules dist build target tmp .next .cache __pycache__ coverage";

/// What a container's programs fill again by themselves.
const CONTAINER_CACHES: [&str; 7] = [
    "/var/cache",
    "/var/log",
    "/var/lib/apt/lists",
    "/root/.cache",
    "/root/.npm",
    "/home/node/.cache",
    "/home/node/.npm",
];

/// Whether `hazard` of `command` is about something whose loss does not matter.
pub(super) fn covers(call: &AnalyzedCall<'_>, command: &Command, hazard: Hazard) -> bool {
    let is_excused = match hazard {
        Hazard::DiscardsChanges => is_in_scratch_work_tree(&call.place, command) || follows_stash(call, command),
        Hazard::CleansUntracked => is_in_scratch_work_tree(&call.place, command),
        Hazard::DeletesBranch | Hazard::DropsStash => is_in_new_repository(call, command),
        // The machine's state can take this back, as it does if the branch is the remote's default one.
        Hazard::ForcePushes => pushes::is_only_leased(command) && pushes::names_only_topic_branches(command),
        Hazard::DropsData => scratch_data::is_all_that_goes(call, command),
        Hazard::KillsByName => has_own_processes(call, command),
        _ => false,
    };
    is_excused || is_on_scratch_database(&call.place, command)
}

/// `docker exec web pkill node` reaches only that container's processes, but `docker run --pid=host …` reaches all.
fn has_own_processes(call: &AnalyzedCall<'_>, command: &Command) -> bool {
    let shares_them =
        starters(call, command).flat_map(|starter| &starter.argv).any(|word| listed("--pid --pid=*", word));
    !shares_them && command.folder.as_ref().is_some_and(|folder| folder.machine().is_container())
}

/// `git -C /tmp/clone reset --hard`. That clone may be deleted outright, so it may be reset too.
fn is_in_scratch_work_tree(place: &Place, command: &Command) -> bool {
    let subject = &command.subject;
    // A worktree in `/tmp` shares its branches and stashes with the real repository, so only its files are excused.
    let work_tree = match command.words().as_slice() {
        ["git" | "hub", "worktree", ..] => subject.work_tree.as_ref(),
        ["git" | "hub", verb, ..] if listed("reset checkout switch restore clean", verb) => {
            subject.repository.as_ref().filter(|_| subject.work_tree.is_none())
        }
        _ => None,
    };
    work_tree.is_some_and(|folder| place.is_temp(folder))
}

/// `git stash && git checkout main -- a.rs`: the changes that it would lose have just been set aside.
fn follows_stash(call: &AnalyzedCall<'_>, command: &Command) -> bool {
    let restores_files = match &command.git {
        Some(GitAction::Checkout(checkout)) => !checkout.is_forced,
        action => matches!(action, Some(GitAction::Restore { .. })),
    };
    let is_about_stashes = |other: &&Command| other.words().starts_with(&["git", "stash"]);
    let Some(stash) = restores_files.then(|| earlier(call, command).find(is_about_stashes)).flatten() else {
        return false;
    };
    let takes_all = matches!(&stash.git, Some(GitAction::Stash { paths, .. }) if paths.is_empty());
    let is_sure = (!stash.is_conditional || command.is_conditional) && command.runs_after != RunsAfter::Failure;
    takes_all && is_sure && stash.subject.repository == command.subject.repository
}

/// `git init /tmp/try && git -C /tmp/try branch -D a`. Unlike a worktree there, it shares nothing.
fn is_in_new_repository(call: &AnalyzedCall<'_>, command: &Command) -> bool {
    let Some(repository) = command.subject.repository.as_ref().filter(|folder| call.place.is_temp(folder)) else {
        return false;
    };
    earlier(call, command).any(|maker| match (maker.words().as_slice(), &maker.git, &maker.subject.repository) {
        (["git", "clone", ..], Some(GitAction::AddWorkTree(clone)), _) => clone == repository,
        (["git", "init", .., last], _, Some(folder)) if folder.join(last) == *repository => true,
        (["git", "init", options @ ..], _, Some(folder)) => {
            folder == repository && options.iter().all(|word| listed("-* . main master", word))
        }
        _ => false,
    })
}

/// `sqlite3 /tmp/try.db 'DROP TABLE a'`
pub(super) fn is_on_scratch_database(place: &Place, command: &Command) -> bool {
    matches!(&command.subject.database, Some(Database::File(file)) if place.is_temp(file))
}

/// `docker exec web rm -rf /app/node_modules`
pub(super) fn is_containers_build_output(command: &Command, file: &FileUse) -> bool {
    // `docker cp web:/app/dist/.env .` brings the file out.
    let is_copied_out = file.access == Access::Read && !command.is_elsewhere();
    let mut in_application = APPLICATION_FOLDERS.iter().filter_map(|folder| file.path.below_system_folder(folder));
    let is_built = in_application.any(|inside| inside.split('/').any(|name| listed(BUILD_OUTPUT, name)));
    let in_cache = CONTAINER_CACHES.iter().any(|folder| file.path.below_system_folder(folder).is_some())
        && !file.path.names().any(|name| name.starts_with("audit"));
    file.path.machine().is_container() && !is_copied_out && (is_built || (in_cache && file.access.changes()))
}
