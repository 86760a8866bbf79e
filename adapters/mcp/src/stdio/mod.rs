//! Serves one client on standard input and output.

mod http_client;
mod output;

use std::io;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use acs_config::os;
use anyhow::{Context, Result};

use self::http_client::HttpClient;
use self::output::{End, Output};
use crate::child::Child;
use crate::gate::Gate;
use crate::lines::{Line, lines};
use crate::link::{Asker, Link, Loss, ToServer};
use crate::message::{Message, Unreadable};
use crate::proxy::{Proxy, Server};

const TICK: Duration = Duration::from_millis(200);
/// How long open requests may still be answered after the client's last message.
const LAST_ANSWERS: Duration = Duration::from_secs(3);
/// How long the supervisor gets to end the server.
const SERVER_END: Duration = Duration::from_secs(4);

#[derive(Clone)]
enum Connected {
    Child(Arc<Child>),
    Http(Arc<HttpClient>),
}

pub(crate) fn run(proxy: &Arc<Proxy>) -> Result<ExitCode> {
    let (ends, ended) = mpsc::channel();
    let output = Arc::new(Output(ends.clone()));
    let link = Link::new(Gate::new(proxy, None));
    watch_signals(ends.clone())?;
    let server = match &proxy.server {
        Server::Command { supervisor, words } => {
            let to_client = output.clone();
            let on_exit = ends.clone();
            let deliver = move |message: &Message| to_client.respond(message);
            let child = Child::start((supervisor, words), link.clone(), deliver, move |status| {
                drop(on_exit.send(End::Server(status)))
            });
            Connected::Child(child.context("cannot start the server")?)
        }
        Server::Http(_) => Connected::Http(HttpClient::new(link.clone(), output.clone())),
    };
    read_client(link.clone(), server.clone(), output, ends);

    let end = wait_for_end(&ended, &link, &server);
    link.fail_all(&Loss::Unanswered("the client has gone".into()));
    match &server {
        Connected::Child(child) => child.stop(),
        Connected::Http(client) => client.stop(),
    }
    link.gate.end();
    if let End::Server(status) = end {
        return Ok(ExitCode::from(status.and_then(|status| u8::try_from(status).ok()).unwrap_or(1)));
    }
    if matches!(server, Connected::Child(_)) {
        let deadline = Instant::now() + SERVER_END;
        let next = || ended.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
        std::iter::from_fn(next).find(|end| matches!(end, End::Server(_)));
    }
    Ok(ExitCode::SUCCESS)
}

impl Connected {
    fn send(&self, message: Message) {
        match self {
            Self::Child(child) => drop(child.send(&message)),
            Self::Http(client) => client.send(message),
        }
    }
}

/// Messages are judged in their order, and then run side by side in the server. Reading has a thread of its own, so
/// that the end of the input is seen while the Guardian or the server is slow.
fn read_client(link: Arc<Link>, server: Connected, output: Arc<Output>, ends: Sender<End>) {
    let (queue, queued) = mpsc::sync_channel(8);
    let on_close = ends.clone();
    thread::spawn(move || {
        drop(lines(io::stdin().lock()).try_for_each(|line| queue.send(line)));
        drop(on_close.send(End::InputClosed));
    });
    thread::spawn(move || {
        for line in queued {
            let parsed = match line {
                Line::Text(bytes) => Message::parse(bytes),
                Line::TooLong => Err(Unreadable::too_large()),
            };
            match parsed.map(|message| link.to_server(message, output.clone())) {
                Ok(ToServer::Forward(message)) => server.send(message),
                Ok(ToServer::Answer(response)) => output.respond(&response),
                Ok(ToServer::Nothing) => {}
                Err(unreadable) => output.respond(&unreadable.refusal()),
            }
        }
        drop(ends.send(End::InputHandled));
    });
}

/// Meanwhile it gives up the requests whose time is up.
fn wait_for_end(ended: &Receiver<End>, link: &Link, server: &Connected) -> End {
    let mut closed: Option<Instant> = None;
    let mut is_handled = false;
    loop {
        match ended.recv_timeout(if closed.is_some() { TICK / 20 } else { TICK }) {
            Ok(End::InputClosed) => closed = Some(Instant::now()),
            Ok(End::InputHandled) => is_handled = true,
            Ok(end) => return end,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return End::Stopped,
        }
        if (is_handled && link.is_idle()) || closed.is_some_and(|closed| closed.elapsed() > LAST_ANSWERS) {
            return End::Stopped;
        }
        link.expire().into_iter().for_each(|cancellation| server.send(cancellation));
    }
}

fn watch_signals(ends: Sender<End>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let signal = runtime.block_on(async { os::stop_signal() }).context("cannot catch signals")?;
    thread::spawn(move || {
        runtime.block_on(signal);
        drop(ends.send(End::Stopped));
    });
    Ok(())
}
