//! Arithmetic on the log-odds of "unwanted".

use crate::{Class, Probabilities};

/// Returns the log-odds of `probability`; infinite for 0 and 1.
pub(crate) fn logit(probability: f64) -> f64 {
    (probability / (1.0 - probability)).ln()
}

/// Returns the log-odds of phishing or spam against legitimate, which is always finite.
pub(crate) fn to_log_odds(probabilities: Probabilities) -> f64 {
    let [legitimate, phishing, spam] = probabilities.to_array();
    (phishing + spam).max(f64::MIN_POSITIVE).ln() - legitimate.max(f64::MIN_POSITIVE).ln()
}

/// Returns the fraction of the unwanted probability that is phishing.
pub(crate) fn phishing_fraction(probabilities: Probabilities) -> f64 {
    let phishing = probabilities.of(Class::Phishing).max(f64::MIN_POSITIVE);
    phishing / (phishing + probabilities.of(Class::Spam))
}

/// The inverse of [`to_log_odds`] and [`phishing_fraction`].
pub(crate) fn from_log_odds(log_odds: f64, phishing_fraction: f64) -> Probabilities {
    let sigmoid = |value: f64| (1.0 + (-value).exp()).recip();
    let unwanted = sigmoid(log_odds);
    let (phishing, spam) = (unwanted * phishing_fraction, unwanted * (1.0 - phishing_fraction));
    Probabilities::new([sigmoid(-log_odds), phishing, spam])
}

/// Adds `weight` to the log-odds, and keeps the ratio of phishing to spam.
pub(crate) fn add_log_odds(probabilities: Probabilities, weight: f64) -> Probabilities {
    if weight == 0.0 {
        return probabilities;
    }
    from_log_odds(to_log_odds(probabilities) + weight, phishing_fraction(probabilities))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adding_log_odds_multiplies_the_odds_and_keeps_the_class_ratio() {
        let actual = add_log_odds(Probabilities::new([0.8, 0.15, 0.05]), 4.0_f64.ln()).to_array();
        for (actual, expected) in actual.into_iter().zip([0.5, 0.375, 0.125]) {
            assert!((actual - expected).abs() < 1e-12);
        }
    }

    #[test]
    fn certain_probabilities_have_finite_log_odds() {
        for weights in [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]] {
            let shifted = add_log_odds(Probabilities::new(weights), 3.0);
            assert!(to_log_odds(shifted).is_finite(), "{weights:?}");
        }
    }
}
