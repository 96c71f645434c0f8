//! Cleaning, redacting and reducing text. It does no I/O.

mod clean;
mod redact;
mod reduce;

pub use clean::{clean, cut_middle};
pub use redact::{MARKER, MIN_SECRET_CHARS, Redacted, Redactor};
pub use reduce::Reducer;

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
