# shellcheck shell=bash
# Installs what scripts/test-windows needs into the folder $tools. Each step is skipped once done.

target=x86_64-pc-windows-gnu
tools=${ACS_TEST_TOOLS:-$PWD/target/test-tools}/windows
mkdir -p "$tools"

debian_packages() {
    if ! dpkg --status "$@" >/dev/null 2>&1; then
        apt-get update --quiet
        DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends "$@"
    fi
}

conda_package() {
    micromamba create --quiet --yes --channel conda-forge --no-deps "$@"
}

# Builds Rust's standard library for Windows into the folder $1, from the sources of this compiler.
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
    for object in rsbegin rsend; do
        RUSTC_BOOTSTRAP=1 rustc --target "$target" --emit=obj -O \
            -o "$libraries/$object.o" "$sources/rtstartup/$object.rs"
    done
    rm -r "$project" "$sysroot/sources"
}

# Lets `cargo --target $target` work.
set_up_compiler() {
    debian_packages gcc-mingw-w64-x86-64-win32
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
    [ -e "$sysroot/lib/rustlib/$target/lib/rsend.o" ] || build_sysroot "$sysroot" "$version"
    export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUSTFLAGS="--sysroot $sysroot"
}

# Puts Debian 13 with Wine 10 into $tools/debian. Debian 12's Wine 8 cannot start Rust programs.
set_up_wine() {
    debian_packages bubblewrap debootstrap iproute2
    [ ! -e "$tools/debian/has-wine" ] || return 0
    local mirror
    # shellcheck disable=SC2016 # apt fills in the field.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    # What an interrupted run left cannot be built on.
    rm -rf --one-file-system "${tools:?}/debian"
    debootstrap --variant=minbase trixie "$tools/debian" "$mirror"
    cp /etc/hosts /etc/resolv.conf "$tools/debian/etc/"
    DEBIAN_FRONTEND=noninteractive chroot "$tools/debian" \
        apt-get install --quiet --yes --no-install-recommends wine wine64
    touch "$tools/debian/has-wine"
}

# The Windows builds of Claude Code, at the version of scripts/install-test-tools, and of PowerShell.
set_up_programs() {
    local version
    version=$(sed -n 's/^npm_tool claude-code .*@//p' scripts/install-test-tools)
    if ! grep -qs "\"version\": \"$version\"" "$tools/claude-code/package.json"; then
        local archive
        archive=$(npm pack --silent --pack-destination "$tools" "@anthropic-ai/claude-code-win32-x64@$version")
        mkdir -p "$tools/claude-code"
        tar --extract --file "$tools/$archive" --directory "$tools/claude-code" --strip-components 1
        rm "$tools/$archive"
    fi
    [ -d "$tools/powershell/conda-meta" ] ||
        conda_package --prefix "$tools/powershell" --platform win-64 powershell=7.5.4
}
