//! The built-in rules that are off until `enable` names them.

use crate::rules::open;
use crate::{BUILTIN, expect};

/// Checks that `rule` stops `stopped` only once it is enabled, and never `passed`.
#[track_caller]
fn check(rule: &str, stopped: &[&str], passed: &[&str]) {
    let (enabled, _files) = open(&format!("enable = ['{rule}']"));
    for command in stopped {
        expect(&BUILTIN, &[(command, "allow")]);
        expect(&enabled, &[(command, &format!("ask {rule}"))]);
    }
    for command in passed {
        expect(&enabled, &[(command, "allow")]);
    }
}

#[test]
fn publishing_a_package() {
    check(
        "packages.publish",
        &[
            "npm test && npm publish --access public",
            "pnpm -r --filter web publish",
            "npx changeset publish",
            "cargo publish -p acs",
            "python3 -m twine upload dist/*",
            "uv publish",
            "./gradlew publish",
            "docker push acme/web:1.0",
        ],
        &["npm publish --dry-run", "npm pack", "cargo package", "dotnet publish", "git commit -m 'npm publish'"],
    );
}

#[test]
fn applying_infrastructure_unattended() {
    check(
        "infrastructure.apply",
        &[
            "terraform -chdir=infra apply -auto-approve",
            "tofu apply --auto-approve -var env=prod",
            "terraform plan -out tfplan && terraform apply tfplan",
            "terragrunt run-all apply --terragrunt-non-interactive",
            "pulumi up -y",
            "npx cdk deploy --all --require-approval never",
        ],
        &["terraform plan", "terraform apply", "terraform apply -auto-approve=false", "pulumi preview", "cdk diff"],
    );
}

#[test]
fn pushing_to_the_default_branch() {
    check(
        "git.push-default-branch",
        &["git push origin main", "git -C ../api push -u origin HEAD:refs/heads/master", "git push --all"],
        &["git push origin feat/main", "git push origin main:topic", "git push -n origin main", "git push --tags"],
    );
}
