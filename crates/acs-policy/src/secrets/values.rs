//! What a value looks like: a secret, or a placeholder, a reference, a path or code in a secret's place.

use acs_shell::listed;

use super::names;

/// How much a value looks like a secret, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Look {
    /// It asks to be replaced, or is a default that everyone knows: `your-key-here`, `postgres`.
    Placeholder,
    /// Words or a number: `swordfish`.
    Plain,
    /// Letters with digits or signs: `hunter22`.
    Mixed,
    /// Long and random.
    Generated,
}

/// The starts of keys that their makers print in manuals, or build into emulators.
const DOCUMENTED: [&str; 17] = [
    "4eC39HqLyjWDarjt",  // Stripe
    "BQokikJOvBiI2HlW",  // Stripe
    "26PHem9AhJZvU623",  // Stripe
    "16C7e42F292c6912",  // GitHub
    "1B4a2e77838347a7",  // GitHub
    "Eby8vdM02xNOcqFl",  // Azure's storage emulator
    "C2y6yDjf5/R+ob0N",  // Azure's Cosmos DB emulator
    "09d25e094faa6ca2",  // FastAPI
    "192b9bdd22ab9ed4",  // Flask
    "_5#y2L\"F4Q8z",     // Flask
    "SflKxwRJSMeKKF2Q",  // jwt.io
    "KMUFsIDTnFmyG3nM",  // jwt.io
    "dBjftJeZ4CVP-mB92", // RFC 7519
    "QWxhZGRpbjpvcGVu",  // RFC 7617
    "2YotnFZFEjr1zCsi",  // RFC 6749
    "tGzv3JOkF0XG5Qx2",  // RFC 6749
    "mF_9.B5f-4.1JqM",   // RFC 6750
];
/// One of these words makes a placeholder of a value that is not random.
const PLACEHOLDER_WORDS: &str = "your yours example sample placeholder dummy fake mock changeme changeit changethis \
    change replace replaceme insert todo redacted masked hidden here foo bar baz foobar invalid xxx xxxx deadbeef";
/// Words that samples and tests make their passwords of.
const STOCK_WORDS: &str = "password passwd pass pwd pw passphrase secret secrets token key api access refresh auth \
    client user username name admin root guest test testing demo dev development local default my the a an some any \
    new old other another wrong bad good valid super very top not no real db database app value string str abc def \
    postgres postgresql mysql mariadb redis mongo rabbitmq minioadmin wordpress tiger sekret hello world id random \
    mypassword mypass mysecret mysecretpassword mytoken mykey testpass testpassword testtoken testsecret apikey \
    supersecret topsecret newpassword rootpassword secretkey bearer basic session cookie x p s";
/// Values that switch something, and the names of types.
const KEYWORDS: &str = "true false yes no on off null nil none undefined required optional enabled disabled auto \
    string str int bool boolean number bytes any text include omit same-origin inherit read write unset await new";
const FILE_EXTENSIONS: &str = "pem key crt cer pub json txt yml yaml toml ini conf cfg env gpg asc p12 pfx p8 jks \
    keystore age enc xml js ts py rb go rs sh md html php java log db";

pub(super) fn look(value: &str) -> Look {
    if is_example(value) {
        return Look::Placeholder;
    }
    if is_random(value) {
        return Look::Generated;
    }
    let starts_as_fake = ["fake", "dummy"].iter().any(|start| value.starts_with(start));
    if starts_as_fake || names::words(value).any(|word| is_among(PLACEHOLDER_WORDS, word)) {
        return Look::Placeholder;
    }
    let has_letter = value.contains(char::is_alphabetic);
    let has_other = value.contains(|c: char| c.is_ascii_digit() || "!@#$%^&*+=?~".contains(c));
    if has_letter && has_other {
        Look::Mixed
    } else if has_letter && is_stock(value) {
        Look::Placeholder
    } else {
        Look::Plain
    }
}

/// Whether all the words of `value` are those of samples, as in `testPassword123`.
pub(super) fn is_stock(value: &str) -> bool {
    names::words(value).all(|word| is_among(STOCK_WORDS, word))
}

/// Whether any word of `value` is one of those, as in the variable `hashedPassword`.
pub(super) fn has_stock_word(value: &str) -> bool {
    names::words(value).any(|word| word.len() > 2 && is_among(STOCK_WORDS, word))
}

/// Whether a value with the form of a key is a manual's: `ghp_xxxxxxxx`, `AKIAIOSFODNN7EXAMPLE`.
pub(super) fn is_example(value: &str) -> bool {
    const SIGNS: [&str; 12] =
        ["xxxxxx", "XXXXXX", "EXAMPLE", "example", "YOUR_", "your_", "YOUR-", "your-", "REDACTED", "***", "...", "…"];
    let tail = &value.as_bytes()[value.len().saturating_sub(12)..];
    let ends_in_one_character = tail.len() == 12 && tail[0] != b'A' && tail.iter().all(|byte| *byte == tail[0]);
    ends_in_one_character || SIGNS.iter().chain(&DOCUMENTED).any(|sign| value.contains(sign))
}

/// Whether `value` is long, and changes between digits, capitals and small letters more often than words do.
pub(super) fn is_random(value: &str) -> bool {
    if value.len() < 16 || value.contains(char::is_whitespace) {
        return false;
    }
    let is_change = |pair: &&[u8]| {
        let are_alphanumeric = pair[0].is_ascii_alphanumeric() && pair[1].is_ascii_alphanumeric();
        let digits_change = pair[0].is_ascii_digit() != pair[1].is_ascii_digit();
        are_alphanumeric && (digits_change || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()))
    };
    let changes = value.as_bytes().windows(2).filter(is_change).count();
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    changes * if has_digit { 5 } else { 4 } >= value.len()
}

/// Whether `value` only says where the secret is, or that there is none: `$TOKEN`, `./key.pem`, `false`.
pub(super) fn is_reference(value: &str) -> bool {
    const TEMPLATES: [&str; 9] = ["${", "$(", "{{", "#{", "<%", "%(", "://", "ACS-REDACTED", "$env:"];
    const BRACKETS: [(char, char); 5] = [('<', '>'), ('[', ']'), ('{', '}'), ('(', ')'), ('%', '%')];
    !value.contains(char::is_alphanumeric)
        || is_among(KEYWORDS, value)
        || listed("%s %v %d %q", value)
        || value.starts_with("arn:")
        || TEMPLATES.iter().any(|mark| value.contains(mark))
        || BRACKETS.iter().any(|(open, close)| value.starts_with(*open) && value.ends_with(*close))
        || is_variable(value)
        || is_path(value)
}

/// `$TOKEN`, `$token` or `$USER:$PASS`, but not the password `$ecr3t`.
fn is_variable(value: &str) -> bool {
    let Some((_, name)) = value.rsplit_once('$') else { return false };
    let is_identifier = name.bytes().all(names::in_name) && !name.is_empty();
    if value.trim_start_matches('\\').starts_with('$') {
        is_identifier && (names::is_capitals(name) || !name.contains(|c: char| c.is_ascii_digit()))
    } else {
        name.len() > 3 && names::is_capitals(name) && name.contains('_')
    }
}

fn is_path(value: &str) -> bool {
    let value = value.trim_start_matches('@');
    if let Some(rest) = value.strip_prefix('/') {
        // A key in base64 may start with a slash too.
        let folder = rest.split('/').next().unwrap_or(rest);
        let is_one_odd_name = folder == rest && has_scattered_digits(rest) && rest.contains(char::is_uppercase);
        return !(is_random(value) || is_one_odd_name)
            || listed("home Users tmp var etc opt run usr mnt srv root private", folder);
    }
    let has_drive = value.get(1..3) == Some(":\\");
    let has_extension = value.rsplit_once('.').is_some_and(|(_, extension)| listed(FILE_EXTENSIONS, extension));
    has_drive || has_extension || ["~/", "./", "../"].iter().any(|start| value.starts_with(start))
}

/// Whether a value without quotes reads as an expression: `args.password`, `keys[0]`, `&token`, `read_pw2`.
pub(super) fn is_expression(value: &str) -> bool {
    let name = value.trim_start_matches(['&', '*', '!', '@', ':', '-', '$', '{', '[', '(', '<', '\\', '+']);
    let length = name.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(name.len());
    let (identifier, rest) = name.split_at(length);
    if identifier.starts_with(|c: char| c.is_ascii_digit()) {
        return identifier.starts_with("0x") && identifier.len() <= 18;
    }
    if is_random(identifier) {
        return false;
    }
    let has_digit = identifier.contains(|c: char| c.is_ascii_digit());
    let is_continued = ["(", "[", "<", "::", "->", "?.", "!(", "!.", ").", "{", "}=", "'", "\""]
        .iter()
        .any(|mark| rest.starts_with(mark))
        || (rest.starts_with('.') && rest[1..].starts_with(|c: char| c.is_alphabetic() || c == '_'));
    if is_continued {
        // The password `k9(Lm2` has a bracket too.
        return !has_digit || !has_scattered_digits(identifier) && !is_random(value);
    }
    let is_whole = rest.chars().all(|c| "?!)]}>:".contains(c));
    let is_named = identifier.contains('_') || name.len() < value.len();
    is_whole && is_named && !has_scattered_digits(identifier)
}

/// Whether digits stand amid the letters, as in `s3cr3t`, and not as in `base64Key` or `key2`.
fn has_scattered_digits(word: &str) -> bool {
    word.as_bytes().windows(2).any(|pair| pair[0].is_ascii_digit() && pair[1].is_ascii_lowercase())
}

/// Whether hiding `value` could hide a command: it has a substitution, or reads like a command line.
pub(super) fn may_be_command(value: &str) -> bool {
    ["$(", "`", "<(", ">(", " -", " /", " ~", " >", "| ", "&& "].iter().any(|mark| value.contains(mark))
        || value.starts_with([';', '&', '|', '\n', ' '])
        || value.split([';', '&', '|', '\n']).skip(1).any(|part| part.trim().contains(char::is_whitespace))
}

/// Whether `word` is in a list that blanks separate, in any case.
pub(super) fn is_among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry.eq_ignore_ascii_case(word))
}
