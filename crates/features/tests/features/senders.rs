//! Findings about the sender.

use phishcheck_features::parse_domain;

use crate::{assert_cues, assert_terms, format_verified};

#[test]
fn deceptive_senders_are_reported() {
    for (headers, expected) in [
        ("PayPal Billing <a@lure.example>", "name_poses_as_brand"),
        ("Micrоsoft 365 <a@outlook.com>", "name_poses_as_brand disguised_letters"),
        ("Your Amazon Order <a@lure.example>", "name_poses_as_brand"),
        ("Wells Fargo <a@lure.example>", "name_poses_as_brand"),
        ("Larkfield IT Support <a@lure.example>", "name_poses_as_brand"),
        ("\"it@larkfield.example\" <a@lure.example>", "name_poses_as_brand name_poses_as_address"),
        ("\"help@bank.example\" <a@lure.example>", "name_poses_as_address"),
        ("\"ASHGROVE, Zoe (CEO)\" <a@gmail.com>", "name_poses_as_staff"),
        ("Zoe Ashgrove <zoe@larkfie1d.example>", "sender_lookalike name_poses_as_staff"),
        ("a@netflix-billing.example", "sender_borrows_name"),
        ("a@firm.example\nReply-To: b@other.example", "reply_to_elsewhere"),
        ("a@firm.example\nReply-To: b@gmail.com", "reply_to_free_mail"),
        ("Bo via List <a@firm.example>\nReply-To: b@gmail.com", "reply_to_elsewhere"),
        ("a@larkfield.example\nReply-To: a@larkfleld.example", "reply_to_lookalike"),
        (
            "a@firm.example\nAuthentication-Results: mx; spf=softfail; dkim=fail; dmarc=fail",
            "dmarc_failed spf_failed dkim_failed",
        ),
        ("a@larkfield.example\nAuthentication-Results: mx; spf=fail", "sender_forged spf_failed"),
        (
            "a@larkfield.example\nAuthentication-Results: mx; spf=fail; dkim=pass header.d=larkfield.example",
            "",
        ),
        ("PayPal <a@lure.example>\nAuthentication-Results: mx; dmarc=pass", "name_poses_as_brand"),
        ("PayPal <service@mail.paypal.co.uk>\nReply-To: b@paypal.co.uk", ""),
        ("Zoë Ashgrove <zoe@larkfield-group.example>", ""),
        ("\"Zoë Ashgrove (via Google Docs)\" <drive@google.com>", ""),
        ("DocuSign <>", "name_poses_as_brand sender_malformed"),
        ("Road Tolls <notice@tollnotice48211>", "sender_malformed"),
        ("Mail Delivery System <MAILER-DAEMON>", ""),
        ("Zoe Ashgrvoe <z@gmail.com>", "name_poses_as_staff"),
        ("zoe.ashgrove77@gmail.com", "name_poses_as_staff"),
        ("a@to1liversupply.example", "sender_lookalike"),
        ("a@whitl0ck.example", "sender_lookalike"),
        ("Tolliver Supply Billing <a@lure.example>", "name_poses_as_vendor"),
        ("Whitlock Dental Lab <a@lure.example>", "name_poses_as_vendor"),
        ("Whitlock Dental Lab <lab@whitlock.example>", ""),
        ("a@brindlepress.example\nReply-To: a@brindelpress.example", "reply_to_lookalike"),
        (
            "Fernhollow Webmail <a@lure.example>\nTo: n@fernhollow.example",
            "name_poses_as_recipient",
        ),
        ("Fernhollow Webmail <a@fernhollow.example>\nTo: n@fernhollow.example", ""),
        ("a@firm.example\nX-Spam-Flag: YES", "filter_flagged"),
        ("a@firm.example\nX-PHISHTEST: This is a phishing security test", "simulation_header"),
        ("PayPal <service@paypal-communication.com>", ""),
        ("Office 365 <a@microsoft.com>", ""),
        ("Apple Valley Dental <info@valleydental.example>", ""),
        ("Chase <c@firm.example>", ""),
        ("Chase Miller <c@firm.example>", ""),
        ("Zoe Smith <z@firm.example>", ""),
        ("\"a@firm.example\" <a@firm.example>", ""),
    ] {
        assert_cues(&format!("From: {headers}\n\nHello"), expected);
    }
}

#[test]
fn an_ordinary_word_is_a_brand_only_beside_a_lure() {
    let headers = "From: Chase Alerts <a@firm.example>\n\n";
    assert_cues(&format!("{headers}Hello"), "");
    assert_cues(&format!("{headers}https://lure.test/"), "name_borrows_brand");
    assert_cues(&format!("{headers}Act now: https://lure.test/"), "name_poses_as_brand pressure");
}

#[test]
fn a_copyright_line_is_a_claim_only_beside_a_lure() {
    let footer = "\n\n© 2026 Netflix, Inc.";
    assert_cues(
        &format!("From: a@firm.example\n\nhttps://lure.test/{footer}"),
        "wording_claims_brand",
    );
    assert_cues(&format!("From: a@firm.example\n\nhttps://netflix.com/{footer}"), "");
}

#[test]
fn relays_and_contact_forms_raise_no_warning() {
    let calendar =
        format_verified("\"tilda@plots.example (Google Calendar)\"", "calendar@google.com");
    assert_cues(
        &format!("{calendar}Reply-To: tilda@plots.example\n\nAccepted"),
        "reply_to_elsewhere",
    );
    let form = "From: web@fernhollow.example\nTo: n@fernhollow.example\nReply-To: c@gmail.com\n\n";
    assert_cues(&format!("{form}Email: c@gmail.com"), "reply_to_elsewhere");
    assert_cues(&format!("{form}Are you at your desk?"), "reply_to_free_mail");
}

#[test]
fn the_senders_domain_is_weighed_by_its_reputation() {
    for (domain, expected) in [
        ("qzfarm.com", "sender_unranked"),
        ("qzfarm.es", "sender_unranked"),
        ("qzfarm.top", "sender_abused_tld"),
        ("gmail.com", "sender_free_mail"),
        ("qzfarm.onmicrosoft.com", "sender_tenant_domain"),
        ("qzfarm.firebaseapp.com", "sender_open_host"),
        ("brindlepressworks.com", ""),
        ("orchardrow.com", ""),
        ("qzfarm.gov", ""),
        ("qzfarm.example", ""),
        ("example.com", ""),
    ] {
        assert_terms(&format!("From: a@{domain}\n\nhttps://apple.com/"), expected);
    }
    for domain in ["qzfarm.com", "gmail.com"] {
        assert_terms(&format!("From: a@{domain}\n\nHello"), "");
    }
}

#[test]
fn absent_header_fields_weigh_nothing() {
    assert!(
        crate::extract_features("Subject: Rota\n\nThe rota is on the board.").findings().is_empty()
    );
    let unchecked =
        "Authentication-Results: mx; spf=none; dkim=none\nFrom: a@firm.example\n\nHello";
    assert_terms(unchecked, "sender_unauthenticated");
}

#[test]
fn domains_are_parsed_as_people_type_them() {
    for input in [
        " Acme.Example ",
        "*.acme.example",
        "@acme.example",
        "ada@acme.example",
        "https://www.acme.example/",
    ] {
        assert_eq!(parse_domain(input).as_deref(), Some("acme.example"), "{input}");
    }
    assert_eq!(parse_domain("bücher.example").as_deref(), Some("xn--bcher-kva.example"));
    for input in ["", "acme", "co.uk", "Acme Ltd.", "a.example b.example"] {
        assert_eq!(parse_domain(input), None, "{input}");
    }
}

#[test]
fn a_persons_message_that_fails_dmarc_is_forged_only_if_it_asks_for_something() {
    let format = |name, body| {
        format!("Authentication-Results: mx; dmarc=fail\nFrom: {name} <a@microsoft.com>\n\n{body}")
    };
    assert_cues(&format("Ines Moreau", "The patch works."), "dmarc_failed");
    assert_cues(
        &format("Ines Moreau", "Verify your account."),
        "sender_forged dmarc_failed asks_credentials",
    );
    assert_cues(&format("Microsoft Rewards", "Hello"), "sender_forged dmarc_failed");
}

#[test]
fn a_brands_unranked_mailing_domain_borrows_nothing_while_its_links_are_ranked() {
    assert_cues("From: a@netflixmail.com\n\nhttps://netflix.com/", "");
    assert_cues(
        "From: a@netflixmail.com\n\nhttps://netflix.com/ https://netflixmail.com/",
        "sender_borrows_name",
    );
}

#[test]
fn templates_of_internal_notices_count_against_a_stranger() {
    for (headers, expected) in [
        ("From: IT Helpdesk <a@lure.test>", "name_claims_role"),
        ("From: IT Helpdesk <a@fernhollow.example>", ""),
        ("From: Brindle IT Helpdesk <a@brindle.test>", ""),
        ("From: a@lure.test\nSubject: Notice for fernhollow.example", "recipient_in_subject"),
        ("From: a@fernhollow.example\nSubject: Notice for fernhollow.example", ""),
    ] {
        assert_terms(
            &format!("To: n@fernhollow.example\n{headers}\n\nhttps://lure.test/"),
            expected,
        );
    }
    assert_terms(
        "To: undisclosed-recipients:;\nFrom: a@lure.test\n\nHello",
        "recipients_undisclosed",
    );
}
