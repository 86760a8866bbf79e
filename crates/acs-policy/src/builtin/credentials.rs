//! Which files hold secrets, and what may be done with them.

use acs_shell::{Access, FileUse, Path, Place};

use super::catalog::{self, Builtin};
use super::locations::{Locations, Target, named};

/// Where tools keep their users' keys and tokens.
static STORES: Locations = Locations::new(
    "~/.ssh ~/.gnupg ~/.password-store ~/.netrc ~/_netrc ~/.authinfo ~/.git-credentials ~/.config/git/credentials \
     ~/.aws/credentials ~/.aws/sso/cache ~/.aws/cli/cache ~/.azure/accessTokens.json ~/.azure/msal_* ~/.azure/service_principal* \
     ~/.azure/credentials ~/.config/gcloud/*credentials* ~/.config/gcloud/access_tokens.db ~/.boto ~/.s3cfg ~/.oci/*.pem ~/.oci/sessions \
     ~/.kube/config* ~/.kube/*.yaml ~/.kube/*.yml ~/.docker/config.json ~/.config/containers/auth.json ~/.config/helm/registry \
     ~/.terraform.d/credentials* ~/.terraformrc ~/.pulumi/credentials.json ~/.vault-token ~/.databrickscfg ~/.config/doctl \
     ~/.config/hcloud ~/.config/linode-cli ~/.config/scw ~/.fly/config.yml ~/.config/rclone/rclone.conf ~/.mc/config.json \
     ~/.wrangler/config ~/.config/.wrangler/config ~/.cloudflared/*.json ~/.config/netlify ~/.netlify/config.json \
     ~/.local/share/com.vercel.cli/auth.json ~/.vercel/auth.json ~/.railway/config.json ~/.supabase/access-token \
     ~/.config/configstore/firebase-tools.json ~/.config/stripe ~/.sentryclirc ~/.config/op ~/.config/sops/age ~/.config/age \
     ~/.config/gh/hosts.yml ~/.config/hub ~/.config/glab-cli/config.yml ~/.config/github-copilot \
     ~/.npmrc ~/.yarnrc.yml ~/.pypirc ~/.config/pypoetry/auth.toml ~/.cargo/credentials* ~/.gem/credentials ~/.bundle/config \
     ~/.m2/settings*.xml ~/.gradle/gradle.properties ~/.composer/auth.json ~/.config/composer/auth.json ~/.nuget/NuGet/NuGet.Config \
     ~/.hex/hex.config ~/.pgpass ~/.my.cnf ~/.mylogin.cnf ~/.snowsql/config ~/.dbt/profiles.yml ~/.kaggle/kaggle.json \
     ~/.huggingface/token ~/.cache/huggingface/token ~/.claude/.credentials.json ~/.codex/auth.json ~/.gemini/oauth_creds.json \
     ~/.local/share/opencode/auth.json ~/.local/share/keyrings ~/Library/Keychains ~/Library/Cookies ~/.electrum/wallets \
     ~/Library/Application?Support/Google/Chrome/*/Cookies ~/.config/google-chrome/*/Cookies ~/.config/chromium/*/Cookies \
     ~/.ethereum/keystore ~/.bitcoin/wallet* ~/.config/solana/id.json /Library/Keychains /etc/shadow* /etc/gshadow* \
     /etc/master.passwd /etc/ssh/ssh_host_*_key /etc/ssl/private /etc/wireguard /etc/kubernetes/*.conf /etc/rancher/k3s/k3s.yaml \
     /etc/krb5.keytab /run/secrets /var/run/secrets /var/db/dslocal /proc/*/environ",
);

/// What is in those folders and is no secret.
const PUBLIC_NAMES: &str =
    "*.pub known_hosts* authorized_keys* allowed_signers *.crt *.cer *.csr gpg*.conf pubring.* *.example namespace";

/// Folders that hold much besides the odd token, so that searching one is ordinary work.
const GENERAL_FOLDERS: &str = ".config .cache .local share Library .cargo .m2 .gradle .gem .bundle .nuget .claude .codex .gemini git \
    huggingface etc var run proc ssl";

const SECRET_NAMES: &str = "id_rsa* id_dsa* id_ecdsa* id_ed25519* *_rsa *_ed25519 *.key *.p12 *.pfx *.p8 *.jks *.keystore *.ppk *.kdbx \
    .netrc .pgpass .git-credentials credentials.json .credentials.json \
    *service?account*.json *serviceaccount*.json *-adminsdk-*.json \
    client_secret*.json *sa-key.json *gcp*key.json kubeconfig *.kubeconfig .dev.vars Login?Data logins.json key4.db cookies.sqlite *.keychain-db";
/// Files that often hold secrets and often do not: they may be read, but not sent away.
const SENSITIVE_NAMES: &str = "secrets.* .secrets *.tfstate *.tfvars .npmrc .pypirc .envrc credentials .*_history";
const CERTIFICATE_NAMES: &str = "*cert* *crt* *chain* *pub* *csr* *bundle* *root* *dhparam* ca.* ca-* *-ca.* *_ca.*";
const TEMPLATE_WORDS: &str = "*example* *sample* *template* *.tmpl *.tpl *.dist *default* *.schema* *.j2 *.md *.ts *.js *.mjs *.py *.enc *.vault";

pub(super) fn on_file(place: &Place, file: &FileUse, target: &Target<'_>) -> Option<&'static Builtin> {
    if file.access.changes() || matches!(file.access, Access::List | Access::MayChange) {
        return None;
    }
    let in_project = place.in_project(&file.path);
    let kept = !in_project && (is_kept_secret(target) || (file.recursive && holds_secrets(target, file)));
    let by_name =
        || is_secret_name(target.name()) && !is_filed_as_certificate(target) && !target.is_sample(&file.path, place);
    let secret = match file.access {
        // A program that is handed the project's secrets is most likely meant to use them.
        Access::Name | Access::Load => kept,
        Access::Send => {
            kept || by_name() || (named(SENSITIVE_NAMES, target.name()) && !named(TEMPLATE_WORDS, target.name()))
        }
        _ => kept || by_name(),
    };
    secret.then_some(if file.access == Access::Send { &catalog::CREDENTIALS_SEND } else { &catalog::CREDENTIALS_READ })
}

/// Whether `target` is in one of the places where tools keep secrets.
pub(super) fn is_kept_secret(target: &Target<'_>) -> bool {
    let is_ssh_config = matches!(target.names.as_slice(), [.., ".ssh", "config"] | [.., ".ssh", "config.d", _]);
    let everything_at_top =
        target.name().starts_with('*') && target.home_depth.map_or(2, |depth| depth + 1) >= target.names.len();
    STORES.contain(target) && !named(PUBLIC_NAMES, target.name()) && !is_ssh_config && !everything_at_top
}

fn holds_secrets(target: &Target<'_>, file: &FileUse) -> bool {
    let general =
        named(GENERAL_FOLDERS, target.name()) || target.names.first() == Some(&"proc") || target.name().contains('*');
    let is_home = target.is_home() && !file.path.is_unknown() && file.access != Access::Load;
    is_home || (!general && STORES.lie_under(target))
}

fn is_filed_as_certificate(target: &Target<'_>) -> bool {
    matches!(target.names.as_slice(), [.., "certs" | "certificates", name]
        if named("*.pem", name) && !named("*priv* *key*", name))
}

fn is_secret_name(name: &str) -> bool {
    let is_private_pem = named("*.pem", name) && (named("*priv* *key*", name) || !named(CERTIFICATE_NAMES, name));
    let may_be_env = name.starts_with(".e") && Path::may_name(name, ".env");
    (may_be_env || named(".env.* .env-* .env_* *.env", name) || is_private_pem || named(SECRET_NAMES, name))
        && !named(TEMPLATE_WORDS, name)
        && !named("*.pub *public* *pubkey* debug.keystore", name)
}
