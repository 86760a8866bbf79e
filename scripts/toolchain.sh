# shellcheck shell=sh
# Sourced by the scripts that build: checks for a C compiler and Rust, and says how to get them.

missing() {
    printf '%s\n' "$@" "Then run this command again." >&2
    exit 1
}

need_c_compiler() {
    case $(uname -s) in
        Linux) set -- -static "Debian or Ubuntu: sudo apt-get install build-essential" \
            "Fedora: sudo dnf install gcc glibc-static" ;;
        *) set -- -O0 "macOS: xcode-select --install" ;;
    esac
    flag=$1
    shift
    probe=$(mktemp -d)
    echo 'int main(void) { return 0; }' >"$probe/main.c"
    # CC may hold arguments, as in "ccache gcc".
    ${CC:-cc} "$flag" -o "$probe/main" "$probe/main.c" 2>/dev/null && works=yes || works=no
    rm -rf "$probe"
    [ "$works" = yes ] ||
        missing "The build needs a C compiler and the C library, and found none that works." "$@"
}

# The argument is the checkout, whose manifest names the oldest Rust that will do.
need_rust() {
    # A shell that was open when rustup ran does not have it on PATH yet.
    PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
    wanted=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' "$1/Cargo.toml")
    found=$(cargo --version 2>/dev/null | cut -d ' ' -f 2)
    oldest=$(printf '%s\n' "$wanted" "${found:-0}" | sort -t . -k 1,1n -k 2,2n | head -n 1)
    [ "$oldest" != "$wanted" ] || return 0

    command -v rustup >/dev/null ||
        missing "The build needs Rust $wanted or later, and found ${found:-none}." \
            "Install it from https://rustup.rs."
    echo "Adding Rust $wanted with rustup. Your default toolchain stays as it is." >&2
    rustup toolchain install "$wanted" --profile minimal --no-self-update
    export RUSTUP_TOOLCHAIN="$wanted"
}
