//! .NET's static members, as in `[IO.Directory]::Delete($path, $true)`.

use super::data::Data;
use super::members::leaf;
use super::session::Session;
use crate::cmd;
use crate::facts::{Access, Hazard};
use crate::value::{Origin, Value};
use crate::wildcard::listed;
use crate::windows::split_command_line;

/// The names of `Environment.SpecialFolder`, each with a variable and the way from there.
const SPECIAL_FOLDERS: [(&str, &str, &str); 13] = [
    ("userprofile", "USERPROFILE", ""),
    ("mydocuments personal", "USERPROFILE", "/Documents"),
    ("desktop desktopdirectory", "USERPROFILE", "/Desktop"),
    ("mypictures", "USERPROFILE", "/Pictures"),
    ("mymusic", "USERPROFILE", "/Music"),
    ("myvideos", "USERPROFILE", "/Videos"),
    ("applicationdata", "APPDATA", ""),
    ("startup", "APPDATA", "/Microsoft/Windows/Start Menu/Programs/Startup"),
    ("localapplicationdata", "LOCALAPPDATA", ""),
    ("commonapplicationdata", "PROGRAMDATA", ""),
    ("programfiles", "PROGRAMFILES", ""),
    ("windows", "WINDIR", ""),
    ("system", "WINDIR", "/System32"),
];

/// The classes that have only methods. Without its brackets, as in `$f = [IO.File]::Delete`, a method is a value.
pub(super) const CLASSES_OF_METHODS: &str = "io.file io.directory file directory diagnostics.process";

impl Session<'_> {
    /// `class` and `member` are in lower case, and `class` has lost its `System.`.
    pub(super) fn static_member(&mut self, class: &str, member: &str, arguments: &[Data]) -> Data {
        // After `using namespace System.IO`, its classes have short names.
        let namespace = if listed("file directory path fileinfo directoryinfo", class) { "io." } else { "" };
        let class = &*format!("{namespace}{class}");
        let name = format!("[{class}]::{member}");
        let first = arguments.first().cloned().unwrap_or_default();
        let rest = arguments.get(1..).unwrap_or_default();
        match (class, member) {
            // .NET's methods go by this folder, and cmdlets by PowerShell's own. So either may be meant from here on.
            ("io.directory", "setcurrentdirectory") | ("environment", "set_currentdirectory") => {
                for folder in first.texts() {
                    let folder = self.shell.scope.resolve(&self.shell.windows_path(&folder));
                    self.shell.scope.add_folder(folder);
                }
                Data::default()
            }
            ("io.file" | "io.directory" | "microsoft.visualbasic.fileio.filesystem", _) => {
                self.file_member(&name, member, &first, rest)
            }
            ("io.path", _) => self.path_member(member, first, rest),
            ("environment", _) => self.environment_member(&name, member, &first, rest),
            ("io.fileinfo" | "io.directoryinfo" | "uri", "new") => first,
            ("io.streamwriter", "new") => self.file_member(&name, "create", &first, &[]),
            ("io.filestream", "new") => self.file_member(&name, "open", &first, rest),
            ("io.compression.zipfile", "extracttodirectory") => {
                let folder =
                    self.shell.windows_path(&rest.first().map(|folder| folder.joined(" ")).unwrap_or_default());
                let archive = self.shell.windows_path(&first.joined(" "));
                self.as_program(&name, "unzip", vec!["-o".into(), archive, "-d".into(), folder])
            }
            ("diagnostics.process", "getprocessesbyname") => {
                Value::from_origin(Origin::Processes(first.joined("|").text)).into()
            }
            ("io.streamreader", "new") => self.file_member(&name, "openread", &first, &[]),
            (
                "environment+specialfolder"
                | "io.searchoption"
                | "io.filemode"
                | "io.fileaccess"
                | "environmentvariabletarget",
                _,
            ) => Value::from(member).into(),
            ("guid" | "datetime", _) => Value::some_name().into(),
            (_, "new") if listed("*.list[* *.arraylist *.hashset[*", class) => Data { is_array: true, ..first },
            ("convert", "frombase64string") => {
                let mut decoded = first.joined("").obscured();
                decoded.inherit(&Value::from_origin(Origin::Decoder));
                decoded.into()
            }
            ("string", "format") => {
                let mut values = Data::default();
                rest.iter().for_each(|value| values.push(value.clone()));
                self.format(&first.joined(" "), &values)
            }
            ("string", "isnullorempty" | "isnullorwhitespace") => Data::of_truth(first.truth().map(|truth| !truth)),
            // It is made in order to be run.
            ("scriptblock" | "management.automation.scriptblock", "create") => {
                match self.begin(&name, &first.texts()) {
                    Some(index) => self.run_text(index, &first.to_lines()).obscured(),
                    None => Data::unknown(),
                }
            }
            // A `ProcessStartInfo` is made in order to be started.
            ("diagnostics.process", "start") | ("diagnostics.processstartinfo", "new") => {
                let line = rest.first().map(|line| line.joined(" ")).unwrap_or_default();
                self.run_program(&first.joined(" "), &split_command_line(&line), None)
            }
            _ => {
                let mut result = Value::unknown();
                arguments.iter().for_each(|argument| result.inherit(&argument.joined("")));
                result.into()
            }
        }
    }

    fn file_member(&mut self, name: &str, member: &str, path: &Data, rest: &[Data]) -> Data {
        let second = rest.first().cloned().unwrap_or_default();
        let paths = |data: &Data| data.texts().iter().map(|path| self.shell.windows_path(path)).collect::<Vec<_>>();
        let files = paths(path);
        match member {
            "delete" => self.use_files(name, Access::Delete, path, second.truth() != Some(false)),
            "deletefile" | "deletedirectory" => self.use_files(name, Access::Delete, path, member == "deletedirectory"),
            // `Open($path, 'Open', 'Read')` only reads, and so does `Open($path, 'Open')` as a rule.
            "open" => {
                let says = |words: &str| rest.iter().any(|mode| listed(words, &mode.joined("").to_lowercase()));
                let modes = [("append", "append"), ("truncate create* openorcreate write", "create")];
                let meant = modes.iter().find(|(words, _)| says(words)).map_or("openread", |(_, member)| member);
                self.file_member(name, meant, path, &[Data::unknown()])
            }
            // `Replace($new, $old, $backup)` first moves the old file to the backup.
            "replace" if rest.get(1).is_some_and(|backup| backup.truth() == Some(true)) => {
                self.file_member(name, "move", &second, &rest[1..]);
                self.file_member(name, "move", path, &rest[..1])
            }
            "move" | "movefile" | "movedirectory" | "replace" | "copy" | "copyfile" => {
                let words = [vec!["--".into()], files, paths(&second)].concat();
                self.as_program(name, if member.starts_with("copy") { "cp" } else { "mv" }, words)
            }
            "createdirectory" => {
                self.as_program(name, "mkdir", files);
                path.clone()
            }
            _ if listed("write* append* create createtext openwrite", member) => self.in_each_folder(|session| {
                for file in &files {
                    let Some(index) = session.begin(name, std::slice::from_ref(file)) else { break };
                    let contents = session.afford(second.clone()).to_lines();
                    session.shell.write_output(index, file, member.starts_with("append"), &contents);
                }
                Data::default()
            }),
            _ if listed("read* openread opentext", member) => self.as_program(name, "cat", files),
            "getcurrentdirectory" => self.get("pwd"),
            "getparent" => path.map(|path| self.parent(&path)),
            _ if listed("getfiles* getdirectories enumerate*", member) => {
                let is_deep = rest.get(1).is_some_and(|option| !option.joined("").to_lowercase().starts_with("top"));
                let names = if second.items.is_empty() { Value::from("*").into() } else { second };
                path.followed_by(if is_deep { "/**/" } else { "/" }, &names)
            }
            _ => Data::unknown(),
        }
    }

    fn path_member(&mut self, member: &str, first: Data, rest: &[Data]) -> Data {
        match member {
            "combine" | "join" => {
                let mut path = first;
                for part in rest {
                    // `Combine` starts again at a part that is a whole path.
                    let is_whole = part.known().is_some_and(|text| text.starts_with(['/', '\\']) || text.contains(':'));
                    let longer =
                        if is_whole && member == "combine" { part.clone() } else { path.followed_by("/", part) };
                    path = self.afford(longer);
                }
                path
            }
            "getfullpath" => first.map(|path| self.full_path(&path)),
            "getdirectoryname" => first.map(|path| self.parent(&path)),
            "getpathroot" => self.property(&first, "root"),
            "getfilename" => first.map(|path| leaf(&path)),
            "gettemppath" => self.get("env:TEMP").followed_by("/", &Data::default()),
            "gettempfilename" => self.get("env:TEMP").followed_by("/", &Value::some_name().into()),
            "directoryseparatorchar" => Value::from("/").into(),
            "changeextension" => first.followed_by("", &Value::some_name().into()),
            _ => Value::some_name().into(),
        }
    }

    fn environment_member(&mut self, name: &str, member: &str, first: &Data, rest: &[Data]) -> Data {
        let word = first.joined("").to_lowercase();
        match member {
            "getenvironmentvariable" => self.get(&format!("env:{word}")),
            "getenvironmentvariables" => Value::from_origin(Origin::Environment).into(),
            "expandenvironmentvariables" => first.map(|text| cmd::with_variables(self.shell, &text)),
            "currentdirectory" => self.get("pwd"),
            "username" => self.get("env:USERNAME"),
            "getfolderpath" => match SPECIAL_FOLDERS.iter().find(|(names, ..)| listed(names, &word)) {
                Some((_, variable, way)) => {
                    self.get(&format!("env:{variable}")).followed_by("", &Value::from(*way).into())
                }
                None => Data::unknown(),
            },
            "setenvironmentvariable" => {
                let is_lasting = rest.get(1).is_some_and(|target| !target.joined("").eq_ignore_ascii_case("process"));
                if !is_lasting {
                    self.set(&format!("env:{word}"), rest.first().cloned().unwrap_or_default());
                } else if let Some(index) = self.begin(name, &first.texts()) {
                    self.shell.collector.hazard(index, Hazard::ChangesSystem);
                }
                Data::default()
            }
            _ => Data::unknown(),
        }
    }

    /// `path` as it stays after a change of folder.
    pub(super) fn full_path(&self, path: &Value) -> Value {
        path.with_text(Value::from(&self.shell.scope.resolve(&self.shell.windows_path(path))).text)
    }
}
