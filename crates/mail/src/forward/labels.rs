//! The labels and subject prefixes of mail clients. A label that is not listed here gets its role
//! from the shape of its value.

use std::collections::HashMap;
use std::sync::LazyLock;

/// What a line of a header block holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    From,
    Subject,
    Date,
    ReplyTo,
    To,
    Copy,
    Attachments,
    Other,
}

const LABELS: [(Role, &str); 8] = [
    (
        Role::From,
        "from|von|de|da|van|från|fra|frá|od|от|от кого|отправитель|від|від кого|mittente|nadawca|\
         lähettäjä|šalje|feladó|de la|expeditorul|kimden|gönderen|saatja|από|发件人|寄件者|寄件人|差出人|보낸 사람",
    ),
    (
        Role::Subject,
        "subject|betreff|objet|sujet|asunto|assunto|oggetto|onderwerp|ämne|emne|temat|тема|předmět|\
         predmet|naslov|aihe|tárgy|subiect|subiectul|konu|teema|θέμα|主题|主旨|件名|제목",
    ),
    (
        Role::Date,
        "date|sent|datum|dátum|dato|data|dată|gesendet|envoyé|enviado|enviado el|enviada em|fecha|inviato|\
         verzonden|skickat|sendt|wysłano|wysłane|odesláno|odoslané|elküldve|lähetetty|päivämäärä|päiväys|trimis|tarih|\
         gönderilen|отправлено|відправлено|надіслано|дата|发送时间|日期|时间|寄件日期|送信日時|日付",
    ),
    (
        Role::ReplyTo,
        "reply-to|reply to|antwort an|répondre à|responder a|rispondi a|antwoord aan|svar til|svara till|odpowiedź-do",
    ),
    (
        Role::To,
        "to|an|à|a|pour|para|aan|till|til|do|komu|pre|prima|adresat|címzett|către|destinatarul|kime|\
         vastaanottaja|кому|προς|收件人|收件者|宛先|받는 사람",
    ),
    (
        Role::Copy,
        "cc|kopie|kopia|kópia|kopi|kopio|copie|copie à|másolat|bilgi|dw|копия|копія|抄送|副本",
    ),
    (
        Role::Attachments,
        "attachments|anlagen|pièces jointes|datos adjuntos|allegati|bijlagen|anexos",
    ),
    (
        Role::Other,
        "bcc|importance|priorität|wichtigkeit|importancia|organization|sensitivity|resent-from|mailed-by|signed-by",
    ),
];

const REPLY_PREFIXES: [&str; 12] =
    ["re", "aw", "sv", "antw", "r", "res", "odp", "ynt", "vá", "отв", "回复", "答复"];
const FORWARD_PREFIXES: [&str; 18] = [
    "fw",
    "fwd",
    "wg",
    "tr",
    "rv",
    "i",
    "vs",
    "vb",
    "vl",
    "pd",
    "enc",
    "redir.",
    "videresend",
    "doorst",
    "i̇lt",
    "转发",
    "轉寄",
    "転送",
];
/// Stems of "forwarded" in the markers of mail clients.
const FORWARD_STEMS: [&str; 28] = [
    "forwarded",
    "weitergeleitet",
    "transféré",
    "réexpédié",
    "transmis",
    "reenviado",
    "inoltrato",
    "doorgestuurd",
    "videresendt",
    "vidarebefordra",
    "välitetty",
    "edelleenlähetetty",
    "přepos",
    "preposlan",
    "proslijeđen",
    "továbbított",
    "przekaz",
    "encaminhada",
    "redirec",
    "letilmiş",
    "letilen",
    "leti başlangıcı",
    "переадрес",
    "пересыла",
    "пересила",
    "перенаправ",
    "переслан",
    "转发",
];

/// Returns the role of a listed `label`, ignoring case.
pub(super) fn find_role(label: &str) -> Option<Role> {
    static ROLES: LazyLock<HashMap<&str, Role>> = LazyLock::new(|| {
        let pairs = LABELS
            .iter()
            .flat_map(|&(role, labels)| labels.split('|').map(move |label| (label, role)));
        pairs.collect()
    });
    ROLES.get(&*label.to_lowercase()).copied()
}

/// Returns the rest of `subject` if it starts with one of `prefixes` and a colon.
fn strip_subject_prefix<'a>(subject: &'a str, prefixes: &[&str]) -> Option<&'a str> {
    // Gateways and mailing lists put a tag in front.
    let tagged = subject.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let (prefix, rest) = tagged.map_or(subject, |(_, rest)| rest).split_once([':', '：'])?;
    prefixes.contains(&&*prefix.trim().to_lowercase()).then(|| rest.trim_start())
}

pub(super) fn is_reply_subject(subject: &str) -> bool {
    strip_subject_prefix(subject, &REPLY_PREFIXES).is_some()
}

pub(super) fn strip_forward_prefix(subject: &str) -> Option<&str> {
    strip_subject_prefix(subject, &FORWARD_PREFIXES)
}

pub(super) fn has_forward_word(text: &str) -> bool {
    let text = text.to_lowercase();
    FORWARD_STEMS.iter().any(|stem| text.contains(stem))
}
