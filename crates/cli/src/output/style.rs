//! Colours. Each accompanies a word, so that colour is never the only signal.

use anstyle::{AnsiColor, Style};
use phishcheck::{Advice, Severity};

pub const HEADING: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const ALARM: Style = AnsiColor::Red.on_default().bold();
const CAUTION: Style = AnsiColor::Yellow.on_default().bold();

pub fn get_advice_style(advice: Advice) -> Style {
    match advice {
        Advice::LooksSafe => AnsiColor::Green.on_default().bold(),
        Advice::Unsure => CAUTION,
        Advice::Junk => AnsiColor::Magenta.on_default().bold(),
        Advice::Dangerous => ALARM,
    }
}

pub fn get_severity_label(severity: Severity) -> (Style, &'static str) {
    match severity {
        Severity::Note => (DIM, "note"),
        Severity::Warning => (CAUTION, "warning"),
        Severity::Alarm => (ALARM, "alarm"),
    }
}
