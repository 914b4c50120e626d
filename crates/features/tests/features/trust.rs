//! When a sender is trusted, and what withholds trust.

use phishcheck_features::Features;
use phishcheck_mail::Mail;

use crate::{
    TABLE, assert_cues, assert_terms, create_organisation, extract_features, format_verified,
};

fn has_trust(features: &Features) -> bool {
    features.findings().iter().any(|finding| finding.kind().is_trust())
}

#[test]
fn a_verified_sender_is_trusted_by_its_standing() {
    for (address, body, expected) in [
        ("a@larkfield.example", "Hello", "sender_known"),
        ("a@whitlock.example", "https://whitlock.example/", "sender_known links_own_domain"),
        (
            "a@news.fernhillgarden.com",
            "https://fernhillgarden.com/",
            "sender_established links_own_domain",
        ),
        (
            "a@fernhillgarden.com",
            "https://click.quillmailer.com/",
            "sender_established links_ranked",
        ),
        ("a@brindlepressworks.com", "Hello", "sender_ranked"),
        ("a@qzfarm.edu", "https://apple.com/", "sender_ranked"),
        ("a@qzfarm.com", "https://apple.com/", "sender_unranked"),
        ("a@qzfarm.example", "https://qzfarm.example/", ""),
        ("a@gmail.com", "https://apple.com/", "sender_free_mail"),
        ("hal.plots@gmail.com", "https://apple.com/", ""),
        ("a@qzfarm.onmicrosoft.com", "Hello", "sender_tenant_domain"),
        ("a@dropbox.com", "https://dropbox.com/s/1", ""),
        ("a@google.com", "https://docs.google.com/d/1", ""),
    ] {
        assert_terms(&format!("{}\n{body}", format_verified("Desk", address)), expected);
    }
}

#[test]
fn a_lure_from_a_verified_sender_withholds_trust() {
    for address in ["a@tolliversupply.example", "a@fernhillgarden.com"] {
        let headers = format_verified("Desk", address);
        assert!(extract_features(&format!("{headers}\nHello")).is_trusted());
        for rest in [
            "\nOur bank details have changed.",
            "\nhttps://docs.google.com/d/1",
            "\nhttps://bit.ly/a",
            "\nhttps://qzfarm.com/a",
            "\nhttps://paypa1.example/ https://google.com/ https://apple.com/",
            "\nCould you buy five gift cards?",
            "Reply-To: a@gmail.com\n\nHello",
            "Reply-To: a@qzfarm.com\n\nHello",
        ] {
            assert!(!has_trust(&extract_features(&format!("{headers}{rest}"))), "{address} {rest}");
        }
    }
}

#[test]
fn an_unverified_from_field_earns_nothing_by_itself() {
    for rest in [
        "\nHello",
        "\nhttps://paypal.com/ https://paypal.com/a https://qzfarm.com/",
        "Reply-To: a@apple.com\n\nhttps://paypal.com/",
        "\nWrite to desk@gmail.com or see https://paypal.com/",
        "Authentication-Results: mx; dmarc=fail\n\nhttps://paypal.com/",
    ] {
        assert!(!has_trust(&extract_features(&format!("From: a@paypal.com\n{rest}"))), "{rest}");
    }
    assert_terms("From: a@paypal.com\n\nhttps://paypal.com/", "links_own_domain");
}

#[test]
fn a_typed_header_block_earns_nothing() {
    let body = "See below.\n\n---------- Forwarded message ---------\nFrom: a@paypal.com\nSubject: Receipt\n\nhttps://paypal.com/";
    let mail = Mail::from_text("Fwd: Receipt", body);
    assert!(!has_trust(&Features::extract(&mail.forwarded()[0], &create_organisation(), &TABLE)));
}

#[test]
fn a_shared_domain_is_identified_by_the_whole_address() {
    let extract =
        |address| extract_features(&format!("{}\nHello", format_verified("Desk", address)));
    assert_eq!(extract("a@mail.shop.example").verified_sender(), Some("shop.example"));
    assert_eq!(extract("Ann@gmail.com").verified_sender(), Some("ann@gmail.com"));
    assert!(
        extract("hal.plots@gmail.com").is_known_sender()
            && !extract("ann@gmail.com").is_known_sender()
    );
    let unverified = extract_features("From: a@larkfield.example\n\nHello");
    assert!(unverified.verified_sender().is_none() && !unverified.is_known_sender());
}

#[test]
fn one_third_party_link_among_a_retailers_many_is_incidental() {
    let own_links: String =
        (0..9).map(|index| format!("https://fernhillgarden.com/{index} ")).collect();
    let headers = format_verified("Fernhill", "news@fernhillgarden.com");
    let source = format!("{headers}\n{own_links} https://qzsurvey.com/?u=nora@larkfield.example");
    assert_cues(&source, "");
    assert_terms(&source, "sender_established");
    assert!(!has_trust(&extract_features(&format!("{source} Verify your account."))));
}
