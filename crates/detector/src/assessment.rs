//! The result for one message.

use serde::Serialize;

use crate::{
    Advice, AttachmentSummary, AuthenticationSummary, Class, Cue, Evidence, Explanation, Indicator,
    Label, Mail, Probabilities, UnsureReason,
};

/// The verdict on one message, with advice and evidence. Its JSON form is the body of a `scan`
/// record. Its strings hold text that the sender wrote: escape them with [`text`](crate::text).
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Assessment {
    pub(crate) model: String,
    pub(crate) subject: String,
    pub(crate) verdict: Class,
    pub(crate) probabilities: Probabilities,
    pub(crate) unwanted: f64,
    pub(crate) advice: Advice,
    pub(crate) action: &'static str,
    pub(crate) summary: String,
    #[serde(rename = "reason")]
    pub(crate) doubt: Option<UnsureReason>,
    pub(crate) cues: Vec<Cue>,
    pub(crate) text_probabilities: Probabilities,
    pub(crate) evidence: Vec<Evidence>,
    pub(crate) corrected: bool,
    pub(crate) stored_label: Option<Label>,
    pub(crate) sender: Option<String>,
    pub(crate) sender_name: Option<String>,
    pub(crate) sender_is_typed: bool,
    pub(crate) outer_sender: Option<String>,
    pub(crate) reporter: Option<String>,
    pub(crate) recipients: Vec<String>,
    pub(crate) date: Option<String>,
    pub(crate) message_id: Option<String>,
    pub(crate) authentication: AuthenticationSummary,
    pub(crate) attachments: Vec<AttachmentSummary>,
    pub(crate) indicators: Vec<Indicator>,
    pub(crate) layer: usize,
    pub(crate) layers: Vec<Layer>,
    pub(crate) reported: Vec<Assessment>,
    #[serde(flatten)]
    pub(crate) explanation: Option<Explanation>,
}

impl Assessment {
    /// The identifier of the model.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// The subject of the outermost layer. [`Assessment::layer`] has that of the reported layer.
    pub fn subject(&self) -> &str {
        &self.subject
    }

    /// Legitimate below the detector's threshold, else the likelier of phishing and spam.
    pub fn verdict(&self) -> Class {
        self.verdict
    }

    /// The probability of each class, from the wording and the evidence together.
    pub fn probabilities(&self) -> Probabilities {
        self.probabilities
    }

    /// The probability of phishing or spam, from the wording and the evidence together.
    pub fn unwanted(&self) -> f64 {
        self.unwanted
    }

    /// The probability of each class, from the wording alone.
    pub fn text_probabilities(&self) -> Probabilities {
        self.text_probabilities
    }

    /// The terms that are added to the wording, by descending absolute weight. Their sum is the
    /// log-odds of [`Assessment::unwanted`] minus that of [`Assessment::text_probabilities`].
    pub fn evidence(&self) -> &[Evidence] {
        &self.evidence
    }

    /// What the recipient should do with the message.
    pub fn advice(&self) -> Advice {
        self.advice
    }

    /// The main reason for the advice, for a person. [`Assessment::reasons`] has all of them.
    pub fn summary(&self) -> &str {
        &self.summary
    }

    /// Why the advice is [`Advice::Unsure`]; `None` for any other advice.
    pub fn doubt(&self) -> Option<UnsureReason> {
        self.doubt
    }

    /// The warning signs, by descending severity.
    pub fn cues(&self) -> &[Cue] {
        &self.cues
    }

    /// Whether a profile's corrections changed the verdict.
    pub fn corrected(&self) -> bool {
        self.corrected
    }

    /// The label that a profile stores for this exact message, whether or not it changed the verdict.
    pub fn stored_label(&self) -> Option<Label> {
        self.stored_label
    }

    /// The `From` address of the reported layer.
    pub fn sender(&self) -> Option<&str> {
        self.sender.as_deref()
    }

    /// The `From` display name of the reported layer.
    pub fn sender_name(&self) -> Option<&str> {
        self.sender_name.as_deref()
    }

    /// Whether [`Assessment::sender`] comes from the body text of an inline forward, which anyone
    /// can type, and not from a header.
    pub fn sender_is_typed(&self) -> bool {
        self.sender_is_typed
    }

    /// The `From` address of the outermost layer, whichever layer is reported.
    pub fn outer_sender(&self) -> Option<&str> {
        self.outer_sender.as_deref()
    }

    /// The address that forwarded or reported the message; `None` if the outermost layer is reported.
    pub fn reporter(&self) -> Option<&str> {
        self.reporter.as_deref()
    }

    /// The recipients' addresses of the reported layer.
    pub fn recipients(&self) -> &[String] {
        &self.recipients
    }

    /// The `Date` of the reported layer, in RFC 3339 form.
    pub fn date(&self) -> Option<&str> {
        self.date.as_deref()
    }

    /// The `Message-ID` of the reported layer.
    pub fn message_id(&self) -> Option<&str> {
        self.message_id.as_deref()
    }

    /// The sender checks of the reported layer.
    pub fn authentication(&self) -> &AuthenticationSummary {
        &self.authentication
    }

    /// The attached files of every layer.
    pub fn attachments(&self) -> &[AttachmentSummary] {
        &self.attachments
    }

    /// The sending IP address, domains, URLs, phone numbers and attachment hashes of the reported
    /// message. Those that a cue or an evidence term names come first.
    pub fn indicators(&self) -> &[Indicator] {
        &self.indicators
    }

    /// The reported layer: the worst of those that count.
    pub fn layer(&self) -> &Layer {
        &self.layers[self.layer]
    }

    /// The message itself, then each message forwarded or quoted in it, depth first.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// One assessment for each attached message if there are several, else empty.
    pub fn reported(&self) -> &[Assessment] {
        &self.reported
    }

    /// The per-word attributions, if the assessment comes from `Detector::explain`.
    pub fn explanation(&self) -> Option<&Explanation> {
        self.explanation.as_ref()
    }
}

/// One message of a forward or thread, with its own score.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Layer {
    /// The index in [`Mail::layers`] of the outermost message.
    #[serde(skip)]
    pub(crate) index: usize,
    pub(crate) name: String,
    pub(crate) subject: String,
    pub(crate) sender: Option<String>,
    pub(crate) unwanted: f64,
    pub(crate) counted: bool,
}

impl Layer {
    /// "message", "outer message", or "forwarded message" or "quoted message" and its number.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// This layer's own subject.
    pub fn subject(&self) -> &str {
        &self.subject
    }

    /// The address that this layer claims to come from.
    pub fn sender(&self) -> Option<&str> {
        self.sender.as_deref()
    }

    /// The probability that this layer is phishing or spam.
    pub fn unwanted(&self) -> f64 {
        self.unwanted
    }

    /// Whether this layer can be the reported one. False for a cover note, a report wrapper and
    /// the quoted history of a reply.
    pub fn counted(&self) -> bool {
        self.counted
    }

    /// Returns this layer of `mail`, the outermost message that was assessed.
    pub fn of<'mail>(&self, mail: &'mail Mail) -> Option<&'mail Mail> {
        mail.layers().nth(self.index)
    }
}
