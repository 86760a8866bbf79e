//! One bar chart, as SVG.

use crate::report::Figure;

const WIDTH: f64 = 720.0;
const LABEL_WIDTH: f64 = 250.0;
const LONGEST_BAR: f64 = 380.0;
const ROW_HEIGHT: f64 = 30.0;
const TOP: f64 = 48.0;

pub(crate) struct Bar {
    pub(crate) label: &'static str,
    pub(crate) milliseconds: f64,
    pub(crate) ours: bool,
}

/// Bars on a linear scale from zero, on white so that a dark page can show them too.
pub(crate) fn bars(title: &str, bars: &[Bar]) -> String {
    let scale = LONGEST_BAR / bars.iter().map(|bar| bar.milliseconds).fold(f64::EPSILON, f64::max);
    let height = TOP + ROW_HEIGHT * bars.len() as f64 + 8.0;
    let row = |(index, bar): (usize, &Bar)| {
        let top = TOP + ROW_HEIGHT * index as f64;
        let length = bar.milliseconds * scale;
        let label = bar.label;
        let value = Figure::Milliseconds(bar.milliseconds);
        let colour = if bar.ours { "#0969da" } else { "#8c959f" };
        format!(
            r#"<g transform="translate({LABEL_WIDTH} {top})"><text x="-10" y="15" text-anchor="end">{label}</text><rect width="{length:.1}" height="20" fill="{colour}"/><text x="{:.1}" y="15">{value}</text></g>
"#,
            length + 8.0
        )
    };
    let rows: String = bars.iter().enumerate().map(row).collect();
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" role="img" font-family="sans-serif" font-size="14" fill="#1f2328">
<title>{title}</title>
<rect width="100%" height="100%" fill="#fff"/>
<text x="16" y="28" font-weight="bold">{title}</text>
{rows}</svg>
"##
    )
}
