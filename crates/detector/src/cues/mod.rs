//! Renders a layer's findings as cues: signs of deception that a person can check.

use std::cmp::Reverse;

use phishcheck_features::{DomainTable, Features, Finding, FindingKind};
pub use phishcheck_features::{Organisation, Severity};
use phishcheck_mail::Mail;
use serde::Serialize;

/// One sign of deception, in plain words with its evidence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Cue {
    id: &'static str,
    message: String,
    severity: Severity,
}

impl Cue {
    pub(crate) fn new(id: &'static str, severity: Severity, message: String) -> Self {
        Self { id, message, severity }
    }

    /// The cues of one layer of a message, the most severe first. This needs no model. Brands and
    /// free mail services come from the built-in domain table, so without the `builtin` feature
    /// only `organisation` is guarded.
    ///
    /// ```
    /// use phishcheck::{Cue, Mail, Organisation};
    ///
    /// let mut organisation = Organisation::default();
    /// organisation.domains.push("larkfield.example".into());
    /// let mail = Mail::from_text("Rota", "It is at https://larkfie1d.example/rota");
    /// assert_eq!(Cue::find(&mail, &organisation)[0].id(), "link_lookalike");
    /// ```
    pub fn find(mail: &Mail, organisation: &Organisation) -> Vec<Self> {
        Self::from_features(&Features::extract(mail, organisation, default_domain_table()))
    }

    /// The cues among `features`, the most severe first.
    pub fn from_features(features: &Features) -> Vec<Self> {
        let render = |finding: &Finding| {
            let kind = finding.kind();
            Some(Self::new(kind.id(), kind.severity()?, finding.message().to_owned()))
        };
        let mut cues: Vec<Self> = features.findings().iter().filter_map(render).collect();
        cues.sort_by_key(|cue| Reverse(cue.severity));
        cues
    }

    /// A stable name for the kind of cue, such as `link_mismatch`.
    pub fn id(&self) -> &'static str {
        self.id
    }

    /// One sentence with the evidence. Links in it are defanged.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// How rare it is in legitimate mail.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// Whether it is an alarm that no wording can excuse.
    pub(crate) fn is_conclusive(&self) -> bool {
        use FindingKind::{AttachmentDisguised, AttachmentScript, PasswordForm};
        [AttachmentDisguised, AttachmentScript, PasswordForm]
            .map(FindingKind::id)
            .contains(&self.id)
    }
}

/// The built-in domain table, or an empty one without the `builtin` feature.
pub(crate) fn default_domain_table() -> &'static DomainTable {
    static TABLE: std::sync::LazyLock<DomainTable> = std::sync::LazyLock::new(|| {
        cfg_select! {
            feature = "builtin" => { crate::builtin::domain_table() }
            _ => { DomainTable::default() }
        }
    });
    &TABLE
}
