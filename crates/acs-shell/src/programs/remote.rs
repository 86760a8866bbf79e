//! What programs do on other machines and in running containers.

use acs_core::call::{Dialect, Platform};

use super::invocation::Invocation;
use crate::host::host_of_value;
use crate::machine::Machine;
use crate::path::Path;
use crate::scope::Scope;
use crate::value::{Origin, Value};

/// The home on another machine, whose user we do not know.
const REMOTE_HOME: &str = "/home/remote";
/// No name in the DNS is longer.
const LONGEST_HOST: usize = 253;

/// The path in `host:path`, if `operand` has that form.
pub(super) fn remote_path(operand: &str) -> Option<&str> {
    let (host, path) = operand.split_once(':')?;
    // `C:\Users` and `C:/Users`
    let is_drive = host.len() == 1 && host.starts_with(char::is_uppercase) && path.starts_with(['/', '\\']);
    (!host.is_empty() && !host.contains('/') && !is_drive).then_some(path)
}

/// `operands` without those after a remote destination that are the values of options which we do not know, as
/// `AES256` is in `aws s3 cp a s3://b --sse AES256`.
pub(super) fn up_to_destination<'o, 'v>(args: &[Value], operands: &'o [&'v Value]) -> &'o [&'v Value] {
    let Some(destination) = operands.iter().skip(1).position(|operand| remote_path(operand).is_some()) else {
        return operands;
    };
    let (copied, later) = operands.split_at(destination + 2);
    let next = later.first().and_then(|next| args.windows(2).find(|pair| std::ptr::eq(&pair[1], *next)));
    let is_value = next.is_some_and(|pair| pair[0].starts_with('-'));
    if is_value && remote_path(copied[0]).is_none() { copied } else { operands }
}

/// Follows a command line in the shell of the machine at `address`. With no words, its input is the script.
pub(super) fn run_remotely(call: &mut Invocation<'_>, address: Option<&str>, words: &[Value]) -> Value {
    call.send(call.stdin);
    for word in words {
        call.send(word);
    }
    let no_input = Value::default();
    let code = if words.is_empty() { call.stdin.clone() } else { Value::join(words, " ") };
    let stdin = if words.is_empty() { &no_input } else { call.stdin };
    call.note_origin_of_code(&code);
    let mut output = call.shell.subshell(|shell| {
        shell.scope = remote_scope(address);
        shell.run_held_files(&code, &[], stdin);
        shell.script(Dialect::Posix, &code, stdin)
    });
    output.inherit(&Value::from_origin(Origin::Remote));
    output
}

/// Runs `body` with `path` as the machine at `address` reads it: `logs` and `~/logs` are in its user's home.
pub(super) fn on_remote<T>(
    call: &mut Invocation<'_>,
    address: Option<&str>,
    path: &str,
    body: impl FnOnce(&mut Invocation<'_>, &str) -> T,
) -> T {
    let local = std::mem::replace(&mut call.shell.scope, remote_scope(address));
    let path = match ["$HOME", "${HOME}"].iter().find_map(|home| path.strip_prefix(home)) {
        Some(rest) => format!("~{rest}"),
        None if path.is_empty() => "~".to_owned(),
        None => path.to_owned(),
    };
    let path = call.with_home(&path);
    let result = body(call, &path);
    call.shell.scope = local;
    result
}

/// Runs `body` in the working folder of a running container, as `docker exec` does.
pub(super) fn in_container<T>(call: &mut Invocation<'_>, body: impl FnOnce(&mut Invocation<'_>) -> T) -> T {
    let scope = &mut call.shell.scope;
    // The container of `ssh prod docker exec …` is no copy of our folder.
    let is_ours = scope.cwd.machine().shares_files_with(&Machine::Local);
    let inside = scope.cwd.on_machine(if is_ours { Machine::ContainerWorkdir } else { Machine::Container });
    let outside = std::mem::replace(&mut scope.cwd, inside);
    let mounts = scope.mounts.take();
    let result = body(call);
    call.shell.scope.cwd = outside;
    call.shell.scope.mounts = mounts;
    result
}

fn remote_scope(address: Option<&str>) -> Scope {
    let host = address.and_then(host_of_value).filter(|host| host.len() <= LONGEST_HOST);
    let machine = Machine::Remote(host.map(|host| host.as_str().into()));
    let home = Path::top(machine, Platform::Other).join(REMOTE_HOME);
    Scope::new(&home, &home)
}
