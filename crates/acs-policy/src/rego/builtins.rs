//! Built-in functions that replace regorus's own, or fill a gap in them.
//!
//! Its expressions stop at 100 KiB compiled, which `\w{3}` exceeds, its globs misread `**` and
//! `:`, and one `numbers.range` can take all memory before the time limit is looked at.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use acs_core::canonical;
use anyhow::{Result, anyhow, ensure};
use regex::Regex;
use regorus::unstable::{self, Expr, Ref, Source, Span};
use regorus::{Engine, Value};

use super::pattern;

const MAX_RANGE: u64 = 1_000_000;
const MAX_CACHED_PATTERNS: usize = 1024;

/// `None` is for an argument of the wrong type, which OPA makes undefined. A pattern that does not
/// compile is an error here, though undefined in OPA: a typing slip must not turn a deny rule off.
type Builtin = fn(&Patterns, &[Value]) -> Option<Result<Value>>;

const BUILTINS: [(&str, u8, Builtin); 11] = [
    ("crypto.sha256", 1, sha256),
    ("glob.match", 3, glob_match),
    ("numbers.range", 2, range),
    ("numbers.range_step", 3, range),
    ("regex.find_all_string_submatch_n", 3, find_groups),
    ("regex.find_n", 3, find_n),
    ("regex.is_valid", 1, is_valid),
    ("regex.match", 2, is_match),
    ("regex.replace", 3, replace),
    ("regex.split", 2, split),
    ("sprintf", 2, sprintf),
];

pub(super) fn install(engine: &mut Engine) -> Result<()> {
    let patterns = Arc::new(Patterns::default());
    for (name, arity, builtin) in BUILTINS {
        let patterns = Arc::clone(&patterns);
        let call = move |args: Vec<Value>| builtin(&patterns, &args).unwrap_or(Ok(Value::Undefined));
        engine.add_extension(name.to_owned(), arity, Box::new(call))?;
    }
    Ok(())
}

/// Whether a policy can call `name`.
pub(super) fn exists(name: &str) -> bool {
    name == "print" || BUILTINS.iter().any(|(ours, ..)| *ours == name) || unstable::BUILTINS.contains_key(name)
}

/// Compiled expressions by their text in Rust's syntax.
#[derive(Default)]
struct Patterns(Mutex<HashMap<String, Arc<Regex>>>);

impl Patterns {
    fn go(&self, expression: &str) -> Result<Arc<Regex>> {
        let compiled = self.compile(pattern::from_go(expression));
        compiled.ok_or_else(|| anyhow!("a regular expression is invalid or too large"))
    }

    fn compile(&self, expression: String) -> Option<Arc<Regex>> {
        let cache = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(compiled) = cache().get(&expression) {
            return Some(Arc::clone(compiled));
        }
        let compiled = Arc::new(Regex::new(&expression).ok()?);
        let mut cache = cache();
        // Only a policy that builds patterns from its input gets this far.
        if cache.len() >= MAX_CACHED_PATTERNS {
            cache.clear();
        }
        cache.insert(expression, Arc::clone(&compiled));
        Some(compiled)
    }
}

fn text(args: &[Value], index: usize) -> Option<&str> {
    args.get(index)?.as_string().ok().map(AsRef::as_ref)
}

fn integer(args: &[Value], index: usize) -> Option<i64> {
    args.get(index)?.as_i64().ok()
}

/// A number of matches, where a negative one means all.
fn how_many(args: &[Value], index: usize) -> Option<usize> {
    integer(args, index).map(|count| usize::try_from(count).unwrap_or(usize::MAX))
}

fn array<T: Into<Value>>(items: impl Iterator<Item = T>) -> Value {
    items.map(Into::into).collect::<Vec<_>>().into()
}

fn is_valid(patterns: &Patterns, args: &[Value]) -> Option<Result<Value>> {
    let valid = text(args, 0).is_some_and(|expression| patterns.go(expression).is_ok());
    Some(Ok(valid.into()))
}

fn is_match(patterns: &Patterns, args: &[Value]) -> Option<Result<Value>> {
    let regex = patterns.go(text(args, 0)?);
    let subject = text(args, 1)?;
    Some(regex.map(|regex| regex.is_match(subject).into()))
}

fn find_n(patterns: &Patterns, args: &[Value]) -> Option<Result<Value>> {
    let regex = patterns.go(text(args, 0)?);
    let subject = text(args, 1)?;
    let count = how_many(args, 2)?;
    Some(regex.map(|regex| array(regex.find_iter(subject).take(count).map(|hit| hit.as_str()))))
}

fn find_groups(patterns: &Patterns, args: &[Value]) -> Option<Result<Value>> {
    let regex = patterns.go(text(args, 0)?);
    let subject = text(args, 1)?;
    let count = how_many(args, 2)?;
    let groups = |found: regex::Captures<'_>| array(found.iter().map(|hit| hit.map_or("", |hit| hit.as_str())));
    Some(regex.map(|regex| array(regex.captures_iter(subject).take(count).map(groups))))
}

fn replace(patterns: &Patterns, args: &[Value]) -> Option<Result<Value>> {
    let subject = text(args, 0)?;
    let regex = patterns.go(text(args, 1)?);
    let replacement = text(args, 2)?;
    Some(regex.map(|regex| regex.replace_all(subject, replacement).as_ref().into()))
}

fn split(patterns: &Patterns, args: &[Value]) -> Option<Result<Value>> {
    let regex = patterns.go(text(args, 0)?);
    let subject = text(args, 1)?;
    Some(regex.map(|regex| {
        // Unlike Rust, Go does not split at an empty match at either end.
        let at_edge = |at| at == 0 || at == subject.len();
        let cuts = regex.find_iter(subject).filter(|hit| !(hit.is_empty() && at_edge(hit.start())));
        let mut start = 0;
        let bounds = cuts.map(|hit| (hit.start(), hit.end())).chain([(subject.len(), 0)]);
        array(bounds.map(|(end, next)| &subject[std::mem::replace(&mut start, next)..end]))
    }))
}

fn glob_match(patterns: &Patterns, args: &[Value]) -> Option<Result<Value>> {
    let delimiters = match args.get(1)? {
        Value::Null => String::new(),
        Value::Array(listed) if listed.is_empty() => ".".to_owned(),
        listed => {
            let listed = listed.as_array().ok()?.iter();
            let texts = listed.map(|item| item.as_string().ok().map(AsRef::as_ref));
            texts.collect::<Option<Vec<&str>>>()?.concat()
        }
    };
    let subject = text(args, 2)?;
    let regex = patterns.compile(pattern::from_glob(text(args, 0)?, &delimiters));
    let matched = regex.map(|regex| regex.is_match(subject).into());
    Some(matched.ok_or_else(|| anyhow!("a glob is invalid")))
}

fn range(_: &Patterns, args: &[Value]) -> Option<Result<Value>> {
    let step = if args.len() > 2 { integer(args, 2)? } else { 1 };
    let step = u64::try_from(step).ok().filter(|step| *step > 0)?;
    Some(bounded_range(integer(args, 0)?, integer(args, 1)?, step))
}

fn bounded_range(from: i64, to: i64, step: u64) -> Result<Value> {
    let steps = from.abs_diff(to) / step;
    ensure!(steps < MAX_RANGE, "a range has over {MAX_RANGE} numbers");
    let stride = i128::from(step) * if from <= to { 1 } else { -1 };
    let nth = |index| i128::from(from) + i128::from(index) * stride;
    Ok(array((0..=steps).map(nth)))
}

fn sha256(_: &Patterns, args: &[Value]) -> Option<Result<Value>> {
    Some(Ok(canonical::hash_bytes(text(args, 0)?.as_bytes()).into()))
}

/// OPA's always gives a string. regorus's fails on `%-8s` or a missing value, and so would undefine
/// a deny with such a message. The text then comes from plain `%v` verbs, or is the format itself.
fn sprintf(patterns: &Patterns, args: &[Value]) -> Option<Result<Value>> {
    let format = text(args, 0)?;
    let values = args.get(1).filter(|values| values.as_array().is_ok())?;
    let with_plain_verbs = || {
        let verb = patterns.compile("%[-+# 0-9.]*[a-zA-Z]".to_owned())?;
        let pieces: Vec<_> = format.split("%%").map(|piece| verb.replace_all(piece, "%v")).collect();
        regorus_sprintf(&pieces.join("%%"), values)
    };
    Some(Ok(regorus_sprintf(format, values).or_else(with_plain_verbs).unwrap_or_else(|| format.into())))
}

fn regorus_sprintf(format: &str, values: &Value) -> Option<Value> {
    // It wants places in a source file, though only for the errors that are dropped here.
    static NOWHERE: LazyLock<Option<Ref<Expr>>> = LazyLock::new(|| {
        let source = Source::from_contents(String::new(), "null".to_owned()).ok()?;
        let span = Span { source, line: 1, col: 1, start: 0, end: 4 };
        Some(Ref::new(Expr::Null { span, value: Value::Null, eidx: 0 }))
    });
    let (nowhere, (sprintf, _)) = (NOWHERE.as_ref()?, unstable::BUILTINS.get("sprintf")?);
    sprintf(nowhere.span(), &[nowhere.clone(), nowhere.clone()], &[format.into(), values.clone()], true).ok()
}
