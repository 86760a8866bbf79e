//! A parsed script.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::facts::Source;

pub(crate) type Script = Vec<List>;

/// Pipelines that `&&` and `||` join.
#[derive(Debug, Default)]
pub(crate) struct List {
    pub(crate) pipelines: Vec<Pipeline>,
    /// It ends in `&`, so it runs in a subshell.
    pub(crate) is_background: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Pipeline {
    pub(crate) commands: Vec<Command>,
    /// It follows `||`, so it runs only if what came before failed. Any other runs only if that succeeded.
    pub(crate) is_fallback: bool,
    /// It starts with `!`.
    pub(crate) is_negated: bool,
}

#[derive(Debug)]
pub(crate) struct Command {
    pub(crate) kind: Kind,
    pub(crate) redirects: Vec<Redirect>,
    /// Where it starts, if the source is a file.
    pub(crate) line: Option<usize>,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    Subshell(Script),
    Group(Script),
    /// The last arm is the `else`, which has no condition.
    If(Vec<Arm>),
    Case {
        subject: Word,
        arms: Vec<CaseArm>,
        /// Whether an arm ends in `;&` or `;;&`, and so goes on to the next.
        falls_through: bool,
    },
    /// With no `words`, the loop is over the positional parameters.
    For {
        name: String,
        words: Option<Vec<Word>>,
        body: Script,
        /// It is a `select`, so a person picks the word.
        is_menu: bool,
    },
    While {
        condition: Script,
        body: Script,
        is_until: bool,
    },
    Function {
        name: String,
        body: Rc<Command>,
    },
    /// The words and operators in `[[ … ]]`.
    Test(Vec<Word>),
    /// `(( … ))`
    Arithmetic(Word),
}

/// A function that a script has defined.
pub(crate) struct Function {
    pub(crate) body: Rc<Command>,
    pub(crate) was_called: bool,
    /// Where it is defined, if that is in a file.
    pub(crate) source: Option<Source>,
}

#[derive(Debug)]
pub(crate) struct Arm {
    pub(crate) condition: Script,
    pub(crate) body: Script,
}

#[derive(Debug)]
pub(crate) struct CaseArm {
    pub(crate) patterns: Vec<Word>,
    pub(crate) body: Script,
}

#[derive(Debug)]
pub(crate) struct Assignment {
    pub(crate) name: String,
    pub(crate) append: bool,
    pub(crate) value: Assigned,
}

#[derive(Debug)]
pub(crate) enum Assigned {
    Scalar(Word),
    Array(Vec<Word>),
}

#[derive(Debug)]
pub(crate) enum Redirect {
    Read(Word),
    Write {
        target: Word,
        append: bool,
        stdout: bool,
    },
    HereString(Word),
    /// The body follows the end of the line, so it is filled in later.
    HereDocument(Rc<OnceCell<Word>>),
}

pub(crate) type Word = Vec<Part>;

#[derive(Debug)]
pub(crate) enum Part {
    /// Unquoted text, where braces and a tilde have meaning.
    Bare(String),
    Quoted(String),
    Parameter {
        name: String,
        operation: Operation,
        quoted: bool,
    },
    Substitution {
        script: Script,
        quoted: bool,
    },
    /// `<(…)` or `>(…)`.
    Process(Script),
    Arithmetic(Word),
}

/// What `${name…}` does with the value.
#[derive(Debug)]
pub(crate) enum Operation {
    Plain,
    /// `:?`, which ends the shell if the parameter is not set.
    Required,
    /// `:-`, and `:=`, which also assigns.
    Default {
        word: Word,
        assign: bool,
    },
    /// `:+`
    Alternative(Word),
    /// `%` and `%%`
    TrimEnd {
        pattern: Word,
        longest: bool,
    },
    /// `#` and `##`
    TrimStart {
        pattern: Word,
        longest: bool,
    },
    /// Anything else. The word is kept for the substitutions in it.
    Other(Word),
}

impl Command {
    pub(super) fn bare(kind: Kind) -> Self {
        Self { kind, redirects: Vec::new(), line: None }
    }

    pub(super) fn into_script(self) -> Script {
        let pipeline = Pipeline { commands: vec![self], ..Pipeline::default() };
        vec![List { pipelines: vec![pipeline], is_background: false }]
    }
}
