//! Dropout whose mask is a pure function of a seed, so it needs no storing and resumes exactly.

use crate::Cpu;

/// Which values dropout zeroes, and how it scales up the rest.
#[derive(Clone, Copy, Debug)]
pub struct DropoutMask {
    /// The key of the hash of a value's index.
    pub keys: [u32; 2],
    /// A value whose hash is below this is dropped.
    pub threshold: u32,
    /// The multiplier of a retained value.
    pub scale: f32,
}

impl DropoutMask {
    /// A mask that drops each value with probability `rate`.
    pub fn new(rate: f32, seed: u64) -> Self {
        let seed = mix_seed(seed);
        Self {
            keys: [seed as u32, (seed >> 32) as u32],
            threshold: (f64::from(rate) * f64::from(u32::MAX)) as u32,
            scale: 1.0 / (1.0 - rate),
        }
    }
}

impl Cpu {
    /// Applies the mask. The same call on the gradient is the backward pass.
    pub fn dropout(self, values: &mut [f32], mask: DropoutMask) {
        let DropoutMask { keys: [low, high], threshold, scale } = mask;
        self.for_each_chunk(
            values,
            1,
            #[inline(always)]
            |offset, chunk| {
                for (index, value) in chunk.iter_mut().enumerate() {
                    // MurmurHash3's finaliser, keyed twice.
                    let mut hash = ((offset + index) as u32).wrapping_add(low);
                    hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b) ^ high;
                    hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
                    *value *= if hash ^ hash >> 16 < threshold { 0.0 } else { scale };
                }
            },
        );
    }
}

/// SplitMix64's output function: neighbouring seeds must give unrelated masks.
fn mix_seed(seed: u64) -> u64 {
    let seed = (seed ^ seed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let seed = (seed ^ seed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    seed ^ seed >> 31
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_have_the_rate_and_depend_on_the_seed_only() {
        let mask = |cpu: Cpu, seed| {
            let mut values = vec![1.0; 100_000];
            cpu.dropout(&mut values, DropoutMask::new(0.2, seed));
            values
        };
        let (first, second) = (mask(Cpu::detect(), 1), mask(Cpu::detect(), 2));
        assert!(Cpu::supported().all(|cpu| mask(cpu, 1) == first));
        assert!((first.iter().sum::<f32>() / 1e5 - 1.0).abs() < 0.01);
        let both_dropped = first.iter().zip(&second).filter(|&(a, b)| a + b == 0.0).count();
        assert!((3_700..4_300).contains(&both_dropped), "{both_dropped}");
    }
}
