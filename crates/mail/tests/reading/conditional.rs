//! Text that only some clients or views display.

use crate::{multipart, parse, parse_html, targets};

const BODY: &str = "Thanks for coming to the planning meeting on Tuesday.";
const REQUEST: &str = "Your mailbox is full, so verify your password today.";

#[test]
fn html_that_only_other_views_display_is_conditional() {
    for template in [
        "<!--[if mso]><p>@</p><![endif]-->",
        "<!--[if (gte mso 9)|(IE)]>@<![endif]-->",
        "<!--[if mso]><xml><o:Dpi>96</o:Dpi></xml><font color=white>@</font><![endif]-->",
        "<p class=m hidden>@</p><!--[if mso]><style>.m{display:block}</style><![endif]-->",
        "<style>.m{display:none}@media (max-width:600px){.m{display:block}}</style><p class=m>@</p>",
        "<style>@media (min-width:600px){.m{display:none}}</style><p class=m>@</p>",
        "<style media='(max-width:600px)'>p{font-size:16px!important}</style><p style='font-size:0'>@</p>",
        "<style>@media (prefers-color-scheme:dark){p{background:#000}}</style><p style='color:#fff'>@</p>",
        "<p style='--d:none;display:var(--d)'>@</p>",
        "<a href='https://a.example/'><img src=a alt='@'></a>",
        "<img src=a alt='@'>",
    ] {
        let html = template
            .replace(">@<", &format!(">{REQUEST}<"))
            .replace("'@'", &format!("'{REQUEST}'"));
        let mail = parse_html(&format!("{html}<div>{BODY}</div>"));
        assert_eq!((mail.body(), mail.conditional_text()), (BODY, REQUEST), "{template}");
    }
}

#[test]
fn text_that_no_view_displays_or_that_repeats_the_body_is_not_conditional() {
    for html in [
        format!("<p hidden>{REQUEST}</p>"),
        format!("<!-- {REQUEST} -->"),
        format!("<!--[if gte mso 9]><xml><o:Title>{REQUEST}</o:Title></xml><![endif]-->"),
        format!(
            "<style>p{{display:none}}@media print{{p{{display:block}}}}</style><p>{REQUEST}</p>"
        ),
        format!("<!--[if mso]><p>{BODY}</p><![endif]-->"),
        format!("<img hidden alt='{REQUEST}'><a href=a><img alt='Company logo'></a>"),
    ] {
        assert_eq!(
            parse_html(&format!("{html}<div>{BODY}</div>")).conditional_text(),
            "",
            "{html}"
        );
    }
}

#[test]
fn conditional_links_join_the_links_of_the_message() {
    let mail = parse_html(
        "<!--[if mso]><v:roundrect href='https://outlook.example/'><center>Open</center></v:roundrect><![endif]-->\
         <!--[if !mso]><!--><a href='https://others.example/'>Open</a><!--<![endif]-->",
    );
    assert_eq!(
        (mail.body(), targets(&mail)),
        ("Open", vec!["https://others.example/", "https://outlook.example/"])
    );
    let mail =
        parse_html("<!--[if mso]><a href='https://b.example/'>www.a.example</a><![endif]-->");
    assert_eq!(
        (targets(&mail), mail.links()[0].text()),
        (vec!["https://b.example/"], Some("www.a.example"))
    );
}

#[test]
fn a_plain_alternative_adds_only_what_differs() {
    let parse_alternatives = |plain: &str| {
        let html = format!(
            "Content-Type: text/html\n\n<p>{BODY}<p>See the <a href='https://a.example/'>full agenda</a> first."
        );
        parse(multipart("alternative", &[&format!("\n{plain}"), &html]))
    };
    let same = "*THANKS* for coming to the\nplanning meeting on Tuesday.\n\nSee the full agenda\n<https://a.example/?source=plain-text-part> first.";
    assert_eq!(parse_alternatives(same).conditional_text(), "");
    assert_eq!(parse_alternatives(&format!("{BODY} {REQUEST} {same}")).conditional_text(), REQUEST);
    let wrapped = REQUEST.replace(' ', "\n");
    assert_eq!(parse_alternatives(&wrapped).conditional_text(), wrapped);
    let mail = parse_alternatives(&format!("{REQUEST}\nhttps://b.example/"));
    assert_eq!(targets(&mail), ["https://a.example/", "https://b.example/"]);
}
