//! Redirections and here-documents.

use std::cell::OnceCell;
use std::rc::Rc;

use super::cursor::{Parsed, Parser, PendingDocument};
use super::tree::{Part, Redirect};

/// Longest first, so that no operator hides another.
const OPERATORS: [&str; 14] = ["<<<", "<<-", "&>>", ">>|", ">! ", "<<", "<&", "<>", ">>", ">|", ">&", "&>", "<", ">"];

impl Parser<'_> {
    /// Parses one redirection into `redirects`, and says whether there was one.
    pub(super) fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> Parsed<bool> {
        let start = self.at;
        let descriptor = self.take_while(|c| c.is_ascii_digit());
        let rest = self.rest();
        let operator = OPERATORS.into_iter().find(|operator| rest.starts_with(operator)).unwrap_or("");
        if operator.is_empty() || rest.starts_with("<(") || rest.starts_with(">(") {
            self.at = start;
            return Ok(false);
        }
        self.at += operator.len();
        self.skip_blanks();
        let start = self.at;
        let target = self.required_word()?;
        let spelling = self.since(start);
        let duplicates = spelling.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
        redirects.push(match operator {
            "<&" | ">&" if duplicates => return Ok(true),
            "<<<" => Redirect::HereString(target),
            "<<" | "<<-" => self.announce_document(spelling, operator == "<<-"),
            "<" | "<&" => Redirect::Read(target),
            _ => Redirect::Write {
                target,
                append: operator.contains(">>") || operator == "<>",
                stdout: matches!(descriptor, "" | "1"),
            },
        });
        Ok(true)
    }

    fn announce_document(&mut self, spelling: &str, strip_tabs: bool) -> Redirect {
        let delimiter = spelling.replace(['\'', '"', '\\'], "");
        let body = Rc::new(OnceCell::new());
        let quoted = delimiter.len() != spelling.len();
        self.pending.push(PendingDocument { delimiter, quoted, strip_tabs, body: Rc::clone(&body) });
        Redirect::HereDocument(body)
    }

    /// Reads the bodies of the documents announced on the line that just ended.
    pub(super) fn here_documents(&mut self) -> Parsed<()> {
        for document in std::mem::take(&mut self.pending) {
            let text = self.document_text(&document);
            let body = if document.quoted { vec![Part::Quoted(text)] } else { self.document(&text)? };
            document.body.get_or_init(|| body);
        }
        Ok(())
    }

    /// As in bash, a document with no closing line runs to the end of the source.
    fn document_text(&mut self, document: &PendingDocument) -> String {
        let mut text = String::new();
        for whole in self.rest().split_inclusive('\n') {
            let line = if document.strip_tabs { whole.trim_start_matches('\t') } else { whole };
            match line.strip_prefix(&document.delimiter) {
                Some("" | "\n" | "\r\n") => {
                    self.at += whole.len();
                    break;
                }
                // bash also accepts `EOF)` as the end of a document and of its substitution.
                Some(after) if self.depth > 0 && after.starts_with(')') => {
                    self.at += whole.len() - after.len();
                    break;
                }
                _ => {
                    self.at += whole.len();
                    text.push_str(line);
                }
            }
        }
        text
    }
}
