//! Links, their shown text, and the wrappers around them.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use phishcheck_mail::{Link, Mail};
use url::Url;
use url::form_urlencoded::byte_serialize;

use crate::{parse_html, targets};

fn percent_encode(link: &str) -> String {
    byte_serialize(link.as_bytes()).collect()
}

pub fn safe_link(link: &str) -> String {
    format!("https://nam02.safelinks.protection.outlook.com/?url={}&data=05", percent_encode(link))
}

pub fn google_link(link: &str) -> String {
    format!("https://www.google.co.uk/url?sa=D&q={}", percent_encode(link))
}

fn collect_targets_and_labels(mail: &Mail) -> Vec<(&str, Option<&str>)> {
    mail.links().iter().map(|link| (link.target(), link.text())).collect()
}

#[test]
fn wrappers_are_removed_in_html_and_in_text() {
    let v2 = "https://urldefense.proofpoint.com/v2/url?u=https-3A__a-2Db.example_c-5Fd-3Fe-3D1&d=DwM&c=x";
    for (wrapped, target) in [
        (
            "https://urldefense.proofpoint.com/v1/url?u=http://a.example/b%3Fc%3D1&k=x",
            "http://a.example/b?c=1",
        ),
        (v2, "https://a-b.example/c_d?e=1"),
        ("https://urldefense.com/v3/__https://a.example/b__;%21x%21y$", "https://a.example/b"),
        (
            "https://urldefense.com/v3/__https:/a.example/?q=b*c*d__;KyM!!x$",
            "https://a.example/?q=b+c#d",
        ),
        ("https://urldefense.us/v3/__https://a.example/caf**A__;w6k!!x$", "https://a.example/café"),
        ("https://www.google.com/amp/s/a.example/b", "https://a.example/b"),
        (&safe_link(&google_link(v2)), "https://a-b.example/c_d?e=1"),
    ] {
        assert_eq!(targets(&parse_html(&format!("<a href='{wrapped}'>here</a>"))), [target]);
        let mail = Mail::from_text("", &format!("See {wrapped} today"));
        assert_eq!((targets(&mail), mail.body()), (vec![target], &*format!("See {target} today")));
    }
}

/// Wraps `link` in each gateway's and redirect's format.
fn wrap_in_each_format(link: &str) -> Vec<String> {
    let escaped = percent_encode(link);
    let base64 = URL_SAFE_NO_PAD.encode(link);
    let mut compressor = ZlibEncoder::new(Vec::new(), Compression::default());
    compressor.write_all(link.as_bytes()).unwrap();
    let compressed = URL_SAFE_NO_PAD.encode(compressor.finish().unwrap());
    [
        format!("dod01.safelinks.protection.apps.mil/?url={escaped}&data=05"),
        format!("teams.public.onecdn.static.microsoft/evergreen-assets/safelinks/2/a.html?url={escaped}"),
        format!("linkprotect.cudasvc.com/url?a={escaped}&c=E,1,x&typo=1"),
        format!("secure-web.cisco.com/1abc/{escaped}"),
        format!("eu-west-1.protection.sophos.com?d=b.example&u={}&i=x", percent_encode(&STANDARD.encode(link))),
        format!("cas5-0-urlprotect.trendmicro.com:443/wis/clicktime/v1/query?url={escaped}&umid=1"),
        format!("x1.r.us-east-1.awstrack.me/L0/{escaped}/1/0100-000/abc="),
        format!("protect.checkpoint.com/v2/r01/___{link}___.YzJ1"),
        format!("url.avanan.click/v2/___{}___.YzJ1", link.replacen("//", "/", 1)),
        format!("protect2.fireeye.com/v1/url?k=1&u={escaped}"),
        format!("clicktime.symantec.com/3abc?u={escaped}"),
        format!("link.edgepilot.com/s/1a/bc?u={escaped}"),
        format!("urlsand.esvalabs.com/?u={escaped}&e=1"),
        format!("links.uk.defend.egress.com/Warning?crId=1&Domain=b.example&Base64Url={compressed}&@OriginalLink=b.example"),
        format!("atpscan.global.hornetsecurity.com/?d=x&u={escaped}"),
        format!("scanmail.trustwave.com/?c=1&d=x&u={escaped}"),
        format!("www.bing.com/ck/a?!&&p=1&u=a1{base64}&ntb=1"),
        format!("l.facebook.com/l.php?u={escaped}&h=x"),
        format!("www.linkedin.com/safety/go?url={escaped}"),
        format!("www.linkedin.com/redir/redirect?url={escaped}"),
        format!("translate.google.com/translate?sl=auto&u={escaped}"),
        format!("meet.google.com/linkredirect?dest={escaped}"),
        format!("www.googleadservices.com/pagead/aclk?sa=L&adurl={escaped}"),
    ]
    .map(|rest| format!("https://{rest}"))
    .into()
}

fn parse_link(target: &str) -> Link {
    parse_html(&format!("<a href='{}'>here</a>", target.replace('&', "&amp;"))).links()[0].clone()
}

#[test]
fn every_pair_of_wrappers_is_removed() {
    let target = "https://a.example/b+c?d=1&e=%20";
    for inner in wrap_in_each_format(target) {
        assert_eq!(
            targets(&Mail::from_text("", &format!("See {inner} today"))),
            [target],
            "{inner}"
        );
        for outer in wrap_in_each_format(&inner) {
            let link = parse_link(&outer);
            assert_eq!((link.target(), link.is_opaque()), (target, false), "{outer}");
        }
    }
}

#[test]
fn wrapper_format_on_another_host_is_not_removed() {
    for wrapped in wrap_in_each_format("https://a.example/") {
        let host = Url::parse(&wrapped).unwrap().host_str().unwrap().to_owned();
        let (name, suffix) = host.rsplit_once('.').unwrap();
        for imitation in [
            format!("{host}.lure.example"),
            format!("{name}x.{suffix}"),
            format!("{host}@lure.example"),
            format!("lure.example\\@{host}"),
        ] {
            let target = wrapped.replacen(&host, &imitation, 1);
            let link = parse_link(&target);
            assert_eq!((link.target(), link.is_opaque()), (&*target, false));
        }
    }
}

#[test]
fn opaque_wrapper_stays_the_target_and_gives_its_hint() {
    for (target, expected) in [
        ("https://url.uk.m.mimecastprotect.com/s/abc?domain=A.example", Some("a.example")),
        ("https://protect-eu.mimecast.com/s/abc", None),
        ("https://shared.outlook.inky.com/link?domain=a.example&t=h.eJ", Some("a.example")),
        ("https://url.emailprotection.link/?bAbC", None),
        ("https://linkprotect.cudasvc.com/url?a=https://a.example/&a=https://b.example/", None),
    ] {
        let link = parse_link(target);
        assert_eq!((link.target(), link.is_opaque(), link.hinted_host()), (target, true, expected));
    }
    assert_eq!(parse_link("https://b.example/s/abc?domain=a.example").hinted_host(), None);
}

#[test]
fn malformed_proofpoint_link_still_gives_its_host() {
    for (wrapped, expected) in [
        ("https://urldefense.com/v3/__https://a.example/b__%3B!!x$", "https://a.example/b"),
        ("https://urldefense.com/v3/__https://a.example/b*c*d__;Kw!!x$", "https://a.example/b*c*d"),
        (
            "https://urldefense.proofpoint.com/v2/url?u=https-3A__a.example_-3Fb-3D1-26amp-3Bc",
            "https://a.example/?b=1&c",
        ),
    ] {
        assert_eq!(parse_link(wrapped).target(), expected);
    }
}

#[test]
fn target_on_the_next_line_keeps_its_label() {
    let mail = Mail::from_text("", "https://bank.example/a\n<https://a.example/>");
    assert_eq!(
        collect_targets_and_labels(&mail)[1],
        ("https://a.example/", Some("https://bank.example/a"))
    );
}

#[test]
fn href_without_a_scheme_names_a_host() {
    assert_eq!(parse_link("a.example/b").target(), "http://a.example/b");
}

#[test]
fn a_host_that_only_resembles_a_wrapper_is_the_target() {
    for link in [
        "https://safelinks.protection.outlook.com.example/?url=https://a.example/",
        "https://notsafelinks.protection.outlook.com/?url=https://a.example/",
        "https://google.com.example/url?q=https://a.example/",
        "https://www.google.com@b.example/url?q=https://a.example/",
        "https://www.google.com/search?q=https://a.example/",
    ] {
        assert_eq!(targets(&parse_html(&format!("<a href='{link}'>here</a>"))), [link]);
    }
}

#[test]
fn url_displayed_by_an_anchor_is_its_label() {
    let mail = parse_html(
        "<base href='https://base.example/x/'><a href=' https://lure.exa\nmple/'>https://<b>bank</b>.example/</a> \
         <a href=y><img src=a></a><a href=y><img src=a></a><a href=#top>top</a> or www.plain.example.",
    );
    let expected = [
        ("https://lure.example/", Some("https://bank.example/")),
        ("https://base.example/x/y", None),
        ("http://www.plain.example", None),
    ];
    assert_eq!(collect_targets_and_labels(&mail), expected);
}

#[test]
fn plain_text_made_from_html_keeps_labels() {
    let mail = Mail::from_text(
        "",
        "https://bank.example<https://a.example/> or bank.example<https://b.example/>",
    );
    let expected = [
        ("https://bank.example", None),
        ("https://a.example/", Some("https://bank.example")),
        ("https://b.example/", Some("bank.example")),
    ];
    assert_eq!(collect_targets_and_labels(&mail), expected);
}

#[test]
fn adjacent_url_does_not_replace_the_href() {
    let mail = parse_html(
        "<a href='https://a.example/'>https://a.example/</a> &lt;https://b.example/&gt; \
         <a action='https://decoy.example/' href='https://lure.example/'>Sign in</a>",
    );
    assert_eq!(
        targets(&mail),
        ["https://a.example/", "https://lure.example/", "https://b.example/"]
    );
}
