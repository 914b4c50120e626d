//! Stubs of the items of `phishcheck-gpu`, for a build without it. [`Gpu`] is uninhabited.

#![allow(missing_docs, reason = "the real items have them")]

use std::sync::Arc;

use burn::tensor::{DType, Device, Int, Tensor};
use phishcheck_kernels::{Activation, AdamW, DropoutMask};

use crate::{Classifier, ForwardOptions};

#[derive(Clone, Copy, Debug)]
pub enum Gpu {}

impl Gpu {
    pub fn of(_: &Device) -> Option<Self> {
        None
    }

    pub fn linear(
        self,
        _: Tensor<2>,
        _: Tensor<2>,
        _: Tensor<1>,
        _: Activation,
        _: Option<DropoutMask>,
        _: Option<Tensor<2>>,
    ) -> Tensor<2> {
        match self {}
    }

    pub fn layer_norm(self, _: Tensor<2>, _: Tensor<1>, _: Tensor<1>, _: DType) -> Tensor<2> {
        match self {}
    }

    pub fn attention(self, _: Tensor<2>, _: &Tensor<1, Int>, _: usize) -> Tensor<2> {
        match self {}
    }

    pub fn dropout(self, _: Tensor<2>, _: DropoutMask) -> Tensor<2> {
        match self {}
    }

    pub fn select(self, _: Tensor<2>, _: &Tensor<1, Int>, _: Arc<[u32]>) -> Tensor<2> {
        match self {}
    }

    pub fn cross_entropy(self, _: Tensor<2>, _: &[u32]) -> Tensor<2> {
        match self {}
    }

    pub fn adamw(self, _: AdamW, _: [Tensor<1>; 3], _: Tensor<1>) -> [Tensor<1>; 3] {
        match self {}
    }

    pub fn sum_of_squares(self, _: &[Tensor<1>]) -> Tensor<1> {
        match self {}
    }
}

#[derive(Debug)]
pub struct GraphCache(Gpu);

impl GraphCache {
    pub fn new(gpu: Gpu) -> Self {
        Self(gpu)
    }

    pub fn logits(&self, _: &Classifier, _: &[u32], _: &ForwardOptions) -> Vec<f32> {
        match self.0 {}
    }
}

pub fn configure_gpu_runtime() {}

pub fn with_gpu_lock<T>(_: &Device, work: impl FnOnce() -> T) -> T {
    work()
}
