//! The hook process from start to exit. Every way out is chosen, and none is exit status 1, which
//! most hosts take as leave to run the tool.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, process, thread};

use acs_config::{HookConfig, Layout, os};
use acs_core::{Posture, text};
use serde_json::json;

use crate::audit::Audit;
use crate::fault::Fault;
use crate::host::{Gate, Host, Occasion, Outcome, Payload, Preferences, Unreadable};
use crate::settings::Settings;
use crate::settle::{Answer, Case};
use crate::{session, steps};

const MAX_INPUT_BYTES: usize = 16 << 20;
/// How long after the deadline a run that is stuck gets ended. An ordinary timeout needs the time.
const WATCHDOG_GRACE: Duration = Duration::from_millis(500);
/// The exit status with which every host blocks, for when a reply cannot be printed.
const BLOCK: i32 = 2;
const REWIRE: &str = "A person can run `acs install` in a terminal to mend the hook's command.";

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
        let (mut payload, unreadable) = match read_input(input).and_then(|()| Payload::parse(input)) {
            Ok(payload) => (payload, None),
            Err(unreadable) => (Payload::salvage(input), Some(unreadable)),
        };
        if let Some(name) = event_name.filter(|_| !payload.has("hook_event_name")) {
            payload.set("hook_event_name", name);
        }
        let Some((host, occasion)) = self.address(&mut payload, unreadable.is_none()) else {
            return Answer::PASS;
        };
        let case = Case { host, occasion: &occasion, audit: &self.audit };
        let unnamed = || payload.text("hook_event_name").is_none().then_some(Unreadable::Member("hook_event_name"));
        let event = match unreadable.or_else(unnamed).map_or_else(|| (occasion.hook.read)(&mut payload), Err) {
            Ok(event) => event,
            Err(unreadable) => return case.block(&unreadable.into(), None),
        };
        let Some(method) = steps::method_of(&event) else {
            return Answer::PASS;
        };
        self.audit.subject().method = Some(method);
        case.settle(event, &payload, self.settings.as_ref(), self.started)
    }

    /// Works out which host and which event `payload` is from; `None` for an event to ignore.
    ///
    /// Input that is not whole may be a tool call that only looks like some other event.
    fn address(&self, payload: &mut Payload, is_whole: bool) -> Option<(&'static dyn Host, Occasion)> {
        let (own, assumed) = self.addressee().clone();
        let host = own.guest(payload).unwrap_or(own);
        host.translate(payload);
        let name = payload.text("hook_event_name");
        let known = host.hooks().iter().find(|hook| Some(hook.name) == name);
        let hook = if is_whole && name.is_some() { known } else { known.or(host.hooks().first()) };
        let tool = payload.text("tool_name").unwrap_or_default().to_owned();
        let mut subject = self.audit.subject();
        subject.host = host.name();
        subject.session_id = payload.text("session_id").map(|id| session::first_id(host.name(), id));
        subject.tool = Some(tool.clone()).filter(|tool| !tool.is_empty());
        drop(subject);
        let occasion = Occasion { hook: hook.unwrap_or(&crate::host::IGNORED), tool, ..assumed };
        *self.addressee() = (host, occasion.clone());
        hook.map(|_| (host, occasion))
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

fn read_input(input: &mut Vec<u8>) -> Result<(), Unreadable> {
    io::stdin().lock().take(MAX_INPUT_BYTES as u64 + 1).read_to_end(input)?;
    if input.len() > MAX_INPUT_BYTES { Err(Unreadable::TooLarge) } else { Ok(()) }
}

fn panicked() -> Fault {
    Fault::own("the adapter panicked, which is a bug", "Try again, and report it if it repeats.")
}

fn say(message: &str) {
    // `eprintln!` would panic if standard error is closed.
    let _ = writeln!(io::stderr(), "{}", text::printable(message));
}

#[derive(Default)]
struct Arguments {
    config: Option<PathBuf>,
    event: Option<String>,
}

impl Arguments {
    fn parse(host: &dyn Host, mut words: impl Iterator<Item = OsString>) -> Result<Self, Fault> {
        let mut arguments = Self::default();
        while let Some(word) = words.next() {
            let word = word.to_string_lossy();
            let (flag, joined) =
                word.split_once('=').map_or((&*word, None), |(flag, value)| (flag, Some(value.into())));
            let value =
                || joined.or_else(|| words.next()).ok_or_else(|| Fault::own(format!("{flag} needs a value"), REWIRE));
            match flag {
                "--config" => arguments.config = Some(value()?.into()),
                "--event" => arguments.event = Some(value()?.to_string_lossy().into_owned()),
                "--version" | "-V" => exit_saying(&format!("acs-{} {}", host.name(), env!("CARGO_PKG_VERSION"))),
                "--help" | "-h" => exit_saying(&usage(host.name())),
                _ => return Err(Fault::own(format!("the hook's command has an unknown argument, {flag}"), REWIRE)),
            }
        }
        Ok(arguments)
    }
}

fn usage(host: &str) -> String {
    format!(
        "Puts one hook event of {host}, read from standard input, before an ACS Guardian.\n\
         The agent runs it; `acs install {host}` sets that up.\n\n\
         Usage: acs-{host} [--config FILE] [--event NAME]\n\n\
         Options:\n  \
         --config FILE  Use this config file, and ignore ACS_* and proxy variables\n  \
         --event NAME   The event, if the input does not name it\n  \
         --version      Print the version"
    )
}

fn exit_saying(text: &str) -> ! {
    process::exit(if writeln!(io::stdout(), "{text}").is_ok() { 0 } else { BLOCK })
}
