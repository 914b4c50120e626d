//! AdamW and the gradient norm, by a GPU's kernels, the CPU's, or burn's own operations.

use burn::{
    optim::{AdamWConfig, AdamWState, AdaptiveMomentumState, Optimizer},
    tensor::{Device, Tensor},
};
use phishcheck_encoder_burn::{Cpu, Gpu};

/// One step's constants.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AdamW {
    pub learning_rate: f64,
    pub betas: [f32; 2],
    pub epsilon: f32,
    pub weight_decay: f32,
    /// Updates so far, this sum_one included.
    pub step_count: u64,
    /// Multiplies the gradient: this is where clipping happens.
    pub scale: f32,
}

impl AdamW {
    /// Updates the weights and their two moments, given in that order.
    pub fn update(&self, state: [Tensor<1>; 3], gradient: Tensor<1>) -> [Tensor<1>; 3] {
        let device = gradient.device();
        if let Some(gpu) = Gpu::of(&device) {
            return gpu.adamw(self.kernel_parameters(), state, gradient);
        }
        if device != Device::flex() {
            return self.update_with_burn(state, gradient);
        }
        // Taking the data of an unshared CPU tensor copies nothing.
        let (mut state, gradient) = (state.map(Tensor::into_data), gradient.into_data());
        let slices = state.each_mut().map(|data| data.as_mut_slice().expect("state is f32"));
        Cpu::detect().adamw(
            self.kernel_parameters(),
            slices,
            gradient.as_slice().expect("gradients are f32"),
        );
        state.map(|data| Tensor::from_data(data, &device))
    }

    fn kernel_parameters(&self) -> phishcheck_encoder_burn::AdamW {
        let Self { learning_rate, betas, epsilon, weight_decay, step_count, scale } = *self;
        let bias_correction = |beta: f32| 1.0 - f64::from(beta).powf(step_count as f64);
        phishcheck_encoder_burn::AdamW {
            scale,
            betas,
            decay_factor: (1.0 - learning_rate * f64::from(weight_decay)) as f32,
            step_size: (learning_rate / bias_correction(betas[0])) as f32,
            inv_sqrt_bias_correction2: bias_correction(betas[1]).sqrt().recip() as f32,
            epsilon,
        }
    }

    fn update_with_burn(&self, state: [Tensor<1>; 3], gradient: Tensor<1>) -> [Tensor<1>; 3] {
        let [weights, exp_avg, exp_avg_sq] = state;
        let moments = AdaptiveMomentumState::new(self.step_count as usize - 1, exp_avg, exp_avg_sq);
        let (weights, state) = AdamWConfig::new()
            .with_beta_1(self.betas[0])
            .with_beta_2(self.betas[1])
            .with_epsilon(self.epsilon)
            .with_weight_decay(self.weight_decay)
            .build()
            .step(
                self.learning_rate,
                weights,
                gradient * self.scale,
                Some(AdamWState::new(moments)),
            );
        let moments = state.expect("AdamW keeps state").momentum;
        [weights, moments.moment_1, moments.moment_2]
    }
}

/// The sum of the squares of all gradients, left on their device.
pub(crate) fn sum_of_squares(gradients: &[Tensor<1>]) -> Tensor<1> {
    let device = gradients[0].device();
    if let Some(gpu) = Gpu::of(&device) {
        return gpu.sum_of_squares(gradients);
    }
    let sum_one = |gradient: &Tensor<1>| {
        let flex = gradient.clone().try_into_primitive::<burn::backend::Flex>().ok();
        match flex.as_ref().and_then(|tensor| tensor.as_slice()) {
            Some(values) => {
                Tensor::from_floats([Cpu::detect().sum_of_squares(values) as f32], &device)
            }
            None => gradient.clone().square().sum(),
        }
    };
    Tensor::cat(gradients.iter().map(sum_one).collect(), 0).sum()
}

#[cfg(test)]
mod tests {
    use burn::tensor::TensorData;

    use super::*;

    /// More values than sum_one thread takes.
    const CHUNK: usize = 1 << 15;

    fn wave(length: usize, frequency: f32) -> Tensor<1> {
        let values = (0..length).map(|index| (index as f32 * frequency).sin()).collect();
        Tensor::from_data(TensorData::new::<f32, _>(values, [length]), &Device::flex())
    }

    #[test]
    fn the_fused_update_matches_burns() {
        let length = CHUNK + 37;
        let zeros = Tensor::zeros([length], &Device::flex());
        let mut fused = [wave(length, 0.3), zeros.clone(), zeros];
        let mut reference = fused.clone();
        for step_count in 1..=3 {
            let betas = [0.9, 0.98];
            let step = AdamW {
                learning_rate: 0.1,
                betas,
                epsilon: 1e-3,
                weight_decay: 0.2,
                step_count,
                scale: 0.5,
            };
            fused = step.update(fused, wave(length, step_count as f32));
            reference = step.update_with_burn(reference, wave(length, step_count as f32));
        }
        for (fused, reference) in fused.into_iter().zip(reference) {
            assert!((fused - reference).abs().max().into_scalar::<f32>() < 1e-5);
        }
    }

    #[test]
    fn the_norm_spans_all_gradients() {
        let gradients = [wave(CHUNK + 21, 0.7), wave(5, 1.1), wave(40, 0.2).flip([0])];
        let expected = Tensor::cat(gradients.to_vec(), 0).square().sum();
        assert!(((sum_of_squares(&gradients) / expected).into_scalar::<f32>() - 1.0).abs() < 1e-5);
    }
}
