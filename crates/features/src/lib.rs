//! Typed facts about the sender, links and attachments of a message.
//!
//! Cues and evidence terms are both derived from the [`Finding`]s in [`Features`].
//!
//! ```
//! use phishcheck_features::{DomainTable, Features, FindingKind, Organisation};
//! use phishcheck_mail::Mail;
//!
//! let mut organisation = Organisation::default();
//! organisation.domains.push("larkfield.example".into());
//! let mail = Mail::from_text("Rota", "It is at https://larkfie1d.example/rota");
//! let features = Features::extract(&mail, &organisation, &DomainTable::default());
//! assert!(features.has(FindingKind::LinkLookalike));
//! ```

mod attachments;
mod authentication;
mod confusable;
mod context;
mod display;
mod display_name;
mod error;
mod evasion;
mod features;
mod filters;
mod finding;
mod host;
mod indicators;
mod language;
mod links;
mod organisation;
mod parties;
mod sender;
mod service_words;
mod table;
mod trust;
mod wording;

pub use display::{Defanged, Quoted};
pub use error::TableError;
pub use features::Features;
pub use finding::{Finding, FindingKind, Severity, Topic};
pub use host::to_registered_domain;
pub use indicators::{Indicator, IndicatorKind};
pub use language::{Legibility, MIN_WORDS, detect_foreign_language, has_words};
pub use organisation::{KnownSender, Organisation, parse_domain};
pub use table::{DomainLists, DomainTable, Reputation};
