//! Which parameter gets each argument. The rules are those of Microsoft's `about_Parameters`.

use super::data::Data;
use crate::value::Value;

/// The parameters that every cmdlet has, written as in `tables/cmdlets.toml`.
const COMMON: Signature<'static> = Signature {
    positional: "",
    valued: "erroraction|ea warningaction|wa informationaction|infa progressaction|proga errorvariable|ev \
        warningvariable|wv informationvariable|iv outvariable|ov outbuffer|ob pipelinevariable|pv",
    switches: "whatif|wi confirm|cf verbose|vb debug|db",
};

/// An argument with its value.
#[derive(Clone)]
pub(super) enum Given {
    /// `-Force`, or with a value `-Force:$false`.
    Named(String, Option<Data>),
    Plain(Data),
}

impl Given {
    /// An argument that comes from another shell, as in `pwsh -File a.ps1 -Force`.
    pub(super) fn of_word(word: &Value) -> Self {
        let Some(name) = word.strip_prefix('-').filter(|name| name.starts_with(char::is_alphabetic)) else {
            return Self::Plain(word.clone().into());
        };
        match name.split_once(':') {
            Some((name, "$false")) => Self::Named(name.to_owned(), Some(Data::of_truth(Some(false)))),
            Some((name, value)) => Self::Named(name.to_owned(), Some(word.with_text(value).into())),
            None => Self::Named(name.to_owned(), None),
        }
    }

    /// The words that a program would get.
    pub(super) fn words(&self) -> Vec<Value> {
        match self {
            Self::Named(name, None) => vec![format!("-{name}").into()],
            Self::Named(name, Some(value)) => vec![Value::join([&format!("-{name}").into(), &value.joined(",")], ":")],
            Self::Plain(value) => value.texts(),
        }
    }
}

/// A command's parameters, in lower case. Blanks separate them, and `|` the names of one: `literalpath|lp filter`.
#[derive(Clone, Copy)]
pub(super) struct Signature<'a> {
    /// Those that take the arguments with no name, in order.
    pub(super) positional: &'a str,
    pub(super) valued: &'a str,
    pub(super) switches: &'a str,
}

impl<'a> Signature<'a> {
    /// The first name of the parameter that `-written` means, and whether that is a switch.
    ///
    /// PowerShell refuses a start that fits several, such as the `-f` of `Remove-Item`. We take the switch, so that the
    /// next word is still judged.
    pub(super) fn find(&self, written: &str) -> Option<(&'a str, bool)> {
        let written = written.to_lowercase();
        let all = || [*self, COMMON].into_iter().flat_map(Self::parameters);
        let exact = all().find(|(names, _)| names.split('|').any(|name| name == written));
        let shortened = || all().find(|(names, _)| names.split('|').any(|name| name.starts_with(&written)));
        exact.or_else(shortened).map(|(names, is_switch)| (first_name(names), is_switch))
    }

    fn parameters(self) -> impl Iterator<Item = (&'a str, bool)> {
        let valued = self.positional.split_whitespace().chain(self.valued.split_whitespace());
        self.switches.split_whitespace().map(|names| (names, true)).chain(valued.map(|names| (names, false)))
    }

    pub(super) fn bind(&self, arguments: &[Given]) -> Bound {
        let mut bound = Bound::default();
        let mut unnamed = Vec::new();
        let mut arguments = arguments.iter().peekable();
        while let Some(argument) = arguments.next() {
            match argument {
                Given::Plain(value) => unnamed.push(value.clone()),
                Given::Named(written, attached) => {
                    let Some((name, is_switch)) = self.find(written) else { continue };
                    let next =
                        arguments.next_if(|next| !is_switch && attached.is_none() && matches!(next, Given::Plain(_)));
                    let value = match (attached, next) {
                        (Some(value), _) | (_, Some(Given::Plain(value))) => value.clone(),
                        _ => Data::of_truth(Some(true)),
                    };
                    // In `Remove-Item @options -Path a`, both may give a path.
                    match bound.named.iter_mut().find(|(known, _)| known == name) {
                        Some((_, earlier)) if is_switch => *earlier = Data::unknown(),
                        Some((_, earlier)) => earlier.push(value),
                        None => bound.named.push((name.to_owned(), value)),
                    }
                }
            }
        }
        let mut unnamed = unnamed.into_iter();
        for name in self.positional.split_whitespace().map(first_name) {
            if bound.get(name).is_none() {
                bound.named.extend(unnamed.next().map(|value| (name.to_owned(), value)));
            }
        }
        bound.others = unnamed.collect();
        bound
    }
}

/// The values of a command's parameters.
#[derive(Default)]
pub(super) struct Bound {
    named: Vec<(String, Data)>,
    /// The arguments that were left over, which a function gets as `$args`.
    pub(super) others: Vec<Data>,
}

impl Bound {
    pub(super) fn get(&self, name: &str) -> Option<&Data> {
        self.named.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    /// Whether a switch may be on. It is off in `-Recurse:$false`.
    pub(super) fn has(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value.truth() != Some(false))
    }

    pub(super) fn texts(&self, name: &str) -> Vec<Value> {
        self.get(name).map(Data::texts).unwrap_or_default()
    }

    /// The value of `name`, and then all that was left over.
    pub(super) fn with_others(&self, name: &str) -> Data {
        let mut all = self.get(name).cloned().unwrap_or_default();
        self.others.iter().for_each(|other| all.push(other.clone()));
        all
    }
}

fn first_name(names: &str) -> &str {
    names.split('|').next().unwrap_or(names)
}
