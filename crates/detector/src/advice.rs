//! The four kinds of advice, and the reasons for being unsure.

use std::fmt;

use serde::{Serialize, ser::SerializeStruct};

/// What the recipient should do with a message, in ascending order of severity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Advice {
    /// It reads as ordinary mail, and shows no alarming sign.
    LooksSafe,
    /// It cannot be classified; [`Assessment::doubt`](crate::Assessment::doubt) says why.
    Unsure,
    /// Unsolicited bulk mail.
    Junk,
    /// Probably an attempt at fraud.
    Dangerous,
}

impl Advice {
    /// Every advice, in ascending order of severity.
    pub const ALL: [Self; 4] = [Self::LooksSafe, Self::Unsure, Self::Junk, Self::Dangerous];

    /// The name used in JSON and CSV, such as `looks_safe`.
    pub fn name(self) -> &'static str {
        match self {
            Self::LooksSafe => "looks_safe",
            Self::Unsure => "unsure",
            Self::Junk => "junk",
            Self::Dangerous => "dangerous",
        }
    }

    /// One sentence on what to do.
    pub fn action(self) -> &'static str {
        match self {
            Self::LooksSafe => {
                "Treat it as ordinary mail, but confirm any request for money or a password by phone."
            }
            Self::Unsure => {
                "Check with the sender by a number you already have before you click, open or pay anything."
            }
            Self::Junk => "Move it to junk, without replying or following its links.",
            Self::Dangerous => {
                "Do not click, open or reply: report it, and change any password you have entered."
            }
        }
    }
}

impl fmt::Display for Advice {
    /// In words for a person, such as "looks safe".
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.name().replace('_', " "))
    }
}

/// Why the advice is [`Advice::Unsure`]. It displays as a sentence; in JSON it is
/// `{id, message, check}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum UnsureReason {
    /// Some content is encrypted or malformed.
    UnreadContent,
    /// What it says is in pictures.
    OnlyPictures,
    /// It says too little.
    TooLittleText,
    /// It is in this language, which the model does not know.
    UnknownLanguage(&'static str),
    /// It has cues that its score does not settle.
    WarningSigns,
    /// It asks to change bank or payroll details, which no header or wording can confirm.
    PaymentChange,
    /// It is mostly an attachment that was not read.
    UnreadAttachment,
    /// The probability is near the threshold.
    Borderline,
}

impl UnsureReason {
    /// The name used in JSON and CSV, such as `too_little_text`.
    pub fn id(self) -> &'static str {
        match self {
            Self::UnreadContent | Self::UnreadAttachment => "unread_content",
            Self::OnlyPictures => "only_pictures",
            Self::TooLittleText => "too_little_text",
            Self::UnknownLanguage(_) => "unknown_language",
            Self::WarningSigns => "warning_signs",
            Self::PaymentChange => "payment_change",
            Self::Borderline => "borderline",
        }
    }

    /// One sentence on what a person should check to settle it.
    pub fn check(self) -> &'static str {
        match self {
            Self::PaymentChange => {
                "Call the sender on a number you already have before you change or pay anything."
            }
            Self::UnreadContent | Self::UnreadAttachment => {
                "Ask the sender, by a number you already have, what it contains before you open it."
            }
            Self::OnlyPictures => {
                "Look at the pictures for a phone number, a QR code or a demand to pay or sign in."
            }
            Self::TooLittleText => {
                "Check that you know the sender's address and expected its links or files."
            }
            Self::UnknownLanguage(_) => {
                "Have it translated, and check that you know the sender's address."
            }
            Self::WarningSigns => "Check each warning sign against what you know of the sender.",
            Self::Borderline => {
                "Check that you know the sender's address, and that its links lead to the sender's own site."
            }
        }
    }
}

impl fmt::Display for UnsureReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::UnreadContent => "Part of it is encrypted or damaged, and was not read.",
            Self::OnlyPictures => "It is little more than pictures, which are not read.",
            Self::TooLittleText => "It has too little text to judge.",
            Self::UnknownLanguage(name) => {
                return write!(
                    formatter,
                    "It seems to be in {name}, and the model knows only English."
                );
            }
            Self::WarningSigns => "It shows warning signs.",
            Self::PaymentChange => "It asks to change bank or payroll details.",
            Self::UnreadAttachment => "It is mostly an attachment, which could not be read.",
            Self::Borderline => "Its wording, sender and links do not settle it either way.",
        })
    }
}

impl Serialize for UnsureReason {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("UnsureReason", 3)?;
        fields.serialize_field("id", self.id())?;
        fields.serialize_field("message", &self.to_string())?;
        fields.serialize_field("check", self.check())?;
        fields.end()
    }
}
