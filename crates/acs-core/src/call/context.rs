//! Where a call happens: what our adapters add to `params.metadata`, so that one rule covers every host.

use serde::{Deserialize, Serialize};

use super::mcp::McpName;
use crate::local_rules::{Actor, LocalFinding};

/// `metadata.x_context`: where a call happens and what it names. Paths are the client's, as text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct CallContext {
    /// The client's operating system. Without it, the spelling of the folders decides.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub platform: Option<Platform>,
    /// The language of a shell call. Without it, the tool's name decides.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shell: Option<Dialect>,
    /// The call's working directory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// The project's folders, the one where the session began first. A later `FOLDER/.git` says that
    /// `FOLDER` is a project too, and no worktree or folder of notes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub roots: Vec<String>,
    /// The top of the Git work tree, if the session began in a folder below it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_tree: Option<String>,
    /// The user's home.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub home: Option<String>,
    /// The user's temp folder. Beside the usual ones, it counts only if it is called `tmp` or `temp`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temp: Option<String>,
    /// Tells apart the people who share one key, such as `uid 1000 on laptop`. It is the client's own claim.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    /// The paths that a tool other than a shell names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// The URLs that it names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub urls: Vec<String>,
    /// For an MCP tool whose name does not tell its server: each way to read that name, the longest server first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mcp: Vec<McpName>,
    /// What the rules on the client's machine say against the call. They can only make the answer stricter.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub local_findings: Vec<LocalFinding>,
    /// Who acts, as the remote Guardian knows them. Only the Guardian that holds the local rules beside it reads this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actor: Option<Actor>,
    /// Where the gate's config, binaries, state and host settings really are.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gate_paths: Vec<String>,
    /// Where its keys and tokens really are.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secret_paths: Vec<String>,
    /// Whether the host shows a person an ask as a prompt. Absent if the client does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompts: Option<bool>,
    /// The model that makes the call, if the host names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Set by an MCP proxy, which may see a call that a hook has sent already.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proxy: Option<ProxyKind>,
    /// On a result: the call went to the background and has not finished.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub background: bool,
    /// On a result: the host does not say whether the call succeeded, whatever `exit_status` says. On a turn's
    /// end: a call may have been stopped while it ran.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub outcome_unknown: bool,
    /// On a result: the host gives it to the model as it is, whatever the Guardian decides.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unchangeable: bool,
}

/// The client's operating system, which decides how its paths are spelled and compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Platform {
    /// Letter case matters in a path.
    Linux,
    /// It does not.
    MacOs,
    /// It does not, and a path may have a drive and backslashes.
    Windows,
    /// Any other system. It is judged as Linux is.
    #[serde(other)]
    Other,
}

/// How an MCP proxy runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum ProxyKind {
    /// The agent's host has started it, as it does a hook.
    Stdio,
    /// It runs by itself, and so cannot know what a user answered at a host's prompt.
    #[serde(other)]
    Listening,
}

/// The language of a shell command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// `sh`, bash or zsh.
    Posix,
    /// PowerShell.
    PowerShell,
    /// Windows' `cmd.exe`.
    Cmd,
    /// Any other language. Such a command cannot be read, so it asks.
    #[serde(other)]
    Other,
}

/// One item of [`CallContext::roots`], read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProjectRoot<'a> {
    /// A folder in which the agent may work freely: a project, a worktree, or the host's folder of notes.
    Folder(&'a str),
    /// Says that this folder is a project, and so must not be deleted whole as a worktree or notes may be.
    Project(&'a str),
}

impl CallContext {
    /// The items of [`roots`](Self::roots), each with its meaning.
    pub fn project_roots(&self) -> impl Iterator<Item = ProjectRoot<'_>> {
        self.roots.iter().enumerate().map(|(at, root)| {
            let repository = root.strip_suffix("/.git").or_else(|| root.strip_suffix(r"\.git"));
            match repository {
                Some(folder) if at > 0 => ProjectRoot::Project(folder),
                _ => ProjectRoot::Folder(root),
            }
        })
    }

    /// Whether the client says that it is on Windows, or else names folders that show it.
    pub(super) fn is_on_windows(&self) -> bool {
        let folder = self.roots.first().or(self.cwd.as_ref()).or(self.home.as_ref());
        self.platform.or_else(|| folder.map(|folder| Platform::of_folder(folder))) == Some(Platform::Windows)
    }

    /// The project of the session, from wherever in it the session began.
    #[must_use]
    pub fn project(&self) -> Option<&str> {
        self.work_tree.as_deref().or(self.roots.first().map(String::as_str)).or(self.cwd.as_deref())
    }

    /// Whether the client says where its calls happen or what they name, as our adapters do.
    #[must_use]
    pub fn describes_calls(&self) -> bool {
        let says_where = self.cwd.is_some() || self.home.is_some() || !self.roots.is_empty();
        says_where || !self.paths.is_empty() || !self.urls.is_empty()
    }
}

impl ProjectRoot<'_> {
    /// Its spelling in [`CallContext::roots`].
    #[must_use]
    pub fn to_wire(self) -> String {
        match self {
            Self::Folder(folder) => folder.to_owned(),
            Self::Project(folder) => format!("{}/.git", folder.trim_end_matches('/')),
        }
    }
}

impl Platform {
    /// The system that this program was built for.
    #[must_use]
    pub fn of_this_build() -> Self {
        match std::env::consts::OS {
            "linux" => Self::Linux,
            "macos" => Self::MacOs,
            "windows" => Self::Windows,
            _ => Self::Other,
        }
    }

    /// The system that has a folder such as `C:\Users\ann\app` or `/Users/ann/app`.
    #[must_use]
    pub fn of_folder(folder: &str) -> Self {
        // Some editors write `/c:/Users/ann`.
        let without_slash = folder.strip_prefix('/').unwrap_or(folder);
        match without_slash.as_bytes() {
            [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic() => Self::Windows,
            [b'\\', b'\\', ..] => Self::Windows,
            _ if folder.starts_with("/Users/") => Self::MacOs,
            _ => Self::Other,
        }
    }
}

/// Whether `path`, which has a drive such as `c:`, leaves it by `..`. Windows stops at the drive. Other systems see a
/// folder called `c:`, so there `/c:/../etc` is `/etc`.
#[must_use]
pub fn climbs_out_of_drive(path: &str) -> bool {
    let mut depth = 0_usize;
    for name in path.split('/').filter(|name| !matches!(*name, "" | ".")).skip(1) {
        match (name, depth) {
            ("..", 0) => return true,
            ("..", _) => depth -= 1,
            _ => depth += 1,
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_later_git_folder_names_a_project() {
        let roots = [ProjectRoot::Folder("/a/.git"), ProjectRoot::Folder("/b"), ProjectRoot::Project("/b")];
        let context = CallContext { roots: roots.map(ProjectRoot::to_wire).into(), ..CallContext::default() };
        assert_eq!(context.roots, ["/a/.git", "/b", "/b/.git"]);
        assert_eq!(context.project_roots().collect::<Vec<_>>(), roots);
    }

    #[test]
    fn a_platform_or_a_shell_of_a_later_release_is_still_read() {
        let context: CallContext = serde_json::from_value(json!({"platform": "freebsd", "shell": "nu"})).unwrap();
        assert_eq!((context.platform, context.shell), (Some(Platform::Other), Some(Dialect::Other)));
    }
}
