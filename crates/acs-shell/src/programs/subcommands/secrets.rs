//! Subcommands that print a stored secret, or delete an account or its keys.

use super::Row;

#[rustfmt::skip]
pub(super) const PRINTERS: &[Row] = &[
    ("security", "find-generic-password|find-internet-password +-w|-g"),
    ("security", "dump-keychain|export"),
    ("secret-tool", "lookup|search"),
    ("keyring", "get"),
    ("gpg gpg2", "+--export-secret-keys|--export-secret-key|--export-secret-subkeys"),
    ("pass gopass lpass", "show"),
    ("op", "read"),
    ("op", "item get +--reveal|--fields|--otp"),
    ("bw", "get|export"),
    ("vault bao", "kv get"),
    ("vault bao", "read|print"),
    ("sops", "+-d|--decrypt"),
    ("sops", "decrypt"),
    ("ansible-vault", "view"),
    ("rails", "credentials:show"),
    ("doppler", "secrets get|download"),
    ("gh glab", "auth token"),
    ("gh glab", "auth status +-t|--show-token"),
    ("heroku", "auth:token"),
    ("fly flyctl", "auth token"),
    ("npm pnpm yarn", "config get *_authToken|*_auth|*npmAuthToken"),
    ("aws", "configure export-credentials"),
    ("aws", "configure get *secret_access_key|*session_token"),
    ("aws", "secretsmanager get-secret-value|batch-get-secret-value"),
    ("aws", "ssm get-parameter* +--with-decryption"),
    ("aws", "sts get-session-token"),
    ("aws", "iam create-access-key"),
    ("aws", "ecr get-login-password"),
    ("gcloud", ".. print-access-token|print-identity-token|print-refresh-token"),
    ("gcloud", "secrets versions access"),
    ("az", "account get-access-token"),
    ("az", "keyvault secret show|download"),
    ("az", "storage account keys list"),
    ("kubectl oc k", "config view +--raw|--flatten"),
    ("oc", "whoami +-t|--show-token"),
    ("docker-credential-osxkeychain docker-credential-desktop docker-credential-pass docker-credential-secretservice", "get"),
    ("getent", "shadow|gshadow"),
];

#[rustfmt::skip]
pub(super) const ACCOUNTS: &[Row] = &[
    ("userdel deluser", "+-r|--remove|--remove-home|--remove-all-files"),
    ("sysadminctl", "+-deleteUser"),
    ("dscl", ".. /Users/* +-delete"),
    ("security", "delete-keychain|delete-generic-password|delete-internet-password|delete-identity"),
    ("gpg gpg2", "+--delete-secret-keys|--delete-secret-key|--delete-secret-and-public-keys"),
];
