//! Confusion matrices and the metrics that follow from them.

use serde::{Deserialize, Serialize};

use phishcheck_labels::Class;

/// `part / whole`, or `None` of an empty whole.
pub fn ratio(part: u64, total: u64) -> Option<f64> {
    (total > 0).then(|| part as f64 / total as f64)
}

/// A binary confusion matrix. It collects from `(is positive, was flagged)` pairs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Negatives let through.
    pub true_negatives: u64,
    /// Negatives flagged: false positives.
    pub false_positives: u64,
    /// Positives missed.
    pub false_negatives: u64,
    /// Positives flagged.
    pub true_positives: u64,
}

impl Counts {
    /// Counts `rows` more rows of one kind.
    pub fn add(&mut self, positive: bool, flagged: bool, rows: u64) {
        *match (positive, flagged) {
            (false, false) => &mut self.true_negatives,
            (false, true) => &mut self.false_positives,
            (true, false) => &mut self.false_negatives,
            (true, true) => &mut self.true_positives,
        } += rows;
    }

    /// Rows that are in truth positive.
    pub fn positives(self) -> u64 {
        self.true_positives + self.false_negatives
    }

    /// Rows that are in truth negative.
    pub fn negatives(self) -> u64 {
        self.true_negatives + self.false_positives
    }

    /// All rows.
    pub fn rows(self) -> u64 {
        self.positives() + self.negatives()
    }

    /// The fraction of positives that were flagged.
    pub fn recall(self) -> Option<f64> {
        ratio(self.true_positives, self.positives())
    }

    /// The fraction of flagged rows that are positive.
    pub fn precision(self) -> Option<f64> {
        ratio(self.true_positives, self.true_positives + self.false_positives)
    }

    /// The harmonic mean of precision and recall; zero when there are misclassifications but no hits.
    pub fn f1(self) -> Option<f64> {
        let hits = 2 * self.true_positives;
        ratio(hits, hits + self.false_positives + self.false_negatives)
    }

    /// The fraction of rows decided rightly.
    pub fn accuracy(self) -> Option<f64> {
        ratio(self.true_positives + self.true_negatives, self.rows())
    }

    /// The fraction of negatives that were let through.
    pub fn specificity(self) -> Option<f64> {
        ratio(self.true_negatives, self.negatives())
    }

    /// The fraction of negatives that were flagged.
    pub fn false_positive_rate(self) -> Option<f64> {
        ratio(self.false_positives, self.negatives())
    }
}

impl FromIterator<(bool, bool)> for Counts {
    fn from_iter<I: IntoIterator<Item = (bool, bool)>>(rows: I) -> Self {
        let mut counts = Self::default();
        rows.into_iter().for_each(|(positive, flagged)| counts.add(positive, flagged, 1));
        counts
    }
}

/// A three-way confusion matrix: a row for each true class and a column for each verdict, in the
/// order of [`Class::ALL`]. It collects from `(truth, verdict)` pairs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confusion(pub [[u64; 3]; 3]);

impl Confusion {
    /// Counts `rows` more rows of one kind.
    pub fn add(&mut self, truth: Class, verdict: Class, rows: u64) {
        self.0[truth.index()][verdict.index()] += rows;
    }

    /// The rows of class `truth` that got `verdict`.
    fn cell(self, truth: Class, verdict: Class) -> u64 {
        self.0[truth.index()][verdict.index()]
    }

    /// All rows.
    pub fn rows(self) -> u64 {
        self.0.as_flattened().iter().sum()
    }

    /// One class against the other two.
    pub fn class(self, class: Class) -> Counts {
        self.fold(|other| other == class)
    }

    /// The fraction of rows given their own class.
    pub fn accuracy(self) -> Option<f64> {
        ratio(Class::ALL.into_iter().map(|class| self.cell(class, class)).sum(), self.rows())
    }

    /// The unweighted mean of a per-class metric, over the classes that define it.
    pub fn macro_average(self, metric: fn(Counts) -> Option<f64>) -> Option<f64> {
        let defined = || Class::ALL.into_iter().filter_map(|class| metric(self.class(class)));
        let classes = defined().count();
        (classes > 0).then(|| defined().sum::<f64>() / classes as f64)
    }

    /// The unweighted mean of the classes' F1.
    pub fn macro_f1(self) -> Option<f64> {
        self.macro_average(Counts::f1)
    }

    fn fold(self, positive: impl Fn(Class) -> bool) -> Counts {
        let mut counts = Counts::default();
        for truth in Class::ALL {
            for verdict in Class::ALL {
                counts.add(positive(truth), positive(verdict), self.cell(truth, verdict));
            }
        }
        counts
    }
}

impl FromIterator<(Class, Class)> for Confusion {
    fn from_iter<I: IntoIterator<Item = (Class, Class)>>(rows: I) -> Self {
        let mut confusion = Self::default();
        rows.into_iter().for_each(|(truth, verdict)| confusion.add(truth, verdict, 1));
        confusion
    }
}
