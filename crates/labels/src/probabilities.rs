//! Three probabilities and the rule that turns them into a verdict.

use serde::{Deserialize, Serialize};

use crate::Class;

/// The probability of "unwanted" from which a message is flagged, unless the caller sets another.
pub const DEFAULT_THRESHOLD: f64 = 0.5;

/// The probability of each [`Class`]; they add up to one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probabilities {
    legitimate: f64,
    phishing: f64,
    spam: f64,
}

impl Probabilities {
    /// Scales non-negative weights, in the order of [`Class::ALL`], to add up to one. At least
    /// one must be above zero.
    pub fn new(weights: [f64; 3]) -> Self {
        let total: f64 = weights.iter().sum();
        let [legitimate, phishing, spam] = weights.map(|weight| weight / total);
        Self { legitimate, phishing, spam }
    }

    /// The softmax of `logits`, in the order of [`Class::ALL`].
    pub fn from_logits(logits: [f64; 3]) -> Self {
        let largest = logits.into_iter().fold(f64::NEG_INFINITY, f64::max);
        Self::new(logits.map(|logit| (logit - largest).exp()))
    }

    /// The three values, in the order of [`Class::ALL`].
    pub fn to_array(self) -> [f64; 3] {
        [self.legitimate, self.phishing, self.spam]
    }

    /// The probability of one class.
    pub fn of(self, class: Class) -> f64 {
        self.to_array()[class.index()]
    }

    /// The threshold rule: phishing plus spam.
    pub fn unwanted(self) -> f64 {
        (self.phishing + self.spam).min(1.0)
    }

    /// Decides the threshold rule first and then the larger of phishing and spam, so that the three-way
    /// confusion matrix folds exactly onto the binary one.
    pub fn verdict(self, threshold: f64) -> Class {
        if self.unwanted() < threshold {
            Class::Legitimate
        } else if self.phishing >= self.spam {
            Class::Phishing
        } else {
            Class::Spam
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_threshold_rule_is_decided_before_the_class() {
        let split = Probabilities::new([0.4, 0.25, 0.35]);
        assert_eq!(split.verdict(DEFAULT_THRESHOLD), Class::Spam);
        assert_eq!(split.verdict(0.7), Class::Legitimate);
    }

    #[test]
    fn extreme_logits_stay_finite() {
        let certain = Probabilities::from_logits([-900.0, 900.0, f64::NEG_INFINITY]);
        assert_eq!(certain.to_array(), [0.0, 1.0, 0.0]);
    }
}
