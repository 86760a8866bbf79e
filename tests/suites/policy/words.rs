//! A `command` that stops matches however the options are spelled. One that allows matches only as it is written.

use acs_tests::{Sandbox, run};

use crate::rules::{open, rule};
use crate::{expect, expect_stops};

#[track_caller]
fn check(pattern: &str, stopped: &[&str], spared: &[&str]) {
    expect_stops(&open(&rule("r", "deny", &format!("command = {pattern:?}"))).0, "r", stopped, spared);
}

#[test]
fn an_option_and_its_value_may_be_anywhere_and_attached() {
    for pattern in ["kubectl --context prod", "kubectl --context=prod"] {
        check(
            pattern,
            &[
                "kubectl --context prod get pods",
                "kubectl --context=prod apply -f a",
                "kubectl delete pod a --context prod",
            ],
            &[
                "kubectl --context dev -n prod get pods",
                "kubectl --context=dev logs prod",
                "kubectl --context production get pods",
                "kubectl exec a -- tool --context prod",
            ],
        );
    }
    check(
        "kubectl delete ns -n prod*",
        &["kubectl --namespace=prod-eu delete namespace/a", "kubectl delete -nprod namespaces a"],
        &["kubectl -n prod get ns", "kubectl -n dev delete ns a"],
    );
    check(
        "terraform apply -auto-approve",
        &["terraform -chdir=a apply --auto-approve"],
        &["terraform apply -auto-approve=false"],
    );
    check("git -c core.hooksPath=*", &["git -c core.hooksPath=/dev/null commit"], &["git -c user.name=a commit"]);
}

#[test]
fn a_short_option_is_found_in_a_cluster_and_not_in_the_command_that_is_started() {
    check(
        "ssh -R",
        &["ssh -fNR 80:a:80 box", "ssh -R0:a:80 box", "ssh box -R 80:a:80", "ssh -l git -R 1:a:2 box git pull"],
        &["ssh box ls -R", "ssh box 'ls -R'", "ssh -lRoot box", "ssh -oRequestTTY=no box", "ssh -L 80:a:80 box"],
    );
    check("rm -rf", &["rm -fr a", "rm -r a -f", "rm -Rf a", "rm --recursive --force a"], &["rm -r a", "rm -f a"]);
    check("rm -rf build", &["rm -rf ./build/", "rm -r -f -v build"], &["rm -rf dist"]);
    check("sudo rm -r", &["sudo rm -rf a"], &["sudo ls -r"]);
    check("git commit --no-verify", &["git commit -nm a"], &["git commit -m 'n'", "git commit --amend"]);
}

#[test]
fn braces_quotes_and_stars_work_in_a_command() {
    check("git {push,pull}", &["git push", "git pull -r"], &["git fetch"]);
    check("{terraform,tofu} apply *", &["tofu apply", "terraform apply plan"], &["tofu plan"]);
    check("gcloud * delete", &["gcloud sql instances delete a"], &["gcloud sql instances list"]);
    check("psql -c 'DROP *'", &["psql app -c 'drop table a'"], &["psql -c 'select 1'"]);
    check("git stash drop stash@{0}", &["git stash drop 'stash@{0}'"], &["git stash drop 'stash@{1}'"]);
}

#[test]
fn a_push_is_known_by_where_it_goes() {
    check(
        "git push origin main",
        &[
            "git push origin HEAD:main",
            "git push -u origin topic:refs/heads/main",
            "git push origin topic +main",
            "git push origin :main",
            "git push --all",
            "git switch main && git push",
        ],
        &[
            "git push origin main:topic",
            "git push fork main",
            "git push origin maintenance",
            "git push",
            "git pull origin main",
        ],
    );
    check(
        "git push --force",
        &["git push -uf origin a", "git push origin +a"],
        &["git push --force-with-lease", "git push"],
    );
}

#[test]
fn a_bare_push_goes_to_the_branch_that_is_checked_out() {
    let sandbox = Sandbox::new();
    sandbox.write(".config/acs/rules.toml", rule("main", "deny", "command = 'git push origin main'"));
    run(sandbox.command("git").args(["init", "--initial-branch", "main"]), "").exits(0);
    for command in ["git push", "git push origin HEAD", "git push -u origin $(git branch --show-current)"] {
        sandbox.acs(&["check", command]).exits(1).says("deny: main");
    }
    for command in ["git switch -c topic && git push", "git push origin topic", "git push --tags"] {
        sandbox.acs(&["check", command]).exits(0);
    }
}

#[test]
fn an_allow_is_no_wider_than_its_words() {
    let text = rule("ok", "allow", "command = ['git push -f origin topic', 'kubectl --context dev']")
        + &rule("rest", "deny", "command = 'kubectl'");
    expect(
        &open(&text).0,
        &[
            ("git push -f origin topic", "allow ok"),
            ("git push -f origin HEAD:topic main", "ask git.force-push"),
            ("git push -f --all", "ask git.force-push"),
            ("kubectl --context dev get pods", "allow ok"),
            ("kubectl --context prod get pods --context-note dev", "deny rest"),
        ],
    );
}

#[test]
fn a_program_has_other_names_and_its_options_other_neighbours() {
    check("ssh -R", &["ssh -4fNR 80:a:80 box", "ssh -i ~/.ssh/deploy -R 1:a:2 box 'deploy now'"], &[]);
    check("curl -k", &["curl -fsSLkv a", "curl -4k a"], &["curl -okey a"]);
    check("git commit --no-verify", &[], &["git commit -mdone", "git commit -uno -m a"]);
    check("pip install", &["pip3 install a"], &["pipx install a"]);
    check("docker run --privileged", &["docker container run --privileged a"], &["docker container ls"]);
}

#[test]
fn an_allow_covers_its_own_script_and_nothing_above_its_folder() {
    let text = rule("ok", "allow", "command = ['./scripts/deploy.sh', 'rm -rf /srv/cache/*']")
        + &rule("rest", "deny", "command = 'deploy.sh'");
    expect(
        &open(&text).0,
        &[
            ("scripts/deploy.sh", "allow ok"),
            ("cd scripts && ./deploy.sh", "allow ok"),
            ("/tmp/a/deploy.sh", "deny rest"),
            ("cd /tmp && ./scripts/deploy.sh", "deny rest"),
            ("rm -rf /srv/cache/a", "allow ok"),
            ("rm -rf /srv/cache/../www/a", "ask files.outside-project"),
        ],
    );
}
