//! Finding the approval that is meant, and getting its retry through.

use acs_tests::{Reply, Sandbox, bin, run};
use serde_json::json;

use crate::rig::{Rig, hook};

fn reason(reply: &Reply) -> &str {
    reply.result()["reasoning"].as_str().unwrap()
}

on_both_stores! {
    fn the_start_of_an_id_will_do_if_it_names_one_approval(rig) {
        let (_served, client) = rig.start(&[]);
        // Of 17 ids, two begin with the same digit.
        let mut ids: Vec<String> = (0..17).map(|number| client.shell(&format!("deploy {number}")).approval()).collect();
        rig.acs(&["approve", &ids[0][..12], "--yes"]).exits(0).says("deploy 0");
        rig.acs(&["deny", &ids[1][4..12].to_uppercase()]).exits(0).says("deploy 1");
        ids.sort();
        let twins = ids.windows(2).find(|pair| pair[0][..5] == pair[1][..5]).unwrap();
        rig.acs(&["approve", &twins[0][..5], "--yes"]).exits(2).says("begins several ids");
        for nothing in ["", "apr_", "%", "apr_zz"] {
            rig.acs(&["approve", nothing, "--yes"]).exits(2).says("there is no approval");
        }
    }

    fn a_near_miss_says_what_differs(rig) {
        let (_served, client) = rig.start(&[]);
        rig.approve(&client.shell("deploy web --env test"));
        let other = client.shell("deploy web --env prod").is("ask");
        assert!(reason(&other).contains("its `command` has `prod` in place of `test`"), "{other:#?}");
        let mut moved = client.call_envelope("Bash", json!({"command": "deploy web --env test"}));
        moved["params"]["metadata"]["x_context"]["cwd"] = "/home/dev/project/sub".into();
        assert!(reason(&client.send(moved).is("ask")).contains("runs in `/home/dev/project/sub`"));
        assert!(!reason(&client.shell("git stash drop").is("ask")).contains("differs"));
        client.shell("deploy web --env test").is("allow");
        assert!(!reason(&client.shell("deploy web --env prod").is("ask")).contains("differs"));
    }
}

#[test]
fn a_grant_survives_a_timeout_a_caption_and_where_standard_error_goes() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    for retry in [
        json!({"command": "git stash drop", "timeout": 120_000, "description": "Try again"}),
        json!({"command": "git stash drop 2>&1"}),
        json!({"command": "git stash drop 2>/dev/null"}),
        json!({"command": "git stash drop 2>> errors.log"}),
    ] {
        rig.approve(&client.call("Bash", json!({"command": "git stash drop", "timeout": 5})));
        client.call("Bash", retry).is("allow");
    }
    rig.approve(&client.shell("git stash drop"));
    client.shell("git stash drop 2>~/.bashrc").is("ask");

    let query = |timeout: u32| client.call("mcp__db__query", json!({"sql": "DROP TABLE a", "timeout": timeout}));
    rig.approve(&query(1));
    assert!(reason(&query(2).is("ask")).contains("its `timeout` is `2` in place of `1`"));
}

#[test]
fn with_no_id_approve_offers_what_is_open() {
    let rig = Rig::sqlite();
    let approve = |input: &str| run(rig.sandbox.command(bin("acs")).arg("approve"), input);
    approve("y\n").exits(1).says("Nothing waits");
    let (_served, client) = rig.start(&[]);
    client.shell("deploy a");
    client.shell("deploy b");
    rig.acs(&["approve", "--yes"]).exits(2).says("needs the id");
    approve("y\n").exits(1).says("deploy a").says("deploy b").says("None was chosen");
    approve("2\ny\n").exits(0);
    client.shell("deploy b").is("allow");
    client.shell("deploy a").is("ask");
    approve("y\n").exits(0).says("deploy a");
    client.shell("deploy a").is("allow");
}

#[test]
fn a_laptops_approval_names_no_environment_unless_one_is_set() {
    let shown = |config: &str| {
        let sandbox = Sandbox::new();
        sandbox.config(config);
        hook(&sandbox, "dropdb shop");
        sandbox.acs(&["approve", "--yes"]).exits(0).stdout
    };
    assert!(!shown("").contains("production"));
    assert!(shown("[guardian]\nenvironment = 'staging'").contains("in staging"));
}

#[test]
fn a_retry_that_sends_its_errors_to_another_file_is_told_so() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    rig.approve(&client.shell("terraform destroy"));
    let reason = client.shell("terraform destroy 2>../notes/a").is("ask").result()["reasoning"].to_string();
    assert!(reason.contains("adds `2>../notes/a`"), "{reason}");
}
