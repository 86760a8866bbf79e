//! Well-known token formats and private keys.
//!
//! Every token lies in a long run of word characters, and most text has few of those. The scan
//! probes ahead for such runs and skips the rest.

use std::ops::Range;

use memchr::memmem;

use super::bytes::{in_base64, span};
use super::found::Found;
use super::{pem, values};

const SHORTEST_RUN: usize = 19;
/// How many prefixes that lead to no token are tried in one run, which keeps the scan linear.
const MOST_TRIES: usize = 32;
const PRIVATE_KEY: &str = "private-key";
const AWS_SECRET: &str = "aws-secret-key";
const WEBHOOK: &str = "slack-webhook";
const OTHER_WEBHOOK: &str = "webhook";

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
type Format = (&'static str, &'static [&'static str], Tail, usize);

static FORMATS: [Format; 29] = [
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
    ("acs-token", &["acs_enroll_", "acs_reader_", "acs_approver_", "acs_admin_"], Tail::Plain, 64),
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
    ("api-key", &["dp.pt.", "PMAK-", "NRAK-", "sq0atp-", "sq0csp-", "figd_", "nvapi-"], Tail::Joined, 22),
    ("jwt", &["eyJ"], Tail::Dotted(3), 40),
];

/// For each of a prefix's first three places and each byte, a bit for every format that has the byte there.
/// So a long identifier seldom meets the table itself.
static FORMATS_WITH_BYTE: [[u32; 256]; 3] = {
    let mut table = [[0; 256]; 3];
    let mut row = 0;
    while row < FORMATS.len() {
        let mut prefixes = FORMATS[row].1;
        while let [prefix, rest @ ..] = prefixes {
            let bytes = prefix.as_bytes();
            table[0][bytes[0] as usize] |= 1 << row;
            table[1][bytes[1] as usize] |= 1 << row;
            table[2][bytes[2] as usize] |= 1 << row;
            prefixes = rest;
        }
        row += 1;
    }
    table
};

pub(super) fn kinds() -> impl Iterator<Item = &'static str> {
    FORMATS.iter().map(|(kind, ..)| *kind).chain([PRIVATE_KEY, AWS_SECRET, WEBHOOK, OTHER_WEBHOOK])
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
        find_in_run(text, from..end, &mut found);
        from = end;
    }
    for label in ["secret_access_key", "SECRET_ACCESS_KEY", "ecretAccessKey"] {
        found.extend(after_label(bytes, label, 40, AWS_SECRET));
    }
    found.extend(after_label(bytes, "hooks.slack.com/services/", 30, WEBHOOK));
    found.extend(in_address(bytes, "discord.com/api/webhooks/"));
    found.extend(in_address(bytes, "api.telegram.org/bot"));
    found.retain(|(range, _)| !values::is_example(&text[range.clone()]));
    found.extend(pem::find(text).into_iter().map(|key| (key, PRIVATE_KEY)));
    found
}

/// Adds the tokens that start anywhere in `run`: also after a diff's `-`, a word or `%20`.
fn find_in_run(text: &str, run: Range<usize>, found: &mut Vec<Found>) {
    let bytes = &text.as_bytes()[..run.end];
    let [first, second, third] = &FORMATS_WITH_BYTE;
    let mut tries = 0;
    let mut at = run.start;
    while at + SHORTEST_RUN <= run.end && tries < MOST_TRIES {
        let rows = first[bytes[at] as usize] & second[bytes[at + 1] as usize] & third[bytes[at + 2] as usize];
        let format = if rows == 0 { None } else { format_of(&bytes[at..]) };
        if let Some((prefix, (kind, _, tail, least))) = format {
            let start = at + prefix.len();
            let end = start + tail_length(&bytes[start..], *tail, *least);
            if end - start >= *least && (starts_word(bytes, at) || is_unmistakable(prefix, &text[start..end])) {
                found.push((at..end, kind));
                at = end;
                continue;
            }
            tries += 1;
        }
        at += 1;
    }
}

/// The prefix that `bytes` start with, and its format.
fn format_of(bytes: &[u8]) -> Option<(&'static str, &'static Format)> {
    FORMATS.iter().find_map(|format| {
        let prefix = format.1.iter().find(|prefix| bytes.starts_with(prefix.as_bytes()))?;
        Some((*prefix, format))
    })
}

/// Whether no letter or digit is right before `at`, other than that of `\n` in JSON that is itself text.
fn starts_word(bytes: &[u8], at: usize) -> bool {
    match bytes[..at] {
        [.., b'\\', _] | [] => true,
        [.., previous] => !previous.is_ascii_alphanumeric(),
    }
}

/// Whether this is a token even in the middle of a word. `task-` and a hash is none, nor is a piece of base64.
fn is_unmistakable(prefix: &str, tail: &str) -> bool {
    let has = |class: fn(&u8) -> bool| tail.as_bytes().iter().any(class);
    match prefix {
        "AKIA" | "ASIA" => has(u8::is_ascii_digit) && !tail.contains("AAA"),
        "AIza" => tail.len() == 35,
        "dapi" => tail.len() == 32 && !has(u8::is_ascii_uppercase),
        _ => {
            prefix.len() > 4 || (has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase)) || prefix.starts_with("gh")
        }
    }
}

/// How much of `rest` is a tail of this kind.
fn tail_length(rest: &[u8], tail: Tail, least: usize) -> usize {
    match tail {
        Tail::Plain => span(rest, |byte| byte.is_ascii_alphanumeric()),
        Tail::Capitals => {
            let length = span(rest, |byte| byte.is_ascii_alphanumeric());
            if length == least && !rest[..length].iter().any(u8::is_ascii_lowercase) { length } else { 0 }
        }
        Tail::Joined => {
            let joined = &rest[..span(rest, |byte| byte != b'.')];
            let is_no_word = |part: &[u8]| part.len() >= 10 && !part.iter().all(u8::is_ascii_lowercase);
            if joined.split(|byte| matches!(byte, b'-' | b'_')).any(is_no_word) { joined.len() } else { 0 }
        }
        Tail::Dotted(parts) => {
            let lengths: Vec<usize> = rest.split(|&byte| byte == b'.').take(parts).map(<[u8]>::len).collect();
            if lengths.len() == parts && !lengths.contains(&0) { lengths.iter().sum::<usize>() + parts - 1 } else { 0 }
        }
    }
}

/// The number and key that follow `address`, as in `api.telegram.org/bot123:KEY/getMe`.
fn in_address<'a>(bytes: &'a [u8], address: &'a str) -> impl Iterator<Item = Found> + 'a {
    places(bytes, address, 30).filter_map(move |at| {
        let number = at + address.len();
        let start = number + span(&bytes[number..], |byte| byte.is_ascii_digit()) + 1;
        if !matches!(bytes.get(start - 1), Some(b':' | b'/')) {
            return None;
        }
        let length = span(&bytes[start..], in_run);
        (length >= 30).then_some((start..start + length, OTHER_WEBHOOK))
    })
}

/// Where `label` is. A text with no room for `least` bytes after it is not searched, which spares setting up a search.
fn places<'a>(bytes: &'a [u8], label: &'a str, least: usize) -> impl Iterator<Item = usize> + 'a {
    (bytes.len() >= label.len() + least).then(|| memmem::find_iter(bytes, label)).into_iter().flatten()
}

/// Secrets that have no prefix of their own, and are known by what comes before them.
fn after_label<'a>(
    bytes: &'a [u8],
    label: &'a str,
    least: usize,
    kind: &'static str,
) -> impl Iterator<Item = Found> + 'a {
    let mut done = 0;
    places(bytes, label, least).filter_map(move |at| {
        let after = at + label.len();
        if after < done {
            return None;
        }
        let start = after + span(&bytes[after..], |byte| b" =:\"'\\".contains(&byte));
        done = start + span(&bytes[start..], in_base64);
        (done - start >= least).then_some((start..done, kind))
    })
}

fn in_run(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0_u8;
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}
