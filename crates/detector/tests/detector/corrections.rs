use phishcheck::{Advice, Change, Class, Detector, Label, Mail, ProfileEdit};

use crate::{
    Client, DETECTOR, ORDINARY, PHISHING, assess_mail, build_forward, build_message,
    build_multipart, build_verified, has_cue, has_term, parse, to_log_odds,
};

const NOTICE: &str = "Your mailbox storage is almost full and incoming messages are held in \
    quarantine. Review the pending messages and release them within thirty days, or they expire.";

fn phishing_mail() -> Mail {
    Mail::from_text("Account suspended", PHISHING)
}

fn ordinary_mail() -> Mail {
    Mail::from_text("Re: patch", ORDINARY)
}

fn build_notice(sender: &str, url: &str) -> String {
    build_verified(sender, "Messages on hold", &format!("{NOTICE}\n{url}"))
}

/// Generates messages on one `topic` that share few words with each other: each has 6 of its 30.
fn generate_on_topic(topic: char, count: usize) -> Vec<Mail> {
    let generate_word = |number: usize| {
        let (vowel, consonant) =
            (["a", "e", "i", "o", "u"][number % 5], ["b", "d", "g", "k", "p", "t"][number / 5 % 6]);
        format!("{topic}{topic}{vowel}{consonant}")
    };
    let generate_mail = |seed: usize| {
        let words =
            (0..6).map(|index| generate_word(seed * 7 + index * index * (1 + seed / 30) + index));
        Mail::from_text("", &words.collect::<Vec<_>>().join(" "))
    };
    (0..count).map(generate_mail).collect()
}

#[test]
fn one_correction_fixes_that_message_and_similar_ones_only() {
    let Client { detector, directory: _directory } = Client::new();
    assert_eq!(detector.learn(Label::Spam, [ordinary_mail()]).unwrap(), [Change::Added]);
    let similar =
        ORDINARY.replace("Tom", "Priya").replace("Thursday", "Monday").replace("script", "job");
    for (mail, expected_label) in
        [(ordinary_mail(), Some(Label::Spam)), (Mail::from_text("Re: fix", &similar), None)]
    {
        let assessment = assess_mail(&detector, &mail);
        assert!(assessment.verdict() == Class::Spam && assessment.corrected());
        assert_eq!(assessment.stored_label(), expected_label);
    }
    assert_eq!(
        detector.assess(&phishing_mail()).unwrap(),
        DETECTOR.assess(&phishing_mail()).unwrap()
    );
}

#[test]
fn a_correction_counts_once_can_be_changed_and_can_be_undone() {
    let Client { detector, directory: _directory } = Client::new();
    let changes = detector.learn(Label::Legitimate, [phishing_mail(), phishing_mail()]).unwrap();
    assert_eq!(changes, [Change::Added, Change::Unchanged]);
    assert_eq!(assess_mail(&detector, &phishing_mail()).verdict(), Class::Legitimate);
    assert_eq!(detector.learn(Label::Spam, [phishing_mail()]).unwrap(), [Change::Relabelled]);
    assert_eq!(assess_mail(&detector, &phishing_mail()).verdict(), Class::Spam);
    let changes = detector.profile().unwrap().forget([
        phishing_mail(),
        ordinary_mail(),
        Mail::from_text("", ""),
    ]);
    assert_eq!(changes.unwrap(), [Change::Removed, Change::Unchanged, Change::NoWords]);
    assert_eq!(
        detector.assess(&phishing_mail()).unwrap(),
        DETECTOR.assess(&phishing_mail()).unwrap()
    );
}

#[test]
fn learning_a_forward_stores_the_original_and_not_the_note() {
    let client = Client::new();
    let original = build_message("Re: patch", ORDINARY);
    client.learn(Label::Phishing, &build_forward("Is this a scam?", &original));
    assert_eq!(client.learn(Label::Phishing, &original), Change::Unchanged);
    assert_eq!(client.profile().counts().unwrap()[&Label::Phishing], 1);
}

#[test]
fn a_legitimate_correction_clears_only_its_verified_sender() {
    let client = Client::new();
    let genuine = build_notice("hold@mailhost.example", "https://mailhost.example/q/1");
    client.learn(Label::Legitimate, &genuine);
    let next =
        client.assess(&build_notice("alerts@mailhost.example", "https://mailhost.example/q/2"));
    assert!(next.advice() == Advice::LooksSafe && has_term(&next, "sender_known"), "{next:#?}");

    let other_sender =
        client.assess(&build_notice("hold@elsewhere.test", "https://elsewhere.test/q/1"));
    assert!(
        has_cue(&other_sender, "copies_known_sender") && other_sender.advice() == Advice::Dangerous
    );
    let unverified = genuine.replace("=pass", "=none");
    let other_link = build_notice("hold@mailhost.example", "https://elsewhere.test/q/1");
    for assessment in [other_sender, client.assess(&unverified), client.assess(&other_link)] {
        assert!(!has_term(&assessment, "correction"), "{assessment:#?}");
    }

    assert_eq!(client.profile().list().unwrap().known_senders, ["hold@mailhost.example"]);
    client.profile().forget([parse(&genuine)]).unwrap();
    assert!(!has_term(&client.assess(&genuine), "sender_known"));
}

#[test]
fn a_legitimate_correction_from_free_mail_makes_only_that_address_known() {
    let client = Client::new();
    client.learn(
        Label::Legitimate,
        &build_verified("fictional.ann@gmail.com", "Re: patch", ORDINARY),
    );
    // An unread attachment looks safe only from a known sender.
    let is_known = |sender| {
        let headers = build_verified(sender, "Re: script", "");
        let file =
            "Content-Disposition: attachment; filename=scan.pdf\n\n%PDF-1.4 truncated".to_owned();
        let raw = build_multipart(headers.trim_end(), ORDINARY, &[file]);
        client.assess(&raw).advice() == Advice::LooksSafe
    };
    assert!(is_known("fictional.ann@gmail.com") && !is_known("fictional.bo@gmail.com"));
}

#[test]
fn an_unwanted_correction_spares_the_genuine_original_and_catches_other_copies() {
    let client = Client::new();
    client.learn(Label::Phishing, &build_notice("hold@elsewhere.test", "https://elsewhere.test/q"));
    let spoof =
        build_notice("hold@office.example", "https://elsewhere.test/q").replace("=pass", "=none");
    client.learn(Label::Phishing, &spoof);
    let genuine = client.assess(&build_notice("hold@office.example", "https://office.example/q"));
    assert!(
        genuine.advice() == Advice::LooksSafe && !has_term(&genuine, "correction"),
        "{genuine:#?}"
    );
    let copy = client.assess(&build_notice("hold@third.test", "https://third.test/q"));
    assert!(copy.advice() == Advice::Dangerous && has_term(&copy, "correction"));
}

#[test]
fn an_unwanted_correction_applies_to_the_known_sender_that_it_came_from() {
    let client = Client::new();
    client.learn(Label::Phishing, &build_verified("bo@office.example", "Re: patch", ORDINARY));
    let similar =
        build_verified("bo@office.example", "Re: patch", &ORDINARY.replace("Tom", "Priya"));
    assert_eq!(client.assess(&similar).advice(), Advice::Dangerous);
}

#[test]
fn a_shared_profile_applies_to_every_client_and_the_clients_corrections_win() {
    let (firm, client) = (Client::new(), Client::new());
    firm.profile()
        .edit(&ProfileEdit { vendors: vec!["tolliversupply.example".into()], ..Default::default() })
        .unwrap();
    firm.detector.learn(Label::Spam, [ordinary_mail()]).unwrap();
    let detector = client.detector.with_shared_profile(firm.profile().clone());
    assert_eq!(assess_mail(&detector, &ordinary_mail()).verdict(), Class::Spam);
    let lookalike = parse(&build_verified("ap@to1liversupply.example", "Hold", NOTICE));
    assert!(has_cue(&assess_mail(&detector, &lookalike), "sender_lookalike"));

    detector.learn(Label::Legitimate, [ordinary_mail()]).unwrap();
    assert_eq!(assess_mail(&detector, &ordinary_mail()).advice(), Advice::LooksSafe);
    assert_eq!(firm.profile().counts().unwrap()[&Label::Legitimate], 0);
}

#[test]
fn many_examples_leave_unrelated_mail_unchanged() {
    let Client { detector, directory: _directory } = Client::new();
    for (label, topic) in [(Label::Legitimate, 'x'), (Label::Unwanted, 'z')] {
        detector.learn(label, generate_on_topic(topic, 100)).unwrap();
        for mail in [phishing_mail(), ordinary_mail()] {
            assert_eq!(detector.assess(&mail).unwrap(), DETECTOR.assess(&mail).unwrap());
        }
    }
}

#[test]
fn examples_of_both_classes_generalise_to_mail_that_is_near_none_of_them() {
    let Client { detector, directory: _directory } = Client::new();
    let score = |detector: &Detector, topic| {
        let words =
            generate_on_topic(topic, 3).iter().map(Mail::body).collect::<Vec<_>>().join(" ");
        let mail = Mail::from_text("Re: patch", &format!("{ORDINARY} {PHISHING} {words}"));
        to_log_odds(assess_mail(detector, &mail).probabilities())
    };
    detector.learn(Label::Legitimate, generate_on_topic('x', 60)).unwrap();
    assert_eq!(score(&detector, 'x'), score(&DETECTOR, 'x'));
    detector.learn(Label::Unwanted, generate_on_topic('z', 60)).unwrap();
    assert!(score(&detector, 'x') < score(&DETECTOR, 'x') - 2.0);
    assert!(score(&detector, 'z') > score(&DETECTOR, 'z') + 2.0);
}

#[test]
fn two_writers_lose_nothing_and_see_each_other() {
    let client = Client::new();
    let other = DETECTOR.with_profile(phishcheck::Profile::open(&client.directory).unwrap());
    let writers = [('x', &client.detector), ('z', &other)];
    std::thread::scope(|scope| {
        for (topic, writer) in writers {
            scope.spawn(move || {
                for mail in generate_on_topic(topic, 10) {
                    writer.learn(Label::Spam, [mail]).unwrap();
                }
            });
        }
    });
    for (_, writer) in writers {
        assert_eq!(writer.profile().unwrap().counts().unwrap()[&Label::Spam], 20);
    }
}
