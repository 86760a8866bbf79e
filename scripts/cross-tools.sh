# shellcheck shell=bash
# Lets Cargo compile for another system. It needs $target and the folder $tools. Each step is skipped once done.
: "${target:?}" "${tools:?}"

debian_packages() {
    if ! dpkg --status "$@" >/dev/null 2>&1; then
        apt-get update --quiet
        DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends "$@"
    fi
}

conda_package() {
    micromamba create --quiet --yes --channel conda-forge --no-deps "$@"
}

# Builds Rust's standard library for $target into the folder $1, from the sources of this compiler.
build_sysroot() {
    local sysroot=$1 version=$2
    local sources=$sysroot/sources/lib/rustlib/src/rust/library
    local libraries=$sysroot/lib/rustlib/$target/lib
    local project=$sysroot/project
    conda_package --prefix "$sysroot/sources" "rust-src=$version"
    mkdir -p "$libraries" "$project/src"
    : >"$project/src/lib.rs"
    printf '%s\n' '[package]' 'name = "empty"' 'edition = "2024"' '[workspace]' \
        '[profile.release]' 'opt-level = 1' >"$project/Cargo.toml"
    # Cargo's internal variable spares us from writing the sources into the toolchain.
    RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$sources RUSTFLAGS=-Zforce-unstable-if-unmarked \
        cargo build --quiet --release -Zbuild-std=std,panic_unwind,panic_abort,test \
        --manifest-path "$project/Cargo.toml" --target "$target" --target-dir "$project/target"
    cp "$project/target/$target/release/deps/"*.{rlib,rmeta} "$libraries"
    rm "$libraries"/libempty-*
    if [[ $target = *-windows-gnu ]]; then
        for object in rsbegin rsend; do
            RUSTC_BOOTSTRAP=1 rustc --target "$target" --emit=obj -O \
                -o "$libraries/$object.o" "$sources/rtstartup/$object.rs"
        done
    fi
    rm -r "$project" "$sysroot/sources"
    touch "$sysroot/is-whole"
}

# Lets `cargo --target $target` find Rust's standard library.
set_up_standard_library() {
    if [ -d "$(rustc --print target-libdir --target "$target")" ]; then
        return # `rustup target add` has been run.
    fi
    if ! command -v micromamba >/dev/null; then
        rustup target add "$target"
        return
    fi
    local version sysroot
    version=$(rustc --version | cut -d' ' -f2)
    sysroot=$tools/sysroot-$version
    [ -e "$sysroot/is-whole" ] || build_sysroot "$sysroot" "$version"
    export "CARGO_TARGET_$(echo "$target" | tr 'a-z-' 'A-Z_')_RUSTFLAGS=--sysroot $sysroot"
}
