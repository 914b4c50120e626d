//! Telling phishing from spam, on the mail whose label says which it is.

use phishcheck_labels::{Class, Probabilities};
use phishcheck_metrics::{Confusion, Counts, Estimate, Ranking};
use serde::{Deserialize, Serialize};

use super::{EvaluationConfig, scored::Scored};

/// The metrics of a split's fully labelled mail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ThreeWay {
    /// Verdicts by the threshold rule rule.
    pub confusion: Confusion,
    /// The mean F1 of the three classes; `None` unless the split holds all three.
    pub macro_f1: Option<Estimate>,
    /// Verdicts by the largest probability.
    pub argmax: Confusion,
    /// Phishing (positive) against spam on unwanted mail, whether or not it was flagged.
    pub phishing_or_spam: Counts,
    /// The ROC-AUC of phishing's share of the probability of "unwanted", on the same mail.
    pub phishing_or_spam_roc_auc: Option<f64>,
}

impl ThreeWay {
    /// `None` if no label says phishing or spam.
    pub(super) fn measure(messages: &[Scored], config: &EvaluationConfig) -> Option<Self> {
        let labelled: Vec<_> =
            messages.iter().filter_map(|mail| Some((mail.label.class()?, mail))).collect();
        let unwanted = labelled.iter().filter(|(truth, _)| truth.is_unwanted());
        let fractions = Ranking::new(
            unwanted.map(|&(truth, mail)| (phishing_fraction(mail), truth == Class::Phishing)),
        );
        let phishing_or_spam = fractions.counts(0.5);
        if phishing_or_spam.rows() == 0 {
            return None;
        }
        let verdicts =
            || labelled.iter().map(|&(truth, mail)| (truth, mail.verdict(config.threshold)));
        let clusters = labelled.iter().map(|(_, mail)| mail.cluster);
        let [macro_f1] = config.bootstrap().estimate(clusters, |copies| {
            let mut resample = Confusion::default();
            for ((truth, verdict), &copies) in verdicts().zip(copies) {
                resample.add(truth, verdict, copies.into());
            }
            let complete = Class::ALL.iter().all(|&class| resample.class(class).positives() > 0);
            [resample.macro_f1().filter(|_| complete)]
        });
        Some(Self {
            confusion: verdicts().collect(),
            macro_f1,
            argmax: labelled
                .iter()
                .map(|&(truth, mail)| (truth, argmax(mail.probabilities)))
                .collect(),
            phishing_or_spam,
            phishing_or_spam_roc_auc: fractions.roc_auc(),
        })
    }
}

/// The likeliest class; of equals, the first.
pub(super) fn argmax(probabilities: Probabilities) -> Class {
    let likelier =
        |best, next| if probabilities.of(next) > probabilities.of(best) { next } else { best };
    Class::ALL.into_iter().fold(Class::Legitimate, likelier)
}

fn phishing_fraction(mail: &Scored) -> f64 {
    let unwanted = mail.score();
    if unwanted > 0.0 { mail.probabilities.of(Class::Phishing) / unwanted } else { 0.5 }
}
