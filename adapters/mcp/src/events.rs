//! Server-sent events, in which Streamable HTTP carries messages.

use std::io::{self, BufRead};

use crate::lines::{Line, read_line};
use crate::message::{MAX_BYTES, Message};

const MAX_ID_BYTES: usize = 1024;

/// One event. A block with no field, such as a comment that keeps the connection alive, is one too.
#[derive(Default)]
pub(crate) struct Event {
    /// What a client sends as `Last-Event-ID` to resume the stream.
    pub(crate) id: Option<String>,
    /// How many milliseconds it should wait first.
    pub(crate) retry: Option<u64>,
    /// The message, unless it is blank or the event is of another type.
    pub(crate) data: Option<Vec<u8>>,
}

impl Event {
    /// The next event, or `None` at the end of the stream.
    pub(crate) fn read(input: &mut impl BufRead) -> io::Result<Option<Self>> {
        let too_large =
            || io::Error::new(io::ErrorKind::FileTooLarge, format!("an event is over {} MiB", MAX_BYTES >> 20));
        let mut event = Self::default();
        let mut is_message = true;
        while let Some(line) = read_line(input)? {
            let Line::Text(line) = line else { return Err(too_large()) };
            let line = line.strip_suffix(b"\r").unwrap_or(&line);
            let line = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line);
            if line.is_empty() {
                event.data.take_if(|data| !is_message || data.trim_ascii().is_empty());
                return Ok(Some(event));
            }
            let mut halves = line.splitn(2, |byte| *byte == b':');
            let field = halves.next().unwrap_or_default();
            let value = halves.next().unwrap_or_default();
            let value = value.strip_prefix(b" ").unwrap_or(value);
            let text = || {
                str::from_utf8(value).ok().filter(|text| text.len() <= MAX_ID_BYTES && !text.contains(char::is_control))
            };
            match (field, &mut event.data) {
                (b"data", Some(data)) if data.len() + value.len() >= MAX_BYTES => return Err(too_large()),
                (b"data", Some(data)) => data.extend([b"\n", value].concat()),
                (b"data", None) => event.data = Some(value.to_vec()),
                (b"id", _) => event.id = text().map(str::to_owned),
                (b"retry", _) => event.retry = text().and_then(|text| text.parse().ok()),
                (b"event", _) => is_message = matches!(value, b"" | b"message"),
                _ => {}
            }
        }
        Ok(None)
    }

    /// This event's text, with `message` in place of its data.
    pub(crate) fn with(&self, message: Option<&Message>) -> String {
        let id = self.id.as_ref().map(|id| format!("id: {id}\n")).unwrap_or_default();
        let retry = self.retry.map(|retry| format!("retry: {retry}\n")).unwrap_or_default();
        match message {
            Some(message) => format!("event: message\n{id}{retry}data: {}\n", message.line()),
            // Without a line of data, some clients would not note the id.
            None if self.id.is_some() => format!("{id}{retry}data: \n\n"),
            None => format!("{retry}:\n\n"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_read_whatever_the_line_ends() {
        let mut stream =
            &b": hello\n\nid: 7\r\nretry:50\r\ndata: {\r\ndata:}\r\n\r\nevent: other\ndata: 1\n\ndata: cut"[..];
        let events: Vec<_> =
            std::iter::from_fn(|| Event::read(&mut stream).unwrap()).map(|it| (it.id, it.retry, it.data)).collect();
        assert_eq!(
            events,
            [(None, None, None), (Some("7".into()), Some(50), Some(b"{\n}".to_vec())), (None, None, None)]
        );
    }
}
