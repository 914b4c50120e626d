//! Builds the examples that teach "a message is unwanted if any part of it is": the worst of
//! several windows, and windows spliced into legitimate text.

use rand::{
    Rng, RngExt,
    distr::{Distribution, weighted::WeightedIndex},
};

use super::{Teacher, Tokenized, epoch::Crop};

/// The probability that a spliced example has the subject of a legitimate row in place of its own.
const REPLACED_SUBJECT_PROBABILITY: f64 = 0.2;

/// A shorter body keeps its subject, which may be all that the label rests on.
const MIN_STANDALONE_BODY_TOKENS: usize = 24;

/// The tokens of one example, without `[CLS]` and `[SEP]`.
pub(crate) struct AugmentedCrop {
    /// The part that comes from the labelled row.
    pub original: Vec<u32>,
    /// That part with its filler.
    pub spliced: Vec<u32>,
}

/// Turns planned crops of `rows` into examples.
pub(crate) struct Augmenter {
    /// Samples a legitimate row that has a body; `None` if there is none.
    fillers: Option<WeightedIndex<f64>>,
    candidates: usize,
}

impl Augmenter {
    pub fn new(rows: &[Tokenized], candidates: usize) -> Self {
        let is_filler = |row: &Tokenized| !row.label.is_unwanted() && !row.body().is_empty();
        let weights = rows.iter().map(|row| row.weight * f64::from(is_filler(row)));
        Self { fillers: WeightedIndex::new(weights).ok(), candidates }
    }

    /// The result has at most `crop.total_length()` tokens. Nothing depends on the row's label.
    pub fn apply(
        &self,
        rows: &[Tokenized],
        crop: &Crop,
        teacher: Option<Teacher>,
        random: &mut impl Rng,
    ) -> AugmentedCrop {
        let (mut subject, body) = self.select_window(&rows[crop.row], crop, teacher, random);
        let original = [subject, body].concat();
        let Some(fillers) = self.fillers.as_ref().filter(|_| crop.filler_length > 0) else {
            return AugmentedCrop { spliced: original.clone(), original };
        };
        if body.len() >= MIN_STANDALONE_BODY_TOKENS
            && random.random_bool(REPLACED_SUBJECT_PROBABILITY)
        {
            subject =
                take_last(rows[fillers.sample(random)].subject(), crop.total_length() - body.len());
        }
        let filler_length = crop.total_length() - subject.len() - body.len();
        let length_before = match random.random_range(0..4) {
            0 => filler_length,
            1 => random.random_range(0..=filler_length),
            _ => 0,
        };
        let mut append_filler = |ids: &mut Vec<u32>, length: usize| {
            let end = ids.len() + length;
            while ids.len() < end {
                ids.extend(sample_slice(
                    rows[fillers.sample(random)].body(),
                    end - ids.len(),
                    random,
                ));
            }
        };
        let mut spliced = subject.to_vec();
        append_filler(&mut spliced, length_before);
        spliced.extend(body);
        append_filler(&mut spliced, filler_length - length_before);
        AugmentedCrop { original, spliced }
    }

    /// The subject and the part of the body that `crop` stands for. A crop that does not start the
    /// row becomes the subject and the candidate window that `teacher` rates as most unwanted,
    /// which is what the encoder reads at inference.
    fn select_window<'a>(
        &self,
        row: &'a Tokenized,
        crop: &Crop,
        teacher: Option<Teacher>,
        random: &mut impl Rng,
    ) -> (&'a [u32], &'a [u32]) {
        let length = crop.tokens.len();
        if crop.tokens.start == 0 {
            return row.ids[..length].split_at(row.subject_length.min(length));
        }
        let (subject, body) = (take_last(row.subject(), length / 2), row.body());
        let window_length = body.len().min(length - subject.len());
        let mut sample_window =
            || &body[random.random_range(0..=body.len() - window_length)..][..window_length];
        let Some(teacher) = teacher.filter(|_| self.candidates > 1) else {
            return (subject, sample_window());
        };
        let scored = (0..self.candidates).map(|_| {
            let window = sample_window();
            ((teacher.predict)(&[subject, window].concat()).unwanted(), window)
        });
        (subject, scored.max_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a candidate").1)
    }
}

/// At most the last `length` of `ids`. The last token of a subject is its line break.
fn take_last(ids: &[u32], length: usize) -> &[u32] {
    &ids[ids.len().saturating_sub(length)..]
}

/// At most `length` of `ids`: the start, the end (a signature or footer) or a random part.
fn sample_slice<'a>(ids: &'a [u32], length: usize, random: &mut impl Rng) -> &'a [u32] {
    let max_start = ids.len().saturating_sub(length);
    let start = [0, max_start, random.random_range(0..=max_start)][random.random_range(0..3)];
    &ids[start..ids.len().min(start + length)]
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use phishcheck_labels::{Label, Probabilities};
    use phishcheck_store::Digest;

    use super::*;
    use crate::random::Purpose;

    /// A legitimate row with the ids 0..40, and a spam row with 100..200. Subjects have 2 tokens.
    fn create_rows() -> [Tokenized; 2] {
        [(0..40, Label::Legitimate), (100..200, Label::Spam)].map(|(ids, label)| Tokenized {
            subject_length: 2,
            ..Tokenized::new(ids.collect(), label)
        })
    }

    #[test]
    fn a_splice_keeps_the_lure_intact_at_any_position_among_legitimate_tokens() {
        let (rows, mut random) = (create_rows(), Purpose::Augmentation.generator(1, 0));
        let crop = Crop { row: 1, tokens: 0..30, filler_length: 90 };
        let (mut positions, mut first_ids) = (BTreeSet::new(), BTreeSet::new());
        for _ in 0..100 {
            let AugmentedCrop { original, spliced } =
                Augmenter::new(&rows, 1).apply(&rows, &crop, None, &mut random);
            assert_eq!((original, spliced.len()), ((100..130).collect(), 120));
            let position = spliced.iter().position(|&id| id == 102).unwrap();
            assert!(spliced[position..][..28].iter().copied().eq(102..130));
            assert_eq!(spliced[2..].iter().filter(|&&id| id >= 100).count(), 28);
            positions.insert(position);
            first_ids.insert(spliced[0]);
        }
        assert!(positions.len() > 10 && positions.contains(&2) && positions.contains(&92));
        assert_eq!(first_ids, [0, 100].into());
    }

    #[test]
    fn a_window_keeps_the_subject_and_is_the_teachers_worst_candidate() {
        let predict = |ids: &[u32]| Probabilities::new([1.0, f64::from(ids.contains(&150)), 0.0]);
        let teacher = Teacher { predict: &predict, weight: 0.0, digest: Digest::of(b"mock") };
        let (rows, mut random) = (create_rows(), Purpose::Augmentation.generator(1, 0));
        let crop = Crop { row: 1, tokens: 5..17, filler_length: 0 };
        let example = Augmenter::new(&rows, 200).apply(&rows, &crop, Some(teacher), &mut random);
        assert_eq!((&example.spliced[..2], example.spliced.len()), (&[100, 101][..], 12));
        assert!(example.spliced.contains(&150));
    }
}
