//! The sizes and depths in `docs/limits.md`, each passed by a real program under a cap on memory and on
//! processor time. A program that breaks a cap is killed, and so fails its test.
#![cfg(unix)]

mod files;
mod guardian;
mod hook;

use std::process::Command;

use acs_tests::{Client, Ran, Sandbox, Served, bin, run, skip};

const MIB: usize = 1 << 20;

/// A scratch home whose programs run under the caps. A local Guardian inherits them from its hook.
struct Capped(Sandbox);

impl Capped {
    fn new() -> Option<Self> {
        let sandbox = Sandbox::new();
        if sandbox.command("prlimit").arg("--version").output().is_err() {
            skip("util-linux's prlimit");
            return None;
        }
        // Under this posture, anything but a refusal would let a call through.
        sandbox.config("[hook]\non_failure = 'proceed'\ntimeout_ms = 25000\n");
        Some(Self(sandbox))
    }

    fn command(&self, program: &str) -> Command {
        let mut command = self.0.command("prlimit");
        // The stack of each worker counts as data, so their number must not follow the machine's cores.
        let cpu = std::fs::read_to_string("/proc/self/status").unwrap();
        let cpu = cpu.split_once("Cpus_allowed_list:").unwrap().1.trim_start().split(['-', ',', '\n']).next().unwrap();
        command.args([&format!("--data={}", 1024 * MIB), "--cpu=30", "taskset", "-c", cpu]).arg(bin(program));
        command
    }

    fn acs(&self, args: &[&str]) -> Ran {
        run(self.command("acs").args(args), "")
    }

    #[track_caller]
    fn hook(&self, host: &str, stdin: &str) -> Ran {
        run(self.command(&format!("acs-{host}")).args(["--config", "~/.config/acs/config.toml"]), stdin).exits(0)
    }

    fn serve(&self, args: &[&str]) -> (Served, Client) {
        let (key, file) = self.0.key("test");
        let mut command = self.command("acs");
        command.args(["guardian", "serve", "--port", "0", "--key", &format!("test={}", file.display())]);
        let served = Served::start(command.args(args));
        let client = Client::open(&served.url, key);
        (served, client)
    }

    /// A file of `size` bytes that takes no room on the disk.
    fn huge(&self, path: &str, size: usize) {
        let file = std::fs::File::options().append(true).open(self.0.write(path, ""));
        file.unwrap().set_len(size as u64).unwrap();
    }
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

/// An array of about `size` bytes, which takes a hundred times that once parsed.
fn dense(size: usize) -> String {
    format!("[{}0]", r#"{"":0},"#.repeat(size / 7))
}
