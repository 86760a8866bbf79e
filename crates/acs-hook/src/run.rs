//! The hook process from start to exit. Every way out is chosen, and none is exit status 1, which
//! most hosts take as leave to run the tool.

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, process, thread};

use acs_config::{HookConfig, Layout, os};
use acs_core::{Posture, text};
use serde_json::json;

use crate::arguments::{Arguments, REWIRE};
use crate::audit::{Audit, Subject};
use crate::fault::Fault;
use crate::host::{Gate, Host, Occasion, Outcome, Preferences};
use crate::input::{self, Received};
use crate::session;
use crate::settings::Settings;
use crate::settle::{Answer, Case};

/// How long after the deadline a run that is stuck gets ended. An ordinary timeout needs the time.
const WATCHDOG_GRACE: Duration = Duration::from_millis(500);
/// The exit status with which every host blocks, for when a reply cannot be printed.
const BLOCK: i32 = 2;

/// Answers one event of `host` from standard input, and ends the process.
pub fn run(host: &'static dyn Host) -> ! {
    let started = Instant::now();
    // The default would print to standard error, which some hosts read as the reply.
    panic::set_hook(Box::new(|_| {}));
    let guarded = panic::catch_unwind(AssertUnwindSafe(|| {
        let arguments = Arguments::parse(host, env::args_os().skip(1));
        let settings =
            arguments.as_ref().map_err(Clone::clone).and_then(|given| Settings::load(given.config.as_deref()));
        let event = arguments.ok().and_then(|given| given.event);
        Process::new(host, settings, started).serve(event)
    }));
    let Err(_) = guarded;
    say(&panicked().message("this was blocked"));
    process::exit(BLOCK)
}

struct Process {
    settings: Result<Settings, Fault>,
    audit: Audit,
    started: Instant,
    /// Whom to answer, as far as that is known. Whoever holds it when they reply has the last word.
    addressee: Mutex<(&'static dyn Host, Occasion)>,
}

impl Process {
    fn new(host: &'static dyn Host, settings: Result<Settings, Fault>, started: Instant) -> Self {
        let usual_log = || os::home().map(|home| Layout::new(&home, &HookConfig::default()).audit_log());
        let audit = match &settings {
            Ok(settings) => Audit::new(Some(settings.audit_log()), settings.environment.is_heeded, started),
            Err(_) => Audit::new(usual_log(), false, started),
        };
        audit.subject().host = host.name();
        let preferences = settings.as_ref().map_or_else(|_| Preferences::default(), Settings::preferences);
        let occasion = Occasion { hook: &host.hooks()[0], tool: String::new(), preferences };
        Self { settings, audit, started, addressee: Mutex::new((host, occasion)) }
    }

    fn serve(&self, event_name: Option<String>) -> ! {
        thread::scope(|scope| {
            // With no thread to spare, sockets and locks still have their own limits.
            let _ = thread::Builder::new().stack_size(256 << 10).spawn_scoped(scope, || self.watch());
            // The input is kept to the end: the exit frees it faster than the allocator would.
            let mut input = Vec::with_capacity(16 << 10);
            match panic::catch_unwind(AssertUnwindSafe(|| self.answer(&mut input, event_name))) {
                Ok(answer) => self.finish(|_| answer, None),
                Err(_) => self.abandon(&panicked()),
            }
        })
    }

    fn answer(&self, input: &mut Vec<u8>, event_name: Option<String>) -> Answer {
        let read = input::read(input);
        let (own, Occasion { preferences, .. }) = *self.addressee();
        let mut received = Received::new(own, input, read, event_name);
        let (host, tool) = (received.host, received.payload.text("tool_name").map(str::to_owned));
        let occasion = Occasion { hook: received.hook, tool: tool.clone().unwrap_or_default(), preferences };
        *self.addressee() = (host, occasion.clone());
        let session_id = received.payload.text("session_id").map(|id| session::first_id(host.name(), id));
        *self.audit.subject() = Subject { host: host.name(), session_id, tool, ..Subject::default() };

        let case = Case { host, occasion: &occasion, audit: &self.audit };
        match received.event() {
            Ok(event) if self.audit.set_event(&event).is_none() => Answer::PASS,
            Ok(event) => case.settle(event, &received.payload, self.settings.as_ref(), self.started),
            Err(unreadable) => case.block(&unreadable.into(), None),
        }
    }

    /// Ends a run that is stuck where no time limit reaches, such as on input that never ends.
    fn watch(&self) {
        let default = Duration::from_millis(HookConfig::default().timeout_ms);
        let timeout = self.settings.as_ref().map_or(default, Settings::timeout);
        thread::sleep((timeout + WATCHDOG_GRACE).saturating_sub(self.started.elapsed()));
        let cause = format!("the hook timed out after {} ms, waiting for its input or for a file", timeout.as_millis());
        self.abandon(&Fault::own(cause, "Try again. If it goes on, a person can run `acs doctor` in a terminal."));
    }

    fn abandon(&self, fault: &Fault) -> ! {
        self.finish(|case| case.blocked(fault, None), Some(fault))
    }

    /// Prints the reply and exits. A `fault` is logged last, in case the disk is what is stuck.
    fn finish(&self, answer: impl FnOnce(&Case) -> Answer, fault: Option<&Fault>) -> ! {
        let addressee = self.addressee();
        let (host, occasion) = &*addressee;
        let case = Case { host: *host, occasion, audit: &self.audit };
        let printed = panic::catch_unwind(AssertUnwindSafe(|| print(*host, occasion, answer(&case))));
        let status = match printed.unwrap_or_else(|_| Err(panicked().message("this was blocked"))) {
            // At an event that gates nothing, a host would take a block to mean "keep working".
            Err(reason) if occasion.hook.gate != Gate::Nothing => {
                say(&reason);
                BLOCK
            }
            Ok(()) | Err(_) => 0,
        };
        if let Some(fault) = fault {
            let _ = thread::Builder::new().spawn(move || {
                thread::sleep(WATCHDOG_GRACE);
                process::exit(status)
            });
            self.audit.failure(fault, Posture::Deny);
        }
        process::exit(status)
    }

    fn addressee(&self) -> MutexGuard<'_, (&'static dyn Host, Occasion)> {
        self.addressee.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Prints the host's reply. If one that matters cannot be printed, returns the reason to block with.
fn print(host: &dyn Host, occasion: &Occasion, Answer { outcome, notice }: Answer) -> Result<(), String> {
    let at_stake = match &outcome {
        Outcome::Pass => None,
        Outcome::Block(reason) | Outcome::Ask(reason) | Outcome::Withhold { reason, .. } => Some(reason.clone()),
        Outcome::Rewrite(_) => Some(Fault::own("standard output is closed", REWIRE).message("this was blocked")),
    };
    let mut reply = host.reply(occasion, outcome);
    match (notice, host.notice_member()) {
        (Some(notice), Some(member)) => {
            reply.get_or_insert_with(|| json!({}))[member] = text::printable(&notice).into()
        }
        (Some(notice), None) => say(&notice),
        (None, _) => {}
    }
    let write = |reply| io::stdout().write_all(format!("{reply}\n").as_bytes());
    let is_printed = reply.is_none_or(|reply| write(reply).is_ok());
    at_stake.filter(|_| !is_printed || os::stdout_was_closed()).map_or(Ok(()), Err)
}

fn panicked() -> Fault {
    Fault::own("the adapter panicked, which is a bug", "Try again, and report it if it repeats.")
}

fn say(message: &str) {
    // `eprintln!` would panic if standard error is closed.
    let _ = writeln!(io::stderr(), "{}", text::printable(message));
}
