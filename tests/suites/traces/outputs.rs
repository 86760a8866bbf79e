//! The two outputs, when they work and when they do not.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};
use std::{fs, thread};

use acs_tests::eventually;
use acs_trace::{Outputs, Tracer};

use crate::support::*;

/// A stand-in for a collector.
pub(crate) struct Collector {
    pub(crate) url: String,
    received: Receiver<(String, String)>,
}

impl Collector {
    /// Answers with `statuses` in turn, then with 200. For 0 it hangs up.
    pub(crate) fn start(statuses: &'static [u16]) -> Self {
        Self::saying(statuses, "\r\n")
    }

    /// Follows the status line of each answer with `rest`: headers, an empty line and a body.
    pub(crate) fn saying(statuses: &'static [u16], rest: &'static str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (sender, received) = channel();
        thread::spawn(move || {
            for (stream, status) in listener.incoming().zip(statuses.iter().copied().chain(std::iter::repeat(200))) {
                let mut stream = BufReader::new(stream.unwrap());
                let mut head = String::new();
                while stream.read_line(&mut head).unwrap() > 2 {}
                let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
                let mut body = String::new();
                (&mut stream).take(length.parse().unwrap()).read_to_string(&mut body).unwrap();
                if status != 0 {
                    write!(stream.get_mut(), "HTTP/1.1 {status} X\r\nconnection: close\r\n{rest}").unwrap();
                }
                if sender.send((head, body)).is_err() {
                    return;
                }
            }
        });
        Self { url, received }
    }

    /// The next request's head and body.
    pub(crate) fn next(&self) -> (String, String) {
        self.received.recv_timeout(Duration::from_secs(60)).unwrap()
    }
}

fn start(outputs: &Outputs) -> Tracer {
    Tracer::start(outputs).unwrap().unwrap()
}

#[test]
fn spans_wait_for_a_collector_that_is_down_but_not_for_one_that_refuses_them() {
    let collector = Collector::start(&[0, 503, 200, 400]);
    let tracer = start(&Outputs { endpoint: Some(collector.url.clone()), ..Outputs::default() });
    for (number, attempts) in [(1, 3), (2, 1), (3, 1)] {
        tracer.begin(&call(number), terms()).failed(-32603);
        for _ in 0..attempts {
            let (head, body) = collector.next();
            assert!(head.starts_with("POST /v1/traces ") && head.contains("content-type: application/json"), "{head}");
            let sent: Vec<_> = spans(&body).iter().map(|span| span["attributes"]["acs.request_id"].clone()).collect();
            assert_eq!(sent, [id(number)]);
        }
    }
}

#[test]
fn a_collector_that_asks_for_time_gets_it() {
    let collector = Collector::saying(&[429], "retry-after: 3\r\n\r\n");
    let tracer = start(&Outputs { endpoint: Some(collector.url.clone()), ..Outputs::default() });
    let sent = Instant::now();
    tracer.begin(&call(1), terms()).failed(-32603);
    assert_eq!(collector.next().1, collector.next().1);
    assert!(sent.elapsed() >= Duration::from_secs(3));
}

#[test]
fn a_broken_file_fails_alone_and_recovers() {
    let collector = Collector::start(&[]);
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("trace.jsonl");
    fs::create_dir(&file).unwrap();
    let tracer =
        start(&Outputs { file: Some(file.clone()), endpoint: Some(collector.url.clone()), ..Outputs::default() });
    tracer.begin(&call(1), terms()).failed(-32603);
    let (_, body) = collector.next();
    assert_official_types_read(&body);

    fs::remove_dir(&file).unwrap();
    assert_eq!(eventually("the span is written", || spans_in(&file).pop()), spans(&body)[0]);
}

#[test]
fn shutdown_does_not_wait_for_a_collector_that_never_answers() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("trace.jsonl");
    let endpoint = Some(format!("http://{}", silent.local_addr().unwrap()));
    let tracer = start(&Outputs { file: Some(file.clone()), endpoint, ..Outputs::default() });
    (0..2000).for_each(|number| tracer.begin(&call(number), terms()).failed(-32603));
    let (mut unanswered, _) = silent.accept().unwrap();
    tracer.shutdown();

    // Had the shutdown waited for the request to time out, the exporter would have hung up by now.
    unanswered.set_nonblocking(true).unwrap();
    let end = unanswered.read_to_end(&mut Vec::new());
    assert_eq!(end.map_err(|error| error.kind()), Err(ErrorKind::WouldBlock));
    eventually("the file has every span", || (spans_in(&file).len() == 2000).then_some(()));
}
