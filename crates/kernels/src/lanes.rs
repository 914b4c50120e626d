//! Branch-free arithmetic that the compiler turns into vector instructions.
//!
//! Sums keep [`LANES`] partial results on every CPU, so all levels round alike.

/// The f32 values in the widest vector.
pub const LANES: usize = 16;
/// Adding 1.5 × 2^23 rounds to an integer and leaves it in the low bits.
pub const ROUNDER: f32 = 12_582_912.0;

/// `e^x` for `x` up to 0, to within 2e-7 of its value. Below -87 it is 0.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let power = shifted - ROUNDER;
    // ln 2 in two parts, the first exact in a few bits.
    let r = x - power * (355.0 / 512.0) + power * 2.121_944_4e-4;
    // The polynomial of Cephes' expf.
    let series = 8.333_452e-3 + r * (1.398_199_9e-3 + r * 1.987_569_1e-4);
    let series = 0.5 + r * (0.166_666_66 + r * (4.166_579_6e-2 + r * series));
    let series = 1.0 + r + r * r * series;
    let scale = f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    if x < -87.0 { 0.0 } else { series * scale }
}

/// `2^x` for `x` up to 0, to within 1e-4 of its value, by FMA. Below -30 it is `2^-30`.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn approximate_exp2(x: f32) -> f32 {
    let x = if x > -30.0 { x } else { -30.0 };
    let shifted = x + ROUNDER;
    let fraction = x - (shifted - ROUNDER);
    let series = fraction.mul_add(0.055_171_67, 0.242_611_12).mul_add(fraction, 0.693_261);
    let mantissa = series.mul_add(fraction, 0.999_928_07);
    f32::from_bits(mantissa.to_bits().wrapping_add(shifted.to_bits() << 23))
}

/// The sum of `term(a[i], b[i])` over two slices of one length.
#[inline(always)]
fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut partial = [0.0; LANES];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..LANES {
            partial[lane] += term(a[lane], b[lane]);
        }
    }
    // Seeing the scalar steps below, the compiler would split the loop above into narrow vectors.
    let mut partial = std::hint::black_box(partial);
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            partial[lane] += partial[lane + half];
        }
    }
    a_rest.iter().zip(b_rest).fold(partial[0], |total, (&a, &b)| total + term(a, b))
}

/// The sum of `term` over the values.
#[inline(always)]
pub fn sum(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    sum_pairs(
        values,
        values,
        #[inline(always)]
        |value, _| term(value),
    )
}

/// The dot product.
#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    sum_pairs(a, b, |a, b| a * b)
}

/// Maps float bits to integers of the same order, and back. The compiler may take the minimum or
/// maximum of integers in any order, so it vectorises.
#[inline(always)]
fn flip_negative(bits: i32) -> i32 {
    bits ^ (bits >> 31 & i32::MAX)
}

/// The minimum and the maximum of a slice that is not empty.
#[inline(always)]
pub fn find_min_max(values: &[f32]) -> (f32, f32) {
    let (mut min, mut max) = (i32::MAX, i32::MIN);
    for value in values {
        let key = flip_negative(value.to_bits() as i32);
        (min, max) = (min.min(key), max.max(key));
    }
    (f32::from_bits(flip_negative(min) as u32), f32::from_bits(flip_negative(max) as u32))
}

/// The maximum of a slice that is not empty.
#[inline(always)]
pub fn max(values: &[f32]) -> f32 {
    find_min_max(values).1
}

/// Replaces every value with `change` of it.
#[inline(always)]
pub fn update(values: &mut [f32], change: impl Fn(f32) -> f32) {
    for value in values {
        *value = change(*value);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_is_accurate_over_its_range() {
        for step in 0..87_000 {
            let x = -(step as f32) / 1000.0;
            let error = f64::from(super::exp(x)) / f64::from(x).exp() - 1.0;
            assert!(error.abs() < 2e-7, "exp({x}) is off by {error}");
        }
        assert_eq!(super::exp(f32::NEG_INFINITY), 0.0);
        assert!(super::exp(f32::NAN).is_nan());
    }
}
