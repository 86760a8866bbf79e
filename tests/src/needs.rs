//! Finds what a test needs. What is missing is a skip that says so, or under `CI=true` a failure.

use std::env;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// A path in this repository.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("tests/ is in the workspace").join(path)
}

/// One of our programs: from `ACS_BIN_DIR`, or else freshly built beside this test.
pub fn bin(name: &str) -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| env::var_os("ACS_BIN_DIR").map_or_else(build, PathBuf::from));
    FOLDER.join(acs_config::os::program_file(name))
}

/// A file of upstream's reference material, in `ACS_SHARED_DIR` or else `../shared`.
pub fn shared(path: &str) -> Option<PathBuf> {
    let folder = env::var_os("ACS_SHARED_DIR").map_or_else(|| repo("../shared"), PathBuf::from);
    present(folder.join(path), &format!("upstream's {path}"))
}

/// A real host or peer, as `scripts/install-test-tools` puts it in `ACS_TEST_TOOLS`.
pub fn tool(path: &str) -> Option<PathBuf> {
    let folder = env::var_os("ACS_TEST_TOOLS").map_or_else(|| repo("target/test-tools"), PathBuf::from);
    present(folder.join(path), &format!("{path} (see scripts/install-test-tools)"))
}

/// Reports that this test cannot run for want of `what`.
pub fn skip(what: &str) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    assert!(env::var("CI").as_deref() != Ok("true"), "{test} needs {what}");
    // Straight to stderr: the test runner hides what a passing test prints with `eprintln!`.
    std::io::stderr().write_all(format!("SKIPPED {test}: it needs {what}\n").as_bytes()).unwrap();
    if let Some(log) = env::var_os("ACS_SKIP_LOG") {
        let line = format!("{} {test}\n", env::current_exe().unwrap().display());
        File::options().append(true).open(log).unwrap().write_all(line.as_bytes()).unwrap();
    }
}

fn present(path: PathBuf, what: &str) -> Option<PathBuf> {
    if !path.exists() {
        skip(what);
        return None;
    }
    Some(path)
}

/// Cargo builds only a package's own programs for its tests, and these are other packages'.
fn build() -> PathBuf {
    let folder = env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(repo("")).args(["build", "--quiet", "--workspace", "--bins"]);
    cargo.args(folder.ends_with("release").then_some("--release"));
    // What Cargo tells a test about its package would make build scripts run again.
    for (name, _) in
        env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        cargo.env_remove(name);
    }
    crate::run(&mut cargo, "").exits(0);
    folder
}
