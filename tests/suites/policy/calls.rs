//! What a client says about a call, and what Rego and people's rules see of it.

use std::fs;

use acs_core::call::{Dialect, Platform};
use acs_core::{CallContext, Method};
use acs_policy::cases::{payload, shell_payload};
use acs_policy::{Policy, Rules, Sources, Step};
use serde_json::json;

use crate::{BUILTIN, context, context_at, decide, expect, outcome, tool};

#[test]
fn the_clients_platform_outranks_the_spelling_of_its_folders() {
    let command = shell_payload("rm -r /Users/dev/Project/build");
    for (platform, expected) in
        [(None, "allow"), (Some(Platform::MacOs), "allow"), (Some(Platform::Linux), "ask files.outside-project")]
    {
        let context = CallContext { platform, ..context_at("/Users/dev/project", "/Users/dev") };
        assert_eq!(outcome(&decide(&BUILTIN, &command, &context)), expected, "{platform:?}");
    }
}

#[test]
fn the_clients_shell_picks_the_front_end_and_an_unknown_one_asks() {
    for (shell, command, expected) in [
        (Dialect::Posix, "rd -r ~", "allow"),
        (Dialect::PowerShell, "rd -r ~", "deny files.system"),
        (Dialect::Other, "ls", "ask shell.unreadable"),
        (Dialect::Other, "rm -rf ~", "deny files.system"),
    ] {
        let context = CallContext { shell: Some(shell), ..context() };
        assert_eq!(outcome(&decide(&BUILTIN, &shell_payload(command), &context)), expected, "{shell:?}: {command}");
    }
}

#[test]
fn a_step_whose_payload_was_replaced_is_judged_by_the_new_one() {
    let context = context();
    let harmless = shell_payload("ls");
    let harmful = payload("run_command", json!({"cmd": "rm -rf ~"}).as_object().unwrap());
    let mut step = Step::new(Method::ToolCallRequest, &harmless, &context);
    step.payload = &harmful;
    assert_eq!(outcome(&BUILTIN.decide(&step)), "deny files.system");
}

#[test]
fn rego_sees_subjects_machines_and_the_facts_that_the_built_in_rules_excuse() {
    let folder = tempfile::tempdir().unwrap();
    let rules = r#"package t
        commands := input.commands
        files contains file if { some command in commands; some file in command.files }
        deny contains {"id": "scratch"} if { some c in commands; "discards_changes" in c.hazards; c.subject.repository == "/tmp/a" }
        deny contains {"id": "main"} if { some c in commands; "main" in c.subject.branches }
        deny contains {"id": "shop"} if { some c in commands; c.subject == {"database": "shop", "host": "db"} }
        deny contains {"id": "copy"} if { some f in files; f.access == "read"; endswith(f.copied_to, ".bak") }
        deny contains {"id": "container"} if { some f in files; f.machine == "container" }
        deny contains {"id": "unknown"} if { some f in files; not f.known }
        deny contains {"id": "server"} if { input.mcp_server == "billing"; input.shell == null }
    "#;
    fs::write(folder.path().join("t.rego"), rules).unwrap();
    let rules = Rules::open(Sources { rego_dir: Some(folder.path().into()), ..Sources::default() }).unwrap();
    let table = [
        ("git -C /tmp/a reset --hard", "deny scratch"),
        ("git push origin HEAD:main", "deny main"),
        ("PGHOST=db psql shop -c 'SELECT 1'", "deny shop"),
        ("cp .env .env.bak", "deny copy"),
        ("docker exec web rm -r /app/dist", "deny container"),
        ("cat docs/$PAGE", "deny unknown"),
        ("cat docs/…", "allow"),
    ];
    expect(&rules, &table);
    expect(&BUILTIN, &table.map(|(command, _)| (command, "allow")));
    assert_eq!(outcome(&tool(&rules, "mcp__billing__refund", json!({}))), "deny server");
}

#[test]
fn a_rule_about_the_projects_files_stops_on_any_machine_and_allows_only_on_this_one() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let rules = r#"
        rule = [
            { id = "data", decision = "deny", path = "data/**" },
            { id = "out", decision = "allow", path = "out/**" },
        ]
    "#;
    fs::write(file.path(), rules).unwrap();
    let rules = Rules::open(Sources { rules: Some(file.path().into()), ..Sources::default() }).unwrap();
    expect(
        &rules,
        &[
            ("ssh prod cat /home/dev/project/data/a", "deny data"),
            ("docker compose exec app cat data/a", "deny data"),
            ("rm -r out/a", "allow out"),
            ("ssh prod rm -r /home/dev/project/out/a", "ask files.outside-project"),
        ],
    );
}

#[test]
fn a_system_folder_that_is_made_a_root_still_cannot_be_removed() {
    let mut context = context();
    context.roots.push("/opt".into());
    for (command, expected) in [
        ("rm -rf /opt", "deny files.system"),
        ("rm -rf /opt/*", "deny files.system"),
        ("rm -rf /opt/app/logs", "allow"),
    ] {
        assert_eq!(outcome(&decide(&BUILTIN, &shell_payload(command), &context)), expected, "{command}");
    }
}
