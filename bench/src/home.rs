//! A scratch home, and timing a hook process in it as Claude Code would run one.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use acs_config::{Config, file, local};
use acs_core::Decision;
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use uuid::Uuid;

use crate::plan::Plan;
use crate::process;

pub(crate) const HARMLESS: &str = "cargo test --workspace 2>&1 | tail -20";
/// Only ever sent as data.
pub(crate) const DANGEROUS: &str = "rm -rf ~";

/// A home with the default config. Dropping it stops its Guardian and removes it.
pub(crate) struct Home {
    folder: TempDir,
    bin_dir: PathBuf,
    pub(crate) config: Config,
    pub(crate) project: PathBuf,
    session_id: Uuid,
}

impl Home {
    pub(crate) fn new(plan: &Plan) -> Result<Self> {
        Self::with_programs(&plan.bin_dir)
    }

    pub(crate) fn with_programs(bin_dir: &Path) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("acs-bench-").tempdir()?;
        let project = folder.path().join("project");
        let config = folder.path().join(".config/acs/config.toml");
        fs::create_dir_all(project.join(".git"))?;
        file::replace_private(&config, b"")?;
        let config = Config::parse("", &config, folder.path())?;
        Ok(Self { folder, bin_dir: bin_dir.to_owned(), config, project, session_id: Uuid::new_v4() })
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Any program, with nothing of the real home in its environment.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", self.folder.path()).envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.current_dir(&self.project);
        command
    }

    pub(crate) fn acs(&self) -> Command {
        self.command(self.bin_dir.join("acs"))
    }

    pub(crate) fn adapter(&self) -> Command {
        self.adapter_of("claude-code")
    }

    pub(crate) fn adapter_of(&self, host: &str) -> Command {
        let mut command = self.command(self.bin_dir.join(format!("acs-{host}")));
        command.arg("--config").args(self.config.path());
        command
    }

    /// The payload of a hook in this home's session, with a fresh call id.
    pub(crate) fn payload(&self, event: &str, tool: &str, input: Value) -> Value {
        json!({
            "session_id": self.session_id.to_string(),
            "transcript_path": self.path(&format!(".claude/projects/project/{}.jsonl", self.session_id)),
            "cwd": self.project,
            "permission_mode": "default",
            "hook_event_name": event,
            "tool_name": tool,
            "tool_input": input,
            "tool_use_id": format!("toolu_{}", Uuid::new_v4().simple()),
        })
    }

    /// A shell call that deserves `decision`.
    pub(crate) fn shell_call(&self, decision: Decision) -> Value {
        let command = if decision == Decision::Allow { HARMLESS } else { DANGEROUS };
        self.payload("PreToolUse", "Bash", json!({"command": command, "description": "Run a command"}))
    }

    /// Times our adapter on a shell call.
    pub(crate) fn time_call(&self, decision: Decision) -> Result<Duration> {
        self.time_hook(self.adapter(), &self.shell_call(decision), decision)
    }

    /// Times a hook, which must answer with `expected`.
    pub(crate) fn time_hook(&self, hook: Command, payload: &Value, expected: Decision) -> Result<Duration> {
        let program = hook.get_program().to_owned();
        let (time, reply) = self.time(hook, payload)?;
        let reply = String::from_utf8_lossy(&reply);
        let is_right = match expected {
            Decision::Allow => reply.trim().is_empty(),
            _ => {
                let parsed: Value = serde_json::from_str(&reply).unwrap_or_default();
                parsed["hookSpecificOutput"]["permissionDecision"] == expected.as_str()
            }
        };
        ensure!(is_right, "{} should answer {expected}, but printed {reply:.500}", program.display());
        self.ensure_decided()?;
        Ok(time)
    }

    /// A gate that has broken down denies too, but it says so in its audit log.
    pub(crate) fn ensure_decided(&self) -> Result<()> {
        let audit = fs::read_to_string(self.config.layout().audit_log()).unwrap_or_default();
        ensure!(!audit.contains("decision_failure"), "the adapter got no decision: {audit:.500}");
        Ok(())
    }

    pub(crate) fn time_cat(&self, payload: &Value) -> Result<Duration> {
        let (time, copy) = self.time(self.command("/bin/cat"), payload)?;
        ensure!(copy == payload.to_string().as_bytes(), "cat changed its input");
        Ok(time)
    }

    /// The local Guardian that the first hook started.
    pub(crate) fn guardian(&self) -> Result<local::Running> {
        local::instances(&self.config.layout()).pop().context("the local Guardian is not running")
    }

    /// A size of that Guardian, such as `VmRSS:`.
    pub(crate) fn megabytes(&self, field: &str) -> Result<f64> {
        process::megabytes(self.guardian()?.pid, field)
    }

    /// By GNU time: the kernel counts the spawning process's memory into a child's peak, and ours is large.
    /// `run` gets `command` wrapped in GNU time. It runs that, and checks what it prints.
    pub(crate) fn peak_megabytes<T>(&self, command: &Command, run: impl FnOnce(Command) -> Result<T>) -> Result<f64> {
        let figure = self.path("peak");
        let mut timed = self.command("/usr/bin/time");
        timed.args(["--format", "%M", "--output"]).arg(&figure).arg(command.get_program()).args(command.get_args());
        run(timed)?;
        Ok(fs::read_to_string(figure)?.trim().parse::<f64>()? * 1024.0 / 1e6)
    }

    pub(crate) fn stop_guardian(&self) -> Result<()> {
        Ok(local::stop(&self.guardian()?, Instant::now() + Duration::from_secs(10))?)
    }

    /// Runs `acs`, which must succeed, and gives what it printed.
    pub(crate) fn run_acs(&self, arguments: &[&str]) -> Result<String> {
        Ok(self.time_acs(arguments)?.1)
    }

    /// The same, with the time that it took.
    pub(crate) fn time_acs(&self, arguments: &[&str]) -> Result<(Duration, String)> {
        let mut acs = self.acs();
        acs.args(arguments);
        let (time, printed) = self.time(acs, &Value::Null)?;
        Ok((time, String::from_utf8(printed)?))
    }

    /// From the spawn to the exit, with standard input from a file and the output read from a pipe.
    pub(crate) fn time(&self, mut command: Command, payload: &Value) -> Result<(Duration, Vec<u8>)> {
        let input = self.path("stdin");
        let errors = self.path("stderr");
        fs::write(&input, payload.to_string())?;
        command.stdin(File::open(input)?).stdout(Stdio::piped()).stderr(File::create(&errors)?);
        let started = Instant::now();
        let output = command.output();
        let time = started.elapsed();
        let program = command.get_program().display();
        let output = output.with_context(|| format!("cannot run {program}"))?;
        ensure!(
            output.status.success(),
            "{program} ended with {}: {:.500}",
            output.status,
            fs::read_to_string(errors)?
        );
        Ok((time, output.stdout))
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        // One that survives exits by itself once its state file is gone.
        let _ = self.stop_guardian();
    }
}
