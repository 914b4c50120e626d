//! Parses mailboxes on one thread and counts the results, without printing any mail.
//!
//! `cargo run --release -p phishcheck-mail --example survey -- PATH...`

use std::collections::BTreeMap;
use std::time::Instant;

use phishcheck_mail::{Mail, Messages};

fn classify_result(mail: &Mail) -> String {
    match mail.layers().find_map(Mail::unread) {
        Some(reason) => format!("with {reason}"),
        None if mail.layers().any(|layer| !layer.conditional_text().is_empty()) => {
            "with conditional text".into()
        }
        None if mail.layers().any(|layer| !layer.body().is_empty()) => "with text".into(),
        None if mail.hidden_characters() > 0 => "only hidden text".into(),
        None => "no text".into(),
    }
}

fn main() {
    for path in std::env::args_os().skip(1) {
        let start_time = Instant::now();
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        let mut byte_count = 0;
        for message in Messages::from_path(&path) {
            byte_count += message.bytes.as_ref().map_or(0, Vec::len);
            let result = message
                .parse()
                .map_or_else(|error| error.to_string(), |mail| classify_result(&mail));
            *counts.entry(result).or_default() += 1;
        }
        let (message_count, megabytes) = (counts.values().sum::<usize>(), byte_count as f64 / 1e6);
        let seconds = start_time.elapsed().as_secs_f64();
        println!(
            "{}: {message_count} messages, {megabytes:.0} MB, {seconds:.2} s, {counts:?}",
            path.display()
        );
    }
}
