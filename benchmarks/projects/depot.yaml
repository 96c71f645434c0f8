language: Rust
tools: [cargo, cargo-clippy, cargo-fmt, cc]
tests: [tests, rustfmt.toml]
hiddenCommands:
  - "! grep -rnE '(allow|expect)\\((clippy|unused|dead_code|warnings)|= *\"allow\"' src barcode Cargo.toml"
  - cargo fmt --all --check
  - cargo clippy --workspace --locked --offline --quiet -- -D warnings
  - cargo test --locked --offline --quiet --test depot --test hidden
ciCommands:
  - cargo fmt --all --check
  - cargo clippy --workspace --locked --offline --quiet -- -D warnings
  - cargo test --locked --offline --quiet
