//! The record says so when a decision did not take effect.

use serde_json::{Value, json};

use crate::rig::{Rig, event};

fn high_alerts(rig: &Rig, kind: &str) -> Vec<Value> {
    let mut events = rig.acs(&["log", "--format", "ocsf"]).exits(0).json_lines();
    events.retain(|event| event["finding_info"]["types"] == json!([kind]));
    assert!(events.iter().all(|event| event["severity_id"] == 4 && event["is_alert"] == true), "{events:#?}");
    events
}

on_both_stores! {
    fn a_denied_call_that_ran_is_an_alert_and_no_stop(rig) {
        let (_served, client) = rig.start(&[]);
        client.finish(&client.shell("rm -rf /").is("deny"), "blocked");
        assert_eq!(high_alerts(rig, "ran_after_deny").len(), 0);
        client.finish(&client.shell("rm -rf ~").is("deny"), "success");
        assert_eq!(high_alerts(rig, "ran_after_deny").len(), 1);
        rig.acs(&["log"]).says("ALERT").says("The call ran although it was denied.");
        rig.acs(&["report", "--since", "1h"]).exits(1).says("1 stopped").says("1 alert(s)").says("ran_after_deny");
    }

    fn an_ask_that_then_ran_is_no_stop(rig) {
        let (_served, client) = rig.start(&[]);
        client.finish(&client.shell("deploy a").is("ask"), "success");
        let totals = rig.acs(&["report", "--since", "1h", "--json"]).exits(0).json();
        assert_eq!([&totals["stops"], &totals["ran_after_ask"], &totals["alerts"]], [0, 1, 0]);
        client.finish(&client.shell("deploy b").is("ask"), "blocked");
        client.shell("deploy c").is("ask");
        let report = rig.acs(&["report", "--since", "1h"]).exits(1).says("2 stopped").says("deploy b").stdout;
        assert!(!report.contains("Bash  deploy a"), "{report}");
    }

    fn one_unreadable_receipt_hides_no_other(rig) {
        let (_served, client) = rig.start(&[]);
        for command in ["echo first", "echo second", "echo third"] {
            client.shell(command);
        }
        rig.sql("UPDATE records SET receipt = 'garbage' WHERE seq = 2");
        for listing in [&["log"][..], &["log", "--json"], &["receipts"]] {
            rig.acs(listing).exits(0).says("echo first").says("receipt 2 of this session is unreadable").says("echo third");
        }
        assert_eq!(high_alerts(rig, "store_problem").len(), 1);
        rig.acs(&["verify"]).exits(1).says("record 2");
    }
}

#[test]
fn a_secret_that_the_host_cannot_redact_is_an_alert() {
    let rig = Rig::sqlite();
    let report = |name: &str| {
        let call =
            event(&rig.sandbox, name, "5e55104e-0000-4000-8000-000000000001", name, "Bash", json!({"command": "env"}));
        let mut call: Value = serde_json::from_str(&call).unwrap();
        call["error"] = "DB_PASSWORD=x7Kq2mVw9z".into();
        call["tool_response"] = json!({"stdout": call["error"]});
        rig.sandbox.hook("claude-code", call.to_string()).exits(0)
    };
    report("PostToolUse").says("updatedToolOutput");
    assert_eq!(high_alerts(&rig, "secret_not_redacted").len(), 0);

    // Claude Code gives the model a failed call's output as it is.
    assert!(!report("PostToolUseFailure").says("Rotate it").stdout.contains("replaced"));
    assert_eq!(high_alerts(&rig, "secret_not_redacted").len(), 1);
    let log = rig.acs(&["log", "-n", "1"]).says("ALERT").says("Rotate it").stdout;
    assert!(!log.contains("replaced"), "{log}");
    rig.acs(&["report", "--since", "1h"]).exits(1).says("1 alert(s)");
}
