//! Whether the name of a variable, option, header or member says that its value is a secret.

use acs_shell::listed;

/// What a name says about its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Secrecy {
    /// A person may have chosen it, so it can be any word: `DB_PASSWORD`.
    Password,
    /// A service issued it: `apiKey`.
    Key,
    /// Only the value can tell: `STRIPE_KEY` holds a secret, and `ROUTING_KEY` none.
    Possible,
}

/// Every name that [`secrecy`] knows holds one of these, in small letters, in capitals or capitalised.
pub(super) const STEMS: &str =
    "pass pwd _pw dpw tpw psk secret secures token key auth credential creds cookie _pat sig bearer identified salt";

const LONGEST_NAME: usize = 100;
const PASSWORD_ENDINGS: [&str; 5] = ["password", "passwd", "passphrase", "passcode", "secret"];
const PASSWORD_WORDS: &str = "pass pwd pw psk sshpass requirepass masterauth storepass keypass srcstorepass \
    deststorepass srckeypass destkeypass dbpass dbpwd pgpass rootpass adminpass userpass bindpw rootpw securestring";
const KEY_ENDINGS: [&str; 8] =
    ["token", "apikey", "accesskey", "secretkey", "privatekey", "authkey", "appkey", "authorization"];
const KEY_WORDS: &str = "auth credential credentials creds pat bearer cookie privkey";
const POSSIBLE_WORDS: &str = "sig signature salt secrets keys tokens passwords";
/// Words before `key` that make it a secret.
const SECRET_KEYS: &str = "api access secret private account master encryption encrypt crypto signing auth license \
    licence app application client shared preshared subscription admin service role consumer functions write \
    primary secondary storage unseal jwt hmac aes security deploy";
/// Words before `key` or `token` that make it no secret. An agent needs `NextToken` to turn the page.
const PUBLIC_KINDS: &str = "public pub publishable site cache sort partition foreign idempotency object s3 gpg host \
    page next continuation pagination sync resume cursor cancel cancellation max num pad eos bos unk sep cls mask";
/// Words after a secret's name that say which one it is, or how it is encoded.
const VARIANTS: &str = "prod production dev development staging stage test live local old new ro rw value base b64 \
    base64 hex data string str plain plaintext text raw confirm confirmation again admin root db primary secondary v";
/// Words after a secret's name that make it a fact about the secret.
const FACTS: &str = "file files path dir folder url uri endpoint name names id ids arn ref type kind length len size \
    min max count limit policy stdin fd env var command cmd helper prompt field header param prefix suffix label \
    ttl timeout expiry expires expiration lifetime method mode format algorithm version enabled required provider \
    store address host port sock user username email domain region fingerprint hash digest sha checksum regex \
    pattern error message class source location scope scopes";
/// A name that starts so is a switch: `--no-password`, `use_token`.
const SWITCHES: &str = "no ask use with without skip has is show prompt require allow enable disable need hide";

/// What `name` says about its value, if it is that of a secret.
pub(super) fn secrecy(name: &str) -> Option<Secrecy> {
    if name.len() > LONGEST_NAME {
        return None;
    }
    let words: Vec<String> = words(name).map(str::to_ascii_lowercase).collect();
    if words.len() > 1 && listed(SWITCHES, &words[0]) {
        return None;
    }
    let mut is_qualified = false;
    for (index, word) in words.iter().enumerate().rev() {
        let previous = index.checked_sub(1).map_or("", |before| words[before].as_str());
        if listed("key token", word) && listed(PUBLIC_KINDS, previous) {
            return None;
        }
        if let Some(secrecy) = of_word(previous, word) {
            return Some(if is_qualified { Secrecy::Possible } else { secrecy });
        }
        if listed(FACTS, word) {
            return None;
        }
        is_qualified |= !listed(VARIANTS, word);
    }
    None
}

fn of_word(previous: &str, word: &str) -> Option<Secrecy> {
    if PASSWORD_ENDINGS.iter().any(|ending| word.ends_with(ending))
        || listed(PASSWORD_WORDS, word)
        || (previous, word) == ("secure", "string")
    {
        Some(Secrecy::Password)
    } else if KEY_ENDINGS.iter().any(|ending| word.ends_with(ending))
        || listed(KEY_WORDS, word)
        || (word == "key" && listed(SECRET_KEYS, previous))
    {
        Some(Secrecy::Key)
    } else if word == "key" || listed(POSSIBLE_WORDS, word) {
        Some(Secrecy::Possible)
    } else {
        None
    }
}

/// The runs of letters in `text`, split where the case changes: `myAPIKey2` gives `my`, `API` and `Key`.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    let bytes = text.as_bytes();
    let continues = move |at: usize| {
        let starts_word = bytes[at].is_ascii_uppercase()
            && (bytes[at - 1].is_ascii_lowercase() || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase));
        bytes[at].is_ascii_alphabetic() && !starts_word
    };
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = (end..bytes.len()).find(|&at| bytes[at].is_ascii_alphabetic())?;
        end = (start + 1..bytes.len()).find(|&at| !continues(at)).unwrap_or(bytes.len());
        Some(&text[start..end])
    })
}

/// Whether `name` is written like an environment variable: `DB_PASSWORD`.
pub(super) fn is_capitals(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
}

pub(super) fn in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}
