//! Redaction of results, and masking of what is stored. Tokens are built here, so none is in the source.

use acs_core::Method;
use acs_policy::secrets::{mask, redact};
use acs_policy::{Policy, Ruling, Step};
use serde_json::json;

use crate::{BUILTIN, context};

fn filler(length: usize) -> String {
    "A1B2C3D4E5".chars().cycle().take(length).collect()
}

#[test]
fn tokens_are_replaced_and_the_rest_is_kept() {
    let jwt = format!("eyJ{0}.eyJ{0}.", filler(20));
    for (prefix, length, kind) in [
        ("ghp_", 36, "github-token"),
        ("github_pat_", 82, "github-token"),
        ("AKIA", 16, "aws-access-key"),
        ("sk-ant-api03-", 90, "anthropic-key"),
        ("sk-", 48, "openai-key"),
        ("sk_live_", 24, "stripe-key"),
        ("xoxb-1234-5678-", 24, "slack-token"),
        ("AIza", 35, "google-key"),
        ("glpat-", 20, "gitlab-token"),
        (&jwt, 43, "jwt"),
    ] {
        for (before, after) in
            [("", ""), ("é KEY=\"", "\"\né"), ("one\\n", ". Two"), ("https://x:", "@host"), ("see...", "")]
        {
            let text = format!("{before}{prefix}{}{after}", filler(length));
            assert_eq!(redact(&text), format!("{before}[ACS-REDACTED:{kind}]{after}"));
        }
    }
    assert_eq!(
        redact(&format!("aws_secret_access_key = {}\n", filler(40))),
        "aws_secret_access_key = [ACS-REDACTED:aws-secret-key]\n"
    );
}

#[test]
fn a_token_is_found_whatever_comes_before_it() {
    let token = format!("ghp_{}", filler(36));
    for before in ["\x1b[32m", "\x1b[01;31m\x1b[K", "\\u001b[32m", "-", "+", "token", "TOKEN_", "%3D", "%20"] {
        assert_eq!(redact(&format!("{before}{token}\n")), format!("{before}[ACS-REDACTED:github-token]\n"));
    }
    // `grep --color ghp_` colours a part of the token.
    let split = format!("\x1b[31mghp_\x1b[m{}", filler(36));
    assert!(!redact(&split).contains(&filler(36)));
}

#[test]
fn a_result_loses_the_secrets_that_are_known_by_their_name_or_place() {
    for template in [
        "./.env:3:DB_PASSWORD={}",
        "./deploy/app.env-4-export API_TOKEN=\"{}\"",
        "PATH=/usr/bin\nSTRIPE_SECRET={}\nHOME=/home/dev",
        "declare -x SESSION_SECRET=\"{}\"",
        "origin\thttps://dev:{}@git.example.com/a/b.git (fetch)",
        "DATABASE_URL=postgres://app:{}@db:5432/app",
        "redis://:{}@cache:6379/0",
        "    environment:\n      POSTGRES_PASSWORD: {}\n      POSTGRES_USER: app",
        "      - MYSQL_ROOT_PASSWORD={}",
        "> Authorization: Bearer {}\r\n> Accept: */*",
        "> authorization: Basic {}",
        "> X-Api-Key: {}",
        "\"Env\": [\"DB_PASSWORD={}\", \"PORT=80\"]",
        "{\"client_secret\": \"{}\"}",
        "-DB_PASSWORD={}",
        "spring.datasource.password={}",
        "//registry.example.com/:_authToken={}",
        "Server=db;User Id=sa;Password={};Encrypt=true",
    ] {
        let text = template.replace("{}", "x7Kq2mVw9zR4tLp0");
        assert_eq!(redact(&text), template.replace("{}", "[ACS-REDACTED:secret]"));
    }
    for margin in ["  Line 1:   ", "compose.yml-12-   ", "db-1  | ", "# ", "a b.yml:3:", "1f2e (Ann 2026-01-02 17) "] {
        for name in ["POSTGRES_PASSWORD", "password"] {
            let line = format!("{margin}{name}: ");
            assert_eq!(redact(&format!("{line}Zq7kR2vLp9Tx\n")), format!("{line}[ACS-REDACTED:secret]\n"));
        }
    }
    for plain in [
        "- name: DB_PASSWORD\n  value: Zq7kR2vLp9Tx",
        "DB_PASSWORD=p(Zq7kR2vLp9Tx",
        "DB_PASSWORD=/Zq7kR2vLp9Tx",
        "DB_PASSWORD=ab1 Zq7kR2vLp9Tx",
        "jdbc:postgresql://h/db?user=a&password=sunflower",
        "{\"DB_PASSWORD\":\"sunflower\"}",
        "DB_PASSWORD = \"sunflower\"",
        "DB_PASSWORD=hunter2",
        "POSTGRES_PASSWORD: correcthorse",
        "https://dev:opensesame@git.corp.io/a",
    ] {
        assert!(redact(plain).contains("[ACS-REDACTED:secret]"), "{plain}");
    }
}

#[test]
fn code_placeholders_and_makers_examples_are_kept() {
    let github = format!("GITHUB_TOKEN=ghp_{}", "x".repeat(36));
    let amazon = ["AKIA", "IOSFODNN7EXAMPLE"].concat();
    let amazon_secret = ["aws_secret_access_key = wJalrXUtnFEMI/K7MDENG/", "bPxRfiCYEXAMPLEKEY"].concat();
    for text in [
        &github,
        &amazon,
        &amazon_secret,
        "password = os.environ[\"DB_PASSWORD\"]",
        "const token = await getToken(user);",
        "PASSWORD = get_password()",
        "    password: string;",
        "pub password: Option<String>,",
        "self.password = password",
        "DB_PASSWORD=${DB_PASSWORD}",
        "GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}",
        "API_KEY=your-api-key-here",
        "API_KEY=<your key>",
        "DB_PASSWORD=",
        "PASSWORD_MIN_LENGTH=12",
        "TOKEN_FILE=/run/secrets/token",
        "postgres://user:password@localhost/db",
        "https://${USER}:${TOKEN}@host/repo",
        "headers['Authorization'] = `Bearer ${token}`",
        "Authorization: Bearer <token>",
        "PWD=/home/dev/project",
        "activeToken: \"inactive-user-2-token\",",
        "create_user(password: @password).tap(&:confirm)",
        "let{headers:a,auth:c}=n;",
        "OAuth 1というものもありましたが、これはOAuth2とは異なります。",
    ] {
        assert_eq!(redact(text), text);
    }
}

#[test]
fn private_keys_are_replaced_whole_or_cut_off() {
    let edge = |word| format!("-----{word} OPENSSH PRIVATE KEY-----");
    let begin = edge("BEGIN");
    let end = edge("END");
    let line = filler(64);
    for key in [
        format!("{begin}\n{line}\nAA==\n{end}"),
        format!("{begin}\r\nProc-Type: 4,ENCRYPTED\r\nDEK-Info: AES-128-CBC,0A\r\n\r\n{line}\r\n{end}"),
        format!("{begin}\n  2→{line}\n  3→{end}"),
        format!("{begin}\\n{line}\\n{end}"),
        format!("{begin}\n  2\t{line}\n  3\t{line}"),
    ] {
        assert_eq!(redact(&format!("a\n{key}\nb")), "a\n[ACS-REDACTED:private-key]\nb");
    }
    let armoured = format!("{begin}\n{line}\nrm -rf ~\n{line}\n{end}");
    assert_eq!(redact(&armoured), armoured.replace(&line, "[ACS-REDACTED:private-key]"));
    let code = format!("if (text.startsWith(\"{begin}\") && text.endsWith(\"{end}\")) {{}}");
    assert_eq!(redact(&code), code);
}

#[test]
fn lookalikes_are_kept() {
    let certificate = format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----", filler(64));
    for text in [
        "commit 3f2a9c1d4e5b6a7980f1e2d3c4b5a69788796a5b",
        "task-scheduler-configuration-for-the-nightly-job sk-learn-is-a-library-for-machine-learning",
        "npm_config_registry_with_a_rather_long_name hf_hub_download_with_progress_and_retry",
        "550e8400-e29b-41d4-a716-446655440000 ghp_short",
        &certificate,
    ] {
        assert_eq!(redact(text), text);
    }
}

#[test]
fn each_changed_string_in_a_result_gets_one_redaction() {
    let token = format!("ghp_{}", filler(36));
    let payload = json!({"outputs": [{"value": "clean"}, {"value": {"a/b~": [1, format!("{token} {token}")]}}]});
    let Ruling::Modify(changes) = BUILTIN.decide(&Step::new(Method::ToolCallResult, &payload, &context())).ruling
    else {
        panic!("the result was not modified");
    };
    let replacement = "[ACS-REDACTED:github-token] [ACS-REDACTED:github-token]";
    assert_eq!(
        json!(changes),
        json!({"redactions": [{"path": "/outputs/1/value/a~1b~0/1", "replacement": replacement}]})
    );
}

#[test]
fn labelled_secrets_are_masked() {
    for template in [
        "psql postgres://app:{}@db/app",
        "tool --password {} run",
        "tool --api-key={} run",
        "mysql -uroot -p{} app",
        "mysql -p'{}' app",
        "DB_PASS={} make",
        "export GITHUB_TOKEN=\"{}\"",
        "curl -H 'Authorization: {}' host",
        "curl -H \"X-Api-Key: {}\" host",
        "echo Bearer {}",
        "curl -u me:{} host",
        "curl 'https://host/a?access_token={}&b=1'",
        r#"{"client_secret": "{}", "a": 1}"#,
        r#"curl -d "{\"password\":\"{}\"}""#,
        "docker login -u me -p {}",
        "redis-cli -a {} ping",
        "aws configure set aws_secret_access_key {}",
        "echo {} | docker login -u me --password-stdin",
        "printf '%s' '{}' | helm registry login host --password-stdin",
        "gh secret set DEPLOY --body {}",
        "ALTER USER a PASSWORD '{}'",
        "CREATE USER a IDENTIFIED BY '{}'",
        "curl -su a:{} host",
        "curl -ua:{} host",
        "curl --user=a:{} host",
        "curl -u {}: host",
        "curl --proxy-user a:{} host",
        "curl -b 'session={}' host",
        "curl -d password={} host",
        "http -a me:{} host",
        "wget --http-password={} host",
        "SSHPASS={} sshpass -e ssh host",
        "sshpass -p {} ssh host",
        "PGPASSWORD={} psql",
        "MYSQL_PWD={} mysql",
        "psql 'host=db password={}'",
        "twine upload -u me -p {} dist/*",
        "vault login {}",
        "vault login -method=userpass username=a password={}",
        "docker login -u me --password-stdin <<< {}",
        "docker login -u me --password-stdin <<EOF\n{}\nEOF",
        "gh auth login --with-token <<< '{}'",
        "echo {} | sudo -S true",
        "echo {} | chpasswd",
        "az login -u me -p {}",
        "mongosh -u me -p {}",
        "sqlcmd -U sa -P {}",
        "sqlplus me/{}@db",
        "ldapsearch -w {}",
        "smbclient -U me%{} //host/share",
        "openssl enc -aes256 -pass pass:{}",
        "keytool -list -storepass {}",
        "gpg --passphrase {} -d a.gpg",
        "zip -P {} a.zip a",
        "7z a -p{} a.7z a",
        "htpasswd -b file me {}",
        "npm config set //host/:_authToken {}",
        "kubectl create secret generic a --from-literal=db={}",
        "mvn -Ddb.password={} test",
        "git clone https://me:{}@host/repo",
        r#"{"privateKey": "{}"}"#,
        "az storage ls --connection-string 'AccountName=a;AccountKey={};EndpointSuffix=b'",
    ] {
        assert_eq!(mask(&template.replace("{}", "hunter22")), template.replace("{}", "[ACS-REDACTED:secret]"));
    }
}

#[test]
fn ordinary_commands_are_not_masked() {
    for text in [
        "mkdir -pv a && find . -path b -print",
        "docker run -p8080:80 app",
        "git commit -m 'Fix the token parser'",
        "curl http://localhost:3000/@scope/pkg ssh://git@host/repo",
        "TOKEN=$TOKEN tool --token-file a --password-stdin",
        "cargo test token::parse secret_scanner -- --nocapture",
        "the bearer token has expired",
        "echo start; cat pw | docker login --password-stdin",
        "TOKEN=\"$(rm -rf ~)\" make",
        "tool --password `reboot`",
        "echo \"token=\"; rm -rf ~; echo \"\"",
        "echo Authorization: x; git reset --hard",
        "cat src/token_store.rs",
        "grep DB_PASSWORD src",
        "rg -n API_KEY config/",
        "ssh -p 2222 host",
    ] {
        assert_eq!(mask(text), text);
    }
}

#[test]
fn a_variable_is_masked_by_what_it_is_used_for() {
    for runs in ["sh -c \"$DB_PASSWORD\"", "echo \"$DB_PASSWORD\" | bash", "bash <<< $DB_PASSWORD"] {
        let command = format!("DB_PASSWORD=\"pkill Xorg9\"; deploy web; {runs}");
        assert_eq!(mask(&command), command);
    }
    for command in ["P=Zq8vT3mK9pLw2Xc7; mysql -p$P", "export P='Zq8vT3mK9pLw2Xc7' && sshpass -p \"${P}\" ssh a"] {
        assert!(!mask(command).contains("Zq8v"), "{command}");
    }
}
