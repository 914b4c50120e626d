//! Where a network's parameters come from: a seed or a file. The network is built the same way
//! from either, and asks for each parameter by its PyTorch name.

use std::{convert::Infallible, f32::consts::TAU};

use burn::{
    module::{Param, ParamId},
    tensor::{Device, Tensor, TensorData},
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const INITIAL_DEVIATION: f32 = 0.02;

/// What a parameter holds before training.
#[derive(Clone, Copy)]
pub enum Initial {
    Constant(f32),
    Normal,
}

pub trait Source {
    type Error;

    fn parameter<const D: usize>(
        &mut self,
        name: &str,
        shape: [usize; D],
        initial: Initial,
    ) -> Result<Param<Tensor<D>>, Self::Error>;
}

/// Fresh parameters. Each is made on first use, so counting those of a large model is free.
pub struct Seeded<'a> {
    random: ChaCha8Rng,
    device: &'a Device,
}

impl<'a> Seeded<'a> {
    pub fn new(seed: u64, device: &'a Device) -> Self {
        Self { random: ChaCha8Rng::seed_from_u64(seed), device }
    }
}

impl Source for Seeded<'_> {
    type Error = Infallible;

    fn parameter<const D: usize>(
        &mut self,
        _: &str,
        shape: [usize; D],
        initial: Initial,
    ) -> Result<Param<Tensor<D>>, Infallible> {
        let seed = self.random.random();
        let make = move |device: &Device, require_grad: bool| {
            let count = shape.iter().product();
            let values = match initial {
                Initial::Constant(value) => vec![value; count],
                Initial::Normal => normal(seed, count),
            };
            let tensor = Tensor::from_data(TensorData::new(values, shape), device);
            if require_grad && device.is_autodiff() { tensor.require_grad() } else { tensor }
        };
        Ok(Param::uninitialized(ParamId::new(), make, self.device.clone(), true, shape.into()))
    }
}

/// The Box-Muller transform.
fn normal(seed: u64, count: usize) -> Vec<f32> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut values = vec![0.0; count];
    for pair in values.chunks_mut(2) {
        let radius = INITIAL_DEVIATION * (-2.0 * (1.0 - random.random::<f32>()).ln()).sqrt();
        let (sine, cosine) = (TAU * random.random::<f32>()).sin_cos();
        pair.copy_from_slice(&[radius * sine, radius * cosine][..pair.len()]);
    }
    values
}
