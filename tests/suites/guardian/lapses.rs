//! A company's rules outlive a file that is emptied, removed or half written.

use std::fs::{self, File};
use std::io::Write;

use acs_tests::{Client, eventually};
use serde_json::Value;

use crate::rig::Rig;

fn deny(command: &str) -> String {
    format!("[[rule]]\nid = 'no-{command}'\ncommand = '{command}'\ndecision = 'deny'\n")
}

fn has_problem(client: &Client) -> bool {
    serde_json::from_str::<Value>(&client.get("/healthz").1).unwrap()["policy_problem"].is_string()
}

#[test]
fn only_a_file_that_says_so_has_no_rules() {
    let rig = Rig::sqlite();
    let file = rig.sandbox.write("project/company.toml", deny("make"));
    let (_served, client) = rig.start(&["--rules", "company.toml"]);
    let lapses: [&dyn Fn(); 3] =
        [&|| fs::write(&file, "").unwrap(), &|| fs::write(&file, "# To be written.\n").unwrap(), &|| {
            fs::remove_file(&file).unwrap()
        }];
    for lapse in lapses {
        lapse();
        client.shell("make").is_denied("no-make");
        client.shell("ls").is("allow");
        assert!(has_problem(&client));
        rig.acs(&["guardian", "serve", "--port", "0", "--rules", "company.toml"]).exits(2).says("company.toml");
    }
    rig.acs(&["log"]).says("POLICY").says("format = 1");
    fs::write(&file, "format = 1").unwrap();
    client.shell("make").is("allow");
    assert!(!has_problem(&client));
}

#[test]
fn a_companys_rego_outlives_its_folder() {
    let rig = Rig::sqlite();
    let module = rig.sandbox.write("project/rego/a.rego", "package a\ndeny if input.commands[_].argv[0] == \"make\"\n");
    let (_served, client) = rig.start(&["--policy-dir", "rego"]);
    fs::remove_dir_all(module.parent().unwrap()).unwrap();
    client.shell("make").is("deny");
    assert!(has_problem(&client));
}

#[test]
fn overwriting_a_file_in_place_leaves_no_gap() {
    for (path, args) in [("project/company.toml", &["--rules", "company.toml"][..]), (".config/acs/rules.toml", &[])] {
        let rig = Rig::sqlite();
        let path = rig.sandbox.write(path, deny("first") + &deny("last"));
        let (_served, client) = rig.start(args);
        let mut file = File::create(&path).unwrap();
        for piece in [deny("new"), deny("last")] {
            client.shell("last").is_denied("no-last");
            file.write_all(piece.as_bytes()).unwrap();
        }
        drop(file);
        eventually("the new rules apply", || (client.shell("new").result()["decision"] == "deny").then_some(()));
        client.shell("first").is("allow");
    }
}
