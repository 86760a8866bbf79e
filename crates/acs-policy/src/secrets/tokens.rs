//! Well-known token formats and private keys.
//!
//! Every token starts with a long run of word characters, and most text has few of those. The scan
//! probes ahead for such runs and skips the rest, so it needs no regular expression to be compiled.

use memchr::memmem;

use super::{Found, pem};

const SHORTEST_RUN: usize = 19;
const PRIVATE_KEY: &str = "private-key";
const AWS_SECRET: &str = "aws-secret-key";
const WEBHOOK: &str = "slack-webhook";

/// What may follow a token's prefix.
#[derive(Clone, Copy)]
enum Tail {
    /// Letters and digits.
    Plain,
    /// Capitals and digits, and exactly so many.
    Capitals,
    /// Also `_` and `-`. Words joined by hyphens do not count.
    Joined,
    /// Joined parts, with dots between them.
    Dotted(usize),
}

/// The kind, its prefixes, the tail, and the tail's least length.
const FORMATS: [(&str, &[&str], Tail, usize); 27] = [
    ("github-token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], Tail::Plain, 30),
    ("github-token", &["github_pat_"], Tail::Joined, 40),
    ("gitlab-token", &["glpat-", "glrt-", "gldt-", "glptt-"], Tail::Joined, 20),
    ("aws-access-key", &["AKIA", "ASIA"], Tail::Capitals, 16),
    ("anthropic-key", &["sk-ant-"], Tail::Joined, 20),
    ("openai-key", &["sk-proj-", "sk-svcacct-", "sk-admin-", "sk-or-"], Tail::Joined, 20),
    ("openai-key", &["sk-"], Tail::Plain, 32),
    ("stripe-key", &["sk_live_", "rk_live_", "sk_test_", "rk_test_", "whsec_"], Tail::Plain, 16),
    ("slack-token", &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxe-", "xapp-"], Tail::Joined, 16),
    ("google-key", &["AIza"], Tail::Joined, 35),
    ("google-key", &["GOCSPX-"], Tail::Joined, 24),
    ("google-token", &["ya29."], Tail::Joined, 30),
    ("npm-token", &["npm_"], Tail::Plain, 36),
    ("pypi-token", &["pypi-AgE"], Tail::Joined, 30),
    ("rubygems-key", &["rubygems_"], Tail::Plain, 48),
    ("huggingface-token", &["hf_"], Tail::Plain, 30),
    ("docker-token", &["dckr_pat_"], Tail::Joined, 24),
    ("digitalocean-token", &["dop_v1_", "doo_v1_", "dor_v1_"], Tail::Plain, 40),
    ("shopify-token", &["shpat_", "shpss_", "shpca_"], Tail::Plain, 32),
    ("sendgrid-key", &["SG."], Tail::Dotted(2), 50),
    ("vault-token", &["hvs.", "hvb."], Tail::Joined, 24),
    ("age-key", &["AGE-SECRET-KEY-"], Tail::Plain, 50),
    ("supabase-key", &["sbp_", "sb_secret_"], Tail::Joined, 30),
    ("tailscale-key", &["tskey-"], Tail::Joined, 30),
    ("api-key", &["gsk_", "xai-", "r8_", "pplx-", "lin_api_", "ntn_", "dapi", "pul-", "nfp_"], Tail::Plain, 32),
    ("api-key", &["glsa_", "sntrys_", "sntryu_", "pscale_tkn_", "pscale_pw_", "ATATT3"], Tail::Joined, 32),
    ("jwt", &["eyJ"], Tail::Dotted(3), 40),
];

/// A filter on the first and third bytes, so that a long identifier seldom meets the whole table.
const STARTS_A_PREFIX: [bool; 256] = {
    let (mut table, mut row) = ([false; 256], 0);
    while row < FORMATS.len() {
        let mut prefixes = FORMATS[row].1;
        while let [prefix, rest @ ..] = prefixes {
            table[fingerprint(prefix.as_bytes())] = true;
            prefixes = rest;
        }
        row += 1;
    }
    table
};

const fn fingerprint(bytes: &[u8]) -> usize {
    (bytes[0] ^ bytes[2].rotate_left(3)) as usize
}

pub(super) fn kinds() -> impl Iterator<Item = &'static str> {
    FORMATS.iter().map(|(kind, ..)| *kind).chain([PRIVATE_KEY, AWS_SECRET, WEBHOOK])
}

pub(super) fn find(text: &str) -> Vec<Found> {
    let bytes = text.as_bytes();
    let mut found = Vec::new();
    if bytes.len() < SHORTEST_RUN {
        return found;
    }
    let mut from = 0;
    while let Some(window) = bytes.get(from..from + SHORTEST_RUN) {
        if let Some(gap) = window.iter().rposition(|&byte| !in_run(byte)) {
            from += gap + 1;
            continue;
        }
        let end = from + span(&bytes[from..], in_run);
        // In JSON that is itself text, a token may follow `\n`.
        let start = from + usize::from(from > 0 && bytes[from - 1] == b'\\');
        // Prose may run straight into a token, as in `see...ghp_`, so each part after a dot is tried.
        let after_dots = memchr::memchr_iter(b'.', &bytes[start..end]).take(8).map(|dot| start + dot + 1);
        found.extend(
            std::iter::once(start)
                .chain(after_dots)
                .filter_map(|start| token(&bytes[start..end]).map(|(length, kind)| (start..start + length, kind))),
        );
        from = end;
    }
    found.extend(pem::find(text).into_iter().map(|key| (key, PRIVATE_KEY)));
    for label in ["secret_access_key", "SECRET_ACCESS_KEY", "ecretAccessKey"] {
        found.extend(after_label(bytes, label, 40, AWS_SECRET));
    }
    found.extend(after_label(bytes, "hooks.slack.com/services/", 30, WEBHOOK));
    found
}

/// The length and kind of the token that `run` starts with.
fn token(run: &[u8]) -> Option<(usize, &'static str)> {
    if run.len() < SHORTEST_RUN || !STARTS_A_PREFIX[fingerprint(run)] {
        return None;
    }
    FORMATS.iter().find_map(|(kind, prefixes, tail, least)| {
        let prefix = prefixes
            .iter()
            .find(|prefix| prefix.as_bytes().first() == run.first() && run.starts_with(prefix.as_bytes()))?;
        let rest = &run[prefix.len()..];
        let length = match tail {
            Tail::Plain => span(rest, |byte| byte.is_ascii_alphanumeric()),
            Tail::Capitals => {
                let length = span(rest, |byte| byte.is_ascii_alphanumeric());
                if length == *least && !rest[..length].iter().any(u8::is_ascii_lowercase) { length } else { 0 }
            }
            Tail::Joined => {
                let joined = &rest[..span(rest, |byte| byte != b'.')];
                if joined.split(|byte| matches!(byte, b'-' | b'_')).any(|part| part.len() >= 10) {
                    joined.len()
                } else {
                    0
                }
            }
            Tail::Dotted(parts) => {
                let lengths: Vec<usize> = rest.split(|&byte| byte == b'.').take(*parts).map(<[u8]>::len).collect();
                if lengths.len() == *parts && !lengths.contains(&0) {
                    lengths.iter().sum::<usize>() + parts - 1
                } else {
                    0
                }
            }
        };
        (length >= *least).then_some((prefix.len() + length, *kind))
    })
}

/// Secrets that have no prefix of their own, and are known by what comes before them.
fn after_label<'a>(
    bytes: &'a [u8],
    label: &'a str,
    least: usize,
    kind: &'static str,
) -> impl Iterator<Item = Found> + 'a {
    let mut done = 0;
    memmem::find_iter(bytes, label).filter_map(move |at| {
        let after = at + label.len();
        let start = after + span(bytes.get(after..).filter(|_| after >= done)?, |byte| b" =:\"'\\".contains(&byte));
        done = start + span(&bytes[start..], in_base64);
        (done - start >= least).then_some((start..done, kind))
    })
}

pub(super) fn span(bytes: &[u8], keep: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&byte| !keep(byte)).unwrap_or(bytes.len())
}

fn in_run(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

pub(super) fn in_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}
