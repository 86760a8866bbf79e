//! Finds what a test needs. What is missing is a skip that says so, or under `CI=true` a failure.

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};

/// A path in this repository.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("tests/ is in the workspace").join(path)
}

/// One of our programs: from `ACS_BIN_DIR`, or else as built beside this test.
pub fn bin(name: &str) -> PathBuf {
    let built = || env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned();
    let path = env::var_os("ACS_BIN_DIR").map_or_else(built, PathBuf::from).join(name);
    assert!(path.exists(), "{} is missing: run `cargo build --workspace` first", path.display());
    path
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
}

fn present(path: PathBuf, what: &str) -> Option<PathBuf> {
    if !path.exists() {
        skip(what);
        return None;
    }
    Some(path)
}
