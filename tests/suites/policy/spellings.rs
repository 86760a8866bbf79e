//! A pattern that would match nothing is refused with its line and the right spelling, and that spelling works.

use serde_json::json;

use crate::rules::{open, rule, try_open};
use crate::{outcome, tool};

#[test]
fn a_pattern_in_another_syntax_is_refused_with_the_right_spelling() {
    for (keys, advice) in [
        ("command = '^git push'", r#"command = "git push""#),
        ("command = 'git push.*--force'", r#"command = "git push --force""#),
        (r"command = 'terraform\s+(apply|destroy)'", r#"command = "terraform {apply,destroy}""#),
        ("command = 'Bash(git push:*)'", r#"command = "git push""#),
        ("command = 'git push:*'", r#"write "git push""#),
        ("command = 'git push|pull'", "git {push,pull}"),
        ("command = 'curl * | sh'", "one program's words"),
        ("command = 'RAILS_ENV=production rails'", r#"write "rails""#),
        ("command = \"psql -c 'DROP\"", "not closed"),
        ("tool = 'Bash(git push:*)'", r#"command = "git push""#),
        ("tool = 'Read(./.env)'", r#"path = ".env" and access = "read""#),
        ("tool = 'WebFetch(domain:example.com)'", r#"host = "example.com""#),
        ("tool = 'mcp__slack'", r#"tool = "mcp__slack__*""#),
        ("tool = 'mcp__slack__.*'", r#"tool = "mcp__slack__*""#),
        ("tool = 'Edit|Write'", r#"tool = ["Edit", "Write"]"#),
        ("tool = 'git push'", r#"command = "git push""#),
        ("mcp_server = 'mcp__slack'", r#"mcp_server = "slack""#),
        ("capability = 'shell'", "process.execute"),
        ("capability = 'filesystem.edit'", "filesystem.write"),
        (r"host = '.*\.prod\.example\.com$'", r#"host = "*.prod.example.com""#),
        (r"path = '.*\.pem$'", r#"path = "*.pem""#),
        ("command = '{a,b'", "not closed"),
        ("host = '10.0.0.1-10.0.0.9'", "10.0.0.0/28"),
        ("tool = 'Read'; command = 'cat'", "two rules"),
        ("tool = 'a'; when = { env = { glob = 'prod|staging' } }", "{prod,staging}"),
        ("path = '!src/**'", "allows it before"),
        (r"principal = '.*@example\.com'", r#"principal = "*@example.com""#),
        ("environment = 'prod,staging'; command = 'a'", r#"environment = ["prod", "staging"]"#),
        ("tool = 'a'; when = { env = { eq = 'prod*' } }", r#"env = { glob = "prod*" }"#),
        ("tool = 'a'; when = { env = { in = ['dev', '*-prod'] } }", r#"glob = "*-prod""#),
        ("command = 'a'; lifts = ['git.force_push']", r#"write "git.force-push""#),
    ] {
        let error = try_open(&format!("# Ours\n\n{}", rule("r", "ask", keys))).err().unwrap_or_default();
        assert!(error.contains("line 3") && error.contains(advice), "{keys}: {error}");
    }
    for key in ["disable", "enable"] {
        let error = try_open(&format!("\n{key} = ['git.claen']")).err().unwrap();
        assert!(error.contains("line 2") && error.contains(r#"write "git.clean""#), "{error}");
    }
}

#[test]
fn a_pattern_that_only_looks_like_one_loads() {
    for keys in [
        "command = ['rails db:*', 'npm run test:*', 'cat .env.*', 'git add .*', 'find -exec rm {} ;', 'g++ -o a']",
        "path = ['.*', '.env.*', 'app/(auth)/**', 'routes/$id.tsx', 'c++/*.h']",
        "host = ['db.*', 'web[0-9].example.com']",
        "tool = ['mcp__*', 'mcp__slack*', 'MCP:create issue', '{Edit,Write}']",
        "capability = ['filesystem.*', 'payments.refund']",
        "principal = 'auth0|123'",
        "tool = 'a'; when = { sql = { eq = 'SELECT * FROM a' }, cron = { eq = '0 * * * *' }, v = { eq = '^1.2' } }",
    ] {
        assert_eq!(try_open(&rule("r", "ask", keys)).err(), None, "{keys}");
    }
}

#[test]
fn a_glob_tests_an_argument() {
    let (rules, _files) =
        open(&rule("r", "deny", "tool = '{deploy,release}'; when = { env = { glob = '{prod,live}*' } }"));
    let decide = |env| outcome(&tool(&rules, "release", json!({ "env": env })));
    assert_eq!([json!("Prod-eu"), json!(["dev", "live"]), json!("preprod")].map(decide), ["deny r", "deny r", "allow"]);
}

#[test]
fn braces_that_stand_for_too_much_are_refused() {
    let error = try_open(&rule("r", "ask", &format!("host = '{}'", "{a,b}".repeat(40)))).err().unwrap();
    assert!(error.contains("50000 patterns"), "{error}");
}
