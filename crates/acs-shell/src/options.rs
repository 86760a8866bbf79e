//! The option grammar that most programs share.
//!
//! A program's table lists only the options that take a value, such as `"-o --output"`. Short
//! options may be clustered, a value may be attached, and `--` ends the options.

use crate::value::Value;
use crate::wildcard::listed;

/// A program's arguments, told apart.
#[derive(Default)]
pub(crate) struct Options<'a> {
    given: Vec<(String, Option<Value>)>,
    pub(crate) operands: Vec<&'a Value>,
    /// How many operands came before `--`, if it was there.
    pub(crate) dashes: Option<usize>,
}

impl<'a> Options<'a> {
    /// Options may come anywhere, as with GNU tools.
    pub(crate) fn parse(mut args: &'a [Value], valued: &str) -> Self {
        let mut options = Self::default();
        loop {
            args = options.take_leading(args, valued);
            if options.dashes.is_some() {
                options.operands.extend(args);
                return options;
            }
            let Some((operand, rest)) = args.split_first() else { return options };
            options.operands.push(operand);
            args = rest;
        }
    }

    /// Options end at the first operand, as with a wrapper. Returns the arguments from there on.
    pub(crate) fn leading(args: &'a [Value], valued: &str) -> (Self, &'a [Value]) {
        let mut options = Self::default();
        let rest = options.take_leading(args, valued);
        (options, rest)
    }

    /// Whether any of `names` was given. A name may end in `*`.
    pub(crate) fn has(&self, names: &str) -> bool {
        self.given.iter().any(|(name, _)| listed(names, name))
    }

    /// How often any of `names` was given: twice in `-ff`.
    pub(crate) fn count(&self, names: &str) -> usize {
        self.given.iter().filter(|(name, _)| listed(names, name)).count()
    }

    /// The value of the last of `names`.
    pub(crate) fn value(&self, names: &str) -> Option<&Value> {
        self.given.iter().rev().filter(|(name, _)| listed(names, name)).find_map(|(_, value)| value.as_ref())
    }

    pub(crate) fn values<'s>(&'s self, names: &'s str) -> impl Iterator<Item = &'s Value> {
        self.given.iter().filter(move |(name, _)| listed(names, name)).filter_map(|(_, value)| value.as_ref())
    }

    /// Each option with its value, in order.
    pub(crate) fn given(&self) -> &[(String, Option<Value>)] {
        &self.given
    }

    /// The text of an operand, or nothing.
    pub(crate) fn operand(&self, index: usize) -> &'a str {
        self.operands.get(index).map_or("", |operand| &operand.text)
    }

    pub(crate) fn operands_from(&self, index: usize) -> &[&'a Value] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// The same as a command line of its own.
    pub(crate) fn cloned_operands_from(&self, index: usize) -> Vec<Value> {
        self.operands_from(index).iter().copied().cloned().collect()
    }

    fn take_leading(&mut self, mut args: &'a [Value], valued: &str) -> &'a [Value] {
        while let Some((arg, rest)) = args.split_first() {
            if !arg.starts_with('-') || arg.len() == 1 {
                break;
            }
            args = rest;
            if arg.text == "--" {
                self.dashes = Some(self.operands.len());
                break;
            }
            if self.take_option(arg, valued)
                && let (Some((value, rest)), Some(last)) = (args.split_first(), self.given.last_mut())
            {
                last.1 = Some(value.clone());
                args = rest;
            }
        }
        args
    }

    /// Records one argument's options, and says whether the next argument is a value.
    fn take_option(&mut self, arg: &Value, valued: &str) -> bool {
        // No real cluster is longer; the rest of such an argument is a value.
        const LONGEST_CLUSTER: usize = 16;
        let (name, attached) = match arg.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (arg.text.as_str(), None),
        };
        let takes_value = listed(valued, name);
        if name.starts_with("--") || (takes_value && name.len() > 2) {
            self.given.push((name.to_owned(), attached.map(|value| arg.with_text(value))));
            return takes_value && attached.is_none();
        }
        for (at, letter) in arg.char_indices().skip(1).take(LONGEST_CLUSTER) {
            let name = format!("-{letter}");
            if listed(valued, &name) {
                let attached = &arg[at + letter.len_utf8()..];
                self.given.push((name, (!attached.is_empty()).then(|| arg.with_text(attached))));
                return attached.is_empty();
            }
            self.given.push((name, None));
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clusters_values_and_dashes_are_told_apart() {
        let args = ["a", "-rfo", "out", "-n5", "--level=3", "--name", "-x", "--", "-b"].map(Value::from);
        let options = Options::parse(&args, "-o -n --name");
        assert!(options.has("-r") && options.has("--lev*") && !options.has("-x -b -5"));
        let value = |name| options.value(name).map(|value| value.text.as_str());
        assert_eq!(["-o", "-n", "--level", "--name"].map(value), ["out", "5", "3", "-x"].map(Some));
        assert_eq!((options.operand(0), options.operand(1), options.dashes), ("a", "-b", Some(1)));
    }
}
