//! The `[fleet]` section: the company Guardian with which this machine enrols itself.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::hook::HookConfig;
use crate::values::one_or_many;

/// How a device reaches its company's Guardian.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct FleetConfig {
    /// That Guardian's URL, or several to fail over between.
    #[serde(deserialize_with = "one_or_many")]
    #[cfg_attr(feature = "schema", schemars(with = "crate::values::OneOrMany", skip_serializing_if = "Vec::is_empty"))]
    pub url: Vec<String>,
    /// A file with the fleet's token, from `acs invite`.
    pub token_file: Option<PathBuf>,
    /// PEM certificates to trust for that Guardian, in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// An HTTP proxy on the way to it.
    pub proxy: Option<String>,
    /// A file with a bearer token by which the identity provider confirms the device's owner.
    pub identity_token_file: Option<PathBuf>,
}

impl FleetConfig {
    /// The same way, in the terms of a hook that sends its steps to that Guardian.
    #[must_use]
    pub fn as_hook_config(&self) -> HookConfig {
        HookConfig {
            url: self.url.clone(),
            ca_file: self.ca_file.clone(),
            proxy: self.proxy.clone(),
            ..HookConfig::default()
        }
    }

    pub(crate) fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        [&mut self.token_file, &mut self.ca_file, &mut self.identity_token_file].into_iter().flatten()
    }
}
