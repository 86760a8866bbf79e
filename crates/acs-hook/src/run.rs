//! The hook process from start to exit. Every way out is chosen, and none is exit status 1, which
//! most hosts take as leave to run the tool.
//!
//! Each wait has its own limit within the deadline. A watchdog thread would be simpler, but starting
//! one costs about a seventh of starting a process. So there is one only with `--give-up-after`.

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};
use std::{env, process, thread};

use acs_client::Fault;
use acs_config::{HookConfig, Layout, os};
use acs_core::text;
use serde_json::{Value, json};

use crate::arguments::{Arguments, REWIRE};
use crate::audit::{Audit, Subject};
use crate::host::{Action, Event, Gate, Host, ReplyContext};
use crate::input::{self, Received};
use crate::respond::{Answer, Responder};
use crate::session;
use crate::settings::Settings;

/// The exit status with which every host blocks, for when a reply cannot be printed.
const BLOCK: i32 = 2;

/// Defines an adapter's `main`, which calls [`run`](crate::run).
///
/// Rust's own start-up reads `/proc/self/maps`, only to word a stack overflow better. With glibc the arguments can be had
/// without it, so there an adapter is `no_main`, and this is C's `main`.
#[macro_export]
macro_rules! main {
    ($host:expr) => {
        #[cfg(all(target_os = "linux", target_env = "gnu", not(test)))]
        #[expect(unsafe_code, reason = "with `no_main`, no other symbol has this name")]
        #[unsafe(no_mangle)]
        extern "C" fn main() -> ! {
            $crate::prepare_standard_streams();
            $crate::run($host)
        }

        #[cfg(not(all(target_os = "linux", target_env = "gnu", not(test))))]
        fn main() -> ! {
            $crate::run($host)
        }
    };
}

/// Answers one event of `host` from standard input, and ends the process.
pub fn run(host: &'static dyn Host) -> ! {
    // The default would print to standard error, which some hosts read as the reply.
    panic::set_hook(Box::new(|_| {}));
    let Err(fault) = guarded(|| serve(host));
    exit_blocking(&fault.message("this was blocked"))
}

/// Exits from the inside, which frees the input faster than the allocator would.
fn serve(host: &'static dyn Host) -> ! {
    let started = Instant::now();
    let arguments = Arguments::parse(host, env::args_os().skip(1));
    let arguments = arguments.and_then(|arguments| start_watchdog(arguments.give_up_after).map(|()| arguments));
    let (settings, event_name) = match arguments {
        Ok(arguments) => (Settings::load(arguments.config.as_deref()), arguments.event),
        Err(fault) => (Err(fault), None),
    };
    // Even with no usable config, the input says in whose words to block.
    let defaults = HookConfig::default();
    let config = settings.as_ref().map_or(&defaults, |settings| &settings.config.hook);

    let mut bytes = Vec::new();
    let read = input::read(&mut bytes, started + config.timeout());
    let mut received = Received::new(host, &bytes, read, event_name);
    let audit = audit_of(&received, settings.as_ref().ok(), started);
    let context = ReplyContext {
        hook: received.hook,
        tool: received.payload.text("tool_name").unwrap_or_default().to_owned(),
        exit_code: received.payload.get("exit_code").and_then(Value::as_i64),
        config,
    };
    let responder = Responder { host: received.host, context: &context, audit: &audit };

    let answer = guarded(|| match received.event() {
        Ok(Event::SettingsChange) => responder.to_settings_change(&received.payload, settings.as_ref().ok()),
        Ok(event) if audit.set_event(&event).is_none() => Answer::PASS,
        Ok(event) => responder.to_event(event, &received.payload, settings.as_ref(), started),
        Err(unreadable) => responder.block(&unreadable.into(), None),
    });
    let answer = answer.unwrap_or_else(|fault| responder.block(&fault, None));
    let printed = guarded(|| print(responder.host, &context, answer));
    match printed.unwrap_or_else(|fault| Err(fault.message("this was blocked"))) {
        // At an event that gates nothing, a host would take a block to mean "keep working".
        Err(reason) if context.hook.gate != Gate::Nothing => exit_blocking(&reason),
        Ok(()) | Err(_) => process::exit(0),
    }
}

/// Ends the process after `limit`, for a host that runs the tool when its hook times out. It prints nothing, since the
/// thread that hangs may hold the output.
fn start_watchdog(limit: Option<Duration>) -> Result<(), Fault> {
    let Some(limit) = limit else { return Ok(()) };
    let watch = move || {
        thread::sleep(limit);
        process::exit(BLOCK)
    };
    let started = thread::Builder::new().spawn(watch);
    started.map(drop).map_err(|error| Fault::own(format!("the adapter cannot start a thread: {error}"), "Try again."))
}

fn audit_of(received: &Received, settings: Option<&Settings>, started: Instant) -> Audit {
    let usual_log = || os::home().map(|home| Layout::new(&home, &HookConfig::default()).audit_log());
    let echoes = settings.is_some_and(|settings| settings.environment.is_heeded);
    let audit = Audit::new(settings.map(Settings::audit_log).or_else(usual_log), echoes, started);
    let host = received.host.name();
    let payload = &received.payload;
    let session_id = payload.text("session_id").map(|id| session::first_id(host, id));
    *audit.subject() =
        Subject { host, session_id, tool: payload.text("tool_name").map(str::to_owned), ..Subject::default() };
    audit
}

/// Prints the host's reply. If one that matters cannot be printed, returns the reason to block with.
fn print(host: &dyn Host, context: &ReplyContext, Answer { action, notice }: Answer) -> Result<(), String> {
    let at_stake = match &action {
        Action::Pass => None,
        Action::Block(reason) | Action::Ask(reason) | Action::Withhold { reason, .. } => Some(reason.clone()),
        Action::Rewrite(_) => Some(Fault::own("standard output is closed", REWIRE).message("this was blocked")),
    };
    let mut reply = host.reply(context, action);
    match (notice, host.notice_member()) {
        (Some(notice), Some(member)) => {
            // A host that prompts with this member has the ask's reason there already.
            let place = &mut reply.get_or_insert_with(|| json!({}))[member];
            let earlier = place.as_str().map(|text| format!("{text}\n")).unwrap_or_default();
            *place = format!("{earlier}{}", text::printable(&notice)).into();
        }
        (Some(notice), None) => say(&notice),
        (None, _) => {}
    }
    let is_printed = match reply {
        Some(reply) => io::stdout().write_all(format!("{reply}\n").as_bytes()).is_ok(),
        None => true,
    };
    match at_stake {
        Some(reason) if !is_printed || os::stdout_was_closed() => Err(reason),
        _ => Ok(()),
    }
}

fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, Fault> {
    let panicked = |_| Fault::own("the adapter panicked, which is a bug", "Try again, and report it if it repeats.");
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(panicked)
}

fn exit_blocking(reason: &str) -> ! {
    say(reason);
    process::exit(BLOCK)
}

fn say(message: &str) {
    // `eprintln!` would panic if standard error is closed.
    let _ = writeln!(io::stderr(), "{}", text::printable(message));
}
