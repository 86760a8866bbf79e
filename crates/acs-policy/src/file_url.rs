//! The file that a `file:` URL names, as a tool's URL parser reads it.

use percent_encoding::percent_decode_str;

/// `/home/a b/c` for ` FILE://localhost/home/a%20b\c#top`. Any other URL names none.
pub(crate) fn path_of(url: &str) -> Option<String> {
    let url = url.trim_matches(|letter| letter <= ' ').replace(['\t', '\r', '\n'], "");
    let (_, rest) = url.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("file"))?;
    let rest = rest.split(['?', '#']).next().unwrap_or_default().replace('\\', "/");
    // To a tool that only cuts off the scheme, `file://.env` is a file in its folder.
    if let Some(name) = rest.strip_prefix("//").filter(|name| !name.is_empty() && !name.contains('/')) {
        return Some(percent_decode_str(name).decode_utf8_lossy().into_owned());
    }
    // Some tools pass over any host. What looks like one may be a drive, as in `file://C:/a`.
    let path = match rest.strip_prefix("//").and_then(|after| after.split_once('/')) {
        Some((host, path)) if !host.ends_with(':') && !["~", ".", ".."].contains(&host) => path,
        _ => rest.trim_start_matches('/'),
    };
    let root = if path.starts_with('~') || rest.starts_with("//.") { "" } else { "/" };
    Some(format!("{root}{}", percent_decode_str(path).decode_utf8_lossy()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_file_is_one() {
        for url in ["file:///a/.b", " FILE:///a/%2Eb\n", "file://localhost/a/.\tb?x", "file:/a\\.b#x", "file:a/.b"] {
            assert_eq!(path_of(url).as_deref(), Some("/a/.b"), "{url:?}");
        }
        assert_eq!(path_of("file://./.env").as_deref(), Some("./.env"));
        assert_eq!(path_of("file://.env").as_deref(), Some(".env"));
        assert_eq!(path_of("https://a/file:/b"), None);
    }
}
