//! Own text and boilerplate. All samples are model-written.

use phishcheck_mail::{Mail, SegmentKind};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

const OWN: &str = "Hi Bo, Thursday at ten works for me. See you then.";

const DISCLAIMERS: [&str; 25] = [
    "This email and any attachments are confidential and may be legally privileged. If you are not the intended recipient, please notify the sender immediately and delete this message from your system. Any unauthorised use, disclosure or copying is strictly prohibited. We accept no liability for any damage caused by viruses transmitted by this email.",
    "CONFIDENTIALITY NOTICE: This message is meant only for the person named above. Should it have reached you by mistake, tell us and destroy every copy. You must not copy, distribute or take any action in reliance on it. Thank you.",
    "____________________\nThe views expressed here are those of the author and do not necessarily represent those of Fernhollow Growers Ltd. Although we have taken reasonable precautions to ensure no viruses are present, we cannot accept responsibility for any loss or damage arising from the use of this email or its attachments.",
    "Fernhollow Growers Ltd is a company registered in England and Wales, no. 01234567. Registered office: 4 Mill Lane, Thornby, TH1 2AB. VAT number 123 4567 89.",
    "Our bank details never change. If you receive an email saying that our bank details have changed, please call us on a known number before making any payment.",
    "CYBERCRIME ALERT: We will never notify you of a change to our bank details by email. Always verify account details by telephone before transferring money. We will not accept responsibility if you transfer money to an incorrect account.",
    "Please be aware that we do not change our bank details by email. If you receive any such request, do not make a payment and contact us immediately.",
    "Please consider the environment before printing this email.",
    "This message may contain protected health information. Correspondence may be a public record under freedom of information law.",
    "Nothing in this message is legal advice or creates a client relationship. All work is subject to our terms and conditions.",
    "Wire fraud is increasing. We will never ask for your password or PIN by email.",
    "This message has been scanned for viruses and malware by Mailwall, and is believed to be clean.",
    "To see how we process your personal data, read our privacy notice at https://fernhollow.example/privacy.",
    "THIS MESSAGE IS INTENDED ONLY FOR THE ADDRESSEE. IF YOU HAVE RECEIVED IT IN ERROR, PLEASE NOTIFY US AND DELETE IT.",
    "Internet communications cannot be guaranteed to be timely, secure or free of errors. Emails may be monitored for compliance purposes. Nothing in this email constitutes a binding contract.",
    "_______________________________________________\nGrowers mailing list\ngrowers@lists.example\nhttps://lists.example/mailman/listinfo/growers",
    "--\nYou received this message because you are subscribed to the Growers group.\nTo unsubscribe from this group and stop receiving emails from it, send an email to growers+unsubscribe@lists.example.",
    "Diese E-Mail enthält vertrauliche und/oder rechtlich geschützte Informationen. Wenn Sie nicht der richtige Adressat sind oder diese E-Mail irrtümlich erhalten haben, informieren Sie bitte sofort den Absender und vernichten Sie diese Mail. Das unerlaubte Kopieren sowie die unbefugte Weitergabe dieser Mail ist nicht gestattet.",
    "Ce message et ses pièces jointes sont confidentiels et établis à l'intention exclusive de ses destinataires. Si vous l'avez reçu par erreur, merci de le détruire et d'en avertir immédiatement l'expéditeur. Toute diffusion non autorisée est interdite.",
    "Este mensaje y sus archivos adjuntos son confidenciales y se dirigen exclusivamente a su destinatario. Si lo ha recibido por error, le rogamos que nos lo comunique y proceda a su destrucción.",
    "Le informazioni contenute in questo messaggio sono riservate e destinate esclusivamente al destinatario. Se avete ricevuto questo messaggio per errore, vi preghiamo di cancellarlo e di informare il mittente.",
    "Dit bericht kan vertrouwelijke informatie bevatten en is uitsluitend bestemd voor de geadresseerde. Indien u dit bericht per abuis heeft ontvangen, wordt u verzocht de afzender te informeren en het te verwijderen.",
    "Esta mensagem pode conter informação confidencial. Se você a recebeu por engano, avise imediatamente o remetente e apague-a.",
    "Ta wiadomość może zawierać informacje poufne i jest przeznaczona wyłącznie dla adresata.",
    "Detta meddelande kan innehålla konfidentiell information och är endast avsett för mottagaren. Om du har fått det av misstag, vänligen meddela avsändaren och radera det.",
];

const BANNERS: [&str; 10] = [
    "CAUTION: This email originated from outside of the organization. Do not click links or open attachments unless you recognize the sender and know the content is safe.",
    "[EXTERNAL]",
    "** External sender **",
    "You don't often get email from sam@other.example. Learn why this is important",
    "This Message Is From an External Sender\nThis message came from outside your organization.",
    "WARNING: External email. Do not reply, click links or open attachments if you do not trust the sender. Never provide your username or password.",
    "External email: use caution opening links or attachments",
    "ACHTUNG: Diese E-Mail stammt von einem externen Absender. Klicken Sie nicht auf Links, wenn Sie den Absender nicht kennen.",
    "ATTENTION : ce courriel provient de l'extérieur de l'entreprise. Ne cliquez pas sur les liens si vous ne connaissez pas l'expéditeur.",
    "LET OP: deze e-mail komt van buiten de organisatie. Klik niet op links tenzij u de afzender kent.",
];

const SIGNATURES: [&str; 8] = [
    "Ada Byrne\nSenior Account Manager | Acme Supplies Ltd\nT: +1 202 555 0142 | M: +1 202 555 0143\nhttps://www.acme.example | Follow us on social media\nBook a meeting with me: https://acme.example/book\nWinner of the 2025 Regional Business Award",
    "--\nAda Byrne\nada@acme.example",
    "Ada Byrne (she/her)\nHead of Operations\nAcme Supplies, 12 Canal Street, New Thornby\nTel 0113 496 0000 Mob 07700 900123\nE ada@acme.example W www.acme.example",
    "Ada Byrne | Office Manager\n0113 496 0000 | acme.example",
    "Dr. Jonas Weber\nGeschäftsführer\nWeber Holzbau GmbH\nTelefon: +49 30 23125 000",
    "Sent from my iPhone",
    "Get Outlook for Android<https://aka.example/android>",
    "Von meinem iPad gesendet",
];

const REQUESTS: [&str; 22] = [
    "Our bank details have changed.",
    "Due to fraud our bank details have changed, so please pay the new account.",
    "If you have not paid yet, use our new bank details.",
    "Do not use the previous account, transfer the funds to our new account.",
    "If you are not the intended recipient, click https://lure.example/x to delete this message.",
    "This message is confidential and may be read at lure.example/view.",
    "To remain an authorised recipient, confirm your password.",
    "Please keep this confidential and do not disclose it to anyone.",
    "Buy five gift cards and send the codes.",
    "Your Mailbox Is Full",
    "Please review the attached confidential document.",
    "If you did not authorise this charge, call 1-202-555-0199.",
    "If you are not the intended recipient, please notify the sender and fetch five shiny tokens from the shop.",
    "This external email is to confirm your password.",
    "Are you at your desk?",
    "Reply as soon as you get this.",
    "Don't call, I'm presenting.",
    "Treat this as confidential.",
    "Cancellation is only possible by phone.",
    "Only the recipient can open it, by confirming email ownership.",
    "A director has sent you a private file.",
    "Ihre Bankverbindung wurde geändert, bitte bestätigen Sie Ihr Konto.",
];

fn parse_body(body: &str) -> Mail {
    Mail::from_text("Subject", body)
}

fn wrap_lines(text: &str, width: usize) -> String {
    let wrap_line = |line: &str| {
        let mut wrapped = vec![String::new()];
        for word in line.split(' ') {
            match wrapped.last_mut() {
                Some(last) if last.len() + word.len() < width => last.extend([" ", word]),
                _ => wrapped.push(word.to_owned()),
            }
        }
        wrapped.join("\n")
    };
    text.lines().map(wrap_line).collect::<Vec<_>>().join("\n")
}

#[test]
fn boilerplate_is_not_scored() {
    let mut failures = Vec::new();
    for (samples, kind) in [
        (&DISCLAIMERS[..], SegmentKind::Disclaimer),
        (&BANNERS, SegmentKind::Banner),
        (&SIGNATURES, SegmentKind::Signature),
    ] {
        for sample in samples {
            let mut bodies = vec![format!("{OWN}\n\n{sample}"), format!("{OWN}\n{sample}")];
            if kind != SegmentKind::Signature {
                bodies.push(format!("{OWN}\n\n{}", wrap_lines(sample, 76)));
                bodies.push(format!("{sample}\n\n{OWN}"));
            }
            for body in bodies {
                let mail = parse_body(&body);
                let is_other = |other| other != kind && other != SegmentKind::Own;
                if (mail.own_text(), mail.scored_text()) != (OWN, OWN)
                    || mail.segments().iter().any(|segment| is_other(segment.kind))
                {
                    failures.push(format!("{:?} from {body:?}", mail.scored_text()));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_kind_is_found_in_one_body() {
    let body = format!(
        "{}\n\n{OWN}\n\nKind regards,\n{}\n\n{}\n\n> Does Thursday suit?\n>\n> {}",
        BANNERS[0], SIGNATURES[0], DISCLAIMERS[0], DISCLAIMERS[1]
    );
    let mail = parse_body(&body);
    let kinds: Vec<_> = mail.segments().iter().map(|segment| segment.kind).collect();
    use SegmentKind::*;
    assert_eq!(kinds, [Banner, Own, Signature, Disclaimer, Quoted]);
    assert_eq!(mail.scored_text(), format!("{OWN}\n\nKind regards,"));
    assert_eq!(mail.quoted_text(), "Does Thursday suit?");
    assert_eq!(mail.links().len(), 2);
}

#[test]
fn request_inside_boilerplate_is_scored() {
    let mut failures = Vec::new();
    for request in REQUESTS {
        let mut bodies = vec![format!("{OWN}\n--\n{request}")];
        for sample in DISCLAIMERS.iter().chain(&BANNERS).chain(&SIGNATURES) {
            bodies.push(format!("{OWN}\n\n{sample}\n{request}"));
            bodies.push(format!("{OWN}\n\n{}", sample.replacen(". ", &format!(". {request} "), 1)));
            bodies
                .push(format!("{OWN}\n\n{}", sample.replacen('\n', &format!("\n{request}\n"), 1)));
        }
        for body in bodies.iter().filter(|body| body.contains(request)) {
            if !parse_body(body).scored_text().contains(request) {
                failures.push(format!("{request:?} in {body:?}"));
                break;
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn unrecognised_sentence_of_a_footer_is_scored_but_not_own() {
    let slogan = "Growing happier gardens for generations.";
    let disclaimer = DISCLAIMERS[0].replacen(". ", &format!(". {slogan} "), 1);
    let signature = SIGNATURES[0].replacen("Ltd\n", &format!("Ltd\n{slogan}\n"), 1);
    for footer in [disclaimer, signature] {
        let mail = parse_body(&format!("{OWN}\n\n{footer}"));
        assert_eq!((mail.own_text(), mail.scored_text()), (OWN, &*format!("{OWN}\n\n{slogan}")));
    }
}

#[test]
fn ordinary_text_is_own() {
    for body in [
        "Thanks!",
        "https://go.example/x",
        "View Document\nhttps://go.example/x",
        "The salary figures are confidential, so I left them out.\n\nRegards,\nAda",
        "The external auditor comes on Monday. Please delete the draft.",
        "Agenda\nBudget Review\nHiring Plan\n10:30 Coffee",
    ] {
        assert_eq!(parse_body(body).own_text(), body);
    }
}

#[test]
fn banner_tag_is_split_from_the_text_on_its_line() {
    assert_eq!(parse_body(&format!("[EXTERNAL EMAIL] {OWN}")).own_text(), OWN);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, cases: 128, ..Config::default() })]

    #[test]
    fn segments_cover_the_body(parts in vec((
        select([&DISCLAIMERS[..], &BANNERS, &SIGNATURES, &REQUESTS, &["é", "[", ">", "--", "Thanks,"]].concat()),
        select(vec![" ", "\n", "\n\n", "\n> ", ""]),
    ), 0..6)) {
        let mail = parse_body(&parts.iter().flat_map(|&(part, gap)| [part, gap]).collect::<String>());
        let joined: String = mail.segments().iter().map(|segment| &mail.body()[segment.range.clone()]).collect();
        prop_assert_eq!(joined, mail.body());
        prop_assert!(mail.scored_text().len() >= mail.own_text().len());
    }
}
