//! What is known at one point of a file of Python or JavaScript.

use std::collections::HashMap;

use super::library::Data;
use super::tokens::{Language, Token};
use crate::script_files::ScriptFile;
use crate::value::Value;

pub(super) type Tokens<'a> = &'a [Token<'a>];

pub(super) struct Program<'a> {
    pub(super) file: &'a ScriptFile,
    pub(super) language: Language,
    pub(super) variables: HashMap<String, Data>,
    pub(super) functions: HashMap<&'a str, Function<'a>>,
    /// What each imported name stands for.
    pub(super) aliases: HashMap<&'a str, String>,
    /// The functions that are being followed, so that none is entered twice.
    pub(super) running: Vec<&'a str>,
    /// The variables that were assigned, in order. A branch leaves its own unknown.
    pub(super) assigned: Vec<String>,
    /// Whether an arm of the last `if` has run, if that is known. Its `else` depends on it.
    pub(super) is_arm_taken: Option<bool>,
}

#[derive(Clone, Copy)]
pub(super) struct Function<'a> {
    pub(super) parameters: Tokens<'a>,
    pub(super) body: Tokens<'a>,
}

impl<'a> Program<'a> {
    pub(super) fn new(file: &'a ScriptFile, language: Language) -> Self {
        let path = Data::Text(Value::from(&file.path).text);
        let folder = Data::Text(Value::from(&file.path.parent()).text);
        let own_paths = ["__file__", "__filename", "import.meta.url"].map(|name| (name.to_owned(), path.clone()));
        let own_folders = ["__dirname", "import.meta.dirname"].map(|name| (name.to_owned(), folder.clone()));
        let variables = own_paths.into_iter().chain(own_folders).collect();
        Self {
            file,
            language,
            variables,
            functions: HashMap::new(),
            aliases: HashMap::new(),
            running: Vec::new(),
            assigned: Vec::new(),
            is_arm_taken: None,
        }
    }

    /// The same with what follows the file's name on the command line.
    pub(super) fn with_arguments(mut self, args: &[Value]) -> Self {
        let (name, before) = if self.language == Language::Python { ("sys.argv", 1) } else { ("process.argv", 2) };
        let words = std::iter::repeat_n(String::new(), before).chain(args.iter().map(|arg| arg.text.clone()));
        self.variables.insert(name.to_owned(), Data::List(words.collect()));
        self
    }

    pub(super) fn assign(&mut self, name: &str, data: Data) {
        self.variables.insert(name.to_owned(), data);
        self.assigned.push(name.to_owned());
    }
}

impl<'a> Function<'a> {
    /// Reads `def f(a): …`, `function f(a) {…}` or `async (a) => …`, and gives its name too, if it has one.
    pub(super) fn parse(tokens: Tokens<'a>) -> Option<(&'a str, Self)> {
        let tokens = if tokens.first()?.word() == "async" { &tokens[1..] } else { tokens };
        let (first, rest) = tokens.split_first()?;
        if matches!(first.word(), "def" | "function") {
            let parameters = rest.iter().find_map(|token| token.group('('))?;
            let body = rest.iter().find_map(|token| token.group('{')).unwrap_or_default();
            return Some((rest.first()?.word(), Self { parameters, body }));
        }
        let is_typed = first.group('(').is_some() && rest.first()?.word() == ":";
        let arrow = rest.iter().take(if is_typed { 8 } else { 1 }).position(|token| token.word() == "=>")?;
        let parameters = first.group('(').unwrap_or(&tokens[..1]);
        let body = &rest[arrow + 1..];
        Some(("", Self { parameters, body: body.first()?.group('{').unwrap_or(body) }))
    }
}
