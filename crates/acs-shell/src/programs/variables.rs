//! Filters that show no secret of a file of variables: only its names, or only settings such as `PORT`.

use super::invocation::Invocation;
use crate::options::Options;
use crate::secrecy::{Container, holds_variables};
use crate::value::{Origin, Value};
use crate::wildcard::listed;

/// The last words of the names of plain settings: `LOG_LEVEL`, `SLACK_DISABLE`.
const SETTINGS: &str = "PORT PORTS HOST HOSTNAME DOMAIN ENV ENVIRONMENT STAGE DEBUG VERBOSE LEVEL MODE NAME REGION ZONE \
    ENABLE ENABLED DISABLE DISABLED TIMEOUT INTERVAL TTL LIMIT SIZE COUNT WORKERS CONCURRENCY RETRIES VERSION MODEL \
    PROVIDER DRIVER DIR FOLDER TZ TIMEZONE LOCALE LANG BUCKET ORIGIN ORIGINS ENDPOINT PREFIX FORMAT";
/// The same for addresses. Others, such as `DATABASE_URL`, may hold a password.
const ADDRESSES: &str = "*_BASE_URL *API_URL *APP_URL *SITE_URL *PUBLIC_URL *FRONTEND_URL *BACKEND_URL *SERVER_URL \
    *CALLBACK_URL *REDIRECT_URI *REDIRECT_URL NEXTAUTH_URL";
/// Words that may start a name, and make it a plain setting: `ENABLE_CACHE`.
const SWITCHES: &str = "ENABLE DISABLE USE FEATURE";
const SECRET_WORDS: &str = "*KEY* *TOKEN* *SECRET* *PASS* *CREDENTIAL* *PRIVATE* *DSN* *WEBHOOK*";
/// Names that are safe to search for without a `=`. `HOST` would also find `HOST_TOKEN`.
const WHOLE_WORDS: &str = "PORT DEBUG TIMEOUT REGION MODEL VERSION";
/// `grep -3` shows the lines around a match.
const CONTEXT_COUNTS: &str = "-1 -2 -3 -4 -5 -6 -7 -8 -9";
/// A search for one of these finds a connection string.
const DATABASE_PORTS: &str = "1433 3306 5432 5433 5672 6379 6543 9200 27017";

/// `output` of a filter that lets no secret of a file of variables through, without its origin in such files.
pub(super) fn without_values(call: &mut Invocation<'_>, mut output: Value) -> Value {
    output.origins.retain(|origin| !matches!(origin, Origin::File { path, .. } if holds_variables(path.name())));
    call.shell.collector.contain(call.index, Container::Pipeline(&output));
    output
}

/// `grep ^PORT=`, or `grep -o '^[A-Z_]*='`.
pub(super) fn grep_shows_no_secret(options: &Options<'_>, pattern: &str) -> bool {
    if options.has("-v -f -z -A -B -C --invert-match --file *-context --passthru") || options.has(CONTEXT_COUNTS) {
        return false;
    }
    let is_harmless = |pattern: &str| {
        finds_only_settings(pattern) || (options.has("-o --only-matching") && matches_only_names(pattern))
    };
    is_harmless(pattern) && options.values("-e --regexp").all(|pattern| is_harmless(pattern))
}

/// `sed 's/=.*/=***/'`, or `sed -n 's/^PORT=//p'`.
pub(super) fn sed_shows_no_secret(options: &Options<'_>, script: &str) -> bool {
    let has_no_group = script.contains("=.*") && !script.contains('(');
    let drops_value = ["=.*/", "=.+/", "=.*$/", "=.+$/", "=.*|", "=.*#", "=).*/", r"=\).*/", "=).+/"];
    let blanks_values = !script.contains('&') && (has_no_group || drops_value.iter().any(|end| script.contains(end)));
    let address = script.trim_start_matches('s').strip_prefix('/').and_then(|rest| rest.split('/').next());
    let is_one_command = !script.contains([';', ',', '!', '\n']) && options.count("-e --expression") <= 1;
    blanks_values || (options.has("-n") && is_one_command && address.is_some_and(finds_only_settings))
}

/// `awk -F= '{print $1}'`, or `awk -F= '/^PORT=/ {print $2}'`.
pub(super) fn awk_shows_no_secret(options: &Options<'_>, program: &str) -> bool {
    let program = program.replace(' ', "");
    let Some((condition, action)) = program.split_once('{') else { return false };
    let splits_at_equals = options.value("-F").is_some_and(|separator| separator.text == "=");
    let shown = action.replace("length($2)", "");
    let prints_bare = ["print}", "print;"].iter().any(|bare| shown.contains(bare));
    let uses_only_names = shown.contains("$1") && shown.matches('$').count() == shown.matches("$1").count();
    let address = condition.strip_prefix('/').and_then(|rest| rest.strip_suffix('/'));
    (splits_at_equals && uses_only_names && !prints_bare && action.ends_with('}'))
        || (action.matches('{').count() == 0 && action.ends_with('}') && address.is_some_and(finds_only_settings))
}

/// Whether each choice of a pattern such as `^(PORT|NODE_ENV)=` is a plain setting.
fn finds_only_settings(pattern: &str) -> bool {
    // Without its `^`, that would also find `DATABASE_URL`.
    let pattern = pattern.replace("^BASE_URL", "_BASE_URL").replace("export ", "");
    let plain = pattern.replace(r"\b", "").replace(r"\s*", "").replace(".*", "*").replace(['\\', '^'], "");
    let plain = plain.to_uppercase();
    let is_closed = plain.ends_with(")=");
    plain.split('|').all(|choice| is_setting(choice.trim_matches(['(', ')', '=']), is_closed || choice.ends_with('=')))
        || plain.strip_suffix("=*").is_some_and(|name| is_setting(name, true))
}

/// `is_closed` says that a `=` follows, so that `name` is the end of the variable's name.
fn is_setting(name: &str, is_closed: bool) -> bool {
    if !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') || listed(SECRET_WORDS, name) {
        return false;
    }
    if name.parse::<u16>().is_ok_and(|port| port >= 1024) {
        return !listed(DATABASE_PORTS, name);
    }
    match (name.split_once('_'), name.rsplit_once('_')) {
        (Some((first, _)), Some((_, last))) => {
            listed(SETTINGS, last) || listed(SWITCHES, first) || listed(ADDRESSES, name)
        }
        _ => listed(if is_closed { SETTINGS } else { WHOLE_WORDS }, name),
    }
}

/// Whether a match of `pattern` ends before the value starts: `^[A-Z_]+=`, `^[^=]*`, `API_KEY`.
fn matches_only_names(pattern: &str) -> bool {
    let name = pattern.trim_end_matches('=').replace("[^=]", "").replace("[^#=]", "").replace("[^=#]", "");
    let is_literal = pattern.chars().all(|c| c.is_ascii_alphanumeric() || "_=|".contains(c));
    let is_bounded = (pattern.starts_with('^') || pattern.ends_with('=')) && !name.contains(['=', '.', '|']);
    is_literal || (is_bounded && !name.contains("[^") && !name.contains(r"\S") && !name.contains("[:"))
}
