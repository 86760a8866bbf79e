//! The compound commands that only zsh has. See "Complex Commands" and "Alternate Forms" in its manual.

use super::cursor::{Parsed, Parser, in_name};
use super::tree::{Arm, Command, Kind, List, Part, Script};

impl Parser<'_> {
    /// What follows `repeat` in `repeat 3 make`. One turn shows all that the loop does.
    pub(super) fn repeat_loop(&mut self) -> Parsed<Kind> {
        self.skip_blanks();
        let words = Some(vec![self.required_word()?]);
        Ok(Kind::For { name: "_".to_owned(), words, body: self.loop_body()?, is_menu: false })
    }

    /// What follows `foreach` in `foreach f (a b) rm $f; end`.
    pub(super) fn foreach_loop(&mut self) -> Parsed<Kind> {
        self.skip_blanks();
        let name = self.take_while(in_name).to_owned();
        self.skip_blanks();
        self.expect("(")?;
        let words = Some(self.array()?);
        let mut body = Script::new();
        loop {
            self.skip_lines()?;
            if self.eat_keyword("end") {
                return Ok(Kind::For { name, words, body, is_menu: false });
            }
            if !self.eat(";") {
                self.nested(|parser| parser.and_or(body.push_mut(List::default())))?;
            }
        }
    }

    /// Adds to `group` the second part of `{ make } always { rm lock }`, if there is one.
    pub(super) fn always_part(&mut self, group: &mut Script) -> Parsed<()> {
        self.skip_blanks();
        if self.eat_keyword("always") {
            group.append(&mut self.braces()?);
        }
        Ok(())
    }

    /// What follows the test of `if [[ -d a ]] { rm -r a } else { ls }`.
    pub(super) fn arms_in_braces(&mut self, condition: Script) -> Parsed<Kind> {
        let first = Arm { condition, body: self.braces()? };
        self.skip_blanks();
        let body = if self.eat_keyword("else") {
            self.braces()?
        } else if self.eat_keyword("elif") {
            Command::bare(self.nested(Self::conditional)?).into_script()
        } else {
            Script::new()
        };
        Ok(Kind::If(vec![first, Arm { condition: Script::new(), body }]))
    }

    /// What follows `()` in `() { rm $1 } a`, a function with no name that is called at once.
    pub(super) fn anonymous_function(&mut self) -> Parsed<Kind> {
        const NAME: &str = "(anon)";
        let mut script = Command::bare(self.function(NAME)?).into_script();
        let mut words = vec![vec![Part::Quoted(NAME.to_owned())]];
        words.append(&mut self.words()?);
        script.append(&mut Command::bare(Kind::Simple { assignments: Vec::new(), words }).into_script());
        Ok(Kind::Group(script))
    }

    fn braces(&mut self) -> Parsed<Script> {
        self.skip_blanks();
        self.expect_keyword("{")?;
        self.list_until("}")
    }
}
