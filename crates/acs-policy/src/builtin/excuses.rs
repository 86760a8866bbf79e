//! Facts that would break a built-in rule, but for what they are about. People's own rules and Rego still see them.

use acs_shell::{Access, Command, Database, FileUse, Hazard, Place, listed};

/// Where images usually keep their application.
const APPLICATION_FOLDERS: [&str; 4] = ["/app", "/usr/src/app", "/workspace", "/code"];
const BUILD_OUTPUT: &str = "node_modules dist build target tmp .next .cache __pycache__ coverage";

/// `git -C /tmp/clone reset --hard`. That clone may be deleted outright, so it may be reset too.
pub(super) fn is_in_scratch_work_tree(place: &Place, command: &Command, hazard: Hazard) -> bool {
    let subject = &command.subject;
    let is_scratch = subject.repository.as_ref().is_some_and(|folder| place.is_temp(folder));
    // A worktree in `/tmp` shares its branches and stashes with the real repository, so only its files are excused.
    let loses_only_files = matches!(hazard, Hazard::DiscardsChanges | Hazard::CleansUntracked)
        && command.argv.get(1).is_some_and(|verb| listed("reset checkout switch restore clean", verb))
        && listed("git hub", &command.argv[0]);
    is_scratch && subject.work_tree.is_none() && loses_only_files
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
    file.path.machine().is_container()
        && !is_copied_out
        && in_application.any(|inside| inside.split('/').any(|name| listed(BUILD_OUTPUT, name)))
}

/// Whether a read tells the agent nothing, so that it counts only as much as `source .env` does.
pub(super) fn shows_nothing(place: &Place, file: &FileUse) -> bool {
    // After `cp .env .env.bak` the copy is guarded as the original is. After `cp .env notes.txt` it is not.
    let stays_guarded = file.copied_to.as_ref().is_some_and(|copy| {
        let keeps_name = copy.name().starts_with(file.path.name()) || copy.name().starts_with(".env");
        keeps_name && !place.is_temp(&copy.join("any"))
    });
    // In `echo A=1 > .env; cat .env`, the agent wrote all that it reads.
    file.access == Access::Read && (stays_guarded || file.is_new)
}
