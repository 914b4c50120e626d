//! Evaluation, plots, the HTML report and the model card.
//!
//! [`evaluate`] scores raw messages through the detector. A [`Report`] shows the result beside
//! whatever else a pipeline has made, and a [`ModelCard`] describes the model without quoting mail.
//!
//! ```
//! use phishcheck_report::Report;
//!
//! // Nothing has been made yet, so each section names the command that would fill it.
//! let page = Report { title: "compact".into(), ..Report::default() }.html();
//! assert!(page.contains("cargo xtask evaluate"));
//! ```

mod card;
mod error;
mod evaluation;
mod inputs;
mod page;
mod tables;

pub use card::ModelCard;
pub use error::ReportError;
pub use evaluation::{
    AdviceCounts, ComponentMetrics, CurvePoint, Deletion, Evaluation, EvaluationConfig,
    Faithfulness, Latency, Metrics, Misclassifications, Perturbation, Robustness, Shift, Slice,
    SplitEvaluation, ThreeWay, evaluate,
};
pub use inputs::{ExperimentResults, TrainingRun};
pub use page::Report;
use phishcheck_metrics::table;
