//! The partial-label loss: `-log` of the probability on the classes that a row's label allows.

use burn::tensor::{Tensor, TensorData, activation::log_softmax};
use phishcheck_labels::{Class, Label, Probabilities};

/// Added to a log-probability to leave its class out; infinity would make gradients NaN.
const EXCLUDED: f32 = -1e9;

/// What one row should be classified as, and how much that counts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    pub label: Label,
    pub weight: f32,
    pub teacher: Option<Probabilities>,
}

/// The mean loss of `logits`, whose rows have two or three classes.
///
/// With `gamma` above 0 it is the focal loss. `distillation_weight` is the weight of the
/// cross-entropy against the teacher's probabilities.
pub(crate) fn mean_loss(
    logits: Tensor<2>,
    targets: &[Target],
    gamma: f32,
    distillation_weight: f32,
) -> Tensor<1> {
    let ([rows, classes], device) = (logits.dims(), logits.device());
    let table = |columns: usize, cell: &dyn Fn(&Target, usize) -> f32| {
        let cells =
            targets.iter().flat_map(|row| (0..columns).map(move |column| cell(row, column)));
        Tensor::<2>::from_data(TensorData::new(cells.collect(), [rows, columns]), &device)
    };
    let allowed = |target: &Target, class: usize| match classes {
        2 => target.label.is_unwanted() == (class == 1),
        _ => target.label.allows(Class::ALL[class]),
    };
    let log_probabilities = log_softmax(logits, 1);
    let allowed_logs = log_probabilities.clone()
        + table(classes, &|row, column| if allowed(row, column) { 0.0 } else { EXCLUDED });
    let largest = allowed_logs.clone().detach().max_dim(1);
    let log_mass = (allowed_logs - largest.clone()).exp().sum_dim(1).log() + largest;

    let mut loss = log_mass.clone().neg();
    if gamma > 0.0 {
        // The floor keeps the power's slope finite where the prediction is already certain.
        loss = loss * (log_mass.exp().neg() + 1.0).clamp_min(1e-12).powf_scalar(gamma);
    }
    if distillation_weight > 0.0 {
        let teacher_targets = table(classes, &|row, class| match row.teacher {
            Some(teacher) if classes == 2 && class == 1 => teacher.unwanted() as f32,
            Some(teacher) => teacher.to_array()[class] as f32,
            None => 0.0,
        });
        loss = loss * (1.0 - distillation_weight)
            - (log_probabilities * teacher_targets).sum_dim(1) * distillation_weight;
    }
    (loss * table(1, &|row, _| row.weight)).mean()
}

/// Inverse-frequency weights in the order of [`Label::ALL`], with a mean of one over the rows.
/// An `unwanted` row weighs as a member of one class that pools everything not legitimate.
pub(crate) fn label_weights(rows: impl Iterator<Item = (Label, f64)>) -> [f32; 4] {
    let mut counts = [0.0; 4];
    rows.for_each(|(label, count)| counts[label as usize] += count);
    let [legitimate, phishing, spam, unwanted] = counts;
    let weights = [legitimate, phishing, spam, phishing + spam + unwanted]
        .map(|size| if size > 0.0 { size.recip() } else { 0.0 });
    let total: f64 = counts.iter().zip(weights).map(|(count, weight)| count * weight).sum();
    weights.map(|weight| (weight * counts.iter().sum::<f64>() / total) as f32)
}

#[cfg(test)]
mod tests {
    use burn::tensor::Device;

    use super::*;

    fn target(label: Label) -> Target {
        Target { label, weight: 1.0, teacher: None }
    }

    fn loss_of(probabilities: &[f32], target: Target, gamma: f32, distillation_weight: f32) -> f32 {
        let data = TensorData::new(probabilities.to_vec(), [1, probabilities.len()]);
        let logits = Tensor::<2>::from_data(data, &Device::flex()).log() + 3.0;
        mean_loss(logits, &[target], gamma, distillation_weight).into_scalar()
    }

    #[test]
    fn each_variant_matches_its_formula() {
        let (three, two) = (&[0.5, 0.3, 0.2][..], &[0.75, 0.25][..]);
        let nats = |mass: f32| -mass.ln();
        let spam = target(Label::Spam);
        let teacher_targets = Target { teacher: Some(Probabilities::new([0.1, 0.2, 0.7])), ..spam };
        let teacher_loss = 0.1 * nats(0.5) + 0.2 * nats(0.3) + 0.7 * nats(0.2);
        let cases = [
            (three, target(Label::Phishing), 0.0, 0.0, nats(0.3)),
            (three, target(Label::Unwanted), 0.0, 0.0, nats(0.5)),
            (two, spam, 0.0, 0.0, nats(0.25)),
            (two, target(Label::Legitimate), 0.0, 0.0, nats(0.75)),
            (three, Target { weight: 2.5, ..spam }, 0.0, 0.0, 2.5 * nats(0.2)),
            (three, spam, 2.0, 0.0, 0.64 * nats(0.2)),
            (three, spam, 1e-7, 0.0, nats(0.2)),
            (three, teacher_targets, 0.0, 0.25, 0.75 * nats(0.2) + 0.25 * teacher_loss),
            (two, teacher_targets, 0.0, 1.0, 0.1 * nats(0.75) + 0.9 * nats(0.25)),
        ];
        for (probabilities, target, gamma, distillation_weight, expected) in cases {
            let actual = loss_of(probabilities, target, gamma, distillation_weight);
            assert!((actual - expected).abs() < 1e-5, "{target:?}: {actual}, not {expected}");
        }
    }

    #[test]
    fn certain_predictions_right_or_wrong_have_finite_gradients() {
        let logits = [[200.0, -200.0, -200.0], [200.0, -200.0, -190.0]];
        let logits = Tensor::<2>::from_floats(logits, &Device::flex().autodiff()).require_grad();
        let targets = [target(Label::Legitimate), target(Label::Unwanted)];
        let gradients = mean_loss(logits.clone(), &targets, 0.5, 0.0).backward();
        let actual = logits.grad(&gradients).unwrap().try_into_vec_as::<f32>().unwrap();
        for (actual, expected) in actual.into_iter().zip([0.0, 0.0, 0.0, 0.5, 0.0, -0.5]) {
            assert!((actual - expected).abs() < 1e-4, "{actual}, not {expected}");
        }
    }

    #[test]
    fn unwanted_rows_weigh_as_the_pool() {
        let weights = label_weights(Label::ALL.into_iter().zip([60.0, 10.0, 10.0, 20.0]));
        let expected = [60.0, 10.0, 10.0, 40.0].map(|size: f32| 100.0 / 3.5 / size);
        assert!(
            weights.iter().zip(expected).all(|(actual, expected)| (actual - expected).abs() < 1e-5)
        );
    }
}
