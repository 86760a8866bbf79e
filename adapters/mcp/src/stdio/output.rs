//! Standard output, on which the client reads.

use std::io::{self, Write};
use std::sync::mpsc::Sender;

use crate::link::Asker;
use crate::message::Message;

/// What brings the proxy to its end.
pub(super) enum End {
    /// The client has sent its last message.
    InputClosed,
    /// That has been judged and forwarded.
    InputHandled,
    /// A signal came, or the client no longer reads.
    Stopped,
    /// With its exit status.
    Server(Option<i32>),
}

pub(super) struct Output(pub(super) Sender<End>);

impl Asker for Output {
    fn respond(&self, message: &Message) {
        let mut out = io::stdout().lock();
        if out.write_all(message.line().as_bytes()).and_then(|()| out.flush()).is_err() {
            drop(self.0.send(End::Stopped));
        }
    }
}
