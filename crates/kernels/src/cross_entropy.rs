//! Cross-entropy straight from logits; over a vocabulary it is a large fraction of pretraining.

use crate::{Cpu, lanes};

impl Cpu {
    /// The mean of `-log softmax(row)[target]`, with one row of `logits` for each target.
    pub fn cross_entropy(self, logits: &[f32], targets: &[u32]) -> f32 {
        let width = logits.len() / targets.len();
        let mut losses = vec![0.0; targets.len()];
        let rows = losses.iter_mut().zip(logits.chunks_exact(width)).zip(targets).collect();
        crate::tasks::run(rows, true, |((loss, row), &target): ((&mut f32, &[f32]), &u32)| {
            self.vectorised(
                #[inline(always)]
                || {
                    let maximum = lanes::max(row);
                    let total = lanes::sum(
                        row,
                        #[inline(always)]
                        |logit| lanes::exp(logit - maximum),
                    );
                    *loss = maximum + total.ln() - row[target as usize];
                },
            );
        });
        losses.iter().sum::<f32>() / targets.len() as f32
    }

    /// The gradient of `logits`, given that of [`Cpu::cross_entropy`]'s result.
    pub fn cross_entropy_backward(
        self,
        logits: &[f32],
        targets: &[u32],
        gradient: f32,
    ) -> Vec<f32> {
        let width = logits.len() / targets.len();
        let scale = gradient / targets.len() as f32;
        let (output, _) = self.collect_chunks(
            logits.len(),
            width,
            #[inline(always)]
            |offset, chunk| {
                chunk.copy_from_slice(&logits[offset..][..chunk.len()]);
                for (row, &target) in chunk.chunks_exact_mut(width).zip(&targets[offset / width..])
                {
                    let maximum = lanes::max(row);
                    lanes::update(
                        row,
                        #[inline(always)]
                        |logit| lanes::exp(logit - maximum),
                    );
                    let reciprocal_sum = scale / lanes::sum(row, |value| value);
                    lanes::update(row, |value| value * reciprocal_sum);
                    row[target as usize] -= scale;
                }
            },
        );
        output
    }
}
