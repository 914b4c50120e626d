//! The shortcut audit of synthetic rows.

use std::{
    collections::BTreeSet,
    fmt::{self, Display, Formatter},
    sync::LazyLock,
};

use regex::Regex;

use crate::{
    LabelLeakToken, Row,
    label_leaks::{self, Listing, TIMES_RARER},
};

/// How many times longer one side's median text may be than the other's.
const LENGTH_RATIO: f64 = 1.5;

/// What a model could learn from some synthetic rows in place of their meaning, and what in them
/// could belong to someone. `Display` gives it as Markdown that is safe for a terminal.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Audit {
    /// Legitimate rows, then unwanted rows.
    pub rows: [usize; 2],
    /// The median characters of subject and body on each side.
    pub median_length: [usize; 2],
    /// Tokens that give the side away.
    pub label_leaks: Vec<LabelLeakToken>,
    /// Hosts in links and addresses that are not under a reserved domain (RFC 2606).
    pub real_domains: BTreeSet<String>,
    /// Ten-digit North American phone numbers outside the fictional 555-0100 to 555-0199.
    pub real_phone_numbers: BTreeSet<String>,
}

/// Audits labelled rows, such as [`template_rows`](crate::template_rows) or a train split's
/// synthetic ones.
pub fn audit(rows: &[Row]) -> Audit {
    static HOST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)(?:https?://|\w@|\bwww\.)((?:[a-z0-9-]+\.)+[a-z]{2,})\b")
            .expect("the pattern is valid")
    });
    static PHONE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)(?:\(\d{3}\) ?|\b\d{3}[-.])(\d{3})[-.](\d\d)\d\d\b")
            .expect("the pattern is valid")
    });
    let lengths = [false, true].map(|unwanted| {
        let class = rows
            .iter()
            .filter(|row| row.label.is_some_and(|label| label.is_unwanted() == unwanted));
        let mut lengths: Vec<_> =
            class.map(|row| row.subject.chars().count() + row.body.chars().count()).collect();
        lengths.sort_unstable();
        lengths
    });
    let texts = || rows.iter().flat_map(|row| [&row.subject, &row.body]);
    let hosts =
        texts().flat_map(|text| HOST.captures_iter(text)).map(|host| host[1].to_lowercase());
    let numbers = texts().flat_map(|text| PHONE.captures_iter(text));
    let numbers = numbers.filter(|number| (&number[1], &number[2]) != ("555", "01"));
    // So few rows cannot show that a token is that many times rarer on the other side.
    let mut label_leaks = label_leaks::find(&Vec::from_iter(rows), &[]);
    label_leaks.retain(|one| {
        (one.fraction * lengths[usize::from(one.unwanted)].len() as f64).round() >= TIMES_RARER
    });
    Audit {
        rows: lengths.each_ref().map(Vec::len),
        median_length: lengths.map(|class| class.get(class.len() / 2).copied().unwrap_or_default()),
        label_leaks,
        real_domains: hosts.filter(|host| !is_reserved(host)).collect(),
        real_phone_numbers: numbers.map(|number| number[0].to_owned()).collect(),
    }
}

fn is_reserved(host: &str) -> bool {
    let mut labels = host.rsplit('.');
    matches!(
        (labels.next(), labels.next()),
        (Some("example" | "test" | "invalid" | "localhost"), _)
            | (Some("com" | "net" | "org"), Some("example"))
    )
}

impl Audit {
    /// Whether both classes occur, at a similar length, with no label leak and nothing real.
    pub fn is_clean(&self) -> bool {
        let [shorter, longer] =
            [usize::min, usize::max].map(|end| end(self.median_length[0], self.median_length[1]));
        !self.rows.contains(&0)
            && longer as f64 <= LENGTH_RATIO * shorter as f64
            && self.label_leaks.is_empty()
            && self.real_domains.is_empty()
            && self.real_phone_numbers.is_empty()
    }
}

impl Display for Audit {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let verdict = if self.is_clean() { "clean" } else { "NOT clean" };
        writeln!(out, "Shortcut audit: {verdict}.")?;
        for (index, class) in ["legitimate", "unwanted"].into_iter().enumerate() {
            let (rows, length) = (self.rows[index], self.median_length[index]);
            writeln!(out, "- {rows} {class} rows, of median length {length}")?;
        }
        for (what, matches) in
            [("domains", &self.real_domains), ("phone numbers", &self.real_phone_numbers)]
        {
            write!(out, "- {} {what} that are not reserved", matches.len())?;
            matches.iter().try_for_each(|one| write!(out, ", {one}"))?;
            writeln!(out)?;
        }
        write!(out, "\n{}", Listing(&self.label_leaks))
    }
}
