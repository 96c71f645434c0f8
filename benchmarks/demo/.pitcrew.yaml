version: 1
allowedBranches: ["**"]
allowedFileGlobs: [src/**]
verificationCommands:
  - cargo test --offline --quiet
