//! A rule that stops holds wherever a call names its host, and one that allows gains nothing by that.

use serde_json::json;

use crate::rules::{open, rule};
use crate::{expect, expect_stops, outcome, tool};

/// `H` stands for the host.
const CONTACTS: &[&str] = &[
    "pg_dump -h H app",
    "mysqldump -hH app",
    "sqlcmd -S tcp:H,1433 -Q 'select 1'",
    "mongosh H/app",
    "mongosh 'mongodb://u:p@a.example.org:1,H:2/app'",
    "PGHOST=H psql",
    "export PGHOST=H; ls; psql -c 'select 1'",
    "export PGHOST=H && echo set",
    "PGHOST=H; psql",
    "env PGHOST=H psql",
    "psql 'host=H dbname=app'",
    "DATABASE_URL=postgres://u@H/app rails db:migrate",
    "T=H; pg_dump --host=$T",
    "kubectl --server=https://H get pods",
    "docker push H/app",
    "docker run -e DB_HOST=H app",
    "docker -H ssh://me@H ps",
    "ssh -J H box",
    "ssh -o ProxyJump=me@H box",
    "ssh -L 5432:H:5432 box",
    "ssh -J H box 'grep H log'",
    "node -e \"fetch('https://H')\"",
    "python3 - <<EOF\nimport psycopg\npsycopg.connect(host='H')\nEOF",
    "sudo -u postgres pg_restore -h H a.dump",
    "bash -c 'ping -c 1 H'",
    "echo H | xargs ping",
    "git remote add prod git@H:app.git",
    "git -c http.proxy=http://H fetch",
    "curl --resolve a.example.org:443:H https://a.example.org",
    "curl -x H:3128 https://a.example.org",
    "openssl s_client -connect H:443",
    "ansible all -i H, -m ping",
    "java -Ddb=jdbc:oracle:thin:@H:1521/x -jar a.jar",
    "cat </dev/tcp/H/22",
    "make deploy TARGET=H",
    "./deploy.sh H",
    "curl -xH:3128 https://a.example.org",
    "ssh ann@H@gateway",
    "pg_dump postgres://u:ab/cd@H/app",
    "for h in a.example.org H; do nmap $h; done",
];
const MENTIONS: &[&str] = &[
    "git commit -m 'Stop using H'",
    "git commit -F - <<EOF\nStop using H\nEOF",
    "git commit -m \"$(cat <<EOF\nStop using H\nEOF\n)\" && git push",
    "git log --grep=H",
    "NOTE='about H'; git commit -m \"$NOTE\"; git push",
    "grep -rn H config",
    "sudo grep H /var/log/syslog",
    "timeout 5 bash -c 'rg https://H src'",
    "find . -name '*.yml' | xargs grep H",
    "sed -i 's/H/localhost/' a.yml",
    "echo 'https://H' >> notes.md",
    "cat > a.yml <<EOF\nhost: H\nEOF",
    "gh pr create --title 'Retire H' --body 'H is gone'",
    "curl -d 'text=H is down' https://chat.example.org",
    "PGHOST=H echo hi; psql",
    "ls # H",
    "perl -pi -e 's/H/localhost/' a.yml",
    "curl https://example.org/docs/H",
];

fn with_host(lines: &[&str], host: &str) -> Vec<String> {
    let is_word = |c: char| c.is_ascii_uppercase() || c == '_';
    let place = |line: &&str| {
        let mut text = String::new();
        for (at, c) in line.char_indices() {
            let is_option = line[..at].ends_with(" -");
            let is_alone = !line[..at].ends_with(is_word) && !line[at + c.len_utf8()..].starts_with(is_word);
            if c == 'H' && is_alone && !is_option { text += host } else { text.push(c) }
        }
        text
    };
    lines.iter().map(place).collect()
}

fn texts(lines: &[String]) -> Vec<&str> {
    lines.iter().map(String::as_str).collect()
}

#[test]
fn a_host_counts_wherever_it_is_named_unless_it_is_only_text_there() {
    for (pattern, host, other) in [
        ("*.prod.example.com", "DB-1.prod.example.com", "db.prod.example.com.example.org"),
        (".example.com", "example.com", "notexample.com"),
        ("{db,api}.internal", "db.internal", "web.internal"),
        ("10.0.0.0/8", "10.1.2.3", "110.1.2.3"),
    ] {
        let (rules, _files) = open(&rule("prod", "deny", &format!("host = '{pattern}'")));
        let spared = [with_host(MENTIONS, host), with_host(CONTACTS, other)].concat();
        expect_stops(&rules, "prod", &texts(&with_host(CONTACTS, host)), &texts(&spared));
    }
}

#[test]
fn a_pattern_that_says_little_needs_more_than_a_word() {
    let (rules, _files) = open(&rule("prod", "deny", "host = ['*prod*', 'db-01']"));
    let stopped =
        ["pg_dump -h proddb", "PGHOST=prod psql", "mongosh a.prod.example.com/app", "ping db-01", "ssh -J prod a"];
    let spared = ["npm run build:prod", "NODE_ENV=production npm start", "webpack -c webpack.prod.js", "make prod"];
    expect_stops(&rules, "prod", &stopped, &spared);
}

#[test]
fn an_allow_list_stops_other_hosts_and_no_file_name() {
    let (rules, _files) = open(&(rule("ours", "allow", "host = '.github.com'") + &rule("rest", "deny", "host = '*'")));
    let stopped = [
        "node -e \"fetch('https://example.org')\"",
        "pg_dump -h db.example.org",
        "PGHOST=db psql",
        "docker push example.org/a",
        "curl -x example.org:80 https://github.com",
    ];
    let spared = [
        "node -e \"fetch('https://api.github.com')\"",
        "python main.py --config app.local",
        "npm i socket.io lodash@4.17.21",
        "uvicorn app:app --host 0.0.0.0",
        "docker run -p 80:80 node:20",
        "git config user.email ann@example.com",
        "python3 -c 'connect(host=settings.db)'",
    ];
    expect_stops(&rules, "rest", &stopped, &spared);
}

#[test]
fn a_host_that_is_only_named_lifts_nothing() {
    let lifting = rule("test", "allow", "host = 'db.test.example.com'; lifts = ['data.drop']");
    expect(
        &open(&(lifting + &rule("rest", "ask", "host = '*.example.com'; lifts = ['data.drop']"))).0,
        &[
            ("psql -h db.test.example.com -c 'DROP TABLE a'", "allow test"),
            ("NOTE=db.test.example.com psql -c 'DROP TABLE a'", "ask data.drop"),
            ("psql -v a=db.test.example.com -c 'DROP TABLE a'", "ask data.drop"),
            ("psql -h db.test.example.com -d host=db -c 'DROP TABLE a'", "ask data.drop"),
            ("pg_dump -h db.test.example.com", "allow"),
            ("pg_dump -h db.example.com", "ask rest"),
        ],
    );
}

#[test]
fn a_port_and_a_command_narrow_a_named_host_too() {
    let (rules, _files) = open(&rule("r", "deny", "host = 'db.example.com:5432'; command = 'pg_dump'"));
    let stopped =
        ["pg_dump -h db.example.com", "env PGHOST=db.example.com pg_dump", "pg_dump postgres://db.example.com:5432/a"];
    expect_stops(&rules, "r", &stopped, &["pg_dump postgres://db.example.com:6543/a", "ping db.example.com"]);
}

#[test]
fn an_mcp_tools_arguments_name_hosts_and_its_prose_does_not() {
    let (rules, _files) = open(&rule("prod", "deny", "host = '*.prod.example.com'"));
    let host = "db.prod.example.com";
    for (name, input, expected) in [
        ("mcp__pg__connect", json!({"host": host}), "deny prod"),
        ("mcp__pg__connect", json!({"targets": [{"dsn": format!("user=a host={host}")}]}), "deny prod"),
        ("mcp__js__run", json!({"code": format!("await fetch('https://{host}')")}), "deny prod"),
        ("mcp__chat__post", json!({"channel": "ops", "text": format!("{host} is down")}), "allow"),
        ("mcp__docs__search", json!({"query": host}), "allow"),
        ("Write", json!({"file_path": "a.yml", "content": host}), "allow"),
        ("Grep", json!({"pattern": host}), "allow"),
    ] {
        assert_eq!(outcome(&tool(&rules, name, input.clone())), expected, "{input}");
    }
}
