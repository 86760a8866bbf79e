//! Which folders a tool fills and can fill again. Neither the name nor being ignored is enough alone:
//! `~/Documents/build` is no build, and uploads are ignored too.

use std::path::Path;

use acs_shell::listed;

use crate::files;

/// Folders of one kind. Each list has blanks between its entries.
struct Kind {
    names: &'static str,
    /// One of these files beside the folder says which tool made it.
    manifests: &'static str,
}

const PYTHON: &str = "pyproject.toml setup.py setup.cfg requirements.txt Pipfile tox.ini";
const GRADLE: &str = "build.gradle build.gradle.kts settings.gradle settings.gradle.kts";

#[rustfmt::skip]
const KINDS: [Kind; 19] = [
    Kind {
        names: "node_modules bower_components dist build out coverage .next .nuxt .output .svelte-kit .turbo .vite \
            .parcel-cache .angular .astro .docusaurus .expo .cache .nyc_output .pnpm-store storybook-static \
            test-results playwright-report",
        manifests: "package.json",
    },
    Kind { names: ".venv venv .tox .nox .eggs build dist htmlcov *.egg-info .hypothesis", manifests: PYTHON },
    Kind { names: "target", manifests: "Cargo.toml pom.xml build.sbt project.clj dbt_project.yml" },
    Kind { names: "build .gradle .cxx", manifests: GRADLE },
    Kind { names: "build _build builddir cmake-build-*", manifests: "CMakeLists.txt meson.build" },
    Kind { names: "vendor", manifests: "go.mod composer.json" },
    Kind { names: "_build deps", manifests: "mix.exs rebar.config dune-project" },
    Kind { names: "obj bin", manifests: "*.csproj *.fsproj *.vbproj" },
    Kind { names: "Pods", manifests: "Podfile" },
    Kind { names: ".build", manifests: "Package.swift" },
    Kind { names: "build DerivedData", manifests: "*.xcodeproj" },
    Kind { names: "build .dart_tool", manifests: "pubspec.yaml" },
    Kind { names: ".terraform", manifests: "*.tf" },
    Kind { names: ".stack-work dist-newstyle", manifests: "*.cabal stack.yaml" },
    Kind { names: "zig-out .zig-cache zig-cache", manifests: "build.zig" },
    Kind { names: "elm-stuff", manifests: "elm.json" },
    Kind { names: "_site .jekyll-cache .sass-cache", manifests: "_config.yml" },
    Kind { names: "_build", manifests: "conf.py" },
    Kind { names: "cdk.out", manifests: "cdk.json" },
];

/// Only their tool gives a folder one of these names.
const CACHES: &str = "__pycache__ .pytest_cache .mypy_cache .ruff_cache";
/// A tool leaves one of these in the folder that it makes, whatever that is called.
const MARKERS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", ".package-lock.json"];
/// Files that a tool makes beside the sources.
const BYPRODUCTS: &str = "*.pyc *.o *.obj *.class *.tsbuildinfo .DS_Store .eslintcache .coverage";

/// Tools' own caches, from the home.
const HOME_CACHES: &str = ".npm/_cacache .npm/_npx .npm/_logs .yarn/cache .yarn/berry/cache .pnpm-store \
    .local/share/pnpm/store .bun/install/cache .cargo/registry .cargo/git .gradle/caches .m2/repository .ivy2/cache \
    .nuget/packages .pub-cache .composer/cache .node-gyp .ccache go/pkg/mod Library/Developer/Xcode/DerivedData";
/// The same, in `~/.cache` or `~/Library/Caches`. Other folders there may hold a login or the only copy of a model.
const CACHED_TOOLS: &str = "pip uv pypoetry pipenv pre-commit yarn Yarn pnpm node node-gyp deno typescript go-build \
    golangci-lint gopls ms-playwright Cypress puppeteer electron prisma ccache sccache bazel composer CocoaPods \
    Homebrew black mypy ruff pylint matplotlib fontconfig thumbnails zig";

/// Whether `folder` is a known dependency, build or cache folder. `is_ignored` asks Git.
pub(crate) fn is_rebuildable(folder: &Path, is_ignored: impl FnOnce() -> bool) -> bool {
    let Some(name) = folder.file_name().and_then(|name| name.to_str()) else { return false };
    let kinds: Vec<&Kind> = KINDS.iter().filter(|kind| listed(kind.names, name)).collect();
    let has_marker = || MARKERS.iter().any(|marker| files::exists(&folder.join(marker)));
    if kinds.is_empty() {
        // `env` is a virtual environment only if it says so.
        let may_be_marked = name.contains("env") || name.contains("cache") || name.contains("target");
        return listed(CACHES, name) || (may_be_marked && has_marker());
    }
    let has_manifest = || {
        let beside = folder.parent().and_then(|parent| files::names_in(parent).ok()).unwrap_or_default();
        let mut names = beside.iter().filter_map(|name| name.to_str());
        names.any(|name| kinds.iter().any(|kind| listed(kind.manifests, name)))
    };
    // An ignored `bin` often holds people's own scripts.
    (name != "bin" && is_ignored()) || has_marker() || has_manifest()
}

/// Whether `path` is, or lies in, a folder whose name people give to their own files too.
pub(crate) fn may_be_source(path: &Path) -> bool {
    path.iter().filter_map(|name| name.to_str()).any(|name| listed("build out bin vendor dist deps", name))
}

/// Whether `path` is in a tool's own cache, such as `~/.cache/pip`.
pub(crate) fn is_in_home_cache(path: &Path, home: &Path) -> bool {
    let Ok(inside) = path.strip_prefix(home) else { return false };
    let below_caches = [".cache", "Library/Caches"].iter().find_map(|caches| inside.strip_prefix(caches).ok());
    match below_caches.and_then(|below| below.iter().next()?.to_str()) {
        Some(tool) => listed(CACHED_TOOLS, tool),
        None => HOME_CACHES.split_ascii_whitespace().any(|cache| inside.starts_with(cache)),
    }
}

/// Whether a file that Git ignores is no one's work, as `main.o` is not.
pub(crate) fn is_byproduct(file: &Path) -> bool {
    file.file_name().and_then(|name| name.to_str()).is_some_and(|name| listed(BYPRODUCTS, name))
}
