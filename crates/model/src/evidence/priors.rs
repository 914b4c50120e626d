//! The prior of each evidence weight.

use std::ops::RangeInclusive;

use phishcheck_features::FindingKind;

/// No single finding decides a message.
const MAX_WEIGHT: f64 = 6.0;

/// The weights that a model may store for `kind`: bounded, and of fixed sign.
pub(super) fn valid_range(kind: FindingKind) -> RangeInclusive<f64> {
    if kind.is_trust() { -MAX_WEIGHT..=0.0 } else { 0.0..=MAX_WEIGHT }
}

/// A weight's value without training data, and how far a fit may move it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Prior {
    pub mean: f64,
    pub max_shift: f64,
}

impl Prior {
    pub(super) fn of(kind: FindingKind) -> Self {
        use FindingKind::*;
        let learnable = |mean: f64| Self { mean, max_shift: 0.3 * mean.abs() };
        // Public corpora cannot teach these: whether a message has a profile, authentication
        // results or a filter's verdict depends on its source, which gives its label away.
        // Their legitimate mail also has too few small senders to weigh the lack of a rank.
        let fixed = |mean| Self { mean, max_shift: 0.0 };
        match kind {
            SenderLookalike | LinkLookalike => learnable(4.5),
            NamePosesAsBrand | ReplyToLookalike => learnable(4.0),
            NamePosesAsStaff => fixed(4.0),
            NamePosesAsVendor => fixed(3.0),
            NamePosesAsRecipient => fixed(3.0),
            NameClaimsRole => learnable(1.8),
            NamePosesAsAddress | NameBorrowsBrand | SenderBorrowsName | WordingClaimsBrand => {
                learnable(1.8)
            }

            SenderForged => fixed(4.5),
            DmarcFailed | CompauthFailed => fixed(1.8),
            SpfFailed | SenderUnauthenticated => fixed(1.0),

            SenderMalformed => learnable(3.0),
            SenderTenantDomain | SenderOpenHost | SenderAbusedTld => fixed(2.0),
            SenderUnranked => fixed(0.8),
            SenderFreeMail => fixed(0.2),

            ReplyToFreeMail => learnable(2.0),
            RecipientInSubject => fixed(1.5),
            RecipientsUndisclosed => fixed(1.0),

            LinkPosesAsBrand | LinkDecoyHost => learnable(3.5),
            LinkBorrowsName => learnable(1.8),
            LinkMismatch | LinkPunycode => learnable(1.0),
            LinkScript => learnable(0.6),

            LinkIpAddress => learnable(2.2),
            LinkAbusedTld => fixed(2.2),
            LinkUnranked => fixed(1.6),
            LinkOpenHost => learnable(1.3),
            LinkOwnUnranked => fixed(1.0),
            LinkShortened => learnable(1.0),

            QrCodeLure => fixed(4.5),
            LinkCarriesRecipient => fixed(3.0),
            AttachmentSignInLink => fixed(3.5),
            LinkSignInElsewhere => learnable(2.0),
            LinkQrCode => fixed(2.0),

            AttachmentDisguised | AttachmentScript | PasswordForm => fixed(5.0),
            AttachmentProgram => fixed(4.5),
            AttachmentRisky | AttachmentLocked => fixed(2.0),
            AttachmentArchive => fixed(0.6),

            DisguisedLetters => learnable(3.0),
            HiddenFiller | ImageOnly => learnable(1.3),

            // The wording model has already counted most of what these phrases mean.
            AsksBankChange | AsksGiftCards => fixed(1.5),
            AsksCredentials => learnable(0.8),
            AsksPayment | Pressure => learnable(0.4),
            CallbackNumber => fixed(3.0),
            CryptoWallet => learnable(2.5),

            FilterFlagged => fixed(2.5),

            SenderKnown => fixed(-4.5),
            SenderEstablished => fixed(-3.0),
            SenderRanked => fixed(-2.3),
            LinksOwnDomain => fixed(-2.0),
            LinksRanked => fixed(-1.4),

            DkimFailed | ReplyToElsewhere | LinkTracked | AttachmentUnread | HiddenText
            | SimulationHeader => fixed(0.0),
        }
    }

    /// The weights that a fit may give `kind`.
    pub(super) fn fit_range(kind: FindingKind) -> RangeInclusive<f64> {
        let (Self { mean, max_shift }, valid) = (Self::of(kind), valid_range(kind));
        (mean - max_shift).max(*valid.start())..=(mean + max_shift).min(*valid.end())
    }
}
