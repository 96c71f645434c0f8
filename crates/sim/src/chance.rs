//! Seeded dice for random faults.

use rand::{RngExt, SeedableRng, rngs::StdRng};

pub(crate) struct Chance {
    dice: StdRng,
    probability: f64,
}

impl Chance {
    pub fn new(seed: u64, probability: f64) -> Self {
        Self { dice: StdRng::seed_from_u64(seed), probability }
    }

    /// One of `faults`, each as likely as the next, or none when this request is spared.
    pub fn pick<T: Copy>(&mut self, faults: &[T]) -> Option<T> {
        (self.dice.random::<f64>() < self.probability)
            .then(|| faults[self.dice.random_range(0..faults.len())])
    }
}
