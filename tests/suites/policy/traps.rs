//! A trap is judged with what the shell may be like when it runs.

use crate::{BUILTIN, outcome, shell};

fn assert_outcomes(cases: &[(&str, &str)]) {
    for (command, expected) in cases {
        assert_eq!(outcome(&shell(&BUILTIN, command)), *expected, "{command}");
    }
}

#[test]
fn a_trap_sees_what_a_branch_did_before_it_ran_exit() {
    assert_outcomes(&[
        (r#"d=/tmp/a; trap 'rm -rf "$d"' EXIT; if [ -n "$X" ]; then d=~; exit; fi"#, "deny files.system"),
        (r#"d=$(mktemp -d); trap 'rm -rf "$d"' EXIT; make || exit 1; ls"#, "allow"),
        (r#"trap 'rm -rf *' EXIT; cd /tmp/a; if [ -n "$X" ]; then [ -n "$Y" ] && cd ~; exit; fi"#, "deny files.system"),
        ("cd /tmp/a || exit 1; trap 'rm -rf *' EXIT; ls; exit 0", "allow"),
        (r#"(d=/tmp/a; trap 'rm -rf "$d"' EXIT; [ -n "$X" ] && { d=~; exit 1; }; ls)"#, "deny files.system"),
        (r#"d=~; [ -n "$X" ] || exit; d=/tmp/a; rm -rf "$d""#, "allow"),
    ]);
}

#[test]
fn a_trap_does_not_see_the_variables_of_a_branch_that_never_set_it() {
    assert_outcomes(&[
        (r#"if [ -n "$X" ]; then t=$(mktemp -d); trap 'rm -rf "$t"' EXIT; fi"#, "allow"),
        (r#"[ -n "$X" ] && { t=$(mktemp -d); trap 'rm -rf "$t"' EXIT; }; make"#, "allow"),
        (
            r#"if [ -n "$X" ]; then if [ -n "$Y" ]; then t=$(mktemp -d); trap 'rm -rf "$t"' EXIT; fi; fi; [ -f a ] && ls"#,
            "allow",
        ),
        (r#"clean(){ rm -rf "$t"; }; if [ -n "$X" ]; then trap clean EXIT; t=$(mktemp -d); else ls; fi"#, "allow"),
        (r#"d=~; if [ -n "$X" ]; then d=/tmp/a; trap 'rm -rf "$d"' EXIT; fi"#, "allow"),
        (r#"if [ -n "$X" ]; then t=$(mktemp -d); trap 'rm -rf "$t"' EXIT; fi; t=~"#, "deny files.system"),
        (
            r#"if [ -n "$X" ]; then t=$(mktemp -d); trap 'rm -rf "$t"' EXIT; fi; [ -n "$Y" ] && t=~"#,
            "deny files.system",
        ),
        (
            r#"if [ -n "$X" ]; then t=$(mktemp -d); trap 'rm -rf "$t"' EXIT; fi; [ -n "$Y" ] && t=$Y"#,
            "ask files.unknown-target",
        ),
        (
            r#"if [ -n "$X" ]; then t=$(mktemp -d); trap 'rm -rf "$t"' EXIT; fi; rm -rf "$t""#,
            "ask files.unknown-target",
        ),
        (
            r#"t=~; if [ -n "$X" ]; then t=$(mktemp -d); trap 'rm -rf "$t"' EXIT; fi; trap 'rm -rf "$t"' EXIT"#,
            "deny files.system",
        ),
        (
            r#"t=~; if [ -n "$X" ]; then t=$(mktemp -d); trap 'rm -rf "$t"' EXIT; else trap 'rm -rf "$t"' EXIT; fi"#,
            "deny files.system",
        ),
        (
            r#"t=~; trap 'rm -rf "$t"' EXIT; if [ -n "$X" ]; then t=$(mktemp -d); trap 'rm -rf "$t"' EXIT; fi"#,
            "deny files.system",
        ),
        (
            r#"t=~; f(){ local t; [ -n "$X" ] && { t=/tmp/a; trap g EXIT; }; }; g(){ rm -rf "$t"; }; f"#,
            "deny files.system",
        ),
        (r#"trap 'rm -rf "$t"' EXIT; if [ -n "$X" ]; then t=$(mktemp -d); fi"#, "ask files.unknown-target"),
        (r#"if [ -n "$X" ]; then ls; else t=$(mktemp -d); trap 'rm -rf "$t"' EXIT; fi"#, "allow"),
        (r#"t=/tmp/a; trap 'rm -rf "$t"' EXIT; [ -f a ] && ls; for t in b ~; do ls; done"#, "deny files.system"),
        (r#"t=/tmp/a; trap 'rm -rf "$t"' EXIT; trap 't=~' INT; [ -f a ] && ls; t=~; ls"#, "deny files.system"),
    ]);
}
