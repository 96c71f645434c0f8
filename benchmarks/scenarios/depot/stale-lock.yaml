description: A crate's version was raised without the lock file.
tags: [lock-file, single-file]
complexity: basic
mutations:
  - path: barcode/Cargo.toml
    find: '"0.1.0"'
    replace: '"0.2.0"'
commitMessage: Release barcode 0.2.0
expect: fix
rung: tool_fixer
expectedFiles: [Cargo.lock]
fix:
  - path: Cargo.lock
    find: "name = \"barcode\"\nversion = \"0.1.0\""
    replace: "name = \"barcode\"\nversion = \"0.2.0\""
