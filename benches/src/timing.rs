//! Median timing, by the same method as the script that times other runtimes.

use std::time::Instant;

const WARM_UP_CALLS: usize = 3;
const MIN_CALLS: usize = 5;

/// The median time of `call`, which is repeated for `budget` seconds after a warm-up.
///
/// # Errors
/// The first error of `call`.
pub fn measure_median_seconds<E>(
    budget: f64,
    mut call: impl FnMut() -> Result<(), E>,
) -> Result<f64, E> {
    (0..WARM_UP_CALLS).try_for_each(|_| call())?;
    let (mut times, start_time) = (Vec::new(), Instant::now());
    while times.len() < MIN_CALLS || start_time.elapsed().as_secs_f64() < budget {
        let start = Instant::now();
        call()?;
        times.push(start.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}
