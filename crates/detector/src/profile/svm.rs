//! Separates a profile's unwanted examples from its legitimate ones: a linear support vector
//! machine without a bias, fitted by dual coordinate descent.

use std::collections::HashMap;

const EPOCH_COUNT: usize = 12;
/// The L2 penalty on the dual coefficients. A larger value gives a smoother fit.
const SLACK: f64 = 0.25;
/// Added to each word count, so that two short messages are not similar by chance.
const PRIOR_WORD_COUNT: usize = 2;

/// One training example.
pub(super) struct Row {
    /// Its distinct word hashes.
    pub(super) words: Vec<u32>,
    pub(super) is_unwanted: bool,
}

/// The similarity of two messages is their shared word count times the inverse norm of each, which
/// is nearly their cosine.
pub(super) fn inverse_norm(word_count: usize) -> f64 {
    ((word_count + PRIOR_WORD_COUNT) as f64).sqrt().recip()
}

/// Returns the dual coefficient of each row. Weighted by similarity, they sum to about 1 for an
/// unwanted example and -1 for a legitimate one. All are 0 if `rows` has only one class.
pub(super) fn fit_coefficients(rows: &[Row]) -> Vec<f64> {
    let unwanted_count = rows.iter().filter(|row| row.is_unwanted).count();
    let class_counts = [rows.len() - unwanted_count, unwanted_count];
    let mut coefficients = vec![0.0; rows.len()];
    if class_counts.contains(&0) {
        return coefficients;
    }
    let mut column_by_word = HashMap::new();
    let mut assign_column = |word: &u32| {
        let next = column_by_word.len();
        *column_by_word.entry(*word).or_insert(next)
    };
    let row_columns: Vec<Vec<usize>> =
        rows.iter().map(|row| row.words.iter().map(&mut assign_column).collect()).collect();
    let mut weights = vec![0.0; column_by_word.len()];
    for _ in 0..EPOCH_COUNT {
        for ((columns, row), coefficient) in row_columns.iter().zip(rows).zip(&mut coefficients) {
            let sign = if row.is_unwanted { 1.0 } else { -1.0 };
            let scale = inverse_norm(columns.len());
            // The majority class gets more slack, which balances the classes.
            let class_count = class_counts[usize::from(row.is_unwanted)];
            let slack = SLACK * 2.0 * class_count as f64 / rows.len() as f64;
            let score = scale * columns.iter().map(|&column| weights[column]).sum::<f64>();
            let optimum = *coefficient + (sign - score - slack * *coefficient) / (1.0 + slack);
            let step = sign * (sign * optimum).max(0.0) - *coefficient;
            *coefficient += step;
            columns.iter().for_each(|&column| weights[column] += step * scale);
        }
    }
    coefficients
}
