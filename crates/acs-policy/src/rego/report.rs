//! regorus's error reports, as faults.

use crate::fault::Fault;

impl Fault {
    /// Reads regorus's report: `--> file:line:column`, an excerpt, then `error: message`.
    pub(super) fn parse(default_file: &str, error: &anyhow::Error) -> Self {
        let report = format!("{error:#}");
        let after = |mark| report.lines().find_map(|line| line.strip_prefix(mark));
        let place = after("--> ").and_then(|place| {
            let (file, line) = place.rsplit_once(':')?.0.rsplit_once(':')?;
            Some((file, line.parse().ok()))
        });
        let (file, line) = place.unwrap_or((default_file, None));
        let message = after("error: ").or_else(|| report.trim().lines().next());
        Self::new(file, line, message.unwrap_or_default())
    }

    /// Drops the values that a run-time error quotes, which may come from a command or a result.
    pub(super) fn without_values(mut self) -> Self {
        if let Some(quote) = self.message.find(['`', '"', '{', '[']) {
            let kept = self.message[..quote].trim_end_matches("Set(").trim_end();
            self.message = match kept {
                "" | "value for key" => "an expression has conflicting or unusable values",
                kept => kept,
            }
            .to_owned();
        }
        self
    }
}
