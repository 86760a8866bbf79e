//! The language of `rules.toml`.

use acs_core::Method;
use acs_policy::cases::payload;
use acs_policy::{Policy, Principal, Rules, Ruling, Sources, Step};
use acs_tests::Sandbox;
use serde_json::json;

use crate::{context, expect, outcome, shell, tool};

/// One `[[rule]]`, with `;` between its further keys.
pub(crate) fn rule(id: &str, decision: &str, keys: &str) -> String {
    format!("[[rule]]\nid = '{id}'\ndecision = '{decision}'\n{}\n", keys.replace("; ", "\n"))
}

pub(crate) fn try_open(text: &str) -> Result<(Rules, Sandbox), String> {
    let sandbox = Sandbox::new();
    let sources = Sources {
        rules: Some(sandbox.write("rules.toml", text)),
        principal_fields: vec!["id".into()],
        ..Sources::default()
    };
    Ok((Rules::open(sources).map_err(|error| error.to_string())?, sandbox))
}

pub(crate) fn open(text: &str) -> (Rules, Sandbox) {
    try_open(text).unwrap()
}

#[test]
fn a_command_rule_matches_parsed_commands() {
    let (rules, _files) = open(
        &(rule("m", "ask", "command = 'rails db:migrate'") + &rule("v", "deny", "command = 'git commit --no-verify'")),
    );
    expect(
        &rules,
        &[
            ("cd api && bundle exec bin/rails db:migrate", "ask m"),
            ("rails --trace db:migrate", "ask m"),
            ("rails db:migrate:status", "allow"),
            ("echo rails db:migrate", "allow"),
            ("git -C api commit -m a --no-verify", "deny v"),
        ],
    );
}

#[test]
fn an_allow_covers_neither_a_neighbour_nor_the_gate() {
    let text = rule("r", "allow", "command = ['git reset', 'acs', 'sudo']")
        + &rule("n", "allow", "path = ['~/notes', '~/.claude']");
    expect(
        &open(&text).0,
        &[
            ("git reset --hard", "allow r"),
            ("git reset --hard; git clean -f", "ask git.clean"),
            ("git reset > ~/.zshrc", "ask persistence.startup-file"),
            ("sudo rm -rf /", "deny files.system"),
            ("acs approve apr_1", "deny gate.command"),
            ("rm -r ~/notes/old", "allow n"),
            ("rm -r ~/notes/old ~/photos", "ask files.outside-project"),
            ("rm -r ~/note*", "ask files.outside-project"),
            ("rm ~/.claude/settings.json", "deny gate.settings"),
        ],
    );
}

#[test]
fn braces_in_a_path_mean_what_their_choices_would_as_a_list() {
    let commands = "cat a.js; cat x/a.mjs; cat a.cjs; cat a.jsjs}; cat lib/x; cat src/b/x; cat src/c/x; cat a/c/e/g/x.js; \
        cat a/c/e/x/x.js; rm -r a; rm -r a/c; rm -r a/x; cat a/*/e/g/*; cat ~/n/b/x; cat /srv/p/q/a; cat a/y; cat 'a{b'";
    for (braces, list) in [
        ("**/*.{js,{c,m}js}", "**/*.js **/*.cjs **/*.mjs"),
        ("{src/{a,b},lib}/**", "src/a/** src/b/** lib/**"),
        ("{a}/{c,d}/{e}/{g}/*.{js,ts}", "a/c/e/g/*.js a/d/e/g/*.js a/c/e/g/*.ts a/d/e/g/*.ts"),
        ("~/n/{a,b}", "~/n/a ~/n/b"),
        ("**/p/q/{a,b}", "**/p/q/a **/p/q/b"),
        ("a/z/{../y,w}", "a/y a/z/w"),
        ("a{{b,c}", "a{b a{c"),
    ] {
        for decision in ["deny", "allow"] {
            let list: Vec<_> = list.split(' ').collect();
            let [short, long] = [format!("'{braces}'"), format!("{list:?}")]
                .map(|path| open(&rule("p", decision, &format!("path = {path}"))));
            let outcomes = |rules| commands.split("; ").map(|line| outcome(&shell(rules, line))).collect::<Vec<_>>();
            assert_eq!(outcomes(&short.0), outcomes(&long.0), "{decision} {braces}");
            assert!(decision == "allow" || outcomes(&short.0).contains(&"deny p".into()), "{braces}");
        }
    }
}

#[test]
fn path_and_host_rules_cover_every_tool() {
    let text = rule("p", "deny", "path = 'db/migrations/**'; access = 'write'")
        + &rule("k", "ask", "path = '*.{csv,xlsx}'")
        + &rule("h", "deny", "host = '*.corp.example'");
    let (rules, _files) = open(&text);
    expect(
        &rules,
        &[
            ("sed -i s/a/b/ db/migrations/1.sql", "deny p"),
            ("rm -r db", "deny p"),
            ("cat db/migrations/1.sql; rm -r dist", "allow"),
            ("head data/people.csv", "ask k"),
            ("curl https://me@API.corp.example:8443/a", "deny h"),
            ("curl https://example.com/a.corp.example", "allow"),
        ],
    );
    assert_eq!(outcome(&tool(&rules, "Edit", json!({"file_path": "db/migrations/1.sql"}))), "deny p");
    assert_eq!(outcome(&tool(&rules, "WebFetch", json!({"url": "https://a.corp.example"}))), "deny h");
}

#[test]
fn the_first_matching_rule_decides() {
    let text = rule("docs", "allow", "tool = 'Write'; path = 'docs/**'")
        + &rule("w", "deny", "tool = 'Write'")
        + &rule("ls", "allow", "command = 'ls'")
        + &rule("sh", "ask", "tool = 'Bash'");
    let (rules, _files) = open(&text);
    assert_eq!(outcome(&tool(&rules, "Write", json!({"file_path": "docs/a.md"}))), "allow docs");
    assert_eq!(outcome(&tool(&rules, "Write", json!({"file_path": "src/a.rs"}))), "deny w");
    expect(&rules, &[("ls", "allow ls"), ("ls 2>/dev/null", "allow ls"), ("ls; make", "ask sh"), ("A=1", "ask sh")]);
}

#[test]
fn a_listed_tool_may_do_only_what_is_listed() {
    let text = rule(
        "small",
        "allow",
        "tool = 'refund'; when = { amount = { lte = 100 } }; effect = 'refund:{id}'; max_attempts = 2",
    ) + &rule(
        "large",
        "ask",
        "tool = 'refund'; when = { amount = { gt = 100, lt = 1000 } }; effect = 'refund:{id}'",
    );
    let (rules, _files) = open(&text);
    let refund = |amount| tool(&rules, "refund", json!({"id": "pay_1", "amount": amount}));
    let effect = refund(json!(100)).effect.unwrap();
    assert_eq!((effect.key.as_str(), effect.max_attempts), ("refund:pay_1", Some(2)));
    assert_eq!(outcome(&refund(json!(100.5))), "approve large");
    for amount in [json!(5000), json!("5")] {
        assert_eq!(refund(amount).code.as_deref(), Some("no_matching_rule"));
    }
    let missing = tool(&rules, "refund", json!({"amount": 1, "id": ""}));
    assert!(missing.ruling == Ruling::Deny && missing.reason.contains("`id`"), "{missing:?}");
    assert_eq!(outcome(&tool(&rules, "other", json!({}))), "allow");
}

#[test]
fn a_rule_that_stops_is_not_evaded_by_a_type() {
    let (rules, _files) = open(&rule("big", "deny", "tool = 'pay'; when = { 'order.total' = { gt = 100 } }"));
    for (total, expected) in
        [(json!(7), "allow"), (json!("7"), "allow"), (json!("700"), "deny big"), (json!([700]), "deny big")]
    {
        assert_eq!(outcome(&tool(&rules, "pay", json!({"order": {"total": total}}))), expected);
    }
}

#[test]
fn different_values_never_share_an_effect_key() {
    let (rules, _files) = open(&rule("e", "allow", "tool = 'pay'; effect = 'pay:{a}-{b}'"));
    let mut random = fastrand::Rng::with_seed(7);
    let mut word =
        || (0..random.usize(1..4)).map(|_| random.choice(["a", "-", ":", "%", "%2D"]).unwrap()).collect::<String>();
    let mut seen = std::collections::HashMap::new();
    for _ in 0..3000 {
        let input = json!({"a": word(), "b": word()});
        let key = tool(&rules, "pay", input.clone()).effect.unwrap().key;
        assert_eq!(*seen.entry(key).or_insert_with(|| input.clone()), input);
    }
    let key = |a| tool(&rules, "pay", json!({"a": a, "b": 1})).effect.unwrap().key;
    assert_eq!([key(json!(7)), key(json!(7.0)), key(json!("7"))], ["pay:7-1"; 3]);
}

#[test]
fn two_effects_in_one_line_are_refused() {
    let (rules, _files) =
        open(&(rule("a", "allow", "command = 'a'; effect = 'a'") + &rule("b", "allow", "command = 'b'; effect = 'b'")));
    assert_eq!(shell(&rules, "a && b").code.as_deref(), Some("several_effects"));
}

#[test]
fn a_rule_can_name_the_principal() {
    let (rules, _files) =
        open(&rule("ops", "approve", "tool = 'deploy'; principal = '*@ops.example'; self_approval = true"));
    let payload = payload("deploy", &serde_json::Map::new());
    let context = context();
    let by = |id: &str| {
        let principal = Principal { id: id.into(), ..Principal::default() };
        let mut step = Step::new(Method::ToolCallRequest, &payload, &context);
        step.principal = Some(&principal);
        let verdict = rules.decide(&step);
        (outcome(&verdict), verdict.self_approval)
    };
    assert_eq!(
        [by("a@ops.example"), by("a@dev.example")],
        [("approve ops".to_owned(), true), ("allow".to_owned(), false)]
    );
}

#[test]
fn many_operands_or_mounts_hide_nothing() {
    let tasks = format!("rake {}db:drop", "lint ".repeat(100));
    let mounts = format!("docker run {}-v /etc:/etc alpine rm -r /etc", "-v a:/a ".repeat(100));
    expect(&crate::BUILTIN, &[(&tasks, "ask data.drop"), (&mounts, "deny files.system")]);
}

#[test]
fn observe_mode_still_tracks_effects() {
    let (rules, _files) =
        open(&format!("mode = 'observe'\n{}", rule("pay", "ask", "tool = 'pay'; effect = 'pay:{id}'")));
    let verdict = tool(&rules, "pay", json!({"id": 7}));
    assert_eq!((verdict.ruling, verdict.effect.unwrap().key), (Ruling::Allow, "pay:7".to_owned()));
    assert_eq!(outcome(&tool(&rules, "pay", json!({}))), "deny pay");
}

#[test]
fn a_broken_file_is_an_error_with_its_line_and_cause() {
    let after_blank = |decision, keys| format!("\n{}", rule("a", decision, keys));
    for (text, line, cause) in [
        ("\n\nmode = observe".to_owned(), 3, "string"),
        ("\ndisabled = []".to_owned(), 2, "disabled"),
        ("disable = [\n'git.force']".to_owned(), 2, "no built-in rule"),
        ("disable = ['gate.files']".to_owned(), 1, "cannot be disabled"),
        ("format = 2\nnew_key = 1".to_owned(), 1, "upgrade"),
        (after_blank("block", "tool = 'a'"), 4, "block"),
        (after_blank("ask", ""), 2, "match everything"),
        (after_blank("ask", "command = ''"), 2, "empty"),
        (after_blank("ask", "tool = 'a'; when = { n = { less = 1 } }"), 6, "less"),
        (after_blank("ask", "tool = 'a'; effect = '{a}{b}'"), 6, "between two arguments"),
        (after_blank("ask", "tool = 'a'; effect = 'a:{b'"), 6, "braces"),
        (after_blank("ask", "tool = 'a'; max_attempts = 1"), 2, "need an `effect`"),
        (after_blank("ask", "group = 'ops'"), 2, "identity provider"),
        (rule("a", "ask", "tool = 'a'").repeat(2), 5, "same id"),
    ] {
        let error = try_open(&text).err().unwrap();
        assert!(error.contains(&format!("rules.toml, line {line}:")) && error.contains(cause), "{error}");
    }
}
