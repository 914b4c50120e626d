//! The hyperparameters of fine-tuning.

use std::{fs, sync::Mutex};

use phishcheck_bpe::SPECIAL_TOKENS;
use phishcheck_encoder_burn::{
    Classifier, EncoderConfig, Head, Pooling, Precision, Weights, to_safetensors,
};
use phishcheck_labels::{Label, Probabilities};
use phishcheck_store::Digest;
use phishcheck_trainer::{Crops, Extras, FinetuneConfig, Loss, Start, Teacher};

use crate::fixture::{
    CPU, FIXTURE, Run, SHAPE, assert_fails, finetuning, load_classifier, pretraining,
};

fn learning() -> FinetuneConfig {
    let steps = Some(24);
    FinetuneConfig {
        steps,
        micro_batch: 8,
        validate_every: 100,
        validation_rows: None,
        ..finetuning()
    }
}

fn weights_after(config: FinetuneConfig) -> Digest {
    let run = Run::new();
    run.finetune(&config, Some(2)).unwrap();
    run.weights()
}

/// The tokens of each mail that one epoch trains on.
fn collect_examples(config: FinetuneConfig, row_weights: Option<&[f32]>) -> Vec<Vec<u32>> {
    let seen = Mutex::new(Vec::new());
    let predict = |ids: &[u32]| {
        seen.lock().unwrap().push(ids.to_vec());
        Probabilities::new([1.0; 3])
    };
    let teacher = Some(Teacher { predict: &predict, weight: 0.0, digest: Digest::of(b"spy") });
    let config = FinetuneConfig { steps: None, epochs: 1, batch: 100, micro_batch: 100, ..config };
    Run::new()
        .finetune_with(&config, Extras { teacher, row_weights, ..Default::default() })
        .unwrap();
    seen.into_inner().unwrap()
}

#[test]
fn two_and_three_classes_learn_to_tell_the_mail_apart() {
    for (classes, pooling) in [(3, Pooling::First), (2, Pooling::Mean)] {
        let (run, config) = (Run::new(), FinetuneConfig { classes, pooling, ..learning() });
        let outcome = run.finetune(&config, None).unwrap();
        let best = outcome.summary.best.clone().unwrap();
        assert!(best.f1 > Some(0.9) && best.roc_auc > Some(0.95), "{best}");
        load_classifier(outcome.weights(), SHAPE, Head { classes, pooling });
    }
}

#[test]
fn each_hyperparameter_changes_the_weights_but_a_gamma_of_zero_is_the_plain_loss() {
    let plain = weights_after(finetuning());
    assert_eq!(
        weights_after(FinetuneConfig { loss: Loss::Focal, gamma: 0.0, ..finetuning() }),
        plain
    );
    for config in [
        FinetuneConfig { loss: Loss::Focal, ..finetuning() },
        FinetuneConfig { loss: Loss::Weighted, ..finetuning() },
        FinetuneConfig { mask_rate: 0.3, ..finetuning() },
        FinetuneConfig { clip: 1e-4, ..finetuning() },
    ] {
        assert_ne!(weights_after(config.clone()), plain, "{config:?}");
    }
}

#[test]
fn gradient_checkpointing_gives_the_same_weights_however_many_layers_are_frozen() {
    for frozen_layers in 0..=SHAPE.layers {
        let [plain, recomputed] = [false, true].map(|gradient_checkpointing| {
            weights_after(FinetuneConfig { frozen_layers, gradient_checkpointing, ..finetuning() })
        });
        assert_eq!(plain, recomputed, "{frozen_layers} frozen");
    }
}

#[test]
fn the_first_layers_of_a_stopped_pretraining_run_can_be_kept_and_frozen() {
    let pretrained = Run::new();
    let start = pretrained.pretrain(&pretraining(), Some(1)).unwrap().last_weights;
    let before = Weights::parse(&fs::read(&start).unwrap(), &CPU).unwrap().encoder(SHAPE).unwrap();
    let extras = Extras { pretrained: Some(&start), ..Default::default() };
    for layers in [1, 2] {
        let config = FinetuneConfig { start: Start::Pretrained, frozen_layers: 1, ..finetuning() };
        let (run, config) = (Run::new(), FinetuneConfig { layers: Some(layers), ..config });
        let outcome =
            run.finetune_with(&FinetuneConfig { steps: Some(1), ..config }, extras).unwrap();
        let shape = EncoderConfig { layers, ..SHAPE };
        let after = load_classifier(outcome.weights(), shape, Head::default()).encoder;
        let [was, is] = [&before, &after].map(|encoder| {
            let parts = (encoder.tok.clone(), encoder.pos.clone(), encoder.blocks[0].clone());
            let trained = (encoder.blocks[1..layers].to_vec(), encoder.ln_out.clone());
            [to_safetensors(&parts, Precision::F32), to_safetensors(&trained, Precision::F32)]
        });
        assert!(was[0] == is[0] && was[1] != is[1]);
    }
}

#[test]
fn the_average_is_the_mean_of_the_last_steps() {
    let config = FinetuneConfig { steps: Some(3), ..finetuning() };
    let head = |run: &Run, config: &FinetuneConfig, steps| {
        let path = run.finetune(config, Some(steps)).unwrap().last_weights;
        let Classifier { head, .. } = load_classifier(&path, SHAPE, Head::default());
        head.weight.val()
    };
    let run = Run::new();
    let mean = (head(&run, &config, 2) + head(&run, &config, 1)) / 2.0;
    let averaged = head(&Run::new(), &FinetuneConfig { average_last: 2, ..config }, 3);
    assert!((mean - averaged).abs().max().into_scalar::<f32>() < 1e-7);
}

#[test]
fn synthetic_rows_are_read_only_on_request() {
    let count =
        |synthetic| collect_examples(FinetuneConfig { synthetic, ..finetuning() }, None).len();
    let all = FIXTURE.corpus.train().unwrap().rows().len();
    assert_eq!((count(false), count(true)), (all - 12, all));
}

#[test]
fn row_weights_decide_what_is_drawn() {
    let split = FIXTURE.corpus.train().unwrap();
    let first = |label| {
        split.rows().iter().position(|row| row.label == Some(label) && !row.synthetic).unwrap()
    };
    let mut weights = vec![0.0; split.rows().len()];
    let chosen = [first(Label::Legitimate), first(Label::Spam)];
    chosen.iter().for_each(|&row| weights[row] = 1.0);
    let mut expected = chosen.map(|row| FIXTURE.tokenizer.ids(&split.rows()[row], 14));
    let mut actual = collect_examples(finetuning(), Some(&weights));
    expected.sort();
    actual.sort();
    assert_eq!(actual, expected);

    weights[chosen[1]] = 0.0;
    let with = |weights| Extras { row_weights: Some(weights), ..Default::default() };
    assert_fails(Run::new().finetune_with(&finetuning(), with(&weights)), 1, "too little data");
    assert_fails(Run::new().finetune_with(&finetuning(), with(&[1.0])), 1, "row weights must be");
}

#[test]
fn a_teacher_sees_crops_before_they_are_masked() {
    let crops = Some(Crops { min_tokens: 3, max_tokens: 5, start_fraction: 0.0, max_end: 30 });
    let crops_drawn =
        collect_examples(FinetuneConfig { crops, mask_rate: 0.5, ..finetuning() }, None);
    assert!(!crops_drawn.is_empty() && crops_drawn.iter().all(|ids| (3..=5).contains(&ids.len())));
    assert!(crops_drawn.concat().iter().all(|&id| id >= SPECIAL_TOKENS));
}

#[test]
fn a_teacher_at_full_weight_overrules_the_labels() {
    let predict = |_: &[u32]| Probabilities::new([0.0, 0.0, 1.0]);
    let teacher = Some(Teacher { predict: &predict, weight: 1.0, digest: Digest::of(b"spam") });
    let extras = Extras { teacher, ..Default::default() };
    let config = FinetuneConfig { rate: 0.1, ..finetuning() };
    let last = Run::new().finetune_with(&config, extras).unwrap().summary.last.unwrap();
    assert!(last.recall == Some(1.0) && last.accuracy < 0.5 && last.loss > 2.0, "{last}");
}
