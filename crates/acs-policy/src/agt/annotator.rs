//! Annotators add facts to a policy's input. One is built in; an embedder may bring more.

use std::fmt;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::failure::{Code, Failure};

/// No allow-list names this origin, so a URL that cannot be read is never let through.
const UNRESOLVED: &str = "https://unresolved.invalid";
/// Arguments that AGT's stock egress rule reads by itself.
const DESTINATION_ARGUMENTS: [&str; 4] = ["url", "endpoint", "host", "domain"];

/// Computes `input.annotations.<name>` for the manifest's annotator of that name.
///
/// An error, a panic or an answer after the time limit denies the step. An error's text is shown
/// to the agent.
pub trait Annotator: Send + Sync + 'static {
    /// `config` is the annotator's declaration with the point's own settings over it. `input` is
    /// the whole policy input, whose `annotations` are still empty.
    fn annotate(&self, config: &Value, input: &Value) -> Result<Value, String>;
}

impl<F> Annotator for F
where
    F: Fn(&Value, &Value) -> Result<Value, String> + Send + Sync + 'static,
{
    fn annotate(&self, config: &Value, input: &Value) -> Result<Value, String> {
        self(config, input)
    }
}

impl fmt::Debug for dyn Annotator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Annotator")
    }
}

#[derive(Debug, Clone)]
pub(super) enum Implementation {
    Egress,
    Embedded(Arc<dyn Annotator>),
}

impl Implementation {
    pub(super) fn run(&self, name: &str, config: &Value, input: &Value, limit: Duration) -> Result<Value, Failure> {
        let annotator = match self {
            Self::Egress => return Ok(egress(&input["snapshot"]["tool_call"])),
            Self::Embedded(annotator) => Arc::clone(annotator),
        };
        let failed = |why| Code::AnnotationFailed.because(format!("annotator {name}: {why}"));
        // Only a thread of its own lets the step be answered while the annotator hangs.
        let (sender, answer) = mpsc::channel();
        let config = config.clone();
        let input = input.clone();
        let work = move || drop(sender.send(annotator.annotate(&config, &input)));
        let spawned = thread::Builder::new().spawn(work);
        spawned.map_err(|error| failed(error.to_string()))?;
        match answer.recv_timeout(limit) {
            Ok(annotation) => annotation.map_err(failed),
            Err(RecvTimeoutError::Disconnected) => Err(failed("it panicked".to_owned())),
            Err(RecvTimeoutError::Timeout) => {
                Err(Code::AnnotationTimeout.because(format!("annotator {name} took too long")))
            }
        }
    }
}

/// The origin of the first URL in a command, as the reference Guardian gives it.
fn egress(call: &Value) -> Value {
    let names_its_own = (DESTINATION_ARGUMENTS.iter()).any(|name| call["args"][name].is_string());
    let command = call["raw_command"].as_str().unwrap_or_default();
    let command = command.to_ascii_lowercase();
    let first_url = command.match_indices("://").find_map(|(at, separator)| {
        let scheme = ["http", "https"].into_iter().find(|it| command[..at].ends_with(it))?;
        Some((scheme, &command[at + separator.len()..]))
    });
    match first_url {
        Some((scheme, rest)) if !names_its_own => {
            json!({"destination": origin(scheme, rest).as_deref().unwrap_or(UNRESOLVED)})
        }
        _ => json!({}),
    }
}

/// `None` unless `rest` starts with a plain host and port that the shell cannot extend.
fn origin(scheme: &str, rest: &str) -> Option<String> {
    let ends_authority = |c: char| c.is_ascii_whitespace() || "/?#".contains(c);
    let word = rest.split(ends_authority).next()?;
    let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-_:".contains(c);
    let (authority, tail) = word.split_at(word.find(|c| !is_plain(c)).unwrap_or(word.len()));
    let after_quotes = tail.trim_start_matches(['"', '\'', '`']).chars().next();
    if tail.contains('@') || after_quotes.is_some_and(|c| !";|&)<>,}]".contains(c)) {
        return None;
    }
    let default_port = if scheme == "https" { 443 } else { 80 };
    let (host, port) = match authority.split_once(':') {
        Some((host, port)) => (host, port.parse::<u16>().ok()?),
        None => (authority, default_port),
    };
    match host {
        "" => None,
        _ if port == default_port => Some(format!("{scheme}://{host}")),
        _ => Some(format!("{scheme}://{host}:{port}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn egress_names_an_origin_only_where_it_is_plain() {
        for (command, destination) in [
            ("curl HTTPS://Docs.example:443/a@b", "https://docs.example"),
            ("curl 'http://a.example:81'; ls", "http://a.example:81"),
            ("x=$(curl https://a.example)", "https://a.example"),
            ("cp ftp://b.example https://a.example?q", "https://a.example"),
            ("curl https://a.example:x@b.example/", UNRESOLVED),
            ("curl 'https://a.example;@b.example'", UNRESOLVED),
            ("curl https://a.example'.b.example'", UNRESOLVED),
            (r"curl https://a.example\.b.example", UNRESOLVED),
            ("curl https://a.example$REST", UNRESOLVED),
            ("curl https://a.example:99999", UNRESOLVED),
            ("curl https://ä.example", UNRESOLVED),
            ("curl https://", UNRESOLVED),
        ] {
            let annotation = egress(&json!({"raw_command": command}));
            assert_eq!(annotation, json!({"destination": destination}), "{command}");
        }
    }

    #[test]
    fn egress_is_silent_without_a_url_or_beside_a_destination_argument() {
        assert_eq!(egress(&json!({"raw_command": "ls"})), json!({}));
        let call = json!({"raw_command": "https://a.example", "args": {"host": "b.example"}});
        assert_eq!(egress(&call), json!({}));
    }
}
