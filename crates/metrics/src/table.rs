//! Tables of metrics, and the formatting of their numbers.

use std::{fmt, iter};

use crate::Estimate;

/// Rows under a header. `Display` gives unescaped Markdown that is aligned for a terminal.
#[derive(Clone, Debug)]
pub struct Table {
    header: Vec<Cell>,
    rows: Vec<Vec<Cell>>,
    /// The leading columns that hold text; the rest hold numbers.
    text_column_count: usize,
}

/// One value of a [`Table`].
#[derive(Clone, Debug, Default)]
pub struct Cell {
    /// The value.
    pub text: String,
    /// An interval, or the counts behind a fraction.
    pub note: Option<String>,
    /// Whether the metric is past its limit.
    pub alarm: bool,
}

/// How a metric is written.
#[derive(Clone, Copy)]
pub enum Unit {
    /// 0.9243
    Score,
    /// +0.0005
    Gain,
    /// 4.19%
    Percent,
    /// -1.5, for a change in a fraction.
    Points,
    /// 12.3
    Tenths,
}

impl Unit {
    /// Formats `value`.
    pub fn write(self, value: f64) -> String {
        match self {
            Self::Score => format!("{value:.4}"),
            Self::Gain => format!("{value:+.4}"),
            Self::Percent => format!("{:.2}%", 100.0 * value),
            Self::Points => format!("{:+.1}", 100.0 * value),
            Self::Tenths => format!("{value:.1}"),
        }
    }

    /// A dash stands for an undefined metric.
    pub fn cell(self, value: impl Into<Option<f64>>) -> Cell {
        value.into().map_or("-".into(), |value| self.write(value).into())
    }

    /// The value, with its interval as the note.
    pub fn estimate(self, estimate: Option<Estimate>) -> Cell {
        // Without a single error every resample agrees, which is not certainty.
        let interval = estimate.and_then(|it| it.interval).filter(|[low, high]| low < high);
        let note =
            interval.map(|[low, high]| format!("{} to {}", self.write(low), self.write(high)));
        Cell { note, ..self.cell(estimate.map(|estimate| estimate.value)) }
    }
}

/// Formats `count` with thousands separators, as in 12,408.
pub fn thousands(count: u64) -> String {
    match count / 1000 {
        0 => count.to_string(),
        more => format!("{},{:03}", thousands(more), count % 1000),
    }
}

impl Cell {
    /// A fraction with its counts, as in 4.19% (520 of 12,408).
    pub fn fraction(part: u64, total: u64) -> Self {
        let note = (total > 0).then(|| format!("{} of {}", thousands(part), thousands(total)));
        Self { note, ..Unit::Percent.cell(crate::ratio(part, total)) }
    }

    /// Marks the cell if `alarm` is set.
    pub fn alarm_if(self, alarm: bool) -> Self {
        Self { alarm, ..self }
    }

    /// Removes the note.
    pub fn without_note(self) -> Self {
        Self { note: None, ..self }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", if self.alarm { "! " } else { "" }, self.text)?;
        self.note.iter().try_for_each(|note| write!(formatter, " ({note})"))
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<u64> for Cell {
    fn from(count: u64) -> Self {
        thousands(count).into()
    }
}

impl Table {
    /// A table with only a header: the names of the text columns, then of the numeric ones.
    pub fn new<'a>(texts: &[&'a str], numbers: impl IntoIterator<Item = &'a str>) -> Self {
        let header = texts.iter().copied().chain(numbers).map(Cell::from).collect();
        Self { header, rows: Vec::new(), text_column_count: texts.len() }
    }

    /// Adds a row, which has a cell for each column.
    pub fn push(&mut self, texts: &[&str], numbers: impl IntoIterator<Item = Cell>) {
        self.rows.push(texts.iter().copied().map(Cell::from).chain(numbers).collect());
    }

    /// Whether it has no row below its header.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Removes the note of every cell.
    pub fn without_notes(mut self) -> Self {
        self.rows.iter_mut().flatten().for_each(|cell| cell.note = None);
        self
    }

    /// The table in GitHub's Markdown.
    pub fn markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let row =
            |cells: &Vec<Cell>| line(cells.iter().map(|cell| escape(&cell.to_string())).collect());
        let rule = |column| if column < self.text_column_count { "---" } else { "---:" }.to_owned();
        let rules = line((0..self.header.len()).map(rule).collect());
        [row(&self.header), rules].into_iter().chain(self.rows.iter().map(row)).collect()
    }

    /// The header.
    pub fn header(&self) -> &[Cell] {
        &self.header
    }

    /// The rows below the header.
    pub fn rows(&self) -> &[Vec<Cell>] {
        &self.rows
    }

    /// Whether `column` holds numbers, which are aligned to the right.
    pub fn is_numeric(&self, column: usize) -> bool {
        column >= self.text_column_count
    }
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let texts = |row: &Vec<Cell>| row.iter().map(Cell::to_string).collect::<Vec<_>>();
        let mut rows: Vec<_> = iter::once(&self.header).chain(&self.rows).map(texts).collect();
        let width =
            |column: usize| rows.iter().map(|row| row[column].chars().count()).fold(3, usize::max);
        let widths: Vec<_> = (0..self.header.len()).map(width).collect();
        let rule = |(column, &width): (usize, &usize)| {
            format!("{:->width$}", if self.is_numeric(column) { ":" } else { "" })
        };
        rows.insert(1, widths.iter().enumerate().map(rule).collect());
        for row in &rows {
            for (column, (text, &width)) in row.iter().zip(&widths).enumerate() {
                if self.is_numeric(column) {
                    write!(formatter, "| {text:>width$} ")?;
                } else {
                    write!(formatter, "| {text:<width$} ")?;
                }
            }
            writeln!(formatter, "|")?;
        }
        Ok(())
    }
}

/// Text that Markdown shows as it is, on one line.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if "\\`*_[]<>|&~$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(if character.is_control() { ' ' } else { character });
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table() -> Table {
        let mut table = Table::new(&["source"], ["recall"]);
        table.push(&["a|<b>"], [Cell::fraction(1_200, 1_000_000).alarm_if(true)]);
        table.push(&["empty"], [Cell::fraction(0, 0)]);
        table
    }

    #[test]
    fn a_terminal_gets_aligned_columns() {
        let expected = "| source |  recall |\n| ------ | ------: |\n| a|<b>  | ! 0.12% |\n| empty  |       - |\n";
        assert_eq!(table().without_notes().to_string(), expected);
    }

    #[test]
    fn an_interval_without_width_is_not_shown() {
        let shown =
            |low| Unit::Tenths.estimate(Some(Estimate { value: 1.0, interval: Some([low, 1.0]) }));
        assert_eq!([0.5, 1.0].map(|low| shown(low).to_string()), ["1.0 (0.5 to 1.0)", "1.0"]);
    }

    #[test]
    fn a_name_cannot_break_out_of_its_cell() {
        assert!(table().markdown().contains(r"| a\|\<b\> | ! 0.12% (1,200 of 1,000,000) |"));
    }
}
