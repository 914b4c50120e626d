//! Every random draw is a pure function of the seed, its purpose and a step or epoch. Nothing
//! needs saving for a resume, and no purpose can shift another's numbers.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// What numbers are drawn for. The values are part of what a seed means.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Order = 1,
    Masks = 2,
    Dropout = 3,
    Validation = 4,
    Sample = 5,
    Smoke = 6,
    Padding = 7,
    Augmentation = 8,
}

impl Purpose {
    pub fn generator(self, seed: u64, index: u64) -> ChaCha8Rng {
        let words = [seed, self as u64, index, 0].map(u64::to_le_bytes);
        ChaCha8Rng::from_seed(bytemuck::cast(words))
    }

    /// An endless run of seeds for generators elsewhere.
    pub fn seeds(self, seed: u64, index: u64) -> impl Iterator<Item = u64> {
        let mut generator = self.generator(seed, index);
        std::iter::repeat_with(move || generator.next_u64())
    }
}
