//! Users' files. Each refusal names the file.

use std::fs;

use crate::{Capped, MIB, dense, nested};

/// More than the cap on memory, so that reading a file whole would show.
const HUGE: usize = 2048 * MIB;

fn tables() -> String {
    (0..900_000).map(|index| format!("[a{index}]\nb=0\n")).collect()
}

#[test]
fn a_huge_config_key_or_token_blocks_the_hook() {
    let Some(capped) = Capped::new() else { return };
    capped.0.key("test");
    capped.huge("huge", HUGE);
    let remote = "[hook]\nurl = 'http://127.0.0.1:1/acs'\non_failure = 'proceed'\nkey_id = 'test'";
    for (files, limit) in
        [("secret_file = '~/huge'", "65536"), ("secret_file = '~/test.key'\ntoken_file = '~/huge'", "16384")]
    {
        capped.0.config(&format!("{remote}\n{files}"));
        capped.shell("ls").says("\"deny\"").says("huge").says(limit);
    }
    capped.huge(".config/acs/config.toml", HUGE);
    capped.shell("ls").says("\"deny\"").says("config.toml").says("1048576");
}

#[test]
fn a_hosts_settings_are_refused_untouched() {
    let Some(capped) = Capped::new() else { return };
    for (value, limit) in [(format!("\"{}\"", "x".repeat(9 * MIB)), "8 MiB"), (nested(1_000_000), "recursion limit")] {
        let settings = format!(r#"{{"a":{value}}}"#);
        capped.0.write(".claude/settings.json", &settings);
        capped.acs(&["install", "claude-code"]).exits(1).says("settings.json").says(limit);
        assert!(capped.0.read(".claude/settings.json") == settings);
    }
}

#[test]
fn rules_and_cases_are_an_error_at_load() {
    let Some(capped) = Capped::new() else { return };
    capped.huge("project/huge", HUGE);
    capped.acs(&["check", "--rules", "huge", "ls"]).exits(2).says("huge").says("16 MiB");
    capped.acs(&["policy", "test", "huge"]).exits(2).says("huge").says("16 MiB");
    for (rules, limit) in [
        (format!("a = {}", nested(100_000)), "recursion"),
        (format!("a = [{}]", "{a=0},".repeat(2_500_000)), "512 MiB once parsed"),
        (tables(), "512 MiB once parsed"),
    ] {
        capped.0.write("project/bad.toml", rules);
        capped.acs(&["check", "--rules", "bad.toml", "ls"]).exits(2).says("bad.toml").says(limit);
    }
}

#[test]
fn a_cloned_projects_rules_cannot_take_the_guardian_down() {
    let Some(capped) = Capped::new() else { return };
    let choices = format!("{{{}z}}", "a,".repeat(99)).repeat(4);
    for (rules, limit) in [
        (tables(), "1 MiB"),
        (format!("a = [{}]", "{a.a.a.a.a.a.a.a=0},".repeat(48_000)), "512 MiB once parsed"),
        (format!("[[rule]]\nid = 'a'\ndecision = 'deny'\npath = '{choices}'"), "50000 patterns"),
    ] {
        capped.0.write("project/.acs/rules.toml", rules);
        capped.shell("rm -rf ~").says("\"deny\"");
        capped.shell("cat a").says("\"ask\"").says("rules.toml").says(limit);
    }
}

#[test]
fn rules_that_match_too_slowly_deny_and_say_whose_they_are() {
    let Some(capped) = Capped::new() else { return };
    let rule = |path: String| format!("[[rule]]\nid = 'a'\ndecision = 'deny'\npath = '{path}'");
    let long = format!("**/{}/{}", "{a,b,c,d,e,f,g,h,i,j,k,l,m,n}".repeat(4), "a/".repeat(200_000));
    capped.0.write("project/.acs/rules.toml", rule(long));
    capped.shell("cat a").says("\"deny\"").says("The project rules.toml took over 2 s");
    capped.shell("cat a; acs uninstall").says("only a person may run");
    capped.0.write("project/.acs/rules.toml", "format = 1");
    assert_eq!(capped.shell("cat a").stdout, "");

    capped.0.write("project/own.toml", rule("{a,b}".repeat(64)));
    capped.acs(&["check", "--rules", "own.toml", "cat a"]).exits(1).says("deny: slow-rules (user)");
    capped.0.write("project/own.toml", rule("{a,".repeat(100_000)));
    capped.acs(&["check", "--rules", "own.toml", "ls"]).exits(2).says("over 64 opening braces");
}

#[test]
fn a_bundle_is_an_error_at_load() {
    let Some(capped) = Capped::new() else { return };
    for (file, text, limit) in [
        (
            "long.rego".into(),
            format!("package a\n#{}", "x".repeat(2 * MIB)),
            "maximum allowed policy file size 1048576 bytes",
        ),
        ("tall.rego".into(), format!("package a\n{}", "\n".repeat(30_000)), "maximum allowed line count 20000"),
        ("data.json".into(), dense(15 * MIB), "320 MiB once parsed"),
        ("a/".repeat(20) + "a.rego", "package a".into(), "folders nest more than 16 deep"),
    ] {
        capped.0.write(format!("project/bundle/{file}"), text);
        capped.acs(&["check", "--policy-dir", "bundle", "ls"]).exits(2).says("bundle").says(limit);
        fs::remove_dir_all(capped.0.project.join("bundle")).unwrap();
    }
}

#[test]
fn a_manifest_is_an_error_at_load() {
    let Some(capped) = Capped::new() else { return };
    let refused = |name: &str| capped.acs(&["guardian", "serve", "--port", "0", "--manifest", name]).exits(2);
    capped.huge("project/huge.yaml", HUGE);
    refused("huge.yaml").says("huge.yaml").says("16 MiB");
    let ninefold = |level: usize| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9));
    for (text, limit) in [
        (format!("a0: &a0 x\n{}", (1..12).map(ninefold).collect::<String>()), "1000000 keys and values"),
        (format!("a: &a {}\nb: [{}]", "x".repeat(MIB), "*a,".repeat(20_000)), "64 MiB of text"),
        (format!("a: {}", nested(100)), "64 levels"),
        (format!("a: {}", nested(200_000)), "recursion limit exceeded"),
        (format!("a: [{}]", "0,".repeat(7 * MIB)), "1000000 keys and values"),
        (format!("a: [{}]", "{a: 0},".repeat(490_000)), "1000000 keys and values"),
    ] {
        capped.0.write("project/bad.yaml", text);
        refused("bad.yaml").says("bad.yaml").says(limit);
    }
    for link in 0..20 {
        let text = format!("agent_control_specification_version: 0.3.1-beta\nextends: [m{}.yaml]", link + 1);
        capped.0.write(format!("project/m{link}.yaml"), text);
    }
    refused("m0.yaml").says("a chain of over 16 files");
}

#[test]
fn a_huge_audit_line_is_skipped_and_counted() {
    let Some(capped) = Capped::new() else { return };
    capped.huge("project/audit.jsonl", 1100 * MIB);
    let counts = capped.acs(&["trace", "convert", "--json", "audit.jsonl", "out.jsonl"]).json();
    assert_eq!(counts["skipped"]["unreadable"], 1, "{counts}");
}
