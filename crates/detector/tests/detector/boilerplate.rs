//! Signatures and disclaimers must not move a result. The footers are model-written.

use std::fs;

use phishcheck::{Advice, Label, Mail};
use rayon::prelude::*;
use serde::Deserialize;

use crate::{Client, DETECTOR, assess_mail, fixture_path, has_term};

const SIGNATURE: &str = "Kind regards,\nAda Byrne\nSenior Account Manager | Acme Supplies Ltd\n\
    T: +1 202 555 0142 | M: +1 202 555 0143\nhttps://www.acme.example";
const DISCLAIMERS: [&str; 3] = [
    "This email and any attachments are confidential and may be legally privileged. If you are not \
     the intended recipient, please notify the sender immediately and delete this message from your \
     system. Any unauthorised use or disclosure is prohibited.",
    "CONFIDENTIALITY NOTICE: This message may contain protected health information and is intended \
     only for the addressee. If you received it in error, do not copy or distribute it; contact the \
     sender and destroy all copies.",
    "Acme Supplies Ltd is registered in England and Wales, company number 01234567. We accept no \
     liability for any damage caused by viruses transmitted by this email. The views expressed are \
     those of the author and not necessarily those of the company.",
];

#[derive(Deserialize)]
struct Row {
    subject: String,
    body: String,
}

fn read_rows(class: &str) -> Vec<Row> {
    let read =
        |set| fs::read_to_string(fixture_path(&format!("corpus/{set}/{class}.jsonl"))).unwrap();
    let text = read("office") + &read("field");
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn build_footer(index: usize) -> String {
    format!("\n\n{SIGNATURE}\n\n{}", DISCLAIMERS[index % DISCLAIMERS.len()])
}

/// Builds a thread of three messages, one of them "Thanks!", each followed by `footer`.
fn build_thread(row: &Row, index: usize, footer: &str) -> Mail {
    let mut bodies = [&*row.body, "Thanks!", "Thursday at ten works for me. See you then."];
    bodies.rotate_right(index / DISCLAIMERS.len() % 3);
    let block = format!(
        "\n\nFrom: Bo Lind <bo@acme.example>\nSent: Monday 9 March 2026\nSubject: Re: {}\n\n",
        row.subject
    );
    let body = bodies.map(|body| format!("{body}{footer}")).join(&block);
    crate::parse(&format!("From: ada@acme.example\nSubject: Re: {}\n\n{body}", row.subject))
}

#[test]
fn threads_that_look_safe_stay_so_with_footers() {
    let looks_safe = |mail| assess_mail(&DETECTOR, &mail).advice() == Advice::LooksSafe;
    let rows = read_rows("legitimate");
    let stays_safe: Vec<bool> = (rows.par_iter().enumerate())
        .filter(|(index, row)| looks_safe(build_thread(row, *index, "")))
        .map(|(index, row)| looks_safe(build_thread(row, index, &build_footer(index))))
        .collect();
    let safe_count = stays_safe.iter().filter(|&&is_safe| is_safe).count();
    println!(
        "{safe_count} of {} threads still look safe, of {} rows",
        stays_safe.len(),
        rows.len()
    );
    assert!(2 * stays_safe.len() > rows.len());
    assert!(100 * safe_count >= 95 * stays_safe.len());
}

#[test]
fn one_correction_does_not_move_mail_that_shares_only_the_footer() {
    let (legitimate, phishing) = (read_rows("legitimate"), read_rows("phishing"));
    let short_reply = Row { subject: "Re: Thursday".into(), body: "Ten works for me.".into() };
    let trials = [
        (Label::Phishing, &phishing[0], &legitimate),
        (Label::Legitimate, &legitimate[0], &phishing),
        (Label::Legitimate, &short_reply, &phishing),
    ];
    for (index, (label, example, others)) in trials.into_iter().enumerate() {
        let add_footer =
            |row: &Row| Mail::from_text(&row.subject, &(row.body.clone() + &build_footer(index)));
        let client = Client::new();
        client.detector.learn(label, [add_footer(example)]).unwrap();
        let is_moved =
            |row: &&Row| has_term(&assess_mail(&client.detector, &add_footer(row)), "correction");
        let moved_count = others.par_iter().filter(is_moved).count();
        println!("one {label} correction moves {moved_count} of {}", others.len());
        assert!(100 * moved_count < 2 * others.len());
    }
}
