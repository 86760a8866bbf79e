//! The built-in rules: from a call's facts to the rules that they break.

mod acs_uses;
pub(crate) mod catalog;
mod credentials;
mod files;
mod gate;
mod locations;
mod markers;
mod repositories;
mod settings_edit;

use acs_shell::{Command, FileUse, Hazard};
use catalog::Builtin;
pub(crate) use files::is_systems_folder;
pub(crate) use markers::passes_marker_on;

use crate::call::Call;

/// The rules that one use of a file breaks.
pub(crate) fn on_file(call: &Call<'_>, file: &FileUse) -> impl Iterator<Item = &'static Builtin> + use<> {
    let target = locations::Target::new(&file.path, &call.place);
    let gate = gate::on_file(call, file, &target);
    let harm = files::on_file(call, file, &target).filter(|_| gate != Some(&catalog::GATE_SETTINGS_EDIT));
    [gate, credentials::on_file(&call.place, file, &target), harm].into_iter().flatten()
}

/// The rules that a command breaks by what it is, whatever files it names.
pub(crate) fn on_command(command: &Command) -> impl Iterator<Item = &'static Builtin> {
    gate::on_command(command).into_iter().chain(command.hazards.iter().copied().map(on_hazard))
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
        Hazard::SkipsHooks => &catalog::GATE_SETTINGS,
        Hazard::DeletesAccount => &catalog::CREDENTIALS_DELETE,
    }
}
