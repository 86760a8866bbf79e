//! libpq's connection options. Each comes from the connection string, or else a service file, or else a variable.
//! One that we cannot honour is refused by name, since it may be what makes the connection safe.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use acs_config::{file, os};

use super::conninfo::{self, Pairs};

/// The limit of a service file or a password file.
pub(super) const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy)]
enum Support {
    Honoured,
    /// Only these values agree with what the driver does.
    Only(&'static [&'static str]),
    Refused,
    /// It tunes a feature that is never used, and that another option would have to demand.
    NoEffect,
}

use Support::{Honoured, NoEffect, Only, Refused};

/// Every option of libpq 18, with its variable.
const OPTIONS: &[(&str, Option<&str>, Support)] = &[
    ("application_name", Some("PGAPPNAME"), Honoured),
    ("channel_binding", Some("PGCHANNELBINDING"), Honoured),
    ("client_encoding", Some("PGCLIENTENCODING"), Only(&["UTF8", "UTF-8", "unicode", "auto"])),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT"), Honoured),
    ("dbname", Some("PGDATABASE"), Honoured),
    ("fallback_application_name", None, Honoured),
    ("gssdelegation", Some("PGGSSDELEGATION"), NoEffect),
    ("gssencmode", Some("PGGSSENCMODE"), Only(&["disable", "prefer"])),
    ("gsslib", Some("PGGSSLIB"), NoEffect),
    ("host", Some("PGHOST"), Honoured),
    ("hostaddr", Some("PGHOSTADDR"), Honoured),
    ("keepalives", None, Honoured),
    ("keepalives_count", None, Honoured),
    ("keepalives_idle", None, Honoured),
    ("keepalives_interval", None, Honoured),
    ("krbsrvname", Some("PGKRBSRVNAME"), NoEffect),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS"), Honoured),
    ("max_protocol_version", Some("PGMAXPROTOCOLVERSION"), Only(&["3.0", "3.2", "latest"])),
    ("min_protocol_version", Some("PGMINPROTOCOLVERSION"), Only(&["3.0"])),
    ("oauth_client_id", None, Refused),
    ("oauth_client_secret", None, Refused),
    ("oauth_issuer", None, Refused),
    ("oauth_scope", None, Refused),
    ("options", Some("PGOPTIONS"), Honoured),
    ("passfile", Some("PGPASSFILE"), Honoured),
    ("password", Some("PGPASSWORD"), Honoured),
    ("port", Some("PGPORT"), Honoured),
    ("replication", None, Only(&["0", "false", "off", "no"])),
    ("require_auth", Some("PGREQUIREAUTH"), Refused),
    ("requirepeer", Some("PGREQUIREPEER"), Refused),
    ("requiressl", Some("PGREQUIRESSL"), Honoured),
    ("scram_client_key", None, Refused),
    ("scram_server_key", None, Refused),
    ("service", Some("PGSERVICE"), Honoured),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION"), Honoured),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION"), Honoured),
    ("sslcert", Some("PGSSLCERT"), Honoured),
    ("sslcertmode", Some("PGSSLCERTMODE"), Only(&["allow", "disable"])),
    ("sslcompression", Some("PGSSLCOMPRESSION"), Only(&["0"])),
    ("sslcrl", Some("PGSSLCRL"), Refused),
    ("sslcrldir", Some("PGSSLCRLDIR"), Refused),
    ("sslkey", Some("PGSSLKEY"), Honoured),
    ("sslkeylogfile", None, Refused),
    ("sslmode", Some("PGSSLMODE"), Honoured),
    ("sslnegotiation", Some("PGSSLNEGOTIATION"), Honoured),
    ("sslpassword", None, Refused),
    ("sslrootcert", Some("PGSSLROOTCERT"), Honoured),
    ("sslsni", Some("PGSSLSNI"), Honoured),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS"), Honoured),
    ("tcp_user_timeout", None, Honoured),
    ("user", Some("PGUSER"), Honoured),
];

/// What libpq reads beside the connection string.
#[derive(Default)]
pub(super) struct Environment {
    pub(super) variables: HashMap<String, String>,
    pub(super) home: Option<PathBuf>,
}

impl Environment {
    pub(super) fn of_process() -> Self {
        let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let variables = env::vars_os().map(|(name, value)| (lossy(name), lossy(value))).collect();
        Self { variables, home: os::home() }
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }
}

/// The options in force. No error shows a value, which may be a piece of a mistyped password.
pub(super) struct Options {
    values: HashMap<&'static str, String>,
    home: Option<PathBuf>,
}

impl Options {
    pub(super) fn read(connection_string: &str, environment: &Environment) -> Result<Self, String> {
        let mut options = Self { values: HashMap::new(), home: environment.home.clone() };
        // Of a repeated option, the last counts.
        options.values.extend(recognise(conninfo::parse(connection_string)?)?);
        if let Some(service) = options.get("service").or(environment.variable("PGSERVICE")) {
            for (keyword, value) in recognise(read_service(service, environment)?)? {
                options.values.entry(keyword).or_insert(value);
            }
        }
        for &(keyword, variable, support) in OPTIONS {
            if let Some(value) = variable.and_then(|variable| environment.variable(variable)) {
                options.values.entry(keyword).or_insert_with(|| value.into());
            }
            options.check_support(keyword, support)?;
        }
        Ok(options)
    }

    /// An option's value. An empty one hides the variable, and asks for the default.
    pub(super) fn get(&self, keyword: &str) -> Option<&str> {
        self.values.get(keyword).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The items of a list such as `host=a,b`.
    pub(super) fn list(&self, keyword: &str) -> Vec<&str> {
        self.get(keyword).map_or_else(Vec::new, |list| list.split(',').map(str::trim).collect())
    }

    pub(super) fn number<T: FromStr>(&self, keyword: &str) -> Result<Option<T>, String> {
        let parsed = self.get(keyword).map(|text| text.trim().parse()).transpose();
        parsed.map_err(|_| format!("{} must be a whole number", label(keyword)))
    }

    /// The meaning of an option that takes one of a few words.
    pub(super) fn choice<T: Copy>(&self, keyword: &str, choices: &[(&str, T)]) -> Result<Option<T>, String> {
        let Some(value) = self.values.get(keyword) else { return Ok(None) };
        if let Some(&(_, meaning)) = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value)) {
            return Ok(Some(meaning));
        }
        let words: Vec<_> = choices.iter().map(|&(word, _)| word).collect();
        Err(format!("{} must be one of {}", label(keyword), words.join(", ")))
    }

    /// The file that an option names, or else the one at `in_home` if it exists.
    pub(super) fn file(&self, keyword: &str, in_home: &str) -> Option<PathBuf> {
        match self.get(keyword) {
            Some(path) => Some(path.into()),
            None => Some(self.home.as_ref()?.join(in_home)).filter(|path| path.exists()),
        }
    }

    fn check_support(&self, keyword: &str, support: Support) -> Result<(), String> {
        let Some(value) = self.get(keyword) else { return Ok(()) };
        match support {
            Refused => Err(format!("{} is not supported", label(keyword))),
            Only(words) if !words.iter().any(|word| word.eq_ignore_ascii_case(value)) => {
                Err(format!("{} is supported only as {}", label(keyword), words.join(" or ")))
            }
            Honoured | Only(_) | NoEffect => Ok(()),
        }
    }
}

/// How a message names an option: `sslmode (PGSSLMODE)`.
pub(super) fn label(keyword: &str) -> String {
    match OPTIONS.iter().find(|(name, ..)| *name == keyword) {
        Some((_, Some(variable), _)) => format!("{keyword} ({variable})"),
        _ => keyword.into(),
    }
}

/// Checks that each keyword is one of libpq's, and rewrites its two older spellings of `sslmode`.
fn recognise(pairs: Pairs) -> Result<Vec<(&'static str, String)>, String> {
    let mut known: Vec<(&str, String)> = Vec::new();
    for (keyword, value) in pairs {
        let (keyword, value) = match (keyword.as_str(), value.as_str()) {
            ("ssl", "true") | ("requiressl", "1") => ("sslmode", "require"),
            ("requiressl", "0") => ("sslmode", "prefer"),
            other => other,
        };
        let Some(&(keyword, ..)) = OPTIONS.iter().find(|(name, ..)| *name == keyword) else {
            let follows_password = known.last().is_some_and(|(previous, _)| *previous == "password");
            return Err(unknown_option(keyword, follows_password));
        };
        // In `user=acs;password=pw` the user's name holds the password, and the server's refusal would quote it.
        let holds_more = value.to_ascii_lowercase().contains("password=") || value.contains("://");
        if holds_more && keyword != "password" {
            return Err(format!("{keyword} holds another option; part options with blanks, or in a URL with &"));
        }
        known.push((keyword, value.into()));
    }
    Ok(known)
}

fn unknown_option(keyword: &str, follows_password: bool) -> String {
    let is_word = keyword.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '_');
    // In `?password=ab&cd=ef`, the unknown `cd` is a piece of the password. libpq's own keywords are longer.
    let may_be_password = follows_password && !keyword.starts_with("ssl") && !keyword.contains('_');
    if is_word && !may_be_password {
        format!("{keyword} is not one of libpq's connection options")
    } else {
        "an option is unknown. It is not shown, since it may be a piece of a password that needs escaping".into()
    }
}

/// The lines under `[service]` in the user's service file, or else in the system's.
fn read_service(service: &str, environment: &Environment) -> Result<Pairs, String> {
    let named = environment.variable("PGSERVICEFILE").map(PathBuf::from);
    let in_home = environment.home.as_ref().map(|home| home.join(".pg_service.conf"));
    let system = environment.variable("PGSYSCONFDIR").map(|folder| Path::new(folder).join("pg_service.conf"));
    let users = named.or(in_home.filter(|path| path.exists()));
    let header = format!("[{service}]");

    for path in users.into_iter().chain(system.filter(|path| path.exists())) {
        let text = file::read_text(&path, MAX_FILE_BYTES);
        let text = text.map_err(|error| format!("cannot read the service file {}: {error}", path.display()))?;
        let mut lines = (1..).zip(text.lines().map(str::trim));
        if !lines.any(|(_, line)| line.starts_with(&header)) {
            continue;
        }
        let section = lines.take_while(|(_, line)| !line.starts_with('['));
        let assignments = section.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        let read_line = |(number, line): (usize, &str)| match line.split_once('=') {
            Some((keyword, value)) if keyword.trim() != "service" => Ok((keyword.trim().into(), value.trim().into())),
            _ => Err(format!("line {number} of the service file {} is not OPTION=VALUE", path.display())),
        };
        return assignments.map(read_line).collect();
    }
    Err(format!("the service {service} is not in PGSERVICEFILE, ~/.pg_service.conf or PGSYSCONFDIR"))
}
