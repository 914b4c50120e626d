//! Prints the percentage of messages with each finding, as a Markdown table with one column per
//! group.
//!
//! `cargo run --release -p phishcheck-features --example finding_rates -- DOMAINS.bin GROUP=PATH...`
//!
//! A path is a message, mailbox or directory, and several can share a group. Each distinct text
//! counts once in its group, so that one repeated campaign does not decide a rate.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    env,
    error::Error,
    fs,
};

use phishcheck_features::{DomainTable, Features, FindingKind, Organisation};
use phishcheck_mail::Messages;
use xxhash_rust::xxh3::xxh3_64;

#[derive(Default)]
struct Group {
    text_hashes: HashSet<u64>,
    counts: BTreeMap<FindingKind, usize>,
    alarm_count: usize,
}

impl Group {
    fn format_rate(&self, count: usize) -> String {
        format!(" {:.2} |", 100.0 * count as f64 / self.text_hashes.len() as f64)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let table_path = arguments.next().ok_or("expected the path of a domain table")?;
    let table = DomainTable::from_bytes(fs::read(table_path)?)?;
    let organisation = Organisation::default();
    let mut groups: BTreeMap<String, Group> = BTreeMap::new();
    for argument in arguments {
        let (name, path) = argument.split_once('=').ok_or("expected GROUP=PATH")?;
        let group = groups.entry(name.to_owned()).or_default();
        for message in Messages::from_path(path) {
            let index = message.index;
            let mail =
                message.parse().map_err(|error| format!("message {index} of {path}: {error}"))?;
            let text = [mail.subject(), &mail.full_text()].join("\n");
            if !group.text_hashes.insert(xxh3_64(text.as_bytes())) {
                continue;
            }
            let layers: Vec<_> = mail
                .layers()
                .map(|layer| Features::extract(layer, &organisation, &table))
                .collect();
            group.alarm_count += usize::from(layers.iter().any(Features::has_alarm));
            let findings = layers.iter().flat_map(Features::findings);
            for kind in findings.map(|finding| finding.kind()).collect::<BTreeSet<_>>() {
                *group.counts.entry(kind).or_default() += 1;
            }
        }
    }
    let titles =
        groups.iter().map(|(name, group)| format!(" {name} ({}) |", group.text_hashes.len()));
    println!("| Finding |{}", titles.collect::<String>());
    println!("|---|{}", "--:|".repeat(groups.len()));
    for kind in FindingKind::ALL {
        let rates = groups
            .values()
            .map(|group| group.format_rate(group.counts.get(kind).copied().unwrap_or(0)));
        println!("| `{}` |{}", kind.id(), rates.collect::<String>());
    }
    let rates = groups.values().map(|group| group.format_rate(group.alarm_count));
    println!("| Any alarm |{}", rates.collect::<String>());
    Ok(())
}
