description: The runner's cache volume is full.
tags: [infrastructure]
complexity: basic
mutations:
  - path: src/lib.rs
    find: A parcel depot.
    replace: A parcel depot, from the counter to the van.
commitMessage: Say what the library covers
ciEnvironment:
  CACHE_KEY_FILE: "/dev/full"
ciCommands:
  - 'cat Cargo.lock >"${CACHE_KEY_FILE:-/dev/null}"'
  - cargo fmt --all --check
  - cargo clippy --workspace --locked --offline --quiet -- -D warnings
  - cargo test --locked --offline --quiet
expect: rerun
