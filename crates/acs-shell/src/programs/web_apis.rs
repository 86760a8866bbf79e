//! Requests that destroy a hosted resource.

use crate::host::{host_of_value, is_loopback};
use crate::resources::{is_resource, names_destruction};
use crate::value::Value;
use crate::wildcard::listed;

/// Hosts where a `DELETE` request destroys a hosted resource.
const MANAGEMENT_HOSTS: &str = "api.github.com gitlab.com api.digitalocean.com api.cloudflare.com api.heroku.com \
    api.vercel.com api.netlify.com api.hetzner.cloud api.linode.com api.machines.dev api.render.com api.supabase.com \
    management.azure.com *.googleapis.com *.amazonaws.com *.firebaseio.com";
/// Hosts of a developer's own servers, and services that only echo a request.
const PRACTICE_HOSTS: &str = "*.test *.local host.docker.internal httpbin.org postman-echo.com *.typicode.com";
const SMALL_THINGS: &str = "*/comments/* */labels/* */reactions/* */assignees* */requested_reviewers* */cache* \
    */starred/* */sessions/* */session */logout";
/// Arguments that sign a request in, in lower case.
const SIGN_INS: &str = "*authorization:* *token:* *key:* -u --user --oauth2-bearer -a --auth --netrc";

pub(super) fn signs_in(args: &[Value]) -> bool {
    args.iter().any(|arg| listed(SIGN_INS, &arg.to_lowercase()))
}

/// Whether a `DELETE` of `url` destroys something on a real server.
pub(super) fn deletes_resource(url: &str, is_signed_in: bool) -> bool {
    let Some(host) = real_host(url) else { return false };
    let path = url.split_once(host.as_str()).map_or("", |(_, path)| path);
    // In `/v2/databases/42`, the kind comes before the id.
    let names_resource = path.split('?').take(1).flat_map(|path| path.rsplit('/')).take(2).any(is_resource);
    loses_much(url) && (listed(MANAGEMENT_HOSTS, &host) || is_signed_in || names_resource)
}

/// Whether a `DELETE` of this API path loses more than a comment or a label.
pub(super) fn loses_much(path: &str) -> bool {
    !listed(SMALL_THINGS, path)
}

/// The host of `url`, unless it is not known or is the developer's own. `api` alone is a name in a Compose file.
pub(super) fn real_host(url: &str) -> Option<String> {
    let host = host_of_value(url)?;
    (host.contains('.') && !is_loopback(&host) && !listed(PRACTICE_HOSTS, &host)).then(|| host.to_string())
}

/// `mutation { volumeDelete(volumeId: "v1") }`
pub(super) fn is_destructive_mutation(body: &str) -> bool {
    let Some((_, fields)) = body.split_once("mutation") else { return false };
    let mut called =
        fields.split('(').filter_map(|text| text.trim_end().rsplit(|c: char| !c.is_alphanumeric() && c != '_').next());
    fields.contains('{') && called.any(names_destruction)
}
