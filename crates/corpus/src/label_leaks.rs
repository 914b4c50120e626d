//! Tokens that give a label away.

use std::{
    collections::{HashMap, HashSet},
    fmt::{self, Display, Formatter},
};

use phishcheck_metrics::table::{Cell, Table};
use rayon::prelude::*;

use crate::{Row, report::percent};

/// A token counts if this fraction of a side's rows holds it, and this many rows.
const MIN_FRACTION: f64 = 0.05;
const MIN_ROWS: usize = 5;
/// It gives the side away if it is this many times rarer on the other side.
pub(crate) const TIMES_RARER: f64 = 20.0;
const MAX_SHOWN: usize = 40;

/// A token that is common in some legitimate or unwanted rows, and all but absent on the other
/// side. Some are the very signs of spam; names, hosts and footers are shortcuts to scrub.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LabelLeakToken {
    /// A run of letters and digits, in lower case.
    pub token: String,
    /// The side that it points to.
    pub unwanted: bool,
    /// The fraction of the examined rows on that side that hold it.
    pub fraction: f64,
    /// The fraction of all rows on the other side that hold it.
    pub other_class: f64,
    /// The fraction of other sources' rows on the same side that hold it, if any were compared. Near
    /// zero, the token names the source rather than the label.
    pub elsewhere: Option<f64>,
}

/// The label-leaking tokens of `rows`, those most particular to them first. `background` is other mail.
pub(crate) fn find(rows: &[&Row], background: &[&Row]) -> Vec<LabelLeakToken> {
    let own = [false, true].map(|unwanted| ClassCounts::count(rows, unwanted, |_| true));
    let common: HashSet<_> = own.iter().flat_map(ClassCounts::common).collect();
    let others = [false, true]
        .map(|unwanted| ClassCounts::count(background, unwanted, |token| common.contains(token)));
    let mut matches = Vec::new();
    for unwanted in [false, true] {
        let (class, opposite) = (usize::from(unwanted), usize::from(!unwanted));
        for token in own[class].common() {
            let fraction = compute_fraction(token, &[&own[class]]).unwrap_or_default();
            let other_class = compute_fraction(token, &[&own[opposite], &others[opposite]]);
            if let Some(other_class) = other_class.filter(|other| other * TIMES_RARER <= fraction) {
                let elsewhere = compute_fraction(token, &[&others[class]]);
                matches.push(LabelLeakToken {
                    token: token.to_owned(),
                    unwanted,
                    fraction,
                    other_class,
                    elsewhere,
                });
            }
        }
    }
    let excess = |one: &LabelLeakToken| one.fraction - one.elsewhere.unwrap_or_default();
    matches.sort_by(|left, right| {
        excess(right).total_cmp(&excess(left)).then(left.token.cmp(&right.token))
    });
    matches
}

/// How many of one side's rows hold each token.
#[derive(Default)]
struct ClassCounts {
    rows: usize,
    holders: HashMap<String, usize>,
}

impl ClassCounts {
    fn count(rows: &[&Row], unwanted: bool, is_selected: impl Fn(&str) -> bool + Sync) -> Self {
        let rows = rows
            .par_iter()
            .filter(|row| row.label.is_some_and(|label| label.is_unwanted() == unwanted));
        let add = |mut class: Self, row: &&Row| {
            let text = format!("{} {}", row.subject, row.body).to_lowercase();
            let tokens = text.split(|letter: char| !letter.is_alphanumeric());
            let tokens =
                tokens.filter(|token| (2..=60).contains(&token.len()) && is_selected(token));
            for token in tokens.collect::<HashSet<_>>() {
                *class.holders.entry(token.to_owned()).or_default() += 1;
            }
            class.rows += 1;
            class
        };
        rows.fold(Self::default, add).reduce(Self::default, |mut all, part| {
            part.holders
                .into_iter()
                .for_each(|(token, rows)| *all.holders.entry(token).or_default() += rows);
            all.rows += part.rows;
            all
        })
    }

    fn common(&self) -> impl Iterator<Item = &str> {
        let min = MIN_ROWS.max((MIN_FRACTION * self.rows as f64).ceil() as usize);
        self.holders.iter().filter(move |&(_, &rows)| rows >= min).map(|(token, _)| token.as_str())
    }
}

fn compute_fraction(token: &str, classes: &[&ClassCounts]) -> Option<f64> {
    let rows: usize = classes.iter().map(|class| class.rows).sum();
    let holders: usize = classes.iter().filter_map(|class| class.holders.get(token)).sum();
    (rows > 0).then(|| holders as f64 / rows as f64)
}

/// The first label-leaking tokens as a table. A token is only letters and digits, so it is safe to print.
pub(crate) struct Listing<'a>(pub &'a [LabelLeakToken]);

impl Display for Listing<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return writeln!(out, "No token gives the label away.");
        }
        let compared = self.0.iter().any(|one| one.elsewhere.is_some());
        let header = ["Points to", "Of its rows", "Of the other side", "Of that side elsewhere"];
        let columns = header.len() - usize::from(!compared);
        let mut table = Table::new(&["Token"], header.into_iter().take(columns));
        for LabelLeakToken { token, unwanted, fraction, other_class, elsewhere } in
            self.0.iter().take(MAX_SHOWN)
        {
            let class = if *unwanted { "unwanted" } else { "legitimate" };
            let elsewhere = elsewhere.map(percent).unwrap_or_default();
            table.push(
                &[token],
                [class.into(), percent(*fraction), percent(*other_class), elsewhere]
                    .into_iter()
                    .map(Cell::from)
                    .take(columns),
            );
        }
        let (matches, shown) = (self.0.len(), self.0.len().min(MAX_SHOWN));
        write!(out, "Tokens that give the label away ({shown} of {matches}):\n\n{table}")
    }
}
