//! Removes link-protection wrappers and redirects from a URL, offline.

use std::borrow::Cow;
use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD_INDIFFERENT;
use flate2::read::ZlibDecoder;
use url::{Host, Url, form_urlencoded};

use self::Encoding::*;
use crate::Limit;
use crate::links::is_within_domain;
use crate::text::starts_with_ignore_case;

const BASE64_DIGITS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
/// A compressed target may be this many times longer than its encoding.
const MAX_COMPRESSION_RATIO: usize = 8;

/// Where a wrapper stores its target.
#[derive(Debug, Clone, Copy)]
enum Encoding {
    /// In the first of these query parameters that is present.
    Query(&'static [&'static str]),
    /// In a query parameter, as base64 after `prefix`.
    Base64 {
        parameter: &'static str,
        prefix: &'static str,
    },
    /// In a query parameter, as base64 of zlib data.
    Zlib(&'static str),
    /// Percent-encoded, in the path segment with this index.
    PathSegment(usize),
    /// Percent-encoded, in all that follows the first path segment.
    PathTail,
    /// Between `___` and `___.`.
    Underscores,
    /// In the rest of the path, without a scheme; `s/` stands for HTTPS.
    Amp,
    ProofpointV2,
    ProofpointV3,
    /// Only on the wrapper's server. A query parameter names its host, but does not decide it.
    HostHint(&'static str),
    /// Only on the wrapper's server.
    Token,
}

struct Wrapper {
    /// A host; `*.` before it includes its subdomains. `google.*` is any of Google's country domains.
    host: &'static str,
    path_prefix: &'static str,
    encoding: Encoding,
}

const fn wrapper(host: &'static str, path_prefix: &'static str, encoding: Encoding) -> Wrapper {
    Wrapper { host, path_prefix, encoding }
}

/// Wrappers that a recipient's mail gateway adds.
const GATEWAYS: &[Wrapper] = &[
    // Microsoft Safe Links
    wrapper("*.safelinks.protection.outlook.com", "/", Query(&["url"])),
    wrapper("*.safelinks.protection.office365.us", "/", Query(&["url"])),
    wrapper("*.safelinks.protection.partner.outlook.cn", "/", Query(&["url"])),
    wrapper("*.safelinks.protection.apps.mil", "/", Query(&["url"])),
    wrapper("statics.teams.cdn.office.net", "/evergreen-assets/safelinks/", Query(&["url"])),
    wrapper(
        "teams.public.onecdn.static.microsoft",
        "/evergreen-assets/safelinks/",
        Query(&["url"]),
    ),
    // Proofpoint
    wrapper("urldefense.proofpoint.com", "/v1/", Query(&["u"])),
    wrapper("urldefense.proofpoint.com", "/v2/", ProofpointV2),
    wrapper("urldefense.proofpoint.com", "/v3/", ProofpointV3),
    wrapper("urldefense.com", "/v1/", Query(&["u"])),
    wrapper("urldefense.com", "/v2/", ProofpointV2),
    wrapper("urldefense.com", "/v3/", ProofpointV3),
    wrapper("urldefense.us", "/v1/", Query(&["u"])),
    wrapper("urldefense.us", "/v2/", ProofpointV2),
    wrapper("urldefense.us", "/v3/", ProofpointV3),
    // Barracuda
    wrapper("linkprotect.cudasvc.com", "/", Query(&["a"])),
    wrapper("secure-web.cisco.com", "/", PathTail),
    wrapper("*.protection.sophos.com", "/", Base64 { parameter: "u", prefix: "" }),
    wrapper("*.trendmicro.com", "/wis/clicktime/", Query(&["url"])),
    wrapper("protect.checkpoint.com", "/v2/", Underscores),
    wrapper("url.avanan.click", "/v2/", Underscores),
    wrapper("protect2.fireeye.com", "/", Query(&["u"])),
    wrapper("clicktime.symantec.com", "/", Query(&["u"])),
    wrapper("link.edgepilot.com", "/", Query(&["u"])),
    // Libraesva
    wrapper("urlsand.esvalabs.com", "/", Query(&["u"])),
    wrapper("*.defend.egress.com", "/Warning", Zlib("Base64Url")),
    wrapper("atpscan.global.hornetsecurity.com", "/", Query(&["u"])),
    wrapper("scanmail.trustwave.com", "/", Query(&["u"])),
    wrapper("*.mimecast.com", "/s/", HostHint("domain")),
    wrapper("*.mimecastprotect.com", "/s/", HostHint("domain")),
    wrapper("*.inky.com", "/link", HostHint("domain")),
    // Intermedia
    wrapper("url.emailprotection.link", "/", Token),
];

/// Redirects that a sender can choose.
const REDIRECTS: &[Wrapper] = &[
    wrapper("google.*", "/url", Query(&["url", "q"])),
    wrapper("google.*", "/amp/", Amp),
    wrapper("google.*", "/translate", Query(&["u"])),
    wrapper("google.*", "/website", Query(&["u"])),
    wrapper("meet.google.com", "/linkredirect", Query(&["dest"])),
    wrapper("*.googleadservices.com", "/pagead/aclk", Query(&["adurl"])),
    wrapper("*.awstrack.me", "/L0/", PathSegment(1)),
    wrapper("*.bing.com", "/ck/a", Base64 { parameter: "u", prefix: "a1" }),
    wrapper("*.facebook.com", "/l.php", Query(&["u"])),
    wrapper("*.linkedin.com", "/safety/go", Query(&["url"])),
    wrapper("*.linkedin.com", "/redir/redirect", Query(&["url"])),
];

impl Wrapper {
    fn matches_host(&self, host: &str) -> bool {
        match self.host.strip_prefix("*.") {
            Some(domain) => is_within_domain(host, domain),
            None if self.host == "google.*" => is_google_host(host),
            None => host == self.host,
        }
    }

    fn decode(&self, link: &str, url: &Url) -> Option<String> {
        let target = match self.encoding {
            Query(names) => {
                names.iter().find_map(|name| find_parameter(url, name).and_then(to_absolute_url))?
            }
            Base64 { parameter, prefix } => {
                let value = find_parameter(url, parameter)?;
                String::from_utf8(decode_base64(value.strip_prefix(prefix)?)?).ok()?
            }
            Zlib(parameter) => decompress(&decode_base64(&find_parameter(url, parameter)?)?)?,
            PathSegment(index) => decode_percent(url.path_segments()?.nth(index)?),
            PathTail => decode_percent(url[url::Position::BeforePath..].splitn(3, '/').nth(2)?),
            Underscores => link.split_once("/___")?.1.rsplit_once("___.")?.0.to_owned(),
            Amp => {
                let (_, rest) = link.split_once("/amp/")?;
                rest.strip_prefix("s/")
                    .map_or_else(|| format!("http://{rest}"), |rest| format!("https://{rest}"))
            }
            ProofpointV2 => {
                decode_percent(&find_parameter(url, "u")?.replace('-', "%").replace('_', "/"))
            }
            ProofpointV3 => decode_proofpoint_v3(link)?,
            HostHint(_) | Token => return None,
        };
        let is_html_escaped = url.host_str().is_some_and(|host| host.starts_with("urldefense."));
        to_absolute_url(if is_html_escaped { target.replace("&amp;", "&") } else { target })
    }
}

/// Returns the entry of `tables` that matches `link`, and the parsed link.
fn find_wrapper(link: &str, tables: &[&'static [Wrapper]]) -> Option<(&'static Wrapper, Url)> {
    let wrappers = || tables.iter().copied().flatten();
    // Most links are not wrapped, and parsing them all would be the slowest step in reading mail.
    let authority = link.split(['/', '?', '#']).nth(2)?.rsplit('@').next()?;
    let written_host = authority.split(':').next()?.trim_end_matches('.').to_ascii_lowercase();
    wrappers().find(|wrapper| wrapper.matches_host(&written_host))?;
    let url = Url::parse(link).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let host = url.domain()?.trim_end_matches('.');
    let wrapper = wrappers().find(|wrapper| {
        wrapper.matches_host(host)
            && starts_with_ignore_case(url.path().as_bytes(), wrapper.path_prefix)
    })?;
    Some((wrapper, url))
}

fn unwrap_once(link: &str) -> Option<String> {
    let (wrapper, url) = find_wrapper(link, &[GATEWAYS, REDIRECTS])?;
    wrapper.decode(link, &url)
}

/// Returns the link inside all its wrappers, or inside as many as [`Limit::Redirects`] allows.
pub(crate) fn unwrap(link: &str) -> Cow<'_, str> {
    let mut link = Cow::Borrowed(link);
    for _ in 0..Limit::Redirects.maximum() {
        match unwrap_once(&link) {
            Some(inner) => link = inner.into(),
            None => break,
        }
    }
    link
}

/// Whether `link` has a wrapper that can be removed.
pub(crate) fn is_wrapped(link: &str) -> bool {
    unwrap_once(link).is_some()
}

/// A gateway's wrapper whose target cannot be decoded.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct OpaqueWrapper {
    pub(crate) hinted_host: Option<String>,
}

/// Returns the gateway's wrapper that remains on an unwrapped `link`.
pub(crate) fn find_opaque_wrapper(link: &str) -> Option<OpaqueWrapper> {
    let (wrapper, url) = find_wrapper(link, &[GATEWAYS])?;
    let hint = match wrapper.encoding {
        HostHint(parameter) => find_parameter(&url, parameter),
        _ => None,
    };
    let hinted_host = hint.and_then(|hint| Host::parse(&hint).ok()).map(|host| host.to_string());
    Some(OpaqueWrapper { hinted_host })
}

/// Matches `google.com`, `www.google.co.uk` and the like, but not `google.com.example`.
fn is_google_host(host: &str) -> bool {
    host.contains("google.")
        && psl::domain_str(host).and_then(|domain| domain.strip_prefix("google.")).is_some_and(
            |suffix| {
                let country =
                    suffix.strip_prefix("co.").or(suffix.strip_prefix("com.")).unwrap_or(suffix);
                suffix == "com" || country.len() == 2
            },
        )
}

/// Returns `None` if the parameter has two values, since the server might obey either.
fn find_parameter(url: &Url, name: &str) -> Option<String> {
    let pairs = url.query_pairs().filter(|(key, _)| key.eq_ignore_ascii_case(name));
    let mut values = pairs.map(|(_, value)| value);
    let first = values.next()?;
    (!first.is_empty() && values.all(|other| other == first)).then(|| first.into_owned())
}

/// Returns `target` with a scheme and both its slashes, or `None` if it is no URL.
fn to_absolute_url(target: String) -> Option<String> {
    match target.split_once(':') {
        // Some gateways fold the two slashes into one.
        Some((scheme @ ("http" | "https"), rest)) if !rest.starts_with("//") => {
            Some(format!("{scheme}://{}", rest.trim_start_matches('/')))
        }
        _ if crate::links::starts_with_host(&target) => Some(format!("http://{target}")),
        Some((scheme, _))
            if !scheme.is_empty() && scheme.bytes().all(|byte| byte.is_ascii_alphabetic()) =>
        {
            Some(target)
        }
        _ => None,
    }
}

fn decode_percent(text: &str) -> String {
    // The form decoder gives these three characters a meaning.
    let escaped = text.replace('+', "%2B").replace('&', "%26").replace('=', "%3D");
    form_urlencoded::parse(escaped.as_bytes()).map(|(decoded, _)| decoded).collect()
}

/// Accepts both alphabets. A query decoder has turned `+` into a space.
fn decode_base64(text: &str) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD_INDIFFERENT.decode(text.replace(['+', ' '], "-").replace('/', "_")).ok()
}

fn decompress(bytes: &[u8]) -> Option<String> {
    let max_length = bytes.len() * MAX_COMPRESSION_RATIO;
    let mut target = String::new();
    ZlibDecoder::new(bytes).take(max_length as u64).read_to_string(&mut target).ok()?;
    (target.len() < max_length).then_some(target)
}

/// Decodes `/v3/__LINK__;STORE!…`. If the store does not fit the link, the link is returned as
/// written, provided that its host has no placeholder.
fn decode_proofpoint_v3(link: &str) -> Option<String> {
    let (_, rest) = link.split_once("/v3/__")?;
    let (inner, tail) = ["__;", "__%3B", "__%3b"].iter().find_map(|end| rest.rsplit_once(end))?;
    let store = tail.split(|digit| !BASE64_DIGITS.contains(digit)).next().and_then(decode_base64);
    store.and_then(|store| substitute_placeholders(inner, &store)).or_else(|| {
        let authority = inner.split('/').filter(|part| !part.is_empty()).nth(1)?;
        (!authority.contains('*')).then(|| inner.to_owned())
    })
}

/// Replaces each `*` in `link` by the next character of `store`, and each `**` with a base64 digit
/// by a run of its bytes.
fn substitute_placeholders(link: &str, mut store: &[u8]) -> Option<String> {
    let mut target = Vec::with_capacity(link.len());
    let mut rest = link;
    while let Some((before, after)) = rest.split_once('*') {
        target.extend(before.as_bytes());
        let length;
        (length, rest) = match after.strip_prefix('*') {
            Some(run) => (BASE64_DIGITS.find(run.get(..1)?)? + 2, &run[1..]),
            None => (store.first()?.leading_ones().max(1) as usize, after),
        };
        target.extend(store.split_off(..length)?);
    }
    target.extend(rest.as_bytes());
    String::from_utf8(target).ok()
}
