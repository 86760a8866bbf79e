//! Programs that fetch from, send to and run commands on other machines.

use super::{Call, Model, files};
use crate::options::Options;
use crate::value::{Origin, UNKNOWN, Value};
use crate::wildcard::listed;
use crate::{Access, Hazard, Place, eval::Scope, wildcard_match};

pub(super) const MODELS: &[Model] = &[
    ("curl curlie", CURL_OPTIONS, curl),
    ("wget", WGET_OPTIONS, wget),
    ("http https xh xhs", "-o -a -A --output --auth --auth-type --session --cert --cert-key --verify", httpie),
    ("aria2c fetch lwp-request", "-o -d -x -s --out --dir", fetch),
    ("nc ncat netcat socat telnet websocat", "-p -w -s -x -X -i -q -e -c", socket),
    ("ssh mosh autossh", "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w", ssh),
    ("scp", "-c -F -i -J -l -o -P -S", scp),
    ("sftp ftp lftp", "-b -c -e -F -i -o -P -u", sftp),
    ("mail mailx sendmail mutt msmtp swaks", "-s -a -A -c -b -r --attach --subject", mail),
    ("pastebinit wgetpaste gist croc wormhole ffsend transfer", "", upload),
    ("dig nslookup host ping", "", look_up),
];

const CURL_OPTIONS: &str = "-A -b -c -C -d -D -e -E -F -H -K -m -o -r -T -u -U -w -x -X -y -Y -z --data --data-raw --data-binary \
    --data-ascii --data-urlencode --json --form --form-string --header --output --output-dir --request --upload-file --user --url \
    --user-agent --cookie --cookie-jar --cert --key --cacert --config --max-time --connect-timeout --retry --retry-delay \
    --retry-max-time --proto --proxy --resolve --referer --write-out --dump-header --unix-socket --netrc-file --limit-rate --max-redirs";
const WGET_OPTIONS: &str = "-O -o -P -t -T -U -e -i -w --output-document --directory-prefix --post-data --post-file --body-data \
    --body-file --header --method --tries --timeout --user --password --user-agent";

/// The home on another machine, whose user we do not know.
const REMOTE_HOME: &str = "/home/remote";

/// Hosts where a `DELETE` request destroys a hosted resource.
const MANAGEMENT_HOSTS: &str = "api.github.com gitlab.com api.digitalocean.com api.cloudflare.com api.heroku.com api.vercel.com \
    api.netlify.com api.hetzner.cloud api.linode.com api.machines.dev api.render.com api.supabase.com management.azure.com \
    *.googleapis.com *.amazonaws.com *.firebaseio.com";

/// ClickHouse and InfluxDB take a query in the URL or as the body.
const QUERY_ENDPOINTS: &str = "*:8123* *:8086/query*";

/// The host that a URL or `user@host:path` names, in lower case.
pub fn host_of(address: &str) -> Option<String> {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#', '\\']).next()?;
    let host = authority.rsplit('@').next()?;
    let host = match host.strip_prefix('[') {
        Some(literal) => literal.split(']').next()?,
        None => host.split(':').next()?.trim_end_matches('.'),
    };
    (!host.is_empty() && !host.contains([UNKNOWN, ' ', '\n'])).then(|| host.to_lowercase())
}

/// The path in `host:path`, if `operand` has that form.
pub(super) fn remote_path(operand: &str) -> Option<&str> {
    operand.split_once(':').filter(|(host, _)| !host.is_empty() && !host.contains('/')).map(|(_, path)| path)
}

/// `path` as another machine's shell would take it.
pub(super) fn on_remote(path: &str) -> Value {
    Value::from(Place::new(REMOTE_HOME, REMOTE_HOME, &[]).resolve(path).as_str())
}

/// Records a copy of which either end may be on another machine.
pub(super) fn copy(call: &mut Call<'_>, source: &Value, target: &Value, recursive: bool) {
    let is_folder = target.ends_with('/') || target.text == ".";
    match (remote_path(source), remote_path(target)) {
        (None, None) => {
            let contents = call.read(source, recursive);
            files::place(call, source, target, is_folder, Access::Create, contents);
        }
        (None, Some(_)) => {
            call.contact(target);
            call.send_file(source, recursive);
        }
        (Some(path), _) => {
            call.contact(source);
            call.touch(Access::Read, &on_remote(path), recursive);
            let contents = call.shell.contents(&on_remote(path), recursive);
            files::place(call, path, target, is_folder, Access::Create, contents);
        }
    }
}

/// Follows a command line in the shell of another machine. With no words, its input is the script.
pub(super) fn run_remotely(call: &mut Call<'_>, words: &[Value]) -> Value {
    call.send(call.stdin);
    words.iter().for_each(|word| call.send(word));
    let (code, stdin) = if words.is_empty() {
        (call.stdin.clone(), Value::default())
    } else {
        (Value::join(words, " "), call.stdin.clone())
    };
    call.note_origin_of_code(&code);
    call.shell.subshell(|shell| {
        shell.scope = Scope::new(&Place::new(REMOTE_HOME, REMOTE_HOME, &[]));
        shell.script(&code, &stdin)
    })
}

/// Records the hosts of a request, and what its method does to them.
fn request(call: &mut Call<'_>, method: &str, urls: &[&Value]) {
    for url in urls {
        call.contact(url);
        call.send(url);
        if let Some(file) = url.strip_prefix("file://") {
            call.touch(Access::Read, file, false);
        }
        if let Some((_, query)) = url.split_once("query=").filter(|_| listed(QUERY_ENDPOINTS, url)) {
            call.hazard_if(crate::destroys_data(&query.replace("%20", " ").replace('+', " ")), Hazard::DropsData);
        }
        if method.eq_ignore_ascii_case("DELETE") {
            let host = host_of(url).unwrap_or_default();
            let whole_index = (url.contains(":9200/") || host.contains("elastic") || host.starts_with("es."))
                && !url.contains("/_doc/");
            call.hazard_if(
                whole_index || url.contains(":5984/") || url.contains(":6333/collections/"),
                Hazard::DropsData,
            );
            call.hazard_if(listed(MANAGEMENT_HOSTS, &host) && deletes_resource(url), Hazard::DestroysResource);
        }
    }
}

/// Whether a `DELETE` of this API path loses more than a comment or a label.
pub(super) fn deletes_resource(path: &str) -> bool {
    !listed("*/comments/* */labels/* */reactions/* */assignees* */requested_reviewers* */caches* */starred/*", path)
}

/// Saves what was fetched in `file`, or else gives it as output.
fn save(call: &mut Call<'_>, file: Option<&str>, access: Access) -> Value {
    let download = Value::from_origin(Origin::Download);
    let Some(file) = file.filter(|file| !listed("- /dev/stdout", file)) else { return download };
    call.write(access, file, download);
    Value::default()
}

fn save_by_name(call: &mut Call<'_>, urls: &[&Value], folder: Option<&Value>) -> Value {
    for url in urls {
        let name = url.split(['?', '#']).next().and_then(|path| path.rsplit('/').next()).unwrap_or("");
        save(call, Some(&format!("{}/{name}", folder.map_or(".", |folder| folder))), Access::Create);
    }
    Value::default()
}

fn curl(call: &mut Call<'_>) -> Value {
    let options = call.options();
    let urls: Vec<&Value> = options.operands.iter().copied().chain(options.values("--url")).collect();
    request(call, options.value("-X --request").map_or("GET", |method| method), &urls);
    let takes_queries = urls.iter().any(|url| listed(QUERY_ENDPOINTS, url));
    let deletes_matches = urls.iter().any(|url| url.contains("/_delete_by_query"));
    for data in options.values("-d -F --data* --json --form*") {
        call.send(data);
        call.hazard_if(
            takes_queries && crate::destroys_data(data.strip_prefix("q=").unwrap_or(data)),
            Hazard::DropsData,
        );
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
    save(call, options.value("-o --output").map(|file| &*file.text), Access::Overwrite)
}

/// The file in curl's `@file`, `name@file`, `name=@file;type=…` or `name=<file`.
fn attached_file(data: &str) -> Option<&str> {
    let (name, file) = data.split_once(['@', '<'])?;
    let is_name = name.trim_end_matches('=').chars().all(|c| c.is_alphanumeric() || "_-[]:.".contains(c));
    file.split(';').next().filter(|_| is_name)
}

fn wget(call: &mut Call<'_>) -> Value {
    let options = call.options();
    request(call, options.value("--method").map_or("GET", |method| method), &options.operands);
    options.values("--post-data --body-data").for_each(|data| call.send(data));
    options.values("--post-file --body-file").for_each(|file| call.send_file(file, false));
    match options.value("-O --output-document") {
        Some(file) => save(call, Some(file), Access::Overwrite),
        None => save_by_name(call, &options.operands, options.value("-P --directory-prefix")),
    }
}

fn httpie(call: &mut Call<'_>) -> Value {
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

fn fetch(call: &mut Call<'_>) -> Value {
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

fn socket(call: &mut Call<'_>) -> Value {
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
    call.hazard_if(options.value("-e -c").is_some_and(|program| program.ends_with("sh")), Hazard::RunsDownload);
    Value::from_origin(Origin::Download)
}

fn ssh(call: &mut Call<'_>) -> Value {
    let Some((host, rest)) = call.leading_options().1.split_first() else { return Value::unknown() };
    call.contact(host);
    run_remotely(call, Options::leading(rest, "-i -l -o -p -L -R").1)
}

fn scp(call: &mut Call<'_>) -> Value {
    let options = call.options();
    if let Some((target, sources)) = options.operands.split_last() {
        sources.iter().for_each(|source| copy(call, source, target, options.has("-r")));
    }
    Value::default()
}

fn sftp(call: &mut Call<'_>) -> Value {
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

fn mail(call: &mut Call<'_>) -> Value {
    call.send(call.stdin);
    call.options().values("-a -A --attach").for_each(|file| call.send_file(file, false));
    Value::default()
}

fn upload(call: &mut Call<'_>) -> Value {
    let data = call.read_all(&call.options().operands, true);
    call.send(&data);
    Value::unknown()
}

/// A name that is looked up carries whatever was put in it.
fn look_up(call: &mut Call<'_>) -> Value {
    call.args.iter().for_each(|arg| call.send(arg));
    Value::unknown()
}
