version: 1
allowedBranches: ["**"]
allowedFileGlobs: ["src/**", "tests/**", "barcode/**", Cargo.toml, Cargo.lock]
protectedPaths: [contracts]
fixCommands:
  - cargo update --workspace --offline
  - cargo fmt --all
verificationCommands:
  - cargo fmt --all --check
  - cargo clippy --workspace --locked --offline --quiet -- -D warnings
  - cargo test --locked --offline --quiet
