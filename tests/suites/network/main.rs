//! TLS, proxies, identity providers and health checks, beside the real `curl` and `openssl`.

mod certificates;
mod health;
mod plain_http;
mod provider;
mod proxies;
mod support;
mod tokens;
