//! Parses YAML 1.2 within limits, so that a small file cannot take minutes or gigabytes.

use serde_json::Value;
use serde_saphyr::UserMessageFormatter;

/// Of keys and values together, with the aliases copied out.
const MAX_NODES: usize = 1_000_000;
/// Of their text, likewise.
const MAX_TEXT_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 64;

/// Why a text is not read as YAML.
#[derive(Debug, thiserror::Error)]
pub(crate) enum YamlError {
    #[error(
        "it is too large at line {line}: with its aliases copied out, the limits are {MAX_NODES} keys and values, \
         {} MiB of text and {MAX_DEPTH} levels",
        MAX_TEXT_BYTES >> 20
    )]
    TooLarge { line: u64 },
    #[error("it is not valid YAML: {}", .0.render_with_formatter(&UserMessageFormatter))]
    Invalid(Box<serde_saphyr::Error>),
}

impl From<serde_saphyr::Error> for YamlError {
    fn from(error: serde_saphyr::Error) -> Self {
        let has_too_many_aliases =
            matches!(error.original_error(), serde_saphyr::Error::AliasReplayLimitExceeded { .. });
        if has_too_many_aliases || error.budget_breach().is_some() {
            return Self::TooLarge { line: error.location().map_or(1, |location| location.line()) };
        }
        Self::Invalid(Box::new(error))
    }
}

/// Applies `<<`, and refuses a repeated key and a `!tag`.
pub(crate) fn parse(text: &str) -> Result<Value, YamlError> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_nodes: MAX_NODES,
            // A list or a map is one node, and two events.
            max_events: 2 * MAX_NODES,
            max_total_scalar_bytes: MAX_TEXT_BYTES,
            max_depth: MAX_DEPTH,
            max_aliases: MAX_NODES,
            max_anchors: MAX_NODES,
            max_merge_keys: MAX_NODES,
            // A manifest may well give one anchor to each of 200 tools.
            enforce_alias_anchor_ratio: false,
        },
        // `no`, `0755`, `1_000` and `0XFF` stay text.
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        allow_numeric_underscores: false,
        lowercase_radix_prefixes_only: true,
        reject_unsupported_tags: true,
        // A snippet would quote the line, which may hold a secret.
        with_snippet: false,
    };
    Ok(serde_saphyr::from_str_with_options(text, options)?)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn anchors_and_merges_are_copied_out() {
        let text = "a: &a {b: [1, -2, 0.5, true, ~, '[']}\nc: {<<: *a}\n";
        let inner = json!({"b": [1, -2, 0.5, true, null, "["]});
        assert_eq!(parse(text).unwrap(), json!({"a": inner, "c": inner}));
    }

    #[test]
    fn one_anchor_may_have_many_aliases() {
        let text = format!("a: &a x\nb: [{}]", "*a,".repeat(200));
        assert_eq!(parse(&text).unwrap()["b"], json!(vec!["x"; 200]));
    }

    #[test]
    fn aliases_that_multiply_are_refused() {
        let ninefold = |level: usize| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9));
        let text = format!("a0: &a0 x\n{}", (1..12).map(ninefold).collect::<String>());
        assert!(matches!(parse(&text), Err(YamlError::TooLarge { .. })));
    }

    #[test]
    fn a_file_of_comments_is_null() {
        assert_eq!(parse("# nothing\n").unwrap(), Value::Null);
    }

    #[test]
    fn the_spellings_of_yaml_1_1_are_text() {
        assert_eq!(parse("on: [no, 0755, 1_000, 0XFF]").unwrap(), json!({"on": ["no", "0755", "1_000", "0XFF"]}));
    }

    #[test]
    fn a_number_or_a_boolean_may_be_a_key() {
        assert_eq!(parse("80: http\ntrue: a").unwrap(), json!({"80": "http", "true": "a"}));
    }

    #[test]
    fn a_fault_names_its_line_and_does_not_quote_it() {
        for text in ["a: 1\na: secret", "a: 1\nb: !tag secret", "a: 1\nb: secret: c"] {
            let message = parse(text).unwrap_err().to_string();
            assert!(message.contains("line 2") && !message.contains("secret"), "{message}");
        }
    }
}
