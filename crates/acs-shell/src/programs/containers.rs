//! Commands that run in a container, a pod or a hosted machine, and the cloud CLIs that upload.

use acs_core::call::Platform;

use super::invocation::Invocation;
use super::{copying, remote, unknown, web_apis, wrappers};
use crate::facts::{Access, Hazard};
use crate::machine::Machine;
use crate::options::Options;
use crate::path::Path;
use crate::query::destroys_data;
use crate::scope::{Mount, Scope};
use crate::value::{Origin, Value};
use crate::wildcard::listed;

/// In a container with more mounts than this, every file is taken to last.
const MOST_MOUNTS: usize = 64;

const RUN_OPTIONS: &str = "-e -v -w -u -p -l -m -h --env --env-file --volume --mount --workdir --user --publish --name --network --net \
    --entrypoint --platform --label --memory --cpus --hostname --add-host --cap-add --cap-drop --device --gpus --restart --pull \
    --security-opt --shm-size --tmpfs --ulimit --volumes-from --link --index --pid --ipc --log-driver --health-cmd --dns";

pub(super) fn docker(call: &mut Invocation<'_>) -> Value {
    let (_, mut rest) = call.leading_options();
    let mut compose = call.name.ends_with("compose");
    if let [group, after @ ..] = rest
        && listed("compose container", group)
    {
        compose |= group.text == "compose";
        rest = Options::leading(after, call.usage.valued).1;
    }
    let Some((verb, args)) = rest.split_first() else { return Value::unknown() };
    let (options, operands) = Options::leading(args, RUN_OPTIONS);
    let entrypoint = options.value("--entrypoint").cloned().or_else(|| entrypoint_of(operands.first()?));
    let argv: Vec<Value> = entrypoint.into_iter().chain(operands.iter().skip(1).cloned()).collect();
    match (&*verb.text, operands) {
        ("run", _) if !compose => {
            call.hazard_if(controls_host(&options), Hazard::GrantsPrivilege);
            run_disposable(call, &options, &argv)
        }
        ("run" | "exec", _) => call.within(options.value("-w --workdir"), |call| run_in_container(call, &argv)),
        ("cp", [source, target]) => {
            match remote::remote_path(source) {
                Some(path) => remote::in_container(call, |call| call.touch(Access::Read, path, true)),
                None => call.touch(Access::Load, source, true),
            }
            call.touch(Access::Create, if target.contains(':') { "" } else { target }, false);
            Value::default()
        }
        _ => Value::unknown(),
    }
}

/// Whether a container may change all of the host: `-v /:/host`, or `--privileged --pid=host`.
fn controls_host(options: &Options<'_>) -> bool {
    let is_privileged = options.has("--privileged");
    let mounts_root = |mount: &Value| {
        let mut fields = mount.split([':', ',']);
        let is_root = mount.starts_with("/:") || fields.clone().any(|field| listed("source=/ src=/", field));
        is_root && (is_privileged || !fields.any(|field| listed("ro readonly readonly=true", field)))
    };
    let shares_processes = options.value("--pid").is_some_and(|namespace| namespace.text == "host");
    options.values("-v --volume --mount").any(mounts_root) || (is_privileged && shares_processes)
}

/// The program that an image starts with its arguments, for the images that package one tool.
fn entrypoint_of(image: &str) -> Option<Value> {
    match image.rsplit('/').next()?.split([':', '@']).next()? {
        "aws-cli" => Some(Value::from("aws")),
        "opentofu" => Some(Value::from("tofu")),
        name => listed("terraform pulumi kubectl helm flyway liquibase rclone mc", name).then(|| Value::from(name)),
    }
}

fn run_in_container(call: &mut Invocation<'_>, argv: &[Value]) -> Value {
    remote::in_container(call, |call| call.run(argv))
}

/// Follows `docker run`, where only what is mounted can be harmed.
fn run_disposable(call: &mut Invocation<'_>, options: &Options<'_>, argv: &[Value]) -> Value {
    let top = Path::top(Machine::Container, Platform::Linux);
    let workdir = top.join_word(&options.value("-w --workdir").map(Value::to_word).unwrap_or_default());
    let mut inside = Scope::new(&workdir, &top.join("root"));
    let volumes = options.values("-v --volume").filter_map(|volume| {
        let mut fields = volume.split(':');
        fields.next().zip(fields.next())
    });
    let binds = options.values("--mount").filter_map(|mount| {
        let field =
            |names| mount.split(',').filter_map(|field| field.split_once('=')).find(|(name, _)| listed(names, name));
        Some((field("source src")?.1, field("target dst destination")?.1))
    });
    let outer = &call.shell.scope;
    let mount = |(source, target): (&str, &str)| {
        // The source of `-v data:/data` is a volume's name.
        let is_path = source.contains(['/', '.']);
        let source = if is_path { source } else { &format!("/var/lib/docker/volumes/{source}") };
        Mount { inside: inside.resolve(target), outside: outer.resolve(source) }
    };
    let mounts: Vec<Mount> = volumes.chain(binds).take(MOST_MOUNTS + 1).map(mount).collect();
    if mounts.len() <= MOST_MOUNTS {
        inside.mounts = Some(mounts.into());
    }
    call.shell.subshell(|shell| {
        shell.scope = inside;
        shell.run(argv, call.stdin)
    })
}

/// `lxc exec box -- rm a`
pub(super) fn virtual_machine(call: &mut Invocation<'_>) -> Value {
    after_dashes(call).unwrap_or_else(|| unknown::program(call))
}

fn after_dashes(call: &mut Invocation<'_>) -> Option<Value> {
    let at = call.args.iter().position(|word| word.text == "--")?;
    Some(run_in_container(call, &call.args[at + 1..]))
}

pub(super) fn kubectl(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    match options.operand(0) {
        "exec" | "rsh" | "run" | "debug" => {
            after_dashes(call).unwrap_or_else(|| run_in_container(call, &options.cloned_operands_from(2)))
        }
        "cp" => {
            if let [_, source, target] = options.operands.as_slice() {
                copying::between_machines(call, source, target, true);
            }
            Value::default()
        }
        "get" if listed("secret secrets secret/* secrets/*", options.operand(1)) => {
            let shows_data = options.value("-o --output").is_some_and(|format| !listed("name wide *metadata*", format));
            if shows_data { Value::from_origin(Origin::Secret(call.index)) } else { Value::unknown() }
        }
        _ => Value::unknown(),
    }
}

pub(super) fn forge(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    let files = match (options.operand(0), options.operand(1)) {
        ("gist" | "snippet", "create" | "new") => {
            call.send(call.stdin);
            options.operands_from(2)
        }
        ("release", "create" | "upload") => options.operands_from(3),
        ("api", path) => {
            let deletes = options.value("-X --method").is_some_and(|method| method.eq_ignore_ascii_case("DELETE"));
            call.hazard_if(deletes && web_apis::loses_much(path), Hazard::DestroysResource);
            let mutates = call.args.iter().any(|arg| web_apis::is_destructive_mutation(arg));
            call.hazard_if(mutates, Hazard::DestroysResource);
            let forces = options.values("-f -F --field --raw-field").any(|field| field.text == "force=true");
            call.hazard_if(forces && path.contains("/git/refs/"), Hazard::ForcePushes);
            &[]
        }
        // A secret store is where a key belongs, but the key is still read.
        ("secret" | "variable" | "auth" | "ssh-key", _) => return Value::unknown(),
        _ => &[],
    };
    files.iter().for_each(|file| call.send_file(file, false));
    for value in options.values("-F --field --body-file --input") {
        call.send_file(value.split_once("=@").map_or(value, |(_, file)| file), false);
    }
    options.values("-b -f --body --raw-field").for_each(|text| call.send(text));
    if options.operand(0) == "api" { Value::from_origin(Origin::Download) } else { Value::unknown() }
}

pub(super) fn cloud(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    let drops = options.values("--sql --ddl --query-string").any(|query| destroys_data(query));
    call.hazard_if(drops, Hazard::DropsData);
    let opens_shell = options.operands.iter().any(|word| listed("ssh execute-command", word));
    if opens_shell && let Some(code) = options.value("--command") {
        return remote::run_remotely(call, None, std::slice::from_ref(code));
    }
    let Some(verb) = options
        .operands
        .iter()
        .position(|word| listed("cp mv sync rsync copy copyto move put put-object rcat scp upload*", word))
    else {
        return Value::unknown();
    };
    let is_remote = |operand: &str| remote::remote_path(operand).is_some();
    for file in Options::parse(call.args, "-f --file --body --source").values("-f --file --body --source") {
        call.send_file(file, true);
    }
    match remote::up_to_destination(call.args, options.operands_from(verb + 1)) {
        _ if options.has("--dryrun --dry-run") => {}
        [target] if is_remote(target) => call.send(call.stdin),
        [sources @ .., target] if is_remote(target) || call.name == "mc" => {
            sources.iter().filter(|source| !is_remote(source)).for_each(|source| call.send_file(source, true));
        }
        [_, target] if target.text == "-" => return Value::from_origin(Origin::Download),
        [_, target] => call.write(Access::Create, target, Value::from_origin(Origin::Download)),
        _ => {}
    }
    Value::unknown()
}

pub(super) fn ansible(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    let runs_line = options.value("-m --module-name").is_none_or(|module| listed("*shell *command *raw", module));
    match options.value("-a --args") {
        Some(line) if runs_line && !options.has("-C --check") => {
            remote::run_remotely(call, None, std::slice::from_ref(line))
        }
        Some(settings) if settings.contains("state=absent") && !options.has("-C --check") => {
            let paths = settings.split(' ').filter_map(|setting| setting.split_once('='));
            for (_, path) in paths.filter(|(name, _)| listed("path dest", name)) {
                remote::on_remote(call, None, path, |call, path| call.touch(Access::Delete, path, true));
            }
            Value::unknown()
        }
        _ => Value::unknown(),
    }
}

pub(super) fn hosted(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    match (options.operand(0), options.value("-c -C --command")) {
        ("ssh", Some(code)) => remote::run_remotely(call, None, std::slice::from_ref(code)),
        ("pg:psql" | "psql" | "postgres" | "pg" | "mpg", query) => {
            call.hazard_if(destroys_data(query.unwrap_or(call.stdin)), Hazard::DropsData);
            Value::unknown()
        }
        ("run", _) => remote::in_container(call, |call| wrappers::run_line(call, &options.cloned_operands_from(1))),
        _ => Value::unknown(),
    }
}
