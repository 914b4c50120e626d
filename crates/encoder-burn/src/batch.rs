//! Sequences of token ids, padded to one length.

use std::{fmt::Debug, sync::Arc};

use burn::tensor::{Device, Int, Tensor, TensorData};

use crate::Block;

/// The id of the padding token.
pub(crate) const PADDING: u32 = 0;

/// The forward pass of one block. It is deterministic, so it can be recomputed.
pub type BlockForward = Box<dyn Fn(&Block, Tensor<2>) -> Tensor<2> + Send>;

/// A hook around each block, for memory accounting and activation checkpointing in a trainer.
pub trait BlockRunner: Debug + Send + Sync {
    /// Returns the values of `forward(block, hidden)`.
    fn run(&self, block: &Block, hidden: Tensor<2>, forward: BlockForward) -> Tensor<2>;
}

/// Integer indices on the device, with a host copy that avoids reading them back.
#[derive(Clone, Debug)]
pub(crate) struct Indices {
    pub on_device: Tensor<1, Int>,
    pub host: Arc<[u32]>,
}

impl Indices {
    pub fn new(values: impl IntoIterator<Item = usize>, device: &Device) -> Self {
        let host: Arc<[u32]> = values.into_iter().map(|value| value as u32).collect();
        let values: Vec<i32> = host.iter().map(|&value| value as i32).collect();
        Self { on_device: Tensor::from_data(TensorData::new(values, [host.len()]), device), host }
    }
}

/// The input of a forward pass. Position `p` of sequence `s` is row `s × padded_length + p`.
///
/// It holds all that a pass needs from the host, so a pass itself uploads nothing.
#[derive(Clone, Debug)]
pub struct Batch {
    pub(crate) ids: Indices,
    pub(crate) lengths: Indices,
    /// The first row of each sequence.
    pub(crate) starts: Indices,
    /// Each row's weight in mean pooling: 1 / length, or 0 for padding.
    pub(crate) pooling_weights: Tensor<1>,
    padded_length: usize,
    pub(crate) runner: Option<Arc<dyn BlockRunner>>,
}

impl Batch {
    /// Pads `sequences` to the longest, rounded up to a `multiple`.
    ///
    /// # Panics
    /// If there is no sequence, or one is empty.
    pub fn new(sequences: &[impl AsRef<[u32]>], multiple: usize, device: &Device) -> Self {
        let lengths: Vec<usize> = sequences.iter().map(|ids| ids.as_ref().len()).collect();
        assert!(!lengths.contains(&0), "a sequence is empty");
        let max_length = lengths.iter().max().expect("a batch has a sequence");
        let padded_length = max_length.next_multiple_of(multiple);
        let rows = lengths.len() * padded_length;
        let (mut ids, mut pooling_weights) = (vec![PADDING; rows], vec![0.0; rows]);
        let starts = (0..rows).step_by(padded_length);
        for (start, sequence) in starts.clone().zip(sequences.iter().map(AsRef::as_ref)) {
            ids[start..][..sequence.len()].copy_from_slice(sequence);
            pooling_weights[start..][..sequence.len()].fill((sequence.len() as f32).recip());
        }
        Self {
            ids: Indices::new(ids.into_iter().map(|id| id as usize), device),
            lengths: Indices::new(lengths, device),
            starts: Indices::new(starts, device),
            pooling_weights: Tensor::from_data(TensorData::new(pooling_weights, [rows]), device),
            padded_length,
            runner: None,
        }
    }

    /// The same batch, with its blocks run by `runner`, or directly.
    pub fn with_runner(self, runner: Option<Arc<dyn BlockRunner>>) -> Self {
        Self { runner, ..self }
    }

    /// The number of rows of each sequence, padding included.
    pub fn padded_length(&self) -> usize {
        self.padded_length
    }
}
