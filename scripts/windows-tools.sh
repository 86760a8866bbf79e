# shellcheck shell=bash
# Installs what scripts/test-windows needs into the folder $tools. Each step is skipped once done.

target=x86_64-pc-windows-gnu
tools=${ACS_TEST_TOOLS:-$PWD/target/test-tools}/windows
mkdir -p "$tools"

# shellcheck source=scripts/cross-tools.sh
. scripts/cross-tools.sh

# Lets `cargo --target $target` work.
set_up_compiler() {
    debian_packages gcc-mingw-w64-x86-64-win32
    set_up_standard_library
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
