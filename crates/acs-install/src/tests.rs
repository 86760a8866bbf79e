//! The settings editor against generated files: whatever the layout, adding our entries keeps the
//! rest, and removing them gives back the same bytes.

use acs_wiring::{Entry, Syntax, keys};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::document::{Document, Fault};
use crate::earlier::{Earlier, Touchup};
use crate::entries::Editor;
use crate::fuzz::round_trip;

const ADAPTER: &str = "acs-host";

fn handler() -> Value {
    json!({"type": "command", "command": "/opt/acs-host --config /c", "timeout": 30})
}

fn json_entries() -> Vec<Entry> {
    vec![
        Entry::group("Pre", handler()),
        Entry::Hook("Post", handler()),
        Entry::Item("plugin", json!("/etc/acs")),
        Entry::Pin(keys(&["limits", "on"]), json!(true)),
    ]
}

fn toml_entries() -> Vec<Entry> {
    vec![
        Entry::Pin(keys(&["hooks", "state", "/h \"å\".json:pre:0:0", "hash"]), json!("sha256:1")),
        Entry::Pin(keys(&["features", "hooks"]), json!(true)),
        Entry::Pin(keys(&["only"]), json!(true)),
    ]
}

fn add(text: &str, entries: &[Entry]) -> Result<Document, Fault> {
    let mut document = Document::parse(text, Syntax::JSONC)?;
    Editor { document: &mut document, adapter: ADAPTER, earlier: &Earlier::default() }.add(entries)?;
    Ok(document)
}

/// Writes JSON in one of the many ways that people do.
struct Writer {
    rng: Rng,
    newline: &'static str,
    indent: &'static str,
    comments: bool,
    trailing_comma: bool,
}

impl Writer {
    fn write(&mut self, value: &Value, depth: usize) -> String {
        let (open, close, mut members): (_, _, Vec<String>) = match value {
            Value::Array(items) => ('[', ']', items.iter().map(|item| self.write(item, depth + 1)).collect()),
            Value::Object(map) => (
                '{',
                '}',
                map.iter().map(|(key, item)| format!("{}: {}", json!(key), self.write(item, depth + 1))).collect(),
            ),
            _ => return value.to_string(),
        };
        if value.is_object() {
            self.rng.shuffle(&mut members);
        }
        if members.is_empty() || (self.rng.u8(..4) == 0 && members.iter().all(|member| !member.contains('\n'))) {
            let pad = if !members.is_empty() && self.rng.bool() { " " } else { "" };
            return format!("{open}{pad}{}{pad}{close}", members.join(", "));
        }
        let mut text = format!("{open}{}", self.line_end());
        for (index, member) in members.iter().enumerate() {
            let comma = if index + 1 < members.len() || self.trailing_comma { "," } else { "" };
            text += &format!("{}{member}{comma}{}", self.indent.repeat(depth + 1), self.line_end());
        }
        format!("{text}{}{close}", self.indent.repeat(depth))
    }

    fn line_end(&mut self) -> String {
        let end = self.newline;
        match self.rng.u8(..10) {
            0 if self.comments => format!(" // a, \"b\" ] }} {end}"),
            1 if self.comments => format!("{end}/* ,{end} ] */{end}"),
            2 => format!("{end}{end}"),
            3 => format!("  {end}"),
            _ => end.to_owned(),
        }
    }
}

fn some_settings(rng: &mut Rng) -> Value {
    let theirs = json!({"matcher": "Bash", "hooks": [{"command": "echo 'Färdig' // /opt/acs-host"}]});
    let list = |rng: &mut Rng| match rng.u8(..4) {
        0 => Value::Null,
        count => json!(vec![&theirs; usize::from(count) - 1]),
    };
    let mut settings = json!({});
    for name in ["Pre", "Post", "Other"] {
        if rng.bool() {
            settings["hooks"][name] = list(rng);
        }
    }
    let extras = [
        ("hooks", Value::Null),
        ("hooks", json!({})),
        ("model", json!("a\\\"}")),
        ("plugin", json!(["x"])),
        ("limits", json!({"on": false, "size": 1.5})),
    ];
    for (key, value) in extras {
        if rng.u8(..4) == 0 {
            settings[key] = value;
        }
    }
    settings
}

/// Whether `after` holds every character of `before`, in order.
fn keeps(before: &str, after: &str) -> bool {
    let mut rest = after.chars();
    before.replace("null", "").replace("false", "").chars().all(|wanted| rest.any(|found| found == wanted))
}

#[test]
fn install_then_uninstall_is_the_identity_on_json() {
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let settings = some_settings(&mut rng);
        let newline = ["\n", "\r\n"][rng.usize(..2)];
        let bom = ["", "\u{feff}"][rng.usize(..2)];
        let indent = ["  ", "    ", "\t"][rng.usize(..3)];
        let mut writer = Writer { newline, indent, comments: rng.bool(), trailing_comma: rng.bool(), rng };
        let text = format!("{bom}{}{newline}", writer.write(&settings, 0));

        let [installed, restored] = round_trip(&text, Syntax::JSONC, ADAPTER, &json_entries()).unwrap();
        assert_eq!(restored, text, "seed {seed}, by way of {installed}");
        assert!(keeps(&text, &installed), "seed {seed}: {installed}");
        assert!(newline == "\n" || !installed.replace("\r\n", "").contains('\n'), "seed {seed}");

        let again = add(&installed, &json_entries()).unwrap();
        assert_eq!(again.text(), installed, "seed {seed}");
        let hooks = &again.value()["hooks"];
        assert_eq!(hooks["Pre"].as_array().unwrap().last(), Some(&json!({"hooks": [handler()]})));
        assert_eq!(hooks["Other"], settings["hooks"]["Other"]);
    }
}

#[test]
fn install_then_uninstall_is_the_identity_on_toml() {
    let tops = [
        "",
        "# mine\nmodel = 'x' # why\n",
        "a.b = 1\nc = 2\na.d = 3\n",
        "note = \"\"\"\n[features]\n\"\"\"\n",
        "only = false\n",
    ];
    let features = ["", "features.web = true\n", "features = { web = true }\n", "features = {}\n"];
    let tables = [
        "",
        "\n[features] # on\nweb = true\n",
        "[features]\n",
        "[features.deep]\nx = 1\n",
        "\n[hooks.state.\"other\"]\nhash = 'y'\n\n# end\n",
        "[hooks]\nstate = { other = { hash = 'y' } }\n",
        "[[hooks.Pre]]\nmatcher = '*'\n",
    ];
    let mut tried = 0;
    for (top, feature, table) in tops.iter().flat_map(|a| features.iter().flat_map(move |b| tables.map(|c| (a, b, c))))
    {
        let unix = format!("{top}{feature}{table}");
        for text in [unix.clone(), unix.trim_end().to_owned(), format!("\u{feff}{}", unix.replace('\n', "\r\n"))] {
            if Document::parse(&text, Syntax::Toml).is_err() {
                continue;
            }
            let [installed, restored] = round_trip(&text, Syntax::Toml, ADAPTER, &toml_entries()).unwrap();
            assert_eq!(restored, text, "by way of {installed}");
            assert!(keeps(&text, &installed), "{installed}");
            let value = Document::parse(&installed, Syntax::Toml).unwrap().value().clone();
            assert_eq!((&value["only"], &value["features"]["hooks"]), (&json!(true), &json!(true)), "{installed}");
            assert_eq!(value["hooks"]["state"]["/h \"å\".json:pre:0:0"]["hash"], "sha256:1", "{installed}");
            tried += 1;
        }
    }
    assert!(tried > 200);
}

#[test]
fn a_damaged_file_is_refused_or_edited_soundly() {
    let samples = [
        (Syntax::JSONC, json_entries(), "{ // å\n \"hooks\": {\"Pre\": [ {\"hooks\":[]} , ],\n\"Post\":[ /*c*/ ]}\n}"),
        (Syntax::Toml, toml_entries(), "a.b = 'å'\nfeatures = { x.y = 1, z = [2] }\n[hooks.state] # c\n"),
    ];
    let mut rng = Rng::with_seed(1);
    for (syntax, entries, sample) in samples.iter().cycle().take(4000) {
        let mut chars: Vec<char> = sample.chars().collect();
        for _ in 0..rng.usize(1..3) {
            let at = rng.usize(..chars.len());
            let new = rng.choice("{}[],:=\"'/*#. \n\r\u{a0}å".chars().collect::<Vec<_>>());
            chars.splice(at..at + rng.usize(..2), new.filter(|_| rng.bool()));
        }
        let text = String::from_iter(chars);
        let Ok(before) = Document::parse(&text, *syntax) else { continue };
        match round_trip(&text, *syntax, ADAPTER, entries) {
            Ok([_, restored]) => {
                assert_eq!(Document::parse(&restored, *syntax).unwrap().value(), before.value(), "{text}")
            }
            Err(fault) => assert!(matches!(fault, Fault::Shape(_)), "{text:?}: {fault}"),
        }
    }
}

#[test]
fn new_entries_take_the_files_layout() {
    let text = "{\r\n\t\"hooks\": {\r\n\t\t\"Post\": [\r\n\t\t\t1 // first\r\n\t\t]\r\n\t}\r\n}";
    let entry = Entry::Hook("Post", json!({"args": ["a", "b"], "command": "acs-host"}));
    let added =
        "1, // first\r\n\t\t\t{\r\n\t\t\t\t\"command\": \"acs-host\",\r\n\t\t\t\t\"args\": [\"a\", \"b\"]\r\n\t\t\t}";
    assert_eq!(add(text, &[entry]).unwrap().text(), text.replace("1 // first", added));
}

#[test]
fn old_and_doubled_hooks_of_ours_become_one_and_a_shared_group_keeps_its_other_members() {
    let old = json!({"command": "'/old path/acs-host'"});
    let theirs = json!({"command": "lint"});
    let text = json!({"hooks": {
        "Pre": [{"matcher": "Bash", "hooks": [theirs, old]}, {"hooks": [old]}, {"hooks": [theirs]}, {"hooks": [old]}],
        "Gone": [old],
    }});
    let expected = json!({"hooks": {
        "Pre": [{"matcher": "Bash", "hooks": [theirs]}, {"hooks": [handler()]}, {"hooks": [theirs]}],
    }});
    assert_eq!(add(&text.to_string(), &[Entry::group("Pre", handler())]).unwrap().value(), &expected);
}

#[test]
fn a_raised_timeout_is_kept_and_a_lowered_one_is_mended() {
    for (set, kept) in [(90, 90), (1, 30)] {
        let mut edited = handler();
        edited["timeout"] = json!(set);
        let document = add(&json!({"hooks": {"Post": [edited]}}).to_string(), &json_entries()).unwrap();
        assert_eq!(document.value()["hooks"]["Post"][0]["timeout"], kept);
    }
}

#[test]
fn of_two_members_with_one_name_the_last_is_edited() {
    let document = add(r#"{"hooks": {"Pre": []}, "hooks": {}}"#, &json_entries()).unwrap();
    assert!(document.text().starts_with(r#"{"hooks": {"Pre": []}, "hooks": {"Pre": [{"#));
}

#[test]
fn a_fault_names_its_line() {
    for (text, expected) in [
        ("{\n// note\n}", "line 2: a comment is not allowed"),
        ("{\n\"a\": [1,\n]}", "line 2: a trailing comma is not allowed"),
        ("{\n\"a\": 1\n\"b\": 2}", "line 3: expected `,`"),
        ("{\n\"a\": 'b'}", "line 2: expected value"),
        ("{\n\"a\": \"b\tc\"}", "line 2: control character"),
        ("\n[]", "line 2: expected `{`"),
        ("\u{feff}{}", "line 1: a byte order mark"),
        (&format!("{{\"a\":{}", "[".repeat(100_000)), "line 1: recursion limit"),
    ] {
        let fault = Document::parse(text, Syntax::JSON).unwrap_err().to_string();
        assert!(fault.starts_with(expected), "{fault}");
    }
    assert_eq!(add(r#"{"hooks": []}"#, &json_entries()).unwrap_err().to_string(), "\"hooks\" must be an object");
    assert_eq!(
        add(r#"{"hooks": {"Pre": 1}}"#, &json_entries()).unwrap_err().to_string(),
        "\"hooks.Pre\" must be a list"
    );
}

#[test]
fn a_touchup_restores_its_own_text_and_holds_only_the_difference() {
    for (stripped, original) in [
        ("{}\n", ""),
        ("", " \r\n"),
        (r#"{"å": [], "key": "hunter2", "b": {}}"#, r#"{"å": [ ], "key": "hunter2", "b": {  }}"#),
    ] {
        let touchup = Touchup::between(stripped, original);
        assert_eq!(touchup.apply(stripped.to_owned()), original);
        assert_eq!(touchup.apply(format!("{stripped} ")), format!("{stripped} "));
        assert!(!format!("{touchup:?}").contains("hunter2"));
    }
}
