//! A parsed script. Chains of operators and members are lists, so only brackets make the tree deeper.

use std::cell::Cell;
use std::rc::Rc;

use crate::jump::Jump;

pub(crate) type Body = Vec<Statement>;

/// A script, a function's body or a `{ … }`.
pub(crate) struct Block {
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) body: Body,
    pub(crate) was_followed: Cell<bool>,
}

impl Block {
    /// Takes the parameters from the `param(…)` in `body`.
    pub(super) fn of(mut body: Body) -> Self {
        let mut parameters = Vec::new();
        for statement in &mut body {
            if let Kind::Parameters(declared) = &mut statement.kind {
                parameters.append(declared);
            }
        }
        Self { parameters, body, was_followed: Cell::new(false) }
    }
}

/// `[string] $Path = 'out'`
pub(crate) struct Parameter {
    pub(crate) name: String,
    pub(crate) types: Vec<Prefix>,
    pub(crate) default: Option<Expression>,
}

pub(crate) struct Statement {
    /// Counted from 1.
    pub(crate) line: usize,
    pub(crate) kind: Kind,
}

pub(crate) enum Kind {
    /// `a | b && c`
    Pipelines(Vec<Pipeline>),
    /// `$a = …`. The operator is `+` for `+=`, and empty for `=`.
    Assignment {
        target: Expression,
        operator: &'static str,
        value: Box<Statement>,
    },
    If {
        arms: Vec<(Statement, Body)>,
        otherwise: Body,
    },
    /// `foreach ($name in …) { … }`
    Each {
        name: String,
        items: Box<Statement>,
        body: Body,
    },
    /// `while`, `for` and `do`. `start` surely runs, and `turn` may run any number of times.
    Loop {
        start: Body,
        turn: Body,
    },
    Switch {
        subject: Body,
        is_exact: bool,
        arms: Vec<(Expression, Body)>,
    },
    /// `try`, and the like: a `trap` has only a handler, and a `process` block only a body.
    Try {
        body: Body,
        handlers: Vec<Body>,
        finally: Body,
    },
    Function {
        name: String,
        block: Rc<Block>,
    },
    /// A class or an enum, with its initial values and its methods.
    Type(Vec<Expression>),
    Parameters(Vec<Parameter>),
    /// `exit`, `throw`, `return`, `break` or `continue`.
    Jump(Jump, Body),
}

pub(crate) struct Pipeline {
    pub(crate) stages: Vec<Stage>,
    /// Whether it follows `||`.
    pub(crate) is_fallback: bool,
}

pub(crate) struct Stage {
    pub(crate) action: Action,
    pub(crate) redirects: Vec<Redirect>,
}

pub(crate) enum Action {
    Expression(Expression),
    /// `is_dotted` is for `. ./lib.ps1`, which runs in the caller's scope.
    Command {
        name: Expression,
        is_dotted: bool,
        arguments: Vec<Argument>,
    },
}

/// `> out.txt` or `2>> errors.txt`.
pub(crate) struct Redirect {
    pub(crate) target: Expression,
    pub(crate) appends: bool,
    pub(crate) takes_output: bool,
}

pub(crate) enum Argument {
    /// `-Force` or `-Force:$false`, without the dash.
    Named(String, Option<Expression>),
    Plain(Expression),
    /// `@options`
    Splat(String),
    /// What follows `--%`.
    Verbatim(String),
}

pub(crate) enum Expression {
    Text(String),
    /// A string or a word with variables in it.
    Template(Vec<Expression>),
    /// As it was written, without the `$`: `env:TEMP`.
    Variable(String),
    /// `[IO.File]`, in lower case.
    Type(String),
    /// `(…)` or `$(…)`.
    Group(Body),
    /// `@(…)`
    Array(Body),
    /// `a, b`
    List(Vec<Expression>),
    /// `@{ key = value }`
    Table(Vec<(Expression, Statement)>),
    Block(Rc<Block>),
    Prefixed(Vec<Prefix>, Box<Expression>),
    Suffixed(Box<Expression>, Vec<Suffix>),
    /// `a + b - c`, read from the left. Operators are in lower case, and without a dash if they are words.
    Operations(Box<Expression>, Vec<(String, Expression)>),
    /// `test ? a : b`
    Choice(Box<[Expression; 3]>),
}

pub(crate) enum Prefix {
    Operator(String),
    /// A cast, or an attribute with its arguments.
    Type(String, Vec<Expression>),
}

pub(crate) enum Suffix {
    /// `.Name`, or with arguments `.Delete($true)`. The same after `::`.
    Member(Expression, Option<Vec<Expression>>),
    Index(Expression),
    /// `++` or `--`.
    Count,
}
