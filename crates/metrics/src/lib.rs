//! Evaluation metrics, their intervals and their tables.
//!
//! A metric that its rows do not define, such as recall where nothing is unwanted, is `None`.
//!
//! ```
//! use phishcheck_metrics::Ranking;
//!
//! // Each row is a score and whether the mail is in truth unwanted.
//! let ranking = Ranking::new([(0.9, true), (0.6, false), (0.4, true), (0.1, false)]);
//! assert_eq!(ranking.counts(0.5).f1(), Some(0.5));
//! assert_eq!(ranking.roc_auc(), Some(0.75));
//! assert_eq!(Ranking::new([(0.1, false)]).roc_auc(), None);
//! ```

mod bootstrap;
mod calibration;
mod confusion;
mod ranking;
pub mod table;

pub use bootstrap::{Bootstrap, Estimate, quantile};
pub use calibration::{Calibration, ReliabilityBin};
pub use confusion::{Confusion, Counts, ratio};
pub use ranking::{OperatingPoint, Ranking};
