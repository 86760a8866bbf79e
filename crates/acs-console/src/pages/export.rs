//! The log as a file.

use acs_core::Decision;
use acs_core::text::{printable, printable_json};
use acs_guardian::operator::{LogEntry, ReadLog};
use acs_guardian::wording;
use hyper::StatusCode;
use hyper::header::CONTENT_DISPOSITION;

use super::filters::Filters;
use crate::failure::Failure;
use crate::response::{self, Response};
use crate::visit::Visit;

/// More are refused, since a file that silently lacked some would pass for the whole record.
const MAX_ENTRIES: usize = 50_000;
const COLUMNS: [&str; 15] = [
    "time",
    "kind",
    "decision",
    "outcome",
    "principal",
    "device",
    "agent",
    "project",
    "tool",
    "summary",
    "rule",
    "reason",
    "approval",
    "approver",
    "session",
];

pub(crate) fn csv(visit: &Visit<'_>) -> Result<Response, Failure> {
    let failed = |error: &dyn ToString| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string());
    let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
    writer.write_record(COLUMNS).map_err(|error| failed(&error))?;
    for entry in entries(visit)? {
        writer.write_record(cells(&entry).iter().map(|cell| inert(cell))).map_err(|error| failed(&error))?;
    }
    Ok(download("text/csv; charset=utf-8", "csv", writer.into_inner().map_err(|error| failed(&error))?))
}

/// An array of whole receipts, one on each line.
pub(crate) fn json(visit: &Visit<'_>) -> Result<Response, Failure> {
    let line = |entry: &LogEntry| printable_json(&acs_core::json::to_value(&entry.receipt).to_string()).into_owned();
    let lines: Vec<String> = entries(visit)?.iter().map(line).collect();
    Ok(download("application/json", "json", format!("[\n{}\n]\n", lines.join(",\n")).into_bytes()))
}

/// All that fit the filters, oldest first.
fn entries(visit: &Visit<'_>) -> Result<Vec<LogEntry>, Failure> {
    let mut query = Filters::of(visit.request).query()?;
    query.latest = false;
    let mut entries = Vec::new();
    loop {
        let mut page = visit.operator.perform(ReadLog { query: query.clone() })?;
        query.after = page.entries.last().map(|entry| entry.position);
        entries.append(&mut page.entries);
        if entries.len() > MAX_ENTRIES {
            let why = format!(
                "more than {MAX_ENTRIES} entries fit. Narrow the dates, or use `acs log --json`, which has no limit"
            );
            return Err(Failure::new(StatusCode::UNPROCESSABLE_ENTITY, why));
        }
        if !page.has_more {
            return Ok(entries);
        }
    }
}

fn cells(entry: &LogEntry) -> [String; COLUMNS.len()] {
    let receipt = &entry.receipt;
    let cells = [
        Some(receipt.at.to_string()),
        Some(receipt.kind.to_string()),
        receipt.is_question().then_some(Decision::Ask).or(receipt.decision).map(|decision| decision.to_string()),
        entry.outcome.map(|outcome| outcome.as_str().to_owned()).or_else(|| receipt.outcome.clone()),
        receipt.principal.clone(),
        receipt.device.clone(),
        wording::agent(receipt).map(str::to_owned),
        wording::project(receipt).map(str::to_owned),
        receipt.tool.clone(),
        receipt.summary.clone().or_else(|| Some(wording::what(receipt))),
        receipt.rule.clone(),
        receipt.reason.clone(),
        receipt.approval.clone(),
        receipt.approver.clone().or_else(|| entry.answered_by.clone()),
        Some(receipt.session_id.clone()),
    ];
    cells.map(Option::unwrap_or_default)
}

/// A cell that no spreadsheet takes for a formula: `=1+1` becomes `'=1+1`.
///
/// Where the separator is `;`, a spreadsheet begins a new cell at each one, whatever the quotes.
fn inert(cell: &str) -> String {
    const STARTS_FORMULA: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    let quoted = |part: &str| {
        let start = part.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '"');
        if start.starts_with(STARTS_FORMULA) { format!("'{part}") } else { part.to_owned() }
    };
    printable(cell).split(';').map(quoted).collect::<Vec<_>>().join(";")
}

fn download(content_type: &'static str, extension: &str, body: Vec<u8>) -> Response {
    let disposition = format!("attachment; filename=\"acs-activity.{extension}\"");
    response::with_header(response::new(StatusCode::OK, content_type, body), CONTENT_DISPOSITION, &disposition)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_begins_a_formula_or_hides_a_character() {
        for (cell, expected) in [
            ("=1+1", "'=1+1"),
            ("  @SUM(A1)", "'  @SUM(A1)"),
            ("ls;=1+1", "ls;'=1+1"),
            ("\t=1", "\\t=1"),
            ("a\u{202E}b\n", "a\\u{202e}b\\n"),
            ("ls -l; pwd", "ls -l; pwd"),
        ] {
            assert_eq!(inert(cell), expected);
        }
    }
}
