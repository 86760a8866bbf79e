//! The JSON Schemas of the wire, the config, the rules and the records, and validation by them.

use std::sync::OnceLock;

use acs_core::wire::{RequestEnvelope, ResponseEnvelope};
use acs_core::{CallContext, Method, Receipt, Ungated, chain, schema, text};
use jsonschema::Validator;
use serde_json::Value;

use crate::keys::KeysFile;
use crate::{Approval, EffectRecord};

/// Every schema, by its path in the repository's `schemas/` folder. A test keeps those files equal to these.
#[must_use]
pub fn all() -> Vec<(String, Value)> {
    let fixed = [
        ("wire/request-envelope", schema::of::<RequestEnvelope>()),
        ("wire/response-envelope", schema::of::<ResponseEnvelope>()),
        ("wire/x-context", schema::of::<CallContext>()),
        ("wire/x-ungated", schema::of::<Vec<Ungated>>()),
        ("config", schema::of::<acs_config::Config>()),
        ("keys", schema::of::<KeysFile>()),
        ("rules", acs_core::json::to_value(&acs_policy::rules_schema())),
        ("records/entry", schema::of::<chain::Entry>()),
        ("records/receipt", schema::of::<Receipt>()),
        ("records/approval", schema::of::<Approval>()),
        ("records/effect", schema::of::<EffectRecord>()),
    ];
    let payloads = Method::native().map(|method| (format!("wire/{method}.json"), schema::payload(method)));
    fixed.into_iter().map(|(name, schema)| (format!("{name}.json"), schema)).chain(payloads).collect()
}

/// Where a value breaks a schema. It never quotes the value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct SchemaError(pub(crate) String);

/// The wire schemas, each compiled when it is first needed.
#[derive(Default)]
pub(crate) struct Validators {
    request: OnceLock<Validator>,
    response: OnceLock<Validator>,
    payloads: [OnceLock<Validator>; Method::ALL.len()],
    with_provenance: [OnceLock<Validator>; Method::ALL.len()],
}

impl Validators {
    /// Checks a request's envelope.
    pub(crate) fn request(&self, envelope: &Value) -> Result<(), SchemaError> {
        check(&self.request, schema::of::<RequestEnvelope>, envelope)
    }

    /// Checks a response.
    pub(crate) fn response(&self, envelope: &Value) -> Result<(), SchemaError> {
        check(&self.response, schema::of::<ResponseEnvelope>, envelope)
    }

    /// Checks a payload.
    pub(crate) fn payload(&self, method: Method, payload: &Value) -> Result<(), SchemaError> {
        check(&self.payloads[method as usize], || schema::payload(method), payload)
    }

    /// Checks a payload from a client that promised provenance.
    pub(crate) fn payload_with_provenance(&self, method: Method, payload: &Value) -> Result<(), SchemaError> {
        check(&self.with_provenance[method as usize], || schema::payload_with_provenance(method), payload)
    }
}

fn check(slot: &OnceLock<Validator>, schema: impl FnOnce() -> Value, value: &Value) -> Result<(), SchemaError> {
    let validator = slot.get_or_init(|| {
        let options = jsonschema::draft202012::options().should_validate_formats(true);
        options.build(&schema()).expect("the schemas are generated, and tests compile each")
    });
    if validator.is_valid(value) {
        return Ok(());
    }
    validator.validate(value).map_err(|error| {
        let fault = format!("{} at \"{}\"", error.masked(), error.instance_path());
        SchemaError(text::printable(&crate::masked::line(&fault)).into_owned())
    })
}
