//! A fixed, stratified sample of a split.

use std::collections::BTreeMap;

use phishcheck_corpus::Row;
use rand::seq::SliceRandom;

use crate::random::Purpose;

/// At most `limit` of the given indices, with each source and label in its proportion. The choice
/// depends on no run's seed, so that runs are compared on the same rows.
pub(crate) fn sample_stratified(
    rows: &[Row],
    mut indices: Vec<usize>,
    limit: Option<usize>,
) -> Vec<usize> {
    let Some(limit) = limit.filter(|&limit| limit < indices.len()) else { return indices };
    indices.shuffle(&mut Purpose::Sample.generator(0, 0));
    let mut strata = BTreeMap::<_, Vec<usize>>::new();
    for index in indices {
        strata.entry((rows[index].label, &rows[index].source)).or_default().push(index);
    }
    let ordered: Vec<usize> = strata.into_values().flatten().collect();
    (0..limit).map(|draw| ordered[(2 * draw + 1) * ordered.len() / (2 * limit)]).collect()
}

#[cfg(test)]
mod tests {
    use phishcheck_labels::Label;

    use super::*;

    #[test]
    fn every_stratum_keeps_its_proportion() {
        let kinds = [("a", Label::Spam), ("b", Label::Spam), ("a", Label::Legitimate)];
        let kind = |index: usize| (index % 10).min(2);
        let rows: Vec<Row> = (0..1000)
            .map(|index| kinds[kind(index)])
            .map(|(source, label)| Row {
                source: source.into(),
                label: Some(label),
                ..Row::default()
            })
            .collect();
        let mut counts = [0; 3];
        for index in sample_stratified(&rows, (0..1000).collect(), Some(50)) {
            counts[kind(index)] += 1;
        }
        assert_eq!(counts, [5, 5, 40]);
    }
}
