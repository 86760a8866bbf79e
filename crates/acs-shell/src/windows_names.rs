//! The several names by which Windows reaches one file, and which of them to show.

/// How much of a call's text is searched for its spelling of a path.
const SEARCHED_BYTES: usize = 16 << 10;

/// The junctions and short names that every installation has at the top of its drive.
const ON_DRIVE: [(&str, &str); 5] = [
    ("Documents and Settings", "Users"),
    ("DOCUME~1", "Users"),
    ("PROGRA~1", "Program Files"),
    ("PROGRA~2", "Program Files (x86)"),
    ("PROGRA~3", "ProgramData"),
];

/// The same in each home.
const IN_HOME: [(&str, &str); 4] = [
    ("Application Data", "AppData/Roaming"),
    ("Local Settings", "AppData/Local"),
    ("My Documents", "Documents"),
    ("Start Menu", "AppData/Roaming/Microsoft/Windows/Start Menu"),
];

/// Windows opens `.env` for `.env.`, `.env ` and `.env::$DATA`. See Microsoft's "File path formats on Windows systems".
pub(crate) fn without_ignored_end(name: &str) -> &str {
    let file = name.split_once("::$").map_or(name, |(file, _stream)| file);
    let trimmed = file.trim_end_matches(['.', ' ']);
    if trimmed.is_empty() { name } else { trimmed }
}

/// Where `name` leads, if it is a junction or a short name in `folder`, which ends in a slash.
pub(crate) fn usual_name(folder: &str, name: &str) -> Option<&'static str> {
    let aliases: &[(&str, &str)] = match folder.splitn(5, '/').collect::<Vec<_>>().as_slice() {
        [_drive, ""] => &ON_DRIVE,
        [_drive, users, _user, ""] if users.eq_ignore_ascii_case("Users") => &IN_HOME,
        _ => return None,
    };
    aliases.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name)).map(|(_, usual)| *usual)
}

/// `path`, which has forward slashes, in the spelling that `call` uses for its start. If none, in Windows' own.
pub(crate) fn as_written_in(path: &str, call: &str) -> String {
    let call = call[..call.floor_char_boundary(SEARCHED_BYTES)].to_lowercase();
    let mut spellings = vec![path.replace('/', "\\"), path.to_owned()];
    if let Some((drive, below)) = path.split_once(":/") {
        let letter = drive.to_lowercase();
        spellings.extend(["/mnt", "/cygdrive", ""].map(|top| format!("{top}/{letter}/{below}")));
    }
    let is_whole = |spelling: &&String| call.contains(spelling.trim_end_matches('/').to_lowercase().as_str());
    // `cd /c/Users/dev && rm -r notes` spells only a start, which is the top folder at least.
    let top_length = path.match_indices('/').nth(1).map_or(path.len(), |(at, _)| at);
    let has_start =
        |spelling: &&String| call.contains(&spelling[..spelling.len() - (path.len() - top_length)].to_lowercase());
    let used = spellings.iter().find(is_whole).or_else(|| spellings.iter().find(has_start));
    used.unwrap_or(&spellings[0]).clone()
}
