//! Why a request was not served, and the page that says so.

use acs_guardian::operator::OperatorError;
use askama::Template;
use hyper::StatusCode;

use crate::response::{self, Response};

pub(crate) struct Failure {
    status: StatusCode,
    message: String,
}

#[derive(Template)]
#[template(path = "failure.html")]
struct Page<'a> {
    assets: &'a str,
    title: &'a str,
    message: &'a str,
    inbox: Option<&'a str>,
}

impl Failure {
    pub(crate) fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string() }
    }

    pub(crate) fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "there is no such page")
    }

    /// `assets` is where the path of the style sheet begins, and `inbox` the way back for someone who is signed in.
    pub(crate) fn page(&self, assets: &str, inbox: Option<&str>) -> Response {
        let title = match self.status {
            StatusCode::UNAUTHORIZED => "You are not signed in",
            StatusCode::FORBIDDEN => "That is not allowed",
            StatusCode::NOT_FOUND => "Not found",
            status if status.is_server_error() => "Something is not working",
            _ => "That was not done",
        };
        let mut response = response::page(&Page { assets, title, message: &self.message, inbox });
        *response.status_mut() = self.status;
        response
    }
}

impl From<OperatorError> for Failure {
    fn from(error: OperatorError) -> Self {
        let status = match error {
            OperatorError::NotFound(_) => StatusCode::NOT_FOUND,
            OperatorError::Forbidden(_) => StatusCode::FORBIDDEN,
            OperatorError::Conflict(_) => StatusCode::CONFLICT,
            OperatorError::Invalid(_) => StatusCode::BAD_REQUEST,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, error)
    }
}
