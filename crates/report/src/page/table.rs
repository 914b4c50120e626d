//! Renders a table as HTML.

use maud::{Html, html};
use phishcheck_metrics::table::{Cell, Table};

pub(super) trait Render {
    fn html(&self) -> Html;
}

impl Render for Cell {
    fn html(&self) -> Html {
        html! {
            @if self.alarm { strong.alarm { "! " (self.text) } } @else { (self.text) }
            @if let Some(note) = &self.note { " " small { (note) } }
        }
    }
}

impl Render for Table {
    fn html(&self) -> Html {
        if self.is_empty() {
            return html! { p { "None." } };
        }
        html! {
            div.scroll { table {
                thead { tr { @for (column, cell) in self.header().iter().enumerate() {
                    th.number[self.is_numeric(column)] scope="col" { (cell.html()) }
                } } }
                tbody { @for row in self.rows() {
                    tr { @for (column, cell) in row.iter().enumerate() {
                        td.number[self.is_numeric(column)] { (cell.html()) }
                    } }
                } }
            } }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_in_a_cell_is_escaped() {
        let mut table = Table::new(&["source"], []);
        table.push(&["a<b>"], []);
        assert!(table.html().into_string().contains(">a&lt;b&gt;</td>"));
    }
}
