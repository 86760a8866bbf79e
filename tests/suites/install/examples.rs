//! `examples/settings` and `examples/managed` are what the installer writes. `ACS_REGENERATE=1` renews them.

use std::fs;
use std::path::Path;

use acs_tests::{Sandbox, repo};

use crate::{HOSTS, bin_dir, install, tree};

fn assert_example(path: &Path, written: &str) {
    if std::env::var_os("ACS_REGENERATE").is_some() {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, written).unwrap();
    }
    assert_eq!(fs::read_to_string(path).unwrap(), written, "renew {} with ACS_REGENERATE=1", path.display());
}

/// The plugin is left out of the examples: it is `adapters/opencode/src/plugin.js` but for one line.
fn is_plugin(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "js")
}

#[test]
fn the_settings_examples_are_current() {
    let sandbox = Sandbox::new();
    for (host, file) in HOSTS.into_iter().filter(|(_, file)| !is_plugin(Path::new(file))) {
        install(&sandbox, &[host]).exits(0);
        let written = sandbox.read(file).replace(bin_dir().to_str().unwrap(), "/home/dev/.local/bin");
        let written = written.replace(sandbox.home.to_str().unwrap(), "/home/dev");
        assert_example(&repo(&format!("examples/settings/{host}.json")), &written);
    }
}

#[test]
fn the_managed_examples_are_current() {
    let sandbox = Sandbox::new();
    sandbox.acs(&["install", "--managed", "--root", "."]).exits(0);
    let written = sandbox.project.join("etc");
    let examples = repo("examples/managed/etc");
    let files = |root: &Path| -> Vec<_> {
        tree(root)
            .into_iter()
            .filter(|(path, bytes)| bytes.is_some() && !is_plugin(path))
            .map(|(path, _)| path)
            .collect()
    };
    for path in files(&written) {
        assert_example(&examples.join(&path), &sandbox.read(written.join(&path)));
    }
    assert_eq!(files(&examples), files(&written));
}
