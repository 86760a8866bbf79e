//! Turns a reply, or its absence, into an outcome.
//!
//! A Guardian that is absent or silent leaves the step to the client's posture. A reply that is a refusal, or that
//! fails a check, blocks under any posture: otherwise a forged or garbled reply could let a call through.

use serde::Deserialize;
use serde_json::Value;

use crate::wire::ServerHello;
use crate::{Decision, ErrorCode, FailureClass, Method, Modifications, ModifyError, Posture, Sealed, json, text};

/// The longest piece of a Guardian's error message that a cause quotes.
const QUOTE_CHARS: usize = 300;
const NOTICE_CHARS: usize = 1000;

/// What a verified decision tells the client to do.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub enum Outcome {
    /// Go on.
    Allow,
    /// Stop.
    Deny,
    /// A person must agree first.
    Ask,
    /// The Guardian cannot decide yet.
    Defer,
    /// Go on with changes. Malformed ones are a deny for the client to audit.
    Modify(Result<Modifications, ModifyError>),
}

/// A decision that passed every check.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Decided {
    /// What to do.
    pub outcome: Outcome,
    /// Why. Only an allow may leave it empty.
    pub reason: String,
    /// The Guardian's codes, such as `session_closed`.
    pub reason_codes: Vec<String>,
    /// The session's chain head after this step.
    pub chain_hash: Option<String>,
    /// A line for the user, fit for a terminal.
    pub notice: Option<String>,
    /// All of the answer's `policy_data`.
    pub policy_data: Value,
}

/// A step that got no usable decision.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
#[non_exhaustive]
pub struct Failure {
    /// The standard's name for the fault.
    pub class: FailureClass,
    /// What broke, for a person.
    pub cause: String,
    /// The code of an error that really answers this request: bound, and signed if we sign.
    pub code: Option<i64>,
    absent: bool,
}

impl Failure {
    /// The Guardian was absent or silent, so the posture settles the step.
    pub fn absent(class: FailureClass, cause: impl Into<String>) -> Self {
        Self { class, cause: cause.into(), code: None, absent: true }
    }

    /// A refusal or a failed check, which blocks under any posture.
    pub fn blocking(class: FailureClass, cause: impl Into<String>) -> Self {
        Self { class, cause: cause.into(), code: None, absent: false }
    }

    /// Whether the Guardian was absent or silent.
    #[must_use]
    pub fn is_absence(&self) -> bool {
        self.absent
    }

    /// Whether the step goes on. The client's `own` posture must say so, and the one that the ServerHello `declared`
    /// must not say `deny`.
    #[must_use]
    pub fn proceeds(&self, own: Posture, declared: Option<Posture>) -> bool {
        self.absent && own == Posture::Proceed && declared != Some(Posture::Deny)
    }

    /// Whether the Guardian answered with this error.
    #[must_use]
    pub fn is(&self, code: ErrorCode) -> bool {
        self.code == Some(code.number())
    }
}

impl Sealed {
    /// Checks the reply to a step or a ping.
    ///
    /// # Errors
    /// Anything but a decision that is bound to this request and, if we signed, signed.
    pub fn judge(&self, status: u16, body: &[u8]) -> Result<Decided, Failure> {
        let result = self.result(status, body)?;
        if result["request_id"] != *self.request_id {
            return Err(integrity("the decision is for another request_id"));
        }
        if result["acs_version"].as_str().is_some_and(|version| !crate::speaks(version)) {
            return Err(malformed("the decision is in another major version of ACS"));
        }
        if result.get("type").is_some_and(|kind| kind != "final") {
            return Err(malformed("the decision is not final"));
        }
        let decision = result["decision"].as_str().and_then(Decision::parse);
        let decision = decision.ok_or_else(|| malformed("the reply holds no known decision"))?;
        let outcome = match decision {
            Decision::Allow => Outcome::Allow,
            Decision::Deny => Outcome::Deny,
            Decision::Ask => Outcome::Ask,
            Decision::Defer => Outcome::Defer,
            Decision::Modify => Outcome::Modify(Modifications::parse(&result["modifications"])),
        };
        let codes = result["reason_codes"].as_array().into_iter().flatten();
        Ok(Decided {
            outcome,
            reason: reason(&result, decision),
            reason_codes: codes.filter_map(Value::as_str).map(str::to_owned).collect(),
            chain_hash: result["chain_hash"].as_str().map(str::to_owned),
            notice: result["policy_data"][crate::extension::NOTICE].as_str().map(notice),
            policy_data: result["policy_data"].clone(),
        })
    }

    /// Checks the reply to a hello.
    ///
    /// # Errors
    /// Anything but a bound, signed ServerHello in our major version.
    pub fn judge_hello(&self, status: u16, body: &[u8]) -> Result<ServerHello, Failure> {
        let hello = ServerHello::deserialize(self.result(status, body)?)
            .map_err(|error| malformed(format!("the reply is not a ServerHello: {}", quote(&error.to_string()))))?;
        if crate::speaks(&hello.negotiated_version) {
            Ok(hello)
        } else {
            Err(malformed(format!("the Guardian chose ACS {}", quote(&hello.negotiated_version))))
        }
    }

    fn result(&self, status: u16, body: &[u8]) -> Result<Value, Failure> {
        let mut reply = match json::parse(body) {
            Ok(reply) if reply["jsonrpc"] == "2.0" => reply,
            Err(_) if json::repair(body).is_ok_and(|reply| reply["jsonrpc"] == "2.0") => {
                return Err(malformed("the reply is JSON that cannot be verified"));
            }
            _ => return Err(bare_status(status)),
        };
        let holder = match (reply["result"].is_object(), reply.get("error")) {
            (true, None) => "result",
            (false, Some(Value::Object(_))) if reply.get("result").is_none() => "error",
            _ => return Err(malformed("the reply must hold either a result or an error")),
        };
        // §10 lets a ping's answer go unsigned. It is never enforcement.
        let key = if self.method == Method::Ping { None } else { self.key.as_ref() };
        if let Some(Err(fault)) = key.map(|key| key.verify(&reply, holder)) {
            return Err(match holder {
                "error" if status == 429 => bare_status(status),
                // It could not be signed, since its sender never read which key to use. The keys are not at fault.
                "error" if reply["id"].is_null() && is_unread(&reply) => {
                    let cause =
                        format!("the Guardian refused the request unread, with an unverified {}", describe(&reply));
                    Failure::blocking(FailureClass::GuardianError, cause)
                }
                "error" => {
                    integrity(format!("the Guardian answered with an unverified {} ({fault})", describe(&reply)))
                }
                _ => integrity(format!("the reply cannot be trusted: {fault}")),
            });
        }
        if reply["id"] != *self.request_id {
            return Err(match holder {
                "error" => integrity(format!("the Guardian answered with an unbound {}", describe(&reply))),
                _ => integrity("the reply is for another request"),
            });
        }
        if holder == "result" {
            return Ok(reply["result"].take());
        }
        let code = reply["error"]["code"].as_i64();
        Err(Failure {
            class: FailureClass::GuardianError,
            cause: format!("the Guardian answered with {}", describe(&reply)),
            code,
            absent: code == Some(ErrorCode::Internal.number()) && key.is_some() && status != 429,
        })
    }
}

/// An HTTP answer with no JSON-RPC in it. Only a timeout or a server fault counts as absence.
fn bare_status(status: u16) -> Failure {
    let class = FailureClass::GuardianError;
    match status {
        408 | 500..=599 => Failure::absent(class, format!("the Guardian's address answered HTTP {status}")),
        429 => Failure::blocking(class, "the Guardian is limiting the rate of requests (HTTP 429)"),
        400..=499 => Failure::blocking(class, format!("the Guardian's address refused the request with HTTP {status}")),
        300..=399 => malformed(format!(
            "the Guardian's address answered with a redirect (HTTP {status}), which is never followed"
        )),
        _ => malformed(format!("the reply (HTTP {status}) is not JSON-RPC")),
    }
}

fn reason(result: &Value, decision: Decision) -> String {
    let given = |value: &Value| value.as_str().filter(|text| !text.trim().is_empty()).map(str::to_owned);
    // Some Guardians name the approval only in the question.
    match (given(&result["reasoning"]), given(&result["ask_details"]["question"])) {
        (Some(reasoning), Some(question)) if !reasoning.contains(&question) => format!("{reasoning} {question}"),
        (Some(text), _) | (None, Some(text)) => text,
        (None, None) if decision == Decision::Allow => String::new(),
        (None, None) => format!("The Guardian answered {decision} and gave no reason."),
    }
}

fn notice(line: &str) -> String {
    text::printable(&text::shorten(line, NOTICE_CHARS)).into_owned()
}

fn is_unread(reply: &Value) -> bool {
    [ErrorCode::Parse, ErrorCode::InvalidRequest].iter().any(|code| reply["error"]["code"] == code.number())
}

fn describe(reply: &Value) -> String {
    let error = &reply["error"];
    let message = error["data"]["message"].as_str().or(error["message"].as_str()).unwrap_or_default();
    format!("error {}: {}", error["code"].as_i64().unwrap_or_default(), quote(message))
}

fn quote(message: &str) -> String {
    text::printable(&text::shorten(message, QUOTE_CHARS)).into_owned()
}

fn integrity(cause: impl Into<String>) -> Failure {
    Failure::blocking(FailureClass::SignatureInvalid, cause)
}

fn malformed(cause: impl Into<String>) -> Failure {
    Failure::blocking(FailureClass::MalformedResponse, cause)
}
