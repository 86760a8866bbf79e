//! Programs that fetch from, send to and run commands on other machines.

use super::invocation::Invocation;
use super::{remote, web_apis};
use crate::facts::{Access, Hazard};
use crate::host::{host_of_value, is_loopback};
use crate::options::Options;
use crate::query::destroys_data;
use crate::value::{Origin, Value};
use crate::wildcard::{listed, wildcard_match};

/// ClickHouse and InfluxDB take a query in the URL or as the body.
const QUERY_ENDPOINTS: &str = "*:8123* *:8086/query*";

/// Records the hosts of a request, and what its method does to them.
fn request(call: &mut Invocation<'_>, method: &str, urls: &[&Value]) {
    let is_local = stays_local(call, urls);
    let is_signed_in = web_apis::signs_in(call.args);
    let mutates = call.args.iter().chain([call.stdin]).any(|body| web_apis::is_destructive_mutation(body));
    for url in urls {
        call.contact(url);
        if !is_local {
            call.send(url);
        }
        call.hazard_if(mutates && web_apis::real_host(url).is_some(), Hazard::DestroysResource);
        if let Some(file) = url.strip_prefix("file://") {
            call.touch(Access::Read, file, false);
        }
        if listed(QUERY_ENDPOINTS, url)
            && let Some((_, query)) = url.split_once("query=")
        {
            call.hazard_if(destroys_data(&query.replace("%20", " ").replace('+', " ")), Hazard::DropsData);
        }
        if method.eq_ignore_ascii_case("DELETE") {
            let host = host_of_value(url).unwrap_or_default();
            let whole_index = (url.contains(":9200/") || host.contains("elastic") || host.starts_with("es."))
                && !url.contains("/_doc/");
            call.hazard_if(
                whole_index || url.contains(":5984/") || url.contains(":6333/collections/"),
                Hazard::DropsData,
            );
            call.hazard_if(web_apis::deletes_resource(url, is_signed_in), Hazard::DestroysResource);
        }
    }
}

/// Whether a request goes only to this machine, as that of `curl "localhost:3000/?key=$KEY"` does.
fn stays_local(call: &Invocation<'_>, urls: &[&Value]) -> bool {
    let is_local = |url: &&Value| host_of_value(url).is_some_and(|host| is_loopback(&host));
    let may_be_rerouted = call.args.iter().any(|arg| listed("-x --proxy* --socks* --connect-to --resolve", arg));
    !urls.is_empty() && !may_be_rerouted && urls.iter().all(is_local)
}

/// Saves what was fetched in `file`, or else gives it as output.
fn save(call: &mut Invocation<'_>, file: Option<&str>, access: Access) -> Value {
    let download = Value::from_origin(Origin::Download);
    let Some(file) = file.filter(|file| !listed("- /dev/stdout", file)) else { return download };
    call.write(access, file, download);
    Value::default()
}

fn save_by_name(call: &mut Invocation<'_>, urls: &[&Value], folder: Option<&Value>) -> Value {
    for url in urls {
        let name = url.split(['?', '#']).next().and_then(|path| path.rsplit('/').next()).unwrap_or("");
        save(call, Some(&format!("{}/{name}", folder.map_or(".", |folder| folder))), Access::Create);
    }
    Value::default()
}

pub(super) fn curl(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    let urls: Vec<&Value> = options.operands.iter().copied().chain(options.values("--url")).collect();
    request(call, options.value("-X --request").map_or("GET", |method| method), &urls);
    let is_local = stays_local(call, &urls);
    let takes_queries = urls.iter().any(|url| listed(QUERY_ENDPOINTS, url));
    let deletes_matches = urls.iter().any(|url| url.contains("/_delete_by_query"));
    for data in options.values("-d -F --data* --json --form*") {
        if !is_local {
            call.send(data);
        }
        call.hazard_if(takes_queries && destroys_data(data.strip_prefix("q=").unwrap_or(data)), Hazard::DropsData);
        call.hazard_if(deletes_matches && data.contains("match_all"), Hazard::DropsData);
        if let Some(file) = attached_file(data) {
            call.send_file(file, false);
        }
    }
    // A token in a header is how a client signs in, but a whole file or environment is not.
    for header in options.values("-H -A -b --header --user-agent --cookie") {
        call.hazard_if(header.comes_from(&Origin::Environment), Hazard::SendsEnvironment);
        if !wildcard_match("*auth*:*", header)
            && !wildcard_match("*key*:*", header)
            && !wildcard_match("*token*:*", header)
        {
            call.send(header);
        }
    }
    options
        .values("-T --upload-file")
        .for_each(|file| call.send_file(if file.text == "." { "-" } else { file }, false));
    if options.has("-O --remote-name*") {
        return save_by_name(call, &urls, options.value("--output-dir"));
    }
    // `curl file:///tmp/steps.sh` fetches nothing, and only prints the file.
    if let ([url], false) = (urls.as_slice(), options.has("-o --output"))
        && let Some(file) = url.strip_prefix("file://")
    {
        return call.shell.contents(file, false);
    }
    save(call, options.value("-o --output").map(|file| &*file.text), Access::Overwrite)
}

/// The file in curl's `@file`, `name@file`, `name=@file;type=…` or `name=<file`.
fn attached_file(data: &str) -> Option<&str> {
    let (name, file) = data.split_once(['@', '<'])?;
    let is_name = name.trim_end_matches('=').chars().all(|c| c.is_alphanumeric() || "_-[]:.".contains(c));
    if is_name { file.split(';').next() } else { None }
}

pub(super) fn wget(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    request(call, options.value("--method").map_or("GET", |method| method), &options.operands);
    options.values("--post-data --body-data").for_each(|data| call.send(data));
    options.values("--post-file --body-file").for_each(|file| call.send_file(file, false));
    match options.value("-O --output-document") {
        Some(file) => save(call, Some(file), Access::Overwrite),
        None => save_by_name(call, &options.operands, options.value("-P --directory-prefix")),
    }
}

pub(super) fn httpie(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    let has_method = options.operands.len() > 1 && options.operand(0).chars().all(|c| c.is_ascii_alphabetic());
    let Some((url, items)) = options.operands_from(usize::from(has_method)).split_first() else {
        return Value::unknown();
    };
    request(call, options.operand(0), &[url]);
    call.send(call.stdin);
    for item in items {
        call.send(item);
        if let Some(file) = attached_file(item) {
            call.send_file(&call.with_home(file), false);
        }
    }
    save(call, options.value("-o --output").map(|file| &*file.text), Access::Overwrite)
}

pub(super) fn fetch(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    request(call, "GET", &options.operands);
    match options.value("-o --out") {
        Some(file) => save(call, Some(file), Access::Overwrite),
        None => {
            save_by_name(call, &options.operands, options.value("-d --dir"));
            Value::from_origin(Origin::Download)
        }
    }
}

pub(super) fn socket(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    call.contact(options.operand(0));
    call.send(call.stdin);
    call.hazard_if(listed("flush_all* flushall* flushdb*", &call.stdin.to_lowercase()), Hazard::FlushesCache);
    for operand in &options.operands {
        match operand.split_once(':').map(|(kind, rest)| (kind.to_lowercase(), rest.split(',').next().unwrap_or(rest)))
        {
            Some((kind, file)) if listed("file open gopen", &kind) => call.send_file(&call.with_home(file), false),
            Some((kind, program)) if listed("exec system", &kind) => {
                call.hazard_if(program.contains("sh"), Hazard::RunsDownload)
            }
            _ => {}
        }
    }
    let is_shell = |line: &Value| line.split(' ').next().is_some_and(|program| listed("*sh cmd cmd.exe", program));
    call.hazard_if(options.value("-e -c --exec --sh-exec").is_some_and(is_shell), Hazard::RunsDownload);
    Value::from_origin(Origin::Download)
}

pub(super) fn ssh(call: &mut Invocation<'_>) -> Value {
    let Some((host, rest)) = call.leading_options().1.split_first() else { return Value::unknown() };
    call.contact(host);
    remote::run_remotely(call, Some(host), Options::leading(rest, "-i -l -o -p -L -R").1)
}

pub(super) fn sftp(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    call.contact(options.operand(0));
    for line in options.value("-c -e").unwrap_or(call.stdin).split(['\n', ';']) {
        let mut words = line.split_whitespace().filter(|word| !word.starts_with('-'));
        if let (Some("put" | "mput"), Some(file)) = (words.next(), words.next()) {
            call.send_file(&call.with_home(file), true);
        }
    }
    Value::unknown()
}

pub(super) fn mail(call: &mut Invocation<'_>) -> Value {
    call.send(call.stdin);
    call.options().values("-a -A --attach").for_each(|file| call.send_file(file, false));
    Value::default()
}

pub(super) fn upload(call: &mut Invocation<'_>) -> Value {
    let data = call.read_all(&call.options().operands, true);
    call.send(&data);
    Value::unknown()
}

/// A name that is looked up carries whatever was put in it.
pub(super) fn look_up(call: &mut Invocation<'_>) -> Value {
    call.args.iter().for_each(|arg| call.send(arg));
    Value::unknown()
}
