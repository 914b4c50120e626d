//! Template rows: eight kinds of lure against eight kinds of ordinary business mail.

mod audit;

use std::{collections::HashMap, sync::LazyLock};

pub use audit::{Audit, audit};
use phishcheck_labels::Label;
use regex::{Captures, Regex};
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::Row;

/// The source name of template rows.
pub(crate) const SOURCE: &str = "templates";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Templates {
    /// The body around a kind's `{news}` and `{request}`, the same for both labels.
    frame: String,
    pools: HashMap<String, Vec<String>>,
    kind: Vec<Kind>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Kind {
    name: String,
    label: Label,
    subjects: Vec<String>,
    news: Vec<String>,
    requests: Vec<String>,
}

static TEMPLATES: LazyLock<Templates> = LazyLock::new(|| {
    toml::from_str(include_str!("templates.toml")).expect("the templates are valid")
});
static SLOT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{(\w+)\}").expect("the pattern is valid"));

/// `count` rows that take the sixteen kinds in turn, a lure and then a business kind. Both labels
/// draw names, amounts and links from the same pools: fictional names, reserved domains and
/// reserved phone numbers. An id reads `templates/kind#number`.
pub fn template_rows(count: usize, seed: u64) -> Vec<Row> {
    let row = |(number, kind): (usize, &Kind)| {
        let filler = Filler { kind, seed: xxh3_64_with_seed(&(number as u64).to_le_bytes(), seed) };
        Row {
            id: format!("{SOURCE}/{}#{number}", kind.name),
            source: SOURCE.to_owned(),
            subject: filler.fill("{subject}"),
            body: filler.fill(&TEMPLATES.frame),
            label: Some(kind.label),
            cluster: 0,
            synthetic: true,
        }
    };
    (0..count).zip(TEMPLATES.kind.iter().cycle()).map(row).collect()
}

struct Filler<'a> {
    kind: &'a Kind,
    seed: u64,
}

impl Filler<'_> {
    /// A slot's choice depends on its name and the row, so a name or a sum is the same throughout
    /// one message.
    fn fill(&self, template: &str) -> String {
        let filled = SLOT.replace_all(template, |slot: &Captures| {
            let draw = xxh3_64_with_seed(slot[1].as_bytes(), self.seed);
            let pool = match &slot[1] {
                "number" => return (10_000 + draw % 90_000).to_string(),
                "amount" => return format!("${},{:03}.00", 1 + draw % 48, (draw >> 32) % 1_000),
                "phone" => return format!("(202) 555-01{:02}", draw % 100),
                "subject" => &self.kind.subjects,
                "news" => &self.kind.news,
                "request" => &self.kind.requests,
                name => &TEMPLATES.pools[name],
            };
            self.fill(&pool[(draw % pool.len() as u64) as usize])
        });
        filled.into_owned()
    }
}
