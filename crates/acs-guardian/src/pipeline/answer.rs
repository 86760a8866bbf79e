//! A response on its way out.

use acs_core::Response;
use hyper::StatusCode;

/// A response that is ready to be signed.
pub(super) struct Answer {
    pub(super) status: StatusCode,
    pub(super) response: Response,
    /// What the envelope log notes beside it.
    pub(super) findings: Vec<String>,
}

impl From<Response> for Answer {
    fn from(response: Response) -> Self {
        Self { status: StatusCode::OK, response, findings: Vec::new() }
    }
}
