//! Every kind of fact that can count for or against a message.

use serde::Serialize;

/// How rare a cue is in legitimate mail.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Common in legitimate mail too.
    Note,
    /// Unusual in legitimate mail.
    Warning,
    /// Almost never seen in legitimate mail.
    Alarm,
}

/// What a finding is about. Findings of one topic restate one fact, so only the strongest counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Topic {
    /// Whom the message claims to be from.
    Identity,
    /// The receiver's sender checks.
    Authentication,
    /// The reputation of the sender's domain.
    SenderDomain,
    /// Where replies go.
    Reply,
    /// How the message is addressed and personalised.
    Recipients,
    /// Links that misrepresent their destination.
    LinkDisguise,
    /// The reputation of the links' hosts.
    LinkDestination,
    /// What a link is for.
    LinkPurpose,
    /// Attached files and forms.
    Attachment,
    /// Content that is hidden from filters.
    Evasion,
    /// What the wording asks for.
    Request,
    /// A phone number or wallet that the reader is sent to.
    Contact,
    /// Header fields of filters and simulations.
    Filter,
    /// Trust in a verified sender.
    SenderTrust,
    /// Trust in the links' destinations.
    LinkTrust,
}

macro_rules! finding_kinds {
    ($($topic:ident { $($(#[$doc:meta])+ $variant:ident = $id:literal $(, $severity:ident)?;)+ })+) => {
        /// The kind of a [`Finding`].
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum FindingKind { $($($(#[$doc])+ $variant,)+)+ }

        impl FindingKind {
            /// Every kind.
            pub const ALL: &[Self] = &[$($(Self::$variant,)+)+];

            /// The stable identifier of its cue and evidence term, such as `link_mismatch`.
            pub fn id(self) -> &'static str {
                match self { $($(Self::$variant => $id,)+)+ }
            }

            /// What it is about.
            pub fn topic(self) -> Topic {
                match self { $($(Self::$variant)|+ => Topic::$topic,)+ }
            }

            /// The severity of its cue, or `None` if it is only an evidence term.
            pub fn severity(self) -> Option<Severity> {
                match self { $($(Self::$variant => None$(.or(Some(Severity::$severity)))?,)+)+ }
            }
        }
    };
}

finding_kinds! {
    Identity {
        /// The sender's domain is a look-alike of a brand's, a vendor's or the client's.
        SenderLookalike = "sender_lookalike", Alarm;
        /// The display name is a brand's or the client's, and the address is not.
        NamePosesAsBrand = "name_poses_as_brand", Alarm;
        /// The display name is a staff member's, and the address is external.
        NamePosesAsStaff = "name_poses_as_staff", Alarm;
        /// The display name is a vendor's or known sender's, and the address is not.
        NamePosesAsVendor = "name_poses_as_vendor", Warning;
        /// The display name is the recipient's domain, and the address is external.
        NamePosesAsRecipient = "name_poses_as_recipient", Warning;
        /// The display name is an address at another domain.
        NamePosesAsAddress = "name_poses_as_address", Warning;
        /// The display name is a lesser or ambiguous brand name, and the address is unrelated.
        NameBorrowsBrand = "name_borrows_brand", Warning;
        /// The sender's domain contains a brand's, a vendor's or the client's name.
        SenderBorrowsName = "sender_borrows_name", Warning;
        /// The subject or copyright line speaks for a brand that did not send the message.
        WordingClaimsBrand = "wording_claims_brand", Warning;
        /// The display name is an internal role, such as "IT Helpdesk", and the sender is a stranger.
        NameClaimsRole = "name_claims_role";
    }
    Authentication {
        /// A brand's, a vendor's or the client's domain failed the receiver's checks.
        SenderForged = "sender_forged", Alarm;
        /// DMARC failed.
        DmarcFailed = "dmarc_failed", Warning;
        /// Microsoft's composite authentication failed.
        CompauthFailed = "compauth_failed", Warning;
        /// SPF failed.
        SpfFailed = "spf_failed", Note;
        /// No DKIM signature holds.
        DkimFailed = "dkim_failed", Note;
        /// The receiver ran its checks, and none passed.
        SenderUnauthenticated = "sender_unauthenticated";
    }
    SenderDomain {
        /// The `From` address has no valid domain.
        SenderMalformed = "sender_malformed", Warning;
        /// The sender uses a provider's default tenant domain.
        SenderTenantDomain = "sender_tenant_domain";
        /// The sender's domain is a free subdomain of a hosting platform.
        SenderOpenHost = "sender_open_host";
        /// The sender's domain is unranked and under an often abused top-level domain.
        SenderAbusedTld = "sender_abused_tld";
        /// The sender's domain is unranked, and the message has a link, file or image.
        SenderUnranked = "sender_unranked";
        /// The sender uses free mail, and the message has a link, file or image.
        SenderFreeMail = "sender_free_mail";
    }
    Reply {
        /// The `Reply-To` domain is a look-alike.
        ReplyToLookalike = "reply_to_lookalike", Alarm;
        /// Replies go to another address, at a free mail service.
        ReplyToFreeMail = "reply_to_free_mail", Warning;
        /// Replies go to another domain.
        ReplyToElsewhere = "reply_to_elsewhere", Note;
    }
    Recipients {
        /// A link to an unrelated site carries the recipient's address.
        LinkCarriesRecipient = "link_carries_recipient", Warning;
        /// The subject or display name has the recipient's address or domain.
        RecipientInSubject = "recipient_in_subject";
        /// The `To` field is `undisclosed-recipients`.
        RecipientsUndisclosed = "recipients_undisclosed";
    }
    LinkDisguise {
        /// A link's host is a look-alike.
        LinkLookalike = "link_lookalike", Alarm;
        /// Link text names a brand's or the client's site, and the link leads elsewhere.
        LinkPosesAsBrand = "link_poses_as_brand", Alarm;
        /// A link has a host name before an `@`.
        LinkDecoyHost = "link_decoy_host", Alarm;
        /// Link text names another site than the link leads to.
        LinkMismatch = "link_mismatch", Warning;
        /// A link's host contains a brand's, a vendor's or the client's name.
        LinkBorrowsName = "link_borrows_name", Warning;
        /// A `data:` or `javascript:` link.
        LinkScript = "link_script", Warning;
        /// A link's host is in punycode.
        LinkPunycode = "link_punycode", Warning;
        /// Link text names another site, and the link looks like a click tracker.
        LinkTracked = "link_tracked", Note;
    }
    LinkDestination {
        /// A link leads to a public IP address.
        LinkIpAddress = "link_ip_address", Warning;
        /// A link leads to a host on which anyone can publish.
        LinkOpenHost = "link_open_host";
        /// A link leads through a shortener.
        LinkShortened = "link_shortened", Note;
        /// Most links lead to unranked domains, one under an often abused top-level domain.
        LinkAbusedTld = "link_abused_tld";
        /// Most links lead to unranked domains, one of which is not the sender's.
        LinkUnranked = "link_unranked";
        /// Most links lead to the sender's own unranked domain.
        LinkOwnUnranked = "link_own_unranked";
    }
    LinkPurpose {
        /// The reader is told to scan a QR code that leads to an unrelated site.
        QrCodeLure = "qr_code_lure", Alarm;
        /// An attachment has a sign-in link to an unrelated site.
        AttachmentSignInLink = "attachment_sign_in_link", Warning;
        /// A sign-in link leads to an unrelated site.
        LinkSignInElsewhere = "link_sign_in_elsewhere", Warning;
        /// A QR code leads to an unrelated site.
        LinkQrCode = "link_qr_code", Warning;
    }
    Attachment {
        /// A file's name hides its type.
        AttachmentDisguised = "attachment_disguised", Alarm;
        /// A program, script, shortcut or disk image, also inside an archive.
        AttachmentProgram = "attachment_program", Alarm;
        /// An SVG image, or a web page without text, that runs a script.
        AttachmentScript = "attachment_script", Alarm;
        /// A password field in the message or an attachment.
        PasswordForm = "password_form", Alarm;
        /// A web page, or a document with macros or scripts.
        AttachmentRisky = "attachment_risky", Warning;
        /// An encrypted attachment whose password is in the message.
        AttachmentLocked = "attachment_locked", Warning;
        /// An archive.
        AttachmentArchive = "attachment_archive", Note;
        /// An attachment whose content was not read.
        AttachmentUnread = "attachment_unread", Note;
    }
    Evasion {
        /// The subject or display name is spelt with homoglyphs or invisible characters.
        DisguisedLetters = "disguised_letters", Warning;
        /// Much hidden text.
        HiddenFiller = "hidden_filler", Warning;
        /// Linked images with almost no text, from a sender without a rank.
        ImageOnly = "image_only";
        /// A little hidden text.
        HiddenText = "hidden_text", Note;
    }
    Request {
        /// A request to change bank or payroll details.
        AsksBankChange = "asks_bank_change", Warning;
        /// A request for gift cards.
        AsksGiftCards = "asks_gift_cards", Warning;
        /// A request for a sign-in or personal details.
        AsksCredentials = "asks_credentials", Warning;
        /// A request for a payment or card details.
        AsksPayment = "asks_payment", Warning;
        /// A deadline or threat.
        Pressure = "pressure", Warning;
    }
    Contact {
        /// A phone number to call about a charge.
        CallbackNumber = "callback_number", Warning;
        /// A cryptocurrency address to pay.
        CryptoWallet = "crypto_wallet", Warning;
    }
    Filter {
        /// A mail filter marked the message as spam or phishing.
        FilterFlagged = "filter_flagged", Warning;
        /// The message has a phishing simulation's header field.
        SimulationHeader = "simulation_header", Note;
    }
    SenderTrust {
        /// The sender is verified, and is the client, a vendor or a known sender.
        SenderKnown = "sender_known";
        /// The sender is verified, and its domain is established.
        SenderEstablished = "sender_established";
        /// The sender is verified, and its domain is ranked.
        SenderRanked = "sender_ranked";
    }
    LinkTrust {
        /// Half of the links lead to the sender's ranked domain, and none to an unranked one.
        LinksOwnDomain = "links_own_domain";
        /// The sender is verified, and no link leads to an unranked domain.
        LinksRanked = "links_ranked";
    }
}

impl FindingKind {
    /// Whether it counts in a message's favour.
    pub fn is_trust(self) -> bool {
        matches!(self.topic(), Topic::SenderTrust | Topic::LinkTrust)
    }
}

/// One fact about a message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    kind: FindingKind,
    message: String,
}

impl Finding {
    /// Its kind.
    pub fn kind(&self) -> FindingKind {
        self.kind
    }

    /// One sentence that a person can check. Links in it are defanged.
    pub fn message(&self) -> &str {
        &self.message
    }
}

/// At most one finding of each kind: the first that was added.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Findings(Vec<Finding>);

impl Findings {
    pub(crate) fn add(&mut self, kind: FindingKind, message: std::fmt::Arguments) {
        if !self.has(kind) {
            self.0.push(Finding { kind, message: message.to_string() });
        }
    }

    pub(crate) fn has(&self, kind: FindingKind) -> bool {
        self.0.iter().any(|finding| finding.kind == kind)
    }

    pub(crate) fn has_any(&self, kinds: &[FindingKind]) -> bool {
        self.0.iter().any(|finding| kinds.contains(&finding.kind))
    }

    pub(crate) fn has_alarm(&self) -> bool {
        self.0.iter().any(|finding| finding.kind.severity() == Some(Severity::Alarm))
    }

    pub(crate) fn as_slice(&self) -> &[Finding] {
        &self.0
    }
}

/// Adds a finding with a formatted message: `record!(findings, LinkScript, "...")`.
macro_rules! record {
    ($findings:expr, $kind:ident, $($message:tt)+) => {
        $findings.add($crate::FindingKind::$kind, format_args!($($message)+))
    };
}
pub(crate) use record;
