//! Cleaning, redacting, reducing and searching text, reading a failure from it, and editing a file through its
//! redacted text. It does no I/O.

mod automaton;
mod clean;
mod code_or_secret;
mod encoding;
mod fingerprint;
mod given_secrets;
mod infrastructure;
mod line_kind;
mod lines;
mod masked_text;
mod rank;
mod redact;
mod reduce;
mod rows;
mod search;
mod second_reading;
mod signature;
mod source_file;
mod terminal;
mod values;

pub use clean::{clean, cut_middle};
pub use fingerprint::fingerprint;
pub use given_secrets::secrets_in;
pub use infrastructure::infrastructure_fault;
pub use redact::{MARKER, MIN_SECRET_CHARS, Redacted, Redactor};
pub use reduce::Reducer;
pub use search::Search;
pub use signature::{Difference, FailureSignature};
pub use source_file::SourceFile;

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
