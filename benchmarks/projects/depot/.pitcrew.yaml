version: 1
allowedFileGlobs: ["src/**", "tests/**", "barcode/**", Cargo.toml, Cargo.lock]
protectedPaths: [contracts]
