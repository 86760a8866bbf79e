//! Programs that list files, and act on what they find.
//!
//! Their output is one pattern a line, so that `xargs` and loops know where the files are.

use super::invocation::Invocation;
use super::wrappers::run_for_each;
use crate::budget::Limit;
use crate::facts::Access;
use crate::options::Options;
use crate::placeholder::SOME_NAME;
use crate::value::{Origin, Value};
use crate::wildcard::listed;

/// Tests that pick out some files, and take one argument.
const NARROWING: &str =
    "-mtime -mmin -atime -amin -ctime -cmin -newer* -size -user -group -perm -regex -iregex -links -inum -lname";

/// What a search selects.
#[derive(Default)]
struct Selection<'a> {
    names: Vec<&'a str>,
    narrowed: bool,
    top_level_only: bool,
}

impl Selection<'_> {
    fn patterns(&self, call: &mut Invocation<'_>, starts: &[&str]) -> Vec<Value> {
        if !call.shell.spend(Limit::Words, starts.len() * self.names.len().max(1)) {
            return Vec::new();
        }
        let some = SOME_NAME.to_string();
        let names = match self.names.as_slice() {
            [] | ["*"] if self.narrowed => vec![some.as_str()],
            [] => vec!["*"],
            names => names.to_vec(),
        };
        let between = if self.top_level_only { "/" } else { "/**/" };
        let hits = starts
            .iter()
            .flat_map(|start| names.iter().map(move |name| Value::from(format!("{start}{between}{name}"))));
        hits.take_while(|hit| call.shell.spend(Limit::Expansion, hit.len())).collect()
    }
}

pub(super) fn find(call: &mut Invocation<'_>) -> Value {
    let args = &call.args[call.args.iter().take_while(|arg| listed("-H -L -P -E -X -x -s -d -f", arg)).count()..];
    let (starts, mut rest) = args.split_at(args.iter().take_while(|arg| !arg.starts_with(['-', '(', '!'])).count());
    let starts: Vec<&str> =
        if starts.is_empty() { vec!["."] } else { starts.iter().map(|start| &*start.text).collect() };
    let mut selection = Selection::default();
    let mut negated = false;
    let mut acted = false;
    let mut output = Value::default();
    while let Some(word) = rest.split_off_first() {
        match &*word.text {
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" => {
                let pattern = rest.split_off_first().map_or("", |pattern| pattern);
                let name = pattern.trim_end_matches("/*").rsplit('/').next().unwrap_or(pattern);
                selection.names.extend((!negated).then_some(name));
            }
            // What was named so far is being left out.
            "-prune" if rest.first().is_some_and(|next| listed("-o -or", next)) => selection.names.clear(),
            "-maxdepth" => selection.top_level_only = rest.split_off_first().is_some_and(|depth| depth.text == "1"),
            "-type" | "-xtype" => selection.narrowed |= rest.split_off_first().is_some_and(|kind| !listed("f d", kind)),
            "-empty" => selection.narrowed = true,
            "-delete" => {
                acted = true;
                selection.patterns(call, &starts).iter().for_each(|hit| call.touch(Access::Delete, hit, true));
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let (template, after) = rest.split_at(rest.iter().take_while(|word| !listed("; +", word)).count());
                (rest, acted) = (after, true);
                let hits = selection.patterns(call, &starts);
                output.push(&run_for_each(call, template, "{}", &hits));
            }
            test if listed(NARROWING, test) => selection.narrowed |= rest.split_off_first().is_some(),
            _ => {}
        }
        negated = listed("! -not", word);
    }
    if acted {
        return output;
    }
    let hits = selection.patterns(call, &starts);
    listing(call, starts).with_text(lines(&hits).text)
}

/// Output that names files below `folders`.
fn listing<'a>(call: &Invocation<'_>, folders: impl IntoIterator<Item = &'a str>) -> Value {
    // A value keeps only so many origins, and a folder that was dropped must not be forgotten.
    const MOST_FOLDERS: usize = 8;
    let mut folders: Vec<&str> = folders.into_iter().collect();
    if folders.len() > MOST_FOLDERS {
        folders = vec!["/"];
    }
    let origins = folders.iter().map(|folder| Origin::Listing(call.shell.scope.resolve(folder))).collect();
    Value { origins, ..Value::unknown() }
}

pub(super) fn fd(call: &mut Invocation<'_>) -> Value {
    let (args, action) =
        call.args.split_at(call.args.iter().take_while(|arg| !listed("-x -X --exec --exec-batch", arg)).count());
    let options = Options::parse(
        args,
        "-e -t -E -d -S --extension --type --exclude --max-depth --changed-before --changed-within",
    );
    let starts: Vec<&str> = options.operands_from(1).iter().map(|start| &*start.text).collect();
    let narrowed = !matches!(options.operand(0), "" | "." | ".*") || options.has("-e -S --extension --changed*");
    let hits =
        Selection { narrowed, ..Selection::default() }.patterns(call, if starts.is_empty() { &["."] } else { &starts });
    let Some((_, template)) = action.split_first() else { return lines(&hits) };
    let mut template = template.to_vec();
    if !template.iter().any(|word| word.contains("{}")) {
        template.push(Value::from("{}"));
    }
    run_for_each(call, &template, "{}", &hits)
}

/// A folder's entries come out as bare names; files and patterns come out as they were given.
pub(super) fn list(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    let entry = |operand: &&Value| {
        if options.has("-d") || operand.contains('*') { (*operand).clone() } else { Value::some_name() }
    };
    match options.operands.as_slice() {
        [] => Value::from("*\n"),
        operands => lines(&operands.iter().map(entry).collect::<Vec<_>>()),
    }
}

fn lines(values: &[Value]) -> Value {
    let mut joined = Value::join(values, "\n");
    joined.text.push('\n');
    joined
}

pub(super) fn disk_usage(call: &mut Invocation<'_>) -> Value {
    listing(call, call.options().operands.iter().map(|folder| &*folder.text))
}

pub(super) fn locate(call: &mut Invocation<'_>) -> Value {
    listing(call, [call.options().value("-onlyin").map_or("/", |folder| folder)])
}
