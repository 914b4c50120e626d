//! Authentication results, the sending address and filter verdicts.

use phishcheck_mail::SenderStatus::{self, FailedBehindGateway, Forged, Unknown, Verified};
use phishcheck_mail::{Check, FilterCategory, FilterVerdict, Mail};

const BORDER: &str =
    "Received: from a.lure.test (a.lure.test [192.0.2.9]) by mx.acme.example (Postfix); 4 Jan 2027";
const MICROSOFT_FAILURE: &str = "AR: spf=fail (sender IP is 192.0.2.9) smtp.mailfrom=bank.example; \
    dkim=fail (body hash did not verify) header.d=bank.example;dmarc=fail action=oreject header.from=bank.example";
const PASSES: &str = "spf=pass smtp.mailfrom=ada@bank.example; dkim=pass header.d=bank.example; \
    dmarc=pass header.from=bank.example";

/// Parses `headers` above a `From` field at `bank.example`. `AR` abbreviates the field name.
fn parse_headers(headers: &str) -> Mail {
    let headers =
        headers.replace("AR", "Authentication-Results").replace("Authentication-ResultsC", "ARC");
    let source =
        format!("{headers}\nFrom: ada@bank.example\nMessage-ID: <1@bank.example>\n\nHello");
    Mail::parse(source.as_bytes()).unwrap()
}

#[track_caller]
fn assert_status(headers: &str, trusted_ids: &[&str], expected: SenderStatus) {
    let trusted_ids: Vec<String> = trusted_ids.iter().map(|id| id.to_string()).collect();
    let actual = parse_headers(headers).authentication_with(&trusted_ids);
    let expected_domain = (expected == Verified).then_some("bank.example");
    assert_eq!(
        (actual.status, actual.verified_domain.as_deref()),
        (expected, expected_domain),
        "{headers}"
    );
}

#[test]
fn only_aligned_results_verify_or_contradict_the_sender() {
    for (results, expected) in [
        (PASSES, Verified),
        ("dkim=pass header.i=@mail.bank.example", Verified),
        ("spf=pass smtp.mailfrom=b=c@bounce.bank.example; dmarc=none", Verified),
        ("spf=fail smtp.mailfrom=bank.example; dkim=pass header.d=bank.example", Verified),
        ("spf=pass smtp.mailfrom=lure.test; dkim=pass header.d=lure.test", Unknown),
        ("spf=pass smtp.mailfrom=\"a@bank.example\"@lure.test", Unknown),
        ("dkim=pass header.d=notbank.example", Unknown),
        ("dmarc=pass header.from=lure.test", Unknown),
        ("spf=fail smtp.mailfrom=list.test", Unknown),
        ("spf=softfail smtp.mailfrom=bank.example", Unknown),
        ("none", Unknown),
        ("spf=fail smtp.mailfrom=bank.example; dkim=pass header.d=lure.test", Forged),
        ("spf=softfail smtp.mailfrom=bank.example; dmarc=none; compauth=fail reason=601", Forged),
        ("spf=pass smtp.helo=a.lure.test; spf=fail smtp.mailfrom=ada@bank.example", Forged),
    ] {
        assert_status(&format!("AR: mx.acme.example; {results}"), &[], expected);
    }
}

#[test]
fn sender_chosen_text_does_not_hide_a_failure() {
    for clause in [
        r#"spf=pass smtp.mailfrom="a\"b"@lure.test"#,
        r#"spf=pass smtp.mailfrom="; dmarc=pass "@lure.test"#,
        r"spf=none (a \) (b; dmarc=pass)) smtp.mailfrom=lure.test",
        "spf=none (unterminated smtp.mailfrom=lure.test",
        "spf=none smtp.mailfrom=\"unterminated",
        "spf=none smtp.mailfrom=a; dmarc=pass b@lure.test",
    ] {
        for failure in ["dmarc=fail", "DMARC/1 = Fail (p=none)", "dmarc / 1=fail"] {
            assert_status(&format!("AR: mx.acme.example 1; {clause};\n {failure}"), &[], Forged);
        }
    }
}

#[test]
fn planted_pass_neither_cancels_a_failure_nor_verifies() {
    let received_spf =
        "Received-SPF: Fail (mailfrom) client-ip=192.0.2.9; envelope-from=ada@bank.example";
    for (receiver, expected) in [
        (format!("{received_spf}\n{BORDER}"), Forged),
        (received_spf.to_owned(), Forged),
        ("AR: mx.acme.example; spf=fail smtp.mailfrom=bank.example".to_owned(), Forged),
        (format!("{MICROSOFT_FAILURE};compauth=fail reason=000"), Forged),
        ("AR: mx.acme.example; spf=none; dkim=none; dmarc=none".to_owned(), Unknown),
        (format!("AR: mx.acme.example; spf=none\n{BORDER}"), Unknown),
        (format!("{BORDER}\n{BORDER}"), Unknown),
    ] {
        for name in ["AR:", "AR-Original:", "ARC-AR: i=1;"] {
            for id in ["mx.acme.example", "other.acme.example", "ppops.net"] {
                for results in [
                    PASSES,
                    "dkim=pass header.d=bank.example; spf=pass",
                    "spf=pass; compauth=pass reason=130",
                ] {
                    assert_status(&format!("{receiver}\n{name} {id}; {results}"), &[], expected);
                }
            }
        }
    }
    assert_status(&format!("{BORDER}\nAR: lure.test; {PASSES}"), &[], Unknown);
    assert_status(
        &format!("{BORDER}\nReceived-SPF: pass envelope-from=a@bank.example"),
        &[],
        Unknown,
    );
    assert_status(&format!("AR: mx.acme.example; {PASSES}\nFrom: ada@bank.example"), &[], Unknown);
}

#[test]
fn each_provider_layout_is_recognised() {
    let gmail = "Received: by 2002:a05::1 with SMTP id x\n\
        Received: from out.bank.example (out.bank.example. [192.0.2.9]) by mx.google.com with ESMTPS\n\
        Received-SPF: pass (google.com: domain of ada@bank.example designates 192.0.2.9 as permitted sender)";
    let microsoft = "Received: from a.eurprd01.prod.outlook.com (2603:10a6::1) by b.outlook.office365.com (2603:10a6::2)";
    for headers in [
        format!("{gmail}\nAR: mx.google.com; {PASSES}"),
        format!("{microsoft}\nAR: {PASSES};compauth=pass reason=100\n{BORDER}"),
        format!("AR: mx.microsoft.com 1; {PASSES}"),
        "AR: bimi.icloud.com; bimi=skipped\nAR: dmarc.icloud.com; dmarc=pass header.from=bank.example".into(),
        "AR: mx.acme.example; dkim=fail header.d=list.test\nAR: mx.acme.example; dkim=pass header.d=bank.example\n\
         AR: mx.acme.example; spf=fail smtp.mailfrom=bank.example".into(),
        format!("Received-SPF: Pass (mailfrom) envelope-from=ada@bank.example; helo=x.test\n{BORDER}"),
    ] {
        assert_status(&headers, &[], Verified);
    }
}

#[test]
fn failure_appended_below_the_sender_field_counts() {
    let appended =
        "Subject: x\nAR: relay.mimecast.com; dkim=none; dmarc=fail header.from=bank.example";
    for senders in
        ["dkim=none header.d=none;dmarc=none action=none", &format!("relay.mimecast.com; {PASSES}")]
    {
        for trusted_ids in [&[][..], &["mimecast.com"]] {
            assert_status(&format!("AR: {senders}\n{appended}"), trusted_ids, Forged);
        }
    }
}

#[test]
fn failure_behind_a_gateway_is_not_forgery() {
    let bypassed = format!("{MICROSOFT_FAILURE};compauth=none reason=451");
    let relayed = format!("{bypassed}\nAR-Original: ppops.net; {PASSES}");
    assert_status(&bypassed, &[], FailedBehindGateway);
    assert_status(&relayed, &[], FailedBehindGateway);
    assert_status(&relayed, &["PPOPS.net"], Verified);
    assert_status(&relayed, &["mimecast.com"], Forged);
    assert_status(&format!("{bypassed}\nAR-Original: ppops.net; dmarc=fail"), &[], Forged);
    assert_status(
        &relayed.replace("none reason=451", "fail reason=601"),
        &["ppops.net"],
        FailedBehindGateway,
    );
    assert_status(&format!("{MICROSOFT_FAILURE};compauth=pass reason=130"), &[], Verified);

    let failure = "AR: mx.acme.example; dmarc=fail header.from=bank.example";
    let hop = |client| format!("{failure}\nReceived: from {client} by mx.acme.example");
    assert_status(&hop("a.mimecast.com (a.mimecast.com [192.0.2.1])"), &[], FailedBehindGateway);
    assert_status(&hop("a.mimecast.com (a.lure.test [192.0.2.1])"), &[], Forged);
}

#[test]
fn configured_gateway_is_the_only_source_of_trust() {
    let headers = format!("AR: mx.acme.example; {PASSES}");
    assert_status(&headers, &["acme.example"], Verified);
    assert_status(&headers, &["me.example"], Unknown);
    assert_status(&headers, &[""], Unknown);
}

#[test]
fn arc_results_need_a_valid_chain_sealed_by_the_gateway() {
    let headers = |chain: &str, sealer: &str| {
        format!(
            "AR: mx.acme.example; arc={chain}; dmarc=fail header.from=bank.example\n\
             ARC-Seal: i=1; cv=none; d={sealer}; s=a\nARC-AR: i=1; in.gateway.example; {PASSES}"
        )
    };
    assert_status(&headers("pass", "gateway.example"), &["gateway.example"], Verified);
    assert_status(&headers("fail", "gateway.example"), &["gateway.example"], Forged);
    assert_status(&headers("pass", "lure.test"), &["gateway.example"], Forged);
    assert_status(&headers("pass", "gateway.example"), &[], Forged);
}

#[test]
fn individual_results_are_reported() {
    let actual =
        parse_headers(&format!("{MICROSOFT_FAILURE};compauth=none reason=451")).authentication();
    let failure = Some(Check::Fail);
    assert_eq!((actual.spf, actual.dkim, actual.dmarc), (failure, failure, failure));
    assert_eq!((actual.compauth, actual.compauth_reason), (Some(Check::Inconclusive), Some(451)));
}

#[test]
fn sending_ip_is_the_client_of_the_border_server() {
    let internal =
        "Received: from mx.acme.example (mx.acme.example [10.0.0.2]) by store.acme.example";
    let planted = "Received: from x.test (x.test [198.51.100.1]) by a.lure.test\nAR: x.test; spf=pass (sender IP is 198.51.100.1)";
    let gateway = "Received: from a.pphosted.com (a.pphosted.com [203.0.113.1]) by mx.acme.example";
    for (headers, expected) in [
        (format!("{internal}\n{BORDER}\n{planted}"), Some("192.0.2.9")),
        (format!("{gateway}\n{BORDER}"), Some("192.0.2.9")),
        (MICROSOFT_FAILURE.to_owned(), Some("192.0.2.9")),
        (
            "Received: from [10.0.0.1] (unknown [IPv6:2001:db8::9]) by mx.acme.example".to_owned(),
            Some("2001:db8::9"),
        ),
        (internal.to_owned(), None),
    ] {
        assert_eq!(
            parse_headers(&headers).sending_ip(),
            expected.map(|ip| ip.parse().unwrap()),
            "{headers}"
        );
    }
}

#[test]
fn filter_verdict_only_counts_against_a_message() {
    let clean = "X-MS-Exchange-Organization-SCL: -1\nX-Spam-Status: No, score=-2\nX-Forefront-Antispam-Report: SCL:1;SFV:NSPM;CAT:NONE;";
    assert_eq!(parse_headers(clean).filter_verdict(), FilterVerdict::default());
    let actual = parse_headers(&format!(
        "{clean}\nX-Forefront-Antispam-Report: CIP:2001:db8::9;SCL:9;\n CAT:HPHISH;"
    ))
    .filter_verdict();
    assert_eq!(
        (actual.spam_confidence_level, actual.category),
        (Some(9), Some(FilterCategory::Phishing))
    );
    for header in [
        "X-Spam-Flag: YES",
        "X-Spam-Status: Yes, score=7.1",
        "X-Spamd-Result: default: True [16.0 / 15.0]",
        "X-Rspamd-Action: add header",
        "X-MS-Exchange-Organization-SCL: 5",
    ] {
        assert!(
            parse_headers(&format!("{clean}\n{header}")).filter_verdict().is_flagged,
            "{header}"
        );
    }
}
