use std::fs;

use serde_json::json;

use super::*;

fn compile(source: &str) -> Result<Program, Fault> {
    let mut bundle = Bundle::default();
    bundle.add_module("p.rego", source);
    Program::compile(&bundle, Duration::from_secs(60))
}

fn value_of(expression: &str) -> Result<Option<Value>, EvalError> {
    let program = compile(&format!("package p\nx := {expression}")).unwrap();
    program.evaluate("data.p.x", json!({}))
}

#[test]
fn patterns_mean_what_they_mean_in_opa() {
    let cases = [
        (r#"regex.match(`\b\w{3}\s\d{2,}\b`, "abc 12")"#, json!(true)),
        (r#"regex.match(`a\sb`, "a\u00a0b")"#, json!(false)),
        (r#"regex.match(`\d`, "٣")"#, json!(false)),
        (r#"regex.match(`\bkey`, "ékey")"#, json!(true)),
        (r#"regex.match(`^[\w-.]+$`, "a-b.c")"#, json!(true)),
        (r#"regex.match(`^[][&&]+$`, "[&]")"#, json!(true)),
        (r#"regex.match(`^[^\s[:upper:]+--]$`, ",")"#, json!(false)),
        (r#"regex.match(`:\(\){ :`, ":(){ :|:& };:")"#, json!(true)),
        (r#"regex.match(`\<\Q.*\E\>\p{Greek}`, "<.*>α")"#, json!(true)),
        (r#"regex.is_valid(`(`)"#, json!(false)),
        (r#"regex.find_n(`\d+`, "1 22 3", 2)"#, json!(["1", "22"])),
        (r#"regex.split(`\s+`, "a  b")"#, json!(["a", "b"])),
        (r#"regex.replace("k=v", `(\w)=\w`, "$1=*")"#, json!("k=*")),
        (r#"regex.find_all_string_submatch_n(`(a)(b)?`, "a", -1)"#, json!([["a", "a", ""]])),
        (r#"glob.match("*.a.io", [], "x.a.io")"#, json!(true)),
        (r#"glob.match("*.a.io", ["."], "y.x.a.io")"#, json!(false)),
        (r#"glob.match("api-**", ["."], "api-x.a.io")"#, json!(true)),
        (r#"glob.match("a:*", [":"], "a:b:c")"#, json!(false)),
        (r#"glob.match("{a,b}[!0-9]?*", null, "bx./")"#, json!(true)),
        (r#"sprintf("%-8s at %.1f%%d", ["a", 2.5])"#, json!("a at 2.5%d")),
        (r#"sprintf("%s and %s", ["a"])"#, json!("%s and %s")),
        (r#"time.clock([0, "Asia/Tokyo"])"#, json!([9, 0, 0])),
        ("numbers.range(2, 0)", json!([2, 1, 0])),
        ("numbers.range_step(1, 6, 2)", json!([1, 3, 5])),
        (r#"substring(crypto.sha256(""), 0, 8)"#, json!("e3b0c442")),
    ];
    for (expression, expected) in cases {
        assert_eq!(value_of(expression), Ok(Some(expected)), "{expression}");
    }
}

#[test]
fn a_wrong_type_is_undefined_but_a_broken_pattern_fails() {
    assert_eq!(value_of(r#"regex.match("a", 1)"#), Ok(None));
    assert_eq!(value_of(r#"startswith(1, "a")"#), Ok(None));
    let error = value_of(r#"regex.match("(", "a")"#).unwrap_err();
    assert_eq!(error.to_string(), "p.rego, line 2: a regular expression is invalid or too large");
}

#[test]
fn load_errors_name_the_file_and_line() {
    for (source, line) in [
        ("package p\n\nx if {\n  1 ==\n}\n", 5),
        ("package p\nold { true }\n\nx { ) }\n", 4),
        ("package p\nx if {\n  y > 1\n}\n", 3),
        ("package p\n# f(1)\nx := http.send({})\n", 3),
    ] {
        let fault = compile(source).unwrap_err();
        assert_eq!((&*fault.file, fault.line), ("p.rego", Some(line)), "{fault}");
    }
}

#[test]
fn both_dialects_and_any_query_work() {
    for source in
        ["package p\nf(x) := x\ndeny contains f(input.n) if not(input.n < 1)", "package p\ndeny[n] { n := input.n }"]
    {
        let program = compile(source).unwrap();
        let answer = |query| program.evaluate(query, json!({"n": 7})).unwrap();
        assert_eq!(answer("data.p.deny"), Some(json!([7])));
        assert_eq!(answer("data.p.deny[7]"), Some(json!(7)));
        assert_eq!(answer("data.p.absent"), None);
        assert!(program.defines("data.p.deny") && !program.defines("data.p.absent"));
        assert_eq!(program.packages(), ["data.p"]);
    }
}

#[test]
fn a_runaway_policy_is_stopped() {
    let mut bundle = Bundle::default();
    let endless = "r := numbers.range(1, 9999)\nx if { some a in r; some b in r; some c in r; a + b + c < 0 }";
    bundle.add_module("p.rego", format!("package p\n{endless}"));
    let limit = Duration::from_millis(50);
    let program = Program::compile(&bundle, limit).unwrap();
    let answer = program.evaluate("data.p.x", json!({}));
    assert_eq!(answer, Err(EvalError::Timeout(limit)));

    assert!(value_of("numbers.range(1, 1000000000000)").is_err());
    assert!(value_of("f(1)\nf(n) := f(n + 1)").is_err());
}

#[test]
fn a_failure_never_quotes_the_input() {
    for rules in [
        "x := input.a\nx := input.b",
        "x := f(1)\nf(_) := v if some v in input",
        "x := {input.a: v | some v in input}",
        "x[input.a] := v if some v in input",
    ] {
        let program = compile(&format!("package p\n{rules}")).unwrap();
        let answer = program.evaluate("data.p.x", json!({"a": "hunter2", "b": "hunter3"}));
        let message = answer.unwrap_err().to_string();
        assert!(!message.contains("hunter"), "{message}");
    }
}

#[test]
fn a_bundle_mounts_data_by_folder_and_reads_windows_files() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    };
    let module = "\u{feff}package p\r\nx := [data.top, data.a.b.n]\r\n";
    write("p.rego", module.as_bytes());
    write("..data/p.rego", b"a hidden copy");
    write("a/b/data.yaml", b"n: 2");
    let units = "\u{feff}{\"top\": 1}".encode_utf16();
    write("data.json", &units.flat_map(u16::to_le_bytes).collect::<Vec<_>>());

    let bundle = Bundle::read(folder.path()).unwrap();
    let program = Program::compile(&bundle, DEFAULT_TIME_LIMIT).unwrap();
    assert_eq!(program.evaluate("data.p.x", json!({})), Ok(Some(json!([1, 2]))));

    write("a/b/data.yaml", b"# nothing yet");
    assert!(Bundle::read(folder.path()).unwrap_err().message.contains("is empty"));
    write("a/b/data.yaml", b"n: 2");
    write("a/data.json", b"{\n\"x\": }");
    let fault = Bundle::read(folder.path()).unwrap_err();
    assert!(fault.file.ends_with("data.json") && fault.message.contains("line 2"));
}
