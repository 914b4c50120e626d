//! Logistic regression whose log-odds is the log-sum-exp of linear branches.
//!
//! The odds of the branches add up, so any one of them can raise the result and none can lower it.
//! With one branch it is ordinary logistic regression.

/// The L2 penalty towards the initial weights, relative to a total sample weight of 1. It keeps
/// the weights finite on separable samples.
const RIDGE: f64 = 2e-5;
const ITERATIONS: usize = 600;
const LEARNING_RATE: f64 = 0.1;
const BETAS: [f64; 2] = [0.9, 0.99];

/// One weighted observation for [`fit_branches`].
#[derive(Clone, Debug)]
pub struct BranchSample {
    /// The inputs of every branch, concatenated. The last input of each is the constant 1.
    pub inputs: Vec<f64>,
    /// The label.
    pub is_positive: bool,
    /// The relative weight in the loss.
    pub weight: f64,
}

/// The logistic function.
pub fn sigmoid(log_odds: f64) -> f64 {
    (1.0 + (-log_odds).exp()).recip()
}

/// `ln(sum(exp(values)))`, without overflow.
pub fn log_sum_exp(values: &[f64]) -> f64 {
    let max = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    max + values.iter().map(|value| (value - max).exp()).sum::<f64>().ln()
}

/// Minimises the weighted log loss by projected full-batch Adam, starting from `initial`.
///
/// Each branch has `input_count` weights. All but the last, its bias, stay non-negative, so the
/// result is monotonic in every input.
pub fn fit_branches(samples: &[BranchSample], initial: &[f64], input_count: usize) -> Vec<f64> {
    let total_weight: f64 = samples.iter().map(|sample| sample.weight).sum();
    let mut weights = initial.to_vec();
    let mut moments = vec![[0.0; 2]; weights.len()];
    let mut odds = vec![0.0; weights.len() / input_count];
    for iteration in 1..=ITERATIONS {
        let mut gradients: Vec<f64> = weights
            .iter()
            .zip(initial)
            .map(|(weight, initial)| RIDGE * (weight - initial))
            .collect();
        for BranchSample { inputs, is_positive, weight } in samples {
            let branches = weights.chunks(input_count).zip(inputs.chunks(input_count));
            for (odds, (weights, inputs)) in odds.iter_mut().zip(branches) {
                let logit: f64 = weights.iter().zip(inputs).map(|(a, b)| a * b).sum();
                *odds = logit.clamp(-200.0, 200.0).exp();
            }
            let total_odds: f64 = odds.iter().sum();
            let error = total_odds / (1.0 + total_odds) - f64::from(*is_positive);
            let factor = error * weight / total_weight / total_odds;
            let branches = gradients.chunks_mut(input_count).zip(inputs.chunks(input_count));
            for (odds, (gradients, inputs)) in odds.iter().zip(branches) {
                for (gradient, input) in gradients.iter_mut().zip(inputs) {
                    *gradient += factor * odds * input;
                }
            }
        }
        let learning_rate = LEARNING_RATE * (1.0 - (iteration - 1) as f64 / ITERATIONS as f64);
        let corrections = BETAS.map(|beta| 1.0 - beta.powi(iteration as i32));
        for (index, ([exp_avg, exp_avg_sq], gradient)) in
            moments.iter_mut().zip(gradients).enumerate()
        {
            *exp_avg += (1.0 - BETAS[0]) * (gradient - *exp_avg);
            *exp_avg_sq += (1.0 - BETAS[1]) * (gradient * gradient - *exp_avg_sq);
            let step = *exp_avg / corrections[0] / ((*exp_avg_sq / corrections[1]).sqrt() + 1e-9);
            let is_bias = (index + 1).is_multiple_of(input_count);
            weights[index] = match is_bias {
                true => weights[index] - learning_rate * step,
                // The other inputs are several times larger than the bias's.
                false => (weights[index] - 0.25 * learning_rate * step).max(0.0),
            };
        }
    }
    weights
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Samples on a grid of two inputs, labelled in proportion to `sigmoid(log_odds(a, b))`.
    fn create_samples(
        log_odds: fn(f64, f64) -> f64,
        inputs: fn(f64, f64) -> Vec<f64>,
    ) -> Vec<BranchSample> {
        let grid = (-6..=6).flat_map(|a| (-6..=6).map(move |b| (f64::from(a), f64::from(b))));
        let create_pair = |(a, b)| {
            let probability = sigmoid(log_odds(a, b));
            [(true, probability), (false, 1.0 - probability)].map(|(is_positive, weight)| {
                BranchSample { inputs: inputs(a, b), is_positive, weight }
            })
        };
        grid.flat_map(create_pair).collect()
    }

    #[track_caller]
    fn assert_close(actual: &[f64], expected: &[f64]) {
        assert!(actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.02), "{actual:?}");
    }

    #[test]
    fn the_fit_recovers_the_branches_that_generated_the_labels() {
        let samples = create_samples(
            |a, b| log_sum_exp(&[0.5 * a - 1.0, 1.2 * b - 3.0]),
            |a, b| vec![a, 1.0, b, 1.0],
        );
        assert_close(&fit_branches(&samples, &[1.0, 0.0, 1.0, 0.0], 2), &[0.5, -1.0, 1.2, -3.0]);
    }

    #[test]
    fn only_a_bias_can_be_negative() {
        let samples = create_samples(|a, b| 0.9 * a - 0.1 * b - 1.0, |a, b| vec![a, b, 1.0]);
        let weights = fit_branches(&samples, &[0.5, 0.5, 0.0], 3);
        assert!(weights[0] > 0.8 && weights[1] == 0.0 && weights[2] < -0.9, "{weights:?}");
    }

    #[test]
    fn log_sum_exp_does_not_overflow() {
        assert_close(&[log_sum_exp(&[1000.0, 1000.0, -1000.0])], &[1000.0 + 2f64.ln()]);
    }
}
