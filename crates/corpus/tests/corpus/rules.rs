//! What a build removes, keeps and changes.

use std::collections::BTreeSet;

use phishcheck_corpus::{Removal::*, input_digest};
use phishcheck_labels::Label;

use crate::support::{CorpusFixture, bodies, prose, proses, removed, words};

const ONE: &str = "validation_share = 0\nsource = [{ name = 'mail', label = 'by-file' }]";
const WITH_HOLDOUT: &str = "validation_share = 0
    source = [
      { name = 'held', label = 'by-file', holdout = 'binary' },
      { name = 'mail', label = 'by-file' },
    ]";

#[test]
fn short_rows_go_and_other_scripts_stay_apart() {
    let fixture = CorpusFixture::new();
    let chinese = |seed| format!("{} http://example.com/the/same/link", words(seed, 9, '一'));
    let kept = ["twenty letters are here!".into(), words(1, 4, 'а'), chinese(2), chinese(3)];
    fixture
        .bodies("mail/ham.jsonl", kept.iter().cloned().chain(["nineteen letters here!!!".into()]));
    let corpus = fixture.build(ONE);
    assert_eq!(bodies(corpus.train().unwrap().rows()), BTreeSet::from(kept));
    assert_eq!(removed(&corpus, "mail"), [(TooShort, 1)]);
    assert_eq!(corpus.manifest().sources[0].other_scripts, 1);
}

#[test]
fn conflicts_lose_every_copy_and_agreeing_copies_keep_the_exact_label() {
    let fixture = CorpusFixture::new();
    fixture.bodies("mail/a/unwanted.jsonl", [prose(1), prose(3)]);
    fixture.bodies("mail/ham.jsonl", [prose(1), prose(1).to_uppercase()]);
    fixture.bodies("mail/phishing.jsonl", [prose(2)]);
    fixture.bodies("mail/spam.jsonl", [prose(2), prose(3)]);
    let corpus = fixture.build(ONE);
    let train = corpus.train().unwrap();
    let [row] = train.rows() else { panic!("{train:?}") };
    assert_eq!((&*row.id, row.label), ("mail/spam.jsonl#1", Some(Label::Spam)));
    assert_eq!(removed(&corpus, "mail"), [(ConflictingLabels, 5), (Duplicate, 1)]);
}

#[test]
fn a_short_body_does_not_make_two_messages_one() {
    let fixture = CorpusFixture::new();
    fixture.write("mail/ham.csv", format!("subject,body\n{},Thanks\n", prose(1)));
    fixture.write("mail/spam.csv", format!("subject,body\n{},Thanks\n", prose(2)));
    assert_eq!(fixture.build(ONE).train().unwrap().rows().len(), 2);
}

#[test]
fn holdout_matches_go_under_the_first_rule_that_finds_them() {
    let fixture = CorpusFixture::new();
    fixture.bodies("held/ham.jsonl", [prose(1), prose(2), prose(3), words(4, 9, 'а')]);
    let aligned = format!("{} {}", words(9, 5, 'a'), prose(2));
    fixture.bodies(
        "mail/spam.jsonl",
        [prose(1), aligned, format!("abc {}", prose(3)), words(4, 9, 'а'), prose(5)],
    );
    let corpus = fixture.build(WITH_HOLDOUT);
    assert_eq!(
        removed(&corpus, "mail"),
        [(HoldoutKey, 1), (HoldoutShingles, 1), (HoldoutStricter, 2)]
    );
    assert_eq!(removed(&corpus, "held"), [], "a training label must not change a holdout");
}

#[test]
fn a_later_holdout_gives_way_to_an_earlier_one() {
    let fixture = CorpusFixture::new();
    fixture.bodies("held/ham.jsonl", proses(0..2));
    fixture.bodies("mail/ham.jsonl", proses(1..3));
    let corpus =
        fixture.build(&WITH_HOLDOUT.replace("'by-file' }", "'by-file', holdout = 'modern' }"));
    assert_eq!(bodies(corpus.holdout("modern").unwrap().rows()), [prose(2)].into());
    assert_eq!(removed(&corpus, "mail"), [(OtherHoldout, 1)]);
}

#[test]
fn the_cap_spares_a_common_footer_but_not_a_common_template() {
    let fixture = CorpusFixture::new();
    let footed = |seed| format!("{} {}", words(seed, 120, 'a'), words(777, 26, 'a'));
    let template = |seed| format!("{} {}", words(seed, 1, 'a'), words(888, 200, 'a'));
    fixture.bodies("held/ham.jsonl", [footed(0), template(0)]);
    fixture.bodies("mail/ham.jsonl", (1..13).map(footed).chain((21..33).map(template)));
    let capped = fixture.build(&format!("shingle_cap = 10\n{WITH_HOLDOUT}"));
    assert_eq!(bodies(capped.train().unwrap().rows()), (1..13).map(footed).collect());
    assert_eq!(fixture.build(WITH_HOLDOUT).train().unwrap().rows(), []);
}

#[test]
fn a_shingle_that_removals_bring_under_the_cap_counts_again() {
    let fixture = CorpusFixture::new();
    let footed = |seed| format!("{} {}", words(seed, 120, 'a'), words(777, 26, 'a'));
    fixture.bodies("held/ham.jsonl", (0..3).map(footed));
    fixture.bodies("mail/ham.jsonl", (0..7).map(footed).chain([prose(99)]));
    let corpus = fixture.build(&format!("shingle_cap = 5\n{WITH_HOLDOUT}"));
    assert_eq!(bodies(corpus.train().unwrap().rows()), [prose(99)].into());
}

#[test]
fn the_spam_policy_keeps_maps_or_omits_spam() {
    let fixture = CorpusFixture::new();
    fixture.bodies("mail/spam.jsonl", [prose(1)]);
    fixture.bodies("mail/unwanted.jsonl", [prose(2)]);
    let cases =
        [("positive", Some(Label::Spam)), ("legitimate", Some(Label::Legitimate)), ("omit", None)];
    for (policy, expected) in cases {
        let train = fixture.build(&format!("spam = '{policy}'\n{ONE}")).train().unwrap();
        let label = |seed| train.rows().iter().find(|row| row.body == prose(seed))?.label;
        assert_eq!((label(1), label(2)), (expected, Some(Label::Unwanted)), "{policy}");
    }
}

#[test]
fn scrubbing_spares_holdouts_and_hides_no_leak() {
    let fixture = CorpusFixture::new();
    fixture.bodies(
        "held/ham.jsonl",
        [format!("[list] {}", prose(1)), "SECRET passage, and a short one".into()],
    );
    let mail = [format!("[list] ask Jo {}", prose(2)), "SECRET passage, and a short one".into()];
    fixture.bodies("mail/ham.jsonl", mail);
    let scrub = r"scrub = ['\[list\]', 'SECRET', { pattern = '(ask) Jo', with = '${1} them' }]";
    let corpus = fixture.build(&format!("{scrub}\n{}", WITH_HOLDOUT));
    assert_eq!(bodies(corpus.train().unwrap().rows()), [format!("ask them {}", prose(2))].into());
    assert!(
        bodies(corpus.holdout("binary").unwrap().rows()).contains(&format!("[list] {}", prose(1)))
    );
}

#[test]
fn pretraining_text_loses_its_tail_only_if_enough_remains() {
    let fixture = CorpusFixture::new();
    let tails =
        ["> ", "-----Original Message-----\nFrom: a@example.com\nSent: Monday\nSubject: x\n\n"];
    let long =
        (0..).zip(tails).map(|(seed, tail)| format!("{}\n\n{tail}{}", prose(seed), prose(9)));
    let short = format!("{}\n> {}", words(5, 39, 'a'), prose(9));
    fixture.bodies("mail/all.jsonl", long.chain([short.clone(), format!("{}\n> other", prose(0))]));
    let corpus = fixture.build("source = [{ name = 'mail', label = 'unlabelled' }]");
    assert_eq!(
        bodies(corpus.pretraining().unwrap().rows()),
        [prose(0), prose(1), short.replace("\n> ", "\n\n")].into()
    );
    assert_eq!(removed(&corpus, "mail"), [(Duplicate, 1)]);
}

#[test]
fn the_three_way_holdout_takes_offered_unlinked_rows_unscrubbed() {
    let fixture = CorpusFixture::new();
    let tagged = |seed| format!("TAG {}", prose(seed));
    fixture.bodies("mail/phishing.jsonl", (0..4).map(tagged));
    fixture.bodies("mail/unwanted.jsonl", proses(10..14));
    fixture.bodies("firm/ham.jsonl", proses(20..24));
    fixture.bodies("firm/spam.jsonl", proses(30..34));
    fixture.bodies("text/all.jsonl", [format!("{} {}", words(77, 99, 'a'), prose(0))]);
    let corpus = fixture.build(
        "validation_share = 0
         scrub = ['TAG']
         three_way = { legitimate = 9, phishing = 9, spam = 2 }
         source = [
           { name = 'mail', label = 'by-file' },
           { name = 'firm', label = 'by-file', three_way = ['spam'] },
           { name = 'text', label = 'unlabelled' },
         ]",
    );
    let holdout = corpus.holdout("three-way").unwrap();
    let (spam, others): (Vec<_>, Vec<_>) =
        holdout.rows().iter().cloned().partition(|row| row.label == Some(Label::Spam));
    assert_eq!((spam.len(), bodies(&others)), (2, (1..4).map(tagged).collect()));
    assert_eq!(corpus.pretraining().unwrap().rows().len(), 1);
}

#[test]
fn the_same_inputs_give_the_same_files_and_other_inputs_another_digest() {
    let fixture = CorpusFixture::new();
    fixture.bodies("mail/ham.jsonl", proses(0..9));
    let digest =
        |config: &str| input_digest(&fixture.config(config).unwrap(), fixture.data()).unwrap();
    let first = fixture.build(ONE).manifest().clone();
    assert_eq!(
        (fixture.build(ONE).manifest().digest(), digest(ONE)),
        (first.digest(), first.inputs)
    );
    assert_ne!(digest(&format!("seed = 7\n{ONE}")), first.inputs);
    fixture.bodies("mail/ham.jsonl", proses(0..10));
    assert_ne!(digest(ONE), first.inputs);
}

#[test]
fn a_build_never_replaces_other_files_and_a_failed_one_keeps_the_old_corpus() {
    let fixture = CorpusFixture::new();
    fixture.bodies("mail/ham.jsonl", proses(0..3));
    let corpus = fixture.build(ONE);
    assert!(fixture.failure(WITH_HOLDOUT).contains("held"));
    for name in ["out/notes.txt", "out/mine.parquet"] {
        let path = fixture.write(name, "mine");
        assert!(fixture.failure(ONE).contains("not a corpus"));
        std::fs::remove_file(path).unwrap();
    }
    assert_eq!(corpus.train().unwrap().rows().len(), 3);
}
