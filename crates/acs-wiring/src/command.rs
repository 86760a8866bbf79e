//! The command that a host runs: writing it, and knowing it again in a settings file.

use serde_json::Value;
use shlex::Shlex;

use crate::powershell;

/// Seconds that a host waits for a hook. An adapter gives up by itself before that, whatever its config.
pub const TIMEOUT: u64 = 30;
/// The same for [`HookCommand::watched_line`]: long enough that the watchdog strikes first on a busy machine.
pub const WATCHED_TIMEOUT: u64 = 40;
const WATCHDOG_TIMEOUT: u64 = 28;

/// An adapter as a host is to run it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HookCommand {
    /// The adapter's absolute path.
    pub adapter: String,
    /// The config file's absolute path.
    pub config: String,
    /// The path of `timeout(1)`, where the system has it. Elsewhere the adapter is its own watchdog.
    pub watchdog: Option<String>,
}

impl HookCommand {
    /// The program and its arguments.
    pub fn argv(&self) -> [&str; 3] {
        [&self.adapter, "--config", &self.config]
    }

    /// Whether it is for Windows, where hosts hand a line to PowerShell.
    pub fn is_for_windows(&self) -> bool {
        without_exe(&self.adapter).is_some()
    }

    /// The same as one line for a POSIX shell, or for PowerShell.
    pub fn line(&self) -> String {
        if self.is_for_windows() { powershell::line(&self.argv()) } else { self.argv().map(quote).join(" ") }
    }

    /// The same, but a frozen adapter is ended while the host still waits. For hosts that block a
    /// call whose hook dies and run one whose hook times out.
    pub fn watched_line(&self) -> String {
        match &self.watchdog {
            Some(watchdog) => format!("{} -s KILL {WATCHDOG_TIMEOUT} {}", quote(watchdog), self.line()),
            None => format!("{} --give-up-after {WATCHDOG_TIMEOUT}", self.line()),
        }
    }

    /// The paths in a hook handler, if the program that it runs is called `adapter`. A handler that
    /// only mentions the name is someone else's.
    pub fn in_handler(handler: &Value, adapter: &str) -> Option<Self> {
        let command = ["command", "bash", "powershell"].iter().find_map(|key| handler[key].as_str())?;
        let words: Vec<String> = match handler["args"].as_array() {
            Some(args) => {
                let mut words = vec![command.to_owned()];
                words.extend(args.iter().filter_map(Value::as_str).map(str::to_owned));
                words
            }
            // Operators such as `||` stay words. After an unclosed quote, the words before it are kept.
            None => powershell::words(command).unwrap_or_else(|| Shlex::new(command).collect()),
        };
        Self::from_words(&words).filter(|hook| is_named(&hook.adapter, adapter))
    }

    fn from_words(words: &[String]) -> Option<Self> {
        let (watchdog, words) = match words {
            [program, flag, _, _, rest @ ..] if is_named(program, "timeout") && flag == "-s" => {
                (Some(program.clone()), rest)
            }
            _ => (None, words),
        };
        let config = words.iter().skip_while(|word| *word != "--config").nth(1);
        Some(Self { adapter: words.first()?.clone(), config: config.cloned().unwrap_or_default(), watchdog })
    }
}

/// The handlers in one item of an event's list: a group's members, or else the item itself.
pub fn handlers(item: &Value) -> &[Value] {
    item["hooks"].as_array().map_or(std::slice::from_ref(item), Vec::as_slice)
}

fn is_named(program: &str, name: &str) -> bool {
    match without_exe(program) {
        Some(program) => program.rsplit(['/', '\\']).next().is_some_and(|file| file.eq_ignore_ascii_case(name)),
        None => program.rsplit('/').next() == Some(name),
    }
}

fn without_exe(program: &str) -> Option<&str> {
    let (rest, extension) = program.rsplit_once('.')?;
    extension.eq_ignore_ascii_case("exe").then_some(rest)
}

/// `shlex` would leave `$HOME` whole inside its quotes, where Gemini CLI expands it before a shell sees the line. So
/// `/a/$HOME` becomes `'/a/$''HOME'`. Codex's trust is a hash of these exact bytes.
fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''").replace('$', "$''"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn awkward() -> HookCommand {
        HookCommand {
            adapter: "/home/Åsa O'Neil/$HOME \"x\" `y`\\;\u{2028}/acs-gemini".to_owned(),
            config: "/home/a\nb/config.toml".to_owned(),
            ..HookCommand::default()
        }
    }

    #[test]
    #[cfg(unix)]
    fn a_real_shell_reads_back_awkward_paths() {
        let line = format!("printf '%s\\0' {}", awkward().line());
        let output = std::process::Command::new("/bin/sh").args(["-c", &line]).output().unwrap();
        let words = String::from_utf8(output.stdout).unwrap();
        assert_eq!(words.split_terminator('\0').collect::<Vec<_>>(), awkward().argv());
    }

    #[test]
    fn every_form_is_known_again() {
        let hook = awkward();
        let found = |handler| HookCommand::in_handler(&handler, "acs-gemini");
        assert_eq!(found(json!({"command": hook.line()})), Some(awkward()));
        let exec = json!({"command": hook.adapter, "args": ["--config", hook.config]});
        assert_eq!(found(exec), Some(awkward()));

        let watched = HookCommand { watchdog: Some("/usr/bin/timeout".to_owned()), ..hook };
        assert_eq!(found(json!({"bash": watched.watched_line() + " || exit 2"})), Some(watched));
    }

    #[test]
    fn a_line_for_powershell_is_known_again() {
        let adapter = r"C:\Users\O'Neil; d’Arc\acs-gemini.exe".to_owned();
        let hook = HookCommand { adapter, config: r"C:\a b\config.toml".to_owned(), watchdog: None };
        assert_eq!(hook.line(), r"& 'C:\Users\O''Neil; d’’Arc\acs-gemini.exe' --config 'C:\a b\config.toml'");
        for line in [hook.line() + "; exit 0", hook.watched_line()] {
            assert_eq!(HookCommand::in_handler(&json!({"powershell": line}), "acs-gemini").as_ref(), Some(&hook));
        }
    }

    #[test]
    fn a_mention_of_the_adapter_is_not_our_hook() {
        for command in ["echo /bin/acs-gemini", "/bin/acs-gemini-logger", "/opt/acs-gemini/run", ""] {
            assert_eq!(HookCommand::in_handler(&json!({"command": command}), "acs-gemini"), None);
        }
    }
}
