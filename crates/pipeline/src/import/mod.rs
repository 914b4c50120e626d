//! Makes a model directory or a pretrained encoder from weights that PyTorch trained.

mod names;
mod tensors;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use phishcheck_bpe::Tokenizer;
use phishcheck_encoder_burn::{
    Classifier, DeviceChoice, Precision, Weights, open_device, to_safetensors,
};
use phishcheck_model::{ModelParts, TOKENIZER_FILE, WEIGHTS_FILE};
use phishcheck_store::{self as store, Digest};
use serde_json::json;

use self::{names::NameMap, tensors::Tensors};
use crate::{Pipeline, PipelineError, error::Result, overrides::read_toml};

/// The modules on top of an encoder, which a pretrained encoder omits.
const HEAD_MODULES: [&str; 5] = ["transform", "ln", "bias", "pool", "head"];

/// What an import makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ImportKind {
    /// A model directory, from a classifier.
    #[default]
    Model,
    /// An encoder to fine-tune, from any network that has one.
    Pretrained,
}

/// The arguments of [`Pipeline::import`].
#[derive(Clone, Debug, Default)]
pub struct ImportOptions {
    /// A `.safetensors` file, or a file that `torch.save` wrote.
    pub weights_file: PathBuf,
    /// Default: `tokenizer.json` beside the weights.
    pub tokenizer_file: Option<PathBuf>,
    /// A TOML file that maps this project's tensor names to the file's.
    pub names_file: Option<PathBuf>,
    /// Reads only the tensors under this key, such as `state_dict`.
    pub key: Option<String>,
    /// What to make.
    pub kind: ImportKind,
    /// A directory that does not exist. Default: `imported/KIND` in the output directory.
    pub target_directory: Option<PathBuf>,
}

impl Pipeline {
    /// Imports weights that have the configuration's shape. No code in their file is run.
    ///
    /// # Errors
    /// If the target exists, a file is unreadable, or tensors do not match; those are logged first.
    pub fn import(&self, options: &ImportOptions) -> Result<()> {
        let (path, kind, config) = (&options.weights_file, options.kind, &self.config);
        let (name, next_command, shape, omitted) = match kind {
            ImportKind::Model => {
                ("model", "evaluate", config.finetune.shape(&config.shape()), &[][..])
            }
            ImportKind::Pretrained => ("pretrained", "finetune", config.shape(), &HEAD_MODULES[..]),
        };
        let target = options
            .target_directory
            .clone()
            .unwrap_or_else(|| self.output_path("imported").join(name));
        ensure!(
            !target.exists(),
            "{} exists: remove it, or name another with --into",
            target.display()
        );
        let map: NameMap =
            options.names_file.as_deref().map(read_toml).transpose()?.unwrap_or_default();
        let tensors = Tensors::read(path, options.key.as_deref())?;
        let tokenizer_file =
            options.tokenizer_file.clone().unwrap_or_else(|| path.with_file_name(TOKENIZER_FILE));
        let tokenizer = self.read_tokenizer(&tokenizer_file)?;

        let (head, device) = (config.finetune.head(), open_device(DeviceChoice::Cpu)?);
        let mut expected = list_shapes(&Classifier::new(shape, head, 0, &device));
        expected.retain(|name, _| kind == ImportKind::Model || name.starts_with("encoder."));
        let config_file = self.options.config_file.display();
        let mismatch = &format!("{} does not fit the model of {config_file}", path.display());
        let renamed = (map.apply(tensors, &expected, omitted, |message| self.log(message)))
            .map_err(PipelineError::context(mismatch))?;
        let mut weights =
            Weights::parse(&renamed, &device).map_err(PipelineError::loading(path))?;

        let (preprocessing, source) = (config.model.preprocessing, Digest::of_file(path)?);
        store::replace_directory(&target, |new| match kind {
            ImportKind::Model => {
                let classifier =
                    weights.classifier(shape, head).map_err(PipelineError::context(mismatch))?;
                let record = json!({ "dials": { "imported": source } });
                let config = config.export.to_model_config(preprocessing, record);
                ModelParts { config, tokenizer, classifier: classifier.into(), ngrams: None }
                    .write(new)?;
                self.finish_model(new, None).map(drop)
            }
            ImportKind::Pretrained => {
                weights.encoder(shape).map_err(PipelineError::context(mismatch))?;
                store::write(&new.join(WEIGHTS_FILE), &renamed)?;
                config.encoder_metadata().with("imported", &source).write(&tokenizer, new)
            }
        })?;

        self.log(format!(
            "Imported {} tensors. No shape shows these, so the config decided: {} attention heads, \
             {preprocessing:?} text, {:?} pooling.\nNext: `{} --{name} {}`",
            expected.len(),
            shape.heads,
            head.pooling,
            self.format_command(next_command),
            target.display()
        ));
        Ok(())
    }

    fn read_tokenizer(&self, path: &Path) -> Result<Tokenizer> {
        let tokenizer =
            Tokenizer::from_json(&store::read(path)?).map_err(PipelineError::loading(path))?;
        let (actual, max) = (tokenizer.vocabulary(), self.config.tokenizer.vocabulary);
        let (path, config_file) = (path.display(), self.options.config_file.display());
        ensure!(
            actual <= max,
            "{path} has {actual} tokens, and the vocabulary of {config_file} is {max}"
        );
        Ok(tokenizer)
    }
}

/// The name and shape of each tensor of `network`.
fn list_shapes(network: &Classifier) -> BTreeMap<String, Vec<usize>> {
    let bytes = to_safetensors(network, Precision::Bf16);
    let index = safetensors::SafeTensors::deserialize(&bytes).expect("it was just serialised");
    index.iter().map(|(name, tensor)| (name.to_owned(), tensor.shape().to_vec())).collect()
}
