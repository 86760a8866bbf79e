//! Prints the figures as a Markdown table, each row as soon as it is known.

use std::{fmt, fs, thread};

#[derive(Clone, Copy)]
pub(crate) enum Figure {
    Milliseconds(f64),
    Kilobytes(f64),
    Megabytes(f64),
    PerSecond(f64),
}

/// What must hold of our figure beside another.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    /// Ours over theirs is at most this.
    AtMost(f64),
    /// Ours over theirs is at least this.
    AtLeast(f64),
}

pub(crate) struct Report {
    missed: usize,
}

impl Report {
    pub(crate) fn start(quick: bool) -> Self {
        let cores = thread::available_parallelism().map_or(0, usize::from);
        let info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
        let note = if quick { " A quick run: too few samples to quote." } else { "" };
        println!("{cores} cores, {}.{note}\n", model.map_or("unknown processor", |(_, name)| name.trim()));
        println!("| Measure | Ours | Beside | Ratio | Target | Met |\n|---|--:|---|--:|---|---|");
        Self { missed: 0 }
    }

    pub(crate) fn compare(&mut self, measure: &str, ours: Figure, (name, theirs): (&str, Figure), target: Target) {
        let share = ours.value() / theirs.value();
        let (ratio, wanted, met) = match target {
            Target::AtMost(limit) => (format!("{share:.2}×"), format!("at most {limit}×"), share <= limit),
            Target::AtLeast(limit) => (format!("{share:.1}×"), format!("at least {limit}×"), share >= limit),
        };
        println!("| {measure} | {ours} | {name}: {theirs} | {ratio} | {wanted} | {} |", self.verdict(met));
    }

    pub(crate) fn memory(&mut self, measure: &str, megabytes: f64, limit: f64) {
        let ours = Figure::Megabytes(megabytes);
        println!("| {measure} | {ours} | | | under {limit} MB | {} |", self.verdict(megabytes < limit));
    }

    /// A figure that has no target.
    pub(crate) fn note(&self, measure: &str, ours: Figure, beside: Option<(&str, Figure)>) {
        let ratio = beside.map(|(_, theirs)| format!("{:.3}×", ours.value() / theirs.value())).unwrap_or_default();
        let beside = beside.map(|(name, theirs)| format!("{name}: {theirs}")).unwrap_or_default();
        println!("| {measure} | {ours} | {beside} | {ratio} | | |");
    }

    pub(crate) fn met_all(&self) -> bool {
        self.missed == 0
    }

    fn verdict(&mut self, met: bool) -> &'static str {
        self.missed += usize::from(!met);
        if met { "yes" } else { "**no**" }
    }
}

impl Figure {
    fn value(self) -> f64 {
        let (Self::Milliseconds(value) | Self::Kilobytes(value) | Self::Megabytes(value) | Self::PerSecond(value)) =
            self;
        value
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Milliseconds(time) if *time < 10.0 => write!(f, "{time:.2} ms"),
            Self::Milliseconds(time) => write!(f, "{time:.1} ms"),
            Self::Kilobytes(size) => write!(f, "{size:.1} KB"),
            Self::Megabytes(size) => write!(f, "{size:.1} MB"),
            Self::PerSecond(rate) => write!(f, "{rate:.0}/s"),
        }
    }
}
