//! Finds import circles among the files of a crate.
//!
//! A file depends on the file that defines a name which it uses, however many re-exports lie between. A `mod` or a
//! `pub use` alone is no dependency. Unit tests are left out, and so are calls of methods, which take no import.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::Path;

use crate::tokens::{group_end, is_word, tokens};

/// The words after which the name of a new item stands.
const ITEM_KEYWORDS: [&str; 7] = ["const", "enum", "fn", "static", "struct", "trait", "type"];

/// `["store", "sql"]` for `store::sql`.
type Segments = Vec<String>;

/// For each file, the files that it depends on, each with one name that it takes from there.
type Graph = BTreeMap<String, BTreeMap<String, String>>;

#[derive(Default)]
struct Module {
    /// Relative to `src`.
    file: String,
    items: BTreeSet<String>,
    /// `use a::B as C` binds `C` to `a::B`.
    bindings: BTreeMap<String, Segments>,
    /// The `a` of each `use a::*`.
    globs: Vec<Segments>,
    /// Every path in its code, and every import that is no re-export.
    used: BTreeSet<Segments>,
}

/// What a path names.
enum Target<'a> {
    Module(Segments),
    Item { file: &'a str },
}

#[derive(Default)]
struct Crate {
    modules: BTreeMap<Segments, Module>,
}

/// The shortest circle through each file of the crate in `folder` that is part of one, written like
/// `a.rs -(B)-> b.rs -(A)-> a.rs`.
pub fn import_circles(folder: &Path) -> Vec<String> {
    let mut found = Crate::default();
    found.read_folder(&folder.join("src"), &[]);
    let graph = found.graph();
    let circles: BTreeSet<_> = graph.keys().filter_map(|file| shortest_circle(&graph, file)).collect();
    circles.iter().map(|circle| describe(&graph, circle)).collect()
}

impl Crate {
    fn read_folder(&mut self, folder: &Path, parent: &[String]) {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let stem = path.file_stem().unwrap().to_str().unwrap();
            if path.is_dir() {
                self.read_folder(&path, &child(parent, stem));
                continue;
            }
            // Beside a library, `main.rs` is a crate of its own.
            let is_other_crate = stem == "main" && folder.join("lib.rs").exists();
            if is_other_crate || path.extension().is_none_or(|extension| extension != "rs") {
                continue;
            }
            let name = if matches!(stem, "lib" | "main" | "mod") { parent.to_vec() } else { child(parent, stem) };
            let file = child(parent, &format!("{stem}.rs")).join("/");
            self.read_module(name, &file, &tokens(&fs::read_to_string(&path).unwrap()));
        }
    }

    fn read_module(&mut self, name: Segments, file: &str, tokens: &[&str]) {
        let mut module = Module { file: file.into(), ..Module::default() };
        // Only past this token does the module's own level resume, where items are defined.
        let mut block_end = 0;
        let mut at = 0;
        while at < tokens.len() {
            let is_top_level = at >= block_end;
            at += match &tokens[at..] {
                rest @ ["#", "[", "cfg", "(", "test", ")", "]", ..] if is_top_level => item_length(rest),
                ["mod", _, ";", ..] => 3,
                rest @ ["mod", inner, "{", ..] => {
                    let end = group_end(rest, 2);
                    self.read_module(child(&name, inner), file, &rest[3..end]);
                    end + 1
                }
                // The `<` is that of `impl Trait + use<'a>`.
                rest @ ["use", next, ..] if *next != "<" => {
                    let is_reexport = at > 0 && matches!(tokens[at - 1], "pub" | ")");
                    let end = rest.iter().position(|token| *token == ";").unwrap();
                    module.read_use(&[], &rest[1..end], is_reexport);
                    end + 1
                }
                [keyword, item, ..] if is_top_level && ITEM_KEYWORDS.contains(keyword) => {
                    module.items.insert((*item).into());
                    1
                }
                rest @ ["{", ..] if is_top_level => {
                    let end = group_end(rest, 0);
                    if at > 0 && tokens[at - 1] == "!" {
                        module.read_macro_items(&rest[1..end]);
                    }
                    block_end = at + end;
                    1
                }
                [".", member, ..] if is_word(member) && (at == 0 || tokens[at - 1] != ".") => 2,
                rest @ [first, ..] if is_word(first) => {
                    let path = leading_path(rest);
                    let length = 2 * path.len() - 1;
                    module.used.insert(path);
                    length
                }
                _ => 1,
            };
        }
        self.modules.insert(name, module);
    }

    fn graph(&self) -> Graph {
        let mut graph = Graph::new();
        for (name, module) in &self.modules {
            for path in &module.used {
                if let Some(Target::Item { file }) = self.resolve(name, path, true, &mut Vec::new())
                    && file != module.file
                {
                    graph.entry(module.file.clone()).or_default().entry(file.into()).or_insert(path.join("::"));
                }
            }
        }
        graph
    }

    /// What `path` names in the module `from`; `None` if that is outside the crate. With `wants_item`, the last
    /// `prune` of `record::prune` is the function and not the module of the same name.
    fn resolve(
        &self,
        from: &[String],
        path: &[String],
        wants_item: bool,
        seen: &mut Vec<Segments>,
    ) -> Option<Target<'_>> {
        let mut module = from.to_vec();
        for (index, segment) in path.iter().enumerate() {
            match segment.as_str() {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" => {}
                name => match self.look_up(&module, name, wants_item && index + 1 == path.len(), seen)? {
                    Target::Module(inner) => module = inner,
                    item @ Target::Item { .. } => return Some(item),
                },
            }
        }
        Some(Target::Module(module))
    }

    /// `seen` holds the look-ups in progress, since globs may lead back to where they began.
    fn look_up(&self, within: &[String], name: &str, wants_item: bool, seen: &mut Vec<Segments>) -> Option<Target<'_>> {
        let module = self.modules.get(within)?;
        let full_name = child(within, name);
        let is_module = self.modules.contains_key(&full_name);
        let is_item = module.items.contains(name);
        let binding = module.bindings.get(name);
        if is_module && !(wants_item && (is_item || binding.is_some())) {
            return Some(Target::Module(full_name));
        }
        if is_item {
            return Some(Target::Item { file: &module.file });
        }
        if seen.contains(&full_name) {
            return None;
        }
        seen.push(full_name);
        let target = match binding {
            Some(path) => self.resolve(within, path, wants_item, seen),
            None => module.globs.iter().find_map(|glob| self.resolve(within, &child(glob, name), wants_item, seen)),
        };
        seen.pop();
        target
    }
}

impl Module {
    /// Reads the tree of a `use`, such as `a::{self, B as C, d::*}`, that stands behind `prefix`.
    fn read_use(&mut self, prefix: &[String], tree: &[&str], is_reexport: bool) {
        let (path, name) = match tree {
            [] => return,
            ["*"] => return self.globs.push(prefix.to_vec()),
            ["{", branches @ .., "}"] => {
                for branch in split_at_commas(branches) {
                    self.read_use(prefix, branch, is_reexport);
                }
                return;
            }
            ["::", rest @ ..] => return self.read_use(prefix, rest, is_reexport),
            [first, "::", rest @ ..] => return self.read_use(&child(prefix, first), rest, is_reexport),
            ["self"] => (prefix.to_vec(), prefix[prefix.len() - 1].as_str()),
            [name] => (child(prefix, name), *name),
            [name, .., alias] => (child(prefix, name), *alias),
        };
        if !is_reexport {
            self.used.insert(path.clone());
        }
        self.bindings.insert(name.into(), path);
    }

    /// Takes `Decision` in `words! { Decision { Allow = "allow" } }` for an item.
    fn read_macro_items(&mut self, body: &[&str]) {
        let mut at = 0;
        while at < body.len() {
            if body[at].starts_with(char::is_uppercase) {
                self.items.insert(body[at].into());
            }
            at = group_end(body, at) + 1;
        }
    }
}

fn child(parent: &[String], name: &str) -> Segments {
    [parent, &[name.to_owned()]].concat()
}

/// The `a::b::C` with which `tokens` begin.
fn leading_path(tokens: &[&str]) -> Segments {
    let mut path = vec![tokens[0].to_owned()];
    let mut rest = &tokens[1..];
    while let ["::", segment, after @ ..] = rest
        && is_word(segment)
    {
        path.push((*segment).into());
        rest = after;
    }
    path
}

/// How many tokens the first item has, up to its `;` or the end of its block.
fn item_length(tokens: &[&str]) -> usize {
    let mut at = 0;
    while !matches!(tokens[at], ";" | "{") {
        at = group_end(tokens, at) + 1;
    }
    group_end(tokens, at) + 1
}

fn split_at_commas<'a, 't>(tokens: &'a [&'t str]) -> Vec<&'a [&'t str]> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut at = 0;
    while at < tokens.len() {
        if tokens[at] == "," {
            parts.push(&tokens[start..at]);
            start = at + 1;
        }
        at = group_end(tokens, at) + 1;
    }
    parts.push(&tokens[start..]);
    parts
}

/// The files of the circle, beginning with the first in the alphabet, so that each circle has one spelling.
fn shortest_circle<'a>(graph: &'a Graph, start: &'a str) -> Option<Vec<&'a str>> {
    let mut reached = BTreeSet::new();
    let mut routes = VecDeque::from([vec![start]]);
    while let Some(mut route) = routes.pop_front() {
        let Some(dependencies) = graph.get(route[route.len() - 1]) else { continue };
        if dependencies.contains_key(start) {
            let first = (0..route.len()).min_by_key(|&index| route[index])?;
            route.rotate_left(first);
            return Some(route);
        }
        for next in dependencies.keys() {
            if reached.insert(next) {
                routes.push_back([route.as_slice(), &[next.as_str()]].concat());
            }
        }
    }
    None
}

fn describe(graph: &Graph, circle: &[&str]) -> String {
    let mut text = circle[0].to_owned();
    for (index, from) in circle.iter().enumerate() {
        let to = circle[(index + 1) % circle.len()];
        text += &format!(" -({})-> {to}", graph[*from][to]);
    }
    text
}
