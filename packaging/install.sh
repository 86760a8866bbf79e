#!/bin/sh
# Fetches this machine's archive of acs @VERSION@, checks it, and runs `acs install` with the arguments given here.
# ACS_RELEASE_URL names another place that has the archives, such as a company's mirror.
set -eu

fail() {
    echo "install.sh: $1" >&2
    exit 2
}

# All of it is one function, so that half a download runs nothing.
main() {
    cpu=$(uname -m | sed 's/^arm64$/aarch64/; s/^amd64$/x86_64/')
    system=$(uname -s | tr '[:upper:]' '[:lower:]')
    name=acs-@VERSION@-$cpu-$system
    checksums='
@CHECKSUMS@
'
    wanted=$(echo "$checksums" | grep -F " $name.tar.gz") ||
        fail "there is no archive for $system on $cpu. On Windows, use install.ps1; elsewhere, build from the source."

    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    url=${ACS_RELEASE_URL:-@URL@}
    if [ -n "$url" ]; then
        curl --fail --silent --show-error --location --output "$work/$name.tar.gz" "${url%/}/$name.tar.gz" ||
            fail "could not fetch $name.tar.gz with curl"
    else
        cp "$(dirname "$0")/$name.tar.gz" "$work" || fail "put $name.tar.gz beside this script, or set ACS_RELEASE_URL"
    fi

    if command -v sha256sum >/dev/null; then hasher=sha256sum; else hasher='shasum -a 256'; fi
    found=$($hasher <"$work/$name.tar.gz")
    [ "${found%% *}" = "${wanted%% *}" ] || fail "$name.tar.gz has the wrong checksum, so nothing was installed"

    tar -xzf "$work/$name.tar.gz" -C "$work"
    "$work/$name/bin/acs" install "$@" || fail "the install is not complete. To name an agent: sh install.sh claude-code"
}

main "$@"
