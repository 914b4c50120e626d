//! The whole network: its size, padding, weights on disk, and its implementation on slices.

use burn::{
    module::{Module, ModuleMapper, Param},
    tensor::{Device, Tensor},
};
use phishcheck_encoder_burn::{
    Batch, Classifier, Cpu, CpuClassifier, EncoderConfig, ForwardOptions, Head, MaskedLm, Pooling,
    Precision, SequenceClassifier, Weights, WeightsFile, cross_entropy, to_safetensors,
};

const TINY: EncoderConfig = EncoderConfig {
    layers: 2,
    hidden_size: 24,
    heads: 3,
    ffn: 40,
    vocabulary: 30,
    max_sequence_length: 12,
};
const SEQUENCE: [u32; 5] = [2, 9, 17, 21, 3];

fn max_difference(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

#[test]
fn parameter_counts_match_the_study() {
    let (device, large) = (Device::flex(), EncoderConfig::default());
    let count = |shape, classes| {
        Classifier::new(shape, Head { classes, ..Head::default() }, 0, &device).num_params()
    };
    assert_eq!(MaskedLm::new(large, 0, &device).num_params(), 337_476_608);
    assert_eq!(count(large, 3), 337_444_867);
    assert_eq!(count(large, 2), 337_443_842);
    assert_eq!(count(EncoderConfig { layers: 12, ..large }, 3), 186_290_179);
}

#[test]
fn padding_and_neighbours_do_not_change_a_result() {
    let device = Device::flex();
    for pooling in [Pooling::First, Pooling::Mean] {
        let classifier = Classifier::new(TINY, Head { classes: 3, pooling }, 1, &device);
        let unpadded = classifier.logits(&SEQUENCE, &ForwardOptions::default());
        assert!(
            max_difference(&unpadded, &classifier.logits(&[2, 8, 3], &ForwardOptions::default()))
                > 1e-5
        );
        for options in [
            ForwardOptions::default(),
            ForwardOptions { kernels: None, ..ForwardOptions::default() },
        ] {
            let batch = Batch::new(&[&[7; 9][..], &SEQUENCE], 4, &device);
            let both: Vec<f32> = classifier.forward(&batch, &options).into_data().iter().collect();
            assert!(max_difference(&unpadded, &both[3..]) < 1e-7);
        }
    }
}

#[test]
fn no_gradient_reaches_the_padding_row() {
    let device = Device::flex().autodiff();
    let model = MaskedLm::new(TINY, 1, &device);
    let logits =
        model.logits(&Batch::new(&[SEQUENCE], 8, &device), &[1, 3], &ForwardOptions::default());
    let gradients = cross_entropy(logits, &[9, 21]).backward();
    let rows = model.encoder.tok.weight.grad(&gradients).unwrap().abs().sum_dim(1);
    let has_gradient: Vec<bool> = rows.into_data().iter().map(|size: f32| size > 0.0).collect();
    assert!(!has_gradient[0] && has_gradient[1..].iter().all(|&has_gradient| has_gradient));
}

#[test]
fn weights_round_trip_in_each_precision() {
    let (device, head, options) = (Device::flex(), Head::default(), ForwardOptions::default());
    let classifier = Classifier::new(TINY, head, 1, &device);
    for (precision, tolerance) in
        [(Precision::F32, 0.0), (Precision::Bf16, 1e-3), (Precision::Int8, 2e-3)]
    {
        let bytes = to_safetensors(&classifier, precision);
        let mut weights = Weights::parse(&bytes, &device).unwrap();
        let loaded = weights.classifier(TINY, head).unwrap();
        assert_eq!(weights.unused().count(), 0);
        let expected = classifier.logits(&SEQUENCE, &options);
        assert!(max_difference(&loaded.logits(&SEQUENCE, &options), &expected) <= tolerance);
        let error = weights.encoder(EncoderConfig { ffn: 41, ..TINY }).unwrap_err().to_string();
        assert!(error.contains("encoder.blocks.0.up.weight") && error.contains("41"), "{error}");
    }
}

/// Scales the matrices up, since at the initial scale attention and GELU are nearly linear.
struct ScaleMatrices;

impl ModuleMapper for ScaleMatrices {
    fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
        parameter.map(|tensor| if D == 2 { tensor * 10.0 } else { tensor })
    }
}

#[test]
fn slices_match_burn_in_logits_and_attributions() {
    for pooling in [Pooling::First, Pooling::Mean] {
        let head = Head { classes: 3, pooling };
        let classifier = Classifier::new(TINY, head, 1, &Device::flex()).map(&mut ScaleMatrices);
        let options = ForwardOptions { kernels: None, ..ForwardOptions::default() };
        let expected = [classifier.logits(&SEQUENCE, &options), classifier.attributions(&SEQUENCE)];
        let settings = [
            (Precision::F32, false, 1e-4),
            (Precision::Bf16, true, 0.1),
            (Precision::Int8, true, 0.1),
        ];
        for (precision, int8, tolerance) in settings {
            let bytes = to_safetensors(&classifier, precision);
            for cpu in Cpu::supported() {
                let mut file = WeightsFile::parse(&bytes).unwrap();
                let slices = CpuClassifier::load(&mut file, TINY, head, int8, cpu).unwrap();
                assert_eq!(file.unused().count(), 0);
                let actual = [slices.logits(&SEQUENCE), slices.attributions(&SEQUENCE)];
                for (actual, expected) in actual.iter().zip(&expected) {
                    let magnitude = max_difference(expected, &[0.0; SEQUENCE.len()]);
                    assert_eq!(actual.len(), expected.len());
                    assert!(
                        max_difference(actual, expected) < tolerance * magnitude,
                        "{actual:?}, expected {expected:?}: {pooling:?}, {precision:?}, {cpu:?}"
                    );
                }
            }
        }
    }
}
