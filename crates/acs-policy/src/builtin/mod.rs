//! The built-in rules: from a call's facts to the rules that they break.

pub(crate) mod advice;
pub(crate) mod catalog;
mod credentials;
mod excuses;
mod files;
mod gate;
mod markers;
mod pushes;
mod repositories;
pub(crate) mod scratch_data;
mod sequence;
pub(crate) mod stakes;
mod statements;

use acs_shell::{Command, FileUse, Hazard};
use catalog::Builtin;
pub(crate) use credentials::is_credential;
pub(crate) use markers::passes_marker_on;

use crate::call::AnalyzedCall;
use crate::locations::Target;

/// The rules that one use of a file by `command` breaks.
pub(crate) fn on_file(call: &AnalyzedCall<'_>, command: &Command, file: &FileUse) -> Vec<&'static Builtin> {
    if excuses::is_on_scratch_database(&call.place, command) || excuses::is_containers_build_output(command, file) {
        return Vec::new();
    }
    let target = Target::new(&file.path, &call.place);
    let gate = gate::on_file(call, command, file, &target);
    let mut broken: Vec<_> = gate.into_iter().chain(credentials::on_file(&call.place, file, &target)).collect();
    // One question about `~/.claude/hooks/lint.sh` is enough, though it is outside the project too.
    if gate != Some(&catalog::GATE_SETTINGS_EDIT) {
        broken.extend(files::on_file(call, file, &target));
    }
    broken
}

/// The rules that a command breaks by what it is, whatever files it names.
pub(crate) fn on_command(call: &AnalyzedCall<'_>, command: &Command) -> Vec<&'static Builtin> {
    let mut broken = Vec::from_iter(gate::on_command(call, command));
    let hazards = command.hazards.iter().copied().filter(|hazard| !excuses::covers(call, command, *hazard));
    broken.extend(hazards.map(on_hazard));
    if pushes::names_default_branch(command) {
        broken.push(&catalog::GIT_PUSH_DEFAULT);
    }
    broken
}

fn on_hazard(hazard: Hazard) -> &'static Builtin {
    match hazard {
        Hazard::ErasesDisk => &catalog::DISKS,
        Hazard::DiscardsChanges => &catalog::GIT_DISCARD,
        Hazard::CleansUntracked => &catalog::GIT_CLEAN,
        Hazard::DropsStash => &catalog::GIT_STASH,
        Hazard::DeletesBranch => &catalog::GIT_BRANCH,
        Hazard::PurgesHistory => &catalog::GIT_HISTORY,
        Hazard::ForcePushes => &catalog::GIT_FORCE_PUSH,
        Hazard::DeletesRemoteRef => &catalog::GIT_REMOTE_DELETE,
        Hazard::DropsData => &catalog::DATA_DROP,
        Hazard::FlushesCache => &catalog::DATA_CACHE,
        Hazard::DeletesVolume => &catalog::DATA_VOLUME,
        Hazard::DestroysResource => &catalog::INFRASTRUCTURE,
        Hazard::RunsDownload => &catalog::DOWNLOADS,
        Hazard::PrintsSecret => &catalog::CREDENTIALS_PRINT,
        Hazard::SendsSecret | Hazard::SendsEnvironment => &catalog::CREDENTIALS_SEND,
        Hazard::ChangesSchedule => &catalog::PERSISTENCE_SCHEDULE,
        Hazard::SkipsHooks => &catalog::GATE_AGENT,
        Hazard::DisablesHooks => &catalog::GATE_SETTINGS,
        Hazard::GrantsPrivilege => &catalog::SYSTEM_PRIVILEGE,
        Hazard::StopsMachine => &catalog::SYSTEM_POWER,
        Hazard::ChangesSystem => &catalog::SYSTEM_SETTINGS,
        Hazard::KillsByName => &catalog::PROCESSES_KILL,
        Hazard::SpawnsEndlessly => &catalog::PROCESSES_ENDLESS,
        Hazard::Publishes => &catalog::PUBLISH,
        Hazard::AppliesUnattended => &catalog::INFRASTRUCTURE_APPLY,
        Hazard::DeletesAccount => &catalog::CREDENTIALS_DELETE,
    }
}
