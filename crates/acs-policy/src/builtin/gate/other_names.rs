//! Finds the `acs` program behind another name: a link to it, a glob, or a copy that the same call makes.

use acs_shell::{Command, Path, wildcard_match};

use crate::call::AnalyzedCall;

/// Whether `command` runs `acs`, as the `./x` of `cp ~/.local/bin/acs x && ./x allow last` does.
pub(super) fn runs_acs(call: &AnalyzedCall<'_>, command: &Command) -> bool {
    let (Some(program), Some(folder)) = (&command.program_path, &command.folder) else { return false };
    let mut file = folder.join_word(program);
    let transfers = call.facts.commands.iter().flat_map(|command| &command.transfers);
    for transfer in transfers.rev() {
        if transfer.target == file {
            file = transfer.source.clone();
        }
    }
    let is_linked = |file: &Path| call.disk.real_path(file).is_some_and(|real| real.ends_with("/acs"));
    // `bin/ac?` or `bin/ac[s]`
    let is_glob_for_it = match file.name().split_once('[') {
        // `/usr/bin/[` is a program, and no glob.
        Some((_, rest)) if !rest.contains(']') => false,
        Some((start, _)) => wildcard_match(&format!("{start}*"), "acs"),
        None => file.name().contains(char::is_alphabetic) && wildcard_match(file.name(), "acs"),
    };
    is_glob_for_it || file.name() == "acs.js" || (file.is_exact() && !command.is_elsewhere() && is_linked(&file))
}
