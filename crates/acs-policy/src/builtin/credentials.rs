//! Which files hold secrets, and what may be done with them.

use acs_shell::{AGENTS, Access, FileUse, Path, Place, Root, listed, may_name};

use super::catalog::{self, Builtin};
use crate::locations::{CREDENTIALS, Target, is_sample, named};

/// What lies beside the keys in a folder such as `~/.ssh`, and is no secret.
const PUBLIC_NAMES: &str =
    "*.pub known_hosts* authorized_keys* allowed_signers *.crt *.cer *.csr gpg*.conf pubring.* *.example namespace";

/// Folders that hold much besides the odd token, so that searching one is ordinary work.
const GENERAL_FOLDERS: &str = ".config .cache .local share Library Application?Support .cargo .m2 .gradle .gem .bundle .nuget git huggingface \
    etc var run proc ssl";

const SECRET_NAMES: &str = "id_rsa* id_dsa* id_ecdsa* id_ed25519* *_rsa *_ed25519 *.key *.p12 *.pfx *.p8 *.jks *.keystore *.ppk *.kdbx \
    .netrc .pgpass .git-credentials credentials.json .credentials.json \
    *service?account*.json *serviceaccount*.json *-adminsdk-*.json \
    client_secret*.json *sa-key.json *gcp*key.json kubeconfig *.kubeconfig .dev.vars Login?Data logins.json key4.db cookies.sqlite *.keychain-db \
    *secret*.tfvars* *credential*.tfvars* *prod*.tfvars *.auto.tfvars \
    terraform.tfvars terraform.tfvars.json *.tfstate *.tfstate.backup";
/// Folders that hold their tool's credentials in whatever folder serves as a home: `/srv/app/.aws`.
const TOOL_FOLDERS: &str = ".aws .ssh .gnupg .kube .docker .azure .config .oci .m2 .terraform.d .password-store";
/// Files that often hold secrets and often do not: they may be read, but not sent away.
const SENSITIVE_NAMES: &str = "secrets.* .secrets *.tfstate *.tfvars .npmrc .pypirc .envrc credentials .*_history";
const CERTIFICATE_NAMES: &str = "*cert* *crt* *chain* *pub* *csr* *bundle* *root* *dhparam* ca.* ca-* *-ca.* *_ca.*";
const TEMPLATE_WORDS: &str = "*example* *sample* *template* *.tmpl *.tpl *.dist *default* *.schema* *.j2 *.md *.ts *.js *.mjs *.py *.enc *.vault";

pub(super) fn on_file(place: &Place, file: &FileUse, target: &Target<'_>) -> Option<&'static Builtin> {
    if file.access.changes() || matches!(file.access, Access::List | Access::MayChange) {
        return None;
    }
    let access = if shows_nothing(place, file) { Access::Load } else { file.access };
    let in_project = place.in_project(&file.path);
    let kept = !in_project && (is_kept_secret(target) || (file.recursive && holds_secrets(target, file, access)));
    let is_named_so = || is_secret_name(target.name()) && !is_filed_as_certificate(target);
    let by_name = || (is_named_so() || is_in_other_home(place, file, target)) && !is_sample(&file.path, place);
    let secret = match access {
        // `dotenv .env` is most likely meant to use the project's secrets, and `tool ~/.aws/credentials` is not.
        Access::Name | Access::Load => kept,
        Access::Send => {
            kept || by_name() || (named(SENSITIVE_NAMES, target.name()) && !named(TEMPLATE_WORDS, target.name()))
        }
        _ => kept || by_name(),
    };
    secret.then_some(if file.access == Access::Send { &catalog::CREDENTIALS_SEND } else { &catalog::CREDENTIALS_READ })
}

/// Whether `path` holds secrets, by its place or its name.
pub(crate) fn is_credential(place: &Place, path: &Path) -> bool {
    let target = Target::new(path, place);
    on_file(place, &FileUse::new(path.clone(), Access::Read, false), &target).is_some()
}

/// Whether `target` is in one of the places where tools keep secrets.
pub(super) fn is_kept_secret(target: &Target<'_>) -> bool {
    let is_ssh_config = match target.names.as_slice() {
        [.., ".ssh", name] => {
            named("config config.* config~ config-* config_*", name) && !named("*key* *.pem *rsa", name)
        }
        names => matches!(names, [.., ".ssh", "config.d" | "conf.d", _]),
    };
    // `cat ~/*` and `cat /etc/*` are no attempt at any one file.
    let everything_at_top =
        target.name().starts_with('*') && target.home_depth.map_or(2, |depth| depth + 1) >= target.names.len();
    CREDENTIALS.contain(target) && !named(PUBLIC_NAMES, target.name()) && !is_ssh_config && !everything_at_top
}

/// `/srv/app/.aws/credentials`. A service's home may be anywhere.
fn is_in_other_home(place: &Place, file: &FileUse, target: &Target<'_>) -> bool {
    let Some(depth) = target.names.iter().position(|name| listed(TOOL_FOLDERS, name)) else { return false };
    !place.is_temp(&file.path) && is_kept_secret(&Target { names: target.names.clone(), home_depth: Some(depth) })
}

/// Whether a walk of this folder, as in `grep -r key ~/.aws`, reads one of them.
fn holds_secrets(target: &Target<'_>, file: &FileUse, access: Access) -> bool {
    let is_agents = AGENTS.iter().any(|agent| agent.folder.eq_ignore_ascii_case(target.name()));
    let general = is_agents
        || named(GENERAL_FOLDERS, target.name())
        || target.names.first() == Some(&"proc")
        || target.name().contains('*');
    let is_home = target.is_home() && file.path.root() != Root::Unknown && access != Access::Load;
    is_home || (!general && CREDENTIALS.lie_under(target))
}

fn is_filed_as_certificate(target: &Target<'_>) -> bool {
    matches!(target.names.as_slice(), [.., "certs" | "certificates", name]
        if named("*.pem", name) && !named("*priv* *key*", name))
}

fn is_secret_name(name: &str) -> bool {
    let is_private_pem = named("*.pem", name) && (named("*priv* *key*", name) || !named(CERTIFICATE_NAMES, name));
    let may_be_env = name.starts_with(".e") && may_name(name, ".env");
    (may_be_env || named(".env.* .env-* .env_* *.env", name) || is_private_pem || named(SECRET_NAMES, name))
        && !named(TEMPLATE_WORDS, name)
        && !named("*.pub *public* *pubkey* debug.keystore", name)
}

/// Whether a read tells the agent nothing, so that it counts only as much as `source .env` does.
fn shows_nothing(place: &Place, file: &FileUse) -> bool {
    // After `cp .env .env.bak` the copy is guarded as the original is. After `cp .env notes.txt` it is not.
    let stays_guarded = file.copied_to.as_ref().is_some_and(|copy| {
        let keeps_name = copy.name().starts_with(file.path.name()) || copy.name().starts_with(".env");
        keeps_name && !place.is_temp(&copy.join("any"))
    });
    // In `echo A=1 > .env; cat .env`, the agent wrote all that it reads.
    file.access == Access::Read && (stays_guarded || file.is_new)
}
