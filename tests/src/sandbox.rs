//! A scratch home with a project in it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use acs_config::{HookConfig, Layout, local, os};
use acs_core::{Key, SecretEncoding};
use tempfile::TempDir;

use crate::{Ran, bin, run};

/// A scratch home. Dropping it stops its local Guardians and removes it.
pub struct Sandbox {
    root: TempDir,
    /// The home folder.
    pub home: PathBuf,
    /// `~/project`, where programs start.
    pub project: PathBuf,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    /// An empty home with an empty project.
    pub fn new() -> Self {
        let root = tempfile::Builder::new().prefix("acs-test-").tempdir().unwrap();
        let home = os::real_path(root.path()).join("home");
        let project = home.join("project");
        fs::create_dir_all(&project).unwrap();
        Self { root, home, project }
    }

    /// The folder that holds the home, for files that are not the user's.
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// The default config and state folders.
    pub fn layout(&self) -> Layout {
        Layout::new(&self.home, &HookConfig::default())
    }

    /// Writes a private file at `path` under the home, and returns where it is.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home.join(path);
        acs_config::file::replace_private(&path, content.as_ref()).unwrap();
        path
    }

    /// Reads the file at `path` under the home.
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.home.join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// Writes `~/.config/acs/config.toml`.
    pub fn config(&self, toml: &str) -> PathBuf {
        self.write(".config/acs/config.toml", toml)
    }

    /// The key `id` and its file `~/ID.key`, made on first use.
    pub fn key(&self, id: &str) -> (Key, PathBuf) {
        let path = self.home.join(format!("{id}.key"));
        (acs_config::secret::read_or_create(&path, id, SecretEncoding::Text).unwrap(), path)
    }

    /// Any program, in the project, with no variable but the home's, `PATH` and those that the system needs.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        // On Windows, PowerShell is wherever it was installed.
        let search_path =
            if cfg!(windows) { std::env::var_os("PATH").unwrap() } else { "/usr/local/bin:/usr/bin:/bin".into() };
        os::clear_environment(&mut command, &self.home).env("PATH", search_path);
        command.current_dir(&self.project);
        command
    }

    /// Runs `acs`.
    pub fn acs(&self, args: &[&str]) -> Ran {
        run(self.command(bin("acs")).args(args), "")
    }

    /// Runs `acs-HOST --config ~/.config/acs/config.toml` on one payload. A missing config is made empty.
    pub fn hook(&self, host: &str, stdin: impl AsRef<[u8]>) -> Ran {
        let config = self.layout().config_dir.join("config.toml");
        drop(acs_config::file::open_private(&config, File::options().append(true)).unwrap());
        run(self.command(bin(&format!("acs-{host}"))).arg("--config").arg(config), stdin)
    }

    /// Starts `acs guardian serve` on a free port, with the [key](Self::key) `test` and these arguments.
    pub fn serve(&self, args: &[&str]) -> Served {
        let key = format!("test={}", self.key("test").1.display());
        let mut command = self.command(bin("acs"));
        Served::start(command.args(["guardian", "serve", "--listen", "127.0.0.1:0", "--key", &key]).args(args))
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        for guardian in local::instances(&self.layout()) {
            // One that survives exits by itself once its state file is gone.
            let _ = local::stop(&guardian, Instant::now() + Duration::from_secs(10));
        }
    }
}

/// A running server, such as `acs guardian serve`. Dropping it kills it.
pub struct Served {
    /// Where it takes requests.
    pub url: String,
    child: Child,
    stdout: BufReader<ChildStdout>,
    stderr: tempfile::NamedTempFile,
}

impl Served {
    /// Starts `command` and waits for its first line, which ends with its address.
    pub fn start(command: &mut Command) -> Self {
        let stderr = tempfile::NamedTempFile::new().unwrap();
        let mut child =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(stderr.reopen().unwrap()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let mut served = Self { url: String::new(), child, stdout, stderr };
        let banner = served.read_line();
        let url = banner.split_whitespace().next_back().filter(|word| word.starts_with("http"));
        served.url = url.unwrap_or_else(|| panic!("no banner but {banner:?}; stderr: {}", served.stderr())).into();
        served
    }

    /// The next line of its standard output.
    pub fn read_line(&mut self) -> String {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        line
    }

    /// What it has logged so far.
    pub fn stderr(&self) -> String {
        fs::read_to_string(self.stderr.path()).unwrap()
    }

    /// Its process id.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Sends SIGTERM and returns its exit code.
    pub fn terminate(&mut self) -> Option<i32> {
        os::terminate(self.pid(), false).unwrap();
        self.child.wait().unwrap().code()
    }

    /// Sends SIGKILL and waits.
    pub fn kill(&mut self) {
        // Both fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.kill();
    }
}
