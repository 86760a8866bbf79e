//! Facts as lines of text, for `acs check`, the tables' examples and the snapshot tests.

use serde::Serialize;

use crate::facts::{Command, Database, Facts, FileUse, Subject};

impl Facts {
    /// A label and a text for each fact, such as `delete` and `/home/dev/notes (recursive)`.
    pub fn lines(&self) -> Vec<(String, String)> {
        let mut lines = Lines::default();
        lines.add_each("script", self.scripts.iter().map(|script| &script.path));
        for command in &self.commands {
            let first = lines.0.len();
            lines.add_command(command);
            let Some(source) = &command.source else { continue };
            let doubt = if command.is_doubtful() { ", perhaps" } else { "" };
            for (_, text) in &mut lines.0[first..] {
                *text += &format!(" ({}:{}{doubt})", source.file.name(), source.line);
            }
        }
        lines.0
    }
}

#[derive(Default)]
struct Lines(Vec<(String, String)>);

impl Lines {
    fn add(&mut self, label: &str, text: impl ToString) {
        self.0.push((label.to_owned(), text.to_string()));
    }

    fn add_each<T: ToString>(&mut self, label: &str, texts: impl IntoIterator<Item = T>) {
        for text in texts {
            self.add(label, text);
        }
    }

    fn add_command(&mut self, command: &Command) {
        if !command.argv.is_empty() {
            self.add("run", command.line());
        }
        for file in &command.files {
            self.add(&json_name(file.access), describe(file));
        }
        self.add_each("contact", &command.hosts);
        self.add_each("hazard", command.hazards.iter().map(json_name));
        self.add_each("stop", &command.stops);
        self.add_subject(&command.subject);
    }

    fn add_subject(&mut self, subject: &Subject) {
        self.add_each("repository", subject.repository.iter().map(|path| path.with_machine()));
        self.add_each("work tree", subject.work_tree.iter().map(|path| path.with_machine()));
        self.add_each("remote", &subject.remote);
        self.add_each("branch", &subject.branches);
        match &subject.database {
            Some(Database::Named(name)) => self.add("database", name),
            Some(Database::File(path)) => self.add("database", path.with_machine()),
            None => {}
        }
        self.add_each("host", &subject.host);
    }
}

fn describe(file: &FileUse) -> String {
    let mut text = file.path.with_machine();
    if file.recursive {
        text += " (recursive)";
    }
    if !file.path.text().is_known() {
        text += " (partly unknown)";
    }
    if file.is_new {
        text += " (made by this call)";
    }
    if let Some(copy) = &file.copied_to {
        text += &format!(" (copied to {copy})");
    }
    text
}

/// `drops_data` for `Hazard::DropsData`.
fn json_name(variant: impl Serialize) -> String {
    let name = serde_json::to_value(variant).unwrap_or_default();
    name.as_str().unwrap_or_default().to_owned()
}
