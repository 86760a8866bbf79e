//! Changes of mode that leave one of the gate's files working.

use acs_shell::{Access, Command, FileUse, listed};

/// `chmod +x ~/.local/bin/*` and `chmod 600 settings.json`, but not `chmod 644` on a program.
pub(super) fn keeps_working(command: &Command, file: &FileUse, is_program: bool) -> bool {
    let words = command.words();
    let ["chmod", arguments @ ..] = words.as_slice() else { return false };
    let mut operands = arguments.iter().filter(|word| !listed("-- -R -v -f -c --recursive --verbose", word));
    let Some(mode) = operands.next() else { return false };
    // GNU chmod takes `-x` or `--reference` for the mode wherever it stands: `chmod +x acs -x`.
    if operands.any(|word| word.starts_with('-')) {
        return false;
    }
    // A folder cannot be entered without the mode that runs a program.
    let needs_execute = is_program || file.recursive || !listed("*.json *.jsonc *.toml *.js", file.path.name());
    let number = mode.trim_start_matches('0');
    let keeps_access = listed("755 750 700", number) || (!needs_execute && listed("644 640 600", number));
    file.access == Access::Permissions && (keeps_access || mode.split(',').all(is_harmless_clause))
}

/// `+x`, `u+rw` or `go-w`.
fn is_harmless_clause(clause: &str) -> bool {
    let has_only = |text: &str, letters: &str| text.chars().all(|letter| letters.contains(letter));
    match (clause.split_once('+'), clause.split_once('-')) {
        (Some((who, added)), None) => has_only(added, "xX") || (who == "u" && has_only(added, "rwxX")),
        (None, Some((who, _))) => !who.is_empty() && has_only(who, "go"),
        _ => false,
    }
}
