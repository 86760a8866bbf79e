//! The fuzzer's way in to the identity providers.

use acs_config::GuardianConfig;
use acs_policy::Principal;
use hyper::HeaderMap;

use crate::identity::Identity;

/// Whom the provider that `config` sets up would name for a request with these headers.
pub fn principal_of(config: &GuardianConfig, headers: &HeaderMap) -> Option<Principal> {
    Identity::new(config).ok()?.provided(headers)
}
