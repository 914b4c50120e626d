//! The project's sources files, and misclassifications in one's own.

use phishcheck_corpus::{Corpus, CorpusConfig, build};

use crate::support::{CorpusFixture, project, prose};

#[test]
fn the_fixture_corpus_builds_with_every_class_in_every_labelled_split() {
    let fixture = CorpusFixture::new();
    let config = CorpusConfig::load(&project("config/sources/fixture.toml")).unwrap();
    let manifest = build(&config, &project("fixtures/corpus"), &fixture.out()).unwrap();
    for name in ["train", "validation", "binary", "three-way"] {
        let counts = manifest.split(name).unwrap().counts.iter();
        assert_eq!(counts.filter(|count| count.source != "templates").count(), 3, "{name}");
    }
    let report = std::fs::read_to_string(fixture.out().join("report.md")).unwrap();
    assert!(
        report.contains("| office, phishing ") && report.contains("| Study's rules | All rules |")
    );
}

#[test]
fn the_public_patterns_scrub_shortcuts_and_leave_the_message() {
    let footer = "_______________________________________________\nOsst-users mailing list\n\
                  Osst-users@lists.sourceforge.net\nhttps://lists.example.org/listinfo/osst-users";
    let cases = [
        ("list-junk", format!("[Osst-users] [SPAM] Dear {{{{name}}}}\n{footer}"), "Dear"),
        ("r-lists", "[Rd] See x[i].\n[[alternative HTML version deleted]]".into(), "See x[i]."),
        ("enron-spam", "Ask pat@enron.com".into(), "Ask"),
        ("nazario-2015", "Mailbox of jose@monkey.org".into(), "Mailbox of"),
        ("trec07", "Sent to gnitpick@speedy.uwaterloo.ca".into(), "Sent to"),
        ("scams-2024", "Call [removed] XXXX".into(), "Call"),
    ];
    let public = CorpusConfig::load(&project("config/sources/public.toml")).unwrap();
    for (name, text, expected) in cases {
        let fixture = CorpusFixture::new();
        fixture.bodies(&format!("{name}/spam.jsonl"), [format!("{}\n{text}", prose(1))]);
        let mut config = public.clone();
        config.three_way = Default::default();
        config.sources.retain(|source| source.name == name);
        config.sources[0].validation = None;
        build(&config, fixture.data(), &fixture.out()).unwrap();
        let train = Corpus::open(&fixture.out()).unwrap().train().unwrap();
        assert_eq!(train.rows()[0].body, format!("{}\n{expected}", prose(1)), "{name}");
    }
}

#[test]
fn an_invalid_value_is_named() {
    let source = |more| format!("[[source]]\nname = 'a'\nlabel = 'spam'\n{more}");
    let cases = [
        (format!("sed = 1\n{}", source("")), "line 1: unknown field `sed`"),
        (source("holdot = 'x'"), "line 4: unknown field `holdot`"),
        (source("validation = { by = 'source', share = 0.2 }"), "unknown field `share`"),
        (source("validation = { by = 'sender', share = 25 }"), "under 1, not 25"),
        (source("scrub = ['(']"), "scrub pattern \"(\": error: unclosed group"),
        (source("holdout = 'x'\nscrub = ['a']"), "not scrubbed or split"),
        (source("holdout = 'train'"), "the name of another split"),
        (source("holdout = 'Binary'"), "in lower case"),
        (source("holdout = '../x'"), "is not a name"),
        (
            source("hub = { repository = 'a/b', revision = 'main', files = [] }"),
            "not a commit hash",
        ),
        (source("") + &source(""), "\"a\" is taken"),
        (String::new(), "no [[source]]"),
    ];
    for (config, expected) in cases {
        let failure = CorpusFixture::new().failure(&config);
        assert!(failure.contains("sources.toml") && failure.contains(expected), "{failure}");
    }
}
