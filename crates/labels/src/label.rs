//! What a model answers ([`Class`]) and what is known about a message ([`Label`]).

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// One of the three answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    /// Mail that its reader wants or expects.
    Legitimate,
    /// Mail that tries to steal credentials or money.
    Phishing,
    /// Unsolicited bulk mail.
    Spam,
}

impl Class {
    /// Every class, in the order of a model's outputs.
    pub const ALL: [Self; 3] = [Self::Legitimate, Self::Phishing, Self::Spam];

    /// The position in [`Class::ALL`].
    pub fn index(self) -> usize {
        self as usize
    }

    /// Whether this is phishing or spam.
    pub fn is_unwanted(self) -> bool {
        self != Self::Legitimate
    }

    /// The lower-case name used in files and output.
    pub fn name(self) -> &'static str {
        Label::from(self).name()
    }
}

/// A class, or only the knowledge that a message is not legitimate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Label {
    /// Known to be legitimate.
    Legitimate,
    /// Known to be phishing.
    Phishing,
    /// Known to be spam.
    Spam,
    /// Phishing or spam, unknown which.
    Unwanted,
}

impl Label {
    /// Every label.
    pub const ALL: [Self; 4] = [Self::Legitimate, Self::Phishing, Self::Spam, Self::Unwanted];

    /// The one class that this label names, if it names only one.
    pub fn class(self) -> Option<Class> {
        Class::ALL.into_iter().find(|&class| Self::from(class) == self)
    }

    /// Whether `class` is a right answer for a message with this label.
    pub fn allows(self, class: Class) -> bool {
        self.class().map_or(class.is_unwanted(), |own| own == class)
    }

    /// Whether this is anything but legitimate.
    pub fn is_unwanted(self) -> bool {
        self != Self::Legitimate
    }

    /// Whether it is phishing and not spam, if it is known to be one of the two.
    pub fn is_phishing(self) -> Option<bool> {
        matches!(self, Self::Phishing | Self::Spam).then_some(self == Self::Phishing)
    }

    /// The lower-case name used in files and output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Legitimate => "legitimate",
            Self::Phishing => "phishing",
            Self::Spam => "spam",
            Self::Unwanted => "unwanted",
        }
    }
}

impl From<Class> for Label {
    fn from(class: Class) -> Self {
        Self::ALL[class.index()]
    }
}

impl fmt::Display for Class {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// A word that names no [`Label`].
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a label: use legitimate, phishing, spam or unwanted")]
pub struct UnknownLabel(String);

impl FromStr for Label {
    type Err = UnknownLabel;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        let named = |label: &Self| label.name().eq_ignore_ascii_case(word.trim());
        Self::ALL.into_iter().find(named).ok_or_else(|| UnknownLabel(word.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unwanted_allows_phishing_and_spam_only() {
        assert_eq!(Class::ALL.map(|class| Label::Unwanted.allows(class)), [false, true, true]);
        assert_eq!(Class::ALL.map(|class| Label::Spam.allows(class)), [false, false, true]);
    }

    #[test]
    fn labels_parse_as_people_type_them() {
        assert_eq!(" Phishing".parse::<Label>().unwrap(), Label::Phishing);
        assert!("junk".parse::<Label>().unwrap_err().to_string().contains("\"junk\""));
    }
}
