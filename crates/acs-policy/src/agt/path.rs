//! AGT's paths: a root such as `$snap`, then any number of `.name`, `[0]` and `["a.b"]`.

use acs_core::text;
use serde_json::Value;

use super::failure::{Code, Failure};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Root {
    Snapshot,
    Input,
    Target,
    Tool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Segment {
    Member(String),
    Index(usize),
}

#[derive(Debug, Clone)]
pub(super) struct Path {
    pub(super) text: String,
    pub(super) root: Root,
    segments: Vec<Segment>,
}

impl Path {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (root, mut rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
        let root = match root {
            "$" | "$snap" => Root::Snapshot,
            "$pi" => Root::Input,
            "$policy_target" | "$target" => Root::Target,
            "$tool" => Root::Tool,
            _ => return None,
        };
        let mut segments = Vec::new();
        while !rest.is_empty() {
            let (segment, after) = Segment::parse(rest)?;
            segments.push(segment);
            rest = after;
        }
        let text = text.to_owned();
        Some(Self { text, root, segments })
    }

    /// The part after the root, as a JSON Pointer.
    pub(super) fn pointer(&self) -> String {
        let token = |segment: &Segment| match segment {
            Segment::Member(name) => format!("/{}", text::pointer_token(name)),
            Segment::Index(index) => format!("/{index}"),
        };
        self.segments.iter().map(token).collect()
    }

    /// Follows the path from `root`, the value that its root stands for.
    pub(super) fn resolve<'a>(&self, root: &'a Value) -> Result<&'a Value, Failure> {
        let path = &self.text;
        let missing = || Code::PathMissing.because(format!("this step has nothing at {path}"));
        (self.segments.iter()).try_fold(root, |value, segment| match (segment, value) {
            (Segment::Member(name), Value::Object(object)) => object.get(name).ok_or_else(missing),
            (Segment::Index(index), Value::Array(array)) => array.get(*index).ok_or_else(missing),
            _ => Err(Code::PathTypeMismatch.because(format!("{path} does not fit this step"))),
        })
    }

    /// Replaces the value that the path leads to, which must exist.
    pub(super) fn replace(&self, root: &mut Value, value: Value) -> Option<()> {
        self.resolve(root).ok()?;
        *root.pointer_mut(&self.pointer())? = value;
        Some(())
    }
}

impl Segment {
    /// The segment that `text` starts with, and what follows it.
    fn parse(text: &str) -> Option<(Self, &str)> {
        if let Some(text) = text.strip_prefix('.') {
            let (name, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
            return (!name.is_empty()).then(|| (Self::Member(name.to_owned()), rest));
        }
        let text = text.strip_prefix('[')?;
        if text.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(text).into_iter();
            let name = strings.next()?.ok()?;
            let rest = text[strings.byte_offset()..].strip_prefix(']')?;
            return Some((Self::Member(name), rest));
        }
        let (index, rest) = text.split_once(']')?;
        Some((Self::Index(index.parse().ok()?), rest))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn paths_resolve_without_coercion() {
        let root = json!({"a": [{"b.]/": 7}], "0": null});
        let find = |text| {
            let found = Path::parse(text).unwrap().resolve(&root);
            found.cloned().map_err(|failure| failure.code)
        };
        assert_eq!(find(r#"$snap.a[0]["b.]/"]"#), Ok(json!(7)));
        assert_eq!(find("$.a[1]"), Err(Code::PathMissing));
        assert_eq!(find("$.a.0"), Err(Code::PathTypeMismatch));
        assert_eq!(find("$.0.x"), Err(Code::PathTypeMismatch));
    }

    #[test]
    fn malformed_paths_are_refused() {
        for text in ["", "a", "$targets", "$.", "$..a", "$.a[-1]", "$.a[0", "$.a[0]b", "$[\"a]"] {
            assert!(Path::parse(text).is_none(), "{text}");
        }
    }
}
