use phishcheck_metrics::{Bootstrap, Estimate, Ranking, quantile};

/// The recall on 400 positives, of which the first 300 are flagged.
fn recall(seed: u64, cluster_size: usize) -> Estimate {
    let ranking = Ranking::new((0..400).map(|row| (f64::from(row < 300), true)));
    let clusters = (0..400).map(|row| row / cluster_size);
    let [recall, roc_auc] = Bootstrap { resamples: 1000, seed }.estimate(clusters, |copies| {
        let resample = ranking.resampled(copies);
        [resample.counts(0.5).recall(), resample.roc_auc()]
    });
    assert_eq!(roc_auc, None);
    recall.unwrap()
}

#[test]
fn the_interval_is_as_wide_as_theory_says_for_the_number_of_clusters() {
    for cluster_size in [1, 10] {
        let Estimate { value, interval } = recall(1, cluster_size);
        let [low, high] = interval.unwrap();
        let expected = 2.0 * 1.96 * (0.75 * 0.25 / (400 / cluster_size) as f64).sqrt();
        assert_eq!(value, 0.75);
        assert!(low < value && value < high);
        assert!(((high - low) / expected - 1.0).abs() < 0.12, "{low} to {high}");
    }
}

#[test]
fn the_seed_fixes_the_interval() {
    assert_eq!(recall(1, 1), recall(1, 1));
    assert_ne!(recall(1, 1), recall(2, 1));
}

#[test]
fn a_resample_ranks_as_its_rows_written_out() {
    let rows = [(0.2, false), (0.9, true), (0.5, true), (0.5, false), (0.7, false), (0.1, true)];
    let copies = [2, 0, 3, 1, 2, 1];
    let repeated = rows.iter().zip(copies).flat_map(|(&row, copies)| vec![row; copies as usize]);
    let (written, weighted) = (Ranking::new(repeated), Ranking::new(rows).resampled(&copies));
    assert_eq!(written.points().collect::<Vec<_>>(), weighted.points().collect::<Vec<_>>());
}

#[test]
fn no_rows_give_no_estimate() {
    let ranking = Ranking::new([]);
    let metrics = |copies: &[u32]| [ranking.resampled(copies).roc_auc()];
    assert_eq!(Bootstrap { resamples: 10, seed: 1 }.estimate([0; 0], metrics), [None]);
}

#[test]
fn quantiles_interpolate() {
    let values = [1.0, 2.0, 4.0, 8.0];
    assert_eq!(
        [0.0, 0.5, 1.0].map(|fraction| quantile(&values, fraction)),
        [1.0, 3.0, 8.0].map(Some)
    );
    assert_eq!(quantile(&[], 0.5), None);
}
