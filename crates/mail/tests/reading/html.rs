//! What a reader sees of HTML.

use crate::{parse_html, targets};

#[track_caller]
fn assert_body(html: &str, expected: &str) {
    assert_eq!(parse_html(html).body(), expected, "{html}");
}

#[test]
fn each_way_of_hiding_works_inline_and_by_rule() {
    for style in [
        "display:none",
        "DISPLAY : None !important ; display:block",
        r"d\69splay:/* x */none",
        "bad{;};display:none",
        "visibility:collapse",
        "opacity:0",
        "opacity:1%",
        "font-size:0",
        "font-size:1pt",
        "font-size:.01em",
        "font:bold 0/0 a",
        "max-height:0;overflow:hidden",
        "width:1px;overflow:hidden",
        "color:white",
        "color:#fffffc",
        "color:transparent",
        "color:rgba(0,0,0,0)",
        "color:rgb(1 2 3);background:#010203",
        "position:absolute;left:-9999px",
        "text-indent:-999em",
        "position:absolute;clip:rect(0,0,0,0)",
        "clip-path:inset(100%)",
        "transform:scale(0)",
        "scale:0",
        "zoom:.01",
        "filter:opacity(0)",
        "opacity:0;filter:alpha(opacity=0)",
        "content-visibility:hidden",
        "margin-top:-9999px",
        "margin:0 0 0 -9999px",
        "position:absolute;right:9999px",
        "position:fixed;left:9999px",
        "clip-path:inset(0 0 100% 0)",
        "clip-path:polygon(0 0,0 0,0 0)",
        "color:hsl(0,0%,100%)",
        "color:rgba(255,255,255,.95)",
        "-webkit-text-fill-color:transparent",
        "height:0;padding:0 9px;overflow:hidden",
    ] {
        assert_body(&format!("<p>seen</p><div style='{style}'><b>filler</b></div>"), "seen");
        assert_body(
            &format!("<p>seen</p><div class='a b'>filler</div><style>.b{{{style}}}</style>"),
            "seen",
        );
    }
}

#[test]
fn selectors_and_the_cascade_decide_what_is_hidden() {
    let page = |rules: &str| {
        format!("<style>{rules}</style><div id=outer><p class='a b'><i>text</i></p></div>")
    };
    for rules in [
        "<!-- .a{display:none} -->",
        "#outer{display:none}",
        ":root .a{display:none}",
        "@media (min-width:0){.a{display:none}}",
        "h1, P.a.b {display:none}",
        "body #outer i{display:none}",
        "div > .a{display:none}",
        "p[class~='a']{display:none}",
        "p.a{display:none} .a{display:block}",
        ".a{display:none!important} #outer .a{display:block}",
        "@import 'x'; @font-face{font-family:x} @media screen{.a{display:none}}",
        "@media (min-width:1px){.a{display:none}}",
        ".a{display:none} .a:hover{display:block} @media (max-width:480px){.a{display:block}}",
    ] {
        assert_body(&page(rules), "");
    }
    for rules in [
        ".c{display:none}",
        ".A{display:none}",
        ".a.c{display:none}",
        "span .a{display:none}",
        "div > i{display:none}",
        ".a{display:none} .b{display:block}",
        ".a::before{display:none}",
        "h1 + .a{display:none}",
        "@media only screen and (max-width:600px){.a{display:none!important}}",
        "@media print{.a{display:none}}",
        "@media (prefers-color-scheme:dark){.a{color:#fff}}",
        ".a{display:none} @media (min-width:600px){.a{display:block}}",
        ".a{display:none} .a:not(.c){display:block}",
        "body{background:#000} i{color:#fff}",
    ] {
        assert_body(&page(rules), "text");
    }
}

#[test]
fn common_layout_styles_hide_nothing() {
    for html in [
        "<div style='font-size:0'><div style='font-size:14px'>text</div></div>",
        "<div style='font-size:0'><table><tr><td>text</table></div>",
        "<div style='visibility:hidden'><p style='visibility:visible'>text",
        "<table bgcolor=003366><tr><td><font color=white>text",
        "<td style='background:url(a.png)'><div style='background:url(a.png) #fff;color:#fff'>text",
        "<div style='background:linear-gradient(red,blue);color:#fff'>text",
        "<div style='background-color:hsl(0 90% 40%);color:#fff'>text",
        "<body bgcolor=black><p><font color=white><p>text",
        "<div style='color:#fff'><a href='https://example.com'>text</a>",
        "<div style='height:0'>text",
        "<span style='max-height:0;overflow:hidden'>text",
        "<a style='mso-hide:all'>text",
        "<div style='height:0;padding:20px;overflow:hidden'>text",
        "<div style='width:1px;min-width:100%;overflow:hidden'>text",
        "<div style='position:absolute;left:50%;margin-left:-500px'>text",
        "<p style='margin-left:600pt;text-indent:-600pt'>text",
        "<p style='color:#fff;text-shadow:0 0 2px #000'>text",
        "<p style='background:#0001'>text",
        "<style>p{background:#fff}</style><div style='background:#000;color:#fff'><p style='background:none'>text",
        "<!--[if !mso]><!--><p>text<!--<![endif]-->",
        "<!--[if mso]><style>p{display:none}</style><![endif]--><p>text",
        "<style media=print>p{display:none}</style><p>text",
        "<p hidden style='display:block'>text",
        "<noscript><b>text</b></noscript>",
    ] {
        assert_body(html, "text");
    }
}

#[test]
fn malformed_nesting_is_recovered_as_in_a_browser() {
    for html in [
        "<p hidden>filler<p>text",
        "<p hidden>filler<div>text",
        "<ul><li hidden>filler<li>text",
        "<table><tr><td hidden>filler<td>text",
        "<table><tr hidden><td><div>filler<tr><td>text",
        "<table hidden>text<tr><td>filler</table>",
        "<div hidden><div>filler</div></span></b>filler</div>text",
        "<b><div hidden></b>filler</div>text",
        "<font color=white><div>filler</font>text</div>",
        "<div hidden><table><tr><td></div>filler</table></div>text",
        "<img hidden><br hidden>text<div hidden/>filler",
        "<head><title>a<b>c</title><script>if(a<b)'</p>'</script>text",
        "<h1 hidden>filler</h2>text",
        "<template><p>filler</p></template></body></html>text",
    ] {
        assert_body(html, "text");
    }
}

#[test]
fn blocks_break_lines_and_nothing_else_breaks_a_word() {
    assert_body("pa<b>ss</b><!-- x --><span></span>wo<wbr>r<o:p/>d", "password");
    assert_body(
        "pass<div hidden>x</div>wo<i style='font-size:0'> y </i>r\u{200d}\u{e0041}d",
        "password",
    );
    assert_body("pass&hairsp;word<button>Yes</button><button>No</button>", "password Yes No");
    assert_body("<a style='display:inline-block;padding:0 9px'>Home</a>Shop", "Home Shop");
    assert_body("one<font color=white>x</font>two&nbsp;\n three", "one two three");
    assert_body("<h1>a</h1><div>b<br>c<br><br><br>d</div><div>e</div>", "a\n\nb\nc\n\nd\ne");
    assert_body("<table><tr><th>a<td>b<tr><td>c</table><pre>d\ne</pre>", "a b\nc\n\nd\ne");
}

#[test]
fn non_text_content_is_counted() {
    let mail = parse_html(
        "<title>not counted</title><p hidden>four <img src=a><a href='https://hidden.example'>5</a></p>\
         <img src=b><img src=pixel width=1 height=1>\
         <form action='https://collect.example/'><input type=PASSWORD><input type=submit value='Sign in'></form>",
    );
    assert_eq!(
        (mail.hidden_characters(), mail.image_count(), mail.has_password_field()),
        (5, 1, true)
    );
    assert_eq!((mail.body(), targets(&mail)), ("Sign in", vec!["https://collect.example/"]));
    assert!(!parse_html("<input type=text name=password>").has_password_field());
}

#[test]
fn sizes_that_a_browser_ignores_hide_nothing() {
    let mail = parse_html("<div style='zoom:0'>one</div><span style='scale:0'>two</span>");
    assert_eq!(mail.body(), "one\ntwo");
}

#[test]
fn selectors_match_the_tree_that_a_browser_builds() {
    let table = "<table><tr><td>text</table>";
    for (selector, html, expected) in [
        ("table > tr", table, "text"),
        ("table > tbody > tr", table, ""),
        ("table > td", "<table><td>text</table>", "text"),
        ("table > tbody > tr > td", "<table><td>text</table>", ""),
        ("table div", "<table><div>text</div></table>", "text"),
        ("html > p", "<p>text", "text"),
        ("html > body > p", "<p>text", ""),
        ("html > body.a > p", "<html><head></head><body class=a><p>text", ""),
        (".a > table td.b", "<div class=a><table><td><table><td class=b>text", ""),
        (".a > div > i b", "<p class=a><i><b>text", "text"),
        (".a > i .b > u s", "<span class=a><i><i class=b><u><u><s>text", ""),
    ] {
        assert_body(&format!("<style>{selector}{{display:none}}</style>{html}"), expected);
    }
}

#[test]
fn custom_properties_are_substituted() {
    for (html, expected) in [
        ("<style>:root{--d:none}</style><p style='display:var(--d)'>text", ""),
        ("<style>p{display:VAR( --d )}</style><div style='--d: none'><p>text", ""),
        ("<p style='display:var(--a);--a:var(--b);--b:none'>text", ""),
        ("<p style='display:var(--unset,none)'>text", ""),
        ("<p style='--c:255,255,255;color:rgb(var(--c))'>text", ""),
        ("<p style='--c:red;color:var(--c);background:var(--c)'>text", ""),
        ("<p style='--s:0px;font-size:calc(var(--s))'>text", ""),
        ("<div style='--d:none'><p style='--d:block;display:var(--d)'>text", "text"),
        ("<div style='--d:none'></div><p style='display:var(--d)'>text", "text"),
        ("<p style='--D:none;display:var(--d)'>text", "text"),
        ("<p style='--a:var(--a) var(--a);display:var(--a)'>text", "text"),
        ("<p style='color:rgb(255,255,255,var(--unset))'>text", "text"),
        ("<p style='font-size:calc(0px + var(--unset))'>text", "text"),
    ] {
        assert_body(html, expected);
    }
}

#[test]
fn an_image_is_large_by_its_declared_size() {
    for (attributes, expected) in [
        ("width=600 height=800", true),
        ("width=400", true),
        ("style='width:100%;max-width:600px'", true),
        ("style='width:300px;height:200px'", true),
        ("width=600 height=90", false),
        ("width=600 style='width:120px'", false),
        ("width=600 height=800 hidden", false),
        ("", false),
    ] {
        assert_eq!(
            parse_html(&format!("text<img src=a {attributes}>")).has_large_image(),
            expected,
            "{attributes}"
        );
    }
}
