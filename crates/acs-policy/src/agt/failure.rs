//! The ways in which an evaluation fails. Each is a deny under one of AGT's reserved reasons.

/// Starts the reasons that only the runtime may give.
pub(super) const RESERVED_PREFIX: &str = "runtime_error:";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Code {
    RequestInvalid,
    PathMissing,
    PathTypeMismatch,
    ToolUnknown,
    AnnotationFailed,
    AnnotationTimeout,
    PolicyInvocationFailed,
    PolicyOutputInvalid,
    TransformInvalid,
    ResourceLimitExceeded,
}

/// A code, and a sentence for whoever must mend the policy. It quotes none of a step's content.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Failure {
    pub(super) code: Code,
    pub(super) detail: String,
}

impl Code {
    pub(super) fn because(self, detail: impl ToString) -> Failure {
        let detail = detail.to_string();
        Failure { code: self, detail }
    }

    pub(super) fn reason(self) -> String {
        let name = match self {
            Self::RequestInvalid => "request_invalid",
            Self::PathMissing => "path_missing",
            Self::PathTypeMismatch => "path_type_mismatch",
            Self::ToolUnknown => "tool_unknown",
            Self::AnnotationFailed => "annotation_failed",
            Self::AnnotationTimeout => "annotation_timeout",
            Self::PolicyInvocationFailed => "policy_invocation_failed",
            Self::PolicyOutputInvalid => "policy_output_invalid",
            Self::TransformInvalid => "transform_invalid",
            Self::ResourceLimitExceeded => "resource_limit_exceeded",
        };
        format!("{RESERVED_PREFIX}{name}")
    }
}
