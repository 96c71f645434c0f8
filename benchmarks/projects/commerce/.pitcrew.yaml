version: 1
allowedFileGlobs: ["src/**", "test/**", "scripts/**", biome.json, tsconfig.json]
protectedPaths: [src/generated, deploy, vendor]
