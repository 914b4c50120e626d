//! Which rows each rule sets aside.

use std::collections::BTreeSet;

use phishcheck_corpus::{Corpus, Removal, Row};

use crate::support::{CorpusFixture, bodies, prose, proses, removed, words};

fn with_rule(rule: &str) -> String {
    format!("source = [{{ name = 'mail', label = 'legitimate', validation = {rule} }}]")
}

/// Sixty messages as a mailbox or a table. Mail `n` has subject `n`, one of twenty senders on two
/// hosts of each of ten domains, and one of six years.
fn senders(as_table: bool) -> CorpusFixture {
    let fixture = CorpusFixture::new();
    let mail = |n: u64| {
        let sender = format!("Desk <desk@host{}.firm{}.example>", n % 20, n % 10);
        let (date, body) = (format!("4 Mar {} 10:00:00 +0000", 2015 + n % 6), prose(n));
        match as_table {
            true => format!("{n},{body},{sender},{date},app{}\n", n % 5),
            false => format!(
                "From a Thu Jan  1 00:00:00 1970\nFrom: {sender}\nDate: {date}\nSubject: {n}\n\n{body}\n\n"
            ),
        }
    };
    let all: String = (0..60).map(mail).collect();
    match as_table {
        true => fixture.write("mail/all.csv", format!("subject,body,sender,date,app\n{all}")),
        false => fixture.write("mail/all.mbox", all),
    };
    fixture
}

/// The groups, as numbers modulo `groups`, in train and in validation.
fn classes(corpus: &Corpus, groups: u64) -> [BTreeSet<u64>; 2] {
    let class = |rows: &[Row]| {
        rows.iter().map(|row| row.subject.parse::<u64>().unwrap() % groups).collect()
    };
    [class(corpus.train().unwrap().rows()), class(corpus.validation().unwrap().rows())]
}

#[test]
fn a_fraction_of_senders_domains_or_column_values_goes_whole() {
    let cases = [
        (false, "by = 'sender'", 20),
        (true, "by = 'sender'", 20),
        (false, "by = 'sender-domain'", 10),
        (true, "by = 'sender-domain'", 10),
        (true, "by = 'column', column = 'App'", 5),
    ];
    for (as_table, rule, groups) in cases {
        let fixture = senders(as_table);
        let [train, validation] =
            classes(&fixture.build(&with_rule(&format!("{{ {rule}, share = 0.2 }}"))), groups);
        assert!(train.is_disjoint(&validation), "{rule}");
        assert_eq!(validation.len() as u64, groups / 5, "{rule}");
    }
}

#[test]
fn later_years_go_whole() {
    for as_table in [false, true] {
        let fixture = senders(as_table);
        let corpus = fixture.build(&with_rule("{ by = 'year', from = 2019 }"));
        assert_eq!(classes(&corpus, 6), [(0..4).collect(), (4..6).collect()]);
    }
}

#[test]
fn rows_without_a_date_go_by_cluster() {
    let fixture = CorpusFixture::new();
    let rows: String = proses(0..30).map(|body| format!(",{body},\n")).collect();
    fixture.write("mail/all.csv", format!("subject,body,date\n{rows}"));
    let corpus = fixture.build(&with_rule("{ by = 'year', from = 2019 }"));
    assert_eq!(corpus.validation().unwrap().rows().len(), 3);
}

#[test]
fn clusters_go_whole_and_each_label_gives_its_fraction() {
    let fixture = CorpusFixture::new();
    let copies =
        |seed| ["", "ab ", "abcde fg "].map(|shift| format!("{shift}{}", words(seed, 120, 'a')));
    fixture.bodies("mail/ham.jsonl", (0..40).flat_map(copies));
    fixture.bodies("mail/spam.jsonl", proses(100..120));
    let corpus = fixture.build("source = [{ name = 'mail', label = 'by-file' }]");
    let summary = corpus.manifest().split("validation").unwrap();
    assert_eq!(Vec::from_iter(summary.counts.iter().map(|count| count.rows)), [12, 2]);
    assert_eq!((summary.clusters, summary.largest_cluster), (6, 3));
}

#[test]
fn a_footer_does_not_chain_a_list_into_one_cluster() {
    let fixture = CorpusFixture::new();
    let footed = |seed| format!("{} {}", words(seed, 120 + seed % 5, 'a'), words(777, 30, 'a'));
    fixture.bodies("mail/ham.jsonl", (0..60).map(footed));
    let corpus = fixture.build("shingle_cap = 10\nsource = [{ name = 'mail', label = 'by-file' }]");
    assert_eq!(corpus.manifest().split("train").unwrap().clusters, 54);
}

#[test]
fn a_source_that_is_left_out_never_trains() {
    let fixture = CorpusFixture::new();
    fixture.bodies("mail/ham.jsonl", [format!("{} one", prose(1)), format!("{} two", prose(1))]);
    fixture.bodies("left/ham.jsonl", proses(1..3));
    let corpus = fixture.build(
        "validation_share = 0
         source = [
           { name = 'mail', label = 'by-file' },
           { name = 'left', label = 'by-file', validation = { by = 'source' } },
         ]",
    );
    assert_eq!(bodies(corpus.validation().unwrap().rows()), [prose(2)].into());
    assert_eq!(removed(&corpus, "left"), [(Removal::NearTrain, 1)]);
}

#[test]
fn only_the_seed_and_a_rows_own_content_decide_its_split() {
    let fixture = CorpusFixture::new();
    let config = |seed, more| {
        format!(
            "seed = {seed}\nthree_way = {{ legitimate = 20 }}
             source = [{{ name = 'mail', label = 'by-file' }}, {more}]"
        )
    };
    let held = |corpus: Corpus| {
        [
            bodies(corpus.validation().unwrap().rows()),
            bodies(corpus.holdout("three-way").unwrap().rows()),
        ]
    };
    fixture.bodies("mail/ham.jsonl", proses(0..200));
    let before = held(fixture.build(&config(42, "")));
    assert!(held(fixture.build(&config(43, "")))[0].intersection(&before[0]).count() < 10);

    fixture.bodies("made/spam.jsonl", proses(150..250));
    let corpus =
        fixture.build(&config(42, "{ name = 'made', label = 'by-file', synthetic = true }"));
    assert_eq!(removed(&corpus, "made"), [(Removal::Duplicate, 50)]);
    assert_eq!(held(corpus), before);

    fixture.bodies("mail/ham.jsonl", (2..204).rev().map(prose));
    for (after, before) in held(fixture.build(&config(42, ""))).iter().zip(&before) {
        assert!(after.intersection(before).count() >= 18);
    }
}
