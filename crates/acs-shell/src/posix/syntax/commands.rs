//! Lists, pipelines, and simple and compound commands.

use std::rc::Rc;

use super::cursor::{Parsed, Parser, ends_word, in_name};
use super::tree::{Arm, Assigned, Assignment, CaseArm, Command, Kind, List, Part, Pipeline, Script, Word};

const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];
const DECLARERS: [&str; 5] = ["export", "local", "declare", "typeset", "readonly"];

#[derive(Default)]
struct Prefixes {
    is_negated: bool,
    is_coprocess: bool,
}

impl Parser<'_> {
    /// Parses to the end of the source.
    pub(super) fn program(&mut self, script: &mut Script) -> Parsed<()> {
        self.list_into(script)?;
        if self.peek().is_some() { Err(self.expected("a command")) } else { Ok(()) }
    }

    /// Parses commands up to a closing word or bracket, which is left for the caller.
    pub(super) fn list(&mut self) -> Parsed<Script> {
        let mut script = Script::new();
        self.nested(|parser| parser.list_into(&mut script))?;
        Ok(script)
    }

    fn list_into(&mut self, script: &mut Script) -> Parsed<()> {
        loop {
            self.skip_lines()?;
            if self.at_list_end() {
                return Ok(());
            }
            // zsh allows an empty command, as in `a; ; b`.
            if self.eat(";") {
                continue;
            }
            let list = script.push_mut(List::default());
            self.and_or(list)?;
            if self.at_list_end() {
                continue;
            }
            // zsh also has `&!` and `&|`.
            if ["&!", "&|", "&"].iter().any(|end| self.eat(end)) {
                list.is_background = true;
            } else if !self.eat(";") && self.peek() != Some(b'\n') {
                return Err(self.expected("`;` or a new line"));
            }
        }
    }

    fn at_list_end(&self) -> bool {
        matches!(self.rest().as_bytes(), [] | [b')', ..] | [b';', b';' | b'&' | b'|', ..])
            || CLOSERS.iter().any(|closer| self.at_keyword(closer))
    }

    pub(super) fn and_or(&mut self, list: &mut List) -> Parsed<()> {
        let mut is_fallback = false;
        loop {
            let prefixes = self.prefixes();
            list.is_background |= prefixes.is_coprocess;
            list.pipelines.push(Pipeline { commands: self.pipeline()?, is_fallback, is_negated: prefixes.is_negated });
            is_fallback = self.eat("||");
            if !is_fallback && !self.eat("&&") {
                return Ok(());
            }
            self.skip_lines()?;
            // zsh runs `a &&` as `a`.
            if self.peek().is_none() {
                return Ok(());
            }
        }
    }

    fn pipeline(&mut self) -> Parsed<Vec<Command>> {
        let mut commands = vec![self.command()?];
        while !self.rest().starts_with("||") && (self.eat("|&") || self.eat("|")) {
            self.skip_lines()?;
            commands.push(self.command()?);
        }
        Ok(commands)
    }

    fn command(&mut self) -> Parsed<Command> {
        self.prefixes();
        let line = self.line();
        let Some(kind) = self.compound()? else {
            return Ok(Command { line, ..self.simple()? });
        };
        let mut command = Command { line, ..Command::bare(kind) };
        self.skip_blanks();
        while self.redirect(&mut command.redirects)? {
            self.skip_blanks();
        }
        Ok(command)
    }

    /// Reads `!`, `coproc` and the keyword `time`. With options, `time` is left as a program.
    fn prefixes(&mut self) -> Prefixes {
        let mut prefixes = Prefixes::default();
        loop {
            self.skip_blanks();
            let timed = self.at_keyword("time")
                && self.rest()[4..].trim_start_matches(' ').starts_with(|c| c == '(' || (c != '-' && !ends_word(c)));
            if self.eat_keyword("!") {
                prefixes.is_negated = !prefixes.is_negated;
            } else if self.eat_keyword("coproc") {
                prefixes.is_coprocess = true;
            } else if !(timed && self.eat("time")) {
                return prefixes;
            }
        }
    }

    fn compound(&mut self) -> Parsed<Option<Kind>> {
        let kind = if let Some(expression) = self.arithmetic()? {
            Kind::Arithmetic(expression)
        } else if self.rest().starts_with("() {") && self.eat("()") {
            self.anonymous_function()?
        } else if self.eat("(") {
            let body = self.list()?;
            self.expect(")")?;
            Kind::Subshell(body)
        } else if self.eat_keyword("{") {
            let mut group = self.list_until("}")?;
            self.always_part(&mut group)?;
            Kind::Group(group)
        } else if self.eat_keyword("repeat") {
            self.repeat_loop()?
        } else if self.eat_keyword("foreach") {
            self.foreach_loop()?
        } else if self.eat_keyword("if") {
            self.conditional()?
        } else if self.eat_keyword("for") {
            self.for_loop(false)?
        } else if self.eat_keyword("select") {
            self.for_loop(true)?
        } else if self.eat_keyword("while") {
            self.while_loop(false)?
        } else if self.eat_keyword("until") {
            self.while_loop(true)?
        } else if self.eat_keyword("case") {
            self.case()?
        } else if self.eat_keyword("[[") {
            self.test()?
        } else if self.eat_keyword("function") {
            self.skip_blanks();
            let name = self.take_while(|c| !ends_word(c));
            self.eat_empty_parentheses();
            self.function(name)?
        } else {
            return Ok(None);
        };
        Ok(Some(kind))
    }

    pub(super) fn list_until(&mut self, closer: &str) -> Parsed<Script> {
        let script = self.list()?;
        self.expect_keyword(closer)?;
        Ok(script)
    }

    pub(super) fn conditional(&mut self) -> Parsed<Kind> {
        let mut arms = Vec::new();
        let mut condition = Script::new();
        self.skip_blanks();
        if self.at_keyword("[[") || self.rest().starts_with("((") {
            self.nested(|parser| parser.and_or(condition.push_mut(List::default())))?;
            if self.at_keyword("{") {
                return self.arms_in_braces(condition);
            }
            condition[0].is_background |= self.eat("&");
        }
        loop {
            condition.append(&mut self.list_until("then")?);
            arms.push(Arm { condition: std::mem::take(&mut condition), body: self.list()? });
            if !self.eat_keyword("elif") {
                break;
            }
        }
        let body = if self.eat_keyword("else") { self.list()? } else { Script::new() };
        arms.push(Arm { condition: Script::new(), body });
        self.expect_keyword("fi")?;
        Ok(Kind::If(arms))
    }

    fn while_loop(&mut self, is_until: bool) -> Parsed<Kind> {
        Ok(Kind::While { condition: self.list_until("do")?, body: self.list_until("done")?, is_until })
    }

    fn for_loop(&mut self, is_menu: bool) -> Parsed<Kind> {
        self.skip_blanks();
        if let Some(header) = self.arithmetic()? {
            let name = counter_name(&header);
            let words = Some(vec![vec![Part::Arithmetic(header)]]);
            return Ok(Kind::For { name, words, body: self.loop_body()?, is_menu });
        }
        let name = self.take_while(in_name).to_owned();
        if name.is_empty() {
            return Err(self.expected("a variable's name"));
        }
        self.skip_lines()?;
        let words = if self.eat("(") {
            Some(self.array()?)
        } else if self.eat_keyword("in") {
            Some(self.words()?)
        } else {
            None
        };
        Ok(Kind::For { name, words, body: self.loop_body()?, is_menu })
    }

    /// `do … done`, or the single command that zsh allows in its place.
    pub(super) fn loop_body(&mut self) -> Parsed<Script> {
        self.skip_blanks();
        self.eat(";");
        self.skip_lines()?;
        if self.eat_keyword("do") { self.list_until("done") } else { Ok(self.nested(Self::command)?.into_script()) }
    }

    fn case(&mut self) -> Parsed<Kind> {
        self.skip_blanks();
        let subject = self.required_word()?;
        self.skip_lines()?;
        self.expect_keyword("in")?;
        let mut arms = Vec::new();
        let mut has_default = false;
        let mut falls_through = false;
        loop {
            self.skip_lines()?;
            if self.eat_keyword("esac") {
                if !has_default {
                    arms.push(CaseArm { patterns: vec![vec![Part::Bare("*".to_owned())]], body: Script::new() });
                }
                return Ok(Kind::Case { subject, arms, falls_through });
            }
            self.eat("(");
            let mut patterns = self.words()?;
            while self.eat("|") {
                patterns.append(&mut self.words()?);
            }
            self.expect(")")?;
            has_default |= patterns.last().and_then(bare_text) == Some("*");
            arms.push(CaseArm { patterns, body: self.list()? });
            if [";;&", ";&", ";|"].iter().any(|end| self.eat(end)) {
                falls_through = true;
            } else if !self.eat(";;") && !self.at_keyword("esac") {
                return Err(self.expected("`;;` or `esac`"));
            }
        }
    }

    /// The inside of `[[ … ]]`, where the shell's operators are only operators of the test.
    fn test(&mut self) -> Parsed<Kind> {
        let mut words = Vec::new();
        loop {
            let start = self.at;
            while self.peek().is_some_and(|byte| ends_word(byte.into())) && !self.at_process_substitution() {
                self.at += 1;
            }
            let operator = self.since(start).trim();
            if !operator.is_empty() {
                let operator = if operator.contains(['(', ')']) { "(" } else { operator };
                words.push(vec![Part::Quoted(operator.to_owned())]);
            }
            if self.eat_keyword("]]") {
                return Ok(Kind::Test(words));
            }
            if self.peek().is_none() {
                return Err(self.expected("`]]`"));
            }
            words.push(if self.at_process_substitution() { self.required_word()? } else { self.test_word()? });
        }
    }

    fn at_process_substitution(&self) -> bool {
        self.rest().starts_with("<(") || self.rest().starts_with(">(")
    }

    pub(super) fn function(&mut self, name: &str) -> Parsed<Kind> {
        self.skip_lines()?;
        Ok(Kind::Function { name: name.to_owned(), body: Rc::new(self.nested(Self::command)?) })
    }

    fn eat_empty_parentheses(&mut self) -> bool {
        self.skip_blanks();
        let after = self.rest().strip_prefix('(').and_then(|rest| rest.trim_start_matches(' ').strip_prefix(')'));
        after.inspect(|after| self.at += self.rest().len() - after.len()).is_some()
    }

    fn simple(&mut self) -> Parsed<Command> {
        let mut assignments = Vec::new();
        let mut words = Vec::<Word>::new();
        let mut redirects = Vec::new();
        loop {
            self.skip_blanks();
            if self.redirect(&mut redirects)? {
                continue;
            }
            let declares =
                words.first().is_none_or(|first| bare_text(first).is_some_and(|name| DECLARERS.contains(&name)));
            if declares && let Some(assignment) = self.assignment()? {
                assignments.push(assignment);
                continue;
            }
            // zsh closes a group with no `;` before the brace.
            if self.depth > 0 && self.at_keyword("}") && !words.is_empty() {
                break;
            }
            if !words.is_empty()
                && let Some(word) = self.parenthesis()?
            {
                words.push(word);
                continue;
            }
            let start = self.at;
            let Some(word) = self.word()? else { break };
            let name = self.since(start);
            if words.is_empty() && self.eat_empty_parentheses() {
                return Ok(Command::bare(self.function(name)?));
            }
            words.push(word);
        }
        if assignments.is_empty() && words.is_empty() && redirects.is_empty() {
            return Err(self.expected("a command"));
        }
        Ok(Command { kind: Kind::Simple { assignments, words }, redirects, line: None })
    }

    fn assignment(&mut self) -> Parsed<Option<Assignment>> {
        let start = self.at;
        let name = self.take_while(in_name);
        let indexed = self.eat("[") && {
            self.take_while(|c| in_name(c) || "$+-\"'{}#@.".contains(c));
            self.eat("]")
        };
        let append = self.eat("+");
        if !name.starts_with(|c: char| !c.is_ascii_digit()) || !self.eat("=") {
            self.at = start;
            return Ok(None);
        }
        let value = if self.eat("(") {
            Assigned::Array(self.array()?)
        } else if indexed {
            Assigned::Array(self.word()?.into_iter().collect())
        } else {
            Assigned::Scalar(self.word()?.unwrap_or_default())
        };
        Ok(Some(Assignment { name: name.to_owned(), append: append || indexed, value }))
    }

    /// The words up to and including `)`, on any number of lines.
    pub(super) fn array(&mut self) -> Parsed<Vec<Word>> {
        let mut words = Vec::new();
        loop {
            self.skip_lines()?;
            if self.eat(")") {
                return Ok(words);
            }
            words.push(self.required_word()?);
        }
    }

    pub(super) fn words(&mut self) -> Parsed<Vec<Word>> {
        let mut words = Vec::new();
        self.skip_blanks();
        while let Some(word) = self.word()? {
            words.push(word);
            self.skip_blanks();
        }
        Ok(words)
    }
}

fn bare_text(word: &Word) -> Option<&str> {
    match word.as_slice() {
        [Part::Bare(text)] => Some(text),
        _ => None,
    }
}

/// The `i` of `for ((i = 0; …))`.
fn counter_name(header: &Word) -> String {
    match header.first() {
        Some(Part::Quoted(text)) => text.trim_start().chars().take_while(|&c| in_name(c)).collect(),
        _ => String::new(),
    }
}
