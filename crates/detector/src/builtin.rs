//! The model files that are compiled in.

use phishcheck_features::DomainTable;
use phishcheck_model::ModelFiles;

static DOMAINS: &[u8] = include_bytes!("../builtin/domains.bin");

/// Returns the files of the built-in model.
pub(crate) fn model_files() -> ModelFiles {
    ModelFiles {
        config: include_bytes!("../builtin/config.json").into(),
        tokenizer: include_bytes!("../builtin/tokenizer.json").into(),
        weights: include_bytes!("../builtin/model.safetensors").into(),
        ngrams: Some(include_bytes!("../builtin/ngrams.safetensors").into()),
        domains: Some(DOMAINS.into()),
    }
}

/// Returns the built-in model's domain table, without loading the model.
pub(crate) fn domain_table() -> DomainTable {
    DomainTable::from_bytes(DOMAINS).expect("the built-in domain table is valid")
}
