//! The properties and methods of objects: strings, files, tables and web clients.

use super::binding::Given;
use super::data::{Data, Item};
use super::session::Session;
use crate::facts::{Access, Hazard};
use crate::placeholder::{SOME_NAME, UNKNOWN};
use crate::value::{Origin, Value};
use crate::wildcard::listed;

/// Stands for the snapshots of a volume, which is what the objects of this class of WMI are.
pub(super) const SHADOW_COPY: &str = "win32_shadowcopy";
/// Properties whose value names the same file, or the same process, as the object does.
const SAME: &str = "fullname path providerpath pspath source definition currentuser* allusers* id processid ispresent";
/// Properties that hold nothing of the object's text.
const MEASURES: &str = "length count *time *timeutc exists mode attributes psiscontainer statuscode linenumber";

impl Session<'_> {
    /// `name` is in lower case.
    pub(super) fn property(&mut self, data: &Data, name: &str) -> Data {
        if let [Item::Table(entries)] = data.items.as_slice() {
            return match name {
                "keys" => entries.iter().map(|(key, _)| Value::from(key.as_str())).collect(),
                "values" => data.at(&Data::unknown()),
                _ => data.at(&Value::from(name).into()),
            };
        }
        match name {
            _ if listed(SAME, name) => data.clone(),
            _ if listed(MEASURES, name) => Value::some_name().into(),
            "name" | "pschildname" => data.map(|path| leaf(&path)),
            "basename" | "extension" => data.map(|path| path.with_text(SOME_NAME)),
            "parent" | "directory" | "directoryname" | "psparentpath" => data.map(|path| self.parent(&path)),
            "root" => data.map(|path| Value::from(&self.shell.scope.resolve(&path).join("\\"))),
            _ => data.obscured(),
        }
    }

    /// The folder that holds `path`.
    pub(super) fn parent(&self, path: &Value) -> Value {
        let path = self.shell.windows_path(path);
        let parent = Value::from(&self.shell.scope.resolve(&path).parent());
        // What a search finds lies in some folder below its start.
        path.with_text(if parent.ends_with("/**") { format!("{}/{SOME_NAME}", parent.text) } else { parent.text })
    }

    /// `name` is in lower case.
    pub(super) fn method(&mut self, data: &Data, name: &str, arguments: &[Data]) -> Data {
        let first = arguments.first().cloned().unwrap_or_default();
        let second = arguments.get(1).cloned().unwrap_or_default();
        // The methods of a file do what those of `[IO.File]` do with its path.
        let with_path = [std::slice::from_ref(data), arguments].concat();
        match name {
            "delete" if data.known() == Some(SHADOW_COPY) => {
                if let Some(index) = self.begin("win32_shadowcopy.delete", &[]) {
                    self.shell.collector.hazard(index, Hazard::DeletesVolume);
                }
                Data::default()
            }
            "delete" | "moveto" | "copyto" => {
                self.static_member("io.directory", name.trim_end_matches("to"), &with_path)
            }
            "getfiles" | "getdirectories" | "enumeratefiles" | "enumeratedirectories" | "getfilesysteminfos" => {
                self.static_member("io.directory", name, &with_path)
            }
            "createtext" | "appendtext" | "openwrite" => self.static_member("io.file", name, &with_path),
            // `$xml.Save('a.xml')`
            "save" if !first.items.is_empty() => self.static_member("io.file", "create", &[first, Data::unknown()]),
            "deletefolder" | "deletefile" => {
                self.static_member("io.directory", "delete", &[first, Data::of_truth(Some(name == "deletefolder"))])
            }
            "kill" | "terminate" => self.as_program("process.kill", "kill", data.texts()),
            "downloadstring" | "downloaddata" | "openread" | "getstringasync" => self.curl(name, &first, None),
            "downloadfile" => {
                let file = self.shell.windows_path(&second.joined(" "));
                self.curl(name, &first, Some(("-o", file)))
            }
            "uploadfile" | "uploadstring" | "uploaddata" => {
                let sent = arguments.last().map(Data::to_lines).unwrap_or_default();
                let upload = if name == "uploadfile" { ("-T", self.shell.windows_path(&sent)) } else { ("-d", sent) };
                self.curl(name, &first, Some(upload))
            }
            "invoke"
                if let Some((class, member)) = data.known().and_then(|it| it.strip_prefix('[')?.split_once("]::")) =>
            {
                self.static_member(class, member, arguments)
            }
            "invoke" | "invokereturnasis" => {
                let given: Vec<Given> = arguments.iter().cloned().map(Given::Plain).collect();
                let mut output = data.obscured();
                for block in data.blocks() {
                    output = self.in_own_scope(|session| session.call_block(&block, &given, None));
                }
                output
            }
            "invokescript" | "addscript" | "newscriptblock" => self.static_member("scriptblock", "create", arguments),
            "foreach" if first.blocks().is_empty() => self.nested(|session| {
                session.method(data, &first.joined("").to_lowercase(), &arguments[arguments.len().min(1)..])
            }),
            "foreach" => self.call_for_each(&first.blocks(), data.clone()),
            "where" => {
                self.call_for_each(&first.blocks(), data.clone());
                data.narrowed()
            }
            "tostring" | "getnewclosure" | "clone" | "toarray" | "tolower" | "toupper" | "tolowerinvariant" => {
                data.clone()
            }
            "trim" | "trimend" | "trimstart" => data.map(|text| trimmed(&text, name, &first.joined(""))),
            "replace" => match first.known() {
                Some(old) => self.replace(data, old, &second),
                None => data.obscured(),
            },
            "substring" if data.joined("").comes_from(&Origin::SecretVariable) => Value::some_name().into(),
            "contains" | "startswith" | "endswith" | "equals" | "indexof" | "containskey" | "gettype" => {
                Data::unknown()
            }
            _ => {
                let mut result = data.joined("").obscured();
                arguments.iter().for_each(|argument| result.inherit(&argument.joined("")));
                result.into()
            }
        }
    }

    /// Records a call of the method `name`, which does what `program` does with `words`.
    pub(super) fn as_program(&mut self, name: &str, program: &str, words: Vec<Value>) -> Data {
        self.in_each_folder(|session| match session.begin(name, &words) {
            Some(index) => Data::of_lines(&session.shell.run_as(index, program, &words, &Value::default())),
            None => Data::unknown(),
        })
    }

    /// Records a call of the method `name`, which uses each of `paths` in this way.
    pub(super) fn use_files(&mut self, name: &str, access: Access, paths: &Data, recursive: bool) -> Data {
        self.in_each_folder(|session| {
            let Some(index) = session.begin(name, &paths.texts()) else { return Data::unknown() };
            for path in paths.texts() {
                let path = session.shell.windows_path(&path);
                match access {
                    Access::Delete => session.shell.delete_on_windows(index, &path, recursive),
                    _ => _ = session.shell.touch(index, access, &path, recursive),
                }
            }
            Data::default()
        })
    }

    fn curl(&mut self, method: &str, url: &Data, option: Option<(&str, Value)>) -> Data {
        let mut words = url.texts();
        words.extend(option.into_iter().flat_map(|(name, value)| [name.into(), value]));
        self.as_program(&format!("webclient.{method}"), "curl", words)
    }
}

/// The last name of `path`.
pub(super) fn leaf(path: &Value) -> Value {
    let name = path.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or_default();
    path.with_text(name.replace(UNKNOWN, &SOME_NAME.to_string()))
}

/// With no `characters`, blanks are trimmed.
fn trimmed(text: &Value, method: &str, characters: &str) -> Value {
    const MOST_CHARACTERS: usize = 16;
    let listed: Vec<char> = characters.chars().filter(|c| *c != UNKNOWN).take(MOST_CHARACTERS).collect();
    let is_trimmed = |c: char| if characters.is_empty() { c.is_whitespace() } else { listed.contains(&c) };
    text.with_text(match method {
        "trimend" => text.trim_end_matches(is_trimmed),
        "trimstart" => text.trim_start_matches(is_trimmed),
        _ => text.trim_matches(is_trimmed),
    })
}
