version: 1
allowedBranches: ["**"]
allowedFileGlobs: ["src/**", "test/**", "scripts/**", biome.json, tsconfig.json]
protectedPaths: [src/generated, deploy, vendor]
fixCommands:
  - biome check --colors=off --write
verificationCommands:
  - biome ci --colors=off --error-on-warnings
  - sh scripts/test.sh
  - sh scripts/preflight.sh
