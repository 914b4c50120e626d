//! Masked-language pretraining.

mod objective;
mod stream;

use std::path::Path;

use phishcheck_encoder_burn::MaskedLm;
use phishcheck_store::Digest;

use crate::{
    Inputs, Outcome, PretrainConfig, Session, TrainError,
    engine::{self, Job},
    finetune::load_encoder,
};
pub(crate) use objective::MaskedTokens;
pub(crate) use stream::Stream;

/// Starts or resumes pretraining in the session's directory. A complete run returns at once.
///
/// # Errors
///
/// Fails if `config` is invalid, the corpus has too little data, the directory is locked or holds a
/// run with other settings, or a file cannot be read or written.
pub fn pretrain(
    inputs: &Inputs,
    config: &PretrainConfig,
    session: &Session,
) -> Result<Outcome, TrainError> {
    pretrain_from(None, inputs, config, session)
}

/// [`pretrain`], starting from the encoder in a safetensors file in place of random weights.
///
/// # Errors
///
/// As [`pretrain`], or if `start` cannot be loaded.
pub fn pretrain_from(
    start: Option<&Path>,
    inputs: &Inputs,
    config: &PretrainConfig,
    session: &Session,
) -> Result<Outcome, TrainError> {
    config.check(inputs.shape)?;
    let hyperparameters = config.hyperparameters();
    let splits: &[_] = if config.train_text { &["pretraining", "train"] } else { &["pretraining"] };
    let settings = inputs
        .settings(config, &hyperparameters, splits)?
        .with("pretrained weights", start.map(Digest::of_file).transpose()?);
    engine::run(
        Job { name: "pretrain", hyperparameters, settings, patience: 0 },
        session,
        |device| {
            let stream = Stream::cached(inputs, config, session.directory)?;
            let mut network = MaskedLm::new(*inputs.shape, config.seed, device);
            if let Some(path) = start {
                network.encoder = load_encoder(path, inputs.shape, device)?;
            }
            if config.frequency_bias {
                network.bias = stream.log_frequencies(inputs.shape.vocabulary, device);
            }
            let vocabulary = inputs.tokenizer.tokenizer().vocabulary();
            Ok((
                MaskedTokens::new(stream, config, config.window(inputs.shape), vocabulary)?,
                network,
            ))
        },
    )
}
