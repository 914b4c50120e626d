//! Findings about links.

use phishcheck_features::IndicatorKind;

use crate::{assert_cues, assert_terms, extract_features, format_verified};

fn format_link(target: &str, text: &str) -> String {
    format!("From: news@shop.example\nContent-Type: text/html\n\n<a href='{target}'>{text}</a>")
}

#[test]
fn link_text_is_compared_with_the_target() {
    for (target, text, expected) in [
        ("https://lure.example/", "https://www.bank.example/home", "link_mismatch"),
        ("https://lure.example/", "Go to bank.co.uk.", "link_mismatch"),
        ("//lure.example/", "bank.xyz/home", "link_mismatch"),
        ("proofs.test/spring", "bank.example", "link_mismatch"),
        ("www.lure.example", "bank.example", "link_mismatch"),
        ("https://one.pages.dev/", "two.pages.dev", "link_mismatch"),
        ("https://x.s3.amazonaws.com/", "amazon.com", "link_poses_as_brand"),
        ("https://shop.example/", "www.paypal.com", "link_poses_as_brand"),
        ("https://click.lure.example/", "portal.larkfield.example", "link_poses_as_brand"),
        ("http://203.0.113.9/", "bank.example", "link_mismatch link_ip_address"),
        ("https://x.us1.list-manage.com/track", "www.paypal.com", "link_tracked"),
        ("https://click.shop.example/login", "bank.example", "link_mismatch"),
        ("https://links.shop.example/c/7f3a9b2c4d6e8", "facebook.com/shop", "link_tracked"),
        ("https://my.bank.example/", "www.bank.example", ""),
        ("https://aka.ms/x", "microsoft.com", ""),
        ("https://files.example/", "setup.py, report.zip or v1.2", ""),
        ("mailto:a@b.example", "a@c.example", ""),
    ] {
        assert_cues(&format_link(target, text), expected);
    }
}

#[test]
fn deceptive_hosts_are_reported() {
    for (target, expected) in [
        ("http://3405803785/", "link_ip_address"),
        ("http://[2001:db8::1]/", "link_ip_address"),
        ("https://bit.ly/x", "link_shortened"),
        ("https://xn--bcher-kva.example/", "link_punycode"),
        ("https://pаypаl.example/", "link_lookalike link_punycode"),
        ("https://paypa1.github.io/", "link_lookalike"),
        ("https://rnicrosoft.example/", "link_lookalike"),
        ("https://app1e.example/", "link_lookalike"),
        ("https://cha5e.example/", "link_lookalike"),
        ("https://appie.example/", ""),
        ("https://micosoft.example/", "link_lookalike"),
        ("https://secure-paypa1.example/", "link_lookalike"),
        ("https://www.paypal.com.lure.example/", "link_lookalike"),
        ("https://larkfeild.example/", "link_lookalike"),
        ("https://lark-field.example/", "link_lookalike"),
        ("https://larkfield.test/", "link_borrows_name"),
        ("https://paypal-help.example/", "link_borrows_name"),
        ("https://bank.example@lure.example/", "link_decoy_host"),
        ("https://bank.example%2Fhome@lure.example/", "link_decoy_host"),
        ("file://203.0.113.9/share", "link_ip_address"),
        ("file://server/share", ""),
        ("data:text/html,x", "link_script"),
        ("http://192.168.1.1/", ""),
        ("https://www.amazon.co.jp/", ""),
        ("https://www.paypal.com.au/", ""),
        ("https://mail.larkfield-group.example/", ""),
        ("https://paypal-communication.com/", ""),
        ("https://paypalsecure.example/", "link_borrows_name"),
        ("https://to1liversupply.example/", "link_lookalike"),
        ("https://orchardrow.co/", "link_lookalike"),
        ("https://chase-plumbing.example/", ""),
        ("https://pineapple.example/", ""),
        ("https://pcloud.example/", ""),
    ] {
        assert_cues(&format_link(target, "here"), expected);
    }
}

#[test]
fn a_hinted_host_raises_a_cue_and_never_earns_trust() {
    let wrap = |domain: &str| {
        format!("https://url.uk.m.mimecastprotect.com/s/abc123DEF456?domain={domain}")
    };
    assert_cues(
        &format_link(&wrap("larkfie1d.example"), "larkfield.example"),
        "link_lookalike link_poses_as_brand",
    );
    assert_cues(&format_link(&wrap("larkfield.example"), "larkfield.example"), "link_tracked");
    assert_terms(&format!("From: a@paypal.com\n\n{}", wrap("paypal.com")), "");
}

#[test]
fn the_purpose_of_a_link_to_a_third_party_is_reported() {
    for (text, expected) in [
        ("https://lure.test/a#nora@larkfield.example", "link_carries_recipient"),
        ("https://lure.test/a?u=Nora%40larkfield.example", "link_carries_recipient"),
        ("https://lure.test/a/bm9yYUBsYXJrZmllbGQuZXhhbXBsZQ==", "link_carries_recipient"),
        ("https://lure.test/login", "link_sign_in_elsewhere"),
        ("Verify your account: https://lure.test/a", "link_sign_in_elsewhere asks_credentials"),
        ("https://list.test/unsubscribe?u=nora@larkfield.example", ""),
        ("https://www.shop.example/login?u=nora@larkfield.example", ""),
        ("https://paypal.com/signin?u=nora@larkfield.example", ""),
    ] {
        assert_cues(
            &format!("From: a@shop.example\nTo: nora@larkfield.example\n\n{text}"),
            expected,
        );
    }
}

#[test]
fn unranked_links_count_only_as_a_majority() {
    for (hosts, expected) in [
        ("qzfarm.com", "link_unranked"),
        ("qzfarm.top", "link_abused_tld"),
        ("qzfarm.es", "link_unranked"),
        ("qzfarm.com google.com", "link_unranked"),
        ("qzfarm.com google.com apple.com", ""),
        ("docs.google.com", "link_open_host"),
        ("qzfarm.github.io", "link_open_host"),
        ("click.quillmailer.com", ""),
        ("qzfarm.example www.example.com", ""),
        ("orchardrow.com", ""),
    ] {
        let links: String = hosts.split(' ').map(|host| format!("https://{host}/ ")).collect();
        assert_terms(&format!("From: a@shop.example\n\n{links}"), expected);
    }
    assert_terms(
        "From: a@qzfarm.com\n\nhttps://www.qzfarm.com/",
        "sender_unranked link_own_unranked",
    );
}

#[test]
fn indicators_are_distinct_and_ordered_by_kind() {
    let headers = format_verified("Desk", "desk@shop.example");
    let features = extract_features(&format!(
        "{headers}\nSee https://a.test/x, https://a.test/x or http://203.0.113.9/ and call +1 (202) 555-0188."
    ));
    let actual: Vec<_> = features
        .indicators()
        .iter()
        .map(|indicator| (indicator.kind, indicator.value.as_str()))
        .collect();
    let expected = [
        (IndicatorKind::Ip, "203.0.113.9"),
        (IndicatorKind::Address, "desk@shop.example"),
        (IndicatorKind::Domain, "shop.example"),
        (IndicatorKind::Domain, "a.test"),
        (IndicatorKind::Url, "https://a.test/x"),
        (IndicatorKind::Url, "http://203.0.113.9/"),
        (IndicatorKind::Phone, "+12025550188"),
    ];
    assert_eq!(actual, expected);
    for indicator in features.indicators() {
        assert_eq!(serde_json::to_value(indicator).unwrap()["kind"], indicator.kind.as_str());
    }
}

#[test]
fn messages_quote_their_evidence_defanged() {
    let features =
        extract_features(&format_link("https://lure.example/x", "https://bank.example/"));
    assert_eq!(
        features.findings()[0].message(),
        "A link shows \"https[:]//bank[.]example/\" but leads to lure[.]example."
    );
}

#[test]
fn malformed_hosts_and_names_give_escaped_messages_and_no_panic() {
    let chunks = ["", ".", "-", "é", "xn--", "paypal", ".com", "co.uk", "@", "\u{202e}", "://"];
    for first in chunks {
        for second in chunks {
            for third in chunks {
                let text = [first, second, third].concat();
                let source = format!(
                    "From: \"{text}\" <a@{text}>\nReply-To: b@{text}\nContent-Type: text/html\n\n\
                     <a href='http://{text}'>a.com</a><a href='http://b.com'>{text}</a>"
                );
                for cue in extract_features(&source).findings() {
                    assert!(
                        !cue.message().contains("://") && !cue.message().contains('\u{202e}'),
                        "{cue:?}"
                    );
                }
            }
        }
    }
}
