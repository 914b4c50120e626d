//! The loop's own step, on given tokens and without a directory: for benchmarks and the smoke test.

use burn::tensor::Device;
use phishcheck_encoder_burn::{EncoderConfig, MaskedLm};
use phishcheck_labels::Label;

use crate::{
    FinetuneConfig, OutOfMemory, PretrainConfig, StepReport, TrainError,
    config::{Hyperparameters, require},
    engine::{Batches, Objective, Step, TrainState},
    finetune::{self, PartialLabels, Tokenized},
    pretrain::{MaskedTokens, Stream},
};

type Stepper = dyn FnMut() -> Result<StepReport, OutOfMemory>;

/// An untrained network that takes exactly the steps of a run (batch, forward, loss, backward,
/// clip, optimiser), at the config's peak rate throughout.
pub struct StepRunner(Box<Stepper>);

impl StepRunner {
    /// Pretraining on `text`, which is cut into the config's windows.
    ///
    /// # Errors
    ///
    /// Fails if `config` is invalid, or the token ids are too few, special or outside the
    /// vocabulary.
    pub fn masked_lm(
        shape: &EncoderConfig,
        config: &PretrainConfig,
        text: &[u32],
        device: &Device,
    ) -> Result<Self, TrainError> {
        config.check(shape)?;
        check_ids(text, shape)?;
        let window = config.window(shape);
        let ids = [text, &text[..window.min(text.len())]].concat();
        let stream = Stream { ids, validation_start: text.len() };
        let objective = MaskedTokens::new(stream, config, window, shape.vocabulary)?;
        let network = MaskedLm::new(*shape, config.seed, &device.clone().autodiff());
        Ok(Self::new(objective, network, config.hyperparameters(), device))
    }

    /// Fine-tuning on `messages`, each of which gains `[CLS]` and `[SEP]`. The labels alternate.
    ///
    /// # Errors
    ///
    /// Fails if `config` is invalid, or the token ids are too few, special or outside the
    /// vocabulary.
    pub fn classifier(
        shape: &EncoderConfig,
        config: &FinetuneConfig,
        messages: &[Vec<u32>],
        device: &Device,
    ) -> Result<Self, TrainError> {
        config.check(shape)?;
        check_ids(&messages.concat(), shape)?;
        let train = (messages.iter().zip(Label::ALL.into_iter().cycle()))
            .map(|(ids, label)| Tokenized::new(ids.clone(), label))
            .collect();
        let objective =
            PartialLabels::new(train, Vec::new(), config, None, shape.max_sequence_length);
        let network = finetune::classifier(config, shape, None, &device.clone().autodiff())?;
        Ok(Self::new(objective, network, config.hyperparameters(), device))
    }

    fn new<O: Objective + 'static>(
        objective: O,
        network: O::Network,
        hyperparameters: Hyperparameters,
        device: &Device,
    ) -> Self {
        let (mut train_state, mut batches) =
            (TrainState::new(network, &hyperparameters, device), Batches::new(objective));
        let mut next = Step { done: 0, rate: hyperparameters.rate, averages: false };
        Self(Box::new(move || {
            let report = train_state.step(&mut batches, next)?;
            next.done += 1;
            Ok(report)
        }))
    }

    /// Takes one optimiser step.
    ///
    /// # Errors
    ///
    /// Returns [`OutOfMemory`] if an allocation fails or `memory_cap_gib` is exceeded.
    pub fn step(&mut self) -> Result<StepReport, OutOfMemory> {
        self.0()
    }
}

fn check_ids(ids: &[u32], shape: &EncoderConfig) -> Result<(), TrainError> {
    let ordinary = phishcheck_bpe::SPECIAL_TOKENS as usize..shape.vocabulary;
    require(!ids.is_empty(), "the token count", 0, "at least 1")?;
    ids.iter()
        .find(|&&id| !ordinary.contains(&(id as usize)))
        .map_or(Ok(()), |id| require(false, "token ids", id, format!("in {ordinary:?}")))
}
