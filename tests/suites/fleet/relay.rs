//! The network between a device and its company, on loopback. A test can cut it, or have it alter what comes back.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::rig::address;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Open,
    Cut,
    /// Requests arrive, and their answers do not.
    LosesAnswers,
    /// Changes a letter in the name `bundle`.
    Tampers,
}

pub(crate) struct Relay {
    pub(crate) url: String,
    mode: Arc<Mutex<Mode>>,
}

impl Relay {
    pub(crate) fn to(url: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self {
            url: format!("http://{}/acs", listener.local_addr().unwrap()),
            mode: Arc::new(Mutex::new(Mode::Open)),
        };
        let target = address(url).to_owned();
        let mode = relay.mode.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| *mode.lock().unwrap() != Mode::Cut) {
                let Ok(server) = TcpStream::connect(&target) else { continue };
                let mode = mode.clone();
                thread::spawn(move || pass_on(&client, &server, &mode));
            }
        });
        relay
    }

    pub(crate) fn set(&self, mode: Mode) {
        *self.mode.lock().unwrap() = mode;
    }
}

fn pass_on(mut client: &TcpStream, mut server: &TcpStream, mode: &Mutex<Mode>) {
    thread::scope(|scope| {
        scope.spawn(move || {
            let _ = io::copy(&mut client, &mut server);
            server.shutdown(Shutdown::Write)
        });
        let mut buffer = [0; 1 << 16];
        while let Ok(length @ 1..) = server.read(&mut buffer) {
            let bytes = &mut buffer[..length];
            let name = bytes.windows(6).position(|window| window == b"bundle");
            match (*mode.lock().unwrap(), name) {
                (Mode::Cut | Mode::LosesAnswers, _) => break,
                (Mode::Tampers, Some(at)) => bytes[at] = b'B',
                _ => {}
            }
            let _ = client.write_all(bytes);
        }
        let _ = client.shutdown(Shutdown::Both);
    });
}
