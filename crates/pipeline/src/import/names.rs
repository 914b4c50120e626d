//! Maps a file's tensors to this project's names, and lists all that does not match.

use std::collections::{BTreeMap, BTreeSet};

use safetensors::tensor::TensorView;
use serde::Deserialize;

use super::tensors::{Tensor, Tensors};
use crate::{PipelineError, error::Result};

/// Stands for a block's number, on either side of the map.
const LAYER: &str = "{layer}";

/// A `--names` file. A name stands for a tensor, or for a module and all that is in it.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NameMap {
    /// From target names to the file's. One that is left out is the same in the file.
    names: BTreeMap<String, SourceNames>,
    /// The file's names that are omitted on purpose.
    ignore: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a name or a list of names (put a key that has dots in quotes)")]
enum SourceNames {
    One(String),
    /// Stacked by rows, as query, key and value are in `qkv`.
    Stacked(Vec<String>),
}

impl NameMap {
    /// A safetensors file of the `expected` tensors. Every tensor that was read must be among
    /// them, ignored, or under one of the names that are `omitted`.
    pub fn apply(
        &self,
        Tensors(tensors): Tensors,
        expected: &BTreeMap<String, Vec<usize>>,
        omitted: &[&str],
        log: impl Fn(&str),
    ) -> Result<Vec<u8>> {
        let (mut errors, mut used, mut renamed) = (Vec::new(), BTreeSet::new(), Vec::new());
        for (name, shape) in expected {
            let sources = self.map_name(name);
            match stack_rows(&tensors, &sources, shape) {
                Ok(tensor) => renamed.push((name, tensor)),
                Err(error) => errors.push(format!("{name} {shape:?}: {error}")),
            }
            for source in sources {
                if let Some(twice) = used.replace(source) {
                    errors.push(format!("{name} {shape:?}: {twice:?} is taken by another tensor"));
                }
            }
        }
        let ignored = omitted.iter().flat_map(|name| self.map_name(name));
        let ignored: Vec<_> = ignored.chain(self.ignore.iter().cloned()).collect();
        for (name, tensor) in tensors.iter().filter(|(name, _)| !used.contains(*name)) {
            if ignored.iter().any(|module| strip_module(name, module).is_some()) {
                log(&format!("Left behind: {name:?} {:?}", tensor.shape));
            } else {
                errors.push(format!("{name:?} {:?}: in the file, but unmatched", tensor.shape));
            }
        }
        errors.iter().for_each(|error| log(error));
        ensure!(
            errors.is_empty(),
            "{} tensors are listed above; map or ignore them with --names, or correct [model]",
            errors.len()
        );
        let views = renamed.iter().map(|(name, Tensor { dtype, shape, bytes })| {
            let dtype = dtype.expect("stacking checks the type");
            TensorView::new(dtype, shape.clone(), bytes).map(|view| (name, view))
        });
        (views.collect::<Result<Vec<_>, _>>().and_then(|views| safetensors::serialize(views, None)))
            .map_err(PipelineError::context("cannot serialise the tensors"))
    }

    /// The file's names for one target name, by the rule that covers the most of it.
    fn map_name(&self, target_name: &str) -> Vec<String> {
        let layer =
            target_name.split('.').find(|part| part.parse::<usize>().is_ok()).unwrap_or(LAYER);
        let rules = (self.names.iter()).filter_map(|(module, source_names)| {
            Some((strip_module(target_name, &module.replace(LAYER, layer))?, source_names))
        });
        let Some((rest, source_names)) = rules.min_by_key(|(rest, _)| rest.len()) else {
            return vec![target_name.to_owned()];
        };
        let source_names = match source_names {
            SourceNames::One(name) => std::slice::from_ref(name),
            SourceNames::Stacked(names) => names,
        };
        // A module that is mapped to "" is the top of the file.
        let full_name = |module: &String| module.replace(LAYER, layer) + rest;
        source_names
            .iter()
            .map(|module| full_name(module).trim_start_matches('.').to_owned())
            .collect()
    }
}

/// What follows `module` in `name`, if `name` is that module or lies in it.
fn strip_module<'a>(name: &'a str, module: &str) -> Option<&'a str> {
    name.strip_prefix(module).filter(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The `sources`, one under the other, as a tensor of this `shape`.
fn stack_rows(
    tensors: &BTreeMap<String, Tensor>,
    sources: &[String],
    shape: &[usize],
) -> Result<Tensor> {
    ensure!(shape[0].is_multiple_of(sources.len()), "it cannot have {} parts", sources.len());
    let part_shape = [&[shape[0] / sources.len()], &shape[1..]].concat();
    let mut stacked = Tensor { dtype: None, shape: shape.to_vec(), bytes: Vec::new() };
    for name in sources {
        let Some(part) = tensors.get(name) else {
            return Err(invalid!("the file has no {name:?}"));
        };
        ensure!(part.shape == part_shape, "{name:?} is {:?}, not {part_shape:?}", part.shape);
        let Some(dtype) = part.dtype else {
            return Err(invalid!("{name:?} is not f32, bf16 or f16"));
        };
        ensure!(*stacked.dtype.get_or_insert(dtype) == dtype, "its parts differ in type");
        stacked.bytes.extend(&part.bytes);
    }
    Ok(stacked)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rule_that_covers_most_of_a_name_wins() {
        let map = "[names]
            encoder = ''
            'encoder.ln' = 'never'
            'encoder.blocks.{layer}' = 'h.{layer}'
            'encoder.blocks.{layer}.qkv' = ['h.{layer}.q', 'h.{layer}.kv']";
        let map: NameMap = toml::from_str(map).unwrap();
        let cases = [
            ("head.bias", &["head.bias"][..]),
            ("encoder.ln_in.weight", &["ln_in.weight"]),
            ("encoder.blocks.11.up.bias", &["h.11.up.bias"]),
            ("encoder.blocks.2.qkv.weight", &["h.2.q.weight", "h.2.kv.weight"]),
        ];
        for (target_name, source_names) in cases {
            assert_eq!(map.map_name(target_name), source_names);
        }
    }
}
