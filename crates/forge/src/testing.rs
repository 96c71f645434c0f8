//! What the tests of the parsers share.

use crate::Event;

pub fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}

/// Puts `value` at each JSON pointer.
pub fn edited(mut json: serde_json::Value, edits: &[(&str, serde_json::Value)]) -> Vec<u8> {
    for (pointer, value) in edits {
        *json.pointer_mut(pointer).unwrap() = value.clone();
    }
    json.to_string().into_bytes()
}

/// Describes an event in a few words.
pub fn gist(event: Result<Event, String>) -> String {
    match event {
        Ok(Event::Failed(failure)) => format!("failed on {}", failure.branch),
        Ok(Event::ForkFailed(failure)) => format!("failed in the fork {}", failure.source),
        Ok(Event::Requested(it)) => format!("{} asks on {}: {}", it.author, it.pull_request, it.instruction),
        Ok(Event::Changed { branch, reason, .. }) => format!("{reason} on {branch}"),
        Ok(Event::Ignored { reason, .. }) => reason.into(),
        Err(error) => error,
    }
}
