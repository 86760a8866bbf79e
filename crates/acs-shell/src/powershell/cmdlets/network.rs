//! Cmdlets that fetch from and send to other machines.

use super::call::Call;
use crate::powershell::data::Data;
use crate::value::Value;

/// `Invoke-WebRequest` and `Invoke-RestMethod`, by the options of curl that do the same.
pub(super) fn request(call: &mut Call<'_, '_>) -> Data {
    let mut words = call.bound.texts("uri");
    let body = call.given_or_piped("body");
    let values = [
        ("-X", call.bound.texts("method")),
        ("--data-raw", body.choices().into_iter().filter(|body| !body.is_empty()).collect()),
        ("-T", call.files_of("infile")),
        ("-o", call.files_of("outfile")),
    ];
    for (option, values) in values {
        words.extend(values.into_iter().flat_map(|value| [option.into(), value]));
    }
    // `-Form @{ file = Get-Item a }` sends the file.
    let form = call.bound.get("form").map(|form| form.at(&Data::unknown())).unwrap_or_default();
    for field in form.texts() {
        words.extend([if field.is_listed() { "-T" } else { "--data-raw" }.into(), field]);
    }
    Data::of_lines(&call.session.shell.run_as(call.index, "curl", &words, &Value::default()))
}

/// `Start-BitsTransfer URL FILE`
pub(super) fn download(call: &mut Call<'_, '_>) -> Data {
    let file = call.files_of("destination").pop().unwrap_or_else(Value::some_name);
    let urls = call.bound.texts("source");
    call.acts_as("curl", &["-o", &file], &urls)
}

pub(super) fn mail(call: &mut Call<'_, '_>) -> Data {
    let body = call.bound.with_others("body").to_lines();
    call.session.shell.collector.send(call.index, &body);
    let files = call.files(&call.given_or_piped("attachments"));
    let options: Vec<&str> = files.iter().flat_map(|file| ["-A", file]).collect();
    call.acts_as("mail", &options, &[])
}

/// `Invoke-Sqlcmd`
pub(super) fn query(call: &mut Call<'_, '_>) -> Data {
    let mut words = Vec::new();
    for (option, name) in [("-Q", "query"), ("-S", "serverinstance"), ("-d", "database")] {
        words.extend(call.bound.texts(name).into_iter().flat_map(|value| [option.into(), value]));
    }
    words.extend(call.files_of("inputfile").into_iter().flat_map(|file| ["-i".into(), file]));
    Data::of_lines(&call.session.shell.run_as(call.index, "sqlcmd", &words, &Value::default()))
}
