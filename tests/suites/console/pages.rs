//! What each page shows and does.

use serde_json::{Value, json};

use crate::scenes::{Own, Team};

#[test]
fn recorded_text_stays_text_in_every_page_and_export() {
    let team = Team::start(None, &[]);
    let ann = team.ann();
    let hostile = "=cmd|x; deploy '<img src=x onerror=alert(1)>\u{202E}\u{200B}\u{1b}[2K\"'";
    let id = ann.shell(hostile).approval();
    ann.finish(&ann.call("refund", json!({"payment_id": "<img>\u{202E}&a=b"})), "timeout");
    let bo = team.sign_in("bo");
    let story = bo.get("/activity?grep=deploy").after("href=\"/console/activity/").to_owned();
    for path in ["/", "/activity", "/effects", &format!("/activity/{story}"), &format!("/approvals/{id}")] {
        bo.get(path)
            .is(200)
            .lacks("<img src=x")
            .lacks("<img>")
            .lacks("\u{202E}")
            .lacks("\u{200B}")
            .lacks("\u{1b}")
            .says("\\u{202e}");
    }
    bo.get("/activity?grep=%22%3E%3Cimg%3E").lacks("<img>");
    bo.get("/rules?command=%3Cimg%3E&done=%3Cimg%3E").lacks("<img>");
    bo.get("/activity?since=%3Cimg%3E").is(400).lacks("<img>");

    let csv = bo.get("/activity.csv?grep=deploy").says("\"'=cmd|x; deploy").says("\\u{202e}\\u{200b}").lacks("\u{1b}");
    assert_eq!(csv.text.lines().count(), 2);
    let exported: Value = serde_json::from_str(&bo.get("/activity.json?grep=deploy").lacks("\u{202E}").text).unwrap();
    assert_eq!(exported, json!(team.acs(&["receipts", "--json", "--grep", "deploy"]).json_lines()));

    let resolve = bo.get("/effects").after("action=\"/console/effects").replace("&#38;", "&");
    bo.post(&format!("/effects{resolve}"), "outcome=committed").is(303);
    team.acs(&["effects"]).says("committed").says("resolved by bo");
}

#[test]
fn the_log_filters_and_pages_and_the_overview_counts_it() {
    let team = Team::start(None, &[]);
    let ann = team.ann();
    (0..60).for_each(|number| drop(ann.shell(&format!("echo {number}."))));
    ann.shell("terraform destroy");
    let id = ann.shell("deploy web").approval();
    let bo = team.sign_in("bo");
    bo.post(&format!("/approvals/{id}/approve"), "").is(303);
    ann.finish(&ann.shell("deploy web").is("allow"), "failure");

    let newest = bo.get("/activity?grep=echo").says("echo 59.").says("echo 10.").lacks("echo 9.").lacks("terraform");
    let older = newest.after("/activity?before=").replace("&amp;", "&");
    bo.get(&format!("/activity?before={older}")).says("echo 9.").lacks("echo 10.").lacks("invite").lacks(">Older<");
    bo.get("/activity?rule=no-destroy&principal=ANN&since=1h").says("terraform destroy").lacks("echo");
    bo.get("/activity?until=2020-01-01").says("Nothing fits");

    bo.get("/activity?decision=deny").says("terraform destroy").lacks("deploy web");
    bo.get("/activity.csv?decision=ask").says("\"ask\"").lacks("\"deny\"");

    let ask = bo.get("/activity?decision=ask").after("href=\"/console/activity/").to_owned();
    bo.get(&format!("/activity/{ask}"))
        .says("granted")
        .says("Bash result: failure")
        .says("approved and run")
        .lacks("terraform");
    let overview = bo.get("/overview?days=7").says("production-deploy").says("no-destroy");
    for (name, total) in [("Passed", 61), ("Asked", 1), ("Denied", 1), ("Saved first", 0)] {
        assert!(overview.text.contains(&format!("{name}</span><strong>{total}<")), "{name}");
    }
}

#[test]
fn a_call_that_is_cut_in_the_list_is_approved_only_on_its_own_page() {
    let own = Own::start();
    let visitor = own.sign_in();
    for filler in ["a ".repeat(3000), "\n".repeat(100)] {
        let id = own.ask(&format!("deploy {filler} echo the-very-end"));
        visitor.get("/").lacks(&format!("{id}/approve")).lacks(&format!("{id}/allow"));
        visitor.get(&format!("/approvals/{id}")).says("the-very-end").says(&format!("{id}/approve"));
    }
}

#[test]
fn an_approver_is_told_what_they_cannot_see_and_what_they_may_not_answer() {
    let team = Team::start(None, &[]);
    let id = team.ann().shell(&format!("deploy {}", "a".repeat(2_200_000))).approval();
    team.sign_in("bo").get(&format!("/approvals/{id}")).says("only by its size and hash");
    let id = team.ann().shell("deploy web").approval();
    team.sign_in("bo").get(&format!("/approvals/{id}")).lacks("size and hash").says(&format!("{id}/approve"));
    team.sign_in("ann").get(&format!("/approvals/{id}")).says("your own request").lacks(&format!("{id}/approve"));
}

#[test]
fn a_diff_keeps_to_the_users_own_rules_and_takes_any_name() {
    let own = Own::start();
    let odd_name = std::os::unix::ffi::OsStringExt::from_vec(b"bad\xff.txt".to_vec());
    own.sandbox.write("project/notes/a.txt", "");
    std::fs::write(own.sandbox.project.join("notes").join::<std::ffi::OsString>(odd_name), "odd-text").unwrap();
    let id = own.save(&[("diary.txt", "dear-diary"), (".envrc", "export A=plain-looking")]);
    let rule = "[[rule]]\nid = 'mine'\ntool = 'Read'\npath = '**/diary.txt'\ndecision = 'deny'";
    own.sandbox.write(".config/acs/rules.toml", rule);
    own.sign_in().get(&format!("/saves/{id}")).is(200).says("odd-text").lacks("dear-diary").lacks("plain-looking");
}

#[test]
fn an_allow_is_made_listed_and_removed_and_a_command_is_tried() {
    let own = Own::start();
    let id = own.ask("deploy web");
    let visitor = own.sign_in();
    let form = format!("csrf={}", visitor.csrf());
    visitor.post(&format!("/approvals/{id}/allow"), "").is(303);
    assert_eq!(own.shell("deploy web"), "");
    visitor
        .get("/rules?command=deploy+web")
        .says("Your own rules")
        .says("Built-in rules")
        .says("would pass now")
        .says(&format!("/waivers/{id}/remove"));
    visitor.send("POST", &format!("/waivers/{id}/remove"), &[], &form).is(303);
    own.ask("deploy web");
    visitor.get("/rules?command=rm+-rf+~").says("tag stopped\">deny</span>\n");
    visitor.get("/rules?command=ls&folder=nowhere").says("not the whole path");
}

#[test]
fn a_diff_masks_secrets_and_a_restore_brings_them_back() {
    let own = Own::start();
    let token = format!("ghp_{}", "aB3dE6gH9jK2".repeat(3));
    let key = format!(
        "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----\n",
        "MIIEowIBAAKCAQEA7bq98aZk".repeat(4)
    );
    let plan = format!("keep\n<b>old</b>\ntoken {token}\n{key}");
    let files = [("plan.md", plan.as_str()), (".env", "COLOUR=plain-looking\n"), ("a.bin", "\0"), ("link.txt", "x")];
    let id = own.save(&files);
    own.sandbox.write("project/notes/plan.md", "keep\nnew\n");
    let elsewhere = own.sandbox.write("diary", "dear-diary");
    std::os::unix::fs::symlink(elsewhere, own.sandbox.project.join("notes/link.txt")).unwrap();

    let visitor = own.sign_in();
    visitor.get("/saves").says(&id).says("rm -r notes");
    let page = visitor.get(&format!("/saves/{id}")).says("+ &#60;b&#62;old").says("− new").says("not UTF-8 text");
    let page = page.lacks(&token).lacks("MIIEow").lacks("plain-looking").lacks("dear-diary");
    let form = format!("csrf={}", page.after("name=\"csrf\" value=\""));
    visitor.send("POST", &format!("/saves/{id}/restore"), &[], &form).is(200).says("What this replaced is saved");
    files.iter().for_each(|(name, text)| assert_eq!(own.sandbox.read(format!("project/notes/{name}")), *text));
    own.sandbox.acs(&["log"]).says("restored");
    visitor.get("/saves/..%2F..").is(404);
}

#[test]
fn only_an_admin_revokes_a_device() {
    let team = Team::start(None, &[]);
    let _laptops = [team.laptop("cy", Some(".codex")), team.laptop("di", None)];
    let root = team.sign_in("root");
    let page = root.get("/devices?show=ungated").says("<b>cy</b>").says("codex: ungated").lacks("<b>di</b>");
    let revoke = format!("/devices/{}", page.after("action=\"/console/devices/"));
    team.sign_in("bo").get("/devices").lacks("/revoke");
    team.sign_in("bo").post(&revoke, "").is(403);
    root.post(&revoke, "").is(303);
    root.get("/devices?show=ended").says("<b>cy</b>");
}
