# A tag such as v0.2.0 builds and tests on every platform, makes the packages, tries them, and drafts a release.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { platform: x86_64-linux, runner: ubuntu-24.04 }
          - { platform: aarch64-linux, runner: ubuntu-24.04-arm }
          - { platform: x86_64-darwin, runner: macos-15-intel }
          - { platform: aarch64-darwin, runner: macos-15 }
          - { platform: x86_64-windows, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Choose the oldest Rust that is supported
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)".*$/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --no-self-update
          rustup default "$version"
      # The real agents and the ACS project's files are for .ci/run. With CI unset, their tests say that they were skipped.
      - name: Test on Linux
        if: runner.os == 'Linux'
        run: env -u CI scripts/test
      - name: Test on macOS
        if: runner.os == 'macOS'
        run: env -u CI scripts/test --lib --test facts --test undo
      - name: Test on Windows
        if: runner.os == 'Windows'
        run: |
          cargo build --locked --workspace --bins
          env -u CI cargo test --locked --workspace --no-fail-fast --lib --test undo --test windows
      - name: Build
        run: scripts/build-release "programs/${{ matrix.platform }}"
      - uses: actions/upload-artifact@v4
        with:
          name: programs-${{ matrix.platform }}
          path: programs
          if-no-files-found: error

  package:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          pattern: programs-*
          path: programs
          merge-multiple: true
      - name: Check that the tag names this version
        run: |
          chmod +x programs/*/*
          test "$(programs/x86_64-linux/acs --version)" = "acs ${GITHUB_REF_NAME#v}"
      - name: Package
        run: |
          sudo apt-get update
          sudo apt-get install --yes rpm zip
          export ACS_RELEASE_URL=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME
          scripts/package dist programs/x86_64-linux \
            aarch64-linux=programs/aarch64-linux \
            x86_64-darwin=programs/x86_64-darwin \
            aarch64-darwin=programs/aarch64-darwin \
            x86_64-windows=programs/x86_64-windows
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist
          if-no-files-found: error

  try:
    needs: package
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: release
          path: dist
      - name: Install from npm's package, and see the gate work
        run: |
          platform=$(node --print 'process.platform + "-" + process.arch')
          version=${GITHUB_REF_NAME#v}
          npm install --global "./dist/acs-gate-$version.tgz" "./dist/acs-gate-$platform-$version.tgz"
          acs install claude-code
          acs doctor claude-code
          acs verify
          acs uninstall
      - name: The same with install.sh
        if: runner.os != 'Windows'
        run: |
          ACS_RELEASE_URL=file://$PWD/dist sh dist/install.sh claude-code
          ~/.local/bin/acs doctor claude-code
          ~/.local/bin/acs uninstall
      - name: The same with install.ps1, on Windows PowerShell
        if: runner.os == 'Windows'
        run: |
          python -m http.server 8765 --bind 127.0.0.1 --directory dist &
          curl --silent --retry 10 --retry-connrefused --output install.ps1 http://127.0.0.1:8765/install.ps1
          ACS_RELEASE_URL=http://127.0.0.1:8765 powershell -ExecutionPolicy Bypass -File install.ps1 claude-code
          ~/.local/bin/acs doctor claude-code
          kill %1
      - name: The same with the deb
        if: runner.os == 'Linux'
        run: |
          sudo dpkg --install dist/*_"$(dpkg --print-architecture)".deb
          /usr/bin/acs install claude-code
          /usr/bin/acs doctor claude-code

  draft:
    needs: try
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: release
          path: dist
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --verify-tag --notes 'See CHANGELOG.md.'
