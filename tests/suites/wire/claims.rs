//! What the docs claim about the source is true of it.

use std::fs;
use std::process::Command;

use acs_tests::{repo, run};

#[test]
fn each_test_that_the_conformance_page_names_exists() {
    let page = fs::read_to_string(repo("docs/conformance.md")).unwrap();
    let quoted = page.split('`').skip(1).step_by(2).filter(|text| *text != "suite::module::test");
    let named: Vec<_> = quoted.filter_map(|text| text.rsplit_once("::")).collect();
    assert!(named.len() > 30);
    for (module, test) in named {
        let source = fs::read_to_string(repo(&format!("tests/suites/{}.rs", module.replace("::", "/")))).unwrap();
        assert!(source.contains(&format!("fn {test}(")), "{module} has no test {test}");
    }
}

#[test]
fn the_guardian_and_the_core_name_no_host() {
    let hosts = fs::read_dir(repo("adapters")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let pattern =
        hosts.filter(|name| name != "mcp").map(|name| name.replace("-code", "")).collect::<Vec<_>>().join("|");
    let found = run(
        Command::new("grep").args(["-rniE", &pattern]).args(["crates/acs-guardian", "crates/acs-core"].map(repo)),
        "",
    );
    // That one is a member of MCP's lists.
    let lines: Vec<&str> = found.stdout.lines().filter(|line| !line.contains("\"nextCursor\"")).collect();
    assert_eq!((lines, found.stderr.as_str()), (Vec::new(), ""));
}
