//! A stdio server at the far end of a link.

use std::ffi::OsString;
use std::io::{self, BufReader, Write};
use std::path::Path;
use std::process::{ChildStderr, ChildStdin, Command, Stdio};
use std::sync::Arc;
use std::thread;

use acs_core::mcp::Kind;
use parking_lot::Mutex;

use crate::lines::{Line, lines};
use crate::link::{Link, Loss, ToClient};
use crate::message::{Message, Unreadable};
use crate::proxy::Proxy;

pub(crate) struct Child {
    link: Arc<Link>,
    /// Dropping it has the supervisor end the server.
    input: Mutex<Option<ChildStdin>>,
}

impl Child {
    /// Starts the server. `deliver` gets what it sends that is part of no open request, and `ended` its exit status.
    pub(crate) fn start(
        (supervisor, words): (&Path, &[OsString]),
        link: Arc<Link>,
        deliver: impl Fn(&Message) + Send + 'static,
        ended: impl FnOnce(Option<i32>) + Send + 'static,
    ) -> io::Result<Arc<Self>> {
        let proxy = link.gate.proxy.clone();
        let mut command = Command::new(supervisor);
        command.args(["--supervise", "--"]).args(words).envs(proxy.credentials.variables.iter().cloned());
        let errors = if proxy.credentials.is_empty() { Stdio::inherit() } else { Stdio::piped() };
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors).spawn()?;
        let output = process.stdout.take().expect("it was asked for as a pipe");
        let errors = process.stderr.take().map(|errors| thread::spawn(move || relay_errors(errors, &proxy)));

        let child = Arc::new(Self { link, input: Mutex::new(process.stdin.take()) });
        let reader = child.clone();
        thread::spawn(move || {
            lines(BufReader::with_capacity(64 << 10, output)).for_each(|line| reader.take(line, &deliver));
            let loss = Loss::Unanswered("the server has ended".into());
            // Once it is seen to have stopped, its session ends. So its calls are settled first, and then any that came since.
            reader.link.fail_all(&loss);
            reader.stop();
            reader.link.fail_all(&loss);
            let status = process.wait().ok().and_then(|status| status.code());
            drop(errors.map(thread::JoinHandle::join));
            ended(status);
        });
        Ok(child)
    }

    /// Sends a message that the gate has passed. Returns whether it went.
    pub(crate) fn send(&self, message: &Message) -> bool {
        let written = self.input.lock().as_mut().map(|input| input.write_all(message.line().as_bytes()));
        let has_gone = matches!(written, Some(Ok(())));
        if !has_gone && message.kind() == Kind::Request {
            self.link.fail(&message.key(), &Loss::NotSent("the server has ended".into()));
        }
        has_gone
    }

    pub(crate) fn is_running(&self) -> bool {
        // While a write holds the lock, it is.
        self.input.try_lock().is_none_or(|input| input.is_some())
    }

    /// Closes its input. It gets a moment to finish, and is then ended.
    pub(crate) fn stop(&self) {
        self.input.lock().take();
    }

    fn take(&self, line: Line, deliver: impl Fn(&Message)) {
        let Line::Text(bytes) = line else {
            // Whose answer it was is not known, and that request would wait for ever.
            let why = format!("the server sent a message that was refused: {}", Unreadable::too_large().why);
            return self.link.fail_all(&Loss::Unanswered(why));
        };
        match self.link.to_client(bytes) {
            ToClient::Response(message, asker) => asker.respond(&message),
            ToClient::Other(message) => deliver(&message),
            ToClient::Bounce(refusal) => drop(self.send(&refusal)),
            ToClient::Nothing => {}
        }
    }
}

/// A host keeps the server's standard error in a log, which an agent can read.
fn relay_errors(errors: ChildStderr, proxy: &Proxy) {
    for line in lines(BufReader::new(errors)) {
        if let Line::Text(bytes) = line {
            // With standard error closed, the line is still read, or the server would wait.
            let _ = writeln!(io::stderr(), "{}", proxy.credentials.scrub(&String::from_utf8_lossy(&bytes)));
        }
    }
}
