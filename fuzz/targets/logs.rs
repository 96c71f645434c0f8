//! A log: cleaning, redacting and reducing it, and reading its failure. Its first line also serves as a secret.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use pitcrew_logs::{
    FailureSignature, MARKER, MIN_SECRET_CHARS, Redactor, Reducer, SourceFile, fingerprint,
    infrastructure_fault, secrets_in,
};

/// The dictionary has both. A long secret is searched for in another way than a short one.
const SECRETS: [&str; 2] = ["swordfish", "a-made-up-secret-of-more-than-31-bytes"];

static REDACTOR: LazyLock<Redactor> = LazyLock::new(|| Redactor::new(SECRETS));

fuzz_target!(|log: &[u8]| {
    // The length picks the check, so that the fuzzer is not slowed by all of them at once.
    match log.len() % 4 {
        0 => redact(log),
        1 => read_failure(log),
        2 => reduce(log, log.len() / 2),
        _ => reduce(log, log.len() * 2),
    }
});

fn assert_hidden(text: &str) {
    assert!(!SECRETS.iter().any(|secret| text.contains(secret)), "a secret is in {text:?}");
    assert!(!text.contains('\0'), "Postgres cannot store a NUL");
}

fn redact(log: &[u8]) {
    let text = String::from_utf8_lossy(log);
    let secret = text.lines().next().unwrap_or_default().trim();
    let redacted = REDACTOR.with_settings().hiding([secret]).redact(log);
    assert_hidden(&redacted);
    if secret.len() >= MIN_SECRET_CHARS && secret.is_ascii() {
        assert!(!redacted.split(MARKER).any(|piece| piece.contains(secret)), "the given secret is shown");
    }
    assert!(redacted.cut(64, 0).len() <= 64);
    secrets_in("config", &text);
    REDACTOR.credentials(log);
    REDACTOR.possible_code(log);

    let file = SourceFile::new(log, &REDACTOR);
    let shown = file.show(0, usize::MAX);
    assert_hidden(&shown);
    let _ = file.rewrite(&shown);
    let _ = file.edit(shown.lines().last().unwrap_or_default(), secret, true);
}

fn read_failure(log: &[u8]) {
    let output = REDACTOR.redact(log);
    let verdict = FailureSignature::of(&output).compare(&output);
    assert!(verdict.is_ok(), "a failure differs from itself");
    fingerprint(&output);
    infrastructure_fault(&output);
}

fn reduce(log: &[u8], budget: usize) {
    let excerpt = Reducer::reduce(log, budget, &REDACTOR);
    assert!(excerpt.len() <= budget);
    assert_hidden(&excerpt);

    let mut reducer = Reducer::new(budget);
    log.chunks(1 + log.len() / 7).for_each(|piece| reducer.push(piece));
    assert_eq!(reducer.finish(&REDACTOR), excerpt, "the size of the pieces changes the excerpt");
}
