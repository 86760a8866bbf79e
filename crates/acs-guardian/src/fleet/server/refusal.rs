//! Why a device's request is not served. The text goes to the device.

use hyper::StatusCode;

use crate::StoreError;

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("{0}")]
    Invalid(String),
    #[error("this Guardian does not know this device")]
    Unknown,
    #[error("{0}")]
    Forbidden(String),
    #[error("this device has been revoked")]
    Revoked,
    #[error("this Guardian decides by a manifest or a program's own policy, which cannot be sent to a device")]
    Unsendable,
    #[error("its store is unavailable; its log says why")]
    Store(#[from] StoreError),
}

impl Refusal {
    pub(super) fn status(&self) -> StatusCode {
        match self {
            Self::Invalid(_) => StatusCode::BAD_REQUEST,
            Self::Unknown => StatusCode::UNAUTHORIZED,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::Revoked => StatusCode::GONE,
            Self::Unsendable => StatusCode::CONFLICT,
            Self::Store(_) => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}
