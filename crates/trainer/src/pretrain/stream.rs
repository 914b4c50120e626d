//! The pretraining text as one run of token ids, tokenized once and kept in the run's directory.

use std::path::Path;

use burn::{
    module::Param,
    tensor::{Device, Tensor, TensorData},
};
use phishcheck_bpe::SEP;
use phishcheck_corpus::Row;
use phishcheck_store::{self as store, Digest};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Inputs, PretrainConfig, TrainError};

const VERSION: u32 = 1;
const TOKENS: &str = "stream.bin";
const INDEX: &str = "stream.json";

/// Documents, each followed by `[SEP]`.
pub(crate) struct Stream {
    pub ids: Vec<u32>,
    /// Where the documents that are held out for validation start.
    pub validation_start: usize,
}

#[derive(Serialize, Deserialize)]
struct Index {
    version: u32,
    inputs: Digest,
    tokens: Digest,
    #[serde(rename = "held_back")]
    validation_start: usize,
}

impl Stream {
    /// The cached stream if it is complete and made from these inputs, or else a new one.
    pub fn cached(
        inputs: &Inputs,
        config: &PretrainConfig,
        directory: &Path,
    ) -> Result<Self, TrainError> {
        let key = Digest::of_value(&(
            inputs.split_digest("pretraining"),
            config.train_text.then(|| (inputs.split_digest("train"), config.synthetic)),
            inputs.tokenizer.digest(),
            config.tokens_per_document,
        ));
        if let Some(stream) = Self::read(directory, key) {
            return Ok(stream);
        }
        let stream = Self::tokenize(inputs, config)?;
        let bytes = bytemuck::cast_slice(&stream.ids);
        store::write(&directory.join(TOKENS), bytes)?;
        let (tokens, validation_start) = (Digest::of(bytes), stream.validation_start);
        let index = Index { version: VERSION, inputs: key, tokens, validation_start };
        store::write_json(&directory.join(INDEX), &index)?;
        Ok(stream)
    }

    fn read(directory: &Path, key: Digest) -> Option<Self> {
        let index: Index = store::read_json(&directory.join(INDEX)).ok()?;
        (index.version == VERSION && index.inputs == key).then_some(())?;
        let bytes = store::read(&directory.join(TOKENS)).ok()?;
        (Digest::of(&bytes) == index.tokens).then(|| Self {
            ids: bytemuck::pod_collect_to_vec(&bytes),
            validation_start: index.validation_start,
        })
    }

    fn tokenize(inputs: &Inputs, config: &PretrainConfig) -> Result<Self, TrainError> {
        let train = config.train_text.then(|| inputs.corpus.train()).transpose()?;
        let pretraining = inputs.corpus.pretraining()?;
        let documents: Vec<&Row> = (train.iter().flat_map(|train| train.rows()))
            .filter(|row| config.synthetic || !row.synthetic)
            .chain(pretraining.rows())
            .collect();
        if documents.len() < 2 {
            return Err(TrainError::TooLittleData(
                "pretraining needs unlabelled mail in the corpus, or train_text switched on",
            ));
        }
        let (train_documents, validation_documents) =
            documents.split_at(documents.len() * 99 / 100);
        let limit = config.tokens_per_document.unwrap_or(usize::MAX);
        let join = |documents: &[&Row]| -> Vec<u32> {
            (documents.par_iter().map(|row| inputs.tokenizer.ids(row, limit)))
                .filter(|ids| !ids.is_empty())
                .flat_map_iter(|ids| ids.into_iter().chain([SEP]))
                .collect()
        };
        let mut ids = join(train_documents);
        let start = ids.len();
        ids.extend(join(validation_documents));
        Ok(Self { ids, validation_start: start })
    }

    /// The decoder bias that, alone, predicts how common each token is.
    pub fn log_frequencies(&self, vocabulary: usize, device: &Device) -> Param<Tensor<1>> {
        let mut counts = vec![1u64; vocabulary];
        for &id in self.ids[..self.validation_start].iter().filter(|&&id| id != SEP) {
            counts[id as usize] += 1;
        }
        let total = counts.iter().sum::<u64>() as f64;
        let logs = counts.iter().map(|&count| (count as f64 / total).ln() as f32).collect();
        Param::from_data(TensorData::new::<f32, _>(logs, [vocabulary]), device)
    }
}
