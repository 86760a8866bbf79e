//! Words: quoting, parameters and substitutions.

use super::cursor::{Parsed, Parser, ends_word, in_name};
use super::tree::{Operation, Part, Script, Word};
use crate::placeholder::unless_placeholder;

/// Where text stands, which decides what ends it and what is special in it.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Command,
    /// `[[ … ]]`, where a parenthesis is never part of a pattern that we need.
    Test,
    DoubleQuotes,
    Document,
    /// The operand of `${name…}`.
    Braces {
        quoted: bool,
    },
}

impl Within {
    fn quoted(self) -> bool {
        matches!(self, Self::DoubleQuotes | Self::Document | Self::Braces { quoted: true })
    }

    fn ends_at(self, c: char) -> bool {
        match self {
            Self::Command | Self::Test => ends_word(c),
            Self::DoubleQuotes => c == '"',
            Self::Document => false,
            Self::Braces { .. } => c == '}',
        }
    }
}

impl Parser<'_> {
    /// The word that starts here, if one does.
    pub(super) fn word(&mut self) -> Parsed<Option<Word>> {
        let start = self.at;
        let mut word = Word::new();
        if self.eat("<(") || self.eat(">(") || self.eat("=(") {
            word.push(Part::Process(self.substitution()?));
        }
        self.parts(Within::Command, &mut word)?;
        while self.at > start && self.pattern_group(&mut word) {
            self.parts(Within::Command, &mut word)?;
        }
        if self.since(start).ends_with('=') && self.eat("<(") {
            word.push(Part::Process(self.substitution()?));
        }
        Ok((self.at > start).then_some(word))
    }

    pub(super) fn required_word(&mut self) -> Parsed<Word> {
        self.word()?.ok_or_else(|| self.expected("a word"))
    }

    pub(super) fn test_word(&mut self) -> Parsed<Word> {
        self.text(Within::Test)
    }

    /// `text` as the body of an unquoted here-document.
    pub(super) fn document(&mut self, text: &str) -> Parsed<Word> {
        let mut word = Word::new();
        self.deferred(text, |parser| parser.parts(Within::Document, &mut word))?;
        Ok(word)
    }

    /// A parenthesis among a command's arguments, as in `echo done (3 files)`. bash refuses it, zsh takes it for a
    /// pattern, and fish runs it. So it is read as fish would, which leaves nothing out.
    pub(super) fn parenthesis(&mut self) -> Parsed<Option<Word>> {
        let Some(inside) = self.rest().strip_prefix('(') else { return Ok(None) };
        // In zsh, `*(e:'rm a':)` runs code for each file.
        let qualifiers = inside.trim_start_matches(|c: char| "#q./@^-NDom".contains(c));
        if qualifiers.strip_prefix('e').is_some_and(|code| !code.starts_with(char::is_alphanumeric)) {
            return Ok(None);
        }
        self.at += 1;
        // zsh runs the commands before one that is never closed.
        let script = if inside.contains(')') { self.substitution() } else { self.list() };
        // What fish would refuse in it, such as `(|a)`, may be a good pattern.
        self.has_failed_inside |= script.is_err();
        let script = script?;
        Ok(Some(vec![Part::Substitution { script, quoted: false }]))
    }

    /// Parses `((…))` if it starts here. `((a); b)` is two subshells instead.
    pub(super) fn arithmetic(&mut self) -> Parsed<Option<Word>> {
        let Some(inside) = self.rest().strip_prefix("((") else { return Ok(None) };
        match closing_parenthesis(inside) {
            Some(end) if inside[end..].starts_with("))") => {
                self.at += end + 4;
                self.inner(&inside[..end], |parser| parser.text(Within::Document)).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn text(&mut self, within: Within) -> Parsed<Word> {
        let mut word = Word::new();
        self.parts(within, &mut word)?;
        Ok(word)
    }

    fn parts(&mut self, within: Within, word: &mut Word) -> Parsed<()> {
        let quoted = within.quoted();
        let quotes_open = !matches!(within, Within::DoubleQuotes | Within::Document);
        loop {
            let special = |c| matches!(c, '\\' | '$' | '`') || (quotes_open && matches!(c, '\'' | '"'));
            push_text(word, self.take_while(|c| !special(c) && !within.ends_at(c)), quoted);
            if self.peek() != Some(b'\\') {
                self.count_piece()?;
            }
            match self.peek() {
                Some(b'\\') => self.escape(within, word),
                Some(b'$') => self.dollar(quoted, word)?,
                Some(b'`') => word.push(Part::Substitution { script: self.backticks()?, quoted }),
                Some(b'\'') if quoted => push_text(word, self.take_while(|c| c == '\''), true),
                Some(b'\'') => {
                    self.at += 1;
                    word.push(Part::Quoted(self.take_while(|c| c != '\'').to_owned()));
                    self.expect("'")?;
                }
                Some(b'"') if quotes_open => {
                    self.at += 1;
                    if self.eat("\"") {
                        word.push(Part::Quoted(String::new()));
                    } else {
                        self.parts(Within::DoubleQuotes, word)?;
                        self.expect("\"")?;
                    }
                }
                _ => return Ok(()),
            }
        }
    }

    fn escape(&mut self, within: Within, word: &mut Word) {
        self.at += 1;
        if self.eat("\n") || self.eat("\r\n") {
            return;
        }
        let escaped = self.next_char().unwrap_or('\\');
        if within.quoted() && !matches!(escaped, '$' | '`' | '\\') && !within.ends_at(escaped) {
            push_text(word, "\\", true);
        }
        push_text(word, escaped.encode_utf8(&mut [0; 4]), true);
    }

    fn dollar(&mut self, quoted: bool, word: &mut Word) -> Parsed<()> {
        self.at += 1;
        if let Some(expression) = self.arithmetic()? {
            word.push(Part::Arithmetic(expression));
        } else if self.eat("(") {
            word.push(Part::Substitution { script: self.substitution()?, quoted });
        } else if self.eat("{") {
            word.push(self.nested(|parser| parser.braced_parameter(quoted))?);
        } else if !quoted && self.eat("'") {
            word.push(Part::Quoted(self.ansi_c_string()?));
        } else if quoted || self.peek() != Some(b'"') {
            match self.parameter_name(false).to_owned() {
                name if name.is_empty() => push_text(word, "$", quoted),
                name => word.push(Part::Parameter { name, operation: self.bare_modifier(), quoted }),
            }
        }
        Ok(())
    }

    /// In zsh, `$PWD:h` is the folder above.
    fn bare_modifier(&mut self) -> Operation {
        let is_next = self.rest().strip_prefix(":h").is_some_and(|after| !after.starts_with(in_name));
        if is_next && self.eat(":h") { Operation::Other(vec![Part::Quoted(":h".to_owned())]) } else { Operation::Plain }
    }

    fn parameter_name(&mut self, braced: bool) -> &str {
        let start = self.at;
        match self.peek() {
            Some(b'0'..=b'9') if !braced => self.at += 1,
            Some(b'@' | b'*' | b'#' | b'?' | b'$' | b'!' | b'-') => self.at += 1,
            _ => _ = self.take_while(in_name),
        }
        self.since(start)
    }

    fn braced_parameter(&mut self, quoted: bool) -> Parsed<Part> {
        let name = self.parameter_name(true).to_owned();
        // Any one element stands for the whole array.
        let _ = self.eat("[@]") || self.eat("[*]") || self.eat("[0]") || self.eat("[1]");
        let operators = [":-", ":=", ":+", ":?", "%%", "##", "-", "=", "+", "?", "%", "#"];
        let operator = operators.into_iter().find(|operator| self.eat(operator)).unwrap_or("");
        let word = self.text(Within::Braces { quoted })?;
        self.expect("}")?;
        let longest = operator.len() == 2;
        let operation = match operator.trim_start_matches(':') {
            "" if word.is_empty() => Operation::Plain,
            "?" if word.iter().all(|part| matches!(part, Part::Bare(_) | Part::Quoted(_))) => Operation::Required,
            "-" | "=" => Operation::Default { word, assign: operator.ends_with('=') },
            "+" => Operation::Alternative(word),
            "%" | "%%" => Operation::TrimEnd { pattern: word, longest },
            "#" | "##" => Operation::TrimStart { pattern: word, longest },
            _ => Operation::Other(word),
        };
        Ok(Part::Parameter { name, operation, quoted })
    }

    /// The commands up to and including `)`. Documents announced outside it stay outside.
    fn substitution(&mut self) -> Parsed<Script> {
        let outer = std::mem::take(&mut self.pending);
        let script = self.list()?;
        let inner = std::mem::replace(&mut self.pending, outer);
        self.pending.extend(inner);
        self.expect(")")?;
        Ok(script)
    }

    fn backticks(&mut self) -> Parsed<Script> {
        self.at += 1;
        let mut source = String::new();
        loop {
            match self.next_char() {
                None => return Err(self.expected("a closing backtick")),
                Some('`') => break,
                Some('\\') if matches!(self.peek(), Some(b'`' | b'\\' | b'$')) => source.extend(self.next_char()),
                Some(other) => source.push(other),
            }
        }
        let mut script = Script::new();
        self.deferred(&source, |parser| parser.program(&mut script))?;
        Ok(script)
    }

    /// The rest of `$'…'`.
    fn ansi_c_string(&mut self) -> Parsed<String> {
        let mut text = String::new();
        loop {
            match self.next_char() {
                None => return Err(self.expected("`'`")),
                Some('\'') => return Ok(text),
                Some('\\') if matches!(self.peek(), Some(b'0'..=b'7')) => text.extend(self.code_point(8, 3)),
                Some('\\') => text.extend(match self.next_char() {
                    Some('n') => Some('\n'),
                    Some('t') => Some('\t'),
                    Some('r') => Some('\r'),
                    Some('x') => self.code_point(16, 2),
                    Some('u') => self.code_point(16, 4),
                    Some('U') => self.code_point(16, 8),
                    other => other,
                }),
                Some(other) => text.push(other),
            }
        }
    }

    fn code_point(&mut self, radix: u32, most: usize) -> Option<char> {
        let start = self.at;
        self.at += self.rest().chars().take(most).take_while(|c| c.is_digit(radix)).count();
        char::from_u32(u32::from_str_radix(self.since(start), radix).ok()?).map(unless_placeholder)
    }

    /// Reads a parenthesis that continues a word: bash's `!(keep)` or zsh's qualifier `*(.)`.
    fn pattern_group(&mut self, word: &mut Word) -> bool {
        let Some(inside) = self.rest().strip_prefix('(') else { return false };
        let Some(end) = closing_parenthesis(inside) else { return false };
        let group = &inside[..end];
        if group.is_empty() || group.contains([' ', '\n', '$', '`', ';', '\'', '"']) {
            return false;
        }
        self.at += end + 2;
        if let Some(Part::Bare(text)) = word.last_mut()
            && text.ends_with(['!', '@', '+', '?'])
        {
            let negated = text.pop() == Some('!');
            text.push_str(&if negated { "*".to_owned() } else { format!("{{{0},{0}}}", group.replace('|', ",")) });
        }
        true
    }
}

fn push_text(word: &mut Word, text: &str, quoted: bool) {
    match (word.last_mut(), quoted) {
        _ if text.is_empty() => {}
        (Some(Part::Quoted(last)), true) | (Some(Part::Bare(last)), false) => last.push_str(text),
        (_, true) => word.push(Part::Quoted(text.to_owned())),
        (_, false) => word.push(Part::Bare(text.to_owned())),
    }
}

/// The offset of the `)` that closes a parenthesis opened just before `text`.
fn closing_parenthesis(text: &str) -> Option<usize> {
    // Looking no further keeps a run of unclosed parentheses from taking quadratic time.
    const REACH: usize = 1024;
    let mut open = 1_usize;
    text.bytes().take(REACH).position(|byte| {
        match byte {
            b'(' => open += 1,
            b')' => open -= 1,
            _ => {}
        }
        open == 0
    })
}
