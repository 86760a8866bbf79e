//! Sessions, TLS, proxies, PostgreSQL, identity providers and health checks, beside the real `curl`, `openssl` and `psql`.
#![cfg(unix)]

mod certificates;
mod health;
mod plain_http;
mod postgres;
mod provider;
mod proxies;
mod session;
mod support;
mod tokens;
