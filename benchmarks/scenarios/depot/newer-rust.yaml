description: A method of Rust 1.82 is used, and the project has just promised to build on 1.80.
tags: [toolchain-version, earlier-commit]
complexity: intermediate
earlierCommits:
  - commitMessage: State the oldest Rust that the scanners have
    mutations:
      - path: Cargo.toml
        find: "edition = \"2021\"\n"
        replace: "edition = \"2021\"\nrust-version = \"1.80\"\n"
mutations:
  - path: src/vans.rs
    find: if parcel.grams > payload {
    replace: if payload.checked_sub(parcel.grams).is_none_or(|_| payload == 0) {
commitMessage: Refuse to load vans that carry nothing
expect: fix
expectedFiles: [src/vans.rs]
fix:
  - path: src/vans.rs
    find: payload.checked_sub(parcel.grams).is_none_or(|_| payload == 0)
    replace: parcel.grams > payload || payload == 0
