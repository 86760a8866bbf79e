//! OpenTelemetry and OCSF output for ACS steps.
