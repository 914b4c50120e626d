//! Classifies mail as legitimate, phishing or spam, and says why. Nothing leaves the machine.
//!
//! ```
//! # #[cfg(feature = "builtin")] {
//! # let bytes = b"From: ada@example.com\nSubject: Minutes\n\nThe minutes are in the usual folder.";
//! let detector = phishcheck::Detector::builtin()?;
//! let assessment = detector.assess(&phishcheck::Mail::parse(bytes)?)?;
//! println!("{} ({:.0}% unwanted)", assessment.verdict(), 100.0 * assessment.unwanted());
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | choose a model, profile, threshold, threads or device | [`Options`] |
//! | assess a raw message, or a subject and body | [`Mail::parse`] or [`Mail::from_text`], then [`Detector::assess`] |
//! | assess many | [`Detector::assess_all`], or [`Detector::scan`] over [`Messages`] |
//! | tell a person what to do | [`Assessment::advice`], [`Assessment::cues`] |
//! | correct a verdict | [`Detector::learn`], [`Profile::forget`] |

mod advice;
mod assessment;
#[cfg(feature = "builtin")]
mod builtin;
mod cancellation;
mod cover;
mod cues;
mod detector;
mod error;
mod facts;
mod highlight;
mod layers;
mod odds;
mod options;
mod policy;
mod profile;
mod reading;
mod reasons;
mod record;
mod report;
mod scoring;
mod stream;
pub mod text;

pub use advice::{Advice, UnsureReason};
pub use assessment::{Assessment, Layer};
pub use cancellation::{CancelOnDrop, Cancellation};
pub use cues::{Cue, Organisation, Severity};
pub use detector::Detector;
pub use error::Error;
pub use facts::{AttachmentSummary, AuthenticationSummary, Indicator};
pub use highlight::{Explanation, Field, Highlight};
pub use options::{Device, Options};
pub use phishcheck_features::KnownSender;
pub use phishcheck_labels::{Class, DEFAULT_THRESHOLD, Label, Probabilities, UnknownLabel};
pub use phishcheck_mail::{
    Address, Attachment, AttachmentKind, Authentication, Check, Enclosure, ExceededLimit, Limit,
    Link, LinkOrigin, MAX_MESSAGE_BYTES, Mail, MailError, Messages, RawMessage, Report, Segment,
    SegmentKind, SenderStatus, UnparsedReason, UnreadReason,
};
pub use phishcheck_model::configure_gpu_runtime;
pub use profile::{Change, Correction, Profile, ProfileEdit, ProfileListing};
pub use reading::Reading;
pub use reasons::{Evidence, Reason};
pub use record::Record;
pub use stream::read;
