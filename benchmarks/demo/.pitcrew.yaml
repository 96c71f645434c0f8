version: 1
allowedBranches: [main]
allowedFileGlobs: [src/**]
verificationCommands:
  - cargo test --offline --quiet
